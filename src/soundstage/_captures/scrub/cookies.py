"""What scrubbing keeps of a Set-Cookie header: the cookie's name, and whether it is HttpOnly or is being removed."""

from __future__ import annotations

import re
from typing import Any

from soundstage._captures.records import member, objects

_NAME = re.compile(r"(?:^|\n|,)\s*([\w.!#$%&*+^`|~-]+)=((?:[^\n,]|,(?!\s*[^\s;,=]+=))*)", re.A)
_REMOVED = re.compile(r";\s*(max-age=(0|-\d+)\s*(;|$)|expires=[^;]*\b19[67]\d\b)", re.I)
_HTTP_ONLY = re.compile(r";\s*httponly", re.I)


def emptied_cookies(entry: Any) -> list[str]:
    """For each Set-Cookie header of an unredacted HAR entry, its cookies without their values, one to a line."""
    values = (str(header.get("value")) for header in _cookie_headers(entry))
    return ["\n".join(_emptied(*each) for each in _NAME.findall(value)) for value in values]


def put_cookies(entry: Any, emptied: list[str]) -> None:
    """Into the same entry, once it is redacted."""
    for header, value in zip(_cookie_headers(entry), emptied, strict=False) if emptied else ():
        header["value"] = value or None


def _emptied(name: str, rest: str) -> str:
    return f"{name}=" + "; HttpOnly" * bool(_HTTP_ONLY.search(rest)) + "; Max-Age=0" * bool(_REMOVED.search(rest))


def _cookie_headers(entry: Any) -> list[dict[str, Any]]:
    return [
        each for each in objects(member(entry, "response", "headers")) if str(each.get("name")).lower() == "set-cookie"
    ]
