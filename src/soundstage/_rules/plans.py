"""What all the calls of one operation have in common, worked out once. A model that is still being learned has none."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from soundstage._rules.conditions import AllOf, Blank, Misshapen, Not, Sent
from soundstage._rules.model import Guard, Locate, Operation
from soundstage._rules.rows import Rows
from soundstage._rules.shortcuts import Keyed, Parents
from soundstage._rules.syntax import Expression, parse_once
from soundstage._values import ABSENT, text

_MOST_SHAPES, _LONGEST_SHAPE = 32, 1000


class PlainAnswer(Struct):
    """That of a read which only locates, guards and shows, and always with the same headers."""

    status: int
    headers: dict[str, str]
    body: Expression


class Plan(Struct):
    # Held, so that no other takes its identity.
    operation: Operation
    claimed: set[str]
    parents: Parents | None
    # The locators after the parents.
    others: list[tuple[Locate, Keyed | None]]
    # Those that run before the listing.
    guards: list[tuple[Guard, Expression]]
    plain: PlainAnswer | None
    guards_by_names: dict[tuple[str, ...], list[tuple[Guard, Expression]]] = {}

    def guards_for(self, arguments: dict[str, Any]) -> list[tuple[Guard, Expression]]:
        """Without those that the names of the arguments settle, which is about half."""
        names = tuple(arguments)
        if (guards := self.guards_by_names.get(names)) is None:
            if len(self.guards_by_names) >= _MOST_SHAPES or sum(map(len, names)) > _LONGEST_SHAPE:
                return self.guards
            guards = self.guards_by_names[names] = [each for each in self.guards if not _is_false(each[1], names)]
        return guards


def plan_of(rows: Rows, operation: Operation, claimed: set[str]) -> Plan:
    parents = Parents.of(operation)
    others = operation.locate[len(parents.locates) if parents else 0 :]
    return Plan(
        operation,
        claimed,
        parents,
        [(each, Keyed.of(rows.model, each)) for each in others],
        [(each, parse_once(rows, each.when)) for each in operation.guards if each.kind != "page"],
        _plain_answer(rows, operation),
    )


def _is_false(condition: Expression, sent: tuple[str, ...]) -> bool:
    match condition:
        case Sent(name=name) | Blank(name=name) | Misshapen(name=name):
            return name not in sent
        case Not(operand=Sent(name=name)):
            return name in sent
        case AllOf(operands=(first, *_)):
            return _is_false(first, sent)
    return False


def _plain_answer(rows: Rows, operation: Operation) -> PlainAnswer | None:
    if operation.writes or operation.listing or operation.each is not None or operation.withheld is not None:
        return None
    if not operation.programs or (program := operation.programs[0]).when or program.effects:
        return None
    answer = program.answer
    if any(each[0] != "const" or each[1] is None or each[1] is ABSENT for each in answer.headers.values()):
        return None
    headers = {name: text(each[1]) for name, each in answer.headers.items()}
    return PlainAnswer(answer.status, headers, parse_once(rows, answer.body))
