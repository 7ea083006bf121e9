"""A request as calls, each with an operation's name, arguments and a selection. After this all styles look alike."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import parse_qsl

from msgspec import Struct
from msgspec.structs import astuple

from soundstage._json import parse_json
from soundstage._limits import BATCH, NESTING, VALUES
from soundstage._values import ABSENT
from soundstage._wire import persisted, superjson, trpc
from soundstage._wire.arguments import BODY, tree_of_pairs
from soundstage._wire.dialect import Dialect
from soundstage._wire.media import charset_of, holds_json
from soundstage._wire.multipart import read_multipart
from soundstage._wire.naming import naming_values, variant_of
from soundstage._wire.selections import Selection

# "persisted" is a GraphQL query that is known only by its hash.
Style = Literal["rest", "graphql", "jsonrpc", "persisted", "trpc", "trpc-superjson"]
# Request headers that change an answer. The others are transport, credentials or content negotiation.
ARGUMENT_HEADERS = ("if-match", "if-none-match", "prefer", "range", "accept")
# Those that only a call which means something by them sends.
TELLING_HEADERS = frozenset(ARGUMENT_HEADERS) - {"accept"}
# The name of JSON-RPC parameters that are one list of like things, such as the ids to delete.
POSITIONAL = "ids"
# Older RPC styles are JSON-RPC in all but their names.
_PARAMETER_MEMBERS = ("params", "args", "arguments")
_BESIDE_PARAMETERS = re.compile(r"id|version|auth|\w*(key|token)", re.I)
_GRAPHQL = re.compile(r"\s*(#[^\n]*\n\s*)*(\{\s*\w|(query|mutation|fragment)\b[^{]*\{)")


class MalformedRequestError(ValueError):
    pass


class UnknownQueryError(MalformedRequestError):
    """A persisted query whose hash no recording holds."""


@dataclass(frozen=True, slots=True)
class Naming:
    """How the calls of one route name their operation, beyond what GraphQL and JSON-RPC say for themselves."""

    dialect: Dialect
    # The arguments and headers that name it.
    by: Sequence[str] = ()
    is_trpc: bool = False


class Call(Struct):
    style: Style
    variant: str | None
    # By where they were sent. A GraphQL field's arguments and a JSON-RPC method's parameters are its body.
    query: dict[str, Any]
    body: dict[str, Any]
    selection: Selection | None = None
    # What the style needs to wrap the answer: an alias and places, or an id.
    wrapping: dict[str, Any] = {}
    is_positional: bool = False
    # What it sent to name its operation: each argument's or header's place and value.
    naming: Mapping[str, tuple[str, Any]] = {}
    # GraphQL only: gives what the document shows of each argument's type.
    typing: Callable[[], dict[str, dict[str, Any]]] = dict

    def __eq__(self, other: object) -> bool:
        """Each reading of a document makes a `typing` of its own."""
        return isinstance(other, Call) and astuple(self)[:-1] == astuple(other)[:-1]


def calls_in(
    query: str, headers: Mapping[str, Any], content: bytes, *, named: bool | Naming, path: str = ""
) -> tuple[list[Call], bool]:
    """The calls, and whether they came as a batch. Without `named`, a request is one plain call."""
    naming = named if isinstance(named, Naming) else None
    if naming and naming.is_trpc:
        return _trpc_calls(trpc.Sent(path, query, content), naming.dialect)
    parameters = tree_of_pairs(query_pairs(query)) if query else {}
    body = _body_of(content, headers.get("content-type") or "") if content else {}
    if named and (found := _named_calls(body or parameters, naming.dialect if naming else Dialect())):
        return found
    call = Call("rest", None, parameters, body if isinstance(body, dict) else {BODY: body})
    if naming and naming.by:
        call.naming = naming_values(naming.by, call.query, call.body, headers)
        call.variant = variant_of(call.naming)
    return [call], False


def naming_of(dialect: Dialect, template: str, style: Style) -> bool | Naming:
    """How to read the requests of a route that has an operation of this style."""
    by = dialect.named_by.get(template.rstrip("/"), ())
    return Naming(dialect, by, style.startswith("trpc")) if by or style != "rest" else False


def set_aside(call: Call, dialect: Dialect) -> Call:
    """Leave the call only the arguments that its operation reads."""
    if call.query and dialect.ignored_query:
        call.query = {name: value for name, value in call.query.items() if not dialect.ignores(name)}
    for name, (place, _) in call.naming.items() if call.style == "rest" else ():
        (call.query if place == "query" else call.body).pop(name, None)
    return call


def meant_query(query: str, call: Call) -> str:
    """The query without what was set aside, which a write by filter would otherwise take for a filter."""
    if not query or call.style != "rest":
        return query
    return "&".join(part for part in query.split("&") if tree_of_pairs(query_pairs(part)).keys() <= call.query.keys())


def query_pairs(query: str, charset: str = "utf-8") -> list[tuple[str, str]]:
    return parse_qsl(query, keep_blank_values=True, encoding=charset)


def _named_calls(sent: Any, dialect: Dialect) -> tuple[list[Call], bool] | None:
    batch = isinstance(sent, list) and bool(sent)
    documents = sent if batch else [sent]
    is_graphql = all(_is_graphql(each) or _is_persisted(each, dialect) for each in documents)
    if not (is_graphql or all(map(_is_jsonrpc, documents))):
        return None
    if (count := len(documents)) > BATCH:
        raise MalformedRequestError(f"A batch may hold at most {BATCH:,} calls.")
    if not is_graphql:
        return [_jsonrpc_call(each) for each in documents], batch
    return [call for index, each in enumerate(documents) for call in _query_calls(each, index, count, dialect)], batch


def _body_of(content: bytes, content_type: str) -> Any:
    kind, charset = content_type.lower(), charset_of(content_type)
    if kind.startswith("multipart/"):
        try:
            fields, uploads = read_multipart(content, content_type)
        except ValueError as error:
            raise MalformedRequestError(f"The upload cannot be read: {error}.") from error
        return tree_of_pairs([*fields, *((each.name, each.as_argument()) for each in uploads)])
    if charset != "utf-8":
        content = content.decode(charset, "replace").encode("utf-8", "replace")
    # `curl -d` calls its JSON a form.
    if "json" in kind or content.lstrip()[:1] in (b"{", b"["):
        try:
            return _shallow(parse_json(content.removeprefix(b"\xef\xbb\xbf")), content)
        except ValueError as error:
            if holds_json(kind):
                raise MalformedRequestError(f"The request body is not valid JSON: {error}.") from error
    spelled = content.decode("utf-8", "replace")
    if "urlencoded" in kind:
        if len(spelled) > VALUES and sum(map(spelled.count, ("&", "[", "%5B", "%5b"))) >= VALUES:
            raise MalformedRequestError(f"A form may hold at most {VALUES:,} values.")
        return tree_of_pairs(query_pairs(spelled, charset))
    return {"query": spelled} if "graphql" in kind else spelled


def _shallow(value: Any, content: bytes) -> Any:
    if len(content) > VALUES or content.count(b"{") + content.count(b"[") > NESTING:
        level, count = [value], 0
        for _ in range(NESTING):
            inner = [each.values() if type(each) is dict else each for each in level if type(each) in (dict, list)]
            if (count := count + sum(map(len, inner))) > VALUES:
                raise ValueError(f"it holds over {VALUES:,} values")
            level = [member for members in inner for member in members]
        if any(type(each) in (dict, list) for each in level):
            raise ValueError(f"it nests deeper than {NESTING}")
    return value


def _trpc_calls(sent: trpc.Sent, dialect: Dialect) -> tuple[list[Call], bool]:
    batch = trpc.is_batch(sent.query)
    try:
        return [_trpc_call(each, at, dialect) for at, each in enumerate(trpc.singles(sent) if batch else [sent])], batch
    except ValueError as error:
        raise MalformedRequestError(f"The tRPC input is not valid: {error}.") from error


def _trpc_call(sent: trpc.Sent, index: int, dialect: Dialect) -> Call:
    value = _shallow(trpc.input_of(sent), sent.body or b"[" * len(sent.query))
    value = superjson.opened_input(value) if dialect.superjson else value
    is_whole = not (isinstance(value, dict) or value is None or value is ABSENT)
    others = tree_of_pairs(pair for pair in query_pairs(sent.query) if pair[0] != trpc.INPUT)
    wrapping = {"document": index, "types": dialect.superjson, "is_whole": is_whole}
    style: Style = "trpc-superjson" if dialect.superjson else "trpc"
    return Call(
        style, trpc.procedure_of(sent.path), others, {trpc.INPUT: value} if is_whole else value or {}, None, wrapping
    )


def _is_persisted(document: Any, dialect: Dialect) -> bool:
    return bool(dialect.documents or dialect.persisted) and persisted.hash_in(document) is not None


def _query_calls(document: dict[str, Any], index: int, count: int, dialect: Dialect) -> list[Call]:
    """`count` documents came in the request, and this is the one at `index`."""
    digest = persisted.hash_in(document) or ""
    if digest in dialect.persisted:
        naming = {name: ("body", value) for name, value in persisted.naming_members(document).items()}
        variant = dialect.persisted[digest]
        return [Call("persisted", variant, {}, _variables(document), None, {"document": index}, naming=naming)]
    if _is_graphql(document):
        return _graphql_calls(document, index, count)
    if digest not in dialect.documents:
        raise UnknownQueryError(f"the persisted query {digest[:80]}")
    return _graphql_calls(document | {"query": dialect.documents[digest]}, index, count)


def _variables(document: dict[str, Any]) -> dict[str, Any]:
    """Some clients send them as JSON in a string."""
    sent = document.get("variables")
    sent = _body_of(sent.encode("utf-8", "replace"), "application/json") if sent and type(sent) is str else sent
    return sent if isinstance(sent, dict) else {}


def _is_graphql(document: Any) -> bool:
    query = document.get("query") if isinstance(document, dict) else None
    return isinstance(query, str) and _GRAPHQL.match(query[:4096]) is not None


def _is_jsonrpc(document: Any) -> bool:
    if not isinstance(document, dict) or not isinstance(document.get("method"), str):
        return False
    others = document.keys() - {"method", *_PARAMETER_MEMBERS}
    has_parameters = len(others) < len(document) - 1
    return "jsonrpc" in document or (has_parameters and all(map(_BESIDE_PARAMETERS.fullmatch, others)))


def _graphql_calls(document: dict[str, Any], index: int, count: int) -> list[Call]:
    from soundstage._wire import graphql  # Slow to import, and most applications never need it.

    try:
        fields = graphql.root_fields(document["query"], _variables(document), document.get("operationName"), count)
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
            typing=each.typing,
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
