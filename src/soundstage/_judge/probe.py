"""The API calls of a recording, as the judge sends and compares them."""

from __future__ import annotations

import contextlib
import functools
import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import jiter

from soundstage._captures.callers import Caller
from soundstage._captures.exchange import Exchange
from soundstage._runtime.messages import Reply, Request
from soundstage._wire.bodies import answer_status, sent_type
from soundstage._wire.media import prefix_of
from soundstage._wording import counted
from soundstage.errors import SoundstageError

# These describe one connection, not the call.
_HOP_HEADERS = {"host", "content-length", "content-encoding", "accept-encoding", "connection", "proxy-connection"}
# For a credential header that no known caller accounts for. A stand-in may mind its absence.
_ANY_CREDENTIAL = "probe"
_CODE_OR_FONT = re.compile(r"\.(?:m?js|wasm|woff2?|[ot]tf)$")
_PAGE_OR_ASSET = ("text/html", "text/css", "image/")
_READING_WORD = re.compile(r"(?<![a-z])(?:all_docs|count|filter|find|get|list|paginate|query|search)(?![a-z])")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_GRAPHQL_MEMBERS = {"query", "variables", "operationName", "extensions", "id"}
_GRAPHQL = re.compile(r"\s*(?:#.*\n\s*)*(?:\{|(?:query|mutation|subscription|fragment)\b)")
_MUTATION = re.compile(r"(?:^|\})\s*mutation\b", re.MULTILINE)


@dataclass(frozen=True)
class Answer:
    status: int
    # Names are lower case.
    headers: dict[str, str]
    content: bytes

    @classmethod
    def of(cls, reply: Reply) -> Answer:
        """The reply as a client would read it off the wire."""
        return cls(reply.status, {name.lower(): text for name, text in reply.headers.items()}, reply.content)

    @functools.cached_property
    def body(self) -> Any:
        return decoded(self.content)

    @property
    def totals(self) -> dict[str, str]:
        return {name: text for name, text in self.headers.items() if "total" in name}

    @property
    def owed(self) -> dict[str, Any]:
        """The part that decides the verdict, beside the status."""
        return {"body": self.body, "headers": self.totals}

    @property
    def failed(self) -> bool:
        """GraphQL and JSON-RPC report an error under status 200."""
        if self.status >= 400 or not self.status:
            return True
        body = self.body if b'"error' in self.content else None
        return isinstance(body, dict) and bool(body.get("errors") or body.get("error"))


@dataclass(frozen=True, slots=True)
class ProbeCall:
    ordinal: int
    request: Request
    answer: Answer
    # The headers that hold a credential.
    signed: Collection[str] = ()
    started: float | None = None
    ended: float | None = None

    @property
    def target(self) -> str:
        return self.request.target

    @property
    def writes(self) -> bool:
        """Judged by method and name alone, so that the stand-in has no say in its own score."""
        if self.request.method != "POST":
            return self.request.method in {"PUT", "PATCH", "DELETE"}
        body = decoded(self.request.body)
        documents = body if isinstance(body, list) and body else [body]
        return self.answer.status == 201 or any(_writes(self.request.path, each) for each in documents)


@dataclass(frozen=True, slots=True)
class Calls:
    """The API calls of one recording. `skipped` counts the other records, by reason."""

    origin: str
    calls: list[ProbeCall]
    skipped: dict[str, int]


def decoded(content: bytes) -> Any:
    """A body as JSON when it is that, whatever its label says, and otherwise as text."""
    with contextlib.suppress(ValueError):
        return jiter.from_json(content)  # Quicker, and stricter.
    text = content.decode("utf-8", "replace")
    try:
        return json.loads(text[len(prefix_of(content)) :]) if text else text
    except (ValueError, RecursionError):
        return text


def is_graphql(body: Any) -> bool:
    if not isinstance(body, dict) or not isinstance(body.get("query"), str):
        return False
    return body.keys() <= _GRAPHQL_MEMBERS and "{" in body["query"] and bool(_GRAPHQL.match(body["query"]))


def called_name(path: str, body: Any) -> str:
    """The method of an RPC, or else the last segment of the path."""
    is_rpc = isinstance(body, dict) and "method" in body and ("jsonrpc" in body or "params" in body)
    return str(body["method"]) if is_rpc else path.rstrip("/").rpartition("/")[2]


