"""AgentEnv's environment card, and its data plane: reset, get and add, as JSON-RPC."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from soundstage._runtime.messages import Request, Tool
from soundstage._serve import jsonrpc
from soundstage._serve.jsonrpc import RpcCall, RpcError
from soundstage._serve.seeds import Seeds
from soundstage._serve.web import JSON_TYPE, Response, require_method
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._serve.episodes import Held

CARD_PATH = "/.well-known/agent-env.json"
DATA_PATH = "/agentenv"

_OPERATIONS = ("data/reset", "data/add", "data/get")
_INTAKE = {
    "uri": "urn:agentenv:intake/v1",
    "description": "data/add takes one whole state, as data/get gives it, and replaces the current one.",
    "params": {
        "add": [
            {"part": "data", "format": "json", "load": "replace"},
            {"part": "text", "format": "json", "load": "replace"},
            {"part": "file", "format": "json", "mimeTypes": ["application/json"], "load": "replace"},
        ],
        "get": [{"part": "data", "format": "json"}],
    },
}


def card(name: str, tools: Sequence[Tool]) -> dict[str, Any]:
    """Its paths are appended to the base URL, so the one card serves under every episode's prefix."""
    listed = [{"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema} for tool in tools]
    return {
        "name": name,
        "protocolVersion": "1.0",
        "url": DATA_PATH,
        "preferredTransport": "JSONRPC",
        "additionalInterfaces": [{"url": "/mcp", "transport": "mcp"}],
        "capabilities": {"operations": _OPERATIONS, "tools": listed, "extensions": [_INTAKE]},
    }


def respond(held: Held, request: Request, seeds: Seeds) -> Response:
    require_method(request, "POST")
    message = None
    try:
        message = jsonrpc.parse(request.body)
        call = jsonrpc.call_of(message)
        reply = jsonrpc.success(call.id, jsonrpc.encode(_result(held, call, seeds)))
    except RpcError as error:
        reply = jsonrpc.failure(jsonrpc.id_of(message), error)
    return Response(200, [JSON_TYPE], reply)  # AgentEnv's client reads errors only from a 200.


def _result(held: Held, call: RpcCall, seeds: Seeds) -> dict[str, Any]:
    if call.method not in _OPERATIONS:
        raise RpcError(jsonrpc.METHOD_NOT_FOUND, f"Method not found: {call.method!r}. Use {', '.join(_OPERATIONS)}.")
    try:
        if call.method == "data/get":
            return {"parts": [{"kind": "data", "data": held.episode.state()}]}
        if call.method == "data/add":
            held.load_state(seeds.state_in(_only_part(call.params)))
        else:
            held.reset()
    except SoundstageError as error:
        code = jsonrpc.INVALID_PARAMS if error.code == "invalid_request" else jsonrpc.HANDLER_FAILED
        raise RpcError(code, str(error), error.to_json()) from error
    return {}


def _only_part(params: dict[str, Any]) -> dict[str, Any]:
    parts = params.get("parts")
    if not (isinstance(parts, list) and len(parts) == 1 and isinstance(parts[0], dict)):
        raise SoundstageError('The "parts" must be a list of one part.', "Send one whole state, as data/get gives it.")
    return parts[0]
