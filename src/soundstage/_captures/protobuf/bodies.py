"""One body's facts: its frames, their fields, and how far the reading got.

A status is `complete`, `partial` (read up to an `error`) or `unknown` (compressed, so not read at all).
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from soundstage._captures.protobuf.budget import Budget
from soundstage._captures.protobuf.fields import Fact, FieldReader
from soundstage._captures.protobuf.framing import Frame, decode_text, read_frames, read_trailers
from soundstage._captures.protobuf.wire import Malformed

if TYPE_CHECKING:
    from soundstage._captures.protobuf.schema import MessageType

_NO_SCHEMA = "No schema was given: values are unsigned, and length-delimited readings are only candidates."
_SCHEMA = "The given schema may not be the sender's. Map semantics, extensions and required fields are not interpreted."
_COMPRESSED = "Compressed frames were not read; their contents are unknown, not empty."


def read_body(stored: bytes, framing: str, schema: MessageType | None, budget: Budget) -> Fact:
    content, text_fault = decode_text(stored, budget.step) if framing == "grpc-web-text" else (stored, None)
    reader = FieldReader(content, budget)
    frames: list[Fact] = []
    framing_fault = None
    try:
        for frame in read_frames(content, framing):
            budget.fact()
            frames.append(_read_frame(content, frame, len(frames), reader, schema, budget))
    except Malformed as fault:
        framing_fault = fault
    faults = [fault.to_json() for fault in (text_fault, framing_fault) if fault]
    errors = [frame["error"] for frame in frames if "error" in frame] + faults
    compressed = [frame for frame in frames if frame["compressed"]]
    return {
        "offset_basis": _offset_basis(framing),
        "decoded_bytes": len(content),
        "status": "partial" if errors or compressed else "complete",
        "examined_bytes": sum(frame["payload_offset"] - frame["offset"] + frame["examined_bytes"] for frame in frames),
        "frames": frames,
        "fields": reader.facts,
        **({"error": errors[0]} if errors else {}),
        "limitations": [_NO_SCHEMA if schema is None else _SCHEMA, *([_COMPRESSED] if compressed else [])],
    }


def opaque_body(stored: bytes, reason: str) -> Fact:
    """The facts of a body that an HTTP coding keeps from being read."""
    return {
        "offset_basis": "retained-body",
        "decoded_bytes": len(stored),
        "status": "unknown",
        "examined_bytes": 0,
        "frames": [],
        "fields": [],
        "limitations": [reason],
    }


def _offset_basis(framing: str) -> str:
    return "base64-decoded-body" if framing == "grpc-web-text" else "retained-body"


def _read_frame(
    content: bytes, frame: Frame, index: int, reader: FieldReader, schema: MessageType | None, budget: Budget
) -> Fact:
    fact: Fact = {
        "index": index,
        "kind": "trailer" if frame.trailer else "data",
        "offset": frame.offset,
        "payload_offset": frame.start,
        "bytes": frame.end - frame.start,
        "compressed": frame.compressed,
    }
    if frame.compressed:
        return fact | {"status": "unknown", "examined_bytes": 0}
    if frame.trailer:
        fact["trailers"], fault = _trailers(content, frame, budget)
    else:
        fault = reader.read_frame(index, frame.start, frame.end, schema)
    if fault is None:
        return fact | {"status": "complete", "examined_bytes": fact["bytes"]}
    return fact | {"status": "partial", "examined_bytes": fault.offset - frame.start, "error": fault.to_json()}


def _trailers(content: bytes, frame: Frame, budget: Budget) -> tuple[list[Fact], Malformed | None]:
    trailers = []
    try:
        for name, value in read_trailers(content, frame):
            budget.fact()
            budget.hold(len(name) + len(value))
            trailers.append({"name": name, "value": value})
    except Malformed as fault:
        return trailers, fault
    return trailers, None
