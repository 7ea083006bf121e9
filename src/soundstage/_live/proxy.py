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

from soundstage._captures.live_calls import Call, Pairs, header, media_type
from soundstage._limits import exceeded, limit
from soundstage._live.recorder import Recorder
from soundstage._live.target import Target, is_loopback
from soundstage.errors import SoundstageError

_Receive = Callable[[], Awaitable[dict[str, Any]]]
_Send = Callable[[dict[str, Any]], Awaitable[None]]

DEFAULT_PORT = 8780
# RFC 9110, section 7.6.1, and the framing that each side works out for itself.
_HOP_BY_HOP = frozenset(
    {"connection", "keep-alive", "proxy-connection", "proxy-authorization", "te", "trailer", "transfer-encoding"}
    | {"upgrade", "expect", "http2-settings"}
)
_HAS_LINKS = re.compile(r"[/+](json|xml|html)$")
# The client holds its cookies for plain HTTP on loopback, not for the application's host.
_COOKIE_SCOPE = re.compile(r"(?i);\s*(domain=[^;]*|secure|partitioned|samesite=none)\s*(?=;|$)")
_GRACE_SECONDS = 3


async def record_as_proxy(recorder: Recorder, *, target: Target, port: int | None, insecure: bool) -> None:
    await asyncio.to_thread(target.check_reachable)
    client = httpx.AsyncClient(verify=not insecure, trust_env=target.behind_proxy)
    with _listen(port) as listener:
        async with client:
            config = uvicorn.Config(
                _Proxy(target, client, recorder),
                interface="asgi3",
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

    async def __call__(self, scope: dict[str, Any], receive: _Receive, send: _Send) -> None:
        headers = _decoded(scope["headers"])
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

    def _outgoing(self, method: str, target: str, headers: Pairs, body: bytes, own: str) -> Call:
        origin = self._target.origin
        if _HAS_LINKS.search(media_type(headers)):
            body = _readdress(body, own, origin)
        dropped = _HOP_BY_HOP | {"host", "content-length", "accept-encoding"}
        sent = [("host", origin.partition("://")[2]), ("accept-encoding", "gzip")]
        sent += [(name, _readdress_header(value, own, origin)) for name, value in headers if name not in dropped]
        if body or header(headers, "content-length"):
            sent.append(("content-length", str(len(body))))
        return Call(method, origin + target, sent, body)

    def _request(self, call: Call, target: bytes) -> httpx.Request:
        # Built by hand, so that httpx adds no header or cookie of its own and leaves the target as it was spelled.
        extensions: dict[str, Any] = {"timeout": httpx.Timeout(None, connect=30).as_dict()}
        if not self._target.behind_proxy:
            extensions["target"] = target
        headers = _encoded(call.request_headers)
        return httpx.Request(call.method, call.url, headers=headers, content=call.request_body, extensions=extensions)

    async def _relay(self, call: Call, response: httpx.Response, own: str, receive: _Receive, send: _Send) -> None:
        call.status, call.response_headers = response.status_code, _decoded(response.headers.raw)
        # httpx undoes the codings that it would itself ask for. An application may send another, unasked.
        coding = header(call.response_headers, "content-encoding").lower()
        is_decoded = all(each.strip() in self._client.headers["accept-encoding"] for each in coding.split(","))
        reply = _Reply(call, send, self._target.origin, own, self._largest, is_decoded)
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

    def _failed(self, call: Call, error: Exception) -> SoundstageError:
        call.failure, call.ended = str(error) or type(error).__name__, time.time()
        failure = self._target.unreachable(call.failure)
        # A call that never left cannot have changed anything. One that did may have, so it is kept.
        if not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.InvalidURL):
            self._recorder.add(call)
        self._recorder.warn(str(failure))
        return failure


class _Reply:
    """The answer on its way to the client. One that may hold links is held back until it is whole; others stream."""

    def __init__(self, call: Call, send: _Send, origin: str, own: str, largest: int, is_decoded: bool) -> None:
        self.begun = self.too_large = False
        self._is_decoded = is_decoded
        self._call, self._send, self._origin, self._own, self._largest = call, send, origin, own, largest

    async def copy(self, response: httpx.Response) -> None:
        holding = bool(_HAS_LINKS.search(media_type(self._call.response_headers)))
        kept = bytearray()
        async for chunk in response.aiter_bytes():
            kept += b"" if self.too_large else chunk
            if len(kept) > self._largest:
                chunk, holding, self.too_large = bytes(kept) if holding else chunk, False, True
                kept.clear()
            if not holding:
                await self._pass_on(chunk)
        self._call.response_body = None if self.too_large else bytes(kept)

    async def end(self) -> None:
        body = b""
        if not self.begun:
            body = _readdress(self._call.response_body or b"", self._origin, self._own)
            await self._begin(len(body))
        await self._send({"type": "http.response.body", "body": body})

    async def _pass_on(self, chunk: bytes) -> None:
        if not self.begun:
            await self._begin(None)
        await self._send({"type": "http.response.body", "body": chunk, "more_body": True})

    async def _begin(self, length: int | None) -> None:
        self.begun = True
        call = self._call
        dropped = _HOP_BY_HOP | {"alt-svc", "strict-transport-security"}
        if self._is_decoded:
            dropped |= {"content-encoding"}
        if call.method != "HEAD":
            dropped |= {"content-length"}
        headers = [(name, self._header(name, value)) for name, value in call.response_headers if name not in dropped]
        if length is not None and call.method != "HEAD" and call.status not in (204, 304):
            headers.append(("content-length", str(length)))
        await self._send({"type": "http.response.start", "status": call.status, "headers": _encoded(headers)})

    def _header(self, name: str, value: str) -> str:
        if name == "set-cookie":
            return _COOKIE_SCOPE.sub("", value)
        return _readdress_header(value, self._origin, self._own)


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


async def _answer_error(send: _Send, status: int, error: SoundstageError) -> None:
    body = json.dumps({"error": error.code, **error.to_json()}).encode()
    headers = [("content-type", "application/json"), ("content-length", str(len(body)))]
    await send({"type": "http.response.start", "status": status, "headers": _encoded(headers)})
    await send({"type": "http.response.body", "body": body})


def _readdress(content: bytes, old: str, new: str) -> bytes:
    # PHP, among others, escapes the slashes in JSON.
    for slash in ("/", "\\/"):
        whole_origin = re.escape(old.replace("/", slash).encode()) + rb"(?![\w-]|[.:]\w)"
        content = re.sub(whole_origin, new.replace("/", slash).replace("\\", "\\\\").encode(), content)
    return content


def _readdress_header(value: str, old: str, new: str) -> str:
    return _readdress(value.encode("latin-1"), old, new).decode("latin-1") if old in value else value


def _decoded(headers: list[tuple[bytes, bytes]]) -> Pairs:
    return [(name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in headers]


def _encoded(headers: Pairs) -> list[tuple[bytes, bytes]]:
    return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
