"""Whether a step fits its tool's schema, as far as model providers and frameworks enforce one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from soundstage._runtime.tools import property_names, tool_of
from soundstage._runtime.world import World
from soundstage._tasks.task import Step
from soundstage._values import kind_of, listed, text


def schema_of(world: World, tool: str) -> dict[str, Any]:
    memo = world.start.memo.setdefault(schema_of, {})
    if tool not in memo:
        memo[tool] = tool_of(world.endpoints[tool]).input_schema
    schema: dict[str, Any] = memo[tool]
    return schema


def argument_fault(world: World, step: Step) -> str | None:
    schema = schema_of(world, step.tool)
    for name in (name for name in step.arguments if name not in schema["properties"]):
        if "additionalProperties" not in schema:
            return f"it has no argument {str(name)[:80]!r}, only {', '.join(schema['properties']) or 'none'}."
    return next(_faults(step.arguments, schema, ""), None)


def fitted(world: World, step: Step) -> Step:
    """The same request, with each value of the URL or a form in the type that the schema gives it."""
    endpoint, properties = world.endpoints[step.tool], schema_of(world, step.tool)["properties"]
    arguments, is_json = dict(step.arguments), "urlencoded" not in (endpoint.body_type or "")
    for own, name in property_names(endpoint).items():
        if name in arguments and name in properties and not (endpoint.parameters[own].place == "body" and is_json):
            arguments[name] = _fitted(arguments[name], properties[name])
    return Step(step.tool, arguments)


def _fitted(value: Any, schema: Mapping[str, Any]) -> Any:
    if isinstance(value, dict):
        return {name: _fitted(each, schema.get("properties", {}).get(name, {})) for name, each in value.items()}
    if isinstance(value, list):
        return [_fitted(each, schema.get("items", {})) for each in value]
    return next((each for each in _forms(value) if _fits(each, schema)), value)


def _forms(value: Any) -> list[Any]:
    if not isinstance(value, str):
        return [value, text(value), [value]]
    is_whole_number = value.isascii() and value.isdecimal() and len(value) < 19 and str(int(value)) == value
    return [value, int(value) if is_whole_number else {"true": True, "false": False}.get(value, value), [value]]


def _fits(value: Any, schema: Mapping[str, Any]) -> bool:
    return next(_faults(value, schema, ""), None) is None


def _faults(value: Any, schema: Mapping[str, Any], at: str) -> Iterator[str]:
    kinds, kind = listed(schema.get("type")), kind_of(value)
    choices = schema.get("anyOf") or schema.get("oneOf")
    if kinds and kind not in kinds and not (kind == "integer" and "number" in kinds):
        yield f"its argument {at!r} must be of the type {' or '.join(kinds)}, and not {kind}."
    if value not in schema.get("enum", [value]) or (choices and not any(_fits(value, each) for each in choices)):
        yield f"its argument {at!r} cannot be {text(value)[:80]}."
    if isinstance(value, dict):
        yield from (f"it needs the argument {name!r}." for name in schema.get("required", ()) if name not in value)
        for name, each in value.items():
            yield from _faults(each, schema.get("properties", {}).get(name, {}), f"{at}.{name}" if at else name)
    for each in value if isinstance(value, list) else ():
        yield from _faults(each, schema.get("items", {}), at)
