"""Whole JSON files, as editors and Windows tools save them: with a byte-order mark, in UTF-16, with CRLF."""

from __future__ import annotations

import io
import os
from typing import Any

from soundstage._captures.jsonstream import JsonStream, Read
from soundstage._captures.stable import require_path, too_large, unreadable
from soundstage._evidence.envelope import EVIDENCE_NESTING
from soundstage._limits import limit
from soundstage.errors import SoundstageError

# The way from the root of Evidence to its records. Taken one by one, their text is never all in memory.
_LARGE = ("normalized_result", "records")


def read_json_file(path: str | os.PathLike[str]) -> Any:
    """A request, a state, Evidence or any other JSON that a user names. A link or a pipe will do."""
    name = os.fspath(path)
    try:
        require_path(name)
        try:
            with open(name, "rb") as file:
                return read_json(file.read, name)
        except OSError as error:
            raise unreadable(name, error) from error
    except SoundstageError as error:
        raise _about_a_file(error, name) from None


def parse_json(content: bytes, where: str) -> Any:
    """The same for bytes already read. `where` names them in errors."""
    try:
        return read_json(io.BytesIO(content).read, where)
    except SoundstageError as error:
        raise _about_a_file(error, where) from None


def read_json(read: Read, where: str) -> Any:
    remedy = "Correct the JSON, or write the file again."
    stream = JsonStream(capped(read, where), where, remedy=remedy, nesting=EVIDENCE_NESTING, spellings=False)
    document = _piecewise(stream, _LARGE)
    stream.finish()
    return document


def capped(read: Read, what: str) -> Read:
    """`read`, refusing to go past the limit for one file."""
    left = limit("file_bytes")

    def read_within(size: int) -> bytes:
        nonlocal left
        chunk = read(min(size, left + 1))
        left -= len(chunk)
        if left < 0:
            raise too_large(what)
        return chunk

    return read_within


def _piecewise(stream: JsonStream, way: tuple[str, ...]) -> Any:
    if way and stream.peek() == "{":
        return {name: _piecewise(stream, way[1:]) if name == way[0] else stream.value() for name in stream.members()}
    if not way and stream.peek() == "[":
        return [stream.value() for _ in stream.items()]
    return stream.value()


def _about_a_file(error: SoundstageError, path: str) -> SoundstageError:
    """The readers' errors blame the input `capture_path`, and this file is no capture."""
    details = {name: value for name, value in (error.details or {}).items() if name != "operation"}
    if "issues" in details:
        details["issues"] = [issue | {"path": []} for issue in details["issues"]]
    return SoundstageError(error.message, error.remedy, error.code, details | {"path": path})
