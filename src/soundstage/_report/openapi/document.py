"""The whole document, and its two file forms."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from soundstage._captures.scrub.scan import is_secret_name
from soundstage._report.openapi.endpoints import Endpoint, endpoints_of
from soundstage._report.openapi.entities import Schemas
from soundstage._report.openapi.links import links_of
from soundstage._report.openapi.requests import parameters, request_body
from soundstage._report.openapi.responses import REFUSAL, Responses
from soundstage._report.subject import Subject, subject_type
from soundstage._report.words.operations import standing
from soundstage._report.words.phrases import code, markdown, nouns
from soundstage._rules.files import model_id
from soundstage._wording import counted

_METHODS = frozenset({"get", "put", "post", "delete", "options", "head", "patch", "trace"})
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
    "content": {"application/json": {"schema": REFUSAL}},
}
# Plain text to PyYAML, which follows YAML 1.1, and numbers to readers of 1.2: the colour 1e5000, or 089.
_NUMBER_IN_YAML_1_2 = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$|0o[0-7]+$")
_SURROGATE = re.compile("[\ud800-\udfff]")


def document_of(subject: Subject) -> dict[str, Any]:
    model, hide = subject.model, subject.hide
    endpoints, schemas = endpoints_of(subject), Schemas(model, hide)
    responses = Responses(endpoints, schemas, hide)
    paths: dict[str, dict[str, Any]] = {}
    for endpoint in endpoints:
        item, method = paths.setdefault(endpoint.path, {}), endpoint.method.lower()
        operation = _operation(subject, endpoint, responses)
        for status, links in links_of(model, endpoint, [each for each in endpoints if each.method.lower() in _METHODS]):
            operation["responses"].get(str(status), {}).setdefault("links", links)
        item[method if method in _METHODS else f"x-{method}"] = operation
    named = {name: shape.schema(hide) for name, shape in schemas.named.items()}
    used = _referenced(paths, named)
    components = {
        "schemas": {name: named[name] for name in sorted(used)} | {"SoundstageRefusal": _REFUSAL},
        "responses": {"Refused": _REFUSED},
    }
    security = dict(_security_schemes(subject))
    learned = (
        f"Learned by Soundstage from {counted(sum(bool(each.calls) for each in subject.records), 'recorded call')}"
    )
    document = {
        "openapi": "3.1.0",
        "info": {
            "title": model.name,
            "version": model_id(model).removeprefix("model_")[:12],
            "description": f"{learned}. The application may have more operations, members and errors than these.",
        },
        "servers": [_STAND_IN, {"url": model.origin, "description": "Where it was recorded."}],
        **({"security": [*({name: []} for name in security), {}]} if security else {}),
        "tags": [{"name": name} for name in sorted({tag for each in endpoints for tag in _tags(subject, each)})],
        "paths": paths,
        "components": components | ({"securitySchemes": security} if security else {}),
    }
    hidden: dict[str, Any] = hide.tree(document)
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


def _operation(subject: Subject, endpoint: Endpoint, responses: Responses) -> dict[str, Any]:
    operation: dict[str, Any] = {"operationId": endpoint.id, "tags": _tags(subject, endpoint)}
    if endpoint.is_plain:
        own, rule = endpoint.rules[0]
        operation["summary"] = rule.summary() if standing(own) == "state" else f"{endpoint.method} {endpoint.path}"
        operation["description"] = markdown(" ".join(rule.steps()))
    else:
        style = "JSON-RPC" if any(own.style == "jsonrpc" for own, _ in endpoint.rules) else "GraphQL"
        operation["summary"] = f"{style}: {counted(len(endpoint.rules), 'operation')}"
        lines = (f"- {code(own.variant or own.method)}: {' '.join(rule.steps())}" for own, rule in endpoint.rules)
        operation["description"] = "\n".join(map(markdown, lines))
    operation["x-soundstage-tools"] = {subject.name_of(own): standing(own) for own, _ in endpoint.rules}
    if listed := parameters(endpoint, subject.hide):
        operation["parameters"] = listed
    if body := request_body(endpoint, subject.hide):
        operation["requestBody"] = body
    operation["responses"] = dict(sorted(responses.of(endpoint).items()))
    return operation


def _tags(subject: Subject, endpoint: Endpoint) -> list[str]:
    type_name = subject_type(subject.model, endpoint.operation) if endpoint.is_plain else None
    return [nouns(type_name) if type_name else "other"]


def _security_schemes(subject: Subject) -> Iterator[tuple[str, dict[str, str]]]:
    """A recording keeps only the name of a credential's header, so its scheme is not known."""
    headers = {name for each in subject.records if each.calls for name, _ in each.exchange.request.headers}
    for name in sorted(headers - {"cookie", "proxy-authorization"}):
        if is_secret_name(name) and re.fullmatch(r"[a-z0-9._-]+", name):
            description = "Sent by the recorded client. The stand-in takes any value, or none."
            yield name, {"type": "apiKey", "in": "header", "name": name, "description": description}


def _referenced(root: Any, named: dict[str, Any]) -> set[str]:
    found: set[str] = set()
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            name = str(node.get("$ref")).removeprefix("#/components/schemas/")
            waiting += [*node.values(), *([named[name]] if name in named and name not in found else [])]
            found |= {name} & named.keys()
        elif isinstance(node, list):
            waiting += node
    return found


def _well_formed(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)
