"""The Model Context Protocol for a server of tools, in both of its generations, with no I/O.

Revisions up to 2025-11-25 open with `initialize`. From 2026-07-28 there is no handshake: each request names its
revision in `_meta`, and over HTTP repeats that, its method and its tool in headers. We keep no session in either
generation, so one `McpServer` can answer for any number of episodes: the caller supplies `call` with each message.

    server = McpServer("name", "instructions", [{"name": ..., "description": ..., "inputSchema": ...}])
    status, reply = server.answer(message, lambda tool, arguments: ToolResult({"sum": 3}))

`mcp_http` puts one on a route, and `_analysis.transports` on stdio or a server of its own.
"""

from __future__ import annotations

import base64
import logging
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from soundstage._serve import jsonrpc
from soundstage._serve.jsonrpc import RpcCall, RpcError
from soundstage._version import __version__
from soundstage.errors import SoundstageError

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
ENVELOPE_VERSIONS = ("2026-07-28",)

# The one revision that has batches, and the one to assume of a client that names none.
_BATCH_VERSION = "2025-03-26"
# Each may take a whole call's work, while other episodes wait.
_MOST_BATCHED = 20
_VERSION_HEADER = "mcp-protocol-version"
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
_SERVER_KEY = "io.modelcontextprotocol/serverInfo"
_HEADER_MISMATCH = -32020
_UNSUPPORTED_VERSION = -32022
_SURROGATE = re.compile(rb"\\ud[89a-f]")
_BACKSLASH = ord("\\")
_encode = msgspec.json.Encoder().encode
_COMPLETE = {"resultType": "complete"}
# Another environment may be on this port a moment later, so a client must not keep our tool list.
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}


class ToolResult(msgspec.Struct, frozen=True):
    """`value` reaches the client as JSON text and as structured content. An error is text alone, by default."""

    value: Mapping[str, Any]
    is_error: bool = False
    structured_error: bool = False


# Given a listed tool's name and its arguments. A SoundstageError becomes a tool error that the agent can read.
CallTool = Callable[[str, dict[str, Any]], ToolResult]


class McpServer:
    def __init__(self, name: str, instructions: str, tools: Sequence[Mapping[str, Any]]) -> None:
        """Each of `tools` is as `tools/list` gives it."""
        self._names = {tool["name"] for tool in tools}
        self._identity = {"name": name, "version": __version__}
        self._about = {"capabilities": {"tools": {"listChanged": False}}, "instructions": instructions}
        self._tools = list(tools)

    def answer(
        self, content: bytes, call: CallTool, headers: Mapping[str, str] | None = None, agreed: str | None = None
    ) -> tuple[int, bytes]:
        """The HTTP status and the reply to one message. The reply is empty when none is due.

        `headers` has lower-case names, and is None on stdio, where `agreed` is the revision of the handshake.
        """
        if usual := jsonrpc.usual_call(content):
            return self._answer_one(usual, call, headers)
        try:
            message = jsonrpc.parse(content)
            if not (isinstance(message, list) and message):
                return self._answer_one(message, call, headers)
            _check_batch(message, headers.get(_VERSION_HEADER) if headers else agreed)
        except RpcError as error:
            return error.status, jsonrpc.failure(None, error)
        replies = [reply for each in message if (reply := self._answer_one(each, call, headers)[1])]
        return (200, b"[%b]" % b",".join(replies)) if replies else (202, b"")

    def _answer_one(self, message: Any, call: CallTool, headers: Mapping[str, str] | None) -> tuple[int, bytes]:
        try:
            request = message if isinstance(message, RpcCall) else _request_in(message)
            if request is None:
                _check_declared(headers)
                return 202, b""
            enveloped = _has_envelope(request, headers)
            if request.method == "tools/call":
                return 200, jsonrpc.success(request.id, _encoded(self._call(request.params, call), enveloped))
            return 200, jsonrpc.success(request.id, self._result(request, enveloped))
        except RpcError as error:
            return error.status, jsonrpc.failure(jsonrpc.id_of(message), error)
        except Exception:
            logging.getLogger("soundstage").exception("An MCP request failed.")
            fault = RpcError(jsonrpc.INTERNAL_ERROR, "Soundstage failed on this request; its log has the cause.")
            return 200, jsonrpc.failure(jsonrpc.id_of(message), fault)

    def _result(self, request: RpcCall, enveloped: bool) -> bytes:
        method = request.method
        if method == "tools/list":
            return jsonrpc.encode({"tools": self._tools} | (_COMPLETE | _UNCACHED if enveloped else {}))
        if method == "ping" and not enveloped:
            return b"{}"
        if method == "initialize" and not enveloped:
            version = agreed_version(request.params.get("protocolVersion"))
            return jsonrpc.encode({"protocolVersion": version, "serverInfo": self._identity, **self._about})
        if method == "server/discover":
            found = {"supportedVersions": ENVELOPE_VERSIONS, "_meta": {_SERVER_KEY: self._identity}}
            return jsonrpc.encode(found | self._about | _COMPLETE | _UNCACHED)
        # To a client of the handshake generation, 404 would mean that its session has ended.
        raise RpcError(jsonrpc.METHOD_NOT_FOUND, f"Method not found: {method!r}.", status=404 if enveloped else 200)

    def _call(self, params: dict[str, Any], call: CallTool) -> ToolResult:
        name, arguments = params.get("name"), params.get("arguments")
        if not isinstance(name, str) or name not in self._names:
            raise RpcError(jsonrpc.INVALID_PARAMS, f"Unknown tool: {name!r}. Call tools/list for the names.")
        if arguments is not None and not isinstance(arguments, dict):
            raise RpcError(jsonrpc.INVALID_PARAMS, 'The "arguments" must be an object.')
        try:
            return call(name, arguments or {})
        except SoundstageError as error:
            return ToolResult({"error": error.to_json()}, is_error=True)


