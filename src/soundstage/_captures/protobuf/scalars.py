"""What a schema's scalar types make of wire values. Results are text, so that no JSON reader rounds them."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from typing import NamedTuple

from soundstage._captures.protobuf.wire import I32, I64, VARINT


class Scalar(NamedTuple):
    wire_type: int
    spell: Callable[[int], str]


def _unsigned(bits: int) -> Callable[[int], str]:
    return lambda value: str(value % 2**bits)


def _signed(bits: int) -> Callable[[int], str]:
    half = 2 ** (bits - 1)
    return lambda value: str((value + half) % 2**bits - half)


def _zigzag(bits: int) -> Callable[[int], str]:
    return lambda value: str((value % 2**bits >> 1) ^ -(value & 1))


def _floating(layout: str) -> Callable[[int], str]:
    def spell(value: int) -> str:
        (number,) = struct.unpack(layout, value.to_bytes(struct.calcsize(layout), "little"))
        if math.isfinite(number):
            return repr(number).removesuffix(".0")
        return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"

    return spell


# A varint too wide for its type is truncated, as the encoding guide prescribes; the wire `value` keeps every bit.
SCALARS = {
    "int32": Scalar(VARINT, _signed(32)),
    "int64": Scalar(VARINT, _signed(64)),
    "uint32": Scalar(VARINT, _unsigned(32)),
    "uint64": Scalar(VARINT, _unsigned(64)),
    "sint32": Scalar(VARINT, _zigzag(32)),
    "sint64": Scalar(VARINT, _zigzag(64)),
    "bool": Scalar(VARINT, lambda value: "true" if value else "false"),
    "enum": Scalar(VARINT, _signed(32)),
    "fixed32": Scalar(I32, _unsigned(32)),
    "sfixed32": Scalar(I32, _signed(32)),
    "float": Scalar(I32, _floating("<f")),
    "fixed64": Scalar(I64, _unsigned(64)),
    "sfixed64": Scalar(I64, _signed(64)),
    "double": Scalar(I64, _floating("<d")),
}
