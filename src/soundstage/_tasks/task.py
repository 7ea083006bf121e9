"""A task: what to ask, how to do it, and how to tell that it was done."""

from __future__ import annotations

import copy
from dataclasses import asdict, dataclass, field
from typing import Any

from soundstage._runtime.episode import Episode
from soundstage._runtime.world import World
from soundstage._tasks.bookkeeping import bystanders
from soundstage._tasks.judging import is_masked, judge
from soundstage.errors import SoundstageError

FORMAT = "soundstage-task"
FORMAT_VERSION = 2


@dataclass(frozen=True, slots=True)
class Step:
    """One call of a reference solution: `episode.call(step.tool, step.arguments)`."""

    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class CheckResult:
    id: str
    passed: bool
    description: str
    # Why it failed. It never tells the expected answer.
    reason: str | None


@dataclass(frozen=True, slots=True)
class Score:
    """`reward` is 1.0 when every check passed, and otherwise 0.0. `refusals` counts the episode's refused calls."""

    reward: float
    checks: list[CheckResult]
    refusals: int
    # The rollout met a refusal, so its reward says nothing of the policy. One that did damage is never masked.
    masked: bool = False

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, slots=True, kw_only=True)
class Task:
    """Show an agent the `prompt` and the tools. `solution`, `answer` and `checks` give the task away."""

    id: str
    prompt: str
    # lookup, count, compare, create, change, link, delete or chain. A written family's tasks have its name.
    kind: str
    # easy, medium or hard.
    difficulty: str
    # train or test.
    split: str
    # The names of the tools that the solution calls.
    tools: list[str]
    solution: list[Step] = field(repr=False)
    # None unless the prompt asks a question, or must be declined: then it is a reply that does so.
    answer: Any = field(repr=False)
    checks: list[dict[str, Any]] = field(repr=False)
    # The entities that the task is about, each as "type/key". No two splits share one.
    targets: list[str] = field(repr=False)
    # Those of the task's episodes.
    seed: int = field(default=0, repr=False)
    vary: bool = field(default=False, repr=False)
    # The function or the generator's recipe that made it.
    family: str = field(default="", repr=False)
    # Its solution has had the same effect and answers on the real application.
    verified: bool = field(default=False, repr=False)
    _world: World = field(repr=False, compare=False)

    def __hash__(self) -> int:
        return hash(self.id)

    def episode(self, *, base_url: str | None = None) -> Episode:
        """A fresh episode in the state that the task starts from."""
        start = self._world.varied(self.seed) if self.vary else None
        return Episode(self._world, self.seed, base_url and base_url.rstrip("/"), start)

    def score(self, episode: Episode, answer: Any = None) -> Score:
        """Judge the episode's state and the agent's final reply. The episode is left as it is."""
        self._require_own(episode)
        outcome = outcome_of(episode)
        judged = judge(self.checks, outcome, answer)
        if not all(each["passed"] for each in judged) and (excused := bystanders(episode, outcome)):
            asked = {(each["type"], str(each["key"])) for each in self.checks if "key" in each}
            outcome["changed"] = [
                each for each in outcome["changed"] if (each["type"], each["key"]) not in excused - asked
            ]
            judged = judge(self.checks, outcome, answer)
        masked = is_masked(self.checks, judged, episode.refusals)
        results = [CheckResult(**each) for each in judged]
        return Score(float(all(each.passed for each in results)), results, episode.refusals, masked)

    def to_json(self) -> dict[str, Any]:
        """One line of a task file."""
        head = {"format": FORMAT, "version": FORMAT_VERSION, "model": self._world.model_id}
        about = (
            "id",
            "prompt",
            "kind",
            "difficulty",
            "split",
            "family",
            "verified",
            "targets",
            "tools",
            "seed",
            "vary",
        )
        steps = [{"tool": step.tool, "arguments": step.arguments} for step in self.solution]
        return copy.deepcopy(
            {**head, **{name: getattr(self, name) for name in (*about, "answer", "checks")}, "solution": steps}
        )

    def _require_own(self, episode: Episode) -> None:
        remedy = "Score an episode that `task.episode()` started."
        if not isinstance(episode, Episode):
            raise SoundstageError(f"A task scores an episode, not a {type(episode).__name__}.", remedy)
        if episode._world is not self._world and episode._world.model_id != self._world.model_id:
            raise SoundstageError(f"The task {self.id} belongs to another model than the episode does.", remedy)
        varied = episode._start is not episode._world.start
        if varied != self.vary or (varied and episode._seed != self.seed):
            raise SoundstageError(f"The episode did not start from the state of the task {self.id}.", remedy)


def outcome_of(episode: Episode) -> dict[str, Any]:
    """The diff, the count of refusals, and whether any entity was written: a write that was undone leaves no diff."""
    tables = episode._world.tables
    written = any(rows and not tables[name].is_hidden for name, rows in episode._store.changed.items())
    written = written and bool(episode._store.counters.get("clock"))
    return {**episode.diff(), "written": written, "refusals": episode.refusals}
