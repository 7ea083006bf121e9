"""A Fiddler session as an `Exchange`."""

from __future__ import annotations

from typing import Any

from soundstage._captures.exchange import Exchange, Headers, Message
from soundstage._captures.messages import (
    Headline,
    Skipped,
    assemble,
    has_no_body,
    header_value,
    instant,
    known_status,
    media_type,
    quantity,
    stored_message,
    text_or_none,
)
from soundstage._captures.records import Record, member, objects, retained_bytes, retained_size


def headline(record: Record) -> Headline:
    session = record["reported"]
    started, ended = _timer(session, "ClientBeginRequest"), _timer(session, "ClientDoneResponse")
    return Headline(
        text_or_none(member(session, "request", "method")),
        _url(session),
        known_status(member(session, "response", "status")),
        media_type(header_value(_headers(session, "response"), "content-type")),
        retained_size(record, "/response/body"),
        None if started is None or ended is None else quantity(round((ended - started) * 1000, 3)),
    )


def exchange(record: Record) -> Exchange | Skipped:
    session, line = record["reported"], headline(record)
    if member(session, "request", "http_version") is None and line.url is None:
        return Skipped(record["ordinal"], "request-unavailable")
    request, response = _message(record, "request"), _message(record, "response", bodiless=has_no_body(line))
    return assemble(record["ordinal"], line, request, response, _timer(session, "ClientBeginRequest"))


def _message(record: Record, side: str, *, bodiless: bool = False) -> Message:
    stored = retained_bytes(record, f"/{side}/body")
    return stored_message(_headers(record["reported"], side), stored, chunked=True, bodiless=bodiless)


def _headers(session: Any, side: str) -> Headers:
    return tuple(
        (name.strip().lower(), text_or_none(header.get("value")))
        for header in objects(member(session, side, "headers"))
        if isinstance(name := header.get("name"), str) and name[:1] != ":"
    )


def _url(session: Any) -> str | None:
    """Fiddler writes the whole URL. Other tools write only the path, and leave the rest to the Host header."""
    url = text_or_none(member(session, "request", "url"))
    host = header_value(_headers(session, "request"), "host")
    if not (url and url.startswith("/") and host):
        return url
    # The lowest of the session's bit flags is IsHTTPS.
    secure = str(member(session, "metadata", "attributes", "BitFlags")).endswith(tuple("13579"))
    return f"{'https' if secure or host.endswith(':443') else 'http'}://{host}{url}"


def _timer(session: Any, name: str) -> float | None:
    """A timer that never ran shows the year 1, which is no quantity."""
    for node in objects(member(session, "metadata", "children")):
        if node.get("name") == "SessionTimers":
            return quantity(instant(member(node, "attributes", name)))
    return None
