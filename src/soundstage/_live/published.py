"""The operations in an OpenAPI document or a GraphQL schema."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from soundstage._captures.records import member
from soundstage._wire.routes import Router

if TYPE_CHECKING:
    from graphql import GraphQLSchema

_METHODS = ("get", "put", "post", "delete", "patch")
_LONGEST_SUMMARY = 120


@dataclass(frozen=True, slots=True)
class Published:
    # An HTTP method and a path's template, or "query" or "mutation" and a root field.
    method: str
    name: str
    summary: str = ""

    def __str__(self) -> str:
        return f"{self.method} {self.name}"


@dataclass(frozen=True, slots=True)
class Description:
    # The file, or the path that the application gave it at.
    source: str
    operations: list[Published]
    # OpenAPI as it was given, or GraphQL as SDL.
    text: str
    is_graphql: bool = False
    # What OpenAPI puts before each of its paths.
    base: str = ""

    def unrecorded(self, made: set[tuple[str, str]]) -> list[Published]:
        if self.is_graphql:
            return [each for each in self.operations if (each.method, each.name) not in made]
        router: Router[Published] = Router()
        for each in self.operations:
            router.add(each.method, each.name, each)
        # A document often names a server other than the one that it is on, so the recorded paths choose the base.
        bases = sorted({self.base, *("/".join(path.split("/")[:end]) for _, path in made for end in range(1, 5))})
        hits = {base: _matched(router, base, made) for base in bases}
        base = max(bases, key=lambda each: (len(hits[each]), each == self.base))
        return [replace(each, name=base + each.name) for each in self.operations if each not in hits[base]]


def described(text: str, source: str) -> Description | None:
    document = _parsed(text)
    if isinstance(member(document, "paths"), dict) and document.keys() & {"openapi", "swagger"}:
        return _openapi(document, text, source)
    from graphql import GraphQLError, build_client_schema, build_schema

    try:
        introspected = member(document, "data") or document
        if member(introspected, "__schema"):
            return _graphql(build_client_schema(introspected, assume_valid=True), source)
        return _graphql(build_schema(text, assume_valid=True), source)
    except (GraphQLError, TypeError, KeyError, AttributeError, RecursionError):  # It is neither.
        return None


def _parsed(text: str) -> Any:
    import yaml

    try:
        if text.lstrip()[:1] == "{":
            return json.loads(text)
        # The base loader keeps every value as text, so a date or an unknown tag cannot fail it.
        return yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)) if "paths" in text else None
    except (ValueError, RecursionError, yaml.YAMLError):  # It may still be SDL.
        return None


def _openapi(document: dict[str, Any], text: str, source: str) -> Description:
    operations = [
        Published(method.upper(), path, _summary(member(operation, "summary") or member(operation, "description")))
        for path, item in document["paths"].items()
        for method in _METHODS
        if str(path).startswith("/") and isinstance(operation := member(item, method), dict)
    ]
    servers = document.get("servers")
    server = member(servers[0], "url") if isinstance(servers, list) and servers else document.get("basePath")
    base = re.sub(r"^(?:\w+:)?//[^/]*", "", server).rstrip("/") if isinstance(server, str) else ""
    return Description(source, operations, text, base=base)


def _graphql(schema: GraphQLSchema, source: str) -> Description | None:
    from graphql import print_schema

    roots = {"query": schema.query_type, "mutation": schema.mutation_type}
    fields = ((kind, name, each) for kind, root in roots.items() if root for name, each in root.fields.items())
    operations = [Published(kind, name, _summary(field.description)) for kind, name, field in fields]
    return Description(source, operations, print_schema(schema), is_graphql=True) if operations else None


def _matched(router: Router[Published], base: str, made: set[tuple[str, str]]) -> set[Published]:
    below = ((method, path.removeprefix(base)) for method, path in made if f"{path}/".startswith(f"{base}/"))
    return {found[0] for method, path in below if (found := router.match(method, path))}


def _summary(value: Any) -> str:
    return " ".join(value.strip().partition("\n")[0].split())[:_LONGEST_SUMMARY] if isinstance(value, str) else ""
