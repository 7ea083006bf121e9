"""Recipes for tasks that create something, and for chains that go on to use it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any

from soundstage._generation.drafting.calls import entities, held, named_locates
from soundstage._generation.drafting.drafter import Creation
from soundstage._generation.drafting.traits import Trait
from soundstage._generation.drafting.vocabulary import sort_of
from soundstage._generation.drafting.writes import Write
from soundstage._rules.expressions import link_value
from soundstage._rules.scope import Entity
from soundstage._tasks import groups, requests, riddles, wording
from soundstage._tasks.changes import changeable
from soundstage._tasks.editing import Edits, operand_for
from soundstage._tasks.references import Reference, ancestors, is_a_place, name_parts, named
from soundstage._tasks.running import Ident, ident, state_of
from soundstage._tasks.workshop import Proposal, Recipe, Workshop, need
from soundstage._values import UNKNOWN, is_empty, listed

_MOST_DETAILS = 5


def recipes(shop: Workshop, type_name: str) -> Iterator[tuple[str, Recipe]]:
    for write in shop.drafter.writes_to(type_name, "create"):
        yield "create", partial(_create, shop, write)
        for child in (
            each for each in shop.drafter.writes if each.effect.kind == "create" and _goes_in(shop, each, type_name)
        ):
            yield "chain", partial(_create_with_child, shop, write, child)
        for holder in shop.model.types:
            links = shop.model.types[holder].links
            for trait in changeable(shop, holder) if shop.survey.found[holder] else ():
                if trait.field in links and links[trait.field].type == type_name != holder:
                    yield "chain", partial(_create_and_link, shop, write, trait)


def _goes_in(shop: Workshop, child: Write, parent_type: str) -> bool:
    links = shop.model.types[child.effect.type].links
    homes = [links[slot.field].type for slot in child.slots if slot.field in links and not links[slot.field].many]
    homes += [locate.type for locate in named_locates(child.operation)[-1:]]
    return parent_type in homes and parent_type != child.effect.type and not wording.is_person(parent_type)


def _create(shop: Workshop, write: Write) -> Proposal:
    edits, known = Edits(shop), entities(shop.rows, write.effect.type)
    fixed = {} if known else {each.type: shop.some(each.type) for each in named_locates(write.operation)[-1:]}
    like = shop.pick(known) if known else None
    _, prompt = _created(shop, edits, write, like, fixed, shop.pick([0, 1, 2, 3]))
    return edits.proposal("create", prompt, " ".join(edits.targets))


def _create_with_child(shop: Workshop, write: Write, child: Write) -> Proposal:
    edits = Edits(shop)
    parent, first = _created(shop, edits, write, shop.pick(entities(shop.rows, write.effect.type)), {}, 0)
    like = shop.pick(entities(shop.rows, child.effect.type))
    _, second = _created(shop, edits, child, like, {parent.type: parent}, 0, inside=parent)
    return edits.proposal("chain", f"{first} Then {second[0].lower()}{second[1:]}", " ".join(edits.targets))


def _create_and_link(shop: Workshop, write: Write, trait: Trait) -> Proposal:
    edits, holder = Edits(shop), riddles.reference(shop, trait.type)
    old = held(shop.rows, holder.entity, trait.field)
    need(old is not UNKNOWN)
    made, first = _created(shop, edits, write, operand_for(shop, holder.entity, trait), {}, 0)
    own = link_value(state_of(edits.episode), made, shop.model.types[trait.type].links[trait.field].by)
    edits.set(edits.find(holder), trait.field, own if trait.kind == "link" else [*listed(old), own])
    other, is_plain = f"the new {wording.noun(made.type)}", groups.is_plain_link(trait)
    template = requests.to_link(
        trait, other, made.type, is_plain=is_plain, is_removal=False, had_some=not is_empty(old)
    )
    # The first sentence has said where.
    homes = set(map(ident, ancestors(shop, made, 1)))
    short = Reference(holder.entity, holder.phrase(homes), [])
    second = short.say(f"then {template}", name=wording.field_name(trait))
    return edits.proposal("chain", f"{first} {second}", " ".join(edits.targets))


def _created(
    shop: Workshop,
    edits: Edits,
    write: Write,
    like: Entity | None,
    fixed: Mapping[str, Entity],
    extras: int,
    inside: Entity | None = None,
) -> tuple[Entity, str]:
    """Make an entity, and say so. `inside` is a parent that the prompt has just had made."""
    type_name = write.effect.type
    made = need(shop.drafter.creation(state_of(edits.episode), write, like, shop.random, fixed, extras))
    need(made.values and len(made.values) + len(made.links) <= _MOST_DETAILS + 1)
    home = inside or (made.parents[-1] if made.parents else _home_among_links(shop, type_name, made))
    if inside:
        need(inside in (*made.parents, *(end for ends in made.links.values() for end in ends)))
        # What belongs to another parent cannot be used in this one.
        ends = [end for own in made.links.values() for end in own if end != inside]
        need(not any(each.type == inside.type for end in ends for each in ancestors(shop, end, 1)))
    place = named(shop, home) if home and not inside else None
    where = f"the new {wording.noun(inside.type)}" if inside else place.phrase() if place else ""
    edits.reads += place.steps if place else []
    known = place.known if place else set()
    opening, told = _opening(shop, edits, write, made, where, home)
    details = _details(shop, edits, type_name, made, told, home, known)
    edits.implied += made.values.values()
    return edits.create(type_name, made), " ".join([wording.sentence(opening), *details])


def _home_among_links(shop: Workshop, type_name: str, made: Creation) -> Entity | None:
    plain = [
        ends[0]
        for name, ends in made.links.items()
        if shop.trait(type_name, name).kind == "link" and groups.is_plain_link(shop.trait(type_name, name))
    ]
    homes = [
        end for end in plain if is_a_place(end) or (sort_of(type_name) == "remark" and not wording.is_person(end.type))
    ]
    return min(homes, key=lambda end: sort_of(end.type) != "place", default=None)


def _opening(
    shop: Workshop, edits: Edits, write: Write, made: Creation, where: str, home: Entity | None
) -> tuple[str, list[str]]:
    """The first sentence, and the fields that it has told."""
    type_name = write.effect.type
    thing, traits = wording.with_article(wording.noun(type_name)), shop.drafter.traits[type_name]
    link = wording.preposition(type_name, home.type) if home else ""
    whose, told = _whose(shop, edits, type_name, made, home)
    if sort_of(type_name) == "remark":
        words = [name for name in made.values if traits[name].kind in ("text", "name")][:1]
        opening = " ".join(filter(None, ["add", thing, "to" if link == "on" else link, where, whose]))
        return opening + (f", saying {wording.quoted(made.values[words[0]])}" if words else ""), [*told, *words]
    called, naming = _called(shop, type_name, made)
    verb, link = shop.pick([("create", "for" if link == "of" else link), ("add", "to" if link == "in" else "for")])
    return " ".join(filter(None, [verb, thing, called, where and link, where, whose])), [*told, *naming]


def _whose(shop: Workshop, edits: Edits, type_name: str, made: Creation, home: Entity | None) -> tuple[str, list[str]]:
    for name, (end, *_) in made.links.items():
        trait = shop.trait(type_name, name)
        if trait.kind == "link" and wording.is_person(end.type) and groups.is_plain_link(trait) and end != home:
            person = named(shop, end)
            edits.find(person)
            return f"{'by' if wording.preposition(type_name, end.type) == 'by' else 'for'} {person.phrase()}", [name]
    return "", []


def _called(shop: Workshop, type_name: str, made: Creation) -> tuple[str, list[str]]:
    traits, parts = shop.drafter.traits[type_name], name_parts(shop, type_name)
    fields = [name for name, value in made.values.items() if value == made.name and traits[name].kind == "name"][:1]
    fields = fields or (parts if made.values.keys() >= set(parts) else [])
    if not fields:
        return "", []
    is_title = wording.field_name(traits[fields[0]]) in ("title", "subject") and not wording.is_container(type_name)
    how = "titled" if is_title else "named" if wording.is_person(type_name) else "called"
    return f"{how} {wording.quoted(' '.join(made.values[name] for name in fields))}", fields


def _details(
    shop: Workshop,
    edits: Edits,
    type_name: str,
    made: Creation,
    told: list[str],
    home: Entity | None,
    known: Collection[Ident],
) -> list[str]:
    names = [wording.field_name(shop.trait(type_name, name)) for name in (*made.values, *made.links)]
    need(len(set(names)) == len(names) and set(names) <= set(map(wording.field_name, shop.plain_traits(type_name))))
    parts, flags = [], []
    for name, value in made.values.items():
        trait = shop.trait(type_name, name)
        need(type(value) is not str or wording.is_quotable(value))
        if trait.kind == "flag":
            flags.append(
                requests.to_set(trait, value)[0].replace("{it}", "them" if wording.is_person(type_name) else "it")
            )
        elif name not in told:
            parts.append(_detail(trait, value))
    for name, (end, *_) in made.links.items():
        if end != home and name not in told:
            found, trait = named(shop, end, known), shop.trait(type_name, name)
            edits.find(found)
            role = "" if groups.is_plain_link(trait) else f" as {wording.one_of_field(trait)}"
            parts.append(found.phrase(known) + role)
    # A quoted sentence reads best at the end.
    parts.sort(key=lambda part: part.endswith((".”", "?”")))
    giving = [f"give {'them' if wording.is_person(type_name) else 'it'} {wording.series(parts)}"] if parts else []
    return [wording.sentence(each) for each in (*giving, *flags)]


def _detail(trait: Trait, value: Any) -> str:
    name, said = wording.field_name(trait), wording.said(trait, value)
    if trait.kind == "number" and groups.counted_things(trait) == name:
        return f"{said} {wording.one_of_field(trait) if value == 1 else name}"
    return f"{wording.with_article(name)} of {said}" if trait.kind in ("number", "moment") else f"the {name} {said}"
