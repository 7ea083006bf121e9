"""Lists that mirror a link, the order that lists are kept in, and clocks that follow a state."""

from __future__ import annotations

import itertools
from collections import defaultdict
from typing import Any

from soundstage._draft.failures import contained
from soundstage._draft.history.timeline import Timeline
from soundstage._draft.invariants.derived_fields import is_circular, versions
from soundstage._draft.recording.operations import EntityId, Recording
from soundstage._draft.schema.facts import Facts
from soundstage._draft.synthesis.search import constant
from soundstage._draft.synthesis.sort_keys import order_of
from soundstage._rules.expressions import link_value, linked
from soundstage._rules.model import Inverse, Model
from soundstage._rules.scope import Scope
from soundstage._values import Expr, is_empty, listed, text
from soundstage._wire import clocks
from soundstage._wire.words import affinity, words


def find_inverses(model: Model, recording: Recording, facts: Facts, timeline: Timeline) -> None:
    for type_name, entity_type in model.types.items():
        for name, kind in entity_type.fields.items():
            with contained(f"the list {name} of {type_name}"):
                shown = _shown(facts, type_name, name) if kind == "array" else []
                empties = [value for _, _, value in shown if is_empty(value)]
                if empties and [] not in empties:
                    entity_type.when_empty[name] = constant(empties[0])
                if shown and name in entity_type.links and name not in entity_type.derived:
                    _find_order(model, recording, facts, timeline, type_name, name, shown)
                    _find_inverse(model, timeline, type_name, name, shown)
        with contained(f"the clocks of {type_name}"):
            _find_reactions(model, facts, timeline, type_name)


def _shown(facts: Facts, type_name: str, name: str) -> list[tuple[EntityId, int, Any]]:
    found = [(e, at, value) for e in facts.entities(type_name) for at, value in facts[e].get(name, ())]
    return list({(entity, text(value)): (entity, at, value) for entity, at, value in found}.values())[:120]


def _find_order(
    model: Model,
    recording: Recording,
    facts: Facts,
    timeline: Timeline,
    type_name: str,
    name: str,
    shown: list[tuple[EntityId, int, Any]],
) -> None:
    link = model.types[type_name].links[name]
    runs = [
        (Scope(timeline.at(at)), [end for each in listed(value) if (end := linked(timeline.at(at), link, each))])
        for _, at, value in shown
    ]
    sent = [
        [text(each) for each in v]
        for s in recording.writes
        for v in s.arguments.values()
        if isinstance(v, list) and len(v) > 1
    ]
    as_sent = [run for _, run in runs if [each.key for each in run] in sent]
    distinct = {tuple(each.key for each in run) for _, run in runs if len(run) > 1}
    if len(distinct) - len(as_sent) >= 2 or sum(map(len, distinct)) > 8:
        link.order = order_of(model, facts, link.type, runs, whole=True)


def _find_inverse(
    model: Model, timeline: Timeline, type_name: str, name: str, shown: list[tuple[EntityId, int, Any]]
) -> None:
    entity_type = model.types[type_name]
    link, scores = entity_type.links[name], {}
    child_type = model.types[link.type]
    for via, back in child_type.links.items():
        is_copy = via in child_type.derived and child_type.derived[via][0] != "children"
        if back.type != type_name or is_copy or (link.type == type_name and via == name):
            continue
        right = wrong = 0
        for entity, at, value in shown:
            # The answer to a deletion shows the entity as it was.
            place = at if timeline.entity(entity, at) else at - 1
            parent, rows = timeline.entity(entity, place), timeline.at(place)
            pointing = set(rows.having(link.type, via, text(link_value(rows, parent, back.by)))) if parent else set()
            ends = [end for each in listed(value) if parent and (end := linked(rows, link, each))]
            held = {end.key for end in ends if via in end.row}
            right, wrong = right + len(held & pointing), wrong + len(held ^ pointing)
        if right > 4 * wrong:
            scores[via] = right - wrong
    if not scores:
        return
    via = max(scores, key=lambda each: scores[each])
    newest_first = bool(link.order) and link.order[0].descending
    entity_type.inverses[name] = Inverse(link.type, via, newest_first)
    rule: Expr = ["children", link.type, via, *([True] if newest_first else [])]
    if not is_circular(model, type_name, name, rule):
        entity_type.derived[name] = (
            ["or", rule, entity_type.when_empty[name]] if name in entity_type.when_empty else rule
        )


def _find_reactions(model: Model, facts: Facts, timeline: Timeline, type_name: str) -> None:
    """Such as `closed_at`, which is set while the state is closed and empty while it is not."""
    entity_type = model.types[type_name]
    rows = [fields for _, _, fields in itertools.islice(versions(facts, timeline, type_name), 400)]
    for name in entity_type.fields:
        values = [row[name] for row in rows if name in row]
        moments = [moment for each in values if (moment := clocks.read(each))]
        empties = [each for each in values if is_empty(each)]
        if not moments or not empties or len(moments) + len(empties) < len(values) or name in entity_type.derived:
            continue
        options = []
        for state, kind in entity_type.fields.items():
            cases: dict[str, set[bool]] = defaultdict(set)
            for row in rows if kind in ("string", "boolean") or state in entity_type.links else ():
                if state in row and name in row and not isinstance(row[state], list):
                    cases[text(row[state])].add(is_empty(row[name]))
            said = max((affinity("".join(words(name)[:1]), each[:20]) for each in (*cases, *words(state))), default=0)
            said = said if said >= 0.7 else 0.5 * bool(set(words(state)) & {"state", "status"})
            if (
                said
                and state != name
                and state not in entity_type.derived
                and 1 < len(cases) <= 8
                and all(len(e) == 1 for e in cases.values())
            ):
                options.append((said, state, cases))
        if options:
            _, state, cases = max(options, key=lambda option: option[0])
            stamp: Expr = ["or", ["old", name], ["now", moments[0][1]]]
            rules = {case: constant(empties[0]) if True in own else stamp for case, own in cases.items()}
            entity_type.reactions.setdefault(state, {})[name] = [
                "cases",
                ["field", state],
                rules,
                constant(empties[0]) if list(rules.values()).count(stamp) == 1 else ["unknown"],
            ]
