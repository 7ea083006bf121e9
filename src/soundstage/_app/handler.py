"""The written kind of handler: an author's function, run so that whatever it does costs no more than its own call."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

import msgspec

from soundstage._app import deadline
from soundstage._app.answers import outcome_of, settled
from soundstage._app.app import App
from soundstage._app.call import Call
from soundstage._app.entities import plain
from soundstage._app.faults import fault
from soundstage._app.routes import Function
from soundstage._app.signals import CallError, Fail, MisuseError
from soundstage._app.store import Store
from soundstage._app.transaction import Transaction
from soundstage._json import decode_json
from soundstage._limits import limit, setting
from soundstage._rules import handler as learned
from soundstage._rules import rows
from soundstage._rules.interpreter import selected_data
from soundstage._rules.model import Operation
from soundstage._rules.world import DraftWorld
from soundstage._runtime.dispatch import dispatch
from soundstage._runtime.endpoints import Handler, Invocation, Outcome
from soundstage._runtime.messages import Reply, Request
from soundstage._runtime.refusals import RefusalError
from soundstage._runtime.tools import property_names
from soundstage._values import ABSENT
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from graphql import GraphQLSchema


@dataclass(slots=True, eq=False)
class WrittenHandler:
    world: DraftWorld
    app: App
    name: str
    function: Function
    ignore: tuple[str, ...] = ()
    schema: GraphQLSchema | None = None
    interfaces: tuple[str, ...] = ()
    seconds: int = 0

    def __post_init__(self) -> None:
        self.seconds = limit("handler_seconds")
        self.ignore = (*self.ignore, *self.app._ignore)

    def __call__(self, invocation: Invocation, store: rows.Store) -> Outcome:
        scope, mark = learned.scope_of(invocation, store, fill_gaps=self.world.fill_gaps), store.mark()
        transaction = Transaction(store, self.world.tables, self.app._on_delete, scope, isinstance(self, Override))
        call = Call(self, invocation, transaction)
        try:
            outcome, has_failed = deadline.within(self.seconds, self._answer, call, Store(transaction))
        except (RefusalError, SoundstageError, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise transaction.refusal or self._fault(error) from error
        if transaction.refusal:
            raise transaction.refusal
        if has_failed:
            store.fail(mark)
        outcome.cookies += call._cookies
        outcome.source = "estimated" if scope.estimated else outcome.source
        return outcome

    def learned(self, invocation: Invocation, transaction: Transaction) -> Outcome:
        if not self.app._draft:
            raise MisuseError("this app has no draft to call", "Make it with App(draft=True).")
        routed, _ = DraftWorld.route(self.world, invocation.request)
        endpoint, path, call = next((each for each in routed if each[2] == invocation.call), routed[0])
        handler = learned.LearnedHandler(self.world.operations[endpoint.name], self.world.fill_gaps)
        own = Invocation(invocation.request, path, call, invocation.seed, invocation.now)
        return _as_value(handler(own, transaction.rows), transaction)

    def arguments_of(self, invocation: Invocation) -> dict[str, Any]:
        sent = invocation.call
        if self.schema is None or sent.style != "graphql":
            return sent.body
        from soundstage._app.graphql_inputs import coerced
        from soundstage._app.schema import root_arguments

        return coerced(root_arguments(self.schema, sent.variant or "", mutates=sent.wrapping["mutates"]), sent.body)

    def send(self, request: Request, invocation: Invocation, transaction: Transaction) -> Reply:
        if request.method == "HEAD" and not self.world.has_route("HEAD", request.path):
            request.method = "GET"
        reply, _ = dispatch(self.world, transaction.rows, request, invocation.seed)
        if reply.source == "refused":
            transaction.refusal = RefusalError(reply.body["kind"], reply.body["unknown"], reply.body["record"])
            raise transaction.refusal
        reply.body = _value_of(reply.body)
        return reply

    def _answer(self, call: Call, store: Store) -> tuple[Outcome, bool]:
        """The outcome, and whether it is the application's error."""
        is_part = call._invocation.call.style != "rest"
        try:
            for hook in self.app._before:
                if (early := hook(call, store)) is not None:
                    break
            else:
                return self._result(call, store, is_part)
            outcome = outcome_of(early, self.app._headers)
        except Fail as failure:
            outcome = outcome_of(failure.args, self.app._headers)
        except CallError as failure:
            outcome = outcome_of(failure.args, self.app._headers)
            outcome.body = settled(outcome, is_part=True)
            return outcome, True
        outcome.body, outcome.is_whole = settled(outcome, is_part=False), True
        return outcome, True

    def _result(self, call: Call, store: Store, is_part: bool) -> tuple[Outcome, bool]:
        unread: list[str] = []
        returned = self.function(call, store)
        if is_part and type(returned) is not tuple:
            returned, unread = self._enveloped(call, returned)
        outcome = outcome_of(returned, self.app._headers)
        outcome.body = settled(outcome, is_part=is_part)
        has_failed = outcome.status >= 400 or (is_part and _says_error(outcome.body))
        if not has_failed and (unread := unread + call._unread()):
            self._require_read(call, unread)
        return outcome, has_failed

    def _enveloped(self, call: Call, value: Any) -> tuple[Any, list[str]]:
        sent = call._invocation.call
        if sent.style != "graphql":
            return {"data" if sent.style == "persisted" else "result": value}, []
        from soundstage._app.projection import Projection  # graphql-core is slow to import.

        projection = Projection(call._transaction, self.schema, self.interfaces)
        data = projection.of_root(value, sent.variant or "", sent.selection, mutates=sent.wrapping["mutates"])
        return {"data": data}, projection.unread

    def _require_read(self, call: Call, unread: Iterable[str]) -> None:
        for name in unread:
            patterns = (*self.ignore, *call._ignored)
            if not (self.world.dialect.ignores(name) or any(name == p or fnmatchcase(name, p) for p in patterns)):
                unknown = f"What {name[:80]} does in {self.name} is not known: its handler does not read it."
                call._transaction.gap(RefusalError("argument", unknown, f"Leave out {name[:80]}."))

    def _fault(self, error: BaseException) -> SoundstageError:
        if isinstance(error, deadline.OvertimeError):
            remedy = f"End its loop, or raise {setting('handler_seconds')}."
            error = MisuseError(f"it ran for over {self.seconds} s", remedy).with_traceback(error.__traceback__)
        return fault(f"The handler of {self.name}", error, self.function)


