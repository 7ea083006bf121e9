"""Tasks as a Harbor dataset: one folder each. Writing them needs no Harbor.

The agent's container is bare. The application and the task's checks are in a second one, which it reaches over MCP.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable
from importlib import resources
from pathlib import Path

from soundstage._app.world import AppWorld
from soundstage._bundle import apps, package, writing
from soundstage._rules.files import dump_model
from soundstage._rules.world import DraftWorld
from soundstage._runtime.world import World
from soundstage._tasks.answers import spoken
from soundstage._tasks.task import Task
from soundstage.adapters import _checks, _sidecar
from soundstage.adapters._rollout import SUBMIT_INSTRUCTIONS, SubmittedRollout
from soundstage.adapters._toolbox import MOST_TOOLS, SUBMIT, catalogue
from soundstage.errors import SoundstageError

__all__ = ["export"]

_URL = f"http://app:{_sidecar.PORT}"

_TASK_TOML = f"""\
schema_version = "1.4"

[task]
name = "soundstage/{{name}}"

[metadata]
{{metadata}}

[agent]
timeout_sec = 900.0

[verifier]
timeout_sec = 60.0

[[environment.mcp_servers]]
name = "app"
transport = "streamable-http"
url = "{_URL}/mcp"
"""

_COMPOSE = f"""\
services:
  main:
    depends_on:
      app:
        condition: service_healthy
  app:
    build:
      context: ./app
    healthcheck:
      test: ["CMD", "python3", "-c", "import socket; socket.create_connection(('127.0.0.1', {_sidecar.PORT}))"]
      interval: 1s
      retries: 60
"""

_MAIN_DOCKERFILE = "FROM python:3.13-slim\nWORKDIR /app\n"

# The package comes first, so that all the tasks share the layer that installs it.
_APP_DOCKERFILE = f"""\
FROM python:3.13-slim
WORKDIR /srv/environment
COPY package/ package/
RUN python3 -m pip install --no-cache-dir package/{{package}}
COPY . .
ENV MCP_HOST=0.0.0.0 MCP_PORT={_sidecar.PORT}
EXPOSE {_sidecar.PORT}
CMD ["python3", "-m", "soundstage.adapters._sidecar"]
"""

_SOLVE = f'#!/bin/sh\nexec python3 -I "$(dirname "$0")/client.py" solve {_URL} "$(dirname "$0")/calls.json"\n'
_TEST = f'#!/bin/sh\nexec python3 -I "$(dirname "$0")/client.py" score {_URL} /logs/verifier\n'


def export(
    tasks: Iterable[Task],
    directory: str | os.PathLike[str],
    *,
    max_tools: int = MOST_TOOLS,
    max_output_chars: int | None = None,
) -> list[Path]:
    """Write every task or none, into an absent or empty `directory`. Gives each task's folder."""
    known, root = _checks.by_id(tasks), Path(directory)
    writing.require_vacant(root)
    wheel = package.installed()
    client = resources.files(__package__).joinpath("_sidecar_client.py").read_bytes()
    shared = {
        "environment/Dockerfile": _MAIN_DOCKERFILE.encode(),
        "environment/docker-compose.yaml": _COMPOSE.encode(),
        "environment/app/Dockerfile": _APP_DOCKERFILE.format(package=wheel.file_name).encode(),
        f"environment/app/package/{wheel.file_name}": wheel.content,
        "solution/solve.sh": _SOLVE.encode(),
        "solution/client.py": client,
        "tests/test.sh": _TEST.encode(),
        "tests/client.py": client,
    }
    environments = {world: _environment_files(world) for world in {task._world for task in known.values()}}
    files: dict[str, bytes] = {}
    for task in known.values():
        SubmittedRollout(task, max_tools, max_output_chars)  # Limits that do not fit fail here, not in a container.
        own = {
            **environments[task._world],
            f"environment/app/{_sidecar.SETTINGS}": _settings(task, max_tools, max_output_chars),
            "instruction.md": _instruction(task),
            "task.toml": _task_toml(task),
            "solution/calls.json": _calls(task),
        }
        files |= {f"{_name(task)}/{path}": content for path, content in (shared | own).items()}
    writing.write_bundle(root, files, private=any(world.holds_secrets for world in environments))
    return [root / _name(task) for task in known.values()]


def _name(task: Task) -> str:
    """Harbor names a folder, an image and a package after this, and a person's task may have any id."""
    plain = re.sub(r"[^a-z0-9]+", "-", task.id.lower())[:60].strip("-")
    mark = hashlib.sha256(task.id.encode("utf-8", "replace")).hexdigest()[:8]
    return plain if plain and plain == task.id else f"{plain or 'task'}-{mark}"


def _environment_files(world: World) -> dict[str, bytes]:
    assert isinstance(world, DraftWorld)
    app = world if isinstance(world, AppWorld) else None
    if (app and app.overrides) or world.replay:
        raise SoundstageError(
            "A stage with overrides, or one that only replays, cannot be exported.",
            "Load it without them. Overrides can go in the bundle's app, which `soundstage refine` starts.",
        )
    files = {_sidecar.MODEL: dump_model(app.whole_model if app else world.model)}
    files |= apps.program_files(app.program) if app and app.program else {}
    return {f"environment/app/{name}": content for name, content in files.items()}


def _settings(task: Task, max_tools: int, max_output_chars: int | None) -> bytes:
    limits = {"max_tools": max_tools, "max_output_chars": max_output_chars}
    return json.dumps({"task": task.to_json(), "fill_gaps": task._world.fill_gaps, "limits": limits}, indent=2).encode()


def _instruction(task: Task) -> bytes:
    text = f"{SUBMIT_INSTRUCTIONS} The tools are those of the MCP server at {_URL}/mcp.\n\n{task.prompt}\n"
    return text.encode("utf-8", "replace")


def _task_toml(task: Task) -> bytes:
    about: dict[str, object] = {"id": task.id, "category": task.kind, "difficulty": task.difficulty}
    about |= {"split": task.split, "verified": task.verified}
    # A JSON string is a TOML string, but for DEL, which TOML wants escaped, and surrogates, which it does not.
    lines = "\n".join(f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in about.items())
    return _TASK_TOML.format(name=_name(task), metadata=lines.replace("\x7f", "\\u007f")).encode("utf-8", "replace")


def _calls(task: Task) -> bytes:
    tools = catalogue(task._world)
    calls = [{"name": tools[step.tool].name, "arguments": step.arguments} for step in task.solution]
    return json.dumps([*calls, {"name": SUBMIT, "arguments": {"answer": spoken(task.answer)}}], indent=2).encode()
