"""Operations as tools: what each takes, and the request that a call of it stands for."""

from __future__ import annotations

import copy
import functools
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from soundstage._json import strict_json
from soundstage._runtime.endpoints import Declared, Parameter
from soundstage._runtime.messages import Request, Tool
from soundstage._runtime.tool_bodies import placed
from soundstage._values import text
from soundstage._wire.arguments import pairs_of_tree
from soundstage._wire.routes import filled, parameter_names, percent_format
from soundstage.errors import SoundstageError

# Text that stands in a path as it is.
_UNRESERVED = r"[\w.~@,-]+"
_WORD_TYPES = frozenset({str, int})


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


def fixed_in(operation: Declared) -> dict[str, dict[str, Any]]:
    """The parameters that name the operation, by place. Its tool always sends them, and does not show them."""
    fixed: dict[str, dict[str, Any]] = {}
    for name, each in operation.parameters.items():
        if "x-fixed" in each.schema:
            fixed.setdefault(each.place, {})[name] = each.schema["x-fixed"]
    return fixed


def tool_of(operation: Declared) -> Tool:
    names = property_names(operation)
    shown = {name: each for name, each in operation.parameters.items() if "x-fixed" not in each.schema}
    description = operation.description
    if getattr(getattr(operation, "handler", None), "never_succeeds", False):
        shown = {name: each for name, each in shown.items() if each.place == "path"}
        description += " Not available: no call of it succeeds in this environment."
    schema: dict[str, Any] = {
        "type": "object",
        "properties": {names[name]: _described(name, each) for name, each in shown.items()},
    }
    if required := [names[name] for name, each in shown.items() if each.required]:
        schema["required"] = required
    if (others := getattr(operation, "other_arguments", None)) is not None:
        schema["additionalProperties"] = copy.deepcopy(others)
    return Tool(operation.name, description, schema, operation.method, operation.template, not operation.writes)


def _described(name: str, parameter: Parameter) -> dict[str, Any]:
    """A copy of its schema. Some frameworks turn down an argument that has no description or no type."""
    schema = {key: copy.deepcopy(each) for key, each in parameter.schema.items() if not key.startswith("x-graphql")}
    schema.setdefault("description", f"Sent as {name.strip('{@}')} in the {parameter.place}.")
    if schema.keys().isdisjoint(("type", "anyOf", "oneOf", "enum")):
        schema |= {"type": ["string", "number", "boolean", "object", "array", "null"], "items": {}}
    for kind, member in (("object", "properties"), ("array", "items")):
        if schema.get("type") == kind:
            schema.setdefault(member, {})
    return schema


def request_for(operation: Declared, arguments: Mapping[str, Any], *, inline: bool = False) -> Request:
    """`inline` writes every GraphQL argument into the document, which is shorter for people to read."""
    return ToolRequests(operation).request(arguments, inline)


class ToolRequests:
    """Makes the requests of one tool. Whoever calls it often keeps one."""

    def __init__(self, operation: Declared, fixed: Mapping[str, Mapping[str, Any]] | None = None) -> None:
        self._fixed = [*fixed_in(operation).items(), *(fixed or {}).items()]
        self._operation, self._names = operation, property_names(operation)
        self._places = {name: (operation.parameters[own].place, own) for own, name in self._names.items()}
        self._usual = "body" if operation.body_type or operation.style != "rest" else "query"
        self._in_path = parameter_names(operation.template)
        # An item's read sends nothing but its path, and is by far the commonest call.
        is_bare = operation.style == "rest" and not operation.body_type and not any(each for _, each in self._fixed)
        self._path_format = percent_format(operation.template)
        is_named = all(name in self._names for name in self._in_path)
        self._path_properties = [self._names[name] for name in self._in_path] if is_bare and is_named else None
        self._words_format = "/%s" * len(self._in_path)
        self._are_unreserved = re.compile(f"/{_UNRESERVED}" * len(self._in_path), re.A).fullmatch

    def request(self, arguments: Mapping[str, Any], inline: bool = False) -> Request:
        operation = self._operation
        if type(arguments) is not dict and not isinstance(arguments, Mapping):
            raise SoundstageError(f"The arguments of {operation.name} must be an object.", "Name each argument.")
        if self._path_properties is not None and len(arguments) == len(self._path_properties):
            words = tuple(map(arguments.get, self._path_properties))
            if _WORD_TYPES.issuperset(map(type, words)) and self._are_unreserved(self._words_format % words):
                return Request(operation.method, self._path_format % words, "", {})
        return self._request(self._by_place(arguments), inline)

    def _by_place(self, arguments: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        places: dict[str, dict[str, Any]] = {"path": {}, "query": {}, "body": {}, "header": {}}
        for name, value in arguments.items():
            place, argument = self._places.get(name) or (self._usual, str(name))
            places[place][argument] = value
        for place, always in self._fixed:
            places[place] |= always
        return places

    def _request(self, places: dict[str, dict[str, Any]], inline: bool) -> Request:
        operation, words = self._operation, []
        for name in self._in_path:
            if (value := places["path"].get(name)) is None or value == "":
                raise SoundstageError(f"{operation.name} needs the argument {self._names.get(name, name)}.", "Add it.")
            words.append(text(value))
        headers = {name[1:]: text(value) for name, value in places["header"].items()} if places["header"] else {}
        try:
            more, body, content_type = placed(operation, places["body"], inline=inline)
            query = _query(operation, places["query"] | more) if places["query"] or more else ""
        except (TypeError, ValueError, RecursionError) as error:
            raise SoundstageError(
                f"The arguments are not JSON: {error}.", "Send objects, lists, text and numbers."
            ) from error
        if body:
            headers["content-type"] = content_type
        return Request(operation.method, filled(operation.template, words), query, headers, body)


def _query(operation: Declared, arguments: dict[str, Any]) -> str:
    """A structured argument goes as JSON where the application's own clients send it so."""
    as_json = {name for name, each in operation.parameters.items() if each.schema.get("x-sent-as") == "json"}
    chosen = {name: value for name, value in arguments.items() if value is not None}
    sent = {
        name: strict_json(v).decode() if name in as_json and not isinstance(v, str) else v for name, v in chosen.items()
    }
    return urlencode(list(pairs_of_tree(sent)), errors="replace")
