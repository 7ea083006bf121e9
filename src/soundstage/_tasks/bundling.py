"""Tasks as files of a bundle: the task file that `serve` reads, and for AgentEnv each task's steps and verifier."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from importlib import resources
from itertools import islice
from typing import Any

from soundstage._tasks import files
from soundstage._tasks.api import HasWorld, stream
from soundstage._tasks.task import Task

_NO_CHECKS = 'json.loads("[]")'
# AgentEnv's stock agent. `agent-env run` lets its user choose another.
_AGENT = "claude-code"


def bundled(stage: HasWorld, count: int, env_name: str) -> tuple[dict[str, bytes], list[dict[str, Any]]]:
    """Each file's content by its path from the bundle's root, and a warning if there are too few tasks."""
    drawing, drawn = stream(stage)
    tasks = list(islice(drawn, min(count, 10**9)))
    made = {f"envs/{env_name}/tasks.jsonl": files.dump(tasks)} if tasks else {}
    warning = {"code": "too-few-tasks", "message": drawing.shortfall(len(tasks), count), "pointers": []}
    return made | agentenv_files(tasks, env_name), [warning] * (len(tasks) < count)


def agentenv_files(tasks: Sequence[Task], env_name: str) -> dict[str, bytes]:
    made = {}
    for task in tasks:
        made[f"tasks/{task.id}.json"] = json.dumps(_steps(task, env_name), indent=2).encode() + b"\n"
        made[f"artifacts/verify_{task.id}/verify.py"] = verifier_source(task).encode()
    return made | _evals(tasks)


def _evals(tasks: Sequence[Task]) -> dict[str, bytes]:
    splits = {split: [task.id for task in tasks if task.split == split] for split in ("train", "test")}
    return {
        f"evals/{name}.toml": f"tasks = {json.dumps(ids, indent=4)}\n".encode() for name, ids in splits.items() if ids
    }


def verifier_source(task: Task) -> str:
    """Python that needs only the standard library. Recorded text enters it once, as an ASCII string literal."""
    package = resources.files(__package__)
    parts = (package.joinpath(f"{name}.py").read_text("utf-8") for name in ("answers", "judging", "verifier"))
    source = "\n\n".join(
        re.sub(r'\A""".*?"""\n+|^from soundstage\.[^\n]*\n', "", part, flags=re.S | re.M) for part in parts
    )
    head = (
        f'"""The verifier of the task {task.id}, written by Soundstage. CHECKS, near the end, is what it tests."""\n\n'
    )
    return head + source.replace(_NO_CHECKS, f"json.loads({json.dumps(task.checks)!a})")


def _steps(task: Task, env_name: str) -> list[dict[str, Any]]:
    verifier = {"file_artifact_id": f"verify_{task.id}", "verifier_id": task.id, "prompt_id": task.id}
    return [
        {"id": "deploy", "type": "deploy_env", "env_id": env_name},
        {"id": "agent", "type": "deploy_agent", "a2a_agent_id": _AGENT, "env_ids": [env_name]},
        {"id": "ask", "type": "prompt_agent", "prompt_id": task.id, "prompt": task.prompt},
        {"id": "verify", "type": "env_outcome_verifier", "env_id": env_name, **verifier},
    ]
