"""JSON values as the model holds them.

A field of a row is *known* (it has a value), *absent* (the application leaves it out: ABSENT) or *unknown* (the row
has no such key).
"""

from __future__ import annotations

import enum
import json
import math
from collections.abc import Iterator
from typing import Any, Final

from soundstage._json import LongDecimal


class _Mark(enum.Enum):
    ABSENT = "absent"
    UNKNOWN = "unknown"
    PARTIAL = "partial"

    # Rows are asked for PARTIAL all the time, and an enum's own hash is written in Python.
    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return self.name


ABSENT: Final[Any] = _Mark.ABSENT
UNKNOWN: Final[Any] = _Mark.UNKNOWN
# In a written table's row, as a name: the fields that the row lacks are unknown.
PARTIAL: Final[Any] = _Mark.PARTIAL

_spelled_json = json.JSONEncoder(sort_keys=True, ensure_ascii=False, default=repr).encode
_SIZED = (str, list, dict)

Row = dict[str, Any]
# An operator's name, then its operands: ["join", "/labels/", ["field", "id"]]. docs/model.md lists the operators.
Expr = list[Any]
# A test of an entity: ["test", ["state"], "eq", "open"], or "and", "or" and "not" of such.
Predicate = list[Any]


def text(value: Any) -> str:
    """A value as a URL would spell it, so that 7, 7.0 and "7" meet."""
    kind = type(value)
    if kind is str:
        return value  # type: ignore[no-any-return]
    if kind is int:
        return str(value)
    if kind is float and math.isfinite(value):
        return str(int(value)) if value.is_integer() else repr(value)
    if kind is LongDecimal:
        return value.literal  # type: ignore[no-any-return]
    if kind is bool or value is None:
        return "null" if value is None else "true" if value else "false"
    if kind is _Mark:
        return "<absent>" if value is ABSENT else "<unknown>"
    return _spelled_json(value)


def same(a: Any, b: Any) -> bool:
    """Equality that keeps true apart from 1."""
    return bool(a == b) and (type(a) is bool) == (type(b) is bool)


def is_empty(value: Any) -> bool:
    return value is None or value is ABSENT or (not value and isinstance(value, _SIZED))


def is_scalar(value: Any) -> bool:
    """Whether a value could name something: text or a whole number."""
    return (type(value) is str and value != "") or type(value) is int


def is_number(value: Any) -> bool:
    return type(value) in (int, float, LongDecimal)


def listed(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value is None or value is ABSENT or value is UNKNOWN else [value]


def kind_of(value: Any) -> str:
    """The JSON Schema name of a value's type."""
    return _KINDS.get(type(value), "null")


def leaves(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from leaves(member, (*path, name))
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from leaves(member, (*path, index))
    else:
        yield path, value


_KINDS = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
_KINDS[LongDecimal] = "number"


def unwrapped(value: Any) -> Any:
    """What a typed value holds: the moment in {"__type": "Date", "iso": …} or {"$date": …}."""
    if type(value) is dict and 0 < len(value) <= 2 and next(iter(value)).startswith(("__", "$")):
        return next(reversed(value.values()))
    return value
