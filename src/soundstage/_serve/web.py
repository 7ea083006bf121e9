"""ASGI at the edge, so that everything behind it is a plain function from a Request to a Response.

A handler never awaits. Calls therefore run one at a time and whole, which is why episodes need no locks.
"""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, NamedTuple

from soundstage import _limits
from soundstage._runtime.messages import Request
from soundstage._serve import jsonrpc, streams
from soundstage._serve.streams import Event as Event
from soundstage._serve.streams import Header as Header
from soundstage._serve.streams import Receive as Receive
from soundstage._serve.streams import Send
from soundstage.errors import SoundstageError

App = Callable[[Event, Receive, Send], Awaitable[None]]

JSON_TYPE: Header = (b"content-type", b"application/json")
# On each of our own errors, so that none can pass for the application's.
_REFUSED: Header = (b"x-soundstage-source", b"refused")
_BODILESS = (204, 304)
# In a scope, from our own server: as much of the body as came first.
FIRST_PIECE = "soundstage.first_piece"


class Response(NamedTuple):
    status: int
    headers: list[Header]  # The edge adds the length, so each response needs a list of its own.
    body: bytes = b""


class Stream(Response):
    """An event stream that stays open after its body, or the consent to a WebSocket."""


class HttpError(Exception):
    """Ends a request with `status`, and with the error in its usual JSON shape."""

    def __init__(self, status: int, error: SoundstageError, headers: Iterable[Header] = ()) -> None:
        super().__init__(error.message)
        self.status = status
        self.error = error
        self.headers = headers

    def response(self) -> Response:
        return json_response({"error": self.error.code, **self.error.to_json()}, self.status, [_REFUSED, *self.headers])


def status_for(error: SoundstageError) -> int:
    return {"resource_constraint": 413, "access_denied": 403, "execution_failure": 500}.get(error.code, 400)


def is_refusal(response: Response) -> bool:
    return _REFUSED in response.headers


def json_response(value: Any, status: int = 200, headers: Iterable[Header] = ()) -> Response:
    return Response(status, [JSON_TYPE, *headers], jsonrpc.encode(value))


def require_method(request: Request, *methods: str) -> None:
    if request.method not in methods and not (request.method == "HEAD" and "GET" in methods):
        error = SoundstageError(f"This route does not take {request.method}.", f"Use {' or '.join(methods)}.")
        raise HttpError(405, error, [(b"allow", ", ".join(methods).encode())])


def asgi(handle: Callable[[Request], Response], body_limit: Callable[[Request], _limits.Name]) -> App:
    """`body_limit` names the limit for a request whose body is not read yet."""
    smallest = min(_limits.limit(name) for name in ("request_bytes", "state_bytes", "file_bytes"))

    async def app(scope: Event, receive: Receive, send: Send) -> None:
        request = _request_of(scope)
        try:
            declared = int(request.headers.get("content-length", 0))
            if 0 < declared <= smallest and len(piece := scope.get(FIRST_PIECE, b"")) == declared:
                request.body = piece
            elif (declared or "transfer-encoding" in request.headers) and scope["type"] == "http":
                _admit(declared, limit := body_limit(request))
                if (body := await _whole_body(receive, limit)) is None:
                    return  # The client left halfway, so nothing is done.
                request.body = body
            response = handle(request)
        except Exception as error:
            response = failure(error, request)
        if type(response) is Stream or scope["type"] == "websocket":
            await _stream(response, scope, receive, send)
            return
        status, headers, content = response
        if status in _BODILESS:
            content = b""
        else:
            headers.append((b"content-length", b"%d" % len(content)))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": content})

    return app


async def _stream(response: Response, scope: Event, receive: Receive, send: Send) -> None:
    if scope["type"] == "http":
        await streams.hold_events(response.headers, response.body, receive, send)
    elif type(response) is Stream:
        await streams.hold_socket(scope, receive, send)
    else:
        await streams.deny_socket(*response, send)


def _request_of(scope: Event) -> Request:
    pairs = scope["headers"]
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in pairs}
    if len(headers) != len(pairs):
        headers = joined(pairs)
    path, query = scope["raw_path"].decode("latin-1"), scope["query_string"].decode("utf-8", "replace")
    return Request(scope.get("method", "GET"), path, query, headers)


def joined(pairs: Iterable[Header]) -> dict[str, str]:
    """Repeated headers as one value each (RFC 9110, 5.3). A doubled Host or Origin then fails its check."""
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name.decode("latin-1"), []).append(value.decode("latin-1"))
    return {name: ("; " if name == "cookie" else ", ").join(each) for name, each in values.items()}


async def _whole_body(receive: Receive, limit: _limits.Name) -> bytes | None:
    body = bytearray()
    while (event := await receive())["type"] != "http.disconnect":
        body += event.get("body", b"")
        _admit(len(body), limit)
        if not event.get("more_body"):
            return bytes(body)
    return None


def _admit(size: int, limit: _limits.Name) -> None:
    if size > _limits.limit(limit):
        raise _limits.exceeded(limit, "The request body")


def failure(cause: Exception, request: Request) -> Response:
    """The answer to a request that ended in an exception."""
    if isinstance(cause, HttpError):
        return cause.response()
    if isinstance(cause, SoundstageError):
        return HttpError(status_for(cause), cause).response()
    logging.getLogger("soundstage").error("%s %r failed.", request.method, request.path, exc_info=cause)
    error = SoundstageError(
        "Soundstage failed on this request.", "The server's log has the cause.", "execution_failure"
    )
    return HttpError(500, error).response()
