"""The application's cookies, fitted to an episode's address: no other episode gets them, and plain HTTP keeps them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http.cookiejar import http2time  # type: ignore[attr-defined]

# Browsers refuse a cookie with one of these names unless it is Secure (RFC 6265bis, 4.1.3).
_SECURE_NAME = re.compile(r"__(host|secure|http)-", re.IGNORECASE)
_MOST_KEPT = 180  # As many as Chromium keeps for one host.


@dataclass(frozen=True, slots=True)
class Scope:
    # The episode's place in the path; empty at a host name of its own.
    prefix: str
    is_https: bool
    # Browsers send Sec-Fetch-Site only to an address that they take Secure cookies from, loopback included.
    takes_secure: bool
    # The episode's own time, which is the recording's.
    now: int


def fitted(cookie: str, scope: Scope) -> str:
    """A Set-Cookie value, for the client that asked."""
    pair, *attributes = (part.strip() for part in cookie.split(";"))
    is_secure = scope.is_https or (scope.takes_secure and bool(_SECURE_NAME.match(pair)))
    return "; ".join([pair, *_attributes(attributes, scope, is_secure)])


def _attributes(attributes: list[str], scope: Scope, is_secure: bool) -> Iterator[str]:
    for attribute in filter(None, attributes):
        name, _, value = (part.strip() for part in attribute.partition("="))
        name = name.lower()
        needs_secure = name in ("secure", "partitioned") or (name, value.lower()) == ("samesite", "none")
        # A date that lay ahead of the recording may have passed, and the client would then delete the cookie.
        is_ahead = name == "expires" and (http2time(value) or 0) > scope.now
        if name == "path" and value.startswith("/"):
            yield f"Path={scope.prefix if scope.prefix and value == '/' else scope.prefix + value}"
        elif not (name == "domain" or is_ahead or (needs_secure and not is_secure)):
            yield attribute


def note(given: dict[str, str], cookie: str) -> None:
    """Keep, by its name, the latest pair that an episode has given out."""
    pair = cookie.partition(";")[0].strip()
    if len(given) >= _MOST_KEPT:
        del given[next(iter(given))]
    given[pair.partition("=")[0]] = pair


def own_only(header: str, own: Mapping[str, str], default: Mapping[str, str]) -> str:
    """A Cookie header without the default episode's cookies, whose paths cover every other episode's."""
    foreign = set(default.values()) - set(own.values())
    return "; ".join(dict.fromkeys(pair for part in header.split(";") if (pair := part.strip()) not in foreign))
