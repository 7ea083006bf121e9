"""Operations as tools: what each takes, and the request that a call of it stands for."""

from __future__ import annotations

import copy
import functools
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from soundstage._runtime.endpoints import Declared, Parameter
from soundstage._runtime.messages import Request, Tool
from soundstage._values import text
from soundstage._wire.arguments import BODY, pairs_of_tree
from soundstage._wire.calls import POSITIONAL
from soundstage._wire.routes import filled, parameter_names
from soundstage.errors import SoundstageError


def property_names(operation: Declared) -> dict[str, str]:
    """Each argument's name in the tool. Model providers allow only letters, digits, `_`, `.` and `-`."""
    names: dict[str, str] = {}
    for argument, parameter in operation.parameters.items():
        name = _plain_name(argument)
        while name in names.values():
            name = f"{parameter.place}_{name}"
        names[argument] = name
    return names


@functools.lru_cache(maxsize=4096)
def _plain_name(argument: str) -> str:
    return re.sub(r"[^\w.-]", "", argument.replace("+", "_add"), flags=re.A)[:56] or "argument"


def tool_of(operation: Declared) -> Tool:
    names = property_names(operation)
    schema: dict[str, Any] = {
        "type": "object",
        "properties": {names[name]: _described(name, each) for name, each in operation.parameters.items()},
    }
    if required := [names[name] for name, each in operation.parameters.items() if each.required]:
        schema["required"] = required
    return Tool(
        operation.name, operation.description, schema, operation.method, operation.template, not operation.writes
    )


def _described(name: str, parameter: Parameter) -> dict[str, Any]:
    """A copy of its schema. Some frameworks turn down an argument that has no description or no type."""
    schema = copy.deepcopy(parameter.schema)
    schema.setdefault("description", f"Sent as {name.strip('{@}')} in the {parameter.place}.")
    if schema.keys().isdisjoint(("type", "anyOf", "oneOf", "enum")):
        schema |= {"type": ["string", "number", "boolean", "object", "array", "null"], "items": {}}
    for kind, member in (("object", "properties"), ("array", "items")):
        if schema.get("type") == kind:
            schema.setdefault(member, {})
    return schema


def request_for(operation: Declared, arguments: Mapping[str, Any], *, inline: bool = False) -> Request:
    """`inline` writes GraphQL arguments into the document, for a real server, which wants variables declared."""
    return ToolRequests(operation).request(arguments, inline)


class ToolRequests:
    """Makes the requests of one tool. Whoever calls it often keeps one."""

    def __init__(self, operation: Declared, fixed: Mapping[str, Mapping[str, Any]] | None = None) -> None:
        self._fixed = fixed or {}
        self._operation, self._names = operation, property_names(operation)
        self._places = {name: (operation.parameters[own].place, own) for own, name in self._names.items()}
        self._usual = "body" if operation.body_type else "query"
        self._in_path = parameter_names(operation.template)

    def request(self, arguments: Mapping[str, Any], inline: bool = False) -> Request:
        operation = self._operation
        if type(arguments) is not dict and not isinstance(arguments, Mapping):
            raise SoundstageError(f"The arguments of {operation.name} must be an object.", "Name each argument.")
        places: dict[str, dict[str, Any]] = {"path": {}, "query": {}, "body": {}, "header": {}}
        for name, value in arguments.items():
            place, argument = self._places.get(name) or (self._usual, str(name))
            places[place][argument] = value
        for place, always in self._fixed.items():
            places[place] |= always
        words = []
        for name in self._in_path:
            if (value := places["path"].get(name)) is None or value == "":
                raise SoundstageError(f"{operation.name} needs the argument {self._names.get(name, name)}.", "Add it.")
            words.append(text(value))
        headers = {name[1:]: text(value) for name, value in places["header"].items()} if places["header"] else {}
        try:
            body = _body(operation, places["body"], inline)
            query = _query(operation, places["query"]) if places["query"] else ""
        except (TypeError, ValueError, RecursionError) as error:
            raise SoundstageError(
                f"The arguments are not JSON: {error}.", "Send objects, lists, text and numbers."
            ) from error
        if body:
            headers["content-type"] = operation.body_type or "application/json"
        return Request(operation.method, filled(operation.template, words), query, headers, body)


def _query(operation: Declared, arguments: dict[str, Any]) -> str:
    """A structured argument goes as JSON where the application's own clients send it so."""
    as_json = {name for name, each in operation.parameters.items() if each.schema.get("x-sent-as") == "json"}
    chosen = {name: value for name, value in arguments.items() if value is not None}
    sent = {name: json.dumps(v) if name in as_json and not isinstance(v, str) else v for name, v in chosen.items()}
    return urlencode(list(pairs_of_tree(sent)), errors="replace")


def _body(operation: Declared, arguments: dict[str, Any], inline: bool) -> bytes:
    if operation.style == "rest" and not operation.body_type:
        return b""
    document: Any = arguments[BODY] if list(arguments) == [BODY] and _is_whole_body(operation) else arguments
    if operation.style == "graphql":
        document = _graphql_document(operation, arguments, inline)
    elif operation.style == "jsonrpc":
        document = {"jsonrpc": "2.0", "id": 1, "method": operation.variant, "params": _params(operation, arguments)}
    elif "json" not in (operation.body_type or ""):
        is_text = isinstance(document, str)
        return (document if is_text else urlencode(list(pairs_of_tree(arguments, indexed=True)))).encode(
            "utf-8", "replace"
        )
    return json.dumps(document, allow_nan=False).encode()


def _params(operation: Declared, arguments: dict[str, Any]) -> Any:
    whole = operation.parameters.get(POSITIONAL)
    if POSITIONAL in arguments and whole and whole.schema.get("x-whole-body"):
        return arguments[POSITIONAL]
    if not (arguments and all(re.fullmatch(r"param[1-9][0-9]{0,2}", name) for name in arguments)):
        return arguments
    # One that is left out keeps its place, or those after it would be taken for others.
    last = max(int(name.removeprefix("param")) for name in arguments)
    return [arguments.get(f"param{place}") for place in range(1, last + 1)]


def _is_whole_body(operation: Declared) -> bool:
    return BODY in operation.parameters and bool(operation.parameters[BODY].schema.get("x-whole-body"))


def _graphql_document(operation: Declared, arguments: dict[str, Any], inline: bool) -> dict[str, Any]:
    values = {name: _literal(value) if inline else f"${name}" for name, value in arguments.items()}
    passed = f"({_named(values)})" if values else ""
    query = f"{'mutation' if operation.writes else 'query'} {{ {operation.variant}{passed} {operation.selection} }}"
    return {"query": query} if inline else {"query": query, "variables": arguments}


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{_named({name: _literal(each) for name, each in value.items()})}}}"
    return f"[{', '.join(map(_literal, value))}]" if isinstance(value, list) else json.dumps(value)


def _named(values: dict[str, str]) -> str:
    """Names are checked, so that no text of a caller's can become part of the document."""
    for name in values:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.A):
            raise SoundstageError(f"The argument {name[:80]!r} has no GraphQL name.", "Use the tool's own arguments.")
    return ", ".join(f"{name}: {value}" for name, value in values.items())
