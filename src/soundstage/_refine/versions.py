"""Copies of what an author edits, so that no round of an agent can lose anything."""

from __future__ import annotations

import shutil
from pathlib import Path

from soundstage._bundle import layout
from soundstage._files import write_whole
from soundstage._refine.preparing import root_of

FOLDER = "versions"

# By path from the environment's folder.
Version = dict[str, bytes]


def current(folder: Path) -> Version:
    paths = [folder / layout.MODEL, *sorted((folder / layout.APP).rglob("*"))]
    own = (path for path in paths if path.is_file() and not _is_ours(path.relative_to(folder)))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in own}


def save(folder: Path, version: Version, label: str) -> Path:
    """Where it is kept. A version that is already there is not copied again."""
    home = root_of(folder) / FOLDER
    earlier = sorted(path for path in home.glob("[0-9]*") if path.is_dir())
    if same := next((path for path in reversed(earlier) if current(path) == version), None):
        return same
    numbers = (int(path.name.partition("-")[0]) for path in earlier if path.name.partition("-")[0].isdecimal())
    place, partial = home / f"{max(numbers, default=0) + 1:03}-{label}", home / ".partial"
    shutil.rmtree(partial, ignore_errors=True)
    _write(partial, version)
    return partial.rename(place)


def restore(folder: Path, version: Version) -> None:
    """What it replaces is saved, since a person may be editing too."""
    save(folder, now := current(folder), "edited")
    for name in now.keys() - version.keys():
        (folder / name).unlink()
    _write(folder, {name: content for name, content in version.items() if now.get(name) != content})


def _write(folder: Path, files: Version) -> None:
    for name, content in files.items():
        shutil.rmtree(folder / name, ignore_errors=True)  # A folder may have taken the file's name.
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_whole(folder / name, content)


def _is_ours(path: Path) -> bool:
    return any(part.startswith((".", "__pycache__")) for part in path.parts)
