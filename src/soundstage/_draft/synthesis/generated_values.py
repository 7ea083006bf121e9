"""Values that the application makes up: the time, opaque tokens and serial numbers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.recording.operations import EntityId, Recording
from soundstage._draft.schema.facts import Facts
from soundstage._rules.model import Model
from soundstage._rules.scope import Scope
from soundstage._values import UNKNOWN, Expr, text
from soundstage._wire import clocks, tokens
from soundstage._wire.words import words

# The recorder's clock and the application's differ a little, and a call takes time.
_SLACK = 5
_REVISION = re.compile(r"(\d+)-(\w{8,})")


def generated(scopes: Sequence[Scope], wanted: Sequence[Any]) -> Expr | None:
    return now_of(scopes, wanted) or token_of([each for each in wanted if each is not UNKNOWN])


def now_of(scopes: Sequence[Scope], wanted: Sequence[Any]) -> Expr | None:
    pairs = [
        (scope.now, clocks.read(value)) for scope, value in zip(scopes, wanted, strict=True) if value is not UNKNOWN
    ]
    moments = [(now, moment[0], moment[1]) for now, moment in pairs if moment]
    if not moments or len(moments) < len(pairs):
        return None
    # Some applications drop a fraction's trailing zeros.
    layout = max((each for _, _, each in moments), key=len)
    if layout == clocks.DATE:
        days = {round((then - now // 86400 * 86400) / 86400) for now, then, _ in moments}
        return ["now", layout] if days == {0} else None
    lags = [then - now for now, then, _ in moments]
    later = round(lags[0] / 900) * 900
    if not all(abs(lag - later) < _SLACK + (60 if "hh:mm" in layout and ":ss" not in layout else 0) for lag in lags):
        return None
    return ["now", layout, later] if later else ["now", layout]


def token_of(values: Sequence[Any], others: Sequence[Any] = ()) -> Expr | None:
    """`others` are values of the same field that were not seen being made."""
    if not values or not all(type(each) is str and each for each in values) or len(set(values)) < len(values):
        return None
    samples = [each for each in (*values, *others) if type(each) is str and each]
    if all(map(tokens.decoded, values)) and not all(each.isalnum() and each.islower() for each in values):
        return None
    if any(clocks.read(each) or "://" in each or " " in each for each in values):
        return None
    quoted = [re.fullmatch(r'(W/)?"(.*)"', each) for each in samples]
    if all(quoted):
        inner = tokens.form_of([each[2] for each in quoted if each]) or {"alphabet": "hex", "length": 16}
        return ["join", samples[0][: samples[0].index('"') + 1], ["token", inner], '"']
    form = tokens.form_of([each for each in samples if len(each) == len(values[0])]) or tokens.form_of(list(values))
    if form is None:
        return None
    rises = list(values) == sorted(values) and all(each < values[0] for each in samples[len(values) :])
    if rises and len(values) > 1 and len(samples) > 4:
        form["after"] = max(samples)
    return ["token", form]


def numbered_of(
    model: Model, recording: Recording, facts: Facts, type_name: str, name: str, values: Sequence[Any]
) -> Expr | None:
    """Text around a rising number, such as `INV-0007`. Types that never share a number share the counter."""
    around = "*" if "version" in words(name) else "+"
    parts = [re.fullmatch(rf"(\D{around})(\d{{1,12}})(\D*)", each) if type(each) is str else None for each in values]
    found = [each for each in parts if each]
    numbers = [int(each[2]) for each in found]
    if (
        not found
        or len(found) < len(parts)
        or len({(e[1], e[3]) for e in found}) > 1
        or numbers != sorted(set(numbers))
    ):
        return None
    pattern = re.escape(found[0][1]) + r"(\d+)" + re.escape(found[0][3])
    held = [
        (e[0], at, int(m[1]))
        for e, own_facts in facts.items()
        for at, v in own_facts.get(name, ())
        if (m := re.fullmatch(pattern, text(v)))
    ]
    own, others = ({n for t, _, n in held if (t == type_name) == side} for side in (True, False))
    early = [n for t, at, n in held if at < recording.writes[0].at and (t == type_name or not own & others)]
    if len(own) < 3 or numbers[0] <= max(early, default=0):
        return None
    sequence = f"{type_name}.{name}" if own & others else f"every {name}"
    model.sequences[sequence] = min(model.sequences.get(sequence, numbers[0]), numbers[0])
    serial: Expr = ["serial", sequence]
    return ["join", found[0][1], ["padded", len(found[0][2]), serial] if found[0][2][0] == "0" else serial, found[0][3]]


def global_id_of(model: Model, type_name: str, name: str, values: Sequence[Any]) -> Expr | None:
    """Relay's ids: `Book:7` in base64."""
    parts = [
        re.fullmatch(r"(\D+)(\d{1,12})(\D*)", tokens.decoded(each) or "") if type(each) is str else None
        for each in values
    ]
    found = [each for each in parts if each]
    if not found or len(found) < len(parts) or len({(each[1], each[3]) for each in found}) > 1:
        return None
    sequence, first = f"{type_name}.{name}", min(int(each[2]) for each in found)
    model.sequences[sequence] = min(model.sequences.get(sequence, first), first)
    return ["apply", "base64", ["join", found[0][1], ["serial", sequence], found[0][3]]]


