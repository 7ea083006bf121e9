"""Rollouts on a Ray cluster: a pool of actors, each holding many, stepped in batches.

The driver keeps each rollout's task and calls. The same seed and calls give the same bytes anywhere, so that is enough
to rebuild a lost worker. A batch joins that record only once all of it has run; if it fails, the workers that it
touched are dropped, and so it changes nothing.
"""

from __future__ import annotations

import itertools
import os
import pickle
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from soundstage import _limits
from soundstage._api.stage import Stage
from soundstage._runtime.messages import Tool
from soundstage._tasks.task import Score, Task
from soundstage.adapters import _checks
from soundstage.adapters._rollout import Rollout
from soundstage.adapters._toolbox import MOST_TOOLS, Arguments, Result, offered
from soundstage.adapters._worker import Worker, packed_task, packed_world
from soundstage.errors import SoundstageError

with _checks.needing("ray"):
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

__all__ = ["Pool"]

_ATTEMPTS = 4
# Reserving a CPU would make a worker wait for ever on a cluster whose trainer holds them all.
# Ray puts an actor that reserves nothing at all on a random node, whatever its strategy: hence the token memory.
_ACTOR_OPTIONS = {"num_cpus": 0, "memory": 2**20, "scheduling_strategy": "SPREAD"}


@dataclass(slots=True)
class _Record:
    task: Task
    packed: bytes
    worker: int
    calls: list[bytes] = field(default_factory=list)


class Pool:
    """Joins the cluster at `address`, or the one that this process has joined, or else starts a local one.

    `workers` defaults to the cluster's CPUs. `actor_options` go to Ray, to place the workers. Use it from one thread.
    """

    def __init__(
        self,
        stage: Stage,
        *,
        workers: int | None = None,
        address: str | None = None,
        actor_options: Mapping[str, Any] | None = None,
        max_tools: int = MOST_TOOLS,
        max_output_chars: int | None = None,
    ) -> None:
        if not isinstance(stage, Stage):
            raise SoundstageError(f"A pool needs a stage, not a {type(stage).__name__}.", "Use `soundstage.load`.")
        most_chars = _limits.limit("tool_output_chars") if max_output_chars is None else max_output_chars
        self._limits = {"max_tools": max_tools, "max_output_chars": most_chars}
        for name, value in {**self._limits, "workers": 1 if workers is None else workers}.items():
            _checks.positive(name, value)
        self._stage = stage
        self._records: dict[int, _Record] = {}
        self._numbers = itertools.count()
        self._actors: list[Any] = []
        self._closed = False
        # How many times a worker was lost, and its rollouts rebuilt.
        self.lost_workers = 0
        self._actor_options = dict(actor_options or {})
        self._owns_ray = _connect(address)
        try:
            self._actor_class = ray.remote(Worker)
            self._world = ray.put(packed_world(stage._world))
            self._actors = [None] * (workers or max(1, len(_seats())))
            self._run("end", {worker: [] for worker in range(len(self._actors))})
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self, tasks: Iterable[Task]) -> list[int]:
        """A fresh rollout of each task, by number. Repeat a task for a group."""
        tasks = _checks.listed(tasks)
        self._require_open()
        packed = {key: self._packed(task) for key, task in {id(task): task for task in tasks}.items()}
        numbers = [next(self._numbers) for _ in tasks]
        new = {
            number: _Record(task, packed[id(task)], number % len(self._actors))
            for number, task in zip(numbers, tasks, strict=True)
        }
        self._each("start", [(number, (record.packed, ())) for number, record in new.items()], new)
        self._records |= new
        return numbers

    def tools(self, rollout: int) -> list[Tool]:
        return Rollout(self._record(rollout).task, **self._limits).tools

    def step(self, calls: Iterable[tuple[int, str, Arguments]]) -> list[Result]:
        """The result of each (rollout, tool, arguments). The calls of one rollout run in the order given."""
        try:
            batch = [(number, pickle.dumps((tool, arguments))) for number, tool, arguments in calls]
        except (TypeError, ValueError, AttributeError, pickle.PicklingError) as error:
            remedy = "Give a list of (rollout, tool, arguments), with JSON for the arguments."
            raise SoundstageError(f"These are not calls: {error}.", remedy) from error
        results = self._each("step", batch)
        for number, call in batch:
            self._records[number].calls.append(call)
        return results

    def score(self, answers: Mapping[int, Any]) -> list[Score]:
        """The score of each rollout, given its answer or None. The rollouts stay open."""
        if not isinstance(answers, Mapping):
            raise SoundstageError("The answers are not a mapping.", "Give {rollout: answer}, with None for no answer.")
        return self._each("score", list(answers.items()))

    def end(self, rollouts: Iterable[int]) -> None:
        batch = [(number, None) for number in rollouts]
        self._each("end", batch)
        for number, _ in batch:
            self._records.pop(number, None)

    def close(self) -> None:
        """End the workers, and leave the cluster if this pool joined or started it."""
        if not self._closed and ray.is_initialized():
            self._drop(range(len(self._actors)))
            if self._owns_ray:
                ray.shutdown()
        self._closed, self._records = True, {}

    def _packed(self, task: Task) -> bytes:
        if task._world is not self._stage._world and task._world.model_id != self._stage.model_id:
            raise SoundstageError(f"The task {task.id} belongs to another model.", "Give each stage a pool of its own.")
        offered(task, self._limits["max_tools"])
        return packed_task(task)

    def _require_open(self) -> None:
        if self._closed or not ray.is_initialized():
            raise SoundstageError("The pool is closed, or Ray was shut down.", "Make another pool.")

    def _record(self, number: int) -> _Record:
        if type(number) is not int or number not in self._records:
            remedy = "Use a number that `start` gave, and that was not ended."
            raise SoundstageError(f"The pool has no rollout {number!r}.", remedy, "target_unavailable")
        return self._records[number]

    def _each(self, method: str, items: Sequence[tuple[int, Any]], new: Mapping[int, _Record] = {}) -> list[Any]:
        """One message to each worker, with the items of its rollouts. The results are in the order of `items`."""
        self._require_open()
        homes = [(new[number] if new else self._record(number)).worker for number, _ in items]
        batches: dict[int, list[Any]] = {}
        for worker, item in zip(homes, items, strict=True):
            batches.setdefault(worker, []).append(item)
        results = {worker: iter(each) for worker, each in self._run(method, batches).items()}
        return [next(results[worker]) for worker in homes]

    def _run(self, method: str, batches: Mapping[int, list[Any]]) -> dict[int, list[Any]]:
        done: dict[int, list[Any]] = {}
        try:
            for attempts_left in reversed(range(_ATTEMPTS)):
                sent = {worker: self._send(worker, method, batches[worker]) for worker in batches.keys() - done.keys()}
                for worker, replies in sent.items():
                    try:
                        done[worker] = [ray.get(reply) for reply in replies][-1]
                    except (ray.exceptions.RayActorError, ray.exceptions.ObjectLostError):
                        if not attempts_left:
                            raise
                        self._drop([worker])
                        self.lost_workers += 1
        except BaseException as error:
            self._drop(batches)
            if isinstance(error, ray.exceptions.RayError):
                raise _translated(error) from error
            raise
        return done

    def _send(self, worker: int, method: str, batch: list[Any]) -> list[Any]:
        """Ray runs one caller's messages to an actor in order, so a new worker is rebuilt before it sees the batch."""
        replies = []
        if self._actors[worker] is None:
            options = {**_ACTOR_OPTIONS, **(self._actor_options or _placement(worker))}
            actor = self._actors[worker] = self._actor_class.options(**options).remote()
            held = [
                (number, (each.packed, each.calls)) for number, each in self._records.items() if each.worker == worker
            ]
            replies += [actor.open.remote(self._world, self._limits), actor.start.remote(held)]
        return [*replies, getattr(self._actors[worker], method).remote(batch)]

    def _drop(self, workers: Iterable[int]) -> None:
        for worker in workers:
            actor, self._actors[worker] = self._actors[worker], None
            if actor is not None:
                ray.kill(actor)


