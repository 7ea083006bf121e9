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
from soundstage._limits import NESTING, VALUES
from soundstage._values import text
from soundstage._wire.rison import read_rison
from soundstage.errors import SoundstageError

# The name of a body that is not an object.
BODY = "body"
# Sent with each element of such a body.
BULK = "@bulk"
_RISON = re.compile(r"\([a-z_]+:.*\)$", re.S)
_LONGEST_RISON = 20_000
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
        if last not in node:
            node[last] = parsed
        elif isinstance(node[last], list):
            node[last].append(parsed)
        else:
            node[last] = [node[last], parsed]
    return {name: _with_lists(value) for name, value in tree.items()} if bracketed else tree


def pairs_of_tree(tree: dict[str, Any], *, indexed: bool = False) -> Iterator[tuple[str, str]]:
    """Each value repeats the names above it, so those are bounded."""
    size = 0
    for name, value in tree.items():
        for pair in _pairs(str(name), value, indexed):
            if (size := size + len(pair[0]) + 1) > VALUES:
                message = f"The names in a query or form pass {VALUES:,} characters."
                raise SoundstageError(message, "Send fewer values.", "resource_constraint")
            yield pair


def _pairs(name: str, value: Any, indexed: bool) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _pairs(f"{name}[{key}]", each, indexed)
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from _pairs(f"{name}[{index}]" if indexed or isinstance(each, dict | list) else name, each, indexed)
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
    if _RISON.match(value) and len(value) < _LONGEST_RISON:
        with contextlib.suppress(ValueError):
            return read_rison(value)
    return value


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    members = {key: _with_lists(value) for key, value in node.items()}
    return list(members.values()) if members and list(members) == [str(n) for n in range(len(members))] else members
