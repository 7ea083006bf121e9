"""The expression language. An unknown operand makes the result UNKNOWN; it is whoever shows a value that refuses.

Operators that need more than rows and arguments are added to OPERATORS by the modules that implement them.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from soundstage._rules.model import Link
from soundstage._rules.rows import Rows, Settled, Store, Watched
from soundstage._rules.scope import Entity, Scope
from soundstage._rules.transforms import FAILURES, TRANSFORMS
from soundstage._runtime.refusals import RefusalError
from soundstage._store.rows import Index, index_of
from soundstage._values import ABSENT, UNKNOWN, Expr, Row, is_empty, is_number, listed, same, text
from soundstage._wire import clocks, tokens
from soundstage._wire.calls import query_pairs

Operator = Callable[..., Any]
OPERATORS: dict[str, Operator] = {}
RELINKS = {"connect": "with", "add": "with", "disconnect": "without", "remove": "without", "set": "set"}
# Their values differ from one real run to the next.
GENERATORS = frozenset({"now", "token", "serial", "revision"})


def evaluate(scope: Scope, expr: Expr) -> Any:
    # Most expressions have one operand, and a call with * costs several times as much.
    return OPERATORS[expr[0]](scope, expr[1]) if len(expr) == 2 else OPERATORS[expr[0]](scope, *expr[1:])


def operator(name: str) -> Callable[[Operator], Operator]:
    def register(function: Operator) -> Operator:
        OPERATORS[name] = function
        return function

    return register


def parts_of(expr: Any) -> Iterator[Expr]:
    """An expression, and all those inside it."""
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
        return evaluate(Scope(rows, entity=Entity(type_name, "", row)), rule)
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
    key = text(value) if link.by is None else next(iter(keys_with(rows, link.type, link.by, text(value))), "")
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
        return _member(value, path[1:])
    if is_empty(value):
        return value
    if type(value) is not list:
        return follow(rows, end, path[1:]) if (end := linked(rows, link, value)) else UNKNOWN
    values = [follow(rows, end, path[1:]) if (end := linked(rows, link, each)) else UNKNOWN for each in value]
    return UNKNOWN if UNKNOWN in values else values


def _unstored(rows: Rows, entity: Entity, field: str) -> Any:
    """An address is often made of its parent's, and that of its parent's. Those are worked out once."""
    type_name, key, row = entity
    if type(rows) is Store and type(start := rows.start) is Settled and start.row(type_name, key) is row:
        if (kept := start.derived.get((type_name, key, field))) is None:
            watched = Watched(start)
            kept = start.derived[type_name, key, field] = value_of(watched, type_name, row, field), watched.types_read
        if rows.is_as_at_start(kept[1]):
            return kept[0]
    return value_of(rows, type_name, row, field)


def _member(value: Any, path: tuple[str, ...]) -> Any:
    for name in path:
        if name == "0" and isinstance(value, list):
            value = value[0] if len(value) == 1 else UNKNOWN if value else ABSENT
        elif value is not UNKNOWN:
            value = value.get(name, ABSENT) if isinstance(value, dict) else ABSENT
    return value


def _strict(name: str, function: Callable[..., Any]) -> None:
    def run(scope: Scope, *operands: Expr) -> Any:
        values = [evaluate(scope, each) for each in operands]
        try:
            return UNKNOWN if any(each is UNKNOWN for each in values) else function(*values)
        except FAILURES:
            return UNKNOWN

    OPERATORS[name] = run


def _added(a: Any, b: Any, sign: int = 1) -> Any:
    total = a + sign * b if is_number(a) and is_number(b) else UNKNOWN
    return (round(total, 9) if math.isfinite(total) else UNKNOWN) if type(total) is float else total


OPERATORS["const"] = lambda scope, value: value
OPERATORS["absent"] = lambda scope: ABSENT
OPERATORS["unknown"] = lambda scope: UNKNOWN
OPERATORS["arg"] = lambda scope, name: scope.arguments.get(name, ABSENT)
OPERATORS["element"] = lambda scope, *path: _member(scope.element, path)
OPERATORS["field"] = lambda scope, *path: follow(scope.rows, scope.entity, path) if scope.entity else UNKNOWN
OPERATORS["now"] = lambda scope, layout, later=0: clocks.write(scope.now + later, layout)
OPERATORS["query"] = lambda scope: scope.query or ABSENT
OPERATORS["path"] = lambda scope: scope.path
_strict("list", lambda *values: [each for each in values if each is not ABSENT])
_strict("add", _added)
_strict("subtract", lambda a, b: _added(a, b, -1))
_strict("merge", lambda old, new: {**(old or {}), **new})
_strict("patch", lambda old, new: {k: v for k, v in {**(old or {}), **new}.items() if v is not None and v != ""})


@operator("body")
def _body(scope: Scope) -> Any:
    """The request's body as it was sent, for errors that quote it."""
    in_query = {name for name, _ in query_pairs(scope.query)}
    own = {
        name: value for name, value in scope.arguments.items() if name[:1] not in ("{", "@") and name not in in_query
    }
    return {name: value for name, value in own.items() if "." not in name or name.partition(".")[0] not in own}


