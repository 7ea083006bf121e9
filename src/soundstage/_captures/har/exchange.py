"""A HAR record as an `Exchange`. A body that the record does not hold whole is unknown, never empty."""

from __future__ import annotations

import functools
import re
from operator import itemgetter
from typing import Any

from soundstage._captures.codings import GZIP_MAGIC, ZSTD_MAGIC, coding_names, decompress
from soundstage._captures.exchange import Exchange, Headers, Message
from soundstage._captures.messages import (
    Headline,
    Skipped,
    as_utf8,
    assemble,
    closes,
    declared_length,
    has_no_body,
    header_value,
    instant,
    is_text,
    known_status,
    media_type,
    quantity,
    text_or_none,
)
from soundstage._captures.records import Record, member, objects, retained_bytes

_Shared = dict[tuple[str, str | None], tuple[str, str | None]]

_BINARY_TYPE = re.compile(r"^(?:image|audio|video|font)/|octet-stream|proto|grpc|msgpack|cbor|thrift|zip|pdf|wasm")
_NAME, _VALUE, _FIRST = itemgetter("name"), itemgetter("value"), itemgetter(0)
_TEXT_OR_WITHHELD = frozenset({str, type(None)})
_TEXT_ENCODINGS = ("", "none", "identity", "utf-8", "utf8")
# A producer counts the byte-order mark, and drops it from the text.
_MARK_BYTES = 3
# Nothing at all takes this much on the wire, once it is gzipped and chunked.
_EMPTY_CODED_BYTES = 40


def headline(record: Record) -> Headline:
    entry = record["reported"]
    request, response = _object(entry, "request"), _object(entry, "response")
    content = _object(response, "content")
    size = declared_size(content.get("size"))
    return Headline(
        text_or_none(request.get("method")),
        text_or_none(request.get("url")),
        known_status(response.get("status")),
        media_type(content.get("mimeType")),
        size if size is not None and size >= 0 else None,
        _milliseconds(record),
    )


def exchange(record: Record, shared: _Shared | None = None) -> Exchange | Skipped:
    """Exchanges made with one `shared` hold each distinct header once."""
    entry, line = record["reported"], headline(record)
    if not (request := _object(entry, "request")):
        return Skipped(record["ordinal"], "request-unavailable")
    return assemble(
        record["ordinal"],
        line,
        _request(record, request, shared),
        _response(record, _object(entry, "response"), line, shared),
        instant(entry.get("startedDateTime")),
        sent_cookies=bool(request.get("cookies")),
    )


def declared_size(size: object) -> int | None:
    """A few producers write sizes as text."""
    if type(size) is int:
        return size
    return int(size) if isinstance(size, str) and re.fullmatch("[0-9]{1,15}", size) else None


def accounts_for(content: dict[str, Any], held: int) -> bool:
    """Whether `held` bytes are all that a response's `content` declares."""
    size, compression = declared_size(content.get("size")), content.get("compression")
    if size is None or size <= held or size == held + _MARK_BYTES:
        return True
    # mitmproxy declares the compressed size, which for a tiny body is the larger.
    return type(compression) is int and compression < 0 and size + compression == held


def _request(record: Record, request: dict[str, Any], shared: _Shared | None) -> Message:
    headers, posted = _held_once(_headers(request), shared), _object(request, "postData")
    content_type = _content_type(posted, headers)
    body = _body(record, posted, "/request/postData", headers, content_type)
    # Several producers write an empty postData for every request, and others for a body that they did not keep.
    if body == b"" or not ("text" in posted or "_file" in posted):
        written = posted.get("params") if posted else request.get("postData")
        body = None if written or _exceeds(request.get("bodySize"), 0) or declared_length(headers) else b""
    elif body and _is_cut_json(body, content_type, request.get("bodySize"), declared_length(headers)):
        body = None
    return Message(headers, media_type(content_type), body)


def _response(record: Record, response: dict[str, Any], line: Headline, shared: _Shared | None) -> Message:
    headers, content = _held_once(_headers(response), shared), _object(response, "content")
    content_type = _content_type(content, headers)
    body = _body(record, content, "/response/content", headers, content_type)
    if line.status is None:
        body = None
    elif not body and has_no_body(line):
        body = b""
    elif not body:
        body = b"" if _said_empty(response, body, declared_length(headers), content_type) else None
    elif not accounts_for(content, len(body)):
        body = body if _is_whole(record, body, content) else None
    elif _is_cut_json(body, content_type, content.get("size"), declared_length(headers)):
        body = None
    return Message(headers, media_type(content_type), body)


def _said_empty(response: dict[str, Any], body: bytes | None, length: int | None, content_type: str | None) -> bool:
    if length is not None:
        return length == 0
    # Some producers give what they kept as the size, and what was sent as the bodySize.
    if _is_json(content_type) and _exceeds(response.get("bodySize"), _EMPTY_CODED_BYTES):
        return False
    size = member(response, "content", "size")
    return size == 0 or (size is None and body == b"")


