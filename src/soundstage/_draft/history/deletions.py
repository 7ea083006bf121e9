"""Which writes deleted an entity or gave it another key, and what became of those that linked to it."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

from soundstage._draft.failures import contained
from soundstage._draft.history.creations import deletes
from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.history.locators import ends_with_subject
from soundstage._draft.history.relations import APPLICATION, ends_of
from soundstage._draft.recording.operations import EntityId, RecordedOperation, Recording, Step
from soundstage._draft.recording.routes import route_of
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.findings import Schema
from soundstage._draft.schema.links import ValueIndex, is_natural_key
from soundstage._rules.model import Link, Model
from soundstage._values import ABSENT, is_empty, is_scalar, listed, text
from soundstage._wire.words import stem


def find_renames(model: Model, recording: Recording, facts: Facts, lifetimes: Lifetimes, values: ValueIndex) -> None:
    """An entity that is keyed by its name keeps its first key for good."""
    for seen in recording.writes:
        for step in seen.steps:
            old = step.target
            key = model.types[old[0]].key if old else []
            if not old or step.kind != "update" or deletes(seen.op) or not is_natural_key(key[-1]):
                continue
            if facts.last_shown(old) > seen.at:
                continue
            for spelled in sorted({text(each) for each in step.arguments.values() if is_scalar(each)}):
                for other in values.holders[old[0]][key[-1]].get(spelled, ()):
                    new = (old[0], other)
                    if new != old and new in facts and not lifetimes.get(new) and facts.first_shown(new) >= seen.at:
                        _merge(model, recording, facts, new, old)
                        _merge_dependents(model, recording, facts, new, old)


def _merge_dependents(model: Model, recording: Recording, facts: Facts, new: EntityId, old: EntityId) -> None:
    for type_name, entity_type in model.types.items():
        link = entity_type.links.get(entity_type.key[0])
        for _, key in facts.entities(type_name) if link and link.type == old[0] else ():
            former = (type_name, old[1] + key.removeprefix(new[1]))
            if key.startswith(new[1] + "/") and former in facts:
                _merge(model, recording, facts, (type_name, key), former)


def _merge(model: Model, recording: Recording, facts: Facts, new: EntityId, old: EntityId) -> None:
    for name, history in facts.pop(new).items():
        for at, value in history:
            facts.note(old, name, at, value)
    for seen in recording.calls:
        seen.shown = [old if each == new else each for each in seen.shown]
        for step in seen.steps:
            step.found.update({name: old for name, each in step.found.items() if each == new})
            step.target = old if step.target == new else step.target
    for holder, own_facts in facts.items():
        for name, link in model.types[holder[0]].links.items():
            if link.type == old[0] and link.by is None and name in own_facts:
                own_facts[name] = [(at, _respelled(value, new[1], old[1])) for at, value in own_facts[name]]


def _respelled(value: Any, new: str, old: str) -> Any:
    return [_respelled(each, new, old) for each in value] if isinstance(value, list) else old if value == new else value


def find_deletions(model: Model, recording: Recording, schema: Schema, facts: Facts, lifetimes: Lifetimes) -> None:
    for op in recording.ops:
        if op.writes and deletes(op) and op.operation.locate and not op.filters_as:
            with contained(op):
                _find_for(recording, schema, facts, lifetimes, op)
    for events in lifetimes.values():
        events.sort()
    with contained("what deletions do to links"):
        _follow_links(model, recording, schema, facts, lifetimes)


def _find_for(recording: Recording, schema: Schema, facts: Facts, lifetimes: Lifetimes, op: RecordedOperation) -> None:
    if not ends_with_subject(op) and route_of(op)[-1:] == ("{}",):
        return
    if op.relation and op.relation.listed_in and not _is_made_below(recording, op, op.operation.locate[-1].type):
        return
    steps = [step for seen in op.examples for step in seen.steps if step.target and step.target[0] != APPLICATION]
    verdicts = {step: _is_gone(recording, facts, lifetimes, step) for step in steps}
    groups: dict[str, list[Step]] = defaultdict(list)
    located = {name for locate in op.operation.locate for each in locate.by for name in each.values()}
    for step in steps:
        options = {
            name: text(v)
            for name, v in step.arguments.items()
            if (name not in located and type(v) is bool) or (name in step.seen.call.query and name not in located)
        }
        groups[text(sorted(options))].append(step)
    for own in groups.values():
        known = {verdicts[step] for step in own}
        usual = True in known or (False not in known and _names_its_target(schema, op))
        for step in own:
            if step.target and (usual if verdicts[step] is None else verdicts[step]):
                step.kind = "delete"
                lifetimes[step.target].append((step.seen.at, False))


def _names_its_target(schema: Schema, op: RecordedOperation) -> bool:
    """`deleteTag` of a run does not delete the run, and nor does DELETE /runs/1/tags."""
    last = op.operation.locate[-1]
    if route_of(op)[-1:] == ("{}",):
        return True
    own = {stem(noun) for noun in (last.type, *schema.nouns[last.type][:3])}
    return (op.operation.method != "DELETE" or "{" not in op.operation.template) and (
        not op.nouns or stem(op.nouns[0]) in own
    )


def _is_made_below(recording: Recording, op: RecordedOperation, type_name: str) -> bool:
    return any(other.creates == type_name and route_of(other) == route_of(op)[:-1] for other in recording.ops)


def _is_gone(recording: Recording, facts: Facts, lifetimes: Lifetimes, step: Step) -> bool | None:
    entity, at = step.target or ("", ""), step.seen.at
    reborn = min((when for when, born in lifetimes.get(entity, ()) if born and when > at), default=len(recording.calls))
    if any(entity in recording.calls[when].shown for when in facts.shown_at(entity) if at < when < reborn):
        return False
    for seen in recording.calls[at + 1 : reborn]:
        asks = entity in seen.found.values() and (not seen.op.writes or seen.ok)
        if asks and (
            seen.ok or len(seen.found) == len(seen.op.operation.locate) == len(step.found) or seen.op.position
        ):
            return not seen.ok
    return False if any(at < when < reborn for when in facts.shown_at(entity)) else None


def _follow_links(model: Model, recording: Recording, schema: Schema, facts: Facts, lifetimes: Lifetimes) -> None:
    deletions = sorted((at, entity) for entity, events in lifetimes.items() for at, born in events if not born)
    evidence: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    ever = _ever_holding(model, facts) if deletions else {}
    for at, dead in deletions[:300]:
        for holder, name in _holders(model, facts, lifetimes, dead, at, ever):
            evidence[holder[0], name][_fate(model, recording, facts, holder, name, dead, at)] += 1
    keeps = any(counts["keep"] for counts in evidence.values())
    cascades = any(counts["cascade"] for counts in evidence.values())
    for type_name, entity_type in model.types.items():
        for name, link in entity_type.links.items():
            _choose_policy(schema, facts, type_name, name, link, evidence[type_name, name], keeps)
            if (
                keeps
                and not cascades
                and link.on_delete == "cascade"
                and name[0] != "$"
                and not _is_embedded(schema, type_name, name)
            ):
                link.on_delete = "keep"
    for at, dead in deletions:
        for holder, name in _holders(model, facts, lifetimes, dead, at, ever):
            if (
                model.types[holder[0]].links[name].on_delete == "cascade"
                and not _lives_on(recording, facts, holder, at)
                and (at, False) not in lifetimes[holder]
            ):
                lifetimes[holder].append((at, False))
                lifetimes[holder].sort()
                deletions.append((at, holder))


def _ever_holding(model: Model, facts: Facts) -> dict[tuple[str, EntityId], dict[EntityId, None]]:
    """For a type and an entity, those of the type that at some time had a link to it by its key."""
    ever: dict[tuple[str, EntityId], dict[EntityId, None]] = defaultdict(dict)
    for holder, own_facts in facts.items():
        for name, link in model.types[holder[0]].links.items() if holder[0] in model.types else ():
            for key in sorted({text(each) for _, value in own_facts.get(name, ()) for each in listed(value)}):
                ever[holder[0], (link.type, key)][holder] = None
    return ever


def _holders(
    model: Model,
    facts: Facts,
    lifetimes: Lifetimes,
    dead: EntityId,
    at: int,
    ever: dict[tuple[str, EntityId], dict[EntityId, None]],
) -> list[tuple[EntityId, str]]:
    found = []
    for type_name, entity_type in model.types.items():
        names = [name for name, link in entity_type.links.items() if link.type == dead[0]]
        by_key = all(entity_type.links[name].by is None for name in names)
        for holder in ever.get((type_name, dead), ()) if by_key else facts.entities(type_name):
            past = [born for when, born in lifetimes.get(holder, ()) if when < at]
            future = [born for when, born in lifetimes.get(holder, ()) if when >= at]
            if holder != dead and past[-1:] != [False] and future[:1] != [True]:
                found += [
                    (holder, name) for name in names if dead in (ends_of(model, facts, holder, name, at - 1) or ())
                ]
    return found


def _lives_on(recording: Recording, facts: Facts, entity: EntityId, at: int) -> bool:
    return facts.last_shown(entity) > at or any(
        seen.ok and entity in seen.found.values() for seen in recording.calls[at + 1 :]
    )


def _fate(
    model: Model, recording: Recording, facts: Facts, holder: EntityId, name: str, dead: EntityId, at: int
) -> str:
    later = next((when for when, _ in facts[holder][name] if when > at), None)
    if later is not None:
        return "keep" if dead in (ends_of(model, facts, holder, name, later) or ()) else "clear"
    if _lives_on(recording, facts, holder, at):
        return "survives"
    return "cascade" if any(not s.ok and holder in s.found.values() for s in recording.calls[at:]) else "unseen"


def _choose_policy(
    schema: Schema, facts: Facts, type_name: str, name: str, link: Link, seen: Counter[str], keeps: bool
) -> None:
    held = [value for entity in facts.entities(type_name) for _, value in facts[entity].get(name, ())]
    empties = Counter(text(each) for each in held if is_empty(each) or each in (0, "0"))
    cleared = next((each for each in held if empties and text(each) == empties.most_common(1)[0][0]), None)
    link.cleared = [] if link.many else ["absent"] if cleared is ABSENT else ["const", cleared]
    shown = max(("keep", "clear", "cascade"), key=lambda fate: seen[fate])
    if seen[shown]:
        link.on_delete = shown  # type: ignore[assignment]
    elif link.many or empties or seen["survives"]:
        link.on_delete = (
            "keep" if (keeps or not (link.many or empties)) and not _is_embedded(schema, type_name, name) else "clear"
        )
    else:
        link.on_delete = "cascade"


def _is_embedded(schema: Schema, type_name: str, name: str) -> bool:
    return any(
        position.holder and position.holder.type == type_name and position.name == name for position in schema.positions
    )
