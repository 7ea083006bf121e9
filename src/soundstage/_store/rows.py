"""Rows by table and key: a shared starting state, and each episode's overlay on it.

A row is never changed in place. A write puts a new row in the overlay, so forks and undo logs can share rows freely.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Self

from soundstage._values import ABSENT, PARTIAL, UNKNOWN, Row, text

Index = dict[str, dict[str, None]]

# What `having` takes to find the rows in which a field is marked as unknown.
UNKNOWN_SPELLING = text(UNKNOWN)


class Rows:
    """A state that can be read, and never changes."""

    def __init__(self, tables: Mapping[str, Mapping[str, Row]], counters: dict[str, int] | None = None) -> None:
        self.tables = tables
        # The clock, serial numbers and taints: whatever else a write moves.
        self.counters = counters or {}
        # Whatever is worked out from the environment alone, kept for as long as that stands.
        self.memo: dict[Any, Any] = {}
        self._indexes: dict[tuple[str, str], Index] = {}
        self._positions: dict[str, dict[str, int]] = {}

    def overlay(self) -> Store:
        return Store(self)

    def row(self, table: str, key: str) -> Row | None:
        rows = self.tables.get(table)
        return rows.get(key) if rows else None

    def items(self, table: str) -> Iterable[tuple[str, Row]]:
        return self.tables.get(table, {}).items()

    def having(self, table: str, field: str, spelled: str) -> list[str]:
        """The keys of the rows that hold this value in `field`, alone or in a list."""
        index = self._indexes.get((table, field))
        if index is None:
            index = self._indexes[table, field] = index_of(self.items(table), field)
        return list(index.get(spelled, ()))

    def positions(self, table: str) -> Mapping[str, int]:
        if table not in self._positions:
            self._positions[table] = {key: at for at, (key, _) in enumerate(self.items(table))}
        return self._positions[table]

    def is_new(self, table: str, key: str) -> bool:
        return False

    def is_tainted(self, table: str) -> bool:
        """Whether a write has added entities to this table that are not known."""
        return False


class Store(Rows):
    """One episode's changes. A call is a transaction: `commit` or `roll_back` ends it."""

    def __init__(self, start: Rows) -> None:
        self.memo, self.start = start.memo, start
        # None marks a deleted row.
        self.changed: dict[str, dict[str, Row | None]] = {}
        # Only those that have moved since the start.
        self.counters = {}
        self._indexes, self._positions = {}, {}
        self._undo: list[tuple[dict[str, Any], str, Any]] = []
        self._kept = 0

    def row(self, table: str, key: str) -> Row | None:
        changed = self.changed.get(table)
        return changed[key] if changed and key in changed else self.start.row(table, key)

    def items(self, table: str) -> Iterable[tuple[str, Row]]:
        changed = self.changed.get(table)
        if not changed:
            return self.start.items(table)
        return [(key, row) for key, row in (dict(self.start.items(table)) | changed).items() if row is not None]

    def having(self, table: str, field: str, spelled: str) -> list[str]:
        keys = self.start.having(table, field, spelled)
        changed = self.changed.get(table)
        if not changed:
            return keys
        index = self._indexes.get((table, field))
        if index is None:
            index = self._indexes[table, field] = index_of(changed.items(), field)
        # Both indexes may be stale about a changed row, so each such row is looked at.
        if spelled in index:
            keys = list(dict.fromkeys([*keys, *index[spelled]]))
        elif not keys:
            return keys
        return [key for key in keys if key not in changed or spelled in _spellings(changed[key], field)]

    def in_order(self, table: str, keys: list[str]) -> list[str]:
        """The keys as `items` would give them. The order of `having` depends on when its index was made."""
        if len(keys) < 2 or not self.changed.get(table):
            return keys
        if table not in self._positions:
            self._positions[table] = {key: at for at, key in enumerate(self.changed[table])}
        old, new = self.start.positions(table), self._positions[table]
        return sorted(keys, key=lambda key: old[key] if key in old else len(old) + new[key])

    def is_new(self, table: str, key: str) -> bool:
        return self.start.row(table, key) is None and key in self.changed.get(table, ())

    def is_tainted(self, table: str) -> bool:
        return f"tainted {table}" in self.counters

    def put(self, table: str, key: str, row: Row | None) -> None:
        rows = self.changed.setdefault(table, {})
        self._undo.append((rows, key, rows.get(key, UNKNOWN)))
        rows[key] = row
        if table in self._positions:
            self._positions[table].setdefault(key, len(rows) - 1)
        for (indexed, field), index in self._indexes.items():
            if indexed == table:
                for spelled in _spellings(row, field):
                    index.setdefault(spelled, {})[key] = None

    def counter(self, name: str) -> int | None:
        return self.counters.get(name, self.start.counters.get(name))

    def count(self, name: str, value: int) -> None:
        self._undo.append((self.counters, name, self.counters.get(name, UNKNOWN)))
        self.counters[name] = value

    def mark(self) -> int:
        return len(self._undo)

    def has_written(self, mark: int = 0) -> bool:
        """Whether a row, and not only a counter, has been written since `mark`."""
        return any(changed is not self.counters for changed, _, _ in self._undo[mark:])

    def keep(self) -> None:
        """What has been changed so far outlasts `fail`, though not `roll_back`."""
        self._kept = len(self._undo)

    def fail(self, mark: int = 0) -> None:
        """Undo a call that the application answers with an error."""
        self.roll_back(max(mark, self._kept))

    def roll_back(self, mark: int = 0) -> None:
        self._kept = min(self._kept, mark)
        while len(self._undo) > mark:
            changed, key, before = self._undo.pop()
            if before is UNKNOWN:
                changed.pop(key, None)
            else:
                changed[key] = before
            if changed is not self.counters:  # An index built since would not know the restored value.
                self._indexes, self._positions = {}, {}

    def commit(self) -> None:
        self._undo.clear()
        self._kept = 0

    def fork(self) -> Self:
        other = type(self)(self.start)
        other.changed = {name: dict(rows) for name, rows in self.changed.items()}
        other.counters = dict(self.counters)
        return other


def index_of(rows: Iterable[tuple[str, Row | None]], field: str) -> Index:
    index: Index = {}
    for key, row in rows:
        for spelled in _spellings(row, field):
            index.setdefault(spelled, {})[key] = None
    return index


def _spellings(row: Row | None, field: str) -> list[str]:
    value = row.get(field, UNKNOWN if PARTIAL in row else None) if row else None
    if type(value) is str:
        return [value]
    if type(value) is not list:
        return [] if value is None or value is ABSENT else [text(value)]
    return [text(each) for each in value if each is not None and each is not ABSENT]
