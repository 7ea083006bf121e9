"""An endpoint's parameters and request body, spelled as they were on the wire."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from soundstage._captures.scrub.hiding import Hider
from soundstage._report.openapi.endpoints import Endpoint
from soundstage._report.openapi.shapes import Shape
from soundstage._report.subject import Record
from soundstage._report.words.phrases import markdown
from soundstage._rules.model import Operation
from soundstage._values import listed
from soundstage._wire.arguments import BODY, tree_of_pairs
from soundstage._wire.bodies import answer_body
from soundstage._wire.calls import query_pairs

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_LONGEST_EXAMPLE = 4000
_INFERRED = "Inferred: no successful call of this operation was recorded with it."


def parameters(endpoint: Endpoint, hide: Hider) -> list[dict[str, Any]]:
    uses = endpoint.rules[0][1].arguments()
    found = []
    for place, argument, name, schema in _parameters(endpoint, hide):
        own = endpoint.operation.parameters.get(argument)
        parameter: dict[str, Any] = {"name": name, "in": place}
        if place == "path" or (endpoint.is_plain and own and own.required and name.lstrip("@") == argument):
            parameter["required"] = True
        if use := " ".join(filter(None, [markdown(uses.get(argument, "")), schema.pop("description", "")])):
            parameter["description"] = use
        found.append(parameter | schema)
    return found


def request_body(endpoint: Endpoint, hide: Hider) -> dict[str, Any] | None:
    by_type: dict[str, list[Record]] = defaultdict(list)
    for record in _telling(endpoint.records):
        if record.exchange.request.body:
            by_type[record.exchange.request.media_type or "application/json"].append(record)
    if not by_type:
        return None
    content = {media_type: _content(endpoint, records, hide) for media_type, records in by_type.items()}
    return {"required": sum(map(len, by_type.values())) == len(_telling(endpoint.records)), "content": content}


def _telling(records: list[Record]) -> list[Record]:
    """A call that failed may have been wrong on purpose."""
    return [record for record in records if record.succeeded] or records


def _parameters(endpoint: Endpoint, hide: Hider) -> Iterator[tuple[str, str, str, dict[str, Any]]]:
    """Each one's place, its name in the model and on the wire, and how it is typed."""
    records = _telling(endpoint.records)
    for index, (argument, name) in enumerate(endpoint.path_arguments.items()):
        yield "path", argument, name, _typed([[record.path_values[index]] for record in records], name, hide)
    sent: dict[str, list[list[str]]] = defaultdict(list)
    for record in records:
        values = defaultdict(list)
        for name, value in query_pairs(record.exchange.query):
            values[name].append(value)
        for name, own in values.items():
            sent[name].append(own)
    sent = {name: calls for name, calls in sent.items() if name and hide.plain(name) == name}
    for name, calls in sent.items():
        yield "query", re.sub(r"\[([^\]]*)\]", r".\1", name).rstrip("."), name, _typed(calls, name, hide)
    recorded = {name.partition("[")[0] for name in sent}
    for name, parameter in endpoint.operation.parameters.items() if endpoint.is_plain else ():
        if parameter.place == "header" or (parameter.place == "query" and name not in recorded):
            shape = Shape()
            _declare(shape, parameter.schema)
            style = {"style": "deepObject", "explode": True} if shape.kinds == {"object"} else {}
            schema = {"schema": shape.schema(hide, partial=True)} | (style if parameter.place == "query" else {})
            note = {"description": _INFERRED} if parameter.place == "query" else {}
            yield parameter.place, name, name.removeprefix("@"), schema | note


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


def _content(endpoint: Endpoint, records: list[Record], hide: Hider) -> dict[str, Any]:
    groups = [
        (operation, own)
        for operation, _ in endpoint.rules
        if (own := [record for record in records if any(called is operation for called, _ in record.calls)])
    ]
    if endpoint.is_plain:
        schema = _plain_schema(endpoint, records, hide)
    elif endpoint.operation.style == "jsonrpc":
        schema = {"anyOf": [_method_schema(operation, own, hide) for operation, own in groups]}
    else:
        shape = Shape()
        for document in map(_sent, records):
            shape.add(
                document | {"variables": {}} if isinstance(document, dict) and "variables" in document else document
            )
        schema = shape.schema(hide)
    examples = {}
    for operation, own in groups:
        if (example := next(filter(None, (_example(record, hide) for record in own[:5])), None)) is not None:
            examples[re.sub(r"[^\w.-]", "_", operation.variant or "recorded", flags=re.A)] = {"value": example}
    return {"schema": schema} | ({"examples": examples} if examples else {})


def _plain_schema(endpoint: Endpoint, records: list[Record], hide: Hider) -> dict[str, Any]:
    operation, rule = endpoint.rules[0]
    shape = Shape()
    for record in records:
        if not isinstance(document := _sent(record), bytes):
            shape.add(document)
    own = {name: each for name, each in operation.parameters.items() if each.place == "body"}
    if shape.kinds != {"object"}:
        return shape.schema(hide, partial=True)
    for name, parameter in own.items():
        if (
            name not in shape.members
            and shape.rest is None
            and not (name == BODY and "x-whole-body" in parameter.schema)
        ):
            _declare(shape.member(name), parameter.schema)
            shape.member(name).description = _INFERRED
    for name, use in rule.arguments().items():
        if place := _place_of(shape, name):
            place.description = f"{markdown(use)} {place.description}".rstrip()
    schema = shape.schema(hide, partial=True)
    required = [name for name, each in own.items() if each.required and name in schema.get("properties", ())]
    return schema | ({"required": required} if required else {})


def _method_schema(operation: Operation, records: list[Record], hide: Hider) -> dict[str, Any]:
    shape = Shape()
    for document in (each for record in records for each in listed(_sent(record))):
        if isinstance(document, dict) and document.get("method") == operation.variant:
            shape.add(document)
    schema = shape.schema(hide)
    if operation.variant and "properties" in schema:
        schema["properties"]["method"] = {"const": operation.variant}
    return schema


def _sent(record: Record) -> Any:
    document = answer_body(record.exchange.request)
    is_form = "form" in (record.exchange.request.media_type or "") and not isinstance(document, dict | list)
    return record.calls[0][1].body if is_form else document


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
        _declare(shape.member(name), each)
    if isinstance(schema.get("items"), dict):
        _declare(shape.element(), schema["items"])


def _place_of(shape: Shape, name: str) -> Shape | None:
    if name in shape.members:
        return shape.members[name]
    head, _, rest = name.partition(".")
    inner = shape.items if head == "0" else shape.members.get(head)
    return _place_of(inner, rest) if inner and rest else inner
