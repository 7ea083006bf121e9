"""The reads that show an application's data: every list, every item, every child, and an item that is not there."""

from __future__ import annotations

import enum
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from soundstage._captures.scrub.scan import is_secret_name
from soundstage._live.explore.forms import Arguments, Example, Form
from soundstage._live.explore.reads import Read
from soundstage._live.explore.slots import Population, Slot, slots_of
from soundstage._values import listed, text
from soundstage._wire import conventions
from soundstage._wire.selections import words_in
from soundstage._wire.words import folded, last_part

_EVERYTHING = ("*", "all", "any", "both")
_MOST_SETTINGS, _MOST_SELECTIONS = 3, 3


class Purpose(enum.Enum):
    """Why a read is made, from the most urgent. The number is the first round in which it is."""

    LIST = "whole list", 0
    HIDDEN = "what a list hides", 0
    ITEM = "item", 1
    CHILDREN = "list for a parent", 1
    INCLUDES = "optional members", 1
    GUESS = "widened list", 1
    MISSING = "missing item", 1
    FILTER = "filter alone", 2
    SEARCH = "search", 2
    SORT = "sort", 2

    def __init__(self, label: str, round: int) -> None:
        self.label, self.round = label, round


@dataclass(frozen=True)
class Questions:
    """Reads of one kind."""

    purpose: Purpose
    form: Form
    subject: str
    reads: Iterable[Read]
    # How many to make although the model answers them, and how many at most. None is all.
    to_confirm: int | None = None
    most: int | None = None
    # For guesses, which the application may well not understand: the read that they must show more than.
    widens: Read | None = None

    @property
    def is_paged(self) -> bool:
        """Whether later pages matter. What an argument does shows on the first."""
        return self.purpose not in (Purpose.FILTER, Purpose.SEARCH, Purpose.SORT)


class Subject:
    """One read operation, and the entities that it can be asked about."""

    def __init__(self, form: Form, population: Population) -> None:
        self.form, self.population = form, population
        slots = slots_of(form, population)
        self.needed = [slot for slot in slots if set(slot.names) <= set(form.usual)]
        self.optional = [slot for slot in slots if slot not in self.needed]

    @cached_property
    def settings(self) -> list[Arguments]:
        """The recorded values of the other arguments that it may need, set for the first page."""
        form = self.form
        bound = {name for slot in self.needed for name in slot.names}
        names = [name for name in form.usual if name not in bound and name not in form.paging.values()]
        fixed = {name: form.examples[-1].arguments[name] for name in names if is_secret_name(last_part(name))}
        for kind, name in form.paging.items():
            numbers = [value for value in form.values(name) if text(value).isdecimal()]
            if name in form.usual and numbers and kind != "cursor":
                fixed[name] = (max if kind in ("limit", "end") else min)(numbers, key=lambda value: int(text(value)))
        own = ({name: each.arguments[name] for name in names if name not in fixed} | fixed for each in form.examples)
        distinct = list({text(each): each for each in own}.values())
        return distinct[:_MOST_SETTINGS] if self.needed else distinct

    @cached_property
    def selections(self) -> Sequence[Example | None]:
        """A GraphQL field shows only what is asked for, so it is asked in each of its richest recorded ways."""
        if self.form.operation.style != "graphql":
            return [None]
        from soundstage._wire.graphql import spelled_selection

        by_fields = {frozenset(spelled_selection(each.call.selection).split()): each for each in self.form.examples}
        richest = sorted((own for own in by_fields if not any(own < other for other in by_fields)), key=len)
        return [by_fields[own] for own in reversed(richest[-_MOST_SELECTIONS:])]

    def reads(self, also: Sequence[Slot] = (), changes: Arguments | None = None) -> Iterator[Read]:
        """The plainest call for each entity that it needs, and each of `also`."""
        for binding in self.population.bindings([*self.needed, *also]):
            named = {name: self.form.spelled(name, key) for name, key in binding.items()}
            if not self.population.parents.allows(self.form.operation.template, named):
                continue
            for setting, like in itertools.product(self.settings, self.selections):
                yield Read(self.form, setting | named | (changes or {}), like)

    @cached_property
    def lifts(self) -> list[Arguments]:
        """Recorded arguments that may show what the list hides by default, the most promising first."""
        listing = self.form.operation.listing
        lifts = [{name: value} for name in self.form.places for value in self.form.values(name) if value in _EVERYTHING]
        lifts = [each for each in lifts if not each.keys() & self.form.operation.switches.keys()]
        for name in self.lifting:
            role = listing.roles.get(name) if listing else None
            whole = [value for value in self.form.values(name) if role and role.cases.get(text(value)) == ["and"]]
            lifts += [{name: value} for value in whole or self.form.values(name)]
        return list({text(each): each for each in lifts}.values())

    @cached_property
    def lifting(self) -> list[str]:
        listing = self.form.operation.listing
        if listing is None:
            return []
        hidden = [default.test[1] for default in listing.defaults if default.test[0] == "test"]
        named = [name for default in listing.defaults for name in default.unless]
        named += [
            name for name, role in listing.roles.items() if any(p[:1] == h[:1] for p in role.paths for h in hidden)
        ]
        return [name for name in dict.fromkeys(named) if name in self.form.places]


