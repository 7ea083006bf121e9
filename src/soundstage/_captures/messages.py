"""The steps from a record to an `Exchange` that every format shares."""

from __future__ import annotations

import contextlib
import functools
import json
import math
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from soundstage._captures.codings import GZIP_MAGIC, ZSTD_MAGIC, coding_names, dechunk, decompress
from soundstage._captures.credentials import CREDENTIAL_HEADERS
from soundstage._captures.exchange import Exchange, Headers, Message
from soundstage._captures.urls import split_url

_TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]+"

# Some clients log a method as their caller spelled it, and send it in capitals.
_METHODS = {name.lower(): name for name in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")}
_BODILESS_STATUSES = (101, 204, 205, 304)
_MEDIA_TYPE = re.compile(rf"\s*({_TOKEN}/{_TOKEN})\s*(?:;|\Z)")
_CHARSET = re.compile(r';\s*charset="?([\w.:-]{1,40})', re.IGNORECASE | re.ASCII)
_TEXT_TYPE = re.compile(r"^text/|json|[/+-](?:xml|yaml|graphql|javascript|urlencoded)$")
# Other headers by which a client says who it is. A CSRF token does not: anonymous sessions have one too.
_CALLER_HEADER = re.compile(r"api[-_]?key|(?:^|[-_])auth(?:$|[-_]|orization)|(?<!srf[-_])(?<!srf)token$")


class Skipped(NamedTuple):
    """A record that holds no HTTP request line."""

    ordinal: int
    reason: Literal["request-unavailable", "method-unavailable", "url-redacted", "url-unparseable"]


class Headline(NamedTuple):
    """What a table or a preview shows of a record. Any part may be unknown."""

    method: str | None = None
    url: str | None = None
    status: int | None = None
    media_type: str | None = None
    size: int | None = None
    milliseconds: float | None = None


def assemble(
    ordinal: int,
    line: Headline,
    request: Message,
    response: Message,
    started: float | None,
    *,
    sent_cookies: bool = False,
) -> Exchange | Skipped:
    if line.url is None:
        return Skipped(ordinal, "url-redacted")
    if not (url := split_url(line.url)):
        return Skipped(ordinal, "url-unparseable")
    if not line.method:
        return Skipped(ordinal, "method-unavailable")
    ended = None if started is None or line.milliseconds is None else started + line.milliseconds / 1000
    caller = sent_cookies or any(_names_caller(name) for name, value in request.headers if value != "")
    method = _METHODS.get(line.method.lower(), line.method)
    return Exchange(ordinal, method, *url, request, line.status, response, started, ended, int(caller))


def stored_message(headers: Headers, stored: bytes | None, *, chunked: bool, bodiless: bool) -> Message:
    """A message from its body as it crossed the wire. `chunked` is whether the recorder leaves chunking in place."""
    content_type = header_value(headers, "content-type")
    body = b"" if bodiless and not stored else stored if stored is None else _decoded(headers, stored, chunked)
    return Message(headers, media_type(content_type), as_utf8(body, content_type))


def has_no_body(line: Headline) -> bool:
    """Whether HTTP gives this answer no body, whatever its headers declare."""
    return line.status is not None and (line.method in ("HEAD", "head") or line.status in _BODILESS_STATUSES)


def declared_length(headers: Headers) -> int | None:
    text = (header_value(headers, "content-length") or "").strip()
    return int(text) if text.isascii() and text.isdigit() and len(text) < 20 else None


def closes(body: bytes) -> bool:
    """A declared size goes stale when a capture is edited or its text is re-encoded. JSON that closes was not cut."""
    try:
        return isinstance(json.loads(body), dict | list | str)
    except (ValueError, RecursionError):
        return False


def header_value(headers: Headers, name: str) -> str | None:
    for key, value in headers:
        if key == name:
            return value
    return None


def media_type(content_type: object) -> str | None:
    return _media_type(content_type) if isinstance(content_type, str) else None


def body_text(body: bytes) -> str | None:
    """None for a binary body."""
    try:
        return None if b"\0" in body else body.decode()
    except UnicodeDecodeError:
        return None


def is_text(kind: str | None) -> bool:
    return bool(kind and _TEXT_TYPE.search(kind))


def as_utf8(body: bytes | None, content_type: str | None) -> bytes | None:
    """Text in the encoding that its mark or its type declares, as UTF-8 with no mark. Anything else as it is."""
    if not body or not content_type or not is_text(media_type(content_type)):
        return body
    declared, marked = _CHARSET.search(content_type), json.detect_encoding(body)
    # Servers label UTF-8 as Latin-1 far more often than real Latin-1 happens to be valid UTF-8.
    for encoding in (marked, declared[1]) if declared else (marked,):
        with contextlib.suppress(ValueError, LookupError):
            return body.decode(encoding).encode()
    return body


def known_status(status: object) -> int | None:
    """Producers write 0 or -1 for a request that got no answer, and a few write digits as text."""
    if isinstance(status, str) and re.fullmatch("[0-9]{3}", status):
        status = int(status)
    return status if type(status) is int and 100 <= status <= 999 else None


def quantity(value: object) -> float | None:
    """A time or a duration, unless it is a producer's way of saying that there is none."""
    return float(value) if isinstance(value, int | float) and value is not True and 0 <= value < math.inf else None


def instant(text: object) -> float | None:
    """Seconds since the epoch. A time with no zone is taken as UTC, so that every machine reads it alike."""
    try:
        moment = datetime.fromisoformat(text) if isinstance(text, str) else None
    except ValueError:
        return None
    return None if moment is None else moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def text_or_none(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _decoded(headers: Headers, stored: bytes, chunked: bool) -> bytes | None:
    transfer = coding_names(_values(headers, "transfer-encoding"))
    codings = coding_names(_values(headers, "content-encoding")) + [name for name in transfer if name != "chunked"]
    # Tools that undo chunking often leave its header behind, so a body with no chunks is taken as it is.
    if chunked and "chunked" in transfer and (chunks := dechunk(stored)):
        return None if chunks.trailers_at is None else decompress(chunks.body, codings)
    short = not transfer and len(stored) < (declared_length(headers) or 0)
    body = decompress(stored, codings)
    if body is None and not stored.startswith((GZIP_MAGIC, ZSTD_MAGIC)) and closes(stored):
        # Likewise the header of a coding that was undone.
        return stored
    return None if body is None or (short and not closes(body)) else body


def _values(headers: Headers, name: str) -> Iterable[str]:
    # A value that was withheld is an unknown coding, not an absent one.
    return ("unknown" if value is None else value for key, value in headers if key == name)


@functools.lru_cache(maxsize=512)
def _media_type(content_type: str) -> str | None:
    match = _MEDIA_TYPE.match(content_type)
    return match[1].lower() if match else None


@functools.lru_cache(maxsize=512)
def _names_caller(name: str) -> bool:
    return name in CREDENTIAL_HEADERS or bool(_CALLER_HEADER.search(name))
