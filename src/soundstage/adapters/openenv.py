"""Tasks as an OpenEnv server. Each WebSocket session has an episode of its own.

uvicorn.run(create_app(stage.tasks()), host="127.0.0.1", port=8000)
"""

from __future__ import annotations

import functools
import json
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from soundstage._runtime.messages import Tool
from soundstage._tasks.task import Task
from soundstage._version import __version__
from soundstage._wording import counted
from soundstage.adapters import _checks
from soundstage.adapters._rollout import SUBMIT_INSTRUCTIONS, SUBMIT_TOOL, SubmittedRollout
from soundstage.adapters._toolbox import MOST_TOOLS, catalogue
from soundstage.errors import SoundstageError

with _checks.needing("openenv"):
    from openenv.core.env_server import http_server, mcp_types
    from openenv.core.env_server.interfaces import Environment
    from openenv.core.env_server.types import EnvironmentMetadata, Observation, State

__all__ = ["create_app"]


def create_app(
    tasks: Iterable[Task],
    *,
    max_sessions: int = 1024,
    max_steps: int = 100,
    max_tools: int = MOST_TOOLS,
    max_output_chars: int | None = None,
) -> Any:
    """The ASGI application. An episode ends, with its reward, on `submit_answer` or after `max_steps` calls."""
    known = _checks.by_id(tasks)
    splits: dict[str, list[Task]] = {}
    for task in known.values():
        SubmittedRollout(task, max_tools, max_output_chars)  # Limits that do not fit fail here, not in a session.
        splits.setdefault(task.split, []).append(task)
    settings = _Settings(known, splits, _checks.positive("max_steps", max_steps), max_tools, max_output_chars)
    return http_server.create_app(
        functools.partial(_Session, settings),
        mcp_types.CallToolAction,
        mcp_types.CallToolObservation,
        env_name="soundstage",
        max_concurrent_envs=_checks.positive("max_sessions", max_sessions),
        reset_observation_cls=TaskObservation,
    )


class TaskObservation(Observation):
    """What `reset` gives. It has no member named "tools", which OpenEnv's MCP client would take for a tool list."""

    task_id: str
    instructions: str
    prompt: str


@dataclass(frozen=True, slots=True)
class _Settings:
    tasks: dict[str, Task]
    splits: dict[str, list[Task]]
    max_steps: int
    max_tools: int
    max_output_chars: int | None


