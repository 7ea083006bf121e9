"""Transport credentials: what HTTP itself defines as one. They are removed by where they are, never by their looks."""

from __future__ import annotations

from typing import Any

from soundstage._captures.urls import without_userinfo

CREDENTIAL_HEADERS = frozenset(
    {"authorization", "proxy-authorization", "cookie", "cookie2", "set-cookie", "set-cookie2"}
)
_URL_HEADERS = frozenset({"location", "content-location", "referer", "origin", ":path"})
_AUTHORITY_HEADERS = frozenset({"host", ":authority"})
GUARDED_HEADERS = CREDENTIAL_HEADERS | _URL_HEADERS | _AUTHORITY_HEADERS


def plain_name(name: str) -> str:
    """A producer that splits header lines by itself may leave white space or the colon on a name."""
    return name.strip().rstrip(": ").lower()


def clean_header(name: str, value: Any) -> Any:
    """What may be kept of a header's value: all of it, a URL less its userinfo, or None."""
    name = plain_name(name)
    if name in CREDENTIAL_HEADERS:
        return None
    if type(value) is str and "@" not in value:
        return value
    if name in _AUTHORITY_HEADERS:
        return clean_authority(value)
    return clean_url(value) if name in _URL_HEADERS else value


def clean_url(value: Any) -> Any:
    return without_userinfo(value) if isinstance(value, str) else _unless_userinfo(value)


def clean_authority(value: Any) -> Any:
    return value.rpartition("@")[2] if isinstance(value, str) else _unless_userinfo(value)


def _unless_userinfo(value: Any) -> Any:
    """Some producers write a list or an object where text belongs."""
    return None if "@" in repr(value) else value
