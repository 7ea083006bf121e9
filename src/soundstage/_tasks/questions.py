"""Recipes for tasks that look something up."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from soundstage._generation.drafting.calls import ends_of, held
from soundstage._generation.drafting.traits import Trait, are_forms
from soundstage._rules.scope import Entity
from soundstage._rules.transforms import TRANSFORMS
from soundstage._tasks import groups, riddles, wording
from soundstage._tasks.naming import quoted_in
from soundstage._tasks.references import Reference, named, naming_traits
from soundstage._tasks.task import Step
from soundstage._tasks.workshop import Proposal, Recipe, Workshop, need, target_of
from soundstage._values import UNKNOWN, is_empty, is_number, listed, text
from soundstage._wire import clocks

_ASKABLE = ("link", "links", "number", "moment", "choice", "name", "text", "email", "colour", "code", "words")
_PERSONAL = ("name", "full name", "display name", "login", "username")
_MOST_RIVALS = 200
NUMBER_ONLY = "Reply with just the number."


def recipes(shop: Workshop, type_name: str) -> Iterator[tuple[str, Recipe]]:
    names = [trait.field for trait in naming_traits(shop, type_name)]
    for trait in shop.plain_traits(type_name):
        if trait.kind in _ASKABLE and trait.field not in shop.drafter.generated[type_name] and _is_varied(trait):
            if not any(are_forms(trait.field, each) for each in names[:1]) and trait.words not in (
                ("name",),
                ("count",),
            ):
                yield "chain", partial(_lookup, shop, trait, "chain")
                yield "lookup", partial(_lookup, shop, trait, "lookup")
            if trait.kind in ("email", "code", "text") and trait.field not in names:
                yield "lookup", partial(_whose, shop, trait)


def _is_varied(trait: Trait) -> bool:
    """Otherwise the usual answer could be guessed."""
    counts = Counter(text(_answer_form(trait, value)) for value in trait.values)
    return len(counts) > 2 and 2 * max(counts.values()) <= len(trait.values)


def _lookup(shop: Workshop, trait: Trait, kind: str) -> Proposal:
    found = riddles.riddle(shop, trait.type) if kind == "chain" else riddles.reference(shop, trait.type)
    value = held(shop.rows, found.entity, trait.field)
    need(value is not UNKNOWN and not is_empty(value) and value != 0)
    need(trait.field not in found.told)
    reads = [*found.steps, *showing(shop, found, trait.field)]
    if trait.kind in ("link", "links"):
        ends = need(ends_of(shop.rows, found.entity, trait.field))
        need(len(ends) == (len(value) if isinstance(value, list) else 1) <= 4)
        question, more = naming(shop, ends, found)
        prompt = f"{_about_link(shop, found, trait)} {name_only(shop, ends[0].type, trait.kind == 'links')}"
        reads += more
    else:
        question = valued(_answer_form(trait, value), [_answer_form(trait, each) for each in trait.values])
        # In a zone far from UTC, the date that is shown may be another.
        need(trait.kind != "moment" or text(value).isdigit() or text(value).startswith(question["equals"]))
        prompt = f"{_about_value(shop, found, trait)} {_how_to_answer(trait)}"
        need(not _echoes(found.phrase(), value))
    target = target_of(found.entity)
    gist = f"{found.phrase() if found.is_riddle else target} {trait.field}"
    return Proposal(kind=kind, prompt=prompt, gist=gist, targets=[target], reads=reads, question=question)


def showing(shop: Workshop, found: Reference, field: str) -> list[Step]:
    if any(sight.steps[-1] in found.steps for sight in shop.survey.sights(found.entity, field)):
        return []
    return need(shop.survey.reads_of(found.entity, field, found.known))


def _about_value(shop: Workshop, found: Reference, trait: Trait) -> str:
    name = wording.field_name(trait)
    things = groups.counted_things(trait) if trait.kind == "number" else None
    if things and things == name and trait.field not in shop.model.types[trait.type].tallies:
        return found.say("what is {its}", "?", f"number of {name}")
    if things and not (found.is_riddle and wording.is_person(trait.type)):
        return found.say(f"how many {things} does {{it}} have", "?")
    if trait.kind == "words":
        return found.say("what are {its}", "?", name)
    template, end = shop.pick(
        [("what is {its}", "?"), ("what is {its}", "?"), ("look up {its}", "."), ("tell me {its}", ".")]
    )
    return found.say(template, end, name)


def _about_link(shop: Workshop, found: Reference, trait: Trait) -> str:
    name, end_type = wording.field_name(trait), shop.model.types[trait.type].links[trait.field].type
    is_many, is_plain = trait.kind == "links", groups.is_plain_link(trait)
    if wording.is_person(end_type) and not is_plain:
        return found.say(f"who {'are' if is_many else 'is'} {{its}}", "?", name)
    if not is_plain or (found.is_riddle and wording.is_person(trait.type)):
        return found.say(f"what {'are' if is_many else 'is'} {{its}}", "?", name)
    if wording.is_container(end_type) and not is_many:
        return found.say(f"which {name} is {{it}} in", "?")
    link = wording.preposition(trait.type, end_type)
    if not is_many and link in ("by", "on"):
        return found.say(f"which {name} wrote {{it}}" if link == "by" else f"which {name} is {{it}} on", "?")
    if not is_many and not wording.is_person(end_type) and name not in groups.STATES:
        return found.say(f"which {name} is {{it}} for", "?")
    return found.say(
        f"which {name} does {{it}} {'belong to' if wording.is_person(end_type) and not is_many else 'have'}", "?"
    )


def _how_to_answer(trait: Trait) -> str:
    if trait.kind == "moment":
        return "Reply with just the date, as YYYY-MM-DD."
    if trait.kind == "words":
        return "Reply with just their names."
    if trait.kind == "text":
        return "Reply with just its exact words."
    return NUMBER_ONLY if trait.kind == "number" else "Reply with just the answer."


def name_only(shop: Workshop, type_name: str, is_many: bool = False) -> str:
    name = wording.field_name(need(naming_traits(shop, type_name))[0])
    return f"Reply with just {'their' if is_many else 'the'} {wording.nouns(name) if is_many else name}."


def _answer_form(trait: Trait, value: Any) -> Any:
    moment = clocks.read(value) if trait.kind == "moment" else None
    return time.strftime("%Y-%m-%d", time.gmtime(moment[0])) if moment else value


def valued(answer: Any, others: list[Any]) -> dict[str, Any]:
    """The members of the check for a plain answer."""
    if is_number(answer):
        return {"equals": answer}
    need(all(wording.is_quotable(each) and len(text(each)) > 1 for each in listed(answer)))
    return {"equals": answer, "rivals": _rivals([each for own in others for each in listed(own)])}


def naming(shop: Workshop, ends: list[Entity], near: Reference | None) -> tuple[dict[str, Any], list[Step]]:
    """The answer that names these entities, and the reads that show their names."""
    trait = need(naming_traits(shop, ends[0].type))[0]
    names = [held(shop.rows, end, trait.field) for end in ends]
    need(trait.kind != "text")
    need(all(wording.is_quotable(name) and type(name) is str for name in names))
    seen = near.steps if near else []
    unseen = [end for end in ends if not any(each.steps[-1] in seen for each in shop.survey.sights(end, trait.field))]
    reads = [step for end in unseen for step in named(shop, end, near.known if near else ()).steps]
    question = {"equals": names if len(names) > 1 else names[0], "rivals": _rivals(trait.values)}
    # A person may go by a login and by a full name, and either is a fair answer to "who".
    traits = shop.drafter.traits[ends[0].type].values() if wording.is_person(ends[0].type) and len(ends) == 1 else ()
    others = [each for each in traits if each is not trait and wording.field_name(each) in _PERSONAL]
    if also := _rivals([held(shop.rows, ends[0], each.field) for each in others]):
        question |= {"also": also, "rivals": _rivals([value for each in (trait, *others) for value in each.values])}
    return question, reads


def _rivals(values: list[Any]) -> list[str]:
    return list(dict.fromkeys(text(each) for each in values if wording.is_quotable(each)))[:_MOST_RIVALS]


def _echoes(words: str, value: Any) -> bool:
    """A slug or a description that repeats a quoted name can be guessed from it, and the name from them."""
    names = (TRANSFORMS["slug"](name).split("-") for name in quoted_in(words))
    own = set(TRANSFORMS["slug"](text(value)).split("-"))
    return any(2 * len(own.intersection(name)) > len(name) or own <= set(name) for name in names)


def _whose(shop: Workshop, trait: Trait) -> Proposal:
    found = named(shop, shop.some(trait.type))
    value = held(shop.rows, found.entity, trait.field)
    need(
        wording.is_quotable(value)
        and [text(each).casefold() for each in trait.values].count(text(value).casefold()) == 1
    )
    need(any(sight.steps[-1] in found.steps for sight in shop.survey.sights(found.entity, trait.field)))
    question, _ = naming(shop, [found.entity], found)
    need(not _echoes(wording.quoted(question["equals"]), value))
    place = f" {wording.preposition(trait.type, found.place.entity.type)} {found.place.phrase()}" if found.place else ""
    asked = f"Which {wording.noun(trait.type)}{place} has the {wording.field_name(trait)} {wording.said(trait, value)}?"
    target = target_of(found.entity)
    prompt = f"{asked} {name_only(shop, trait.type)}"
    return Proposal(
        kind="lookup",
        prompt=prompt,
        gist=f"{target} by {trait.field}",
        targets=[target],
        reads=found.steps,
        question=question,
    )
