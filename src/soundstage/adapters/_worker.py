"""What runs in each of the Ray pool's actors, and how a stage and its tasks travel there."""

from __future__ import annotations

import dataclasses
import pickle
from collections.abc import Sequence
from typing import Any

from soundstage._api.stage import Stage
from soundstage._app.world import AppWorld
from soundstage._rules.files import dump_model, parse_model
from soundstage._rules.world import DraftWorld
from soundstage._tasks.task import Score, Task
from soundstage._version import __version__
from soundstage.adapters._rollout import Rollout
from soundstage.adapters._toolbox import Result
from soundstage.errors import SoundstageError


def packed_world(world: DraftWorld) -> dict[str, Any]:
    """An app's code goes along, and runs on the node: the driver has already chosen to trust it."""
    modes: dict[str, Any] = {"fill_gaps": world.fill_gaps}
    if isinstance(world, AppWorld):
        modes |= {"overrides": world.overrides, "_program": world.program}
    model = world.whole_model if isinstance(world, AppWorld) else world.model
    return {"version": __version__, "model": dump_model(model), "modes": modes, "replay": world.replay}


def packed_task(task: Task) -> bytes:
    names = [field.name for field in dataclasses.fields(task) if field.name != "_world"]
    return pickle.dumps({name: getattr(task, name) for name in names})


class Worker:
    """Holds many rollouts, by number. It is never the only one to know something, so it may be lost at any time."""

    def open(self, world: dict[str, Any], limits: dict[str, Any]) -> None:
        if world["version"] != __version__:
            raise SoundstageError(
                f"A Ray node has Soundstage {__version__}, and the driver has {world['version']}.",
                "Install the same version on every node.",
                "configuration_invalid",
            )
        self._world = Stage(parse_model(world["model"], "The model"), **world["modes"])._world
        self._world.replay = world["replay"]
        self._limits = limits
        self._rollouts: dict[int, Rollout] = {}

    def start(self, batch: Sequence[tuple[int, tuple[bytes, Sequence[bytes]]]]) -> list[None]:
        """Each with its task, and the calls that it has made so far."""
        for number, (task, calls) in batch:
            self._rollouts[number] = Rollout(Task(**pickle.loads(task), _world=self._world), **self._limits)
            self.step([(number, call) for call in calls])
        return [None] * len(batch)

    def step(self, batch: Sequence[tuple[int, bytes]]) -> list[Result]:
        return [self._rollouts[number].call(*pickle.loads(call)) for number, call in batch]

    def score(self, batch: Sequence[tuple[int, Any]]) -> list[Score]:
        return [self._rollouts[number].score(answer) for number, answer in batch]

    def end(self, batch: Sequence[tuple[int, None]]) -> list[None]:
        for number, _ in batch:
            self._rollouts.pop(number, None)
        return [None] * len(batch)
