"""Keeping a page inside its episode. It may reach its own origin and nothing else.

Content-Security-Policy stops what a page loads and sends, but not where it navigates. Connection-Allowlist stops that
too, in recent Chromium; for other browsers each page gets a script that does.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from soundstage._serve.web import Header

NO_STORE: Header = (b"cache-control", b"no-store")
CONFINING: tuple[Header, ...] = (
    (b"content-security-policy", b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'"),
    (b"connection-allowlist", b"(response-origin);redirects=allow"),
)
_GUARD = b"""<script>(() => {
const leaves = to => { const url = new URL(to, document.baseURI);
  return /^https?:/.test(url.protocol) && url.origin !== location.origin };
const stop = (event, to) => { if (to && leaves(to)) event.preventDefault() };
window.navigation?.addEventListener("navigate", event => stop(event, event.destination.url));
for (const kind of ["click", "auxclick"])
  addEventListener(kind, event => stop(event, event.composedPath().find(each => each.tagName === "A")?.href), true);
const open = window.open;
window.open = (to, ...rest) => to && leaves(to) ? null : open.call(window, to, ...rest);
document.currentScript.remove();
})()</script>"""
# A script before the doctype would put the page in quirks mode.
_OPENING = re.compile(rb"(?:\s|<!--.*?-->|<!doctype[^>]*>|<html\b[^>]*>|<head\b[^>]*>)*+", re.IGNORECASE | re.DOTALL)
_TAG = re.compile(rb"<(?:script|link|meta)\b[^<>]*>", re.IGNORECASE)
# Hashes do not survive rewritten links, the page's own policy names the recorded hosts, and hints would contact them.
_OUTDATED = re.compile(
    rb"""(?<=\s)(?=integrity\s*=|http-equiv\s*=\s*["']?content-security-policy|rel\s*=\s*["']?(?:preconnect|dns-pre))""",
    re.IGNORECASE,
)
_ENGINE = re.compile(r"AppleWebKit/|Gecko/")


def is_browser(headers: Mapping[str, str]) -> bool:
    """A page cannot hide all three."""
    return "sec-fetch-site" in headers or "origin" in headers or bool(_ENGINE.search(headers.get("user-agent", "")))


def opens_page(headers: Mapping[str, str]) -> bool:
    destination = headers.get("sec-fetch-dest")
    return destination in ("document", "iframe") if destination else "text/html" in headers.get("accept", "")


def without_outdated(page: bytes) -> bytes:
    return _TAG.sub(lambda tag: _OUTDATED.sub(b"data-recorded-", tag[0]), page)


def guarded(page: bytes, headers: Mapping[str, str]) -> bytes:
    """The page as it is for any client but a browser, which alone sends this header, and only to navigate."""
    if "upgrade-insecure-requests" not in headers:
        return page
    at = opening.end() if (opening := _OPENING.match(page)) else 0
    return page[:at] + _GUARD + page[at:]
