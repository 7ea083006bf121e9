"""`soundstage capture-browser-scenario SCENARIO.json`"""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from soundstage._cli import validate_scenario
from soundstage._cli.destination import add_force
from soundstage._cli.output import print_bytes, print_line, print_note, print_table
from soundstage._evidence.envelope import evidence_bytes
from soundstage._files import require_replaceable, write_whole
from soundstage._live.scenario.running import INTERRUPTED, capture_browser_scenario, warnings_of
from soundstage._wording import command_line
from soundstage.errors import SoundstageError

_INTERRUPTED_STATUS = 130


def configure(parser: argparse.ArgumentParser) -> None:
    validate_scenario.configure(parser)
    add_force(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="where to write the Evidence (default: stdout with --json, else SCENARIO.evidence.json)",
    )


def run(arguments: argparse.Namespace) -> int:
    scenario = validate_scenario.read_scenario(arguments.scenario)
    output = _output(arguments)
    evidence = capture_browser_scenario(scenario)
    content, steps = evidence_bytes(evidence), evidence["normalized_result"]["steps"]
    if output:
        write_whole(output, content, private=True)
    if arguments.json:
        print_bytes(content)
    else:
        rows = [(step["step_id"], step["action"], step["status"], step["elapsed_ms"]) for step in steps]
        print_table(("step", "action", "status", "ms"), rows, right=("ms",))
        print_line(f"Wrote {output}. Next: {command_line(['soundstage', 'build', str(output)])}")
    for warning in warnings_of(evidence):
        print_note(f"Warning: {warning}")
    if stopped := next((step for step in steps if step["error"]), None):
        print_note(f"soundstage: Step {stopped['step_id']}: {stopped['error']} What was recorded until then is kept.")
        return _INTERRUPTED_STATUS if stopped["error"] == INTERRUPTED else 1
    return 0


def _output(arguments: argparse.Namespace) -> Path | None:
    """Checked before the run, which changes the application and may not be repeatable."""
    output: Path | None = arguments.output
    if output is None and not arguments.json:
        stem = "scenario" if validate_scenario.is_inline(arguments.scenario) else Path(arguments.scenario).stem
        output = Path(f"{stem}.evidence.json")
    if output and (output.is_dir() or not os.access(output.parent, os.W_OK)):
        raise SoundstageError(f"Cannot write {output}.", "Name a file in a folder that exists and is writable.")
    if output and os.path.realpath(output) == os.path.realpath(arguments.scenario):
        raise SoundstageError(f"{output} is the scenario itself.", "Name another file with -o.")
    if output:
        require_replaceable(output, force=arguments.force)
    return output
