"""Writes that are unlike any recorded one. The application may well reject them, so guards refuse them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from soundstage._draft.errors import causes, value_ranges
from soundstage._draft.errors.guards import holds
from soundstage._draft.failures import contained
from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.history.timeline import Timeline
from soundstage._draft.recording.operations import EntityId, Recording
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.links import ValueIndex
from soundstage._draft.writes.assignments import closeness
from soundstage._draft.writes.programs import Plan
from soundstage._draft.writes.shared_rules import renamed
from soundstage._rules.expressions import parts_of
from soundstage._rules.model import Effect, Guard, Model
from soundstage._values import Expr, is_empty, text
from soundstage._wire.words import words

# An expression made of these can be worked out before the write, and changes nothing.
_PURE = {"arg", "const", "apply", "clock", "scale", "unless-empty", "find"}


@dataclass(frozen=True)
class _Argument:
    """An argument of one operation, and the field that it sets."""

    context: causes.OperationContext
    name: str
    effect: Effect
    field: str
    expr: Expr

    @property
    def accepted(self) -> list[Any]:
        return self.context.accepted(self.name)

    @property
    def is_always_sent(self) -> bool:
        return 0 < len(self.accepted) == len(self.context.op.steps)

    @property
    def errors(self) -> list[Guard]:
        return [each for each in self.context.op.operation.guards if each.subject == self.name and each.answer]


def refuse_unusual_writes(
    model: Model,
    recording: Recording,
    facts: Facts,
    lifetimes: Lifetimes,
    timeline: Timeline,
    values: ValueIndex,
    plans: list[Plan],
) -> None:
    contexts = [
        causes.OperationContext(model, facts, lifetimes, len(recording.calls), values, op)
        for op in recording.ops
        if op.writes
    ]
    arguments = [_Argument(context, *each) for context in contexts for each in context.stored()]
    changed = _changed_fields(plans)
    for context in contexts:
        with contained(context.op):
            own = [each for each in arguments if each.context is context]
            guards = [guard for each in own for guard in _of_argument(each, arguments)]
            guards += _preconditions(context)
            guards += _only_unchanged(context, timeline, own, changed)
            _add(context.op.operation.guards, guards)


def _add(guards: list[Guard], refusals: list[Guard]) -> None:
    for guard in refusals:
        if not any(each.when == guard.when for each in guards):
            guards.append(guard)
    # A missing value is noticed before anything is made of it, and what is known before what is only feared.
    guards.sort(
        key=lambda each: (each.answer is None and each.kind != "required", each.kind not in ("required", "blank"))
    )


def _of_argument(argument: _Argument, arguments: list[_Argument]) -> Iterator[Guard]:
    context, name, effect, field = argument.context, argument.name, argument.effect, argument.field
    peers = [each for each in arguments if (each.effect.type, each.field) == (effect.type, field)]
    errors = [(each.name, guard) for each in peers for guard in each.errors]
    kinds, held = {guard.kind for _, guard in errors}, context.held(effect.type, field)
    if _is_required(argument, held, kinds):
        yield causes.required(name)
    yield from _of_emptiness(name, [*held, *(value for each in peers for value in each.accepted)], kinds)
    if "duplicate" in kinds or _may_be_unique(argument):
        yield from list(causes.duplicates(context, name, effect, field, argument.expr))[:1]
    for theirs, guard in errors:
        if guard.kind in ("form", "choice", "range", "length"):
            yield Guard(guard.kind, name, renamed(guard.when, {theirs: name}))
    yield from (each for each in _of_domain(argument, peers) if each.kind != "choice" or "choice" not in kinds)
    if "range" in kinds and (numbers := [each for each in held if type(each) in (int, float)]) and min(numbers) > 0:
        # Where there is a highest value there is often a lowest too.
        yield Guard("lowest", name, ["below", ["arg", name], ["const", min(*numbers, 1)]])


def _is_required(argument: _Argument, held: list[Any], kinds: set[str]) -> bool:
    if not argument.is_always_sent:
        return False
    if argument.effect.kind == "create":
        return bool(kinds & {"required", "blank"}) or not any(map(is_empty, held))
    op = argument.context.op
    return op.operation.method == "PUT" and (len(op.steps) > 1 or not _leaves_out_members(argument))


def _leaves_out_members(argument: _Argument) -> bool:
    """Whether the one recorded PUT sent only some of what can be set, and so was no replacement."""
    sent = [name in argument.context.op.steps[0].arguments for name in argument.effect.takes]
    return 2 * sum(sent) <= len(sent)


def _of_emptiness(name: str, values: list[Any], kinds: set[str]) -> Iterator[Guard]:
    if kinds & {"required", "blank"} or not any(map(is_empty, values)):
        yield causes.blank(name)
    elif None not in values:
        yield Guard("null", name, ["all", ["blank", name], ["among", ["arg", name], ["null"]]])


def _may_be_unique(argument: _Argument) -> bool:
    entity_type, field = argument.context.model.types[argument.effect.type], argument.field
    is_name = causes.is_naming(field) or field == entity_type.label
    is_personal = not {"first", "last", "given", "family"}.isdisjoint(words(field))
    return is_name and not is_personal and argument.effect.stores_rest is None and field not in entity_type.links


def _of_domain(argument: _Argument, peers: list[_Argument]) -> Iterator[Guard]:
    context, type_name, field = argument.context, argument.effect.type, argument.field
    if field in context.model.types[type_name].links:
        return
    alike = [each for each in peers if renamed(each.expr, {each.name: argument.name}) == argument.expr]
    values = [value for each in alike for value in each.accepted]
    if argument.expr == ["arg", argument.name]:
        held = [
            value for entity in context.facts.entities(type_name) for value in _ever_held(context.facts, entity, field)
        ]
        shown = set(map(repr, held))
        values = held + [each for each in values if repr(each) not in shown]
    is_text = "json" not in (argument.context.op.operation.body_type or "")
    yield from value_ranges.outside(
        argument.name, field, values, is_text=is_text, is_growing=_is_growing(argument, alike)
    )


def _is_growing(argument: _Argument, alike: list[_Argument]) -> bool:
    """Whether writes kept bringing values that no entity started with."""
    facts, lifetimes, field = argument.context.facts, argument.context.lifetimes, argument.field
    old = (each for each in facts.entities(argument.effect.type) if not any(b for _, b in lifetimes.get(each, ())))
    first = {text(facts.latest(each, field, 0)) for each in old}
    return bool(first) and len({text(value) for each in alike for value in each.accepted} - first) > 1


def _ever_held(facts: Facts, entity: EntityId, field: str) -> Iterable[Any]:
    shown = [value for _, value in facts[entity].get(field, ())]
    # Most values are shown many times, and never change.
    is_constant = bool(shown) and shown.count(shown[0]) == len(shown) and len(set(map(type, shown))) == 1
    return shown[-1:] if is_constant else {text(value): value for value in shown}.values()


def _preconditions(context: causes.OperationContext) -> Iterator[Guard]:
    if 0 < len(context.accepted("@if-match")) == len(context.op.steps):
        yield causes.required("@if-match")


def _changed_fields(plans: list[Plan]) -> set[tuple[str, str]]:
    """Each type and field that an update was seen to change as it was told."""
    return {
        (plan.main.type, field)
        for plan in plans
        if plan.main and plan.main.kind == "update"
        for name, fields in plan.main.takes.items()
        for field in fields
        if any(name in transition.scope.arguments and transition.has_changed(field) for transition in plan.transitions)
    }


def _only_unchanged(
    context: causes.OperationContext, timeline: Timeline, own: list[_Argument], changed: set[tuple[str, str]]
) -> Iterator[Guard]:
    """A member that was only ever sent back as it stood may be read-only."""
    located = {each.name for each in context.op.operation.locate}
    for each in [*own, *_ignored(context)]:
        effect = each.effect
        is_direct = effect.kind == "update" and effect.target in located and not effect.path
        is_member = bool(each.accepted) and not isinstance(each.accepted[0], dict)
        if not (is_direct and is_member and _is_pure(each.expr)) or (effect.type, each.field) in changed:
            continue
        differs = ["not", ["equal", each.expr, ["of", effect.target, each.field]]]
        guard = Guard("unchanged", each.name, ["all", ["sent", each.name], ["found", effect.target], differs])
        if not any(holds(timeline.scope(step.seen, step), guard, perhaps=True) for step in context.op.steps):
            yield guard


def _ignored(context: causes.OperationContext) -> Iterator[_Argument]:
    """Arguments that set nothing, though they are named as a field is."""
    for effect in context.effects[:1]:
        for name in context.op.operation.ignores:
            fields = [each for each in context.model.types[effect.type].fields if closeness(name, each) >= 0.9]
            yield from (_Argument(context, name, effect, field, ["arg", name]) for field in fields[:1])


def _is_pure(expr: Expr) -> bool:
    return all(
        part[0] in _PURE and not (part[0] == "find" and {"create", "field"} & part[2].keys()) for part in parts_of(expr)
    )
