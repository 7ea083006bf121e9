"""Small facts about JSON values, shared by the parts of the measure."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from soundstage._judge.moments import CLOCK_IN_TEXT

UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_CLOCK = re.compile(r"\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}")
_TOKEN = re.compile(r"[\w-]{8,}")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}")
_NOT_NOUNS = frozenset({"api", "create", "data", "json"})
_SECRET_NAME = re.compile(r"(?!.*(?:page|cursor|next)).*(?:token|secret|password|signature|key)", re.IGNORECASE)
_SECRET = re.compile(r"(?=[\w.=+-]*\d)[\w.=+-]{20,}")
SALTED_HASH = re.compile(r"(?:\{[\w-]+\}|\w*)\$[\w-]+\$\S{20,}")
_SECRET_PARAMETER = re.compile(rf"(?<=[?&])(\w+)=({_SECRET.pattern})")
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\[nrt]")
_SPACED = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))
# Ways to cut a text where a generated value may begin and end, from the coarsest.
CUTS = (
    re.compile(rf"({CLOCK_IN_TEXT}|\d{{10}}\.\d+(?![\w-])|%[0-9A-F]{{2}}|[\w-]+={{0,2}}(?![\w%-])|[\w-]+)", re.ASCII),
    re.compile(rf"({UUID.pattern}|{CLOCK_IN_TEXT}|[A-Za-z0-9]+)", re.ASCII),
)
_sorted_json = msgspec.json.Encoder(order="deterministic").encode

Trail = tuple[str, ...]


def is_container(value: Any) -> bool:
    return isinstance(value, (dict, list))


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


@functools.lru_cache(maxsize=4096)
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


def identical(one: Any, other: Any) -> bool:
    """Equal, with true kept apart from 1, and with no walk in Python. It may also say no to 1 and 1.0."""
    if one != other:
        return False
    try:
        return type(one) is type(other) and (not is_container(one) or _sorted_json(one) == _sorted_json(other))
    except UnicodeEncodeError:  # A lone surrogate. The caller compares the members instead.
        return False


def side_by_side(
    first: Any, second: Any, ours: Any, trail: Trail = (), *, only_unlike: bool = False
) -> Iterator[tuple[Trail, Any, Any, Any]]:
    """The scalars that all three values have at one place, with the member names that lead there."""
    if isinstance(first, dict) and isinstance(second, dict) and isinstance(ours, dict):
        inner = [
            (one, second[name], ours[name], (*trail, name))
            for name, one in first.items()
            if name in second and name in ours and not (only_unlike and one == second[name] == ours[name])
        ]
    elif isinstance(first, list) and isinstance(second, list) and isinstance(ours, list):
        items = zip(first, second, ours, strict=False)
        inner = [(one, other, own, trail) for one, other, own in items if not (only_unlike and one == other == own)]
    else:
        if not (is_container(first) or is_container(second) or is_container(ours)):
            yield trail, first, second, ours
        return
    for each in inner:
        yield from side_by_side(*each, only_unlike=only_unlike)


def masked(name: str, value: Any) -> Any:
    """The value with each secret in it, whole or as a link's parameter, reduced to its length."""
    if not isinstance(value, str) or len(value) < 20:
        return value
    if (_SECRET.fullmatch(value) or SALTED_HASH.fullmatch(value)) and _SECRET_NAME.match(name):
        is_id = UUID.fullmatch(value) and not re.search("secret|token", name, re.IGNORECASE)
        return value if is_id else "*" * len(value)
    return _SECRET_PARAMETER.sub(lambda found: f"{found[1]}={masked(found[1], found[2])}", value)


def words_in(text: str) -> list[str]:
    """Runs of letters and digits, whether the text is plain, percent-encoded or JSON."""
    plain = _ESCAPE.sub(" ", text) if "%" in text or "\\" in text else text
    return plain.encode("ascii", "replace").translate(_SPACED).decode().split()


def pieces_swapped(text: str, swaps: Mapping[str, str], level: int = 0) -> str:
    if text in swaps or level == len(CUTS):
        return swaps.get(text, text)
    return CUTS[level].sub(lambda found: pieces_swapped(found[0], swaps, level + 1), text)
