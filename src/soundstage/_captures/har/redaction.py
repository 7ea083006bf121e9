"""Removing transport credentials from a HAR entry, in whatever shape its producer wrote headers and cookies."""

from __future__ import annotations

import base64
import functools
import itertools
import operator
import re
from collections.abc import Iterator
from typing import Any

from soundstage._captures.credentials import GUARDED_HEADERS, clean_authority, clean_header, clean_url, plain_name
from soundstage._captures.pointers import ancestors, child, value_at
from soundstage._captures.records import Record, member, objects, redaction

_CARRIER = re.compile(r"/(request|response)/(headers|_?trailers|cookies)(?:/([^/]*)|\Z)")
_NAME = operator.itemgetter("name")
_Found = list[dict[str, str]]
# What a cookie says about itself. Anything else in it may be its value.
_COOKIE_ATTRIBUTES = frozenset({"name", "path", "domain", "expires", "httpOnly", "secure", "sameSite", "comment"})
_NAME_LABELS, _VALUE_LABELS = ("name", "key"), ("value", "values")
_BASE64_RUN = re.compile(r"[A-Za-z0-9+/_-]{2,}")
_BINARY_OPCODE = 2


def redact_entry(record: Record) -> None:
    entry, found = record["reported"], record["redactions"]
    for side, url in (("request", "url"), ("response", "redirectURL")):
        if type(message := entry.get(side)) is not dict:
            continue
        if (text := message.get(url)) and (type(text) is not str or "@" in text):
            _replace(message, url, _clean_target(message.get("method"), text), f"/{side}", found)
        if "headers" in message and not _standard_headers(message["headers"], side, found):
            _headers(message, "headers", f"/{side}", found)
        for name in ("trailers", "_trailers"):
            if name in message:
                _headers(message, name, f"/{side}", found)
        if message.get("cookies"):
            _cookies(message, "cookies", f"/{side}", found)
    if record["numeric_literals"]:
        _drop_literals(record)


def redact_pages(container: Record) -> None:
    """Browsers title a page with its URL."""
    pages = member(container["reported"], "log", "pages")
    for index, page in enumerate(pages if objects(pages) else ()):
        if isinstance(title := member(page, "title"), str):
            _replace(page, "title", clean_url(title), f"/log/pages/{index}", container["redactions"])


def loose_base64(record: Record) -> Iterator[tuple[str, bytes]]:
    """What can be read from base64 that has no sidecar: a damaged body, or a browser's binary WebSocket message."""
    entry, decoded = record["reported"], {sidecar["pointer"] for sidecar in record["binary_fields"]}
    for side, name in (("request", "postData"), ("response", "content")):
        body, at = member(entry, side, name), f"/{side}/{name}/text"
        if at not in decoded and (member(body, "encoding") or member(body, "_encoding")):
            yield at, _salvaged(body.get("text"))
    messages = entry.get("_webSocketMessages")
    for index, message in enumerate(messages if isinstance(messages, list) else ()):
        if member(message, "opcode") == _BINARY_OPCODE:
            yield f"/_webSocketMessages/{index}/data", _salvaged(message.get("data"))


def _salvaged(text: object) -> bytes:
    """A last character that stands alone holds no whole byte."""
    runs = _BASE64_RUN.findall("".join(text.split())) if isinstance(text, str) else ()
    return b"".join(base64.urlsafe_b64decode(run[: len(run) - (len(run) % 4 == 1)] + "==") for run in runs)


def _clean_target(method: object, url: Any) -> Any:
    """The target of CONNECT is an authority alone, though some producers make a URL of it."""
    return clean_authority(url) if method == "CONNECT" and "/" not in str(url) else clean_url(url)


def _drop_literals(record: Record) -> None:
    """A number too long for JSON is null already, and only its sidecar says what it was."""
    gone = {each["pointer"] for each in record["redactions"]}
    kept = []
    for literal in record["numeric_literals"]:
        pointer = literal["pointer"]
        if value_at(record["reported"], pointer) is not None or not _is_credential(record["reported"], pointer):
            kept.append(literal)
        elif gone.isdisjoint(ancestors(pointer)):
            record["redactions"].append(redaction(pointer))
    record["numeric_literals"] = kept


