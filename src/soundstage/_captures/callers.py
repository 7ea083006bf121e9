"""Who made the recorded calls, told apart by their credentials."""

from __future__ import annotations

import base64
import functools
import re
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

_SIGNING_HEADER = re.compile(
    r"^(?:authorization|cookie)$|^x-.*-key$|api[-_]?key|(?:^|[-_])(?:auth(?:entication|orization)?|session(?:-?id)?)$"
    r"|token$|secret$"
)
# Anonymous sessions have a CSRF token too, and the rest address data or a proxy.
_NOT_SIGNING = re.compile(
    r"[cx]srf|forgery|verification|captcha|nonce|^proxy-"
    r"|idempot|cache|partition|routing|public|object|page|next|continuation|sync|lock|request-key"
)
_SESSION_COOKIE = re.compile(r"sess|sid$|token|auth|jwt|login|remember")
# A cookie of no telling name is a session's if it is this long, unless it starts with "_", as those of analytics do.
_SHORTEST_SESSION = 16


class Caller(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """`Exchange.caller` counts these from 1, as they first appear. Those who only ever got a 401 come last."""

    # The user's name where a credential shows it, and otherwise "caller-1" and so on.
    name: str
    # The headers that signed their calls, by lower-case name, with a dummy for each secret.
    headers: dict[str, str] = {}
    # The dummies of their other tokens, such as a refreshed one.
    tokens: list[str] = []


# Of a recording that was not scrubbed, nothing is known but that somebody was signed in.
SOMEBODY = Caller("caller-1")


def identify(headers: Mapping[str, str], callers: Sequence[Caller]) -> Caller | None:
    """Who sent these headers, whose names are lower case. A credential that is nobody's counts as the first caller."""
    sent = credentials_in(headers.items())
    if not sent:
        return None
    if len(callers) < 2:
        return callers[0] if callers else SOMEBODY
    for credential in sent:
        for caller in callers:
            if credential in credentials_in(caller.headers.items()) or credential in caller.tokens:
                return caller
    user = (basic_pair(sent[0]) or ("", ""))[0]
    return next((caller for caller in callers if caller.name == user), callers[0])


def credentials_in(headers: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """The values that say who is calling, without scheme or cookie name. The most telling comes first."""
    return _credentials(tuple([header for header in headers if signs(header[0])]))


@functools.lru_cache(maxsize=1024)
def signs(name: str) -> bool:
    """Whether a request header of this lower-case name may say who is calling."""
    return bool(_SIGNING_HEADER.search(name)) and not _NOT_SIGNING.search(name)


def basic_pair(credentials: str) -> tuple[str, str] | None:
    try:
        user, colon, password = base64.b64decode(credentials, validate=True).decode().partition(":")
    except ValueError:
        return None
    return (user, password) if colon else None


@functools.lru_cache(maxsize=1024)
def _credentials(headers: tuple[tuple[str, str], ...]) -> tuple[str, ...]:
    ordered = sorted(headers, key=lambda header: header[0] != "authorization")
    tokens = [_without_scheme(value) for name, value in ordered if name != "cookie" and value.strip()]
    return tuple(tokens or _session_cookies(";".join(value for name, value in headers if name == "cookie")))


def _without_scheme(value: str) -> str:
    # A signature differs in each request, and the name of its key does not.
    key = re.search(r'(?i)\b(?:username|credential|keyid|oauth_token)="?([^\s",/]+)', value)
    return key[1] if key else value.split(maxsplit=1)[-1].strip()


def cookies_in(header: str) -> dict[str, str]:
    pairs = (each.strip().partition("=") for each in header.split(";"))
    return {name: value for name, _, value in pairs if name}


def _session_cookies(text: str) -> list[str]:
    pairs = (cookie.strip().partition("=") for cookie in text.split(";"))
    cookies = [(name.lower(), value) for name, _, value in pairs if value and not _NOT_SIGNING.search(name.lower())]
    named = [value for name, value in cookies if _SESSION_COOKIE.search(name)]
    return named or [value for name, value in cookies if len(value) >= _SHORTEST_SESSION and name[:1] != "_"]
