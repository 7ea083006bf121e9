"""A call's arguments as one tree, whether they came in a query, a form or JSON.

Every node of the tree has a dotted name. A list of one element is an envelope, so its element is named too:
`posts.0.title`. Path arguments are named `{id}`, and headers `@if-match`.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Container, Iterable, Iterator
from typing import Any

from soundstage._json import parse_json
from soundstage._limits import NESTING
from soundstage._values import text
from soundstage._wire.rison import read_rison

# The name of a body that is not an object.
BODY = "body"
# Sent with each element of such a body.
BULK = "@bulk"
_RISON = re.compile(r"\([a-z_]+:.*\)$", re.S)
_BRACKETED = re.compile(r"([^\[\]]+)((?:\[[^\[\]]*\])+)")


def tree_of_pairs(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """`a[b]=1&c[]=2&d=3&d=4` as nested objects and lists. A value that is a JSON object or list is read as one."""
    tree: dict[str, Any] = {}
    bracketed = False
    for name, value in pairs:
        match = _BRACKETED.fullmatch(name) if "[" in name else None
        bracketed = bracketed or match is not None
        *parents, last = [match[1], *match[2][1:-1].split("][")][:NESTING] if match else [name]
        node = tree
        for part in parents:
            # `a[][b]=1` goes on filling the last element.
            part = part or str(max(len(node) - 1, 0))
            if not isinstance(node.get(part), dict):
                node[part] = {}
            node = node[part]
        last, parsed = last or (str(len(node)) if parents else ""), _structured(value) if type(value) is str else value
        if last in node:
            parsed = [*node[last], parsed] if isinstance(node[last], list) else [node[last], parsed]
        node[last] = parsed
    return {name: _with_lists(value) for name, value in tree.items()} if bracketed else tree


def pairs_of_tree(tree: dict[str, Any], *, indexed: bool = False) -> Iterator[tuple[str, str]]:
    for name, value in tree.items():
        if isinstance(value, dict):
            yield from pairs_of_tree({f"{name}[{key}]": each for key, each in value.items()}, indexed=indexed)
        elif isinstance(value, list):
            for index, each in enumerate(value):
                numbered = indexed or isinstance(each, dict | list)
                yield from pairs_of_tree({f"{name}[{index}]" if numbered else name: each}, indexed=indexed)
        else:
            yield name, "" if value is None else text(value)


def named_nodes(tree: dict[str, Any]) -> dict[str, Any]:
    nodes: dict[str, Any] = {}
    for name, value in tree.items():
        if type(value) is str:
            nodes[name] = value
        else:
            _add_nodes(name, value, nodes)
    return nodes


def unclaimed(tree: dict[str, Any], claimed: Container[str], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The smallest parts of `tree` that lie below no claimed name. A list is one part, unless it wraps one object."""
    for key, value in tree.items():
        name = prefix + key
        if name in claimed:
            continue
        if isinstance(value, dict):
            yield from unclaimed(value, claimed, name + ".")
        elif isinstance(value, list) and len(value) == 1 and (isinstance(value[0], dict) or f"{name}.0" in claimed):
            yield from unclaimed({"0": value[0]}, claimed, name + ".")
        else:
            yield name, value


def for_element(tree: dict[str, Any], name: str, element: Any) -> dict[str, Any]:
    """A bulk call's arguments for one element. Of a body that is a list, each element stands as a body would."""
    if name == BODY and isinstance(element, dict):
        return {other: value for other, value in tree.items() if other != BODY} | element | {BULK: True}
    return dict(replaced(tree, name, [element]))


def replaced(tree: Any, name: str, value: Any) -> Any:
    """A copy of `tree` with another value at `name`."""
    if isinstance(tree, list):
        return [replaced({"0": tree[0]}, name, value)["0"]]
    if name in tree or "." not in name:
        return {**tree, name: value}
    head, _, rest = name.partition(".")
    return {**tree, head: replaced(tree.get(head, {}), rest, value)}


def _add_nodes(name: str, value: Any, nodes: dict[str, Any]) -> None:
    nodes[name] = value
    if type(value) is dict:
        for key, member in value.items():
            _add_nodes(f"{name}.{key}", member, nodes)
    elif type(value) is list and len(value) == 1:
        _add_nodes(name + ".0", value[0], nodes)


def _structured(value: str) -> Any:
    if value[:1] in ("{", "[") and value[-1] in "}]" and value.count("[") + value.count("{") <= 4 * NESTING:
        try:
            return parse_json(value.encode("utf-8", "replace"))
        except ValueError:
            pass
    if _RISON.match(value):
        with contextlib.suppress(ValueError):
            return read_rison(value)
    return value


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    members = {key: _with_lists(value) for key, value in node.items()}
    return list(members.values()) if members and list(members) == [str(n) for n in range(len(members))] else members
