"""A name for each operation that says what it does: its method and subject, or the name that it is called by."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from soundstage._wire.routes import is_placeholder, is_version, parameter_names, pieces_of
from soundstage._wire.words import split

# Method, template and variant.
Place = tuple[str, str, str | None]
_NUMBER = re.compile(r"[\d.-]+")
_UNINFORMATIVE = {"api", "apis", "rest", "json"}


def tool_names(places: Sequence[Place], templates: Sequence[str]) -> dict[Place, str]:
    """`templates` has one for each route. Names that are still alike are left for `naming.distinct` to number."""
    base = _shared_start(templates)
    names: dict[Place, str] = {}
    first: dict[str, Place] = {}
    for place in sorted(places, key=lambda each: (each[1].count("{"), each[1], each[0])):
        name = _identifier(place[2]) if place[2] else _route_name(place, base)
        names[place] = name + _difference(place, first.setdefault(name, place))
    return names


def _difference(place: Place, other: Place) -> str:
    """What tells a route from another with the same words: a parameter that only it has."""
    own = [each for each in parameter_names(place[1]) if each not in parameter_names(other[1])]
    return f"_of_{_identifier(own[0])}" if own else ""


def _shared_start(templates: Sequence[str]) -> list[str]:
    """The leading words that most routes share say where the API lives, and not what a call does."""
    start: list[str] = []
    paths = [[word for _, word in pieces_of(template)] for template in templates]
    while len(paths) > 3:
        depth = len(start)
        following = Counter(path[depth] for path in paths if path[:depth] == start and len(path) > depth + 1)
        word, count = following.most_common(1)[0] if following else ("", 0)
        if count < 0.8 * len(paths) or is_placeholder(word):
            break
        start.append(word)
    return start


def _route_name(place: Place, base: list[str]) -> str:
    words = [word for _, word in pieces_of(place[1]) if word and word not in _UNINFORMATIVE - set(base)]
    own = words[len(base) :] if words[: len(base)] == base else words
    # Where most routes are about one thing, the shared start has taken that thing's name.
    literals = _literals(own) or [word for word in _literals(words) if word not in _UNINFORMATIVE][-1:] or ["root"]
    key = [word for word in split(words[-1]) if not word.isdigit()] if words and is_placeholder(words[-1]) else []
    return _identifier("_".join([place[0].lower(), *literals, *(["by", key[-1]] if key else [])]))


def _literals(words: list[str]) -> list[str]:
    return [word for word in words if not (is_placeholder(word) or is_version(word) or _NUMBER.fullmatch(word))]


def _identifier(name: str) -> str:
    return "_".join(word for word in split(name) if word.isascii()) or "call"
