"""Reading a browser's traffic, with whole bodies.

Asking for a body after the fact, as DevTools and Playwright's own HAR export do, loses it when the page has moved on
or never read it: just the case of a sign-in or a save. So each answer is paused (the DevTools protocol's Fetch domain)
until its body has been copied.
"""

from __future__ import annotations

import asyncio
import base64
import contextlib
import json
import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from soundstage._captures.live_calls import LiveCall, Pairs, header, media_type
from soundstage._limits import limit
from soundstage._live.chromium import browser_error

if TYPE_CHECKING:
    from playwright.async_api import CDPSession, Page

# Waiting for the end of these would stall the page.
_ENDLESS = frozenset({"text/event-stream", "multipart/x-mixed-replace"})
_BODILESS = frozenset({204, 205, 304})
_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_BROKE_OFF = re.compile(r"CHUNKED|CONNECTION|PROTOCOL|DECODING|TIMED_OUT|NETWORK|SSL")
_QUIET_SECONDS, _VERDICT_SECONDS = 0.15, 2
_EMPTY_GZIP_BYTES = 20


class Tap:
    """Tells `began` of each call as it leaves, and `ended` once it has its answer or never will."""

    def __init__(
        self, session: CDPSession, ended: Callable[[LiveCall], None], began: Callable[[LiveCall], None] = lambda _: None
    ) -> None:
        self._session, self._ended, self._began = session, ended, began
        self._open: dict[str, LiveCall] = {}
        self._cookies_set: dict[str, Pairs] = {}
        self._verdicts: dict[str, asyncio.Future[bool]] = {}
        self._last_change = time.monotonic()
        self._largest = limit("record_bytes") // 2  # Leaves room for base64, so that the record can be read again.

    async def start(self) -> None:
        self._session.on("Fetch.requestPaused", self._paused)
        patterns = [{"urlPattern": "http*", "requestStage": stage} for stage in ("Request", "Response")]
        await self._session.send("Fetch.enable", {"patterns": patterns})

    async def watch(self, page: Page) -> None:
        """Call this for each page, as early as can be."""
        with contextlib.suppress(browser_error()):
            session = await page.context.new_cdp_session(page)
            session.on("Network.responseReceivedExtraInfo", self._note_cookies)
            session.on("Network.loadingFinished", self._note_end)
            session.on("Network.loadingFailed", self._note_end)
            await session.send("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})
            # An answer from the cache would be recorded as if the application had just given it.
            await session.send("Network.setCacheDisabled", {"cacheDisabled": True})

    async def settle(self, seconds: float) -> None:
        """Wait, for at most `seconds`, until no call is under way."""
        deadline = time.monotonic() + seconds
        self._last_change = time.monotonic()
        while (now := time.monotonic()) < deadline and (self._open or now < self._last_change + _QUIET_SECONDS):
            await asyncio.sleep(0.02)

    def stop(self) -> None:
        self._session.remove_listener("Fetch.requestPaused", self._paused)
        for key in list(self._open):
            self._finish(key)

    async def _paused(self, event: dict[str, Any]) -> None:
        key = event["requestId"]
        answered = "responseStatusCode" in event or "responseErrorReason" in event
        if key not in self._open:
            self._open[key] = _call(event)
            self._began(self._open[key])
        if not answered:
            return await self._continue(key, _uncached(event))
        call, network_id = self._open[key], event.get("networkId", "")
        await self._read_answer(call, event)
        call.response_headers += self._cookies_set.pop(network_id, [])
        call.ended = time.time()
        if call.response_body is not None and not (
            _is_bodiless(call) or header(call.response_headers, "content-length")
        ):
            if not await self._ends_well(call, key, network_id):
                call.response_body = None
            return self._finish(key)
        self._finish(key)
        return await self._continue(key, {})

    async def _continue(self, key: str, changes: dict[str, Any]) -> None:
        with contextlib.suppress(browser_error()):
            await self._session.send("Fetch.continueRequest", {"requestId": key, **changes})

    async def _ends_well(self, call: LiveCall, key: str, network_id: str) -> bool:
        """Only its page hears that a body of no stated length broke off, and only once the answer has gone on."""
        verdict = self._verdicts[network_id] = asyncio.get_running_loop().create_future()
        await self._continue(key, {})
        await asyncio.wait([verdict], timeout=_VERDICT_SECONDS)
        self._verdicts.pop(network_id, None)
        return verdict.result() if verdict.done() else not _is_broken_json(call)

    def _note_end(self, event: dict[str, Any]) -> None:
        verdict = self._verdicts.get(event["requestId"])
        # A page that has moved on says nothing of the body.
        if verdict and not verdict.done() and not event.get("canceled"):
            verdict.set_result(not _BROKE_OFF.search(event.get("errorText", "")))

    async def _read_answer(self, call: LiveCall, event: dict[str, Any]) -> None:
        if "responseErrorReason" in event:
            call.failure = event["responseErrorReason"]
            return
        call.status = event["responseStatusCode"]
        call.response_headers = [(each["name"], each["value"]) for each in event.get("responseHeaders", ())]
        is_empty = _is_bodiless(call)
        if is_empty or (call.status in _REDIRECTS and header(call.response_headers, "location")):
            # The browser never reads a redirect's body.
            call.response_body = b"" if is_empty or header(call.response_headers, "content-length") == "0" else None
            # One round trip, as reading a body would take, lets word of a redirect's cookies arrive.
            with contextlib.suppress(browser_error()):
                await self._session.send("Browser.getVersion")
        elif self._can_wait_for(call):
            with contextlib.suppress(browser_error()):
                found = await self._session.send("Fetch.getResponseBody", {"requestId": event["requestId"]})
                body = base64.b64decode(found["body"]) if found["base64Encoded"] else found["body"].encode()
                call.response_body = body if len(body) <= self._largest and _is_whole(call, body) else None

    def _note_cookies(self, event: dict[str, Any]) -> None:
        """A paused answer comes without its Set-Cookie headers. The Network domain has them, one to a line."""
        if lines := header(list(event["headers"].items()), "set-cookie"):
            self._cookies_set[event["requestId"]] = [("Set-Cookie", line) for line in lines.split("\n")]

    def _can_wait_for(self, call: LiveCall) -> bool:
        length = header(call.response_headers, "content-length")
        if length.isdecimal() and len(length) < 20:
            return int(length) <= self._largest
        return call.resource_type != "media" and media_type(call.response_headers) not in _ENDLESS

    def _finish(self, key: str) -> None:
        self._last_change = time.monotonic()
        if call := self._open.pop(key, None):
            call.ended = call.ended or time.time()
            self._ended(call)


def _is_bodiless(call: LiveCall) -> bool:
    return call.status in _BODILESS or call.method == "HEAD"


def _is_whole(call: LiveCall, body: bytes) -> bool:
    """The browser hands over what it has of a body that broke off, and nothing of one that it could not decode."""
    length = header(call.response_headers, "content-length")
    if not length.isdecimal() or len(length) >= 20 or header(call.response_headers, "transfer-encoding"):
        return True
    if header(call.response_headers, "content-encoding").lower() in ("", "identity"):
        return len(body) >= int(length)
    return bool(body) or int(length) <= _EMPTY_GZIP_BYTES


def _is_broken_json(call: LiveCall) -> bool:
    try:
        json.loads(call.response_body or b"")
    except (ValueError, RecursionError):
        return media_type(call.response_headers).endswith(("/json", "+json"))
    return False


def _call(event: dict[str, Any]) -> LiveCall:
    request = event["request"]
    headers = list(request["headers"].items())
    return LiveCall(
        request["method"], request["url"], headers, _sent(request), resource_type=event["resourceType"].lower()
    )


def _uncached(event: dict[str, Any]) -> dict[str, Any]:
    """Turning a page's cache off does not reach its workers. This header does, as it does for a reload."""
    headers = event["request"]["headers"]
    if "no-cache" in (header(list(headers.items()), name) for name in ("cache-control", "pragma")):
        return {}
    kept = [{"name": name, "value": value} for name, value in headers.items() if name.lower() != "pragma"]
    return {"headers": [*kept, {"name": "Pragma", "value": "no-cache"}]}


def _sent(request: dict[str, Any]) -> bytes | None:
    if not request.get("hasPostData"):
        return b""
    # The browser withholds the part of an upload that it streams from disk.
    parts = request.get("postDataEntries")
    if not parts or any("bytes" not in part for part in parts):
        return None
    return b"".join(base64.b64decode(part["bytes"]) for part in parts)
