"""`soundstage.Call`: one call, as a handler sees it. _refine/apps.md is the manual."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any, NoReturn, Protocol

from soundstage._app.arguments import Arguments, Headers, Pairs, tracked, unread_in
from soundstage._app.signals import CallError, MalformedBodyError, MisuseError, Refuse
from soundstage._app.transaction import Transaction
from soundstage._captures.callers import identify
from soundstage._runtime.endpoints import Invocation, Outcome
from soundstage._runtime.messages import Reply, Request
from soundstage._runtime.requests import request_of
from soundstage._runtime.world import World
from soundstage._values import ABSENT
from soundstage._wire import trpc
from soundstage._wire.arguments import BODY
from soundstage._wire.calls import MalformedRequestError, calls_in, query_pairs
from soundstage._wire.media import charset_of
from soundstage._wire.multipart import read_multipart
from soundstage._wire.selections import Selection

# Headers that ask for another answer. On a read, If-None-Match only offers to do without the body.
_ARGUMENT_HEADERS = ("if-match", "if-none-match", "if-unmodified-since", "prefer", "range")


class Host(Protocol):
    """What a call needs of the handler that it is given to."""

    @property
    def world(self) -> World: ...

    def arguments_of(self, invocation: Invocation) -> dict[str, Any]: ...

    def learned(self, invocation: Invocation, transaction: Transaction) -> Outcome: ...

    def send(self, request: Request, invocation: Invocation, transaction: Transaction) -> Reply: ...


class Call:
    """Each part is parsed when it is first asked for. An argument that the handler never reads refuses the call."""

    _ignored: tuple[str, ...] = ()
    _cookies: tuple[str, ...] = ()
    # The answer is the draft's own, so a GraphQL selection has been applied to it.
    _is_selected = False

    def __init__(self, host: Host, invocation: Invocation, transaction: Transaction) -> None:
        self._host, self._invocation, self._transaction = host, invocation, transaction
        self._request = invocation.request
        self.method = invocation.request.method
        # The values of the route's placeholders, as text.
        self.path = dict(zip(_unbraced(*invocation.path), invocation.path.values()))  # noqa: B905 (doubles its cost)

    @property
    def origin(self) -> str:
        """The application's recorded origin. In an answer it becomes the address that the client called."""
        return self._host.world.origins[0]

    @property
    def url(self) -> str:
        return self.origin + self._request.target

    @cached_property
    def query(self) -> Pairs:
        return Pairs(query_pairs(self._request.query))

    @cached_property
    def query_string(self) -> str:
        return self._request.query

    @cached_property
    def headers(self) -> Headers:
        return Headers(self._request.headers)

    @cached_property
    def cookies(self) -> dict[str, str]:
        pairs = (each.partition("=") for each in self._request.headers.get("cookie", "").split(";"))
        return {name.strip(): value.strip() for name, equals, value in pairs if equals}

    @cached_property
    def body(self) -> bytes:
        return self._request.body

    @cached_property
    def json(self) -> Any:
        """None when there is no body. A body that is not JSON raises a ValueError."""
        content = self._request.body
        if ";" in self._type and (charset := charset_of(self._type)) != "utf-8":
            content = content.decode(charset, "replace").encode("utf-8", "replace")
        try:
            (call,), _ = calls_in("", {"content-type": "application/json"}, content, named=False)
        except MalformedRequestError as error:
            raise MalformedBodyError("malformed", str(error), "Correct the request.") from error
        is_object = content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
        return tracked(call.body if is_object else call.body.get(BODY))

    @cached_property
    def form(self) -> Pairs:
        if "urlencoded" in self._type.lower():
            return Pairs(query_pairs(self._request.body.decode("utf-8", "replace"), charset_of(self._type)))
        return Pairs(self._parts[0])

    @cached_property
    def files(self) -> Pairs:
        """Uploads, each with `filename`, `content_type` and `content`."""
        return Pairs((upload.name, upload) for upload in self._parts[1])

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """A GraphQL field's arguments or an RPC method's parameters; otherwise the path's, query's and body's."""
        if self._invocation.call.style != "rest":
            return Arguments(tracked(self._host.arguments_of(self._invocation)))
        sent = self.json if self._request.body and "json" in self._type.lower() else self.form
        own = [dict.items(each) for each in (self.query, sent, self.files) if isinstance(each, dict)]
        merged = Arguments(pair for pairs in (*own, self.path.items()) for pair in pairs)
        merged.unread -= self.path.keys()
        return merged

    @property
    def selection(self) -> dict[str, Any]:
        """What a GraphQL call selects: each field's name, with the same for what it selects below."""
        return _names_in(self._invocation.call.selection)

    @cached_property
    def caller(self) -> str | None:
        """The name of the recorded caller who is asking. None when the request has no credential."""
        caller = identify(self._request.headers, self._host.world.callers)
        return caller.name if caller else self._request.caller

    @cached_property
    def now(self) -> datetime:
        return datetime.fromtimestamp(self._invocation.now, UTC)

    def ignore(self, *names: str) -> None:
        """The application takes no notice of these arguments in this call. `*` in a name stands for any text."""
        self._ignored += names

    def set_cookie(self, name: str, value: str, attributes: str = "Path=/") -> None:
        self._cookies += (f"{name}={value}; {attributes}",)

    def refuse(self, unknown: str) -> NoReturn:
        """Answer 501, and change nothing."""
        self._transaction.refusal = Refuse(unknown)
        raise self._transaction.refusal

    def error(self, message: str, *, nullable: bool = False, **members: Any) -> NoReturn:
        """Fail this GraphQL field or RPC method. Unless the field is `nullable`, all of `data` becomes null."""
        if self._invocation.call.style == "rest":
            raise MisuseError("call.error is for GraphQL and RPC", "Raise Fail(status, body).")
        if self._invocation.call.style not in ("graphql", "persisted"):
            answer = {"error": {"message": message, **members}}
            is_trpc = self._invocation.call.style != "jsonrpc"
            raise CallError(trpc.status_of(answer, trpc.MIXED_STATUS) if is_trpc else 200, answer)
        if self._invocation.call.style == "persisted":
            raise CallError(200, {"errors": [{"message": message, **members}], "data": None})
        error = {"message": message, "locations": [{}], "path": [""], **members}
        own = {name: value for name, value in error.items() if value is not None}
        raise CallError(200, {"errors": [own], "data" if nullable else "$data": None})

    def learned(self) -> tuple[int, Any, dict[str, str]]:
        """Let the draft answer, and give its status, body and headers."""
        outcome, self._is_selected = self._host.learned(self._invocation, self._transaction), True
        self.ignore("*")
        return outcome.status, None if outcome.body is ABSENT else outcome.body, outcome.headers

    def send(
        self,
        method: str,
        target: str,
        *,
        json: Any = ABSENT,
        data: Mapping[str, Any] | bytes | str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """Make another call of this application as the same caller, as a batch route does."""
        request = request_of(method, target, json=json, data=data, headers=headers)
        request.caller = self.caller
        return self._host.send(request, self._invocation, self._transaction)

    @property
    def _type(self) -> str:
        return self._request.headers.get("content-type", "")

    @cached_property
    def _parts(self) -> Any:
        is_multipart = self._type.lower().startswith("multipart/")
        try:
            return read_multipart(self._request.body, self._type) if is_multipart else ([], [])
        except ValueError as error:
            raise MalformedBodyError("malformed", f"The upload cannot be read: {error}.", "Send fewer.") from error

    def _unread(self) -> list[str]:
        """Which parts have been parsed shows in `vars`."""
        request = self._request
        if not (request.query or request.body or request.headers):
            return []
        if self._invocation.call.style != "rest":
            return list(unread_in(self.arguments)) if self._invocation.call.body else []
        names: list[str] = []
        if request.query and "query_string" not in vars(self):
            names += unread_in(self.query)
        if request.body and "body" not in vars(self):
            names += self._unread_in_body()
        if names:
            left = set(unread_in(self.arguments)) if "arguments" in vars(self) else set(filter(None, names))
            names = [name for name in names if name in left]
        for name in filter(request.headers.__contains__, _ARGUMENT_HEADERS):
            is_idle = name == "if-none-match" and self.method in ("GET", "HEAD")
            if not is_idle and name in self.headers.unread:
                names.append(name)
        return names

    def _unread_in_body(self) -> Iterator[str]:
        was_read = "json" in vars(self)
        if not was_read and (self.form or self.files):
            yield from (*unread_in(self.form), *unread_in(self.files))
        elif not was_read and not isinstance(self.json, dict):
            yield "body"
        else:
            yield from unread_in(self.json)


@cache
def _unbraced(*placeholders: str) -> list[str]:
    return [each[1:-1] for each in placeholders]


def _names_in(selection: Selection | None) -> dict[str, Any]:
    return {pick.field: _names_in(pick.below) for pick in selection.picks.values()} if selection else {}
