"""Removing transport credentials from a HAR entry, in whatever shape its producer wrote headers and cookies."""

from __future__ import annotations

from typing import Any

from soundstage._captures.credentials import GUARDED_HEADERS, clean_header, clean_url
from soundstage._captures.records import Record, child, member, objects, redaction

_Found = list[dict[str, str]]
# What a cookie says about itself. Anything else in it may be its value.
_COOKIE_ATTRIBUTES = frozenset({"name", "path", "domain", "expires", "httpOnly", "secure", "sameSite", "comment"})


def redact_entry(record: Record) -> None:
    entry, found = record["reported"], record["redactions"]
    for side, url in (("request", "url"), ("response", "redirectURL")):
        if type(message := entry.get(side)) is not dict:
            continue
        if url in message:
            _replace(message, url, clean_url(message[url]), f"/{side}", found)
        for name in ("headers", "trailers", "_trailers"):
            if name in message:
                _headers(message, name, f"/{side}", found)
        if message.get("cookies"):
            _cookies(message, "cookies", f"/{side}", found)
    if found and record["numeric_literals"]:
        gone = tuple(f"{each['pointer']}/" for each in found)
        record["numeric_literals"] = [
            each for each in record["numeric_literals"] if not f"{each['pointer']}/".startswith(gone)
        ]


def redact_pages(container: Record) -> None:
    """Browsers title a page with its URL."""
    pages = member(container["reported"], "log", "pages")
    for index, page in enumerate(pages if objects(pages) else ()):
        if isinstance(title := member(page, "title"), str):
            _replace(page, "title", clean_url(title), f"/log/pages/{index}", container["redactions"])


def _replace(parent: Any, key: str | int, kept: Any, pointer: str, found: _Found) -> None:
    if kept is not parent[key] and kept != parent[key]:
        parent[key] = kept
        found.append(redaction(child(pointer, key)))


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
                if name.strip().lower() in GUARDED_HEADERS:
                    _named_header(header, name, f"{here}/{index}", found)
            elif isinstance(header, str) and index and _is_guarded(headers[index - 1]):
                _replace(headers, index, clean_header(headers[index - 1], header), here, found)
            elif index and isinstance(header, list) and _is_guarded(headers[0]):
                _replace(headers, index, clean_header(headers[0], header), here, found)
            else:
                _headers(headers, index, here, found)


def _header_object(header: dict[str, Any], pointer: str, found: _Found) -> None:
    for label in ("name", "key", "Name"):
        if _is_guarded(header.get(label)):
            _named_header(header, header[label], pointer, found)
    for name in header:
        _replace(header, name, clean_header(name, header[name]), pointer, found)


def _named_header(header: dict[str, Any], name: str, pointer: str, found: _Found) -> None:
    for label in ("value", "values", "Value"):
        if label in header:
            _replace(header, label, clean_header(name, header[label]), pointer, found)


def _is_guarded(name: object) -> bool:
    return isinstance(name, str) and name.strip().lower() in GUARDED_HEADERS


def _lines_hold_credential(text: str) -> bool:
    fields = (line.partition(":") for line in text.splitlines())
    return any(colon and clean_header(name, value.strip()) != value.strip() for name, colon, value in fields)


def _cookies(parent: Any, key: str | int, pointer: str, found: _Found) -> None:
    """A list of cookies, one cookie, a map of names to values, or raw text."""
    cookies, here = parent[key], child(pointer, key)
    if isinstance(cookies, list):
        for index in range(len(cookies)):
            _cookies(cookies, index, here, found)
    elif not isinstance(cookies, dict):
        _replace(parent, key, None, pointer, found)
    elif "value" in cookies:
        _replace(cookies, "value", None, here, found)
    else:
        for name in cookies:
            if name not in _COOKIE_ATTRIBUTES:
                _replace(cookies, name, None, here, found)
