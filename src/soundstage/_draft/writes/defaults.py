"""The fields of a new entity that no argument sets."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.recording.operations import Recording
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.links import is_natural_key, is_person
from soundstage._draft.synthesis.candidates import (
    Column,
    argument_columns,
    element_columns,
    entity_columns,
    found_columns,
)
from soundstage._draft.synthesis.generated_values import (
    global_id_of,
    now_of,
    numbered_of,
    revision_of,
    serial_of,
    token_of,
)
from soundstage._draft.synthesis.search import Explainer, constant, constant_of, gives, known
from soundstage._draft.synthesis.text_templates import template_of
from soundstage._draft.writes.assignments import Assignments, closeness
from soundstage._draft.writes.transitions import Transition, is_memorised, scopes_of
from soundstage._rules.expressions import evaluate, parts_of
from soundstage._rules.model import EntityType, Model
from soundstage._rules.scope import Scope
from soundstage._rules.transforms import TRANSFORMS
from soundstage._values import ABSENT, UNKNOWN, Expr, is_empty, text
from soundstage._wire import clocks, tokens
from soundstage._wire.words import words


def find_defaults(
    model: Model,
    recording: Recording,
    facts: Facts,
    lifetimes: Lifetimes,
    transitions: Sequence[Transition],
    takes: Assignments,
    *,
    by_element: bool = False,
) -> dict[str, Expr]:
    """In the order in which they must be worked out."""
    type_name = transitions[0].entity[0]
    entity_type, scopes = model.types[type_name], scopes_of(transitions)
    wanted = {
        name: _freshest(
            recording,
            facts,
            transitions,
            name,
            [UNKNOWN if _is_taken(t, takes, name) else t.after.get(name, UNKNOWN) for t in transitions],
        )
        for name in dict.fromkeys([*entity_type.key, *entity_type.fields])
        if name not in entity_type.derived or name in entity_type.tallies or name in entity_type.inverses
    }
    sets: dict[str, Expr] = {}
    for name in [each for each in wanted if each in entity_type.tallies or each in entity_type.inverses]:
        # Children that were first counted after other writes came with those.
        if known(wanted[name]) and all(
            late or v is UNKNOWN
            for late, v in zip(_late(recording, facts, transitions, name), wanted[name], strict=True)
        ):
            wanted[name] = (
                [0 if name in entity_type.tallies else []] * len(transitions)
                if all(known(wanted[name]))
                else wanted[name]
            )
    for name, values in wanted.items():
        if known(values) and (expr := _independent(model, recording, facts, lifetimes, transitions, name, values)):
            sets[name] = expr
    outer = argument_columns(scopes, distance=0.5) + found_columns(scopes, hops=1)
    outer += element_columns([scope.element for scope in scopes]) if by_element else []
    own = entity_columns(scopes, [scope.entity for scope in scopes], ["field"], hops=1)
    left = sorted(
        (name for name in wanted if name not in sets and known(wanted[name])),
        key=lambda n: _effort(model, type_name, n, wanted[n]),
    )
    for name in left:
        ready = [each for each in own if each.expr[1] in wanted and (each.expr[1] in sets or each.expr[1] not in left)]
        expr = _dependent(model, facts, lifetimes, transitions, name, wanted[name], ready + outer)
        if expr and not is_memorised(expr, transitions, name):
            sets[name] = expr
    return in_working_order(sets)


def in_working_order(sets: dict[str, Expr]) -> dict[str, Expr]:
    """Each field after those that it reads."""
    ordered: dict[str, Expr] = {}

    def place(name: str, waiting: frozenset[str]) -> None:
        if name in sets and name not in ordered and name not in waiting:
            for part in parts_of(sets[name]):
                if part[0] in ("field", "next"):
                    place(part[1 if part[0] == "field" else 2], waiting | {name})
            ordered[name] = sets[name]

    for name in sets:
        place(name, frozenset())
    return ordered


def _freshest(
    recording: Recording, facts: Facts, transitions: Sequence[Transition], name: str, values: list[Any]
) -> list[Any]:
    """Where some new entities had it empty, one seen with a value only after other writes may have gained it."""
    if not any(map(is_empty, known(values))):
        return values
    late = _late(recording, facts, transitions, name)
    return [UNKNOWN if is_late and not is_empty(value) else value for is_late, value in zip(late, values, strict=True)]


def _late(recording: Recording, facts: Facts, transitions: Sequence[Transition], name: str) -> list[bool]:
    """For each new entity, whether other writes came before the field was first shown."""
    shown = [next((at for at, _ in facts[t.entity].get(name, ()) if at >= t.step.seen.at), 0) for t in transitions]
    return [
        any(
            t.step.seen.at < seen.at <= at and (t.entity[1] in seen.spellings or seen.op is not t.step.seen.op)
            for seen in recording.writes
        )
        for t, at in zip(transitions, shown, strict=True)
    ]


def _is_taken(transition: Transition, takes: Assignments, field: str) -> bool:
    return any(field in fields and name in transition.scope.arguments for name, fields in takes.items())


def _effort(model: Model, type_name: str, name: str, values: list[Any]) -> tuple[bool, bool, int]:
    entity_type = model.types[type_name]
    return name not in entity_type.links, name != entity_type.label, max(len(text(each)) for each in known(values))


def _independent(
    model: Model,
    recording: Recording,
    facts: Facts,
    lifetimes: Lifetimes,
    transitions: Sequence[Transition],
    name: str,
    wanted: list[Any],
) -> Expr | None:
    type_name, values = transitions[0].entity[0], known(wanted)
    entity_type = model.types[type_name]
    if all(is_empty(each) or type(each) is bool or each == 0 for each in values):
        return constant_of(wanted)
    is_version = bool({"version", "etag", "rev", "revision"} & set(words(name)))
    if (
        is_version
        and name not in entity_type.key
        and re.fullmatch(r'(W/)?"?[01]"?', text(values[0]))
        and constant_of(wanted)
    ):
        return constant_of(wanted)
    if name in entity_type.links or any(
        text(t.after.get(name)) in t.step.seen.spellings and len(text(t.after.get(name))) > 3 for t in transitions
    ):
        return None
    return _generated(model, recording, facts, lifetimes, transitions, name, wanted, is_version)


def _generated(
    model: Model,
    recording: Recording,
    facts: Facts,
    lifetimes: Lifetimes,
    transitions: Sequence[Transition],
    name: str,
    wanted: list[Any],
    is_version: bool,
) -> Expr | None:
    """A serial number, a clock or a token."""
    type_name, values = transitions[0].entity[0], known(wanted)
    entity_type = model.types[type_name]
    made = [
        (transition.entity, value)
        for transition, value in zip(transitions, wanted, strict=True)
        if value is not UNKNOWN
    ]
    mine = {entity for entity, _ in made}
    others = [facts.latest(each, name, 0) for each in facts.entities(type_name) if each not in mine]
    others = [each for each in known(others) if not is_empty(each)]
    is_fresh = not any(each in others for each in values)
    counted = (
        serial_of(model, facts, lifetimes, name, made)
        if name in entity_type.key or len(set(map(text, others + values))) > 1
        else None
    )
    is_place = name not in entity_type.key and name not in entity_type.tallies
    if is_version and is_place and (numbered := numbered_of(model, recording, facts, type_name, name, values)):
        return numbered
    if counted and (
        name in entity_type.key
        or name == "id"
        or (is_place and (len(made) > 1 or {"id", "number", "iid"} & set(words(name))))
    ):
        return counted
    if [name] == entity_type.key and (encoded := global_id_of(model, type_name, name, values)):
        return encoded
    stamp = now_of(scopes_of(transitions), wanted)
    if (
        not stamp
        and not _holds_key(transitions, name, entity_type.key[-1])
        and (numbered := numbered_of(model, recording, facts, type_name, name, values))
    ):
        return numbered
    token = (revision_of(name, values) or token_of(values, others)) if is_fresh and not stamp else None
    return stamp or (None if token and _is_made_of_others(transitions, name) else token)


def _holds_key(transitions: Sequence[Transition], name: str, key: str) -> bool:
    return name != key and all(text(t.after.get(key)) in text(t.after[name]) for t in transitions if name in t.after)


def _is_made_of_others(transitions: Sequence[Transition], name: str) -> bool:
    transition = next(each for each in transitions if name in each.after)
    whole = text(transition.after[name])
    parts = [text(v) for n, v in transition.after.items() if n != name and type(v) is str]
    earlier = list(transition.after)[: list(transition.after).index(name)]
    return any(len(each) > 5 and each in whole and each != whole for each in parts) or any(
        transition.after[n] == whole for n in earlier
    )


def _dependent(
    model: Model,
    facts: Facts,
    lifetimes: Lifetimes,
    transitions: Sequence[Transition],
    name: str,
    wanted: list[Any],
    columns: list[Column],
) -> Expr | None:
    type_name, scopes = transitions[0].entity[0], scopes_of(transitions)
    entity_type = model.types[type_name]
    if name in entity_type.links and (expr := link_default(model, facts, lifetimes, transitions, name, wanted)):
        return expr
    if name in entity_type.links and entity_type.links[name].by is None:
        return _linked_default(model, facts, lifetimes, name, wanted, columns, scopes, entity_type)
    explainer = Explainer(scopes, columns, 0.3 if name in entity_type.key else 1)
    expr = explainer.explain(name, wanted, generates=True) or _by_cases(explainer, wanted)
    if expr and expr[0] == "const" and not _may_be_usual(facts, transitions, name, wanted):
        return _with_tokens(wanted, columns)
    if expr is None and is_natural_key(name):
        plain = [UNKNOWN if type(each) is str and each[-2:] in ("-2", "-3", "-1") else each for each in wanted]
        expr = explainer.computed(name, plain)
    expr = (
        expr
        or _as_others_have_it(model, facts, type_name, name)
        or _with_tokens(wanted, columns)
        or _by_presence(explainer, name, wanted, entity_type.links)
        or _by_majority(explainer, name, wanted)
        or _by_emptiness(model, facts, transitions, name, wanted)
    )
    if expr is None and all(type(each) in (int, float) for each in known(wanted)) and is_timing(name):
        return ["const", 0.0]
    is_slug = expr is not None and expr[:2] == ["apply", "slug"] and name not in entity_type.key
    return ["unique", name, "-", expr] if is_slug else expr


def _linked_default(
    model: Model,
    facts: Facts,
    lifetimes: Lifetimes,
    name: str,
    wanted: list[Any],
    columns: list[Column],
    scopes: Sequence[Scope],
    entity_type: EntityType,
) -> Expr | None:
    is_opaque = all(type(each) is str and tokens.looks_random(each) for each in known(wanted))
    copied = (
        Explainer(scopes, [each for each in columns if each.distance < 0.5]).computed(name, wanted)
        if is_opaque
        else None
    )
    copied = copied or Explainer(scopes, [each for each in columns if each.expr[0] == "element"], 0.5).computed(
        name, wanted
    )
    if is_opaque and not any((entity_type.links[name].type, each) in facts for each in known(wanted)):
        return copied or token_of(known(wanted))
    if _are_old(model, facts, lifetimes, entity_type.links[name].type, wanted):
        return copied or constant_of(wanted) or _by_presence(Explainer(scopes, []), name, wanted)
    parents = [
        ["of", found] for found, entity in scopes[0].found.items() if entity.type == entity_type.links[name].type
    ]
    return copied or next(
        (
            each
            for each in parents
            if 2 * sum(text(evaluate(s, each)) == text(w) for s, w in zip(scopes, wanted, strict=True))
            >= len(known(wanted))
        ),
        None,
    )


def is_timing(name: str) -> bool:
    """How long something took or has run, which no two real runs agree on."""
    return bool({"delta", "duration", "elapsed", "uptime", "took", "latency"} & set(words(name))) or words(name)[
        -2:
    ] == ("run", "time")


def _by_presence(explainer: Explainer, name: str, wanted: list[Any], links: Iterable[str] = ()) -> Expr | None:
    """One rule when an argument is sent, such as a parent, and another when it is not."""
    scopes = explainer.scopes
    for argument in dict.fromkeys(each for scope in scopes for each in scope.arguments):
        is_link = any(closeness(argument, each) >= 0.9 for each in links)
        if not is_link and closeness(argument, name) < 0.4:
            continue
        sides = [
            [w if (argument in s.arguments) == side else UNKNOWN for s, w in zip(scopes, wanted, strict=True)]
            for side in (True, False)
        ]
        rules = [explainer.explain(name, own) if known(own) else None for own in sides]
        is_memorised = is_link and rules[0] is not None and rules[0][0] == "const" and len(known(sides[0])) < 2
        if rules[0] and rules[1] and not is_memorised:
            return ["cases", ["sent", argument], {"true": rules[0]}, rules[1]]
    return None


def _as_others_have_it(model: Model, facts: Facts, type_name: str, name: str) -> Expr | None:
    """A slug, where most entities have the one that their label gives."""
    label = model.types[type_name].label
    pairs = [
        (facts.latest(each, label or "", 0), facts.latest(each, name, 0)) for each in facts.entities(type_name)[:100]
    ]
    pairs = [(a, b) for a, b in pairs if type(a) is type(b) is str and label != name]
    for transform in ("slug", "snake", "lower") if len(pairs) > 2 else ():
        if sum(TRANSFORMS[transform](a) == b for a, b in pairs) >= 0.6 * len(pairs):
            return ["apply", transform, ["field", label]]
    return None


def _with_tokens(wanted: list[Any], columns: list[Column]) -> Expr | None:
    """Text with a made-up part of its own, such as a signed address."""
    found = [
        [each for each in re.findall(r"[\w-]{8,}", v) if tokens.looks_random(each)] if type(v) is str else []
        for v in wanted
    ]
    counts = {len(own) for own, value in zip(found, wanted, strict=True) if value is not UNKNOWN}
    slots = []
    for at in range(counts.pop() if len(counts) == 1 else 0):
        values = [own[at] if own else UNKNOWN for own in found]
        slots += [Column(expr, "", values, 3)] if (expr := token_of(known(values))) else []
    return template_of(wanted, columns + slots) if slots else None


def _by_majority(explainer: Explainer, name: str, wanted: list[Any]) -> Expr | None:
    """A rule with one exception among several examples."""
    places = [at for at, value in enumerate(wanted) if value is not UNKNOWN]
    for odd in places[:8] if len(places) >= 3 else ():
        if expr := explainer.explain(name, [UNKNOWN if at == odd else value for at, value in enumerate(wanted)]):
            return expr
    return None


def _by_emptiness(
    model: Model, facts: Facts, transitions: Sequence[Transition], name: str, wanted: list[Any]
) -> Expr | None:
    """A field that is empty just when another is, in every entity, and otherwise starts with one value."""
    filled, empty = ([each for each in known(wanted) if is_empty(each) == side] for side in (False, True))
    then, otherwise = constant_of(filled), constant_of(empty)
    type_name = transitions[0].entity[0]
    rows = [{f: facts.latest(e, f, 0) for f in facts[e]} for e in facts.entities(type_name) if name in facts[e]]
    for other in model.types[type_name].fields if then and otherwise and len(rows) > len(transitions) else ():
        rule: Expr = ["unless-empty", ["field", other], then, otherwise]
        is_alike = other != name and all(other in row and is_empty(row[other]) == is_empty(row[name]) for row in rows)
        if is_alike and gives(rule, scopes_of(transitions), wanted):
            return rule
    return None


def _are_old(model: Model, facts: Facts, lifetimes: Lifetimes, type_name: str, wanted: list[Any]) -> bool:
    ends = [
        (type_name, text(each)) for value in known(wanted) for each in (value if isinstance(value, list) else [value])
    ]
    highest = max(
        (int(key) for _, key in facts.entities(type_name) if key.isdecimal() and not lifetimes.get((type_name, key))),
        default=0,
    )
    is_beyond = [] in model.types[type_name].complete and any(k.isdecimal() and int(k) > highest > 0 for _, k in ends)
    return not is_beyond and not any(born for end in ends for _, born in lifetimes.get(end, ()))


def _may_be_usual(facts: Facts, transitions: Sequence[Transition], name: str, wanted: list[Any]) -> bool:
    """One example of a value that no other entity has is no default."""
    values = known(wanted)
    if len(values) > 1 or is_empty(values[0]):
        return True
    held = Counter(text(facts.latest(each, name, 0)) for each in facts.entities(transitions[0].entity[0]))
    held.pop(text(UNKNOWN), None)
    return held[text(values[0])] > 1 or len(held) < 3 or len(held) < sum(held.values()) / 2


def link_default(
    model: Model, facts: Facts, lifetimes: Lifetimes, transitions: Sequence[Transition], name: str, wanted: list[Any]
) -> Expr | None:
    """A link to an entity that the call names, or one that is passed down from such an entity."""
    types, scopes = model.types, scopes_of(transitions)
    own_type = types[transitions[0].entity[0]]
    link, options = own_type.links[name], list[Expr]()
    for found, entity in {name: entity for scope in scopes for name, entity in scope.found.items()}.items():
        options += [["of", found, *([link.by] if link.by else [])]] if entity.type == link.type else []
        own = (
            types[entity.type].links.items()
            if not any(t.scope.found.get(found, entity)[:2] == t.entity for t in transitions)
            else ()
        )
        held = link.by or types[link.type].key[0]
        options += [
            ["of", found, f, *([] if each.by == link.by else [held])] for f, each in own if each.type == link.type
        ]
    for first, step in own_type.links.items():
        if first in own_type.derived:
            continue
        further = types[step.type].links.items() if not step.many and first != name else ()
        options += [["field", first, f] for f, each in further if (each.type, each.by) == (link.type, link.by)]
        options += [["field", first]] if (step.type, step.by) == (link.type, link.by) and first < name else []
    options.sort(key=len)
    options += [["list", each] if link.many else ["apply", "text", each] for each in options]
    is_flat = constant_of(wanted) is not None and _are_old(model, facts, lifetimes, link.type, wanted)
    for expr in options:
        inner = expr[-1] if expr[0] in ("list", "apply") else expr
        is_direct = inner[0] == "of" and len(inner) == 2 + bool(link.by)
        is_usual = is_flat and (
            is_person(link.type)
            or len({text(facts.latest(e, name, 0)) for e in facts.entities(transitions[0].entity[0])}) < 3
        )
        if gives(expr, scopes, wanted) and (is_direct or (not is_usual and (inner[-1] == name or not is_flat))):
            return expr
    return None


def _by_cases(explainer: Explainer, wanted: list[Any]) -> Expr | None:
    """A default that depends on another field's word, such as a date that only a published post gets."""
    places = [at for at, value in enumerate(wanted) if value is not UNKNOWN]
    # An argument that sets no field must be there for something.
    for column in sorted(
        explainer.columns,
        key=lambda c: (
            c.expr[0] != "arg" or c.name in {each.name for each in explainer.columns if each.expr[0] == "field"}
        ),
    ):
        spelled = [text(column.values[at]) for at in places]
        is_word = all(type(column.values[at]) in (str, bool) or column.values[at] is ABSENT for at in places)
        is_state = bool({"status", "state", "type", "kind"} & set(words(column.name)))
        is_state = is_state or (column.expr[0] == "arg" and set(spelled) <= {"true", "false", text(ABSENT)})
        if column.distance > 0.9 or not is_word or len(set(spelled)) > (len(places) if is_state else len(places) - 2):
            continue
        cases = {}
        for case in dict.fromkeys(spelled):
            own = [value if text(column.values[at]) == case else UNKNOWN for at, value in enumerate(wanted)]
            cases[case] = now_of(explainer.scopes, own) or explainer.computed("", own) or constant_of(own)
        if (
            len(cases) > 1
            and None not in cases.values()
            and not any(clocks.read(e[1]) and spelled.count(c) < 2 for c, e in cases.items() if e and e[0] == "const")
        ):
            if text(ABSENT) in cases and "true" in cases:
                cases.setdefault("false", cases[text(ABSENT)])
            is_exception = len(cases) > 3 and list(cases.values()).count(["absent"]) == len(cases) - 1
            return ["cases", column.expr, cases, ["absent"] if is_exception else ["unknown"]]
    return None


