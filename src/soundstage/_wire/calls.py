"""A request as calls, each with an operation's name, arguments and a selection. After this all styles look alike."""

from __future__ import annotations

import email.parser
import email.policy
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import parse_qsl

import jiter

from soundstage._limits import NESTING
from soundstage._wire.arguments import BODY, tree_of_pairs
from soundstage._wire.selections import Selection

Style = Literal["rest", "graphql", "jsonrpc"]
# Request headers that change an answer. The others are transport, credentials or content negotiation.
ARGUMENT_HEADERS = ("if-match", "if-none-match", "prefer", "range", "accept")
# The name of JSON-RPC parameters that are one list of like things, such as the ids to delete.
POSITIONAL = "ids"
# Older RPC styles are JSON-RPC in all but their names.
_PARAMETER_MEMBERS = ("params", "args", "arguments")
_BESIDE_PARAMETERS = re.compile(r"id|version|auth|\w*(key|token)", re.I)
_GRAPHQL = re.compile(r"\s*(#[^\n]*\n\s*)*(\{\s*\w|(query|mutation|fragment)\b[^{]*\{)")


class MalformedRequestError(ValueError):
    pass


@dataclass(slots=True)
class Call:
    style: Style
    variant: str | None
    # By where they were sent. A GraphQL field's arguments and a JSON-RPC method's parameters are its body.
    query: dict[str, Any]
    body: dict[str, Any]
    selection: Selection | None = None
    # What the style needs to wrap the answer: an alias and places, or an id.
    wrapping: dict[str, Any] = field(default_factory=dict)
    is_positional: bool = False


def calls_in(query: str, headers: Mapping[str, Any], content: bytes, *, named: bool) -> tuple[list[Call], bool]:
    """The calls, and whether they came as a batch. Only with `named` are GraphQL and JSON-RPC recognised."""
    parameters = tree_of_pairs(query_pairs(query)) if query else {}
    body = _body_of(content, headers.get("content-type") or "") if content else {}
    if named:
        batch = isinstance(body, list) and bool(body)
        documents = body if batch else [body or parameters]
        if all(map(_is_graphql, documents)):
            return [call for index, each in enumerate(documents) for call in _graphql_calls(each, index)], batch
        if all(map(_is_jsonrpc, documents)):
            return [_jsonrpc_call(each) for each in documents], batch
    return [Call("rest", None, parameters, body if isinstance(body, dict) else {BODY: body})], False


def query_pairs(query: str) -> list[tuple[str, str]]:
    return parse_qsl(query, keep_blank_values=True)


def _body_of(content: bytes, content_type: str) -> Any:
    kind = content_type.lower()
    if kind.startswith("multipart/form-data"):
        return tree_of_pairs(_form_parts(content, content_type))
    # `curl -d` calls its JSON a form.
    if "json" in kind or content.lstrip()[:1] in (b"{", b"["):
        try:
            return _shallow(jiter.from_json(content.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False), content)
        except ValueError as error:
            if "json" in kind and "ndjson" not in kind:
                raise MalformedRequestError(f"The request body is not valid JSON: {error}.") from error
    spelled = content.decode("utf-8", "replace")
    if "urlencoded" in kind:
        return tree_of_pairs(query_pairs(spelled))
    return {"query": spelled} if "graphql" in kind else spelled


def _shallow(value: Any, content: bytes) -> Any:
    if content.count(b"{") + content.count(b"[") > NESTING:
        level = [value]
        for _ in range(NESTING):
            inner = (each.values() if type(each) is dict else each for each in level if type(each) in (dict, list))
            level = [member for members in inner for member in members]
        if any(type(each) in (dict, list) for each in level):
            raise ValueError(f"it nests deeper than {NESTING}")
    return value


def _form_parts(content: bytes, content_type: str) -> list[tuple[str, str]]:
    head = f"Content-Type: {content_type}\r\n\r\n".encode("utf-8", "replace")
    message = email.parser.BytesParser(policy=email.policy.compat32).parsebytes(head + content)
    pairs = []
    for part in message.walk():
        name, payload = part.get_param("name", header="content-disposition"), part.get_payload(decode=True)
        if isinstance(name, str) and isinstance(payload, bytes):
            pairs.append((name, payload.decode("utf-8", "replace")))
    return pairs


def _is_graphql(document: Any) -> bool:
    query = document.get("query") if isinstance(document, dict) else None
    return isinstance(query, str) and _GRAPHQL.match(query[:4096]) is not None


def _is_jsonrpc(document: Any) -> bool:
    if not isinstance(document, dict) or not isinstance(document.get("method"), str):
        return False
    others = document.keys() - {"method", *_PARAMETER_MEMBERS}
    has_parameters = len(others) < len(document) - 1
    return "jsonrpc" in document or (has_parameters and all(map(_BESIDE_PARAMETERS.fullmatch, others)))


def _graphql_calls(document: dict[str, Any], index: int) -> list[Call]:
    from soundstage._wire import graphql  # Slow to import, and most applications never need it.

    variables = document.get("variables")
    try:
        fields = graphql.root_fields(
            document["query"], variables if isinstance(variables, dict) else {}, document.get("operationName")
        )
    except graphql.MalformedError as error:
        raise MalformedRequestError(f"The GraphQL document cannot be run: {error}.") from error
    return [
        Call(
            "graphql",
            each.name,
            {},
            each.arguments,
            each.selection,
            {"document": index, "alias": each.alias, "places": each.places, "mutates": each.mutates},
        )
        for each in fields
    ]


def parameter_member(document: dict[str, Any]) -> str:
    return next((name for name in _PARAMETER_MEMBERS if name in document), "params")


def _jsonrpc_call(document: dict[str, Any]) -> Call:
    sent = parameters = document.get(parameter_member(document))
    if (
        isinstance(parameters, list)
        and re.search(r"(delete|remove)$|^(delete|remove)", document["method"], re.I)
        and len(set(map(type, parameters))) == 1
    ):
        parameters = {POSITIONAL: parameters}
    elif isinstance(parameters, list):
        parameters = {f"param{index}": each for index, each in enumerate(parameters, 1)}
    wrapping: dict[str, Any] = {name: document[name] for name in ("jsonrpc", "id") if name in document}
    return Call(
        "jsonrpc",
        document["method"],
        {},
        parameters if isinstance(parameters, dict) else {},
        None,
        wrapping,
        isinstance(sent, list),
    )
