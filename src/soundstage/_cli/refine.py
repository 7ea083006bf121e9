"""`soundstage refine`: prepare a bundle for an author, and run the user's coding agent on it."""

from __future__ import annotations

import argparse
import math
from pathlib import Path
from typing import Any

from soundstage._bundle import layout, reading
from soundstage._cli import desk, output
from soundstage._cli.live_options import add_live_options, open_live
from soundstage._live.instance import LiveInstance
from soundstage._refine import preparing
from soundstage._refine.rounds import Rounds
from soundstage.errors import SoundstageError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bundle", metavar="BUNDLE", help="a folder that `soundstage build` wrote")
    add("--agent", metavar="COMMAND", help="a shell command that runs your coding agent; it gets the prompt on stdin")
    add("--rounds", type=int, default=3, metavar="N", help="run the agent at most N times (default: %(default)s)")
    add("--round-minutes", type=float, default=60, metavar="N", help="stop a round that takes longer (default: 60)")
    add("--target", type=float, default=98, metavar="PERCENT", help="stop when this many calls agree (default: 98)")
    add("--force", action="store_true", help="replace an AGENTS.md that Soundstage did not write")
    desk.add_trust_option(parser)
    add_live_options(parser)


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    folder = desk.folder_of(arguments.bundle)
    preparing.require_own_brief(folder, force=arguments.force)
    say = output.print_note if arguments.json else output.print_line
    with open_live(arguments, folder, reading.read_model(folder), required=False) as live:
        is_new = preparing.ensure_app(folder, trust_code=arguments.trust_code)
        brief = preparing.write_brief(folder, live=_access(live), notes=[])
        report: dict[str, Any] = {"status": "prepared", "brief": str(brief), "app": str(folder.absolute() / layout.APP)}
        say(f"{'Started an app in' if is_new else 'The app is in'} {folder / layout.APP}.")
        if arguments.agent is not None:
            report |= _run_rounds(folder, live, arguments, say)
    if arguments.json:
        output.print_json(report)
    elif arguments.agent is None:
        say(f"Start your coding agent in {brief.parent}, and tell it: Read {brief.name} and do what it says.")
        say("Or run this again with --agent COMMAND. The agent runs with your rights, and sees the recorded data.")
    return int(report["status"] == "short")


def _check(arguments: argparse.Namespace) -> None:
    if arguments.agent is not None and not arguments.agent.strip():
        raise SoundstageError("--agent is empty.", "Give the command that runs your coding agent.")
    if arguments.rounds < 1 or not 0 < arguments.round_minutes < math.inf or not 0 <= arguments.target <= 100:
        raise SoundstageError(
            "--rounds, --round-minutes or --target is out of range.", "See `soundstage refine --help`."
        )


def _access(live: LiveInstance | None) -> str:
    return "none" if live is None else "reset" if live.can_reset else "disposable" if live.can_write else "reads"


def _run_rounds(folder: Path, live: LiveInstance | None, arguments: argparse.Namespace, say: Any) -> dict[str, Any]:
    rounds = Rounds(folder, arguments.agent, 60 * arguments.round_minutes, say, None)
    is_met = rounds.run(arguments.rounds)
    say("The target is met." if is_met else "The rounds ran out short of the target. Run this again to go on.")
    return {"status": "met" if is_met else "short", "rounds": rounds.history}
