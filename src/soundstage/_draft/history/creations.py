"""Which entity each write made, also where its answer is only a receipt."""

from __future__ import annotations

import bisect
import re
from collections import Counter, defaultdict
from typing import Any

from soundstage._draft.failures import contained
from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.history.locators import ends_with_subject, is_about_one, says_create, shown_by
from soundstage._draft.recording.credentials import is_sign_in
from soundstage._draft.recording.operations import EntityId, RecordedCall, RecordedOperation, Recording, Step
from soundstage._draft.recording.routes import route_of
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.findings import Schema
from soundstage._draft.schema.links import ValueIndex, noun_affinity
from soundstage._rules.model import Model
from soundstage._values import is_scalar, leaves, listed, text
from soundstage._wire import clocks, conventions, tokens
from soundstage._wire.arguments import BODY
from soundstage._wire.words import ID_WORDS, affinity, folded, last_part, words

_MADE = re.compile("creat|enqueued|inserted", re.I)


def deletes(op: RecordedOperation) -> bool:
    return op.operation.method == "DELETE" or bool(op.verbs & conventions.DELETE_VERBS)


def find_creations(model: Model, recording: Recording, schema: Schema, facts: Facts, values: ValueIndex) -> Lifetimes:
    lifetimes: Lifetimes = defaultdict(list)
    _CreationFinder(model, recording, schema, facts, lifetimes, values).find()
    return lifetimes


