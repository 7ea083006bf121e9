"""Tasks as a verifiers (v1) taskset, which verifiers finds under the id `soundstage-taskset`.

verifiers runs tools in another process, one for all the rollouts of a worker, and passes it each rollout's state. That
state is the episode's snapshot, so the tool server keeps nothing, and never has a task's answer.
"""

from __future__ import annotations

import asyncio
import functools
import json
import os
import weakref
from collections.abc import Iterator
from typing import Any

from soundstage._api.stage import Stage, load
from soundstage._bundle import reading
from soundstage._tasks.task import Task
from soundstage.adapters import _checks
from soundstage.adapters._rollout import INSTRUCTIONS, MASKED, Rollout, resumed, saved
from soundstage.adapters._toolbox import MOST_TOOLS, Toolbox, offered
from soundstage.errors import SoundstageError

with _checks.needing("verifiers"):
    import verifiers.v1 as vf
    from mcp import types as mcp_types
    from verifiers.v1.harnesses.null.harness import NullHarness

__all__ = ["SoundstageConfig", "SoundstageHarness", "SoundstageTaskset"]


class SoundstageConfig(vf.TasksetConfig):
    source: str = ""
    """A bundle or a capture."""
    tasks: str | None = None
    """A task file. Without one: the bundle's tasks, or else `count` generated from `seed`."""
    count: int = 50
    seed: int = 0
    split: str | None = None
    """train or test. Without it, both."""
    trust_code: bool = False
    """Run the bundle's Python."""
    max_tools: int = MOST_TOOLS
    max_output_chars: int | None = None


class _Data(vf.TaskData):
    """All that a task needs, since a trainer sends only this to its workers."""

    source: str
    trust_code: bool = False
    document: dict[str, Any]
    max_tools: int


class _State(vf.State):
    rollout: str = ""
    operations: list[str] = []  # noqa: RUF012  (pydantic copies it)
    snapshot: str = ""


class _ToolsConfig(vf.SharedToolsetConfig):
    source: str
    trust_code: bool = False
    max_output_chars: int | None = None


class _Tools(vf.Toolset[_ToolsConfig, _State]):
    TOOL_PREFIX = None  # A prefix could take a name past the providers' limit.

    async def setup(self) -> None:
        self._stage = _stage(self.config.source, self.config.trust_code)
        self._locks: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    def register(self, mcp: Any) -> None:
        # As in verifiers' own NeMo Gym toolset: `add_tool` would derive each schema from a Python signature.
        mcp.list_tools = self._with_state(self._list)
        mcp.call_tool = self._with_state(self._call_in_turn)

    def _list(self) -> list[Any]:
        return [
            mcp_types.Tool(name=tool.name, description=tool.description, input_schema=tool.input_schema)
            for tool in self._toolbox().tools
        ]

    async def _call_in_turn(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        # The last state written wins, so parallel calls of one rollout must each read it after the other's write.
        async with self._locks.setdefault(self.state.rollout, asyncio.Lock()):
            return await self._with_state(self._call)(name, arguments)

    def _call(self, name: str, arguments: dict[str, Any]) -> Any:
        episode = self._stage.episode()
        if self.state.snapshot:
            resumed(episode, json.loads(self.state.snapshot))
        result = self._toolbox().call(episode, name, arguments)
        self.state.snapshot = json.dumps(saved(episode))
        text = mcp_types.TextContent(type="text", text=result.text)
        return mcp_types.CallToolResult(content=[text], is_error=result.is_error)

    def _toolbox(self) -> Toolbox:
        return Toolbox(self._stage._world, self.state.operations, self.config.max_output_chars)


class _Task(vf.Task[_Data, _State]):
    @property
    def key(self) -> str:
        return f"{self.data.document['model']}/{self.data.id}"

    async def setup(self, trace: Any, runtime: Any) -> None:
        task = self._task()
        trace.state.rollout = trace.id
        trace.state.operations = offered(task, self.data.max_tools)
        trace.state.snapshot = json.dumps(task.episode().snapshot())

    async def validate(self, runtime: Any) -> bool:
        rollout = Rollout(self._task(), max_tools=self.data.max_tools)
        errors = [rollout.call(step.tool, step.arguments).is_error for step in rollout.task.solution]
        return not any(errors) and rollout.score(rollout.task.answer).reward == 1

    @vf.reward
    async def solved(self, trace: Any) -> float:
        if not trace.state.snapshot:  # A saved trace has no state, and must not score as if nothing was done.
            raise SoundstageError("This trace no longer has its episode.", "Run the rollout again.")
        task = self._task()
        episode = resumed(task.episode(), json.loads(trace.state.snapshot))
        score = task.score(episode, answer=trace.last_reply)
        trace.record_metric("refusals", score.refusals)
        trace.record_metric("masked", float(score.masked))
        trace.info["checks"] = score.to_json()["checks"]
        if score.masked:  # A trace with an error has no reward, and is left out of the means.
            raise SoundstageError(MASKED, "Refine the environment, so that it answers that call.")
        return score.reward

    def _task(self) -> Task:
        return _task_in(self.data.source, self.data.trust_code, json.dumps(self.data.document))


class SoundstageTaskset(vf.Taskset[_Task, SoundstageConfig]):
    def load(self) -> Iterator[_Task]:
        config, source = self.config, _source(self.config)
        for task in _tasks(config, source):
            Rollout(task, max_tools=config.max_tools, max_output_chars=config.max_output_chars)  # Checks the limits.
            ours = {"source": source, "document": task.to_json(), "max_tools": config.max_tools}
            ours |= {"trust_code": config.trust_code}
            data = _Data(id=task.id, name=task.id, prompt=task.prompt, system_prompt=INSTRUCTIONS, **ours)
            yield _Task(data, config.task)

    @classmethod
    def toolsets(cls, config: SoundstageConfig) -> list[Any]:
        options = {"trust_code": config.trust_code, "max_output_chars": config.max_output_chars}
        return [_Tools(_ToolsConfig(source=_source(config), **options))]


class SoundstageHarness(NullHarness):
    """The taskset's default: a chat loop with these tools alone. With verifiers' own, a shell could read the tasks."""


def _source(config: SoundstageConfig) -> str:
    if not config.source:
        raise SoundstageError("The taskset has no source.", "Set --env.taskset.source to a bundle or a capture.")
    return os.path.abspath(config.source)  # The tool server starts in another folder.


def _tasks(config: SoundstageConfig, source: str) -> list[Task]:
    stage = _stage(source, config.trust_code)
    path = config.tasks or (reading.tasks_path(source) if reading.is_bundle(source) else None)
    tasks = _checks.by_id(stage.load_tasks(path) if path else stage.tasks(config.count, config.seed)).values()
    if chosen := [task for task in tasks if config.split in (None, task.split)]:
        return chosen
    splits = ", ".join(sorted({task.split for task in tasks}))
    raise SoundstageError(f"No task is in the split {config.split!r}.", f"Choose one of: {splits}.")


@functools.cache
def _stage(source: str, trust_code: bool) -> Stage:
    return load(source, trust_code=trust_code)


@functools.lru_cache(maxsize=4096)
def _task_in(source: str, trust_code: bool, document: str) -> Task:
    from soundstage._tasks.api import from_json

    return from_json(_stage(source, trust_code), json.loads(document))


if __name__ == "__main__":
    _Tools.run()
