"""Opening a model file, and refusing one whose expressions or tests the interpreter could not run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

import soundstage._rules.interpreter  # noqa: F401  (its modules add their operators)
from soundstage._rules.files import invalid_model, parse_model
from soundstage._rules.model import Model, Role
from soundstage._rules.predicates import compare
from soundstage._rules.syntax import InvalidExpressionError, parse

# Each fault is a place and what is wrong there.
_Faults = Iterator[tuple[str, str]]


def open_model(content: bytes, where: str) -> Model:
    model = parse_model(content, where)
    parts: list[tuple[str, Struct]] = [(f"type {name}", each) for name, each in model.types.items()]
    parts += [(f"operation {each.name}", each) for each in model.operations]
    for name, part in parts:
        try:
            fault = next(_in_part(part, ""), None)
        except RecursionError as error:
            raise invalid_model(where, f"{name} nests too deeply") from error
        if fault:
            raise invalid_model(where, f"{name}, at {fault[0]}, {fault[1]}")
    return model


def _in_part(part: Any, at: str) -> _Faults:
    for field, annotation in type(part).__annotations__.items():
        # An empty expression or test is one that was left out.
        if value := getattr(part, field):
            yield from _in_value(value, annotation, f"{at}/{field}")
    if isinstance(part, Role) and part.kind in ("filter", "search", "expression", "table"):
        tests = {value: test for value, test in part.cases.items() if test is not None}
        yield from _in_value(tests, "dict[str, Predicate]", f"{at}/cases")


def _in_value(value: Any, annotation: str, at: str) -> _Faults:
    """`annotation` is a type as the source spells it, which alone tells an expression from any other list."""
    if isinstance(value, Struct):
        yield from _in_part(value, at)
    elif annotation == "Expr":
        yield from _in_expression(value, at)
    elif annotation == "Predicate":
        yield from _in_test(value, at)
    elif annotation.startswith(("dict[str, ", "list[")) and isinstance(value, dict | list):
        inner = annotation.removeprefix("list[" if annotation[0] == "l" else "dict[str, ").removesuffix("]")
        for name, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _in_value(each, inner, f"{at}/{name}")


def _in_expression(expr: Any, at: str) -> _Faults:
    try:
        parse(expr)
    except InvalidExpressionError as error:
        yield at + error.at, str(error)


def _in_test(test: Any, at: str) -> _Faults:
    match test:
        case ["test", list(), str(operator), _]:
            try:
                compare([], operator, [0, 0])
            except KeyError:
                yield at, f"has the unknown operator {operator!r}"
        case ["and" | "or", *_] | ["not", _]:
            for place, each in enumerate(test[1:], 1):
                yield from _in_test(each, f"{at}/{place}")
        case _:
            yield at, 'has no test, which is ["test", path, operator, value], or "and", "or" or "not" of tests'