@operator("old")
def _old(scope: Scope, field: str) -> Any:
    if scope.entity is None or scope.old is None:
        return ABSENT
    return value_of(scope.rows, scope.entity.type, scope.old, field)


@operator("of")
def _of(scope: Scope, name: str, *path: str) -> Any:
    entity = scope.found.get(name)
    if entity is None:
        return ABSENT
    return follow(scope.rows, entity, path) if path else link_value(scope.rows, entity)


@operator("join")
def _join(scope: Scope, *parts: str | Expr) -> Any:
    spelled, is_known = [], True
    for part in parts:
        value = part if isinstance(part, str) else evaluate(scope, part)
        is_known = is_known and not (value is UNKNOWN or value is ABSENT or value is None)
        spelled.append(value if type(value) is str else text(value))
    return "".join(spelled) if is_known else UNKNOWN


@operator("apply")
def _apply(scope: Scope, name: str, operand: Expr) -> Any:
    value = evaluate(scope, operand)
    if value is UNKNOWN or ((value is None or value is ABSENT) and name not in ("filled", "as-list")):
        return value
    try:
        return TRANSFORMS[name](value)
    except FAILURES:
        return UNKNOWN


@operator("clock")
def _clock(scope: Scope, layout: str, operand: Expr) -> Any:
    value = evaluate(scope, operand)
    moment = clocks.read(value)
    return clocks.write(moment[0], layout) if moment else value if is_empty(value) else UNKNOWN


@operator("scale")
def _scale(scope: Scope, factor: float, digits: int, operand: Expr) -> Any:
    value = evaluate(scope, operand)
    if not is_number(value) or abs(value) > 1e15:
        return UNKNOWN
    rounded = math.floor(value * factor * 10**digits + 0.5 + 1e-9)
    return rounded / 10**digits if digits else rounded


@operator("padded")
def _padded(scope: Scope, width: int, operand: Expr) -> Any:
    value = evaluate(scope, operand)
    return UNKNOWN if value is UNKNOWN else text(value).zfill(width)


@operator("or")
def _or(scope: Scope, first: Expr, second: Expr) -> Any:
    value = evaluate(scope, first)
    return evaluate(scope, second) if is_empty(value) else value


@operator("unless-empty")
def _unless_empty(scope: Scope, tested: Expr, then: Expr, otherwise: Expr) -> Any:
    value = evaluate(scope, tested)
    return UNKNOWN if value is UNKNOWN else evaluate(scope, otherwise if is_empty(value) or value == 0 else then)


@operator("cases")
def _cases(scope: Scope, operand: Expr, cases: dict[str, Expr], otherwise: Expr) -> Any:
    value = evaluate(scope, operand)
    return UNKNOWN if value is UNKNOWN else evaluate(scope, cases.get(text(value), otherwise))


@operator("object")
def _object(scope: Scope, members: dict[str, Expr]) -> Any:
    values = {name: value for name, each in members.items() if (value := evaluate(scope, each)) is not ABSENT}
    return UNKNOWN if any(each is UNKNOWN for each in values.values()) else values


@operator("each")
def _each(scope: Scope, source: Expr, body: Expr) -> Any:
    elements, outer, values = evaluate(scope, source), scope.element, []
    for scope.element in listed(elements):
        values.append(evaluate(scope, body))
    scope.element = outer
    return UNKNOWN if elements is UNKNOWN or any(each is UNKNOWN for each in values) else values


@operator("with")
def _with(scope: Scope, held: Expr, added: Expr, by: str | None = None) -> Any:
    """The list with more elements. Of two that are equal, or equal in the member `by`, the later stays."""
    old, new = evaluate(scope, held), evaluate(scope, added)
    if old is UNKNOWN or new is UNKNOWN:
        return UNKNOWN
    return list({text(_member(each, (by,)) if by else each): each for each in listed(old) + listed(new)}.values())


@operator("without")
def _without(scope: Scope, held: Expr, removed: Expr, by: str | None = None) -> Any:
    old, gone = evaluate(scope, held), evaluate(scope, removed)
    if old is UNKNOWN or gone is UNKNOWN:
        return UNKNOWN
    spellings = set(map(text, listed(gone)))
    return [each for each in listed(old) if text(_member(each, (by,)) if by else each) not in spellings]


def named_in(value: Any) -> list[Any]:
    """What the argument for a link names."""
    if type(value) is dict and value and value.keys() <= RELINKS.keys():
        return [each for own in value.values() for each in listed(own) if each is not True]
    return listed(value)


def matches_of(scope: Scope, type_name: str, fields: list[str], value: Any) -> list[Entity]:
    """The entities that a value names. Of several, those that share a parent with what the call is about."""
    rows = scope.rows
    tried = [(field, _member(value, (field,)) if isinstance(value, dict) else value) for field in fields]
    keys = next((keys for field, own in tried if (keys := keys_with(rows, type_name, field, text(own)))), [])
    found = [Entity(type_name, key, row) for key in keys if (row := rows.row(type_name, key)) is not None]
    if len(found) > 1:
        near = {(each.type, each.key) for each in scope.found.values()}
        links = rows.model.types[type_name].links.items()
        found = [
            each for each in found if any((link.type, text(each.row.get(f))) in near for f, link in links)
        ] or found
    return found


