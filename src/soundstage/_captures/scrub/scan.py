"""Where a recording holds credentials."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from soundstage._captures.exchange import Exchange, Message
from soundstage._captures.messages import body_text
from soundstage._captures.pointers import unescaped
from soundstage._captures.scrub.calls import HEAD, Purpose, purpose_of
from soundstage._captures.scrub.rules import is_secret_name, looks_secret
from soundstage._captures.scrub.text import Hit, in_body, in_form, in_header, in_path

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
    scan = _Scan()
    return [
        Secret(exchange.ordinal, side, part, pointer, hit.found_by, hit.value)
        for exchange in exchanges
        for side, part, pointer, hit in scan.hits(exchange)
    ]


def unscanned_bodies(exchanges: Iterable[Exchange]) -> list[tuple[int, Side]]:
    """The ordinal and side of each text body that `find_secrets` passes over for its size."""
    return [
        (exchange.ordinal, side)
        for exchange in exchanges
        for side, message in _sides(exchange)
        if message.body and len(message.body) > SCAN_BYTES and body_text(message.body) is not None
    ]


class _Scan:
    """A recording repeats most of its headers, URLs and bodies, so each is searched once."""

    def __init__(self) -> None:
        self._in_url = functools.cache(_in_url)
        self._in_header = functools.cache(_in_header)
        self._in_body = functools.cache(_in_body)
        self._purpose = functools.cache(_purpose)

    def hits(self, exchange: Exchange) -> Iterator[tuple[Side, Part, str, Hit]]:
        yield from self._in_url(exchange.path, exchange.query)
        for side, message in _sides(exchange):
            for hits in filter(None, map(self._in_header, message.headers)):
                yield from ((side, "header", name, hit) for name, hit in hits)
            if message.body and len(message.body) <= SCAN_BYTES:
                purpose = self._purpose(exchange.path, exchange.request.body) if side == "response" else None
                for hit in self._in_body(message.body, message.media_type, side == "response", purpose):
                    yield side, "body", hit.pointer, hit


def _in_url(path: str, query: str) -> list[tuple[Side, Part, str, Hit]]:
    found: list[tuple[Side, Part, str, Hit]] = [("request", "path", "", hit) for hit in in_path(path)]
    for hit in in_form(query, url=True) if query else ():
        found.append(("request", "query", unescaped(hit.pointer[1:]), hit))
    return found


def _in_header(header: tuple[str, str | None]) -> list[tuple[str, Hit]]:
    name, value = header
    return [(name, hit) for hit in in_header(name, value)] if value else []


def _in_body(body: bytes, media_type: str | None, answered: bool, purpose: Purpose) -> list[Hit]:
    return list(in_body(text, media_type, answered=answered, purpose=purpose)) if (text := body_text(body)) else []


def _purpose(path: str, sent: bytes | None) -> Purpose:
    return purpose_of(path, (sent or b"")[:HEAD].decode(errors="replace"))


def _sides(exchange: Exchange) -> tuple[tuple[Side, Message], ...]:
    return ("request", exchange.request), ("response", exchange.response)
