"""GraphQL: each root field of a document is one call."""

from __future__ import annotations

import functools
import json
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from graphql import GraphQLError, Undefined, parse, print_ast, value_from_ast_untyped
from graphql.language import ast

from soundstage._json import LongDecimal, decimal_of
from soundstage._limits import limit
from soundstage._wire.selections import Pick, Selection

# For a whole request.
_MOST_FIELDS, _MOST_CHARACTERS = 20_000, 500_000
_LONGEST_KEPT = 16_000


class MalformedError(ValueError):
    pass


@dataclass(slots=True)
class RootField:
    alias: str
    name: str
    mutates: bool
    arguments: dict[str, Any]
    selection: Selection | None
    # Where the field, and each variable's definition, stand in the document.
    places: Mapping[str, dict[str, int]]
    # Gives what the document shows of each argument's type, as members of its schema.
    typing: Callable[[], dict[str, dict[str, Any]]]


def root_fields(query: str, variables: dict[str, Any], operation_name: Any, shares: int) -> list[RootField]:
    """The `shares` documents of a batch divide the bounds between them."""
    if len(query) * shares > _MOST_CHARACTERS:
        raise MalformedError(f"it is longer than {_MOST_CHARACTERS // shares:,} characters; send values as variables")
    document = _kept(query) if len(query) <= _LONGEST_KEPT else _parsed(query)
    operations = [each for each in document.definitions if isinstance(each, ast.OperationDefinitionNode)]
    named = [each for each in operations if each.name and each.name.value == operation_name]
    if len(named or operations) != 1:
        raise MalformedError("the document must have one operation, or operationName must choose one")
    (operation,) = named or operations
    definitions = {each.variable.name.value: each for each in operation.variable_definitions or ()}
    defaults = {name: _value(each.default_value, {}) for name, each in definitions.items() if each.default_value}
    reader = _Reader(document, defaults | variables, shares)
    places = {f"${name}": _place(each) for name, each in definitions.items()}
    mutates = operation.operation is ast.OperationType.MUTATION
    return [
        RootField(
            alias,
            nodes[0][0].name.value,
            mutates,
            reader.arguments(nodes[0][0]),
            reader.selection([node for node, _ in nodes], 1),
            ChainMap({"": _place(nodes[0][0])}, places),
            functools.partial(_typing, nodes[0][0], definitions, variables),
        )
        for alias, nodes in reader.fields([operation.selection_set]).items()
    ]


def spelled_selection(selection: Selection | None) -> str:
    if selection is None:
        return ""
    fields = []
    for pick in {pick.name: pick for pick in selection.picks.values()}.values():
        field = f"{pick.name} {spelled_selection(pick.below)}".rstrip()
        fields += [f"... on {name} {{ {field} }}" for name in pick.on] or [field]
    return "{ " + " ".join(fields) + " }"


def literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {literal(each)}" for name, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(literal, value)) + "]"
    return value.literal if type(value) is LongDecimal else json.dumps(value, ensure_ascii=False)


