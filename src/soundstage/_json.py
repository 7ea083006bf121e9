"""Reading and writing JSON so that no number is rounded."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import jiter
import msgspec

# A double keeps any 15 digits, and 17 tell any two doubles apart.
_SAFE_DIGITS, _DOUBLE_DIGITS = 15, 17
_DIGITS_ALIKE = bytes.maketrans(b"123456789.", b"0000000000")
_LONG_RUN = b"0" * (_SAFE_DIGITS + 2)
# Stands in for a long decimal while `json` writes. No output holds it, and no input can guess it.
_MARK = os.urandom(16).hex()
_MARKED = re.compile(f'"{_MARK}([^"]+)"')


class LongDecimal(float):
    """A number with more digits than a float holds. It computes as the nearest float, and is written as it was read."""

    __slots__ = ("literal",)

    def __init__(self, literal: str) -> None:
        self.literal = literal

    def __repr__(self) -> str:
        return self.literal

    def __reduce__(self) -> tuple[Any, ...]:
        return LongDecimal, (self.literal,)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, LongDecimal):
            return Decimal(self.literal) == Decimal(other.literal)
        # C prints the double 0.1 as 0.10000000000000001.
        return float(self) == other and Decimal(self.literal) == Decimal(f"{float(self):.{_DOUBLE_DIGITS}g}")

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = float.__hash__


def decimal_of(literal: str) -> float:
    """The value of a JSON number that is not an integer. Raises ValueError when it is past a float's range."""
    number = float(literal)
    if not math.isfinite(number):
        raise ValueError("a number is out of range")
    is_exact = len(literal) <= _SAFE_DIGITS + 1 or not number or Decimal(literal) == Decimal(repr(number))
    return number if is_exact else LongDecimal(literal)


def parse_json(content: bytes) -> Any:
    """Raises ValueError for what is not JSON, or nests deeper than 200."""
    value = jiter.from_json(content, allow_inf_nan=False)
    return value


def dump_json(value: Any) -> bytes:
    """Compact UTF-8. A `msgspec.Raw` goes in as it is."""
    try:
        return _encode(value)
    except UnicodeEncodeError:  # A lone surrogate has only an escaped spelling.
        return json_text(value, lambda plain: json.dumps(plain, separators=(",", ":"))).encode()


def strict_json(value: Any) -> bytes:
    """For a caller's value. Raises TypeError or ValueError for what is not JSON, where `dump_json` makes do."""
    spelled = json.dumps(value, allow_nan=False)
    try:
        msgspec.json.encode(value)
    except (TypeError, UnicodeEncodeError):  # It may hold a long decimal, which `json` has rounded.
        spelled = json_text(value)
    return spelled.encode()


def json_text(value: Any, write: Callable[[Any], str] = json.dumps) -> str:
    """What `write` makes of a value or a struct, with each long decimal in full. `json.dumps` alone rounds them."""
    return _MARKED.sub(r"\1", write(msgspec.to_builtins(value, enc_hook=_marked)))


def copied(value: Any) -> Any:
    return json.loads(json_text(value), parse_float=decimal_of)


def _marked(value: Any) -> Any:
    if isinstance(value, msgspec.Raw):
        return json.loads(bytes(value), parse_float=decimal_of)
    # An enum's member or a NumPy float, which `json` takes for the plain kind.
    plain = next((kind for kind in (str, int, float) if isinstance(value, kind)), None)
    return plain(value) if plain and type(value) is not LongDecimal else _MARK + _literal(value)


def _literal(value: Any) -> str:
    if not isinstance(value, LongDecimal):
        raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")
    return value.literal


_encode = msgspec.json.Encoder(enc_hook=lambda value: msgspec.Raw(_literal(value))).encode
# For JSON that is known to be shallow, such as our own.
decode_json: Callable[[Any], Any] = msgspec.json.Decoder(float_hook=decimal_of).decode
