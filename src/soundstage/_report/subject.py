"""What is described: a world, its recorded runs, and what they show of each operation."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from soundstage._captures.runs import Run
from soundstage._captures.scrub.hiding import Hider
from soundstage._report.draft import Withheld, withheld_in
from soundstage._report.entities import Entities, Shown
from soundstage._report.records import Record, records_of
from soundstage._runtime.endpoints import Endpoint
from soundstage._runtime.world import World

Standing = Literal["written", "learned", "replayed", "refused"]
STANDINGS: tuple[Standing, ...] = ("written", "learned", "replayed", "refused")
_ANSWERS_SAMPLED = 20


@dataclass(eq=False)
class Operation:
    # Its place among the subject's.
    at: int
    endpoint: Endpoint
    # Its tool's name, unless that may spell a credential.
    name: str
    withheld: Withheld | None
    records: list[Record] = field(default_factory=list)
    # The entity in each of some of its answers.
    shown: list[tuple[Record, Shown]] = field(default_factory=list)
    # The one that it is mostly about.
    table: str | None = None

    @property
    def standing(self) -> Standing:
        if self.withheld:
            return "replayed" if self.withheld.is_replayed else "refused"
        return "written" if self.endpoint.is_written else "learned"

    @property
    def description(self) -> str:
        """Its tool's, less the route. It is made of the same words as the name, so is hidden when that is."""
        about = self.endpoint.description if self.name == self.endpoint.name else ""
        return about.replace(f" ({self.endpoint.method} {self.endpoint.template})", "").strip()

    @property
    def summary(self) -> str:
        return re.split(r"(?<=\.)\s|\n", self.description, maxsplit=1)[0]

    @property
    def own_records(self) -> list[Record]:
        """Those that it does not share with another operation, as in a batch."""
        return [record for record in self.records if len(record.endpoints) == 1]


class Subject:
    def __init__(self, world: World, runs: Sequence[Run], hide: Hider) -> None:
        self.world, self.runs, self.hide = world, runs, hide
        self.tables = {name: table for name, table in world.tables.items() if not table.is_hidden}
        self.records = records_of(world, runs)
        rows = [(name, row) for name in self.tables for _, row in world.start.items(name)]
        rows += [(change.table, change.row) for record in self.records for change in record.changes]
        self.entities = Entities(self.tables, rows)
        self.operations = self._operations()
        for record in self.records:
            for operation in self.operations_of(record):
                operation.records.append(record)
        for operation in self.operations.values():
            sampled = [record for record in operation.own_records if record.succeeded][:_ANSWERS_SAMPLED]
            found = ((record, self.entities.first_in(record.answer, record.changes)) for record in sampled)
            operation.shown = [(record, shown) for record, shown in found if shown]
        _give_tables(list(self.operations.values()))

    def operations_of(self, record: Record) -> list[Operation]:
        return [self.operations[each.name] for each in record.endpoints if each.name in self.operations]

    def count(self, table: str) -> int:
        """Of its rows at the start."""
        return len(self.world.start.tables.get(table, ()))

    def _operations(self) -> dict[str, Operation]:
        """A learned operation that an app has taken over is no tool, and no call reaches it."""
        reached, withheld = {each for record in self.records for each in record.endpoints}, withheld_in(self.world)
        served = (each for each in self.world.endpoints.values() if each.is_tool or each.is_written or each in reached)
        return {
            each.name: Operation(at, each, self._name(each, at), withheld.get(each.name))
            for at, each in enumerate(served)
        }

    def _name(self, endpoint: Endpoint, at: int) -> str:
        """A tool's name is made of its route's words, recased, where a credential would no longer be recognised."""
        is_safe = self.hide.url(endpoint.template) == endpoint.template
        return endpoint.name if is_safe else f"{endpoint.method.lower()}_{at + 1}"


def _give_tables(operations: list[Operation]) -> None:
    """One that was not seen with any table has that of the nearest route above it."""
    for operation in operations:
        operation.table = _seen_table(operation)
    plain = [each for each in operations if each.endpoint.variant is None]
    by_template = {each.endpoint.template.rstrip("/"): each.table for each in plain if each.table}
    for operation in plain:
        template = operation.endpoint.template
        while template and operation.table is None:
            operation.table, template = by_template.get(template), template.rpartition("/")[0]


def _seen_table(operation: Operation) -> str | None:
    changes = [change for record in operation.own_records for change in record.changes]
    made_or_gone = [change.table for change in changes if change.kind != "update"]
    tables = [each.table for _, each in operation.shown] or made_or_gone or [change.table for change in changes]
    return Counter(tables).most_common(1)[0][0] if tables else None
