"""JSON, whole or inside other text: a string, a line of a stream, a part of a form, a page's attribute or script."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

_START = re.compile(r'\{\s{0,64}"')
_ESCAPED = re.compile(r'\{(?:&quot;|&#0?34;|&#x22;|\\u0022)[^"<>]*')
_DECODER = json.JSONDecoder()
# Each failure costs a pass over the text.
_MOST_FAILURES = 32


def parsed(text: str) -> Any:
    """None if `text` is not JSON."""
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError, msgspec.DecodeError):
        try:
            return json.loads(text.lstrip("\ufeff"))
        except (ValueError, RecursionError):
            return None


def objects_in(text: str) -> Iterator[Any]:
    yield from _objects(text)
    for escaped in _ESCAPED.findall(text):
        yield from _objects(html.unescape(escaped).replace("\\u0022", '"'))


def _objects(text: str) -> Iterator[Any]:
    at = failures = 0
    while failures < _MOST_FAILURES and (start := _START.search(text, at)):
        try:
            found, at = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            at, failures = start.end(), failures + 1
        else:
            yield found
