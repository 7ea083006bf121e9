"""`verify`: compare an environment with the live application, on calls drawn after its last edit."""

from __future__ import annotations

import functools
import random
import secrets
from collections.abc import Callable, Sequence
from typing import Any

from soundstage._api.sampling import Sampler, Tally, repeat
from soundstage._bundle import verified
from soundstage._captures.runs import Run
from soundstage._judge.causes import Cause, causes_of, outcome_lines, shape_of
from soundstage._judge.drawing.operations import Recorded, recorded_in
from soundstage._judge.drawing.sources import Sources
from soundstage._judge.drawing.tasks import Drawer
from soundstage._judge.figures import Drawn, Judged, figures, judged_calls
from soundstage._judge.live_steps import PlaceholderError, filled, live_call
from soundstage._judge.probe import Answer
from soundstage._judge.replay import Replayer
from soundstage._judge.session import Session
from soundstage._judge.shrinking import Shrinker, script_of, step_json
from soundstage._live.instance import CrashError, ForbiddenCallError, LiveInstance
from soundstage._runtime.messages import Request
from soundstage._runtime.world import World
from soundstage.errors import SoundstageError

CALLS = 400
_EDGE_SHARE = 0.5
_MOST_CRASHES = 3
_MOST_MISMATCHES = {"ordinary": 20, "edge": 10}


def verify(
    world: World,
    live: LiveInstance,
    runs: Sequence[Run],
    *,
    seed: int | None = None,
    calls: int = CALLS,
    tell: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """The result, for `verified.write_verified`. `runs` are the bundle's, and `calls` counts the ordinary ones.

    It takes at most three resets, and two more for each crash. Its own runs are kept, so `check` replays them.
    """
    seed = secrets.randbelow(10**9) if seed is None else seed
    recorded = recorded_in(runs, world.origins, world.callers)
    if not any(each.examples for each in recorded.operations):
        raise SoundstageError(
            "The recordings hold no successful API call to draw from.", "Record some, and build again."
        )
    replayer, tally, spent = Replayer(world, runs), Tally(tell), (live.calls, live.resets)
    sequences = _drawn(live, replayer, recorded, random.Random(seed), calls, tally)
    if not tally.sent["ordinary"]:
        why = next(iter(tally.withheld.values()), "the instance crashed or showed nothing to ask about")
        raise SoundstageError(
            f"No call could be sent: {why}.", "To allow writes, give --reset COMMAND or --disposable."
        )
    can_repeat = live.can_reset or not live.can_write
    for drawn in sequences if can_repeat else ():
        repeat(live, world, drawn, tally)
    judged = [each for drawn in sequences for each in judged_calls(replayer.after(drawn.follows), drawn)]
    mismatches = _mismatches(live, replayer, sequences, judged, tally, confirm=can_repeat)
    live.end()
    called = {each.sent.operation for each in judged if each.sent.kind == "ordinary"}
    return {
        "format": verified.FORMAT,
        "version": verified.FORMAT_VERSION,
        "name": world.name,
        "environment": world.model_id,
        "seed": seed,
        "writes": live.can_write,
        "runs": 2 if can_repeat else 1,
        **figures(judged, "ordinary"),
        "edge": figures(judged, "edge"),
        "untried": {
            " ".join(filter(None, [each.method, each.template, each.variant])): tally.withheld.get(
                each.name, "it writes" if each.writes and not live.can_write else "not drawn"
            )
            for each in recorded.operations
            if each.name not in called
        },
        "crashes": tally.crashes,
        "live_calls": live.calls - spent[0],
        "resets": live.resets - spent[1],
        "mismatches": mismatches,
    }


def _drawn(
    live: LiveInstance, replayer: Replayer, recorded: Recorded, rng: random.Random, calls: int, tally: Tally
) -> list[Drawn]:
    """One sequence, and another after each crash."""
    sources, sequences = Sources(recorded), []
    for _ in range(_MOST_CRASHES if live.can_reset else 1):
        sequences.append(drawn := Drawn(live.begin("verify", fresh=True), live.run.follows))
        sampler = Sampler(live, replayer.after(drawn.follows), Drawer(recorded, sources, rng), drawn, tally)
        try:
            sampler.sample(calls, round(calls * _EDGE_SHARE))
        except CrashError as error:
            tally.crashes.append(error.message)
        else:
            break
    return [drawn for drawn in sequences if drawn.calls]


def _mismatches(
    live: LiveInstance,
    replayer: Replayer,
    sequences: Sequence[Drawn],
    judged: Sequence[Judged],
    tally: Tally,
    *,
    confirm: bool,
) -> list[dict[str, Any]]:
    """The first miss of each cause, shrunk. All are then sent once more, after one reset."""
    tally.tell("shrinking mismatches")
    by_run = {each.run: Shrinker(functools.partial(replayer.after, each.follows), each.calls) for each in sequences}
    found: list[tuple[str, Cause, list[Request]]] = []
    for kind, most in _MOST_MISMATCHES.items():
        own = [each.outcome for each in judged if (each.sent.kind == "edge") == (kind == "edge")]
        known = {(cause.operation, cause.shape) for _, cause, _ in found}
        for cause in [each for each in causes_of(own) if (each.operation, each.shape) not in known][:most]:
            miss = cause.outcomes[0]
            if miss.run in by_run:
                found.append((kind, cause, script_of(by_run[miss.run].shrunk(miss))))
    confirmed: dict[int, bool] = {}
    if confirm and found:
        live.begin("verify", fresh=True)
        session = replayer.after(sequences[0].follows)
        # Reads first, while the state is still the starting one.
        for _, cause, script in sorted(found, key=lambda each: sum(not live.is_read(step) for step in each[2])):
            confirmed[id(cause)] = _happens_again(live, session, cause, script, tally)
    return [_mismatch(kind, cause, script, confirmed.get(id(cause))) for kind, cause, script in found]


def _happens_again(live: LiveInstance, session: Session, cause: Cause, script: list[Request], tally: Tally) -> bool:
    answers: list[Answer] = []
    for step, request in enumerate(script):
        try:
            call = live_call(session.world, live, filled(request, answers), step)
        except CrashError as error:
            tally.crashes.append(error.message)
            return False
        except (ForbiddenCallError, PlaceholderError):  # An earlier step went another way, so this is not confirmed.
            return False
        answers.append(call.answer)
        last = session.step("", call)
    return not last.is_clean and shape_of(last) == cause.shape


def _mismatch(kind: str, cause: Cause, script: list[Request], confirmed: bool | None) -> dict[str, Any]:
    miss = cause.outcomes[0]
    return {
        "kind": kind,
        "operation": cause.operation,
        "verdict": miss.verdict,
        "cause": cause.shape,
        "count": len(cause.outcomes),
        "followers": cause.followers,
        "run": miss.run,
        "ordinal": miss.ordinal,
        "script": [step_json(request) for request in script],
        "confirmed": confirmed,
        "lines": [line.strip() for line in outcome_lines(miss)[1:]],
    }
