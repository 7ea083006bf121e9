"""Writing a file whole or not at all."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from soundstage.errors import SoundstageError


def create(path: Path, *, private: bool = False) -> BinaryIO:
    """A new file. A `private` one may hold a secret, so from its first byte only its owner can read it."""
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if private else 0o666))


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
