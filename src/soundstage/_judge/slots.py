"""The places in a request that hold a value, and the same request with another value there.

Path segments, query and form pairs, JSON members (also JSON inside a parameter), multipart fields and the arguments
written into a GraphQL document all look alike from here. What frames a call, such as an RPC's method, is no slot.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal
from urllib.parse import parse_qsl, quote, unquote, urlencode

from soundstage._judge.probe import decoded, is_graphql
from soundstage._judge.values import is_container
from soundstage._runtime.messages import Request
from soundstage._values import ABSENT, text

Place = Literal["path", "query", "form", "json", "part", "inline"]
_Steps = tuple[Any, ...]
_EXTENSION = re.compile(r"(?:\.(?:json|xml|csv|txt|ya?ml))?$")
_TEXT_PART = re.compile(rb'; name="([^"]*)"\r\n\r\n(.*?)(?=\r\n--)', re.DOTALL)
_RPC_ARGUMENTS = ("params", "args", "arguments")
_ITEMS_OPENED = 3


@dataclass(frozen=True, slots=True)
class Slot:
    place: Place
    # Where it is. They hold until another slot of the request is removed, or one in the same text is changed.
    steps: _Steps
    # The member names that lead to it. In a path, the segment before it.
    names: tuple[str, ...]
    value: Any

    @property
    def name(self) -> str:
        return self.names[-1] if self.names else ""

    @property
    def is_typed(self) -> bool:
        """Whether it holds JSON, and not only text."""
        return self.place in {"json", "inline"} or (self.place in {"query", "form"} and len(self.steps) > 1)


def slots_of(request: Request) -> list[Slot]:
    """Objects and lists too, each before what it holds."""
    return [*_in_path(request.path), *_in_pairs("query", request.query), *_in_body(request)]


def with_value(request: Request, slot: Slot, value: Any) -> Request:
    """ABSENT leaves it out. A slot that is not there yet is added."""
    match slot.place:
        case "path":
            segments = request.path.split("/")
            extension = segments[slot.steps[0]][len(_EXTENSION.sub("", segments[slot.steps[0]])) :]
            segments[slot.steps[0]] = quote(text(value), safe="@:,", errors="replace") + extension
            return replace(request, path="/".join(segments))
        case "query":
            return replace(request, query=_pairs_with(request.query, slot, value))
        case "form":
            return replace(request, body=_pairs_with(request.body.decode("utf-8", "replace"), slot, value).encode())
        case "json":
            return replace(request, body=_json(_tree_with(decoded(request.body), slot.steps, value)).encode())
        case "part":
            spelled = b"" if value is ABSENT else text(value).encode("utf-8", "replace")
            return replace(request, body=request.body[: slot.steps[0]] + spelled + request.body[slot.steps[1] :])
    from soundstage._judge import inline

    body = decoded(request.body)
    return replace(
        request, body=_json(body | {"query": inline.with_argument(body["query"], slot.steps, value)}).encode()
    )


def new_slot(request: Request, name: str, beside: Slot | None = None) -> Slot:
    """A member that the request lacks: next to `beside`, or else in the query."""
    if beside and beside.place == "json":
        return Slot("json", (*beside.steps[:-1], name), (*beside.names[:-1], name), ABSENT)
    place: Place = "form" if beside and beside.place == "form" else "query"
    pairs = _pairs(request.query if place == "query" else request.body.decode("utf-8", "replace"))
    return Slot(place, (len(pairs),), (name,), ABSENT)


def _in_path(path: str) -> Iterator[Slot]:
    segments = path.split("/")
    for at, segment in enumerate(segments):
        if segment:
            yield Slot("path", (at,), (segments[at - 1],), unquote(_EXTENSION.sub("", segment)))


def _in_pairs(place: Place, encoded: str) -> Iterator[Slot]:
    for at, (name, value) in enumerate(_pairs(encoded)):
        yield Slot(place, (at,), (name,), value)
        if value[:1] in ("{", "[") and is_container(tree := decoded(value.encode())):
            yield from _in_tree(place, tree, (at,), (name,))


def _in_body(request: Request) -> Iterator[Slot]:
    body, kind = decoded(request.body), request.headers.get("content-type", "")
    if is_graphql(body):
        from soundstage._judge import inline  # Slow to import, and most applications never need it.

        yield from _in_tree("json", body.get("variables"), ("variables",), ())
        yield from (Slot("inline", *each) for each in inline.arguments_in(body["query"]))
    elif is_container(body):
        yield from (slot for slot in _in_tree("json", body, (), ()) if not _frames_an_rpc(body, slot))
    elif "urlencoded" in kind:
        yield from _in_pairs("form", request.body.decode("utf-8", "replace"))
    elif "multipart" in kind:
        for found in _TEXT_PART.finditer(request.body):
            yield Slot(
                "part", found.span(2), (found[1].decode("utf-8", "replace"),), found[2].decode("utf-8", "replace")
            )


def _frames_an_rpc(body: Any, slot: Slot) -> bool:
    call, steps = (body[slot.steps[0]], slot.steps[1:]) if isinstance(body, list) else (body, slot.steps)
    is_rpc = (
        isinstance(call, dict)
        and "method" in call
        and ("jsonrpc" in call or not call.keys().isdisjoint(_RPC_ARGUMENTS))
    )
    return is_rpc and (len(steps) < 2 or steps[0] not in _RPC_ARGUMENTS)


def _in_tree(place: Place, tree: Any, steps: _Steps, names: tuple[str, ...]) -> Iterator[Slot]:
    is_positional = bool(names) and names[-1] in _RPC_ARGUMENTS and isinstance(steps[-1], str)
    items = enumerate(tree if is_positional else tree[:_ITEMS_OPENED]) if isinstance(tree, list) else ()
    for step, value in tree.items() if isinstance(tree, dict) else items:
        own = (*names, str(step)) if isinstance(step, str) or is_positional else names
        yield Slot(place, (*steps, step), own, value)
        yield from _in_tree(place, value, (*steps, step), own)


def _pairs(encoded: str) -> list[tuple[str, str]]:
    return parse_qsl(encoded, keep_blank_values=True)


def _pairs_with(encoded: str, slot: Slot, value: Any) -> str:
    pairs, (at, *inner) = _pairs(encoded), slot.steps
    if inner:
        value = _json(_tree_with(decoded(pairs[at][1].encode()), tuple(inner), value))
    pairs[at : at + 1] = [] if value is ABSENT else [(slot.names[0], text(value))]
    return urlencode(pairs, errors="replace")


def _tree_with(tree: Any, steps: _Steps, value: Any) -> Any:
    holder = tree
    for step in steps[:-1]:
        holder = holder[step]
    if value is ABSENT:
        del holder[steps[-1]]
    else:
        holder[steps[-1]] = value
    return tree


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
