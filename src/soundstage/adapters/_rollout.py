"""One attempt at one task, as an agent loop sees it. Every adapter is a shell around this."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from soundstage._runtime.episode import Episode
from soundstage._runtime.messages import Tool
from soundstage._tasks.task import Score, Task
from soundstage.adapters._checks import a_task, positive
from soundstage.adapters._toolbox import MOST_TOOLS, SUBMIT, Arguments, Result, Toolbox, failure, offered, parsed
from soundstage.errors import SoundstageError

_ABOUT_TOOLS = (
    "Do what the user asks, with the tools, and change nothing else. They call an application's API, and each result "
    "has the HTTP status and body of its answer. Status 501 means that the call is not available and changed nothing. "
    "If the request is impossible or forbidden, change nothing and say why."
)
MASKED = "Masked: the rollout met a call that the stand-in refused."
INSTRUCTIONS = f'{_ABOUT_TOOLS} If you were asked a question, end your last reply with a line that starts "Answer:".'
SUBMIT_INSTRUCTIONS = (
    f"{_ABOUT_TOOLS} When you have finished, call {SUBMIT}, with any answer, or your reason for declining."
)
SUBMIT_TOOL = Tool(
    SUBMIT,
    "Finish the task. No call can follow this one.",
    {
        "type": "object",
        "properties": {"answer": {"type": "string", "description": "The answer alone, or the reason for declining."}},
    },
    method="",
    path_template="",
    read_only=False,
)


class Rollout:
    """A fresh episode of `task`, with at most `max_tools` tools. A longer body than `max_output_chars` is cut."""

    def __init__(self, task: Task, *, max_tools: int = MOST_TOOLS, max_output_chars: int | None = None) -> None:
        self.task = a_task(task)
        self._toolbox = Toolbox(task._world, offered(task, max_tools), max_output_chars)
        self.tools = self._toolbox.tools
        self.episode = task.episode()

    def call(self, tool: str, arguments: Arguments = None) -> Result:
        """Make a model's call. `arguments` is an object or its JSON text. A mistake comes back as a result."""
        return self._toolbox.call(self.episode, tool, arguments)

    def score(self, answer: Any = None) -> Score:
        """Judge the state, and the model's last reply."""
        return self.task.score(self.episode, answer=answer)


def saved(episode: Episode) -> dict[str, Any]:
    """A snapshot with the calls that may have written, since scoring asks which of them moved a clock."""
    writes = [step for step in episode._steps if step[1] not in ("GET", "HEAD")]
    return episode.snapshot() | {"writes": [[*step[:4], step[4].decode("latin-1"), *step[5:]] for step in writes]}


def resumed(episode: Episode, state: Mapping[str, Any]) -> Episode:
    episode.restore(state)
    episode._steps = [(*step[:4], step[4].encode("latin-1"), *step[5:]) for step in state.get("writes", ())]
    return episode


def summary(scores: Iterable[Score]) -> dict[str, Any]:
    """How many `rollouts`, the `masked_share` of them, and the `mean_reward` of the others, or None."""
    scores = list(scores)
    rewards = [each.reward for each in scores if not each.masked]
    return {
        "rollouts": len(scores),
        "masked_share": 1 - len(rewards) / len(scores) if scores else 0.0,
        "mean_reward": sum(rewards) / len(rewards) if rewards else None,
    }


class SubmittedRollout:
    """For frameworks that never show us the model's reply: a tool takes the answer, and ends the rollout.

    There is one score, and it is final, so an agent that can ask for it learns nothing that it could use.
    """

    def __init__(self, task: Task, max_tools: int, max_output_chars: int | None) -> None:
        others = max(positive("max_tools", max_tools) - 1, 1)
        self._rollout = Rollout(task, max_tools=others, max_output_chars=max_output_chars)
        self.tools = [*self._rollout.tools, SUBMIT_TOOL]
        self.score: Score | None = None

    def call(self, tool: str, arguments: Arguments) -> Result:
        if self.score is not None:
            return failure(SoundstageError("The task is finished.", "Make no more calls."))
        if tool != SUBMIT:
            return self._rollout.call(tool, arguments)
        self.finish(parsed(arguments).get("answer"))
        return Result('{"submitted":true}', False)

    def finish(self, answer: Any = None) -> Score:
        if self.score is None:
            self.score = self._rollout.score(answer)
        return self.score
