"""Generating, reading and checking the tasks of a stage."""

from __future__ import annotations

import itertools
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from soundstage._runtime.world import World
from soundstage._tasks import proof
from soundstage._tasks.files import documents_in, malformed
from soundstage._tasks.loading import task_from
from soundstage._tasks.task import Task
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._captures.runs import Run
    from soundstage._tasks.drawing import Drawing

_Path = str | os.PathLike[str]


class HasWorld(Protocol):
    @property
    def _world(self) -> World: ...

    @property
    def _read_runs(self) -> Callable[[], Sequence[Run]]: ...


class Verdict(NamedTuple):
    """`task` is None where a line could not be made into one. A proved task has no faults."""

    name: str
    task: Task | None
    faults: list[str]


def generate(stage: HasWorld, count: int = 50, seed: int = 0, **options: Any) -> list[Task]:
    """The same environment, recordings and arguments give the same tasks, and a larger `count` only adds to them."""
    count = checked_count(count)
    drawing, drawn = stream(stage, seed, **options)
    tasks = list(itertools.islice(drawn, min(count, 10**9)))
    for failure in drawing.failures.values():
        warnings.warn(str(failure), stacklevel=3)
    if len(tasks) < count:
        warnings.warn(drawing.shortfall(len(tasks), count), stacklevel=3)
    return tasks


def checked_count(count: Any) -> int:
    if type(count) is not int or count < 1:
        raise SoundstageError(f"Cannot generate {count!r} tasks.", "Ask for a whole number of them, from 1.")
    return count


def stream(
    stage: HasWorld,
    seed: int = 0,
    *,
    kinds: Sequence[str] | None = None,
    split: str | None = None,
    vary: bool = False,
    split_families: bool = False,
) -> tuple[Drawing, Iterator[Task]]:
    """The drawing collects the families' failures while the tasks are read."""
    from soundstage._tasks.drawing import Drawing  # Serving a task file needs no generator.
    from soundstage._tasks.proposals import Start

    if type(seed) is not int:
        raise SoundstageError(f"The seed {seed!r} is not a whole number.", "Give one, such as 0.")
    if split not in (None, "train", "test"):
        raise SoundstageError(f"There is no split called {split!r}.", "Choose train or test.")
    _require_state(stage._world)
    drawing = Drawing(Start(stage._world, seed, bool(vary)), stage._read_runs, bool(split_families))
    tasks = drawing.tasks(None if kinds is None else [kinds] if isinstance(kinds, str) else list(kinds))
    return drawing, (task for task in tasks if split in (None, task.split))


def from_json(stage: HasWorld, document: Any) -> Task:
    _require_state(stage._world)
    return task_from(stage._world, document, "The JSON")


def load(stage: HasWorld, path: _Path) -> list[Task]:
    """All of a file's tasks, or an error. They are not proved again."""
    _require_state(stage._world)
    tasks = dict[str, Task]()
    for document, where in documents_in(path):
        task = task_from(stage._world, document, where)
        if tasks.setdefault(task.id, task) is not task:
            raise malformed(where, f"an earlier task has the id {task.id} too")
    return list(tasks.values())


def check(stage: HasWorld, path: _Path, *, adopt: bool = False) -> list[Verdict]:
    """Prove each of a file's tasks. With `adopt`, also those that name another model."""
    verdicts = list[Verdict]()
    ids: set[str] = set()
    splits: dict[str, str] = {}
    for document, where in documents_in(path):
        try:
            task = task_from(stage._world, document, where, any_model=adopt)
        except SoundstageError as error:
            verdicts.append(Verdict(where, None, [str(error)]))
            continue
        faults = proof.faults(task) + ["An earlier task has the same id."] * (task.id in ids)
        shared = [target for target in task.targets if splits.setdefault(target, task.split) != task.split]
        faults += [f"A task of the other split is about {target} too." for target in shared]
        ids.add(task.id)
        verdicts.append(Verdict(task.id, task, faults))
    return verdicts


def _require_state(world: World) -> None:
    if world.replay is not None:
        raise SoundstageError("Replaying alone has no state, so no task can be scored.", "Leave out replay-only.")
