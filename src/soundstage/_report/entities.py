"""Which table an object in an answer shows: the one whose rows share the most names and values with it."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from soundstage._captures.pointers import child
from soundstage._report.records import Change
from soundstage._store.tables import Table
from soundstage._values import Row, is_scalar, text

_DEEPEST = 4
# With no telling value, so many of an object's members must be fields of the table.
_NAMES_TO_TELL = 3


@dataclass(frozen=True, slots=True)
class Shown:
    table: str
    pointer: str
    entity: dict[str, Any]
    is_listed: bool


class Entities:
    def __init__(self, tables: Mapping[str, Table], rows: Iterable[tuple[str, Row]]) -> None:
        self._keys = {name: {_last(field) for field in table.key} for name, table in tables.items()}
        self._any_key = set().union(*self._keys.values())
        self._fields: dict[str, set[str]] = defaultdict(set)
        self._holders: dict[tuple[str, str], set[str]] = defaultdict(set)
        for table, row in rows:
            for name, value in self._members(row):
                self._fields[table].add(name)
                if is_scalar(value):
                    self._holders[name, text(value)].add(table)

    def table_of(self, value: dict[str, Any]) -> str | None:
        """It must name the table's key. The ids of all tables look alike, so a number alone does not tell."""
        if self._any_key.isdisjoint(value):
            return None
        members = dict(self._members(value))
        spelled = {name: text(each) for name, each in members.items() if is_scalar(each)}
        scores = {}
        for table in (name for name, key in self._keys.items() if not key.isdisjoint(value)):
            shared = [name for name, each in spelled.items() if table in self._holders.get((name, each), ())]
            named = len(members.keys() & self._fields[table])
            is_told = any(name not in self._keys[table] or not spelled[name].isdigit() for name in shared)
            if is_told or named >= max(_NAMES_TO_TELL, len(members) / 2):
                scores[table] = len(shared) + named
        return max(scores, key=scores.__getitem__, default=None)

    def first_in(self, answer: Any, changes: Sequence[Change]) -> Shown | None:
        """The outermost entity. A list stands for its first item."""
        waiting = deque([(answer, "", False)])
        while waiting:
            value, pointer, is_listed = waiting.popleft()
            if isinstance(value, dict) and (table := self.table_of(value) or self._made(value, changes)):
                return Shown(table, pointer, value, is_listed)
            if isinstance(value, dict) and pointer.count("/") < _DEEPEST:
                waiting += [(each, child(pointer, name), is_listed) for name, each in value.items()]
            elif isinstance(value, list) and value:
                waiting.append((value[0], f"{pointer}/0", True))
        return None

    def _made(self, value: dict[str, Any], changes: Sequence[Change]) -> str | None:
        """A create may answer with no more than the new key."""
        for change in (each for each in changes if each.kind == "create"):
            key = self._keys[change.table] & value.keys()
            if key and all(text(value[name]) == text(change.row.get(name)) for name in key):
                return change.table
        return None

    def _members(self, value: Mapping[Any, Any]) -> Iterator[tuple[str, Any]]:
        """Also those one level down, as in {"id": …, "attributes": {…}}, but not those of an embedded entity."""
        for name, each in value.items():
            if isinstance(each, dict) and each and self._any_key.isdisjoint(each):
                yield from each.items()
            elif isinstance(name, str):
                yield _last(name), each


def _last(field: str) -> str:
    return field.rpartition(".")[2]
