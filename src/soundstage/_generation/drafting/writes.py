"""The model's writes, seen from the fields: which argument of which operation sets what, and with which value."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from soundstage._generation.drafting.calls import Draft, held, lacking, locating, schema_at, suggested, types_in
from soundstage._generation.drafting.traits import are_forms
from soundstage._rules.expressions import GENERATORS, linked, parts_of
from soundstage._rules.model import Effect, Model, Operation, Program
from soundstage._rules.paths import resolve
from soundstage._rules.rows import Rows
from soundstage._rules.scope import Entity
from soundstage._values import ABSENT, UNKNOWN, Expr, is_empty, is_number, is_scalar, listed, same, text
from soundstage._wire.words import affinity, last_part, words


class Slot(NamedTuple):
    """An argument, and the field that it is mainly for."""

    argument: str
    field: str
    expr: Expr
    # All that it sets.
    fields: tuple[str, ...]

    @property
    def operators(self) -> set[str]:
        return {part[0] for part in parts_of(self.expr)}

    @property
    def replaces(self) -> bool:
        return not self.operators & {"with", "without", "add", "subtract", "merge", "patch"}


@dataclass(frozen=True, eq=False)
class Write:
    """An effect that a caller asks for, as opposed to one that follows from it."""

    operation: Operation
    program: Program
    effect: Effect

    @cached_property
    def every_slot(self) -> list[Slot]:
        takes = {argument: dict(fields) for argument, fields in self.effect.takes.items() if fields}
        for field, expr in self.effect.sets.items():
            if len(arguments := {part[1] for part in parts_of(expr) if part[0] == "arg"}) == 1:
                takes.setdefault(arguments.pop(), {}).setdefault(field, expr)
        return [Slot(name, field := _main_field(name, own), own[field], tuple(own)) for name, own in takes.items()]

    @cached_property
    def slots(self) -> list[Slot]:
        """Those that were recorded. The learner infers others, which the real application may well ignore."""
        sent = self.operation.sent
        fixed = {guard.subject for guard in self.operation.guards if guard.kind == "unchanged"}
        fixed = fixed if self.effect.kind == "update" else set()
        return [slot for slot in self.every_slot if (not sent or slot.argument in sent) and slot.argument not in fixed]

    def slots_for(self, field: str) -> list[Slot]:
        """Also those that set the field along with their own, as `title` sets `title.raw` and `title.rendered`."""
        own = [slot for slot in self.slots if slot.field == field]
        return own or [slot for slot in self.slots if field in slot.fields and are_forms(field, slot.field)]

    @property
    def is_action(self) -> bool:
        """It takes no values, as when a call pins or archives."""
        return (
            self.effect.kind == "update"
            and not any(part[0] == "arg" for part in parts_of(self.effect.sets))
            and not self.effect.takes
        )


def writes_of(model: Model) -> list[Write]:
    found = []
    for operation in model.operations:
        located = {locate.name for locate in operation.locate}
        for program in operation.programs if operation.writes and operation.withheld is None else ():
            direct = [each for each in program.effects if each.target in located and not each.path]
            main = [each for each in direct if each.kind == "delete"]
            main = main or [each for each in program.effects[:1] if each.kind == "create"]
            found += [Write(operation, program, each) for each in main or direct if each.kind != "forget"]
    return found


def generated_fields(model: Model) -> dict[str, set[str]]:
    """For each type, the fields that the application fills from its clock or a counter, or at random."""
    return _generated_by(model, lambda effect: True)


def stamped_fields(model: Model) -> dict[str, set[str]]:
    """Those of them that merely accompany another change. A `deleted_at` that a call sets on its own is not one."""
    return _generated_by(model, lambda effect: effect.kind == "update" and bool(effect.takes or effect.path))


def _generated_by(model: Model, counts: Callable[[Effect], bool]) -> dict[str, set[str]]:
    fields: dict[str, set[str]] = {name: set() for name in model.types}
    effects = (effect for each in model.operations for program in each.programs for effect in program.effects)
    rules = [(effect.type, effect.sets) for effect in effects if counts(effect)]
    rules += [(name, sets) for name, each in model.types.items() for sets in each.reactions.values()]
    for type_name, sets in rules:
        for field, expr in sets.items():
            is_version = expr[:2] == ["add", ["old", field]] and bool(
                {"version", "revision", "rev"} & set(words(field))
            )
            if is_version or any(part[0] in (*GENERATORS, "next") for part in parts_of(expr)):
                fields[type_name].add(field)
    return fields


def argument_for(rows: Rows, write: Write, slot: Slot, value: Any) -> Any:
    """What to send so that the field comes to hold `value`; for a link, that is the key which it would store."""
    schema = schema_at(write.operation, slot.argument)
    link = rows.model.types[write.effect.type].links.get(slot.field)
    if link is None or is_empty(value):
        return _before_rule(slot.expr, value)
    finding = next((part for part in parts_of(slot.expr) if part[0] == "find"), None)
    ends = [linked(rows, link, each) for each in listed(value)]
    if finding and all(ends):
        inner = schema.get("items") or schema
        sent = [_reference(rows, end, finding[2]["by"], inner) for end in ends if end]
    else:
        sent = listed(value)
    if UNKNOWN in sent:
        return UNKNOWN
    is_list = "array" in types_in(schema) or (link.many and not types_in(schema))
    return sent if is_list else sent[0] if len(sent) == 1 else UNKNOWN


def updates(
    rows: Rows, write: Write, entity: Entity, sent: dict[str, Any], others: dict[str, Entity] | None = None
) -> Iterator[Draft]:
    """Calls that send these arguments about an entity: a short one, then one that repeats all that must stay."""
    draft = locating(rows, write.operation, {write.effect.target: entity, **(others or {})})
    if draft is None:
        return
    draft = draft.adding(sent).adding(_asked_by_program(write))
    for name in [*lacking(draft), *_preconditions(write), *customary(write, draft)]:
        if (value := _standing_value(rows, write, entity, name)) is not UNKNOWN:
            draft = draft.adding({name: value})
    yield draft
    changing = {slot.field for slot in write.slots if slot.argument in sent}
    kept = {
        slot.field: (slot.argument, argument_for(rows, write, slot, value))
        for slot in write.every_slot
        if slot.field in write.effect.sets and slot.field not in changing and slot.replaces
        if (value := held(rows, entity, slot.field)) is not UNKNOWN and not is_empty(value)
    }
    whole = draft.adding({name: value for name, value in kept.values() if value is not UNKNOWN})
    if whole != draft:
        yield whole


def customary(write: Write, draft: Draft) -> list[str]:
    """Arguments that set no field, and that every recorded call sent beside those of the draft."""
    sent = write.operation.sent
    entered = {name.rpartition(".")[0] for name in draft.arguments}
    taken = {*draft.arguments, *(slot.argument for slot in write.every_slot)}
    plain = (name for name in sent if name not in taken and not any(each.startswith(f"{name}.") for each in sent))
    return [
        name
        for name in plain
        if suggested(schema_at(write.operation, name))
        and (sent[name] or "." in name)
        and name.rpartition(".")[0] in entered
    ]


def _main_field(argument: str, fields: dict[str, Expr]) -> str:
    def rank(field: str) -> tuple[bool, float, bool]:
        alike = max(affinity(last_part(argument), part) for part in field.split("."))
        return ["arg", argument] in list(parts_of(fields[field])), alike, fields[field][0] == "arg"

    return max(fields, key=rank)


def _before_rule(expr: Expr, value: Any) -> Any:
    if expr[0] == "cases":
        return next((word for word, each in expr[2].items() if each[0] == "const" and same(each[1], value)), value)
    if expr[0] == "scale" and is_number(value):
        return round(value / expr[1], 6)
    if expr[:2] == ["apply", "without-hash"] and type(value) is str:
        return f"#{value}"
    return not value if expr[:2] == ["apply", "not"] else value


def _reference(rows: Rows, end: Entity, fields: list[str], schema: Any) -> Any:
    known = {field: value for field in fields if is_scalar(value := held(rows, end, field))}
    members = schema.get("properties") or {}
    if members:
        return next(({field: value} for field, value in known.items() if field in members), UNKNOWN)
    wanted = int if types_in(schema) == ["integer"] else str if types_in(schema) == ["string"] else object
    return next((value for value in known.values() if isinstance(value, wanted)), next(iter(known.values()), UNKNOWN))


def _asked_by_program(write: Write) -> dict[str, Any]:
    """What chooses this program among its operation's, such as `force=true`."""
    asked: dict[str, Any] = {}
    negated = [inner for part in parts_of(write.program.when) if part[0] == "not" for inner in parts_of(part)]
    for part in parts_of(write.program.when):
        if part in negated:
            continue
        if part[0] == "sent":
            asked.setdefault(part[1], next(iter(suggested(schema_at(write.operation, part[1]))), True))
        elif part[0] in ("equal", "among") and part[1][0] == "arg":
            asked[part[1][1]] = part[2][0] if part[0] == "among" else part[2][-1]
    return asked


