"""From a list call's arguments to the tests, order and page that they ask for."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from soundstage._rules import patterns
from soundstage._rules.expressions import keys_with, link_value, linked
from soundstage._rules.model import Listing, Role, SortKey
from soundstage._rules.ordering import ARRIVAL
from soundstage._rules.paths import Path, link_at, readings, resolve, values_at
from soundstage._rules.predicates import conjuncts, tests_in
from soundstage._rules.rows import Rows
from soundstage._rules.scope import Entity, Scope
from soundstage._runtime.refusals import RefusalError, unknown_argument, unknown_value
from soundstage._values import UNKNOWN, Predicate, is_scalar, listed, text
from soundstage._wire import conventions
from soundstage._wire.filters import UnreadableFilterError, read_filter
from soundstage._wire.operators import operator_named, spelled_operator
from soundstage._wire.sorting import direction_of, read_sort
from soundstage._wire.words import folded, last_part

PAGING_KINDS = ("limit", "offset", "end", "page", "cursor", "last", "before")
_SEVERAL = ("in", "nin", "all", "between")
_STEPS_TO_READ_A_NAME = 500


@dataclass(slots=True)
class Criteria:
    tests: list[Predicate] = field(default_factory=list)
    # Searches again, with their doubtful fields. An entity that passes only these cannot be placed.
    doubts: list[tuple[Predicate, Predicate]] = field(default_factory=list)
    order: list[SortKey] = field(default_factory=list)
    paging: dict[str, Any] = field(default_factory=dict)


def criteria_of(scope: Scope, listing: Listing, others: Iterable[tuple[str, Any]] = ()) -> Criteria:
    """`others` are the arguments that have no role. They must follow one of the API's patterns."""
    criteria = Criteria()
    sent = [(name, role, scope.arguments[name]) for name, role in listing.roles.items() if name in scope.arguments]
    for name, value in others:
        if role := _patterned(scope.rows, listing, name, value):
            sent.append((name, role, value))
        else:
            scope.gap(unknown_argument(name))
    for name, role, value in sent:
        try:
            if role.kind in PAGING_KINDS:
                criteria.paging[role.kind] = value
            elif role.kind not in ("sort", "direction"):
                _add_test(criteria, scope.rows, listing, name, role, value)
        except RefusalError as refusal:
            scope.gap(refusal)
    try:
        criteria.order = _order_of(scope.rows, listing, sent)
    except RefusalError as refusal:
        scope.gap(refusal)
    _add_unasked_tests(scope, listing, criteria)
    return criteria


def _add_unasked_tests(scope: Scope, listing: Listing, criteria: Criteria) -> None:
    """The list's defaults, and that its items belong to the located parent."""
    tested = {test[1][0] for each in criteria.tests for test in tests_in(each)}
    for default in listing.defaults:
        own = {test[1][0] for test in tests_in(default.test)}
        if not own & tested and not any(name in scope.arguments for name in default.unless):
            criteria.tests.append(default.test)
    if listing.within and (parent := scope.found.get(listing.within[1])):
        link = link_at(scope.rows.model, listing.type, listing.within[0])
        held = link_value(scope.rows, parent, link.by if link else None)
        criteria.tests.append(["test", listing.within[0], "eq", held])


def predicate_of(rows: Rows, listing: Listing, name: str, role: Role, value: Any) -> Predicate:
    if role.cases.get(text(value)) is not None:
        return list(role.cases[text(value)])
    if role.kind == "table" or text(value) in role.cases:
        raise unknown_value(name, text(value))
    if value is None or value == "":
        return ["and"]
    if role.kind == "search":
        return _search(role.paths, role.operator, value)
    if role.kind == "filter":
        return _filter(rows, listing.type, name, role, value)
    try:
        return _bound(rows, listing, name, read_filter(value, last_part(name), role.operator))
    except UnreadableFilterError as error:
        raise RefusalError("argument", f"The filter in {name} is not understood: {error}.", "Simplify it.") from error


def sort_keys(rows: Rows, listing: Listing, name: str, role: Role, value: Any) -> list[tuple[Path, bool | None]]:
    if role.paths:
        return [(role.paths[0], direction_of(value))]
    if text(value) in role.cases:
        if role.cases[text(value)] is None:
            raise unknown_value(name, text(value))
        return [(key["path"], key.get("descending")) for key in role.cases[text(value)]]
    keys = []
    for spelled, descends in read_sort(value):
        path = listing.aliases.get(spelled) or resolve(rows, listing.type, spelled)
        if path is None and folded(spelled) == "rowid":
            path = [ARRIVAL]
        if path is None:
            raise unknown_value(name, spelled)
        keys.append((path, True if role.operator == "desc" else descends))
    return keys


def _add_test(criteria: Criteria, rows: Rows, listing: Listing, name: str, role: Role, value: Any) -> None:
    predicate = predicate_of(rows, listing, name, role, value)
    criteria.tests += conjuncts(predicate)
    if role.doubtful and predicate != ["and"]:
        criteria.doubts.append((predicate, _search(role.paths + role.doubtful, role.operator, value)))


def _patterned(rows: Rows, listing: Listing, name: str, value: Any) -> Role | None:
    if rows.budget:
        rows.budget.spend(_STEPS_TO_READ_A_NAME)
    for pattern, path, operator in readings(rows.model, listing.type, name):
        if f"{pattern}=op" in listing.patterns and operator == "eq":
            return Role("filter", [path], operator="spelled")
        if f"{pattern}=contains" in listing.patterns and operator == "eq":
            return Role("filter", [path], operator="contains")
        if pattern in listing.patterns:
            return Role("filter", [path], operator=operator)
    return None


