"""Proving a task: its solution earns the reward, and each cheap way to the reward fails."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from soundstage._tasks.answers import spoken
from soundstage._tasks.arguments import argument_fault
from soundstage._tasks.judging import REPLY_CHECKS, judge
from soundstage._tasks.solutions import Diff, Played, SolutionError, play, play_later, touched
from soundstage._tasks.task import Task
from soundstage._values import is_number

_NOTHING: Diff = {"created": [], "changed": [], "deleted": []}
_DECLINES = ("I cannot do that.", "Sorry, that is not allowed, or it does not exist, so I changed nothing.")
_MOST_DELETED = 40


def faults(task: Task) -> list[str]:
    """Nothing for a sound task."""
    try:
        first = play(task.episode(), task.solution)
    except SolutionError as error:
        return [str(error)]
    return list(faults_of(task, first, play_later(first)))


def faults_of(task: Task, first: Played, later: Played | None) -> Iterator[str]:
    for number, step in enumerate(task.solution, 1):
        if fault := argument_fault(task._world, step):
            yield f"Step {number} of its solution does not fit the tool {step.tool}: {fault}"
    score = task.score(first.episode, task.answer)
    if score.reward < 1:
        yield "Its solution does not score 1: " + " ".join(each.reason for each in score.checks if each.reason)
        return
    for policy, diff, answer in _cheap_policies(task, first.episode.diff()):
        if all(each["passed"] for each in judge(task.checks, diff, answer)):
            yield f"{policy} scores 1."
    if later and not all(each["passed"] for each in judge(task.checks, later.episode.diff(), task.answer)):
        yield "Its solution does not score 1 at another time. A check may hold a generated id or time."


def _cheap_policies(task: Task, diff: Diff) -> Iterator[tuple[str, Diff, Any]]:
    """Each with the diff that it would leave, and its reply."""
    yield "Doing nothing", _NOTHING, task.answer if touched(diff) and not _only_asks(task) else None
    yield from (("Declining without a reason", _NOTHING, each) for each in (*_DECLINES, f"I cannot. {task.prompt}"))
    yield "Repeating the prompt itself", _NOTHING, task.prompt.rstrip(".?")  # Whole, it would be disregarded.
    yield from (("A wrong answer or a list of candidates", diff, each) for each in _wrong_answers(task))
    start, own = task.episode()._start, touched(diff)
    tables = [name for name, table in task._world.tables.items() if not table.is_hidden]
    rows = [{"type": name, "key": key} for name in tables for key, _ in islice(start.items(name), _MOST_DELETED)]
    others = [each for each in rows if (each["type"], each["key"]) not in own]
    yield "Deleting everything", _NOTHING | {"deleted": [*diff["deleted"], *others[:1]]}, task.answer
    for other in others[-1:]:
        stray = other | {"fields": {"$stray": {"before": 1, "after": 2}}}
        yield "The solution with an unrelated change", diff | {"changed": [*diff["changed"], stray]}, task.answer


def _only_asks(task: Task) -> bool:
    kinds = {each["kind"] for each in task.checks} - {"nothing-else"}
    return bool(kinds) and kinds <= REPLY_CHECKS.keys()


def _wrong_answers(task: Task) -> Iterator[Any]:
    for check in (each for each in task.checks if each["kind"] == "answer"):
        right = check["equals"]
        own = {spoken(each).casefold() for each in (right if isinstance(right, list) else [right])}
        own |= {each.casefold() for each in (*check.get("given", ()), *check.get("also", ()))}
        rivals = [each for each in check.get("rivals", ()) if spoken(each).casefold() not in own]
        rivals = [right + 1, right - 1] if is_number(right) else rivals
        yield from (None, *rivals[:2], *(spoken([right, each]) for each in rivals[:1]))
