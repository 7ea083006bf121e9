"""Finding the entities that a call's arguments name."""

from __future__ import annotations

from soundstage._rules.expressions import keys_with, link_value, value_of
from soundstage._rules.listing import is_complete
from soundstage._rules.model import Locate
from soundstage._rules.rows import Rows, Store
from soundstage._rules.scope import Entity, Scope
from soundstage._values import UNKNOWN, Predicate, listed, text
from soundstage._wire.tokens import looks_random
from soundstage._wire.words import singular


def named_by(scope: Scope, locate: Locate) -> list[dict[str, str]]:
    """The alternatives whose arguments were sent, each as fields and the values that they must have."""
    arguments = scope.arguments
    return [
        {field: text(arguments[name]) for field, name in alternative.items()}
        for alternative in locate.by
        if all(arguments.get(name) is not None for name in alternative.values())
    ]


def find(scope: Scope, locate: Locate) -> list[Entity]:
    rows, type_name = scope.rows, locate.type
    if locate.key is not None:
        row = rows.row(type_name, locate.key)
        return [] if row is None else [Entity(type_name, locate.key, row)]
    for alternative in locate.by:
        found = _named(scope, type_name, alternative)
        if found and locate.within and (parent := _parent(scope, locate)) is not None:
            found = _held_by(scope, found, locate.within[0], parent)
        if found:
            return found
    return []


def _named(scope: Scope, type_name: str, alternative: dict[str, str]) -> list[Entity]:
    """None are named unless all the arguments of the alternative were sent."""
    rows, found = scope.rows, None
    for field, name in alternative.items():
        if (value := scope.arguments.get(name)) is None:
            return []
        spelled = text(value)
        if found is not None:
            found = [each for each in found if text(value_of(rows, type_name, each.row, field)) == spelled]
            continue
        row = rows.row(type_name, spelled) if [field] == rows.model.types[type_name].key else None
        if row and text(row.get(field)) == spelled:
            found = [Entity(type_name, spelled, row)]
        else:
            keys = keys_with(rows, type_name, field, spelled)
            found = [Entity(type_name, key, rows.row(type_name, key) or {}) for key in keys]
    return found or []


def _held_by(scope: Scope, found: list[Entity], link: str, parent: str) -> list[Entity]:
    """A lone candidate whose parent is unknown is taken to be the one."""
    held = []
    for entity in found:
        value = value_of(scope.rows, entity.type, entity.row, link)
        if (value is UNKNOWN and len(found) == 1) or parent in map(text, listed(value)):
            held.append(entity)
    return held


def is_surely_missing(scope: Scope, locate: Locate) -> bool:
    """Whether an entity that is not in the store is not in the application either."""
    rows, entity_type = scope.rows, scope.rows.model.types[locate.type]
    if any(_is_route_word(rows, each) for wanted in named_by(scope, locate) for each in wanted.values()):
        return False
    if all(_is_unlike_keys(rows, locate.type, *each) for wanted in named_by(scope, locate) for each in wanted.items()):
        return False
    if locate.has_other_names and not any(
        _was_known(rows, locate.type, *each) or looks_random(each[1]) or each[1].isdecimal()
        for wanted in named_by(scope, locate)
        for each in wanted.items()
    ):
        return False
    tests: list[Predicate] = []
    if locate.within and (parent := _parent(scope, locate)) is not None:
        tests.append(["test", [locate.within[0]], "eq", parent])
    for wanted in named_by(scope, locate):
        tests += [["test", [field], "eq", value] for field, value in wanted.items() if [field] != entity_type.key]
        for field, spelled in wanted.items():
            is_key = [field] == entity_type.key
            if (is_key or field in entity_type.key or spelled.isdecimal()) and cannot_be_key(
                rows, locate.type, spelled, field
            ):
                return True
            # It is, or was, the key of an entity that was deleted, renamed or has another parent.
            if len(wanted) == 1 and (is_key or not locate.within) and _was_known(rows, locate.type, field, spelled):
                return True
    return is_complete(rows, locate.type, tests) or _is_listed_in_full(scope, locate, tests)


def cannot_be_key(rows: Rows, type_name: str, spelled: str, field: str | None = None) -> bool:
    """Whether a value lies outside all that the application gives out, so that not even an unseen entity has it."""
    entity_type = rows.model.types[type_name]
    field = field or entity_type.key[-1]
    if ("known keys", type_name, field) not in rows.memo:
        start = rows.start if isinstance(rows, Store) else rows
        held = [text(row[field]) for _, row in start.items(type_name) if field in row]
        highest = max((int(each) for each in held if each.isdecimal() and len(each) < 19), default=0)
        rows.memo["known keys", type_name, field] = (
            highest,
            bool(held) and 2 * sum(map(looks_random, held[:50])) > len(held[:50]),
        )
    highest, is_random = rows.memo["known keys", type_name, field]
    if is_random:
        return not looks_random(spelled) or len(set(spelled.replace("-", ""))) < 5
    if not spelled.isdecimal():
        return False
    is_beyond = [field] == entity_type.key and int(spelled[:30]) >= (entity_type.key_ceiling or 10**31)
    return (is_beyond and not rows.is_tainted(type_name)) or (highest > 0 and int(spelled[:30]) > 4 * highest + 500)


def _is_unlike_keys(rows: Rows, type_name: str, field: str, spelled: str) -> bool:
    """A word where all ids are numbers or tokens may be a route, an alias or a malformed id."""
    if ("key forms", type_name, field) not in rows.memo:
        start = rows.start if isinstance(rows, Store) else rows
        rows.memo["key forms", type_name, field] = {
            _form(text(row[field])) for _, row in start.items(type_name) if field in row
        }
    forms: set[str] = rows.memo["key forms", type_name, field]
    is_own = _was_known(rows, type_name, field, spelled)
    return not is_own and "word" not in forms and _form(spelled) not in (forms or {"number", "token"})


def _form(key: str) -> str:
    is_token = looks_random(key) or (len(key) >= 8 and any(map(str.isdigit, key)))
    return "number" if key.isdecimal() and len(key) < 16 else "token" if is_token else "word"


def _is_listed_in_full(scope: Scope, locate: Locate, tests: list[Predicate]) -> bool:
    """A list that hides some states by default still shows every name that a client could have come by."""
    defaults = (
        [default.test for default in operation.listing.defaults]
        for operation in scope.rows.model.operations
        if operation.listing and operation.listing.type == locate.type
    )
    return any(own and is_complete(scope.rows, locate.type, tests + own) for own in defaults)


def _parent(scope: Scope, locate: Locate) -> str | None:
    if locate.within is None or (parent := scope.found.get(locate.within[1])) is None:
        return None
    link = scope.rows.model.types[locate.type].links[locate.within[0]]
    return text(link_value(scope.rows, parent, link.by))


def _was_known(rows: Rows, type_name: str, field: str, spelled: str) -> bool:
    if not isinstance(rows, Store):
        return False
    return bool(rows.start.having(type_name, field, spelled)) or spelled in rows.changed.get(type_name, ())


def _is_route_word(rows: Rows, spelled: str) -> bool:
    """/owners/count beside a recorded /pets/count is a route that was not recorded, and no missing owner."""
    if "route words" not in rows.memo:
        ends = (each.template.rstrip("/").rpartition("/") for each in rows.model.operations)
        rows.memo["route words"] = {
            word for before, _, word in ends if not before.endswith("}") and singular(word) == word
        }
    return spelled in rows.memo["route words"]
