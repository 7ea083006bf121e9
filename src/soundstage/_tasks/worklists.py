"""Long tasks: several of the families' requests in a row, each asked of the state that the earlier ones left."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random

from soundstage._tasks.authoring import Decline, Family
from soundstage._tasks.families import solved_again
from soundstage._tasks.proposals import Proposal, Start, UnsoundError, proved
from soundstage._tasks.task import Task

KIND = "worklist"
_HEAD = (
    "Work through these requests in order. Each is about the state that those before it left. "
    "Where one must be declined, skip that one alone."
)
_FEWEST, _MOST, _TRIES, _PATIENCE = 8, 12, 60, 5


class Worklists:
    def __init__(self, start: Start, families: Mapping[str, Family], asked: Mapping[str, Sequence[Proposal]]) -> None:
        self._start, self._families, self._random = start, families, Random(f"{KIND} {start.seed}")
        # One reply cannot answer several questions, and an author's own checks are for one request alone.
        self._asked = {name: plain for name, own in asked.items() if (plain := list(filter(_is_plain, own)))}
        self._alone: dict[str, Task | None] = {}

    def tasks(self) -> Iterator[Task]:
        failed = 0
        while len(self._asked) > 1 and failed < _PATIENCE:
            task = self._task()
            failed = 0 if task else failed + 1
            yield from [task] if task else []

    def _task(self) -> Task | None:
        episode, parts = self._start.episode(), list[tuple[Task, Proposal]]()
        wanted, names = self._random.randint(_FEWEST, _MOST), list(self._asked)
        self._random.shuffle(names)
        for name in (names * _TRIES)[:_TRIES]:
            alone = self._proved_alone(name, self._random.choice(self._asked[name]))
            if alone is None or not _may_follow(alone, [each for each, _ in parts]):
                continue
            trial = episode.fork()
            part = solved_again(self._start, trial, name, self._families[name], alone.prompt)
            declined = sum(each.answer is not None for _, each in parts)
            if part and _is_plain(part) and (part.answer is None or 4 * declined < len(parts)):
                episode = trial
                parts.append((alone, part))
            if len(parts) == wanted:
                break
        return self._joined(parts) if len(parts) >= _FEWEST else None

    def _proved_alone(self, name: str, proposal: Proposal) -> Task | None:
        """Only a request that is sound at the start is used, so none names an id that an earlier one generated."""
        if proposal.prompt not in self._alone:
            self._alone[proposal.prompt] = None
            with contextlib.suppress(UnsoundError):  # Its family is told when it comes to it.
                self._alone[proposal.prompt] = proved(self._start, proposal, name, name)
        return self._alone[proposal.prompt]

    def _joined(self, parts: Sequence[tuple[Task, Proposal]]) -> Task | None:
        prompt = "\n".join([_HEAD, *(f"{at}. {part.prompt}" for at, (_, part) in enumerate(parts, 1))])
        proposal = Proposal(prompt, [step for _, part in parts for step in part.steps], is_inferred=True)
        try:
            task = proved(self._start, proposal, KIND, KIND)
        except UnsoundError:
            return None
        return replace(task, split=parts[0][0].split, targets=[each for alone, _ in parts for each in alone.targets])


def _is_plain(proposal: Proposal) -> bool:
    return not (proposal.checks or proposal.free) and (proposal.answer is None or isinstance(proposal.answer, Decline))


def _may_follow(task: Task, earlier: Sequence[Task]) -> bool:
    """All the parts are of one split, so that the splits still share no target."""
    return all(task.split == each.split and task.targets != each.targets for each in earlier)
