"""The tasks, with their solutions, and which of them are verified."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from soundstage._report.page.markup import Element, h
from soundstage._report.page.parts import folded, section, tool_link
from soundstage._report.subject import Subject
from soundstage._tasks.task import Task
from soundstage._wording import counted

_SHOWN, _LISTED = 6, 300


@dataclass(frozen=True, slots=True)
class Tasks:
    listed: Sequence[Task]
    # The bundle's own. Otherwise they were generated for the report.
    are_stored: bool = False
    # Why there are no others.
    notes: Sequence[str] = ()


def tasks(subject: Subject, found: Tasks) -> Element:
    rows = [_task(subject, task) for task in _varied(found.listed)[:_LISTED] if _is_safe(subject, task)]
    left_out = len(found.listed) - len(rows)
    lead = [_lead(found), *(f" {note}" for note in found.notes), left_out > 0 and f" Not listed: {left_out:,}."]
    return section("tasks", "Tasks", lead, h("div.card.list", folded(rows, _SHOWN)) if rows else None)


def _lead(found: Tasks) -> list[Element | str]:
    if not found.listed:
        return ["No task could be proved against this stand-in."]
    if not found.are_stored:
        return ["Samples, each proved against the stand-in alone. ", h("code", "soundstage tasks"), " writes more."]
    count = f"{sum(task.verified for task in found.listed):,} of {counted(len(found.listed), 'task')}"
    return [h("b", count), " verified on the live application, by ", h("code", "soundstage verify --tasks"), "."]


def _varied(listed: Sequence[Task]) -> list[Task]:
    """One of each kind before a second of any."""
    seen: Counter[str] = Counter()
    ranks = {}
    for task in listed:
        ranks[task.id] = seen[task.kind]
        seen[task.kind] += 1
    return sorted(listed, key=lambda task: ranks[task.id])


def _is_safe(subject: Subject, task: Task) -> bool:
    return subject.hide.is_safe([task.prompt, task.answer, *(step.arguments for step in task.solution)])


def _task(subject: Subject, task: Task) -> Element:
    standing = "verified" if task.verified else "unverified"
    about = h("span.quiet.number", f"{task.kind}, {task.difficulty}")
    summary = h("summary", h("span.prompt", task.prompt), about, h(f"span.pill.{standing}", standing))
    steps = (
        h("li", tool_link(subject, step.tool), h("code.example", _spelled(step.arguments)) if step.arguments else None)
        for step in task.solution
    )
    answer = task.answer is not None and h("p", "Answer: ", h("code", _spelled(task.answer)))
    return h("details.task", summary, h("div.inside", h("ol.script", steps), answer))


def _spelled(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
