"""The operators that guards and the choice between programs are written in. Each gives True, False or UNKNOWN."""

from __future__ import annotations

import re
from itertools import repeat
from typing import Any

from soundstage._rules import patterns
from soundstage._rules.expressions import keys_with, link_value, matches_of, named_in, value_of
from soundstage._rules.listing import is_complete
from soundstage._rules.locating import cannot_be_key
from soundstage._rules.paths import resolve
from soundstage._rules.predicates import tests_in
from soundstage._rules.scope import Entity, Scope
from soundstage._rules.syntax import Expression, operator
from soundstage._values import ABSENT, UNKNOWN, is_empty, is_number, kind_of, listed, text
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
    if type(value) is bool:
        return form == "boolean"
    if form[:1] == "^":
        return type(value) is str and patterns.matches(form, value)
    if form == "integer":
        return is_number(value) and value == int(value)
    if form in _FORMS and type(value) is str:
        return _FORMS[form].fullmatch(value) is not None
    return (form == "string" and type(value) is str) or form_of(value) == form


@operator("sent")
class Sent(Expression):
    name: str

    def evaluate(self, scope: Scope) -> bool:
        return self.name in scope.arguments


@operator("asks")
class Asks(Expression):
    name: str
    word: str

    def evaluate(self, scope: Scope) -> bool:
        return self.word in words_in(scope.arguments.get(self.name))


@operator("found")
class Found(Expression):
    name: str

    def evaluate(self, scope: Scope) -> bool:
        return self.name in scope.found


@operator("not")
class Not(Expression):
    operand: Expression

    def evaluate(self, scope: Scope) -> Any:
        value = self.operand.evaluate(scope)
        return UNKNOWN if value is UNKNOWN else not value


@operator("all")
class AllOf(Expression):
    operands: tuple[Expression, ...]

    def evaluate(self, scope: Scope) -> Any:
        result = True
        for each in self.operands:
            value = each.evaluate(scope)
            if value is False:
                return False
            result = UNKNOWN if value is UNKNOWN else result
        return result


@operator("any")
class AnyOf(Expression):
    operands: tuple[Expression, ...]

    def evaluate(self, scope: Scope) -> Any:
        result = False
        for each in self.operands:
            if value := each.evaluate(scope):
                return True
            result = UNKNOWN if value is UNKNOWN else result
        return result


@operator("blank")
class Blank(Expression):
    name: str

    def evaluate(self, scope: Scope) -> bool:
        value = scope.arguments.get(self.name, ABSENT)
        return value is None or (type(value) is str and not value.strip())


@operator("masks")
class Masks(Expression):
    """Whether a field mask names a field that was not sent, which may clear it."""

    name: str
    envelope: str

    def evaluate(self, scope: Scope) -> bool:
        sent = {folded(each.removeprefix(self.envelope)) for each in scope.arguments}
        return any(folded(word) not in sent for word in words_in(scope.arguments.get(self.name)) if word != "*")


@operator("stray")
class Stray(Expression):
    """The first name in a sort, a selection or a filter that is no field's."""

    name: str
    kind: str
    type_name: str

    def evaluate(self, scope: Scope) -> Any:
        value = scope.arguments.get(self.name)
        try:
            if value is None or self.kind == "select":
                names = words_in(value)
            else:
                names = (
                    [each[1] for each in tests_in(read_filter(value))]
                    if self.kind == "expression"
                    else [each[0] for each in read_sort(value)]
                )
        except UnreadableFilterError:
            return ABSENT
        return next(
            (each for each in names if each.isidentifier() and not resolve(scope.rows, self.type_name, each)), ABSENT
        )


@operator("among")
class Among(Expression):
    operand: Expression
    spellings: list[str]

    def evaluate(self, scope: Scope) -> Any:
        value = self.operand.evaluate(scope)
        if type(value) is str:
            return value in self.spellings
        return UNKNOWN if value is UNKNOWN else all(text(each) in self.spellings for each in listed(value) or [value])


@operator("has")
class Has(Expression):
    holder: Expression
    operand: Expression
    by: str | None = None

    def evaluate(self, scope: Scope) -> Any:
        held, value = self.holder.evaluate(scope), self.operand.evaluate(scope)
        if held is UNKNOWN or value is UNKNOWN:
            return UNKNOWN
        return text(value) in (
            text(each.get(self.by) if self.by and isinstance(each, dict) else each) for each in listed(held)
        )


@operator("below")
class Below(Expression):
    smaller: Expression
    larger: Expression

    def evaluate(self, scope: Scope) -> Any:
        values = [self.smaller.evaluate(scope), self.larger.evaluate(scope)]
        if any(each is UNKNOWN for each in values):
            return UNKNOWN
        a, b = (float(each) if form_of(each) == "numeral" else each for each in values)
        return is_number(a) and is_number(b) and a < b


@operator("misshapen")
class Misshapen(Expression):
    name: str
    forms: list[str]

    def evaluate(self, scope: Scope) -> bool:
        value = scope.arguments.get(self.name)
        if type(value) is str and "string" in self.forms:
            return False
        return not is_empty(value) and not any(map(fits_form, repeat(value), self.forms))


@operator("dangling")
class Dangling(Expression):
    type_name: str
    by: dict[str, Any]
    name: str

    def evaluate(self, scope: Scope) -> Any:
        values = [each for each in named_in(scope.arguments.get(self.name)) if each not in ("", 0, "0")]
        values = [
            each.get(self.by["member"], each) if "member" in self.by and isinstance(each, dict) else each
            for each in values
        ]
        lost = [each for each in values if not matches_of(scope, self.type_name, self.by["by"], each)]
        if lost and not is_complete(scope.rows, self.type_name, []):
            return True if any(cannot_be_key(scope.rows, self.type_name, text(each)) for each in lost) else UNKNOWN
        return bool(lost)


@operator("taken")
class Taken(Expression):
    """Whether an entity other than `own` has all these values. It is then found as "other"."""

    type_name: str
    fields: dict[str, Expression]
    own: str | None = None

    def evaluate(self, scope: Scope) -> Any:
        wanted = {field: each.evaluate(scope) for field, each in self.fields.items()}
        field, first = next(iter(wanted.items()))
        if is_empty(first) or first is UNKNOWN:
            return False
        result = False
        for key in keys_with(scope.rows, self.type_name, field, text(first)):
            row = scope.rows.row(self.type_name, key) or {}
            if self.own in scope.found and scope.found[self.own].key == key:
                continue
            held = {name: value_of(scope.rows, self.type_name, row, name) for name in wanted}
            pairs = [(held[name], value) for name, value in wanted.items()]
            if all(text(a) == text(b) or (is_empty(a) and is_empty(b)) for a, b in pairs):
                scope.found["other"] = Entity(self.type_name, key, row)
                return True
        return result


@operator("referenced")
class Referenced(Expression):
    name: str
    holder: str
    field: str

    def evaluate(self, scope: Scope) -> bool:
        entity = scope.found.get(self.name)
        by = scope.rows.model.types[self.holder].links[self.field].by
        return entity is not None and bool(
            keys_with(scope.rows, self.holder, self.field, text(link_value(scope.rows, entity, by)))
        )
