"""The recordings, as an app's `start` function sees them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from soundstage._app.routes import Tree, check_template, placeholders
from soundstage._app.world import AppWorld
from soundstage._captures.exchange import Exchange
from soundstage._captures.runs import Run
from soundstage._rules.world import DraftWorld
from soundstage._runtime.endpoints import Endpoint
from soundstage._runtime.messages import Request
from soundstage._runtime.refusals import RefusalError
from soundstage._values import ABSENT, UNKNOWN
from soundstage._wire import trpc, wrapping
from soundstage._wire.bodies import answer_body, answer_status, recorded_calls, sent_type
from soundstage._wire.calls import Call, Naming, query_pairs

# The others are drawn anew after an edit. If they fed the starting state, measuring an app would change it.
_KINDS = ("recording", "survey", "experiment")


@dataclass(frozen=True, slots=True)
class RecordedCall:
    method: str
    # The path and the query, as sent.
    target: str
    # The values of the template's placeholders.
    path: dict[str, str]
    query: dict[str, str]
    # The members of the request's JSON or form; a GraphQL field's arguments; an RPC method's parameters.
    sent: dict[str, Any]
    # The GraphQL field or RPC method.
    name: str | None
    status: int
    headers: dict[str, str]
    # The answer: JSON as its value and other text as a string. For GraphQL and RPC, this call's own data or result.
    json: Any
    # It saw the starting state: nothing had been written yet.
    at_start: bool
    writes: bool
    run: str


class Recorded:
    def __init__(self, world: AppWorld, runs: Sequence[Run]) -> None:
        self._world, self._draft = world, DraftWorld(world.whole_model)
        self._entries = list(self._entries_of(runs))

    def reads(self, template: str | None = None, name: str | None = None) -> list[RecordedCall]:
        """The successful reads that saw the starting state."""
        return [each for each in self.calls(template, name) if each.at_start and not each.writes and each.status < 300]

    def calls(
        self, template: str | None = None, name: str | None = None, *, method: str | None = None
    ) -> list[RecordedCall]:
        """Every call that fits, in order. `name` is a GraphQL field or an RPC method."""
        template, tree = template or "/{path:path}", Tree[bool]()
        check_template(template)
        tree.add(template, True)
        found = []
        for run, exchange, at_start, writes in self._entries:
            for path, procedure in self._paths_of(exchange):
                matched = next(tree.matches(path), None)
                if matched and (method.upper() if method else exchange.method) == exchange.method:
                    values = dict(zip(placeholders(template), matched[1], strict=True))
                    own = _calls(exchange, self._calls_in(exchange), values, run, at_start=at_start, writes=writes)
                    found += [each for each in own if procedure in (None, each.name)]
                    if procedure is None:
                        break
        return [each for each in found if name in (None, each.name)]

    def _paths_of(self, exchange: Exchange) -> list[tuple[str, str | None]]:
        """A tRPC call is found at its service's path, and at the one that it has when it is sent alone."""
        if (mount := trpc.mount_of(exchange.path)) not in self._world.dialect.trpc:
            return [(exchange.path, None)]
        names = dict.fromkeys(trpc.procedure_of(exchange.path).split(","))
        return [(exchange.path, None), (mount, None), *((f"{mount}/{name}", name) for name in names)]

    def _entries_of(self, runs: Sequence[Run]) -> Iterator[tuple[str, Exchange, bool, bool]]:
        ends_at_start: dict[str | None, bool] = {None: True}
        for run in runs:
            at_start = ends_at_start.get(run.follows, False)
            for exchange in run.exchanges:
                if exchange.origin not in self._world.origins or not exchange.status:
                    continue
                if run.kind not in _KINDS and not at_start:
                    break
                writes = self._writes(exchange)
                if run.kind in _KINDS:
                    yield run.name, exchange, at_start, writes
                at_start = at_start and not (writes and exchange.status < 400)
            ends_at_start[run.name] = at_start

    def _calls_in(self, exchange: Exchange) -> tuple[list[Call], bool]:
        dialect = self._world.dialect
        return recorded_calls(exchange, named=Naming(dialect, (), trpc.mount_of(exchange.path) in dialect.trpc))

    def _writes(self, exchange: Exchange) -> bool:
        """What the author says of a route counts first, then what the draft found, and last the method."""
        request = request_in(exchange)
        if exchange.method in ("GET", "HEAD", "OPTIONS"):
            return any(each.writes for each, _, _ in endpoints_for(self._world, request))
        for world in (self._world, self._draft):
            if (endpoints := endpoints_for(world, request)) and not any(each.writes for each, _, _ in endpoints):
                return False
        calls, _ = self._calls_in(exchange)
        return not calls or any(call.wrapping.get("mutates", True) for call in calls)


def request_in(exchange: Exchange) -> Request:
    headers = {name: value for name, value in exchange.request.headers if value is not None}
    if kind := sent_type(exchange.request):
        headers["content-type"] = kind
    return Request(exchange.method, exchange.path, exchange.query, headers, exchange.request.body or b"")


def endpoints_for(world: DraftWorld, request: Request) -> list[tuple[Endpoint, dict[str, str], Call]]:
    """None for a request that would be refused."""
    try:
        return world.route(request)[0]
    except RefusalError:
        return []


def _calls(
    exchange: Exchange, parsed: tuple[list[Call], bool], path: dict[str, str], run: str, *, at_start: bool, writes: bool
) -> list[RecordedCall]:
    calls, batch = parsed
    target = exchange.path + (f"?{exchange.query}" if exchange.query else "")
    headers = {name: value for name, value in exchange.response.headers if value is not None}
    body, query = answer_body(exchange.response), dict(query_pairs(exchange.query))
    return [
        RecordedCall(
            *(exchange.method, target, path, query, call.body, call.variant, answer_status(exchange), headers),
            *(_own_answer(call, body, batch), at_start, writes, run),
        )
        for call in calls or [Call("rest", None, {}, {})]
    ]


def _own_answer(call: Call, body: Any, batch: bool) -> Any:
    own = wrapping.unwrapped(call, body, batch=batch)
    if call.style != "rest" and isinstance(own, dict):
        own = own.get("data", own.get("result"))
    return None if own is ABSENT or own is UNKNOWN else own
