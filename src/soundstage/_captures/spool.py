"""Evidence too large to hold: its records wait in a nameless temporary file, as canonical JSON.

The id covers members that sort before `records` but are known only after the last one, so the records must be
kept somewhere. They are already rid of credentials and declared values when they get here.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from soundstage._captures.inspection import read_capture, record_bytes
from soundstage._captures.options import Options
from soundstage._captures.records import Record
from soundstage._evidence.envelope import Evidence, evidence_id, evidence_pieces
from soundstage.errors import SoundstageError

_BLOCK = 256 * 1024
_MOST_IN_MEMORY = 64 * 1024 * 1024


class Spool:
    """Bytes that wait to be saved: in memory while they are few, and otherwise in a nameless file of this user's."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._file, digest = tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY), hashlib.sha256()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        try:
            for piece in pieces:
                digest.update(view := memoryview(piece))
                for start in range(0, len(view), _BLOCK):
                    self._file.write(view[start : start + _BLOCK])
        except OSError as error:
            raise _no_room(error) from error
        self._size, self.sha256 = self._file.tell(), digest.hexdigest()

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(0)
        return iter(lambda: self._file.read(_BLOCK), b"")


class _Records:
    """The text between the brackets of `records`. Its latest block is in memory, and the rest in the file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._latest, self._separator = file, bytearray(), b""

    def add(self, text: bytes) -> None:
        self._latest += self._separator
        self._latest += text
        self._separator = b","
        if len(self._latest) < _BLOCK:
            return
        try:
            self._file.write(self._latest)
            self._file.flush()
        except OSError as error:
            raise _no_room(error) from error
        self._latest.clear()

    def blocks(self) -> Iterator[bytes]:
        self._file.seek(0)
        while block := self._file.read(_BLOCK):
            yield block
        yield bytes(self._latest)


@dataclass(frozen=True, slots=True)
class Spooled:
    # The Evidence with its true id, but an empty list of records.
    head: Evidence
    _records: _Records

    def pieces(self) -> Iterator[bytes]:
        """Joined, these are the `evidence_bytes` of the whole."""
        yield from evidence_pieces(self.head, self._records.blocks())
        yield b"\n"


@contextlib.contextmanager
def spool_capture(
    path: str | os.PathLike[str], options: Options, watch: Callable[[str, Record], None] | None = None
) -> Iterator[Spooled]:
    """`watch` is shown each selected record on its way past, with the name of the format."""
    with tempfile.SpooledTemporaryFile(_BLOCK) as file:
        records = _Records(file)

        def keep(format_name: str, record: Record) -> None:
            records.add(record_bytes(record, options))
            if watch:
                watch(format_name, record)

        head = read_capture(path, options, keep)
        head["evidence_id"] = evidence_id(head, records.blocks())
        yield Spooled(head, records)


def _no_room(error: OSError) -> SoundstageError:
    return SoundstageError(
        f"Cannot write a temporary file: {error.strerror}.",
        "Free some space, or set TMPDIR to a folder that has room for the Evidence.",
        "resource_constraint",
    )