def data_questions(subject: Subject) -> Iterator[Questions]:
    form = subject.form
    if form.is_list:
        purpose = Purpose.CHILDREN if subject.needed else Purpose.LIST
        yield Questions(purpose, form, "", subject.reads())
        for at, lift in enumerate(subject.lifts):
            purpose = Purpose.CHILDREN if subject.needed else Purpose.HIDDEN
            yield Questions(purpose, form, text(lift), subject.reads(changes=lift), to_confirm=None if at == 0 else 1)
        for plain in itertools.islice(subject.reads(), 1):
            yield Questions(Purpose.GUESS, form, "", widened(subject, plain), most=8, widens=plain)
    else:
        yield Questions(Purpose.ITEM, form, "", subject.reads())
        for slot in () if subject.needed else subject.optional:
            yield Questions(Purpose.ITEM, form, text(slot.names), subject.reads([slot]))
    for changes in includes(form):
        reads = itertools.chain(subject.reads(changes=changes), _for_each_parent(subject, changes))
        yield Questions(Purpose.INCLUDES, form, text(changes), reads)
    if subject.needed and not form.has_failed:
        yield Questions(Purpose.MISSING, form, "", _missing(subject), most=1)


def _for_each_parent(subject: Subject, changes: Arguments) -> Iterator[Read]:
    """A list that was nearly always asked for one parent may not work without."""
    examples = subject.form.examples
    for slot in subject.optional if subject.form.is_list else ():
        if 2 * sum(slot.names[0] in each.arguments for each in examples) > len(examples):
            yield from subject.reads([slot], changes)


def widened(subject: Subject, plain: Read) -> Iterator[Read]:
    return itertools.chain(_without_filters(plain), _guessed_lifts(subject, plain))


def _without_filters(plain: Read) -> Iterator[Read]:
    """An argument that a list was always sent may still be a mere filter."""
    listing = plain.form.operation.listing
    filters = {name for name, role in listing.roles.items() if role.kind in ("filter", "table")} if listing else set()
    yield Read(plain.form, {name: value for name, value in plain.arguments.items() if name not in filters}, plain.like)


def _guessed_lifts(subject: Subject, plain: Read) -> Iterator[Read]:
    """Where no recorded value shows everything, the usual spellings of that."""
    if any(value in _EVERYTHING for lift in subject.lifts for value in lift.values()):
        return
    for name in subject.lifting:
        sent = subject.form.values(name)
        is_flag = all(text(value).lower() in ("true", "false") for value in sent)
        is_search = folded(last_part(name)) in conventions.SEARCH
        guesses = () if is_flag else ("",) if is_search else ("", *_EVERYTHING[:3])
        yield from (plain.changed({name: value}) for value in guesses)


def includes(form: Form) -> Iterator[Arguments]:
    """Every optional member: in one call where words were seen together, and otherwise word by word."""
    for name, known in form.operation.switches.items():
        sent = form.values(name)
        if name in form.operation.selects or not sent:
            continue
        together = next((value for value in sent if len(words_in(value)) > 1), None)
        if together is None or isinstance(together, dict):
            yield from ({name: value} for value in sent)
        else:
            yield {name: known if isinstance(together, list) else ",".join(known)}


def _missing(subject: Subject) -> Iterator[Read]:
    slot = subject.needed[-1]
    name, field = slot.fields[-1]
    taken = set(map(text, subject.population.values(slot.type, field)))
    for read in itertools.islice(subject.reads(), 1):
        yield read.changed({name: subject.form.spelled(name, _unused(listed(read.arguments[name])[0], taken))})


def _unused(like: Any, taken: set[str]) -> Any:
    """A key of the same form, since one of another form would show a different error."""
    if text(like).isdecimal():
        return type(like)(max([int(like), *(int(each) for each in taken if each.isdecimal())]) + 9000)
    for digit in "0123456789":
        other = re.sub(r"[A-Za-z0-9](?=[A-Za-z0-9]{0,3}=*$)", digit, like) if re.search(r"\d", like) else like + digit
        if other not in taken:
            break
    return other