def fill_unseen(
    model: Model, facts: Facts, type_name: str, sets: dict[str, Expr], siblings: list[dict[str, Expr]], shown: set[str]
) -> None:
    """Fields that no example shows left to themselves: as another way of making the type sets them, or else empty."""
    entity_type = model.types[type_name]
    for name, kind in entity_type.fields.items():
        is_kept = name in entity_type.tallies or name in entity_type.inverses
        if name in sets or name in shown or (name in entity_type.derived and not is_kept):
            continue
        shared = (own[name] for own in siblings if name in own)
        expr = next(
            (each for each in shared if not any(p[0] in ("arg", "of", "element") for p in parts_of(each))), None
        )
        if expr := expr or _empty_value(model, facts, type_name, name, kind):
            sets[name] = expr


def _empty_value(model: Model, facts: Facts, type_name: str, name: str, kind: str) -> Expr | None:
    entity_type = model.types[type_name]
    held = [value for each in facts.entities(type_name) for _, value in facts[each].get(name, ())[:1]]
    empties = [each for each in held if is_empty(each) or each is False or (each == 0 and name not in entity_type.key)]
    if name in entity_type.tallies:
        return ["const", 0]
    if kind == "array":
        is_own = name in entity_type.inverses or (name in entity_type.links and len(set(map(text, held))) == len(held))
        return entity_type.when_empty.get(name, ["const", []]) if empties or is_own else None
    if empties:
        usual = Counter(map(text, empties)).most_common(1)[0][0]
        return constant(next(each for each in empties if text(each) == usual))
    if slug := _as_others_have_it(model, facts, type_name, name):
        return slug
    moment = clocks.read(held[0]) if held else None
    is_stamp = any(word.startswith(("creat", "updat", "modif")) for word in words(name))
    return ["now", moment[1]] if moment and is_stamp else None


def spread(transition: Transition, element: Any) -> Transition:
    return replace(transition, scope=msgspec.structs.replace(transition.scope, element=element))
