"""An HTTP flow of any version as an `Exchange`."""

from __future__ import annotations

from typing import Any

from soundstage._captures.exchange import Exchange, Headers, Message
from soundstage._captures.messages import (
    Headline,
    Skipped,
    assemble,
    has_no_body,
    header_value,
    known_status,
    media_type,
    quantity,
    stored_message,
    text_or_none,
)
from soundstage._captures.records import Record, member, retained_bytes, retained_size

_DEFAULT_PORTS = (("http", 80), ("https", 443))


def headline(record: Record) -> Headline:
    flow = record["reported"]
    request, response = member(flow, "request"), member(flow, "response")
    started, ended = quantity(member(request, "timestamp_start")), quantity(member(response, "timestamp_end"))
    return Headline(
        text_or_none(member(request, "method")),
        _url(record),
        # Before 0.15 the status was `code`.
        known_status(member(response, "status_code") or member(response, "code")),
        media_type(header_value(_headers(record, "response"), "content-type")),
        retained_size(record, _body_pointer(record, "response")),
        None if started is None or ended is None else quantity(round((ended - started) * 1000, 3)),
    )


def exchange(record: Record) -> Exchange | Skipped:
    flow, line = record["reported"], headline(record)
    # A DNS flow has a request too, but no method in it.
    if not isinstance(request := member(flow, "request"), dict) or "method" not in request:
        return Skipped(record["ordinal"], "request-unavailable")
    response = _message(record, "response", bodiless=has_no_body(line))
    return assemble(
        record["ordinal"], line, _message(record, "request"), response, quantity(request.get("timestamp_start"))
    )


def _message(record: Record, side: str, *, bodiless: bool = False) -> Message:
    stored = retained_bytes(record, _body_pointer(record, side))
    return stored_message(_headers(record, side), stored, chunked=False, bodiless=bodiless)


def _body_pointer(record: Record, side: str) -> str:
    """Versions 0.13 to 0.15 call it `body`."""
    message = member(record["reported"], side)
    return f"/{side}/body" if isinstance(message, dict) and "body" in message else f"/{side}/content"


def _headers(record: Record, side: str) -> Headers:
    listed = member(record["reported"], side, "headers")
    return tuple(
        (header[0].lower(), _text(record, header[1], f"/{side}/headers/{index}/1"))
        for index, header in enumerate(listed if isinstance(listed, list) else ())
        if isinstance(header, list) and len(header) == 2 and isinstance(header[0], str) and header[0][:1] != ":"
    )


def _url(record: Record) -> str | None:
    """The URL that the client meant, as mitmproxy's own HAR export gives it: the Host header wins over the address."""
    request = member(record["reported"], "request")
    scheme, host, port = (member(request, name) for name in ("scheme", "host", "port"))
    path = _text(record, member(request, "path"), "/request/path")
    if path is None or not isinstance(scheme, str) or not isinstance(host, str):
        return None
    address = f"[{host}]" if ":" in host and "[" not in host else host
    if isinstance(port, int) and (scheme, port) not in _DEFAULT_PORTS:
        address += f":{port}"
    authority = text_or_none(request.get("authority")) or header_value(_headers(record, "request"), "host") or address
    if request.get("method") == "CONNECT" and not path:
        return authority
    return f"{scheme}://{authority}{path}" if path[:1] in ("/", "?", "") else path


def _text(record: Record, shown: Any, pointer: str) -> str | None:
    """Bytes that are not UTF-8 are only in the sidecar. HTTP's historical reading of them is Latin-1."""
    if isinstance(shown, str):
        return shown
    stored = retained_bytes(record, pointer)
    return None if stored is None else stored.decode("latin-1")
