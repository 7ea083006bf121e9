"""The `environment-manifest` view: one application's operations as tools. It holds no header, query value or body."""

from __future__ import annotations

import json
from typing import Any

from soundstage._captures.exchange import Exchange
from soundstage._evidence.envelope import Evidence
from soundstage._inspector.paging import unpaged
from soundstage._inspector.parents import SCENARIO, Recording, recording_of, unsupported
from soundstage._inspector.surface import QUERY_LIMITATION, answers_of, query_names
from soundstage._wire.templates.grouping import Grouping, Operation, group_routes
from soundstage._wire.templates.naming import environment_name
from soundstage._wire.templates.routes import surface_template
from soundstage._wire.templates.rules import COMPARING_RULES, LONGEST_COMPARED
from soundstage._wire.templates.scope import is_json

_UNKNOWNS = {
    "authorization-model": "A capture does not establish who may make which call.",
    "response-semantics": "A capture does not establish what an answer means, or how it was computed.",
    "state-transition": "A capture does not establish what a call changes.",
}
_JSON_TYPES = {dict: "object", list: "array", str: "string", float: "number", bool: "boolean", type(None): "null"}
_REDACTION_MARKER = b"[REDACTED"


def view(evidence: Evidence, request: dict[str, Any], recording: Recording | None = None) -> dict[str, Any]:
    recording = recording or recording_of(evidence)
    grouping = group_routes(recording.exchanges, request["template_rules"], request.get("origins", ()))
    if not grouping.origins:
        message, remedy = "The capture holds no HTTP request.", "Record the application while it calls its API."
        raise unsupported(evidence, "no_request_lines", message, remedy)
    tools = [_tool(each, request["include_query_parameter_names"]) for each in grouping.operations]
    cited = {ordinal for tool in tools for ordinal in tool["record_ordinals"]}
    calls = [exchange for exchange in recording.exchanges if exchange.ordinal in cited]
    limitations = _limitations(request, recording, grouping, calls)
    if evidence["operation"] == SCENARIO:
        limitations += _redaction_limitations(calls)
    templated = sum(bool(tool["params"]) for tool in tools) + sum(each.templated for each in grouping.excluded)
    return {
        "origin": grouping.origins[0],
        **({"origins": list(grouping.origins)} if len(grouping.origins) > 1 else {}),
        "name": environment_name(grouping.origins[0]),
        "tools": tools,
        "records": [_pointer(exchange) for exchange in calls],
        "excluded": [
            {"method": each.method, "origin": each.origin, "path_template": each.template, "reason": each.reason}
            for each in grouping.excluded
        ],
        "templated_groups": templated,
        "coverage": unpaged(len(tools)),
        "limitations": limitations,
        "unknowns": [{"kind": kind, "statement": statement} for kind, statement in _UNKNOWNS.items()],
    }


def _tool(operation: Operation, with_queries: bool) -> dict[str, Any]:
    earliest = operation.exchanges[0]
    parameters = [
        {"index": each.index, "name": each.name, "rule": each.rule, "basis": "inferred"}
        | {"observed_values": list(each.observed)}
        for each in operation.parameters
    ]
    tool = {
        "name": operation.name,
        "method": operation.method,
        "path_template": operation.template,
        "api_surface_template": surface_template(earliest.path),
        "params": parameters,
        "body_shape": _body_shape(earliest),
        **answers_of(operation.exchanges),
    }
    if with_queries:
        tool["query_parameter_names"] = sorted(query_names({each.query for each in operation.exchanges}))
    return tool if operation.variant is None else tool | {"variant": operation.variant}


def _body_shape(exchange: Exchange) -> dict[str, Any] | None:
    sent = exchange.request
    if exchange.method not in ("POST", "PUT", "PATCH") or not (sent.body and is_json(sent.media_type)):
        return None
    try:
        # As floats, since only the type counts and Python refuses very long integers.
        body = json.loads(sent.body, parse_int=float, parse_constant=int)
    except (ValueError, RecursionError):
        return None
    members = body if isinstance(body, dict) else {}
    properties = {name: _JSON_TYPES[type(members[name])] for name in sorted(members)}
    return {"type": _JSON_TYPES[type(body)], "properties": properties}


def _pointer(exchange: Exchange) -> dict[str, Any]:
    return {
        "ordinal": exchange.ordinal,
        "method": exchange.method,
        "path": exchange.path,
        "status": exchange.status,
        "content_type": exchange.response.media_type,
    }


def _limitations(request: dict[str, Any], recording: Recording, grouping: Grouping, calls: list[Exchange]) -> list[str]:
    rules, skipped = request["template_rules"], len(recording.skipped)
    compares = any(rule in COMPARING_RULES for rule in rules)
    applicable = {
        "Tools, templates and names are inferred from recorded calls; the application's routes may differ.": True,
        "A body shape is the top level of one recorded request; it is not a schema.": any(
            _body_shape(operation.exchanges[0]) for operation in grouping.operations
        ),
        QUERY_LIMITATION: request["include_query_parameter_names"],
        f"The rules {', '.join(rules)} may have merged paths that the application tells apart.": rules,
        f"Records with no usable request line, which no tool represents: {skipped}.": skipped,
        f"Routes of more than {LONGEST_COMPARED} segments were not compared with others, and keep their templates.": (
            compares and any(exchange.path.count("/") > LONGEST_COMPARED for exchange in calls)
        ),
    }
    return [line for line, applies in applicable.items() if applies] + recording.limitations


def _redaction_limitations(calls: list[Exchange]) -> list[str]:
    marked = sum(_REDACTION_MARKER in (exchange.response.body or b"") for exchange in calls)
    return [f"Response bodies with redaction markers in place of secrets: {marked}."] if marked else []
