"""Errors that one operation showed and another would share, and likely errors that none showed.

A guard with no answer makes the call a refusal: it may well fail, and the words are not known.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from soundstage._draft import causes
from soundstage._draft.births import deletes
from soundstage._draft.lending import renamed
from soundstage._draft.links import Values
from soundstage._draft.study import Op, Study
from soundstage._rules.conditions import form_of
from soundstage._rules.expressions import parts_of
from soundstage._rules.model import Answer, Effect, Guard, Locate
from soundstage._values import Expr, is_empty, text
from soundstage._wire.words import last_part, plural, split, words

_ERROR_MEMBERS = ("title", "name", "detail", "code", "status", "type", "message", "description")
_TEXT_FORMS = ("string", "word", "email", "url")
_FORMS = {"string": ["string"], "integer": ["number", "numeral"], "number": ["number", "numeral"]}


@dataclass(frozen=True)
class _Precedent:
    op: Op
    type: str
    field: str
    guard: Guard


def share_errors(study: Study, values: Values) -> None:
    missing = [(op, locate) for op in study.ops for locate in op.operation.locate if locate.missing]
    contexts = [causes.Context(study, values, op) for op in study.ops]
    precedents = [
        _Precedent(context.op, effect.type, field, guard)
        for context in contexts
        for name, effect, field, _ in context.stored()
        for guard in context.op.operation.guards
        if guard.subject == name and guard.kind != "rejected"
    ]
    is_uniform = all(_carries_over(study, a, b) for a in missing[:12] for b in missing[:12] if _is_comparable(a, b))
    for context in contexts:
        with study.locally(context.op):
            for locate in context.op.operation.locate:
                if locate.missing is None and locate.by and not locate.every:
                    locate.missing = _lent_missing(study, context.op, locate, missing, is_uniform)
            _add_guards(context, precedents)
    for context in contexts:
        with study.locally():
            _share_state_guards(study, context.op)
            _share_hiding(study, context.op)
            _share_page_guard(study, context.op)
            _share_strays(study, context.op)
            _share_preconditions(study, context.op)
            _share_restraint(study, context.op)


def _share_restraint(study: Study, op: Op) -> None:
    """What stops the deletion of one thing that it links to may stop that of the others."""
    last = [program.effects[-1] for program in op.operation.programs if program.effects]
    holders = {g.when[2] for other in study.ops for g in other.operation.guards if g.kind == "referenced" and g.answer}
    for effect in [each for each in last if each.kind == "delete"]:
        for holder in sorted(holders):
            for field, link in study.model.types[holder].links.items():
                when: Expr = ["referenced", effect.target, holder, field]
                is_needed = (
                    link.type == effect.type
                    and link.on_delete == "cascade"
                    and field not in study.model.types[holder].derived
                )
                if is_needed and not any(each.when == when for each in op.operation.guards):
                    op.operation.guards.append(Guard("referenced", f"{holder} {field}", when))


def _share_preconditions(study: Study, op: Op) -> None:
    """If-Match is checked alike by every write to an entity that has a version."""
    subject = op.operation.locate[-1] if op.operation.locate and op.writes else None
    if subject is None or subject.every or (op.creates and not subject.optional):
        return
    donors = [other for other in study.ops if other is not op and other.operation.locate]
    for other in sorted(donors, key=lambda each: each.operation.locate[-1].type != subject.type):
        theirs = other.operation.locate[-1]
        for guard in other.operation.guards:
            if guard.subject != "@if-match" or guard.answer is None:
                continue
            reads = {part[2] for part in parts_of(guard.when) if part[0] == "of"}
            when = _swapped(guard.when, theirs.name, subject.name)
            if reads <= study.model.types[subject.type].fields.keys() and all(
                when != g.when for g in op.operation.guards
            ):
                is_plain = theirs.type == subject.type or not any(
                    p[0] in ("of", "show") for p in parts_of(guard.answer.body)
                )
                answer = _lent(guard.answer, {}, [(theirs.type, subject.type)], {subject.name}) if is_plain else None
                op.operation.guards.insert(0, replace(guard, when=when, answer=answer))
                op.operation.ignores["@if-match"] = None


def _share_strays(study: Study, op: Op) -> None:
    shown = [guard for other in study.ops for guard in other.operation.guards if guard.kind == "field" and guard.answer]
    for guard in causes.strays(op):
        donor = next((each for each in shown if each.subject == guard.subject), None)
        if donor and donor.answer and not any(each.when == guard.when for each in op.operation.guards):
            body = _swapped(donor.answer.body, donor.when[2], guard.when[2])
            op.operation.guards.append(
                replace(
                    guard,
                    answer=_lent(replace(donor.answer, body=body), {}, [(donor.when[2][3], guard.when[2][3])], set()),
                )
            )


def _swapped(node: Any, old: Any, new: Any) -> Any:
    if isinstance(node, dict):
        return {name: _swapped(each, old, new) for name, each in node.items()}
    return new if node == old else [_swapped(each, old, new) for each in node] if isinstance(node, list) else node


def _share_page_guard(study: Study, op: Op) -> None:
    listing, guards = op.operation.listing, op.operation.guards
    shown = (guard for other in study.ops for guard in other.operation.guards if guard.kind == "page")
    if (
        listing
        and any(role.kind == "page" for role in listing.roles.values())
        and not any(each.kind == "page" for each in guards)
    ):
        guards += list(shown)[:1]


def _share_hiding(study: Study, op: Op) -> None:
    """An entity that one call no longer finds, once it is in the bin, is missing for the others too."""
    for other in study.ops:
        for guard in [each for each in other.operation.guards if each.kind == "hidden"]:
            name = next(part[1] for part in parts_of(guard.when) if part[0] == "of")
            locate = next((each for each in op.operation.locate if each.name == name), None)
            if locate and not any(each.when == guard.when for each in op.operation.guards):
                op.operation.guards.insert(0, replace(guard, answer=locate.missing))


def _share_state_guards(study: Study, op: Op) -> None:
    """A state that stops one change to an entity, such as being archived, is taken to stop the others."""
    effects = [
        each
        for program in op.operation.programs
        for each in program.effects[:1]
        if each.kind == "update" and each.takes
    ]
    for other in study.ops if effects else ():
        is_change = any(each.takes for program in other.operation.programs for each in program.effects[:1])
        for guard in other.operation.guards if is_change and other is not op else ():
            is_same = (
                guard.kind == "state"
                and guard.when[1][1] == effects[0].target
                and guard.when[1][2] not in text(effects[0].takes)
            )
            if is_same and guard.answer and not any(each.when == guard.when for each in op.operation.guards):
                names = {name: name for each in op.operation.locate for by in each.by for name in by.values()}
                op.operation.guards.insert(
                    0, replace(guard, answer=_lent(guard.answer, names, [], {effects[0].target}))
                )


def _is_comparable(a: tuple[Op, Locate], b: tuple[Op, Locate]) -> bool:
    return a[1].type != b[1].type and a[0].operation.method == b[0].operation.method and a[0].writes == b[0].writes


def _carries_over(study: Study, donor: tuple[Op, Locate], taker: tuple[Op, Locate]) -> bool:
    lent, own = _for_locate(study, donor[1], taker[1]), taker[1].missing
    return lent is not None and own is not None and (lent.status, lent.body) == (own.status, own.body)


def _lent_missing(
    study: Study, op: Op, locate: Locate, donors: list[tuple[Op, Locate]], is_uniform: bool
) -> Answer | None:
    def nearness(donor: tuple[Op, Locate]) -> tuple[bool, ...]:
        is_last = (donor[1] is donor[0].operation.locate[-1]) == (locate is op.operation.locate[-1])
        same_method = donor[0].operation.method == op.operation.method and donor[0].writes == op.writes
        same_type = donor[1].type == locate.type
        return (
            same_type and same_method,
            same_method and is_uniform,
            same_type,
            list(donor[1].by[0]) == list(locate.by[0]),
            is_last,
        )

    for other, donor in sorted(donors, key=nearness, reverse=True):
        is_silent = donor.missing is not None and donor.missing.status < 400 and "error" not in text(donor.missing.body)
        is_other_kind = other.writes != op.writes and (is_silent or op.operation.style == "graphql")
        if (donor.type == locate.type or is_uniform) and not is_other_kind:
            return _for_locate(study, donor, locate, _verb_swaps(other, op))
    return None


def _for_locate(study: Study, donor: Locate, taker: Locate, verbs: Sequence[tuple[str, str]] = ()) -> Answer | None:
    if donor.missing is None:
        return None
    names = dict(zip(donor.by[0].values(), taker.by[0].values(), strict=False))
    return _lent(donor.missing, names, [(donor.type, taker.type), *verbs], set())


def _lent(answer: Answer, names: dict[str, str], nouns: list[tuple[str, str]], found: set[str]) -> Answer | None:
    for part in parts_of(answer.body):
        if (part[0] == "arg" and part[1] not in names) or (
            part[0] in ("of", "show") and part[1] not in {"other", *found}
        ):
            return None
    swaps = {old: new for a, b in nouns if a != b for old, new in zip(_spellings(a), _spellings(b), strict=True)}
    return replace(
        answer, body=_respelled(renamed(answer.body, names), swaps) if swaps else renamed(answer.body, names)
    )


def _spellings(name: str) -> Iterator[str]:
    for parts in ([*split(name)[:-1], plural(words(name)[-1])], list(split(name))) if split(name) else ([name], [name]):
        yield from (" ".join(parts), " ".join(parts).capitalize(), "_".join(parts).upper())
        yield from (
            "".join(map(str.capitalize, parts)),
            parts[0] + "".join(map(str.capitalize, parts[1:])),
            "_".join(parts),
        )
    yield name


def _respelled(node: Any, swaps: dict[str, str]) -> Any:
    def swap(value: Any) -> Any:
        if isinstance(value, str):
            return re.sub(pattern, lambda match: swaps[match[0]], value)
        if isinstance(value, dict):
            return {member(name): swap(each) for name, each in value.items()}
        return [swap(each) for each in value] if isinstance(value, list) else value

    def member(name: str) -> Any:
        return name if name in swaps and name in _ERROR_MEMBERS and _has_peers(node) else swap(name)

    pattern = "(?<![A-Za-z])(?:" + "|".join(map(re.escape, sorted(swaps, key=len, reverse=True))) + ")(?![a-z])"
    if node[0] == "const":
        return ["const", swap(node[1])]
    if node[0] == "object":
        return ["object", {member(name): _respelled(each, swaps) for name, each in node[1].items()}]
    if node[0] in ("join", "list"):
        return [node[0], *(swap(each) if isinstance(each, str) else _respelled(each, swaps) for each in node[1:])]
    return node


def _has_peers(node: Any) -> bool:
    """Whether `title` or `name` stands beside an error's other members, and so is not the name of a field."""
    return sum(f'"{each}":' in text(node) for each in _ERROR_MEMBERS) > 1


