"""Every appearance of an entity in an answer, as flat fields. An embedded entity becomes a link."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from soundstage._draft.recording.operations import (
    ABOUT_THE_ANSWER,
    ELEMENT,
    ENTRY,
    FROM_PATH,
    OWN_ADDRESS,
    SCOPE,
    EntityId,
    Position,
    RecordedCall,
    Recording,
    is_stub,
)
from soundstage._draft.schema.findings import Schema
from soundstage._rules.model import Model
from soundstage._rules.rendering import CURSOR
from soundstage._values import Row, is_scalar, listed
from soundstage._wire import tokens
from soundstage._wire.words import folded, last_part

ETAG = "$etag"
# A row has fields of its own by these names.
_RESERVED = frozenset({"$absent", "$rest", OWN_ADDRESS, SCOPE, ETAG, CURSOR})
# The value of the field that says that a nested object is there.
PRESENT: dict[str, Any] = {}


@dataclass(slots=True, eq=False)
class Occurrence:
    seen: RecordedCall
    entity: EntityId
    values: Row
    # The fields that held whole entities here, and not merely their keys.
    embeds: frozenset[str] | set[str]


@dataclass(slots=True)
class Slot:
    """Where a field stands in the entities of one position."""

    path: tuple[str, ...]
    embedded: Position | None = None
    is_object: bool = False


@dataclass(eq=False)
class Shape:
    """What one position showed."""

    position: Position
    slots: dict[str, Slot] = field(default_factory=dict)
    occurrences: list[Occurrence] = field(default_factory=list)
    # The switches that a field is shown under, and those that turn its key into the whole entity.
    gates: dict[str, list[str]] = field(default_factory=dict)
    expansions: dict[str, list[str]] = field(default_factory=dict)
    # Fields that are empty here unless one of these switches is on.
    blanks: dict[str, list[str]] = field(default_factory=dict)
    # Fields whose values here differ from other representations', and so are stored under another name.
    stored_as: dict[str, str] = field(default_factory=dict)


class _Extractor:
    def __init__(self, model: Model, recording: Recording, schema: Schema) -> None:
        self._model = model
        self.shapes: dict[Position, Shape] = {}
        # Many servers tag every answer with its hash. A tag is a version only where clients send it back.
        self._is_versioned = any("@if-match" in seen.tree for seen in recording.calls)
        self._nested: dict[tuple[str, str], bool] = {}
        self._objects: dict[tuple[str | None, str], list[Position]] = defaultdict(list)
        for position in schema.positions:
            self.shapes[position] = Shape(position)
            self._index_objects(position, position, "")
        self._sent: dict[str, list[Any]] = defaultdict(list)
        for seen in recording.writes:
            for name, value in seen.arguments.items():
                if type(value) is dict and value and len(self._sent[last_part(name)]) < 50:
                    self._sent[last_part(name)].append(value)

    def read(self, position: Position, seen: RecordedCall) -> list[EntityId]:
        samples = (each for each in values_at(seen.document, position.path) if type(each) is dict)
        found = (self._entity(position, seen, each) for each in samples if seen.op.writes or not is_tombstone(each))
        return [entity for entity, _ in filter(None, found)]

    def _index_objects(self, owner: Position, node: Position, prefix: str) -> None:
        for name, child in node.children.items():
            if name in (owner.core, owner.shell) and node is owner:
                self._index_objects(owner, child, prefix)
            elif name not in (ELEMENT, ENTRY) and child.type is None:
                self._objects[owner.type, prefix + name].append(child)
                self._index_objects(owner, child, f"{prefix}{name}.")

    def _entity(self, position: Position, seen: RecordedCall, sample: dict[str, Any]) -> tuple[EntityId, Any] | None:
        values = position.key_values(seen, sample)
        if values is None or position.type is None:
            return None
        key = values[0] if len(values) == 1 else "/".join(map(str, values))
        shape, occurrence = self.shapes[position], Occurrence(seen, (position.type, str(key)), {}, set())
        shape.occurrences.append(occurrence)
        self._members(shape, position, sample, (), "", occurrence)
        for own, name, value in zip(position.key, self._model.types[position.type].key, values, strict=True):
            if own == FROM_PATH or position.aliases:
                continue
            if own in (OWN_ADDRESS, SCOPE):
                occurrence.values[name] = value
            elif own != name:
                occurrence.values[name] = occurrence.values.pop(own)
                shape.slots[name] = shape.slots.pop(own)
        if position.holder is None and not position.in_list and self._is_versioned and "etag" in seen.headers:
            occurrence.values[ETAG] = seen.headers["etag"]
        return occurrence.entity, key

    def _members(
        self,
        shape: Shape,
        node: Position | None,
        sample: dict[str, Any],
        path: tuple[str, ...],
        prefix: str,
        into: Occurrence,
    ) -> None:
        position, slots, values = shape.position, shape.slots, into.values
        for name, value in sample.items():
            own, kind = prefix + (name + "'" if name in _RESERVED else name), type(value)
            if name in ABOUT_THE_ANSWER and not position.path:
                continue
            if kind is not dict and kind is not list:
                if name == "cursor" and position.core and not path:
                    slots.setdefault(CURSOR, Slot((name,)))
                    continue
                if own not in slots:
                    slots[own] = Slot((*path, name))
                values[own] = value
                continue
            child = node.children.get(name) if node else None
            if name == position.core and not path:
                self._members(shape, child, value, (name,), prefix, into)
                continue
            if name == position.shell and not path and kind is dict:
                # A member that also stands outside the shell keeps the shell's name.
                self._members(shape, child, {n: v for n, v in value.items() if n not in sample}, (name,), "", into)
                self._members(shape, child, {n: v for n, v in value.items() if n in sample}, (name,), f"{name}/", into)
                continue
            slot = slots.get(own) or slots.setdefault(own, Slot((*path, name)))
            embedded = child.children.get(ELEMENT) if child and kind is list else child
            if embedded is not None and embedded.type is not None:
                self._embed(into, values, value, own, kind, slot, embedded)
            elif kind is dict and self._is_nested(position.type or "", own):
                slot.is_object, values[own] = True, PRESENT
                self._members(shape, child, value, (*path, name), f"{own}.", into)
            else:
                values[own] = value

    def _embed(
        self, into: Occurrence, values: Row, value: Any, own: str, kind: type, slot: Slot, embedded: Position
    ) -> None:
        slot.embedded = embedded
        links = [self._link(embedded, into.seen, each) for each in (value if kind is list else [value])]
        if None not in links:
            values[own] = links if kind is list else links[0]
            first = listed(value)[0] if value else None
            is_whole = type(first) is dict and not (embedded.stub and is_stub(first))
            into.embeds = into.embeds | {own} if is_whole else into.embeds

    def _link(self, position: Position, seen: RecordedCall, value: Any) -> Any:
        if is_scalar(value) or value == {}:
            return value
        own = position.stub if position.stub and type(value) is dict and is_stub(value) else position
        found = self._entity(own, seen, value) if type(value) is dict else None
        return None if found is None else found[1]

    def _is_nested(self, type_name: str, name: str) -> bool:
        """Whether an object's members are fields of their own. If not, the object is one value, stored as it is."""
        if (type_name, name) not in self._nested:
            nodes = self._objects[type_name, name]
            samples = [sample for node in nodes for _, sample in node.samples]
            members = {member for sample in samples for member in sample}
            is_data = len(members) > 60 or any(each.isdigit() or tokens.looks_random(each) for each in members)
            shapes = {frozenset(sample) for sample in samples}
            is_free = len(shapes) > 1 and "." in name and not frozenset.intersection(*shapes)
            is_data = is_data or (is_free and folded(name.partition(".")[0]) != "link")
            sent = self._sent.get(last_part(name), [])
            as_sent = folded(last_part(name)) != "attribute" and any(each in sent for each in samples[-300:])
            is_structure = bool(samples) and not is_data and not as_sent and ENTRY not in nodes[0].children
            self._nested[type_name, name] = any(map(_holds_entities, nodes)) or is_structure
        return self._nested[type_name, name]


