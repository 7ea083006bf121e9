"""Recipes for questions about a set of entities: how many, how much in all, and which leads."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from soundstage._generation.drafting.calls import ends_of, entities, held
from soundstage._rules.scope import Entity
from soundstage._tasks import groups, wording
from soundstage._tasks.questions import NUMBER_ONLY, name_only, naming
from soundstage._tasks.references import Reference, naming_traits
from soundstage._tasks.workshop import Proposal, Recipe, Workshop, need, target_of
from soundstage._values import UNKNOWN, is_number

_ADDITIVE = {"total", "amount", "hours", "quantity", "stock", "price", "cost", "points", "count", "size", "minutes"}


def recipes(shop: Workshop, type_name: str) -> Iterator[tuple[str, Recipe]]:
    for conditions in (0, 1, 1, 2):
        yield "count", partial(_count, shop, type_name, conditions)
    yield "count", partial(_sum, shop, type_name)
    yield "compare", partial(_leader, shop, type_name)
    yield "compare", partial(_commonest, shop, type_name)


def _count(shop: Workshop, type_name: str, conditions: int) -> Proposal:
    group = groups.some_group(shop, type_name, conditions)
    need(len(group.members) > 1)
    if group.clauses:
        asked = f"How many {group.phrase(clauses=-1)} {group.clauses[-1][1]}{group.caveat}?"
    else:
        asked = f"How many {group.phrase()} are there{group.caveat or ' in all' * (not group.adjectives)}?"
    return about_group("count", f"{asked} {NUMBER_ONLY}", group, "count", {"equals": len(group.members)})


def _sum(shop: Workshop, type_name: str) -> Proposal:
    group = groups.some_group(shop, type_name, shop.pick([0, 1]))
    traits = [each for each in groups.measures(shop, type_name) if _ADDITIVE & set(each.words)]
    trait = shop.pick([each for each in traits if each.kind == "number" and each.field in group.shelf.fields])
    values = [held(shop.rows, each, trait.field) for each in group.members]
    need(1 < len(values) <= 12 and all(map(is_number, values)) and sum(map(bool, values)) > 1)
    total = round(math.fsum(values), 6)
    name = groups.counted_things(trait) or wording.field_name(trait)
    prompt = f"Add up the {name} of all the {group.phrase()}{group.caveat}. {NUMBER_ONLY}"
    return about_group("count", prompt, group, trait.field, {"equals": int(total) if total.is_integer() else total})


def _leader(shop: Workshop, type_name: str) -> Proposal:
    group = groups.some_group(shop, type_name, shop.pick([0, 1, 1]))
    entity, how, _ = groups.extreme(shop, group)
    return naming_answer(shop, group, entity, how)


def naming_answer(shop: Workshop, group: groups.Group, entity: Entity, how: str) -> Proposal:
    """ "Which of them has …?" """
    type_name = group.type
    question, _ = naming(shop, [entity], None)
    trait = naming_traits(shop, type_name)[0]
    names = [held(shop.rows, each, trait.field) for each in group.members]
    need(trait.field in group.shelf.fields and names.count(question["equals"]) == 1)
    asked = f"Of all the {group.phrase()}{group.caveat}, which has {how}?" if group.caveat else None
    prompt = f"{asked or f'Which {group.phrase(one=True)} has {how}?'} {name_only(shop, type_name)}"
    proposal = about_group("compare", prompt, group, how, question)
    proposal.targets = [target_of(entity)]
    return proposal


def _commonest(shop: Workshop, type_name: str) -> Proposal:
    group = groups.some_group(shop, type_name, shop.pick([0, 0, 1]))
    links = [
        each
        for each in shop.plain_traits(type_name)
        if each.kind in ("link", "links") and each.field not in group.tested
    ]
    trait = shop.pick([each for each in links if each.field in group.shelf.fields])
    need(all(held(shop.rows, each, trait.field) is not UNKNOWN for each in group.members))
    ends = [end for each in group.members for end in ends_of(shop.rows, each, trait.field)]
    counts = Counter(end.key for end in ends).most_common()
    need(len(counts) > 2 and counts[0][1] > counts[1][1])
    winner = next(each for each in entities(shop.rows, ends[0].type) if each.key == counts[0][0])
    question, reads = naming(shop, [winner], Reference(winner, "", group.steps))
    asked = f"Which {wording.one_of_field(trait)} has the most {group.phrase()}{group.caveat}?"
    if group.clauses:
        asked = f"Among the {group.phrase()}{group.caveat}, which {wording.one_of_field(trait)} comes up most often?"
    proposal = about_group("compare", f"{asked} {name_only(shop, winner.type)}", group, trait.field, question)
    proposal.targets, proposal.reads = [target_of(winner)], [*group.steps, *reads]
    return proposal


def about_group(kind: str, prompt: str, group: groups.Group, what: str, question: dict[str, Any]) -> Proposal:
    """The target is the set itself, so that no two splits ask about the same members."""
    target = f"{group.type}/{groups.digest(group)}"
    return Proposal(
        kind=kind, prompt=prompt, gist=f"{target} {what}", targets=[target], reads=group.steps, question=question
    )
