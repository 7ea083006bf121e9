"""Recipes for fields that hold keys and values, such as an experiment's tags, parameters and metrics."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from soundstage._generation.drafting.calls import held
from soundstage._generation.drafting.traits import Trait
from soundstage._generation.drafting.writes import Write, updates
from soundstage._rules.expressions import parts_of
from soundstage._rules.scope import Entity
from soundstage._tasks import groups, riddles, wording
from soundstage._tasks.counts import about_group, naming_answer
from soundstage._tasks.editing import Edits
from soundstage._tasks.questions import showing, valued
from soundstage._tasks.workshop import Proposal, Recipe, Workshop, need, target_of
from soundstage._values import UNKNOWN, is_number, listed, text


def questions(shop: Workshop, type_name: str) -> Iterator[tuple[str, Recipe]]:
    for trait in (each for each in shop.plain_traits(type_name) if each.kind == "pairs"):
        yield "lookup", partial(_lookup, shop, trait)
        yield "compare", partial(_leader, shop, trait)
        yield "count", partial(_count, shop, trait)


def changes(shop: Workshop, type_name: str) -> Iterator[tuple[str, Recipe]]:
    for trait in (each for each in shop.plain_traits(type_name) if each.kind == "pairs"):
        for write in shop.drafter.writes_to(type_name, "update"):
            for part in parts_of(write.effect.sets.get(trait.field)):
                members = part[1] if part[0] == "object" else {}
                if members.keys() == {"key", "value"} and all(each[0] == "arg" for each in members.values()):
                    yield "link", partial(_set, shop, trait, write, members["key"][1], members["value"][1])


def _pairs_of(shop: Workshop, entity: Entity, trait: Trait) -> dict[str, Any]:
    own = held(shop.rows, entity, trait.field)
    need(own is not UNKNOWN)
    return {each["key"]: each["value"] for each in listed(own)}


def _some_key(shop: Workshop, trait: Trait) -> tuple[str, list[Any]]:
    """A key, and the values that it has. Those with a dot are mostly the application's own."""
    pairs = [
        each for own in trait.values for each in own if "." not in each["key"] and wording.is_quotable(each["key"])
    ]
    key = shop.pick(pairs)["key"]
    return key, [each["value"] for each in pairs if each["key"] == key]


def _lookup(shop: Workshop, trait: Trait) -> Proposal:
    found, (key, values) = riddles.reference(shop, trait.type), _some_key(shop, trait)
    value = need(_pairs_of(shop, found.entity, trait).get(key))
    need(2 * values.count(value) <= len(values))
    asked = found.say("what is {its}", "?", f"{wording.quoted(key)} {wording.one_of_field(trait)}")
    return Proposal(
        kind="lookup",
        prompt=f"{asked} Reply with just the value.",
        gist=f"{target_of(found.entity)} {trait.field} {key}",
        targets=[target_of(found.entity)],
        reads=[*found.steps, *showing(shop, found, trait.field)],
        question=valued(value, values),
    )


def _leader(shop: Workshop, trait: Trait) -> Proposal:
    group, (key, _) = groups.some_group(shop, trait.type, 0), _some_key(shop, trait)
    values: list[tuple[Any, Entity]] = [(_pairs_of(shop, each, trait).get(key), each) for each in group.members]
    is_highest = shop.random.random() < 0.5
    ranked = sorted((each for each in values if is_number(each[0])), key=lambda each: each[0], reverse=is_highest)
    need(trait.field in group.shelf.fields and len(ranked) > 2 and ranked[0][0] != ranked[1][0])
    how = f"the {'highest' if is_highest else 'lowest'} {wording.quoted(key)} {wording.one_of_field(trait)}"
    return naming_answer(shop, group, ranked[0][1], how)


def _count(shop: Workshop, trait: Trait) -> Proposal:
    group, (key, values) = groups.some_group(shop, trait.type, 0), _some_key(shop, trait)
    value = shop.pick(values)
    count = sum(_pairs_of(shop, each, trait).get(key) == value for each in group.members)
    need(trait.field in group.shelf.fields and 1 < count < len(group.members) and wording.is_quotable(value))
    having = f"the {wording.one_of_field(trait)} {wording.quoted(key)} set to {wording.quoted(value)}"
    prompt = f"How many {group.phrase()} have {having}{group.caveat}? Reply with just the number."
    return about_group("count", prompt, group, having, {"equals": count})


def _set(shop: Workshop, trait: Trait, write: Write, key_argument: str, value_argument: str) -> Proposal:
    found, (key, values), edits = riddles.reference(shop, trait.type), _some_key(shop, trait), Edits(shop)
    old, name = _pairs_of(shop, edits.find(found), trait).get(key), wording.one_of_field(trait)
    value = shop.pick([each for each in values if each != old and wording.is_quotable(each)])
    # Parameters and the like can often be written only once.
    need(old is None or name in ("tag", "label"))
    edits.act(updates(shop.rows, write, found.entity, {key_argument: key, value_argument: value}), found.entity)
    edits.asked[found.entity.type, found.entity.key] = [trait.field]
    prompt = found.say(f"set {{its}} to {wording.quoted(value)}", name=f"{wording.quoted(key)} {name}")
    return edits.proposal("link", prompt, f"{target_of(found.entity)} {trait.field} {key} {text(value)}")