def is_tombstone(sample: dict[str, Any]) -> bool:
    """What a list of changes shows in place of an entity that is gone."""
    return len(sample) <= 4 and (sample.get("deleted") is True or sample.get("_deleted") is True)


def values_at(body: Any, path: tuple[str, ...]) -> Iterator[Any]:
    if not path:
        yield body
    elif path[0] in (ELEMENT, ENTRY):
        for each in body.values() if type(body) is dict else body if type(body) is list else ():
            yield from values_at(each, path[1:])
    elif type(body) is dict and path[0] in body:
        yield from values_at(body[path[0]], path[1:])


def _holds_entities(node: Position) -> bool:
    return any(child.type is not None or _holds_entities(child) for child in node.children.values())


def find_shapes(model: Model, recording: Recording, schema: Schema) -> dict[Position, Shape]:
    extractor = _Extractor(model, recording, schema)
    tops = defaultdict(list)
    for position in schema.positions:
        if position.holder is None:
            tops[position.op].append(position)
    for seen in recording.calls:
        for position in tops[seen.op] if seen.ok else ():
            shown = extractor.read(position, seen)
            if position is seen.op.position or (
                seen.op.position and position.type == seen.op.position.type and not seen.shown
            ):
                seen.shown = shown or seen.shown
                seen.is_anonymous = len(shown) < sum(
                    type(each) is dict for each in values_at(seen.document, position.path)
                )
    return extractor.shapes
