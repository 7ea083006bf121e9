"""Arguments and variables under a schema: coerced, and faulted in the words of graphql-js 16, which most servers run.

graphql-core's own words for a bad variable are Python's, and differ between its releases.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import graphql
from graphql.pyutils import did_you_mean, inspect, suggestion_list

_Path = tuple[str | int, ...]
_DEEPEST_SHOWN, _MOST_SHOWN = 2, 10


def coerced(declared: Mapping[str, Any], sent: Mapping[str, Any]) -> dict[str, Any]:
    """A single value stands for a list of one, and a number for an ID. Defaults are left to the handler."""
    return {name: _coerced(declared[name].type, value) if name in declared else value for name, value in sent.items()}


def _coerced(kind: Any, value: Any) -> Any:
    kind = graphql.get_nullable_type(kind)
    if graphql.is_list_type(kind) and value is not None:
        return [_coerced(kind.of_type, each) for each in (value if isinstance(value, list) else [value])]
    if graphql.is_input_object_type(kind) and isinstance(value, dict):
        return coerced(kind.fields, value)
    return str(value) if kind is graphql.GraphQLID and type(value) is int else value


def reworded(message: str) -> str:
    return re.sub(r"'([^'\s]*)'", r'"\1"', message).replace("to be None", "to be null")


def variable_errors(
    schema: graphql.GraphQLSchema, operation: graphql.OperationDefinitionNode, sent: Mapping[str, Any]
) -> Iterator[dict[str, Any]]:
    for node in operation.variable_definitions or ():
        name, kind = node.variable.name.value, graphql.type_from_ast(schema, node.type)
        if graphql.is_non_null_type(kind) and name not in sent and not node.default_value:
            messages = [f'of required type "{kind}" was not provided.']
        elif graphql.is_non_null_type(kind) and sent.get(name, "") is None:
            messages = [f'of non-null type "{kind}" must not be null.']
        else:
            faults = _faults(kind, sent[name], ()) if name in sent else ()
            messages = [f"got invalid value {_shown(value)}{_at(name, path)}; {why}" for path, value, why in faults]
        yield from (dict(graphql.GraphQLError(f'Variable "${name}" {each}', node).formatted) for each in messages)


def _faults(kind: Any, value: Any, path: _Path) -> Iterator[tuple[_Path, Any, str]]:
    own = graphql.get_nullable_type(kind)
    if value is None:
        if own is not kind:
            yield path, value, f'Expected non-nullable type "{kind}" not to be null.'
    elif graphql.is_list_type(own):
        places = [((*path, at), each) for at, each in enumerate(value)] if isinstance(value, list) else [(path, value)]
        yield from (fault for place, each in places for fault in _faults(own.of_type, each, place))
    elif graphql.is_input_object_type(own):
        yield from _object_faults(own, value, path)
    else:
        try:
            own.parse_value(value)
        except graphql.GraphQLError as error:
            yield path, value, _shown(value).join(map(reworded, error.message.split(inspect(value))))


def _object_faults(kind: Any, value: Any, path: _Path) -> Iterator[tuple[_Path, Any, str]]:
    if not isinstance(value, dict):
        yield path, value, f'Expected type "{kind}" to be an object.'
        return
    for name, field in kind.fields.items():
        if name in value:
            yield from _faults(field.type, value[name], (*path, name))
        elif graphql.is_required_input_field(field):
            yield path, value, f'Field "{name}" of required type "{field.type}" was not provided.'
    for name in (each for each in value if each not in kind.fields):
        close = reworded(did_you_mean(suggestion_list(name[:100], kind.fields)))
        yield path, value, f'Field "{name}" is not defined by type "{kind}".{close}'


def _at(name: str, path: _Path) -> str:
    steps = "".join(f"[{each}]" if isinstance(each, int) else f".{each}" for each in path)
    return f' at "{name}{steps}"' if path else ""


def _shown(value: Any, depth: int = 0) -> str:
    if not (value and isinstance(value, dict | list)):
        return json.dumps(value, ensure_ascii=False)
    if depth >= _DEEPEST_SHOWN:
        return "[Object]" if isinstance(value, dict) else "[Array]"
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{name}: {_shown(each, depth + 1)}" for name, each in value.items()) + " }"
    more = len(value) - _MOST_SHOWN
    rest = [f"... {more} more item{'s' * (more > 1)}"] if more > 0 else []
    return "[" + ", ".join([*(_shown(each, depth + 1) for each in value[:_MOST_SHOWN]), *rest]) + "]"
