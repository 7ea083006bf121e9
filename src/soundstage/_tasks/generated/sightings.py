"""The entities that an answer shows, and which of their fields. An app's rows need not look like its answers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from soundstage._tasks.generated.state import Item, State, flat
from soundstage._values import is_empty, is_scalar, leaves, text
from soundstage._wire.words import affinity, last_part, stem

Node = dict[str, Any]


class Sightings:
    def __init__(self, state: State) -> None:
        self._state = state
        self.named: dict[str, list[Item]] = defaultdict(list)
        for item in (each for name, table in state.tables.items() if not table.is_hidden for each in state.all(name)):
            if item.label:
                self.named[item.label].append(item)

    def of(self, body: Any) -> dict[Item, Node]:
        """Each with the largest object that shows both its label and its key."""
        found: dict[Item, Node] = {}
        for node in _objects(body):
            for item in self._shown_by(node):
                found[item] = max(found.get(item, node), node, key=len)
        return found

    def shows(self, item: Item, node: Node, field: str) -> bool:
        """Whether the object has the field's value under the field's name."""
        own = [value for name, value in flat(node) if stem(last_part(field)) in map(stem, name.split(".")[:3])]
        value, shown = item.fields.get(field), {text(each) for _, each in leaves(own)}
        if ends := self._state.linked(item, field):
            return all(not shown.isdisjoint({end.key, end.label, text(value)}) for end in ends)
        return all(map(is_empty, own)) if is_empty(value) else text(value) in shown

    def _shown_by(self, node: Node) -> Iterator[Item]:
        near = [(name, text(value)) for name, value in flat(node) if is_scalar(value) and name.count(".") < 2]
        for name, value in near:
            items = self.named.get(value, ())
            for item in items:
                table = self._state.tables[item.type]
                if affinity(last_part(name), last_part(table.label or "")) < 0.5 and len(items) > 1:
                    continue
                key = text(item.fields.get(table.key[-1])) if table.key else ""
                keyed = [each for each, held in near if held == key and ("." not in each or "." not in name)]
                is_named = "." not in name and len(items) == 1 and name == table.label
                if is_named or any(affinity(last_part(each), table.key[-1]) >= 0.4 for each in keyed):
                    yield item


def _objects(value: Any) -> Iterator[Node]:
    if isinstance(value, dict):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _objects(each)
