"""The capture that is being extended, with the credentials that reading it as Evidence would drop."""

from __future__ import annotations

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from soundstage._captures.credentials import clean_header
from soundstage._captures.exchange import Exchange, Message
from soundstage._captures.exchanges import exchanges_of
from soundstage._captures.live_calls import LiveCall, Pairs, media_type
from soundstage._captures.records import member, objects
from soundstage._captures.scrub.loading import load
from soundstage._captures.sources import open_evidence

# The `comment` of each HAR entry that exploring added.
EXPLORED = "Fetched by soundstage record --explore."


@dataclass(slots=True)
class Capture:
    # The HAR document's `log`.
    log: dict[str, Any]
    # Their ordinals are places in the log's entries. Explored calls are added at the end.
    exchanges: list[Exchange]
    # Whether `log` holds all that the file does.
    whole: bool

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Capture:
        loaded = load(path)
        with tempfile.TemporaryDirectory() as folder:
            if loaded.notes:  # Another format, whose records are not the entries of its HAR copy one for one.
                path = Path(folder, "capture.har")
                path.write_text(json.dumps(loaded.har))
            exchanges = exchanges_of(open_evidence(path))
        if all(each.started is not None for each in exchanges):
            exchanges.sort(key=lambda each: each.started or 0)
        return cls(loaded.har["log"], exchanges, whole=not loaded.notes)

    @property
    def ended(self) -> float:
        return max((each.ended or each.started or 0 for each in self.exchanges), default=0)

    def sent_headers(self, exchange: Exchange) -> Pairs:
        return self._headers(exchange, "request")

    def answered_headers(self, exchange: Exchange) -> Pairs:
        return self._headers(exchange, "response")

    def _headers(self, exchange: Exchange, side: str) -> Pairs:
        listed = member(self.log["entries"][exchange.ordinal], side, "headers")
        pairs = [(each.get("name"), each.get("value")) for each in objects(listed)]
        return [(name.lower(), value) for name, value in pairs if isinstance(name, str) and isinstance(value, str)]

    def is_users_own(self, exchange: Exchange) -> bool:
        return bool(member(self.log["entries"][exchange.ordinal], "comment") != EXPLORED)

    def add(self, entry: dict[str, Any], exchange: Exchange) -> None:
        self.log["entries"].append(entry)
        self.exchanges.append(exchange)


def exchange_of(call: LiveCall, origin: str, ordinal: int, caller: int) -> Exchange:
    path, _, query = call.url.removeprefix(origin).partition("?")
    request = _message(call.request_headers, call.request_body)
    response = _message(call.response_headers, call.response_body)
    return Exchange(
        ordinal, call.method, origin, path, query, request, call.status, response, call.started, call.ended, caller
    )


def _message(headers: Pairs, body: bytes | None) -> Message:
    return Message(
        tuple((name, clean_header(name, value)) for name, value in headers), media_type(headers) or None, body
    )
