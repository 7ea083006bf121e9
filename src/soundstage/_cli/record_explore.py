"""`soundstage record URL -o FILE.har --explore`"""

from __future__ import annotations

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from soundstage._cli.output import print_json, print_line, print_note, print_table
from soundstage._live.target import Target
from soundstage._wording import command_line, counted
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._live.explore.exploring import Explored, Options

_BUDGET, _RATE = 1000, 10.0
_SHOWN_GAPS = 5
_ENDS = {
    "done": "Little is left that a read could show.",
    "budget": "The budget is spent. To go on, explore again with --from and this file.",
    "stopped": "Stopped. To go on, explore again with --from and this file.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("exploring: fetch what the recording does not show, with reads alone")
    group.add_argument("--explore", action="store_true", help="explore once the recording ends")
    group.add_argument("--from", dest="earlier", metavar="CAPTURE", help="record nothing: extend this capture instead")
    group.add_argument("--budget", type=int, metavar="N", help=f"make at most N requests (default: {_BUDGET})")
    group.add_argument("--rate", type=float, metavar="N", help=f"make at most N a second (default: {_RATE:g})")
    group.add_argument("--dry-run", action="store_true", help="list the first calls that it would make, and make none")
    group.add_argument(
        "--header", action="append", metavar="'NAME: VALUE'", help="send this in place of the recorded one (repeatable)"
    )
    group.add_argument("--skip", action="append", metavar="PATTERN", help="never call routes like this (repeatable)")
    group.add_argument("--read", action="append", metavar="PATTERN", help="take such GETs for reads (repeatable)")


def options_of(arguments: argparse.Namespace) -> Options | None:
    """Checked before recording starts, so that a slip costs no recording."""
    own = (arguments.earlier, arguments.budget, arguments.rate, arguments.header, arguments.skip, arguments.read)
    if not arguments.explore:
        if arguments.dry_run or any(each is not None for each in own):
            raise SoundstageError("That option belongs to exploring.", "Add --explore.")
        return None
    others = arguments.proxy or arguments.port is not None or arguments.browser or arguments.headless
    if arguments.recover or (arguments.earlier and others):
        raise SoundstageError("--from and --recover each work alone, and record nothing.", "Leave out the other way.")
    budget = _BUDGET if arguments.budget is None else arguments.budget
    rate = _RATE if arguments.rate is None else arguments.rate
    if budget < 1 or not 0.001 <= rate < math.inf:
        raise SoundstageError("--budget and --rate must be above zero.", "Give numbers such as --budget 500 --rate 2.")
    from soundstage._live.explore.exploring import Options
    from soundstage._live.explore.signing import given_headers

    headers = given_headers(arguments.header or ())
    return Options(budget, rate, headers, arguments.skip or (), arguments.insecure, arguments.read or ())


def run(
    arguments: argparse.Namespace, source: str | Path, target: Target, options: Options, warnings: list[str]
) -> int:
    from soundstage._live.explore.exploring import explore, preview

    if arguments.dry_run:
        _report_plan(arguments, *preview(source, target, options))
        return 0
    limits = f"at most {counted(options.budget, 'request')}, {options.rate:g} a second"
    print_note(f"Exploring {target.origin} with reads alone: {limits}. Ctrl-C stops, and keeps what was fetched.")
    result = explore(source, arguments.output, target, options, say=print_note)
    for warning in result.warnings:
        print_note(f"Warning: {warning}")
    _report(arguments, result, [*warnings, *result.warnings])
    return 0


def _report_plan(arguments: argparse.Namespace, calls: list[dict[str, Any]], result: Explored) -> None:
    if arguments.json:
        print_json({"status": "planned", "planned": calls, "left_alone": _left_alone(result)})
        return
    rows = [(each["purpose"], f"{each['method']} {each['target']} {each['body'] or ''}".rstrip()) for each in calls]
    print_table(("for", "call"), rows)
    _print_left_alone(result)
    print_line()
    print_line(
        f"Nothing was sent. Reads planned: {len(calls):,}. Their answers would lead to more, of the same routes."
    )


def _report(arguments: argparse.Namespace, result: Explored, warnings: list[str]) -> None:
    following = command_line(["soundstage", "build", str(arguments.output)])
    by_hand = [{"method": gap.method, "target": gap.target, "why": gap.why} for gap in result.by_hand]
    if arguments.json:
        counts = {"calls": result.calls, "requests": result.requests, "rounds": result.rounds, "added": result.added}
        rest = {"left_alone": _left_alone(result), "by_hand": by_hand, "warnings": warnings, "next": following}
        print_json({"status": "explored", "path": str(arguments.output), "end": result.end, **counts, **rest})
        return
    added = sum(result.added.values())
    print_line(f"Wrote {arguments.output}   calls: {result.calls:,}   added: {added:,}   requests: {result.requests:,}")
    if added:
        print_line()
        print_table(("added for", "calls"), result.added.items(), right={"calls"})
    _print_left_alone(result)
    if by_hand:
        print_line()
        rows = [(f"{each['method']} {each['target']}", each["why"]) for each in by_hand[:_SHOWN_GAPS]]
        print_table(("only you can record", "why"), rows)
    print_line()
    print_line(_ENDS[result.end])
    print_line("The file holds your credentials: `soundstage scrub` makes a copy to share.")
    print_line(f"Next: {following}")


def _left_alone(result: Explored) -> list[dict[str, str]]:
    return [{"tool": tool, "why": why} for tool, why in result.left_alone.items()]


def _print_left_alone(result: Explored) -> None:
    if result.left_alone:
        print_line()
        print_table(("not called", "why"), result.left_alone.items())
        print_line("If one of these GETs only reads, say so with --read NAME.")
