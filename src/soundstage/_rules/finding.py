"""The operator that turns what an argument names into links."""

from __future__ import annotations

from typing import Any

import msgspec

from soundstage._rules.effects import create_named
from soundstage._rules.expressions import RELINKS, link_value, matches_of
from soundstage._rules.operators import Const, Old, Unknown, With, Without
from soundstage._rules.scope import Scope
from soundstage._rules.syntax import Expression, Options, operator
from soundstage._runtime.refusals import RefusalError
from soundstage._values import UNKNOWN, is_empty, listed, text


class Lookup(Options):
    # The fields that may name an entity, and the member of an element that holds the name.
    by: list[str]
    member: str | None = None
    # What naming nothing gives.
    none: Expression = msgspec.field(default_factory=Unknown)
    # The field of the entity that the link holds, when that is not its key.
    holds: str | None = None
    # The link that `connect` and its like change.
    field: str | None = None
    many: bool = False
    # The fields of an entity that is made on its first mention.
    create: dict[str, Expression] | None = None


@operator("find")
class Find(Expression):
    type_name: str
    lookup: Lookup
    operand: Expression

    def evaluate(self, scope: Scope) -> Any:
        value = self.operand.evaluate(scope)
        if type(value) is dict and value and value.keys() <= RELINKS.keys() and self.lookup.field is not None:
            return self._relinked(scope, self.lookup.field, value)
        if (
            value is UNKNOWN
            or is_empty(value)
            or (value in (0, "0", False) and not scope.rows.row(self.type_name, "0"))
        ):
            return value if value is UNKNOWN or isinstance(value, list) else self.lookup.none.evaluate(scope)
        links = [self._link_to(scope, each) for each in listed(value)]
        return links if isinstance(value, list) else links[0]

    def _link_to(self, scope: Scope, named: Any) -> Any:
        type_name, lookup = self.type_name, self.lookup
        named = named.get(lookup.member, named) if lookup.member is not None and isinstance(named, dict) else named
        found = matches_of(scope, type_name, lookup.by, named)
        if not found and lookup.create is not None:
            found = [create_named(scope, type_name, lookup.create, named)]
        if len(found) != 1:
            raise RefusalError(
                "entity",
                f"{text(named)[:80]!r} names {'more than one' if found else 'no known'} {type_name}.",
                f"Record the list of each {type_name}, and this call with one that does not exist.",
            )
        return link_value(scope.rows, found[0], lookup.holds)

    def _relinked(self, scope: Scope, field: str, changes: dict[str, Any]) -> Any:
        """`{"connect": […], "disconnect": […]}`, applied to what the link held."""
        held, many = Old(field).evaluate(scope), self.lookup.many
        for word, named in sorted(changes.items(), key=lambda each: RELINKS[each[0]] == "with"):
            links = [] if named is True else [self._link_to(scope, each) for each in listed(named)]
            if RELINKS[word] == "set" or named is True or (RELINKS[word] == "with" and not many and links):
                held = links
            else:
                held = (With if RELINKS[word] == "with" else Without)(Const(held), Const(links)).evaluate(scope)
        if held is UNKNOWN or many:
            return held
        return held[0] if held else self.lookup.none.evaluate(scope)
