"""The operators that guards and the choice between programs are written in. Each gives True, False or UNKNOWN."""

from __future__ import annotations

import re
from typing import Any

from soundstage._rules import patterns
from soundstage._rules.expressions import (
    OPERATORS,
    evaluate,
    keys_with,
    link_value,
    matches_of,
    named_in,
    operator,
    value_of,
)
from soundstage._rules.listing import is_complete
from soundstage._rules.locating import cannot_be_key
from soundstage._rules.paths import resolve
from soundstage._rules.predicates import tests_in
from soundstage._rules.scope import Entity, Scope
from soundstage._values import ABSENT, UNKNOWN, Expr, is_empty, is_number, kind_of, listed, text
from soundstage._wire import clocks
from soundstage._wire.filters import UnreadableFilterError, read_filter
from soundstage._wire.selections import words_in
from soundstage._wire.sorting import read_sort
from soundstage._wire.words import folded

_FORMS = {
    "email": re.compile(r"[^@\s]+@[^@\s][^@\s.]*\.[^@\s]+"),
    "url": re.compile(r"[a-z][a-z0-9+.-]*://\S+"),
    "color": re.compile(r"#?(?:[0-9a-fA-F]{3}){1,2}"),
    "numeral": re.compile(r"-?\d+(\.\d+)?"),
    "word": re.compile(r"[\w.-]+"),
}


def form_of(value: Any) -> str:
    """A JSON type, or for text the narrowest of the forms that applications commonly insist on."""
    if type(value) is not str:
        return "number" if is_number(value) else kind_of(value)
    if not value.isdigit() and clocks.read(value):
        return "clock"
    return next((name for name, pattern in _FORMS.items() if pattern.fullmatch(value)), "string")


def fits_form(value: Any, form: str) -> bool:
    if form[:1] == "^":
        return type(value) is str and patterns.matches(form, value)
    if form == "integer":
        return is_number(value) and value == int(value)
    if form in _FORMS and type(value) is str:
        return _FORMS[form].fullmatch(value) is not None
    return (form == "string" and type(value) is str) or form_of(value) == form


OPERATORS["sent"] = lambda scope, name: name in scope.arguments
OPERATORS["asks"] = lambda scope, name, word: word in words_in(scope.arguments.get(name))
OPERATORS["found"] = lambda scope, name: name in scope.found


@operator("not")
def _not(scope: Scope, operand: Expr) -> Any:
    value = evaluate(scope, operand)
    return UNKNOWN if value is UNKNOWN else not value


@operator("all")
def _all(scope: Scope, *operands: Expr) -> Any:
    result = True
    for each in operands:
        value = evaluate(scope, each)
        if value is False:
            return False
        result = UNKNOWN if value is UNKNOWN else result
    return result


@operator("any")
def _any(scope: Scope, *operands: Expr) -> Any:
    return _not(scope, ["all", *(["not", each] for each in operands)])


@operator("blank")
def _blank(scope: Scope, name: str) -> bool:
    value = scope.arguments.get(name, ABSENT)
    return value is None or (type(value) is str and not value.strip())


@operator("masks")
def _masks(scope: Scope, name: str, envelope: str) -> bool:
    """Whether a field mask names a field that was not sent, which may clear it."""
    sent = {folded(each.removeprefix(envelope)) for each in scope.arguments}
    return any(folded(word) not in sent for word in words_in(scope.arguments.get(name)) if word != "*")


@operator("stray")
def _stray(scope: Scope, name: str, kind: str, type_name: str) -> Any:
    """The first name in a sort, a selection or a filter that is no field's."""
    value = scope.arguments.get(name)
    try:
        if value is None or kind == "select":
            names = words_in(value)
        else:
            names = (
                [each[1] for each in tests_in(read_filter(value))]
                if kind == "expression"
                else [each[0] for each in read_sort(value)]
            )
    except UnreadableFilterError:
        return ABSENT
    return next((each for each in names if each.isidentifier() and not resolve(scope.rows, type_name, each)), ABSENT)


@operator("among")
def _among(scope: Scope, operand: Expr, spellings: list[str]) -> Any:
    value = evaluate(scope, operand)
    return UNKNOWN if value is UNKNOWN else all(text(each) in spellings for each in listed(value) or [value])


@operator("has")
def _has(scope: Scope, holder: Expr, operand: Expr, by: str | None = None) -> Any:
    held, value = evaluate(scope, holder), evaluate(scope, operand)
    if held is UNKNOWN or value is UNKNOWN:
        return UNKNOWN
    return text(value) in (text(each.get(by) if by and isinstance(each, dict) else each) for each in listed(held))


@operator("below")
def _below(scope: Scope, smaller: Expr, larger: Expr) -> Any:
    values = [evaluate(scope, smaller), evaluate(scope, larger)]
    if any(each is UNKNOWN for each in values):
        return UNKNOWN
    a, b = (float(each) if form_of(each) == "numeral" else each for each in values)
    return is_number(a) and is_number(b) and a < b


@operator("misshapen")
def _misshapen(scope: Scope, name: str, forms: list[str]) -> bool:
    value = scope.arguments.get(name)
    if type(value) is str and "string" in forms:
        return False
    return not is_empty(value) and not any(fits_form(value, form) for form in forms)


@operator("dangling")
def _dangling(scope: Scope, type_name: str, by: dict[str, Any], name: str) -> Any:
    values = [each for each in named_in(scope.arguments.get(name)) if each not in ("", 0, "0")]
    values = [each.get(by["member"], each) if "member" in by and isinstance(each, dict) else each for each in values]
    lost = [each for each in values if not matches_of(scope, type_name, by["by"], each)]
    if lost and not is_complete(scope.rows, type_name, []):
        return True if any(cannot_be_key(scope.rows, type_name, text(each)) for each in lost) else UNKNOWN
    return bool(lost)


@operator("taken")
def _taken(scope: Scope, type_name: str, fields: dict[str, Expr], own: str | None = None) -> Any:
    """Whether an entity other than `own` has all these values. It is then found as "other"."""
    wanted = {field: evaluate(scope, each) for field, each in fields.items()}
    field, first = next(iter(wanted.items()))
    if is_empty(first) or first is UNKNOWN:
        return False
    result = False
    for key in keys_with(scope.rows, type_name, field, text(first)):
        row = scope.rows.row(type_name, key) or {}
        if own in scope.found and scope.found[own].key == key:
            continue
        held = {name: value_of(scope.rows, type_name, row, name) for name in wanted}
        pairs = [(held[name], value) for name, value in wanted.items()]
        if all(text(a) == text(b) or (is_empty(a) and is_empty(b)) for a, b in pairs):
            scope.found["other"] = Entity(type_name, key, row)
            return True
    return result


@operator("referenced")
def _referenced(scope: Scope, name: str, holder: str, field: str) -> bool:
    entity = scope.found.get(name)
    by = scope.rows.model.types[holder].links[field].by
    return entity is not None and bool(keys_with(scope.rows, holder, field, text(link_value(scope.rows, entity, by))))