class _CreationFinder:
    def __init__(
        self, model: Model, recording: Recording, schema: Schema, facts: Facts, lifetimes: Lifetimes, values: ValueIndex
    ) -> None:
        self._model, self._recording, self._schema, self._facts, self._lifetimes = (
            model,
            recording,
            schema,
            facts,
            lifetimes,
        )
        self._values = values
        self._shown_at = {entity: facts.shown_at(entity) for entity in facts}
        self._deleted: dict[EntityId, list[int]] = defaultdict(list)
        self._claimed: set[tuple[EntityId, int]] = set()
        for seen in recording.writes:
            for step in seen.steps:
                step.target = next(reversed(step.found.values()), None)
                if step.target and deletes(seen.op) and not seen.op.filters_as:
                    self._deleted[step.target].append(seen.at)

    def find(self) -> None:
        ops = [op for op in self._recording.ops if op.writes and not (deletes(op) or op.filters_as or _signs_in(op))]
        # Answers that show the entity are surest, so they claim theirs first.
        for op in sorted(ops, key=lambda each: (each.position is None, not says_create(each))):
            with contained(op):
                self._find_for(op)

    def _find_for(self, op: RecordedOperation) -> None:
        steps = [step for seen in op.examples for step in seen.steps]
        found = {step: entity for step in steps if (entity := self._born_at(step))}
        if not found:
            return self._from_receipts(op, steps, self._type_named(op))
        type_name = Counter(entity[0] for entity in found.values()).most_common(1)[0][0]
        is_upsert = any(each.type == type_name for each in op.operation.locate[-1:]) and any(
            entity in step.found.values() for step, entity in found.items()
        )
        if not (is_upsert or says_create(op)) and 2 * len(found) <= len(steps):
            return None
        op.creates = type_name
        for step, entity in found.items():
            if entity[0] == type_name and self._is_new(entity, step.seen.at):
                self._claim(step, entity)
        if is_upsert:
            op.operation.locate[-1].optional = True
            return None
        self._drop_named_parent(op)
        return self._from_receipts(op, [step for step in steps if step.kind != "create"], type_name)

    def _drop_named_parent(self, op: RecordedOperation) -> None:
        """What a create names in its body is a link like any other, and no subject of the call."""
        for locate in [
            each for each in op.operation.locate if each.by and not any(n[:1] == "{" for n in each.by[0].values())
        ]:
            if locate.type != op.creates and not op.verbs & {"copy", "clone", "duplicate"}:
                op.operation.locate.remove(locate)
                for step in (step for seen in op.calls for step in seen.steps):
                    step.found.pop(locate.name, None)

    def _born_at(self, step: Step) -> EntityId | None:
        op, at = step.seen.op, step.seen.at
        shown = shown_by(step) if is_about_one(op) else None
        if step.target and self._is_new(step.target, at) and self._may_put(step, step.target):
            return step.target
        if shown and shown not in step.found.values():
            is_renamed = step.target and step.target[0] == shown[0] and not says_create(op)
            is_renamed = is_renamed and not any(when > at for when in self._shown_at.get(step.target or shown, ()))
            return shown if self._is_new(shown, at) and not is_renamed else None
        if (route_of(op)[-1:] == ("{}",) and (step.seen.status, op.operation.method) != (201, "POST")) or (
            op.operation.method != "POST" and not says_create(op)
        ):
            return None
        scores = self._resemblances(step)
        best = max(scores, key=lambda entity: (scores[entity], -self._first_after(entity, at)), default=None)
        return best if best and scores[best] >= (2 if says_create(op) or not step.target else 3.5) else None

    def _may_put(self, step: Step, entity: EntityId) -> bool:
        """Whether a call that names an entity not seen before makes it."""
        op = step.seen.op
        if op.operation.method not in ("PUT", "POST") or (not ends_with_subject(op) and "upsert" not in op.verbs):
            return False
        if list(step.seen.call.body) == [BODY]:
            return False  # A list of things to add to it.
        if len(op.operation.locate) > 1 and not step.seen.call.body and step.seen.status != 201:
            return False
        has_maker = any(other.creates == entity[0] and other is not op for other in self._recording.ops)
        missed = any(not s.ok and entity in s.found.values() for s in self._recording.calls[: step.seen.at])
        is_chosen = op.operation.method == "PUT" and not entity[1].isdigit() and not tokens.looks_random(entity[1])
        return step.seen.status == 201 or missed or (is_chosen and not has_maker)

    def _resemblances(self, step: Step) -> dict[EntityId, float]:
        """Entities first seen after this call, by how much of what it sent and answered they hold."""
        seen = step.seen
        sent = [(last_part(name), text(value)) for name, value in step.arguments.items() if is_scalar(value)]
        receipt = {text(value) for value in _receipt(seen)} - {spelled for _, spelled in sent}
        scores: dict[EntityId, float] = defaultdict(float)
        for type_name, fields in self._values.holders.items():
            about = self._aboutness(seen.op, type_name)
            own: dict[str, dict[str, float]] = defaultdict(dict)
            for field, holders in fields.items():
                for name, spelled in sent:
                    keys = holders.get(spelled, ())
                    telling = len(spelled) > 2 and not spelled.isdigit() and len(keys) < 4 and name[:1] != "{"
                    weight = (0.7 + affinity(name, last_part(field))) if telling else 0.4 * affinity(name, field)
                    for key in keys if weight and len(keys) < 200 else ():
                        own[key][name] = max(own[key].get(name, 0), weight)
            for spelled in sorted(receipt):
                for key in fields.get(self._model.types[type_name].key[-1], {}).get(spelled, ()):
                    own[key]["receipt"] = 3.5 if tokens.looks_random(spelled) else 0.2 + 1.5 * about
            for key, weights in own.items():
                entity = (type_name, key)
                if entity not in step.found.values() and self._is_new(entity, seen.at):
                    scores[entity] = sum(weights.values()) + about
        return scores

    def _aboutness(self, op: RecordedOperation, type_name: str) -> float:
        if any(
            o.position and o.position.type == type_name and o.position.in_list and _is_beside(o, op)
            for o in self._recording.ops
        ):
            return 1.0
        return max((noun_affinity(self._schema, noun, type_name) for noun in op.nouns[:1]), default=0)

    def _type_named(self, op: RecordedOperation) -> str | None:
        best = max(self._model.types, key=lambda name: self._aboutness(op, name), default=None)
        located = {each.type for each in op.operation.locate}
        return best if best and best not in located and says_create(op) and self._aboutness(op, best) > 0.8 else None

    def _from_receipts(self, op: RecordedOperation, steps: list[Step], type_name: str | None) -> None:
        """Entities that were made and never read."""
        if type_name is None or len(key := self._model.types[type_name].key) > 1:
            return
        for step in steps:
            own = [each for each in _receipt(step.seen) if text(each) not in step.seen.spellings]
            own = own or [v for n, v in step.arguments.items() if last_part(n) == key[0] and is_scalar(v)]
            entity = (type_name, text(own[0])) if own and len(step.seen.steps) == 1 else None
            if entity and self._is_new(entity, step.seen.at):
                is_number = self._model.types[type_name].fields.get(key[0]) == "integer" and entity[1].isdigit()
                self._facts.note(entity, key[0], step.seen.at, int(entity[1]) if is_number else own[0])
                op.creates = type_name
                self._claim(step, entity)
            elif op.creates and not entity:
                step.kind, step.target = "create", None

    def _life_start(self, entity: EntityId, at: int) -> int:
        return max((when for when in self._deleted.get(entity, ()) if when < at), default=-1)

    def _is_new(self, entity: EntityId, at: int) -> bool:
        since = self._life_start(entity, at)
        seen_before = any(since < when < at for when in self._shown_at.get(entity, ()))
        return not seen_before and (entity, since) not in self._claimed

    def _first_after(self, entity: EntityId, at: int) -> int:
        return next((when for when in self._shown_at.get(entity, ()) if when >= at), at)

    def _claim(self, step: Step, entity: EntityId) -> None:
        step.kind, step.target = "create", entity
        self._claimed.add((entity, self._life_start(entity, step.seen.at)))
        self._lifetimes[entity].append((step.seen.at, True))


