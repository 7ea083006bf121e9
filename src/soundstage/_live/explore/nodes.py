"""The objects in an answer, and which of their members could name them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from soundstage._values import is_scalar, text
from soundstage._wire import conventions
from soundstage._wire.words import ID_WORDS, folded, words

# The member that stands for an element of a list of plain values.
ELEMENT = "*"
_LONGEST_KEY = 200


@dataclass(eq=False)
class Node:
    # The members that lead to it, with "*" for any element of a list or a map.
    place: tuple[str, ...]
    members: dict[str, Any]
    parent: Node | None
    # The members whose values differ among all of its list.
    distinct: frozenset[str]

    @cached_property
    def scalars(self) -> dict[str, str]:
        own = ((name, text(value)) for name, value in self.members.items() if is_scalar(value))
        return {name: value for name, value in own if len(value) <= _LONGEST_KEY}

    def keys(self) -> dict[str, str]:
        return {name: value for name, value in self.scalars.items() if name in self.distinct or is_key_name(name)}


def is_key_name(name: str) -> bool:
    return not ID_WORDS.isdisjoint(words(name)[-1:]) or folded(name) in conventions.NATURAL_KEYS


def nodes_in(value: Any, place: tuple[str, ...] = (), parent: Node | None = None) -> Iterator[Node]:
    if isinstance(value, list) or _is_map(value):
        elements = value if isinstance(value, list) else list(value.values())
        items = [{ELEMENT: each} if is_scalar(each) else each for each in elements]
        # Plain values name things only where they are the answer. Deeper down they are tags or references.
        distinct = _distinct(items) - ({ELEMENT} if len(place) > 1 or (parent and parent.keys()) else set())
        for item in items:
            yield from _below(item, (*place, ELEMENT), parent, distinct)
    else:
        yield from _below(value, place, parent, frozenset())


def _below(value: Any, place: tuple[str, ...], parent: Node | None, distinct: frozenset[str]) -> Iterator[Node]:
    if isinstance(value, dict):
        yield (node := Node(place, value, parent, distinct))
        for name, member in value.items():
            if isinstance(member, dict | list):
                yield from nodes_in(member, (*place, name), node)


def _is_map(value: Any) -> bool:
    """An object that holds things under their own keys."""
    if not isinstance(value, dict):
        return False
    return all(isinstance(each, dict) and key in _plain_values(each) for key, each in value.items())


def _plain_values(members: dict[str, Any]) -> Iterator[str]:
    return (text(each) for each in members.values() if type(each) in (str, int))


def _distinct(items: list[Any]) -> frozenset[str]:
    if len(items) < 2 or not all(isinstance(each, dict) for each in items):
        return frozenset()
    named = (name for name in items[0] if name != "rel" and all(is_scalar(each.get(name)) for each in items))
    return frozenset(name for name in named if len({each[name] for each in items}) == len(items))
