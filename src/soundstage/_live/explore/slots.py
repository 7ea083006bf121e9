"""Which arguments of a read name entities, and the values that they can take together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from soundstage._captures.exchange import Exchange
from soundstage._live.explore.answers import succeeded
from soundstage._live.explore.forms import Arguments, Form, calls_in
from soundstage._live.explore.parents import Parents
from soundstage._rules.expressions import value_of
from soundstage._rules.model import Link, Locate
from soundstage._rules.world import DraftWorld
from soundstage._values import Row, is_scalar, listed, text
from soundstage._wire import conventions
from soundstage._wire.routes import is_placeholder, parameter_names, pieces_of
from soundstage._wire.words import affinity, folded, last_part, split, words

_ALIKE = 0.7


@dataclass(frozen=True)
class Slot:
    type: str
    # Each argument, and the field of the entity that it holds.
    fields: tuple[tuple[str, str], ...]
    # The link to the entity of an earlier slot, where the model knows it.
    within: str = ""

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.fields]


class Population:
    """The entities that the application may hold now: those of the starting state, and those made since."""

    def __init__(self, world: DraftWorld, exchanges: Sequence[Exchange]) -> None:
        self.model, self._start = world.model, world.start
        self._rows = {name: [row for _, row in world.start.items(name)] for name in self.model.types}
        for exchange in exchanges:
            for operation, _, _, answer in calls_in(world, exchange) if exchange.method != "GET" else ():
                effects = (effect for program in operation.programs for effect in program.effects)
                made = next((effect.type for effect in effects if effect.kind == "create"), None)
                if made and succeeded(exchange.status, answer) and (row := self._made(made, answer)):
                    self._rows[made].append(row)
        self._add_referenced()
        self.parents = Parents(exchanges)

    def rows(self, type_name: str) -> list[Row]:
        return self._rows[type_name]

    def value(self, type_name: str, row: Row, field: str) -> Any:
        return value_of(self._start, type_name, row, field)

    def values(self, type_name: str, field: str) -> list[Any]:
        held = (each for row in self._rows[type_name] for each in listed(self.value(type_name, row, field)))
        return list({text(each): each for each in held if is_scalar(each) or type(each) in (bool, float)}.values())

    def bindings(self, slots: Sequence[Slot], found: tuple[tuple[str, Row], ...] = ()) -> Iterator[Arguments]:
        """Each choice of an entity for every slot in which a child goes with its own parent."""
        if not slots:
            yield {}
            return
        slot, *later = slots
        for row in self._rows[slot.type]:
            own = {name: self.value(slot.type, row, field) for name, field in slot.fields}
            if all(map(is_scalar, own.values())) and self._belongs(slot, row, found):
                yield from (own | rest for rest in self.bindings(later, (*found, (slot.type, row))))

    def _belongs(self, slot: Slot, row: Row, found: tuple[tuple[str, Row], ...]) -> bool:
        """The nearest related slot decides: an issue is in a repository, whether or not its author owns that."""
        for other, other_row in reversed(found):
            upward = self._points(slot.type, row, other, other_row)
            if slot.within in upward:
                return upward[slot.within]
            if verdicts := [*upward.values(), *self._points(other, other_row, slot.type, row).values()]:
                return any(verdicts)
        return True

    def _points(self, holder: str, row: Row, target: str, target_row: Row) -> dict[str, bool]:
        return {
            field: text(self.value(target, target_row, self.field_of(link)))
            in map(text, listed(self.value(holder, row, field)))
            for field, link in self.model.types[holder].links.items()
            if link.type == target
        }

    def field_of(self, link: Link) -> str:
        return link.by or self.model.types[link.type].key[0]

    def _made(self, type_name: str, answer: Any) -> Row | None:
        entity_type, level = self.model.types[type_name], [answer]
        for _ in range(3):
            for node in level:
                if isinstance(node, dict) and all(name in node for name in entity_type.key):
                    embedded = {
                        field: node[field].get(self.field_of(link))
                        for field, link in entity_type.links.items()
                        if isinstance(node.get(field), dict)
                    }
                    return node | embedded
            level = [each for node in level for each in (node.values() if isinstance(node, dict) else listed(node))]
        return None

    def _add_referenced(self) -> None:
        """An entity that is known only as the end of a link."""
        ends: dict[tuple[str, str], list[Any]] = defaultdict(list)
        for name, entity_type in self.model.types.items():
            for field, link in entity_type.links.items():
                ends[link.type, self.field_of(link)] += self.values(name, field)
        for (name, field), values in ends.items():
            known = {"0", *map(text, self.values(name, field))}
            self._rows[name] += {text(each): {field: each} for each in values if text(each) not in known}.values()


def slots_of(form: Form, population: Population) -> list[Slot]:
    """What the model says, and for a read that it could not explain, what names and recorded values suggest."""
    slots = [slot for locate in form.operation.locate if (slot := _located(form, locate, population))]
    listing = form.operation.listing
    for name in form.places:
        if any(name in slot.names for slot in slots) or name in form.paging.values() or _is_flag(form, name):
            continue
        role = listing.roles.get(name) if listing else None
        path = role.paths[0] if role and role.kind == "filter" and role.paths else []
        link = population.model.types[listing.type].links.get(path[0]) if listing and 0 < len(path) < 3 else None
        if link:
            slots.append(Slot(link.type, ((name, path[1] if path[1:] else population.field_of(link)),)))
        elif (role is None or role.kind == "table") and (slot := _suggested(form, name, population)):
            slots.append(slot)
    return _merged(form, slots)


def _is_flag(form: Form, name: str) -> bool:
    """`issues=1` turns something on, and `issue=1` names the first issue."""
    is_plural = split(name)[-1:] != words(name)[-1:]
    return is_plural and not is_placeholder(name) and all(text(value) in ("0", "1") for value in form.values(name))


def _merged(form: Form, slots: list[Slot]) -> list[Slot]:
    """Two arguments that always named the same entity, as in /projects/7/history?project=7, are one choice."""
    merged: list[Slot] = []
    for slot in slots:
        twins = (at for at, other in enumerate(merged) if other.type == slot.type and _always_equal(form, slot, other))
        if (at := next(twins, None)) is None:
            merged.append(slot)
        else:
            merged[at] = Slot(slot.type, merged[at].fields + slot.fields, merged[at].within)
    return merged


def _always_equal(form: Form, one: Slot, other: Slot) -> bool:
    sent = (each.arguments for each in form.examples)
    return all(text(each.get(one.names[0])) == text(each.get(other.names[0])) for each in sent)


def _located(form: Form, locate: Locate, population: Population) -> Slot | None:
    def fit(alternative: dict[str, str]) -> float:
        return min(_share_known(form, name, population, locate.type, field) for field, name in alternative.items())

    usable = [each for each in locate.by if each and all(name in form.places for name in each.values())]
    if not usable:
        return None
    key = population.model.types[locate.type].key
    chosen = max(usable, key=lambda each: (set(each.values()) <= set(form.usual), list(each) == key, fit(each)))
    return Slot(
        locate.type, tuple((name, field) for field, name in chosen.items()), locate.within[0] if locate.within else ""
    )


def _suggested(form: Form, name: str, population: Population) -> Slot | None:
    nouns = [last_part(name), *_noun_before(form, name)]
    best: tuple[float, Slot | None] = (0.5, None)
    for type_name, entity_type in population.model.types.items():
        is_named = max(affinity(noun, type_name) for noun in nouns) >= _ALIKE
        # Serial numbers of different types overlap, so they alone say nothing.
        is_telling = is_placeholder(name) and not any(text(value).isdecimal() for value in form.values(name))
        natural = [field for field in entity_type.fields if folded(field) in conventions.NATURAL_KEYS]
        for field in [*entity_type.key[-1:], *natural * is_placeholder(name)] if is_named or is_telling else ():
            share = _share_known(form, name, population, type_name, field)
            fit = share + (affinity(nouns[-1], type_name) / 100 if share else 0)
            if fit > best[0]:
                best = fit, Slot(type_name, ((name, field),))
    return best[1]


def _noun_before(form: Form, name: str) -> list[str]:
    template = form.operation.template
    route = [word for _, word in pieces_of(template)]
    before = [route[at - 1] for at, word in enumerate(route) if is_placeholder(word)]
    return [noun for own, noun in zip(parameter_names(template), before, strict=False) if own == name]


def _share_known(form: Form, name: str, population: Population, type_name: str, field: str) -> float:
    known = set(map(text, population.values(type_name, field)))
    sent = [each for value in form.values(name) for each in listed(value)]
    return sum(text(value) in known for value in sent) / len(sent) if sent else 0
