"""Drafts that reach a goal: give a field a value, make an entity, or remove one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Any

from soundstage._generation.drafting.calls import (
    Draft,
    ends_of,
    held,
    lacking,
    locating,
    named_locates,
    owner_among,
    schema_at,
    suggested,
)
from soundstage._generation.drafting.inventing import invented
from soundstage._generation.drafting.traits import Trait, traits_of
from soundstage._generation.drafting.vocabulary import name_for, sort_of
from soundstage._generation.drafting.writes import (
    Slot,
    Write,
    argument_for,
    customary,
    generated_fields,
    stamped_fields,
    updates,
    writes_of,
)
from soundstage._rules.expressions import link_value, linked, parts_of
from soundstage._rules.rows import Rows
from soundstage._rules.scope import Entity
from soundstage._values import UNKNOWN, is_empty, listed, text

_COUNTERS = ("count", "total", "number", "done")
_STAMPS = frozenset({"created", "creation", "updated", "modified", "last"})


@dataclass(slots=True)
class Creation:
    draft: Draft
    # What the call makes it inside, if anything.
    parents: list[Entity]
    # What its slug, login and email are made from. It is the entity's label, if `is_named`.
    name: str
    is_named: bool = False
    # By field: the plain values that are sent, and the entities that are linked.
    values: dict[str, Any] = field(default_factory=dict)
    links: dict[str, list[Entity]] = field(default_factory=dict)


class Drafter:
    def __init__(self, rows: Rows) -> None:
        self.model = rows.model
        self.writes = writes_of(rows.model)
        self.generated = generated_fields(rows.model)
        self.stamped = stamped_fields(rows.model)
        self.traits = {name: traits_of(rows, name) for name in rows.model.types}

    def writes_to(self, type_name: str, kind: str) -> list[Write]:
        return [write for write in self.writes if (write.effect.type, write.effect.kind) == (type_name, kind)]

    def editable(self, type_name: str) -> list[Trait]:
        """The fields that some call sets to what its caller chooses."""
        writes, traits = self.writes_to(type_name, "update"), self.traits[type_name]
        names = [slot.field for write in writes for slot in write.slots]
        names += [name for write in writes for name in write.effect.sets if _located_operand(write, name)]
        own = [traits[name] for name in dict.fromkeys(names) if name in traits]
        return [trait for trait in own if trait.kind != "opaque" and not self._is_only_echoed(trait)]

    def _is_only_echoed(self, trait: Trait) -> bool:
        """A form sends the whole entity back, but its timestamps, counters and constants stay as they are."""
        is_counter = trait.kind == "number" and len(trait.words) > 1 and trait.words[-1] in _COUNTERS
        is_constant = trait.kind == "link" and trait.is_always_filled and len(trait.distinct) == 1
        is_stamp = trait.kind == "moment" and not _STAMPS.isdisjoint(trait.words)
        return (
            is_counter
            or is_constant
            or is_stamp
            or trait.words == ("schemas",)
            or trait.field in self.stamped[trait.type]
        )

    def setting(self, rows: Rows, entity: Entity, name: str, value: Any) -> Iterator[Iterator[Draft]]:
        """For each way to give the field this value, the drafts to try in turn."""
        old, link = held(rows, entity, name), self.model.types[entity.type].links.get(name)
        added = [each for each in listed(value) if text(each) not in map(text, listed(old))]
        removed = [each for each in listed(old) if text(each) not in map(text, listed(value))]
        for write in self.writes_to(entity.type, "update"):
            for slot in write.slots_for(name):
                part = value if slot.replaces else _difference(slot, added, removed)
                if part is not UNKNOWN and (sent := argument_for(rows, write, slot, part)) is not UNKNOWN:
                    yield updates(rows, write, entity, {slot.argument: sent})
            operand, moved = _located_operand(write, name), added or removed
            if operand and link and len(moved) == 1 and (end := linked(rows, link, moved[0])):
                yield updates(rows, write, entity, {}, {operand: end})
            elif write.effect.sets.get(name) == ["const", value] and write.is_action:
                yield updates(rows, write, entity, {})

    def creation(
        self, rows: Rows, write: Write, like: Entity | None, random: Random, fixed: Mapping[str, Entity], extras: int
    ) -> Creation | None:
        """A new entity with a name, what the call requires and up to `extras` more fields.

        It takes its parents and links from `like`, so that they belong together, but for those `fixed` by type.
        """
        operation, entity_type = write.operation, self.model.types[write.effect.type]
        near = [*fixed.values(), *([like] if like else [])]
        chosen = {}
        for locate in named_locates(operation)[-1:]:
            if (parent := fixed.get(locate.type) or owner_among(rows, locate.type, near)) is None:
                return None
            chosen[locate.name] = parent
        if (draft := locating(rows, operation, chosen)) is None:
            return None
        made = Creation(draft, list(chosen.values()), name_for(sort_of(write.effect.type), random))
        slots = [slot for slot in write.slots if slot.argument not in draft.arguments]
        wanted = [
            *write.slots_for(entity_type.label or "")[:1],
            *(slot for slot in slots if self._is_vital(write, slot)),
        ]
        wanted += [slot for slot in slots if (link := entity_type.links.get(slot.field)) and link.type in fixed][:1]
        optional = [slot for slot in slots if slot not in wanted and self._is_worth_saying(write, slot)]
        for slot in [*wanted, *random.sample(optional, min(extras, len(optional)))]:
            self._fill(rows, write, slot, made, like, random, fixed)
        for _ in range(3):  # Entering an object may make more of its members required.
            for name in lacking(made.draft):
                for slot in (slot for slot in slots if f"{slot.argument}.".startswith(f"{name}.")):
                    self._fill(rows, write, slot, made, like, random, fixed)
                if name in lacking(made.draft) and (offered := suggested(schema_at(operation, name))):
                    made.draft = made.draft.adding({name: offered[0]})
        usual = {name: suggested(schema_at(operation, name))[0] for name in customary(write, made.draft)}
        made.draft = made.draft.adding(usual)
        return None if lacking(made.draft) else made

    def _is_vital(self, write: Write, slot: Slot) -> bool:
        """No call was seen to succeed without it, or no entity is ever without it."""
        trait = self.traits[write.effect.type].get(slot.field)
        default = write.effect.sets.get(slot.field, ["absent"])
        has_none = default[0] in ("absent", "unknown") or (default[0] == "const" and is_empty(default[1]))
        is_usual = write.operation.sent.get(slot.argument)
        return trait is not None and bool((is_usual and trait.kind != "flag") or (has_none and trait.is_always_filled))

    def _is_worth_saying(self, write: Write, slot: Slot) -> bool:
        trait = self.traits[write.effect.type].get(slot.field)
        is_varied = trait is not None and (len(trait.distinct) > 1 or trait.kind == "text")
        return trait is not None and is_varied and not self._is_only_echoed(trait)

    def _fill(
        self,
        rows: Rows,
        write: Write,
        slot: Slot,
        made: Creation,
        like: Entity | None,
        random: Random,
        fixed: Mapping[str, Entity],
    ) -> None:
        entity_type, trait = self.model.types[write.effect.type], self.traits[write.effect.type].get(slot.field)
        if trait is None or slot.field in made.values or slot.field in made.links:
            return
        if _is_boilerplate(write, slot, trait):
            made.draft = made.draft.adding({slot.argument: trait.values[0]})
            return
        if link := entity_type.links.get(slot.field):
            ends = [fixed[link.type]] if link.type in fixed else ends_of(rows, like, slot.field)[:1] if like else []
            if not ends or any(parent.type == link.type for parent in made.parents):
                return
            own = link_value(rows, ends[0], link.by)
            value = [own] if link.many else own
        else:
            default = write.effect.sets.get(slot.field, ["absent"])
            is_flag = trait.kind == "flag" and default[0] == "const"
            value = invented(trait, random, default[1] if is_flag else None, made.name)
        if value is None or (sent := argument_for(rows, write, slot, value)) is UNKNOWN:
            return
        made.draft = made.draft.adding({slot.argument: sent})
        if link:
            made.links[slot.field] = ends
        else:
            made.values[slot.field] = value
            if slot in write.slots_for(entity_type.label or "") and trait.kind == "name":
                made.name, made.is_named = text(value), True


def _is_boilerplate(write: Write, slot: Slot, trait: Trait) -> bool:
    """It says only what sort of document this is. The tool tells its value, so nobody would."""
    is_constant = len(trait.values) > 1 and len(trait.distinct) == 1
    is_marker = trait.words in (("type",), ("kind",), ("object",), ("api", "version"))
    return is_marker and is_constant and trait.values[0] in suggested(schema_at(write.operation, slot.argument))


def _difference(slot: Slot, added: list[Any], removed: list[Any]) -> Any:
    if "with" in slot.operators and added and not removed:
        return added
    return removed if "without" in slot.operators and removed and not added else UNKNOWN


def _located_operand(write: Write, name: str) -> str | None:
    """The other entity in the call's address that the field is set from, as in DELETE /issues/7/labels/3."""
    others = {locate.name for locate in named_locates(write.operation)} - {write.effect.target}
    parts = parts_of(write.effect.sets.get(name))
    return next((part[1] for part in parts if part[0] == "of" and part[1] in others), None)
