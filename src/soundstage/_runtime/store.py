"""Rows by type and key: a shared starting state, and each episode's overlay on it.

A row is never changed in place. A write puts a new row in the overlay, so forks and undo logs can share rows freely.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from soundstage._model.model import Model
from soundstage._model.values import ABSENT, UNKNOWN, Row, text

Index = dict[str, dict[str, None]]
_ABSENT_FIELDS = "$absent"


def row_from_file(stored: Mapping[str, Any]) -> Row:
    row = dict(stored)
    return row | dict.fromkeys(row.pop(_ABSENT_FIELDS, ()), ABSENT)


def row_for_file(row: Row) -> dict[str, Any]:
    stored = {field: value for field, value in row.items() if value is not ABSENT}
    if len(stored) < len(row):
        stored[_ABSENT_FIELDS] = [field for field in row if field not in stored]
    return stored


class Rows:
    """A state that can be read, and never changes."""

    def __init__(self, model: Model, tables: Mapping[str, Mapping[str, Row]]) -> None:
        self.model = model
        self.tables = tables
        # Whatever is worked out from the model alone, kept for as long as the model stands.
        self.memo: dict[Any, Any] = {}
        self._indexes: dict[tuple[str, str], Index] = {}

    def row(self, type_name: str, key: str) -> Row | None:
        table = self.tables.get(type_name)
        return table.get(key) if table else None

    def items(self, type_name: str) -> Iterable[tuple[str, Row]]:
        return self.tables.get(type_name, {}).items()

    def having(self, type_name: str, field: str, spelled: str) -> list[str]:
        """The keys of the rows that hold this value in `field`, alone or in a list."""
        index = self._indexes.get((type_name, field))
        if index is None:
            index = self._indexes[type_name, field] = index_of(self.items(type_name), field)
        return list(index.get(spelled, ()))

    def is_new(self, type_name: str, key: str) -> bool:
        return False

    def is_tainted(self, type_name: str) -> bool:
        """Whether a write has added entities of this type that are not known."""
        return False


class Settled(Rows):
    """A finished model's starting state. What is derived from it can be kept, since no rule or row will change."""

    def __init__(self, model: Model, tables: Mapping[str, Mapping[str, Row]]) -> None:
        super().__init__(model, tables)
        # By type, key and field: the value, and the types whose rows were looked at for it.
        self.derived: dict[tuple[str, str, str], tuple[Any, set[str]]] = {}


class Watched(Rows):
    """The same rows, noting the types that are looked at."""

    def __init__(self, rows: Rows) -> None:
        self.model, self.memo, self._rows = rows.model, rows.memo, rows
        self.types_read: set[str] = set()

    def row(self, type_name: str, key: str) -> Row | None:
        self.types_read.add(type_name)
        return self._rows.row(type_name, key)

    def items(self, type_name: str) -> Iterable[tuple[str, Row]]:
        self.types_read.add(type_name)
        return self._rows.items(type_name)

    def having(self, type_name: str, field: str, spelled: str) -> list[str]:
        self.types_read.add(type_name)
        return self._rows.having(type_name, field, spelled)

    def is_tainted(self, type_name: str) -> bool:
        self.types_read.add(f"tainted {type_name}")
        return self._rows.is_tainted(type_name)


class Store(Rows):
    def __init__(self, start: Rows) -> None:
        self.model, self.memo, self.start = start.model, start.memo, start
        # None marks a deleted row.
        self.changed: dict[str, dict[str, Row | None]] = {}
        # The clock, serial numbers and taints: whatever else a write moves.
        self.counters: dict[str, int] = {}
        self._indexes = {}
        self._undo: list[tuple[dict[str, Any], str, Any]] = []

    def row(self, type_name: str, key: str) -> Row | None:
        changed = self.changed.get(type_name)
        return changed[key] if changed and key in changed else self.start.row(type_name, key)

    def items(self, type_name: str) -> Iterable[tuple[str, Row]]:
        changed = self.changed.get(type_name)
        if not changed:
            return self.start.items(type_name)
        return [(key, row) for key, row in (dict(self.start.items(type_name)) | changed).items() if row is not None]

    def having(self, type_name: str, field: str, spelled: str) -> list[str]:
        keys = self.start.having(type_name, field, spelled)
        changed = self.changed.get(type_name)
        if not changed:
            return keys
        index = self._indexes.get((type_name, field))
        if index is None:
            index = self._indexes[type_name, field] = index_of(changed.items(), field)
        # Both indexes may be stale about a changed row, so each such row is looked at.
        if spelled in index:
            keys = list(dict.fromkeys([*keys, *index[spelled]]))
        return [key for key in keys if key not in changed or spelled in _spellings(changed[key], field)]

    def is_new(self, type_name: str, key: str) -> bool:
        return self.start.row(type_name, key) is None and key in self.changed.get(type_name, ())

    def is_tainted(self, type_name: str) -> bool:
        return f"tainted {type_name}" in self.counters

    def is_as_at_start(self, types_read: set[str]) -> bool:
        """Whether all that a `Watched` start was asked would get the same answers here."""
        return types_read.isdisjoint(self.changed) and self.counters.keys().isdisjoint(types_read)

    def put(self, type_name: str, key: str, row: Row | None) -> None:
        table = self.changed.setdefault(type_name, {})
        self._undo.append((table, key, table.get(key, UNKNOWN)))
        table[key] = row
        for (indexed_type, field), index in self._indexes.items():
            if indexed_type == type_name:
                for spelled in _spellings(row, field):
                    index.setdefault(spelled, {})[key] = None

    def count(self, name: str, value: int) -> None:
        self._undo.append((self.counters, name, self.counters.get(name, UNKNOWN)))
        self.counters[name] = value

    def mark(self) -> int:
        return len(self._undo)

    def roll_back(self, mark: int = 0) -> None:
        while len(self._undo) > mark:
            table, key, before = self._undo.pop()
            if before is UNKNOWN:
                del table[key]
            else:
                table[key] = before
            # An index built since would not know the restored value.
            self._indexes = self._indexes if table is self.counters else {}

    def commit(self) -> None:
        self._undo.clear()

    def fork(self) -> Store:
        other = Store(self.start)
        other.changed = {name: dict(table) for name, table in self.changed.items()}
        other.counters = dict(self.counters)
        return other


def index_of(rows: Iterable[tuple[str, Row | None]], field: str) -> Index:
    index: Index = {}
    for key, row in rows:
        for spelled in _spellings(row, field):
            index.setdefault(spelled, {})[key] = None
    return index


def _spellings(row: Row | None, field: str) -> list[str]:
    value = row.get(field) if row else None
    if type(value) is not list:
        return [] if value is None or value is ABSENT else [text(value)]
    return [text(each) for each in value if each is not None and each is not ABSENT]
