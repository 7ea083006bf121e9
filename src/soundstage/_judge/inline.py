"""Arguments that are written into a GraphQL document, and not passed as variables."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator
from typing import Any

import graphql
from graphql.language import ast

from soundstage._values import ABSENT

# Where its name begins, where its value begins and ends, and whether that is an enum's.
_Span = tuple[int, int, int, bool]


@functools.lru_cache(maxsize=512)
def arguments_in(document: str) -> list[tuple[_Span, tuple[str, ...], Any]]:
    """Each argument and each member of one: where it is, the names that lead to it, and its value."""
    try:
        return list(_within(graphql.parse(document), ()))
    except (graphql.GraphQLError, RecursionError):  # A recorded mistake has no arguments to vary.
        return []


def with_argument(document: str, span: tuple[Any, ...], value: Any) -> str:
    name_start, start, end, is_enum = span
    if value is not ABSENT:
        return document[:start] + _literal(value, is_enum=is_enum) + document[end:]
    before, after = document[:name_start].rstrip(", \n"), document[end:].lstrip(", \n")
    return before[:-1] + after[1:] if before.endswith("(") and after.startswith(")") else f"{before} {after}"


def _within(node: ast.Node, names: tuple[str, ...]) -> Iterator[tuple[_Span, tuple[str, ...], Any]]:
    if isinstance(node, ast.ArgumentNode | ast.ObjectFieldNode) and node.loc and node.value.loc:
        names = (*names, node.name.value)
        if not any(isinstance(each, ast.VariableNode) for each in _descendants(node)):
            span = node.loc.start, node.value.loc.start, node.value.loc.end, isinstance(node.value, ast.EnumValueNode)
            yield span, names, graphql.value_from_ast_untyped(node.value)
    for child in _children(node):
        yield from _within(child, names)


def _children(node: ast.Node) -> Iterator[ast.Node]:
    for held in (getattr(node, key) for key in node.keys):
        yield from (each for each in (held if isinstance(held, tuple | list) else [held]) if isinstance(each, ast.Node))


def _descendants(node: ast.Node) -> Iterator[ast.Node]:
    for child in _children(node):
        yield child
        yield from _descendants(child)


def _literal(value: Any, *, is_enum: bool = False) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {_literal(member)}" for name, member in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_literal, value)) + "]"
    is_bare = is_enum and isinstance(value, str) and re.fullmatch(r"[A-Za-z_]\w*", value, re.ASCII)
    return str(value) if is_bare else json.dumps(value, ensure_ascii=False)
