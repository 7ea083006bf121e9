"""Each recorded call: the endpoints that it reaches, and what it does to the store when it is replayed."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from soundstage._app.recorded import request_in
from soundstage._captures.exchange import Exchange
from soundstage._captures.runs import Run
from soundstage._judge.replay import Replayer
from soundstage._runtime.endpoints import Endpoint
from soundstage._runtime.messages import Request
from soundstage._runtime.refusals import RefusalError
from soundstage._runtime.world import World
from soundstage._store.rows import Store
from soundstage._values import Row
from soundstage._wire import trpc
from soundstage._wire.bodies import answer_body

_ODD_KINDS = ("sweep", "verify")


@dataclass(frozen=True, slots=True)
class Change:
    kind: Literal["create", "update", "delete"]
    table: str
    # After the call, or before a deletion.
    row: Row
    # Those that an update changed.
    fields: Sequence[str] = ()


@dataclass(eq=False)
class Record:
    # Its place among all records. `label` is its ordinal, after its run's number if that is not the first.
    at: int
    label: str
    run: Run
    exchange: Exchange
    # Empty for a page, an asset or another origin's call. Several for a batch.
    endpoints: Sequence[Endpoint] = ()
    template: str | None = None
    path_values: Sequence[str] = ()
    # Of its replay. None if it was not replayed.
    verdict: str | None = None
    changes: Sequence[Change] = ()

    @functools.cached_property
    def answer(self) -> Any:
        return answer_body(self.exchange.response)

    @property
    def succeeded(self) -> bool:
        return 200 <= (self.exchange.status or 0) < 400

    @property
    def writes(self) -> bool:
        return any(endpoint.writes for endpoint in self.endpoints)

    @property
    def is_ordinary(self) -> bool:
        """Sweeps and verification send odd input on purpose."""
        return self.run.kind not in _ODD_KINDS


def records_of(world: World, runs: Sequence[Run]) -> list[Record]:
    records: list[Record] = []
    replayer = Replayer(world, runs)
    for number, run in enumerate(runs, 1):
        prefix = f"{number}:" if number > 1 else ""
        own = [Record(at, f"{prefix}{each.ordinal}", run, each) for at, each in enumerate(run.exchanges, len(records))]
        for record in own:
            _route(world, record)
        if run.repeats not in replayer.runs:
            _watch(world, replayer, run, {record.exchange.ordinal: record for record in own})
        records += own
    return records


def _route(world: World, record: Record) -> None:
    if record.exchange.origin not in world.origins:
        return
    requests = _singles(world, request := request_in(record.exchange))
    routed = [each for single in requests for each in _routed(world, single)]
    record.endpoints = list(dict.fromkeys(endpoint for endpoint, _ in routed))
    if len(requests) > 1:
        mount, _, procedures = request.path.rpartition("/")
        record.template, record.path_values = f"{mount}/{{procedures}}", [procedures]
    elif routed:
        record.template, record.path_values = routed[0][0].template, list(routed[0][1].values())


def _routed(world: World, request: Request) -> list[tuple[Endpoint, dict[str, str]]]:
    try:
        return [(endpoint, path) for endpoint, path, _ in world.route(request)[0]]
    except RefusalError:  # It is listed as a call of no operation.
        return []


def _singles(world: World, request: Request) -> list[Request]:
    """A tRPC batch names its procedures in the path, so each is routed alone."""
    if not (trpc.is_batch(request.query) and trpc.mount_of(request.path) in world.dialect.trpc):
        return [request]
    try:
        singles = trpc.singles(trpc.Sent(request.path, request.query, request.body))
    except ValueError:  # It is malformed, and so is listed as a call of no operation.
        return []
    return [dataclasses.replace(request, **each._asdict()) for each in singles]


def _watch(world: World, replayer: Replayer, run: Run, records: dict[int, Record]) -> None:
    """Sends the judge's own requests once more, since only those have the stand-in's ids."""
    episode = replayer.after(run.follows).episode
    for outcome in replayer.outcomes(run.name):
        record = records[outcome.ordinal]
        record.verdict = outcome.verdict
        if outcome.source not in ("crashed", "refused"):
            before = episode._store.fork() if record.writes else None
            episode._send(outcome.sent)
            record.changes = list(_changes(world, before, episode._store)) if before else ()


def _changes(world: World, before: Store, after: Store) -> Iterator[Change]:
    for table in (name for name in after.changed if name in world.tables and not world.tables[name].is_hidden):
        for key, row in after.changed[table].items():
            old = before.row(table, key)
            if old is None and row is not None:
                yield Change("create", table, row)
            elif old is not None and row is None:
                yield Change("delete", table, old)
            elif old is not row and old and row and (fields := _differing(old, row)):
                yield Change("update", table, row, fields)


def _differing(old: Row, new: Row) -> list[str]:
    return [name for name in old | new if is_field(name) and old.get(name) != new.get(name)]


def is_field(name: Any) -> bool:
    """A row also holds marks, and what a draft keeps for itself."""
    return isinstance(name, str) and not name.startswith("$")
