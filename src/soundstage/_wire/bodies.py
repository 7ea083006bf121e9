"""Recorded bodies as values."""

from __future__ import annotations

from typing import Any

from soundstage._captures.exchange import Exchange, Message
from soundstage._json import parse_json
from soundstage._values import ABSENT, UNKNOWN
from soundstage._wire.calls import Call, MalformedRequestError, Naming, calls_in
from soundstage._wire.media import charset_of, declaring_utf8, holds_json, is_stream, prefix_of


def answer_body(message: Message) -> Any:
    """JSON as its value, other text as a string, the rest as bytes. ABSENT for none, UNKNOWN when it was not kept."""
    if not message.body:
        return UNKNOWN if message.body is None else ABSENT
    if (prefix := _possible_prefix(message)) is not None:
        try:
            return parse_json(message.body[len(prefix) :].removeprefix(b"\xef\xbb\xbf"))
        except ValueError:
            if holds_json(message.media_type):
                return message.body
    try:
        return message.body.decode()
    except UnicodeDecodeError:
        return message.body


def answer_status(exchange: Exchange) -> int:
    """0 for none. A browser's export fills a 304 with the cached body, which is what a call with no validator gets."""
    return 200 if exchange.status == 304 and exchange.response.body else exchange.status or 0


def answer_prefix(message: Message) -> str | None:
    """What stands before the answer's JSON. None when it is not JSON."""
    prefix = _possible_prefix(message)
    if prefix and answer_body(message) in (message.body, (message.body or b"").decode("utf-8", "replace")):
        return None
    return None if prefix is None else prefix.decode("utf-8", "replace")


def _possible_prefix(message: Message) -> bytes | None:
    """None when the body cannot be JSON."""
    if not message.body or is_stream(message.media_type):
        return None
    prefix, is_typed = prefix_of(message.body), holds_json(message.media_type)
    opens = message.body[len(prefix) : len(prefix) + 1] in (b"{", b"[")
    return prefix if is_typed or (opens and (prefix or message.media_type != "text/html")) else None


def sent_type(request: Message) -> str:
    """A recorded body is UTF-8 already, whatever it was sent in."""
    declared = request.header("content-type") or request.media_type or ""
    return declared if "urlencoded" in declared or charset_of(declared) == "utf-8" else declaring_utf8(declared)


def recorded_calls(exchange: Exchange, *, named: bool | Naming) -> tuple[list[Call], bool]:
    """No calls when the request was malformed, or its body was not kept."""
    request = exchange.request
    if request.body is None:
        return [], False
    headers = dict(request.headers) if named else {}
    if request.body:
        headers["content-type"] = sent_type(request)
    try:
        return calls_in(exchange.query, headers, request.body, named=named, path=exchange.path)
    except MalformedRequestError:
        return [], False
