"""Send a drawn sequence to the live instance: reads first, then mixed work, then edge cases."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from soundstage._judge.drawing.tasks import Drawer, Kind, Step, Task
from soundstage._judge.figures import Drawn, Sent
from soundstage._judge.live_steps import live_call
from soundstage._judge.repeating import Repeater
from soundstage._judge.session import Session
from soundstage._live.instance import CrashError, ForbiddenCallError, LiveInstance
from soundstage._runtime.world import World

# Reads come first for this share of the calls, which shows how each operation does before any write can mislead it.
_OPENING = 0.15
_MOST_SURVEYED = 60
_CALLS_PER_TASK = 4
_TASKS_PER_CALL = 6  # A bound, for an application on which most tasks find nothing to send.


@dataclass(slots=True)
class Tally:
    """Of the whole verification, which is several runs if the instance crashes."""

    tell: Callable[[str], None]
    sent: Counter[Kind] = field(default_factory=Counter)
    # Why calls were not sent, by operation.
    withheld: dict[str, str] = field(default_factory=dict)
    crashes: list[str] = field(default_factory=list)


class Sampler:
    """Fills `drawn`, which stays whole up to a call that raises."""

    def __init__(self, live: LiveInstance, session: Session, drawer: Drawer, drawn: Drawn, tally: Tally) -> None:
        self._live, self._session, self._drawer, self._drawn, self._tally = live, session, drawer, drawn, tally
        self._numbers = itertools.count()

    def sample(self, ordinary: int, edge: int) -> None:
        drawer, may_write = self._drawer, self._live.can_write
        self._tally.sent["survey"] = 0
        self._send_all(drawer.survey(), "survey", _MOST_SURVEYED)
        self._send_all(drawer.recorded_forms(), "survey", self._tally.sent["survey"] + edge)
        self._send_all(_some(lambda: drawer.ordinary(may_write=False), ordinary), "ordinary", int(ordinary * _OPENING))
        self._send_all(_some(lambda: drawer.ordinary(may_write=may_write), ordinary), "ordinary", ordinary)
        self._send_all(drawer.rare_arguments(may_write=may_write), "edge", edge // 2)
        self._send_all(_some(lambda: drawer.edge(may_write=may_write), edge), "edge", edge)

    def _send_all(self, tasks: Iterable[Task], kind: Kind, until: int) -> None:
        """A task waits from its first refused write on, so that the two states stay alike for as long as they can."""
        waiting: list[tuple[Task, Step, int]] = []
        for task, number in zip(tasks, self._numbers, strict=False):
            if self._tally.sent[kind] + _CALLS_PER_TASK * len(waiting) >= until:
                break
            if step := self._send_task(task, next(task, None), number, may_wait=True):
                waiting.append((task, step, number))
        for task, step, number in waiting:
            self._send_task(task, step, number, may_wait=False)

    def _send_task(self, task: Task, step: Step | None, number: int, *, may_wait: bool) -> Step | None:
        while step and not (may_wait and step.operation.writes and self._session.would_refuse(step.request)):
            try:
                call = live_call(self._session.world, self._live, step.request, len(self._drawn.calls))
            except ForbiddenCallError as error:
                self._tally.withheld.setdefault(step.operation.name, (error.details or {})["why"])
                return None
            self._session.step(self._drawn.run, call)
            self._drawer.note(step, call)
            self._drawn.calls.append(Sent(call, step.kind, number, step.operation.name))
            self._tally.sent[step.kind] += 1
            self._tally.tell(f"first run, {step.kind} call {self._tally.sent[step.kind]:,}")
            try:
                step = task.send(call)
            except StopIteration:
                return None
        return step


def repeat(live: LiveInstance, world: World, drawn: Drawn, tally: Tally) -> None:
    """Give each call its second real answer. Those after a call that cannot be sent again go without."""
    live.begin("verify", fresh=True, repeats=drawn.run)
    repeater = Repeater(drawn.calls[0].call.started or 0)
    for sent in drawn.calls:
        tally.tell(f"second run, call {sent.call.ordinal + 1:,} of {len(drawn.calls):,}")
        try:
            again = live_call(world, live, repeater.request(sent.call), sent.call.ordinal)
        except ForbiddenCallError as error:
            tally.withheld.setdefault(sent.operation, (error.details or {})["why"])
            return
        except CrashError as error:
            tally.crashes.append(error.message)
            return
        repeater.note(sent.call, again.answer)
        sent.again = again


def _some(task: Callable[[], Task], calls: int) -> Iterator[Task]:
    return (task() for _ in range(_TASKS_PER_CALL * calls))
