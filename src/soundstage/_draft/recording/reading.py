"""Exchanges become calls of operations, in time order, each known to read or write and to succeed or fail."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from soundstage._captures.exchange import Exchange, Message
from soundstage._draft.recording.classification import note_failures, only_streams, writes
from soundstage._draft.recording.operations import RecordedCall, RecordedOperation, Recording
from soundstage._rules.model import Operation
from soundstage._values import ABSENT, UNKNOWN
from soundstage._wire import trpc, wrapping
from soundstage._wire.argument_trees import argument_tree
from soundstage._wire.arguments import named_nodes
from soundstage._wire.bodies import answer_body, answer_status, recorded_calls
from soundstage._wire.calls import ARGUMENT_HEADERS, Naming, meant_query, set_aside
from soundstage._wire.dialect import Dialect
from soundstage._wire.multipart import MULTIPART
from soundstage._wire.routes import Router, parameter_names
from soundstage._wire.templates import grouping

# The headers that are part of an API's answer, and not of one connection's or one server's.
_TELLING = re.compile(
    r"content-type|link|location|etag|content-range|next-page|preference-applied|.*(total|count).*"
    r"|x-(.*-)?(page|pages|per-page|limit|offset|next.*|prev.*|cursor|has-?more)"
)
_NOT_TELLING = re.compile(r"rate-?limit|access-control|account|timing")


def read_calls(grouped: grouping.Grouping, timeline: Sequence[tuple[int, Exchange]]) -> Recording:
    """`timeline` has each exchange after the number of its recording."""
    groups, dialect = grouped.operations, grouped.dialect or Dialect()
    ops = [RecordedOperation(Operation(each.name, each.method, each.template, variant=each.variant)) for each in groups]
    members: dict[int, dict[str | None, RecordedOperation]] = {}
    for op, group in zip(ops, groups, strict=True):
        op.operation.records = [exchange.ordinal for exchange in group.exchanges]
        op.operation.accepts = _telling_accepts(group.exchanges)
        for exchange in group.exchanges:
            members.setdefault(id(exchange), {})[group.variant] = op
    routers = {op: _router_for(op) for op in ops}
    calls: list[RecordedCall] = []
    for session, exchange in timeline:
        if (own := members.get(id(exchange))) and answer_status(exchange) not in (0, 304):
            _add_calls(calls, session, exchange, own, routers, dialect)
    mount = _mount(ops)
    for op in ops:
        op.mount = mount
        op.operation.writes = writes(op)
    for op in ops:
        op.operation.writes = op.writes and not only_streams(op, calls)
        note_failures(op)
    return Recording(calls, ops)


def _telling_accepts(exchanges: Sequence[Exchange]) -> list[str]:
    """Media types of the application's own that only some calls ask for."""
    asked = [next((value or "" for name, value in each.request.headers if name == "accept"), "") for each in exchanges]
    own = {each for each in asked if re.fullmatch(r"application/[\w.-]+\+json[^,]*", each)}
    return sorted(own) if len(set(asked)) > 1 else []


def _mount(ops: list[RecordedOperation]) -> frozenset[str]:
    routes = [op.literals[:-1] for op in ops if not op.operation.variant]
    routes += [
        op.operation.variant.split(".")[:1]
        for op in ops
        if (op.operation.variant or "").count(".") > 1 and op.operation.variant
    ]
    counts = Counter(word for each in routes for word in set(each))
    return frozenset(word for word, count in counts.items() if count >= max(0.6 * len(routes), 4) and word[-1] != "s")


def _router_for(op: RecordedOperation) -> Router[list[str]]:
    router: Router[list[str]] = Router()
    router.add("", op.operation.template, parameter_names(op.operation.template))
    return router


def _add_calls(
    calls: list[RecordedCall],
    session: int,
    exchange: Exchange,
    ops: dict[str | None, RecordedOperation],
    routers: dict[RecordedOperation, Router[list[str]]],
    dialect: Dialect,
) -> None:
    if (document := answer_body(exchange.response)) is UNKNOWN:
        return
    sent, batch = recorded_calls(exchange, named=_naming(next(iter(ops.values())).operation, dialect))
    headers = _answer_headers(exchange, document)
    request_headers = {name: value for name, value in exchange.request.headers if name in ARGUMENT_HEADERS}
    now = exchange.started or (calls[-1].now if calls else 0.0)
    for call in sent:
        op, is_trpc = ops.get(call.variant), call.style.startswith("trpc")
        path = op.operation.template if op and is_trpc else exchange.path
        matched = routers[op].match("", path) if op else None
        body = wrapping.unwrapped(call, document, batch=batch)
        if op is None or matched is None or (body is ABSENT and call.style != "rest"):
            continue
        operation = op.operation
        operation.style, operation.body_type = call.style, operation.body_type or _body_type(exchange.request)
        in_path = dict(zip(*matched, strict=True))
        tree = argument_tree(in_path, set_aside(call, dialect), request_headers, operation.method, operation.accepts)
        status = answer_status(exchange)
        query = exchange.query if exchange.method == "GET" else meant_query(exchange.query, call)
        where = (path, query, now, trpc.status_of(body, status) if is_trpc else status, headers)
        seen = RecordedCall(len(calls), session, exchange.ordinal, op, call, tree, named_nodes(tree), *where, body)
        calls.append(seen)
        op.calls.append(seen)


def _naming(operation: Operation, dialect: Dialect) -> bool | Naming:
    if operation.variant is None:
        return False
    mount, _, last = operation.template.rpartition("/")
    is_trpc = mount in dialect.trpc and last == operation.variant
    return Naming(dialect, dialect.named_by.get(operation.template.rstrip("/"), ()), is_trpc)


def _answer_headers(exchange: Exchange, document: Any) -> dict[str, str]:
    headers: dict[str, str] = {}
    for name, value in exchange.response.headers:
        if value is not None and _is_telling(name):
            headers[name] = f"{headers[name]}, {value}" if name == "link" and name in headers else value
    if exchange.response.media_type and document is not ABSENT:
        headers.setdefault("content-type", exchange.response.media_type)
    return headers


def _body_type(request: Message) -> str | None:
    kind = request.media_type or "application/json"
    if not request.body or kind.startswith("multipart/"):
        return MULTIPART if request.body else None
    return "application/x-www-form-urlencoded" if "form" in kind and request.body[:1] not in b"{[" else kind


_VERDICTS: dict[str, bool] = {}


def _is_telling(header: str) -> bool:
    if header not in _VERDICTS:
        _VERDICTS[header] = bool(_TELLING.fullmatch(header)) and not _NOT_TELLING.search(header)
    return _VERDICTS[header]
