"""Proving a task: its solution earns the reward, and each cheap way to the reward fails."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property
from random import Random
from typing import Any

from soundstage._generation.drafting.calls import Draft, entities, entity_at, held, locating
from soundstage._generation.drafting.drafter import Drafter
from soundstage._generation.drafting.inventing import invented
from soundstage._generation.drafting.writes import updates
from soundstage._rules.rows import Rows
from soundstage._rules.world import DraftWorld
from soundstage._runtime.episode import Episode
from soundstage._tasks.answers import spoken
from soundstage._tasks.running import Ident, answered, is_success, state_of, step_of, touched
from soundstage._tasks.task import Step, Task
from soundstage._values import UNKNOWN, is_number, is_scalar, leaves, text
from soundstage.errors import SoundstageError

_Path = tuple[Any, ...]
# How far the second run's clock and serial numbers are ahead of the first's.
_LATER_SECONDS, _LATER_SERIALS = 4000, 1000
_MOST_MAPPINGS = 64


class Prover:
    """For the tasks of one starting state."""

    def __init__(self, world: DraftWorld, rows: Rows, drafter: Drafter) -> None:
        self._world, self._rows, self._drafter = world, rows, drafter

    def faults(self, task: Task, routes: Sequence[Sequence[Step]] = ()) -> Iterator[str]:
        """Nothing for a sound task. `routes` are other calls that do what the solution does."""
        solved = task.episode()
        if failure := run_solution(solved, task.solution):
            yield failure
            return
        score = task.score(solved, task.answer)
        if score.reward < 1:
            yield "Its solution does not score 1: " + " ".join(each.reason for each in score.checks if each.reason)
            return
        writes = [step for step in task.solution if self._world.operations[step.tool].writes]
        if task.score(task.episode(), task.answer if touched(solved.diff()) else None).reward:
            yield "Doing nothing scores 1."
        if any(task.score(solved, answer).reward for answer in _wrong_answers(task)):
            yield "A wrong answer, the prompt itself or a list of every candidate scores 1."
        if any(self._scores(task, wrong) for wrong in self._misdirected(task, writes)):
            yield "Acting on the wrong entity scores 1."
        if (sloppy := self._with_stray_change(solved)) and task.score(sloppy, task.answer).reward:
            yield "The solution with an unrelated change scores 1."
        if not all(self._scores(task, route) for route in routes) or not self._scores_later(task, writes):
            yield "Another correct route does not score 1. A check may hold a generated id or time."

    def _scores(self, task: Task, steps: Sequence[Step], episode: Episode | None = None) -> bool:
        episode = episode or task.episode()
        for step in steps:
            answered(episode, step)
        return task.score(episode, task.answer).reward == 1

    def _misdirected(self, task: Task, writes: list[Step]) -> Iterator[list[Step]]:
        """The writes with one entity swapped for another of its type, and with other text in a new entity."""
        for check in task.checks:
            if check["kind"] == "created":
                own = {value for value in check.get("fields", {}).values() if isinstance(value, str) and len(value) > 3}
                swaps = [(value, f"{value}2") for value in sorted(own)]
            elif check["kind"] in ("changed", "deleted"):
                swaps = self._swaps(writes, (check["type"], str(check["key"])))
            else:
                continue
            wrong = [Step(step.tool, swapped(step.arguments, dict(swaps))) for step in writes]
            if wrong != writes:
                yield wrong

    def _swaps(self, writes: list[Step], target: Ident) -> list[tuple[str, Any]]:
        entity = entity_at(self._rows, *target)
        others = [each for each in entities(self._rows, target[0]) if each.key != target[1]]
        for step, other in itertools.product(writes, others[:3]) if entity else ():
            operation = self._world.operations[step.tool]
            for locate in (each for each in operation.locate if each.type == target[0] and entity):
                right, wrong = (
                    locating(self._rows, operation, {locate.name: each or other}) for each in (entity, other)
                )
                if right and wrong and right != wrong:
                    return [(text(value), wrong.arguments.get(name, value)) for name, value in right.arguments.items()]
        return []

    def _with_stray_change(self, solved: Episode) -> Episode | None:
        concerned = touched(solved.diff())
        for step, own in self._strays:
            sloppy = solved.fork()
            if concerned.isdisjoint(own) and answered(sloppy, step) and touched(sloppy.diff()) != concerned:
                return sloppy
        return None

    @cached_property
    def _strays(self) -> list[tuple[Step, set[Ident]]]:
        """Some writes that no task asks for, each with the entities that it touches."""
        strays = []
        for drafts in self._stray_drafts():
            episode = Episode(self._world, 0, None, self._rows)
            step = next((step for draft in drafts if answered(episode, step := step_of(draft))), None)
            if step is not None:
                strays.append((step, touched(episode.diff())))
        return strays

    def _stray_drafts(self) -> Iterator[list[Draft]]:
        rows, drafter, random = self._rows, self._drafter, Random(0)
        for type_name in rows.model.types:
            known = entities(rows, type_name)
            traits = [each for each in drafter.editable(type_name) if each.kind in ("name", "text", "number")]
            for entity in known[-2:]:
                for trait in traits[:1]:
                    old = held(rows, entity, trait.field)
                    if old is not UNKNOWN and (value := invented(trait, random, old)) is not None:
                        yield [draft for way in drafter.setting(rows, entity, trait.field, value) for draft in way]
                for write in drafter.writes_to(type_name, "delete")[:1]:
                    yield list(updates(rows, write, entity, {}))

    def _scores_later(self, task: Task, writes: list[Step]) -> bool:
        """Without the reads, at another time, and with other ids for whatever is created."""
        first, later = task.episode(), task.episode()
        counters = state_of(later).counters
        counters |= {name: value + _LATER_SERIALS for name, value in self._rows.model.sequences.items()}
        counters |= {"clock": _LATER_SECONDS, "tokens": _LATER_SERIALS}
        return self._continues(task, writes, first, later, {})

    def _continues(self, task: Task, writes: list[Step], first: Episode, later: Episode, moved: dict[str, Any]) -> bool:
        if not writes:
            return task.score(later, task.answer).reward == 1
        first = first.fork()
        reply = answered(first, writes[0])
        # A small number may be a new id or may just look like one, so each reading is tried.
        for arguments in itertools.islice(_readings(writes[0].arguments, moved), _MOST_MAPPINGS):
            again = answered(branch := later.fork(), Step(writes[0].tool, arguments))
            if bool(again) == bool(reply):
                news = generated_values(
                    *(
                        [each and each.body, each and each.headers, _created(own)]
                        for each, own in ((reply, first), (again, branch))
                    )
                )
                if self._continues(task, writes[1:], first, branch, moved | news):
                    return True
        return False


def run_solution(episode: Episode, steps: Sequence[Step]) -> str | None:
    """What stops it, if anything does."""
    for number, step in enumerate(steps, 1):
        try:
            reply = episode.call(step.tool, step.arguments)
        except SoundstageError as error:
            return f"Step {number} of its solution cannot be sent: {error.message}"
        if reply.source == "refused":
            reason = reply.body.get("message", "") if isinstance(reply.body, dict) else ""
            return f"Step {number} of its solution ({step.tool}) is refused. {reason}".strip()
        if not is_success(reply):
            return f"Step {number} of its solution ({step.tool}) fails, with status {reply.status} from {reply.source}."
    return None


def generated_values(first: Any, second: Any) -> dict[str, Any]:
    """Where two runs' replies differ: each value of the first, spelled out, and what stands for it in the second."""
    others = dict(leaves(second))
    pairs = ((value, others.get(path)) for path, value in leaves(first))
    return {text(a): b for a, b in pairs if is_scalar(a) and is_scalar(b) and a != b}


