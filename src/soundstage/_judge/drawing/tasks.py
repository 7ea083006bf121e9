"""Short pieces of work, as an agent would do them: look something up, page on, write, read back, make a mistake.

A task is a generator. It yields each step, and is sent the real call, so later steps can use what it showed.
"""

from __future__ import annotations

import random
import re
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from soundstage._judge.drawing import follow_ups
from soundstage._judge.drawing.aiming import Aim, Aimer, Focus, NothingToAimAtError
from soundstage._judge.drawing.mixing import members_of, mixed, without_cursor
from soundstage._judge.drawing.operations import Operation, Recorded, noun_of
from soundstage._judge.drawing.pool import Pool, shown_by
from soundstage._judge.drawing.rare import arguments_in, reads_of_each_form
from soundstage._judge.drawing.sources import Sources
from soundstage._judge.guess import ID_NAME
from soundstage._judge.inventing import is_naming, missing_id
from soundstage._judge.probe import ProbeCall
from soundstage._judge.slots import slots_of, with_value
from soundstage._judge.sweeps import sweep
from soundstage._runtime.messages import Request
from soundstage._values import ABSENT, text

# A survey step is a recorded read. It fills the pool, and its miss is reported but not counted.
Kind = Literal["survey", "ordinary", "edge"]
_MOST_READ, _ATTEMPTS, _MOST_FOLLOWING = 500, 8, 8
# Deleting one of a few things, such as a project, would leave the later calls nothing but 404s to agree on.
_FEW, _MOST_LOST = 6, 30
# The weight of an operation that only live runs show, against one recorded call.
_UNRECORDED = 0.3
# Shares of the tasks. The rest only look something up, which is the easiest thing to agree on.
_MISTAKES, _WORK = 0.09, 0.65
# How often each argument should be used: one value may not show a fault, such as a search that minds case.
_USES = 3


@dataclass(frozen=True, slots=True)
class Step:
    operation: Operation
    request: Request
    kind: Kind = "ordinary"


Task = Generator[Step, ProbeCall, None]


