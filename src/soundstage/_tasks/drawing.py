"""Drawing tasks from the families in turn, and keeping those that are proved and that no cheap policy earns."""

from __future__ import annotations

import itertools
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from soundstage._captures.runs import Run
from soundstage._tasks import worklists
from soundstage._tasks.answers import spoken
from soundstage._tasks.authoring import Decline, Family
from soundstage._tasks.families import MOST_ASKED, families_of, proposals_of
from soundstage._tasks.generated.generator import KINDS, Generator
from soundstage._tasks.naming import id_for
from soundstage._tasks.proposals import Proposal, Start, UnsoundError, proved
from soundstage._tasks.task import Task
from soundstage._wording import counted
from soundstage.errors import SoundstageError

_TOO_COMMON = {
    True: "Declining everything would pay. At most a third may decline: yield more, in the same words, that are done.",
    False: "Giving the commonest answer would pay. At most half may share one: yield more with other answers.",
}
# A recipe is given up after this many unsound proposals in a row.
_PATIENCE, _TEST_SHARE = 12, 5


@dataclass(slots=True)
class Failure:
    """The first of a written family's tasks that failed at one line for one kind of reason."""

    family: str
    place: str
    prompt: str
    reason: str
    count: int = 0

    def __str__(self) -> str:
        where = ", ".join(filter(None, [self.family, self.place, self.prompt and counted(self.count, "task")]))
        return f"{where}: {self.reason}" + (f" The first: {self.prompt[:200]}" if self.prompt else "")


@dataclass(slots=True)
class Drawing:
    """`by_family` keeps each family in one split too."""

    start: Start
    read_runs: Callable[[], Sequence[Run]]
    by_family: bool = False
    written: dict[str, Family] = field(default_factory=dict)
    failures: dict[Any, Failure] = field(default_factory=dict)
    _prompts: set[str] = field(default_factory=set)
    _asked: dict[str, list[Proposal]] = field(default_factory=dict)
    _generator: Generator | None = None

    def tasks(self, kinds: Sequence[str] | None) -> Iterator[Task]:
        try:
            self.written = families_of(self.start.world)
        except SoundstageError as error:
            self._complain("tasks", "", "", error.message)
        known = list(dict.fromkeys([*KINDS, *self.written, *[worklists.KIND] * bool(self.written)]))
        kinds = known if kinds is None else kinds
        for kind in (each for each in kinds or [""] if each not in known):
            remedy = " ".join([f"Choose from: {', '.join(known)}.", *(each.reason for each in self.failures.values())])
            raise SoundstageError(f"There is no kind of task called {kind!r}.", remedy)
        own = [self._written(name) for name in self.written if name in kinds]
        # A worklist mixes the families, so it has no place where the splits keep them apart.
        long = [self._worklists()] if worklists.KIND in kinds and not self.by_family else []
        # Written tasks are the better ones, so they get most turns.
        return _in_turn([*own, *long, *[self._generated(kinds)] * (len(own) // 4 or 1)])

    def shortfall(self, given: int, count: int) -> str:
        hints = "; ".join(itertools.islice(self._generator.hints(), 6)) if self._generator else ""
        advice = "write more task families" if self.written else f"record {hints or 'more lists and writes'}"
        return f"The recording gives {given} of the {counted(count, 'task')} asked for. For more, {advice}."

    def _written(self, name: str) -> Iterator[Task]:
        yield from self._placed(self._balanced(self._asked_by(name), name, name), name, self.written)

    def _asked_by(self, name: str) -> list[Proposal]:
        if name not in self._asked:
            self._asked[name] = proposals_of(self.start, name, self.written[name], partial(self._complain, name))
        return self._asked[name]

    def _worklists(self) -> Iterator[Task]:
        asked = {name: self._asked_by(name) for name in self.written}
        for task in itertools.islice(worklists.Worklists(self.start, self.written, asked).tasks(), MOST_ASKED):
            if task.prompt not in self._prompts:
                self._prompts.add(task.prompt)
                yield task

    def _generated(self, kinds: Sequence[str]) -> Iterator[Task]:
        if any(kind in KINDS for kind in kinds):
            self._generator = Generator(self.start, self.read_runs())
            recipes = self._generator.recipes()
            names = [recipe.name for recipe in recipes]
            streams = [
                self._placed(self._balanced(self._generator.proposals(each), each.kind, each.name), each.name, names)
                for each in recipes
                if each.kind in kinds
            ]
            yield from _in_turn(streams)

    def _balanced(self, proposals: Iterable[Proposal], kind: str, family: str) -> Iterator[Task]:
        """A proposal whose reply is too common waits until enough others have been given."""
        replies, waiting, failed = Counter[str | None](), deque[Proposal](), 0
        for latest in proposals:
            waiting.append(latest)
            while ready := next((each for each in waiting if _has_room(replies, each)), None):
                waiting.remove(ready)
                task = self._proved(ready, kind, family)
                failed = 0 if task else failed + 1
                if task:
                    replies[_reply(ready)] += 1
                    yield task
            if family not in self.written and max(failed, len(waiting) // 4) > _PATIENCE:
                break
        for each in waiting:
            self._complain(family, each.place, each.prompt, _TOO_COMMON[isinstance(each.answer, Decline)])

    def _proved(self, proposal: Proposal, kind: str, family: str) -> Task | None:
        try:
            if proposal.prompt in self._prompts:
                raise UnsoundError("Another family has the same prompt.")
            task = proved(self.start, proposal, kind, family)
        except UnsoundError as error:
            self._complain(family, proposal.place, proposal.prompt, str(error))
            return None
        self._prompts.add(task.prompt)
        return task

    def _placed(self, tasks: Iterator[Task], family: str, among: Iterable[str]) -> Iterator[Task]:
        if not self.by_family:
            return tasks
        rank = sorted(among, key=partial(id_for, "")).index(family)
        return (task for task in tasks if (task.split == "test") == (rank % _TEST_SHARE == 1))

    def _complain(self, family: str, place: str, prompt: str, reason: str) -> None:
        """The generator's own rejects are no concern of the user's."""
        if family in self.written or not (place or prompt):
            kind = (family, place, "".join(filter(str.isalpha, reason))[:24])
            self.failures.setdefault(kind, Failure(family, place, prompt, reason)).count += 1


def _reply(proposal: Proposal) -> str | None:
    answer = proposal.answer
    return None if answer is None else "" if isinstance(answer, Decline) else spoken(answer).casefold()


def _has_room(replies: Counter[str | None], proposal: Proposal) -> bool:
    reply, total = _reply(proposal), replies.total() + 1
    if reply == "":
        return 3 * (replies[reply] + 1) <= total
    return reply is None or 2 * replies[reply] < total


def _in_turn(streams: list[Iterator[Task]]) -> Iterator[Task]:
    queue = deque(streams)
    while queue:
        if (task := next(queue[0], None)) is None:
            queue.popleft()
        else:
            queue.rotate(-1)
            yield task
