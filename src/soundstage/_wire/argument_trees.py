"""All that one call sent, as the one tree of arguments that a learned program reads."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from soundstage._wire import patches
from soundstage._wire.calls import ARGUMENT_HEADERS, POSITIONAL, Call


def argument_tree(
    path: dict[str, str], call: Call, headers: Mapping[str, Any], method: str, accepts: Collection[str]
) -> dict[str, Any]:
    if method == "GET":
        tree = {**path, **call.query, **call.body}
    else:
        tree = {**path, **(call.query and patches.plain_query(call.query)), **patches.plain_body(call.body)}
    if call.is_positional:
        # A place must be filled with something, even where the caller has nothing to say.
        tree = {name: value for name, value in tree.items() if value or name == POSITIONAL or value is False}
    for name in ARGUMENT_HEADERS if headers else ():
        # A cache's validator never obliges a server, so a read may ignore it.
        if name not in headers or headers[name] is None or (name == "if-none-match" and method == "GET"):
            continue
        if name != "accept" or headers[name] in accepts:
            tree[f"@{name}"] = headers[name]
    return tree
