"""Tasks as an Inspect AI task.

A sample's episode lives in its store, as a snapshot. So parallel samples, epochs and Inspect's `fork` share nothing,
and a log can be scored again.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from soundstage._runtime.messages import Tool
from soundstage._tasks.answers import spoken
from soundstage._tasks.task import Task
from soundstage.adapters import _checks
from soundstage.adapters._rollout import INSTRUCTIONS, MASKED, Rollout, resumed, saved
from soundstage.adapters._toolbox import MOST_TOOLS

with _checks.needing("inspect-ai"):
    import inspect_ai
    from inspect_ai.dataset import MemoryDataset, Sample
    from inspect_ai.model import ChatMessageSystem, ChatMessageUser
    from inspect_ai.scorer import Score, mean, scorer, stderr
    from inspect_ai.solver import generate, solver
    from inspect_ai.tool import ToolDef, ToolError, ToolParams, ToolSource
    from inspect_ai.util import store

__all__ = ["create_task"]

_TASK, _SNAPSHOT = "soundstage:task", "soundstage:snapshot"
_MESSAGE_LIMIT = 200


def create_task(
    tasks: Iterable[Task],
    *,
    agent: Any = None,
    max_tools: int = MOST_TOOLS,
    max_output_chars: int | None = None,
    **options: Any,
) -> Any:
    """One sample for each task. `options` go to `inspect_ai.Task`.

    A solver finds the sample's tools in its state. An agent brings its own, so `agent` is called to make one:
    `agent=inspect_ai.agent.react` becomes `react(tools=[...])`.
    """
    samples = _Samples(_checks.by_id(tasks), max_tools, max_output_chars)
    defaults = {
        "solver": generate() if agent is None else agent(tools=[samples]),
        "message_limit": _MESSAGE_LIMIT,
    }
    dataset = MemoryDataset([_sample(task) for task in samples.tasks.values()], name="soundstage")
    return inspect_ai.Task(dataset=dataset, setup=_setup(samples), scorer=_scorer(samples), **defaults | options)


class _Samples(ToolSource):
    def __init__(self, tasks: dict[str, Task], max_tools: int, max_output_chars: int | None) -> None:
        self.tasks, self._max_tools, self._max_output_chars = tasks, max_tools, max_output_chars
        # Tools find their episode in the store, so the samples of a task share them.
        self._offered = {name: self.rollout(name, None).tools for name in tasks}
        self._made: dict[int, Any] = {}

    def rollout(self, task_id: str, snapshot: Any) -> Rollout:
        rollout = Rollout(self.tasks[task_id], max_tools=self._max_tools, max_output_chars=self._max_output_chars)
        if snapshot is not None:
            resumed(rollout.episode, snapshot)
        return rollout

    async def tools(self) -> list[Any]:
        offered = self._offered[store().get(_TASK)]
        self._made |= {id(tool): self._tool(tool) for tool in offered if id(tool) not in self._made}
        return [self._made[id(tool)] for tool in offered]

    def _tool(self, tool: Tool) -> Any:
        # Inspect passes arguments through untouched only to a function with exactly this signature.
        async def execute(**kwargs: Any) -> str:
            rollout = self.rollout(store().get(_TASK), store().get(_SNAPSHOT))
            result = rollout.call(tool.name, kwargs)
            store().set(_SNAPSHOT, saved(rollout.episode))
            if result.is_error:
                raise ToolError(result.text)
            return result.text

        # Inspect refuses a tool or argument with no description.
        described = {name: {"description": name} | each for name, each in tool.input_schema["properties"].items()}
        parameters = ToolParams(**tool.input_schema | {"properties": described, "additionalProperties": True})
        # Our own cut keeps the JSON whole; Inspect's would not.
        return ToolDef(execute, tool.name, tool.description or tool.name, parameters, max_output=0).as_tool()


def _sample(task: Task) -> Any:
    return Sample(
        id=task.id,
        input=[ChatMessageSystem(content=INSTRUCTIONS), ChatMessageUser(content=task.prompt)],
        target=spoken(task.answer),
        metadata={"kind": task.kind, "difficulty": task.difficulty, "split": task.split, "verified": task.verified},
    )


def _setup(samples: _Samples) -> Any:
    @solver
    def soundstage_episode() -> Any:
        async def solve(state: Any, generate: Any) -> Any:
            state.store.set(_TASK, state.sample_id)
            state.tools = await samples.tools()
            return state

        return solve

    return soundstage_episode()


def _scorer(samples: _Samples) -> Any:
    @scorer(metrics=[mean(), stderr()])
    def soundstage_reward() -> Any:
        async def score(state: Any, target: Any) -> Any:
            answer = state.output.completion
            judged = samples.rollout(state.sample_id, state.store.get(_SNAPSHOT)).score(answer)
            why = " ".join(check.reason or "" for check in judged.checks if not check.passed)
            # Inspect leaves NaN out of its metrics, and counts it among the `unscored_samples`.
            value, why = (math.nan, MASKED) if judged.masked else (judged.reward, why)
            return Score(value=value, answer=answer, explanation=why or None, metadata=judged.to_json())

        return score

    return soundstage_reward()
