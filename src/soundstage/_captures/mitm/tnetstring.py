"""Tagged netstrings, `LENGTH:PAYLOAD` and a type mark, as mitmproxy writes them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from soundstage._captures.jsonstream import Read
from soundstage._captures.numbers import NUMBER_CHARS
from soundstage._captures.problems import malformed
from soundstage._captures.records import most_values
from soundstage._limits import NESTING, exceeded, limit

# mitmproxy's own bound on the digits of a length.
_LENGTH = re.compile(rb"([0-9]{1,12}):")
_LONGEST_PREFIX = 13
_INTEGER = re.compile(rb"-?[0-9]+")
_FLOAT = re.compile(rb"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|nan)", re.IGNORECASE)
_BYTES, _LIST, _DICTIONARY = b",]}"
_CONSTANTS = {b"true!": True, b"false!": False, b"~": None}


def read_values(read: Read, where: str) -> Iterator[tuple[Any, int, int]]:
    """Each top-level value, with its offset and its length in bytes."""
    offset, held, largest = 0, b"", limit("record_bytes")
    while held := held + read(_LONGEST_PREFIX - len(held)):
        prefix = _LENGTH.match(held)
        if prefix is None and not held.strip() and not read(1):
            return
        if prefix is None and not held.isdigit():
            raise malformed(f"{where} is not a valid flow file: no flow starts at byte {offset}.", offset=offset)
        size = prefix.end() + int(prefix[1]) + 1 if prefix else len(held) + 1
        if size > largest:
            raise exceeded("record_bytes", f"The flow at byte {offset} of {where}")
        held += read(max(size - len(held), 0))
        if len(held) < size or prefix is None:
            end = offset + len(held)
            raise malformed(f"{where} is cut short: the flow at byte {offset} ends early, at byte {end}.", offset=end)
        yield _Parser(held, offset, where).values(0, size, 0)[0], offset, size
        offset, held = offset + size, held[size:]


class _Parser:
    def __init__(self, content: bytes, offset: int, where: str) -> None:
        self._content, self._offset, self._where = content, offset, where
        self._values_left = most_values()

    def values(self, at: int, stop: int, depth: int) -> list[Any]:
        """The values that fill `at:stop`."""
        content, match, values = self._content, _LENGTH.match, []
        while at < stop:
            prefix = match(content, at, stop)
            if prefix is None or (end := (start := prefix.end()) + int(prefix[1])) >= stop:
                raise self._fault("a length is missing or too long", at)
            self._values_left -= 1
            if self._values_left < 0:
                raise exceeded("record_bytes", f"The memory needed for one flow in {self._where}")
            mark = content[end]
            value: Any
            if mark == _BYTES:
                value = content[start:end]
            elif mark not in (_LIST, _DICTIONARY):
                value = self._scalar(content[start:end], content[end : end + 1], at)
            elif depth >= NESTING:
                raise self._fault(f"it nests deeper than {NESTING} levels", at)
            else:
                items = self.values(start, end, depth + 1)
                value = items if mark == _LIST else self._dictionary(items, at)
            values.append(value)
            at = end + 1
        return values

    def _scalar(self, payload: bytes, mark: bytes, at: int) -> Any:
        if mark == b";":
            try:
                return payload.decode()
            except UnicodeDecodeError:
                raise self._fault("a string is not UTF-8", at) from None
        if len(payload) > NUMBER_CHARS and mark in b"#^":
            raise self._fault(f"a number has more than {NUMBER_CHARS:,} characters", at)
        if mark == b"#" and _INTEGER.fullmatch(payload):
            return int(payload)
        if mark == b"^" and _FLOAT.fullmatch(payload):
            return float(payload)
        if payload + mark not in _CONSTANTS:
            raise self._fault("a value does not fit its type mark", at)
        return _CONSTANTS[payload + mark]

    def _dictionary(self, items: list[Any], at: int) -> dict[str, Any]:
        """Of two equal keys the last wins, as in mitmproxy. Files from Python 2 have bytes for keys."""
        keys = items[::2]
        kinds = set(map(type, keys))
        if len(items) % 2 or list in kinds or dict in kinds:
            raise self._fault("a dictionary lacks a value, or has a container for a key", at)
        if kinds != {str}:
            keys = [key.decode(errors="surrogateescape") if type(key) is bytes else str(key) for key in keys]
        return dict(zip(keys, items[1::2], strict=True))

    def _fault(self, why: str, at: int) -> Exception:
        offset = self._offset + at
        return malformed(f"{self._where} is not a valid flow file: {why}, at byte {offset}.", offset=offset)
