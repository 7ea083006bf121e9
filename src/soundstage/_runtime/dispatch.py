"""From a request to a reply: run each call in it through its handler, and keep all of the changes or none."""

from __future__ import annotations

import dataclasses
from functools import partial

from msgspec import Raw

from soundstage._runtime.endpoints import Endpoint, Invocation, Outcome
from soundstage._runtime.messages import Reply, Request, Source
from soundstage._runtime.refusals import SOURCE_HEADER, RefusalError, unknown_route
from soundstage._runtime.world import Routed, World
from soundstage._store.rows import Store
from soundstage._values import ABSENT
from soundstage._wire import media, trpc, wrapping
from soundstage._wire.calls import Call
from soundstage._wire.dialect import Dialect

_LEAST_SURE_FIRST: tuple[Source, ...] = ("estimated", "state", "recording")


def dispatch(world: World, store: Store, request: Request, seed: int) -> tuple[Reply, Endpoint | None]:
    """The caller commits. A refused request has been rolled back."""
    reached: list[Endpoint] = []
    mark, dialect = store.mark(), world.dialect
    try:
        if world.replay:
            reached.append(world.route(request)[0][0][0])
            return world.replay(reached[0].name, request) or unknown_route(reached[0].name).reply(), reached[0]
        if dialect.trpc and trpc.is_batch(request.query) and trpc.mount_of(request.path) in dialect.trpc:
            batch = world.bounded(store, partial(_trpc_batch, world, store, request, seed, reached))
            return _reply(batch, ""), reached[-1]
        outcome = _outcome(world, store, request, seed, reached)
        if outcome.status >= 400:
            return _reply(outcome, dialect.error_prefix), reached[-1]
        prefix = _prefix(dialect, request, reached[-1]) if dialect.extras else dialect.prefix
        return _reply(outcome, prefix), reached[-1]
    except RefusalError as refusal:
        store.roll_back(mark)
        return refusal.reply(), reached[-1] if reached else None
    except BaseException:
        store.roll_back(mark)
        raise


def _outcome(world: World, store: Store, request: Request, seed: int, reached: list[Endpoint]) -> Outcome:
    """Adds each endpoint to `reached` before it runs, so that a refusal can be put down to it."""
    routed = world.route(request)
    if len(routed[0]) != 1:
        return world.bounded(store, partial(_run, world, store, request, seed, reached, routed))
    endpoint, path, call = routed[0][0]
    if call.style != "rest" or world.dialect.extras:
        return _run(world, store, request, seed, reached, routed)
    reached.append(endpoint)
    return _invoke(world, store, endpoint, Invocation(request, path, call, seed))


def _run(world: World, store: Store, request: Request, seed: int, reached: list[Endpoint], calls: Routed) -> Outcome:
    (routed, batch), outcomes = calls, []
    for endpoint, path, call in routed:
        reached.append(endpoint)
        outcomes.append(outcome := _invoke(world, store, endpoint, Invocation(request, path, call, seed)))
        if world.dialect.extras and not outcome.cookies and outcome.status < 400:
            extras = world.dialect.extras_of(request.method, request.path, endpoint.variant)
            outcome.cookies = tuple(extras.cookies) if extras else ()
        if outcome.is_whole or call.style == "rest":
            return outcome
    return _joined([call for _, _, call in routed], outcomes, batch)


def _trpc_batch(world: World, store: Store, request: Request, seed: int, reached: list[Endpoint]) -> Outcome:
    """Each procedure is routed as if it were called alone, so that no handler needs to know of batches."""
    try:
        singles = trpc.singles(trpc.Sent(request.path, request.query, request.body))
    except ValueError as error:
        raise RefusalError("malformed", f"The tRPC input is not valid: {error}.", "Correct the request.") from error
    outcomes = []
    for each in singles:
        mark = store.mark()
        outcomes.append(_outcome(world, store, dataclasses.replace(request, **each._asdict()), seed, reached))
        if outcomes[-1].status >= 400:
            store.fail(mark)
    whole = _merged(outcomes)
    whole.body = [Raw(b) if isinstance(b := each.body, bytes) else None if b is ABSENT else b for each in outcomes]
    whole.status = whole.status if len({each.status for each in outcomes}) == 1 else trpc.MIXED_STATUS
    return whole


def _invoke(world: World, store: Store, endpoint: Endpoint, invocation: Invocation) -> Outcome:
    """Each write takes a second, so that what was written later sorts later."""
    invocation.now = world.clock + store.counters.get("clock", 0) + endpoint.writes
    if not endpoint.writes:
        return endpoint.handler(invocation, store)
    mark = store.mark()
    outcome = endpoint.handler(invocation, store)
    if store.mark() > mark:
        store.count("clock", store.counters.get("clock", 0) + 1)
    return outcome


def _joined(calls: list[Call], outcomes: list[Outcome], batch: bool) -> Outcome:
    whole = _merged(outcomes)
    whole.body = wrapping.wrapped(calls, [each.body for each in outcomes], batch=batch)
    whole.status = (min if batch else max)(each.status for each in outcomes)
    return whole


def _merged(outcomes: list[Outcome]) -> Outcome:
    """The first, with the cookies of all and the least sure source."""
    first = outcomes[0]
    if len(outcomes) > 1:
        first.source = min((each.source for each in outcomes), key=_LEAST_SURE_FIRST.index)
        first.cookies = tuple(dict.fromkeys(cookie for each in outcomes for cookie in each.cookies))
    return first


def _prefix(dialect: Dialect, request: Request, endpoint: Endpoint) -> str:
    extras = dialect.extras_of(request.method, request.path, endpoint.variant)
    return dialect.prefix if extras is None or extras.prefix is None else extras.prefix


def _reply(outcome: Outcome, prefix: str) -> Reply:
    headers, body = outcome.headers, outcome.body
    headers[SOURCE_HEADER] = outcome.source
    if body is ABSENT:
        # With a JSON type, no body would go on the wire as null.
        headers.pop("content-type", None)
        body = None
    elif type(body) is str and not media.can_spell(body, media.charset_of(headers.get("content-type"))):
        headers["content-type"] = media.declaring_utf8(headers.get("content-type", "text/plain"))
    return Reply(outcome.status, headers, body, outcome.source, True, outcome.cookies, prefix)
