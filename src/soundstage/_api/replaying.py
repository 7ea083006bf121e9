"""`replay_only`: answers from the recording alone. With no state, a call's first recording is its answer."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from soundstage._captures.exchange import Exchange
from soundstage._draft.recording.credentials import without_credentials
from soundstage._rules.handler import signature
from soundstage._rules.model import Model, Operation
from soundstage._rules.world import DraftWorld
from soundstage._runtime.messages import Reply, Request
from soundstage._runtime.refusals import SOURCE_HEADER
from soundstage._values import ABSENT, UNKNOWN, text
from soundstage._wire.bodies import answer_body, answer_prefix, answer_status, recorded_calls
from soundstage._wire.calls import Call, calls_in, naming_of, set_aside
from soundstage._wire.dialect import Dialect

EXACT_HEADER = "x-soundstage-exact"


class _Recorded(NamedTuple):
    exchange: Exchange
    calls: list[Call]
    path: str
    asked: str


class Replay:
    def __init__(self, model: Model, recordings: Sequence[Sequence[Exchange]]) -> None:
        world, origins = DraftWorld(model), (model.origin, *model.other_origins)
        self._operations, self._dialect = world.operations, world.dialect
        self._recorded: dict[str, list[_Recorded]] = defaultdict(list)
        for exchange in without_credentials([each for recording in recordings for each in recording]):
            matched = world.router.match(exchange.method, exchange.path) if exchange.origin in origins else None
            if matched is None or answer_status(exchange) in (0, 304) or answer_body(exchange.response) is UNKNOWN:
                continue
            calls, _ = recorded_calls(exchange, named=matched[0].named)
            if calls and calls[0].variant in matched[0].operations:
                operation = matched[0].operations[calls[0].variant][0]
                entry = _Recorded(exchange, calls, _place(exchange.path), _asked(operation, calls, self._dialect))
                self._recorded[operation.name].append(entry)

    def __call__(self, tool: str, request: Request) -> Reply | None:
        operation = self._operations[tool]
        named = naming_of(self._dialect, operation.template, operation.style)
        calls, _ = calls_in(request.query, request.headers, request.body, named=named, path=request.path)
        path, asked = _place(request.path), _asked(operation, calls, self._dialect)

        def distance(each: _Recorded) -> tuple[bool, ...]:
            return (each.path, each.asked) != (path, asked), (each.exchange.status or 0) >= 400, each.path != path

        exact = (each for each in self._recorded.get(tool, ()) if not distance(each)[0])
        chosen = next(exact, None) or min(self._recorded.get(tool, ()), key=distance, default=None)
        reply = chosen and _reply(operation, chosen, calls, exact=not distance(chosen)[0])
        extras = self._dialect.extras_of(request.method, request.path, operation.variant)
        if reply and extras and reply.status < 400:
            reply.cookies = tuple(extras.cookies)
        return reply


def _place(path: str) -> str:
    return unquote(path).rstrip("/")


def _asked(operation: Operation, calls: list[Call], dialect: Dialect) -> str:
    parts = (
        [call.variant, signature(operation, call.query | call.body), call.wrapping.get("alias"), repr(call.selection)]
        for call in (set_aside(each, dialect) for each in calls)
    )
    return text(list(parts))


def _reply(operation: Operation, recorded: _Recorded, calls: list[Call], *, exact: bool) -> Reply:
    response = recorded.exchange.response
    # The model knows which headers are the API's, and which belonged to one connection.
    kept = {"content-type", "link", "location", *(name for each in operation.recordings for name in each.headers)}
    kept |= {name for program in operation.programs for name in program.answer.headers}
    headers = {name: value for name, value in response.headers if name in kept and value is not None}
    body = answer_body(response)
    if body is ABSENT:
        body = None
        headers.pop("content-type", None)
    elif response.media_type:
        headers.setdefault("content-type", response.media_type)
    if operation.style == "jsonrpc":
        _renumber(body, recorded.calls, calls)
    headers |= {SOURCE_HEADER: "recording"} | ({} if exact else {EXACT_HEADER: "false"})
    prefix = answer_prefix(response) or ""
    return Reply(answer_status(recorded.exchange), headers, body, "recording", exact, prefix=prefix)


def _renumber(body: Any, recorded: list[Call], sent: list[Call]) -> None:
    """A JSON-RPC client waits for the id that it chose."""
    ids = {json.dumps(old.wrapping.get("id")): new.wrapping.get("id") for old, new in zip(recorded, sent, strict=False)}
    for document in body if isinstance(body, list) else [body]:
        if isinstance(document, dict) and "id" in document:
            document["id"] = ids.get(json.dumps(document["id"]), document["id"])
