"""Sets of entities that a prompt can describe and an agent can list in full."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from typing import Any

from soundstage._generation.drafting.calls import ends_of, entities, held
from soundstage._generation.drafting.traits import Trait
from soundstage._rules.expressions import link_value
from soundstage._rules.paths import link_at, values_at
from soundstage._rules.scope import Entity
from soundstage._tasks import wording
from soundstage._tasks.references import named
from soundstage._tasks.running import Ident, ident
from soundstage._tasks.survey import Shelf
from soundstage._tasks.task import Step
from soundstage._tasks.workshop import Workshop, need
from soundstage._values import UNKNOWN, is_empty, listed, text
from soundstage._wire import clocks
from soundstage._wire.words import affinity, singular, split

# Numbers that place or name a thing, and measure nothing.
_ORDINALS = {"number", "index", "position", "order", "version", "code", "sequence", "rank", "level", "depth", "type"}
_COUNTING = {"count", "total", "number", "of"}
STATES = ("status", "state", "priority", "type", "tracker", "role", "tier", "activity", "taxonomy")
_OPPOSITES = {
    "private": "public", "public": "private", "visible": "hidden", "enabled": "disabled", "active": "inactive",
    "approved": "unapproved", "published": "unpublished", "paid": "unpaid", "read": "unread",
    "subscribed": "unsubscribed", "verified": "unverified", "labeled": "unlabeled",
}  # fmt: skip
_ROLES = {
    "assignee": "assigned to", "author": "written by", "creator": "created by", "owner": "owned by",
    "poster": "posted by", "reporter": "reported by",
}  # fmt: skip


@dataclass(slots=True)
class Group:
    type: str
    members: list[Entity]
    shelf: Shelf
    steps: list[Step]
    known: set[Ident] = field(default_factory=set)
    adjectives: list[str] = field(default_factory=list)
    # Each condition twice: "with the label “bug”", and "have the label “bug”".
    clauses: list[tuple[str, str]] = field(default_factory=list)
    tested: list[str] = field(default_factory=list)

    def phrase(self, *, one: bool = False, clauses: int | None = None) -> str:
        words = " ".join([*self.adjectives, wording.noun(self.type) if one else wording.nouns(self.type)])
        before = ""
        for clause, _ in self.clauses[:clauses]:
            words += f" and{clause[4:]}" if clause[:5] == before[:5] == "with " else f" {clause}"
            before = clause
        return words

    @property
    def caveat(self) -> str:
        """Lists that hide some entities by default leave a reader in doubt about those."""
        hidden = self.shelf.widened
        if hidden is None or hidden in self.tested:
            return ""
        words = split(hidden.partition(".")[0])
        gone = next(
            (word for word in words if word in ("deleted", "archived", "removed", "trashed", "discarded")), None
        )
        return f", counting {gone} ones too" if gone else f", whatever their {' '.join(words)}"


def some_group(shop: Workshop, type_name: str, conditions: int) -> Group:
    shelves = [each for each in shop.survey.shelves if each.listing.type == type_name and (each.path or not each.via)]
    shelf = shop.random.choices(need(shelves), [len(each.keys) for each in shelves])[0]
    group = Group(type_name, entities(shop.rows, type_name), shelf, list(shelf.steps))
    if shelf.via and shelf.path:
        _narrow_to_link(shop, group, shelf.path, shelf.via)
    traits = [each for each in shop.plain_traits(type_name) if each.field in shelf.fields]
    like = shop.pick([each for each in group.members if each.key in shelf.keys])
    for _ in range(conditions):
        usable = [each for each in traits if each.field not in group.tested and _divides(shop, group, each, like)]
        _narrow(shop, group, shop.pick(usable), like)
    group.clauses.sort(
        key=lambda clause: (not clause[0].startswith(("in ", "on ", "of ")), clause[0].startswith("with"))
    )
    need(all(each.key in shelf.keys for each in group.members))
    return group


def digest(group: Group) -> str:
    """Names the members, however they are described."""
    return "set-" + hashlib.sha256(repr(sorted(each.key for each in group.members)).encode()).hexdigest()[:8]


def measures(shop: Workshop, type_name: str) -> list[Trait]:
    generated = shop.drafter.generated[type_name]
    own = [
        each for each in shop.plain_traits(type_name) if each.kind in ("number", "moment") and len(each.distinct) > 2
    ]
    return [
        each
        for each in own
        if each.words[-1] not in _ORDINALS and each.words != ("count",) and each.field not in generated
    ]


def counted_things(trait: Trait) -> str | None:
    """`open issues` for `open_issues_count`, and None for a number that is no count."""
    own = [word for word in wording.field_name(trait).split() if word not in _COUNTING]
    if not own or not ("count" in trait.words or singular(own[-1]) != own[-1]):
        return None
    return " ".join([*own[:-1], wording.nouns(singular(own[-1]))])


def extreme(shop: Workshop, group: Group) -> tuple[Entity, str, Trait]:
    """The one member that leads by some measure, and how: "the highest price"."""
    trait = shop.pick([each for each in measures(shop, group.type) if each.field in group.shelf.fields])
    values = [(held(shop.rows, each, trait.field), each) for each in group.members]
    need(all(value is not UNKNOWN for value, _ in values))
    ranked = sorted(((_size(trait, value), each) for value, each in values if not is_empty(value)), key=lambda p: p[0])
    # With values missing, "the lowest" has two readings.
    highest = len(ranked) < len(values) or shop.random.random() < 0.6
    ranked = ranked[::-1] if highest else ranked
    need(len(ranked) > 2 and ranked[0][0] != ranked[1][0])
    if trait.kind == "moment" or wording.is_year(trait):
        return ranked[0][1], f"the {'latest' if highest else 'earliest'} {wording.field_name(trait)}", trait
    if things := counted_things(trait):
        return ranked[0][1], f"the {'most' if highest else 'fewest'} {things}", trait
    return ranked[0][1], f"the {'highest' if highest else 'lowest'} {wording.field_name(trait)}", trait


def is_plain_link(trait: Trait) -> bool:
    """Its name says no more than the type that it leads to."""
    return affinity(wording.one_of_field(trait), wording.noun(trait.end or "")) >= 0.8


def _size(trait: Trait, value: Any) -> float:
    return (clocks.read(value) or (0, ""))[0] if trait.kind == "moment" else float(value)


def _divides(shop: Workshop, group: Group, trait: Trait, like: Entity) -> bool:
    value = held(shop.rows, like, trait.field)
    is_sayable = trait.kind in ("link", "links", "choice", "words") or (
        trait.kind == "flag" and wording.is_adjective(wording.field_name(trait))
    )
    if not is_sayable or value is UNKNOWN or is_empty(value) or trait.field in shop.model.types[trait.type].inverses:
        return False
    return any(text(held(shop.rows, each, trait.field)) != text(value) for each in group.members)


def _narrow(shop: Workshop, group: Group, trait: Trait, like: Entity) -> None:
    if trait.kind in ("link", "links"):
        _narrow_to_link(shop, group, [trait.field], shop.pick(ends_of(shop.rows, like, trait.field)))
        return
    value, name = shop.pick(listed(held(shop.rows, like, trait.field))), wording.one_of_field(trait)
    _keep(shop, group, [trait.field], value)
    if trait.kind == "flag":
        group.adjectives.append(name if value else need(_OPPOSITES.get(name)))
    elif name in ("state", "status") and wording.is_adjective(text(value)):
        group.adjectives.append(text(value))
    else:
        said = f"the {name if trait.kind == 'words' else wording.field_name(trait)} {wording.quoted(value)}"
        need(wording.is_quotable(value))
        group.clauses.append((f"with {said}", f"have {said}"))


def _narrow_to_link(shop: Workshop, group: Group, path: list[str], end: Entity) -> None:
    link, trait = need(link_at(shop.model, group.type, path)), need(shop.drafter.traits[group.type].get(path[0]))
    _keep(shop, group, path, link_value(shop.rows, end, link.by))
    found = named(shop, end, group.known)
    need(not found.tail and not (link.many and " with the " in found.words))
    need(found.place is None or not link.many or found.known - {ident(end)} <= group.known)
    phrase = found.phrase(group.known)
    group.steps, group.known = [*found.steps, *group.steps], group.known | found.known
    group.clauses.append(_link_clause(trait if len(path) == 1 else None, group.type, end.type, phrase))


def _link_clause(trait: Trait | None, type_name: str, end_type: str, phrase: str) -> tuple[str, str]:
    """`trait` is the link, unless it takes several steps to reach the end."""
    name, noun = wording.one_of_field(trait) if trait else "", wording.noun(end_type)
    is_many, preposition = bool(trait and trait.kind == "links"), wording.preposition(type_name, end_type)
    if name in _ROLES:
        whom = f"{_ROLES[name]} {phrase.replace(f'the {name} “', '“', 1)}"
        return whom, f"are {whom}"
    if trait and not is_plain_link(trait):
        has_noun = name.endswith(noun) and phrase.startswith(f"the {noun} “")
        role = (
            phrase.replace(noun, name, 1)
            if has_noun
            else f"{phrase} as {wording.with_article(name) if is_many else name}"
        )
        return f"with {role}", f"have {role}"
    if preposition != "of":
        return f"{preposition} {phrase}", f"are {preposition} {phrase}"
    if is_many or name in STATES:
        return f"with {phrase}", f"have {phrase}"
    return (
        (f"of {phrase}", f"belong to {phrase}")
        if wording.is_person(end_type)
        else (f"for {phrase}", f"are for {phrase}")
    )


def _keep(shop: Workshop, group: Group, path: list[str], value: Any) -> None:
    values = [values_at(shop.rows, each, path) for each in group.members]
    need(not any(each is UNKNOWN for own in values for each in own))
    group.members = [each for each, own in zip(group.members, values, strict=True) if text(value) in map(text, own)]
    group.tested.append(path[0])
