"""The whole document, and its two file forms."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from soundstage._captures.scrub.scan import is_secret_name
from soundstage._report.openapi.components import REFUSAL, Components
from soundstage._report.openapi.links import Links
from soundstage._report.openapi.requests import parameters, request_body
from soundstage._report.openapi.responses import Responses
from soundstage._report.openapi.routes import METHODS, Route, routes_of
from soundstage._report.openapi.shapes import as_markdown, reference
from soundstage._report.subject import Subject
from soundstage._wording import counted

_SOURCES = {"written": "state", "learned": "state", "replayed": "replayed", "refused": "refused"}
_STAND_IN = {"url": "http://127.0.0.1:18765", "description": "The stand-in, under `soundstage serve`."}
_REFUSAL = {
    "type": "object",
    "description": "The stand-in’s answer when the recording does not show what the application would do.",
    "properties": {
        "error": {"type": "string", "examples": ["refused"]},
        "kind": {"type": "string", "description": "What sort of thing is unknown."},
        "unknown": {"type": "string", "description": "What is unknown."},
        "record": {"type": "string", "description": "What to record, so that it is known."},
    },
    "required": ["error"],
}
_REFUSED = {
    "description": "From the stand-in only: the answer cannot be known. Nothing was changed.",
    "headers": {"x-soundstage-source": {"schema": {"const": "refused"}}},
    "content": {"application/json": {"schema": reference(REFUSAL)}},
}
# Plain text to PyYAML, which follows YAML 1.1, and numbers to readers of 1.2: the colour 1e5000, or 089.
_NUMBER_IN_YAML_1_2 = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$|0o[0-7]+$")
_SURROGATE = re.compile("[\ud800-\udfff]")


def document_of(subject: Subject) -> dict[str, Any]:
    routes, components = routes_of(subject), Components(subject)
    responses = {route: Responses(route, components) for route in routes}
    schemas = {name: shape.schema(subject.hide) for name, shape in sorted(components.named().items())}
    security = dict(_security_schemes(subject))
    document = {
        "openapi": "3.1.0",
        "info": _info(subject),
        "servers": [_STAND_IN, {"url": subject.world.origins[0], "description": "Where it was recorded."}],
        **({"security": [*({name: []} for name in security), {}]} if security else {}),
        "tags": [{"name": name} for name in sorted(set(map(_tag, routes)))],
        "paths": _paths(subject, responses),
        "components": {
            "schemas": schemas | {REFUSAL: _REFUSAL},
            "responses": {"Refused": _REFUSED},
            **({"securitySchemes": security} if security else {}),
        },
    }
    hidden: dict[str, Any] = subject.hide.tree(document)
    return hidden


def as_json(document: dict[str, Any]) -> bytes:
    return (_well_formed(json.dumps(document, indent=2, ensure_ascii=False)) + "\n").encode()


def as_yaml(document: dict[str, Any]) -> bytes:
    import yaml

    class Dumper(yaml.SafeDumper):
        pass

    def as_block(dumper: Dumper, text: str) -> yaml.ScalarNode:
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)

    Dumper.add_implicit_resolver("tag:yaml.org,2002:float", _NUMBER_IN_YAML_1_2, list("-+.0123456789"))
    Dumper.add_representer(str, as_block)
    # Through JSON, so that no part is shared and written as an alias.
    return yaml.dump(
        json.loads(as_json(document)), Dumper=Dumper, sort_keys=False, allow_unicode=True, width=120
    ).encode()


def _info(subject: Subject) -> dict[str, str]:
    calls = counted(sum(bool(each.endpoints) for each in subject.records), "recorded call")
    return {
        "title": subject.world.name,
        "version": subject.world.model_id.removeprefix("model_")[:12],
        "description": f"Inferred from {calls}. The application may have more operations, members and errors.",
    }


def _paths(subject: Subject, responses: dict[Route, Responses]) -> dict[str, dict[str, Any]]:
    paths: dict[str, dict[str, Any]] = {}
    links = Links(subject, list(responses))
    for route, own in responses.items():
        operation = _operation(subject, route) | {"responses": own.described(subject.hide)}
        for status, linked in links.of(route).items():
            operation["responses"][status]["links"] = linked
        paths.setdefault(route.path, {})["x-" * (route.method not in METHODS) + route.method.lower()] = operation
    return paths


def _operation(subject: Subject, route: Route) -> dict[str, Any]:
    operation = {
        "operationId": route.id,
        "tags": [_tag(route)],
        "summary": route.only.summary if route.only else counted(len(route.operations), "operation"),
        "description": _description(route),
        "x-soundstage-tools": {each.name: _SOURCES[each.standing] for each in route.operations},
        "x-soundstage-written": [each.name for each in route.operations if each.standing == "written"],
        "parameters": parameters(route, subject.hide),
        "requestBody": request_body(route, subject.hide),
    }
    return {name: value for name, value in operation.items() if value}


def _description(route: Route) -> str:
    """It may quote captured names."""
    if route.only:
        return as_markdown(route.only.description.removeprefix(route.only.summary).strip())
    return "\n".join(f"- `{each.name}`: {as_markdown(each.summary)}" for each in route.operations)


def _tag(route: Route) -> str:
    return (route.only.table if route.only else None) or "other"


def _security_schemes(subject: Subject) -> Iterator[tuple[str, dict[str, str]]]:
    """A recording keeps only the name of a credential's header, so its scheme is not known."""
    headers = {name for each in subject.records if each.endpoints for name, _ in each.exchange.request.headers}
    for name in sorted(headers - {"cookie", "proxy-authorization"}):
        if is_secret_name(name) and re.fullmatch(r"[a-z0-9._-]+", name):
            description = "Sent by the recorded client. The stand-in takes any value, or none."
            yield name, {"type": "apiKey", "in": "header", "name": name, "description": description}


def _well_formed(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)
