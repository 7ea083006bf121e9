"""Operations as tools: what each takes, and the request that a call of it stands for."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from soundstage._dialects.arguments import BODY, pairs_of_tree
from soundstage._dialects.routes import filled, parameter_names
from soundstage._model.model import Operation
from soundstage._model.values import text
from soundstage._runtime.messages import Request, Tool
from soundstage.errors import SoundstageError


def property_names(operation: Operation) -> dict[str, str]:
    """Each argument's name in the tool. Model providers allow only letters, digits, `_`, `.` and `-`."""
    names: dict[str, str] = {}
    for argument, parameter in operation.parameters.items():
        name = re.sub(r"[^\w.-]", "", argument.replace("+", "_add"), flags=re.A)[:56] or "argument"
        while name in names.values():
            name = f"{parameter.place}_{name}"
        names[argument] = name
    return names


def tool_of(operation: Operation) -> Tool:
    names = property_names(operation)
    schema: dict[str, Any] = {
        "type": "object",
        "properties": {names[name]: dict(each.schema) for name, each in operation.parameters.items()},
    }
    if required := [names[name] for name, each in operation.parameters.items() if each.required]:
        schema["required"] = required
    return Tool(operation.name, operation.description, schema, operation.method, operation.template, not operation.writes)


def request_for(operation: Operation, arguments: Mapping[str, Any]) -> Request:
    if not isinstance(arguments, Mapping):
        raise SoundstageError(f"The arguments of {operation.name} must be an object.", "Name each argument.")
    known = {name: argument for argument, name in property_names(operation).items()}
    places: dict[str, dict[str, Any]] = {"path": {}, "query": {}, "body": {}, "header": {}}
    usual = "body" if operation.body_type else "query"
    for name, value in arguments.items():
        argument = known.get(name, str(name))
        places[operation.parameters[argument].place if name in known else usual][argument] = value
    names = parameter_names(operation.template)
    for name in names:
        if places["path"].get(name) in (None, ""):
            missing = property_names(operation).get(name, name)
            raise SoundstageError(f"{operation.name} needs the argument {missing}.", "Add it.")
    path = filled(operation.template, [text(places["path"][name]) for name in names])
    headers = {name[1:]: text(value) for name, value in places["header"].items()}
    try:
        body = _body(operation, places["body"])
        query = urlencode(list(pairs_of_tree(_for_query(operation, places["query"]))), errors="replace")
    except (TypeError, ValueError, RecursionError) as error:
        raise SoundstageError(f"The arguments are not JSON: {error}.", "Send objects, lists, text and numbers.") from error
    if body:
        headers["content-type"] = operation.body_type or "application/json"
    return Request(operation.method, path, query, headers, body)


def _for_query(operation: Operation, arguments: dict[str, Any]) -> dict[str, Any]:
    """A structured argument goes as JSON where the application's own clients send it so."""
    as_json = {name for name, each in operation.parameters.items() if each.schema.get("x-sent-as") == "json"}
    chosen = {name: value for name, value in arguments.items() if value is not None}
    return {name: json.dumps(v) if name in as_json and not isinstance(v, str) else v for name, v in chosen.items()}


def _body(operation: Operation, arguments: dict[str, Any]) -> bytes:
    document: Any = arguments[BODY] if list(arguments) == [BODY] and _is_whole_body(operation) else arguments
    if operation.style == "graphql":
        document = _graphql_document(operation, arguments)
    elif operation.style == "jsonrpc":
        positional = bool(arguments) and all(re.fullmatch(r"param\d+", name) for name in arguments)
        ordered = [arguments[name] for name in sorted(arguments, key=lambda name: (len(name), name))]
        document = {"jsonrpc": "2.0", "id": 1, "method": operation.variant, "params": ordered if positional else arguments}
    elif not operation.body_type:
        return b""
    elif "json" not in operation.body_type:
        is_text = isinstance(document, str)
        return (document if is_text else urlencode(list(pairs_of_tree(arguments, indexed=True)))).encode("utf-8", "replace")
    return json.dumps(document, allow_nan=False).encode()


def _is_whole_body(operation: Operation) -> bool:
    return BODY in operation.parameters and bool(operation.parameters[BODY].schema.get("x-whole-body"))


def _graphql_document(operation: Operation, arguments: dict[str, Any]) -> dict[str, Any]:
    # The values go as variables, so that no text of theirs can become part of the document.
    names = [name for name in arguments if re.fullmatch(r"[A-Za-z_]\w*", name, re.A)]
    if len(names) < len(arguments):
        raise SoundstageError(f"An argument of {operation.name} has no GraphQL name.", "Use the tool's own arguments.")
    passed = f"({', '.join(f'{name}: ${name}' for name in names)})" if names else ""
    kind = "mutation" if operation.writes else "query"
    return {"query": f"{kind} {{ {operation.variant}{passed} {operation.selection} }}", "variables": arguments}