def _typing(
    node: ast.FieldNode, definitions: dict[str, ast.VariableDefinitionNode], variables: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    """A variable declares its type. A literal shows only which of its members are enums, and so go unquoted."""
    found: dict[str, dict[str, Any]] = {}
    for each in node.arguments or ():
        name, value = each.name.value, each.value
        if isinstance(value, ast.VariableNode) and value.name.value in definitions:
            found[name] = {"x-graphql-type": print_ast(definitions[value.name.value].type)}
        elif enums := sorted(set(_enums(name, value, definitions, variables))):
            found[name] = {"x-graphql-enums": enums}
    return found


def _enums(
    name: str, node: ast.ValueNode, definitions: dict[str, ast.VariableDefinitionNode], variables: dict[str, Any]
) -> Iterator[str]:
    if isinstance(node, ast.ObjectValueNode):
        for member in node.fields:
            yield from _enums(member.name.value, member.value, definitions, variables)
    elif isinstance(node, ast.ListValueNode):
        for element in node.values:
            yield from _enums(name, element, definitions, variables)
    elif isinstance(node, ast.VariableNode) and node.name.value in definitions:
        is_text = print_ast(definitions[node.name.value].type).strip("[]!") in ("String", "ID")
        if not is_text and str(value := variables.get(node.name.value)).isidentifier() and str(value).isupper():
            yield name
    elif isinstance(node, ast.EnumValueNode):
        yield name


def _value(node: ast.ValueNode, variables: dict[str, Any]) -> Any:
    """As graphql-core reads it, but with no number rounded."""
    if isinstance(node, ast.ObjectValueNode):
        return {each.name.value: _value(each.value, variables) for each in node.fields}
    if isinstance(node, ast.ListValueNode):
        return [_value(each, variables) for each in node.values]
    try:
        return (
            decimal_of(node.value) if isinstance(node, ast.FloatValueNode) else value_from_ast_untyped(node, variables)
        )
    except ValueError as error:
        raise MalformedError(str(error)) from error


class _Reader:
    def __init__(self, document: ast.DocumentNode, variables: dict[str, Any], shares: int) -> None:
        self._fragments = {d.name.value: d for d in document.definitions if isinstance(d, ast.FragmentDefinitionNode)}
        self._variables = variables
        self._deepest = limit("graphql_depth")
        # Fragments that spread each other can stand for far more fields than the document spells.
        self._budget, self._shares = float(_MOST_FIELDS), shares

    def arguments(self, node: ast.FieldNode | ast.DirectiveNode) -> dict[str, Any]:
        values = {each.name.value: _value(each.value, self._variables) for each in node.arguments or ()}
        return dict(self._defined(values))

    def fields(self, sets: list[ast.SelectionSetNode]) -> dict[str, list[tuple[ast.FieldNode, str]]]:
        found: dict[str, list[tuple[ast.FieldNode, str]]] = {}
        for each in sets:
            self._collect(each, "", found, 0)
        return found

    def selection(self, nodes: list[ast.FieldNode], depth: int) -> Selection | None:
        sets = [node.selection_set for node in nodes if node.selection_set]
        if not sets:
            return None
        self._spend(depth)
        picks = {}
        for alias, found in self.fields(sets).items():
            first, conditions = found[0][0], tuple(dict.fromkeys(on for _, on in found))
            arguments = dict(sorted(self.arguments(first).items()))
            name = f"{first.name.value}({literal(arguments)[1:-1]})" if arguments else first.name.value
            below = self.selection([node for node, _ in found], depth + 1)
            picks[alias] = Pick(name, below, () if "" in conditions else conditions, arguments)
        return Selection(picks, strict=True)

    def _collect(
        self, nodes: ast.SelectionSetNode, on: str, found: dict[str, list[tuple[ast.FieldNode, str]]], depth: int
    ) -> None:
        for node in nodes.selections:
            self._spend(depth)
            if self._skipped(node):
                continue
            if isinstance(node, ast.FieldNode):
                found.setdefault((node.alias or node.name).value, []).append((node, on))
                continue
            fragment = self._fragments.get(node.name.value) if isinstance(node, ast.FragmentSpreadNode) else node
            if not isinstance(fragment, ast.FragmentDefinitionNode | ast.InlineFragmentNode):
                raise MalformedError("it spreads a fragment that it does not define")
            condition = fragment.type_condition.name.value if fragment.type_condition else on
            self._collect(fragment.selection_set, condition, found, depth + 1)

    def _skipped(self, node: ast.SelectionNode) -> bool:
        flags = {each.name.value: self.arguments(each).get("if") for each in node.directives or ()}
        return flags.get("skip") is True or flags.get("include") is False

    def _defined(self, value: Any) -> Any:
        """Each use of a variable is a copy, and costs by its size."""
        if isinstance(value, dict | list | str):
            self._spend(0, len(value) / (1000 if isinstance(value, str) else 20))
        if isinstance(value, dict):
            return {self._defined(name): self._defined(each) for name, each in value.items() if each is not Undefined}
        if isinstance(value, list):
            return [self._defined(each) for each in value]
        return None if value is Undefined else value

    def _spend(self, depth: int, fields: float = 1) -> None:
        self._budget -= fields * self._shares
        if depth > self._deepest or self._budget < 0:
            raise MalformedError(
                f"it nests deeper than {self._deepest} (SOUNDSTAGE_MAX_GRAPHQL_DEPTH) or has over {_MOST_FIELDS} fields"
            )


def _parsed(query: str) -> ast.DocumentNode:
    try:
        return parse(query, max_tokens=3 * _MOST_FIELDS)
    except GraphQLError as error:
        raise MalformedError(error.message.rstrip(".")) from error
    except RecursionError as error:
        raise MalformedError("it nests too deeply") from error


_kept = functools.lru_cache(maxsize=256)(_parsed)


def _place(node: ast.Node) -> dict[str, int]:
    token = node.loc.start_token if node.loc else None
    return {"line": token.line, "column": token.column} if token else {"line": 1, "column": 1}
