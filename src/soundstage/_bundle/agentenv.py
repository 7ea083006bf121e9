"""Keeping a bundle's files for AgentEnv true when its app or its tasks change."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from soundstage._bundle import layout
from soundstage._files import write_whole
from soundstage._runtime.episode import Episode
from soundstage._runtime.tools import tool_of
from soundstage._runtime.world import World
from soundstage._tasks import bundling, files
from soundstage._tasks.task import Task
from soundstage.errors import SoundstageError

_READ_LINE = re.compile(rb"^READ: Any = json\.loads\(.*\)$", re.MULTILINE)


def smoke_read(world: World) -> dict[str, Any] | None:
    """The `tool` and `status` of a read that the smoke task can make with no arguments."""
    for endpoint in world.endpoints.values():
        if endpoint.is_tool and not endpoint.writes and not tool_of(endpoint).input_schema.get("required"):
            with contextlib.suppress(SoundstageError):  # `check` tells of a handler that crashes.
                if (status := Episode(world).call(endpoint.name, {}).status) < 300:
                    return {"tool": endpoint.name, "status": status}
    return None


def update_smoke_read(folder: Path, world: World) -> None:
    """An app names its own tools."""
    path = folder.absolute().parent.parent / f"artifacts/check_{folder.absolute().name}/verify.py"
    if path.is_file():
        before, line = path.read_bytes(), f"READ: Any = json.loads({json.dumps(smoke_read(world))!a})".encode()
        if (after := _READ_LINE.sub(lambda _: line, before, count=1)) != before:
            write_whole(path, after)


def store_tasks(folder: Path, tasks: Sequence[Task]) -> None:
    """Make these the bundle's own tasks. Only the files that Soundstage wrote for others are removed."""
    folder = folder.absolute()
    write_whole(folder / layout.TASKS, files.dump(tasks)) if tasks else (folder / layout.TASKS).unlink(missing_ok=True)
    root = folder.parent.parent
    if folder.parent.name != layout.ENVS or not (root / "tasks").is_dir():
        return
    # AgentEnv plays in the default episode, which is not varied.
    made = bundling.agentenv_files([each for each in tasks if not each.vary], folder.name)
    for name, content in made.items():
        if not (root / name).is_file() or (root / name).read_bytes() != content:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            write_whole(root / name, content)
    for path in root.glob("artifacts/verify_*/verify.py"):
        if path.relative_to(root).as_posix() not in made and b"written by Soundstage" in path.read_bytes()[:300]:
            (root / f"tasks/{path.parent.name.removeprefix('verify_')}.json").unlink(missing_ok=True)
            path.unlink()
            with contextlib.suppress(OSError):  # Someone keeps more there.
                path.parent.rmdir()
    for name in {"evals/train.toml", "evals/test.toml"} - made.keys():
        (root / name).unlink(missing_ok=True)
