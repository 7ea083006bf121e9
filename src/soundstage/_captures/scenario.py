"""The Evidence of a browser scenario as `Exchange`s: one for each network transaction, in request order."""

from __future__ import annotations

import binascii
from collections.abc import Iterator
from typing import Any

from soundstage._captures.exchange import Exchange, Headers, Message
from soundstage._captures.messages import (
    Headline,
    Skipped,
    as_utf8,
    assemble,
    header_value,
    instant,
    known_status,
    media_type,
    quantity,
    text_or_none,
)
from soundstage._captures.records import member, objects
from soundstage._evidence.envelope import Evidence
from soundstage.errors import SoundstageError

OPERATION = "capture_browser_scenario"
MARKER_START = "[REDACTED"

# A transaction's events, by kind; its two `network-content` events are under "request-content" and "response-content".
_Transaction = dict[str, dict[str, Any]]


def scenario_exchanges(evidence: Evidence) -> Iterator[Exchange | Skipped]:
    events = _events(evidence)
    if not any(event.get("kind") == "network-content" for event in events):
        raise SoundstageError(
            "This browser scenario kept no headers or bodies, so there is no API in it to read.",
            'Run it again with "capture": {"network": {"request_body": true, "response_body": true, '
            '"header_values": true}}.',
            "unsupported_target",
        )
    for ordinal, transaction in enumerate(_transactions(events)):
        yield _exchange(ordinal, transaction)


def content_messages(evidence: Evidence) -> Iterator[tuple[int, str, Message]]:
    """Each retained request and response as (index in `events.items`, phase, message), joined to a call or not."""
    for index, event in enumerate(_events(evidence)):
        if event.get("kind") == "network-content":
            yield index, str(event.get("phase")), _message(event, {})


def request_urls(evidence: Evidence) -> Iterator[tuple[int, str]]:
    """Each transaction's URL, once, with the index of the first event that has it."""
    seen = set()
    for index, event in enumerate(_events(evidence)):
        key, url = text_or_none(event.get("transaction_id")), text_or_none(member(event, "url", "url"))
        if key and url and key not in seen:
            seen.add(key)
            yield index, url


def _events(evidence: Evidence) -> list[dict[str, Any]]:
    return objects(member(evidence, "normalized_result", "events", "items"))


def _transactions(events: list[dict[str, Any]]) -> list[_Transaction]:
    joined: dict[str, _Transaction] = {}
    for event in events:
        if key := text_or_none(event.get("transaction_id")):
            kind = f"{event.get('phase')}-content" if event.get("kind") == "network-content" else str(event.get("kind"))
            joined.setdefault(key, {}).setdefault(kind, event)
    return list(joined.values())


def _exchange(ordinal: int, events: _Transaction) -> Exchange | Skipped:
    if "request" not in events:
        return Skipped(ordinal, "request-unavailable")
    request, response, end = events["request"], events.get("response", {}), events.get("request-finished", {})
    url = text_or_none(member(request, "url", "url"))
    line = Headline(
        text_or_none(request.get("method")),
        None if url is None or MARKER_START in url else url,
        known_status(response.get("status")),
        milliseconds=quantity(end.get("elapsed_ms")),
    )
    sent = _message(events.get("request-content", {}), request)
    if sent.body is None and line.method in ("GET", "HEAD"):
        sent = Message(sent.headers, sent.media_type)
    answer = _message(events.get("response-content", {}), response)
    if answer.body is None and line.status in (204, 205, 304):
        answer = Message(answer.headers, answer.media_type)
    return assemble(ordinal, line, sent, answer, instant(end.get("started_at") or request.get("observed_at")))


def _message(content: dict[str, Any], metadata: dict[str, Any]) -> Message:
    headers = _headers(content, metadata)
    content_type = header_value(headers, "content-type") or text_or_none(member(content, "body", "media_type"))
    return Message(headers, media_type(content_type), as_utf8(_body(content.get("body")), content_type))


def _headers(content: dict[str, Any], metadata: dict[str, Any]) -> Headers:
    if items := objects(member(content, "headers", "items")):
        return tuple((str(item.get("name")).lower(), text_or_none(item.get("value"))) for item in items)
    names = metadata.get("header_names")
    return tuple((str(name).lower(), None) for name in names) if isinstance(names, list) else ()


def _body(body: object) -> bytes | None:
    if member(body, "state") != "captured":
        return None
    try:
        if member(body, "encoding") == "utf-8":
            return str(member(body, "text")).encode(errors="replace")
        return binascii.a2b_base64(member(body, "content"))
    except (ValueError, TypeError):
        return None
