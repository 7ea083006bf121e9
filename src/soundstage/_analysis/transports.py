"""The analysis server on stdio and on HTTP.

An environment answers at once, but an analysis can take minutes. So tool calls queue for one worker thread, and the
transport stays free to answer pings and to hear that a call is cancelled.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import secrets
import sys
import threading
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, BinaryIO, NamedTuple

from soundstage import _limits
from soundstage._analysis.server import Analysis
from soundstage._captures.records import member
from soundstage._runtime.messages import Request
from soundstage._serve import jsonrpc, streams, web
from soundstage._serve.guard import Guard
from soundstage._serve.mcp import agreed_version
from soundstage.errors import SoundstageError

_SESSION = "mcp-session-id"


class _Job(NamedTuple):
    method: object
    reply: Future[tuple[int, bytes]]
    stop: threading.Event


class Dispatcher:
    """Leaving its `with` block waits for the queued calls, or cancels them if an exception is why."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._worker = ThreadPoolExecutor(1)
        # The unfinished calls, each with its session and request id.
        self._names: dict[threading.Event, tuple[str | None, object]] = {}
        # The revision of the client on stdio. Over HTTP, each request names its own.
        self._agreed: str | None = None

    def __enter__(self) -> Dispatcher:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._worker.shutdown()
        finally:
            self.cancel_all()

    def cancel_all(self) -> None:
        for stop in list(self._names):
            stop.set()

    def submit(self, content: bytes, headers: Mapping[str, str] | None = None) -> _Job:
        # A request id is unique only within its client: the one on stdio, or the one that was given this session.
        session, stop = "stdio" if headers is None else headers.get(_SESSION), threading.Event()
        call = functools.partial(self._analysis.call, cancelled=stop.is_set)
        answer = functools.partial(
            self._analysis.server.answer, content, call, headers, None if headers else self._agreed
        )
        message = _peek(content)
        method = member(message, "method")
        if method == "initialize":
            self._agreed = agreed_version(member(message, "params", "protocolVersion"))
        if method == "notifications/cancelled" and session:
            self._cancel((session, member(message, "params", "requestId")))
        if isinstance(message, list) or method == "tools/call":
            self._names[stop] = session, jsonrpc.id_of(message)
            reply = self._worker.submit(answer)
            reply.add_done_callback(lambda _: self._names.pop(stop))
        else:
            reply = Future()
            reply.set_result(answer())
        return _Job(method, reply, stop)

    def _cancel(self, wanted: tuple[str, object]) -> None:
        for stop, name in self._names.copy().items():
            if name == wanted:
                stop.set()


def serve_stdio(analysis: Analysis) -> None:
    """One message a line. When stdin ends, the calls already made are still answered."""
    source, sink, most = sys.stdin.buffer, _Lines(sys.stdout.buffer), _limits.limit("file_bytes")
    # A stray print would corrupt the stream.
    with contextlib.redirect_stdout(sys.stderr), Dispatcher(analysis) as dispatcher:
        while line := source.readline(most + 1):
            if len(line) > most:
                while line and not line.endswith(b"\n"):
                    line = source.readline(most)
                error = jsonrpc.RpcError(jsonrpc.INVALID_REQUEST, str(_limits.exceeded("file_bytes", "The message")))
                sink.write(jsonrpc.failure(None, error))
            elif not line.isspace():
                sink.follow(dispatcher.submit(line))


class _Lines:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._lock = threading.Lock()

    def follow(self, job: _Job) -> None:
        """Write the reply once it is ready. The protocol wants none for a cancelled request."""
        job.reply.add_done_callback(lambda reply: self.write(b"" if job.stop.is_set() else reply.result()[1]))

    def write(self, reply: bytes) -> None:
        if reply:
            with self._lock, contextlib.suppress(BrokenPipeError):  # The client has left, so stdin is about to end.
                self._stream.write(reply + b"\n")
                self._stream.flush()


def http_app(dispatcher: Dispatcher, host: str) -> web.App:
    """An ASGI application that has only `/mcp`, for a server bound to `host`."""
    guard = Guard(host)

    async def app(scope: web.Event, receive: web.Receive, send: Callable[[web.Event], Awaitable[None]]) -> None:
        # The shared edge reads the request and answers a refusal. It cannot wait, so we answer what it admits.
        admitted: list[Request] = []

        def admit(request: Request) -> web.Response:
            _require_mcp(guard, request)
            if request.method == "POST":
                admitted.append(request)
            return web.Response(204, [])

        async def send_unless_admitted(event: web.Event) -> None:
            if not admitted:
                await send(event)

        await web.asgi(admit, lambda _: "file_bytes")(scope, receive, send_unless_admitted)
        if admitted and (response := await _respond(dispatcher, admitted[0], receive)):
            headers = [*response.headers, (b"content-length", b"%d" % len(response.body))]
            await send({"type": "http.response.start", "status": response.status, "headers": headers})
            await send({"type": "http.response.body", "body": response.body})

    return app


def _require_mcp(guard: Guard, request: Request) -> None:
    guard.require_own_origin(request.headers, guard.host(request.headers))
    if request.path.rstrip("/") != "/mcp":
        raise web.HttpError(404, SoundstageError("There is no such route.", "MCP is served at /mcp."))
    web.require_method(request, "POST", "DELETE")  # A client ends its session with DELETE.


async def _respond(dispatcher: Dispatcher, request: Request, receive: web.Receive) -> web.Response | None:
    """None when the client has hung up, which cancels its call."""
    job = dispatcher.submit(request.body, request.headers)
    if not job.reply.done():
        hang_up = asyncio.ensure_future(streams.until_closed(receive))
        either: list[asyncio.Future[Any]] = [asyncio.wrap_future(job.reply), hang_up]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        hang_up.cancel()
    if not job.reply.done():
        job.stop.set()
        return None
    status, content = job.reply.result()
    headers = [web.JSON_TYPE] if content else []
    if job.method == "initialize":
        # We keep nothing under this id. It only says whose request a cancellation means.
        headers.append((_SESSION.encode(), secrets.token_hex(16).encode()))
    return web.Response(status, headers, content)


def _peek(content: bytes) -> Any:
    try:
        return jsonrpc.decode(content)
    except ValueError:
        return None
