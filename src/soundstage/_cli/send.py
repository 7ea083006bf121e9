"""`soundstage send`: calls to the live instance and the stand-in, and how their answers differ."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from soundstage._bundle import reading
from soundstage._cli import desk, output
from soundstage._cli.live_options import add_live_options, open_live
from soundstage._judge.causes import outcome_lines, shape_of
from soundstage._judge.summary import Hider, miss_of
from soundstage._refine import digest
from soundstage._refine.experiments import Experiment, Step, on_stand_in
from soundstage._refine.scripts import requests_in
from soundstage._runtime.messages import Request
from soundstage._runtime.world import World
from soundstage._wording import counted
from soundstage.errors import SoundstageError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("calls", nargs="*", metavar="CALL", help="METHOD /path [-H 'NAME: VALUE'] [BODY]; default: lines of stdin")
    add("--show", action="store_true", help="print every real answer, also where the stand-in agrees")
    add("--offline", action="store_true", help="ask only a fresh episode of the stand-in")
    add_experiment_options(parser)


def add_experiment_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fresh", action="store_true", help="begin from the starting state, with a reset if need be")
    parser.add_argument("--width", type=int, default=700, metavar="N", help="characters to show of each body")
    desk.add_bundle_options(parser)
    add_live_options(parser)


def run(arguments: argparse.Namespace) -> int:
    folder = desk.folder_of(arguments.bundle)
    world = desk.world_of(folder, arguments)
    given = arguments.calls or ([] if sys.stdin.isatty() else [sys.stdin.buffer.read().decode("utf-8-sig", "replace")])
    script = requests_in([line for each in given for line in each.split("\n")], world)
    if not script:
        raise SoundstageError(
            "There is no call to send.", "Give one, such as 'GET /api/tickets', or a script on stdin."
        )
    if arguments.offline:
        return _offline(world, script, arguments)
    with open_live(arguments, folder, reading.read_model(folder), required=False) as live:
        if live is None:
            return _offline(world, script, arguments)
        experiment = Experiment(world, live, reading.read_runs(folder), "experiment")
        experiment.begin(fresh=arguments.fresh)
        steps = _shown(experiment.steps(script), arguments)
        finish(
            steps,
            f"{live.run.name}; {counted(live.calls, 'live call')} and {counted(live.resets, 'reset')} so far",
            arguments,
        )
    return 0


def finish(steps: Sequence[Step], about: str, arguments: argparse.Namespace) -> None:
    if arguments.json:
        output.print_json({"steps": [_as_json(step) for step in steps]})
    else:
        agree = sum(step.outcome is not None and step.outcome.verdict == "agree" for step in steps)
        unsent = f", and {count} not sent" if (count := sum(step.outcome is None for step in steps)) else ""
        output.print_line(f"{agree} of {counted(len(steps), 'call')} agree{unsent} ({about}).")


def _shown(steps: Iterable[Step], arguments: argparse.Namespace) -> list[Step]:
    done, told = [], set()
    for number, step in enumerate(steps, 1):
        done.append(step)
        if step.outcome and step.outcome.verdict == "agree" and not step.outcome.is_clean and not arguments.show:
            # One wrong header on every answer would bury the other differences.
            if (shape := shape_of(step.outcome)) in told:
                continue
            told.add(shape)
        for line in () if arguments.json else _lines(number, step, arguments):
            output.print_line(line)
    return done


def _lines(number: int, step: Step, arguments: argparse.Namespace) -> list[str]:
    outcome, request = step.outcome, step.request
    head = f"{number}. {request.method} {request.target} {digest.cut(request.body, 200)}".rstrip()
    if outcome is None:
        return [head, f"  {step.trouble}"]
    real = (
        f"  real {digest.answer_line(outcome.real.status, outcome.real.headers, outcome.real.content, arguments.width)}"
    )
    if outcome.is_clean:
        return [head, real] if arguments.show else []
    own = [line for line in outcome_lines(outcome)[1:] if not line.startswith("  real ")]
    if outcome.follows:
        own = [*own[:2], f"  perhaps only because of the miss at {outcome.follows.run}#{outcome.follows.ordinal}"]
    has_no_counterpart = outcome.words or outcome.ours.status != outcome.real.status
    return [head, *([real] if arguments.show or has_no_counterpart else []), *own]


def _as_json(step: Step) -> dict[str, Any]:
    if step.outcome is None:
        return {
            "method": step.request.method,
            "target": step.request.target,
            "verdict": None,
            "reason": step.trouble,
        }
    own = {"verdict": "agree"} if step.outcome.verdict == "agree" else miss_of(step.outcome, Hider())
    return own | digest.as_json(step.outcome.run, step.outcome.call)


def _offline(world: World, script: Sequence[Request], arguments: argparse.Namespace) -> int:
    calls = on_stand_in(world, script)
    if arguments.json:
        output.print_json({"steps": [digest.as_json("stand-in", call) for call in calls]})
    for call in calls:
        for line in digest.call_lines(f"{call.ordinal + 1}.", call, arguments.width):
            output.print_line(line)
    return 0
