"""Reading a regular file that stays the same from the first byte to the last."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from typing import IO

from soundstage._captures.problems import OPERATION, invalid_input
from soundstage._limits import limit, setting
from soundstage.errors import SoundstageError

# Without O_NONBLOCK, opening a named pipe would wait for a writer.
_FLAGS = os.O_RDONLY | sum(getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


@contextlib.contextmanager
def stable_file(path: str) -> Iterator[IO[bytes]]:
    """Open `path`. If it changed or was replaced by the end of the block, that is the error, whatever else failed."""
    try:
        _require_regular(path, os.lstat(path))
        with open(os.open(path, _FLAGS), "rb") as file:
            before = os.fstat(file.fileno())
            _require_regular(path, before)
            try:
                yield file
            except SoundstageError:
                _require_unchanged(path, file, before)
                raise
            _require_unchanged(path, file, before)
    except OSError as error:
        raise unreadable(path, error) from error


def require_path(path: str) -> None:
    """Refuse what the operating system could not take as a file name."""
    try:
        usable = bool(path) and b"\0" not in os.fsencode(path)
    except UnicodeEncodeError:
        usable = False
    if not usable:
        raise _refusal("The path is empty, or holds a character that no file name can.", "Give the path of a file.")


def unreadable(path: str, error: OSError) -> SoundstageError:
    if isinstance(error, PermissionError):
        return SoundstageError(
            f"Cannot read {path}: permission denied.",
            "Give this user read access to the file and to the folders above it, or use a copy.",
            "access_denied",
            {"operation": OPERATION, "path": path, "system_code": errno.errorcode.get(error.errno or errno.EACCES)},
        )
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return _refusal(f"There is no file at {path}.", "Check the path.")
    return _refusal(f"Cannot read {path}: {error.strerror or error}.", "Give the path of a readable file.")


def too_large(what: str) -> SoundstageError:
    maximum = limit("file_bytes")
    return invalid_input(
        ["capture_path"],
        "out_of_range",
        f"{what} passes the limit of {maximum:,} bytes for one file.",
        f"Use a smaller file, or raise {setting('file_bytes')}.",
        maximum=maximum,
    )


def _require_regular(path: str, status: os.stat_result) -> None:
    # A shell names a pipe by a link, as in /dev/stdin, and that link points to no file.
    if stat.S_ISLNK(status.st_mode) and not _leads_to_pipe(path):
        raise _refusal(f"{path} is a symbolic link.", "Give the path of the file that it points to.")
    if stat.S_ISDIR(status.st_mode):
        raise _refusal(f"{path} is a folder, not a file.", "Give the path of a capture file.")
    if not stat.S_ISREG(status.st_mode):
        raise _refusal(f"{path} is not a regular file.", "Save the capture to a file, and give its path.")
    if status.st_size > limit("file_bytes"):
        raise too_large(path)


def _leads_to_pipe(path: str) -> bool:
    try:
        return stat.S_ISFIFO(os.stat(path).st_mode)
    except OSError:
        return False


def _require_unchanged(path: str, file: IO[bytes], before: os.stat_result) -> None:
    try:
        replaced = not os.path.samestat(before, os.lstat(path))
    except OSError:
        replaced = True
    if replaced or _version(before) != _version(os.fstat(file.fileno())):
        reason = "was replaced or removed" if replaced else "changed"
        raise SoundstageError(
            f"{path} {reason} while it was being read.",
            "Wait until its writer has finished, then try again.",
            "artifact_changed",
            {"operation": OPERATION, "path": path, "reason": reason},
        )


def _version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _refusal(message: str, remedy: str) -> SoundstageError:
    return invalid_input(["capture_path"], "invalid_value", message, remedy)
