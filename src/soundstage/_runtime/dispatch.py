"""From a request to a reply: run each call in it through its handler, and keep all of the changes or none."""

from __future__ import annotations

from soundstage._runtime.endpoints import Endpoint, Invocation, Outcome
from soundstage._runtime.messages import Reply, Request, Source
from soundstage._runtime.refusals import SOURCE_HEADER, RefusalError, unknown_route
from soundstage._runtime.world import World
from soundstage._store.rows import Store
from soundstage._values import ABSENT
from soundstage._wire import wrapping
from soundstage._wire.calls import Call


def dispatch(world: World, store: Store, request: Request, seed: int) -> tuple[Reply, Endpoint | None]:
    """The caller commits. A refused request has been rolled back."""
    endpoint, mark = None, store.mark()
    try:
        routed, batch = world.route(request)
        if world.replay:
            endpoint = routed[0][0]
            return world.replay(endpoint.name, request) or unknown_route(endpoint.name).reply(), endpoint
        outcomes = []
        for endpoint, path, call in routed:
            outcomes.append(_invoke(world, store, endpoint, Invocation(request, path, call, seed)))
            if outcomes[-1].is_whole:
                return _reply(outcomes[-1]), endpoint
        return _reply(_joined([call for _, _, call in routed], outcomes, batch)), endpoint
    except RefusalError as refusal:
        store.roll_back(mark)
        return refusal.reply(), endpoint
    except BaseException:
        store.roll_back(mark)
        raise


def _invoke(world: World, store: Store, endpoint: Endpoint, invocation: Invocation) -> Outcome:
    """Each write takes a second, so that what was written later sorts later."""
    mark, ticks = store.mark(), store.counters.get("clock", 0)
    invocation.now = world.clock + ticks + endpoint.writes
    outcome = endpoint.handler(invocation, store)
    if endpoint.writes and store.mark() > mark:
        store.count("clock", store.counters.get("clock", 0) + 1)
    return outcome


def _joined(calls: list[Call], outcomes: list[Outcome], batch: bool) -> Outcome:
    first = outcomes[0]
    first.body = wrapping.wrapped(calls, [each.body for each in outcomes], batch=batch)
    if len(outcomes) > 1:
        sources = {each.source for each in outcomes}
        ranked: tuple[Source, ...] = ("estimated", "state", "recording")
        first.source = next(source for source in ranked if source in sources)
        first.status = (min if batch else max)(each.status for each in outcomes)
        first.cookies = tuple(cookie for each in outcomes for cookie in each.cookies)
    return first


def _reply(outcome: Outcome) -> Reply:
    headers, body = outcome.headers, outcome.body
    headers[SOURCE_HEADER] = outcome.source
    if body is ABSENT:
        # With a JSON type, no body would go on the wire as null.
        headers.pop("content-type", None)
        body = None
    return Reply(outcome.status, headers, body, outcome.source, cookies=outcome.cookies)
