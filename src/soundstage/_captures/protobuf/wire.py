"""The protobuf wire format (protobuf.dev/programming-guides/encoding), read with no schema.

The protobuf library cannot do this job: it merges repeated occurrences of a field and keeps no offsets.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from soundstage._limits import NESTING

VARINT, I64, LEN, GROUP, END_GROUP, I32 = range(6)
WIRE_TYPE_NAMES = {VARINT: "varint", I64: "i64", LEN: "len", GROUP: "group", I32: "i32"}
FIXED_BYTES = {I64: 8, I32: 4}
MAX_FIELD_NUMBER = 2**29 - 1

# A varint holds 64 bits: nine bytes of seven, then a last byte of at most one.
_OVERLONG_VARINT = re.compile(rb"[\x80-\xff]{9}[^\x00\x01]")


class Malformed(Exception):
    """The bytes stop making sense at `offset`. The reason never quotes them."""

    def __init__(self, offset: int, reason: str) -> None:
        super().__init__(offset, reason)
        self.offset = offset
        self.reason = reason

    def to_json(self) -> dict[str, object]:
        return {"offset": self.offset, "reason": self.reason}


class TooDeep(Exception):
    """Groups or messages nest past the limit."""


class Field(NamedTuple):
    """One occurrence. It spans `offset:end`, and its payload `start:stop`; only a group's end tag follows that."""

    number: int
    wire_type: int
    offset: int
    start: int
    stop: int
    end: int
    value: int | None = None
    members: tuple[Field, ...] = ()


def read_varint(content: bytes, offset: int, end: int) -> tuple[int, int]:
    """The varint at `offset`, and the offset after it."""
    value = shift = 0
    for position in range(offset, end):
        byte = content[position]
        if shift == 63 and byte > 1:
            raise Malformed(offset, "A varint is longer than 64 bits.")
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position + 1
        shift += 7
    raise Malformed(offset, "A varint is cut short.")


def read_message(
    content: bytes, start: int, end: int, depth: int, on_field: Callable[[], None]
) -> tuple[list[Field], Malformed | None]:
    """The whole fields in `start:end`, and what stopped the reading, if anything did.

    `depth` counts the messages around this one. `on_field` is called before each field is kept, and may raise.
    """
    levels: list[list[Field]] = [[]]
    try:
        for tag, opening in _paired(content, start, end, depth):
            if tag.wire_type == GROUP:
                levels.append([])
                continue
            on_field()
            field = tag
            if opening is not None:
                members = tuple(levels.pop())
                field = opening._replace(stop=tag.offset, end=tag.end, members=members)
            levels[-1].append(field)
    except Malformed as fault:
        return levels[0], fault
    return levels[0], None


def is_message(content: bytes, start: int, end: int, on_field: Callable[[], None]) -> bool:
    """Whether `start:end` could be a message. Keeps nothing, and does not look inside length-delimited fields."""
    try:
        for _ in _paired(content, start, end, 0):
            on_field()
    except (Malformed, TooDeep):
        return False
    return True


def is_packed_varints(content: bytes, start: int, end: int) -> bool:
    return start < end and content[end - 1] < 0x80 and not _OVERLONG_VARINT.search(content, start, end)


def read_packed(content: bytes, start: int, end: int, wire_type: int) -> Iterator[int]:
    """The unsigned values of a packed repeated field."""
    while start < end:
        value, start = _read_number(content, start, end, wire_type)
        yield value


def _paired(content: bytes, offset: int, end: int, depth: int) -> Iterator[tuple[Field, Field | None]]:
    """Each tag in order; an end tag comes with the tag that opened its group."""
    open_groups: list[Field] = []
    while offset < end:
        tag = _read_tag(content, offset, end)
        offset = tag.end
        if tag.wire_type == END_GROUP:
            if not open_groups or open_groups[-1].number != tag.number:
                raise Malformed(tag.offset, "An end tag matches no open group.")
            yield tag, open_groups.pop()
            continue
        if tag.wire_type == GROUP:
            open_groups.append(tag)
            if depth + len(open_groups) > NESTING:
                raise TooDeep
        yield tag, None
    if open_groups:
        raise Malformed(open_groups[-1].offset, "A group has no end tag.")


def _read_tag(content: bytes, offset: int, end: int) -> Field:
    key, start = read_varint(content, offset, end)
    number, wire_type = key >> 3, key & 7
    if not 1 <= number <= MAX_FIELD_NUMBER:
        raise Malformed(offset, "A field number is out of range.")
    if wire_type > I32:
        raise Malformed(offset, "A tag has a wire type that does not exist.")
    if wire_type in (GROUP, END_GROUP):
        return Field(number, wire_type, offset, start, start, start)
    if wire_type == LEN:
        length, payload = read_varint(content, start, end)
        if length > end - payload:
            raise Malformed(start, "A field is longer than the bytes that remain.")
        return Field(number, LEN, offset, payload, payload + length, payload + length)
    value, stop = _read_number(content, start, end, wire_type)
    return Field(number, wire_type, offset, start, stop, stop, value)


def _read_number(content: bytes, offset: int, end: int, wire_type: int) -> tuple[int, int]:
    if wire_type == VARINT:
        return read_varint(content, offset, end)
    stop = offset + FIXED_BYTES[wire_type]
    if stop > end:
        raise Malformed(offset, "A fixed-width value is cut short.")
    return int.from_bytes(content[offset:stop], "little"), stop
