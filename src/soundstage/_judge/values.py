"""Small facts about JSON values, shared by the parts of the measure."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_CLOCK = re.compile(r"\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}")
_TOKEN = re.compile(r"[\w-]{8,}")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}")
_NOT_NOUNS = frozenset({"api", "create", "data", "json"})

Trail = tuple[str, ...]


def is_container(value: Any) -> bool:
    return isinstance(value, dict | list)


def is_clock(value: Any) -> bool:
    return isinstance(value, str) and bool(_CLOCK.match(value))


def is_token(value: Any) -> bool:
    """Long enough that meeting it again, even inside other text, is no accident."""
    return isinstance(value, str) and bool(_TOKEN.fullmatch(value))


def form_of(value: Any) -> str:
    """What a generated value must keep: its JSON type, and for a UUID or a clock its layout."""
    if is_clock(value):
        return re.sub(r"\d", "9", re.sub(r"\.\d+", "", value))
    if isinstance(value, str):
        return "uuid" if UUID.fullmatch(value) else "text"
    return "number" if type(value) in {int, float} else type(value).__name__


def nouns_in(text: str) -> frozenset[str]:
    """The words of a name or route, cut so that singular and plural are one."""
    return frozenset(re.sub("(?:ies|s|y)$", "", word.lower()) for word in _WORD.findall(text)) - _NOT_NOUNS


def scalars(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each scalar, with the name of the nearest member that holds it."""
    pending = [(name, value)]
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending.extend(value.items())
        elif isinstance(value, list):
            pending.extend((name, item) for item in value)
        else:
            yield name, value


def side_by_side(first: Any, second: Any, ours: Any, trail: Trail = ()) -> Iterator[tuple[Trail, Any, Any, Any]]:
    """The scalars that all three values have at one place, with the member names that lead there."""
    match first, second, ours:
        case dict(), dict(), dict():
            for name in (name for name in first if name in second and name in ours):
                yield from side_by_side(first[name], second[name], ours[name], (*trail, name))
        case list(), list(), list():
            for one, other, own in zip(first, second, ours, strict=False):
                yield from side_by_side(one, other, own, trail)
        case _ if not (is_container(first) or is_container(second) or is_container(ours)):
            yield trail, first, second, ours
