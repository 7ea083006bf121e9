"""Requests checked against the very JSON Schemas that MCP advertises, with messages that never quote a value."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError

Schema = dict[str, Any]
Path = Sequence[str | int]
Issue = dict[str, Any]

_LARGEST_EXACT = 2**53 - 1  # What every JSON reader takes without rounding.
_MOST_ISSUES = 20
_TYPE_WORDS = {"integer": "a whole number", "boolean": "true or false", "object": "an object", "array": "a list"}


def closed(properties: Mapping[str, Schema], *required: str, **keywords: Any) -> Schema:
    """The schema of an object that has these members and no others."""
    schema = {"type": "object", **keywords, "properties": dict(properties), "additionalProperties": False}
    return schema | {"required": list(required)} if required else schema


def text(description: str, **keywords: Any) -> Schema:
    return {"type": "string", "description": description, **keywords}


def whole(description: str, minimum: int = 0, **keywords: Any) -> Schema:
    return {"type": "integer", "description": description, "minimum": minimum, "maximum": _LARGEST_EXACT, **keywords}


def flag(description: str, **keywords: Any) -> Schema:
    return {"type": "boolean", "description": description, **keywords}


def list_of(item: Schema, **keywords: Any) -> Schema:
    """The item's description becomes the list's."""
    items = {name: value for name, value in item.items() if name != "description"}
    return {"type": "array", "description": item["description"], "items": items, **keywords}


def checked(schema: Schema, value: Any, operation: str, at: Path = ()) -> dict[str, Any]:
    """`value`, an object at `at` in the request, with its defaults filled in."""
    import jsonschema_rs

    try:
        errors = list(jsonschema_rs.Draft202012Validator(schema).iter_errors(value))
    except ValueError:
        raise refusal(operation, [issue(at, "invalid_format", "must be JSON data, with well-formed text")]) from None
    if errors:
        issues = {tuple(each["path"]): each for error in errors for each in _issues(schema, error, at)}
        raise refusal(operation, list(issues.values()))
    normal: dict[str, Any] = _normalised(schema, value)
    return normal


def checked_variant(variants: Mapping[str, Schema], value: Any, operation: str, at: Path) -> dict[str, Any]:
    """The same for one of several objects, told apart by `kind`. A union's own errors would blame them all."""
    selector = {"type": "object", "properties": {"kind": {"enum": list(variants)}}, "required": ["kind"]}
    kind_alone = {name: value[name] for name in {"kind"} & value.keys()} if isinstance(value, dict) else value
    return checked(variants[checked(selector, kind_alone, operation, at)["kind"]], value, operation, at)


def issue(path: Path, reason: str, complaint: str, **facts: Any) -> Issue:
    name = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".")
    return {"path": list(path), "reason": reason, "message": f"{name or 'The request'} {complaint}.", **facts}


def refusal(operation: str, issues: Sequence[Issue], remedy: str = "Correct the request.") -> SoundstageError:
    message = " ".join(each["message"] for each in issues[:3])
    return SoundstageError(message, remedy, details={"operation": operation, "issues": list(issues[:_MOST_ISSUES])})


def _issues(root: Schema, error: ValidationError, at: Path) -> Iterator[Issue]:
    *way, keyword = error.schema_path
    schema: Any = root
    for step in way:
        schema = schema[step]
    path, wanted = [*at, *error.instance_path], schema[keyword]
    present: Any = error.instance
    if keyword == "additionalProperties":
        yield from (
            _unknown(path, name, list(schema["properties"])) for name in present if name not in schema["properties"]
        )
    elif keyword == "required":
        yield from (_missing(path, name, schema["properties"][name]) for name in wanted if name not in present)
    elif keyword == "type":
        yield issue(path, "invalid_value", f"must be {_TYPE_WORDS.get(wanted, 'text')}", expected=wanted)
    elif keyword == "enum":
        yield issue(path, "invalid_value", f"must be one of {', '.join(wanted)}", expected=wanted)
    elif keyword in ("minimum", "maximum"):
        bound = "at least" if keyword == "minimum" else "at most"
        yield issue(path, "out_of_range", f"must be {bound} {wanted}", **{str(keyword): wanted})
    elif keyword == "pattern":
        yield issue(path, "invalid_format", f"must match {wanted}")
    else:
        yield issue(
            path, "invalid_value", "must not repeat a value" if keyword == "uniqueItems" else "must not be empty"
        )


def _missing(path: Path, name: str, schema: Schema) -> Issue:
    choices = f": one of {', '.join(schema['enum'])}" if "enum" in schema else ""
    return issue([*path, name], "invalid_value", f"is required{choices}")


def _unknown(path: Path, name: str, known: list[str]) -> Issue:
    close = difflib.get_close_matches(name[:100], known, 1)
    hint = f"did you mean {close[0]}" if close else f"the members are {', '.join(known)}"
    return issue([*path, name], "invalid_value", f"is not a known member ({hint})")


def _normalised(schema: Schema, value: Any) -> Any:
    """JSON Schema takes 2.0 for an integer, and a tuple for a list. The code behind it need not."""
    if schema.get("type") == "integer":
        return int(value)
    if "items" in schema:
        return [_normalised(schema["items"], item) for item in value]
    if "properties" in schema:
        members = schema["properties"]
        given = {name: each["default"] for name, each in members.items() if "default" in each} | value
        return {name: _normalised(each, given[name]) for name, each in members.items() if name in given}
    return value
