"""What the application varies by itself, beyond ids and clocks: the order of a set, and timings under any name.

Runs that were sent twice show it. It then holds for every call, also where two runs agree by chance or there is one.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from soundstage._judge.probe import Answer
from soundstage._judge.values import is_container


class Varying:
    def __init__(self, pairs: Iterable[tuple[Answer, Answer]] = ()) -> None:
        # Each is a member's name.
        self.sets: set[str] = set()
        self.timings: set[str] = set()
        for one, other in pairs:
            if one.content != other.content:
                self._note(one.body, other.body, "")

    def _note(self, one: Any, other: Any, name: str) -> None:
        if one == other:
            return
        if isinstance(one, dict) and isinstance(other, dict):
            for inner in one.keys() & other.keys():
                self._note(one[inner], other[inner], inner)
        elif isinstance(one, list) and isinstance(other, list):
            if not have_same_items(one, other):
                for pair in zip(one, other, strict=False) if _keep_their_order(one, other) else ():
                    self._note(*pair, name)
            elif name and not any(map(is_container, one)):
                self.sets.add(name)
        elif type(one) is type(other) is float and name:
            self.timings.add(name)


def have_same_items(one: list[Any], other: list[Any]) -> bool:
    return len(one) == len(other) and sorted(map(repr, one)) == sorted(map(repr, other))


def _keep_their_order(one: list[Any], other: list[Any]) -> bool:
    """Items in another order would pass off any field, such as a price, as varying."""
    return len(one) == len(other) and all(_are_one_thing(*pair) for pair in zip(one, other, strict=True))


def _are_one_thing(one: Any, other: Any) -> bool:
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return True
    labels = [name for name, value in one.items() if isinstance(value, str) and name in {"name", "title", "label"}]
    return all(one[name] == other.get(name) for name in labels) if labels else one.get("id") == other.get("id")
