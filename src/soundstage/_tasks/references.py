"""Naming one entity as a person would, so that the words fit no other, with the reads that find it from them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from soundstage._generation.drafting.calls import ends_of, entities, held
from soundstage._generation.drafting.traits import Trait, are_forms
from soundstage._generation.drafting.vocabulary import sort_of
from soundstage._rules.scope import Entity
from soundstage._tasks import wording
from soundstage._tasks.running import Ident, ident
from soundstage._tasks.survey import Sight
from soundstage._tasks.task import Step
from soundstage._tasks.workshop import UnfitError, Workshop, need
from soundstage._values import text

_DEEPEST = 3
_SAMPLED = 500
# A name in one of these fields needs no introduction.
_CALLED = ("name", "title", "subject", "login", "username", "full name", "display name")


@dataclass(frozen=True, slots=True)
class Reference:
    entity: Entity
    # the issue “Add a dark style”
    words: str
    steps: list[Step]
    # The field that the words quote.
    field: str | None = None
    # Where it is, when that must be said.
    place: Reference | None = None
    # It is described, and must be worked out: the prompt says "Find …", and from then on "it".
    is_riddle: bool = False
    # What follows the place: the comment on the issue “X” that says “Y”.
    tail: str = ""
    # The fields that a riddle has already told of.
    told: tuple[str, ...] = ()

    @property
    def chain(self) -> list[Reference]:
        return [self, *(self.place.chain if self.place else ())]

    @property
    def known(self) -> set[Ident]:
        return {ident(each.entity) for each in self.chain}

    def phrase(self, understood: Collection[Ident] = ()) -> str:
        """Without the places that the prompt has already named."""
        if self.place is None or ident(self.place.entity) in understood:
            return self.words + self.tail
        link = wording.preposition(self.entity.type, self.place.entity.type)
        return f"{self.words} {link} {self.place.phrase(understood)}{self.tail}"

    def setting(self) -> tuple[str, set[Ident]]:
        """ "In the project “X”, ", and what that makes understood."""
        outer = self.chain[-1]
        if outer is self or not wording.is_container(outer.entity.type):
            return "", set()
        return f"in {outer.phrase()}, ", {ident(outer.entity)}

    def say(self, template: str, end: str = ".", name: str = "") -> str:
        """A sentence from a template, in which {it} is the entity and {its} is its field `name`."""
        lead, understood = self.setting()
        phrase, is_person = self.phrase(understood), wording.is_person(self.entity.type)
        if self.is_riddle:
            lead = wording.sentence(f"{lead}find {phrase}") + " "
            it, its = ("them", f"their {name}") if is_person else ("it", f"its {name}")
        else:
            it, its = phrase, f"the {name} of {phrase}"
        # Recorded names may hold braces, so the template is not formatted: only its first slot is filled.
        slot = min((each for each in ("{it}", "{its}") if each in template), key=template.index)
        body = template.replace(slot, it if slot == "{it}" else its, 1)
        return lead + wording.sentence(body, end) if self.is_riddle else wording.sentence(lead + body, end)


def named(shop: Workshop, entity: Entity, near: Collection[Ident] = (), depth: int = _DEEPEST) -> Reference:
    """`near` are entities that the reader has already found."""
    for fields, words, tail in _names(shop, entity) if depth else ():
        twins = _twins(shop, entity, fields)
        for sight in _likeliest_sights(shop, entity, fields[-1], near):
            found = Reference(entity, words, sight.steps, fields[-1], tail=tail)
            is_free = sight.via is None or (
                ident(sight.via) in near and (sight.embedded or wording.is_person(entity.type))
            )
            if is_free and not twins:
                return found
            places = [each for each in ancestors(shop, entity) if is_a_place(each)] if is_free else [sight.via]
            for place in places:
                if place and _sets_apart(shop, place, entity, twins) and (placed := _placed(shop, found, place, depth)):
                    return placed
    raise UnfitError


def _likeliest_sights(shop: Workshop, entity: Entity, field: str, near: Collection[Ident]) -> list[Sight]:
    sights = shop.survey.sights(entity, field)
    if wording.is_person(entity.type):
        # People turn up in many places, and belong to none of them.
        return sorted(
            (each for each in sights if not each.via or ident(each.via) in near), key=lambda each: bool(each.via)
        )
    homes = set(map(ident, ancestors(shop, entity)))
    return sorted(sights, key=lambda each: (each.embedded, bool(each.via and ident(each.via) not in homes)))


def naming_traits(shop: Workshop, type_name: str) -> list[Trait]:
    """The label in each of its forms, or else other text that tells entities apart."""
    label = shop.model.types[type_name].label or ""
    kinds = ("name", "text", "email", "code") if sort_of(type_name) == "remark" else ("name", "email", "code", "text")
    count = len(shop.rows.tables.get(type_name, ()))
    traits = [each for each in shop.drafter.traits[type_name].values() if each.kind in kinds and each.field[:1] != "$"]
    traits = [each for each in traits if 4 * len(each.distinct) >= min(count, _SAMPLED) and each.field.count(".") < 2]
    traits = [each for each in traits if wording.field_name(each) not in ("first name", "last name")]
    traits = [each for each in traits if each.kind != "code" or _is_an_identifier(each)]

    def rank(trait: Trait) -> tuple[bool, bool, int, bool, int]:
        is_rare = 2 * len(trait.values) < min(count, _SAMPLED)
        return (
            is_rare,
            not are_forms(trait.field, label),
            kinds.index(trait.kind),
            trait.field != label,
            -len(trait.values),
        )

    best = sorted(traits, key=rank)
    # Once there is a name, only another name will do in its place.
    return [each for each in best if each is best[0] or best[0].kind != "name" or _is_name(each)][:3]


def _is_an_identifier(trait: Trait) -> bool:
    """Amounts that are kept as text, and job titles, may happen to differ but name nothing."""
    is_amount = trait.mostly(lambda value: re.fullmatch(r"-?\d+\.\d+", value))
    return 10 * len(trait.distinct) >= 9 * len(trait.values) and not is_amount and trait.words != ("title",)


def _is_only_name(trait: Trait, traits: list[Trait]) -> bool:
    return trait.words[-1:] == ("name",) and [each.field for each in traits if _is_name(each)] == [trait.field]


def _is_name(trait: Trait) -> bool:
    return trait.kind == "name" or wording.field_name(trait) in ("login", "username")


def numbered(shop: Workshop, entity: Entity) -> Reference:
    """For things such as orders and versions, which have no name and which people do call by number."""
    *above, key = shop.model.types[entity.type].key
    number = text(held(shop.rows, entity, key))
    sights = [sight for sight in shop.survey.sights(entity, key) if sight.via is None and not sight.embedded]
    is_nameless = not any(each.kind == "name" for each in naming_traits(shop, entity.type))
    need(sights and number.isdigit() and len(number) <= 6 and is_nameless and len(above) <= 1)
    found = Reference(entity, f"{wording.noun(entity.type)} {number}", sights[0].steps, key)
    if not above:
        return found
    need(above[0] in shop.model.types[entity.type].links)
    return need(_placed(shop, found, need(ends_of(shop.rows, entity, above[0]))[0], _DEEPEST))


def ancestors(shop: Workshop, entity: Entity, depth: int = 2) -> list[Entity]:
    """What it belongs to: containers first, people last."""
    links = shop.model.types[entity.type].links
    direct = [end for name, link in links.items() if not link.many for end in ends_of(shop.rows, entity, name)]
    direct = [end for end in direct if end.type != entity.type]
    direct.sort(key=lambda end: (wording.is_person(end.type), sort_of(end.type) != "place"))
    return direct + [far for end in direct if depth > 1 for far in ancestors(shop, end, depth - 1)]


def surroundings(shop: Workshop, found: Reference) -> set[Ident]:
    """The places that go without saying, once this entity is named: its labels are those of its own project."""
    return found.known | {ident(each) for each in ancestors(shop, found.entity) if sort_of(each.type) == "place"}


def is_a_place(place: Entity) -> bool:
    return wording.is_container(place.type) or sort_of(place.type) in ("work", "article", "goods")


def _names(shop: Workshop, entity: Entity) -> Iterator[tuple[list[str], str, str]]:
    """Ways to call it: the fields that are quoted, the words before its place, and those after."""
    noun, label = wording.noun(entity.type), shop.model.types[entity.type].label
    traits = naming_traits(shop, entity.type)
    parts = name_parts(shop, entity.type) if not any(each.kind == "name" for each in traits) else []
    if parts and all(wording.is_quotable(held(shop.rows, entity, part)) for part in parts):
        yield parts, f"the {noun} {wording.quoted(' '.join(text(held(shop.rows, entity, part)) for part in parts))}", ""
    for trait in traits:
        value, name = held(shop.rows, entity, trait.field), wording.field_name(trait)
        if not wording.is_quotable(value):
            continue
        is_remark = (
            sort_of(trait.type) == "remark" and trait.kind in ("text", "name") and name not in ("title", "subject")
        )
        if is_remark or (trait.kind == "text" and name in ("text", "content", "message")):
            yield [trait.field], f"the {noun}", f" that says {wording.quoted(value)}"
        elif _is_name(trait) and (
            trait.field in (label, *shop.model.types[entity.type].key)
            or name in _CALLED
            or _is_only_name(trait, traits)
        ):
            yield [trait.field], f"the {noun} {wording.quoted(value)}", ""
        else:
            yield [trait.field], f"the {noun} with the {name} {wording.said(trait, value)}", ""


def name_parts(shop: Workshop, type_name: str) -> list[str]:
    """The fields for a person's first and last name, if there are both."""
    fields = {wording.field_name(each): each.field for each in shop.drafter.traits[type_name].values()}
    return [fields["first name"], fields["last name"]] if fields.keys() >= {"first name", "last name"} else []


def _twins(shop: Workshop, entity: Entity, fields: list[str]) -> list[Entity]:
    def name_of(each: Entity) -> list[str]:
        return [text(held(shop.rows, each, field)).casefold() for field in fields]

    own = name_of(entity)
    return [each for each in entities(shop.rows, entity.type) if each.key != entity.key and name_of(each) == own]


def _sets_apart(shop: Workshop, place: Entity, entity: Entity, twins: list[Entity]) -> bool:
    def is_there(each: Entity) -> bool:
        listed_there = (sight.via for sight in shop.survey.sights(each) if sight.via and not sight.embedded)
        return ident(place) in map(ident, [*ancestors(shop, each), *listed_there])

    return place.type != entity.type and is_there(entity) and not any(map(is_there, twins))


def _placed(shop: Workshop, found: Reference, place: Entity, depth: int) -> Reference | None:
    try:
        outer = named(shop, place, depth=depth - 1)
    except UnfitError:
        return None
    return replace(found, place=outer, steps=[*outer.steps, *found.steps])