def _created(episode: Episode) -> list[Any]:
    return [entry["key"] for entry in episode.diff()["created"]]


def _readings(arguments: dict[str, Any], moved: dict[str, Any]) -> Iterator[dict[str, Any]]:
    paths = [path for path, value in leaves(arguments) if is_scalar(value) and text(value) in moved]
    for count in range(len(paths), -1, -1):
        for chosen in itertools.combinations(paths, count):
            yield swapped(arguments, moved, chosen)


def swapped(value: Any, swaps: dict[str, Any], only: Sequence[_Path] | None = None, path: _Path = ()) -> Any:
    if isinstance(value, dict):
        return {name: swapped(each, swaps, only, (*path, name)) for name, each in value.items()}
    if isinstance(value, list):
        return [swapped(each, swaps, only, (*path, at)) for at, each in enumerate(value)]
    if not is_scalar(value) or text(value) not in swaps or (only is not None and path not in only):
        return value
    other = swaps[text(value)]
    return text(other) if type(value) is str else int(other) if text(other).isdecimal() else other


def _wrong_answers(task: Task) -> Iterator[Any]:
    for check in (each for each in task.checks if each["kind"] == "answer"):
        right = check["equals"]
        own = {spoken(each).casefold() for each in (right if isinstance(right, list) else [right])}
        own |= {each.casefold() for each in (*check.get("given", ()), *check.get("also", ()))}
        rivals = (
            [right + 1, right - 1]
            if is_number(right)
            else [each for each in check.get("rivals", ()) if spoken(each).casefold() not in own]
        )
        yield from (None, task.prompt, *rivals[:3])
        if rivals:
            yield from (spoken([right, *rivals]), spoken([right, rivals[0]]))
