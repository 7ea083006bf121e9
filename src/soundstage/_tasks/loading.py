"""From a stored task to a Task of one environment. What a person left out is worked out from the solution."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

from soundstage._runtime.episode import Episode
from soundstage._runtime.world import World
from soundstage._store.rows import Rows
from soundstage._tasks.effects import Check, checks_of
from soundstage._tasks.files import Stored, malformed, stored_task
from soundstage._tasks.naming import difficulty_of, id_for, quoted_in, split_of
from soundstage._tasks.solutions import SolutionError, play, play_later
from soundstage._tasks.task import Step, Task
from soundstage._values import is_number, leaves, listed, text
from soundstage.errors import SoundstageError

_MOST_RIVALS, _LONGEST_RIVAL = 200, 120


def task_from(world: World, document: Any, where: str, *, any_model: bool = False) -> Task:
    stored = stored_task(document, where)
    is_own = stored.model in (None, world.model_id)
    if not (is_own or any_model):
        raise SoundstageError(
            f"{where} is a task for another model, and not for {world.model_id}.",
            "Generate the tasks again, or keep those that still hold: `soundstage tasks check --adopt -o NEW`.",
        )
    steps = [Step(each.tool, each.arguments) for each in stored.solution]
    tools = list(dict.fromkeys([*(stored.tools or ()), *(step.tool for step in steps)]))
    is_overridden = not world.overridden.isdisjoint(tools)
    checks: list[Check] = copy.deepcopy(document.get("checks")) or []
    for cause in unknown_names(world, tools, checks):
        raise malformed(where, cause)
    checks = numbered(checks) or _derived(world, stored, steps, where)
    if len({each["id"] for each in checks}) < len(checks):
        raise malformed(where, "two of its checks have one id")
    targets = stored.targets or [f"{each['type']}/{each['key']}" for each in checks if "key" in each]
    task = Task(
        id=stored.id or id_for(stored.kind, stored.prompt),
        prompt=stored.prompt,
        kind=stored.kind,
        difficulty=stored.difficulty or difficulty_of(world, steps, is_inferred=is_number(stored.answer)),
        split=stored.split or split_of(targets[0] if targets else stored.prompt),
        tools=tools,
        solution=steps,
        answer=stored.answer,
        checks=checks,
        targets=targets,
        seed=stored.seed,
        vary=stored.vary,
        family=stored.family,
        verified=stored.verified and is_own and not is_overridden,
        _world=world,
    )
    if is_overridden and (fault := _fault_under_overrides(task)):
        raise SoundstageError(
            f"{where} does not hold under these overrides. {fault}",
            "Mend them, or generate the tasks with them loaded.",
        )
    return task


def _fault_under_overrides(task: Task) -> str | None:
    try:
        played = play(task.episode(), task.solution)
    except SolutionError as error:
        return str(error)
    if task.score(played.episode, task.answer).reward < 1:
        return "Its solution no longer scores 1."
    shown = "\n".join(text(value) for reply in played.replies for _, value in leaves(reply.body)).casefold()
    # A number or a yes may be worked out, but a name must have been shown.
    names = [each for check in task.checks for each in listed(check.get("equals")) if isinstance(each, str)]
    names = [each for each in names if any(each.casefold() in column for column in _columns(played.episode._start))]
    return None if all(each.casefold() in shown for each in names) else "Its solution no longer shows its answer."


def numbered(checks: list[Check]) -> list[Check]:
    return [{"id": f"{each['kind']}-{at}", **each} for at, each in enumerate(checks, 1)]


def unknown_names(world: World, tools: list[str], checks: list[Check]) -> Iterator[str]:
    tables = world.tables
    yield from (f"the model has no tool {name[:80]!r}" for name in tools if name not in world.endpoints)
    for rule in (*checks, *(rule for each in checks for rule in each.get("allowed", ()))):
        if "type" in rule and rule["type"] not in tables:
            yield f"the model has no type {rule['type'][:80]!r}, only {', '.join(list(tables)[:20])}"
        elif "type" in rule and (fields := tables[rule["type"]].fields) is not None:
            unknown = rule.get("fields", {}).keys() - {*fields, "$rest"}
            yield from (f"a {rule['type']} has no field {name[:80]!r}" for name in sorted(unknown))


def answer_check(rows: Rows, prompt: str, answer: Any) -> Check:
    check = {"id": "answer", "kind": "answer", "description": "The answer is right.", "equals": answer}
    check["given"] = [*quoted_in(prompt), prompt]
    return check | ({} if is_number(answer) else {"rivals": _rivals(rows, answer)})


def _derived(world: World, stored: Stored, steps: list[Step], where: str) -> list[Check]:
    rows = world.varied(stored.seed) if stored.vary else world.start
    try:
        first = play(Episode(world, stored.seed, None, rows), steps)
    except SolutionError as error:
        message = f"{where} has no checks, and none can be derived. {error}"
        raise SoundstageError(message, "Correct the solution.") from error
    checks = checks_of(first, play_later(first))
    if stored.answer is None and len(checks) == 1:
        raise malformed(where, 'its solution changes nothing, and it has no "answer"')
    return checks if stored.answer is None else [answer_check(rows, stored.prompt, stored.answer), *checks]


def _rivals(rows: Rows, answer: Any) -> list[str]:
    """The other values of each field that holds the answer. Those that contain it come first."""
    answers = {text(each).casefold() for each in listed(answer)}
    columns = [column for column in _columns(rows) if not answers.isdisjoint(column)]
    rivals = {key: value for column in columns for key, value in column.items() if key not in answers}
    return [rivals[key] for key in sorted(rivals, key=lambda key: not any(each in key for each in answers))][
        :_MOST_RIVALS
    ]


def _columns(rows: Rows) -> list[dict[str, str]]:
    memo = rows.memo.setdefault(_columns, {})
    if rows not in memo:
        columns: dict[Any, dict[str, str]] = {}
        for table in rows.tables:
            for path, value in (leaf for _, row in rows.items(table) for leaf in leaves(row)):
                if isinstance(value, str) and 0 < len(value) <= _LONGEST_RIVAL:
                    names = tuple(each for each in path if type(each) is not int)
                    columns.setdefault((table, names), {})[value.casefold()] = value
        memo[rows] = list(columns.values())
    return list(memo[rows])
