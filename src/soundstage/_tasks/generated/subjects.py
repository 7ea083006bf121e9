"""Words that fit exactly one entity or one set of them, with the reads that find it."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, TypeVar

from soundstage._generation.drafting.vocabulary import sort_of
from soundstage._tasks.bookkeeping import is_bookkeeping
from soundstage._tasks.generated import wording
from soundstage._tasks.generated.reads import Listing, Reads
from soundstage._tasks.generated.state import Item
from soundstage._tasks.task import Step
from soundstage._values import is_empty, is_number, text
from soundstage._wire import clocks
from soundstage._wire.tokens import looks_random
from soundstage._wire.words import ID_WORDS, words

_T = TypeVar("_T")
_MOST_OPENED = 20


class NoFitError(Exception):
    """This draw cannot be made into a sound task. Another may."""


def need(value: _T | None) -> _T:
    if not value:
        raise NoFitError
    return value


@dataclass(frozen=True, slots=True)
class Chosen:
    """`words` follow the noun, as in "in the queue “Billing”"."""

    items: list[Item]
    words: str
    steps: list[Step]


class Subjects:
    def __init__(self, reads: Reads, random: Random) -> None:
        self.reads, self.state, self.random = reads, reads.state, random
        self.fields, self.sets = functools.cache(self._fields), functools.cache(self._sets)
        self.types = [name for name in self.state.tables if reads.found(name)]
        nouns = Counter(map(wording.noun, self.types))
        self.types = [name for name in self.types if nouns[wording.noun(name)] == 1]

    def pick(self, choices: Sequence[_T]) -> _T:
        return self.random.choice(need(choices))

    def called(self, item: Item, depth: int = 0) -> str:
        """By its label, and by what it belongs to where others share that."""
        need(item.label and wording.is_quotable(item.label) and not looks_random(item.label) and depth < 3)
        # A date is nothing's name.
        by = f" whose {self.label(item.type)} is" if clocks.read(item.label) else ""
        head, name = f"the {wording.noun(item.type)}", f"{by} “{item.label}”"
        label = text(item.label).casefold()
        twins = [
            each for each in self.state.all(item.type) if each is not item and text(each.label).casefold() == label
        ]
        listings = [each for each in self.reads.listings if item in each.shown]
        parents = [each.parent for each in listings if each.parent and self._is_home(item, each.parent)]
        if not twins and (len(parents) < len(listings) or not parents):
            return head + name
        parent = need([each for each in parents if not any(self.reads.belongs(twin, each) for twin in twins)])[0]
        home = f" {self.within(parent, depth + 1)}"
        return head + (home + name if by else name + home)

    def label(self, table: str) -> str:
        return self.spoken(table, self.state.tables[table].label or "name")

    def _is_home(self, item: Item, parent: Item) -> bool:
        """Whether it lies in the parent, and does not only have it as its status or assignee."""
        links = [name for name in self.state.tables[item.type].links if parent in self.state.linked(item, name)]
        is_named = all(self.spoken(item.type, name) in (wording.noun(parent.type), "owner") for name in links)
        is_single = not any(isinstance(item.fields[name], list) for name in links)
        is_container = sort_of(parent.type) != "thing" or not any(
            each.parent is None and item in each.shown for each in self.reads.listings
        )
        return self.reads.belongs(item, parent) and is_named and is_single and is_container

    def within(self, parent: Item, depth: int = 0) -> str:
        return f"{'of' if wording.is_person(parent.type) else 'in'} {self.called(parent, depth)}"

    def spoken(self, table: str, field: str) -> str:
        is_link = field in self.state.tables[table].links
        name = wording.field_name(table, field, is_link=is_link)
        is_count = not is_link and all(type(each.fields.get(field)) is int for each in self.state.all(table)[:5])
        return wording.counting(name) if is_count else name

    def value(self, item: Item, field: str) -> Any:
        """What a person would say that the field holds: for a link, the label at its end."""
        if field not in self.state.tables[item.type].links:
            return item.fields.get(field)
        ends = self.state.linked(item, field)
        return ends[0].label if len(ends) == 1 and not isinstance(item.fields[field], list) else None

    def showing(self, item: Item, field: str) -> list[Step]:
        ends = [step for end in self.state.linked(item, field) for step in self.reads.finding(end) or ()]
        return [*need(self.reads.finding(item, field)), *ends]

    def _fields(self, table: str) -> list[str]:
        """Those that people talk of, and that one name stands for."""
        items, declared = self.reads.found(table), self.state.tables[table]
        fields = list(dict.fromkeys(name for item in items[:50] for name in item.fields))
        names = Counter(self.spoken(table, each) for each in fields)
        plain = [
            name
            for name in fields
            if re.fullmatch(r"(?:\w+\.)?[A-Za-z][\w-]*", name) and len(words(name)) <= 3
            if name not in declared.key and (name in declared.links or ID_WORDS.isdisjoint(words(name)))
            if names[self.spoken(table, name)] == 1 and name != declared.label
        ]
        return [name for name in plain if self._is_told(name, items[:50])]

    def _is_told(self, field: str, items: list[Item]) -> bool:
        held = [(item, value) for item in items if not is_empty(value := self.value(item, field))]
        is_plain = all(_is_plain(field, value) for _, value in held) and len({text(each) for _, each in held}) > 1
        return is_plain and self.reads.finding(held[0][0], field) is not None

    def _sets(self, table: str) -> list[tuple[Listing, list[Item]]]:
        """Each listing that shows every entity of the type, or all that belong to its parent."""
        whole: dict[Item | None, tuple[Listing, list[Item]]] = {}
        for listing in sorted(self.reads.listings, key=lambda each: -len(str(next(iter(each.shown.values()), "")))):
            parent, everything = listing.parent, self.state.all(table)
            items = [each for each in everything if parent is None or self.reads.belongs(each, parent)]
            links = [name for name, end in self.state.tables[table].links.items() if parent and end == parent.type]
            if len(items) > 1 and all(each in listing.shown for each in items) and len(links) <= 1:
                part = {name: items[0].fields.get(name) for name in links}
                if (parent is None or self._is_home(items[0], parent)) and self.state.store.is_whole(table, part):
                    whole.setdefault(parent, (listing, items))
        return list(whole.values())

    def group(self, table: str, conditions: int, shown: str | None = None) -> Chosen:
        """`shown` is a field that the reads must show too."""
        listing, items = self.pick(self.sets(table))
        steps, clauses = list(listing.steps), list[str]()
        fields = [each for each in self.fields(table) if each != shown]
        for field in self.random.sample(fields, conditions) if len(fields) >= conditions else need(()):
            steps += self._opening(listing, items, field)
            narrowed = self.pick(list(self._conditions(items, field)))
            items, clauses, steps = narrowed.items, [*clauses, narrowed.words], [*steps, *narrowed.steps]
        steps += self._opening(listing, items, shown) if shown else []
        scope = self.within(listing.parent) if listing.parent else ""
        return Chosen(items, " ".join(filter(None, [scope, " and ".join(clauses)])), steps)

    def extreme(self, table: str) -> tuple[Chosen, Chosen]:
        """A group, and the one entity in it that has the most or least of something."""
        numbers = [name for name in self.fields(table) if is_number(self.value(self.reads.found(table)[0], name))]
        field, end = self.pick(numbers), self.pick(["highest", "lowest"])
        group = self.group(table, self.pick([0, 1]), field)
        need(len(group.items) > 2 and all(is_number(each.fields.get(field)) for each in group.items))
        first, second, *_ = sorted(group.items, key=lambda each: each.fields[field], reverse=end == "highest")
        need(first.fields[field] != second.fields[field])
        return group, Chosen([first], f"the {end} {self.spoken(table, field)}", group.steps)

    def _opening(self, listing: Listing, items: list[Item], field: str) -> list[Step]:
        """The reads of those entities whose field the listing does not show."""
        need(all(field in each.fields for each in items))
        hidden = [each for each in items if not self.reads.sightings.shows(each, listing.shown[each][1], field)]
        need(not hidden or len(items) <= _MOST_OPENED)
        return [need(self.reads.reading(each, field)) for each in (items if hidden else ())]

    def _conditions(self, items: list[Item], field: str) -> Iterator[Chosen]:
        model = self.pick(items)
        name, value = self.spoken(model.type, field), self.value(model, field)
        need(not is_empty(value))
        if is_number(value) and all(is_number(each.fields[field]) for each in items):
            own = [each for each in items if each.fields[field] > value]
            said = f"whose {name} is over {text(value)}"
        else:
            own = [each for each in items if text(self.value(each, field)).casefold() == text(value).casefold()]
            need(all(each.fields[field] == model.fields[field] for each in own))
            is_flag = type(value) is bool
            said = f"that are {wording.flagged(name, value)}" if is_flag else f"whose {name} is {wording.said(value)}"
        ends = self.state.linked(model, field)
        steps = need(self.reads.finding(ends[0])) if ends else []
        if 0 < len(own) < len(items):
            yield Chosen(own, said, steps)
        if ends and (theirs := self.fields(ends[0].type)):
            yield from self._joined(items, field, ends[0], self.pick(theirs))

    def _joined(self, items: list[Item], link: str, end: Item, field: str) -> Iterator[Chosen]:
        ends = list(dict.fromkeys(other for each in items for other in self.state.linked(each, link)))
        value = self.value(end, field)
        if not is_empty(value) and all(field in each.fields and self.reads.finding(each, field) for each in ends):
            fitting = [each for each in ends if text(self.value(each, field)).casefold() == text(value).casefold()]
            own = [each for each in items if any(other in fitting for other in self.state.linked(each, link))]
            name, whose = self.spoken(end.type, field), f"whose {self.spoken(items[0].type, link)}"
            is_flag = type(value) is bool
            said = (
                f"{whose} is {wording.flagged(name, value)}"
                if is_flag
                else f"{whose}'s {name} is {wording.said(value)}"
            )
            if len(own) < len(items):
                yield Chosen(own, said, [step for each in ends for step in self.showing(each, field)])


def _is_plain(field: str, value: Any) -> bool:
    is_opaque = isinstance(value, str) and (looks_random(value) or "/" in value[:8] or value.isdecimal())
    return wording.is_quotable(value) and not (is_opaque or clocks.read(value) or is_bookkeeping(field, value))
