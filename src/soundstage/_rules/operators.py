"""The operators that compute values from arguments and rows. docs/model.md says what each gives."""

from __future__ import annotations

import hashlib
import math
from typing import Any

from soundstage._rules.expressions import at_hand, follow, keys_with, link_value, member_at, value_of
from soundstage._rules.projection import copies_in, refuse_unrecorded
from soundstage._rules.rows import Rows, Store
from soundstage._rules.scope import Scope
from soundstage._rules.syntax import Expression, InvalidExpressionError, operator
from soundstage._rules.transforms import FAILURES, TRANSFORMS, transformed
from soundstage._values import ABSENT, UNKNOWN, Row, is_empty, is_number, listed, same, text
from soundstage._wire import clocks, tokens
from soundstage._wire.calls import query_pairs
from soundstage._wire.selections import Selection


@operator("const")
class Const(Expression):
    value: Any

    def evaluate(self, scope: Scope) -> Any:
        return self.value


@operator("absent")
class Absent(Expression):
    def evaluate(self, scope: Scope) -> Any:
        return ABSENT


@operator("unknown")
class Unknown(Expression):
    def evaluate(self, scope: Scope) -> Any:
        return UNKNOWN


@operator("arg")
class Arg(Expression):
    name: str

    def evaluate(self, scope: Scope) -> Any:
        return scope.arguments.get(self.name, ABSENT)


@operator("element")
class Element(Expression):
    path: tuple[str, ...]

    def evaluate(self, scope: Scope) -> Any:
        return member_at(scope.element, self.path)


@operator("field")
class Field(Expression):
    path: tuple[str, ...]

    def evaluate(self, scope: Scope) -> Any:
        return follow(scope.rows, scope.entity, self.path) if scope.entity else UNKNOWN


@operator("now")
class Now(Expression):
    layout: str
    later: float = 0

    def evaluate(self, scope: Scope) -> Any:
        return clocks.write(scope.now + self.later, self.layout)


@operator("query")
class Query(Expression):
    def evaluate(self, scope: Scope) -> Any:
        return scope.query or ABSENT


@operator("path")
class RequestPath(Expression):
    def evaluate(self, scope: Scope) -> str:
        return scope.path


@operator("list")
class ListOf(Expression):
    elements: tuple[Expression, ...]

    def evaluate(self, scope: Scope) -> Any:
        values = [each.evaluate(scope) for each in self.elements]
        return UNKNOWN if UNKNOWN in values else [each for each in values if each is not ABSENT]

    def show(self, scope: Scope, selection: Selection | None = None) -> Any:
        return [value for each in self.elements if (value := each.show(scope, selection)) is not ABSENT]


class _Binary(Expression):
    left: Expression
    right: Expression

    def evaluate(self, scope: Scope) -> Any:
        left, right = self.left.evaluate(scope), self.right.evaluate(scope)
        try:
            return UNKNOWN if left is UNKNOWN or right is UNKNOWN else self.combined(left, right)
        except FAILURES:
            return UNKNOWN

    def combined(self, left: Any, right: Any) -> Any:
        raise NotImplementedError


@operator("add")
class Add(_Binary):
    def combined(self, left: Any, right: Any) -> Any:
        return _added(left, right)


@operator("subtract")
class Subtract(_Binary):
    def combined(self, left: Any, right: Any) -> Any:
        return _added(left, right, -1)


@operator("merge")
class Merge(_Binary):
    def combined(self, left: Any, right: Any) -> Any:
        return {**(left or {}), **right}


@operator("patch")
class Patch(_Binary):
    def combined(self, left: Any, right: Any) -> Any:
        return {name: each for name, each in {**(left or {}), **right}.items() if each is not None and each != ""}


@operator("equal")
class Equal(_Binary):
    def combined(self, left: Any, right: Any) -> Any:
        return same(left, right) or text(left) == text(right)


def _added(a: Any, b: Any, sign: int = 1) -> Any:
    total = a + sign * b if is_number(a) and is_number(b) else UNKNOWN
    return (round(total, 9) if math.isfinite(total) else UNKNOWN) if type(total) is float else total


@operator("body")
class Body(Expression):
    """The request's body as it was sent, for errors that quote it."""

    def evaluate(self, scope: Scope) -> Any:
        in_query = {name for name, _ in query_pairs(scope.query)}
        own = {
            name: value
            for name, value in scope.arguments.items()
            if name[:1] not in ("{", "@") and name not in in_query
        }
        return {name: value for name, value in own.items() if "." not in name or name.partition(".")[0] not in own}


