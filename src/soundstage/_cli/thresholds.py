"""The options by which a measurement fails a CI job."""

from __future__ import annotations

import argparse
import math
from typing import Any

from soundstage._cli.output import print_note


def add_thresholds(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--min-agree", type=_percent, default=0, metavar="PERCENT", help="fail when fewer calls agree")
    add("--max-wrong", type=_percent, default=100, metavar="PERCENT", help="fail when more calls are wrong")


def exit_status(result: dict[str, Any], arguments: argparse.Namespace) -> int:
    """Tells of each shortfall."""
    is_under, is_over = result["agree"] < arguments.min_agree, result["wrong"] > arguments.max_wrong
    if is_under:
        print_note(f"soundstage: {result['agree']}% of calls agree, under --min-agree {arguments.min_agree:g}.")
    if is_over:
        print_note(f"soundstage: {result['wrong']}% of calls are wrong, over --max-wrong {arguments.max_wrong:g}.")
    return int(is_under or is_over)


def _percent(text: str) -> float:
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 <= value <= 100:
        raise argparse.ArgumentTypeError("give a percentage from 0 to 100")
    return value
