"""The learned kind of handler: run the operation's program, or else replay this very call's recording."""

from __future__ import annotations

import base64
from dataclasses import dataclass
from typing import Any

from soundstage._rules.interpreter import run, selected_data
from soundstage._rules.model import Operation
from soundstage._rules.rows import Store
from soundstage._rules.scope import Scope
from soundstage._runtime.endpoints import Invocation, Outcome
from soundstage._runtime.refusals import RefusalError
from soundstage._values import ABSENT, text
from soundstage._wire.argument_trees import argument_tree
from soundstage._wire.arguments import unclaimed
from soundstage._wire.calls import TELLING_HEADERS, Call, meant_query
from soundstage._wire.multipart import MULTIPART, is_upload
from soundstage.errors import SoundstageError

# What a hand-edited program can raise, when it is wrong in a way that loading the model cannot see.
MODEL_FAULTS = (KeyError, TypeError, IndexError, AttributeError, ValueError, RecursionError)


@dataclass(frozen=True, slots=True)
class LearnedHandler:
    operation: Operation
    fill_gaps: bool

    @property
    def never_succeeds(self) -> bool:
        """Its tool says so, to spare an agent the call."""
        operation = self.operation
        return bool(operation.withheld) and not any(each.status < 400 for each in operation.recordings)

    def __call__(self, invocation: Invocation, store: Store) -> Outcome:
        operation = self.operation
        mark, call, tree = store.mark(), invocation.call, tree_of(operation, invocation)
        scope = scope_of(invocation, store, fill_gaps=self.fill_gaps)
        scope.seed = invocation.seed if operation.writes else 0
        try:
            try:
                outcome = run(scope, store, operation, tree, call.selection)
            except SoundstageError:
                raise
            except MODEL_FAULTS as error:
                raise _faulty(operation, error) from error
        except RefusalError:
            store.roll_back(mark)
            if (replayed := recorded(scope, store, operation, tree, call)) is None:
                raise
            return replayed
        if not operation.writes and store.mark() > mark:
            store.roll_back(mark)
        if scope.estimated:
            outcome.source = "estimated"
            # This very call's recording is better than a guess.
            return recorded(Scope(store), store, operation, tree, call) or outcome
        return outcome


def scope_of(invocation: Invocation, store: Store, *, fill_gaps: bool) -> Scope:
    request = invocation.request
    query = request.query if request.method == "GET" else meant_query(request.query, invocation.call)
    return Scope(store, path=request.path, query=query, now=invocation.now, seed=invocation.seed, fill_gaps=fill_gaps)


def tree_of(operation: Operation, invocation: Invocation) -> dict[str, Any]:
    headers, call = invocation.request.headers, invocation.call
    if not (call.query or call.body or operation.accepts or call.is_positional) and TELLING_HEADERS.isdisjoint(headers):
        return invocation.path.copy()
    tree = argument_tree(invocation.path, call, headers, operation.method, operation.accepts)
    if operation.writes and operation.body_type != MULTIPART and MULTIPART in headers.get("content-type", ""):
        # Its program was learned from a form that has only text.
        return {name: each.get("content", each) if is_upload(each) else each for name, each in tree.items()}
    return tree


def signature(operation: Operation, tree: dict[str, Any]) -> dict[str, Any]:
    """The arguments that tell one recorded call from another."""
    return dict(sorted(unclaimed(tree, {name for name, values in operation.ignores.items() if values is None})))


def recorded(scope: Scope, store: Store, operation: Operation, tree: dict[str, Any], call: Call) -> Outcome | None:
    scope.estimated = False
    wanted = text(signature(operation, tree)) if operation.recordings else ""
    for each in operation.recordings:
        if text(each.arguments) != wanted:
            continue
        if any(
            store.changed.get(name) or store.is_tainted(name) or name in store.memo.get("varied", ())
            for name in each.types
        ):
            if not scope.fill_gaps:
                continue
            scope.estimated = True
        body = ABSENT if each.encoding == "none" else each.body
        body = base64.b64decode(body) if each.encoding == "base64" else body
        body = selected_data(scope, body, call.selection)
        return Outcome(each.status, dict(each.headers), body, "estimated" if scope.estimated else "recording")
    return None


def _faulty(operation: Operation, error: Exception) -> RefusalError:
    unknown = f"The program of {operation.name} cannot handle this call ({type(error).__name__}: {error})."
    return RefusalError("operation", unknown, "If the model was edited, run `soundstage check`.")
