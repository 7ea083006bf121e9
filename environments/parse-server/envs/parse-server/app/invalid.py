"""Requests that Apollo turns away before any resolver runs."""

import json

import re2

from soundstage import Fail

from .main import DATES, api

ERROR_CODES = {
    "syntax": "GRAPHQL_PARSE_FAILED",
    "validation": "GRAPHQL_VALIDATION_FAILED",
    "variables": "BAD_USER_INPUT",
}
# The validator's wording, and that of the server's graphql-js 16.
REWORDINGS = (
    (
        r'Argument "\w+\.(\w+)\((\w+):\)" of type (".*") is required, but it was not provided\.',
        'Field "{0}" argument "{1}" of type {2} is required, but it was not provided.',
    ),
    (r'Expected value of non-null type (".*") not to be None\.', "Expected value of type {0}, found null."),
    (r'Expected value of type (".*?") to be an object, found: (.*)', "Expected value of type {0}, found {1}"),
)


@api.invalid
def invalid_request(call, errors):
    return 400, {"errors": [apollo_error(error["stage"], reworded(error), error.get("locations")) for error in errors]}


def apollo_error(stage, message, locations):
    located = {"locations": locations} if locations else {}
    return {"message": message} | located | {"extensions": {"code": ERROR_CODES[stage]}}


def reworded(error):
    for pattern, wording in REWORDINGS:
        if found := re2.fullmatch(pattern, error["message"]):
            return wording.format(*found.groups())
    if found := re2.match(r"""Expected value of type "(\w+)" to include required field ["'](\w+)""", error["message"]):
        kind = "ID!" if found.group(2) == "id" else "String!"
        return f'Field "{found.group(1)}.{found.group(2)}" of required type "{kind}" was not provided.'
    return error["message"]


def location(query, at):
    return [{"line": query.count("\n", 0, at) + 1, "column": at - query.rfind("\n", 0, at)}]


def date_paths(value, wanted, path=()):
    """Where a value stands under a date field."""
    if value == wanted and set(DATES).intersection(path):
        yield path
    elif isinstance(value, dict):
        for name, member in value.items():
            yield from date_paths(member, wanted, (*path, name))


def reject_date(call, value):
    request = json.loads(call.body)
    query, shown = request.get("query", ""), json.dumps(value, ensure_ascii=False)
    if isinstance(value, dict):
        call.refuse("An object as a date is not modelled.")
    reason = f"{','.join(map(str, value)) if isinstance(value, list) else value} is not a valid Date"
    for name, *path in date_paths(request.get("variables") or {}, value):
        message = f'Variable "${name}" got invalid value {shown} at "{".".join([name, *path])}"; '
        where = location(query, query.find(f"${name}"))
        raise Fail(400, {"errors": [apollo_error("variables", f'{message}Expected type "Date". {reason}', where)]})
    if not isinstance(value, str) or shown not in query:
        call.refuse("This invalid date is not modelled.")
    message = f'Expected value of type "Date", found {shown}; {reason}'
    raise Fail(400, {"errors": [apollo_error("validation", message, location(query, query.find(shown)))]})
