"""Reading a request's body, query and headers, with Colander's error words."""

import json

import re2

from .errors import invalid, invalid_all, problem
from .schemas import schema_fault

PERMISSIONS = {
    "bucket": ("read", "write", "collection:create", "group:create"),
    "collection": ("read", "write", "record:create"),
    "group": ("read", "write"),
    "record": ("read", "write"),
}
SCHEMA_FIELDS = {"bucket": ("collection:schema", "group:schema", "record:schema"), "collection": ("schema",)}
JSON, JSON_PATCH, MERGE_PATCH = "application/json", "application/json-patch+json", "application/merge-patch+json"
MAX_INTEGER = 2**63 - 1


def not_mapping(name, value):
    return problem("body", name, f'"{value}" is not a mapping type: Does not implement dict-like functionality.')


def not_string(location, name, value, node=""):
    return problem(location, name, f"{value} is not a string: {{{node!r}: ''}}")


def content_type(call):
    return call.headers.get("Content-Type", JSON).split(";")[0].strip()


def json_body(call):
    accepted = [JSON_PATCH, JSON, MERGE_PATCH] if call.method == "PATCH" else [JSON]
    if not call.body:
        return {}
    if content_type(call) not in accepted:
        raise invalid("header", "Content-Type", f"Content-Type header should be one of {accepted}", 415)
    try:
        return json.loads(call.body)
    except ValueError:
        call.refuse("RapidJSON's words for this broken JSON are not known.")


def principal_problems(name, values, users_only=False):
    if not isinstance(values, list):
        return [problem("body", name, f'"{values}" is not iterable')]
    problems = []
    for index, value in enumerate(values):
        if value is None or value == "":
            problems.append(problem("body", f"{name}.{index}", "Required"))
        elif not isinstance(value, str):
            problems.append(not_string("body", f"{name}.{index}", value))
        elif users_only and (value.startswith("/buckets/") or value == "system.Everyone"):
            problems.append(problem("body", f"{name}.{index}", f"'{value}' is not a valid user ID."))
    return problems


def permission_problems(kind, permissions):
    if not isinstance(permissions, dict):
        return [not_mapping("permissions", permissions)]
    for name in permissions:
        if name not in PERMISSIONS[kind]:
            return [problem("body", "permissions", f'"{name}" is not one of {", ".join(PERMISSIONS[kind])}')]
    problems = []
    for name, who in permissions.items():
        if who is not None:
            problems += principal_problems(f"permissions.{name}", who)
    return problems


def data_problems(kind, data, prefix):
    """Check the few fields that Kinto itself defines."""
    problems = []
    if kind == "group" and "members" in data:
        problems += principal_problems(prefix + "members", data["members"], users_only=True)
    for name in SCHEMA_FIELDS.get(kind, ()):
        if not isinstance(data.get(name, {}), dict):
            problems.append(not_mapping(prefix + name, data[name]))
        elif fault := schema_fault(data.get(name, {})):
            problems.append(problem("body", prefix + name, fault))
    if kind == "collection" and data.get("cache_expires") and to_integer(data["cache_expires"]) is None:
        problems.append(problem("body", prefix + "cache_expires", f'"{data["cache_expires"]}" is not a number'))
    return problems


def with_defaults(kind, data):
    if kind == "group":
        return {"members": []} | data
    if kind == "collection" and data.get("cache_expires"):
        return data | {"cache_expires": int(data["cache_expires"])}
    return data


def read_body(call, kind):
    """The checked body of a write. A PATCH's data is checked later, once merged."""
    body = json_body(call)
    if not isinstance(body, dict):
        raise invalid_all([not_mapping("", body)])
    if extra := {name: value for name, value in body.items() if name not in ("data", "permissions")}:
        raise invalid("body", "", f'Unrecognized keys in mapping: "{extra}"')
    problems = []
    if not isinstance(body.get("data", {}), dict):
        problems.append(not_mapping("data", body["data"]))
    elif call.method != "PATCH":
        problems += data_problems(kind, body.get("data", {}), "data.")
    problems += permission_problems(kind, body.get("permissions", {}))
    if problems:
        raise invalid_all(problems)
    if "data" in body and call.method != "PATCH":
        return body | {"data": with_defaults(kind, body["data"])}
    return body


def to_integer(value):
    try:
        return int(value)
    except (TypeError, ValueError):
        return None


def native(text):
    """A query value is JSON if it parses as JSON, and text otherwise."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def integer_problems(name, value):
    number = to_integer(value)
    if number is None:
        return [problem("querystring", name, f'"{value}" is not a number')]
    if number < 0:
        return [problem("querystring", name, f"{number} is less than minimum value 0")]
    if number > MAX_INTEGER:
        return [problem("querystring", name, f"{number} is greater than maximum value {MAX_INTEGER}")]
    return []


def read_query(call):
    """A list's query, with each value in its own type."""
    query, problems = {}, []
    for name, text in dict(call.query).items():
        if len(texts := call.query.getlist(name)) > 1:  # A repeated parameter is one list, not a choice.
            query[name] = texts
        elif name in ("_sort", "_fields") or name.startswith(("in_", "exclude_")):
            query[name] = text.split(",") if name[0] == "_" else [native(each) for each in text.split(",")]
        else:
            query[name] = native(text)
    for name in ("_limit", "_since", "_to", "_before", "last_modified"):
        if query.get(name, "") != "":
            problems += integer_problems(name, query[name])
            query[name] = to_integer(query[name])
    for name in ("_token", "id"):
        if query.get(name) and not isinstance(query[name], str):
            problems.append(not_string("querystring", name, query[name], name))
    if problems:
        raise invalid_all(problems)
    return query


def read_conditions(call):
    """If-Match and If-None-Match: each None, "*" or a timestamp."""
    values = []
    for name in ("If-Match", "If-None-Match"):
        text = call.headers.get(name) or None
        if text and not re2.fullmatch(r'"[0-9]+"|\*', text):
            raise invalid("header", name, "The value should be integer between double quotes.")
        values.append(text if text in (None, "*") else int(text[1:-1]))
    return values
