"""`soundstage refine`: prepare a bundle for an author, and run the user's coding agent on it."""

from __future__ import annotations

import argparse
import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from soundstage._api.stage import load
from soundstage._api.verifying import verify
from soundstage._bundle import layout, reading, verified
from soundstage._cli import desk, output
from soundstage._cli.live_options import add_live_options, forget_live, open_live
from soundstage._live.instance import LiveInstance
from soundstage._live.refusal_log import read_rollouts
from soundstage._refine import described, gathering, preparing
from soundstage._refine.rounds import Measured, Rounds
from soundstage.errors import SoundstageError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bundle", metavar="BUNDLE", help="a folder that `soundstage build` wrote")
    add("--agent", metavar="COMMAND", help="a shell command that runs your coding agent; it gets the prompt on stdin")
    add("--rounds", type=int, default=3, metavar="N", help="run the agent at most N times (default: %(default)s)")
    add("--round-minutes", type=float, default=60, metavar="N", help="stop a round that takes longer (default: 60)")
    add("--target", type=float, default=98, metavar="PERCENT", help="stop when this many calls agree (default: 98)")
    add("--rollouts", metavar="FILE", help="a log of `serve --log-refusals`, whose calls go to the author first")
    add("--describe", action="append", default=[], metavar="FILE", help="the application's OpenAPI or GraphQL schema")
    add("--survey", action="store_true", help="read the starting state again")
    add("--no-live", action="store_true", help="forget the live instance, and work from what is recorded")
    add("--force", action="store_true", help="replace an AGENTS.md that Soundstage did not write")
    desk.add_trust_option(parser)
    add_live_options(parser)


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    folder = desk.folder_of(arguments.bundle)
    preparing.require_own_brief(folder, force=arguments.force)
    say = output.print_note if arguments.json else _say
    model, rollouts = reading.read_model(folder), read_rollouts(arguments.rollouts) if arguments.rollouts else []
    if arguments.no_live:
        forget_live(arguments, folder)
    with open_live(arguments, folder, model, required=bool(arguments.rollouts or arguments.survey)) as live:
        is_new = preparing.ensure_app(folder, trust_code=arguments.trust_code)
        if live:
            gathering.survey_once(folder, model, live, say, again=arguments.survey)
            gathering.fetch_assets(folder, model.origin, live, say, rollouts)
        gathering.describe(folder, model, live, arguments.describe, say)
        if live and rollouts:
            gathering.run_rollouts(folder, load(folder)._world, live, rollouts, say)
        if live:
            live.require_usable()  # Before an author spends an hour without it.
            live.end()
        brief = preparing.write_brief(folder, live=_access(live), notes=_notes(folder))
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


def _say(line: str) -> None:
    """A round may take an hour, so each line is shown at once, also through a pipe."""
    print(output.safe(line), flush=True)


def _check(arguments: argparse.Namespace) -> None:
    if arguments.agent is not None and not arguments.agent.strip():
        raise SoundstageError("--agent is empty.", "Give the command that runs your coding agent.")
    if arguments.rounds < 1 or not 0 < arguments.round_minutes < math.inf or not 0 <= arguments.target <= 100:
        raise SoundstageError(
            "--rounds, --round-minutes or --target is out of range.", "See `soundstage refine --help`."
        )


def _access(live: LiveInstance | None) -> str:
    return "none" if live is None else "reset" if live.can_reset else "disposable" if live.can_write else "reads"


def _notes(folder: Path) -> list[str]:
    notes = [
        f"`{described.FOLDER}/{each.name}` is the application's own description." for each in described.files_in(folder)
    ]
    if (folder / layout.SURVEY_IS_START).exists():
        notes.append("The user's recording began in another state than the survey found. The survey's is the start.")
    if any(folder.glob(f"{layout.RUNS}/*rollout*")):
        notes.append("Agents met refusals in the runs named `rollout`. `check` shows those first: mend them first.")
    return notes


def _verified(folder: Path, live: LiveInstance, target: float) -> Measured:
    world = load(folder)._world
    result = verify(world, live, reading.read_runs(folder))
    verified.write_verified(folder, result)
    return Measured(result["agree"] >= target, verified.sentence(result, world.model_id))


def _run_rounds(
    folder: Path, live: LiveInstance | None, arguments: argparse.Namespace, say: Callable[[str], None]
) -> dict[str, Any]:
    measure = functools.partial(_verified, folder, live, arguments.target) if live else None
    rounds = Rounds(folder, arguments.agent, 60 * arguments.round_minutes, say, live.hide if live else str, measure)
    is_met = rounds.run(arguments.rounds)
    say("The target is met." if is_met else "The rounds ran out short of the target. Run this again to go on.")
    return {"status": "met" if is_met else "short", "rounds": rounds.history}
