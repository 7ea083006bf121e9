"""`where` arguments, compiled to tests on rows."""

import operator

import re2

from soundstage import Refuse

from .main import DATES, FIELDS, POINTERS, DatabaseError, ParseError, internal_error
from .values import object_id, parse_date

COMPARISONS = {
    "lessThan": operator.lt,
    "lessThanOrEqualTo": operator.le,
    "greaterThan": operator.gt,
    "greaterThanOrEqualTo": operator.ge,
}
COMBINERS = {"AND": all, "OR": any, "NOR": lambda results: not any(results)}


def matching(store, table, where):
    test = compile_where(store, table, where or {})
    return [row for row in store.find(table) if test(row)]


def compile_where(store, table, where):
    tests = [compile_member(store, table, name, value) for name, value in where.items()]
    return lambda row: all(test(row) for test in tests)


def compile_member(store, table, name, constraints):
    if constraints is None:
        raise internal_error()
    if name in COMBINERS:
        if not constraints:
            raise DatabaseError()
        parts = [compile_where(store, table, part) for part in constraints]
        return lambda row: COMBINERS[name](part(row) for part in parts)
    if not constraints:  # Taken as "equals the empty object".
        return lambda row: False
    if name in POINTERS or name == "labels":
        tests = [link_test(store, name, kind, operand) for kind, operand in constraints.items()]
    elif name in ("id", "objectId", "createdAt", "updatedAt", *FIELDS[table]):
        tests = [value_test(table, name, kind, constraints) for kind in constraints]
    else:
        raise Refuse(f"Filtering by {name} is not modelled.")
    field = "objectId" if name == "id" else name
    return lambda row: all(test(row[field]) for test in tests)


def link_test(store, name, kind, operand):
    if operand is None:
        raise internal_error()
    if kind == "exists":
        if name in POINTERS:  # A pointer to a deleted object still exists.
            return lambda value: (value is not None) == operand
        kind, operand = "have" if operand else "haveNot", {}
    keys = {row["objectId"] for row in matching(store, POINTERS.get(name, "label"), operand)}
    return lambda value: bool(keys.intersection(value if name == "labels" else [value])) == (kind == "have")


def operand_value(table, name, value):
    if value is None:
        raise internal_error()
    if name == "id":
        return object_id(table, value)
    if name == "objectId":
        return str(value)
    return parse_date(value) if name in DATES else value


def value_test(table, name, kind, constraints):
    operand = constraints[kind]
    if operand is None:
        raise internal_error()
    if kind == "exists":
        return lambda value: (value is not None) == operand
    if kind in ("matchesRegex", "options"):
        return regex_test(constraints)
    if kind in ("in", "notIn"):
        values = [operand_value(table, name, each) for each in operand]
        return lambda value: (value in values) == (kind == "in")
    if kind == "text":  # It stems words, and depends on which text index an earlier search made.
        raise Refuse("Full-text search is not modelled; use matchesRegex.")
    if kind in ("inQueryKey", "notInQueryKey"):
        raise Refuse("Subqueries by key are not modelled.")
    operand = operand_value(table, name, operand)
    if kind in COMPARISONS:
        return lambda value: value is not None and COMPARISONS[kind](value, operand)
    return lambda value: (value == operand) == (kind == "equalTo")


def regex_test(constraints):
    pattern, options = constraints.get("matchesRegex"), constraints.get("options")
    if pattern is None:
        raise internal_error() if "matchesRegex" in constraints else DatabaseError()
    if pattern and options is not None and not re2.fullmatch("[imxsu]+", options):
        raise ParseError(102, f"Bad $options value for query: {options}")
    if "x" in (options or "") or re2.search(r"\(\?<?[=!>]|\\[1-9]|[*+?]\+", pattern):
        raise Refuse("This regular expression needs PCRE.")
    flags = "".join(flag for flag in "ims" if flag in (options or ""))
    try:
        compiled = re2.compile(f"(?{flags}){pattern}" if flags else pattern)
    except re2.error:
        raise DatabaseError() from None
    return lambda value: value is not None and compiled.search(value) is not None