def _add_guards(context: causes.Context, precedents: list[_Precedent]) -> None:
    guards = context.op.operation.guards
    own = list(guards)
    for name, effect, field, expr in list(context.stored()):
        for guard in _likely(context, name, effect, field, expr, precedents):
            if not any((each.kind, each.subject) == (guard.kind, name) for each in guards):
                guards.append(guard)
    # A missing value is noticed before anything is made of it, and what is known before what is only feared.
    guards.sort(
        key=lambda guard: (
            guard.answer is None and guard.kind != "required",
            guard not in own and guard.kind == "required",
            guard.answer is not None and guard.kind == "required",
            guard.kind not in ("required", "blank"),
        )
    )


def _likely(
    context: causes.Context, name: str, effect: Effect, field: str, expr: Expr, precedents: list[_Precedent]
) -> Iterator[Guard]:
    study, op = context.study, context.op
    entity_type, found = study.model.types[effect.type], {each.name for each in op.operation.locate}
    own = [each for each in precedents if (each.type, each.field) == (effect.type, field)]
    held, accepted = context.held(effect.type, field), context.accepted(name)

    def answered(guard: Guard, *kinds: str, widely: bool = False) -> Guard:
        near = [each for kind in kinds for each in own if each.guard.kind == kind]
        far = [each for each in precedents if widely and each.guard.kind == kinds[0] and _names_subject(each)]
        for each in sorted(near or far, key=lambda e: (e.type != effect.type, bool(e.op.creates) != bool(op.creates)))[
            :1
        ]:
            nouns = [(last_part(each.guard.subject), last_part(name)), (each.type, effect.type)]
            nouns += _verb_swaps(each.op, op)
            names = {each.guard.subject: name, **_enclosing(each.guard.subject, name)}
            answer = _lent(each.guard.answer, names, nouns, found) if each.guard.answer else None
            if (
                answer
                and "String!" in text(answer.body)
                and (len(names) < 2 or form_of(accepted[:1] and accepted[0]) not in _TEXT_FORMS)
            ):
                answer = None  # The message names a GraphQL type, and this argument's is not known.
            return replace(guard, answer=answer)
        return guard

    is_needed = bool(held) and not any(map(is_empty, held)) and effect.stores_rest is None
    is_known = any(each.guard.kind in ("required", "blank") for each in own)
    is_free = (
        len(accepted) > 1
        and 2 * len(set(map(text, held))) > len(study.entities(effect.type))
        and field not in entity_type.links
    )
    is_text = entity_type.fields.get(field) == "string" and field not in entity_type.links
    always = bool(accepted) and len(accepted) == sum(len(seen.steps) for seen in op.examples)
    if effect.kind == "create" and always and (is_known or (is_needed and field not in effect.sets)):
        yield answered(
            causes.required(name),
            "required",
            "blank",
            widely=field == entity_type.label or is_free or op.operation.style == "graphql",
        )
    if is_known or (
        is_needed
        and (field == entity_type.label or causes.is_naming(field) or (is_text and len(held) > 5))
        and not any(map(is_empty, accepted))
    ):
        yield answered(causes.blank(name), "blank", "required", widely=is_text)
    if (guard := causes.reference(name, expr)) and (guard := answered(guard, "reference")).answer:
        yield guard
    is_checked = any(each.guard.kind == "duplicate" for each in own)
    if is_checked or (
        (causes.is_naming(field) or field == entity_type.label)
        and effect.stores_rest is None
        and field not in entity_type.links
        and {"first", "last", "given", "family"}.isdisjoint(words(field))
    ):
        yield from [answered(each, "duplicate") for each in causes.duplicates(context, name, effect, field, expr)][:1]
    for each in own:
        if each.guard.kind in ("form", "choice", "range", "length"):
            when = renamed(each.guard.when, {each.guard.subject: name})
            yield answered(Guard(each.guard.kind, name, when), each.guard.kind)
    numbers = [each for each in (*held, *accepted) if isinstance(each, int | float) and not isinstance(each, bool)]
    if numbers and min(numbers) > 0 and any(each.guard.kind == "range" for each in own):
        # Where there is a highest value there is often a lowest too.
        yield Guard("lowest", name, ["below", ["arg", name], ["const", min(*numbers, 1)]])
    forms = _FORMS.get(entity_type.fields.get(field, ""))
    if (
        forms
        and expr == ["arg", name]
        and len({type(each) for each in held if not is_empty(each)} - {float}) <= 1
        and field != "value"
        and effect.stores_rest is None
    ):
        seen_forms = {form_of(each) for each in held[:60] if not is_empty(each)}
        forms = (
            list(seen_forms)
            if len(held) > 2 and seen_forms in ({"email"}, {"clock"}) and forms == ["string"]
            else forms
        )
        yield Guard("form", name, ["misshapen", name, forms])


def _enclosing(one: str, other: str) -> dict[str, str]:
    """The objects around one argument, and those around another that lies as deep."""
    left, right = one.split("."), other.split(".")
    return {".".join(left[:at]): ".".join(right[:at]) for at in range(1, len(left)) if len(left) == len(right)}


def _names_subject(precedent: _Precedent) -> bool:
    answer = precedent.guard.answer
    return answer is not None and set(words(last_part(precedent.guard.subject))) <= set(
        words(re.sub(r'"\w+":' if _has_peers(answer.body) else "^$", "", text(answer.body)))
    )


def _verb_swaps(donor: Op, taker: Op) -> list[tuple[str, str]]:
    """A message may say what the call was trying to do."""
    own, other = (
        "create" if op.creates else "delete" if deletes(op) else "update" if op.writes else "" for op in (donor, taker)
    )
    return [(own, other), (f"{own}d", f"{other}d")] if own and other else []
