"""Expressions as typed trees, and reading them from the lists that a model stores.

Each operator is a class, whose fields are its operands in order. A last field that is a tuple takes all the rest.
"""

from __future__ import annotations

import functools
import typing
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgspec

from soundstage._rules.projection import projected
from soundstage._rules.rows import Rows
from soundstage._rules.scope import Entity, Scope
from soundstage._runtime.refusals import RefusalError
from soundstage._values import UNKNOWN, Expr, Row
from soundstage._wire.selections import Selection


class Expression(msgspec.Struct):
    def evaluate(self, scope: Scope) -> Any:
        """An unknown operand makes the result UNKNOWN."""
        raise NotImplementedError

    def show(self, scope: Scope, selection: Selection | None = None) -> Any:
        """The value as a part of an answer, which must not be unknown. `selection` applies from here down."""
        value = self.evaluate(scope)
        if value is UNKNOWN:
            unknown = "Part of this answer depends on something that the recording does not explain."
            scope.gap(RefusalError("field", unknown, "Record this call again, changing one argument at a time."))
            return None
        return value if selection is None else projected(scope, value, selection)

    def derive(self, rows: Rows, type_name: str, row: Row) -> Any:
        """The value as a derived field of this row."""
        return self.evaluate(Scope(rows, entity=Entity(type_name, "", row)))

    def parts(self) -> Iterator[Expression]:
        """This one, and all those inside it."""
        yield self
        yield from _parts_in(msgspec.structs.astuple(self))


class Options(msgspec.Struct, rename="kebab"):
    """An operand that is stored as an object."""


class InvalidExpressionError(ValueError):
    # The steps to the fault from the outermost expression, such as "/2/name".
    at = ""


OPERATORS: dict[str, type[Expression]] = {}

_Operator = TypeVar("_Operator", bound=type[Expression])
_Reader = Callable[[Any], Any]


def operator(name: str) -> Callable[[_Operator], _Operator]:
    def register(kind: _Operator) -> _Operator:
        OPERATORS[name] = kind
        return kind

    return register


def parse(stored: Expr) -> Expression:
    if not (isinstance(stored, list) and stored and isinstance(stored[0], str)):
        example = '["const", 1]'
        raise InvalidExpressionError(
            f"has no expression, which is a list that starts with an operator, such as {example}"
        )
    return _parser_of(stored[0])(stored)


def parse_each(stored: dict[str, Expr]) -> dict[str, Expression]:
    return {name: _read_at(name, parse, each) for name, each in _object(stored).items()}


def parse_once(rows: Rows, stored: Expr) -> Expression:
    """Only for an expression that the model holds, since it is kept for as long as the model is."""
    kept: tuple[Expression, Expr] | None = rows.memo.get(id(stored))
    if kept is None:
        # The list is held too, so that no other takes its identity.
        kept = rows.memo[id(stored)] = parse(stored), stored
    return kept[0]


@functools.cache
def _parser_of(name: str) -> Callable[[Expr], Expression]:
    if (kind := OPERATORS.get(name)) is None:
        raise InvalidExpressionError(f"has the unknown operator {name!r}")
    fields = list(msgspec.structs.fields(kind))
    has_rest = bool(fields) and typing.get_origin(fields[-1].type) is tuple
    read_rest = _reader_of(typing.get_args(fields.pop().type)[0]) if has_rest else None
    readers = [(at, read) for at, each in enumerate(fields, 1) if (read := _reader_of(each.type))]
    fewest, most = sum(each.required for each in fields), len(fields)

    def parsed(stored: Expr) -> Expression:
        operands = stored[1:]
        if len(operands) < fewest or (len(operands) > most and not has_rest):
            raise InvalidExpressionError(f"gives {name!r} the wrong number of operands")
        for at, read in readers:
            operands[at - 1] = _read_at(at, read, stored[at])
        if has_rest:
            rest = operands[most:]
            if read_rest:
                rest = [_read_at(at, read_rest, each) for at, each in enumerate(rest, most + 1)]
            operands[most:] = [tuple(rest)]
        return kind(*operands)

    return parsed


def _reader_of(kind: Any) -> _Reader | None:
    """None for an operand that is taken as it is stored."""
    if isinstance(kind, type) and issubclass(kind, Options):
        fields = [(each, _reader_of(each.type)) for each in msgspec.structs.fields(kind)]
        return functools.partial(_options, kind, fields)
    return _READERS.get(kind)


def _read_at(step: int | str, read: _Reader, stored: Any) -> Any:
    try:
        return read(stored)
    except InvalidExpressionError as error:
        error.at = f"/{step}{error.at}"
        raise


def _object(stored: Any) -> dict[str, Any]:
    if not isinstance(stored, dict):
        raise InvalidExpressionError("has no object, which this operator takes here")
    return stored


def _options(
    kind: type[Options], fields: list[tuple[msgspec.structs.FieldInfo, _Reader | None]], stored: Any
) -> Options:
    given, found = _object(stored), {}
    for field, read in fields:
        if (name := field.encode_name) in given:
            found[field.name] = _read_at(name, read, given[name]) if read else given[name]
        elif field.required:
            raise InvalidExpressionError(f"lacks the member {name!r}")
    return kind(**found)


_READERS: dict[Any, _Reader] = {
    Expression: parse,
    str | Expression: lambda stored: stored if isinstance(stored, str) else parse(stored),
    dict[str, Expression]: parse_each,
    dict[str, Expression] | None: parse_each,
}


def _parts_in(operands: Any) -> Iterator[Expression]:
    for each in operands:
        if isinstance(each, Expression):
            yield from each.parts()
        elif isinstance(each, Options):
            yield from _parts_in(msgspec.structs.astuple(each))
        elif isinstance(each, tuple | dict):
            yield from _parts_in(each.values() if isinstance(each, dict) else each)
