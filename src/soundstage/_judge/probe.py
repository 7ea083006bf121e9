"""The calls of a probe, picked out of a recording."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from soundstage._captures.exchange import Exchange
from soundstage._runtime.messages import Reply, Request
from soundstage._wording import counted
from soundstage.errors import SoundstageError

# These describe one connection, not the call.
_HOP_HEADERS = {"host", "content-length", "content-encoding", "accept-encoding", "connection", "proxy-connection"}
# Recordings keep only the name of a credential header. A stand-in takes any value, but may mind its absence.
_ANY_CREDENTIAL = "probe"
_PAGE_OR_ASSET = ("text/html", "text/css", "image/")
_READING_WORDS = re.compile("all_docs|count|filter|find|get|list|paginate|query|search")


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    headers: dict[str, str]
    body: Any

    @classmethod
    def of(cls, reply: Reply) -> Answer:
        """The reply as a client would read it off the wire."""
        return cls(reply.status, {name.lower(): text for name, text in reply.headers.items()}, decoded(reply.content))

    @property
    def owed(self) -> dict[str, Any]:
        """The part that is compared, beside the status."""
        return {"body": self.body, "headers": {name: text for name, text in self.headers.items() if "total" in name}}


@dataclass(frozen=True, slots=True)
class Call:
    ordinal: int
    request: Request
    answer: Answer

    @property
    def target(self) -> str:
        return self.request.path + (f"?{self.request.query}" if self.request.query else "")

    @property
    def writes(self) -> bool:
        """Judged by method and name alone, so that the stand-in has no say in its own score."""
        if self.request.method != "POST":
            return self.request.method in {"PUT", "PATCH", "DELETE"}
        match decoded(self.request.body):
            case {"query": str(document)} if "{" in document:
                return "mutation" in document
            case {"jsonrpc": _, "method": name}:
                return not _READING_WORDS.search(str(name))
        return not _READING_WORDS.search(self.request.path.rstrip("/").rpartition("/")[2])


@dataclass(frozen=True, slots=True)
class Run:
    """One recording of the probe. `skipped` counts the other records, by reason."""

    origin: str
    calls: list[Call]
    skipped: dict[str, int]
    started: float | None
    ended: float | None


def decoded(content: bytes) -> Any:
    """A body as JSON when it is that, whatever its label says, and otherwise as text."""
    text = content.decode("utf-8", "replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def run_of(exchanges: Sequence[Exchange], origins: Collection[str], what: str) -> Run:
    """The API calls to `origins`. A probe that never went there met another copy of the application: its busiest."""
    traffic = Counter(exchange.origin for exchange in exchanges if not _why_no_call(exchange))
    if not traffic:
        raise SoundstageError(
            f"{what} holds no answered API call.",
            "Record it with request and response bodies, for example with `soundstage record`.",
        )
    busiest_first = [origin for origin, _ in traffic.most_common()]
    chosen = [origin for origin in busiest_first if origin in origins] or busiest_first[:1]
    reasons = [_why_no_call(exchange) if exchange.origin in chosen else "other-origin" for exchange in exchanges]
    kept = [exchange for exchange, reason in zip(exchanges, reasons, strict=True) if not reason]
    times = [time for exchange in kept for time in (exchange.started, exchange.ended) if time is not None]
    skipped = dict(Counter(reason for reason in reasons if reason))
    calls = [_call(exchange) for exchange in kept]
    return Run(chosen[0], calls, skipped, min(times, default=None), max(times, default=None))


def check_same_calls(first: Run, second: Run) -> None:
    remedy = "Run the same script twice, each time from the same starting data, or leave out the second run."
    for one, other in zip(first.calls, second.calls, strict=False):
        if _outline(one) != _outline(other):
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


def _outline(call: Call) -> tuple[str, int]:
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
    return header("sec-fetch-dest") not in {None, "empty"} or (header("accept") or "").startswith(_PAGE_OR_ASSET)


def _has_content(exchange: Exchange) -> bool:
    bodiless = exchange.method == "HEAD" or exchange.status in {204, 205, 304}
    return not bodiless and exchange.response.header("content-length") != "0"


def _sends(exchange: Exchange) -> bool:
    return exchange.request.media_type is not None and exchange.request.header("content-length") != "0"


def _call(exchange: Exchange) -> Call:
    sent = {
        name: _ANY_CREDENTIAL if text is None else text
        for name, text in exchange.request.headers
        if name not in _HOP_HEADERS and not name.startswith(":")
    }
    if exchange.request.media_type:
        sent.setdefault("content-type", exchange.request.media_type)
    request = Request(exchange.method, exchange.path, exchange.query, sent, exchange.request.body or b"")
    received = {name: text for name, text in exchange.response.headers if text is not None}
    answer = Answer(exchange.status or 0, received, decoded(exchange.response.body or b""))
    return Call(exchange.ordinal, request, answer)
