"""Rows together with the model that says what they mean."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from soundstage._limits import limit
from soundstage._rules.budget import Budget
from soundstage._rules.model import Model
from soundstage._store import rows as plain
from soundstage._values import Row


class Rows(plain.Rows):
    # Set while a call is being answered.
    budget: Budget | None = None

    def __init__(
        self, model: Model, tables: Mapping[str, Mapping[str, Row]], counters: dict[str, int] | None = None
    ) -> None:
        plain.Rows.__init__(self, tables, counters)
        self.model = model

    def overlay(self) -> Store:
        return Store(self)


class Settled(Rows):
    """A finished model's starting state. What is derived from it can be kept, since no rule or row will change."""

    def __init__(
        self, model: Model, tables: Mapping[str, Mapping[str, Row]], counters: dict[str, int] | None = None
    ) -> None:
        super().__init__(model, tables, counters)
        # By type, key and field: the value, and the types whose rows were looked at for it.
        self.derived: dict[tuple[str, str, str], tuple[Any, set[str]]] = {}


class Watched(Rows):
    """The same rows, noting the types that are looked at."""

    def __init__(self, rows: Rows) -> None:
        self.model, self.memo, self._rows = rows.model, rows.memo, rows
        self.types_read: set[str] = set()

    def row(self, table: str, key: str) -> Row | None:
        self.types_read.add(table)
        return self._rows.row(table, key)

    def items(self, table: str) -> Iterable[tuple[str, Row]]:
        self.types_read.add(table)
        return self._rows.items(table)

    def having(self, table: str, field: str, spelled: str) -> list[str]:
        self.types_read.add(table)
        return self._rows.having(table, field, spelled)

    def is_tainted(self, table: str) -> bool:
        self.types_read.add(f"tainted {table}")
        return self._rows.is_tainted(table)


class Store(plain.Store, Rows):
    start: Rows
    _steps_a_call = 0

    def __init__(self, start: Rows) -> None:
        plain.Store.__init__(self, start)
        self.model = start.model

    def items(self, table: str) -> Iterable[tuple[str, Row]]:
        if self.budget:
            self.budget.spend((len(self.start.tables.get(table, ())) + len(self.changed.get(table, ()))) // 8)
        return plain.Store.items(self, table)

    def new_budget(self) -> Budget:
        # The setting is read once for an episode, since that takes as long as finding an entity.
        self._steps_a_call = self._steps_a_call or limit("call_work")
        return Budget(self._steps_a_call)

    @contextlib.contextmanager
    def metered(self) -> Iterator[None]:
        """All that is done inside shares one budget, also where this is entered again."""
        outer, self.budget = self.budget, self.budget or self.new_budget()
        try:
            yield
        finally:
            self.budget = outer

    def is_as_at_start(self, types_read: set[str]) -> bool:
        """Whether all that a `Watched` start was asked would get the same answers here."""
        return types_read.isdisjoint(self.changed) and self.counters.keys().isdisjoint(types_read)


class WatchedStore(Store):
    """An episode that has changed nothing, noting the types that are looked at."""

    def __init__(self, start: Rows) -> None:
        super().__init__(start)
        self._watched = Watched(start)
        self.types_read = self._watched.types_read

    def row(self, table: str, key: str) -> Row | None:
        return self._watched.row(table, key)

    def items(self, table: str) -> Iterable[tuple[str, Row]]:
        self.types_read.add(table)
        return super().items(table)

    def having(self, table: str, field: str, spelled: str) -> list[str]:
        return self._watched.having(table, field, spelled)

    def is_tainted(self, table: str) -> bool:
        return self._watched.is_tainted(table)

    def is_as_at_start(self, types_read: set[str]) -> bool:
        self.types_read |= types_read
        return True
