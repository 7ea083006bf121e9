"""Numbers that JSON data cannot hold as their producer spelled them.

A float with no sidecar is never whole and never has an exponent in its repr, so every JSON writer spells it alike.
"""

from __future__ import annotations

import math
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

from soundstage._captures.pointers import child
from soundstage._evidence.canonical import spell_number
from soundstage._limits import exceeded, limit

SAFE_INTEGER = 2**53 - 1
# Far beyond any real number, and short enough that converting it takes no time.
NUMBER_CHARS = 1024


class Spelled(NamedTuple):
    """A number whose `literal` needs a sidecar. `value` is None when a double would change it."""

    literal: str
    value: int | float | None


def json_number(literal: str) -> int | float | Spelled:
    """The number itself, if every writer spells it the same way."""
    number = float(literal)
    integral = literal.lstrip("-").isdigit()
    if not math.isfinite(number) or (integral and abs(number) > SAFE_INTEGER):
        return Spelled(literal, None)
    if spell_number(number) == literal and "e" not in repr(number):
        return plain(number)
    try:
        exact = Decimal(literal) == Decimal(repr(number))
    except InvalidOperation:
        exact = False
    return Spelled(literal, plain(number) if exact else None)


def plain(number: float) -> int | float:
    """A whole float as an integer, which is how it comes back from Evidence that was saved."""
    return int(number) if number.is_integer() and abs(number) <= SAFE_INTEGER else number


def lift_literals(value: Any, literals: list[dict[str, str]], pointer: str = "") -> Any:
    """Replace each `Spelled` below `value`, in place, and list its literal."""
    room = limit("record_bytes")

    def lift(value: Any, pointer: str) -> Any:
        nonlocal room
        # One long name above many values would be copied into the pointer of each.
        room -= len(pointer)
        if room < 0:
            raise exceeded("record_bytes", "The length of one record's pointers")
        if type(value) is Spelled:
            literals.append({"pointer": pointer, "producer_type": "json-number", "literal": value.literal})
            return value.value
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            if type(item) in (dict, list, Spelled):
                value[name] = lift(item, child(pointer, name))
        return value

    return lift(value, pointer)
