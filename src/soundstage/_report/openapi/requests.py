"""A route's parameters and request body, spelled as they were on the wire."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from soundstage._captures.scrub.hiding import Hider
from soundstage._report.openapi.routes import Route
from soundstage._report.openapi.shapes import Shape, as_markdown
from soundstage._report.records import Record
from soundstage._report.subject import Operation
from soundstage._runtime.endpoints import Parameter
from soundstage._values import listed
from soundstage._wire.arguments import BODY, tree_of_pairs
from soundstage._wire.bodies import answer_body, recorded_calls
from soundstage._wire.calls import query_pairs

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_LONGEST_EXAMPLE, _EXAMPLES_TRIED = 4000, 5
_UNRECORDED = "No successful call was recorded with it."


def parameters(route: Route, hide: Hider) -> list[dict[str, Any]]:
    return [*_in_path(route, hide), *_in_query(route, hide), *_in_headers(route)]


def request_body(route: Route, hide: Hider) -> dict[str, Any] | None:
    by_type: dict[str, list[Record]] = defaultdict(list)
    for record in (accepted := route.accepted):
        if record.exchange.request.body:
            by_type[record.exchange.request.media_type or "application/json"].append(record)
    required = bool(by_type) and sum(map(len, by_type.values())) == len(accepted)
    if not by_type and route.only and _declared(route, "body"):
        by_type[route.only.endpoint.body_type or "application/json"] = []
    content = {media_type: _content(route, records, hide) for media_type, records in by_type.items()}
    return {"required": required, "content": content} if content else None


def _declared(route: Route, place: str) -> dict[str, Parameter]:
    own = route.only.endpoint.parameters if route.only else {}
    return {name: each for name, each in own.items() if each.place == place}


def _in_path(route: Route, hide: Hider) -> Iterator[dict[str, Any]]:
    for at, name in enumerate(route.names):
        parameter = {"name": name, "in": "path", "required": True}
        if name in route.catch_alls:
            parameter |= {"description": "The rest of the path, slashes included.", "x-soundstage-catch-all": True}
        yield parameter | _typed([[route.calls[record][at]] for record in route.accepted], name, hide)


def _in_query(route: Route, hide: Hider) -> Iterator[dict[str, Any]]:
    declared, sent = _declared(route, "query"), _queries(route)
    for name, calls in sent.items():
        own = declared.get(name, Parameter("query"))
        required = {"required": True} if own.required and len(calls) == len(route.accepted) else {}
        if name and hide.plain(name) == name:
            yield {"name": name, "in": "query", **required, **_about(own), **_typed(calls, name, hide)}
    recorded = {*sent, *(name.partition("[")[0] for name in sent)}
    for name, own in declared.items():
        if name not in recorded and hide.plain(name) == name:
            _declare(shape := Shape(), own.schema)
            style = {"style": "deepObject", "explode": True} if shape.kinds == {"object"} else {}
            yield {"name": name, "in": "query", **_about(own, _UNRECORDED), "schema": shape.schema(hide), **style}


def _in_headers(route: Route) -> Iterator[dict[str, Any]]:
    """Those that a tool takes, and those that tell the route's operations apart."""
    naming = (name for each in route.operations for name in each.endpoint.fixed.get("header", ()))
    for name in dict.fromkeys([*_declared(route, "header"), *naming]):
        yield {"name": name.removeprefix("@"), "in": "header", "schema": {"type": "string"}}


def _queries(route: Route) -> dict[str, list[list[str]]]:
    """By name, the values that each call gave it."""
    sent: dict[str, list[list[str]]] = defaultdict(list)
    for record in route.accepted:
        values = defaultdict(list)
        for name, value in query_pairs(record.exchange.query):
            values[name].append(value)
        for name, own in values.items():
            sent[name].append(own)
    for name, value in (pair for each in route.operations for pair in each.endpoint.fixed.get("query", {}).items()):
        sent[name].append([str(value)])
    return sent


def _about(parameter: Parameter, note: str = "") -> dict[str, str]:
    words = f"{parameter.schema.get('description', '')} {note}".strip()
    return {"description": as_markdown(words)} if words else {}


