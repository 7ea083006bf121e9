"""Reading and writing JSON so that no number is rounded."""

from __future__ import annotations

import enum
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
_DIGITS_ALIKE = bytes.maketrans(b"123456789.+E", b"00000000000e")
_LONG_RUN = b"0" * (_SAFE_DIGITS + 2)
# `jiter` reads a number that is past a float's range as infinity.
_HUGE = re.compile(rb"(?:^|[:,\[\s-])0+e000")
_ANY_FLOAT = re.compile(r"\d[.e]")
# Stands in for a long decimal while `json` writes. No output holds it, and no input can guess it.
_MARK = os.urandom(16).hex()
_MARKED = re.compile(f'"{_MARK}([^"]+)"')


class LongDecimal(float, enum.Enum):
    """A number with more digits than a float holds. It computes as the nearest float, and is written as it was read.

    It is an enum because msgspec writes an enum's value, and fails on any other subclass of float. So every encoder
    takes it with no hook: msgspec's in full, and `json`'s as the nearest float.
    """

    _value_: Any

    @property
    def literal(self) -> str:
        return self._name_

    def __repr__(self) -> str:
        return self.literal

    __str__ = __repr__

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else self.literal

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return decimal_of, (self.literal,)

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
    is_exact = len(literal) <= _SAFE_DIGITS + 1 or not number or repr(number) == literal
    is_exact = is_exact or Decimal(literal) == Decimal(repr(number))
    if is_exact:
        return number
    long = float.__new__(LongDecimal, number)
    long._name_, long._value_ = literal, msgspec.Raw(literal)
    return long


def parse_json(content: bytes) -> Any:
    """Raises ValueError for what is not JSON, or nests deeper than 200."""
    value = jiter.from_json(content, allow_inf_nan=False)
    alike = content.translate(_DIGITS_ALIKE)
    is_odd = alike.find(_LONG_RUN) >= 0 or (alike.find(b"0e000") >= 0 and _HUGE.search(alike))
    return decode_json(content) if is_odd else value


def dump_json(value: Any) -> bytes:
    """Compact UTF-8. A `msgspec.Raw` goes in as it is."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # A lone surrogate has only an escaped spelling.
        return json_text(value, lambda plain: json.dumps(plain, separators=(",", ":"))).encode()


def strict_json(value: Any) -> bytes:
    """For a caller's value. Raises TypeError or ValueError for what is not JSON, where `dump_json` makes do."""
    spelled = json.dumps(value, allow_nan=False)
    return (_unmarked(json.dumps(_marked(value))) if _ANY_FLOAT.search(spelled) else spelled).encode()


def json_text(value: Any, write: Callable[[Any], str] = json.dumps) -> str:
    """What `write` makes of a value or a struct, with each long decimal in full. `json.dumps` alone rounds them."""
    plain = msgspec.to_builtins(value)
    try:
        return write(plain)
    except TypeError:  # A long decimal has become a Raw.
        return _unmarked(write(_marked(plain)))


def copied(value: Any) -> Any:
    return json.loads(json_text(value), parse_float=decimal_of)


def _marked(value: Any) -> Any:
    if isinstance(value, msgspec.Raw):
        value = json.loads(bytes(value), parse_float=decimal_of)
    if isinstance(value, dict):
        return {name: _marked(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_marked(each) for each in value]
    return _MARK + value.literal if type(value) is LongDecimal else value


def _unmarked(spelled: str) -> str:
    return _MARKED.sub(r"\1", spelled)


# For JSON that is known to be shallow, such as our own.
decode_json: Callable[[Any], Any] = msgspec.json.Decoder(float_hook=decimal_of).decode
