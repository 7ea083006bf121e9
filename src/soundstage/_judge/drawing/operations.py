"""The operations of the real application, as its recordings show them."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from soundstage._captures.callers import Caller
from soundstage._captures.exchange import Exchange
from soundstage._captures.runs import Run
from soundstage._judge.probe import ProbeCall, api_calls, call_of
from soundstage._judge.slots import Slot, slots_of
from soundstage._wire import conventions
from soundstage._wire.templates.grouping import DEFAULT_BUILD_RULES, group_routes
from soundstage._wire.words import words

# Sweeps and earlier verifications hold odd calls, which are no model for ordinary ones.
_DELIBERATE = {"survey", "experiment", "rollout", "task"}
_MOST_LIVE_CALLS = 1500
_VERBS = conventions.READ_VERBS | conventions.WRITE_VERBS | {"all", "by", "id", "many", "one", "json", "api"}
# As in /users/name/{name}.
_LOOK_UPS = {"name", "slug", "key", "by-name", "by-slug", "by-key"}
_SIGNING = {"login", "logout", "signin", "signout", "authenticate"}


@dataclass(eq=False)
class Operation:
    name: str
    method: str
    template: str
    variant: str | None
    # Its successful calls, and those of the user's that failed.
    examples: list[ProbeCall] = field(default_factory=list)
    errors: list[ProbeCall] = field(default_factory=list)
    # How often the user's own recordings call it.
    recorded: int = 0

    @functools.cached_property
    def writes(self) -> bool:
        return (self.examples or self.errors)[0].writes

    @functools.cached_property
    def subject(self) -> str:
        """The kind of thing that it is about."""
        literals = [segment for segment in self.template.split("/") if "{" not in segment and segment not in _LOOK_UPS]
        return next(filter(None, map(noun_of, [self.variant or "", *reversed(literals)])), "")

    @property
    def lists(self) -> bool:
        return not self.writes and not self.template.endswith("}")

    @property
    def deletes(self) -> bool:
        return self.method == "DELETE" or self._says(conventions.DELETE_VERBS)

    @property
    def creates(self) -> bool:
        if self.variant:
            return self._says(conventions.CREATE_VERBS)
        return self.writes and (self.method == "POST" or any(each.answer.status == 201 for each in self.examples))

    def matches(self, path: str) -> bool:
        own, given = self.template.split("/"), path.split("/")
        return len(own) == len(given) and all(
            one == other or ("{" in one and other) for one, other in zip(own, given, strict=True)
        )

    def arguments(self, call: ProbeCall) -> list[Slot]:
        return [slot for slot in slots_of(call.request) if self.takes(slot)]

    def takes(self, slot: Slot) -> bool:
        """Whether a slot holds a single value that is an argument, and not a word of the route."""
        if slot.place == "path":
            return "{" in "".join(self.template.split("/")[slot.steps[0] : slot.steps[0] + 1])
        return not isinstance(slot.value, dict | list)

    def _says(self, verbs: frozenset[str]) -> bool:
        return self.writes and not verbs.isdisjoint(words(self.variant or self.template.rstrip("/").rpartition("/")[2]))


@dataclass(frozen=True, slots=True)
class Recorded:
    operations: list[Operation]
    # Every example, in the order of the recordings. Its ordinal is its place here.
    calls: list[tuple[Operation, ProbeCall]]


def noun_of(name: str) -> str:
    """`product` for createProduct, products and productId."""
    return next((word for word in reversed(words(name)) if word not in _VERBS and len(word) > 2), "")


def recorded_in(runs: Sequence[Run], origins: Sequence[str], callers: Sequence[Caller]) -> Recorded:
    """The user's recordings give the examples. Live runs add only the operations that those lack."""
    own = [each for run in runs if run.kind == "recording" for each in _api_exchanges(run, origins)]
    live = [each for run in runs if run.kind in _DELIBERATE for each in _api_exchanges(run, origins)]
    live = [each for each in live if (each.status or 0) < 400]
    exchanges = own + live[:: len(live) // _MOST_LIVE_CALLS + 1]
    places = {id(each): at for at, each in enumerate(exchanges)}
    operations, calls = [], []
    for group in group_routes(exchanges, DEFAULT_BUILD_RULES, origins).operations if exchanges else ():
        operation = Operation(group.name, group.method, group.template, group.variant)
        members = [_at(places[id(each)], each, callers) for each in group.exchanges if id(each) in places]
        mine = [call for call in members if call.ordinal < len(own)]
        operation.recorded, operation.errors = len(mine), [call for call in mine if call.answer.failed]
        operation.examples = _successful(mine) or _successful(members)
        if (operation.examples or operation.errors) and _SIGNING.isdisjoint(words(f"{group.variant} {group.template}")):
            operations.append(operation)
            calls += [(operation, call) for call in operation.examples]
    return Recorded(operations, sorted(calls, key=lambda each: each[1].ordinal))


def _api_exchanges(run: Run, origins: Sequence[str]) -> list[Exchange]:
    own = [each for each in run.exchanges if each.origin in origins]
    kept = {call.ordinal for call in api_calls(own, origins, ()).calls}
    return [each for each in own if each.ordinal in kept]


def _at(place: int, exchange: Exchange, callers: Sequence[Caller]) -> ProbeCall:
    call = call_of(exchange, callers)
    # To a live target, no caller means the first one, and an empty name means nobody.
    request = replace(call.request, caller="") if callers and not exchange.caller else call.request
    return ProbeCall(place, request, call.answer, call.signed)


def _successful(calls: Sequence[ProbeCall]) -> list[ProbeCall]:
    return [call for call in calls if not call.answer.failed]