@operator("find")
def _find(scope: Scope, type_name: str, fields: dict[str, Any], operand: Expr) -> Any:
    """Links to the entities that the operand names by one of `fields["by"]`."""
    value = evaluate(scope, operand)
    if type(value) is dict and value and value.keys() <= RELINKS.keys() and "field" in fields:
        return _relinked(scope, type_name, fields, value)
    if value is UNKNOWN or is_empty(value) or (value in (0, "0", False) and not scope.rows.row(type_name, "0")):
        return value if value is UNKNOWN or isinstance(value, list) else evaluate(scope, fields["none"])
    links = []
    for each in listed(value):
        each = each.get(fields["member"], each) if "member" in fields and isinstance(each, dict) else each
        found = matches_of(scope, type_name, fields["by"], each)
        if not found and "create" in fields:
            found = [OPERATORS["create"](scope, type_name, fields["create"], each)]
        if len(found) != 1:
            raise RefusalError(
                "entity",
                f"{text(each)[:80]!r} names {'more than one' if found else 'no known'} {type_name}.",
                f"Record the list of each {type_name}, and this call with one that does not exist.",
            )
        links.append(link_value(scope.rows, found[0], fields.get("holds")))
    return links if isinstance(value, list) else links[0]


def _relinked(scope: Scope, type_name: str, fields: dict[str, Any], changes: dict[str, Any]) -> Any:
    """`{"connect": […], "disconnect": […]}`, applied to what the link held."""
    held = _old(scope, fields["field"])
    for word, named in sorted(changes.items(), key=lambda each: RELINKS[each[0]] == "with"):
        links = [] if named is True else _find(scope, type_name, fields, ["const", listed(named)])
        is_whole = (
            RELINKS[word] == "set" or named is True or (RELINKS[word] == "with" and not fields.get("many") and links)
        )
        held = links if is_whole else OPERATORS[RELINKS[word]](scope, ["const", held], ["const", links])
    if held is UNKNOWN or fields.get("many"):
        return held
    return held[0] if held else evaluate(scope, fields["none"])


@operator("unique")
def _unique(scope: Scope, field: str, joiner: str, operand: Expr) -> Any:
    """The value, numbered from 2 if another entity has it."""
    first = value = evaluate(scope, operand)
    count, entity = 1, scope.entity
    while entity and type(value) is str and set(keys_with(scope.rows, entity.type, field, value)) - {entity.key}:
        count += 1
        value = f"{first}{joiner}{count}"
    return value


def _drawn(scope: Scope, name: str, first: int, step: int = 1) -> int:
    if not isinstance(scope.rows, Store):
        return first
    value = scope.rows.counters.get(name, first)
    scope.rows.count(name, value + step)
    return value


@operator("token")
def _token(scope: Scope, form: dict[str, Any]) -> str:
    count = _drawn(scope, "tokens", 1)
    return tokens.make(form, hashlib.blake2b(b"%d %d" % (scope.seed, count)).digest(), count)


@operator("revision")
def _revision(scope: Scope, field: str, form: dict[str, Any]) -> Any:
    """`3-9f2c…`: one more than the number before, and a new token."""
    old = _old(scope, field)
    number = "0" if old is ABSENT else text(old).partition("-")[0]
    return f"{int(number) + 1}-{_token(scope, form)}" if number.isdecimal() else UNKNOWN


@operator("serial")
def _serial(scope: Scope, sequence: str, step: int = 1) -> int:
    """With a `step`, the numbers before the one given are used up too."""
    return _drawn(scope, sequence, scope.rows.model.sequences.get(sequence, 1), step) + step - 1


@operator("last-serial")
def _last_serial(scope: Scope, sequence: str) -> int:
    first = scope.rows.model.sequences.get(sequence, 1)
    return (scope.rows.counters.get(sequence, first) if isinstance(scope.rows, Store) else first) - 1


@operator("next")
def _next(scope: Scope, field: str, within: str, first: int) -> Any:
    """One more than the highest `field` that an entity with the same `within` has had."""
    if scope.entity is None or (parent := scope.entity.row.get(within, UNKNOWN)) is UNKNOWN:
        return UNKNOWN
    type_name, name = scope.entity.type, f"{scope.entity.type}.{field} in {text(parent)}"
    if not (isinstance(scope.rows, Store) and name in scope.rows.counters):
        rows = scope.rows.start if isinstance(scope.rows, Store) else scope.rows
        siblings = (rows.row(type_name, key) or {} for key in rows.having(type_name, within, text(parent)))
        numbers = [int(spelled) for row in siblings if (spelled := text(row.get(field))).isdecimal()]
        first = max(numbers, default=first - 1) + 1
    return _drawn(scope, name, first)


_strict("equal", lambda a, b: same(a, b) or text(a) == text(b))
