"""The body that a tool's arguments go in, for each style of API."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any
from urllib.parse import urlencode

from soundstage._json import strict_json
from soundstage._runtime.endpoints import Declared
from soundstage._values import listed
from soundstage._wire import trpc
from soundstage._wire.arguments import BODY, pairs_of_tree
from soundstage._wire.calls import POSITIONAL
from soundstage._wire.media import holds_json
from soundstage._wire.multipart import MULTIPART, is_upload, upload_of, write_multipart
from soundstage._wire.persisted import QUERY_MEMBERS
from soundstage.errors import SoundstageError

_GRAPHQL_NAME = re.compile(r"[A-Za-z_]\w*", re.A)
_GRAPHQL_TYPE = re.compile(r"\[*[A-Za-z_]\w*[]!]*", re.A)


def placed(operation: Declared, arguments: dict[str, Any], *, inline: bool) -> tuple[dict[str, str], bytes, str]:
    """More for the query, the body, and its content type. A GET has no body, so its document goes in the query."""
    if operation.style == "rest":
        return {}, *_rest_body(operation, arguments)
    document = _document(operation, arguments, inline)
    if operation.method != "GET":
        return {}, strict_json(document), "application/json"
    if operation.style.startswith("trpc"):
        return {trpc.INPUT: strict_json(document).decode()} if arguments else {}, b"", ""
    return {name: each if type(each) is str else strict_json(each).decode() for name, each in document.items()}, b"", ""


def _rest_body(operation: Declared, arguments: dict[str, Any]) -> tuple[bytes, str]:
    kind = operation.body_type
    if not kind:
        return b"", ""
    if kind == MULTIPART:
        return _multipart(arguments)
    document = _whole(operation, arguments, BODY)
    if isinstance(document, str) and not holds_json(kind):
        return document.encode("utf-8", "replace"), kind
    if "json" in kind:
        return strict_json(document), kind
    return urlencode(list(pairs_of_tree(arguments, indexed=True)), errors="replace").encode(), kind


def _multipart(arguments: dict[str, Any]) -> tuple[bytes, str]:
    files = {name: [each for each in listed(value) if is_upload(each)] for name, value in arguments.items()}
    fields = pairs_of_tree({name: value for name, value in arguments.items() if not files[name]})
    return write_multipart(fields, [upload_of(name, each) for name, own in files.items() for each in own])


def _document(operation: Declared, arguments: dict[str, Any], inline: bool) -> Any:
    if operation.style == "graphql":
        return _graphql_document(operation, arguments, inline)
    if operation.style == "jsonrpc":
        return {"jsonrpc": "2.0", "id": 1, "method": operation.variant, "params": _params(operation, arguments)}
    if operation.style == "persisted":
        variables = {name: value for name, value in arguments.items() if name != QUERY_MEMBERS}
        return {**arguments.get(QUERY_MEMBERS, {}), "variables": variables}
    value = _whole(operation, arguments, trpc.INPUT)
    return {"json": value} if operation.style == "trpc-superjson" else value


def _whole(operation: Declared, arguments: dict[str, Any], name: str) -> Any:
    """The argument `name` alone, where it stands for all that is sent."""
    parameter = operation.parameters.get(name)
    return (
        arguments[name]
        if parameter and parameter.schema.get("x-whole-body") and list(arguments) == [name]
        else arguments
    )


def _params(operation: Declared, arguments: dict[str, Any]) -> Any:
    whole = operation.parameters.get(POSITIONAL)
    if POSITIONAL in arguments and whole and whole.schema.get("x-whole-body"):
        return arguments[POSITIONAL]
    if not (arguments and all(re.fullmatch(r"param[1-9][0-9]{0,2}", name) for name in arguments)):
        return arguments
    # One that is left out keeps its place, or those after it would be taken for others.
    last = max(int(name.removeprefix("param")) for name in arguments)
    return [arguments.get(f"param{place}") for place in range(1, last + 1)]


def _graphql_document(operation: Declared, arguments: dict[str, Any], inline: bool) -> dict[str, Any]:
    """A real server wants each variable's type declared, so an argument whose type is not known is written in."""
    schemas = {name: operation.parameters[name].schema if name in operation.parameters else {} for name in arguments}
    types = {name: str(schema.get("x-graphql-type", "")) for name, schema in schemas.items() if not inline}
    types = {name: kind for name, kind in types.items() if _GRAPHQL_TYPE.fullmatch(kind)}
    values = {
        name: f"${name}" if name in types else _literal(name, value, schemas[name].get("x-graphql-enums", ()))
        for name, value in arguments.items()
    }
    passed = f"({_named(values)})" if values else ""
    declared = "(" + ", ".join(f"${name}: {kind}" for name, kind in types.items()) + ")" if types else ""
    kind = "mutation" if operation.writes else "query"
    query = f"{kind}{declared} {{ {operation.variant}{passed} {operation.selection} }}"
    return {"query": query, "variables": {name: arguments[name] for name in types}} if types else {"query": query}


def _literal(name: str, value: Any, enums: Collection[str]) -> str:
    if isinstance(value, dict):
        return f"{{{_named({member: _literal(member, each, enums) for member, each in value.items()})}}}"
    if isinstance(value, list):
        return f"[{', '.join(_literal(name, each, enums) for each in value)}]"
    is_enum = name in enums and type(value) is str and _GRAPHQL_NAME.fullmatch(value)
    return value if is_enum and value not in ("true", "false", "null") else strict_json(value).decode()


def _named(values: dict[str, str]) -> str:
    """Names are checked, so that no text of a caller's can become part of the document."""
    for name in values:
        if not _GRAPHQL_NAME.fullmatch(name):
            raise SoundstageError(f"The argument {name[:80]!r} has no GraphQL name.", "Use the tool's own arguments.")
    return ", ".join(f"{name}: {value}" for name, value in values.items())
