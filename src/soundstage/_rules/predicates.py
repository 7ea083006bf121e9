"""Whether an entity passes a test: True, False, or UNKNOWN when a field that decides it is not known."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from operator import ge, gt, le, lt
from typing import Any

from soundstage._rules import patterns
from soundstage._rules.budget import size_of
from soundstage._rules.paths import values_at
from soundstage._rules.rows import Rows
from soundstage._rules.scope import Entity
from soundstage._values import UNKNOWN, Predicate, is_empty, is_number, listed, text, unwrapped
from soundstage._wire import clocks

_NUMERAL = re.compile(r"-?\d{1,30}(\.\d+)?([eE][+-]?\d{1,2})?")
_TRUTHS = {"true": True, "1": True, "yes": True, "": True, "false": False, "0": False, "no": False}
_NEGATIONS = {"ne": "eq", "nin": "in", "lacks": "contains", "present": "null"}
_ORDERS = {"gt": gt, "gte": ge, "lt": lt, "lte": le}


def passes(rows: Rows, entity: Entity, predicate: Predicate) -> Any:
    kind = predicate[0]
    if kind == "test":
        values = values_at(rows, entity, predicate[1])
        if rows.budget:
            rows.budget.spend(_steps_to_compare(values, predicate[3]))
        if UNKNOWN not in values:
            return compare(values, predicate[2], predicate[3])
        known = [each for each in values if each is not UNKNOWN]
        return True if predicate[2] in ("eq", "in") and known and compare(known, *predicate[2:]) else UNKNOWN
    if rows.budget and len(predicate) != 2:
        rows.budget.spend(len(predicate) // 4)
    if kind == "not":
        result = passes(rows, entity, predicate[1])
        return UNKNOWN if result is UNKNOWN else not result
    deciding, result = kind == "or", kind != "or"
    for part in predicate[1:]:
        verdict = passes(rows, entity, part)
        if verdict is deciding:
            return deciding
        result = UNKNOWN if verdict is UNKNOWN else result
    return result


def _steps_to_compare(values: list[Any], operand: Any) -> int:
    """Each value meets each operand, and long texts take longer."""
    operands = operand if type(operand) is list else (operand,)
    size = sum(map(size_of, values)) * len(operands) + sum(map(size_of, operands)) * len(values)
    return max(len(values), 1) * max(len(operands), 1) + size // 4


def tests_in(predicate: Predicate) -> Iterator[Predicate]:
    if predicate[0] == "test":
        yield predicate
    else:
        for part in predicate[1:]:
            yield from tests_in(part)


def conjuncts(predicate: Predicate) -> list[Predicate]:
    if predicate[0] == "and" or (predicate[0] == "or" and len(predicate) == 2):
        return [each for part in predicate[1:] for each in conjuncts(part)]
    return [predicate]


def compare(values: list[Any], operator: str, operand: Any) -> bool:
    if operator in _NEGATIONS:
        return not compare(values, _NEGATIONS[operator], operand)
    if operator == "null":
        return all(map(is_empty, values)) == _TRUTHS.get(text(operand).lower(), True)
    if operator == "all":
        return all(compare(values, "eq", each) for each in listed(operand))
    if operator == "in":
        return any(compare(values, "eq", each) for each in (operand if isinstance(operand, list) else [operand]))
    if operator == "between":
        low, high = operand.values() if isinstance(operand, dict) else operand
        return compare(values, "gte", low) and compare(values, "lte", high)
    if operator == "eq" and operand in (None, "null", "") and all(map(is_empty, values)):
        return True
    if operator in _ORDERS:
        pairs = (_comparable(value, operand) for value in values if value is not None and value != "")
        return any(_ORDERS[operator](a, b) for a, b in pairs)
    matches = _MATCHERS[operator]
    if len(values) == 1:
        return values[0] is not None and matches(values[0], operand)
    return any(value is not None and matches(value, operand) for value in values)


def _equal(value: Any, operand: Any) -> bool:
    if type(value) is type(operand) and ((is_same := value == operand) or type(value) is bool):
        return bool(is_same)
    if type(value) is type(operand) is dict:
        shared = value.keys() & operand.keys()
        return bool(shared) and all(text(value[name]) == text(operand[name]) for name in shared)
    if type(value) is bool or type(operand) is bool or (type(value) is int and operand in ("true", "false")):
        return _TRUTHS.get(text(value).lower(), "neither") == _TRUTHS.get(text(operand).lower() or "?")
    a, b = _comparable(value, operand, numerals=is_number(value) or is_number(operand))
    return bool(a == b)


def _comparable(value: Any, operand: Any, *, numerals: bool = True) -> tuple[Any, Any]:
    value = unwrapped(value)
    a, b = text(value), text(operand)
    if numerals and _NUMERAL.fullmatch(a) and _NUMERAL.fullmatch(b):
        return (int(a), int(b)) if a.isdigit() and b.isdigit() else (float(a), float(b))
    moments = clocks.read(value), clocks.read(operand)
    return (moments[0][0], moments[1][0]) if moments[0] and moments[1] else (a, b)


def _like(value: Any, operand: Any) -> bool:
    return patterns.is_like(text(operand), text(value))


_MATCHERS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": _equal,
    "ieq": lambda value, operand: text(value).casefold() == text(operand).casefold(),
    "contains": lambda value, operand: _like(value, operand) if "%" in text(operand) else _contains(value, operand),
    "word": lambda value, operand: patterns.starts_a_word(text(operand), text(value)),
    "like": _like,
    "regex": lambda value, operand: patterns.matches(f"(?i){text(operand)}", text(value)),
    "starts": lambda value, operand: text(value).casefold().startswith(text(operand).casefold()),
    "ends": lambda value, operand: text(value).casefold().endswith(text(operand).casefold()),
}


def _contains(value: Any, operand: Any) -> bool:
    return any(text(each).casefold() in text(value).casefold() for each in listed(operand))
