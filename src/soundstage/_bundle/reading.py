"""Opening a bundle, given its root or its `envs/NAME` folder. A damaged one is refused by the damaged file's name."""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jiter
import msgspec

from soundstage import _limits
from soundstage._bundle import layout
from soundstage._evidence.envelope import authenticate
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._captures.exchange import Exchange
    from soundstage._captures.runs import Run
    from soundstage._rules.model import Model

_Folder = str | os.PathLike[str]
# The index is as untrusted as the rest: a name in it must stay inside the folder.
_INNER_PATH = re.compile(r"(?:\w[\w.+-]*/)?\w[\w.+-]*", re.ASCII)
_PARSED_WHOLE = 64 * 1024 * 1024


class Seal(msgspec.Struct):
    bytes: int
    sha256: str


class Index(msgspec.Struct):
    format: str
    version: int
    name: str
    recordings: list[str]
    sealed: dict[str, Seal]


def is_bundle(path: _Folder) -> bool:
    """Whether to read `path` as a bundle. No capture is a folder, so any folder is; the reader says what it lacks."""
    return os.path.isdir(path)


def read_model(directory: _Folder, name: str = layout.MODEL) -> Model:
    """The model as it stands, edits included, once every other data file has proved whole."""
    from soundstage._rules.opening import open_model

    folder = environment_folder(directory)
    checked_index(folder)
    return open_model(_read(folder / name), str(folder / name))


def read_learned_model(directory: _Folder) -> Model:
    return read_model(directory, layout.LEARNED)


def read_recordings(directory: _Folder) -> list[list[Exchange]]:
    from soundstage._captures.exchanges import exchanges_of

    return [exchanges_of(evidence) for evidence in read_evidence(directory)]


def read_runs(directory: _Folder) -> list[Run]:
    """The user's recordings, each following the one before, and then every live run."""
    from soundstage._captures import runs

    folder, own = environment_folder(directory), list["Run"]()
    first = runs.ELSEWHERE if (folder / layout.SURVEY_IS_START).exists() else None
    for number, exchanges in enumerate(read_recordings(folder), 1):
        own.append(runs.Run(f"recording-{number}", "recording", exchanges, own[-1].name if own else first))
    return [*own, *runs.read_runs(folder / layout.RUNS)]


def read_evidence(directory: _Folder) -> list[dict[str, Any]]:
    from soundstage._captures.sources import open_evidence

    folder = environment_folder(directory)
    return [_quickly_parsed(folder / name) or open_evidence(folder / name) for name in checked_index(folder).recordings]


def _quickly_parsed(path: Path) -> dict[str, Any] | None:
    """None leaves the file to the streaming reader, which needs less memory and says what is wrong with one."""
    if path.stat().st_size > min(_PARSED_WHOLE, _limits.limit("file_bytes")):
        return None
    try:
        return authenticate(jiter.from_json(_read(path), allow_inf_nan=False, catch_duplicate_keys=True))
    except (ValueError, SoundstageError):
        return None


def tasks_path(directory: _Folder) -> Path | None:
    path = environment_folder(directory) / layout.TASKS
    return path if path.exists() else None


def environment_folder(directory: _Folder) -> Path:
    root = Path(directory)
    try:
        if _is_environment(root):
            return root
        children = (root / layout.ENVS).iterdir() if (root / layout.ENVS).is_dir() else ()
        found = sorted(child for child in children if _is_environment(child))
    except OSError as error:
        raise _unreadable(root, error) from error
    if len(found) > 1:
        raise SoundstageError(f"{root} holds {len(found)} environments.", f"Name one of them, such as {found[0]}.")
    if not found:
        raise SoundstageError(
            f"{root} is not a bundle: it has no {layout.ENVS}/NAME/{layout.INDEX}.",
            "Name a capture file, or a folder that `soundstage build` wrote.",
        )
    return found[0]


def holds_environment(folder: Path) -> bool:
    return (folder / layout.INDEX).is_file() or any(folder.glob(f"{layout.ENVS}/*/{layout.INDEX}"))


def _is_environment(folder: Path) -> bool:
    # Either will do, so that the loss of the other is reported as damage.
    return (folder / layout.INDEX).exists() or ((folder / layout.MODEL).exists() and (folder / "env.toml").exists())


def checked_index(folder: Path) -> Index:
    index = _read_index(folder / layout.INDEX)
    for name, seal in index.sealed.items():
        path = folder / name
        _require_file(path)
        try:
            with path.open("rb") as file:
                size = os.fstat(file.fileno()).st_size
                whole = size == seal.bytes and hashlib.file_digest(file, "sha256").hexdigest() == seal.sha256
        except OSError as error:
            raise _unreadable(path, error) from error
        if not whole:
            raise _damaged(path, f"is not the file that {layout.INDEX} describes")
    return index


def _read_index(path: Path) -> Index:
    try:
        document = msgspec.json.decode(_read(path).removeprefix(b"\xef\xbb\xbf"), type=dict)
        version = document.get("version")
        if document.get("format") == layout.FORMAT and isinstance(version, int) and version > layout.APP_VERSION:
            raise SoundstageError(
                f"{path} has bundle format {version}, and this Soundstage reads up to {layout.APP_VERSION}.",
                f"Upgrade Soundstage. The version that built the bundle is in {path.parent / layout.PACKAGE}.",
                "unsupported_target",
            )
        index = msgspec.convert(document, Index)
    except (ValueError, RecursionError) as error:
        raise _damaged(path, "is not a whole bundle index") from error
    is_sound = index.format == layout.FORMAT and index.recordings and index.sealed.keys() >= set(index.recordings)
    if not (is_sound and all(_INNER_PATH.fullmatch(name) for name in index.sealed)):
        raise _damaged(path, "is not a whole bundle index")
    return index


def _read(path: Path) -> bytes:
    _require_file(path)
    try:
        if path.stat().st_size > _limits.limit("file_bytes"):
            raise _limits.exceeded("file_bytes", str(path))
        return path.read_bytes()
    except OSError as error:
        raise _unreadable(path, error) from error


def _require_file(path: Path) -> None:
    if not os.path.isfile(path):
        raise _damaged(path, "is missing")


def _damaged(path: Path, why: str) -> SoundstageError:
    return SoundstageError(
        f"The bundle is damaged: {path} {why}.",
        f"Restore that file or build the bundle again. Of its data files, only {layout.MODEL} is for editing.",
        "artifact_integrity_mismatch",
        {"path": str(path)},
    )


def _unreadable(path: Path, error: OSError) -> SoundstageError:
    code: Any = "access_denied" if isinstance(error, PermissionError) else "artifact_operation_failed"
    return SoundstageError(
        f"Cannot read {path}: {error.strerror}.", "Check its permissions.", code, {"path": str(path)}
    )
