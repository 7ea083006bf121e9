"""Combinations of arguments that no one recorded call had."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from soundstage._judge.drawing.operations import Operation
from soundstage._judge.drawing.sources import Sources
from soundstage._judge.probe import ProbeCall, decoded, is_graphql
from soundstage._judge.slots import Slot, new_slot, slots_of, with_value
from soundstage._runtime.messages import Request
from soundstage._values import ABSENT
from soundstage._wire import conventions
from soundstage._wire.words import folded

_LONGEST_PLAIN_VALUE = 24


def mixed(
    operation: Operation, example: ProbeCall, relatives: Sequence[Operation], sources: Sources, rng: random.Random
) -> ProbeCall:
    """The example with an argument more or less. `relatives` are the other operations on its kind of thing."""
    request = without_cursor(example.request)
    if rng.random() < 0.3:
        request = _with_one_less(operation, request, rng)
    if rng.random() < (0.35 if operation.writes else 0.55):
        may_borrow = rng.random() < 0.4
        donors = [call for each in relatives if may_borrow and _may_lend(each, operation) for call in each.examples]
        request = _with_one_more(request, rng.choice(donors or _alike(operation, example)).request, rng)
    if not operation.writes and rng.random() < 0.3:
        request = _by_another_field(operation, request, sources, rng)
    return replace(example, request=request)


def is_cursor(slot: Slot) -> bool:
    is_token = isinstance(slot.value, str) and len(slot.value) > 3 and slot.place != "path"
    return is_token and folded(slot.name) in conventions.CURSOR


def without_cursor(request: Request) -> Request:
    """A recorded cursor belongs to the list that gave it."""
    cursor = next(filter(is_cursor, slots_of(request)), None)
    return with_value(request, cursor, ABSENT) if cursor else request


def members_of(request: Request) -> list[Slot]:
    """The arguments that have a name of their own."""
    named = (slot for slot in slots_of(request) if slot.place in {"query", "form", "json"})
    return [
        slot for slot in named if (isinstance(slot.steps[-1], str) if slot.place == "json" else len(slot.steps) == 1)
    ]


def _may_lend(relative: Operation, operation: Operation) -> bool:
    """An update may set what a create does, and a list or a count may take another's filters."""
    if operation.writes:
        return operation.method in {"PUT", "PATCH"} and relative.creates
    return relative.lists and operation.lists


def _alike(operation: Operation, example: ProbeCall) -> list[ProbeCall]:
    """Calls on the same path fit together best."""
    same_path = [call for call in operation.examples if call.request.path == example.request.path]
    return same_path if len(same_path) > 2 else operation.examples


def _with_one_less(operation: Operation, request: Request, rng: random.Random) -> Request:
    sent = [{slot.names for slot in members_of(call.request)} for call in operation.examples[:30]]
    members = members_of(request)
    optional = [slot for slot in members if any(slot.names not in names for names in sent)]
    holders = Counter((slot.place, slot.steps[:-1]) for slot in members)
    optional = [slot for slot in optional if holders[slot.place, slot.steps[:-1]] > 1]
    return with_value(request, rng.choice(optional), ABSENT) if optional else request


def _with_one_more(request: Request, donor: Request, rng: random.Random) -> Request:
    own, theirs = decoded(request.body), decoded(donor.body)
    members = members_of(request)
    held = {slot.names for slot in members}
    # A variable needs its declaration, so only the members of one are passed on.
    depth = 2 if is_graphql(own) and is_graphql(theirs) and own["query"] != theirs["query"] else 1
    offers = []
    for slot in members_of(without_cursor(donor)):
        siblings = [each for each in members if (each.place, each.steps[:-1]) == (slot.place, slot.steps[:-1])]
        if slot.names not in held and len(slot.names) >= depth and (siblings or slot.place == "query"):
            offers.append((new_slot(request, slot.name, siblings[0] if siblings else None), slot.value))
    return with_value(request, *rng.choice(offers)) if offers else request


def _by_another_field(operation: Operation, request: Request, sources: Sources, rng: random.Random) -> Request:
    """Where filters are named after fields, one on a field that nobody filtered by."""
    fields = sources.fields_of(operation.subject)
    filters = [slot for slot in members_of(request) if slot.name in fields and slot.place == "query"]
    if (
        len({name for names in sources.values_of(operation) if isinstance(names, tuple) for name in names} & {*fields})
        < 2
    ):
        return request
    name = rng.choice(fields)
    held = sources.pool.columns[operation.subject, name].items()
    values = [each for each, shown in held if len(each) <= _LONGEST_PLAIN_VALUE and shown.is_under(request.path)]
    if not filters or not values or name in {slot.name for slot in filters}:
        return request
    request = with_value(request, rng.choice(filters), ABSENT)
    return with_value(request, new_slot(request, name), rng.choice(values))
