"""The opt-in rules that find parameters from how paths are spelled.

Each rule only turns literals into slots. Routes that have become equal are then merged, by `united`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from functools import partial

from soundstage._wire.routes import is_version
from soundstage._wire.templates.routes import Route, Shape, Slot, united
from soundstage._wire.templates.rules import COMPARING_RULES, LONGEST_COMPARED

# Names of sub-resources that sit where an identifier could. The list is rea's, so that manifests agree.
STOP_WORDS = frozenset(
    {
        *("checks", "dto", "errors", "health", "list", "markdown"),
        *("members", "merged", "search", "settings", "usage", "versions"),
    }
)
_DIGIT = re.compile(r"[0-9]")
_TOKEN = re.compile(r"[a-z0-9]{12,}")
_CLASSES = str.maketrans(
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "0" * 10 + "a" * 26 + "A" * 26
)
# Segments 0 and 1 are usually the API's base and a collection.
_FIRST_VARYING = 2


def apply_spelling_rules(routes: list[Route], rules: Collection[str]) -> list[Route]:
    routes = united(routes)
    for name, rule in _RULES.items():
        if name in rules:
            exempt = [route for route in routes if name in COMPARING_RULES and is_too_long(route)]
            compared = [route for route in routes if not is_too_long(route)] if exempt else routes
            routes = united([*rule(compared), *exempt])
    return routes


def is_too_long(route: Route) -> bool:
    return len(route.shape) > LONGEST_COMPARED


def _may_vary(part: str | Slot) -> bool:
    return isinstance(part, str) and part not in STOP_WORDS and not is_version(part)


def _is_plural(part: str | Slot) -> bool:
    return isinstance(part, str) and part.endswith("s")


def _after_uid_literal(routes: list[Route]) -> list[Route]:
    def slotted(shape: Shape) -> Iterator[str | Slot]:
        for before, part in zip(("", *shape), shape, strict=False):
            named = before == "uid" and isinstance(part, str) and part not in STOP_WORDS
            yield Slot("after-uid-literal") if named else part

    return [route.reshaped(tuple(slotted(route.shape))) if "uid" in route.shape else route for route in routes]


def _opaque_token(routes: list[Route]) -> list[Route]:
    def slotted(part: str | Slot) -> str | Slot:
        if isinstance(part, str) and _TOKEN.fullmatch(part) and not (part.isalpha() or is_version(part)):
            return Slot("opaque-token")
        return part

    return [route.reshaped(tuple(map(slotted, route.shape))) for route in routes]


def _across_siblings(routes: list[Route], width: int, rule: Callable[[list[Route], int], list[Route]]) -> list[Route]:
    """Left to right, give `rule` each family of routes that differ only in `width` segments from one index."""
    for index in range(_FIRST_VARYING, max((len(route.shape) for route in routes), default=0)):
        families: dict[tuple[str, Shape, Shape], list[Route]] = {}
        done = []
        for route in routes:
            if len(route.shape) < index + width:
                done.append(route)
            else:
                families.setdefault((route.method, route.shape[:index], route.shape[index + width :]), []).append(route)
        for family in families.values():
            done += rule(family, index) if len(family) > 1 else family
        routes = united(done)
    return routes


def _pair(family: list[Route], index: int) -> list[Route]:
    shape = family[0].shape
    collection, following = shape[index - 1], shape[index + 2 : index + 3]
    if not _is_plural(collection) or collection in STOP_WORDS or not following or isinstance(following[0], Slot):
        return family
    pairs = {pair for route in family if all(map(_may_vary, pair := route.shape[index : index + 2]))}
    if len(pairs) < 3 or any(len(set(half)) < 2 for half in zip(*pairs, strict=True)):
        return family
    slots = Slot("sibling-pair-variance", "namespace"), Slot("sibling-pair-variance", "name")
    return [route.with_slots(index, *slots) if route.shape[index : index + 2] in pairs else route for route in family]


def _sibling(family: list[Route], index: int) -> list[Route]:
    parts = [route.shape[index] for route in family]
    varying = {part for part in parts if isinstance(part, str) and part not in STOP_WORDS}
    slot = next((part for part in parts if isinstance(part, Slot) and not part.is_format), None)
    if slot is None:
        slot, varying = Slot("sibling-variance"), _identifiers(varying, _is_plural(family[0].shape[index - 1]))
    return [route.with_slots(index, slot) if route.shape[index] in varying else route for route in family]


def _identifiers(literals: set[str], under_plural: bool) -> set[str]:
    found = {literal for literal in literals if ":" in literal or _DIGIT.search(literal)}
    hyphenated = {literal for literal in literals if "-" in literal}
    if under_plural and len(hyphenated) >= 3:
        found |= hyphenated
    return found if len(found) > 1 else set()


class _Observed:
    """The values that one parameter has held, and how they are spelled."""

    def __init__(self, values: set[str]) -> None:
        self.values = values
        self._spellings = set(map(_spelling, values))
        self._lengths = {length for length, _ in self._spellings}
        self._classes = {each for _, classes in self._spellings for each in classes}

    def resembles(self, literal: str) -> bool:
        length, classes = spelling = _spelling(literal)
        if "0" in classes and spelling in self._spellings:
            return True
        return length >= 8 and self._lengths == {length} and classes <= self._classes


def _spelling(text: str) -> tuple[int, frozenset[str]]:
    return len(text), frozenset(text.translate(_CLASSES))


def _prefix_variance(routes: list[Route]) -> list[Route]:
    for index in range(max((len(route.shape) for route in routes), default=0)):
        if lenders := _parameters_at(routes, index):
            routes = [_borrowing(route, index, lenders.get(route.shape[:index], {})) for route in routes]
    return routes


def _parameters_at(routes: list[Route], index: int) -> dict[Shape, dict[Slot, _Observed]]:
    """The opt-in parameters at `index`, by the segments before them; the earliest comes first."""
    values: dict[Shape, dict[Slot, set[str]]] = {}
    for route in routes:
        if index < len(route.shape) and isinstance(slot := route.shape[index], Slot) and not slot.is_format:
            values.setdefault(route.shape[:index], {}).setdefault(slot, set()).update(route.observed(index))
    return {prefix: {slot: _Observed(seen) for slot, seen in slots.items()} for prefix, slots in values.items()}


def _borrowing(route: Route, index: int, parameters: dict[Slot, _Observed]) -> Route:
    literal = route.shape[index] if index < len(route.shape) else ""
    if not (isinstance(literal, str) and literal and _may_vary(literal)):
        return route
    fitting = [slot for slot, observed in parameters.items() if literal in observed.values]
    fitting = fitting or [slot for slot, observed in parameters.items() if observed.resembles(literal)]
    return route.with_slots(index, Slot(fitting[0].rule, fitting[0].half, borrowed=True)) if fitting else route


_RULES: dict[str, Callable[[list[Route]], list[Route]]] = {
    "after-uid-literal": _after_uid_literal,
    "opaque-token": _opaque_token,
    "sibling-pair-variance": partial(_across_siblings, width=2, rule=_pair),
    "sibling-variance": partial(_across_siblings, width=1, rule=_sibling),
    "prefix-variance": _prefix_variance,
}