def agreed_version(asked: object) -> str:
    """The revision that `initialize` settles on."""
    return str(asked) if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]


def _request_in(message: Any) -> RpcCall | None:
    """None for what gets no reply: a notification, or a response, though we ask nothing."""
    if isinstance(message, dict) and "method" not in message and ("result" in message or "error" in message):
        return None
    request = jsonrpc.call_of(message)
    if request.id is None and "id" in message:  # JSON-RPC allows null here, and no revision of MCP does.
        raise RpcError(jsonrpc.INVALID_REQUEST, 'The "id" must not be null. A notification has none.', status=400)
    if request.id is not None:
        return request
    if isinstance(meta := request.params.get("_meta"), dict) and _VERSION_KEY in meta:
        _check_version(meta[_VERSION_KEY])
    return None


def _check_batch(messages: list[Any], version: str | None) -> None:
    if version is not None and version not in HANDSHAKE_VERSIONS:
        _check_version(version)
    if version not in (None, _BATCH_VERSION) or any(map(_stands_alone, messages)):
        why = f"Only revision {_BATCH_VERSION} has batches, and never for initialize. Send one message at a time."
        raise RpcError(jsonrpc.INVALID_REQUEST, why, status=400)
    if len(messages) > _MOST_BATCHED:
        raise RpcError(jsonrpc.INVALID_REQUEST, f"A batch may hold at most {_MOST_BATCHED} messages.", status=400)


def _stands_alone(message: Any) -> bool:
    match message:
        case {"method": "initialize"}:
            return True
        case {"params": {"_meta": dict(meta)}}:
            return _VERSION_KEY in meta
    return False


def _check_declared(headers: Mapping[str, str] | None) -> None:
    declared = headers.get(_VERSION_HEADER) if headers else None
    if declared is not None and declared not in HANDSHAKE_VERSIONS:
        _check_version(declared)


def _encoded(result: ToolResult, enveloped: bool) -> bytes:
    """The result of `tools/call`. The value is encoded once, and spliced in twice."""
    value, structured = jsonrpc.encode(result.value), result.structured_error or not result.is_error
    # The official clients refuse a whole message that has a lone surrogate, even escaped. Only then is any escaped.
    if _BACKSLASH in value and value.find(b"\\ud") >= 0 and _SURROGATE.search(value.replace(b"\\\\", b"")):
        structured = False
    parts = (
        b'{"content":[{"type":"text","text":',
        _encode(value.decode()),
        b'}],"isError":true' if result.is_error else b'}],"isError":false',
        b',"structuredContent":' if structured else b"",
        value if structured else b"",
        b',"resultType":"complete"}' if enveloped else b"}",
    )
    return b"".join(parts)


def _has_envelope(request: RpcCall, headers: Mapping[str, str] | None) -> bool:
    """Whether the request is of the newer generation. Refuses one that is so only in part."""
    meta = request.params.get("_meta")
    if not (isinstance(meta, dict) and _VERSION_KEY in meta):
        declared = headers.get(_VERSION_HEADER) if headers else None
        if declared is None or declared in HANDSHAKE_VERSIONS or request.method == "initialize":
            return False
        _check_version(declared)
        raise RpcError(jsonrpc.INVALID_PARAMS, f"params._meta lacks {_VERSION_KEY!r}.", status=400)
    if _CAPABILITIES_KEY not in meta:
        raise RpcError(jsonrpc.INVALID_PARAMS, f"params._meta lacks {_CAPABILITIES_KEY!r}.", status=400)
    if headers is not None:
        _check_header(headers, _VERSION_HEADER, meta[_VERSION_KEY])
        _check_header(headers, "mcp-method", request.method)
        if request.method == "tools/call" and "name" in request.params:
            _check_header(headers, "mcp-name", request.params["name"])
    _check_version(meta[_VERSION_KEY])
    return True


def _check_version(version: Any) -> None:
    if not isinstance(version, str):
        raise RpcError(jsonrpc.INVALID_PARAMS, "The protocol version must be a string.", status=400)
    if version not in ENVELOPE_VERSIONS:
        data = {"supported": ENVELOPE_VERSIONS, "requested": version}
        raise RpcError(_UNSUPPORTED_VERSION, "Unsupported protocol version.", data, status=400)


def _check_header(headers: Mapping[str, str], name: str, expected: Any) -> None:
    sent = headers.get(name)
    if sent is None or (sent != expected and _unwrapped(sent) != expected):
        raise RpcError(_HEADER_MISMATCH, f"The {name} header does not match the request.", status=400)


def _unwrapped(value: str) -> str:
    """A client wraps text that a header cannot carry as =?base64?...?=."""
    if not (value.startswith("=?base64?") and value.endswith("?=")):
        return value
    try:
        return base64.b64decode(value[9:-2], validate=True).decode()
    except ValueError:
        return value
