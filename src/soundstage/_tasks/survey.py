"""Exploring the starting state as an agent would: from the lists that need no argument, down through what they show.

Tasks are about only what this finds, and their solutions begin with the reads that found it.
"""

from __future__ import annotations

import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from soundstage._generation.drafting.calls import Draft, lacking, locating, named_locates, schema_at, suggested
from soundstage._generation.drafting.misfits import passing_over_misfits
from soundstage._rules.expressions import link_value
from soundstage._rules.model import Link, Listing, Operation
from soundstage._rules.paging import FACTS
from soundstage._rules.paths import link_at
from soundstage._rules.predicates import tests_in
from soundstage._rules.rows import Rows
from soundstage._rules.scope import Entity
from soundstage._runtime.episode import Episode
from soundstage._runtime.messages import Reply
from soundstage._tasks.running import Ident, answered, ident, step_of
from soundstage._tasks.sightings import Sighting, sightings_in
from soundstage._tasks.task import Step
from soundstage._values import text
from soundstage._wire.calls import query_pairs

# They bound the work on a large recording, and the length of a solution.
_MOST_CALLS_OF_ONE_TOOL, _MOST_PAGES, _MOST_SIGHTS = 40, 8, 12
_MOST_SWITCHES, _PAGE_SIZE = 3, 50
_NARROWING = ("filter", "search", "expression", "cursor")


@dataclass(frozen=True, slots=True)
class Sight:
    """Reads that show these fields of an entity, to whoever has already found `via`."""

    steps: list[Step]
    via: Entity | None
    fields: frozenset[str]
    embedded: bool


@dataclass(frozen=True, slots=True)
class Shelf:
    """One list, read to its end."""

    listing: Listing
    via: Entity | None
    # From an item to `via`. None when it is `via` that holds the items.
    path: list[str] | None
    steps: list[Step]
    keys: frozenset[str]
    fields: frozenset[str]
    # The field whose usual filter had to be lifted, as with state=all.
    widened: str | None


class _Filter(NamedTuple):
    argument: str
    path: list[str]
    link: Link


class Survey:
    def __init__(self, rows: Rows, new_episode: Callable[[], Episode]) -> None:
        self._rows, self._episode = rows, new_episode()
        self.found: dict[str, dict[str, Entity]] = defaultdict(dict)
        self.shelves: list[Shelf] = []
        self._sights: dict[Ident, list[Sight]] = defaultdict(list)
        self._waiting: deque[Entity | None] = deque([None])
        reads = [each for each in rows.model.operations if not each.writes and (each.programs or each.recordings)]
        # By the type of entity that they need. None: those that need none.
        self._reads: dict[str | None, list[tuple[Operation, _Filter | None]]] = defaultdict(list)
        for operation in reads:
            self._reads[next((each.type for each in named_locates(operation)[-1:]), None)].append((operation, None))
        calls: Counter[str] = Counter()
        while self._waiting:
            via = self._waiting.popleft()
            for operation, by in list(self._reads[via.type if via else None]):
                if calls[operation.name] < _MOST_CALLS_OF_ONE_TOOL:
                    calls[operation.name] += 1
                    with passing_over_misfits():
                        self._read(operation, via, by)

    def sights(self, entity: Entity, field: str | None = None) -> list[Sight]:
        """The most direct first."""
        own = (sight for sight in self._sights.get(ident(entity), ()) if field is None or field in sight.fields)
        return sorted(own, key=_directness)

    def reads_of(self, entity: Entity, field: str, known: Collection[Ident]) -> list[Step] | None:
        """The reads that show a field, to whoever has found the `known` entities."""
        usable = (each for each in self.sights(entity, field) if each.via is None or ident(each.via) in known)
        return next((each.steps for each in usable), None)

    def _read(self, operation: Operation, via: Entity | None, by: _Filter | None) -> None:
        locates, listing = named_locates(operation), operation.listing
        draft = locating(self._rows, operation, {locates[-1].name: via} if locates and via else {})
        if draft is None:
            return
        if listing is None:
            if self._call(draft, via, []):
                for more in _switches(operation)[:_MOST_SWITCHES]:
                    self._call(draft.adding(more), via, [])
            return
        path = by.path if by else listing.within[0] if listing.within else None
        draft = draft.adding({by.argument: link_value(self._rows, via, by.link.by)} if by and via else {})
        draft = draft.adding(self._naming_switch(draft, listing))
        attempts = (
            (each, field)
            for more, field in _widenings(operation, listing)
            for each in _first_pages(draft.adding(more), listing)
        )
        is_read = any(self._page_through(each, listing, via, path, field) for each, field in attempts)
        # A list that cannot be had whole may be had one parent at a time.
        for own in _link_filters(self._rows, listing)[:2] if not is_read and via is None else ():
            self._reads[own.link.type].append((operation, own))

    def _naming_switch(self, draft: Draft, listing: Listing) -> dict[str, str]:
        """Some lists show bare ids, unless they are asked for fields."""
        operation, label = draft.operation, self._rows.model.types[listing.type].label
        together = [{name: ",".join(known)} for name, known in operation.switches.items() if len(known) > 1]
        for more in [{}, *together, *_switches(operation)] if label and operation.switches else ():
            reply = answered(self._episode, step_of(next(_first_pages(draft.adding(more), listing))))
            seen = sightings_in(self._rows, operation, reply.body, None) if reply else []
            if any(label in each.fields for each in seen if not each.embedded):
                return more
            if not more and not seen:
                break
        return {}

    def _page_through(
        self, first: Draft, listing: Listing, via: Entity | None, path: list[str] | None, widened: str | None
    ) -> bool:
        steps: list[Step] = []
        items: dict[str, frozenset[str]] = {}
        draft: Draft | None = first
        size, is_full = _page_size(first, listing), False
        while draft is not None and len(steps) < _MOST_PAGES:
            outcome = self._call(draft, via, steps)
            if outcome is None:
                return bool(steps)
            steps = [*steps, step_of(draft)]
            page = {each.entity.key: each.fields for each in outcome[1] if not each.embedded}
            is_full = len(page) == size and not page.keys() <= items.keys()
            items |= page
            draft = _next_page(first, listing, outcome[0], len(steps), len(items)) if is_full else None
        if items and draft is None and first.operation.programs and not (is_full and len(steps) == 1):
            fields = frozenset.union(*items.values())
            self.shelves.append(Shelf(listing, via, path, steps, frozenset(items), fields, widened))
        return bool(items) or via is not None

    def _call(self, draft: Draft, via: Entity | None, before: list[Step]) -> tuple[Reply, list[Sighting]] | None:
        step = step_of(draft)
        reply = answered(self._episode, step)
        if reply is None:
            return None
        sightings = sightings_in(self._rows, draft.operation, reply.body, None if draft.operation.listing else via)
        for entity, fields, embedded in sightings:
            if entity.key not in self.found[entity.type]:
                self.found[entity.type][entity.key] = entity
                self._waiting.append(entity)
            own = self._sights[ident(entity)]
            is_repeat = embedded and any(each.via in (via, None) and each.fields >= fields for each in own)
            if not is_repeat and (not embedded or len(own) < _MOST_SIGHTS):
                own.append(Sight([*before, step], via, fields, embedded))
        return reply, sightings


