"""Tasks as files of a bundle: the task file that `serve` reads, and for AgentEnv each task's steps and verifier."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from importlib import resources
from itertools import islice
from typing import Any

from soundstage._rules.model import Model
from soundstage._rules.world import DraftWorld
from soundstage._tasks import files
from soundstage._tasks.advice import shortfall
from soundstage._tasks.api import stream
from soundstage._tasks.task import Task

_NO_CHECKS = 'json.loads("[]")'
# AgentEnv's stock agent. `agent-env run` lets its user choose another.
_AGENT = "claude-code"


def bundle_files(model: Model, count: int, env_name: str) -> dict[str, bytes]:
    """Each file's content, by its path from the bundle's root."""
    tasks = list(islice(stream(DraftWorld(model)), min(count, 10**9)))
    made = {_task_file(env_name): files.dump(tasks)} if tasks else {}
    for task in tasks:
        made[f"tasks/{task.id}.json"] = json.dumps(_steps(task, env_name), indent=2).encode() + b"\n"
        made[f"artifacts/verify_{task.id}/verify.py"] = verifier_source(task).encode()
    for split in ("train", "test"):
        if ids := [task.id for task in tasks if task.split == split]:
            made[f"evals/{split}.toml"] = f"tasks = {json.dumps(ids, indent=4)}\n".encode()
    return made


def notices(model: Model, count: int | None, env_name: str, made: Mapping[str, bytes]) -> Iterator[dict[str, Any]]:
    """The build's warning, when it holds fewer tasks than were asked for."""
    given = made.get(_task_file(env_name), b"").count(b"\n")
    if count and given < count:
        yield {"code": "too-few-tasks", "message": shortfall(DraftWorld(model), given, count), "pointers": []}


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


def _task_file(env_name: str) -> str:
    return f"envs/{env_name}/tasks.jsonl"


def _steps(task: Task, env_name: str) -> list[dict[str, Any]]:
    verifier = {"file_artifact_id": f"verify_{task.id}", "verifier_id": task.id, "prompt_id": task.id}
    return [
        {"id": "deploy", "type": "deploy_env", "env_id": env_name},
        {"id": "agent", "type": "deploy_agent", "a2a_agent_id": _AGENT, "env_ids": [env_name]},
        {"id": "ask", "type": "prompt_agent", "prompt_id": task.id, "prompt": task.prompt},
        {"id": "verify", "type": "env_outcome_verifier", "env_id": env_name, **verifier},
    ]
