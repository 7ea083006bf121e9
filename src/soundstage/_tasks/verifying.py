"""Running solutions on the real application, beside an episode, to see that they have the same effect and answers.

Resets are slow, so tasks that touch different entities share a run. One that fails there is tried again alone, since
another's write may have stood in its way.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from soundstage._captures.runs import Run
from soundstage._judge.differences import Difference
from soundstage._judge.live_steps import live_call
from soundstage._judge.outcomes import Outcome
from soundstage._judge.replay import Replayer
from soundstage._live.errors import CrashError, ForbiddenCallError
from soundstage._runtime.episode import Episode
from soundstage._runtime.messages import Reply, Target
from soundstage._runtime.world import World
from soundstage._tasks.bookkeeping import is_bookkeeping
from soundstage._tasks.generated.examples import examples_of
from soundstage._tasks.generated.reads import Reads
from soundstage._tasks.generated.state import State
from soundstage._tasks.generated.writes import changes_between
from soundstage._tasks.readback import reads_of_new, reads_of_old
from soundstage._tasks.solutions import Path, Played, SolutionError, answered, moved_values, play, play_later, swapped
from soundstage._tasks.task import Step, Task
from soundstage._values import leaves, text


class Live(Target, Protocol):
    can_reset: bool
    can_write: bool

    def begin(self, kind: str, *, fresh: bool) -> str: ...


@dataclass(frozen=True, slots=True)
class Finding:
    """A task is verified if it was tried, and there is no reason against it."""

    task: Task
    reason: str | None = None
    was_tried: bool = True
    # The real application rejected none of the calls that it was sent.
    was_accepted: bool = True


class _UntrueError(Exception):
    """Its arguments are the reason, and whether the real application had accepted the calls."""


def verify_each(world: World, tasks: Sequence[Task], live: Live, runs: Sequence[Run]) -> Iterator[Finding]:
    """A finding for each task, as soon as it is final."""
    return _Verifier(world, live, runs).findings(tasks)


class _Verifier:
    def __init__(self, world: World, live: Live, runs: Sequence[Run]) -> None:
        self._world, self._live, self._replayer = world, live, Replayer(world, runs)
        self._session, self._calls = self._replayer.after(None), 0
        examples = examples_of(world, runs)
        self._reads = Reads(State(Episode(world)), [each.step for each in examples if not each.before])
        # A tool stands for the call as it was recorded, and some applications answer by what their client accepts.
        self._accepts = {each.step.tool: {"accept": each.accept} for each in reversed(examples) if each.accept}
        # Reads of the starting state, which many tasks share.
        self._at_start: dict[str, Outcome] = {}

    def findings(self, tasks: Sequence[Task]) -> Iterator[Finding]:
        self._begin()
        waiting = []
        for task in tasks:
            finding = self._by_reading(task)
            waiting += [task] * (finding is None)
            yield from [finding] if finding else []
        alone: list[Task] = []
        while waiting:
            waiting = yield from self._shared_run(waiting, alone)
            if waiting and not self._live.can_reset:
                yield from (
                    Finding(each, "It needs the starting state again: give --reset.", False) for each in waiting
                )
                return
            if waiting:
                self._begin()
        for task in alone:
            self._begin()
            yield self._tried(task)

    def _begin(self) -> None:
        self._live.begin("task", fresh=True)
        self._session, self._calls = self._replayer.after(None), 0

    def _by_reading(self, task: Task) -> Finding | None:
        """Judges the reads before the first write. None if those hold, and there are writes to try."""
        first_write = next((at for at, step in enumerate(task.solution) if self._writes(step)), None)
        if task.vary or (first_write is not None and not self._live.can_write):
            why = "It starts from a varied state." if task.vary else "It writes: give --reset or --disposable."
            return Finding(task, why, was_tried=False)
        try:
            play(task.episode(), task.solution)
            for step in task.solution[:first_write]:
                outcome = self._at_start.get(repr(step)) or self._at_start.setdefault(repr(step), self._send(step))
                _require_same(step, outcome)
        except SolutionError as error:
            return Finding(task, str(error))
        except _UntrueError as error:
            return Finding(task, error.args[0], was_accepted=error.args[1])
        return Finding(task) if first_write is None else None

    def _shared_run(self, tasks: list[Task], alone: list[Task]) -> Generator[Finding, None, list[Task]]:
        """Gives back the tasks that must wait for another run."""
        waiting, taken, is_first = [], set[Any](), True
        for task in tasks:
            first = play(task.episode(), task.solution)
            own = _claims(task)
            if not is_first and (taken & own or not self._has_same_effect(first)):
                waiting.append(task)
                continue
            finding = self._tried(task)
            if finding.reason and finding.was_tried and not is_first and self._live.can_reset:
                alone.append(task)
            else:
                yield finding
            taken, is_first = taken | own, False
        return waiting

    def _has_same_effect(self, first: Played) -> bool:
        trial, before = self._session.episode.fork(), State(self._session.episode)
        is_answered = _replayed(first, partial(answered, trial))
        alone = changes_between(State(Episode(self._world)), State(first.episode))
        return is_answered and _outline(changes_between(before, State(trial))) == _outline(alone)

    def _tried(self, task: Task) -> Finding:
        solved = play(task.episode(), task.solution)
        old, new = reads_of_old(self._reads, solved), reads_of_new(self._reads, solved)
        values = {text(value) for _, value in leaves([each.get("fields") for each in task.checks])}
        try:
            known = {_kind(each) for step in old for each in self._differences(step)}
            _replayed(play(task.episode(), [*task.solution, *new]), partial(self._step, values))
            for step in old:
                for difference in (each for each in self._differences(step) if _kind(each) not in known):
                    raise _UntrueError(f"Afterwards, {_called(step)} {_worded(difference)}", True)
        except _UntrueError as error:
            return Finding(task, error.args[0], was_accepted=error.args[1])
        except ForbiddenCallError as error:
            return Finding(task, error.message, was_tried=False)
        except CrashError as error:
            self._begin()
            return Finding(task, error.message, was_accepted=False)
        return Finding(task) if old or new else Finding(task, "No read shows its effect. Record one.", False)

    def _step(self, values: set[str], step: Step) -> Reply:
        """`values` are those that the task's checks want: where the stand-in shows one, so must the application."""
        outcome = self._send(step)
        _require_accepted(step, outcome)
        if outcome.verdict == "refused":
            raise _UntrueError(f"Beside the real application, {_called(step)} is refused: {outcome.words}", True)
        is_own = self._writes(step) or repr(step) not in self._at_start
        for each in (each for each in outcome.differences if is_own and each.kind == "value"):
            if isinstance(each.ours, str) and each.ours in values:
                raise _UntrueError(f"{_called(step)} {_worded(each)}", True)
        return Reply(outcome.real.status, outcome.real.headers, outcome.real.body, "state")

    def _differences(self, step: Step) -> Sequence[Difference]:
        """A task's effect does not depend on the order in which a read-back lists it."""
        outcome = self._send(step, any_order=True)
        is_gone = outcome.real.failed and outcome.ours.status == outcome.real.status
        return () if is_gone or outcome.verdict in ("agree", "refused") else outcome.differences

    def _send(self, step: Step, *, any_order: bool = False) -> Outcome:
        self._calls += 1
        request = self._world.request_for(step.tool, step.arguments)
        request.headers = {**self._accepts.get(step.tool, {}), **request.headers}
        return self._session.step("task", live_call(self._world, self._live, request, self._calls), any_order=any_order)

    def _writes(self, step: Step) -> bool:
        return self._world.endpoints[step.tool].writes


