"""A JSON document read a value at a time, in memory that depends on its largest value and not on its length.

The caller walks the outer objects and arrays with `members` and `items`, and takes each inner value whole with
`value`, which is the standard library's C scanner on a sliding buffer. Duplicate members, malformed text, NaN,
enormous numbers and deep nesting are all refused, with the place where they are.
"""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from soundstage._captures.numbers import NUMBER_CHARS, Spelled, json_number, lift_literals
from soundstage._captures.problems import EXPORT_AGAIN, malformed
from soundstage._captures.records import most_values
from soundstage._limits import NESTING, Name, exceeded, limit
from soundstage.errors import SoundstageError

Read = Callable[[int], bytes]

_CHUNK = 256 * 1024
_SPACE = re.compile(r"[ \t\r\n]*")
# Unused room in a file reads as zeros, and the `copy` of Windows ends text with Ctrl-Z.
_PADDING_MARKS = ("\0", "\x1a")
_PADDING = re.compile(r"[\0\x1a \t\r\n]*")
# The longest token that can be cut short without being an unterminated string: a surrogate pair of escapes.
_TOKEN = 12
# What people paste into JSON, or around it.
_STRAYS = ((("//", "/*", "#"), "a comment"), (("```", "~~~"), "a Markdown code fence"))


class _Refused(Exception):
    """Raised by a hook of the scanner, which does not know where it is."""


class _Integers(dict[str, Any]):
    """The scanner's hook for integers. Most of them recur, and a dict answers without a call into Python."""

    def __init__(self, unusual: Callable[[str, type[int]], Any]) -> None:
        self._unusual = unusual

    def __missing__(self, literal: str) -> Any:
        if len(literal) > 15 or literal == "-0":
            return self._unusual(literal, int)
        if len(literal) < 5:
            self[literal] = int(literal)
        return int(literal)