def _is_credential(entry: dict[str, Any], pointer: str) -> bool:
    if not (match := _CARRIER.match(pointer)):
        return False
    side, carrier, key = match.groups()
    if carrier == "cookies":
        return pointer.rpartition("/")[2] not in _COOKIE_ATTRIBUTES
    headers = entry[side][carrier]
    if not isinstance(headers, list):
        return headers is None or _is_guarded(key) or _is_guarded(member(headers, "name"))
    header = headers[int(key)]
    names = [*header, *header.values()] if isinstance(header, dict) else header if isinstance(header, list) else headers
    return any(map(_is_guarded, names))


def _replace(parent: Any, key: str | int, kept: Any, pointer: str, found: _Found) -> None:
    if kept is not parent[key] and kept != parent[key]:
        parent[key] = kept
        found.append(redaction(child(pointer, key)))


def _standard_headers(headers: Any, side: str, found: _Found) -> bool:
    """The shape that nearly every entry has, at twice the speed of `_headers`. False at the first sign of another."""
    if type(headers) is not list:
        return False
    try:
        for index in itertools.compress(itertools.count(), map(_guards, map(_NAME, headers))):
            if len(header := headers[index]) != 2:
                return False
            if (kept := clean_header(header["name"], header["value"])) != header["value"]:
                header["value"] = kept
                found.append(redaction(f"/{side}/headers/{index}/value"))
    except (TypeError, KeyError, AttributeError):
        return False
    return True


def _headers(parent: Any, key: str | int, pointer: str, found: _Found) -> None:
    """HAR asks for a list of name and value. Maps, pairs and raw lines are all seen too."""
    headers, here = parent[key], child(pointer, key)
    if isinstance(headers, str):
        _replace(parent, key, None if _lines_hold_credential(headers) else headers, pointer, found)
    elif isinstance(headers, dict):
        _header_object(headers, here, found)
    elif isinstance(headers, list):
        for index, header in enumerate(headers):
            if type(header) is dict and type(name := header.get("name")) is str:
                if _guards(name):
                    _named_header(header, name, f"{here}/{index}", found)
            elif isinstance(header, str) and index and _is_guarded(headers[index - 1]):
                _replace(headers, index, clean_header(headers[index - 1], header), here, found)
            elif index and isinstance(header, list) and _is_guarded(headers[0]):
                _replace(headers, index, clean_header(headers[0], header), here, found)
            else:
                _headers(headers, index, here, found)


def _header_object(header: dict[str, Any], pointer: str, found: _Found) -> None:
    for label in _labels(header, _NAME_LABELS):
        names: list[Any] = header[label] if isinstance(header[label], list) else [header[label]]
        for name in filter(_is_guarded, names):
            _named_header(header, name, pointer, found)
    for name in header:
        _replace(header, name, clean_header(name, header[name]), pointer, found)
        # A list that became a map by index, or was wrapped on its way through XML.
        if isinstance(header[name], dict) or objects(header[name]):
            _headers(header, name, pointer, found)


def _named_header(header: dict[str, Any], name: str, pointer: str, found: _Found) -> None:
    for label in _labels(header, _VALUE_LABELS):
        _replace(header, label, clean_header(name, header[label]), pointer, found)


def _labels(header: dict[str, Any], wanted: tuple[str, ...]) -> list[str]:
    return [label for label in header if label.lower() in wanted]


def _is_guarded(name: object) -> bool:
    return isinstance(name, str) and _guards(name)


@functools.lru_cache(maxsize=1024)
def _guards(name: str) -> bool:
    return plain_name(name) in GUARDED_HEADERS


def _lines_hold_credential(text: str) -> bool:
    fields = (line.partition(":") for line in text.splitlines())
    return any(colon and clean_header(name, value.strip()) != value.strip() for name, colon, value in fields)


def _cookies(parent: Any, key: str | int, pointer: str, found: _Found) -> None:
    """A list of cookies, one cookie, a map of names to values, or raw text."""
    cookies, here = parent[key], child(pointer, key)
    if isinstance(cookies, list):
        for index, cookie in enumerate(cookies):
            if type(cookie) is dict and cookie.get("value") is not None:
                cookie["value"] = None
                found.append(redaction(f"{here}/{index}/value"))
            else:
                _cookies(cookies, index, here, found)
    elif not isinstance(cookies, dict):
        _replace(parent, key, None, pointer, found)
    elif "name" in cookies and "value" in cookies:
        _replace(cookies, "value", None, here, found)
    else:
        for name in cookies:
            if name not in _COOKIE_ATTRIBUTES:
                _replace(cookies, name, None, here, found)