class Drawer:
    def __init__(self, recorded: Recorded, sources: Sources, rng: random.Random) -> None:
        self._recorded, self._sources, self._rng = recorded, sources, rng
        self._pool = Pool()
        self._aimer = Aimer(sources, self._pool, rng)
        self._usable = [each for each in recorded.operations if each.examples]
        self._known = {_signature(call.request) for _, call in recorded.calls}
        self._written: set[object] = set()
        self._drawn: Counter[tuple[Operation, Kind]] = Counter()
        self._tried: set[tuple[Operation, str]] = set()
        self._used: Counter[object] = Counter()

    def note(self, step: Step, call: ProbeCall) -> None:
        self._pool.note(step.operation, call)
        if step.kind != "survey" and not call.answer.failed:
            self._used.update(arguments_in(step.operation, call))

    def survey(self) -> Iterator[Task]:
        """The few recorded reads that show most."""
        reads = [(each, call) for each, call in self._recorded.calls if not each.writes]
        seen: set[object] = set()
        for operation, call in sorted(reads, key=lambda read: -len(read[1].answer.content))[:_MOST_READ]:
            shown = {(column, text(value)) for column, value in shown_by(operation, call)}
            if len(shown - seen) > 0.4 * len(shown):
                seen |= shown
                yield _single(Step(operation, without_cursor(call.request), "survey"))

    def recorded_forms(self) -> Iterator[Task]:
        reads = list(reads_of_each_form(self._recorded, self._sources))
        for operation, call in self._rng.sample(reads, len(reads)):
            yield _single(Step(operation, without_cursor(call.request), "survey"))

    def rare_arguments(self, *, may_write: bool) -> Iterator[Task]:
        """Fresh calls for the recorded arguments that the fewest drawn ones have used with success."""
        known = [pair for pair in self._recorded.calls if pair[0].recorded and not pair[0].deletes]
        calls = [(each, call, arguments_in(each, call)) for each, call in known if may_write or not each.writes]
        for wanted in range(1, _USES + 1):
            tried: set[object] = set()
            for operation, call, own in self._rng.sample(calls, len(calls)):
                if any(self._used[each] < wanted for each in own - tried):
                    tried |= own
                    yield self._like(operation, replace(call, request=without_cursor(call.request)))

    def ordinary(self, *, may_write: bool) -> Task:
        chance = self._rng.random()
        if chance < _MISTAKES:
            return self._mistake(may_write=may_write)
        operation = self._next_operation("ordinary", writes=may_write and chance < _MISTAKES + _WORK)
        return self._work(operation) if operation.writes else self._look_up(operation)

    def edge(self, *, may_write: bool) -> Task:
        operation = self._next_operation("edge", writes=may_write and self._rng.random() < 0.5)
        if (request := self._draw(operation)) is None:
            return
        request = yield from self._versioned(request, "survey")
        trials = sweep([replace(operation.examples[0], request=request)], operation.template, self._rng.getrandbits(32))
        untried = [each for each in trials if (operation, each.label) not in self._tried] or trials
        # Each write is first sent twice: a duplicate is the commonest edge of all.
        is_twice = operation.writes and self._drawn[operation, "edge"] == 1
        trial = self._rng.choice(untried)
        self._tried.add((operation, trial.label))
        if is_twice:
            yield Step(operation, request, "edge")
        call = yield Step(operation, request if is_twice else trial.request, "edge")
        if operation.writes:  # Also after a failed write: some leave a trace.
            yield from self._read_back(operation, call, _focus_of(operation, call), "edge")

    def _like(self, operation: Operation, example: ProbeCall) -> Task:
        if request := self._draw(operation, (), example):
            call = yield Step(operation, (yield from self._versioned(request, "survey")), "edge")
            if operation.writes and not call.answer.failed:
                yield from self._read_back(operation, call, _focus_of(operation, call), "edge")

    def _next_operation(self, kind: Kind, *, writes: bool) -> Operation:
        """As often as the recording calls it, but every operation once before any twice."""
        among = [each for each in self._usable if each.writes == writes] or self._usable
        waiting = [
            each for each in among if not self._drawn[each, kind] and (each.recorded or self._rng.random() < 0.3)
        ]
        operation = self._choice(waiting or among)
        self._drawn[operation, kind] += 1
        return operation

    def _choice(self, operations: Sequence[Operation]) -> Operation:
        return self._rng.choices(operations, [each.recorded or _UNRECORDED for each in operations])[0]

    def _draw(self, operation: Operation, focus: Focus = (), example: ProbeCall | None = None) -> Request | None:
        """With a focus, only a request that is about it."""
        relatives = [each for each in self._usable if each.subject == operation.subject and each is not operation]
        request = None
        for attempt in range(_ATTEMPTS):
            call = example or mixed(
                operation, self._rng.choice(operation.examples), relatives, self._sources, self._rng
            )
            names_fields = bool(call.request.query or call.request.body)
            aim = Aim(operation, call, focus, self._rng.random() < (0.6 if names_fields else 0.2) + attempt / 20)
            try:
                drawn = self._aimer.aimed(aim)
            except NothingToAimAtError:
                continue
            if (aim.hits_focus or not focus) and self._makes_sense(operation, drawn):
                request = drawn
            if request and (focus or _signature(request) not in self._known):
                break
        return request

    def _makes_sense(self, operation: Operation, request: Request) -> bool:
        """Calls that find nothing are easy to agree on, so they must not be the rule."""
        if operation.method == "DELETE" and self._pool.count_below(request.path) > _MOST_LOST:
            return False
        parent = request.path.rpartition("/")[0] if operation.template.endswith("}") else request.path
        if "{" not in operation.template[: operation.template.rstrip("/").rfind("/")]:
            return True
        # Things of one kind may have other fields under another parent.
        slots = [slot for slot in slots_of(request) if slot.place != "path"]
        named = {
            word
            for slot in slots
            for word in re.findall(r"[A-Za-z]+", f"{slot.name} {slot.value if slot.place == 'query' else ''}")
        }
        fields = self._pool.fields_under(operation.subject, parent)
        return not fields or named & set(self._sources.fields_of(operation.subject)) <= fields

    def _look_up(self, operation: Operation) -> Task:
        """A read that was recorded or drawn before proves little, so it is sent only if its operation has had none."""
        request = self._draw(operation)
        if request is None or (_signature(request) in self._known and self._drawn[operation, "ordinary"] > 1):
            return
        self._known.add(_signature(request))
        call = yield Step(operation, (yield from self._versioned(request)))
        if not call.answer.failed and self._rng.random() < 0.5 and (more := follow_ups.next_page(operation, call)):
            yield Step(operation, more)

    def _work(self, operation: Operation) -> Task:
        """A search, as an agent needs to find what it works on; a write and its read-backs; more writes to that."""
        focus: Focus = ()
        if lists := self._lists_of(operation.subject):
            yield from self._look_up(self._choice(lists))
        if operation.deletes and (self._rng.random() < 0.4 or self._are_few(operation.subject)):
            makers = [each for each in self._usable if each.creates and each.subject == operation.subject]
            focus = (yield from self._write(self._choice(makers), ())) if makers else ()
            if not focus and self._are_few(operation.subject) and operation.template.endswith("}"):
                return
        focus = yield from self._write(operation, focus)
        others = [each for each in self._usable if each.writes and not each.deletes and each is not operation]
        for other in [] if operation.deletes else self._rng.sample(others, min(len(others), _MOST_FOLLOWING)):
            if focus and self._rng.random() < 0.7:
                focus = (yield from self._write(other, focus)) or focus

    def _write(self, operation: Operation, focus: Focus) -> Generator[Step, ProbeCall, Focus]:
        request = self._draw(operation, focus)
        if request is None or _signature(request) in self._written:  # A second time it would change nothing.
            return ()
        self._written.add(_signature(request))
        call = yield Step(operation, (yield from self._versioned(request)))
        if call.answer.failed:
            return ()
        focus = _focus_of(operation, call)
        yield from self._read_back(operation, call, focus, "ordinary")
        return focus

    def _read_back(self, write: Operation, call: ProbeCall, focus: Focus, kind: Kind) -> Task:
        """The thing itself, and then a list or another thing that may show it."""
        reads = [each for each in self._usable if not each.writes]
        own = self._read_of(call.request)
        if own:
            yield replace(own, kind=kind)
        wanted = (own is None or not write.template.rstrip("/").endswith("}")) + (self._rng.random() < 0.75)
        ranked = sorted(
            reads,
            key=lambda each: (
                (each.subject != write.subject) * 0.7
                + each.template.endswith("}") * 0.3 * bool(own)
                + self._rng.random()
            ),
        )
        for operation in ranked[:6]:
            if wanted and (not own or operation is not own.operation) and (request := self._draw(operation, focus)):
                wanted -= 1
                yield Step(operation, request, kind)
        if wanted and (lists := self._lists_of(write.subject)):
            operation = self._choice(lists)
            if request := self._draw(operation, focus) or self._draw(operation):
                yield Step(operation, request, kind)

    def _lists_of(self, kind: str) -> list[Operation]:
        return [each for each in self._usable if each.lists and each.subject == kind]

    def _read_of(self, request: Request) -> Step | None:
        """A plain read of the same path, if the application has one."""
        for operation in self._usable:
            if operation.method == "GET" and not operation.variant and operation.matches(request.path):
                plainest = min((call.request for call in operation.examples), key=lambda each: len(each.query))
                headers = {name: value for name, value in plainest.headers.items() if not name.startswith("if-")}
                return Step(operation, replace(without_cursor(plainest), path=request.path, headers=headers))
        return None

    def _versioned(self, request: Request, kind: Kind = "ordinary") -> Generator[Step, ProbeCall, Request]:
        read = self._read_of(request) if follow_ups.needs_version(request) else None
        return follow_ups.with_version(request, (yield replace(read, kind=kind))) if read else request

    def _mistake(self, *, may_write: bool) -> Task:
        """One that the recording shows, a thing that is not there, a create that lacks a name, or a duplicate."""
        operation = self._choice(
            [each for each in self._recorded.operations if may_write or not each.writes] or self._usable
        )
        if operation.errors and (not operation.examples or self._rng.random() < 0.5):
            example = self._rng.choice(operation.errors)
            yield Step(operation, self._draw(operation, (), example) or example.request)
        elif request := self._draw(operation):
            request = yield from self._versioned(request)
            ids = [
                slot
                for slot in slots_of(request)
                if operation.takes(slot) and (slot.place == "path" or ID_NAME.search(slot.name))
            ]
            names = [slot for slot in members_of(request) if is_naming(slot.name)]
            if operation.creates and names and self._rng.random() < 0.4:
                yield Step(operation, with_value(request, names[0], ABSENT))
            elif ids and not (operation.creates and names):
                slot = max(ids, key=lambda each: (each.place == "path", each.steps[:1] if each.place == "path" else ()))
                yield Step(operation, with_value(request, slot, missing_id(slot.value, self._rng)))
            elif operation.creates:
                yield Step(operation, request)
                yield Step(operation, request)

    def _are_few(self, kind: str) -> bool:
        return max((len(held) for column, held in self._pool.columns.items() if column[0] == kind), default=0) <= _FEW


def _single(step: Step) -> Task:
    yield step


def _focus_of(operation: Operation, call: ProbeCall) -> Focus:
    """What a write named, and the keys and names that its answer gave."""
    shown = {
        (kind, text(value))
        for (kind, name), value in shown_by(operation, call)
        if kind == operation.subject
        and (is_naming(name) or name.strip("_").lower() in {"id", "uuid", "key", "number", "location", "objectid"})
    }
    named = {(noun_of(slot.name) or operation.subject, text(slot.value)) for slot in operation.arguments(call)}
    return shown | named


def _signature(request: Request) -> tuple[str, str, str, bytes]:
    return request.method, request.path, request.query, request.body