def revision_of(name: str, values: Sequence[Any]) -> Expr | None:
    parts = [_REVISION.fullmatch(each) if type(each) is str else None for each in values]
    form = tokens.form_of([each[2] for each in parts if each]) if parts and all(parts) else None
    return ["revision", name, form] if form else None


def serial_of(
    model: Model, facts: Facts, lifetimes: Lifetimes, name: str, made: Sequence[tuple[EntityId, Any]]
) -> Expr | None:
    """`made` has new entities in the order of their making, each with its value of the field."""
    type_name = made[0][0][0]
    if not all(text(value).isdecimal() and not clocks.read(value) for _, value in made):
        return None
    entity_type = model.types[type_name]
    held = {each: text(facts.latest(each, name, 0)) for each in facts.entities(type_name)}
    numbers = {each: int(value) for each, value in held.items() if value.isdecimal() and len(value) < 19}
    expr: Expr | None = None
    if (
        [name] == entity_type.key
        or name == "id"
        or (len(set(numbers.values())) == len(numbers) > 2 and _rises(made, numbers, lifetimes))
    ):
        given = {int(v) for each in held for _, v in facts[each].get(name, ()) if text(v).isdecimal()}
        steps = {int(v) - max((each for each in given if each < int(v)), default=0) for _, v in made[1:]}
        is_regular = len(made) > 2 and len(steps) == 1 and 1 < min(steps) <= 100
        expr = ["serial", f"{type_name}.{name}", *(steps if is_regular else ())]
    parents = [each for each, link in entity_type.links.items() if not link.many] + entity_type.key[:-1]
    for parent in parents if expr is None else ():
        groups = {each: text(facts.latest(each, parent, 0)) for each in numbers}
        if len({(groups[each], number) for each, number in numbers.items()}) == len(numbers) > 1:
            own = [
                _place(lifetimes, each, value, {e: n for e, n in numbers.items() if groups[e] == groups.get(each)})
                for each, value in made
            ]
            if all(own) and min(numbers.values()) <= 1:
                expr = ["next", name, parent, min(numbers.values())]
                break
    return ["apply", "text", expr] if expr and type(made[0][1]) is str else expr


def _rises(made: Sequence[tuple[EntityId, Any]], numbers: dict[EntityId, int], lifetimes: Lifetimes) -> bool:
    return all(_place(lifetimes, entity, value, numbers) for entity, value in made)


def _place(lifetimes: Lifetimes, entity: EntityId, value: Any, siblings: dict[EntityId, int]) -> bool:
    """Whether it comes right after those that were there before it."""
    born = {each: next((at for at, is_creation in lifetimes.get(each, ()) if is_creation), -1) for each in siblings}
    earlier = [number for each, number in siblings.items() if born[each] < born.get(entity, 0)]
    return 0 < int(value) - max(earlier, default=int(value) - 1) <= 2 or (
        born.get(entity, 0) in born.values() and sum(b == born.get(entity) for b in born.values()) > 1
    )
