"""One live HTTP call, credentials and all, and its form as a HAR entry."""

from __future__ import annotations

import base64
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import metadata
from typing import Any
from urllib.parse import parse_qsl

from soundstage._captures.codings import coding_names, decompress
from soundstage._captures.messages import body_text
from soundstage.errors import SoundstageError

Pairs = list[tuple[str, str]]


@dataclass(slots=True)
class LiveCall:
    method: str
    url: str
    request_headers: Pairs = field(default_factory=list)
    # Either body is None when it could not be kept whole.
    request_body: bytes | None = b""
    # None when no answer came; `failure` then says why.
    status: int | None = None
    response_headers: Pairs = field(default_factory=list)
    response_body: bytes | None = None
    failure: str | None = None
    resource_type: str = "other"
    started: float = field(default_factory=time.time)
    ended: float | None = None
    # False when the request cannot have reached the application.
    connected: bool = True


def header(headers: Pairs, name: str) -> str:
    return next((value for key, value in headers if key.lower() == name), "")


def media_type(headers: Pairs) -> str:
    return header(headers, "content-type").partition(";")[0].strip().lower()


def codings(headers: Pairs) -> list[str]:
    return coding_names(value for name, value in headers if name.lower() == "content-encoding")


def decompressed(body: bytes, headers: Pairs, largest: int) -> bytes | None:
    """None for a coding that cannot be undone, and for more than `largest` bytes."""
    try:
        plain = decompress(body, codings(headers))
    except SoundstageError:  # Past the limit on decompressed size.
        return None
    return None if plain is None or len(plain) > largest else plain


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def har_creator() -> dict[str, str]:
    return {"name": "soundstage", "version": metadata.version("soundstage")}


def har_entry(call: LiveCall) -> dict[str, Any]:
    # Rounded down, so that a call never seems to overlap the one that waited for it.
    elapsed = max(int(((call.ended or call.started) - call.started) * 1e6), 0) / 1000
    request = _message(call.request_headers, call.request_body) | {
        "method": call.method,
        "url": call.url,
        "queryString": _pairs(parse_qsl(call.url.partition("?")[2], keep_blank_values=True)),
    }
    if call.request_body != b"":
        # HAR gives a request no `encoding`; the underscore marks the usual extension.
        request["postData"] = _body(call.request_headers, call.request_body, "_encoding")
    response = _message(call.response_headers, call.response_body) | {
        "status": call.status or 0,
        "statusText": "",
        "redirectURL": header(call.response_headers, "location"),
        "content": _body(call.response_headers, call.response_body, "encoding") | {"size": _size(call.response_body)},
    }
    if call.failure:
        response["_error"] = call.failure
    return {
        "startedDateTime": timestamp(call.started),
        "time": elapsed,
        "request": request,
        "response": response,
        "cache": {},
        "timings": {"send": 0, "wait": elapsed, "receive": 0},
    }


def _message(headers: Pairs, body: bytes | None) -> dict[str, Any]:
    return {"httpVersion": "", "cookies": [], "headers": _pairs(headers), "headersSize": -1, "bodySize": _size(body)}


def _body(headers: Pairs, body: bytes | None, encoding_member: str) -> dict[str, Any]:
    described = {"mimeType": header(headers, "content-type")}
    if body is None:
        return described | {"comment": "The body could not be recorded whole."}
    if (text := body_text(body)) is not None:
        return described | {"text": text}
    return described | {"text": base64.b64encode(body).decode(), encoding_member: "base64"}


def _size(body: bytes | None) -> int:
    return -1 if body is None else len(body)


def _pairs(pairs: Pairs) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in pairs]
