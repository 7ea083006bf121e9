"""Every piece of captured text in a HAR document, decoded, with a way to write it back.

The walk does not rely on the schema: producers put headers in maps and pairs, and keep URLs and messages in members
of their own, and a secret in any of those must be reached too.
"""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from soundstage._captures.codings import GZIP_MAGIC, ZSTD_MAGIC, coding_names, decompress
from soundstage._captures.credentials import CREDENTIAL_HEADERS
from soundstage._captures.messages import as_utf8, body_text, media_type
from soundstage._captures.records import objects
from soundstage._captures.scrub.calls import Purpose, purpose_of

Kind = Literal["url", "header", "cookie", "query", "form", "body", "other"]

_LISTS: dict[str, Kind] = {
    **dict.fromkeys(("headers", "trailers", "_trailers"), "header"),
    "cookies": "cookie",
    "queryString": "query",
    "params": "form",
}
_STRUCTURAL = frozenset({"method", "httpVersion", "startedDateTime", "encoding", "_encoding", "version"})
_BINARY_FRAME = 2


@dataclass(frozen=True, slots=True)
class Field:
    # "request", "response", or empty for the rest of the document.
    side: str
    kind: Kind
    name: str
    # A binary body's bytes are here as surrogate escapes.
    text: str
    write: Callable[[str], None]
    media_type: str | None = None
    binary: bool = False
    # Of the call, if this is the body of its answer.
    purpose: Purpose = None
    # Whether the document holds it in base64.
    encoded: bool = False

    @property
    def identity(self) -> tuple[object, ...]:
        """Fields that agree in this hold the same secrets. Most headers, and many bodies, repeat."""
        return self.side, self.kind, self.name, self.text, self.media_type, self.binary, self.purpose, self.encoded

    @property
    def is_transport(self) -> bool:
        """Whether Evidence withholds it in any case."""
        return self.kind == "cookie" or (self.kind == "header" and self.name.lower() in CREDENTIAL_HEADERS)

    @property
    def where(self) -> str:
        words = (self.side, self.name) if self.kind == "other" else (self.side, self.kind, self.name)
        return " ".join(filter(None, words))


def loose_field(side: str, kind: Kind, name: str, text: str, media_type: str | None = None) -> Field:
    """One that stands in no document."""
    return Field(side, kind, name, text, lambda _: None, media_type)


def fields_of(part: Any, side: str = "", kind: Kind = "other", name: str = "") -> Iterator[Field]:
    """`part` is an entry, or anything else in the document."""
    if isinstance(part, list):
        is_pair = kind != "other" and len(part) == 2 and isinstance(part[0], str) and not name
        for index in range(len(part)):
            yield from _member(part, index, side, kind, part[0] if is_pair and index else name)
    elif isinstance(part, dict):
        label = part.get("name", part.get("key"))
        for key in list(part):
            if isinstance(label, str) and kind != "other":
                if key in ("value", "values"):
                    yield from _member(part, key, side, kind, label)
                else:
                    yield from _member(part, key, side, "other", f"{kind} {key}")
            else:
                yield from _plain_member(part, key, side, kind)


def _plain_member(part: dict[str, Any], key: str, side: str, kind: Kind) -> Iterator[Field]:
    value = part[key]
    if kind != "other":
        yield from _member(part, key, side, kind, key)
    elif key in ("request", "response"):
        purpose = _purpose(part.get("request")) if key == "response" else None
        for field in _member(part, key, key, "other", ""):
            yield replace(field, purpose=purpose) if purpose and field.kind == "body" else field
    elif key in _LISTS:
        yield from _member(part, key, side, _LISTS[key], "")
    elif key in ("postData", "content") and isinstance(value, dict):
        yield from _body(value, part, side)
    elif key == "data" and part.get("opcode") == _BINARY_FRAME and isinstance(value, str):
        yield _encoded(part, key, {}, "WebSocket", None)
    elif key == "data" and "opcode" in part:
        yield from _member(part, key, "WebSocket", "body", "")
    elif key in ("url", "redirectURL"):
        yield from _member(part, key, side, "url", "")
    elif key not in _STRUCTURAL:
        yield from _member(part, key, side, "other", key)


def _purpose(request: Any) -> Purpose:
    if not isinstance(request, dict):
        return None
    body = request.get("postData")
    sent = (field.text for field in _body(body, request, "request")) if isinstance(body, dict) else iter(())
    return purpose_of(str(request.get("url")).partition("?")[0], next(sent, ""))


def _member(parent: Any, key: str | int, side: str, kind: Kind, name: str) -> Iterator[Field]:
    value = parent[key]
    if type(value) is int and kind in ("header", "cookie", "query", "form"):
        value = str(value)
    if not isinstance(value, str):
        yield from fields_of(value, side, kind, name)
    elif value:
        yield Field(side, kind, name, value, partial(parent.__setitem__, key))


def _body(body: dict[str, Any], message: dict[str, Any], side: str) -> Iterator[Field]:
    content_type = body.get("mimeType") if media_type(body.get("mimeType")) else _header(message, "content-type")
    text, encoding = body.get("text"), str(body.get("encoding") or body.get("_encoding") or "").lower()
    if isinstance(text, str) and text and encoding == "base64":
        yield _encoded(body, "text", message, side, content_type)
    elif isinstance(text, str) and text:
        # Producers force binary bodies into text, too.
        binary = "\0" in text or "\ufffd" in text or encoding not in ("", "none", "identity", "utf-8", "utf8")
        yield Field(side, "body", "", text, partial(_write_text, body), media_type(content_type), binary)
    for key in list(body):
        if key != "text" or not isinstance(text, str):
            yield from _plain_member(body, key, side, "other")


def _encoded(holder: dict[str, Any], key: str, message: dict[str, Any], side: str, content_type: str | None) -> Field:
    bare = "".join(holder[key].split()).rstrip("=")
    try:
        content = base64.b64decode(bare + "=" * (-len(bare) % 4), altchars=b"-_", validate=True)
    except ValueError:
        return Field(side, "body", "", holder[key], partial(holder.__setitem__, key), binary=True)
    content = as_utf8(_decompressed(content, message), content_type) or b""

    def write(text: str) -> None:
        written = text.encode(errors="surrogateescape")
        holder[key] = base64.b64encode(written).decode()
        if "size" in holder:
            holder["size"] = len(written)

    text = content.decode(errors="surrogateescape")
    return Field(side, "body", "", text, write, media_type(content_type), body_text(content) is None, encoded=True)


def _decompressed(content: bytes, message: dict[str, Any]) -> bytes:
    """HAR bodies should be decoded already, but some producers store what crossed the wire."""
    codings = coding_names([_header(message, "content-encoding") or ""])
    by_magic = ["gzip"] if content.startswith(GZIP_MAGIC) else ["zstd"] if content.startswith(ZSTD_MAGIC) else []
    return ((codings or by_magic) and decompress(content, codings or by_magic)) or content


def _write_text(body: dict[str, Any], text: str) -> None:
    # Readers take a size larger than the text to mean that the body was cut short.
    if type(body.get("size")) is int and body["size"] > 0:
        body["size"] += len(text.encode(errors="replace")) - len(body["text"].encode(errors="replace"))
    body["text"] = text


def _header(message: dict[str, Any], name: str) -> str | None:
    named = (each.get("value") for each in objects(message.get("headers")) if str(each.get("name")).lower() == name)
    return next((value for value in named if isinstance(value, str)), None)
