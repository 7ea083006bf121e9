"""Exchanges become calls of operations, in time order, each known to read or write and to succeed or fail."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from soundstage._captures.exchange import Exchange
from soundstage._draft.sightings import ABOUT_THE_ANSWER
from soundstage._draft.study import Op, Seen
from soundstage._rules.model import Operation
from soundstage._values import ABSENT, UNKNOWN, is_empty
from soundstage._wire import conventions, wrapping
from soundstage._wire.argument_trees import argument_tree
from soundstage._wire.arguments import named_nodes
from soundstage._wire.bodies import answer_body, recorded_calls
from soundstage._wire.calls import ARGUMENT_HEADERS
from soundstage._wire.routes import Router, parameter_names
from soundstage._wire.templates import grouping
from soundstage._wire.words import folded, words

# The headers that are part of an API's answer, and not of one connection's or one server's.
_TELLING = re.compile(
    r"content-type|link|location|etag|content-range|next-page|preference-applied|.*(total|count).*"
    r"|x-(.*-)?(page|pages|per-page|limit|offset|next.*|prev.*|cursor|has-?more)"
)
_NOT_TELLING = re.compile(r"rate-?limit|access-control|account|timing")


def calls_of(
    groups: Sequence[grouping.Operation], timeline: Sequence[tuple[int, Exchange]], named: bool
) -> tuple[list[Op], list[Seen]]:
    """`timeline` has each exchange after the number of its recording."""
    ops = [Op(Operation(each.name, each.method, each.template, variant=each.variant)) for each in groups]
    members: dict[int, dict[str | None, Op]] = {}
    for op, group in zip(ops, groups, strict=True):
        op.operation.records = [exchange.ordinal for exchange in group.exchanges]
        op.operation.accepts = _telling_accepts(group.exchanges)
        for exchange in group.exchanges:
            members.setdefault(id(exchange), {})[group.variant] = op
    routers = {op: _router_for(op) for op in ops}
    calls: list[Seen] = []
    for session, exchange in timeline:
        own = members.get(id(exchange))
        if (
            own
            and exchange.status
            and exchange.status != 304
            and (body := answer_body(exchange.response)) is not UNKNOWN
        ):
            _add_calls(calls, session, exchange, body, own, routers, named and list(own) != [None])
    mount = _mount(ops)
    for op in ops:
        op.mount = mount
        _classify(op)
    return ops, calls


def _telling_accepts(exchanges: Sequence[Exchange]) -> list[str]:
    """Media types of the application's own that only some calls ask for."""
    asked = [next((value or "" for name, value in each.request.headers if name == "accept"), "") for each in exchanges]
    own = {each for each in asked if re.fullmatch(r"application/[\w.-]+\+json[^,]*", each)}
    return sorted(own) if len(set(asked)) > 1 else []


def _mount(ops: list[Op]) -> frozenset[str]:
    routes = [op.literals[:-1] for op in ops if not op.operation.variant]
    routes += [
        op.operation.variant.split(".")[:1]
        for op in ops
        if (op.operation.variant or "").count(".") > 1 and op.operation.variant
    ]
    counts = Counter(word for each in routes for word in set(each))
    return frozenset(word for word, count in counts.items() if count >= max(0.6 * len(routes), 4) and word[-1] != "s")


def _router_for(op: Op) -> Router[list[str]]:
    router: Router[list[str]] = Router()
    router.add("", op.operation.template, parameter_names(op.operation.template))
    return router


def _add_calls(
    calls: list[Seen],
    session: int,
    exchange: Exchange,
    document: Any,
    ops: dict[str | None, Op],
    routers: dict[Op, Router[list[str]]],
    named: bool,
) -> None:
    sent, batch = recorded_calls(exchange, named=named)
    headers: dict[str, str] = {}
    for name, value in exchange.response.headers:
        if value is not None and _is_telling(name):
            headers[name] = f"{headers[name]}, {value}" if name == "link" and name in headers else value
    if exchange.response.media_type and document is not ABSENT:
        headers.setdefault("content-type", exchange.response.media_type)
    request_headers = {name: value for name, value in exchange.request.headers if name in ARGUMENT_HEADERS}
    now = exchange.started or (calls[-1].now if calls else 0.0)
    for call in sent:
        op = ops.get(call.variant)
        matched = routers[op].match("", exchange.path) if op else None
        body = wrapping.unwrapped(call, document, batch=batch)
        if op is None or matched is None or (body is ABSENT and call.style != "rest"):
            continue
        op.operation.style = call.style
        if exchange.request.body and op.operation.body_type is None:
            is_form = "form" in (exchange.request.media_type or "") and exchange.request.body[:1] not in b"{["
            own_type = exchange.request.media_type or "application/json"
            op.operation.body_type = "application/x-www-form-urlencoded" if is_form else own_type
        tree = argument_tree(
            dict(zip(*matched, strict=True)), call, request_headers, op.operation.method, op.operation.accepts
        )
        where = (exchange.path, exchange.query, now, exchange.status or 0, headers)
        seen = Seen(len(calls), session, exchange.ordinal, op, call, tree, named_nodes(tree), *where, body)
        calls.append(seen)
        op.calls.append(seen)


