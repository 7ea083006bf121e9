"""The episode's store, as a user's override sees it. What has no underscore is public: see docs/overrides.md."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from soundstage._rules import effects, integrity, scope
from soundstage._rules import rows as store
from soundstage._rules.expressions import GENERATORS, link_value, parts_of, value_of
from soundstage._rules.listing import is_complete
from soundstage._rules.model import Effect, EntityType
from soundstage._rules.predicates import passes
from soundstage._rules.rendering import render
from soundstage._runtime.refusals import partial_collection, unknown_field
from soundstage._values import ABSENT, UNKNOWN, Predicate, text


class Entity(Mapping[str, Any]):
    """An entity's fields at one moment. Reading one that the recording never showed refuses the call."""

    def __init__(self, seen_in: scope.Scope, entity: scope.Entity) -> None:
        self._scope, self._entity = seen_in, entity
        self.type, self.key = entity.type, entity.key

    def __getitem__(self, field: str) -> Any:
        value = self._value(field) if field in self._scope.rows.model.types[self.type].fields else ABSENT
        if value is UNKNOWN:
            self._scope.gap(unknown_field(self.type, self.key, field))
            return None
        if value is ABSENT:
            raise KeyError(field)
        return plain(value)

    def __iter__(self) -> Iterator[str]:
        fields = self._scope.rows.model.types[self.type].fields
        return (name for name in fields if (value := self._value(name)) is not UNKNOWN and value is not ABSENT)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<{self.type} {self.key}: {dict(self)}>"

    def _value(self, field: str) -> Any:
        return value_of(self._scope.rows, self.type, self._entity.row, field)


class Store:
    """The episode's entities. A change keeps counters, inverse lists and links true, as a learned write does."""

    def __init__(self, seen_in: scope.Scope, rows: store.Store) -> None:
        self._scope, self._rows = seen_in, rows

    def get(self, type_name: str, key: Any, /) -> Entity | None:
        self._type(type_name)
        row = self._rows.row(type_name, text(key))
        return None if row is None else Entity(self._scope, scope.Entity(type_name, text(key), row))

    def find(self, type_name: str, /, **equal: Any) -> list[Entity]:
        """Every entity whose fields have, or hold, these values. If some may not be known, the call is refused."""
        tests: list[Predicate] = [["test", [name], "eq", value] for name, value in self._own(type_name, equal).items()]
        if not is_complete(self._rows, type_name, tests):
            self._scope.gap(partial_collection(type_name))
        every = (scope.Entity(type_name, key, row) for key, row in self._rows.items(type_name))
        verdicts = [(each, passes(self._rows, each, ["and", *tests])) for each in every]
        for each in (each for each, verdict in verdicts if verdict is UNKNOWN):
            self._scope.gap(unknown_field(type_name, each.key, " or ".join(equal)))
        return [Entity(self._scope, each) for each, verdict in verdicts if verdict is True]

    def create(self, type_name: str, /, **fields: Any) -> Entity:
        """Ids and clocks that are not given are made as the model's own create makes them."""
        given = {name: ["const", value] for name, value in self._own(type_name, fields).items()}
        sets = given | {name: rule for name, rule in self._generated(type_name).items() if name not in given}
        effects.apply(self._scope, self._rows, Effect("create", type_name, "$made", sets=sets), {})
        return Entity(self._scope, self._scope.found.pop("$made"))

    def update(self, entity: Entity, /, **fields: Any) -> Entity:
        if self.get(entity.type, entity.key) is None:
            raise LookupError(f"{entity.type} {entity.key} has been deleted")
        row = integrity.write(self._scope, self._rows, entity.type, entity.key, self._own(entity.type, fields))
        return Entity(self._scope, scope.Entity(entity.type, entity.key, row))

    def delete(self, entity: Entity, /) -> None:
        integrity.remove(self._scope, self._rows, entity.type, entity.key)

    def show(self, entity: Entity, view: str | None = None) -> dict[str, Any]:
        """The entity as the application's JSON: in the named view of the model, or else in its type's fullest."""
        views = {name: each for name, each in self._rows.model.views.items() if each.type == entity.type}
        name = view or max(views, key=lambda each: len(views[each].members), default="")
        if name not in views:
            raise LookupError(f"{entity.type} has no view {name!r}; it has {', '.join(views) or 'none'}")
        row = self._rows.row(entity.type, entity.key) or entity._entity.row
        return dict(plain(render(self._scope, name, scope.Entity(entity.type, entity.key, row), None)))

    def _type(self, name: str) -> EntityType:
        if name not in self._rows.model.types:
            raise LookupError(f"the model has no type {name!r}; it has {', '.join(self._rows.model.types)}")
        return self._rows.model.types[name]

    def _own(self, type_name: str, fields: dict[str, Any]) -> dict[str, Any]:
        """A copy of the values, with each entity in them as the link to it."""
        entity_type, values = self._type(type_name), {}
        for name, value in fields.items():
            if name not in entity_type.fields:
                raise LookupError(f"{type_name} has no field {name!r}; it has {', '.join(entity_type.fields)}")
            by = entity_type.links[name].by if name in entity_type.links else None
            held = [
                link_value(self._rows, each._entity, by) if isinstance(each, Entity) else each
                for each in (value if isinstance(value, list) else [value])
            ]
            values[name] = plain(held if isinstance(value, list) else held[0])
        return values

    def _generated(self, type_name: str) -> dict[str, Any]:
        model = self._rows.model
        programs = (program for operation in model.operations for program in operation.programs)
        creates = (e for program in programs for e in program.effects if e.kind == "create" and e.type == type_name)
        rules = {
            name: rule
            for name, rule in next((effect.sets for effect in creates), {}).items()
            if any(part[0] in (*GENERATORS, "next") for part in parts_of(rule))
        }
        key = model.types[type_name].key[0]
        return {key: ["serial", f"{type_name}.{key}"]} | rules if f"{type_name}.{key}" in model.sequences else rules


def plain(value: Any) -> Any:
    """A copy that is JSON and nothing else. Rows are shared between episodes, so no user may hold a part of one."""
    return json.loads(json.dumps(value, allow_nan=False))