class JsonStream:
    def __init__(
        self, read: Read, where: str, *, remedy: str = EXPORT_AGAIN, nesting: int = NESTING, spellings: bool = True
    ) -> None:
        """`where` names the file in errors.

        With `spellings`, values are to become records: numbers get sidecars, and the limit for one record holds.
        Without, numbers are Python's and a value may be as large as the limit on memory allows.
        """
        self._read, self._where, self._remedy, self._nesting = read, where, remedy, nesting
        self._bound: Name = "record_bytes" if spellings else "retained_bytes"
        self._largest, self._most_values = limit(self._bound), most_values(self._bound)
        self._spellings, self._spelled = spellings, False
        self._scan = json.JSONDecoder(
            object_pairs_hook=_unique,
            parse_int=_Integers(self._unusual).__getitem__,
            parse_float=self._float,
            parse_constant=_constant,
        ).raw_decode
        self._text, self._at, self._depth = "", 0, 0
        self._lines_before = self._columns_before = 0
        self._ended = False
        head = read(_CHUNK)
        self._encoding, self._bytes_read = json.detect_encoding(head), 0
        self._decoder = codecs.getincrementaldecoder(self._encoding)()
        self._append(head, last=not head)
        # A tool that reads the byte-order mark as text saves it again, behind one of its own.
        self._text = self._text.lstrip("\ufeff")
        # The length in characters of the latest value.
        self.length = 0

    def peek(self) -> str:
        """The next character that is not white space; empty at the end of the file."""
        if (mark := self._text[self._at : self._at + 1]) > " ":
            return mark
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or self._ended:
                return self._text[self._at : self._at + 1]
            self._refill()

    def members(self) -> Iterator[str]:
        """Each name of the object that comes next. The caller must take the member's value before asking again."""
        seen = set()
        for _ in self._elements("{", "}"):
            if self.peek() != '"':
                raise self._unexpected("a member name in double quotes")
            name = self.value()
            if name in seen:
                raise self._error(f"{_duplicate(name)}, at", self._at - self.length)
            seen.add(name)
            if len(seen) > self._most_values:
                raise exceeded(self._bound, f"The memory needed for one object in {self._where}")
            self._expect(":")
            yield name

    def items(self) -> Iterator[int]:
        """Each index of the array that comes next, likewise."""
        return self._elements("[", "]")

    def value(self, literals: list[dict[str, str]] | None = None, pointer: str = "") -> Any:
        """The whole value that comes next. Its numeric sidecars go to `literals`, with pointers below `pointer`."""
        self.peek()
        self._spelled = False
        while (scanned := self._try_scan()) is None:
            self._grow()
        value, end = scanned
        start, self._at, self.length = self._at, end, end - self._at
        if self.length > self._largest:
            raise exceeded(self._bound, f"One value in {self._where}")
        room = self._nesting - self._depth
        # Few values have enough brackets to be too deep, and counting them is far cheaper than walking.
        brackets = self._text.count("{", start, end) + self._text.count("[", start, end)
        if brackets > room and _deeper(value, room):
            raise self._too_deep(start)
        return lift_literals(value, [] if literals is None else literals, pointer) if self._spelled else value

    def finish(self) -> None:
        while self.peek() in _PADDING_MARKS:
            self._at = _PADDING.match(self._text, self._at).end()  # type: ignore[union-attr]
        if self.peek():
            raise self._error("has more text after its JSON document, at", self._at)

    def _elements(self, opening: str, closing: str) -> Iterator[int]:
        self._expect(opening)
        self._depth += 1
        index = 0
        while self.peek() != closing:
            if index:
                self._expect(",")
            yield index
            index += 1
        self._at += 1
        self._depth -= 1

    def _expect(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._unexpected(f"'{mark}'")
        self._at += 1

    def _try_scan(self) -> tuple[Any, int] | None:
        """None when the value may run on past the buffer."""
        try:
            value, end = self._scan(self._text, self._at)
        except json.JSONDecodeError as error:
            near_end = error.pos >= len(self._text) - _TOKEN
            unterminated = error.msg.startswith("Unterminated")
            if (near_end or unterminated) and not self._ended:
                return None
            if unterminated or (near_end and not re.search(r'[\s,\]}"]', self._text[error.pos :])):
                raise self._cut_short() from None
            if self._text.startswith("\0" * 4, error.pos):
                raise self._error("is cut short: zero bytes take the place of its JSON from", error.pos) from None
            why = error.msg.removesuffix(" at").lower()
            why = why if why.startswith("invalid") else self._stray(error.pos) or why
            raise self._error(f"is not valid JSON: {why} at", error.pos) from None
        except _Refused as refusal:
            raise self._error(f"{refusal}, in the value that starts at", self._at) from None
        except RecursionError:
            raise self._too_deep(self._at) from None
        return (value, end) if self._ended or end < len(self._text) - _TOKEN else None

    def _grow(self) -> None:
        held = len(self._text) - self._at
        if held > self._largest + _TOKEN:
            raise exceeded(self._bound, f"One value in {self._where}")
        # Doubling keeps the cost of scanning a large value again and again linear in its size.
        self._refill(min(held, self._largest + _TOKEN - held))
        if held > _CHUNK and _has_more_values(self._text, self._most_values):
            raise exceeded(self._bound, f"The memory needed for one value in {self._where}")

    def _refill(self, wanted: int = 0) -> None:
        self._lines_before, self._columns_before = self._place(self._at)
        self._text, self._at = self._text[self._at :], 0
        chunk = self._read(max(wanted, _CHUNK))
        self._append(chunk, last=not chunk)

    def _append(self, chunk: bytes, *, last: bool) -> None:
        self._bytes_read += len(chunk)
        self._ended = last
        try:
            self._text += self._decoder.decode(chunk, last)
        except UnicodeDecodeError as error:
            if last:
                raise self._cut_short() from None
            offset = self._bytes_read - len(error.object) + error.start
            raise malformed(
                f"{self._where} is not valid {self._encoding[:6].upper().rstrip('-')} at byte {offset}.",
                "Save it as UTF-8: which other encoding it has cannot be told from its bytes.",
                offset=offset,
            ) from None

    def _float(self, literal: str) -> int | float | Spelled:
        # A double keeps any 15 digits, so JavaScript spells such a number as it is unless it is tiny or padded.
        if len(literal) <= 16 and literal[-1] != "0" and not ("e" in literal or "E" in literal or ".000" in literal):
            return float(literal)
        if repr(number := float(literal)) == literal and literal[-1] != "0" and "e" not in literal:
            return number
        return self._unusual(literal, float)

    def _unusual(self, literal: str, kind: Callable[[str], int | float]) -> int | float | Spelled:
        if len(literal) > NUMBER_CHARS:
            raise _Refused(f"has a number of more than {NUMBER_CHARS:,} characters")
        if not self._spellings:
            if abs(native := kind(literal)) == float("inf"):
                raise _Refused("has a number too large for a float")
            return native
        number = json_number(literal)
        self._spelled |= type(number) is Spelled
        return number

    def _place(self, position: int) -> tuple[int, int]:
        """The whole lines before `position`, and the characters before it on its own."""
        newline = self._text.rfind("\n", 0, position)
        columns = position - newline - 1 + (self._columns_before if newline < 0 else 0)
        return self._lines_before + self._text.count("\n", 0, position), columns

    def _error(self, what: str, position: int) -> SoundstageError:
        line, column = (count + 1 for count in self._place(position))
        return malformed(f"{self._where} {what} line {line}, column {column}.", self._remedy, line=line, column=column)

    def _unexpected(self, expected: str) -> SoundstageError:
        if not self.peek():
            return self._cut_short()
        why = self._stray(self._at) or f"expecting {expected}"
        return self._error(f"is not valid JSON: {why} at", self._at)

    def _stray(self, position: int) -> str | None:
        return next((f"it has {what}" for starts, what in _STRAYS if self._text.startswith(starts, position)), None)

    def _too_deep(self, position: int) -> SoundstageError:
        return self._error(f"nests deeper than {NESTING} levels, in the value that starts at", position)

    def _cut_short(self) -> SoundstageError:
        if not self._bytes_read:
            return malformed(f"{self._where} is empty.", self._remedy)
        message = f"{self._where} is cut short: its JSON ends early, at byte {self._bytes_read}."
        return malformed(message, self._remedy, offset=self._bytes_read)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) != len(pairs):
        seen = set()
        for name, _ in pairs:
            if name in seen:
                raise _Refused(_duplicate(name))
            seen.add(name)
    return members


def _duplicate(name: str) -> str:
    # A name is quoted whole or not at all, so that a declared sensitive value in it is still recognised.
    return f'has a duplicate key "{name}"' if len(name) <= 80 else "has a duplicate key"


def _constant(name: str) -> None:
    raise _Refused(f"is not valid JSON: it has {name} for a number")


def _has_more_values(text: str, most: int) -> bool:
    """Judged by the commas and opening brackets outside strings, without building anything."""
    if _marks(text) <= most:
        return False
    bare = text.replace("\\\\", "").replace('\\"', "")
    found = in_string = 0
    for at in range(0, len(bare), _CHUNK):
        runs = bare[at : at + _CHUNK].split('"')
        found += _marks("".join(runs[in_string::2]))
        in_string = (in_string + len(runs) - 1) % 2
    return found > most


def _marks(text: str) -> int:
    return sum(map(text.count, ",[{"))


def _deeper(value: Any, room: int) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(room):
        if not level:
            break
        level = [
            item
            for parent in level
            for item in (parent.values() if type(parent) is dict else parent)
            if type(item) is dict or type(item) is list
        ]
    return bool(level)
