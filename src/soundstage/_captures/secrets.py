"""Where a recording holds credentials."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote

from soundstage._captures.exchange import Exchange, Message
from soundstage._captures.secrets_rules import is_secret_name, looks_secret
from soundstage._captures.secrets_text import Hit, in_body, in_form, in_header, in_string

__all__ = ["SCAN_BYTES", "Secret", "find_secrets", "is_secret_name", "looks_secret", "unscanned_bodies"]

Side = Literal["request", "response"]
Part = Literal["header", "path", "query", "body"]
SCAN_BYTES = 4 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Secret:
    ordinal: int
    side: Side
    part: Part
    # The header's or the parameter's name, or a JSON pointer into the body. Empty in a path or in plain text.
    pointer: str
    found_by: Literal["name", "shape"]
    value: str = field(repr=False)

    @property
    def where(self) -> str:
        """The place within its record: `request header x-api-key`, `response /user/token`."""
        words = (self.side, self.pointer or "body") if self.part == "body" else (self.side, self.part, self.pointer)
        return " ".join(words).rstrip()

    @property
    def place(self) -> str:
        return f"record {self.ordinal} {self.where}"


def find_secrets(exchanges: Iterable[Exchange]) -> list[Secret]:
    """Every credential in headers, URLs and text bodies of up to SCAN_BYTES, found by name or by shape.

    A header whose value was dropped when the capture was read holds nothing, and is not listed.
    """
    header_hits = functools.cache(lambda name, value: tuple(in_header(name, value)))
    return [
        Secret(exchange.ordinal, side, part, pointer, hit.found_by, hit.value)
        for exchange in exchanges
        for side, part, pointer, hit in _hits(exchange, header_hits)
    ]


def unscanned_bodies(exchanges: Iterable[Exchange]) -> list[tuple[int, Side]]:
    """The ordinal and side of each text body that `find_secrets` passes over for its size."""
    return [
        (exchange.ordinal, side)
        for exchange in exchanges
        for side, message in _sides(exchange)
        if message.body and len(message.body) > SCAN_BYTES and body_text(message.body) is not None
    ]


def body_text(body: bytes) -> str | None:
    """None for a binary body."""
    try:
        return None if b"\0" in body else body.decode()
    except UnicodeDecodeError:
        return None


def _hits(
    exchange: Exchange, header_hits: Callable[[str, str], tuple[Hit, ...]]
) -> Iterator[tuple[Side, Part, str, Hit]]:
    for hit in in_string(unquote(exchange.path)):
        yield "request", "path", "", hit
    if exchange.query:
        for hit in in_form(exchange.query, url=True):
            yield "request", "query", hit.pointer[1:].replace("~1", "/").replace("~0", "~"), hit
    for side, message in _sides(exchange):
        for name, value in message.headers:
            for hit in header_hits(name, value) if value else ():
                yield side, "header", name, hit
        if message.body and len(message.body) <= SCAN_BYTES and (text := body_text(message.body)):
            for hit in in_body(text, message.media_type, answered=side == "response"):
                yield side, "body", hit.pointer, hit


def _sides(exchange: Exchange) -> tuple[tuple[Side, Message], ...]:
    return ("request", exchange.request), ("response", exchange.response)
