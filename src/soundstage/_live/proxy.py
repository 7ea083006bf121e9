"""Recording as a reverse proxy on loopback.

The recording holds the application's side of each call, as if there had been no proxy. The client's side has the
proxy's address wherever the application wrote its own, so that a client which follows links is still recorded.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import re
import socket
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

import httpx
import uvicorn
from uvicorn.protocols.http.h11_impl import STATUS_PHRASES

from soundstage._captures.live_calls import LiveCall, Pairs, header
from soundstage._limits import exceeded, limit
from soundstage._live import forwarding
from soundstage._live.forwarding import decoded, encoded
from soundstage._live.recorder import Recorder
from soundstage._live.relay import Relay, Send
from soundstage._live.target import Target, is_loopback
from soundstage.errors import SoundstageError

_Receive = Callable[[], Awaitable[dict[str, Any]]]

DEFAULT_PORT = 8780
_GRACE_SECONDS = 3
_LARGEST_HEAD = 1 << 20


async def record_as_proxy(recorder: Recorder, *, target: Target, port: int | None, insecure: bool) -> None:
    await asyncio.to_thread(target.check_reachable)
    # A status has any three digits, and uvicorn sends only those in this table.
    STATUS_PHRASES.update(dict.fromkeys(range(600, 1000), b""))
    client = httpx.AsyncClient(verify=not insecure, trust_env=target.behind_proxy)
    with _listen(port) as listener:
        async with client:
            config = uvicorn.Config(
                _Proxy(target, client, recorder),
                interface="asgi3",
                # httptools knows a fixed list of methods, and drops the body of a request that offers an upgrade.
                http="h11",
                h11_max_incomplete_event_size=_LARGEST_HEAD,
                lifespan="off",
                ws="none",
                log_config=None,
                log_level="critical",
                proxy_headers=False,
                server_header=False,
                date_header=False,
                timeout_graceful_shutdown=_GRACE_SECONDS,
            )
            server = _Server(config)
            serving = asyncio.create_task(server.serve([listener]))
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            recorder.say(f"Recording {target.origin}. Point your client at {address}, and press Ctrl-C to finish.")
            await recorder.stopping.wait()
            server.should_exit = True
            await serving


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        # The session owns the signals: uvicorn would raise them again before the file is written.
        yield


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        reason = os.strerror(error.errno or 0)
        raise SoundstageError(f"Cannot listen on port {port}: {reason}.", "Choose another with --port.") from error
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Proxy:
    def __init__(self, target: Target, client: httpx.AsyncClient, recorder: Recorder) -> None:
        self._target = target
        self._client = client
        self._recorder = recorder
        self._largest = limit("record_bytes") // 2  # Leaves room for base64, so that the record can be read again.

    async def __call__(self, scope: dict[str, Any], receive: _Receive, send: Send) -> None:
        headers = decoded(scope["headers"])
        host = header(headers, "host") or f"127.0.0.1:{scope['server'][1]}"
        if refusal := _refusal(host, headers, scope["raw_path"]):
            self._recorder.warn(str(refusal))
            return await _answer_error(send, 400, refusal)
        body = await _read(receive, self._largest)
        if body is None:
            return None
        if len(body) > self._largest:
            return await _answer_error(send, 413, exceeded("record_bytes", "The request, with room for its answer,"))
        target = scope["raw_path"] + (b"?" + scope["query_string"] if scope["query_string"] else b"")
        own = f"http://{host}"
        call = self._outgoing(scope["method"], target.decode("latin-1"), headers, body, own)
        try:
            response = await self._client.send(self._request(call, target), stream=True)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            return await _answer_error(send, 502, self._failed(call, error))
        async with contextlib.aclosing(response):
            return await self._relay(call, response, own, receive, send)

    def _outgoing(self, method: str, target: str, headers: Pairs, body: bytes, own: str) -> LiveCall:
        origin = self._target.origin
        if forwarding.has_links(headers):
            body = forwarding.readdressed(body, own, origin)
        sent = [("host", origin.partition("://")[2]), ("accept-encoding", "identity")]
        sent += forwarding.request_headers(headers, own, origin)
        if body or header(headers, "content-length"):
            sent.append(("content-length", str(len(body))))
        return LiveCall(method, origin + target, sent, body)

    def _request(self, call: LiveCall, target: bytes) -> httpx.Request:
        # Built by hand, so that httpx adds no header or cookie of its own and leaves the target as it was spelled.
        extensions: dict[str, Any] = {"timeout": httpx.Timeout(None, connect=30).as_dict()}
        if not self._target.behind_proxy:
            extensions["target"] = target
        headers = encoded(call.request_headers)
        request = httpx.Request(
            call.method, call.url, headers=headers, content=call.request_body, extensions=extensions
        )
        request.method = call.method  # Methods are case-sensitive, and httpx puts them in upper case.
        return request

    async def _relay(self, call: LiveCall, response: httpx.Response, own: str, receive: _Receive, send: Send) -> None:
        call.status, call.response_headers = response.status_code, decoded(response.headers.raw)
        reply = Relay(call, send, self._target.origin, own, self._largest)
        copying = asyncio.create_task(reply.copy(response))
        leaving = asyncio.ensure_future(receive())
        try:
            # An endless answer ends when its client leaves.
            await asyncio.wait((copying, leaving), return_when=asyncio.FIRST_COMPLETED)
            if copying.done():
                copying.result()
        except httpx.HTTPError as error:
            failure = self._failed(call, error)
            if reply.begun:
                raise  # uvicorn drops the connection, which tells the client that the body is cut short.
            return await _answer_error(send, 502, failure)
        finally:
            copying.cancel()
            leaving.cancel()
            if not call.failure:
                call.ended = time.time()
                self._recorder.add(call)
        if reply.too_large:
            self._recorder.warn(f"An answer was passed on but not recorded. {exceeded('record_bytes', 'Its record')}")
        # Only now does the client hear the end: a call that it has seen finish is always in the journal.
        return await reply.end()

    def _failed(self, call: LiveCall, error: Exception) -> SoundstageError:
        call.failure, call.ended = str(error) or type(error).__name__, time.time()
        failure = self._target.unreachable(call.failure)
        # A call that never left cannot have changed anything. One that did may have, so it is kept.
        if not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.InvalidURL):
            self._recorder.add(call)
        self._recorder.warn(str(failure))
        return failure


def _refusal(host: str, headers: Pairs, path: bytes) -> SoundstageError | None:
    # A web page can reach loopback under a name of its own, and must not reach the application through us.
    if not is_loopback(re.sub(r":\d+$", "", host)) or not path.startswith(b"/"):
        return SoundstageError(
            "A call asked the recorder for another host.",
            "Use the recorder's address as the client's base URL, not as its HTTP proxy.",
        )
    if header(headers, "upgrade").lower() == "websocket":
        return SoundstageError("The proxy does not carry WebSockets.", "If the client needs them, record in a browser.")
    return None


async def _read(receive: _Receive, largest: int) -> bytes | None:
    """The body, or as much as shows that it is too large. None if the client left."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if not message.get("more_body") or len(body) > largest:
            return bytes(body)
    return None


async def _answer_error(send: Send, status: int, error: SoundstageError) -> None:
    body = json.dumps({"error": error.code, **error.to_json()}).encode()
    headers = [("content-type", "application/json"), ("content-length", str(len(body)))]
    await send({"type": "http.response.start", "status": status, "headers": encoded(headers)})
    await send({"type": "http.response.body", "body": body})
