"""What is described: a model, the recordings that it came from, and which operation each record called."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from soundstage._bundle.inputs import Recording
from soundstage._captures.exchange import Exchange
from soundstage._captures.scrub.hiding import Hider
from soundstage._rules.model import Model, Operation
from soundstage._rules.world import DraftWorld
from soundstage._values import Expr
from soundstage._wire.bodies import answer_body, recorded_calls
from soundstage._wire.calls import Call


@dataclass(eq=False)
class Record:
    # Its place among all records. `label` is its ordinal, after its recording's number if that is not the first.
    at: int
    label: str
    exchange: Exchange
    # Empty for a page, an asset or another origin's call. Several for a batch.
    calls: list[tuple[Operation, Call]]
    path_values: list[str]

    @functools.cached_property
    def answer(self) -> Any:
        return answer_body(self.exchange.response)

    @property
    def succeeded(self) -> bool:
        return 200 <= (self.exchange.status or 0) < 400


class Subject:
    def __init__(self, model: Model, recordings: Sequence[Recording], hide: Hider) -> None:
        self.model, self.recordings, self.hide = model, recordings, hide
        self.records: list[Record] = []
        self.records_of: dict[str, list[Record]] = defaultdict(list)
        world = DraftWorld(model)
        for number, recording in enumerate(recordings, 1):
            for exchange in recording.exchanges:
                label = f"{number}:{exchange.ordinal}" if number > 1 else str(exchange.ordinal)
                record = Record(len(self.records), label, exchange, *_routed(world, exchange))
                self.records.append(record)
                for name in dict.fromkeys(operation.name for operation, _ in record.calls):
                    self.records_of[name].append(record)

    def name_of(self, operation: Operation) -> str:
        """A tool's name is made of its route's words, recased, where a credential would no longer be recognised."""
        if self.hide.url(operation.template) == operation.template:
            return operation.name
        return f"{operation.method.lower()}_{self.model.operations.index(operation) + 1}"


def _routed(world: DraftWorld, exchange: Exchange) -> tuple[list[tuple[Operation, Call]], list[str]]:
    served = exchange.origin in (world.model.origin, *world.model.other_origins)
    matched = world.router.match(exchange.method, exchange.path) if served else None
    if matched is None:
        return [], []
    route, values = matched
    # A body that is malformed, or was not kept, still leaves a call of its route.
    calls = recorded_calls(exchange, named=route.named)[0] or [Call("rest", None, {}, {})]
    if None not in route.operations and calls[0].variant is None:
        return [], values
    return [(route.operations[call.variant][0], call) for call in calls if call.variant in route.operations], values


def view_of(expr: Expr) -> str | None:
    """The view in which an expression shows entities, if it does."""
    match expr:
        case ["show", _, str(view)] | ["items", str(view), *_] | ["linked", _, _, str(view)] | ["beside", _, str(view)]:
            return view
    return None


def subject_type(model: Model, operation: Operation) -> str | None:
    """The type that an operation is mostly about."""
    if operation.listing:
        return operation.listing.type
    effects = [effect for program in operation.programs for effect in program.effects if effect.kind != "forget"]
    if effects:
        return effects[0].type
    return operation.locate[-1].type if operation.locate else None
