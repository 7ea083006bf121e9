"""`soundstage check`: what an edit of a bundle's model broke, and what it mended."""

from __future__ import annotations

import argparse
from collections import defaultdict
from typing import Any

from soundstage._api.checking import check
from soundstage._api.overriding import read_overrides
from soundstage._cli import output
from soundstage._wording import counted

_MOST_EACH = 3


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", metavar="BUNDLE", help="a folder that `soundstage build` wrote")
    parser.add_argument("--overrides", metavar="FILE.py", help="check these functions too, as `serve` would run them")


def run(arguments: argparse.Namespace) -> int:
    with output.progress("Checking") as advance:
        advance("replaying the recording")
        result = check(arguments.bundle, None if arguments.overrides is None else read_overrides(arguments.overrides))
    if arguments.json:
        output.print_json(result)
    else:
        _print_changes("Mended", result["mended"])
        _print_changes("Edited, and still not as recorded", result["remaining"])
        _print_changes("Broken", result["broken"])
        _print_totals(result, is_changed=result["edited"] or arguments.overrides is not None)
    return 1 if result["broken"] else 0


def _print_changes(heading: str, changes: list[dict[str, Any]]) -> None:
    by_operation = defaultdict(list)
    for change in changes:
        by_operation[change["operation"]].append(change)
    for operation, own in by_operation.items():
        output.print_line(f"{heading}: {operation}")
        for change in own[:_MOST_EACH]:
            later = f" of recording {change['recording']}" if change["recording"] > 1 else ""
            call = f"record {change['ordinal']}{later}, {change['method']} {change['target']}"
            output.print_line(f"  {call}: {change['was']} -> {change['now']}")
            if change["reason"]:
                output.print_line(f"    {change['reason']}")
        if own[_MOST_EACH:]:
            output.print_line(f"  and {len(own) - _MOST_EACH} more")
    if changes:
        output.print_line()


def _print_totals(result: dict[str, Any], *, is_changed: bool) -> None:
    reproduced = result["reproduced"]
    counts = f"{result['name']} reproduces {reproduced['now']:,} of {counted(result['calls'], 'recorded call')}"
    if not is_changed:
        output.print_line(f"{counts}. Its model is as it was learned.")
        return
    moved = f"{len(result['broken']):,} broken, {len(result['mended']):,} mended"
    output.print_line(f"{counts}; as learned, {reproduced['learned']:,}. {moved}.")