def _signs_in(op: RecordedOperation) -> bool:
    sent = {word for seen in op.calls for name in seen.arguments for word in words(name)}
    return is_sign_in(" ".join(op.literals)) and bool(sent & {"password", "secret", "refresh"})


def _is_beside(read: RecordedOperation, write: RecordedOperation) -> bool:
    return not read.operation.variant and route_of(read) == route_of(write)


def _receipt(seen: RecordedCall) -> list[Any]:
    """The values in an answer that may be a new entity's key, likeliest first."""
    found = [(path, value) for path, value in leaves(seen.body) if is_scalar(value)]
    named = [value for path, value in found[:30] if path and set(words(str(path[-1]))[-1:]) & ID_WORDS]
    address = seen.headers.get("location", "").partition("?")[0].rstrip("/").rpartition("/")[2]
    bare = [
        value for _, value in found if len(found) <= 2 and (text(value).isdigit() or tokens.looks_random(text(value)))
    ]
    return [*named, *([address] if address else []), *bare]


def note_receipts(model: Model, recording: Recording, facts: Facts) -> None:
    """An answer such as {"ok": true, "rev": "2-…"} tells something of the entity, without being it."""
    for seen in recording.writes:
        target = seen.steps[0].target if len(seen.steps) == 1 else None
        if target is None or seen.shown or not isinstance(seen.body, dict) or deletes(seen.op):
            continue
        entity_type = model.types[target[0]]
        for name, value in seen.body.items():
            is_mark = clocks.read(value) is not None or (type(value) is str and tokens.looks_random(value))
            is_mark = is_mark or not seen.arguments.keys().isdisjoint((f"{name}+", f"{name}-"))
            for field in entity_type.fields if is_mark else ():
                if folded(last_part(field)) == folded(name) and field not in entity_type.key and "@" not in field[1:]:
                    facts.note(target, field, seen.at, value)


def find_side_effect_creations(
    model: Model, recording: Recording, schema: Schema, facts: Facts, lifetimes: Lifetimes
) -> None:
    """Entities that no write was about, but that cannot have been there from the start."""
    first_serials: dict[str, int] = {}
    for (type_name, key), events in lifetimes.items():
        if key.isdecimal() and events and events[0][1]:
            first_serials[type_name] = min(first_serials.get(type_name, int(key)), int(key))
    holders: dict[EntityId, list[tuple[EntityId, int, bool]]] = defaultdict(list)
    for holder, own_facts in facts.items():
        for name, link in model.types[holder[0]].links.items():
            for place, (at, value) in enumerate(own_facts.get(name, ()) if link.by is None else ()):
                for each in listed(value):
                    holders[link.type, text(each)].append((holder, at, place > 0))
    for _ in range(2):
        for entity in facts:
            if not any(born for _, born in lifetimes.get(entity, ())) and recording.writes:
                _find_side_effect_creation(
                    model, recording, schema, facts, lifetimes, entity, first_serials, holders[entity]
                )