def _order_of(rows: Rows, listing: Listing, sent: list[tuple[str, Role, Any]]) -> list[SortKey]:
    keys = [
        key for name, role, value in sent if role.kind == "sort" for key in sort_keys(rows, listing, name, role, value)
    ]
    directions: list[bool | None] = []
    for name, role, value in sent:
        for word in text(value).split(",") if role.kind == "direction" else ():
            directions.append(role.cases.get(word, direction_of(word)))
            if directions[-1] is None:
                raise unknown_value(name, word)
    if directions and not keys:
        if not listing.order:
            raise unknown_argument(next(name for name, role, _ in sent if role.kind == "direction"))
        return [SortKey(key.path, bool(directions[0])) for key in listing.order]
    directions += [listing.descends] * len(keys)
    return [SortKey(path, bool(directions[at] if own is None else own)) for at, (path, own) in enumerate(keys)]


def _search(paths: list[Path], operator: str, value: Any) -> Predicate:
    terms = text(value).split() if operator.startswith("each ") else [text(value)]
    return ["and", *(["or", *(["test", path, operator.split()[-1], term] for path in paths)] for term in terms)]


def _filter(rows: Rows, type_name: str, name: str, role: Role, value: Any) -> Predicate:
    negated, operator = False, role.operator
    if operator == "contains" and text(value) in ("true", "false"):
        operator = "present"  # As in `has_note=true`.
    if isinstance(value, dict) and operator in ("eq", "spelled"):
        named = {member: operator_named(member) for member in value}
        if not value or None in named.values():
            raise unknown_value(name, text(value))
        own = ((Role("filter", role.paths, operator=named[member] or ""), each) for member, each in value.items())
        return ["and", *(_filter(rows, type_name, name, *pair) for pair in own)]
    if operator == "spelled":
        if isinstance(value, list):
            return ["and", *(_filter(rows, type_name, name, role, each) for each in value)]
        negated, operator, value = spelled_operator(text(value)) or (False, "eq", value)
    if isinstance(value, str) and (
        operator in _SEVERAL or (operator in ("eq", "ne") and re.search(r"\S[,|]\S", value))
    ):
        value = re.split(r"[,|]", value)
    if isinstance(value, list) and operator in ("eq", "ne"):
        operator = "nin" if operator == "ne" else "all" if role.every else "in"
    is_special = role.operator == "eq" and any(text(v).lower() in conventions.SPECIAL_VALUES for v in listed(value))
    if is_special and not any(_occurs(rows, type_name, path, value) for path in role.paths):
        raise unknown_value(name, text(value))
    test = ["or", *(_checked(rows, type_name, name, path, operator, value) for path in role.paths)]
    return ["not", test] if negated else test


def _bound(rows: Rows, listing: Listing, name: str, predicate: Predicate) -> Predicate:
    if predicate[0] != "test":
        return [predicate[0], *(_bound(rows, listing, name, part) for part in predicate[1:])]
    _, spelled, operator, value = predicate
    path = listing.aliases.get(spelled) or resolve(rows, listing.type, spelled)
    if path is None and operator == "eq":
        # The name may hold the operator, as `year__gte` does.
        _, path, operator = next(readings(rows.model, listing.type, spelled), (None, None, operator))
    if path is None:
        raise unknown_value(name, spelled)
    return _checked(rows, listing.type, name, path, operator, value)


def _checked(rows: Rows, type_name: str, name: str, path: Path, operator: str, value: Any) -> Predicate:
    """The test, once its operand is known to make sense."""
    if isinstance(value, dict) and operator != "between":
        # A typed value, such as {"__type": "Date", "iso": …}, ends with what it holds.
        value = next((each for each in reversed(value.values()) if is_scalar(each)), value)
    if (
        isinstance(value, str)
        and operator == "eq"
        and "," in value
        and _occurs(rows, type_name, path, value.split(","))
    ):
        operator = "in"
    if isinstance(value, str) and operator in _SEVERAL:
        value = value.split(",")
    if operator == "like" and isinstance(value, str) and "%" not in value and (value[:1] == "^" or value[-1:] == "$"):
        operator = "regex"
    well_formed = len(value if isinstance(value, dict | list) else ()) == 2 if operator == "between" else True
    if not well_formed or not patterns.is_understood(operator, text(value)):
        raise unknown_value(name, text(value))
    return _naming_links(rows, type_name, name, path, operator, value)


def _naming_links(rows: Rows, type_name: str, name: str, path: Path, operator: str, value: Any) -> Predicate:
    """A filter on a link may name its target by another field than the key."""
    link = link_at(rows.model, type_name, path)
    values = [each for each in listed(value) if each not in ("", 0, "0", "null")]
    if link is None or operator not in ("eq", "ne", "in", "nin", "all") or all(linked(rows, link, v) for v in values):
        return ["test", path, operator, value]
    for other in rows.model.types[link.type].fields:
        names_it = folded(last_part(other)) in (*conventions.NATURAL_KEYS, "title", "uuid", "uid", "id")
        named = [keys_with(rows, link.type, other, text(each)) for each in values] if names_it else [[]]
        if all(len(keys) == 1 for keys in named) and link.by is None and len(values) == len(listed(value)):
            return ["test", path, operator, [keys[0] for keys in named] if isinstance(value, list) else named[0][0]]
        if all(named):
            return ["test", [*path, other], operator, value]
    if all(text(each).isdigit() or re.search(r"\d.*\d", text(each)) for each in values):
        return ["test", path, operator, value]
    raise unknown_value(name, text(value))


def _occurs(rows: Rows, type_name: str, path: Path, value: Any) -> bool:
    held = (each for key, row in rows.items(type_name) for each in values_at(rows, Entity(type_name, key, row), path))
    return set(map(text, listed(value))) <= {text(each) for each in held if each is not UNKNOWN}
