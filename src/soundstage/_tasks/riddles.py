"""Choosing an entity for a task: one that the prompt names, or one that it describes and that must be worked out."""

from __future__ import annotations

from soundstage._generation.drafting.calls import ends_of
from soundstage._generation.drafting.traits import Trait
from soundstage._generation.drafting.vocabulary import sort_of
from soundstage._tasks import wording
from soundstage._tasks.groups import extreme, is_plain_link, some_group
from soundstage._tasks.references import Reference, named, naming_traits, numbered
from soundstage._tasks.workshop import UnfitError, Workshop, need


def reference(shop: Workshop, type_name: str) -> Reference:
    """Some entity by its name, or if it has none by its words or its number."""
    entity = shop.some(type_name)
    has_words = sort_of(type_name) == "remark" or any(each.kind != "text" for each in naming_traits(shop, type_name))
    first, second = (named, numbered) if has_words else (numbered, named)
    try:
        return first(shop, entity)
    except UnfitError:
        return second(shop, entity)


def riddle(shop: Workshop, type_name: str) -> Reference:
    """Some entity that a prompt describes, and that takes a step of its own to find."""
    return shop.pick([_by_extreme, _by_conditions, _by_link, _by_link])(shop, type_name)


def _by_extreme(shop: Workshop, type_name: str) -> Reference:
    group = some_group(shop, type_name, shop.pick([0, 1]))
    entity, how, _ = extreme(shop, group)
    need(not group.caveat)
    words = f"the {group.phrase(one=True)} {'who' if wording.is_person(type_name) else 'that'} has {how}"
    return Reference(entity, words, group.steps, is_riddle=True, told=tuple(group.tested))


def _by_conditions(shop: Workshop, type_name: str) -> Reference:
    group = some_group(shop, type_name, shop.pick([1, 2]))
    need(len(group.members) == 1)
    words = f"the only {group.phrase(one=True)}"
    return Reference(group.members[0], words, group.steps, is_riddle=True, told=tuple(group.tested))


def _by_link(shop: Workshop, type_name: str) -> Reference:
    holders = [trait for name in shop.subjects() if shop.survey.found[name] for trait in shop.plain_traits(name)]
    trait = shop.pick([each for each in holders if each.kind == "link" and each.end == type_name])
    holder = reference(shop, trait.type)
    end = need(ends_of(shop.rows, holder.entity, trait.field))[0]
    need((end.type, end.key) not in holder.known and end.key in shop.survey.found[type_name])
    reads = [*holder.steps, *need(shop.survey.reads_of(holder.entity, trait.field, holder.known))]
    words = f"the {wording.field_name(trait)} of {holder.phrase()}"
    if is_plain_link(trait):
        words = f"the {wording.noun(type_name)} {_holding(trait, type_name)} {holder.phrase()}"
    return Reference(end, words, [*reads, *named(shop, end, holder.known).steps], is_riddle=True)


def _holding(trait: Trait, type_name: str) -> str:
    if wording.is_container(type_name):
        return "that contains"
    if wording.is_person(type_name):
        return "who wrote" if wording.preposition(trait.type, type_name) == "by" else "on"
    return "that has" if sort_of(trait.type) == "remark" else "of"