class _Session(Environment):
    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, settings: _Settings) -> None:
        super().__init__()
        self._settings = settings
        self._rollout: SubmittedRollout | None = None
        self._state = State()

    @property
    def state(self) -> Any:
        return self._state

    def reset(self, seed: int | None = None, episode_id: str | None = None, **choice: Any) -> TaskObservation:
        if unknown := sorted(choice.keys() - {"task_id", "split", "index"}):
            raise SoundstageError(f"A reset takes no {unknown[0]!r}.", "Give task_id, or split with index or seed.")
        task = self._chosen(seed, **choice)
        self._rollout = SubmittedRollout(task, self._settings.max_tools, self._settings.max_output_chars)
        self._state = State(episode_id=episode_id or uuid.uuid4().hex)
        return TaskObservation(task_id=task.id, instructions=SUBMIT_INSTRUCTIONS, prompt=task.prompt)

    def step(self, action: Any, timeout_s: float | None = None, **_: Any) -> Any:
        if isinstance(action, mcp_types.ListToolsAction):
            return mcp_types.ListToolsObservation(tools=[_listed(tool) for tool in self._tools()])
        rollout = self._rollout
        if rollout is None:
            remedy = "Reset first, in a WebSocket session: OpenEnv's HTTP routes keep no state."
            return _observation(action, {"error": SoundstageError("No task has begun.", remedy).to_json()})
        was_over = rollout.score is not None
        result = json.loads(rollout.call(action.tool_name, action.arguments).text)
        self._state.step_count += 1
        if self._state.step_count >= self._settings.max_steps:
            rollout.finish()
        # Trainers add up the rewards of an episode's steps, so only one step may carry it.
        if rollout.score is None or was_over:
            return _observation(action, result, reward=0.0, done=was_over)
        reward = None if rollout.score.masked else rollout.score.reward
        return _observation(action, result, reward=reward, done=True, metadata=rollout.score.to_json())

    # A call is quicker than the hop to a thread that OpenEnv would otherwise make.
    async def reset_async(self, seed: int | None = None, episode_id: str | None = None, **choice: Any) -> Any:
        return self.reset(seed, episode_id, **choice)

    async def step_async(self, action: Any, timeout_s: float | None = None, **_: Any) -> Any:
        return self.step(action)

    def get_metadata(self) -> Any:
        description = f"{counted(len(self._settings.tasks), 'task')} on a recorded application."
        return EnvironmentMetadata(name="soundstage", description=description, version=__version__)

    def list_splits(self) -> list[str]:
        return list(self._settings.splits)

    def num_tasks(self, split: str) -> int:
        return len(self._settings.splits.get(split, ()))

    def list_tasks(self, split: str) -> list[dict[str, Any]]:
        return [_about(task, index) for index, task in enumerate(self._settings.splits.get(split, ()))]

    def get_task(self, split: str, index: int) -> dict[str, Any]:
        if not 0 <= index < self.num_tasks(split):
            raise IndexError(index)  # OpenEnv turns this one into status 400.
        return _about(self._settings.splits[split][index], index)

    def get_task_range(self, split: str, start: int | None = None, stop: int | None = None) -> list[dict[str, Any]]:
        return self.list_tasks(split)[start:stop]

    def _chosen(self, seed: Any, task_id: Any = None, split: Any = None, index: Any = None) -> Task:
        known, splits = self._settings.tasks, self._settings.splits
        if task_id is not None:
            if not isinstance(task_id, str) or task_id not in known:
                raise SoundstageError(f"There is no task {task_id!r}.", "POST /soundstage/tasks lists them.")
            return known[task_id]
        if split is None:  # Never a test task by accident.
            split = "train" if "train" in splits else next(iter(splits))
        if not isinstance(split, str) or split not in splits:
            raise SoundstageError(f"There is no split {split!r}.", f"Choose one of: {', '.join(splits)}.")
        tasks = splits[split]
        if index is None:
            if seed is not None and type(seed) is not int:
                raise SoundstageError(f"The seed {seed!r} is not a whole number.", "Give one, such as 0.")
            index = (uuid.uuid4().int if seed is None else seed) % len(tasks)
        if type(index) is not int or not 0 <= index < len(tasks):
            raise SoundstageError(f"The split {split} has no task {index!r}.", f"Give 0 to {len(tasks) - 1}.")
        return tasks[index]

    def _tools(self) -> list[Tool]:
        """Clients may list tools before they reset, and then get those of every task."""
        if self._rollout is not None:
            return self._rollout.tools
        worlds = dict.fromkeys(task._world for task in self._settings.tasks.values())
        return [*{tool.name: tool for world in worlds for tool in catalogue(world).values()}.values(), SUBMIT_TOOL]


def _listed(tool: Tool) -> Any:
    return mcp_types.Tool(name=tool.name, description=tool.description, input_schema=tool.input_schema)


def _about(task: Task, index: int) -> dict[str, Any]:
    about = {name: getattr(task, name) for name in ("prompt", "kind", "difficulty", "verified")}
    return {"id": task.id, "index": index, **about}


def _observation(action: Any, result: dict[str, Any], **outcome: Any) -> Any:
    # A mistake stays in `result`, where the model reads it. OpenEnv's client raises on `error`, ending the rollout.
    return mcp_types.CallToolObservation(tool_name=action.tool_name, result=result, **outcome)
