"""Rows as an author sees them, and the copying that keeps the author's values and the store's apart."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from soundstage._app.signals import MissingFieldError, MisuseError
from soundstage._app.transaction import Transaction
from soundstage._limits import NESTING
from soundstage._rules import scope
from soundstage._rules.expressions import value_of
from soundstage._rules.rendering import render
from soundstage._runtime.refusals import unknown_field
from soundstage._values import ABSENT, PARTIAL, UNKNOWN, Row

SCALARS = frozenset({str, int, bool, type(None)})


class Entity(Mapping[str, Any]):
    """A row's fields at one moment. Reading one that is unknown refuses the call."""

    __slots__ = ("_row", "_transaction", "key", "type")

    def __init__(self, transaction: Transaction, table: str, key: str, row: Row) -> None:
        self._transaction, self._row = transaction, row
        self.type, self.key = table, key

    def __getitem__(self, field: str) -> Any:
        if type(value := self._row.get(field, ABSENT)) in SCALARS:
            return value
        return self._required(field)

    def get(self, field: str, default: Any = None) -> Any:
        value = self._value(field)
        if type(value) in SCALARS:
            return value
        if value is UNKNOWN:
            self._transaction.gap(unknown_field(self.type, self.key, field))
            return None
        return default if value is ABSENT else _copied(value)

    def __contains__(self, field: Any) -> bool:
        return self.get(field, ABSENT) is not ABSENT

    def __iter__(self) -> Iterator[str]:
        return iter(self._shown(None))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Entity):
            return (self.type, self.key, self._row) == (other.type, other.key, other._row)
        return dict(self) == other

    def __or__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**self, **other}

    def __ror__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**other, **self}

    def __setitem__(self, field: str, value: Any) -> None:
        raise MisuseError("an entity is read-only", f"Write `entity = store.update(entity, {{{field!r}: value}})`.")

    def __deepcopy__(self, _: Any) -> dict[str, Any]:
        return dict(self)

    def __repr__(self) -> str:
        return f"<{self.type} {self.key}: {self.known()}>"

    def knows(self, *fields: str) -> bool:
        """Whether these fields can be read. With none named, whether all can."""
        if not fields:
            return PARTIAL not in self._row and self.knows(*self._names())
        return all(self._value(field) is not UNKNOWN for field in fields)

    def known(self) -> dict[str, Any]:
        """The fields that are known. This never refuses."""
        values = ((name, self._value(name)) for name in self._names())
        return {name: _copied(value) for name, value in values if value is not UNKNOWN and value is not ABSENT}

    def _required(self, field: str) -> Any:
        value = self.get(field, ABSENT)
        if value is ABSENT:
            raise MissingFieldError(*unknown_field(self.type, self.key, field).args)
        return value

    def _names(self) -> list[str]:
        return [name for name in self._row if name is not PARTIAL]

    def _value(self, field: str) -> Any:
        return self._row.get(field, UNKNOWN if PARTIAL in self._row else ABSENT)

    def _shown(self, view: str | None) -> Row:
        """As JSON, which may be the store's own row."""
        row = self._row
        if PARTIAL not in row and UNKNOWN not in row.values():
            return row
        unknown = next((name for name, value in row.items() if value is UNKNOWN), "set that it has in all")
        self._transaction.gap(unknown_field(self.type, self.key, unknown))
        return self.known()


class DraftEntity(Entity):
    """A row of one of the draft's types, whose model derives some fields and has views of it."""

    __slots__ = ()

    def __getitem__(self, field: str) -> Any:
        return self._required(field)

    def __iter__(self) -> Iterator[str]:
        return iter(self.known())

    def _names(self) -> list[str]:
        return list(dict.fromkeys([*self._transaction.rows.model.types[self.type].fields, *self._row]))

    def _value(self, field: str) -> Any:
        rows = self._transaction.rows
        if field in rows.model.types[self.type].fields:
            return value_of(rows, self.type, self._row, field)
        return self._row.get(field, ABSENT)

    def _shown(self, view: str | None) -> Row:
        rows = self._transaction.rows
        views = {name: each for name, each in rows.model.views.items() if each.type == self.type}
        name = view or max(views, key=lambda each: len(views[each].members), default="")
        if name not in views:
            raise MisuseError(f"{self.type} has no view {name!r}", f"It has {', '.join(views) or 'none'}.")
        entity = scope.Entity(self.type, self.key, rows.row(self.type, self.key) or self._row)
        return dict(render(self._transaction.scope, name, entity, None))


class Entities(list[Entity]):
    """What `store.find` gives: a list, in the order in which its rows were made."""

    def where(self, test: Callable[[Entity], Any]) -> Entities:
        return Entities(filter(test, self))

    def sort_by(self, *fields: str | Callable[[Entity], Any]) -> Entities:
        """ "-name" descends. Ties keep their order, and null comes before every value."""
        ordered = Entities(self)
        for field in reversed(fields):
            if callable(field):
                ordered.sort(key=field)
            else:
                ordered.sort(key=_ranking(field.removeprefix("-")), reverse=field.startswith("-"))
        return ordered

    def page(self, offset: int = 0, limit: int | None = None) -> Entities:
        return Entities(self[max(offset, 0) :][: None if limit is None else max(limit, 0)])

    def first(self) -> Entity | None:
        return self[0] if self else None


def _ranking(field: str) -> Callable[[Entity], tuple[int, Any]]:
    def rank(entity: Entity) -> tuple[int, Any]:
        value = entity.get(field)
        return (0, 0) if value is None else (1, value) if isinstance(value, int | float) else (2, str(value))

    return rank


def plain(value: Any, depth: int = 0) -> Any:
    """A copy that is JSON and nothing else. Rows are shared between episodes, so no author may hold a part of one."""
    if type(value) in SCALARS or (isinstance(value, float) and math.isfinite(value)):
        return value
    if depth > 2 * NESTING:
        raise MisuseError("a value nests too deeply, or holds itself", "Store plain JSON.")
    if isinstance(value, Mapping):
        return {_name(name): plain(each, depth + 1) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each, depth + 1) for each in value]
    raise not_json(value)


def not_json(value: Any) -> MisuseError:
    if value is UNKNOWN:
        return MisuseError("UNKNOWN is inside a value", "Only a whole field of a row can be unknown.")
    what = repr(value) if isinstance(value, float) else f"a {type(value).__name__}"
    return MisuseError(f"{what} is not JSON", "Use dicts, lists, text, numbers, booleans and None.")


def _name(name: Any) -> str:
    if type(name) is not str:
        raise MisuseError(f"the member name {name!r} is not JSON", "Name members with text.")
    return name


def _copied(value: Any) -> Any:
    if type(value) is dict:
        return {name: _copied(each) for name, each in value.items()}
    return [_copied(each) for each in value] if type(value) is list else value
