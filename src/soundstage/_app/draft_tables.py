"""An author's reads and writes of the draft's types. They keep counters, inverse lists and links true."""

from __future__ import annotations

from typing import Any

from soundstage._app.entities import DraftEntity, Entity
from soundstage._app.transaction import Transaction
from soundstage._rules import effects, integrity, scope
from soundstage._rules.expressions import GENERATORS, link_value, parts_of
from soundstage._rules.listing import is_complete
from soundstage._rules.model import Model
from soundstage._rules.predicates import passes
from soundstage._rules.syntax import parse_each
from soundstage._runtime.refusals import unknown_field
from soundstage._values import UNKNOWN, Row


class DraftTables:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction, self._rows = transaction, transaction.rows

    def entity(self, table: str, key: str, row: Row) -> Entity:
        return DraftEntity(self._transaction, table, key, row)

    def link_to(self, table: str, field: str, target: Entity) -> Any:
        link = self._rows.model.types[table].links.get(field)
        return link_value(self._rows, scope.Entity(target.type, target.key, target._row), link.by if link else None)

    def is_whole(self, table: str, equal: Row) -> bool:
        return is_complete(self._rows, table, _tests(equal))

    def find(self, table: str, equal: Row) -> list[Entity]:
        found = []
        for key, row in self._rows.items(table):
            verdict = passes(self._rows, scope.Entity(table, key, row), ["and", *_tests(equal)])
            if verdict is UNKNOWN:
                self._transaction.gap(unknown_field(table, key, " or ".join(equal)))
            elif verdict:
                found.append(self.entity(table, key, row))
        return found

    def create(self, table: str, fields: Row) -> Entity:
        """Ids and clocks that are not given are made as the model's own create makes them."""
        given = {name: ["const", value] for name, value in fields.items() if value is not UNKNOWN}
        sets = given | {name: rule for name, rule in _generated(self._rows.model, table).items() if name not in fields}
        rules = effects.Assignments(parse_each(sets))
        return self.entity(*effects.create(self._transaction.scope, self._rows, table, rules, {}))

    def update(self, entity: Entity, fields: Row) -> Entity:
        row = integrity.write(self._transaction.scope, self._rows, entity.type, entity.key, fields)
        return self.entity(entity.type, entity.key, row)

    def delete(self, entity: Entity) -> None:
        integrity.remove(self._transaction.scope, self._rows, entity.type, entity.key)


def _tests(equal: Row) -> list[Any]:
    return [["test", [name], "eq", value] for name, value in equal.items()]


def _generated(model: Model, table: str) -> dict[str, Any]:
    programs = (program for operation in model.operations for program in operation.programs)
    creates = (each for program in programs for each in program.effects if (each.kind, each.type) == ("create", table))
    rules = {
        name: rule
        for name, rule in next((effect.sets for effect in creates), {}).items()
        if any(part[0] in (*GENERATORS, "next") for part in parts_of(rule))
    }
    key = model.types[table].key[0]
    return {key: ["serial", f"{table}.{key}"]} | rules if f"{table}.{key}" in model.sequences else rules