@operator("old")
class Old(Expression):
    field: str

    def evaluate(self, scope: Scope) -> Any:
        if scope.entity is None or scope.old is None:
            return ABSENT
        return value_of(scope.rows, scope.entity.type, scope.old, self.field)


@operator("of")
class Of(Expression):
    name: str
    path: tuple[str, ...]

    def evaluate(self, scope: Scope) -> Any:
        entity = scope.found.get(self.name)
        if entity is None:
            return ABSENT
        return follow(scope.rows, entity, self.path) if self.path else link_value(scope.rows, entity)


@operator("join")
class Join(Expression):
    pieces: tuple[str | Expression, ...]

    def evaluate(self, scope: Scope) -> Any:
        joined, is_known = "", True
        for piece in self.pieces:
            if isinstance(piece, str):
                joined += piece
            elif type(value := piece.evaluate(scope)) is str:
                joined += value
            elif value is UNKNOWN or value is ABSENT or value is None:
                is_known = False
            else:
                joined += text(value)
        return joined if is_known else UNKNOWN

    def derive(self, rows: Rows, type_name: str, row: Row) -> Any:
        """Most derived fields are addresses, whose parts need no scope."""
        joined = ""
        for piece in self.pieces:
            value = at_hand(rows, type_name, row, piece.path) if type(piece) is Field else piece
            if type(value) is str:
                joined += value
            elif type(value) is int:
                joined += str(value)
            else:
                return Expression.derive(self, rows, type_name, row)
        return joined


@operator("apply")
class Apply(Expression):
    name: str
    operand: Expression

    def __post_init__(self) -> None:
        if str(self.name) not in TRANSFORMS:
            raise InvalidExpressionError(f"has the unknown transform {self.name!r}")

    def evaluate(self, scope: Scope) -> Any:
        return transformed(self.name, self.operand.evaluate(scope))


@operator("clock")
class Clock(Expression):
    layout: str
    operand: Expression

    def evaluate(self, scope: Scope) -> Any:
        value = self.operand.evaluate(scope)
        moment = clocks.read(value)
        return clocks.write(moment[0], self.layout) if moment else value if is_empty(value) else UNKNOWN


@operator("scale")
class Scale(Expression):
    factor: float
    digits: int
    operand: Expression

    def evaluate(self, scope: Scope) -> Any:
        value = self.operand.evaluate(scope)
        if not is_number(value) or abs(value) > 1e15:
            return UNKNOWN
        rounded = math.floor(value * self.factor * 10**self.digits + 0.5 + 1e-9)
        return rounded / 10**self.digits if self.digits else rounded


@operator("padded")
class Padded(Expression):
    width: int
    operand: Expression

    def evaluate(self, scope: Scope) -> Any:
        value = self.operand.evaluate(scope)
        return UNKNOWN if value is UNKNOWN else text(value).zfill(self.width)


@operator("or")
class Or(Expression):
    first: Expression
    second: Expression

    def evaluate(self, scope: Scope) -> Any:
        value = self.first.evaluate(scope)
        return self.second.evaluate(scope) if is_empty(value) else value

    def show(self, scope: Scope, selection: Selection | None = None) -> Any:
        value = self.first.show(scope, selection)
        return self.second.show(scope, selection) if value is None or value is ABSENT or value == [] else value


@operator("unless-empty")
class UnlessEmpty(Expression):
    tested: Expression
    then: Expression
    otherwise: Expression

    def evaluate(self, scope: Scope) -> Any:
        value = self.tested.evaluate(scope)
        return (
            UNKNOWN
            if value is UNKNOWN
            else (self.otherwise if is_empty(value) or value == 0 else self.then).evaluate(scope)
        )


@operator("cases")
class Cases(Expression):
    operand: Expression
    cases: dict[str, Expression]
    otherwise: Expression

    def evaluate(self, scope: Scope) -> Any:
        value = self.operand.evaluate(scope)
        return UNKNOWN if value is UNKNOWN else self.cases.get(text(value), self.otherwise).evaluate(scope)


@operator("object")
class ObjectOf(Expression):
    members: dict[str, Expression]

    def evaluate(self, scope: Scope) -> Any:
        values = {name: value for name, each in self.members.items() if (value := each.evaluate(scope)) is not ABSENT}
        return UNKNOWN if any(each is UNKNOWN for each in values.values()) else values

    def show(self, scope: Scope, selection: Selection | None = None) -> Any:
        members = self.members
        if selection is None:
            return {name: value for name, each in members.items() if (value := each.show(scope)) is not ABSENT}
        if scope.rows.budget:
            scope.rows.budget.show(self, copies_in(selection))
        result = {}
        for alias, pick in selection.picks.items():
            if pick.name not in members:
                refuse_unrecorded(scope, pick, "answer")
            elif (value := members[pick.name].show(scope, pick.below)) is not ABSENT:
                result[alias] = value
        return result


