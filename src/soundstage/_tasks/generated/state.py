"""Entities as the generator reads them: their known fields under dotted names, and what they link to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from soundstage._runtime.episode import Episode
from soundstage._tasks.authoring import store_of
from soundstage._values import is_scalar, listed, text
from soundstage._wire.words import affinity, last_part

# The links to follow from an entity, and then the field to read.
Route = tuple[str, ...]
_MOST_HOPS = 2


@dataclass(frozen=True, slots=True, eq=False)
class Item:
    type: str
    key: str
    fields: Mapping[str, Any]
    label: str | None

    @property
    def name(self) -> str:
        return f"{self.type}/{self.key}"


class State:
    def __init__(self, episode: Episode) -> None:
        self.episode, self.tables, self.store = episode, episode._world.tables, store_of(episode)
        self._items: dict[tuple[str, str], Item | None] = {}
        self._all: dict[str, list[Item]] = {}

    def item(self, table: str, key: str) -> Item | None:
        if (table, key) not in self._items:
            self._items[table, key] = self._read(table, key)
        return self._items[table, key]

    def _read(self, table: str, key: str) -> Item | None:
        if (row := self.episode._store.row(table, key)) is None:
            return None
        fields = dict(flat(self.store._kind(table).entity(table, key, row).known()))
        label = fields.get(self.tables[table].label or "")
        return Item(table, key, fields, label if isinstance(label, str) else None)

    def all(self, table: str) -> list[Item]:
        if table not in self._all:
            found = (self.item(table, key) for key, _ in self.episode._store.items(table))
            self._all[table] = [each for each in found if each]
        return self._all[table]

    def linked(self, item: Item, field: str) -> list[Item]:
        """A draft's link may hold a label in place of a key."""
        table, ends = self.tables[item.type].links.get(field), []
        for held in map(text, listed(item.fields.get(field))) if table in self.tables else ():
            label = self.tables[table or ""].label
            keys = [held, *(self.episode._store.having(table or "", label, held) if label else ())]
            ends += [end for key in keys if (end := self.item(table or "", key))][:1]
        return ends

    def at(self, item: Item, route: Route) -> Any:
        for link in route[:-1]:
            if len(ends := self.linked(item, link)) != 1:
                return None
            item = ends[0]
        return item.fields.get(route[-1])

    def route_to(self, item: Item, name: str, value: Any, *, is_address: bool) -> Route | None:
        """Where an argument's value comes from. Small values recur by chance, so their names must agree too."""
        scored = []
        for route, end, held in self._reachable(item, ()):
            if held is not None and text(held) == text(value):
                table = self.tables[end.type]
                is_name = route[-1] in (*table.key, table.label)
                names = (last_part(route[-1]), *route[-2:-1], *([end.type] if is_name else []))
                likeness = max(affinity(name, each) for each in names) + affinity(name, " ".join(route[-2:])) / 2
                is_telling = isinstance(value, str) and len(value) > 3 and (is_name or len(route) == 1)
                if likeness >= 0.6 or is_telling or (is_address and (is_name or route[-1] in table.key)):
                    scored.append((likeness + is_name / 4 - len(route) / 3, route))
        return max(scored)[1] if scored else None

    def _reachable(self, item: Item, hops: Route) -> Iterator[tuple[Route, Item, Any]]:
        table = self.tables[item.type]
        for field, value in item.fields.items():
            ends = self.linked(item, field)
            if len(ends) == 1 and len(hops) < _MOST_HOPS:
                yield from self._reachable(ends[0], (*hops, field))
            elif not hops or is_scalar(value) or field in table.key:
                yield (*hops, field), item, value


def flat(value: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, each in value.items():
        if isinstance(each, dict) and each:
            yield from flat(each, f"{prefix}{name}.")
        else:
            yield prefix + name, each
