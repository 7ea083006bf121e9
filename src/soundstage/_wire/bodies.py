"""Recorded bodies as values."""

from __future__ import annotations

from typing import Any

import jiter

from soundstage._captures.exchange import Exchange, Message
from soundstage._values import ABSENT, UNKNOWN
from soundstage._wire.calls import Call, MalformedRequestError, calls_in


def answer_body(message: Message) -> Any:
    """JSON as its value, other text as a string, the rest as bytes. ABSENT for none, UNKNOWN when it was not kept."""
    if not message.body:
        return UNKNOWN if message.body is None else ABSENT
    if "json" in (message.media_type or "") or (message.body[:1] in b"{[" and message.media_type != "text/html"):
        try:
            return jiter.from_json(message.body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
        except ValueError:
            if message.media_type == "application/json":
                return message.body
    try:
        return message.body.decode()
    except UnicodeDecodeError:
        return message.body


def recorded_calls(exchange: Exchange, *, named: bool) -> tuple[list[Call], bool]:
    """No calls when the request was malformed, or its body was not kept."""
    request = exchange.request
    if request.body is None:
        return [], False
    headers = {"content-type": request.header("content-type") or request.media_type} if request.body else {}
    try:
        return calls_in(exchange.query, headers, request.body, named=named)
    except MalformedRequestError:
        return [], False
