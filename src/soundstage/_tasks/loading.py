"""From a stored task to a Task of one model."""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterator
from typing import Any

from soundstage._generation.drafting.drafter import Drafter
from soundstage._rules.rows import Rows
from soundstage._rules.world import DraftWorld
from soundstage._runtime.episode import Episode
from soundstage._tasks.checks import Check, Deriver
from soundstage._tasks.files import Stored, malformed, stored_task
from soundstage._tasks.naming import difficulty_of, id_for, quoted_in, split_of
from soundstage._tasks.proving import Prover, run_solution
from soundstage._tasks.task import Step, Task
from soundstage._values import is_number, listed, text
from soundstage.errors import SoundstageError

_MOST_RIVALS = 200


class Loader:
    def __init__(self, world: DraftWorld) -> None:
        self._world = world
        self._drafter = functools.cache(Drafter)
        self._prover = functools.cache(lambda rows: Prover(world, rows, self._drafter(rows)))

    def task(self, document: Any, where: str, *, any_model: bool = False) -> Task:
        stored = stored_task(document, where)
        if stored.model not in (None, self._world.model_id) and not any_model:
            raise SoundstageError(
                f"{where} is a task for another model, and not for {self._world.model_id}.",
                "Generate the tasks again, or keep those that still hold: `soundstage tasks check --adopt -o NEW`.",
            )
        steps = [Step(each.tool, each.arguments) for each in stored.solution]
        tools = list(dict.fromkeys([*(stored.tools or ()), *(step.tool for step in steps)]))
        checks: list[Check] = copy.deepcopy(document.get("checks")) or []
        for cause in self._misfits(tools, checks):
            raise malformed(where, cause)
        checks = [{"id": f"{each['kind']}-{at}", **each} for at, each in enumerate(checks, 1)]
        checks = checks or self._derived(stored, steps, where)
        if len({each["id"] for each in checks}) < len(checks):
            raise malformed(where, "two of its checks have one id")
        targets = stored.targets or [f"{each['type']}/{each['key']}" for each in checks if "key" in each]
        return Task(
            id=stored.id or id_for(stored.kind, stored.prompt),
            prompt=stored.prompt,
            kind=stored.kind,
            difficulty=stored.difficulty or difficulty_of(stored.kind, steps),
            split=stored.split or split_of(targets[0] if targets else stored.prompt),
            tools=tools,
            solution=steps,
            answer=stored.answer,
            checks=checks,
            targets=targets,
            seed=stored.seed,
            vary=stored.vary,
            _world=self._world,
        )

    def faults(self, task: Task) -> list[str]:
        return list(self._prover(self._start(task)).faults(task))

    def _start(self, task: Task | Stored) -> Rows:
        return self._world.varied(task.seed) if task.vary else self._world.start

    def _misfits(self, tools: list[str], checks: list[Check]) -> Iterator[str]:
        types = self._world.model.types
        yield from (f"the model has no tool {name[:80]!r}" for name in tools if name not in self._world.operations)
        for rule in (*checks, *(rule for each in checks for rule in each.get("allowed", ()))):
            if "type" in rule and rule["type"] not in types:
                yield f"the model has no type {rule['type'][:80]!r}, only {', '.join(list(types)[:20])}"
            elif "type" in rule:
                unknown = rule.get("fields", {}).keys() - types[rule["type"]].fields.keys() - {"$rest"}
                yield from (f"a {rule['type']} has no field {name[:80]!r}" for name in sorted(unknown))

    def _derived(self, stored: Stored, steps: list[Step], where: str) -> list[Check]:
        rows = self._start(stored)
        episode, deriver = Episode(self._world, stored.seed, None, rows), Deriver(self._drafter(rows))
        if failure := run_solution(episode, steps):
            raise SoundstageError(f"{where} has no checks, and none can be derived. {failure}", "Correct the solution.")
        diff = episode.diff()
        asked = deriver.asked_by(steps, diff)
        if not asked and stored.answer is None:
            raise malformed(where, 'its solution changes nothing, and it has no "answer"')
        question = None if stored.answer is None else {"equals": stored.answer, "given": quoted_in(stored.prompt)}
        if question and not is_number(stored.answer):
            question["rivals"] = self._rivals(rows, {text(each).casefold() for each in listed(stored.answer)})
        return deriver.checks([diff], asked, question)

    def _rivals(self, rows: Rows, answers: set[str]) -> list[str]:
        """The other values of each field that holds the answer."""
        rivals: list[str] = []
        for trait in (trait for traits in self._drafter(rows).traits.values() for trait in traits.values()):
            values = [each for value in trait.values for each in listed(value) if isinstance(each, str)]
            rivals += values if any(each.casefold() in answers for each in values) else []
        return list(dict.fromkeys(rivals))[:_MOST_RIVALS]
