"""Writing a file whole or not at all, and never over one that matters."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from soundstage.errors import SoundstageError

_TELLING_BYTES = 64 * 1024
_OR_FORCE = "Name another file, or replace it with --force."


def create(path: Path, *, private: bool = False) -> BinaryIO:
    """A new file. A `private` one may hold a secret, so from its first byte only its owner can read it."""
    return open(path, "xb", opener=owner_only if private else None)


def owner_only(path: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags, 0o600)


def is_private(path: Path) -> bool:
    return os.path.exists(path) and not path.stat().st_mode & 0o077


def write_whole(path: Path, content: bytes | Iterable[bytes], *, private: bool = False) -> None:
    """Replace `path` in one step, so that a kill or a full disk leaves the old file or the whole new one."""
    partial = path.parent / f".{path.name}.{os.getpid()}.partial"
    try:
        partial.unlink(missing_ok=True)
        with create(partial, private=private) as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise SoundstageError(
            f"Cannot write {path}: {error.strerror}.",
            "Name a file in a folder that exists, that you may write to and that has room.",
            "access_denied" if isinstance(error, PermissionError) else "artifact_operation_failed",
        ) from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def require_replaceable(path: Path, *, force: bool, own: re.Pattern[bytes] | None = None) -> None:
    """Refuse to write over what a person may have no other copy of.

    `own` matches the start of a file of the kind that is about to be written. Recordings have none.
    """
    if not os.path.exists(path):
        return
    if not os.path.isfile(path):
        raise SoundstageError(f"{path} is not a regular file, so it cannot be replaced.", "Name another file.")
    if force:
        return
    try:
        with path.open("rb") as file:
            start = file.read(_TELLING_BYTES)
    except OSError as error:
        raise SoundstageError(f"{path} exists, and cannot be read: {error.strerror}.", _OR_FORCE) from error
    if start and not (own and own.match(start)):
        what = "is another kind of file than this command writes" if own else "exists already"
        raise SoundstageError(f"{path} {what}, and would be lost.", _OR_FORCE)
