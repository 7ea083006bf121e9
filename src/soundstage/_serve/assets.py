"""Stored pages and assets as responses. All episodes share one copy of each, made when it is first asked for."""

from __future__ import annotations

import re
from typing import NamedTuple

from soundstage._pages.addresses import Addresses, Parts, pointed
from soundstage._pages.site import Entry, Site
from soundstage._runtime.messages import Request
from soundstage._serve import browsers
from soundstage._serve.application import safe_value
from soundstage._serve.web import Header, Response

# These can neither run as a worker nor be opened as a page, so they need no policy.
_INERT = re.compile(r"text/css|font/.*|image/(?!svg).*")


class _Prepared(NamedTuple):
    etag: str
    headers: list[Header]
    parts: Parts
    location: Parts


class Files:
    def __init__(self, site: Site, addresses: Addresses) -> None:
        self._site, self._addresses = site, addresses
        self._prepared: dict[Entry, _Prepared] = {}
        self._parts: dict[tuple[str, bool], Parts] = {}

    def respond(self, entry: Entry, request: Request, base_url: str) -> Response:
        etag, headers, parts, location = self._prepared.get(entry) or self._prepare(entry)
        if etag and etag in request.headers.get("if-none-match", ""):
            return Response(304, [*headers])
        if location:
            return Response(entry.status, [*headers, (b"location", safe_value(pointed(location, base_url).decode()))])
        return Response(entry.status, [*headers], pointed(parts, base_url))

    def _prepare(self, entry: Entry) -> _Prepared:
        parts = self._parts_of(entry)
        etag = f'"{entry.digest[:32]}"' if entry.kind == "asset" and entry.status == 200 else ""
        headers = [
            (b"x-soundstage-source", b"recording"),
            *([] if _INERT.fullmatch(entry.type) else browsers.CONFINING),
        ]
        # Another environment may be at this address later, so a browser must ask each time.
        headers += [(b"etag", safe_value(etag)), (b"cache-control", b"no-cache")] if etag else [browsers.NO_STORE]
        if entry.type:  # Recorded text is held as UTF-8, whatever it was sent in.
            headers.append((b"content-type", safe_value(entry.type + ("; charset=utf-8" if entry.is_text else ""))))
        location = self._addresses.parts(entry.location.encode(errors="replace")) if entry.location else []
        prepared = self._prepared[entry] = _Prepared(etag, headers, parts, location)
        return prepared

    def _parts_of(self, entry: Entry) -> Parts:
        key = entry.digest, entry.kind == "asset"
        if key not in self._parts:
            body = self._site.body(entry)
            body = body if entry.kind == "asset" else browsers.without_outdated(body)
            self._parts[key] = self._addresses.parts(body) if entry.is_text else [body]
        return self._parts[key]
