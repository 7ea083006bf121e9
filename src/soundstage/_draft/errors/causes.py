"""The conditions under which applications commonly reject a call, as they would apply to one operation."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.recording.operations import RecordedCall, RecordedOperation, Step
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.links import ValueIndex, is_natural_key
from soundstage._draft.writes.assignments import closeness
from soundstage._rules.conditions import form_of
from soundstage._rules.expressions import parts_of
from soundstage._rules.model import Effect, Guard, Model
from soundstage._rules.scope import Scope
from soundstage._values import UNKNOWN, Expr, is_empty, is_scalar, leaves, listed, text
from soundstage._wire import clocks
from soundstage._wire.arguments import unclaimed
from soundstage._wire.words import last_part, words

_WORD = re.compile(r"[\w.-]*\w")
_QUOTED = r"""['"`]?[\w.-]{1,40}['"`]?"""
_ENUMERATION = re.compile(rf"{_QUOTED}(?:(?:,? (?:or|and) | ?[,|] ?){_QUOTED})+")


@dataclass
class OperationContext:
    """An operation, and what its main effect does with its arguments."""

    model: Model
    facts: Facts
    lifetimes: Lifetimes
    # The place after the last recorded call.
    end: int
    values: ValueIndex
    op: RecordedOperation

    @property
    def effects(self) -> list[Effect]:
        return [each for program in self.op.operation.programs for each in program.effects if each.takes]

    def stored(self) -> Iterator[tuple[str, Effect, str, Expr]]:
        """Each argument, with the field that is named for it and how it gets there."""
        for effect in self.effects:
            for name, fields in effect.takes.items():
                if fields:
                    field = max(fields, key=lambda each: closeness(name, each))
                    yield name, effect, field, fields[field]

    def held(self, type_name: str, field: str) -> list[Any]:
        return [v for each in self.facts.entities(type_name)[:300] for _, v in self.facts[each].get(field, ())[:6]]

    def accepted(self, name: str) -> list[object]:
        return [step.arguments[name] for seen in self.op.examples for step in seen.steps if name in step.arguments]


def required(name: str) -> Guard:
    return Guard("required", name, ["not", ["sent", name]])


def blank(name: str) -> Guard:
    return Guard("blank", name, ["blank", name])


def reference(name: str, expr: Expr) -> Guard | None:
    finder = next((part for part in parts_of(expr) if part[0] == "find" and "create" not in part[2]), None)
    return (
        Guard(
            "reference",
            name,
            ["dangling", finder[1], {key: finder[2][key] for key in ("by", "member") if key in finder[2]}, name],
        )
        if finder
        else None
    )


def repetition(seen: RecordedCall, scope: Scope) -> Guard | None:
    """For a failure of no known cause: the values that its error blames are sent again, or else all of its values."""
    spelled = text(seen.body)[:3000]
    sent = {name: value for name, value in scope.arguments.items() if not isinstance(value, dict | list)}
    sent = {name: value for name, value in sent.items() if name[:1] != "@" and len(text(value)) < 300}
    blamed = {name: value for name, value in sent.items() if len(text(value)) > 3 and text(value) in spelled}
    blamed = {name: value for name, value in blamed.items() if name[:1] != "{"}
    tests = [["among", ["arg", name], [text(value)]] for name, value in (blamed or sent).items()]
    return Guard("rejected", ", ".join(blamed) or "its arguments", ["all", *tests]) if tests else None


def duplicates(context: OperationContext, name: str, effect: Effect, field: str, expr: Expr) -> Iterator[Guard]:
    """Across the whole type, then within each parent."""
    entity_type, own = context.model.types[effect.type], effect.target if effect.kind == "update" else None
    scopes: list[dict[str, Expr]] = [{}]
    for other in [*(f for f, link in entity_type.links.items() if not link.many), *entity_type.key[:-1]]:
        taken = next((fields[other] for fields in effect.takes.values() if other in fields), None)
        source = (
            ["of", own, other]
            if own
            else effect.sets.get(other)
            if effect.sets.get(other, [""])[0] in ("of", "arg", "join")
            else taken
        )
        scopes += [{other: source}] if source and other != field and other not in entity_type.derived else []
    for scope in scopes:
        if _is_unique(context, effect.type, [field, *scope]):
            yield Guard("duplicate", name, ["all", ["sent", name], ["taken", effect.type, {field: expr, **scope}, own]])


def _is_unique(context: OperationContext, type_name: str, fields: list[str]) -> bool:
    lasting = [
        each for each in context.facts.entities(type_name) if all(born for _, born in context.lifetimes.get(each, ()))
    ]
    rows = [[context.facts.latest(each, field, context.end) for field in fields] for each in lasting]
    spelled = [text(row) for row in rows if UNKNOWN not in row and not is_empty(row[0])]
    return len(set(spelled)) == len(spelled)


def strays(op: RecordedOperation) -> list[Guard]:
    """For each argument that names fields: it names one that there is not."""
    listing = op.operation.listing
    roles = listing.roles if listing and not listing.aliases else {}
    kinds: dict[str, str] = {n: r.kind for n, r in roles.items() if r.kind in ("sort", "expression") and not r.cases}
    kinds |= dict.fromkeys(op.operation.selects, "select")
    return [
        Guard("field", name, ["apply", "filled", ["stray", name, kind, op.position.type]])
        for name, kind in kinds.items()
        if op.position
    ]


def is_naming(field: str) -> bool:
    return is_natural_key(field) or field in ("id", "_id")


def candidates(context: OperationContext, seen: RecordedCall, scope: Scope) -> Iterator[Guard]:
    """Those that could hold of a failed call, from the likeliest."""
    op, arguments = context.op, scope.arguments
    steps = [step for each in op.examples for step in each.steps]
    stored = {name: (effect, field, expr) for name, effect, field, expr in context.stored()}
    sent = dict(unclaimed(seen.steps[0].tree, stored)) | {name: arguments[name] for name in stored if name in arguments}
    yield from (blank(name) for name in sent if name[:1] != "{")
    yield from (blank(name) for name, value in arguments.items() if value == "" and "." in name and name not in sent)
    yield from _of_omission(steps, stored)
    yield from _of_upsert(scope, op, arguments, steps)
    for name, (effect, field, expr) in stored.items():
        yield from filter(None, [reference(name, expr)])
        if is_scalar(arguments.get(name)):
            yield from duplicates(context, name, effect, field, expr)
    for effect in [each for each in context.effects if each.kind == "create"]:
        # A client may choose the key, though none that succeeded did.
        for name in [each for each in sent if [last_part(each)] == context.model.types[effect.type].key]:
            taken: Expr = ["taken", effect.type, {last_part(name): ["arg", name]}, None]
            yield Guard("duplicate", name, ["all", ["sent", name], taken])
    yield from _stale(context, scope, sent)
    yield from strays(op)
    for name, value in [each for each in sent.items() if each[0] not in [guard.subject for guard in strays(op)]]:
        yield from _invalid(context, seen, name, value, stored[name][:2] if name in stored else None)
    if op.operation.listing:
        yield Guard("page", "page", ["all", ["page", "earlier"], ["page", "is-empty"]])
    yield from _of_state(context, scope)


def _of_omission(steps: list[Step], stored: Container[str]) -> Iterator[Guard]:
    always = [name for name in (steps[0].arguments if steps else ()) if all(name in step.arguments for step in steps)]
    always = [name for name in always if name in stored or not any(other.startswith(name + ".") for other in always)]
    yield from (required(name) for name in sorted(always, key=lambda each: each not in stored))


def _of_upsert(scope: Scope, op: RecordedOperation, arguments: dict[str, Any], steps: list[Step]) -> Iterator[Guard]:
    """A write that may create fails when its entity is there already."""
    if "@if-none-match" in arguments and op.operation.locate:
        yield Guard(
            "stale", "@if-none-match", ["all", ["sent", "@if-none-match"], ["found", op.operation.locate[-1].name]]
        )
    updates = [step for step in steps if step.kind == "update"]
    if op.creates and not updates and op.operation.locate and op.operation.locate[-1].optional:
        yield Guard("duplicate", op.operation.locate[-1].name, ["found", op.operation.locate[-1].name])
    for name in updates[0].arguments if updates and op.creates and scope.found else ():
        if all(name in step.arguments for step in updates):
            yield Guard("stale", name, ["all", ["found", op.operation.locate[-1].name], ["not", ["sent", name]]])


def _stale(context: OperationContext, scope: Scope, sent: dict[str, object]) -> Iterator[Guard]:
    for found, entity in scope.found.items():
        for name in sent:
            for field in context.model.types[entity.type].fields:
                is_version = {"rev", "version", "updated", "etag", "revision", "lock", "match", "modified"} & set(
                    words(name)
                )
                if is_version and (
                    closeness(name, field) >= 0.7 or (name[:1] == "@" and field in ("$etag", "_rev", "etag", "_etag"))
                ):
                    pair: list[Expr] = [["arg", name], ["of", found, field]]
                    differs = ["not", ["equal", *(["apply", "bare-tag", e] if name[:1] == "@" else e for e in pair)]]
                    yield Guard("stale", name, ["all", ["sent", name], differs])


def _invalid(
    context: OperationContext, seen: RecordedCall, name: str, value: object, place: tuple[Effect, str] | None
) -> Iterator[Guard]:
    good = context.accepted(name) + (context.held(place[0].type, place[1]) if place else [])
    good = [each for value in good for each in listed(value) if not is_empty(each)]
    role = context.op.operation.listing.roles.get(name) if context.op.operation.listing else None
    if (
        name[:1] in ("{", "@")
        or is_empty(value)
        or (role and role.kind == "page" and text(value).isdecimal() and int(text(value)) > 1)
    ):
        return
    forms = sorted({form_of(each) for each in context.accepted(name) or good})
    narrow = [each for each in forms if each not in ("word", "string")]
    if forms and (forms == narrow or not isinstance(value, str) or forms == ["word"]):
        yield Guard("form", name, ["misshapen", name, [*forms, *(["numeral"] if "number" in forms else [])]])
    said = _WORD.findall(" ".join(text(each) for _, each in leaves(seen.body) if not text(each).isdecimal()))
    for form in ("email", "url"):
        if isinstance(value, str) and re.search(rf"valid {form}\b", " ".join(said), re.I):
            yield Guard("form", name, ["misshapen", name, [form]])
    yield from _outside_choices(seen, name, value, good)
    stated = [float(each) for each in said if form_of(each) == "numeral"]
    yield from _out_of_range(seen, name, value, good, stated)
    yield from _of_other_length(seen, name, value, good, said, stated)


def _outside_choices(seen: RecordedCall, name: str, value: object, good: list[Any]) -> Iterator[Guard]:
    choices = {text(each) for each in good}
    if isinstance(value, str) and len(choices) <= 12 and all(len(each) < 30 for each in choices):
        listed_too = {each for own in _enumerations(seen.body) if choices & own for each in own}
        allowed = sorted(choices | listed_too - {value})
        outside = ["all", ["sent", name], ["not", ["among", ["arg", name], allowed]]]
        yield Guard("choice", name, outside)


def _of_other_length(
    seen: RecordedCall, name: str, value: object, good: list[Any], said: list[str], stated: list[float]
) -> Iterator[Guard]:
    if isinstance(value, str) and good and len(value) > 1.5 * max(len(text(each)) for each in good):
        most = max((each for each in stated if each < len(value) and each != seen.status), default=len(value) - 1)
        yield Guard("length", name, ["below", ["const", most], ["apply", "length", ["arg", name]]])
    if isinstance(value, str) and good and len(value) < (shortest := min(len(text(each)) for each in good)):
        minimums = [each for each in stated if len(value) < each <= shortest]
        if minimums or {"short", "length"} & set(words(" ".join(said))):
            least = min(minimums, default=len(value) + 1)
            yield Guard("length", name, ["below", ["apply", "length", ["arg", name]], ["const", least]])


def _out_of_range(
    seen: RecordedCall, name: str, value: object, good: list[Any], stated: list[float]
) -> Iterator[Guard]:
    number = float(text(value)) if form_of(value) in ("numeral", "number") else None
    numbers = [float(text(each)) for each in good if form_of(each) in ("numeral", "number")]
    bounds = [each for each in stated if each not in (number, seen.status)]
    if number is not None and len(bounds) == 2 and bounds[0] < bounds[1] and not bounds[0] <= number <= bounds[1]:
        yield Guard(
            "range",
            name,
            ["any", ["below", ["arg", name], ["const", bounds[0]]], ["below", ["const", bounds[1]], ["arg", name]]],
        )
    if number is not None and (not numbers or number > max(numbers)) and number > 0:
        most = max(
            (each for each in stated if max(numbers, default=0) <= each < number and each != seen.status),
            default=number - 1,
        )
        yield Guard("range", name, ["below", ["const", most], ["arg", name]])
    if number is not None and (not numbers or number < min(numbers)) and number <= 0:
        yield Guard("range", name, ["below", ["arg", name], ["const", 0 if number < 0 else 1e-9]])


def _enumerations(body: object) -> Iterator[set[str]]:
    """The words of each list in an error: `'a', 'b' or 'c'` in its text, or a list of its own."""
    members: dict[object, set[str]] = defaultdict(set)
    for path, value in leaves(body):
        if isinstance(value, str):
            yield from (set(_WORD.findall(each)) - {"or", "and"} for each in _ENUMERATION.findall(value[:3000]))
            if path and isinstance(path[-1], int) and " " not in value:
                members[path[:-1]].add(value)
    yield from members.values()


def _of_state(context: OperationContext, scope: Scope) -> Iterator[Guard]:
    types, relation = context.model.types, context.op.relation
    if relation and relation.listed_in and len(scope.found) > 1 and context.op.operation.method != "PUT":
        child = list(scope.found)[-1]
        yield Guard("unlinked", child, ["not", ["has", ["of", relation.parent, relation.listed_in], ["of", child]]])
    for found, entity in reversed(scope.found.items()):
        yield from _of_list_change(context, found)
        for holder, holder_type in types.items() if not context.op.creates else ():
            for field, link in holder_type.links.items():
                if link.type == entity.type and context.op.writes and field not in holder_type.derived:
                    yield Guard("referenced", f"{holder} {field}", ["referenced", found, holder, field])
        for field in [
            f
            for f in entity.row
            if {"deleted", "archived", "trashed", "removed"} & set(words(f)) and clocks.read(entity.row[f])
        ]:
            yield Guard("hidden", field, ["apply", "filled", ["of", found, field]])
        states = [
            f
            for f, value in entity.row.items()
            if type(value) is bool or {"status", "state", "stage"} & set(words(last_part(f)))
        ]
        for field in sorted(states, key=lambda each: type(entity.row[each]) is bool):
            yield Guard(
                "state",
                f"{field} {text(entity.row[field])}",
                ["among", ["of", found, field], [text(entity.row[field])]],
            )


def _of_list_change(context: OperationContext, found: str) -> Iterator[Guard]:
    """Adding what a list has already, or removing what it lacks."""
    for effect in (
        each for program in context.op.operation.programs for each in program.effects if each.target == found
    ):
        for field, expr in [
            *effect.sets.items(),
            *(item for fields in effect.takes.values() for item in fields.items()),
        ]:
            if expr[0] in ("with", "without"):
                part = expr[2][1] if expr[2][0] == "list" else expr[2]
                part = part[1].get(expr[3], part) if part[0] == "object" and expr[3:] else part
                has: Expr = ["has", ["of", found, field], part, *expr[3:]]
                yield (Guard("duplicate", field, has) if expr[0] == "with" else Guard("unlinked", field, ["not", has]))
