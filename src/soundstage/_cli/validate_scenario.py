"""`soundstage validate-browser-scenario SCENARIO.json`"""

from __future__ import annotations

import argparse

from soundstage._captures.jsonfiles import parse_json, read_json_file
from soundstage._cli.output import print_json, print_line
from soundstage._live.scenario.checking import validate_browser_scenario


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenario", metavar="SCENARIO.json", help="a scenario file, or the JSON itself")


def run(arguments: argparse.Namespace) -> int:
    result = validate_browser_scenario(read_scenario(arguments.scenario))
    if arguments.json:
        print_json(result)
    else:
        print_line(f"The scenario is valid.   actions: {result['actions']}   secrets: {result['secrets']}")
    return 0


def read_scenario(argument: str) -> object:
    if is_inline(argument):
        return parse_json(argument.encode(errors="surrogateescape"), "The scenario")
    return read_json_file(argument)


def is_inline(argument: str) -> bool:
    return argument.lstrip().startswith("{")
