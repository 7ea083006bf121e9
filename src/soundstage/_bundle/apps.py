"""The app in a bundle: its files, and the two that `check` computes from them and the recordings."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

import msgspec

from soundstage import _limits
from soundstage._app.program import Program, StartData, ToolData
from soundstage._bundle import layout
from soundstage._files import write_whole
from soundstage._json import decimal_of
from soundstage._rules.files import laid_out
from soundstage.errors import SoundstageError

FORMAT_VERSION = 1


class _Computed(msgspec.Struct):
    format: str
    version: int
    computed_from: str


class _Start(_Computed):
    start: StartData


class _Tools(_Computed):
    tools: dict[str, ToolData]


def files_of(folder: Path) -> list[Path]:
    """Of the app in an environment's folder. Empty when it has none."""
    root = folder / layout.APP
    found = (path for path in sorted(root.rglob("*")) if path.is_file())
    own = [
        path
        for path in found
        if not any(part.startswith((".", "__pycache__")) for part in path.relative_to(root).parts)
    ]
    return own if any(path.suffix == ".py" for path in own) else []


def read_program(folder: Path, *, afresh: bool = False) -> Program:
    """Its start is None if the files or the recordings have changed since that was computed, or with `afresh`."""
    paths, root = files_of(folder), folder / layout.APP
    if sum(path.stat().st_size for path in paths) > _limits.limit("file_bytes"):
        raise _limits.exceeded("file_bytes", str(root))
    files = {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}
    program = Program(files, folder=str(root.absolute()))
    if not afresh:
        start, tools = _read(folder / layout.START, _Start), _read(folder / layout.TOOLS, _Tools)
        if start and tools and start.computed_from == tools.computed_from == _inputs(folder, program):
            program.start, program.tools = start.start, tools.tools
    return program


def save_computed(folder: Path, program: Program) -> None:
    for name, content in _computed_files(program, _inputs(folder, program)).items():
        if not (folder / name).is_file() or (folder / name).read_bytes() != content:
            write_whole(folder / name, content)


def program_files(program: Program) -> dict[str, bytes]:
    """What `read_program` needs in a folder that has no recordings."""
    own = {f"{layout.APP}/{name}": content for name, content in program.files.items()}
    return own | _computed_files(program, _inputs(None, program))


def _computed_files(program: Program, inputs: str) -> dict[str, bytes]:
    assert program.start is not None
    start = _Start("soundstage-start", FORMAT_VERSION, inputs, program.start)
    tools = _Tools("soundstage-tools", FORMAT_VERSION, inputs, program.tools)
    return {layout.START: laid_out(start), layout.TOOLS: laid_out(tools)}


def _inputs(folder: Path | None, program: Program) -> str:
    """A run is only ever added to, so its size stands for it."""
    runs = [(path.name, path.stat().st_size) for path in sorted(folder.glob(f"{layout.RUNS}/[!.]*"))] if folder else []
    return hashlib.sha256(json.dumps([program.digest, runs]).encode()).hexdigest()[:32]


def _read(path: Path, kind: type[Any]) -> Any:
    if not path.is_file():
        return None
    try:
        document = json.loads(path.read_bytes(), parse_float=decimal_of)
        if document["version"] > FORMAT_VERSION:
            message = f"{path} has format {document['version']}, and this Soundstage reads up to {FORMAT_VERSION}."
            raise SoundstageError(message, "Upgrade Soundstage.", "unsupported_target")
        return msgspec.convert(document, kind)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        remedy = "Run `soundstage check`, which computes it again."
        raise SoundstageError(
            f"The bundle is damaged: {path} is not whole.", remedy, "artifact_integrity_mismatch"
        ) from error
