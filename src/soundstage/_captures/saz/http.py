"""One stored HTTP/1 message, split into its start line, its headers in order, and its body as it was stored."""

from __future__ import annotations

import codecs
import re
from typing import Any

from soundstage._captures.codings import dechunk
from soundstage._captures.credentials import CREDENTIAL_HEADERS, clean_authority, clean_header, clean_url
from soundstage._captures.native import withhold
from soundstage._captures.records import most_values
from soundstage._limits import exceeded

_HEAD_END = re.compile(rb"\r?\n\r?\n")
# Empty lines may lead a message (RFC 9112, 2.2), and interim answers may lead the final one (RFC 9110, 15.2).
_PREAMBLE = re.compile(rb"[\r\n]*+((?:HTTP/\S+ +1(?!01)[0-9]{2}\b.*\n(?:[^\r\n].*\n)*+[\r\n]++(?=HTTP/))*+)")
_FIELD_END = re.compile(r"\r?\n(?![ \t])")
_FOLD = re.compile(r"\r?\n[ \t]+")
_REQUEST_LINE = re.compile(r"(\S+) (.+) (HTTP/\S*)", re.IGNORECASE)
_STATUS_LINE = re.compile(r"(HTTP/\S*) +([0-9]{1,3})(?: (.*))?", re.IGNORECASE)


def read_message(content: bytes, side: str, notes: list[str]) -> dict[str, Any]:
    """`side` is "request" or "response". What is amiss is added to `notes`."""
    _, interim, message = _PREAMBLE.split(content.removeprefix(codecs.BOM_UTF8), maxsplit=1)
    if interim:
        notes.append(f"The {side} is the final one: the interim 1xx answers before it are left out.")
    head, *rest = _HEAD_END.split(message, maxsplit=1)
    if head.count(b"\n") > most_values():
        raise exceeded("record_bytes", "The memory needed for one message's headers")
    if not rest:
        notes.append(f"The {side} has no blank line after its headers, so it may be cut short.")
    start, _, fields = _text(head).partition("\n")
    line = (_request_line if side == "request" else _status_line)(start.rstrip())
    if line["http_version"] is None:
        notes.append(f"The {side} does not start with an HTTP/1 start line.")
    headers = [_header(field) for field in _FIELD_END.split(fields) if field.strip()]
    body = rest[0] if rest else b""
    if _has_credential_trailer(body):
        notes.append(f"The {side} body is excluded: it ends with a trailer that holds a credential.")
        return line | {"headers": headers, "body": withhold(body)}
    return line | {"headers": headers, "body": body}


def _request_line(line: str) -> dict[str, Any]:
    method, url, version = match.groups() if (match := _REQUEST_LINE.fullmatch(line)) else (None, None, None)
    kept = clean_authority(url) if method == "CONNECT" else clean_url(url)
    return {"method": method, "url": url if kept == url else withhold(url, kept), "http_version": version}


def _status_line(line: str) -> dict[str, Any]:
    version, status, reason = match.groups("") if (match := _STATUS_LINE.fullmatch(line)) else (None, None, None)
    return {"http_version": version, "status": int(status) if status else None, "status_text": reason}


def _header(field: str) -> dict[str, Any]:
    name, colon, value = _FOLD.sub(" ", field).partition(":")
    if colon and not name:
        name, colon, value = value.partition(":")
        name = f":{name}"
    first_word, space, after = name.strip().partition(" ")
    if space and first_word.lower() in CREDENTIAL_HEADERS:
        name, value = first_word, after
    value = value.strip(" \t\r\n")
    kept = clean_header(name, value)
    return {"name": name, "value": value if kept == value else withhold(value, kept)}


def _has_credential_trailer(body: bytes) -> bool:
    chunks = dechunk(body)
    if chunks is None or chunks.trailers_at is None:
        return False
    names = (line.partition(":")[0].strip().lower() for line in _text(body[chunks.trailers_at :]).splitlines())
    return not CREDENTIAL_HEADERS.isdisjoint(names)


def _text(content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("latin-1")
