"""`soundstage.Store`: the episode's tables, as an author sees them. _refine/apps.md is the manual."""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Mapping
from typing import Any

from soundstage._app import coverage
from soundstage._app.draft_tables import DraftTables
from soundstage._app.entities import SCALARS, DraftEntity, Entities, Entity, plain
from soundstage._app.signals import MisuseError
from soundstage._app.transaction import Transaction
from soundstage._app.written_tables import WrittenTables, key_of
from soundstage._runtime.refusals import RefusalError, partial_collection
from soundstage._store.tables import Table, written_key
from soundstage._values import ABSENT, PARTIAL, UNKNOWN, Row, text

_Fields = Mapping[str, Any] | None


class Store:
    """Wherever a method takes fields, it takes a dict of them, keywords, or both. Values are copied in and out."""

    __slots__ = ("_rows", "_transaction", "_written")

    def __init__(self, transaction: Transaction) -> None:
        self._transaction, self._rows = transaction, transaction.rows
        self._written = WrittenTables(transaction)

    def get(self, table: str, /, *key: Any) -> Entity | None:
        """None if there is no such row. If there may be one that is not known, the call is refused."""
        declared = self._transaction.tables.get(table)
        if declared and declared.is_written and len(key) == len(declared.key) and type(key[0]) is not tuple:
            spelled = key[0] if len(key) == 1 and type(key[0]) is str else written_key(key)
            if (row := self._rows.row(table, spelled)) is not None:  # By far the commonest case.
                return Entity(self._transaction, table, spelled, row)
        entity = self.peek(table, *key)
        if entity is None and not self._is_surely_missing(table, key):
            unknown = f"Whether there is a {table} {written_key(_parts(key))[:80]} is not known."
            self._transaction.gap(RefusalError("entity", unknown, "Record a read of it, or of their whole list."))
        return entity

    def peek(self, table: str, /, *key: Any) -> Entity | None:
        """The row if the store holds it. This never refuses."""
        declared, parts = self._table(table), _parts(key)
        if declared.is_written and len(parts) != len(declared.key):
            raise MisuseError(f"the key of {table} is {', '.join(declared.key)}", "Give a value for each, in order.")
        spelled = written_key(parts)
        row = self._rows.row(table, spelled)
        if row is None:
            return None
        return (Entity if declared.is_written else DraftEntity)(self._transaction, table, spelled, row)

    def find(self, table: str, fields: _Fields = None, /, **more: Any) -> Entities:
        """Every row whose fields have, or hold, these values. If some may not be known, the call is refused."""
        equal = self._own(table, fields, more)
        if not self._kind(table).is_whole(table, equal):
            self._transaction.gap(partial_collection(table))
        return Entities(self._kind(table).find(table, equal))

    def seen(self, table: str, fields: _Fields = None, /, **more: Any) -> Entities:
        """As `find`, among the rows that the store holds, though there may be others."""
        return Entities(self._kind(table).find(table, self._own(table, fields, more)))

    def create(self, table: str, fields: _Fields = None, /, **more: Any) -> Entity:
        """A key that is left out is the next serial number."""
        return self._kind(table).create(table, _present(self._own(table, fields, more)))

    def put(self, table: str, fields: _Fields = None, /, *, partial: bool = False, **more: Any) -> Entity:
        """Make the row, or replace it. With `partial`, the fields that it lacks are unknown."""
        row = _present(self._own(self._declared(table).name, fields, more))
        return self._written.put(table, row | {PARTIAL: True} if partial else row)

    def fill(self, table: str, fields: _Fields = None, /, *, partial: bool = False, **more: Any) -> Entity:
        """As `put`, but a field that is already known keeps its value: this joins several sightings of one row."""
        fields = self._own(self._declared(table).name, fields, more)
        old = self._rows.row(table, key_of(self._declared(table), fields)) or {PARTIAL: True}
        known = {name: value for name, value in old.items() if name is not PARTIAL and value is not UNKNOWN}
        row = {name: value for name, value in old.items() if name is not PARTIAL} | fields | known
        return self.put(table, row, partial=partial and PARTIAL in old)

    def update(self, entity: Entity, fields: _Fields = None, /, **more: Any) -> Entity:
        """The row as it is afterwards. `entity` stays as it was."""
        if self._rows.row(_checked(entity).type, entity.key) is None:
            raise MisuseError(f"{entity.type} {entity.key} has been deleted", "Get it again before you change it.")
        return self._kind(entity.type).update(entity, self._own(entity.type, fields, more))

    def unset(self, entity: Entity, /, *fields: str) -> Entity:
        """Take fields away, as the application leaves them out."""
        return self.update(entity, dict.fromkeys(fields, ABSENT))

    def delete(self, entity: Entity, /) -> None:
        self._kind(_checked(entity).type).delete(entity)

    def follow(self, entity: Entity, field: str, /) -> Any:
        """The row that a link leads to, or None; for a list of links, a list."""
        table = self._table(_checked(entity).type).links.get(field)
        if table is None:
            raise MisuseError(f"{field!r} is no link of {entity.type}", "Name it in the table's `links`.")
        held = entity.get(field)
        found = ((text(key), self._rows.row(table, text(key))) for key in (held if type(held) is list else [held]))
        ends = Entities(self._kind(table).entity(table, key, row) for key, row in found if row is not None)
        if held and len(ends) < (len(held) if type(held) is list else 1) and not self.is_whole(table):
            self._transaction.gap(partial_collection(table))
        return ends if type(held) is list else ends.first()

    def show(self, entity: Entity, view: str | None = None) -> dict[str, Any]:
        """As a dict. A draft's entity is shown in the named view of the model, or else in its type's fullest."""
        return dict(plain(_checked(entity)._shown(view)))

    def forget(self, table: str, fields: _Fields = None, /, **more: Any) -> None:
        """From now on the table, or its part with these values, may have rows that the store does not hold."""
        if self._table(table).is_written:
            coverage.declare(self._rows, table, self._own(table, fields, more), whole=False)
        else:
            self._rows.count(f"tainted {table}", 1)

    def mark_whole(self, table: str, fields: _Fields = None, /, **more: Any) -> None:
        """The opposite of `forget`: the store holds every such row."""
        coverage.declare(self._rows, self._declared(table).name, self._own(table, fields, more), whole=True)

    def is_whole(self, table: str, fields: _Fields = None, /, **more: Any) -> bool:
        return self._kind(table).is_whole(table, self._own(table, fields, more))

    def next(self, counter: str, /) -> int:
        """1, 2, 3 and so on. A table's name counts its serial numbers."""
        number = self._rows.counter(f"next {counter}") or 1
        self._rows.count(f"next {counter}", number + 1)
        return number

    def set_next(self, counter: str, number: int, /) -> None:
        if type(number) is not int or not 0 < number < 10**29:
            raise MisuseError(f"a counter cannot stand at {number!r}", "Give a whole number from 1.")
        self._rows.count(f"next {counter}", number)

    def uuid(self) -> str:
        return str(uuid.UUID(bytes=self._random(16), version=4))

    def token(self, length: int = 32, alphabet: str = "0123456789abcdef") -> str:
        return "".join(alphabet[byte % len(alphabet)] for byte in self._random(length))

    def keep(self) -> None:
        """The changes so far stand even if the answer is an error. A refusal or a crash still undoes them."""
        self._rows.keep()

    def _random(self, size: int) -> bytes:
        drawn = self._rows.counter("random") or 0
        self._rows.count("random", drawn + 1)
        return hashlib.shake_128(b"%d %d" % (self._transaction.scope.seed, drawn)).digest(size)

    def _is_surely_missing(self, table: str, key: tuple[Any, ...]) -> bool:
        was_deleted = written_key(_parts(key)) in self._rows.changed.get(table, ())
        if not self._table(table).is_written:
            return was_deleted or self._transaction.is_override or self._kind(table).is_whole(table, {})
        return was_deleted or self._written.is_whole(table, dict(zip(self._table(table).key, _parts(key), strict=True)))

    def _table(self, name: str) -> Table:
        table = self._transaction.tables.get(name)
        if table is None:
            names = ", ".join(each for each in self._transaction.tables if each[0] != "$") or "none"
            raise MisuseError(f"there is no table {name!r}; it has {names}", f"Declare it with app.table({name!r}).")
        return table

    def _declared(self, name: str) -> Table:
        if not (table := self._table(name)).is_written:
            raise MisuseError(f"{name} is one of the draft's types", "Use create and update, or a table of your own.")
        return table

    def _kind(self, table: str) -> WrittenTables | DraftTables:
        return self._written if self._table(table).is_written else DraftTables(self._transaction)

    def _own(self, table: str, fields: _Fields, more: dict[str, Any]) -> Row:
        """A copy of the values, with each entity in them as the link to it."""
        if fields is not None and not isinstance(fields, (dict, Mapping)):
            raise MisuseError(f"the fields are a {type(fields).__name__}", "Give a dict, or keywords.")
        kind = self._kind(table)

        def held(name: str, value: Any) -> Any:
            if type(value) in (list, Entities):
                return [kind.link_to(table, name, each) if isinstance(each, Entity) else plain(each) for each in value]
            if value is UNKNOWN or value is ABSENT:
                return value
            return kind.link_to(table, name, value) if isinstance(value, Entity) else plain(value)

        given = {**fields, **more} if fields else more
        return {str(name): value if type(value) in SCALARS else held(name, value) for name, value in given.items()}


def _parts(key: tuple[Any, ...]) -> tuple[Any, ...]:
    return key[0] if len(key) == 1 and type(key[0]) is tuple else key


def _present(row: Row) -> Row:
    return {name: value for name, value in row.items() if value is not ABSENT} if ABSENT in row.values() else row


def _checked(entity: Any) -> Entity:
    if not isinstance(entity, Entity):
        raise MisuseError(f"a {type(entity).__name__} is not an entity", "Give what store.get or store.find gave.")
    return entity
