"""Evidence too large to hold: its records wait in a nameless temporary file, as canonical JSON.

The id covers members that sort before `records` but are known only after the last one, so the records must be
kept somewhere. They are already rid of credentials and declared values when they get here.
"""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

from soundstage._captures.inspection import read_capture
from soundstage._captures.options import Options
from soundstage._captures.records import Record
from soundstage._evidence.canonical import canonical_bytes
from soundstage._evidence.envelope import Evidence, evidence_id, evidence_pieces
from soundstage.errors import SoundstageError

_IN_MEMORY = 4 * 1024 * 1024
_BLOCK = 1024 * 1024


@dataclass(frozen=True, slots=True)
class Spooled:
    # The Evidence with its true id, but an empty list of records.
    head: Evidence
    _records: IO[bytes]

    def pieces(self) -> Iterator[bytes]:
        """Joined, these are the `evidence_bytes` of the whole."""
        yield from evidence_pieces(self.head, _blocks(self._records))
        yield b"\n"


@contextlib.contextmanager
def spool_capture(
    path: str | os.PathLike[str], options: Options, watch: Callable[[str, Record], None] | None = None
) -> Iterator[Spooled]:
    """`watch` is shown each selected record on its way past, with the name of the format."""
    with tempfile.SpooledTemporaryFile(_IN_MEMORY) as records:
        separator = b""

        def keep(format_name: str, record: Record) -> None:
            nonlocal separator
            try:
                records.write(separator + canonical_bytes(record))
            except OSError as error:
                raise _no_room(error) from error
            separator = b","
            if watch:
                watch(format_name, record)

        head = read_capture(path, options, keep)
        head["evidence_id"] = evidence_id(head, _blocks(records))
        yield Spooled(head, records)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    while block := file.read(_BLOCK):
        yield block


def _no_room(error: OSError) -> SoundstageError:
    return SoundstageError(
        f"Cannot write a temporary file: {error.strerror}.",
        "Free some space, or set TMPDIR to a folder that has room for the Evidence.",
        "resource_constraint",
    )
