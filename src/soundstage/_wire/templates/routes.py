"""Request lines grouped by the four exact formats: the API surface, which every other rule starts from."""

from __future__ import annotations

import calendar
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from soundstage._captures.exchange import Exchange

FORMAT_RULES = ("numeric", "uuid", "hex", "iso-date")
_FORMATS = re.compile(
    r"([0-9]+)|([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|([0-9a-f]{32,})|([0-9]{4}-[0-9]{2}-[0-9]{2})",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True, slots=True)
class Slot:
    """A templated segment. A literal segment is a plain string, so a recorded "{numeric}" is never mistaken for one."""

    rule: str
    half: Literal["namespace", "name"] | None = None
    # Taken over from another route by prefix-variance. It is the same parameter, so it compares equal.
    borrowed: bool = field(default=False, compare=False)

    @property
    def is_format(self) -> bool:
        return self.rule in FORMAT_RULES


Shape = tuple[str | Slot, ...]
_FORMAT_SLOTS = tuple(Slot(rule) for rule in FORMAT_RULES)


@dataclass(frozen=True, slots=True)
class Route:
    method: str
    origin: str
    shape: Shape
    # Places in the list that was grouped, ascending. Ordinals would not do: a selection may be in any order.
    members: list[int]
    # The distinct recorded paths, split. What a slot has observed is read from these.
    paths: list[tuple[str, ...]]

    @property
    def template(self) -> str:
        return spell(self.shape)

    def observed(self, index: int) -> set[str]:
        return {path[index] for path in self.paths}

    def slots(self) -> list[tuple[int, Slot]]:
        return [(index, part) for index, part in enumerate(self.shape) if isinstance(part, Slot)]

    def reshaped(self, shape: Shape) -> Route:
        return Route(self.method, self.origin, shape, self.members, self.paths)

    def with_slots(self, index: int, *slots: Slot) -> Route:
        return self.reshaped((*self.shape[:index], *slots, *self.shape[index + len(slots) :]))


def segments_of(path: str) -> tuple[str, ...]:
    return tuple(path.removeprefix("/").split("/"))


def spell(shape: Shape) -> str:
    return "/" + "/".join(part if isinstance(part, str) else f"{{{part.rule}}}" for part in shape)


def surface_template(path: str) -> str:
    return spell(tuple(map(_by_format, segments_of(path))))


def surface_routes(exchanges: Sequence[Exchange]) -> list[Route]:
    """One route for each method, origin and four-rule template, sorted by origin, template and method."""
    routes: dict[tuple[str, str, Shape], Route] = {}
    by_line: dict[tuple[str, str, str], Route] = {}
    for place, exchange in enumerate(exchanges):
        line = (exchange.method, exchange.origin, exchange.path)
        route = by_line.get(line)
        if route is None:
            segments = segments_of(exchange.path)
            key = (exchange.method, exchange.origin, tuple(map(_by_format, segments)))
            route = by_line[line] = routes.setdefault(key, Route(*key, [], []))
            route.paths.append(segments)
        route.members.append(place)
    return sorted(routes.values(), key=lambda route: (route.origin, route.template, route.method))


def united(routes: Iterable[Route]) -> list[Route]:
    """Merge the routes that have the same method and shape, whatever their origins. The earliest route comes first."""
    alike: dict[tuple[str, Shape], list[Route]] = {}
    for route in sorted(routes, key=lambda route: route.members[0]):
        alike.setdefault((route.method, route.shape), []).append(route)
    return [same[0] if len(same) == 1 else _union(same) for same in alike.values()]


def _union(routes: list[Route]) -> Route:
    # A slot that any of them earned by its own rule keeps that rule's label.
    shape = tuple(min(parts, key=_is_borrowed) for parts in zip(*(route.shape for route in routes), strict=True))
    members = sorted(place for route in routes for place in route.members)
    return Route(routes[0].method, routes[0].origin, shape, members, [path for each in routes for path in each.paths])


def _is_borrowed(part: str | Slot) -> bool:
    return isinstance(part, Slot) and part.borrowed


def _by_format(segment: str) -> str | Slot:
    match = _FORMATS.fullmatch(segment)
    if match is None or match.lastindex is None:
        return segment
    slot = _FORMAT_SLOTS[match.lastindex - 1]
    return segment if slot.rule == "iso-date" and not _is_calendar_date(segment) else slot


def _is_calendar_date(text: str) -> bool:
    year, month, day = map(int, text.split("-"))
    return 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1]
