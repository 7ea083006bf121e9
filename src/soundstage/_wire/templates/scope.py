"""Which recorded exchanges are calls to the application's API, and why the others are not."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import can_ada

from soundstage._captures.exchange import Exchange
from soundstage._wire.bodies import answer_prefix
from soundstage._wire.media import is_stream
from soundstage._wire.naming import QUALIFIED_HEADERS, naming_values
from soundstage._wire.templates.routes import Route, surface_routes
from soundstage.errors import SoundstageError

Reason = Literal["other-origin", "ui-page-or-asset", "non-json", "preflight"]

WRITE_METHODS = frozenset({"POST", "PUT", "PATCH", "DELETE"})
_PAGE_TYPE = re.compile(
    r"(image|font|audio|video)/.*|text/(html|css)|.*/(x-)?(java|ecma)script|application/(xhtml\+xml|wasm|(x-)?font-.*)"
)
_PAGE_PATH = re.compile(r"\.(html?|css|[cm]?js|map|wasm|ico|png|jpe?g|gif|svg|webp|avif|woff2?|[ot]tf|eot)$", re.I)
# Static files that are served as JSON or plain text, so that their type does not give them away.
_STATIC_TEXT = re.compile(r"\.([cm]?js|css)\.map$|\.webmanifest$|^/robots\.txt$")


@dataclass(frozen=True, slots=True)
class Excluded:
    method: str
    origin: str
    template: str
    templated: bool
    reason: Reason
    exchanges: list[Exchange]


@dataclass(frozen=True, slots=True)
class Scope:
    # The primary origin comes first. Empty only when there was no exchange at all.
    origins: tuple[str, ...]
    # The API calls, in the order given.
    exchanges: list[Exchange]
    excluded: list[Excluded]


def api_calls(exchanges: Sequence[Exchange], origins: Sequence[str] = (), *, drop_noise: bool = True) -> Scope:
    """Keep the API calls on `origins`, by default the one with the most JSON-like answers.

    `drop_noise` also leaves out CORS preflights and static text files, which pass for calls by path or type.
    """
    chosen = _chosen_origins(exchanges, origins)
    kept: list[int] = []
    excluded = []
    for route in surface_routes(exchanges):
        members = [exchanges[place] for place in route.members]
        reason = "other-origin" if route.origin not in chosen else _not_an_api(route, members)
        if reason in ("non-json", "ui-page-or-asset") and drop_noise and any(map(_is_a_call_anyway, members[:5])):
            reason = None
        if reason is None and drop_noise:
            reason = _noise(route, members)
        if reason is None:
            kept += route.members
        else:
            excluded.append(Excluded(route.method, route.origin, route.template, bool(route.slots()), reason, members))
    return Scope(chosen, [exchanges[place] for place in sorted(kept)], excluded)


def is_json(media_type: str | None) -> bool:
    if media_type is None:
        return False
    return media_type == "application/json" or (media_type.startswith("application/") and media_type.endswith("+json"))


def is_json_like(media_type: str | None) -> bool:
    return is_json(media_type) or media_type in ("text/plain", "text/markdown")


def _not_an_api(route: Route, members: list[Exchange]) -> Reason | None:
    types = {exchange.response.media_type for exchange in members}
    if route.template.startswith(("/api/", "/apis/")) or any(map(is_json_like, types)):
        return None
    if route.method in WRITE_METHODS and any(map(_answered_without_body, members)):
        return None
    is_page = _PAGE_PATH.search(route.template) or any(_PAGE_TYPE.fullmatch(each or "") for each in types)
    return "ui-page-or-asset" if is_page else "non-json"


def _is_a_call_anyway(exchange: Exchange) -> bool:
    """Streams, SOAP, AWS's own JSON types, JSON behind a prefix, and a read whose whole point is to set cookies."""
    answer = exchange.response
    if is_stream(answer.media_type) or naming_values(QUALIFIED_HEADERS, {}, {}, dict(exchange.request.headers)):
        return True
    sets_cookies = any(name == "set-cookie" for name, _ in answer.headers)
    return bool(answer_prefix(answer)) or (sets_cookies and exchange.status in (200, 204) and answer.body == b"")


def _answered_without_body(exchange: Exchange) -> bool:
    status, answer = exchange.status, exchange.response
    if status is None or answer.body:
        return False
    # Many servers put a default type on an empty success. A typed redirect is a page's form post.
    return status in (204, 205) or answer.media_type is None or (answer.body == b"" and 200 <= status < 300)


def _noise(route: Route, members: list[Exchange]) -> Reason | None:
    if route.method == "OPTIONS" and all(each.request.header("access-control-request-method") for each in members):
        return "preflight"
    if route.method == "GET" and not route.template.startswith("/api") and _STATIC_TEXT.search(route.template):
        return "ui-page-or-asset"
    return None


def _chosen_origins(exchanges: Sequence[Exchange], named: Sequence[str]) -> tuple[str, ...]:
    records = Counter(exchange.origin for exchange in exchanges)
    json_like = Counter(exchange.origin for exchange in exchanges if is_json_like(exchange.response.media_type))
    ranked = sorted(records, key=lambda origin: (-json_like[origin], -records[origin], origin))
    return tuple(dict.fromkeys(_recorded_origin(name, ranked) for name in named)) or tuple(ranked[:1])


def _recorded_origin(name: str, recorded: list[str]) -> str:
    """The recorded origin that `name` means. People paste whole URLs, or leave the scheme out."""
    for spelling in [name] if "://" in name else [f"https://{name}", f"http://{name}"]:
        if spelling.isprintable() and can_ada.can_parse(spelling):
            origin: str = can_ada.parse(spelling).origin
            if origin in recorded:
                return origin
    raise SoundstageError(
        f"The capture has no request to the origin {name.rpartition('@')[2]!r}.",
        f"Name one of its origins: {', '.join(recorded[:10])}." if recorded else "Use a capture of HTTP requests.",
    )
