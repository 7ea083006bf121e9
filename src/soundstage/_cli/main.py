"""The `soundstage` command. A command's module is imported only when that command runs, to keep start-up short."""

from __future__ import annotations

import argparse
import importlib
import json
import sys
from collections.abc import Sequence
from typing import NamedTuple

from soundstage.errors import SoundstageError


class Command(NamedTuple):
    """`module` has `configure(parser)` and `run(arguments) -> int`."""

    module: str
    summary: str
    aliases: tuple[str, ...] = ()


COMMANDS = {
    "demo": Command("demo", "Run the main job on a shipped recording."),
    "record": Command("record", "Record an application, in a browser or as a reverse proxy."),
    "build": Command("build", "Turn a capture into a bundle.", ("environment-build",)),
    "serve": Command("serve", "Serve a bundle or a capture over HTTP and MCP.", ("environment-serve",)),
    "tasks": Command("tasks", "Generate, list and check tasks."),
    "compare": Command("compare", "Measure agreement with the real application.", ("environment-compare",)),
    "check": Command("check", "Replay the recording through a bundle's model, after an edit."),
    "report": Command("report", "Write a self-contained HTML page about an environment."),
    "openapi": Command("openapi", "Describe the learned API as OpenAPI 3.1."),
    "scrub": Command("scrub", "Copy a capture without its secrets."),
    "inspect": Command("inspect", "Read a capture into Evidence.", ("inspect-web-network-capture",)),
    "view": Command("view", "Show one view of a capture or of Evidence.", ("inspect-analysis-view",)),
    "export": Command("export", "Write a bundle from a manifest and Evidence.", ("environment-export",)),
    "capture-browser-scenario": Command("capture_scenario", "Run a scripted browser recording."),
    "validate-browser-scenario": Command("validate_scenario", "Check a browser scenario without running it."),
    "mcp": Command("mcp", "Serve the analysis tools over MCP."),
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="soundstage")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        child = commands.add_parser(name, aliases=command.aliases, help=command.summary, description=command.summary)
        if words[:1] and words[0] in (name, *command.aliases):
            module = importlib.import_module(f"soundstage._cli.{command.module}")
            child.add_argument("--json", action="store_true", help="print exactly one JSON document")
            module.configure(child)
            child.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    try:
        return int(arguments.run(arguments))
    except SoundstageError as error:
        if arguments.json:
            print(json.dumps({"error": error.code, **error.to_json()}))
        else:
            print(f"soundstage: {error}", file=sys.stderr)
        return 1
