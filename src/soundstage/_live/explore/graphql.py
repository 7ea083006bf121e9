"""A recorded GraphQL query with other arguments.

The document is edited, not written anew, since only its author knows the variables' types and which words are enums.
"""

from __future__ import annotations

import json
import re
from typing import Any

from graphql import parse, print_ast
from graphql.language import ast

_NAME = re.compile(r"[A-Za-z_]\w*", re.A)
_LEFT_OUT = object()


def with_arguments(document: dict[str, Any], alias: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """The request's JSON, with `arguments` as those of the root field `alias`. Values never become syntax."""
    source, variables = document["query"], dict(document.get("variables") or {})
    roots = [
        node
        for definition in parse(source).definitions
        if isinstance(definition, ast.OperationDefinitionNode) and definition.operation is ast.OperationType.QUERY
        for node in definition.selection_set.selections
        if isinstance(node, ast.FieldNode) and (node.alias or node.name).value == alias
    ]
    for node in reversed(roots):
        assert node.name.loc and node.loc
        following = [*(node.directives or ()), *filter(None, [node.selection_set])]
        end = following[0].loc.start if following and following[0].loc else node.loc.end
        members = _members({each.name.value: each.value for each in node.arguments or ()}, arguments, variables)
        source = source[: node.name.loc.end] + (f"({members}) " if members else " ") + source[end:]
    return document | {"query": source} | ({"variables": variables} if variables or "variables" in document else {})


def _members(nodes: dict[str, ast.ValueNode], wanted: dict[str, Any], variables: dict[str, Any]) -> str:
    spelled = {}
    for name in filter(_NAME.fullmatch, {**nodes, **wanted}):
        # A variable that is declared must be used, so it stays in the document and loses only its value.
        if name in wanted or "$" in print_ast(nodes[name]):
            spelled[name] = _value(nodes.get(name), wanted.get(name, _LEFT_OUT), variables)
    return ", ".join(f"{name}: {value}" for name, value in spelled.items())


def _value(node: ast.ValueNode | None, wanted: Any, variables: dict[str, Any]) -> str:
    if isinstance(node, ast.VariableNode):
        variables.pop(node.name.value, None)
        variables |= {} if wanted is _LEFT_OUT else {node.name.value: wanted}
        return f"${node.name.value}"
    if isinstance(node, ast.ObjectValueNode) and (wanted is _LEFT_OUT or isinstance(wanted, dict)):
        nodes = {each.name.value: each.value for each in node.fields}
        return "{" + _members(nodes, wanted if isinstance(wanted, dict) else {}, variables) + "}"
    if isinstance(node, ast.ListValueNode) and node.values and isinstance(wanted, list):
        patterns = [*node.values, *[node.values[-1]] * len(wanted)]
        return "[" + ", ".join(_value(*pair, variables) for pair in zip(patterns, wanted, strict=False)) + "]"
    if node is not None and wanted is _LEFT_OUT:
        return print_ast(node)
    if isinstance(node, ast.EnumValueNode) and isinstance(wanted, str) and _NAME.fullmatch(wanted):
        return wanted
    if isinstance(wanted, dict):
        return "{" + _members({}, wanted, variables) + "}"
    if isinstance(wanted, list):
        return "[" + ", ".join(_value(None, each, variables) for each in wanted) + "]"
    return json.dumps(wanted, ensure_ascii=False)
