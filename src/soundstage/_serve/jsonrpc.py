"""JSON-RPC 2.0 framing, shared by MCP and AgentEnv's data plane, and the JSON that any client sends us."""

from __future__ import annotations

import json
from typing import Any, Literal

import msgspec

from soundstage._json import decimal_of, decode_json, dump_json
from soundstage._limits import NESTING

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
HANDLER_FAILED = -32000

# A recorded body may nest NESTING deep, and travels inside a state, inside a part, inside a call.
_DEEPEST = NESTING + 16

encode = dump_json


class RpcError(Exception):
    def __init__(self, code: int, message: str, data: Any = None, *, status: int = 200) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.data = data
        self.status = status  # The HTTP status that carries it.


class RpcCall(msgspec.Struct, frozen=True):
    id: str | int | None  # None for a notification.
    method: str
    params: dict[str, Any]


class _Usual(RpcCall, frozen=True, forbid_unknown_fields=True):
    id: str | int
    jsonrpc: Literal["2.0"]


_decode_usual = msgspec.json.Decoder(_Usual, float_hook=decimal_of).decode


def usual_call(content: bytes) -> RpcCall | None:
    """A sound, shallow request with an id and params, read in one step. Any other is for `parse` and `call_of`."""
    if len(content) > 2 * _DEEPEST and content.count(b"{") + content.count(b"[") > _DEEPEST:
        return None
    try:
        return _decode_usual(content)
    except ValueError:
        return None


def decode(content: bytes) -> Any:
    """The JSON value of `content`. Raises ValueError, with a phrase that says what is wrong."""
    try:
        try:
            value = decode_json(content)
        except msgspec.DecodeError:  # msgspec also refuses a byte-order mark and lone surrogates.
            value = json.loads(content.decode("utf-8-sig"), parse_constant=decimal_of, parse_float=decimal_of)
    except RecursionError:
        raise ValueError(f"it nests more than {_DEEPEST} levels deep") from None
    if len(content) > 2 * _DEEPEST and content.count(b"{") + content.count(b"[") > _DEEPEST and _too_deep(value):
        raise ValueError(f"it nests more than {_DEEPEST} levels deep")
    return value


def parse(content: bytes) -> Any:
    try:
        return decode(content)
    except ValueError as error:
        raise RpcError(PARSE_ERROR, f"The request is not JSON: {error}.", status=400) from error


def call_of(message: Any) -> RpcCall:
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0" or not isinstance(message.get("method"), str):
        raise RpcError(INVALID_REQUEST, 'Send an object with "jsonrpc": "2.0" and a "method".', status=400)
    identifier = id_of(message)
    if identifier is None and message.get("id") is not None:
        raise RpcError(INVALID_REQUEST, 'The "id" must be a string or a whole number.', status=400)
    params = message.get("params")
    if params is not None and not isinstance(params, dict):
        raise RpcError(INVALID_PARAMS, 'The "params" must be an object.', status=400 if identifier is None else 200)
    return RpcCall(identifier, message["method"], params or {})


def id_of(message: Any) -> str | int | None:
    if isinstance(message, RpcCall):
        return message.id
    identifier = message.get("id") if isinstance(message, dict) else None
    return identifier if type(identifier) in (str, int) else None


def success(identifier: str | int | None, result: bytes) -> bytes:
    return b"".join((b'{"jsonrpc":"2.0","id":', encode(identifier), b',"result":', result, b"}"))


def failure(identifier: str | int | None, error: RpcError) -> bytes:
    shape = {"code": error.code, "message": error.message} | ({} if error.data is None else {"data": error.data})
    return encode({"jsonrpc": "2.0", "id": identifier, "error": shape})


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(_DEEPEST + 1):
        containers = [each for each in level if isinstance(each, dict | list)]
        if not containers:
            return False
        level = [child for each in containers for child in (each.values() if isinstance(each, dict) else each)]
    return True
