"""`soundstage compare`."""

from __future__ import annotations

import argparse
from typing import Any

from soundstage._api.comparing import compare
from soundstage._cli.output import print_json, print_line, print_table, progress
from soundstage._cli.thresholds import add_thresholds, exit_status
from soundstage._judge.outcomes import VERDICTS
from soundstage._serve.sources import read_overrides
from soundstage._wording import counted

_FIGURES = ("Calls", "Agree", "Near", "Refused", "Wrong")
_MISSES_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a bundle, or a capture to learn from")
    add("--probe", required=True, metavar="CAPTURE", help="other calls to the application, from the same starting data")
    add("--again", metavar="CAPTURE", help="a second run of the probe, which shows what the application generates")
    add("--tasks", metavar="FILE", help='the probe\'s independent parts: [{"first": 0, "last": 11}, ...]')
    add("--explain", action="store_true", help="list every miss, with each of its differences")
    add_thresholds(parser)
    add("--also", action="append", default=[], metavar="CAPTURE", help="a later recording to learn from; repeatable")
    add("--origin", action="append", default=[], help="an origin to learn; repeat it to join several")
    add("--overrides", metavar="FILE.py", help="Python whose functions, each named after a tool, answer for it")
    add("--trust-code", action="store_true", help="run the bundle's Python")
    add("--scrub", action=argparse.BooleanOptionalAction, default=True, help="replace a capture's credentials")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--fill-gaps", action="store_true", help="estimate answers instead of refusing")
    mode("--replay-only", action="store_true", help="only replay recorded answers")


def run(arguments: argparse.Namespace) -> int:
    with progress("Comparing") as advance:
        advance("learning and replaying")
        result = compare(
            arguments.source,
            arguments.probe,
            again=arguments.again,
            tasks=arguments.tasks,
            also=arguments.also,
            origins=arguments.origin,
            overrides=None if arguments.overrides is None else read_overrides(arguments.overrides),
            fill_gaps=arguments.fill_gaps,
            replay_only=arguments.replay_only,
            scrub=arguments.scrub,
            trust_code=arguments.trust_code,
        )
    if arguments.json:
        print_json(result)
    else:
        _print_operations(result)
        _print_misses(result["misses"], arguments.explain)
        _print_totals(result)
    return exit_status(result, arguments)


def _print_operations(result: dict[str, Any]) -> None:
    rows = [
        [row["operation"], row["calls"], *(row["counts"][verdict] or None for verdict in VERDICTS)]
        for row in result["operations"]
    ]
    print_table(["Operation", *_FIGURES], rows, right=_FIGURES)


def _print_misses(misses: list[dict[str, Any]], explain: bool) -> None:
    worst_first = sorted(misses, key=lambda miss: -VERDICTS.index(miss["verdict"]))
    shown = misses if explain else worst_first[:_MISSES_SHOWN]
    if shown:
        print_line()
    for miss in shown:
        print_line(f"{miss['verdict']:7}  record {miss['ordinal']}  {miss['method']} {miss['target']}")
        details = [each["text"] for each in miss["differences"]] if explain else []
        reasons = [miss["reason"]] if miss["after_refused_write"] is not None or not details else []
        for line in reasons + details:
            print_line(f"         {line}")
    if len(shown) < len(misses):
        print_line(f"... and {len(misses) - len(shown)} more; --explain lists them.")


def _print_totals(result: dict[str, Any]) -> None:
    rows = [
        [name, shares["calls"], *(f"{shares[verdict]:.1f}%" for verdict in VERDICTS)]
        for name, shares in [*result["kinds"].items(), ("all", result)]
    ]
    print_line()
    print_table(["", *_FIGURES], rows, right=_FIGURES)
    if result["tasks"]:
        print_line(f"{result['tasks_clean']} of {counted(result['tasks'], 'task')} ran with no refused or wrong call.")
    if result["skipped"]:
        print_line("Left out: " + ", ".join(f"{count} {reason}" for reason, count in result["skipped"].items()) + ".")
    if result["runs"] == 1:
        print_line("Generated ids and clocks were guessed from one run. A second run (--again) shows them.")
