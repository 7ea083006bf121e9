"""What one event says about streams and losses, with every QUIC integer exact."""

from __future__ import annotations

import math
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

from soundstage._captures.qlog.profiles import Path, Profile
from soundstage._captures.records import Record, member

MAX_INTEGER = 2**62 - 1  # RFC 9000, section 16.


class BadEvent(Exception):
    """`pointer` is relative to the event."""

    def __init__(self, pointer: str, why: str) -> None:
        super().__init__(pointer, why)
        self.pointer = pointer
        self.why = why


class StreamFrame(NamedTuple):
    stream_id: int
    direction: str
    frame_index: int
    offset: int
    length: int
    fin: bool | None


class Loss(NamedTuple):
    packet_number: int | None
    packet_type: str | None


class Reading(NamedTuple):
    frames: tuple[StreamFrame, ...] = ()
    loss: Loss | None = None
    # False when the event leaves out something that would have been interpreted.
    whole: bool = True


def require_shape(record: Record) -> None:
    event = record["reported"]
    if not isinstance(event.get("name"), str):
        raise BadEvent("/name", "is not a string")
    time = _literals(record).get("/time", event.get("time"))
    is_number = "/time" in _literals(record) or type(time) in (int, float)
    if not (is_number and math.isfinite(float(time))):
        raise BadEvent("/time", "is not a finite number")
    if not isinstance(event.get("data"), dict):
        raise BadEvent("/data", "is not an object")


def read_event(record: Record, profile: Profile) -> Reading:
    """A missing or null value is unknown. One that is there and is not a QUIC integer raises `BadEvent`."""
    name, data = (member(record["reported"], key) for key in ("name", "data"))
    if name == profile.packet_lost:
        number = _integer(data, "/data", profile.lost_number, _literals(record))
        packet_type = member(data, *profile.lost_type)
        return Reading(loss=Loss(number, packet_type if isinstance(packet_type, str) else None))
    if name in profile.directions:
        return _read_packet(member(data, "frames"), profile.directions[name], profile, _literals(record))
    return Reading()


def _read_packet(frames: object, direction: str, profile: Profile, literals: dict[str, str]) -> Reading:
    if not isinstance(frames, list):
        return Reading(whole=False)
    found, whole = [], True
    for index, frame in enumerate(frames):
        frame_type = member(frame, "frame_type")
        if frame_type != "stream":
            whole &= isinstance(frame_type, str)
            continue
        pointer = f"/data/frames/{index}"
        paths = (("stream_id",), ("offset",), profile.stream_length)
        stream_id, offset, length = (_integer(frame, pointer, path, literals) for path in paths)
        if (offset or 0) + (length or 0) > MAX_INTEGER:
            raise BadEvent(pointer, "has an offset and a length that end past 2^62 - 1")
        if stream_id is None or offset is None or length is None:
            whole = False
            continue
        fin = frame["fin"] if isinstance(frame.get("fin"), bool) else None
        whole &= fin is not None
        found.append(StreamFrame(stream_id, direction, index, offset, length, fin))
    return Reading(tuple(found), whole=whole)


def _integer(parent: object, at: str, path: Path, literals: dict[str, str]) -> int | None:
    pointer, value = "/".join((at, *path)), member(parent, *path)
    if pointer in literals:
        value = _exact(literals[pointer])
    elif value is None:
        return None
    if type(value) is not int or not 0 <= value <= MAX_INTEGER:
        raise BadEvent(pointer, "is not a whole number from 0 to 2^62 - 1")
    return value


def _exact(literal: str) -> int | None:
    """The integer that `literal` spells, in any notation. The range is checked first: 1e999999999 is short."""
    try:
        number = Decimal(literal)
    except InvalidOperation:
        return None
    return int(number) if 0 <= number <= MAX_INTEGER and number == number.to_integral_value() else None


def _literals(record: Record) -> dict[str, Any]:
    return {each["pointer"]: each["literal"] for each in record["numeric_literals"]}