def _is_cut_json(body: bytes, content_type: str | None, *declared: object) -> bool:
    """Other kinds of body come out shorter than declared for harmless reasons, and cannot show that they are whole."""
    longer = any(_exceeds(size, len(body)) for size in declared)
    return longer and _is_json(content_type) and body.lstrip()[:1] in (b"{", b"[") and not closes(body)


def _is_json(content_type: str | None) -> bool:
    return (media_type(content_type) or "").endswith(("/json", "+json"))


def _body(record: Record, part: dict[str, Any], at: str, headers: Headers, content_type: str | None) -> bytes | None:
    text, encoding = part.get("text"), part.get("encoding") or part.get("_encoding") or ""
    if "_file" in part and not text:
        return as_utf8(retained_bytes(record, f"{at}/_file"), content_type)
    if str(encoding).lower() not in _TEXT_ENCODINGS:
        return as_utf8(_decompressed(retained_bytes(record, f"{at}/text"), headers), content_type)
    if not isinstance(text, str):
        return None
    if not text.isascii() and _lost_in_decoding(text, media_type(content_type)):
        return None
    return text.removeprefix("\ufeff").encode(errors="replace")


def _lost_in_decoding(text: str, kind: str | None) -> bool:
    """Producers force binary bodies into text, each in a way of its own that cannot be undone."""
    return not is_text(kind) and ("\ufffd" in text or bool(_BINARY_TYPE.search(kind or "")))


def _decompressed(content: bytes | None, headers: Headers) -> bytes | None:
    """HAR bodies should be decoded already, but some producers store what crossed the wire."""
    codings = coding_names([header_value(headers, "content-encoding") or ""])
    if not content or not codings:
        return content
    decoded = decompress(content, codings)
    return content if decoded is None and not content.startswith((GZIP_MAGIC, ZSTD_MAGIC)) else decoded


def _is_whole(record: Record, body: bytes, content: dict[str, Any]) -> bool:
    size = declared_size(content["size"])
    return any(sidecar.get("bytes") == size for sidecar in objects(record["binary_fields"])) or closes(body)


def _held_once(headers: Headers, shared: _Shared | None) -> Headers:
    return headers if shared is None else tuple(map(shared.setdefault, headers, headers))


def _headers(message: dict[str, Any]) -> Headers:
    listed: Any = message.get("headers")
    try:  # The shape that nearly every entry has, with no loop in Python.
        values = list(map(_VALUE, listed))
        if type(listed) is list and _TEXT_OR_WITHHELD.issuperset(map(type, values)):
            return tuple(filter(_FIRST, zip(map(_header_name, map(_NAME, listed)), values, strict=True)))
    except (TypeError, KeyError):
        pass
    return _irregular_headers(listed)


@functools.lru_cache(maxsize=1024)
def _header_name(name: object) -> str:
    """Empty for what is no header's name, such as the :path of HTTP/2."""
    return name.lower() if isinstance(name, str) and name[:1] != ":" else ""


def _irregular_headers(listed: object) -> Headers:
    if isinstance(listed, dict):
        listed = [listed] if "name" in listed else [{"name": name, "value": listed[name]} for name in sorted(listed)]
    headers: list[tuple[str, str | None]] = []
    for header in listed if isinstance(listed, list) else ():
        if type(header) is dict:
            name, value = header.get("name"), header.get("value")
        elif type(header) is list and len(header) == 2:
            name, value = header
        else:
            continue
        if not (name := _header_name(name) if type(name) is str else ""):
            continue
        if value is None or type(value) is str:
            headers.append((name, value))
        else:
            values = value if isinstance(value, list) else [value]
            headers += [(name, str(each)) for each in values if isinstance(each, str | int | float)]
    return tuple(headers)


def _content_type(part: dict[str, Any], headers: Headers) -> str | None:
    # Chrome writes x-unknown, which is no media type.
    declared = part.get("mimeType")
    return declared if media_type(declared) else header_value(headers, "content-type")


def _milliseconds(record: Record) -> float | None:
    time = member(record["reported"], "time")
    if time is None:
        # Seventeen digits are more than a double keeps, and plenty for a duration.
        literals = (
            each.get("literal") for each in objects(record["numeric_literals"]) if each.get("pointer") == "/time"
        )
        try:
            time = float(str(next(literals, None)))
        except ValueError:
            return None
    return quantity(time)


def _object(parent: object, name: str) -> dict[str, Any]:
    value = parent.get(name) if isinstance(parent, dict) else None
    return value if isinstance(value, dict) else {}


def _exceeds(size: object, held: int) -> bool:
    return (declared := declared_size(size)) is not None and declared > held
