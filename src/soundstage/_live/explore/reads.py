"""A read with chosen arguments, as the request that the application's own client would send."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode

from soundstage._captures.exchange import Exchange
from soundstage._live.explore.forms import Arguments, Example, Form
from soundstage._runtime.messages import Request
from soundstage._values import text
from soundstage._wire.arguments import pairs_of_tree
from soundstage._wire.calls import parameter_member, query_pairs
from soundstage._wire.routes import filled, parameter_names

# The same for two requests that differ only in spelling.
Key = tuple[str, str, tuple[tuple[str, str], ...], str]
# What each request is answered now, or None where that was not worth keeping.
Answers = dict[Key, Exchange | None]


@dataclass(frozen=True)
class Read:
    form: Form
    arguments: Arguments
    # For GraphQL: the call whose selection is wanted.
    like: Example | None = None

    def changed(self, changes: Arguments) -> Read:
        return Read(self.form, self.arguments | changes, self.like)

    @cached_property
    def example(self) -> Example:
        """The latest of the nearest recorded calls. Each tenant that a path names may have a sign-in of its own."""
        path = {name: text(value) for name, value in self.arguments.items() if name[0] == "{"}

        def distance(example: Example) -> tuple[list[bool], int]:
            unsent = self.arguments.keys() - example.arguments.keys() if example.call.style == "graphql" else ()
            return [path.get(name) != value for name, value in example.arguments.items() if name[0] == "{"], len(unsent)

        return self.like or min(reversed(self.form.examples), key=distance)

    @cached_property
    def request(self) -> Request:
        operation, recorded = self.form.operation, self.example.exchange
        path = filled(operation.template, [text(self.arguments[name]) for name in parameter_names(operation.template)])
        path = path.rstrip("/") + ("/" if recorded.path.endswith("/") else "")
        query, body = recorded.query, recorded.request.body or b""
        if operation.style == "rest":
            query = self._encoded(self._tree("query"))
            is_json = body.lstrip()[:1] == b"{"
            body = body and (json.dumps(self._tree("body")) if is_json else self._encoded(self._tree("body"))).encode()
        elif body:
            body = json.dumps(self._document(json.loads(body))).encode()
        else:
            sent = self._document(_with_json_read(dict(query_pairs(query))))
            query = urlencode({name: text(value) for name, value in sent.items()}, quote_via=quote, errors="replace")
        headers = {"content-type": recorded.request.header("content-type") or "application/json"} if body else {}
        return Request(operation.method, path or "/", query, headers, body)

    @cached_property
    def key(self) -> Key:
        return key_of(self.request.method, self.request.path, self.request.query, self.request.body)

    def _tree(self, where: str) -> dict[str, Any]:
        tree: dict[str, Any] = {}
        for name, value in self.arguments.items():
            place, *above, last = self.form.places.get(name, ("query", name))
            if place == where:
                node = tree
                for part in above:
                    node[part] = dict(node[part]) if isinstance(node.get(part), dict) else {}
                    node = node[part]
                node[last] = value
        return tree

    def _encoded(self, tree: dict[str, Any]) -> str:
        """Structured values go as JSON, or in brackets, as they were recorded."""
        texts = (each.exchange.query + "&" + _form_text(each.exchange.request.body) for each in self.form.examples)
        recorded = {name: value for each in texts for name, value in query_pairs(each)}
        pairs: list[tuple[str, str]] = []
        for name, value in tree.items():
            if isinstance(value, dict | list) and recorded.get(name, " ")[:1] in ("{", "["):
                pairs.append((name, json.dumps(value, separators=(",", ":"), ensure_ascii=False)))
                continue
            for spelled, each in pairs_of_tree({name: value}, indexed=f"{name}[0]" in recorded):
                pairs.append((f"{spelled}[]" if f"{spelled}[]" in recorded else spelled, each))
        return urlencode(pairs, safe="*", quote_via=quote, errors="replace")

    def _document(self, recorded: dict[str, Any]) -> dict[str, Any]:
        tree = self._tree("body")
        if self.form.operation.style == "graphql":
            from soundstage._live.explore.graphql import with_arguments

            return with_arguments(recorded, self.example.call.wrapping["alias"], tree)
        member = parameter_member(recorded)
        if isinstance(recorded.get(member), list):
            return recorded | {member: [tree[name] for name in sorted(tree, key=lambda name: (len(name), name))]}
        return recorded | {member: tree} if tree or member in recorded else recorded


def key_of(method: str, path: str, query: str, body: bytes | None) -> Key:
    try:
        sent = text(json.loads(body)) if body else ""
    except (ValueError, RecursionError):
        sent = _form_text(body)
    return method, path.rstrip("/"), tuple(sorted(query_pairs(query))), sent


def _form_text(body: bytes | None) -> str:
    return "" if not body or body.lstrip()[:1] == b"{" else body.decode("utf-8", "replace")


def _with_json_read(members: dict[str, Any]) -> dict[str, Any]:
    structured = {name for name in ("variables", "params") if members.get(name, " ")[:1] in ("{", "[")}
    return members | {name: json.loads(members[name]) for name in structured}
