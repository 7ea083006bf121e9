"""Each position's shape as a representation. One with few samples takes what it never saw from others of its type."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

import msgspec

from soundstage._draft.failures import contained
from soundstage._draft.recording.operations import Position, Recording
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.member_options import is_narrowed, is_untouched
from soundstage._draft.schema.occurrences import PRESENT, Shape
from soundstage._rules.model import Member, Model, Representation
from soundstage._rules.rendering import CURSOR
from soundstage._values import ABSENT, is_empty
from soundstage._wire.selections import words_in
from soundstage._wire.words import last_part


def find_representations(
    model: Model, recording: Recording, facts: Facts, shapes: dict[Position, Shape]
) -> dict[Position, str]:
    by_type: dict[str | None, list[Shape]] = defaultdict(list)
    for shape in shapes.values():
        by_type[shape.position.type].append(shape)
    for own in by_type.values():
        with contained(f"the members of {own[0].position.type}"):
            _share(model, recording, facts, own)
    return _Builder(model, facts, shapes, by_type).names


def _share(model: Model, recording: Recording, facts: Facts, shapes: list[Shape]) -> None:
    originals = {shape: set(shape.slots) - shape.gates.keys() for shape in shapes}
    for shape in shapes:
        if shape.position.op.operation.style == "graphql":
            continue
        alike = sorted(shapes, key=lambda other: -_likeness(shape, other, originals))
        for other in alike[:12]:
            likeness = _likeness(shape, other, originals)
            for name, slot in list(other.slots.items()) if other is not shape else ():
                if name in shape.slots:
                    if (
                        name in shape.gates
                        and name in other.gates
                        and other.position.holder is shape.position.holder is None
                    ):
                        more = [
                            each
                            for each in other.gates[name]
                            if each not in shape.gates[name] and _shares_switches(shape, other, [each])
                        ]
                        shape.gates[name] = [*shape.gates[name], *more]
                    _share_form(shape, other, name)
                elif _may_borrow(model, recording, facts, shape, other, name, likeness) and _has_room(
                    shape, other, name
                ):
                    shape.slots[name] = replace(slot, path=_rewrapped(slot.path, other.position, shape.position))
                    _copy_rules(shape, other, name)


def _likeness(a: Shape, b: Shape, fields: dict[Shape, set[str]]) -> float:
    shared = len(fields[a] & fields[b]) / max(len(fields[a] | fields[b]), 1)
    return shared + 0.05 * (a.position.in_list == b.position.in_list) + 0.05 * (a.position.name == b.position.name)


def _share_form(shape: Shape, other: Shape, name: str) -> None:
    """A member that was always empty here has the form that it has elsewhere."""
    slot, theirs = shape.slots[name], other.slots[name]
    if slot.embedded or slot.is_object or not (theirs.embedded or theirs.is_object):
        return
    empty = all(is_empty(each.values.get(name)) for each in shape.occurrences)
    if empty or (name in other.expansions and _shares_switches(shape, other, other.expansions[name])):
        slot.embedded, slot.is_object = theirs.embedded, theirs.is_object
        if name in other.expansions:
            shape.expansions[name] = other.expansions[name]


def _may_borrow(
    model: Model, recording: Recording, facts: Facts, shape: Shape, other: Shape, name: str, likeness: float
) -> bool:
    if name == CURSOR:
        return False
    parent = name.rpartition(".")[0]
    if parent in shape.slots and not any(each.values.get(parent) is PRESENT for each in shape.occurrences):
        return shape.slots[parent].is_object and parent in other.slots
    if (
        name not in other.gates
        and other.position.holder is None
        and all(is_narrowed(each.seen) for each in shape.occurrences[:50])
    ):
        return True  # Only chosen members were ever seen here, so the whole is taken from elsewhere.
    if name in other.gates:
        return likeness > 0.5 and _shares_switches(shape, other, other.gates[name])
    if shape.position.op.writes and any(
        last_part(each) == name for seen in shape.position.op.examples for each in seen.arguments
    ):
        return False  # It was sent, and still not shown: this answer is a receipt.
    # Left out when unset: no entity that was shown here had it.
    stored = other.stored_as.get(name, name)
    optional = any(each.values.get(name) is ABSENT for each in other.occurrences)
    label = model.types[shape.position.type or ""].label
    optional = optional and not (shape.position.op.writes and label in other.slots and label not in shape.slots)
    for occurrence in shape.occurrences[:200] if optional and likeness > 0.6 else ():
        history = facts[occurrence.entity].get(stored, [])
        at, value = min(history, key=lambda fact: abs(fact[0] - occurrence.seen.at), default=(0, ABSENT))
        if value is not ABSENT and is_untouched(recording.writes, occurrence.entity[1], at, occurrence.seen.at):
            return False
    return optional and likeness > 0.6


def _shares_switches(shape: Shape, other: Shape, gate: list[str]) -> bool:
    """A switch of one operation is taken to work on another's answer too, unless that was seen to ignore it."""
    position = shape.position
    if position.holder is not None or other.position.holder is not None or any(each.endswith("=") for each in gate):
        return False
    pairs = [each.split("=", 1) for each in gate]
    if any(name in other.position.op.operation.embeds for name, _ in pairs):
        return False
    if any(
        word in str(seen.arguments.get(name, "")).split(",") for seen in position.op.examples for name, word in pairs
    ):
        return False
    if any(name in position.op.operation.selects for name, _ in pairs):
        return False
    for name, word in pairs:
        sent = [each for seen in position.op.examples for each in words_in(seen.arguments.get(name))]
        position.op.operation.switches[name] = list(
            dict.fromkeys([*position.op.operation.switches.get(name, ()), *sent, word])
        )
    return True