def _find_side_effect_creation(
    model: Model,
    recording: Recording,
    schema: Schema,
    facts: Facts,
    lifetimes: Lifetimes,
    entity: EntityId,
    serials: dict[str, int],
    holders: list[tuple[EntityId, int, bool]],
) -> None:
    first = facts.first_shown(entity)
    writes = recording.writes[: bisect.bisect_right(recording.writes, first, key=lambda seen: seen.at)]
    earlier = [seen for seen in writes if seen.session == recording.calls[first].session]
    if not earlier or any(entity in seen.found.values() for seen in earlier):
        return
    entity_type = model.types[entity[0]]
    row = {name: history[0][1] for name, history in facts[entity].items() if history[0][0] == first}
    parents = [(link.type, text(row[n])) for n, link in entity_type.links.items() if n in row and not link.many]
    parents += [holder for holder, at, _ in holders if at == first]
    creations = [at for parent in parents[: len(parents) - sum(at == first for _, at, _ in holders)]
              for at, born in lifetimes.get(parent, ()) if born and at <= first]  # fmt: skip
    moments = [m[0] for n, v in row.items() if _MADE.search(n) and (m := clocks.read(v)) and m[1] != clocks.DATE]
    label = text(row.get(entity_type.label or "", ""))
    naming = [seen for seen in earlier if len(label) > 1 and label in seen.spellings]
    is_late = bool(moments) and int(earlier[0].now) < min(moments) < recording.calls[first].now + 2
    is_high = entity[1].isdecimal() and int(entity[1]) > serials.get(entity[0], 10**30)
    only_new = bool(holders) and all(lifetimes.get(holder) or changed for holder, _, changed in holders)
    is_owned = only_new and len({h for h, _, _ in holders}) == 1 and _is_private(model, schema, facts, entity[0])
    if not (creations or is_late or is_high or (only_new and naming) or is_owned):
        return
    _attribute_creation(schema, lifetimes, entity, earlier, parents, creations, moments, naming)


def _attribute_creation(
    schema: Schema,
    lifetimes: Lifetimes,
    entity: EntityId,
    earlier: list[RecordedCall],
    parents: list[EntityId],
    creations: list[int],
    moments: list[float],
    naming: list[RecordedCall],
) -> None:
    """To the write that announces it, names it, or is the last about one of its parents."""
    related = [
        seen for seen in earlier if not set(parents).isdisjoint(seen.targets) and seen.at >= max(creations, default=0)
    ]
    if moments and related and not naming:
        related = [seen for seen in related if seen.now - 1.5 < min(moments)] or related
    announcing = [seen for seen in earlier if _announces(schema, seen, entity)]
    cause = (announcing[:1] or naming[:1] or related[-1:] or earlier[-1:])[0]
    cause.spawned.append(entity)
    lifetimes[entity].insert(0, (cause.at, True))


def _announces(schema: Schema, seen: RecordedCall, entity: EntityId) -> bool:
    """Whether a receipt gives the entity's key, as `taskId` does for a job that the write started."""
    members = seen.body.items() if isinstance(seen.body, dict) else ()
    return any(text(value) == entity[1] and noun_affinity(schema, name, entity[0]) >= 0.8 for name, value in members)


def _is_private(model: Model, schema: Schema, facts: Facts, type_name: str) -> bool:
    """Whether each entity of this type is only ever shown inside the one that owns it."""
    if any(position.type == type_name and position.holder is None for position in schema.positions):
        return False
    owners: dict[str, set[EntityId]] = defaultdict(set)
    for holder, own_facts in facts.items():
        for name, link in model.types[holder[0]].links.items():
            for _, value in own_facts.get(name, ()) if link.type == type_name else ():
                for each in listed(value):
                    owners[text(each)].add(holder)
    return len(owners) > 1 and all(len(each) == 1 for each in owners.values())