def _preconditions(write: Write) -> list[str]:
    """Arguments that a guard compares with what the entity holds, such as the revision that was read."""
    # A header that the application can do without is left out.
    return [name for name, _ in _compared(write) if not name.startswith("@") or write.operation.sent.get(name)]


def _compared(write: Write) -> list[tuple[str, Expr]]:
    guards = [each for each in write.operation.guards if each.kind != "unchanged"]
    tests = (part for guard in guards for part in parts_of(guard.when) if part[0] == "equal")
    # What both sides go through, as when an ETag loses its quotes, makes no difference.
    pairs = ((a[2], b[2]) if a[0] == "apply" and a[:2] == b[:2] else (a, b) for _, a, b in tests)
    sides = ({side[0]: side for side in pair} for pair in pairs)
    return [(each["arg"][1], each["of"]) for each in sides if "arg" in each and "of" in each]


def _standing_value(rows: Rows, write: Write, entity: Entity, argument: str) -> Any:
    """What a required argument can be that changes nothing."""
    for name, own in _compared(write):
        if name == argument and len(own) == 3 and own[2] in rows.model.types[entity.type].fields:
            return held(rows, entity, own[2])
    slot = next((slot for slot in write.every_slot if slot.argument == argument), None)
    if slot is not None:
        value = held(rows, entity, slot.field) if slot.replaces else UNKNOWN
        return UNKNOWN if value is UNKNOWN or value is ABSENT else argument_for(rows, write, slot, value)
    path = resolve(rows, entity.type, last_part(argument))
    if path and len(path) == 1 and text(value := held(rows, entity, path[0])) and is_scalar(value):
        return value
    return next(iter(suggested(schema_at(write.operation, argument))), UNKNOWN)
