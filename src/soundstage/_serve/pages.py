"""An environment that has pages: which requests they answer, and what a browser needs of the other answers."""

from __future__ import annotations

import re
from collections.abc import Callable

from soundstage._captures.callers import cookies_in
from soundstage._pages.addresses import OTHER_ORIGINS, Addresses
from soundstage._pages.lookup import Assets, Documents
from soundstage._pages.references import joined
from soundstage._pages.site import Entry, Site
from soundstage._runtime.endpoints import Endpoint
from soundstage._runtime.messages import Request
from soundstage._runtime.refusals import RefusalError
from soundstage._runtime.world import World
from soundstage._serve import browsers, cookies
from soundstage._serve.application import cookie_headers, safe_value
from soundstage._serve.assets import Files
from soundstage._serve.episodes import Held
from soundstage._serve.web import Header, Response, Stream, json_response

# Answers a request from the episode.
Call = Callable[[Request], Response]

_QUIET: tuple[Header, ...] = ((b"content-type", b"text/event-stream"), (b"x-soundstage-source", b"idle"))
_CODE = ("script", "style", "worker", "sharedworker")
_CACHING = (b"cache-control", b"expires")
_REFRESH = re.compile(r"^[\d.\s]*[;,]?\s*(?:url\s*=)?[\s'\"]*", re.IGNORECASE)


