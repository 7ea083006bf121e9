"""From a request to a reply: find the operation, run each call in it, and keep all of the changes or none."""

from __future__ import annotations

import base64
from typing import Any

from soundstage._dialects import patches, wrapping
from soundstage._dialects.arguments import unclaimed
from soundstage._dialects.calls import ARGUMENT_HEADERS, POSITIONAL, Call, MalformedRequestError, calls_in
from soundstage._model.model import Operation
from soundstage._model.values import ABSENT, text
from soundstage._runtime.interpreter import Outcome, run, selected_data
from soundstage._runtime.messages import Reply, Request, Source
from soundstage._runtime.refusals import SOURCE_HEADER, RefusalError
from soundstage._runtime.scope import Scope
from soundstage._runtime.store import Store
from soundstage._runtime.world import Route, World
from soundstage.errors import SoundstageError

# What a hand-edited program can raise, when it is wrong in a way that loading the model cannot see.
_MODEL_FAULTS = (KeyError, TypeError, IndexError, AttributeError, ValueError, RecursionError)


def dispatch(world: World, store: Store, request: Request, seed: int) -> tuple[Reply, Operation | None]:
    """The caller commits. A refused request has been rolled back."""
    operation = None
    try:
        matched = world.router.match(request.method, request.path)
        if matched is None:
            raise _unknown_route(f"{request.method} {request.path[:200]}")
        route, values = matched
        calls, batch = _calls_of(request, route)
        outcomes, sources = [], set()
        for call in calls:
            if call.variant not in route.operations:
                raise _unknown_route(f"{call.variant or request.method} at {request.path[:200]}")
            operation, names = route.operations[call.variant]
            if world.replay:
                return world.replay(operation.name, request) or _unknown_route(operation.name).reply(), operation
            scope = Scope(store, path=request.path, query=request.query, fill_gaps=world.fill_gaps)
            tree = argument_tree(dict(zip(names, values, strict=True)), call, request.headers, operation)
            outcome, source = answer(world, store, scope, operation, tree, call, seed)
            outcomes.append(outcome)
            sources.add(source)
        return _reply(calls, outcomes, sources, batch), operation
    except RefusalError as refusal:
        store.roll_back()
        return refusal.reply(), operation
    except BaseException:
        store.roll_back()
        raise


def argument_tree(path: dict[str, str], call: Call, headers: Any, operation: Operation) -> dict[str, Any]:
    if operation.method == "GET":
        tree = {**path, **call.query, **call.body}
    else:
        tree = {**path, **patches.plain_query(call.query), **patches.plain_body(call.body)}
    if call.is_positional:
        # A place must be filled with something, even where the caller has nothing to say.
        tree = {name: value for name, value in tree.items() if value or name == POSITIONAL or value is False}
    for name in ARGUMENT_HEADERS:
        # A cache's validator never obliges a server, so a read may ignore it.
        if headers.get(name) is None or (name == "if-none-match" and operation.method == "GET"):
            continue
        if name != "accept" or headers[name] in operation.accepts:
            tree[f"@{name}"] = headers[name]
    return tree


def answer(
    world: World, store: Store, scope: Scope, operation: Operation, tree: dict[str, Any], call: Call, seed: int
) -> tuple[Outcome, Source]:
    mark, ticks = store.mark(), store.counters.get("clock", 0)
    scope.now = scope.now or world.model.clock + ticks + operation.writes
    scope.seed = seed if operation.writes else 0
    try:
        if operation.name in world.overrides:
            outcome = world.overrides[operation.name](scope, store, operation, tree, call.selection)
        else:
            outcome = _run_model(scope, store, operation, tree, call)
    except RefusalError:
        store.roll_back(mark)
        if (recorded := _recorded(scope, store, operation, tree, call)) is None:
            raise
        return recorded, "estimated" if scope.estimated else "recording"
    if operation.writes and store.mark() > mark:
        store.count("clock", ticks + 1)
    elif not operation.writes:
        store.roll_back(mark)
    if scope.estimated:
        # This very call's recording is better than a guess.
        exact = Scope(store)
        if (recorded := _recorded(exact, store, operation, tree, call)) is not None:
            return recorded, "recording"
    return outcome, "estimated" if scope.estimated else "state"


def _run_model(scope: Scope, store: Store, operation: Operation, tree: dict[str, Any], call: Call) -> Outcome:
    try:
        return run(scope, store, operation, tree, call.selection)
    except SoundstageError:
        raise
    except _MODEL_FAULTS as error:
        unknown = f"The program of {operation.name} cannot handle this call ({type(error).__name__}: {error})."
        raise RefusalError("operation", unknown, "If the model was edited, run `soundstage check`.") from error


def signature(operation: Operation, tree: dict[str, Any]) -> dict[str, Any]:
    """The arguments that tell one recorded call from another."""
    return dict(sorted(unclaimed(tree, {name for name, values in operation.ignores.items() if values is None})))


def _recorded(scope: Scope, store: Store, operation: Operation, tree: dict[str, Any], call: Call) -> Outcome | None:
    scope.estimated = False
    wanted = text(signature(operation, tree)) if operation.recordings else ""
    for recorded in operation.recordings:
        if text(recorded.arguments) != wanted:
            continue
        if any(
            store.changed.get(name) or store.is_tainted(name) or name in store.memo.get("varied", ())
            for name in recorded.types
        ):
            if not scope.fill_gaps:
                continue
            scope.estimated = True
        body = ABSENT if recorded.encoding == "none" else recorded.body
        body = base64.b64decode(body) if recorded.encoding == "base64" else body
        return Outcome(recorded.status, dict(recorded.headers), selected_data(scope, body, call.selection))
    return None


def _calls_of(request: Request, route: Route) -> tuple[list[Call], bool]:
    try:
        calls, batch = calls_in(request.query, request.headers, request.body, named=route.named)
    except MalformedRequestError as error:
        raise RefusalError("malformed", str(error), "Correct the request.") from error
    if not calls:
        raise RefusalError("malformed", "The request asks for nothing.", "Select at least one field.")
    return calls, batch


def _reply(calls: list[Call], outcomes: list[Outcome], sources: set[Source], batch: bool) -> Reply:
    source: Source = "estimated" if "estimated" in sources else "state" if "state" in sources else "recording"
    body = wrapping.wrapped(calls, [each.body for each in outcomes], batch=batch)
    status = outcomes[0].status if len(outcomes) == 1 else (min if batch else max)(each.status for each in outcomes)
    headers = outcomes[0].headers
    headers[SOURCE_HEADER] = source
    if body is ABSENT:
        # With a JSON type, no body would go on the wire as null.
        headers.pop("content-type", None)
        body = None
    return Reply(status, headers, body, source)


def _unknown_route(what: str) -> RefusalError:
    return RefusalError("route", f"The recording has no call of {what}.", "Record one.")
