"""Replay recorded runs on a stand-in, offline."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from soundstage._captures.runs import Run
from soundstage._judge.fallout import excused
from soundstage._judge.outcomes import Outcome
from soundstage._judge.probe import Calls, api_calls, outline
from soundstage._judge.session import Session
from soundstage._judge.varying import Varying
from soundstage._runtime.world import World
from soundstage.errors import SoundstageError


def replay(world: World, runs: Sequence[Run]) -> list[Outcome]:
    """An outcome for each API call, in order. A run that repeats another is that one's second run, and has none."""
    replayer = Replayer(world, runs)
    return [outcome for run in runs if run.repeats not in replayer.runs for outcome in replayer.outcomes(run.name)]


class Replayer:
    """Replays each run at most once, and only when it is asked for."""

    def __init__(self, world: World, runs: Sequence[Run]) -> None:
        self._world = world
        self.runs = {run.name: run for run in runs}
        pairs = [(run.name, run.repeats) for run in runs if run.repeats in self.runs]
        self._twins = {**{first: second for second, first in pairs}, **dict(pairs)}
        self._picked: dict[str, Calls] = {}
        self._done: dict[str, tuple[list[Outcome], Session]] = {}

    def outcomes(self, name: str) -> list[Outcome]:
        for run in self._still_to_replay(name):
            session = self._done[run.follows][1].fork() if run.follows else Session(self._world, varying=self._varying)
            twin = self._twins.get(run.name)
            outcomes = session.run(run.name, self._calls(run), self._calls(self.runs[twin]) if twin else None)
            self._done[run.name] = list(excused(outcomes)), session
        return self._done[name][0]

    def after(self, name: str | None) -> Session:
        """A session of one's own that stands at the end of a run. None is the starting state."""
        if name is None:
            return Session(self._world, varying=self._varying)
        self.outcomes(name)
        return self._done[name][1].fork()

    def _still_to_replay(self, name: str | None) -> list[Run]:
        chain: dict[str, Run] = {}
        while name is not None and name not in self._done:
            if name not in self.runs or name in chain:
                why = "follows itself" if name in chain else "is missing"
                raise SoundstageError(
                    f"The run {name!r} {why}, so the runs that follow it have no known start.",
                    "Restore its file, or delete theirs.",
                    "artifact_integrity_mismatch",
                )
            chain[name] = self.runs[name]
            name = self.runs[name].follows
        return list(reversed(chain.values()))

    @functools.cached_property
    def _varying(self) -> Varying | None:
        repeated = [
            (self._calls(self.runs[run.repeats]), self._calls(run))
            for run in self.runs.values()
            if run.repeats in self.runs
        ]
        pairs = (pair for first, second in repeated for pair in zip(first.calls, second.calls, strict=False))
        answers = [(one.answer, other.answer) for one, other in pairs if outline(one) == outline(other)]
        if not (answers or self._world.unordered):
            return None
        varying = Varying(answers)
        varying.sets |= self._world.unordered
        return varying

    def _calls(self, run: Run) -> Calls:
        if run.name not in self._picked:
            own = [exchange for exchange in run.exchanges if exchange.origin in self._world.origins]
            self._picked[run.name] = api_calls(own, self._world.origins, self._world.callers)
        return self._picked[run.name]
