"""Which entities a reply shows, and which of their fields. The operation's answer says where to look."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from soundstage._generation.drafting.calls import entity_at
from soundstage._rules.model import Member, Model, Operation
from soundstage._rules.rows import Rows
from soundstage._rules.scope import Entity
from soundstage._values import Expr, is_scalar, text


class Shown(NamedTuple):
    type: str
    # By field. An embedded entity stands here as its key.
    values: dict[str, Any]
    # Shown inside another entity, and not as what the call is about.
    embedded: bool


class Sighting(NamedTuple):
    entity: Entity
    fields: frozenset[str]
    embedded: bool


def shown_in(model: Model, operation: Operation, body: Any) -> list[Shown]:
    if operation.style == "graphql" and isinstance(body, dict) and isinstance(body.get("data"), dict):
        body = {"data": body["data"].get(operation.variant)}
    readings = [_places(program.answer.body, body) for program in operation.programs]
    for places in readings or [_likely_places(model, operation, body)]:
        found: list[Shown] = []
        for view, value in places:
            _collect(model, view, value, found, embedded=False)
        if found:
            return found
    return []


def sightings_in(rows: Rows, operation: Operation, body: Any, about: Entity | None) -> list[Sighting]:
    """`about` is the entity that the call names, for views that leave its key out."""
    sightings = []
    for type_name, values, embedded in shown_in(rows.model, operation, body):
        implied = about if about and about.type == type_name and not embedded else None
        if entity := _identified(rows, type_name, values) or implied:
            sightings.append(Sighting(entity, frozenset(values), embedded))
    return sightings or ([] if about else _bare_names(rows, body))


def _bare_names(rows: Rows, body: Any) -> list[Sighting]:
    """Some things, such as databases and buckets, are listed by their keys alone."""
    lists = [body] if isinstance(body, list) else list(body.values()) if isinstance(body, dict) else []
    names = [
        each for own in lists if isinstance(own, list) for each in own if isinstance(each, str) and not each.isdigit()
    ]
    found = (entity_at(rows, type_name, name) for type_name in rows.model.types for name in names)
    return [Sighting(each, frozenset(rows.model.types[each.type].key), False) for each in found if each]


def key_in(model: Model, type_name: str, values: dict[str, Any]) -> str | None:
    parts = [values.get(name) for name in model.types[type_name].key]
    return "/".join(map(text, parts)) if all(map(is_scalar, parts)) else None


def _places(expr: Expr, value: Any) -> Iterator[tuple[str, Any]]:
    kind = expr[0] if expr else None
    if kind == "show":
        yield expr[2], value
    elif kind == "items" and isinstance(value, list | dict):
        yield from ((expr[1], each) for each in (value.values() if isinstance(value, dict) else value))
    elif kind == "object" and isinstance(value, dict):
        for name, inner in expr[1].items():
            yield from _places(inner, value.get(name))
    elif kind == "list" and isinstance(value, list):
        for inner, each in zip(expr[1:], value, strict=False):
            yield from _places(inner, each)
    elif kind == "or":
        yield from _places(expr[1], value)


def _likely_places(model: Model, operation: Operation, body: Any) -> Iterator[tuple[str, Any]]:
    """A list that is only replayed has no program. Its items are read by the view that fits them best."""
    items = max(_lists_in(body), key=len, default=[])
    views = {
        name: view for name, view in model.views.items() if operation.listing and view.type == operation.listing.type
    }
    if items and views:
        best = max(views, key=lambda name: len(list(_members(views[name].members, items[0]))))
        yield from ((best, each) for each in items)


def _lists_in(value: Any) -> Iterator[list[Any]]:
    if isinstance(value, list) and all(isinstance(each, dict) for each in value):
        yield value
    for member in value.values() if isinstance(value, dict) else ():
        yield from _lists_in(member)


def _collect(model: Model, view_name: str, value: Any, found: list[Shown], *, embedded: bool) -> Any:
    """Add the entity and those inside it to `found`, and give its key."""
    if isinstance(value, list):
        return [_collect(model, view_name, each, found, embedded=embedded) for each in value]
    if not isinstance(value, dict):
        return value
    view, values = model.views[view_name], dict[str, Any]()
    found.append(Shown(view.type, values, embedded))
    for member, each in _members(view.members, value):
        if member.field and member.view:
            values[member.field] = _collect(model, member.view, each, found, embedded=True)
        elif member.field:
            values.setdefault(member.field, {} if member.members is not None and isinstance(each, dict) else each)
    return key_in(model, view.type, values)


def _members(members: list[Member], value: Any) -> Iterator[tuple[Member, Any]]:
    for member in members if isinstance(value, dict) else ():
        if member.name in value:
            yield member, value[member.name]
            yield from _members(member.members or [], value[member.name])


def _identified(rows: Rows, type_name: str, values: dict[str, Any]) -> Entity | None:
    if (key := key_in(rows.model, type_name, values)) is not None:
        return entity_at(rows, type_name, key)
    label = rows.model.types[type_name].label or ""
    keys = rows.having(type_name, label, text(values[label])) if is_scalar(values.get(label)) else []
    return entity_at(rows, type_name, keys[0]) if len(keys) == 1 else None
