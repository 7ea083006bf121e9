"""What a write does to the store."""

from __future__ import annotations

from typing import Any

import msgspec

from soundstage._rules import integrity
from soundstage._rules.expressions import link_value, linked, value_of
from soundstage._rules.model import Effect, Link
from soundstage._rules.operators import Now, Revision, Serial, Token
from soundstage._rules.rows import Store
from soundstage._rules.scope import Entity, Scope
from soundstage._rules.syntax import Expression, operator, parse_each, parse_once
from soundstage._runtime.refusals import RefusalError, unknown_field
from soundstage._values import ABSENT, UNKNOWN, Row, listed, text


class Assignments(msgspec.Struct):
    """What an effect sets, as in `Effect`."""

    sets: dict[str, Expression]
    takes: dict[str, dict[str, Expression]] = {}
    stores_rest: str | None = None


def apply(scope: Scope, store: Store, effect: Effect, rest: dict[str, Any]) -> None:
    """`rest` are the arguments that have no role."""
    if effect.kind == "forget":
        store.count(f"tainted {effect.type}", 1)
    elif effect.kind == "create" and effect.each is not None:
        for element in listed(scope.arguments.get(effect.each)):
            scope.element = element
            create(scope, store, effect.type, _assignments(store, effect), {})
    elif effect.kind == "create":
        scope.found[effect.target] = create(scope, store, effect.type, _assignments(store, effect), rest)
    else:
        for target in _targets(scope, effect):
            if effect.kind == "delete":
                integrity.remove(scope, store, target.type, target.key)
            elif (row := store.row(target.type, target.key)) is not None:
                entity = Entity(target.type, target.key, dict(row))
                changes = _assigned(scope, _assignments(store, effect), entity, row, rest)
                integrity.write(scope, store, target.type, target.key, changes)
    _refresh_found(scope, store)


def _refresh_found(scope: Scope, store: Store) -> None:
    for name, (type_name, key, held) in scope.found.items():
        if type_name in store.changed and (row := store.row(type_name, key)) is not None and row is not held:
            scope.found[name] = Entity(type_name, key, row)


def _assignments(store: Store, effect: Effect) -> Assignments:
    kept: tuple[Assignments, Effect] | None = store.memo.get(id(effect))
    if kept is None:
        takes = {name: parse_each(fields) for name, fields in effect.takes.items()}
        kept = store.memo[id(effect)] = Assignments(parse_each(effect.sets), takes, effect.stores_rest), effect
    return kept[0]


def forget_transient(scope: Scope, store: Store) -> None:
    """Once a write has answered, nobody knows whether the job that it began is still pending."""
    for type_name, key, _ in (*scope.found.values(), *(scope.results or ())):
        for field, states in store.model.types[type_name].transient.items():
            if (row := store.row(type_name, key)) and text(row.get(field)) in states:
                store.put(type_name, key, {name: value for name, value in row.items() if name != field})


def create_named(scope: Scope, type_name: str, fields: dict[str, Expression], element: Any) -> Entity:
    """Make the entity that an argument names, for applications that make it on first mention."""
    if not isinstance(scope.rows, Store):
        raise RefusalError("entity", f"No {type_name} is called {text(element)[:80]!r}.", "Create it first.")
    outer = scope.element, scope.entity, scope.old
    scope.element = element
    made = create(scope, scope.rows, type_name, Assignments(fields), {})
    scope.element, scope.entity, scope.old = outer
    return made


@operator("create")
class Create(Expression):
    type_name: str
    fields: dict[str, Expression]
    element: Any

    def evaluate(self, scope: Scope) -> Entity:
        return create_named(scope, self.type_name, self.fields, self.element)


@operator("make")
class Make(Expression):
    """A link to a new entity, such as one line of an order."""

    type_name: str
    fields: dict[str, Expression]

    def evaluate(self, scope: Scope) -> Any:
        return link_value(scope.rows, create_named(scope, self.type_name, self.fields, scope.element))


def create(scope: Scope, store: Store, type_name: str, rules: Assignments, rest: dict[str, Any]) -> Entity:
    entity_type = store.model.types[type_name]
    row = _assigned(scope, rules, Entity(type_name, "", {}), None, rest)
    for name in entity_type.key:
        if row.get(name, UNKNOWN) in (UNKNOWN, ABSENT, None):
            raise unknown_field(type_name, None, name)
    first = key = "/".join(map(text, map(row.get, entity_type.key)))
    # The key may still name the row of an entity that has since been renamed.
    while (other := store.row(type_name, key)) is not None:
        if all(text(other.get(name)) == text(row[name]) for name in entity_type.key):
            unknown = f"A {type_name} {first} exists, and the recording does not show what a second one does."
            raise RefusalError("error", unknown, "Record this call with a key that is taken.")
        key += "'"
    return Entity(type_name, key, integrity.write(scope, store, type_name, key, row))


def _assigned(scope: Scope, rules: Assignments, entity: Entity, old: Row | None, rest: dict[str, Any]) -> Row:
    """The fields that are set. Each is put in the entity's row at once, for later ones to read."""
    scope.entity, scope.old = entity, old
    changes: Row = {}
    row, oracle = entity.row, scope.oracle
    for name, fields in rules.takes.items():
        if name in scope.arguments:
            for field, expr in fields.items():
                # Two arguments may each add to one list.
                scope.old = old if field not in changes else {**(old or {}), field: changes[field]}
                changes[field] = row[field] = _replayed(scope, entity, field, expr) if oracle else expr.evaluate(scope)
    scope.old = old
    for field, expr in rules.sets.items():
        if field not in changes:
            changes[field] = row[field] = _replayed(scope, entity, field, expr) if oracle else expr.evaluate(scope)
    if rules.stores_rest is not None:
        own = {name.removeprefix(rules.stores_rest): value for name, value in rest.items()}
        kept = {} if "$rest" in rules.sets else (old or {}).get("$rest") or {}
        changes["$rest"] = {**kept, **own} if own or kept else UNKNOWN
    return changes


def _replayed(scope: Scope, entity: Entity, field: str, expr: Expression) -> Any:
    if scope.oracle is None or not any(isinstance(part, Now | Token | Serial | Revision) for part in expr.parts()):
        return expr.evaluate(scope)
    recorded = scope.oracle(entity.type, entity.key, field)
    return expr.evaluate(scope) if recorded is UNKNOWN else recorded


def _targets(scope: Scope, effect: Effect) -> list[Entity]:
    entities = [scope.found[effect.target]] if effect.target in scope.found else []
    for each in listed(parse_once(scope.rows, effect.among).evaluate(scope)) if effect.among else ():
        entities += [end] if (end := linked(scope.rows, Link(effect.type), each)) else []
    for step in effect.path:
        ends = [
            linked(scope.rows, scope.rows.model.types[entity.type].links[step], each)
            for entity in entities
            for each in listed(value_of(scope.rows, entity.type, entity.row, step))
        ]
        entities = [end for end in ends if end is not None]
    return entities
