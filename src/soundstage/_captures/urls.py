"""Recorded URLs. The origin is WHATWG's; the path and query stay exactly as they were recorded."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

import can_ada

_PARTS = re.compile(r"[\x00- ]*([A-Za-z][A-Za-z0-9+.-]*://[^/\\?#\t\r\n]+)((?:[/\\][^?#]*)?)(?:\?([^#]*))?(?:#|\Z)")
_USERINFO = re.compile(r"((?:[A-Za-z][A-Za-z0-9+.-]*:)?//)[^/\\?#\t\r\n]*@(?=[^/\\?#@]*(?:[/\\?#]|\Z))")
# WHATWG also finds an authority after any number of slashes of either kind, and ignores tabs and newlines.
_HIDDEN_USERINFO = re.compile(
    r"[\x00- ]*(?:(?:https?|wss?|ftp):[/\\]*|[a-z][a-z0-9+.-]*://|[/\\]{2,})[^/\\?#]*@", re.IGNORECASE
)
# A password with an unescaped / ? or # ends the authority early, and leaves its start where a port belongs.
_BROKEN_USERINFO = re.compile(r"[\x00- ]*[a-z][a-z0-9+.-]*://[^/\\?#:\[]*:(?![0-9]*[/\\?#])[^@]*@", re.IGNORECASE)
# Schemes that browsers put before a whole URL.
_WRAPPER = re.compile(r"(?:(?:blob|view-source|filesystem):)*+", re.IGNORECASE)
_IGNORED = dict.fromkeys(b"\t\r\n")


class Url(NamedTuple):
    origin: str
    path: str
    query: str


def split_url(url: str) -> Url | None:
    """None unless `url` is spelled scheme://authority and has an origin."""
    match = _PARTS.match(url)
    origin = _origin(match[1]) if match else None
    return Url(origin, match[2] or "/", match[3] or "") if match and origin else None


def without_userinfo(url: str) -> str | None:
    """`url` less its "user:password@", and otherwise untouched. None when that part has no clear extent."""
    if "@" not in url:
        return url
    inner = _WRAPPER.sub("", url, count=1)
    if match := _USERINFO.match(inner):
        return url.removesuffix(inner) + match[1] + inner[match.end() :]
    inner = inner.translate(_IGNORED)
    return None if _HIDDEN_USERINFO.match(inner) or _BROKEN_USERINFO.match(inner) else url


@functools.lru_cache(maxsize=1024)
def _origin(start: str) -> str | None:
    try:
        origin: str = can_ada.parse(start).origin
    except (ValueError, TypeError):
        return None
    return None if origin == "null" else origin
