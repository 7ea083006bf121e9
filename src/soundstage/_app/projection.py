"""Giving a GraphQL call just what it selected of a handler's value."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from graphql import GraphQLSchema, get_named_type, is_abstract_type

from soundstage._app.arguments import tracked, unread_in
from soundstage._app.entities import DraftEntity
from soundstage._app.graphql_inputs import coerced
from soundstage._app.signals import MisuseError
from soundstage._app.transaction import Transaction
from soundstage._runtime.refusals import RefusalError
from soundstage._values import ABSENT
from soundstage._wire.selections import Pick, Selection

# Aliases and cycles let a short query ask for more than fits in memory.
_MOST_VALUES = 100_000


class Projection:
    """A member that is a function is called only when it is selected, with the field's arguments."""

    def __init__(self, transaction: Transaction, schema: GraphQLSchema | None, interfaces: Collection[str]) -> None:
        self._transaction, self._schema, self._interfaces = transaction, schema, interfaces
        self._left = _MOST_VALUES
        self.unread: list[str] = []

    def of_root(self, value: Any, field: str, selection: Selection | None, *, mutates: bool) -> Any:
        root = self._schema and (self._schema.mutation_type if mutates else self._schema.query_type)
        return self._of(value, selection, self._type_of(root.name if root else None, field))

    def _of(self, value: Any, selection: Selection | None, declared: str | None) -> Any:
        if selection is None or value is None:
            return value
        if isinstance(value, list | tuple):
            return [self._of(each, selection, declared) for each in value]
        if not isinstance(value, Mapping):
            raise MisuseError(f"fields are selected of a {type(value).__name__}", "Give a dict, an entity or None.")
        value = value._shown(None) if isinstance(value, DraftEntity) else value
        own = value.get("__typename") or (None if self._is_abstract(declared) else declared)
        picks = ((alias, pick) for alias, pick in selection.picks.items() if self._applies(pick, own, value))
        return {alias: self._member(value, pick, own) for alias, pick in picks}

    def _member(self, holder: Mapping[str, Any], pick: Pick, own: str | None) -> Any:
        self._left -= 1
        if self._left < 0:
            raise RefusalError("argument", f"The query asks for over {_MOST_VALUES:,} values.", "Ask for less.")
        value = own if pick.field == "__typename" and own else holder.get(pick.field, ABSENT)
        if value is ABSENT:
            unknown = f"The field {pick.field} of {own or 'this object'} is not known."
            self._transaction.gap(RefusalError("field", unknown, "Record a read that selects it."))
            return None
        declared = self._field(own, pick.field) if pick.arguments else None
        arguments = tracked(coerced(declared.args, pick.arguments) if declared else pick.arguments)
        value = value(arguments) if callable(value) else value
        self.unread += unread_in(arguments, f"{pick.field}.")
        return self._of(value, pick.below, self._type_of(own, pick.field))

    def _applies(self, pick: Pick, own: str | None, value: Mapping[str, Any]) -> bool:
        if not pick.on or own in pick.on:
            return True
        if self._schema and own in self._schema.type_map:
            abstract: list[Any] = [self._schema.get_type(name) for name in pick.on if self._is_abstract(name)]
            return any(self._schema.is_sub_type(each, self._schema.type_map[own]) for each in abstract)
        return (own is None or any(map(self._is_abstract, pick.on))) and pick.field in value

    def _is_abstract(self, name: str | None) -> bool:
        return name in self._interfaces or bool(self._schema and name and is_abstract_type(self._schema.get_type(name)))

    def _type_of(self, holder: str | None, field: str) -> str | None:
        declared = self._field(holder, field)
        return str(get_named_type(declared.type).name) if declared else None

    def _field(self, holder: str | None, name: str) -> Any:
        return getattr(self._schema and holder and self._schema.get_type(holder), "fields", {}).get(name)
