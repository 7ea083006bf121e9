"""Judging an OpenAPI document with other people's validators."""

import json
import re
from urllib.parse import urlsplit

import jsonschema_rs
from openapi_spec_validator import OpenAPIV31SpecValidator


def assert_valid(document):
    OpenAPIV31SpecValidator(document).validate()


def operations(document):
    return [(path, method, each) for path, item in document["paths"].items() for method, each in item.items()]


def operation_for(document, method, path):
    """As a client would choose: of the paths that match, the one with a literal soonest."""
    matching = [
        (template, each)
        for template, own, each in operations(document)
        if own == method.lower() and re.fullmatch(_pattern(template, each), path.rstrip("/"))
    ]
    return min(matching, key=lambda pair: _vagueness(*pair), default=(None, None))[1]


def misfits(document, entries):
    """How many of a HAR's JSON answers the document describes, and how each one departs from it."""
    validators, checked, found = {}, 0, []
    for entry in entries:
        request, response = entry["request"], entry["response"]
        operation = operation_for(document, request["method"], urlsplit(request["url"]).path)
        media_type = response["content"].get("mimeType", "").partition(";")[0].strip().lower()
        if operation is None or "json" not in media_type or not response["content"].get("text"):
            continue
        checked += 1
        where = f"{request['method']} {request['url']} {response['status']}"
        content = operation["responses"].get(str(response["status"]), {}).get("content", {}).get(media_type)
        if content is None:
            found.append(f"{where}: not described")
            continue
        if id(content) not in validators:
            schema = {**content["schema"], "components": document["components"]}
            validators[id(content)] = jsonschema_rs.Draft202012Validator(schema, validate_formats=True)
        errors = validators[id(content)].iter_errors(json.loads(response["content"]["text"]))
        found += [f"{where} {error.instance_path}: {error.message[-200:]}" for error in errors]
    return checked, found


def misfit_requests(document, entries):
    """How the JSON bodies of a HAR's successful calls depart from the document."""
    found = []
    for request in (each["request"] for each in entries if 200 <= each["response"]["status"] < 300):
        operation, sent = (
            operation_for(document, request["method"], urlsplit(request["url"]).path),
            request.get("postData"),
        )
        media_type = (sent or {}).get("mimeType", "").partition(";")[0].strip().lower()
        if operation and "json" in media_type and sent.get("text"):
            schema = operation["requestBody"]["content"][media_type]["schema"]
            errors = jsonschema_rs.Draft202012Validator(schema).iter_errors(json.loads(sent["text"]))
            found += [f"{request['method']} {request['url']}: {error.message[-200:]}" for error in errors]
    return found


def _catch_alls(operation):
    return [f"{{{each['name']}}}" for each in operation.get("parameters", ()) if each.get("x-soundstage-catch-all")]


def _vagueness(template, operation):
    return [("{" in part) + (part in _catch_alls(operation)) for part in template.split("/")]


def _pattern(template, operation):
    pieces = re.split(r"(\{[^{}]+\})", template.rstrip("/"))
    return "".join(
        ".*" if each in _catch_alls(operation) else "[^/]+" if at % 2 else re.escape(each)
        for at, each in enumerate(pieces)
    )
