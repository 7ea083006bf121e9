"""Objects keyed by generated ids, and lists sorted by them, which two honest answers lay out differently."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from soundstage._judge.counterparts import Counterparts
from soundstage._judge.guess import ID_NAME, Guess


def aligned(real: Any, ours: Any, counterparts: Counterparts, guess: Guess) -> Any:
    """The real object under our generated names, or the real list in the order that our generated keys give it."""
    if isinstance(real, dict) and isinstance(ours, dict) and real.keys() != ours.keys():
        return _renamed(real, ours, counterparts, guess)
    if isinstance(real, list) and isinstance(ours, list) and len(real) == len(ours) > 1 and counterparts.single:
        return _reordered(real, ours, counterparts.single)
    return real


def in_order_of(real: Any, ours: Any) -> Any:
    """Ours, with each list that holds the same ids as the real one in the real one's order."""
    if isinstance(real, dict) and isinstance(ours, dict):
        return {name: in_order_of(real.get(name), each) for name, each in ours.items()}
    if not (isinstance(real, list) and isinstance(ours, list) and len(real) == len(ours)):
        return ours
    theirs, own = ([repr(each.get("id") if isinstance(each, dict) else each) for each in side] for side in (real, ours))
    if len(set(own)) == len(own) and set(own) == set(theirs):
        by_id = dict(zip(own, ours, strict=True))
        ours = [by_id[each] for each in theirs]
    return [in_order_of(*pair) for pair in zip(real, ours, strict=True)]


def _renamed(real: dict[str, Any], ours: dict[str, Any], counterparts: Counterparts, guess: Guess) -> dict[str, Any]:
    names = {name: name if name in ours else counterparts.swapped(name) for name in real}
    taken = set(names.values())
    lacking, spare = [name for name in real if names[name] not in ours], [name for name in ours if name not in taken]
    if len(lacking) == len(spare):
        names |= {one: own for one, own in zip(lacking, spare, strict=True) if guess.explains(one, own, "")}
    return {names[name]: member for name, member in real.items()}


def _reordered(real: list[Any], ours: list[Any], swaps: Mapping[str, str]) -> list[Any]:
    names: list[str | None] = [*filter(ID_NAME.search, real[0])] if isinstance(real[0], dict) else [None]
    for name in names:
        theirs, own = _column(real, name), _column(ours, name)
        if not swaps.keys().isdisjoint(theirs) and _are_sorted_alike(theirs, own):
            by_ours = {swaps.get(key, key): item for key, item in zip(theirs, real, strict=True)}
            if len(by_ours) == len(own) and by_ours.keys() == set(own):
                return [by_ours[key] for key in own]
    return real


def _column(items: list[Any], name: str | None) -> list[str]:
    values: list[Any] = (
        items if name is None else [item.get(name) if isinstance(item, dict) else None for item in items]
    )
    return values if all(type(value) is str for value in values) else []


def _are_sorted_alike(one: list[str], other: list[str]) -> bool:
    return any(one == sorted(one, reverse=down) and other == sorted(other, reverse=down) for down in (False, True))
