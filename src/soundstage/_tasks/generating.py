"""Drawing proposals from the recipes in turn, and keeping those that can be proved."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from soundstage._runtime.refusals import RefusalError
from soundstage._tasks import changes, creations, pairs, questions
from soundstage._tasks.checks import Deriver
from soundstage._tasks.grounding import is_grounded
from soundstage._tasks.naming import difficulty_of, id_for, quoted_in, split_of
from soundstage._tasks.proving import Prover, run_solution
from soundstage._tasks.running import Diff, without_repeats
from soundstage._tasks.task import Step, Task
from soundstage._tasks.workshop import Proposal, Recipe, UnfitError, Workshop, need

KINDS = ("lookup", "count", "compare", "create", "change", "link", "delete", "chain")
# The kinds in turn, each with whether it changes state. Twelve of twenty do.
_TURNS = (
    ("change", True), ("lookup", False), ("create", True), ("chain", True), ("count", False), ("link", True),
    ("delete", True), ("compare", False), ("chain", True), ("lookup", False), ("change", True), ("chain", False),
    ("create", True), ("count", False), ("link", True), ("chain", True), ("lookup", False), ("change", True),
    ("compare", False), ("delete", True),
)  # fmt: skip
# A recipe is given up after this many failures in a row: sooner if it has never worked.
_PATIENCE, _FIRST_PATIENCE = 30, 12
_LONGEST_SOLUTION = 14
# What nobody was seen to write is mostly the application's own: its settings, columns and roles.
_READ_ONLY_WEIGHT = 0.02
_RECIPES = (
    (questions.recipes, False), (pairs.questions, False), (changes.recipes, True), (creations.recipes, True),
    (pairs.changes, True),
)  # fmt: skip


@dataclass(slots=True)
class _Source:
    recipe: Recipe
    type: str
    weight: float
    made: int = 0
    failures: int = 0


class Generator:
    def __init__(self, shop: Workshop, kinds: Sequence[str] = KINDS) -> None:
        self._shop, self._deriver = shop, Deriver(shop.drafter)
        self._prover = Prover(shop.world, shop.rows, shop.drafter)
        self._sources: dict[tuple[str, bool], list[_Source]] = defaultdict(list)
        self._seen: set[str] = set()
        self._by_type: Counter[tuple[str, bool]] = Counter()
        for type_name in shop.model.types:
            # A type with many entities is what the application is about.
            weight = min(len(shop.survey.found[type_name]) + 1, 40) ** 0.5
            weight *= 1 if shop.is_written(type_name) else _READ_ONLY_WEIGHT
            for recipes, writes in _RECIPES:
                for kind, recipe in recipes(shop, type_name):
                    if kind in kinds:
                        self._sources[kind, writes].append(_Source(recipe, type_name, weight))

    def tasks(self) -> Iterator[Task]:
        """Until every recipe is spent. While there are writes to make, they stay at least half."""
        lead = 0
        for turn in itertools.cycle(_TURNS):
            if not any(self._sources.values()):
                return
            can_write = any(own for (_, writes), own in self._sources.items() if writes)
            if (turn[1] or lead > 0 or not can_write) and (task := self._next(turn)):
                lead += 1 if turn[1] else -1
                yield task

    def _next(self, turn: tuple[str, bool]) -> Task | None:
        sources = self._sources[turn]
        while sources:
            sizes = Counter(each.type for each in sources)
            weights = [
                each.weight / sizes[each.type] / (1 + each.made) ** 2 / (1 + self._by_type[each.type, turn[1]])
                for each in sources
            ]
            source = self._shop.random.choices(sources, weights)[0]
            # A few tries each, so that recipes whose draws often fail get their share too.
            for _ in range(4):
                try:
                    task = self._proved(source.recipe())
                except (UnfitError, RefusalError):
                    source.failures += 1
                    continue
                source.made, source.failures = source.made + 1, 0
                self._by_type[source.type, turn[1]] += 1
                return task
            if source.failures >= (_PATIENCE if source.made else _FIRST_PATIENCE):
                sources.remove(source)
        return None

    def _proved(self, proposal: Proposal) -> Task:
        shop, steps = self._shop, [*without_repeats(proposal.reads), *proposal.writes]
        splits = set(map(split_of, proposal.targets))
        need(len(splits) == 1 and len(steps) <= _LONGEST_SOLUTION)
        need(self._seen.isdisjoint((proposal.gist, proposal.prompt)))
        diffs = [self._diff_of(route) for route in (proposal.writes, *proposal.routes)]
        asked = proposal.asked or self._deriver.asked_by(proposal.writes, diffs[0])
        need(asked or not proposal.writes)
        question = proposal.question and {**proposal.question, "given": quoted_in(proposal.prompt)}
        task = Task(
            id=id_for(proposal.kind, proposal.prompt),
            prompt=proposal.prompt,
            kind=proposal.kind,
            difficulty=difficulty_of(proposal.kind, steps),
            split=splits.pop(),
            tools=list(dict.fromkeys(step.tool for step in steps)),
            solution=steps,
            answer=question["equals"] if question else None,
            checks=self._deriver.checks(diffs, asked, question),
            targets=proposal.targets,
            seed=shop.seed,
            vary=shop.vary,
            _world=shop.world,
        )
        need(not _names_a_tool(task))
        need(next(self._prover.faults(task, proposal.routes), None) is None)
        need(is_grounded(shop.world, shop.episode(), task.prompt, steps, proposal.implied))
        self._seen |= {proposal.gist, proposal.prompt}
        shop.uses.update(proposal.targets)
        return task

    def _diff_of(self, writes: Sequence[Step]) -> Diff:
        episode = self._shop.episode()
        need(run_solution(episode, writes) is None)
        return episode.diff()


def _names_a_tool(task: Task) -> bool:
    return any(not tool.isalpha() and tool in task.prompt for tool in task.tools)
