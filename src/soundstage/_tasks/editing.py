"""Finding the writes that bring about a change, and nothing but that change, by trying them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from soundstage._generation.drafting.calls import Draft, ends_of, entities, entity_at, held
from soundstage._generation.drafting.drafter import Creation
from soundstage._generation.drafting.traits import Trait
from soundstage._generation.drafting.vocabulary import sort_of
from soundstage._generation.drafting.writes import updates
from soundstage._rules.scope import Entity
from soundstage._runtime.episode import Episode
from soundstage._tasks.judging import spelling
from soundstage._tasks.references import Reference, ancestors
from soundstage._tasks.running import Ident, answered, ident, state_of, step_of, touched
from soundstage._tasks.task import Step
from soundstage._tasks.workshop import Proposal, Workshop, need, target_of
from soundstage._values import UNKNOWN, is_scalar, listed

# Beyond this, a deletion takes with it more than its prompt would lead anyone to expect.
_MOST_TOUCHED = 30


class Edits:
    """The writes of one proposal, as they are made in an episode."""

    def __init__(self, shop: Workshop) -> None:
        self.shop, self.episode = shop, shop.episode()
        self.reads: list[Step] = []
        self.writes: list[Step] = []
        self.implied: list[Any] = []
        self.targets: list[str] = []
        self.asked: dict[Ident, list[str]] = {}
        # A place in the writes, and another call that does the same there.
        self._alternatives: list[tuple[int, Step]] = []

    def find(self, found: Reference) -> Entity:
        self.reads += found.steps
        return found.entity

    def set(self, entity: Entity, field: str, value: Any) -> None:
        rows = state_of(self.episode)
        entity = need(entity_at(rows, entity.type, entity.key))
        ways = self.shop.drafter.setting(rows, entity, field, value)
        outcomes = (
            next((each for each in self._tried(way) if self._sets_only(each[1], entity, field, value)), None)
            for way in ways
        )
        self._take([each for each in outcomes if each], entity)
        self.asked.setdefault(ident(entity), []).append(field)

    def delete(self, entity: Entity) -> None:
        ways = [
            updates(self.shop.rows, write, entity, {}) for write in self.shop.drafter.writes_to(entity.type, "delete")
        ]
        outcomes = [each for way in ways for each in self._tried(way)]
        self._take([each for each in outcomes if state_of(each[1]).row(*ident(entity)) is None], entity)
        diff, types = self.episode.diff(), self.shop.model.types
        # If the recording does not show what becomes of its children, the application may not allow it at all.
        changes = ((each["type"], name, change) for each in diff["changed"] for name, change in each["fields"].items())
        orphaned = any(change.get("unknown") == "after" and name in types[own].links for own, name, change in changes)
        need(len(touched(diff)) <= _MOST_TOUCHED and not orphaned)
        self.asked[ident(entity)] = []

    def act(self, drafts: Iterable[Draft], entity: Entity) -> None:
        self._take(list(self._tried(drafts))[:1], entity)

    def create(self, type_name: str, made: Creation) -> Entity:
        before = touched(self.episode.diff())
        self._take(list(self._tried([made.draft])), None)
        rows, diff = state_of(self.episode), self.episode.diff()
        key = need(
            [each["key"] for each in diff["created"] if each["type"] == type_name and ident(each) not in before]
        )[0]
        entity, model = need(entity_at(rows, type_name, key)), self.shop.model
        parents = set(map(ident, made.parents))
        homes = [
            name for name in model.types[type_name].links if parents & set(map(ident, ends_of(rows, entity, name)))
        ]
        self.asked[ident(entity)] = [*made.values, *made.links, *homes]
        need(
            all(
                spelling(entity.row.get(name) or None) or made.values.get(name, 1) in (0, False)
                for name in self.asked[ident(entity)]
            )
        )
        # Some children do not link to their parent, which lists them instead.
        for entry in (each for each in diff["changed"] if ident(each) in parents and not homes):
            links = model.types[entry["type"]].links
            self.asked[ident(entry)] = [
                name for name in entry["fields"] if name in links and links[name].type == type_name
            ]
        self.targets.append(f"{type_name}/new:{made.name if made.is_named else next(iter(made.values.values()))}")
        return entity

    def proposal(self, kind: str, prompt: str, gist: str) -> Proposal:
        routes = [[*self.writes[:at], other, *self.writes[at + 1 :]] for at, other in self._alternatives]
        return Proposal(
            kind=kind,
            prompt=prompt,
            gist=gist,
            targets=list(dict.fromkeys(self.targets)),
            reads=self.reads,
            writes=self.writes,
            routes=routes,
            asked=self.asked or None,
            implied=self.implied,
        )

    def _tried(self, drafts: Iterable[Draft]) -> Iterable[tuple[Draft, Episode]]:
        for draft in drafts:
            if answered(after := self.episode.fork(), step_of(draft)):
                yield draft, after

    def _take(self, outcomes: list[tuple[Draft, Episode]], entity: Entity | None) -> None:
        (draft, self.episode), *others = sorted(need(outcomes), key=lambda outcome: len(outcome[0].arguments))
        self._alternatives += [(len(self.writes), step_of(other)) for other, _ in others]
        self.writes.append(step_of(draft))
        if entity is not None and self.shop.rows.row(*ident(entity)) is not None:
            self.targets.append(target_of(entity))
            self._read_what_is_repeated(entity, draft)

    def _read_what_is_repeated(self, entity: Entity, draft: Draft) -> None:
        """A call may have to send back values that the list which found the entity does not show."""
        sights = self.shop.survey.sights(entity)
        shown = {name for sight in sights if sight.steps[-1] in self.reads for name in sight.fields}
        sent = {spelling(each) for value in draft.arguments.values() for each in listed(value)} - {""}
        for name, value in entity.row.items():
            if name not in shown and any(is_scalar(each) and spelling(each) in sent for each in listed(value)):
                own = next((each for each in sights if name in each.fields and each.via == entity), None)
                if own and not any(spelling(entity.row.get(other) or None) == spelling(value) for other in shown):
                    self.reads += own.steps
                    shown |= own.fields

    def _sets_only(self, episode: Episode, entity: Entity, field: str, value: Any) -> bool:
        rows, drafter = state_of(episode), self.shop.drafter
        after = entity_at(rows, entity.type, entity.key)
        if after is None or (stored := held(rows, after, field)) is UNKNOWN or _alike(stored, entity.row.get(field)):
            return False
        if drafter.traits[entity.type][field].kind in ("link", "links", "words", "flag", "choice") and not _alike(
            stored, value
        ):
            return False
        entity_type, writes = self.shop.model.types[entity.type], drafter.writes_to(entity.type, "update")
        follow = {name for write in writes for slot in write.slots_for(field) for name in slot.fields}
        follow |= {name for cause in {*follow, field} for name in entity_type.reactions.get(cause, ())}
        settable = (
            {slot.field for write in writes for slot in write.every_slot}
            - follow
            - drafter.generated[entity.type]
            - {field}
        )
        return all(
            _alike(entity.row[name], after.row[name]) for name in settable & entity.row.keys() & after.row.keys()
        )


def _alike(a: Any, b: Any) -> bool:
    return spelling(a if a or a == 0 else None) == spelling(b if b or b == 0 else None)


def operand_for(shop: Workshop, entity: Entity, trait: Trait, among: list[Entity] | None = None) -> Entity:
    """Something that the entity does not link to yet, and that the real application would let it link to."""
    link = shop.model.types[entity.type].links[trait.field]
    taken = {*map(ident, ends_of(shop.rows, entity, trait.field)), ident(entity)}
    options = [each for each in among or shop.survey.found[link.type].values() if ident(each) not in taken]
    # Projects and the like have labels, members and versions of their own.
    home = next(
        (each for each in ancestors(shop, entity, 1) if sort_of(each.type) == "place" and each.type != link.type), None
    )
    if link.type == entity.type:
        # An entity with no parent of its own cannot close a cycle.
        options = [each for each in options if not ends_of(shop.rows, each, trait.field)]
    if home is not None:
        siblings = [each for each in entities(shop.rows, entity.type) if home in ancestors(shop, each, 1)]
        used = {ident(end) for each in siblings for end in ends_of(shop.rows, each, trait.field)}
        options = [each for each in options if ident(each) in used or home in ancestors(shop, each, 1)]
    return shop.pick(options)
