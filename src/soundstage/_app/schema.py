"""A GraphQL schema that an author gave: checking requests against it, as the application's own server does."""

from __future__ import annotations

import functools
import json
from itertools import islice
from typing import Any

import graphql

from soundstage._app.graphql_inputs import reworded, variable_errors
from soundstage._runtime.messages import Request
from soundstage._wire.calls import query_pairs

_MOST_ERRORS = 50


@functools.lru_cache(maxsize=8)
def schema_of(sdl: str) -> graphql.GraphQLSchema:
    return graphql.build_schema(sdl, assume_valid=True)


def document_in(request: Request) -> dict[str, Any] | None:
    """The one GraphQL request that this is, if it is one."""
    try:
        sent = json.loads(request.body) if request.body else dict(query_pairs(request.query))
        if isinstance(sent, dict) and isinstance(sent.get("variables"), str):
            sent["variables"] = json.loads(sent["variables"])
    except (ValueError, RecursionError):
        return None
    return sent if isinstance(sent, dict) and isinstance(sent.get("query"), str) else None


def errors_in(schema: graphql.GraphQLSchema, document: dict[str, Any]) -> list[dict[str, Any]]:
    """Each with the `stage` that found it: "syntax", "validation" or "variables"."""
    parsed, stage, errors = _checked(schema, document["query"])
    operation = parsed and graphql.get_operation_ast(parsed, document.get("operationName"))
    if operation and not errors:
        sent = document["variables"] if isinstance(document.get("variables"), dict) else {}
        found = islice(variable_errors(schema, operation, sent), _MOST_ERRORS)
        return [error | {"stage": "variables"} for error in found]
    return [{**error.formatted, "message": reworded(error.message), "stage": stage} for error in errors]


def root_arguments(schema: graphql.GraphQLSchema, field: str, *, mutates: bool) -> dict[str, graphql.GraphQLArgument]:
    root = schema.mutation_type if mutates else schema.query_type
    declared = root.fields.get(field) if root else None
    return declared.args if declared else {}


def introspected(schema: graphql.GraphQLSchema, document: dict[str, Any]) -> Any:
    variables, name = document.get("variables"), document.get("operationName")
    return graphql.graphql_sync(schema, document["query"], variable_values=variables, operation_name=name).formatted


@functools.lru_cache(maxsize=512)
def _checked(
    schema: graphql.GraphQLSchema, query: str
) -> tuple[graphql.DocumentNode | None, str, list[graphql.GraphQLError]]:
    try:
        # Validation takes time that grows with the square of a document's size.
        parsed = graphql.parse(query, max_tokens=5000)
    except graphql.GraphQLError as error:
        return None, "syntax", [error]
    except RecursionError:
        return None, "syntax", [graphql.GraphQLError("The document nests too deeply.")]
    return parsed, "validation", graphql.validate(schema, parsed)
