"""The changes to an existing entity that no argument spells out: clocks, counters, states and lists."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.invariants.derived_fields import is_circular
from soundstage._draft.recording.operations import Recording
from soundstage._draft.schema.facts import Facts
from soundstage._draft.synthesis.candidates import argument_columns, entity_columns, found_columns
from soundstage._draft.synthesis.generated_values import now_of, numbered_of, revision_of, token_of
from soundstage._draft.synthesis.search import Explainer, constant_of, gives, known
from soundstage._draft.writes.assignments import closeness
from soundstage._draft.writes.defaults import is_timing, link_default
from soundstage._draft.writes.transitions import Transition, is_memorised, scopes_of, wanted_of
from soundstage._rules.expressions import evaluate, parts_of
from soundstage._rules.model import Effect, Model
from soundstage._values import UNKNOWN, Expr, is_empty, is_number, listed, same, text
from soundstage._wire import clocks
from soundstage._wire.words import words


def find_changes(
    model: Model,
    recording: Recording,
    facts: Facts,
    lifetimes: Lifetimes,
    transitions: Sequence[Transition],
    effect: Effect,
    *,
    is_main: bool,
) -> None:
    entity_type = model.types[effect.type]
    for name in entity_type.fields:
        free = [
            t for t in transitions if not any(name in fs and a in t.scope.arguments for a, fs in effect.takes.items())
        ]
        moved = [
            transition
            for transition in free
            if transition.has_changed(name) and not _follows(model, lifetimes, transition, name)
        ]
        if name in entity_type.inverses and any(transition.has_changed(name) for transition in free):
            # Said outright, since the other side's list may be unknown.
            rules = (each for each in _relative(model, name, free) if each[2][0] == "of")
            for rule in [each for each in rules if _fits(each, free, wanted_of(free, name))]:
                effect.sets[name] = rule
        is_stamp = is_main and is_change_stamp(name) and name not in entity_type.derived
        # `password_changed_at` beside `updated_at` is about one field, so it must be seen to move.
        is_stamp = is_stamp and not any(
            is_change_stamp(each) and len(words(each)) < len(words(name)) for each in entity_type.fields
        )
        is_stamp = is_stamp and not (free and all(_stood_still(transition, name) for transition in free))
        if is_stamp and (stamp := now_of(scopes_of(free), wanted_of(free, name))):
            effect.sets[name] = stamp
        elif (
            moved
            and not is_timing(name)
            and ((effect.type, name) not in facts.volatile or (len(moved) > 2 and 2 * len(moved) > len(free)))
        ):
            _explain(model, recording, facts, lifetimes, effect, name, free, moved)


def is_change_stamp(name: str) -> bool:
    return any(word.startswith(("updat", "modif", "chang", "edited")) for word in words(name))


def _stood_still(transition: Transition, name: str) -> bool:
    """Whether a clock kept its value, though it is fine enough to have shown this write."""
    moment = clocks.read(transition.after.get(name))
    is_kept = moment is not None and same(transition.after[name], (transition.before or {}).get(name))
    return is_kept and moment is not None and (moment[0] % 1 != 0 or transition.step.seen.now - moment[0] > 2)


def is_version(name: str) -> bool:
    return bool({"version", "etag", "rev", "revision"} & set(words(name)))


def _follows(model: Model, lifetimes: Lifetimes, transition: Transition, name: str) -> bool:
    """Whether an invariant of the type accounts for the change."""
    entity_type = model.types[transition.entity[0]]
    if name in entity_type.derived or name in entity_type.tallies or name in entity_type.inverses:
        return True
    if any(name in rules and state in transition.moved for state, rules in entity_type.reactions.items()):
        return True
    link, at = entity_type.links.get(name), transition.step.seen.at
    if link is None:
        return False
    gone = set(map(text, listed((transition.before or {}).get(name)))) - set(map(text, listed(transition.after[name])))
    is_renamed = (
        link.by is not None
        and any(each[0] == link.type for each in transition.step.found.values())
        and transition.step.target != transition.entity
    )
    return is_renamed or (bool(gone) and all((at, False) in lifetimes.get((link.type, key), ()) for key in gone))


def _explain(
    model: Model,
    recording: Recording,
    facts: Facts,
    lifetimes: Lifetimes,
    effect: Effect,
    name: str,
    free: list[Transition],
    moved: list[Transition],
) -> None:
    shared = [a for a in moved[0].scope.arguments if a[:1] != "{" and all(a in t.scope.arguments for t in moved)]
    expr = _rule(model, recording, facts, lifetimes, name, free)
    needs = [part[1] for part in parts_of(expr) if part[0] == "arg" and part[1][0] != "{"] if expr else []
    steady = [a for a in needs if all(a in t.scope.arguments for t in free)]
    if expr and (steady or not needs):
        (effect.takes.setdefault(steady[0], {}) if needs else effect.sets)[name] = expr
        return
    causes = _likely_causes(effect, name, free, shared, needs)
    for argument in causes:
        own = [transition for transition in free if argument in transition.scope.arguments]
        if expr := _rule(model, recording, facts, lifetimes, name, own) or _by_value(argument, name, own):
            effect.takes.setdefault(argument, {})[name] = expr
            return
    if (
        stamp := now_of(scopes_of(moved), wanted_of(moved, name))
        or (_rule(model, recording, facts, lifetimes, name, moved) if is_version(name) else None)
        or _renewed(name, moved)
    ):
        effect.sets[name] = stamp
        return
    # Forgetting is for a change that the write usually makes. A rare one was more likely another write's doing.
    for cause in [*causes, None]:
        own = [t for t in free if name in t.after and (cause is None or cause in t.scope.arguments)]
        if 2 * len(moved) > len(own):
            (effect.takes.setdefault(cause, {}) if cause else effect.sets)[name] = ["unknown"]
            return


def _likely_causes(effect: Effect, name: str, free: list[Transition], shared: list[str], needs: list[str]) -> list[str]:
    # Otherwise it happens only when some argument is sent.
    causes = [a for a in shared if any(a not in t.scope.arguments for t in free) and not is_version(name)] or needs
    causes = [a for a in causes if not any(a.startswith(other + ".") for other in effect.takes)]
    causes.sort(
        key=lambda a: (-closeness(a, name), a not in needs, sum(a in t.scope.arguments for t in free), -a.count("."))
    )
    return causes


def _rule(
    model: Model, recording: Recording, facts: Facts, lifetimes: Lifetimes, name: str, transitions: Sequence[Transition]
) -> Expr | None:
    scopes, wanted = scopes_of(transitions), wanted_of(transitions, name)
    link = model.types[transitions[0].entity[0]].links.get(name)
    changed = [transition.after[name] for transition in transitions if transition.has_changed(name)]
    if is_version(name) and gives(bumped := ["apply", "bumped", ["old", name]], scopes, wanted):
        return bumped
    if expr := now_of(scopes, wanted) or (
        numbered_of(model, recording, facts, transitions[0].entity[0], name, changed) if is_version(name) else None
    ):
        return expr
    for expr in _relative(model, name, transitions):
        if _fits(expr, transitions, wanted):
            return expr
    if link and (expr := link_default(model, facts, lifetimes, transitions, name, wanted)):
        return expr
    entities = [scope.entity for scope in scopes]
    columns = argument_columns(scopes) + found_columns(scopes, distance=2)
    type_name = transitions[0].entity[0]
    columns += [
        each
        for each in entity_columns(scopes, entities, ["field"], distance=0.2)
        if not is_circular(model, type_name, name, each.expr)
    ]
    own = [["of", found] for found, entity in scopes[0].found.items() if entity[:2] == transitions[0].entity]
    columns = [each for each in columns if each.expr[:2] not in own]
    expr = Explainer(scopes, columns).explain(name, wanted) if link is None else constant_of(wanted)
    if expr and is_memorised(expr, transitions, name):
        return None
    if (
        expr
        and expr[0] == "const"
        and len(known(wanted)) == 1
        and not _is_a_state(facts, transitions[0], name, expr[1])
    ):
        return _renewed(name, transitions)
    return expr or _renewed(name, transitions)


def _is_a_state(facts: Facts, transition: Transition, name: str, value: Any) -> bool:
    """Whether one example is enough to say that a write always sets this value."""
    if is_empty(value) or type(value) is bool or (type(value) is str and value.replace("_", "").isalpha()):
        return True
    held = [text(facts.latest(each, name, 0)) for each in facts.entities(transition.entity[0])]
    return len(set(held)) <= 4 and not clocks.read(value)


def _renewed(name: str, transitions: Sequence[Transition]) -> Expr | None:
    values = known(wanted_of(transitions, name))
    if name == "id" and all(type(each) is int for each in values):
        return ["serial", f"{transitions[0].entity[0]}.{name}"]
    return revision_of(name, values) or token_of(
        values, [t.before[name] for t in transitions if t.before and name in t.before]
    )


def _fits(expr: Expr, transitions: Sequence[Transition], wanted: list[Any]) -> bool:
    if expr[0] not in ("with", "without"):
        return gives(expr, scopes_of(transitions), wanted)
    verdicts = []
    for transition, value in zip(transitions, wanted, strict=True):
        got = UNKNOWN if value is UNKNOWN else evaluate(transition.scope, expr)
        if got is not UNKNOWN:
            verdicts.append(sorted(map(text, got)) == sorted(map(text, listed(value))))
        elif value is not UNKNOWN and expr[0] == "with":
            verdicts.append(all(each in listed(value) for each in listed(evaluate(transition.scope, expr[2]))))
    return bool(verdicts) and all(verdicts)


def _relative(model: Model, name: str, transitions: Sequence[Transition]) -> Iterator[Expr]:
    """Rules that build on the value before."""
    old: Expr = ["old", name]
    pairs = [
        (t.before.get(name, UNKNOWN), t.after[name], t)
        for t in transitions
        if t.before is not None and t.has_changed(name)
    ]
    if not pairs:
        return
    was, now, transition = pairs[0]
    is_code = bool({"status", "state", "type"} & set(words(name))) or name in model.types[transition.entity[0]].links
    is_step = is_number(was) and is_number(now) and abs(now - was) == 1 and not is_code
    if is_step and (len({text(each[1]) for each in pairs}) > 1 or (len(pairs) == 1 and now)):
        yield ["add", old, ["const", now - was]]
    if type(now) is bool and {each[1] for each in pairs} == {True, False} and not transition.step.seen.call.body:
        yield ["apply", "not", old]
    if isinstance(was, dict) and isinstance(now, dict):
        yield from _member_rules(name, pairs)
    if isinstance(was, list) or isinstance(now, list):
        yield from _list_rules(model, name, pairs)


def _member_rules(name: str, pairs: list[tuple[Any, Any, Transition]]) -> Iterator[Expr]:
    """Some members of an object change, and the others stay."""
    was, now, _ = pairs[0]
    scopes = scopes_of([transition for _, _, transition in pairs])
    explainer = Explainer(scopes, argument_columns(scopes), 0.4)
    members = {
        member: explainer.explain(
            member, [e.get(member, UNKNOWN) if isinstance(e, dict) else UNKNOWN for _, e, _ in pairs]
        )
        for member in now
        if not same(was.get(member), now[member])
    }
    if len(members) < len(now) and all(each and each[0] != "const" for each in members.values()):
        yield ["merge", ["old", name], ["object", members]]


def _list_rules(model: Model, name: str, pairs: list[tuple[Any, Any, Transition]]) -> Iterator[Expr]:
    old: Expr = ["old", name]
    transitions = [transition for _, _, transition in pairs]
    scopes, link = scopes_of(transitions), model.types[transitions[0].entity[0]].links.get(name)
    for found, entity in scopes[0].found.items() if link else ():
        if link and entity.type == link.type and entity[:2] != transitions[0].entity:
            yield from ([how, old, ["of", found, *([link.by] if link.by else [])]] for how in ("with", "without"))
    added = [[each for each in listed(now) if each not in listed(was)] for was, now, _ in pairs]
    removed = [[each for each in listed(was) if each not in listed(now)] for was, now, _ in pairs]
    for how, parts in (("with", added), ("without", removed)):
        elements = [own[0] if len(own) == 1 else UNKNOWN for own in parts]
        if not known(elements):
            continue
        first = known(elements)[0]
        by = list(first)[:1] if isinstance(first, dict) else []
        if how == "without" and by:
            elements = [each if each is UNKNOWN else each.get(by[0]) for each in elements]
        columns = argument_columns(scopes) + found_columns(scopes, distance=1.5)
        part = Explainer(scopes, columns, 0.4).explain(by[0] if by else name, elements, generates=True)
        if part and (part[0] != "const" or link) and (link or (how, part[0]) != ("without", "join")):
            yield from ([how, old, ["list", part], *each] for each in ([by, []] if by else [[]]))


def _by_value(argument: str, name: str, transitions: Sequence[Transition]) -> Expr | None:
    """Such as a time of publishing, which only one value of a status sets."""
    groups: dict[str, list[Transition]] = {}
    for transition in transitions:
        groups.setdefault(text(transition.scope.arguments[argument]), []).append(transition)
    if not all(len(case) < 20 and " " not in case and (len(case) < 2 or not case[-1].isdigit()) for case in groups):
        return None
    cases = {}
    for case, own in groups.items():
        wanted = wanted_of(own, name)
        is_kept = all(same((t.before or {}).get(name), t.after[name]) for t in own if name in t.after)
        cases[case] = ["old", name] if is_kept else now_of(scopes_of(own), wanted) or constant_of(wanted)
    return None if None in cases.values() else ["cases", ["arg", argument], cases, ["unknown"]]