def _has_room(shape: Shape, other: Shape, name: str) -> bool:
    parent = name.rpartition(".")[0]
    return parent not in other.slots or (parent in shape.slots and shape.slots[parent].is_object)


def _copy_rules(shape: Shape, other: Shape, name: str) -> None:
    for own, theirs in ((shape.gates, other.gates), (shape.expansions, other.expansions)):
        if name in theirs:
            own[name] = theirs[name]
    if name in other.stored_as:
        shape.stored_as[name] = other.stored_as[name]


def _rewrapped(path: tuple[str, ...], source: Position, target: Position) -> tuple[str, ...]:
    if source.shell or target.shell:
        bare = path[1:] if path[0] == source.shell else path
        return (target.shell, *bare) if target.shell and (path[0] == source.shell or not source.shell) else bare
    inside = source.core is None or path[0] == source.core
    bare = path[1:] if source.core and inside else path
    return (target.core, *bare) if target.core and inside else bare


class _Builder:
    def __init__(
        self, model: Model, facts: Facts, shapes: dict[Position, Shape], by_type: dict[str | None, list[Shape]]
    ) -> None:
        self._model = model
        self._shapes, self._by_type = shapes, by_type
        self.names: dict[Position, str] = {}
        self._by_content: dict[bytes, str] = {}
        self._open: set[Position] = set()
        self._optional = {
            (entity[0], name)
            for entity, own_facts in facts.items()
            for name, history in own_facts.items()
            if any(value is not PRESENT for _, value in history)
        }
        for position in sorted(shapes, key=lambda each: each.holder is not None):
            self._name_of(position)

    def _name_of(self, position: Position) -> str:
        if position in self.names:
            return self.names[position]
        if position.op.operation.style == "graphql":
            return self._graphql_representation(position)
        if position in self._open:
            # It embeds itself through a borrowed form, so it must have its name before it has its members.
            self.names[position] = self._reserve(position)
            return self.names[position]
        self._open.add(position)
        representation = Representation(position.type or "", self._members(self._shapes[position]))
        content = msgspec.json.encode(representation)
        name = self.names.get(position) or self._by_content.get(content) or self._reserve(position)
        self._model.views[name], self.names[position] = representation, self._by_content.setdefault(content, name)
        return name

    def _reserve(self, position: Position) -> str:
        representations = self._model.views
        name = first = f"{position.type} in {position.holder.type}" if position.holder else position.type or ""
        for count in range(2, len(representations) + 3):
            if name not in representations:
                break
            name = f"{first} {count}"
        representations[name] = Representation(position.type or "", [])
        return name

    def _graphql_representation(self, position: Position) -> str:
        """In GraphQL any field can be selected anywhere, so a type has one, and one more for each wrapper."""
        name = self.names[position] = f"{position.type} in {position.core}" if position.core else position.type or ""
        if name not in self._model.views:
            representation = self._model.views[name] = Representation(position.type or "", [])
            pooled = Shape(position)
            for shape in self._by_type[position.type]:
                for field, slot in shape.slots.items():
                    inside = shape.position.core is None or slot.path[0] == shape.position.core
                    known = pooled.slots.get(field)
                    if (inside or position.core) and not (known and (known.embedded or known.is_object)):
                        pooled.slots[field] = replace(slot, path=_rewrapped(slot.path, shape.position, position))
            representation.members = self._members(pooled)
        return name

    def _members(self, shape: Shape) -> list[Member]:
        top: list[Member] = []
        objects: dict[tuple[str, ...], list[Member]] = {(): top}
        for field, slot in sorted(
            shape.slots.items(),
            key=lambda each: len(each[1].path) - (each[1].path[0] in (shape.position.core, shape.position.shell)),
        ):
            if slot.path[:-1] not in objects:
                if slot.path[:-1] != (shape.position.core or shape.position.shell,):
                    continue
                top.append(Member(slot.path[0], members=objects.setdefault(slot.path[:-1], [])))
            stored = shape.stored_as.get(field, field)
            if field in shape.blanks:
                objects[slot.path[:-1]].append(Member(slot.path[-1], f"{field}@0"))
            member = Member(slot.path[-1], stored, when=shape.gates.get(field, shape.blanks.get(field, [])))
            objects[slot.path[:-1]].append(member)
            if slot.is_object:
                member.members = objects[slot.path] = []
                member.field = stored if (shape.position.type, stored) in self._optional else None
                inner = [shape.gates.get(each) for each in shape.slots if each.rpartition(".")[0] == field]
                if member.when and inner and all(inner):
                    member.field, member.when = None, list(dict.fromkeys(s for gate in inner for s in gate or ()))
            elif slot.embedded and field in shape.expansions:
                whole = Member(member.name, stored, self._name_of(slot.embedded), when=shape.expansions[field])
                objects[slot.path[:-1]].append(whole)
                member.view = self._name_of(slot.embedded.stub) if slot.embedded.stub else None
            elif slot.embedded:
                member.view = self._name_of(slot.embedded)
        return top
