"""Making a bundle one that may hold an app."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

import msgspec

from soundstage._bundle import layout, package, reading
from soundstage._files import write_whole


def admit_app(folder: Path) -> None:
    index = reading.checked_index(folder)
    # A bundle that is kept in version control may have left its package out.
    has_package = any(name.startswith(f"{layout.PACKAGE}/") for name in index.sealed)
    if has_package and index.version >= layout.APP_VERSION:
        return
    # Only releases that could not run an app wrote model format 1, and the bundle carries one of those.
    if not has_package or reading.read_learned_model(folder).version == 1:
        _carry_this_release(folder, index)
    index.version = layout.APP_VERSION
    _write_index(folder, index)


def _carry_this_release(folder: Path, index: reading.Index) -> None:
    """The package is unsealed while it is replaced, so a bundle that is stopped on the way still opens."""
    old = [name for name in index.sealed if name.startswith(f"{layout.PACKAGE}/")]
    index.sealed = {name: seal for name, seal in index.sealed.items() if name not in old}
    _write_index(folder, index)
    carried = package.installed()
    name = f"{layout.PACKAGE}/{carried.file_name}"
    (folder / layout.PACKAGE).mkdir(exist_ok=True)
    write_whole(folder / name, carried.content)
    index.sealed[name] = reading.Seal(len(carried.content), hashlib.sha256(carried.content).hexdigest())
    if (dockerfile := folder / "Dockerfile").is_file():
        recipe = dockerfile.read_bytes().replace(b" serve . --name", b" serve . --trust-code --name")
        write_whole(dockerfile, recipe.replace(old[0].encode(), name.encode()) if old else recipe)


def _write_index(folder: Path, index: reading.Index) -> None:
    write_whole(folder / layout.INDEX, json.dumps(msgspec.to_builtins(index), indent=2).encode() + b"\n")
