"""Headers, parameters and members that have a credential's name and hold anything at all, secret or not.

A bundle that was not scrubbed warns of each. `scan` asks more of a value, since what it finds is replaced.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl

from soundstage._captures.exchange import Exchange, Message
from soundstage._captures.messages import body_text
from soundstage._captures.pointers import child
from soundstage._captures.scrub.embedded import parsed
from soundstage._captures.scrub.rules import name_strength
from soundstage._captures.scrub.text import is_form


def named_places(exchange: Exchange, longest: int) -> Iterator[str]:
    """Spelled as `Secret.where` is. A body of more than `longest` bytes is passed over."""
    yield from (f"request query {name}" for name, value in parse_qsl(exchange.query) if _holds(name, value))
    for side, message in (("request", exchange.request), ("response", exchange.response)):
        yield from (f"{side} header {name}" for name, value in message.headers if _holds(name, value))
        if message.body and len(message.body) <= longest:
            yield from (f"{side} {pointer}" for pointer in _in_body(message))


def _in_body(message: Message) -> Iterator[str]:
    text = body_text(message.body or b"") or ""
    if text.lstrip()[:1] in ("{", "["):
        yield from _in_json(parsed(text))
    elif is_form(text, message.media_type):
        yield from (child("", name) for name, value in parse_qsl(text) if _holds(name, value))


def _in_json(document: Any) -> Iterator[str]:
    stack = [("", document)]
    while stack:
        pointer, value = stack.pop()
        members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        for key, each in members:
            if isinstance(key, str) and _holds(key, each):
                yield child(pointer, key)
            if isinstance(each, dict | list):
                stack.append((child(pointer, key), each))


def _holds(name: str, value: Any) -> bool:
    return (
        name_strength(name) in ("certain", "possible") and value not in (None, "", [], {}) and type(value) is not bool
    )