def _typed(calls: list[list[str]], name: str, hide: Hider) -> dict[str, Any]:
    """`calls` has the values that each call gave it."""
    values = [value for call in calls for value in call]
    parsed = [tree_of_pairs([("value", value)])["value"] for value in values]
    shape = Shape()
    if parsed and not any(isinstance(each, str) for each in parsed):
        for each in parsed:
            shape.add(each)
        return {"content": {"application/json": {"schema": shape.schema(hide, name, partial=True)}}}
    is_literal = all(map(_WHOLE_NUMBER.fullmatch, values)) or set(values) <= {"true", "false"}
    holder = shape.element() if any(len(call) > 1 for call in calls) else shape
    for value in values:
        holder.add(json.loads(value) if is_literal else value)
    # A parameter such as `key` is a credential in a URL, and plain data anywhere else.
    if any(hide.url(target := f"/?{name}={value}") != target for value in values[:1]):
        return {"schema": {"type": "string"}}
    return {"schema": shape.schema(hide, name) or {"type": "string"}}


def _content(route: Route, records: list[Record], hide: Hider) -> dict[str, Any]:
    groups = {each: own for each in route.operations if (own := [r for r in records if each.endpoint in r.endpoints])}
    if groups and all(each.endpoint.style == "jsonrpc" for each in groups):
        schema = _rpc_schema(groups, records, hide)
    else:
        schema = _body_schema(route, records, hide)
    examples = {}
    for operation, own in groups.items():
        if example := next(filter(None, (_example(record, hide) for record in own[:_EXAMPLES_TRIED])), None):
            name = "recorded" if route.only else operation.endpoint.variant or operation.name
            examples[re.sub(r"[^\w.-]", "_", name, flags=re.A)] = {"value": example}
    return {"schema": schema} | ({"examples": examples} if examples else {})


def _body_schema(route: Route, records: list[Record], hide: Hider) -> dict[str, Any]:
    shape, documents = Shape(), [each for each in map(_sent, records) if not isinstance(each, bytes)]
    for document in documents:
        is_graphql = not route.only and isinstance(document, dict) and isinstance(document.get("variables"), dict)
        shape.add(document | {"variables": {}} if is_graphql else document)
    if shape.kinds - {"object"} or shape.rest:
        return shape.schema(hide, partial=True)
    declared = {name: each for name, each in _declared(route, "body").items() if name != BODY or name in shape.members}
    for name, parameter in declared.items():
        note = "" if name in shape.members else _UNRECORDED
        if note:
            _declare(shape.member(name), parameter.schema)
        shape.member(name).description = _about(parameter, note).get("description", "")
    schema = shape.schema(hide, partial=True)
    always = (name for name in schema.get("properties", ()) if all(name in each for each in documents))
    required = [name for name in always if not route.only or (name in declared and declared[name].required)]
    return schema | ({"required": required} if required else {})


def _rpc_schema(groups: dict[Operation, list[Record]], records: list[Record], hide: Hider) -> dict[str, Any]:
    shapes: dict[Any, Shape] = {each.endpoint.variant: Shape() for each in groups}
    for document in (each for record in records for each in listed(_sent(record))):
        method = document.get("method") if isinstance(document, dict) else None
        shapes.setdefault(method if isinstance(method, str) else None, Shape()).add(document)
    choices = []
    for method, shape in shapes.items():
        schema = shape.schema(hide)
        if method and "properties" in schema:
            schema["properties"]["method"] = {"const": method}
        choices += [schema] if schema else []
    has_batch = any(isinstance(_sent(record), list) for record in records)
    return {"anyOf": [*choices, *([{"type": "array", "items": {"type": "object"}}] if has_batch else [])]}


def _sent(record: Record) -> Any:
    document = answer_body(record.exchange.request)
    if "form" in (record.exchange.request.media_type or "") and not isinstance(document, dict | list):
        calls, _ = recorded_calls(record.exchange, named=False)
        return calls[0].body if calls else b""
    return document


def _example(record: Record, hide: Hider) -> Any:
    document = _sent(record)
    if isinstance(document, dict | list) and len(spelled := json.dumps(document)) <= _LONGEST_EXAMPLE:
        try:
            return json.loads(hide.body("request", spelled, "application/json"))
        except ValueError:  # A number was hidden.
            return None
    return None


def _declare(shape: Shape, schema: dict[str, Any]) -> None:
    """Only the types are taken from a tool's schema: its examples were never checked for credentials."""
    shape.kinds |= set(listed(schema.get("type")))
    for name, each in schema.get("properties", {}).items():
        _declare(shape.member(name), each if isinstance(each, dict) else {})
    if isinstance(schema.get("items"), dict):
        _declare(shape.element(), schema["items"])