def _directness(sight: Sight) -> tuple[bool, bool, int]:
    return sight.embedded, sight.via is not None, len(sight.steps)


def _first_pages(draft: Draft, listing: Listing) -> Iterator[Draft]:
    """Ways to start on a list, with large pages if it has them."""
    operation = draft.operation
    for name in lacking(draft):
        kind = listing.roles[name].kind if name in listing.roles else None
        offered = {"page": [listing.first_page], "offset": [0], "limit": [_PAGE_SIZE]}.get(kind or "")
        if (offered := offered or suggested(schema_at(operation, name))) and kind not in _NARROWING:
            draft = draft.adding({name: offered[0]})
    if size := _argument_for(listing, "limit"):
        yield draft.adding({size: min(_PAGE_SIZE, listing.largest_page or _PAGE_SIZE)})
    yield draft
    paging = {name for name, role in listing.roles.items() if role.kind in ("page", "limit", "offset")}
    for recorded in operation.recordings:
        if recorded.arguments.keys() - draft.arguments.keys() <= paging:
            yield draft.adding(recorded.arguments)


def _widenings(operation: Operation, listing: Listing) -> Iterator[tuple[dict[str, str], str | None]]:
    """Arguments that the tool tells of, which show what the list hides by default; each with the field concerned."""
    for default in listing.defaults:
        field = next((test[1][0] for test in tests_in(default.test)), None)
        for name in default.unless:
            cases = listing.roles[name].cases if name in listing.roles else {}
            told = json.dumps(schema_at(operation, name))
            yield from (({name: word}, field) for word, test in cases.items() if test == ["and"] and word in told)
    yield {}, None


def _switches(operation: Operation) -> list[dict[str, str]]:
    return [{name: word} for name, known in operation.switches.items() for word in known if word]


def _link_filters(rows: Rows, listing: Listing) -> list[_Filter]:
    paths = ((name, role.paths[0]) for name, role in listing.roles.items() if role.kind == "filter" and role.paths)
    return [_Filter(name, path, link) for name, path in paths if (link := link_at(rows.model, listing.type, path))]


def _argument_for(listing: Listing, kind: str) -> str | None:
    return next((name for name, role in listing.roles.items() if role.kind == kind), None)


def _page_size(draft: Draft, listing: Listing) -> Any:
    asked = text(draft.arguments.get(_argument_for(listing, "limit") or ""))
    return int(asked) if asked.isdecimal() else listing.page_size


def _next_page(first: Draft, listing: Listing, reply: Reply, pages: int, count: int) -> Draft | None:
    if name := _argument_for(listing, "page"):
        value: Any = listing.first_page + pages
    elif name := _argument_for(listing, "offset"):
        value = count + (listing.roles[name].operator == "from 1")
    elif (name := _argument_for(listing, "cursor")) and first.operation.programs:
        value = _cursor_in(first.operation.programs[0].answer.body, reply.body, name)
    return Draft(first.operation, {**first.arguments, name: value}) if name and value is not None else None


def _cursor_in(expr: Any, value: Any, argument: str) -> Any:
    if expr[0] == "page" and expr[1] not in (*FACTS, "start-cursor"):
        return value
    if expr[:2] == ["link", "next"] and isinstance(value, str):
        return dict(query_pairs(value.partition("?")[2])).get(argument)
    if expr[0] == "or":
        return _cursor_in(expr[1], value, argument)
    members = expr[1].items() if expr[0] == "object" and isinstance(value, dict) else ()
    return next((found for name, each in members if (found := _cursor_in(each, value.get(name), argument))), None)