class Pages:
    def __init__(self, site: Site, world: World) -> None:
        self._site, self._world = site, world
        self._addresses = Addresses(site, world.origins)
        self._assets, self._documents = Assets(site), Documents(site, world)
        self._files = Files(site, self._addresses)
        # A style sheet from another origin may name its fonts from the root, so those origins come last.
        self._origins = tuple(dict.fromkeys([site.origin, *world.origins, *self._addresses.others.values()]))
        self._is_written: dict[Entry, bool] = {}

    @property
    def start_path(self) -> str:
        """The first page that was opened."""
        return next((page.target for page in self._site.pages if page.status < 400), "/")

    def respond(self, held: Held, request: Request, call: Call) -> Response:
        base_url = held.episode.base_url or ""
        if request.method in ("GET", "HEAD") and (asset := self._asset(request)):
            if "service-worker" in request.headers:  # It would answer from its own cache, whatever the state.
                return _refused("route", "Service workers are not served.", "The pages work without one.")
            return self._checked(self._files.respond(asset, request, base_url), request, base_url)
        if request.method in ("GET", "HEAD") and browsers.opens_page(request.headers):
            status, headers, body = self._checked(self._open(held, request, call), request, base_url)
            return Response(status, [*self._missing_cookies(held, request), *headers], body)
        if self._is_stream(request):
            return self._stream(request, call)
        if request.headers.get("sec-fetch-dest") == "image" and self._is_a_page(request):
            # An image with a blank address asks for the page that it is on, and shows nothing whatever that holds.
            return Response(204, [(b"x-soundstage-source", b"idle"), browsers.NO_STORE])
        if self._is_incidental(request):
            return _refused("route", f"The recording has no file at {request.path[:200]}.", "Record a page with it.")
        if not browsers.is_browser(request.headers):
            return self._page_or(call, held, request)
        request.body = self._addresses.unlinked(request.body, base_url)
        return self._checked(
            self._for_browser(self._page_or(call, held, request), request, base_url), request, base_url
        )

    def _asset(self, request: Request) -> Entry | None:
        target = request.target
        if target.startswith(OTHER_ORIGINS):
            return self._assets.at(self._addresses.url_at(target))
        for origin in self._origins:
            if entry := self._assets.at(origin + target):
                if entry not in self._is_written:
                    self._is_written[entry] = self._has_handler(request)
                return None if self._is_written[entry] else entry
        return None

    def _open(self, held: Held, request: Request, call: Call) -> Response:
        base_url, documents = held.episode.base_url or "", self._documents
        page = documents.recorded(request.path, request.query)
        if page or browsers.is_browser(request.headers):
            held.sign_in()
        if self._has_handler(request) or (page is None and self._endpoint(request)):
            return self._for_browser(call(request), request, base_url)
        shell = None if page and page.kind == "rendered" else documents.shell_for(request.path)
        for each in filter(None, (page, shell)):
            if documents.is_true(each, held.episode):
                status, headers, body = self._files.respond(each, request, base_url)
                headers += self._page_cookies(held, request)
                return Response(status, headers, body and browsers.guarded(body, request.headers))
        return _stale(held, request) if page or shell else self._for_browser(call(request), request, base_url)

    def _page_cookies(self, held: Held, request: Request) -> list[Header]:
        """Those that the page set, for a client that opens it to get one. A browser gets its caller's."""
        extras = self._world.dialect.extras_of("GET", request.path, None)
        if extras is None or browsers.is_browser(request.headers):
            return []
        prefix = held.prefix if (held.episode.base_url or "").endswith(held.prefix) else ""
        return cookie_headers(extras.cookies, held, request, prefix)

    def _missing_cookies(self, held: Held, request: Request) -> list[Header]:
        """Those that signing in gave the episode's caller. A page may read one, such as a CSRF token."""
        caller = next((each for each in self._world.callers if each.name == held.episode.caller), None)
        if caller is None or not browsers.is_browser(request.headers):
            return []
        recorded, sent = (cookies_in(each.headers.get("cookie", "")) for each in (caller, request))
        scope = cookies.Scope("", False, "sec-fetch-site" in request.headers, self._world.clock)
        missing = (f"{name}={value}; Path=/" for name, value in recorded.items() if name not in sent)
        return [(b"set-cookie", safe_value(cookies.fitted(each, scope))) for each in missing]

    def _page_or(self, call: Call, held: Held, request: Request) -> Response:
        """A script's fetch, or a client such as curl, still gets a page that was recorded at this very path."""
        is_page = request.method in ("GET", "HEAD") and self._documents.recorded(request.path, request.query)
        takes_any = request.headers.get("accept", "*/*").startswith(("*/*", "text/html"))
        return (
            self._open(held, request, call) if is_page and takes_any and not self._endpoint(request) else call(request)
        )

    def _is_stream(self, request: Request) -> bool:
        headers = request.headers
        if request.method != "GET" or "sec-websocket-key" in headers:
            return request.method == "GET"
        is_ours = headers.get("accept") == "text/event-stream"
        return is_ours and (browsers.is_browser(headers) or not self._endpoint(request))

    def _stream(self, request: Request, call: Call) -> Response:
        """Recorded events would tell of changes that this episode never had, so only a handler may send any."""
        if "sec-websocket-key" in request.headers or not self._has_handler(request):
            return Stream(200, [*_QUIET, browsers.NO_STORE])
        response = call(request)
        return Stream(*response) if response.status == 200 else response

    def _is_incidental(self, request: Request) -> bool:
        """What a browser asks for unbidden, or of a third party, is no refusal to hold against the rollout."""
        if request.path.startswith(OTHER_ORIGINS):
            return request.headers.get("sec-fetch-dest") not in _CODE
        is_unbidden = request.path == "/favicon.ico" or request.path.startswith("/.well-known/appspecific/")
        return (is_unbidden or "service-worker" in request.headers) and not self._has_handler(request)

    def _is_a_page(self, request: Request) -> bool:
        is_own = request.headers.get("referer", "").split("/", 3)[3:] == [request.target[1:]]
        return (is_own or bool(self._documents.recorded(request.path, request.query))) and not self._endpoint(request)

    def _for_browser(self, response: Response, request: Request, base_url: str) -> Response:
        status, headers, body = response
        if any(name == b"content-type" and value.startswith(b"text/html") for name, value in headers):
            body = browsers.guarded(browsers.without_outdated(body), request.headers)
        headers = [header for header in headers if header[0] not in _CACHING]
        body = self._addresses.linked(body, base_url, self._assets.at)
        return Response(status, [*headers, browsers.NO_STORE, *browsers.CONFINING], body)

    def _checked(self, response: Response, request: Request, base_url: str) -> Response:
        """No policy stops a redirect of the address that the user opened."""
        if response.status != 200 or request.headers.get("sec-fetch-dest", "document") == "document":
            for name, value in response.headers:
                leads = name == b"refresh" or (name == b"location" and 300 <= response.status < 400)
                if leads and _leaves(value.decode("latin-1"), base_url, name == b"refresh"):
                    return _refused("route", "This answer leads to another host.", "Record a way that stays here.")
        return response

    def _has_handler(self, request: Request) -> bool:
        """A route that starts with a placeholder fits a page's or an asset's path only by chance."""
        endpoint = self._endpoint(request) if self._world.has_code else None
        return endpoint is not None and endpoint.is_written and not endpoint.template.startswith("/{")

    def _endpoint(self, request: Request) -> Endpoint | None:
        try:
            routed, _ = self._world.route(Request("GET", request.path, request.query, request.headers))
        except RefusalError:  # The episode says so, if nothing else answers.
            return None
        return routed[0][0]


def _leaves(target: str, base_url: str, is_refresh: bool) -> bool:
    url = joined(f"{base_url}/", _REFRESH.sub("", target) if is_refresh else target)
    return url is not None and not url.startswith(joined(base_url, "/") or "")


def _stale(held: Held, request: Request) -> Response:
    refusal = RefusalError(
        "operation",
        f"The server rendered the page {request.path[:200]} with data that may have changed since.",
        "Give it a handler in the bundle's app, or record it before any write.",
    )
    held.refuse(request, refusal.reply())
    return _refused(refusal.kind, refusal.unknown, refusal.record)


def _refused(kind: str, unknown: str, record: str) -> Response:
    reply = RefusalError(kind, unknown, record).reply()
    return json_response(reply.body, reply.status, [(b"x-soundstage-source", b"refused"), browsers.NO_STORE])
