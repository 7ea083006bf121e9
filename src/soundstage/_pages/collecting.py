"""From a recording's exchanges to its site."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from soundstage._captures.exchange import Exchange
from soundstage._pages.kinds import Classifier, Visit
from soundstage._pages.site import API_PATHS, ASSET_PATH, Entry, Kind, Site, is_file_path
from soundstage._runtime.messages import Request
from soundstage._runtime.refusals import RefusalError
from soundstage._runtime.world import World

_HTML = ("text/html", "application/xhtml+xml")
_ASSET_TYPE = re.compile(
    r"(image|font|audio|video)/.*|text/css|.*/(x-)?(java|ecma)script|application/(wasm|(x-)?font-.*)"
)
_ASSET_DESTINATIONS = ("script", "style", "font", "image", "manifest", "worker", "sharedworker")
_REDIRECTS = (301, 302, 303, 307, 308)
_PASSWORD = re.compile(rb"passw(or)?d", re.IGNORECASE)
_SIGN_IN = re.compile(r"log.?[io]n|sign.?in|auth(?!or)|session|token", re.IGNORECASE)
_MARK_BYTES = 3  # A recorder drops the byte-order mark that Content-Length counted.


def collect(exchanges: Sequence[Exchange], world: World) -> Site | None:
    """The site in scrubbed `exchanges`, which `world` was learned from. None when they hold no page."""
    origin = _page_origin(exchanges, world)
    if origin is None:
        return None
    site = Site(origin)
    for exchange in exchanges:
        if is_stored_asset(exchange, world):
            add_asset(site, exchange)
    _add_pages(site, exchanges, world)
    return site


def is_page(exchange: Exchange) -> bool:
    """Whether it is HTML that a browser opened, as far as the recording says, or a redirect on the way to that."""
    request = exchange.request
    destination, accept = request.header("sec-fetch-dest"), request.header("accept")
    is_opened = destination in ("document", "iframe") if destination else "text/html" in (accept or "")
    if exchange.method != "GET" or exchange.status is None or exchange.path.startswith(API_PATHS):
        return False
    if exchange.status in _REDIRECTS:
        return is_opened
    is_plain = exchange.status in (200, 304) and not (destination or ASSET_PATH.search(exchange.path))
    return exchange.response.media_type in _HTML and (is_opened or is_plain)


def is_stored_asset(exchange: Exchange, world: World) -> bool:
    return _is_asset(exchange) and not _is_call(exchange, world) and _is_whole(exchange)


def _is_asset(exchange: Exchange) -> bool:
    return (
        exchange.method == "GET"
        and not is_page(exchange)
        and bool(
            _ASSET_TYPE.fullmatch(exchange.response.media_type or "")
            or ASSET_PATH.search(exchange.path)
            or exchange.request.header("sec-fetch-dest") in _ASSET_DESTINATIONS
        )
    )


def add_asset(site: Site, exchange: Exchange) -> None:
    """Keep it, unless it is not whole or a better answer to its URL is there."""
    held = site.entries.get(url_of(exchange))
    if _is_whole(exchange) and (held is None or (held.status != 200 and exchange.status == 200)):
        site.entries[url_of(exchange)] = _entry(site, exchange, "asset")


def url_of(exchange: Exchange) -> str:
    return exchange.origin + exchange.path + (f"?{exchange.query}" if exchange.query else "")


def _page_origin(exchanges: Sequence[Exchange], world: World) -> str | None:
    """That of the pages which called the API, or else the API's own."""
    pages = Counter(each.origin for each in exchanges if is_page(each) and each.status not in _REDIRECTS)
    if not pages:
        return None
    calls = (each for each in exchanges if _is_call(each, world))
    sent = (each.request.header("origin") or each.request.header("referer") or "" for each in calls)
    callers = Counter("/".join(address.split("/")[:3]) for address in sent)
    return max(pages, key=lambda origin: (callers[origin], origin in world.origins, pages[origin]))


def _add_pages(site: Site, exchanges: Sequence[Exchange], world: World) -> None:
    visits = [each for each in _visits(exchanges, world) if each.exchange.origin == site.origin]
    calls = [each for each in exchanges if each.origin in world.origins and "json" in (each.response.media_type or "")]
    classifier = Classifier(visits, calls, [site.body(each) for each in site.entries.values() if each.is_script])
    by_url = defaultdict(list)
    for visit in visits:
        by_url[url_of(visit.exchange)].append(visit)
    for url, own in by_url.items():
        best = min(map(_rank, own))
        alike = [visit for visit in own if _rank(visit) == best]
        site.entries[url] = _entry(site, alike[0].exchange, classifier.kind_of(alike), alike[0].after_write)


def _rank(visit: Visit) -> tuple[bool, bool, int]:
    """An episode is signed in as the first caller, so what that caller saw comes first."""
    return visit.exchange.status != 200, not visit.exchange.caller, visit.exchange.caller


def _visits(exchanges: Sequence[Exchange], world: World) -> Iterator[Visit]:
    starts = [at for at, each in enumerate(exchanges) if is_page(each)]
    first_write = next((at for at, each in enumerate(exchanges) if _writes(each, world)), len(exchanges))
    for start, end in zip(starts, [*starts[1:], len(exchanges)], strict=True):
        if _is_whole(exchanges[start]):
            calls_api = any(_is_call(each, world) for each in exchanges[start + 1 : end])
            yield Visit(exchanges[start], start > first_write, calls_api)


def _is_call(exchange: Exchange, world: World) -> bool:
    """A route with a placeholder at its start, such as /{collection}/{id}, fits /static/app.js by chance."""
    is_file = is_file_path(exchange.path)
    return exchange.origin in world.origins and not is_file and world.has_route(exchange.method, exchange.path)


def _writes(exchange: Exchange, world: World) -> bool:
    """Signing in is not counted: it comes before nearly every page, and changes none."""
    body = exchange.request.body or b""
    if exchange.method in ("GET", "HEAD", "OPTIONS") or exchange.origin not in world.origins:
        return False
    if (exchange.status or 0) >= 400 or (_PASSWORD.search(body) and _SIGN_IN.search(exchange.path)):
        return False
    headers = {name: value for name, value in exchange.request.headers if value is not None}
    try:
        routed, _ = world.route(Request(exchange.method, exchange.path, exchange.query, headers, body))
    except RefusalError:  # A form that was posted, which is no call of the API.
        return True
    return any(endpoint.writes for endpoint, _, _ in routed)


def _is_whole(exchange: Exchange) -> bool:
    answer = exchange.response
    if exchange.status != 200:
        return exchange.status == 404 or (exchange.status in _REDIRECTS and bool(answer.header("location")))
    declared = "" if answer.header("content-encoding") else answer.header("content-length") or ""
    is_cut = re.fullmatch("[0-9]{1,15}", declared) and int(declared) > len(answer.body or b"") + _MARK_BYTES
    return answer.body is not None and not is_cut


def _entry(site: Site, exchange: Exchange, kind: Kind, after_write: bool = False) -> Entry:
    answer, status = exchange.response, exchange.status or 0
    target = url_of(exchange).removeprefix(exchange.origin)
    if status in _REDIRECTS:
        return Entry(exchange.origin, target, kind, status, "", "", answer.header("location") or "", after_write)
    digest = site.keep(answer.body or b"")
    return Entry(exchange.origin, target, kind, status, answer.media_type or "", digest, "", after_write)