def _writes(path: str, body: Any) -> bool:
    if is_graphql(body):
        return bool(_MUTATION.search(body["query"]))
    return not _READING_WORD.search(_WORD_START.sub(" ", called_name(path, body)).lower())


def api_calls(exchanges: Sequence[Exchange], origins: Collection[str], callers: Sequence[Caller]) -> Calls:
    """The API calls to `origins`. If there are none, the busiest origin is another copy of the application."""
    reasons = [_why_no_call(exchange) for exchange in exchanges]
    traffic = Counter(exchange.origin for exchange, reason in zip(exchanges, reasons, strict=True) if not reason)
    busiest_first = [origin for origin, _ in traffic.most_common()]
    chosen = [origin for origin in busiest_first if origin in origins] or busiest_first[:1]
    reasons = [why if each.origin in chosen else "other-origin" for each, why in zip(exchanges, reasons, strict=True)]
    calls = [call_of(exchange, callers) for exchange, reason in zip(exchanges, reasons, strict=True) if not reason]
    return Calls(chosen[0] if chosen else "", calls, dict(Counter(filter(None, reasons))))


def check_same_calls(first: Calls, second: Calls) -> None:
    remedy = "Run the same script twice, each time from the same starting data, or leave out the second run."
    for one, other in zip(first.calls, second.calls, strict=False):
        if outline(one) != outline(other):
            raise SoundstageError(
                f"The two runs of the probe part ways: record {one.ordinal} of the first is {one.request.method} "
                f"{one.request.path!r}, and record {other.ordinal} of the second is {other.request.method} "
                f"{other.request.path!r}.",
                remedy,
            )
    if len(first.calls) != len(second.calls):
        raise SoundstageError(
            f"The two runs of the probe differ in length: {counted(len(first.calls), 'call')} and {len(second.calls)}.",
            remedy,
        )


def outline(call: ProbeCall) -> tuple[str, int]:
    return call.request.method, call.request.path.count("/")


def _why_no_call(exchange: Exchange) -> str | None:
    header = exchange.request.header
    if not exchange.status or exchange.status < 200:
        return "unanswered"
    if exchange.method == "OPTIONS" and header("access-control-request-method"):
        return "preflight"
    if _is_page_or_asset(exchange):
        return "page-or-asset"
    # Recorders differ on whether a body that is not there is empty or missing.
    answer_is_missing = exchange.response.body is None and _has_content(exchange)
    return "body-not-recorded" if answer_is_missing or (exchange.request.body is None and _sends(exchange)) else None


def _is_page_or_asset(exchange: Exchange) -> bool:
    if exchange.method != "GET" or "json" in (exchange.response.media_type or ""):
        return False
    header = exchange.request.header
    if header("sec-fetch-dest") is None and header("referer") and _CODE_OR_FONT.search(exchange.path):
        return True  # A browser asks for these with any type, and not every recorder sees their destination.
    return header("sec-fetch-dest") not in {None, "empty"} or (header("accept") or "").startswith(_PAGE_OR_ASSET)


def _has_content(exchange: Exchange) -> bool:
    bodiless = exchange.method == "HEAD" or exchange.status in {204, 205, 304}
    return not bodiless and exchange.response.header("content-length") != "0"


def _sends(exchange: Exchange) -> bool:
    return exchange.request.media_type is not None and exchange.request.header("content-length") != "0"


def call_of(exchange: Exchange, callers: Sequence[Caller]) -> ProbeCall:
    """The request is signed as its recorded caller."""
    caller = callers[min(exchange.caller, len(callers)) - 1] if exchange.caller and callers else None
    credentials = caller.headers if caller else {}
    signed = [name for name, text in exchange.request.headers if text is None]
    sent = {
        name: credentials.get(name, _ANY_CREDENTIAL) if text is None else text
        for name, text in exchange.request.headers
        if name not in _HOP_HEADERS and name[:1] != ":"
    }
    if (status := answer_status(exchange)) != exchange.status:
        sent = {name: text for name, text in sent.items() if name not in ("if-none-match", "if-modified-since")}
    if kind := sent_type(exchange.request):
        sent["content-type"] = kind
    body = exchange.request.body or b""
    request = Request(exchange.method, exchange.path, exchange.query, sent, body, caller.name if caller else None)
    received = {name: text for name, text in exchange.response.headers if text is not None}
    answer = Answer(status, received, exchange.response.body or b"")
    return ProbeCall(exchange.ordinal, request, answer, signed, exchange.started, exchange.ended)
