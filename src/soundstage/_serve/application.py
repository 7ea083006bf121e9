"""The application's own routes: a request goes to the episode, and its reply goes on the wire unable to break out."""

from __future__ import annotations

import functools
import re
import zlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from soundstage import _limits
from soundstage._runtime.messages import Reply, Request
from soundstage._serve import cookies
from soundstage._serve.web import Header, HttpError, Response, status_for
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._serve.episodes import Held

_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")  # RFC 9110, 5.6.2
_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
# These describe the recorded connection, or the recorded server's policy for browsers, and not ours.
_OURS_TO_SET = re.compile(
    r"content-(length|encoding)|transfer-encoding|connection|keep-alive|upgrade|te|trailer|access-control-.*"
)
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def respond(held: Held, prefix: str, request: Request) -> Response:
    """`prefix` is what came before the application's own path. Any Origin has been accepted."""
    origin = request.headers.get("origin")
    return _answer(held, request, prefix) if origin is None else _answer_page(held, request, prefix, origin)


def _answer(held: Held, request: Request, prefix: str) -> Response:
    try:
        if "content-encoding" in request.headers:
            _decompress(request)
        reply = held.send(request)
    except SoundstageError as error:
        return HttpError(status_for(error), error).response()
    if not 200 <= reply.status <= 599:
        unfit = SoundstageError(
            f"The recorded answer has status {reply.status}, which is not a final HTTP answer.",
            "WebSockets and other upgrades are not served; use the application's plain HTTP routes.",
            "capability_unavailable",
        )
        return HttpError(501, unfit).response()
    headers = _headers_of(reply)
    if reply.cookies:
        headers += cookie_headers(reply.cookies, held, request, prefix)
    return Response(reply.status, headers, reply.content)


def _answer_page(held: Held, request: Request, prefix: str, origin: str) -> Response:
    """The same, with what a browser needs before it lets a page at `origin` read the answer."""
    if request.method == "OPTIONS" and "access-control-request-method" in request.headers:
        response = Response(204, [])
        allowed = {
            "methods": request.headers["access-control-request-method"],
            "headers": request.headers.get("access-control-request-headers", ""),
        }
    else:
        response, allowed = _answer(held, request, prefix), {}
        response.headers.append((b"access-control-expose-headers", b", ".join(name for name, _ in response.headers)))
    for name, value in {"origin": origin, "credentials": "true", **allowed}.items():
        response.headers.append((b"access-control-allow-" + name.encode(), safe_value(value)))
    response.headers.append((b"vary", b"origin"))
    return response


def _headers_of(reply: Reply) -> list[Header]:
    return [
        (wire_name, value.encode() if value.isascii() and value.isprintable() else safe_value(value))
        for name, value in reply.headers.items()
        if (wire_name := _wire_name(name))
    ]


def cookie_headers(given: Iterable[str], held: Held, request: Request, prefix: str) -> list[Header]:
    is_https = request.headers.get("x-forwarded-proto") == "https"
    scope = cookies.Scope(prefix, is_https, "sec-fetch-site" in request.headers, held.episode._world.clock)
    values = [safe_value(cookies.fitted(cookie, scope)) for cookie in given]
    for value in values:
        cookies.note(held.cookies, value.decode("latin-1"))
    return [(b"set-cookie", value) for value in values]


@functools.lru_cache(maxsize=1024)
def _wire_name(name: str) -> bytes | None:
    return name.lower().encode() if _TOKEN.fullmatch(name) and not _OURS_TO_SET.fullmatch(name.lower()) else None


def safe_value(value: str) -> bytes:
    """A line break in recorded or client text would start a header of its own, so controls are percent-encoded."""
    return _CONTROL.sub(lambda match: b"%%%02X" % match[0][0], value.encode("utf-8", "replace"))


def _decompress(request: Request) -> None:
    """The model was learned from decompressed bodies, so a client that compresses its own must be met halfway."""
    headers = dict(request.headers)
    coding = headers.pop("content-encoding").strip().lower()
    if coding not in ("gzip", "x-gzip", "deflate"):
        return
    most, inflater = _limits.limit("request_bytes"), zlib.decompressobj(_GZIP_OR_ZLIB)
    damaged = SoundstageError(f"The request body is not whole {coding} data.", "Send it again, or uncompressed.")
    try:
        body = inflater.decompress(request.body, most + 1)
    except zlib.error as error:
        raise damaged from error
    if len(body) > most:
        raise _limits.exceeded("request_bytes", "The decompressed request body")
    if request.body and not inflater.eof:
        raise damaged
    request.headers, request.body = headers, body
