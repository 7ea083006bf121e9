"""What every adapter asks of its caller."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator

from soundstage._tasks.task import Task
from soundstage._wording import install_extra
from soundstage.errors import SoundstageError

_WHERE_FROM = "Give what `stage.tasks()` or `stage.load_tasks(path)` returns."


class _MissingExtra(SoundstageError, ImportError):
    pass


@contextlib.contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the imports of a framework."""
    try:
        yield
    except ImportError as error:
        raise _MissingExtra(
            f"This adapter needs a current {extra}: {error}.",
            f"{install_extra(extra)}.",
            "capability_unavailable",
        ) from error


def positive(name: str, value: int) -> int:
    if type(value) is not int or value < 1:
        raise SoundstageError(f"{name} is {value!r}.", "Give a positive whole number.")
    return value


def a_task(task: Task) -> Task:
    if not isinstance(task, Task):
        raise SoundstageError(f"A task is needed, not a {type(task).__name__}.", _WHERE_FROM)
    return task


def listed(tasks: Iterable[Task]) -> list[Task]:
    if isinstance(tasks, str) or not isinstance(tasks, Iterable):
        raise SoundstageError(f"A list of tasks is needed, not a {type(tasks).__name__}.", _WHERE_FROM)
    return [a_task(task) for task in tasks]


def by_id(tasks: Iterable[Task]) -> dict[str, Task]:
    """At least one task, and no two under one id."""
    found: dict[str, Task] = {}
    for task in listed(tasks):
        if task.id in found:
            raise SoundstageError(f"Two tasks have the id {task.id!r}.", "Leave one out, or give it another id.")
        found[task.id] = task
    if not found:
        raise SoundstageError("There are no tasks.", "`soundstage tasks SOURCE` says what a thin recording lacks.")
    return found
