"""What expressions read: fields, stored or derived, and the entities that links and names lead to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from soundstage._rules.model import Link
from soundstage._rules.rows import Rows, Settled, Store, Watched
from soundstage._rules.scope import Entity, Scope
from soundstage._rules.syntax import OPERATORS, parse, parse_once
from soundstage._store.rows import Index, index_of
from soundstage._values import ABSENT, UNKNOWN, Expr, Row, is_empty, listed, text

RELINKS = {"connect": "with", "add": "with", "disconnect": "without", "remove": "without", "set": "set"}
# Their values differ from one real run to the next.
GENERATORS = frozenset({"now", "token", "serial", "revision"})


def evaluate(scope: Scope, expr: Expr) -> Any:
    """For a stored expression that is seldom met again, such as one that the learner tries."""
    return parse(expr).evaluate(scope)


def parts_of(expr: Any) -> Iterator[Expr]:
    """A stored expression, and all those inside it."""
    if isinstance(expr, dict):
        for each in expr.values():
            yield from parts_of(each)
    elif isinstance(expr, list) and expr and isinstance(expr[0], str) and expr[0] in OPERATORS:
        yield expr
        for each in expr[1:] if expr[0] not in ("const", "token", "included", "picked") else ():
            yield from parts_of(each)


def value_of(rows: Rows, type_name: str, row: Row, field: str) -> Any:
    value = row.get(field, UNKNOWN)
    if value is UNKNOWN and (rule := rows.model.types[type_name].derived.get(field)) is not None:
        return parse_once(rows, rule).derive(rows, type_name, row)
    return value


def keys_with(rows: Rows, type_name: str, field: str, spelled: str) -> list[str]:
    if field not in rows.model.types[type_name].derived:
        keys = rows.having(type_name, field, spelled)
        if rows.budget:
            rows.budget.spend(1 + len(keys) // 8)
        return keys

    def holding(candidates: Iterable[tuple[str, Row | None]]) -> list[str]:
        values = ((key, value_of(rows, type_name, row, field)) for key, row in candidates if row is not None)
        return [key for key, value in values if spelled in map(text, listed(value))]

    if isinstance(rows, Store):
        index, types_read = _derived_index(rows.start, type_name, field)
        if rows.is_as_at_start(types_read):
            if not (changed := rows.changed.get(type_name)):
                return list(index.get(spelled, ()))
            kept, own = [key for key in index.get(spelled, ()) if key not in changed], holding(changed.items())
            # Only the whole table knows the order of several keys that include a changed row.
            if not own or len(kept + own) == 1:
                return kept + own
    return holding(rows.items(type_name))


def _derived_index(start: Rows, type_name: str, field: str) -> tuple[Index, set[str]]:
    """The keys of a starting state by a derived value, and the types whose rows the rule looked up on the way."""
    found: tuple[Index, set[str]] | None = start.memo.get(("derived index", start, type_name, field))
    if found is None:
        watched = Watched(start)
        values = ((key, {field: value_of(watched, type_name, row, field)}) for key, row in start.items(type_name))
        known = ((key, row) for key, row in values if row[field] is not UNKNOWN)
        found = start.memo["derived index", start, type_name, field] = index_of(known, field), watched.types_read
    return found


def linked(rows: Rows, link: Link, value: Any) -> Entity | None:
    key = text(value)
    if link.by is not None:
        key = keys[0] if (keys := keys_with(rows, link.type, link.by, key)) else ""
    row = rows.row(link.type, key)
    return None if row is None else Entity(link.type, key, row)


def link_value(rows: Rows, entity: Entity, by: str | None = None) -> Any:
    """What a link to this entity holds: its key as the application spells it, where that still names its row."""
    if by is not None:
        return value_of(rows, entity.type, entity.row, by)
    own = entity.row.get(rows.model.types[entity.type].key[0])
    return own if text(own) == entity.key else entity.key


def follow(rows: Rows, entity: Entity, path: tuple[str, ...]) -> Any:
    if (value := entity.row.get(path[0], UNKNOWN)) is UNKNOWN:
        value = _unstored(rows, entity, path[0])
    if len(path) == 1 or value is UNKNOWN:
        return value
    link = rows.model.types[entity.type].links.get(path[0])
    if link is None:
        return member_at(value, path[1:])
    if is_empty(value):
        return value
    if type(value) is not list:
        return follow(rows, end, path[1:]) if (end := linked(rows, link, value)) else UNKNOWN
    values = [follow(rows, end, path[1:]) if (end := linked(rows, link, each)) else UNKNOWN for each in value]
    return UNKNOWN if UNKNOWN in values else values


def at_hand(rows: Rows, type_name: str, row: Row, path: tuple[str, ...]) -> Any:
    """What `follow` would give, if the row holds it or `_unstored` has worked it out for a parent. Else UNKNOWN."""
    if len(path) == 1:
        return row.get(path[0], UNKNOWN)
    if len(path) != 2 or type(rows) is not Store or type(start := rows.start) is not Settled:
        return UNKNOWN
    link, value = rows.model.types[type_name].links.get(path[0]), row.get(path[0])
    if link is None or link.by is not None or link.type in rows.changed or type(value) not in (str, int) or value == "":
        return UNKNOWN
    kept = start.derived.get((link.type, str(value), path[1]))
    return kept[0] if kept and rows.is_as_at_start(kept[1]) else UNKNOWN


def _unstored(rows: Rows, entity: Entity, field: str) -> Any:
    """An address is often made of its parent's, and that of its parent's. Those are worked out once."""
    type_name, key, row = entity
    if isinstance(rows, Store) and type(start := rows.start) is Settled and start.row(type_name, key) is row:
        if (kept := start.derived.get((type_name, key, field))) is None:
            watched = Watched(start)
            kept = start.derived[type_name, key, field] = value_of(watched, type_name, row, field), watched.types_read
        if rows.is_as_at_start(kept[1]):
            return kept[0]
    return value_of(rows, type_name, row, field)


def member_at(value: Any, path: tuple[str, ...]) -> Any:
    for name in path:
        if name == "0" and isinstance(value, list):
            value = value[0] if len(value) == 1 else UNKNOWN if value else ABSENT
        elif value is not UNKNOWN:
            value = value.get(name, ABSENT) if isinstance(value, dict) else ABSENT
    return value


def named_in(value: Any) -> list[Any]:
    """What the argument for a link names."""
    if type(value) is dict and value and value.keys() <= RELINKS.keys():
        return [each for own in value.values() for each in listed(own) if each is not True]
    return listed(value)


def matches_of(scope: Scope, type_name: str, fields: list[str], value: Any) -> list[Entity]:
    """The entities that a value names. Of several, those that share a parent with what the call is about."""
    rows = scope.rows
    tried = [(field, member_at(value, (field,)) if isinstance(value, dict) else value) for field in fields]
    keys = next((keys for field, own in tried if (keys := keys_with(rows, type_name, field, text(own)))), [])
    found = [Entity(type_name, key, row) for key in keys if (row := rows.row(type_name, key)) is not None]
    if len(found) > 1:
        near = {(each.type, each.key) for each in scope.found.values()}
        links = rows.model.types[type_name].links.items()
        found = [
            each for each in found if any((link.type, text(each.row.get(f))) in near for f, link in links)
        ] or found
    return found
