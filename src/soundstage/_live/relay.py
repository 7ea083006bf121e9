"""An answer on its way through the recording proxy."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

import httpx

from soundstage._captures.live_calls import LiveCall, codings, decompressed, header, media_type
from soundstage._limits import limit
from soundstage._live import forwarding

Send = Callable[[dict[str, Any]], Awaitable[None]]


class Relay:
    """An answer that may hold links, or is compressed, is held back until it is whole. Others stream."""

    def __init__(self, call: LiveCall, send: Send, origin: str, own: str, largest: int) -> None:
        self.begun = self.too_large = False
        self._call, self._send, self._origin, self._own, self._largest = call, send, origin, own, largest
        headers = call.response_headers
        self._is_coded = bool(codings(headers))
        self._is_bodiless = call.method == "HEAD" or call.status in (204, 304)
        is_changed = forwarding.has_links(headers) or (self._is_coded and media_type(headers) != "text/event-stream")
        self._is_held = is_changed or self._is_bodiless
        self._body = b""

    async def copy(self, response: httpx.Response) -> None:
        headers, kept = self._call.response_headers, bytearray()
        if not self._is_held and not header(headers, "content-length"):
            await self._begin(None)  # A stream may be idle for long, and its client waits for the headers.
        async for chunk in response.aiter_raw():
            kept += b"" if self.too_large else chunk
            if len(kept) > self._largest:
                chunk, self._is_held, self.too_large = bytes(kept) if self._is_held else chunk, False, True
                kept.clear()
            if not self._is_held:
                await self._pass_on(chunk)
        if not self.too_large:
            self._keep(bytes(kept))

    async def end(self) -> None:
        body = b""
        if not self.begun:
            is_readable = forwarding.has_links(self._call.response_headers) and not self._is_coded
            body = forwarding.readdressed(self._body, self._origin, self._own) if is_readable else self._body
            await self._begin(self._unsent_length() if self._is_bodiless else str(len(body)))
        await self._send({"type": "http.response.body", "body": body})

    def _keep(self, raw: bytes) -> None:
        plain = decompressed(raw, self._call.response_headers, limit("decompressed_bytes"))
        self._body, self._is_coded = (raw, True) if plain is None else (plain, False)
        self.too_large = len(self._body) > self._largest
        self._call.response_body = None if self.too_large else plain

    def _unsent_length(self) -> str | None:
        """The length that HEAD gives must be that of GET's body. Where the proxy would change that, it gives none."""
        headers = self._call.response_headers
        may_change = codings(headers) or (forwarding.has_links(headers) and len(self._origin) != len(self._own))
        return header(headers, "content-length") if self._call.method == "HEAD" and not may_change else None

    async def _pass_on(self, chunk: bytes) -> None:
        if not self.begun:
            await self._begin(None)
        await self._send({"type": "http.response.body", "body": chunk, "more_body": True})

    async def _begin(self, length: str | None) -> None:
        self.begun = True
        headers = forwarding.response_headers(self._call.response_headers, self._origin, self._own)
        headers = [pair for pair in headers if self._is_coded or pair[0] != "content-encoding"]
        headers += [("content-length", length)] if length else []
        start = {"status": self._call.status, "headers": forwarding.encoded(headers)}
        await self._send({"type": "http.response.start", **start})