def _replayed(first: Played, send: Callable[[Step], Reply | None]) -> bool:
    """Sends the steps elsewhere, each with that side's own ids and ETags. False if one fails."""
    later, moved = play_later(first), dict[str, Any]()
    for at, (step, reply) in enumerate(zip(first.steps, first.replies, strict=True)):
        paths: list[Path] = [*(later.references[at] if later else ())]
        paths += [path for path, value in leaves(step.arguments) if _is_validator(path, value)]
        if (other := send(Step(step.tool, swapped(step.arguments, moved, paths)))) is None:
            return False
        # In a list, another task's entity may stand where this one's did, so only a write tells of a serial number.
        is_write = first.episode._world.endpoints[step.tool].writes
        moved |= {k: v for k, v in moved_values(reply, other).items() if is_write or not (k.isdecimal() and k in moved)}
    return True


def _is_validator(path: Path, value: Any) -> bool:
    return isinstance(path[-1], str) and (is_bookkeeping(path[-1], value) or "match" in path[-1].lower())


def _claims(task: Task) -> set[Any]:
    """What no other task of its run may touch: the entities that it changes, and the texts of those that it creates."""
    made = [each for each in task.checks if each["kind"] == "created"]
    tables = task._world.tables
    names = {
        (each["type"], text(each["fields"].get(tables[each["type"]].label, task.id)))
        for each in made
        if "fields" in each
    }
    return names | {(each["type"], str(each["key"])) for each in task.checks if "key" in each and not made}


def _outline(changes: Sequence[Any]) -> list[tuple[str, str, str, list[str]]]:
    return sorted((each.kind, each.item.type, each.old.key if each.old else "", each.fields) for each in changes)


def _require_accepted(step: Step, outcome: Outcome) -> None:
    if outcome.real.failed:
        words = text(outcome.real.body)[:200]
        raise _UntrueError(f"The real application rejects {_called(step)} with {outcome.real.status}: {words}", False)


def _require_same(step: Step, outcome: Outcome) -> None:
    _require_accepted(step, outcome)
    if outcome.verdict not in ("agree", "near"):
        how = _worded(outcome.differences[0]) if outcome.differences else f"is not answered alike: {outcome.words}"
        raise _UntrueError(f"{_called(step)} {how}", True)


def _kind(difference: Difference) -> tuple[str, str]:
    return difference.kind, difference.name


def _called(step: Step) -> str:
    return f"{step.tool}({text(step.arguments)[1:-1][:120]})"


def _worded(each: Difference) -> str:
    return f"differs at {each.pointer or '/'} ({each.kind}): real {text(each.real)[:80]}, ours {text(each.ours)[:80]}."
