"""`soundstage check`: a bundle's recordings replayed, after an edit of its app or its model."""

from __future__ import annotations

import argparse
from collections import defaultdict
from typing import Any

from soundstage._api.checking import check
from soundstage._api.overriding import checked_overrides, read_overrides
from soundstage._bundle import apps, trust
from soundstage._cli import check_app, desk, output
from soundstage._wording import counted

_MOST_EACH = 3


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bundle", nargs="?", default=".", metavar="BUNDLE", help="a folder that `soundstage build` wrote"
    )
    parser.add_argument("--overrides", metavar="FILE.py", help="check these functions too, as `serve` would run them")
    parser.add_argument(
        "--only", metavar="WORDS", help="of an app: show only the calls whose tool, run or path has these"
    )
    parser.add_argument("--most", type=int, default=20, metavar="N", help="of an app: causes to show (default: 20)")
    parser.add_argument("--show", metavar="RUN#N", help="of an app: show one call and both answers whole")
    desk.add_trust_option(parser)


def run(arguments: argparse.Namespace) -> int:
    folder = desk.folder_of(arguments.bundle)
    overrides = None if arguments.overrides is None else read_overrides(arguments.overrides)
    if apps.files_of(folder):
        trust.require_trust(folder, trust_code=arguments.trust_code)
        return check_app.run(folder, checked_overrides(overrides or {}), arguments)
    with output.progress("Checking") as advance:
        advance("replaying the recording")
        result = check(folder, overrides)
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
