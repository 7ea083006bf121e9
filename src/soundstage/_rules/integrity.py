"""Changing rows so that what holds of a type still holds: counters, inverse lists, links and derived fields."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from soundstage._rules.expressions import evaluate, link_value, linked, parts_of, value_of
from soundstage._rules.model import Inverse, Link, Tally
from soundstage._rules.ordering import sorted_by
from soundstage._rules.paths import link_at, values_at
from soundstage._rules.predicates import passes
from soundstage._rules.rows import Rows, Store
from soundstage._rules.scope import Entity, Scope
from soundstage._rules.syntax import parse_once
from soundstage._runtime.refusals import unknown_field, unknown_value
from soundstage._values import ABSENT, UNKNOWN, Row, is_number, listed, same, text


@dataclass(slots=True)
class _Dependents:
    """What depends on one type, each with the type and the field that it belongs to."""

    tallies: list[tuple[str, str, Tally]] = field(default_factory=list)
    inverses: list[tuple[str, str, Inverse]] = field(default_factory=list)
    links: list[tuple[str, str, Link]] = field(default_factory=list)
    # For each field, the derived fields that read it.
    readers: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))


def write(scope: Scope, store: Store, type_name: str, key: str, changes: Row) -> Row:
    """Set fields of an entity, making it if it is new. UNKNOWN forgets a field."""
    entity_type, old = store.model.types[type_name], store.row(type_name, key)
    dependents = _dependents(store, type_name)
    if store.budget:
        store.budget.write(changes)
    if list in map(type, changes.values()):
        changes = {name: _tidied(scope, type_name, name, value) for name, value in changes.items()}
    moved = list(changes) if old is None else [n for n, v in changes.items() if not same(old.get(n, UNKNOWN), v)]
    # A stored exception to a rule goes stale when what the rule reads changes.
    stale = {reader: UNKNOWN for name in moved for reader in dependents.readers.get(name, ())} if old else {}
    row = {**(old or {}), **stale, **changes}
    for name in moved if entity_type.reactions else ():
        for other, rule in entity_type.reactions.get(name, {}).items():
            if other not in changes:
                own = Scope(store, entity=Entity(type_name, key, row), old=old, now=scope.now)
                row[other] = parse_once(store, rule).evaluate(own)
    if UNKNOWN in row.values():
        row = {name: value for name, value in row.items() if value is not UNKNOWN}
    for name in entity_type.key if old else ():
        if name not in row and name in (old or ()):
            raise unknown_field(type_name, key, name)
    shares = _shares(store, dependents, Entity(type_name, key, old)) if old else None
    store.put(type_name, key, row)
    if not (dependents.tallies or dependents.inverses or old):
        return row
    _ripple(scope, store, Entity(type_name, key, row), old, shares)
    return store.row(type_name, key) or row


def remove(scope: Scope, store: Store, type_name: str, key: str, removing: frozenset[Any] = frozenset()) -> None:
    row = store.row(type_name, key)
    if row is None or (type_name, key) in removing:
        return
    entity, dependents = Entity(type_name, key, row), _dependents(store, type_name)
    for holder, name, link in dependents.links:
        if link.on_delete == "keep":
            continue
        spelled = text(link_value(store, entity, link.by))
        for other in store.having(holder, name, spelled):
            held = (store.row(holder, other) or {}).get(name, ABSENT)
            if link.on_delete == "cascade":
                remove(scope, store, holder, other, removing | {(type_name, key)})
            elif held is not ABSENT:
                write(scope, store, holder, other, {name: _cleared(scope, link, held, spelled)})
    entity = Entity(type_name, key, store.row(type_name, key) or row)
    _retally(scope, store, dependents, _shares(store, dependents, entity), None)
    store.put(type_name, key, None)


def _cleared(scope: Scope, link: Link, held: Any, spelled: str) -> Any:
    if isinstance(held, list):
        return [each for each in held if text(each) != spelled]
    return evaluate(scope, link.cleared) if link.on_delete == "clear" and link.cleared else UNKNOWN


def _tidied(scope: Scope, type_name: str, name: str, value: Any) -> Any:
    if type(value) is not list:
        return value
    entity_type = scope.rows.model.types[type_name]
    if not value:
        return evaluate(scope, entity_type.when_empty[name]) if name in entity_type.when_empty else value
    link = entity_type.links.get(name)
    if link and list in map(type, value):
        raise unknown_value(name, text(value))
    if link is None or not link.order:
        return value
    ends = {end.key: (end, each) for each in value if (end := linked(scope.rows, link, each))}
    if len(ends) < len(set(map(text, value))):
        return value
    lenient = Scope(scope.rows, fill_gaps=True)
    return [ends[end.key][1] for end in sorted_by(lenient, [end for end, _ in ends.values()], link.order)]


def _ripple(scope: Scope, store: Store, entity: Entity, old: Row | None, shares: list[dict[str, Any]] | None) -> None:
    dependents = _dependents(store, entity.type)
    if dependents.tallies:
        _retally(scope, store, dependents, shares, _shares(store, dependents, entity))
    for _parent_type, name, inverse in dependents.inverses:
        before = {text(each): each for each in listed((old or {}).get(inverse.via))}
        after = {text(each): each for each in listed(entity.row.get(inverse.via))}
        link = store.model.types[entity.type].links[inverse.via]
        for spelled in [each for each in (*before, *after) if (each in before) != (each in after)]:
            if parent := linked(store, link, spelled):
                _relist(scope, store, parent, name, inverse, entity, joins=spelled in after)
    for holder, name, link in dependents.links if old else ():
        was, now = ((row or {}).get(link.by or "", UNKNOWN) for row in (old, entity.row))
        for other in store.having(holder, name, text(was)) if was != now else ():
            # The change to an earlier holder may have rippled to this one.
            if (held := (store.row(holder, other) or {}).get(name, UNKNOWN)) is UNKNOWN:
                continue
            renamed = [now if text(each) == text(was) else each for each in listed(held)]
            write(scope, store, holder, other, {name: renamed if isinstance(held, list) else renamed[0]})


def _relist(
    scope: Scope, store: Store, parent: Entity, name: str, rule: Inverse, child: Entity, *, joins: bool
) -> None:
    held = parent.row.get(name, UNKNOWN)
    own = link_value(store, child, store.model.types[parent.type].links[name].by)
    others = [each for each in listed(held) if text(each) != text(own)]
    if held is not UNKNOWN and joins == (len(others) == len(listed(held))):
        members = others if not joins else [own, *others] if rule.newest_first else [*others, own]
        write(scope, store, parent.type, parent.key, {name: members})


def share_of(rows: Rows, tally: Tally, child: Entity) -> dict[str, Any]:
    """What a child adds to the tally of each of its parents."""
    return dict.fromkeys(parents_of(rows, tally, child), amount_of(rows, tally, child))


def amount_of(rows: Rows, tally: Tally, child: Entity) -> Any:
    verdict = passes(rows, child, tally.where) if tally.where else True
    amount = 1 if tally.sum is None else value_of(rows, child.type, child.row, tally.sum)
    return UNKNOWN if verdict is UNKNOWN or amount is UNKNOWN else amount if verdict and is_number(amount) else 0


def parents_of(rows: Rows, tally: Tally, child: Entity) -> list[str]:
    link = link_at(rows.model, child.type, tally.via)
    ends = (linked(rows, link, each) for each in values_at(rows, child, tally.via) if link and each is not UNKNOWN)
    return list({end.key: None for end in ends if end})


def _shares(store: Store, dependents: _Dependents, child: Entity) -> list[dict[str, Any]]:
    return [share_of(store, tally, child) for _, _, tally in dependents.tallies]


def _retally(
    scope: Scope,
    store: Store,
    dependents: _Dependents,
    before: list[dict[str, Any]] | None,
    after: list[dict[str, Any]] | None,
) -> None:
    for at, (parent_type, name, _) in enumerate(dependents.tallies):
        old, new = before[at] if before else {}, after[at] if after else {}
        for key in {**old, **new}:
            was, now = old.get(key, 0), new.get(key, 0)
            held = (store.row(parent_type, key) or {}).get(name, UNKNOWN)
            if was != now and held is not UNKNOWN:
                known = was is not UNKNOWN and now is not UNKNOWN and is_number(held or 0)
                write(scope, store, parent_type, key, {name: round((held or 0) + now - was, 9) if known else UNKNOWN})


def _dependents(rows: Rows, type_name: str) -> _Dependents:
    found = rows.memo.get(("dependents", type_name))
    if found is None:
        found = rows.memo["dependents", type_name] = _Dependents()
        for holder, each in rows.model.types.items():
            found.tallies += [(holder, name, rule) for name, rule in each.tallies.items() if rule.child == type_name]
            found.inverses += [(holder, name, rule) for name, rule in each.inverses.items() if rule.child == type_name]
            found.links += [(holder, name, link) for name, link in each.links.items() if link.type == type_name]
        # Children go first, while the links that their tallies follow are still there.
        found.links.sort(key=lambda each: each[2].on_delete != "cascade")
        for name, rule in rows.model.types[type_name].derived.items():
            for part in parts_of(rule):
                if part[0] == "field":
                    found.readers[part[1]].append(name)
    return found