def _seats() -> list[str]:
    """A living node's id for each of its CPUs, interleaved."""
    cpus = {node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]}
    return [node for _, node in sorted((seat / count, node) for node, count in cpus.items() for seat in range(count))]


def _placement(worker: int) -> dict[str, Any]:
    """Ray's own spreading takes no account of a node's size."""
    seats = _seats()
    if not seats:
        return {}
    return {"scheduling_strategy": NodeAffinitySchedulingStrategy(seats[worker % len(seats)], soft=True)}


def _connect(address: str | None) -> bool:
    """Whether we were the ones to connect."""
    if ray.is_initialized():
        if address is not None:
            raise SoundstageError("This process has already joined a Ray cluster.", "Leave out the address to use it.")
        return False
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        if address is None:
            ray.init(address="local", include_dashboard=False)
        else:
            ray.init(address=address)
    except (OSError, ValueError, RuntimeError) as error:
        raise SoundstageError(
            f"Cannot {'start Ray' if address is None else f'join Ray at {address}'}: {error}",
            "Give the address that `ray start --head` printed, or none for a local cluster.",
            "provider_unavailable",
        ) from error
    return True


def _translated(error: Any) -> SoundstageError:
    cause = getattr(error, "cause", None)
    if isinstance(cause, SoundstageError):
        return cause
    return SoundstageError(
        f"A Ray worker failed, and nothing has changed: {str(cause or error).strip()}",
        "Check that every node has this version of Soundstage, and has memory to spare.",
        "execution_failure",
    )
