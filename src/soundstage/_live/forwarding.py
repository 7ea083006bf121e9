"""What the recording proxy changes in a message: hop-by-hop headers, addresses, and the scope of cookies."""

from __future__ import annotations

import re

from soundstage._captures.live_calls import Pairs, media_type

# RFC 9110, section 7.6.1, and the framing that each side works out for itself.
_HOP_BY_HOP = frozenset(
    {"connection", "keep-alive", "proxy-connection", "proxy-authorization", "te", "trailer", "transfer-encoding"}
    | {"upgrade", "expect", "http2-settings", "content-length"}
)
_HAS_LINKS = re.compile(r"[/+](json|xml|html)$")
# The client holds its cookies for plain HTTP on loopback, not for the application's host.
_COOKIE_SCOPE = re.compile(r"(?i);\s*(domain=[^;]*|secure|partitioned|samesite=none)\s*(?=;|$)")
_COOKIE_DOMAIN = re.compile(r"(?i);\s*domain=[^;]*")
# A browser keeps such a cookie only with Secure, and other clients never send a Secure one over plain HTTP. So the
# client gets it twice: as it is, for the page's scripts, and under an alias without Secure.
_PREFIXED = re.compile(r"(?i)__(host|secure|http)-")
_ALIAS = "soundstage."


def has_links(headers: Pairs) -> bool:
    return _HAS_LINKS.search(media_type(headers)) is not None


def request_headers(headers: Pairs, own: str, origin: str) -> Pairs:
    kept = _end_to_end(headers, "host", "accept-encoding")
    return [(name, _unaliased(value) if name == "cookie" else _readdressed(value, own, origin)) for name, value in kept]


def response_headers(headers: Pairs, origin: str, own: str) -> Pairs:
    return [
        (name, each)
        for name, value in _end_to_end(headers, "alt-svc", "strict-transport-security")
        for each in (_for_loopback(value) if name == "set-cookie" else [_readdressed(value, origin, own)])
    ]


def readdressed(content: bytes, old: str, new: str) -> bytes:
    # PHP, among others, escapes the slashes in JSON.
    for slash in ("/", "\\/"):
        whole_origin = re.escape(old.replace("/", slash).encode()) + rb"(?![\w-]|[.:]\w)"
        content = re.sub(whole_origin, new.replace("/", slash).replace("\\", "\\\\").encode(), content)
    return content


def decoded(headers: list[tuple[bytes, bytes]]) -> Pairs:
    return [(name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in headers]


def encoded(headers: Pairs) -> list[tuple[bytes, bytes]]:
    return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]


def _end_to_end(headers: Pairs, *others: str) -> Pairs:
    named = (each.strip().lower() for name, value in headers if name == "connection" for each in value.split(","))
    dropped = _HOP_BY_HOP.union(named, others)
    return [(name, value) for name, value in headers if name not in dropped]


def _readdressed(value: str, old: str, new: str) -> str:
    return readdressed(value.encode("latin-1"), old, new).decode("latin-1") if old in value else value


def _for_loopback(cookie: str) -> list[str]:
    plain = _COOKIE_SCOPE.sub("", cookie)
    return [_COOKIE_DOMAIN.sub("", cookie), _ALIAS + plain] if _PREFIXED.match(cookie) else [plain]


def _unaliased(cookies: str) -> str:
    pairs = [each.strip() for each in cookies.split(";")]
    aliased = [each for each in pairs if each.startswith(_ALIAS) and _PREFIXED.match(each, len(_ALIAS))]
    if not aliased:
        return cookies
    own = [each for each in pairs if each not in aliased]
    names = {each.partition("=")[0] for each in own}
    restored = (each.removeprefix(_ALIAS) for each in aliased)
    return "; ".join([*own, *(each for each in restored if each.partition("=")[0] not in names)])
