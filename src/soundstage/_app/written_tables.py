"""Reads and writes of the tables that an author declared."""

from __future__ import annotations

from typing import Any

from soundstage._app import coverage
from soundstage._app.entities import Entity
from soundstage._app.signals import MisuseError
from soundstage._app.transaction import Transaction
from soundstage._runtime.refusals import unknown_field
from soundstage._store.rows import UNKNOWN_SPELLING
from soundstage._store.tables import Table, written_key
from soundstage._values import ABSENT, UNKNOWN, Row, text


class WrittenTables:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction, self._rows, self._tables = transaction, transaction.rows, transaction.tables

    def entity(self, table: str, key: str, row: Row) -> Entity:
        return Entity(self._transaction, table, key, row)

    def link_to(self, table: str, field: str, target: Entity) -> Any:
        key = self._tables[target.type].key
        return target[key[0]] if len(key) == 1 else target.key

    def is_whole(self, table: str, equal: Row) -> bool:
        return coverage.is_whole(self._rows, table, equal)

    def find(self, table: str, equal: Row) -> list[Entity]:
        wanted = [(field, None if value is None else text(value)) for field, value in equal.items()]
        entities = (Entity(self._transaction, table, key, row) for key, row in self._candidates(table, wanted))
        return [entity for entity in entities if self._has(entity, wanted)] if wanted else list(entities)

    def create(self, table: str, fields: Row) -> Entity:
        declared = self._tables[table]
        if declared.serial and declared.key[0] not in fields:
            fields = {declared.key[0]: self._serial(declared, declared.serial[0]), **fields}
        if self._rows.row(table, key := key_of(declared, fields)) is not None:
            raise MisuseError(f"{table} {key[:80]} already exists", "Look for it first, or replace it with store.put.")
        return self.put(table, fields)

    def put(self, table: str, row: Row) -> Entity:
        declared = self._tables[table]
        key = key_of(declared, row)
        if declared.serial and key.isascii() and key.isdecimal() and len(key) < 30:
            counter = declared.serial[0]
            self._rows.count(counter, max(int(key) + 1, self._rows.counter(counter) or 1))
        self._rows.put(table, key, row)
        return Entity(self._transaction, table, key, row)

    def update(self, entity: Entity, fields: Row) -> Entity:
        row = {**(self._rows.row(entity.type, entity.key) or {}), **fields}
        if ABSENT in fields.values():
            row = {name: value for name, value in row.items() if value is not ABSENT}
        key = key_of(self._tables[entity.type], row)
        if key == entity.key:
            self._rows.put(entity.type, key, row)
            return Entity(self._transaction, entity.type, key, row)
        self._rows.put(entity.type, entity.key, None)
        return self.create(entity.type, row)

    def delete(self, entity: Entity) -> None:
        if self._rows.row(entity.type, entity.key) is None:
            return
        self._rows.put(entity.type, entity.key, None)
        for (table, field), rule in self._transaction.on_delete.items():
            if self._tables[table].links[field] == entity.type:
                for holder in self.find(table, {field: entity.key}):
                    self._unlink(holder, field, entity.key, rule)

    def _unlink(self, holder: Entity, field: str, key: str, rule: str) -> None:
        if rule == "cascade":
            self.delete(holder)
        elif self._rows.row(holder.type, holder.key) is not None:
            held = holder[field]
            self.update(holder, {field: [each for each in held if text(each) != key] if type(held) is list else None})

    def _candidates(self, table: str, wanted: list[tuple[str, str | None]]) -> Any:
        indexed = {field: spelled for field, spelled in wanted if spelled is not None and spelled[:1] != "["}
        if not indexed:
            return self._rows.items(table)
        # A key or a link narrows most, and the last part of a key more than the first.
        declared = self._tables[table]
        field = next(each for each in (*declared.key[::-1], *declared.links, *indexed) if each in indexed)
        keys = self._rows.having(table, field, indexed[field])
        if unknown := self._rows.having(table, field, UNKNOWN_SPELLING):
            keys = list(dict.fromkeys([*keys, *unknown]))
        return [(key, self._rows.row(table, key)) for key in self._rows.in_order(table, keys)]

    def _has(self, entity: Entity, wanted: list[tuple[str, str | None]]) -> bool:
        """An unknown field matters only if no other rules the row out."""
        unknown = None
        for field, spelled in wanted:
            value = entity._value(field)
            if value is UNKNOWN:
                unknown = field
            elif not _holds(value, spelled):
                return False
        if unknown:
            self._transaction.gap(unknown_field(entity.type, entity.key, unknown))
        return unknown is None

    def _serial(self, table: Table, counter: str) -> Any:
        """Text or a number, as the starting state's keys are."""
        number = self._rows.counter(counter) or 1
        key, row = next(iter(self._rows.start.items(table.name)), ("0", {}))
        if not key.isdecimal():
            remedy = f"Give it, as in `{table.key[0]}=store.uuid()`."
            raise MisuseError(
                f"the new {table.name} has no {table.key[0]}, and the others' are no serial numbers", remedy
            )
        return str(number) if type(row.get(table.key[0])) is str else number


def key_of(table: Table, row: Row) -> str:
    values = [row.get(field, UNKNOWN) for field in table.key]
    if UNKNOWN in values:
        missing = table.key[values.index(UNKNOWN)]
        raise MisuseError(f"a row of {table.name} lacks {missing!r}, which is its key", "Give it, or change the key.")
    return written_key(values)


def _holds(value: Any, spelled: str | None) -> bool:
    if spelled is None:
        return value is None or value is ABSENT
    if value is None or value is ABSENT:
        return False
    return text(value) == spelled or (type(value) is list and spelled in map(text, value))
