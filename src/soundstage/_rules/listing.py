"""Running a list: who is in it, in what order, and whether that can be known."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from soundstage._rules.criteria import Criteria
from soundstage._rules.expressions import link_value, linked, value_of
from soundstage._rules.model import Listing
from soundstage._rules.ordering import sorted_by
from soundstage._rules.paths import link_at
from soundstage._rules.predicates import passes, tests_in
from soundstage._rules.rows import Rows
from soundstage._rules.scope import Entity, Scope
from soundstage._rules.syntax import Expression, operator
from soundstage._runtime.refusals import RefusalError, partial_collection, unknown_field
from soundstage._values import UNKNOWN, Predicate, listed, text


def matches(scope: Scope, listing: Listing, criteria: Criteria) -> list[Entity]:
    rows = scope.rows
    if rows.is_tainted(listing.type) if listing.source else not is_complete(rows, listing.type, criteria.tests):
        scope.gap(partial_collection(listing.type))
    whole, found = ["and", *criteria.tests], []
    for entity in candidates(scope, listing):
        verdict = passes(rows, entity, whole)
        if verdict is UNKNOWN and not _is_elsewhere(rows, listing, entity, criteria):
            field = next(test[1] for test in tests_in(whole) if passes(rows, entity, test) is UNKNOWN)
            scope.gap(unknown_field(entity.type, entity.key, ".".join(field)))
        elif verdict is True:
            found.append(entity)
        elif criteria.doubts and _may_match(rows, entity, criteria):
            unknown = f"The recording does not show whether the search looks at every field of a {listing.type}."
            scope.gap(RefusalError("argument", unknown, "Record searches for words that only one field holds."))
    return in_order(scope, listing, criteria, found)


def _is_elsewhere(rows: Rows, listing: Listing, entity: Entity, criteria: Criteria) -> bool:
    """An entity whose parent is unknown is not under a parent whose children are all known."""
    if (
        listing.within is None
        or not criteria.tests
        or criteria.tests[-1][1] != listing.within[0]
        or passes(rows, entity, criteria.tests[-1]) is not UNKNOWN
    ):
        return False
    own = criteria.tests[-1]
    link = link_at(rows.model, listing.type, own[1])
    parent = linked(rows, link, own[3]) if link else None
    clauses = rows.model.types[listing.type].complete
    is_listed = any(
        any(_implied(need, [own]) for need in each) and all(_implied(need, criteria.tests) for need in each)
        for each in clauses
    )
    return is_listed or (parent is not None and rows.is_new(parent.type, parent.key))


def candidates(scope: Scope, listing: Listing) -> list[Entity]:
    rows = scope.rows
    if listing.source is None:
        return [Entity(listing.type, key, row) for key, row in rows.items(listing.type)]
    parent, field = scope.found[listing.source[0]], listing.source[1]
    held = value_of(rows, parent.type, parent.row, field)
    found = [linked(rows, rows.model.types[parent.type].links[field], each) for each in listed(held)]
    if held is UNKNOWN or None in found:
        scope.gap(unknown_field(parent.type, parent.key, field))
    return [each for each in found if each is not None]


def in_order(scope: Scope, listing: Listing, criteria: Criteria, found: list[Entity]) -> list[Entity]:
    if listing.newest_first:
        found = found[::-1]
    if listing.recorded_order:
        places = {key: place for place, key in enumerate(listing.recorded_order)}
        newer = -1 if listing.newest_first else len(places)
        found = sorted(found, key=lambda entity: places.get(entity.key, newer))
    return sorted_by(scope, found, [*criteria.order, *listing.ties] if criteria.order else listing.order)


def is_complete(rows: Rows, type_name: str, tests: list[Predicate]) -> bool:
    """Whether every entity that passes the tests is known."""
    if rows.is_tainted(type_name):
        return False
    if rows.budget:
        rows.budget.spend(len(tests) + len(rows.model.types[type_name].complete))
    entity_type = rows.model.types[type_name]
    if any(all(_implied(need, tests) for need in clause) for clause in entity_type.complete):
        return True
    for at, test in enumerate(tests):
        values = _allowed(test)
        if values is None:
            continue
        link = link_at(rows.model, type_name, test[1])
        if link and all((end := linked(rows, link, each)) and rows.is_new(end.type, end.key) for each in values):
            return True
        if test[1] == entity_type.key and all(rows.row(type_name, each) for each in values):
            return True
        if 1 < len(values) <= 200:
            split = ([*tests[:at], ["test", test[1], "eq", each], *tests[at + 1 :]] for each in values)
            return all(is_complete(rows, type_name, each) for each in split)
    return False


@operator("children")
class Children(Expression):
    """Links to the entities whose `via` leads to this one, where all of them are known."""

    type_name: str
    via: str
    newest_first: bool = False

    def evaluate(self, scope: Scope) -> Any:
        found = _known_children(scope, self.type_name, [self.via], [])
        if found is None:
            return UNKNOWN
        return [link_value(scope.rows, each) for each in (found[::-1] if self.newest_first else found)]


@operator("tally")
class TallyOf(Expression):
    """What a tally of this entity comes to, where all that it counts are known."""

    field: str

    def evaluate(self, scope: Scope) -> Any:
        tally = scope.rows.model.types[scope.entity.type].tallies[self.field] if scope.entity else None
        found = _known_children(scope, tally.child, tally.via, [tally.where] if tally.where else []) if tally else None
        if tally is None or found is None:
            return UNKNOWN
        amounts = [value_of(scope.rows, each.type, each.row, tally.sum) if tally.sum else 1 for each in found]
        return UNKNOWN if UNKNOWN in amounts else round(sum(each or 0 for each in amounts), 9)


def _known_children(scope: Scope, type_name: str, via: list[str], tests: list[Predicate]) -> list[Entity] | None:
    rows, link = scope.rows, link_at(scope.rows.model, type_name, via)
    if scope.entity is None or link is None:
        return None
    own = scope.entity.row.get(link.by or rows.model.types[link.type].key[0], UNKNOWN)
    tests = [["test", via, "eq", own], *tests]
    if own is UNKNOWN or not is_complete(rows, type_name, tests):
        return None
    entities = [Entity(type_name, key, row) for key, row in rows.items(type_name)]
    verdicts = [passes(rows, each, ["and", *tests]) for each in entities]
    return None if UNKNOWN in verdicts else [each for each, verdict in zip(entities, verdicts, strict=True) if verdict]


def _allowed(test: Predicate) -> set[str] | None:
    if test[0] != "test" or test[2] not in ("eq", "in"):
        return None
    return set(map(text, test[3])) if isinstance(test[3], list) else {text(test[3])}


def _implied(need: Predicate, tests: Iterable[Predicate]) -> bool:
    for test in tests:
        if test == need:
            return True
        if test[1:2] != need[1:2] or (wanted := _allowed(need)) is None:
            continue
        if (values := _allowed(test)) is not None and values <= wanted:
            return True
    return False


def _may_match(rows: Rows, entity: Entity, criteria: Criteria) -> bool:
    narrow = [test for search, _ in criteria.doubts for test in tests_in(search)]
    others = [each for each in criteria.tests if not all(test in narrow for test in tests_in(each))]
    return passes(rows, entity, ["and", *others, *(wide for _, wide in criteria.doubts)]) is True
