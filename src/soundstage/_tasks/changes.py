"""Recipes for tasks that change, link or delete what exists."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from soundstage._generation.drafting.calls import ends_of, held, locating, named_locates
from soundstage._generation.drafting.inventing import invented
from soundstage._generation.drafting.traits import Trait, are_forms
from soundstage._generation.drafting.writes import Write, updates
from soundstage._rules.expressions import link_value
from soundstage._rules.model import Operation
from soundstage._rules.scope import Entity
from soundstage._tasks import groups, requests, riddles, wording
from soundstage._tasks.editing import Edits, operand_for
from soundstage._tasks.references import Reference, named, surroundings
from soundstage._tasks.running import changes_to
from soundstage._tasks.workshop import Proposal, Recipe, Workshop, need, target_of
from soundstage._values import ABSENT, UNKNOWN, is_empty, is_number, listed, text
from soundstage._wire.routes import is_placeholder, pieces_of
from soundstage._wire.words import split

_Finder = Callable[[Workshop, str], Reference]
_LINKS = ("link", "links", "words")


def recipes(shop: Workshop, type_name: str) -> Iterator[tuple[str, Recipe]]:
    traits = changeable(shop, type_name)
    for trait in traits:
        kind, make = ("link", _link) if trait.kind in _LINKS else ("change", _change)
        yield kind, partial(make, shop, trait, riddles.reference)
        yield "chain", partial(make, shop, trait, riddles.riddle)
        if trait.kind == "number":
            yield "chain", partial(_adjust, shop, trait)
        if trait.kind in ("link", "choice", "number", "colour"):
            yield "chain", partial(_copy, shop, trait)
        if trait.kind in ("choice", "flag"):
            yield "chain", partial(_change_all, shop, trait)
    if len(plain := [trait for trait in traits if trait.kind not in (*_LINKS, "flag", "pairs")]) > 1:
        yield "change", partial(_change_two, shop, plain)
    if shop.drafter.writes_to(type_name, "delete"):
        yield "delete", partial(_delete, shop, type_name, riddles.reference)
        yield "chain", partial(_delete, shop, type_name, riddles.riddle)
    for write in shop.drafter.writes:
        locates, verb = named_locates(write.operation), _verb_of(write.operation)
        if (
            write.is_action
            and verb
            and (verb != "delete" or _is_binning(write))
            and locates
            and locates[-1].type == type_name
        ):
            yield "delete" if verb == "delete" else "change", partial(_act, shop, write, verb)


def changeable(shop: Workshop, type_name: str) -> list[Trait]:
    editable = [trait.field for trait in shop.drafter.editable(type_name)]
    # A parent that is part of the key is sent back with the rest, but an application does not move a thing that way.
    key = shop.model.types[type_name].key
    traits = (trait for trait in shop.plain_traits(type_name) if not (trait.end and trait.field in key))
    return [trait for trait in traits if any(are_forms(trait.field, each) for each in editable)]


def _new_value(shop: Workshop, entity: Entity, trait: Trait) -> tuple[Any, Any]:
    old = held(shop.rows, entity, trait.field)
    need(old is not UNKNOWN and not (trait.kind == "flag" and old is ABSENT))
    label = shop.model.types[entity.type].label
    name = held(shop.rows, entity, label) if label and trait.kind in ("email", "url") else None
    value = invented(trait, shop.random, old, name if isinstance(name, str) else None)
    need(value is not None and (type(value) is not str or wording.is_quotable(value)))
    return old, value


def _kind(found: Reference, own: str) -> str:
    return "chain" if found.is_riddle else own


def _change(shop: Workshop, trait: Trait, find: _Finder) -> Proposal:
    found, edits = find(shop, trait.type), Edits(shop)
    old, value = _new_value(shop, found.entity, trait)
    edits.set(edits.find(found), trait.field, value)
    edits.implied.append(value)
    template = shop.pick(requests.to_set(trait, value, is_label=trait.field == found.field, is_new=is_empty(old)))
    prompt = found.say(template, name=wording.field_name(trait))
    return edits.proposal(_kind(found, "change"), prompt, f"{target_of(found.entity)} {trait.field} {value}")


def _change_two(shop: Workshop, traits: list[Trait]) -> Proposal:
    first, second = sorted(shop.random.sample(traits, 2), key=lambda trait: trait.kind == "text")
    need(first.kind != "text")
    found, edits = riddles.reference(shop, first.type), Edits(shop)
    values = [_new_value(shop, edits.find(found), trait)[1] for trait in (first, second)]
    edits.set(found.entity, first.field, values[0])
    edits.set(found.entity, second.field, values[1])
    edits.implied += values
    whose = "their" if wording.is_person(first.type) else "its"
    also = f"{whose} {wording.field_name(second)} to {wording.said(second, values[1])}"
    template = f"change {{its}} to {wording.said(first, values[0])}, and {also}"
    prompt = found.say(template, name=wording.field_name(first))
    return edits.proposal("change", prompt, f"{target_of(found.entity)} {values}")


def _adjust(shop: Workshop, trait: Trait) -> Proposal:
    need(trait in groups.measures(shop, trait.type) and len(trait.distinct) > 6 and not wording.is_year(trait))
    found, edits = riddles.reference(shop, trait.type), Edits(shop)
    old = held(shop.rows, edits.find(found), trait.field)
    need(is_number(old))
    step = shop.pick([each for each in (1, 2, 3, 5, 10, 20, 50, 100, 250, 500) if old / 20 <= each <= old / 2])
    verb, sign = shop.pick([("raise", 1), ("lower", -1)])
    edits.reads += need(shop.survey.reads_of(found.entity, trait.field, found.known))
    edits.implied.append(round(old + sign * step, 6))
    edits.set(found.entity, trait.field, edits.implied[0])
    prompt = found.say(f"{verb} {{its}} by {step}", name=wording.field_name(trait))
    return edits.proposal("chain", prompt, f"{target_of(found.entity)} {trait.field} {edits.implied}")


def _copy(shop: Workshop, trait: Trait) -> Proposal:
    found, other, edits = riddles.reference(shop, trait.type), riddles.reference(shop, trait.type), Edits(shop)
    need(found.entity[:2] != other.entity[:2] and len(trait.distinct) > 1)
    need(found.known - {found.entity[:2]} == other.known - {other.entity[:2]})
    value = held(shop.rows, other.entity, trait.field)
    need(value is not UNKNOWN and not is_empty(value) and held(shop.rows, found.entity, trait.field) is not UNKNOWN)
    if trait.kind == "link":
        need(ends_of(shop.rows, other.entity, trait.field))
        operand_for(shop, found.entity, trait, among=ends_of(shop.rows, other.entity, trait.field))
    edits.reads += [*other.steps, *need(shop.survey.reads_of(other.entity, trait.field, other.known))]
    edits.set(edits.find(found), trait.field, value)
    prompt = found.say(f"give {{it}} the same {wording.field_name(trait)} as {other.phrase(found.known)}")
    return edits.proposal("chain", prompt, f"{target_of(found.entity)} {trait.field} {value}")


def _change_all(shop: Workshop, trait: Trait) -> Proposal:
    group, edits = groups.some_group(shop, trait.type, shop.pick([1, 2])), Edits(shop)
    need(1 < len(group.members) <= 4 and not group.caveat)
    _, value = _new_value(shop, group.members[0], trait)
    edits.reads, edits.implied = list(group.steps), [value]
    for member in group.members:
        edits.set(member, trait.field, value)
    everyone = Reference(group.members[0], f"every {group.phrase(one=True)}", [])
    prompt = everyone.say(shop.pick(requests.to_set(trait, value)), name=wording.field_name(trait))
    return edits.proposal("chain", prompt, f"{groups.digest(group)} {trait.field} {value}")


def _link(shop: Workshop, trait: Trait, find: _Finder) -> Proposal:
    found, edits = find(shop, trait.type), Edits(shop)
    entity = edits.find(found)
    old = held(shop.rows, entity, trait.field)
    need(old is not UNKNOWN)
    is_removal = trait.kind != "link" and bool(listed(old)) and shop.random.random() < 0.35
    if trait.kind == "words":
        others = [word for own in trait.values for word in own if word not in listed(old)]
        part = shop.pick(listed(old) if is_removal else others)
        need(wording.is_quotable(part))
        words, end_type = f"the {wording.one_of_field(trait)} {wording.quoted(part)}", None
    else:
        end = shop.pick(ends_of(shop.rows, entity, trait.field)) if is_removal else operand_for(shop, entity, trait)
        operand = named(shop, end, found.known)
        part = link_value(shop.rows, edits.find(operand), shop.model.types[trait.type].links[trait.field].by)
        words, end_type = operand.phrase(surroundings(shop, found)), end.type
    rest = [each for each in listed(old) if text(each) != text(part)]
    edits.set(entity, trait.field, part if trait.kind == "link" else rest if is_removal else [*rest, part])
    is_plain = end_type is None or groups.is_plain_link(trait)
    template = requests.to_link(
        trait, words, end_type, is_plain=is_plain, is_removal=is_removal, had_some=not is_empty(old)
    )
    prompt = found.say(template, name=wording.field_name(trait))
    return edits.proposal(_kind(found, "link"), prompt, f"{target_of(entity)} {trait.field} {part}")


def _delete(shop: Workshop, type_name: str, find: _Finder) -> Proposal:
    found, edits = find(shop, type_name), Edits(shop)
    # The caller's own account, and other things that calls lead to without naming them.
    need(not any((each.type, each.key) == found.entity[:2] for op in shop.model.operations for each in op.locate))
    edits.delete(edits.find(found))
    has_bin = any(map(_is_binning, shop.drafter.writes_to(type_name, "update")))
    templates = ["delete {it}", "delete {it}", "please delete {it}", "we no longer need {it}, so delete it"]
    is_plain = not (found.is_riddle or found.place or wording.is_person(type_name))
    template = "delete {it} permanently" if has_bin else shop.pick(templates[: 4 if is_plain else 2])
    return edits.proposal(_kind(found, "delete"), found.say(template), f"{target_of(found.entity)} gone")


def _act(shop: Workshop, write: Write, verb: str) -> Proposal:
    """A call that takes no values, such as one that pins or archives."""
    subject = named_locates(write.operation)[-1]
    found, edits = riddles.reference(shop, subject.type), Edits(shop)
    entity = edits.find(found)
    if write.effect.target == subject.name:
        edits.act(updates(shop.rows, write, entity, {}), entity)
    else:
        need(verb != "delete")
        edits.act([need(locating(shop.rows, write.operation, {subject.name: entity}))], entity)
    is_trashed = any("trash" in text(each.get("after")) for each in changes_to(edits.episode.diff(), entity).values())
    template = "move {it} to the trash" if is_trashed else f"{verb} {{it}}"
    return edits.proposal(
        "delete" if verb == "delete" else "change", found.say(template), f"{target_of(entity)} {verb}"
    )


def _is_binning(write: Write) -> bool:
    """It deletes in a way that can be undone."""
    marks = re.search("trash|delet|archiv|remov|discard", text(write.effect.sets), re.I)
    return write.is_action and _verb_of(write.operation) == "delete" and marks is not None


def _verb_of(operation: Operation) -> str | None:
    literals = [word for _, word in pieces_of(operation.template) if word and not is_placeholder(word)]
    said = split(operation.variant or (literals[-1] if literals else ""))
    verb = next((requests.VERBS[word] for word in said if word in requests.VERBS), None)
    if operation.method != "DELETE" or verb == "delete":
        return verb
    return requests.OPPOSITES.get(verb) if verb else "delete"
