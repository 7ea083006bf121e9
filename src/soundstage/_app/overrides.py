"""Letting a user's function answer for an operation. docs/overrides.md is the manual."""

from __future__ import annotations

import json
import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NoReturn

from soundstage._app.store import Entity, Store, plain
from soundstage._rules import rows as store
from soundstage._rules.handler import scope_of, tree_of
from soundstage._rules.interpreter import run, selected_data
from soundstage._rules.model import Operation
from soundstage._rules.scope import Scope
from soundstage._runtime.endpoints import Handler, Invocation, Outcome
from soundstage._runtime.refusals import RefusalError
from soundstage._runtime.tools import property_names
from soundstage._values import ABSENT
from soundstage._wire.selections import Selection
from soundstage.errors import SoundstageError

_Run = Callable[[Scope, store.Store, Operation, dict[str, Any], Selection | None], Outcome]


class Call:
    """One call of the operation."""

    def __init__(self, arguments: dict[str, Any], now: float, learned: Callable[[], Outcome]) -> None:
        # By the names of the operation's tool. Those from a path, a query or a form are text.
        self.arguments = arguments
        self.now = datetime.fromtimestamp(now, UTC)
        self._learned, self._is_selected = learned, False

    def refuse(self, unknown: str) -> NoReturn:
        """Answer 501, and change nothing."""
        raise RefusalError("operation", unknown, "Extend the override, or record this call.")

    def learned(self) -> tuple[int, Any, dict[str, str]]:
        """Run the model's own program, and give its status, body and headers."""
        outcome, self._is_selected = self._learned(), True
        return outcome.status, None if outcome.body is ABSENT else plain(outcome.body), outcome.headers


def overriding(function: Callable[[Call, Store], Any]) -> Callable[[Operation, bool], Handler]:
    def handler(operation: Operation, fill_gaps: bool) -> Handler:
        def handle(invocation: Invocation, rows: store.Store) -> Outcome:
            scope, tree = scope_of(invocation, rows, fill_gaps=fill_gaps), tree_of(operation, invocation)
            outcome = answer(scope, rows, operation, tree, invocation.call.selection)
            outcome.source = "estimated" if scope.estimated else "state"
            return outcome

        return handle

    def answer(
        scope: Scope, rows: store.Store, operation: Operation, tree: dict[str, Any], selection: Selection | None
    ) -> Outcome:
        names, mark, view = property_names(operation), rows.mark(), Store(scope, rows)
        arguments = {names.get(name, name): value for name, value in plain(tree).items()}
        call = Call(arguments, scope.now, lambda: run(scope, rows, operation, tree, selection))
        try:
            outcome = _outcome(view, function(call, view))
        except (RefusalError, SoundstageError):
            raise
        except Exception as error:
            raise _failure(operation, f"raised {type(error).__name__}{_place(function, error)}: {error}") from error
        if outcome.status >= 400:
            rows.roll_back(mark)
        elif not operation.writes and rows.mark() > mark:
            raise _failure(operation, 'changed the store, but the model does not say "writes": true of it')
        if not call._is_selected:
            outcome.body = selected_data(scope, outcome.body, selection)
        return outcome

    return handler


def _outcome(view: Store, returned: Any) -> Outcome:
    parts = returned if isinstance(returned, tuple) else (204 if returned is None else 200, returned)
    if len(parts) not in (2, 3) or not (isinstance(parts[0], int) and 200 <= parts[0] <= 599):
        raise TypeError("it must return a body, (status, body) or (status, body, headers)")
    status, body = int(parts[0]), parts[1]
    headers = {str(name).lower(): str(value) for name, value in parts[2].items()} if parts[2:] else {}
    if body is None:
        return Outcome(status, headers, ABSENT)
    if isinstance(body, bytes):
        return Outcome(status, {"content-type": "application/octet-stream"} | headers, body)

    def shown(value: Any) -> Any:
        if isinstance(value, Entity):
            return view.show(value)
        raise TypeError(f"its answer holds a {type(value).__name__}, which is not JSON")

    body = json.loads(json.dumps(body, allow_nan=False, default=shown))
    return Outcome(status, {"content-type": "application/json"} | headers, body)


def _place(function: Callable[..., Any], error: Exception) -> str:
    file = getattr(getattr(function, "__code__", None), "co_filename", None)
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return f" at line {lines[-1]}" if lines else ""


def _failure(operation: Operation, what: str) -> SoundstageError:
    message = f"The override of {operation.name} {what}."
    return SoundstageError(message, "Correct the function. Nothing was changed.", "execution_failure")