_VERDICTS: dict[str, bool] = {}


def _is_telling(header: str) -> bool:
    if header not in _VERDICTS:
        _VERDICTS[header] = bool(_TELLING.fullmatch(header)) and not _NOT_TELLING.search(header)
    return _VERDICTS[header]


def _classify(op: Op) -> None:
    operation = op.operation
    if operation.style == "graphql":
        operation.writes = any(seen.call.wrapping["mutates"] for seen in op.calls)
    elif operation.method == "POST":
        operation.writes = not _is_query(op)
    else:
        operation.writes = operation.method in ("PUT", "PATCH", "DELETE")
    usual = Counter(type(_payload(seen)) for seen in op.calls if seen.status < 300)
    gives_things = bool(usual.keys() - {bool, type(None)}) or any(_payload(seen) is True for seen in op.calls)
    is_item = not operation.writes and "{" in operation.template.rstrip("/").rpartition("/")[2]
    is_item = is_item and any(_has_id(seen.body) for seen in op.calls if seen.status < 300)
    for seen in op.calls:
        nothing = _payload(seen) is None or _payload(seen) is False
        is_silent_failure = nothing and gives_things and (operation.style != "rest" or seen.body is None)
        is_silent_failure = is_silent_failure or (is_item and _is_hollow(seen.body))
        seen.ok = seen.status < 400 and not (_says_it_failed(seen) or is_silent_failure or _says_none(seen))


def _is_query(op: Op) -> bool:
    """A POST that only asks. Its route must say so, or its arguments must be those of a list."""
    if any(seen.status == 201 for seen in op.calls):
        return False
    if op.verbs & {"version", "ping", "whoami", "info", "me"} and not any(seen.call.body for seen in op.calls):
        return True
    last = op.literals[-1] if op.literals else ""
    is_plural = last.lower().endswith("s") and len(op.verbs) == 1 and not op.operation.variant
    if op.verbs & conventions.READ_VERBS and not op.verbs & conventions.WRITE_VERBS and not is_plural:
        return True
    if op.calls and all(_is_a_page(seen.body) for seen in op.calls if seen.status < 300) and op.calls[0].status < 300:
        return not op.verbs & conventions.WRITE_VERBS
    names = {folded(name) for seen in op.calls for name in seen.call.body}
    listing = conventions.LIMIT | conventions.SORT | conventions.EXPRESSION | conventions.OFFSET | conventions.SELECT
    asks = listing | conventions.CURSOR | conventions.PAGE | conventions.SEARCH
    return bool(names - {"size", "count", "text", "order"}) and names <= asks and not op.verbs & conventions.WRITE_VERBS


def _payload(seen: Seen) -> Any:
    if seen.call.style == "rest" or not isinstance(seen.body, dict):
        return seen.body
    return seen.body.get("data" if seen.call.style == "graphql" else "result")


def _says_it_failed(seen: Seen) -> bool:
    body, payload = seen.body, _payload(seen)
    if not isinstance(body, dict):
        return False
    if seen.call.style != "rest" and not is_empty(body.get("errors", body.get("error"))):
        return True
    if not isinstance(payload, dict) or "id" in payload:
        return False
    if payload.get("ok") is False or payload.get("success") is False or payload.get("status") in ("error", "fail"):
        return True
    if any(
        re.fullmatch(r"NOT_[A-Z]+|FAILED|FAILURE|ERROR", str(payload.get(name)))
        for name in ("result", "status", "outcome")
    ):
        return True
    complaints = [each for name, each in payload.items() if name.lower().endswith("errors") and isinstance(each, list)]
    return any(complaints) or str(payload.get("__typename")).endswith("Error") or "errorCode" in payload


def _says_none(seen: Seen) -> bool:
    """{"exists": false}, or {"count": 0} from the deletion of one entity."""
    if not isinstance(seen.body, dict) or len(seen.body) != 1:
        return False
    ((name, value),) = seen.body.items()
    operation = seen.op.operation
    if operation.method == "DELETE" and operation.template.rstrip("/").endswith("}"):
        return value in (0, False) and not {"count", "deleted", "affected", "removed", "n"}.isdisjoint(words(name))
    return value is False and name in ("exists", "found") and "{" in operation.template


def _has_id(body: Any) -> bool:
    return isinstance(body, dict) and any(folded(name) in conventions.ID_NAMES for name in body)


def _is_hollow(body: Any) -> bool:
    return isinstance(body, dict) and all(is_empty(each) or name in ABOUT_THE_ANSWER for name, each in body.items())


def _is_a_page(body: Any) -> bool:
    if not isinstance(body, dict) or _has_id(body) or not any(isinstance(each, list) for each in body.values()):
        return False
    numbers = {folded(name) for name, value in body.items() if type(value) is int}
    return any("total" in each for each in numbers) and bool(
        numbers & {"page", "perpage", "pagesize", "limit", "offset"}
    )
