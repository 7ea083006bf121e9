"""An author's own calls: a script, a sweep or logged rollouts, sent to the live instance and to the stand-in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from soundstage._captures.runs import Run
from soundstage._judge.live_steps import filled, live_call
from soundstage._judge.outcomes import Outcome
from soundstage._judge.probe import Answer, ProbeCall
from soundstage._judge.replay import Replayer
from soundstage._judge.session import Session
from soundstage._live.application import NOBODY
from soundstage._live.errors import CrashError, ForbiddenCallError
from soundstage._live.instance import LiveInstance
from soundstage._refine.digest import Operation
from soundstage._runtime.episode import Episode
from soundstage._runtime.messages import Request
from soundstage._runtime.world import World
from soundstage.errors import SoundstageError

_NO_ANSWER = Answer(0, {}, b"")


@dataclass(frozen=True, slots=True)
class Step:
    """It has an outcome, or else says why it was not sent."""

    request: Request
    outcome: Outcome | None = None
    trouble: str = ""


class Experiment:
    """Keeps an episode in step with the instance, through whatever runs the instance has been through."""

    def __init__(self, world: World, live: LiveInstance, runs: Sequence[Run], kind: str) -> None:
        self._world, self._live, self._runs, self._kind = world, live, list(runs), kind
        self._session: Session | None = None

    def begin(self, *, fresh: bool) -> None:
        if self._session is not None:
            self._runs.append(self._live.run)
        self._live.begin(self._kind, fresh=fresh)
        self._session = Replayer(self._world, self._runs).after(self._live.run.follows)

    def steps(self, script: Sequence[Request]) -> Iterator[Step]:
        """A call that is forbidden, or that crashes the instance, is passed over."""
        answers: list[Answer] = []
        for request in script:
            step = self._step(request, answers)
            answers.append(step.outcome.real if step.outcome else _NO_ANSWER)
            yield step

    def _step(self, request: Request, answers: list[Answer]) -> Step:
        assert self._session is not None
        try:
            request = filled(request, answers)
        except SoundstageError as error:
            return Step(request, trouble=str(error))
        run = self._live.run
        try:
            call = live_call(self._world, self._live, request, len(run.exchanges))
        except ForbiddenCallError as error:
            return Step(request, trouble=str(error))
        except CrashError as error:
            self._runs.append(run)
            self._session = None
            self.begin(fresh=False)
            return Step(request, trouble=f"{error} The calls after it began from the starting state.")
        return Step(request, self._session.step(run.name, call))


def on_stand_in(world: World, script: Sequence[Request]) -> Iterator[ProbeCall]:
    """With no instance, a script shows what a fresh episode answers."""
    episode, answers = Episode(world), list[Answer]()
    for ordinal, line in enumerate(script):
        request = filled(line, answers)
        first = world.callers[0].name if world.callers else "caller-1"
        request.caller = None if request.caller == NOBODY else request.caller or first
        answers.append(Answer.of(episode.send(request)))
        yield ProbeCall(ordinal, request, answers[-1], ["any"] if request.caller else [])


def sweep_bases(operation: Operation, runs: Sequence[Run], follows: str | None) -> list[ProbeCall]:
    """The operation's calls whose paths most likely still name something, where the instance stands now."""
    by_name, chain = {run.name: run for run in runs}, set()
    while follows in by_name and follows not in chain:
        chain.add(follows)
        follows = by_name[follows].follows
    standing = [run for run in runs if run.kind == "survey" or run.name in chain]
    shown = b" ".join(each.response.body or b"" for run in standing for each in run.exchanges)
    shown += " ".join(each.path for run in standing for each in run.exchanges if each.status == 200).encode()
    ordinary = [call for run, call in operation.calls if by_name[run].kind != "sweep" and not call.answer.failed]
    words = set((operation.template or "").split("/"))
    alive = [c for c in ordinary if all(word in words or word.encode() in shown for word in c.request.path.split("/"))]
    return alive or ordinary
