"""Drawing proposals from the recipes in turn, and keeping those that can be proved."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from soundstage._generation.drafting.misfits import passing_over_misfits
from soundstage._tasks import changes, counts, creations, pairs, questions
from soundstage._tasks.checks import Deriver
from soundstage._tasks.grounding import is_grounded
from soundstage._tasks.naming import difficulty_of, id_for, quoted_in, split_of
from soundstage._tasks.proving import Prover, run_solution
from soundstage._tasks.running import Diff, without_repeats
from soundstage._tasks.task import Step, Task
from soundstage._tasks.workshop import Proposal, Recipe, UnfitError, Workshop, need

KINDS = ("lookup", "count", "compare", "create", "change", "link", "delete", "chain")
_Turn = tuple[str, bool]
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
_READ_ONLY_WEIGHT = 0.3
# By whether they change state.
_RECIPES = {
    False: (questions.recipes, counts.recipes, pairs.questions),
    True: (changes.recipes, creations.recipes, pairs.changes),
}


@dataclass(slots=True)
class _Source:
    recipe: Recipe
    type: str
    weight: float
    made: int = 0
    failures: int = 0
    # Draws that were put aside for sounding like earlier tasks.
    repeats: int = 0


class Generator:
    def __init__(self, shop: Workshop, kinds: Sequence[str] = KINDS) -> None:
        self._shop, self._deriver = shop, Deriver(shop.drafter)
        self._prover = Prover(shop.world, shop.rows, shop.drafter)
        self._sources: dict[_Turn, list[_Source]] = defaultdict(list)
        self._resting: dict[_Turn, list[_Source]] = defaultdict(list)
        # How often each form of prompt has been used, and how often a kind may repeat one.
        self._forms: Counter[str] = Counter()
        self._shares: Counter[_Turn] = Counter()
        self._seen: set[str] = set()
        self._by_type: Counter[tuple[str, bool]] = Counter()
        for type_name in shop.subjects():
            # A type with many entities is what the application is about.
            weight = min(len(shop.survey.found[type_name]) + 1, 40) ** 0.5
            weight *= 1 if shop.is_written(type_name) else _READ_ONLY_WEIGHT
            for writes, recipes in ((writes, each) for writes, own in _RECIPES.items() for each in own):
                with passing_over_misfits():
                    for kind, recipe in (each for each in recipes(shop, type_name) if each[0] in kinds):
                        self._sources[kind, writes].append(_Source(recipe, type_name, weight))

    def tasks(self) -> Iterator[Task]:
        """Until every recipe is spent. While there are writes to make, they stay at least half."""
        lead = 0
        for turn in itertools.cycle(_TURNS):
            left = [each for each in self._sources if self._sources[each] or self._resting[each]]
            if not left:
                return
            can_write = any(writes for _, writes in left)
            if (turn[1] or lead > 0 or not can_write) and (task := self._next(turn)):
                lead += 1 if turn[1] else -1
                yield task

    def _next(self, turn: _Turn) -> Task | None:
        sources, resting = self._sources[turn], self._resting[turn]
        while sources or resting:
            if not sources:
                # Every form of prompt has had its share, so each may have more.
                sources += resting
                resting.clear()
                self._shares[turn] += 1 + self._shares[turn] // 2
            source = self._shop.random.choices(sources, self._weights(sources, turn))[0]
            if task := self._drawn(source, turn):
                return task
            if source.repeats > 1 or source.failures >= (_PATIENCE if source.made else _FIRST_PATIENCE):
                sources.remove(source)
                resting += [source] * (source.repeats > 1)
                source.repeats = 0
        return None

    def _weights(self, sources: list[_Source], turn: _Turn) -> list[float]:
        """A type counts once however many recipes it has, and less for each task that it has given."""
        sizes = Counter(each.type for each in sources)
        return [
            each.weight / sizes[each.type] / (1 + each.made) ** 2 / (1 + self._by_type[each.type, turn[1]])
            for each in sources
        ]

    def _drawn(self, source: _Source, turn: _Turn) -> Task | None:
        # A few tries, so that recipes whose draws often fail get their share too.
        for _ in range(4):
            with passing_over_misfits(), contextlib.suppress(UnfitError):
                proposal = source.recipe()
                need(self._seen.isdisjoint((proposal.gist, proposal.prompt)))
                if self._forms[form := _form_of(proposal.prompt)] > self._shares[turn]:
                    source.repeats += 1
                    return None
                task = self._proved(proposal)
                source.made, source.failures = source.made + 1, 0
                self._by_type[source.type, turn[1]] += 1
                self._forms[form] += 1
                return task
            source.failures += 1
        return None

    def _proved(self, proposal: Proposal) -> Task:
        shop, steps = self._shop, [*without_repeats(proposal.reads), *proposal.writes]
        splits = set(map(split_of, proposal.targets))
        need(len(splits) == 1 and len(steps) <= _LONGEST_SOLUTION)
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
        need(not _names_a_tool(task) and not _stutters(task.prompt))
        need(next(self._prover.faults(task, proposal.routes), None) is None)
        need(is_grounded(shop.world, shop.episode(), task.prompt, steps, proposal.implied))
        self._seen |= {proposal.gist, proposal.prompt}
        shop.uses.update(proposal.targets)
        return task

    def _diff_of(self, writes: Sequence[Step]) -> Diff:
        episode = self._shop.episode()
        need(run_solution(episode, writes) is None)
        return episode.diff()


def _form_of(prompt: str) -> str:
    """The first sentence, without its names and numbers."""
    return re.split(r"[.?] ", re.sub(r"“[^”]*”|\S+@\S+|\d[\d.]*\d|\d", "", prompt))[0]


def _names_a_tool(task: Task) -> bool:
    return any(not tool.isalpha() and tool in task.prompt for tool in task.tools)


def _stutters(prompt: str) -> bool:
    """Names that are pieced together can repeat a word, as in "the order order date", or leave one out."""
    return re.search(r"\b(\w+) \1\b|  | [.,?]", re.sub(r"“[^”]*”", "“”", prompt)) is not None