@dataclass(slots=True, eq=False)
class Override(WrittenHandler):
    """Answers for an operation that is already declared: it takes that tool's arguments, and need not read them."""

    replaced: Handler | None = None
    operation: Operation | None = None

    def __call__(self, invocation: Invocation, store: rows.Store) -> Outcome:
        mark = store.mark()
        try:
            return WrittenHandler.__call__(self, invocation, store)
        except RefusalError:
            store.roll_back(mark)
            if self.operation is None:
                raise
            scope, tree = (
                learned.scope_of(invocation, store, fill_gaps=False),
                learned.tree_of(self.operation, invocation),
            )
            if (replayed := learned.recorded(scope, store, self.operation, tree, invocation.call)) is None:
                raise
            return replayed

    def learned(self, invocation: Invocation, transaction: Transaction) -> Outcome:
        assert self.replaced is not None
        return _as_value(self.replaced(invocation, transaction.rows), transaction)

    def _result(self, call: Call, store: Store, is_part: bool) -> tuple[Outcome, bool]:
        invocation, transaction, mark = call._invocation, call._transaction, call._transaction.rows.mark()
        if self.operation:
            names, tree = property_names(self.operation), plain(learned.tree_of(self.operation, invocation))
            call.arguments = {names.get(name, name): value for name, value in tree.items()}
        outcome = outcome_of(self.function(call, store), self.app._headers)
        outcome.body = settled(outcome, is_part=True)
        if outcome.status < 400 and not self.world.endpoints[self.name].writes and transaction.rows.has_written(mark):
            raise MisuseError("it changed the store, but its operation only reads", 'Give that "writes": true.')
        if not call._is_selected:
            outcome.body = selected_data(transaction.scope, outcome.body, invocation.call.selection)
        return outcome, outcome.status >= 400


@dataclass(slots=True, eq=False)
class Guarded(WrittenHandler):
    """A learned handler behind the app's `before` functions."""

    def _result(self, call: Call, store: Store, is_part: bool) -> tuple[Outcome, bool]:
        return self.function(call._invocation, call._transaction.rows), False


def _says_error(body: Any) -> bool:
    return isinstance(body, dict) and bool(body.get("errors") or body.get("error"))


def _as_value(outcome: Outcome, transaction: Transaction) -> Outcome:
    transaction.scope.estimated |= outcome.source == "estimated"
    outcome.body = _value_of(outcome.body)
    return outcome


def _value_of(body: Any) -> Any:
    """A copy that the author may change."""
    if type(body) is msgspec.Raw:
        return decode_json(body)
    return body if body is ABSENT or isinstance(body, bytes) else plain(body)
