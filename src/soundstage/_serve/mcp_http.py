"""An `McpServer` on Streamable HTTP, with plain JSON replies."""

from __future__ import annotations

from soundstage._runtime.messages import Request
from soundstage._serve import web
from soundstage._serve.mcp import CallTool, McpServer


def respond(server: McpServer, call: CallTool, request: Request) -> web.Response:
    """The answer of an MCP route. We never speak first and keep no session, so GET and DELETE get 405."""
    if request.method != "POST":
        web.require_method(request, "POST")
    status, reply = server.answer(request.body, call, request.headers)
    return web.Response(status, [web.JSON_TYPE] if reply else [], reply)
