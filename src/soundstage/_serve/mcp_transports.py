"""An `McpServer` on stdio, or on Streamable HTTP with plain JSON replies.

serve_stdio(server, call)

with running.bind(host, port) as listener:
    url = running.start_listening(listener)
    running.run(http_app(server, call, host), listener)
"""

from __future__ import annotations

import contextlib
import sys
from typing import BinaryIO

from soundstage import _limits
from soundstage._runtime.messages import Request
from soundstage._serve import jsonrpc, web
from soundstage._serve.guard import Guard
from soundstage._serve.mcp import CallTool, McpServer
from soundstage.errors import SoundstageError


def serve_stdio(server: McpServer, call: CallTool, limit: _limits.Name = "file_bytes") -> None:
    """Answer one message a line, until stdin ends."""
    source, sink, most = sys.stdin.buffer, sys.stdout.buffer, _limits.limit(limit)
    with contextlib.redirect_stdout(sys.stderr):  # A stray print would corrupt the stream.
        while line := source.readline(most + 1):
            if len(line) > most:
                _skip_line(line, source)
                error = jsonrpc.RpcError(jsonrpc.INVALID_REQUEST, str(_limits.exceeded(limit, "The message")))
                reply = jsonrpc.failure(None, error)
            else:
                reply = b"" if line.isspace() else server.answer(line, call)[1]
            if reply:
                sink.write(reply + b"\n")
                sink.flush()


def respond(server: McpServer, call: CallTool, request: Request) -> web.Response:
    """The answer of an MCP route. We never speak first and keep no session, so GET and DELETE get 405."""
    web.require_method(request, "POST")
    status, reply = server.answer(request.body, call, request.headers)
    return web.Response(status, [web.JSON_TYPE] if reply else [], reply)


def http_app(server: McpServer, call: CallTool, host: str, limit: _limits.Name = "file_bytes") -> web.App:
    """An ASGI application that has only `/mcp`, for a server bound to `host`."""
    guard = Guard(host)

    def handle(request: Request) -> web.Response:
        guard.require_own_origin(request.headers, guard.host(request.headers))
        if request.path.rstrip("/") != "/mcp":
            raise web.HttpError(404, SoundstageError("There is no such route.", "MCP is served at /mcp."))
        return respond(server, call, request)

    return web.asgi(handle, lambda _: limit)


def _skip_line(start: bytes, source: BinaryIO) -> None:
    while start and not start.endswith(b"\n"):
        start = source.readline(1 << 16)