@operator("each")
class Each(Expression):
    source: Expression
    body: Expression

    def evaluate(self, scope: Scope) -> Any:
        elements, outer, values = self.source.evaluate(scope), scope.element, []
        for scope.element in listed(elements):
            values.append(self.body.evaluate(scope))
        scope.element = outer
        return UNKNOWN if elements is UNKNOWN or any(each is UNKNOWN for each in values) else values


@operator("with")
class With(Expression):
    """The list with more elements. Of two that are equal, or equal in the member `by`, the later stays."""

    held: Expression
    added: Expression
    by: str | None = None

    def evaluate(self, scope: Scope) -> Any:
        old, new = self.held.evaluate(scope), self.added.evaluate(scope)
        if old is UNKNOWN or new is UNKNOWN:
            return UNKNOWN
        return list(
            {
                text(member_at(each, (self.by,)) if self.by else each): each for each in listed(old) + listed(new)
            }.values()
        )


@operator("without")
class Without(Expression):
    held: Expression
    removed: Expression
    by: str | None = None

    def evaluate(self, scope: Scope) -> Any:
        old, gone = self.held.evaluate(scope), self.removed.evaluate(scope)
        if old is UNKNOWN or gone is UNKNOWN:
            return UNKNOWN
        spellings = set(map(text, listed(gone)))
        return [each for each in listed(old) if text(member_at(each, (self.by,)) if self.by else each) not in spellings]


@operator("unique")
class Unique(Expression):
    """The value, numbered from 2 if another entity has it."""

    field: str
    joiner: str
    operand: Expression

    def evaluate(self, scope: Scope) -> Any:
        first = value = self.operand.evaluate(scope)
        count, entity = 1, scope.entity
        while (
            entity and type(value) is str and set(keys_with(scope.rows, entity.type, self.field, value)) - {entity.key}
        ):
            count += 1
            value = f"{first}{self.joiner}{count}"
        return value


def _drawn(scope: Scope, name: str, first: int, step: int = 1) -> int:
    if not isinstance(scope.rows, Store):
        return first
    value = scope.rows.counters.get(name, first)
    scope.rows.count(name, value + step)
    return value


@operator("token")
class Token(Expression):
    form: dict[str, Any]

    def evaluate(self, scope: Scope) -> str:
        count = _drawn(scope, "tokens", 1)
        return tokens.make(self.form, hashlib.blake2b(b"%d %d" % (scope.seed, count)).digest(), count)


@operator("revision")
class Revision(Expression):
    """`3-9f2c…`: one more than the number before, and a new token."""

    field: str
    form: dict[str, Any]

    def evaluate(self, scope: Scope) -> Any:
        old = Old(self.field).evaluate(scope)
        number = "0" if old is ABSENT else text(old).partition("-")[0]
        return f"{int(number) + 1}-{Token(self.form).evaluate(scope)}" if number.isdecimal() else UNKNOWN


@operator("serial")
class Serial(Expression):
    """With a `step`, the numbers before the one given are used up too."""

    sequence: str
    step: int = 1

    def evaluate(self, scope: Scope) -> int:
        return _drawn(scope, self.sequence, scope.rows.model.sequences.get(self.sequence, 1), self.step) + self.step - 1


@operator("last-serial")
class LastSerial(Expression):
    sequence: str

    def evaluate(self, scope: Scope) -> int:
        first = scope.rows.model.sequences.get(self.sequence, 1)
        return (scope.rows.counters.get(self.sequence, first) if isinstance(scope.rows, Store) else first) - 1


@operator("next")
class Next(Expression):
    """One more than the highest `field` that an entity with the same `within` has had."""

    field: str
    within: str
    first: int

    def evaluate(self, scope: Scope) -> Any:
        first = self.first
        if scope.entity is None or (parent := scope.entity.row.get(self.within, UNKNOWN)) is UNKNOWN:
            return UNKNOWN
        type_name, name = scope.entity.type, f"{scope.entity.type}.{self.field} in {text(parent)}"
        if not (isinstance(scope.rows, Store) and name in scope.rows.counters):
            rows = scope.rows.start if isinstance(scope.rows, Store) else scope.rows
            siblings = (rows.row(type_name, key) or {} for key in rows.having(type_name, self.within, text(parent)))
            numbers = [int(spelled) for row in siblings if (spelled := text(row.get(self.field))).isdecimal()]
            first = max(numbers, default=first - 1) + 1
        return _drawn(scope, name, first)
