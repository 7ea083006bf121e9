"""Keeping a recording on disk as it grows.

Each call is appended to FILE.journal as one line, unbuffered, so a crash loses at most the line being written. FILE
itself appears in one step when the recording ends, and only then is the journal removed. A recording that extends a
capture starts with that capture, on one line.
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any, BinaryIO

from soundstage._captures.live_calls import har_creator
from soundstage._files import require_replaceable, write_whole
from soundstage.errors import SoundstageError

_FORMAT = 1
_OWNER_ONLY = 0o600  # A raw recording holds live credentials.


def journal_path(output: Path) -> Path:
    return output.parent / f"{output.name}.journal"


class Journal:
    def __init__(self, output: Path, earlier: dict[str, Any] | None = None) -> None:
        """`earlier` is the `log` of a HAR document, whose entries come first."""
        self.output = output
        self._path = journal_path(output)
        if output.is_dir():
            raise SoundstageError(f"{output} is a folder.", "Name the file to write, such as -o app.har.")
        try:
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_EXCL, _OWNER_ONLY)
        except FileExistsError:
            raise SoundstageError(
                f"{self._path} holds a recording that is still running, or that did not end cleanly.",
                "Record to another file, or save that one by running `soundstage record --recover` with the same -o.",
            ) from None
        except OSError as error:
            raise _unwritable(self._path, error, "Name a file in a folder that exists and is writable.") from error
        self._file = os.fdopen(descriptor, "r+b", buffering=0)
        _lock(self._file, self._path)
        self.append({"soundstage_journal": _FORMAT} | ({"earlier": earlier} if earlier else {}))

    def append(self, entry: dict[str, Any]) -> None:
        line = memoryview(_line(entry) + b"\n")
        try:
            while line:
                line = line[self._file.write(line) or 0 :]
        except OSError as error:
            remedy = "Make room, then save the calls so far with `soundstage record --recover` and the same -o."
            raise _unwritable(self._path, error, remedy) from error

    def finish(self, *, even_if_empty: bool) -> int:
        """Write the HAR file and give its number of new calls. An empty recording never replaces an older file."""
        with self._file:
            earlier, entries = _contents(self._path)
            if entries or (even_if_empty and (earlier or not self.output.exists())):
                _write_har(self.output, earlier, entries)
        self._path.unlink()
        return len(entries)


def recover(output: Path, *, force: bool = False) -> int:
    """Write the HAR file from the journal that a crash left behind, and give its number of calls."""
    path = journal_path(output)
    try:
        with path.open("rb") as file:
            _lock(file, path)
            earlier, entries = _contents(path)
            if entries and not earlier:
                require_replaceable(output, force=force)
            if entries or not output.exists():
                _write_har(output, earlier, entries)
        path.unlink()
    except FileNotFoundError:
        raise SoundstageError(
            f"There is nothing to recover: {path} does not exist.", "Give the same -o FILE as the recording that ended."
        ) from None
    except OSError as error:
        raise _unwritable(path, error, "Check that the journal and its folder are yours.") from error
    return len(earlier.get("entries", ())) + len(entries)


def _contents(path: Path) -> tuple[dict[str, Any], list[bytes]]:
    """The earlier capture, and the whole lines in order of start. Calls are appended as they end."""
    earlier: dict[str, Any] = {}
    dated = []
    with path.open("rb") as file:
        for line in file:
            match _parsed(line):
                case {"soundstage_journal": int(version)} if version > _FORMAT:
                    raise SoundstageError(f"{path} was written by a newer Soundstage.", "Upgrade Soundstage.")
                case {"soundstage_journal": _, "earlier": {"entries": list()} as log}:
                    earlier = log
                case {"startedDateTime": str(started)}:
                    dated.append((started, line.rstrip()))
    return earlier, [line for _, line in sorted(dated, key=lambda pair: pair[0])]


def _line(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _write_har(output: Path, earlier: dict[str, Any], entries: list[bytes]) -> None:
    log = {"version": "1.2", "creator": har_creator()} | earlier
    entries = [*map(_line, log.pop("entries", ())), *entries]
    opening = f'{{"log":{_line(log).decode()[:-1]},"entries":[\n'
    try:
        write_whole(output, b"".join((opening.encode(), b",\n".join(entries), b"\n]}}\n")), private=True)
    except SoundstageError as error:
        remedy = f"The calls are safe in {journal_path(output)}. Mend that, then run `soundstage record --recover`."
        raise SoundstageError(error.message, remedy, error.code) from error


def _lock(file: BinaryIO, path: Path) -> None:
    """Tell a running recording from a crashed one: the lock ends with its process."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SoundstageError(f"The recording in {path} is still running.", "End it with Ctrl-C.") from None
        except OSError:
            pass  # Some network file systems have no locks.


def _unwritable(path: Path, error: OSError, remedy: str) -> SoundstageError:
    denied = isinstance(error, PermissionError)
    message = f"Cannot write {path}: {error.strerror}."
    return SoundstageError(message, remedy, "access_denied" if denied else "artifact_operation_failed")
