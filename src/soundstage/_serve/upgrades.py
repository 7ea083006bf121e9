"""uvicorn's HTTP protocol, mended for clients that offer another one, as Java's does with `Upgrade: h2c`.

The parser stops at the head of such a request, and uvicorn then drops the body. A server may ignore the offer
(RFC 9110, 7.8), so the request is parsed again without it.
"""

from __future__ import annotations

import asyncio
from typing import cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from soundstage._serve.gathering import GatheringTransport
from soundstage._serve.web import FIRST_PIECE, Event


class HttpProtocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._gathering = GatheringTransport(transport, self.loop)
        super().connection_made(cast("asyncio.Transport", self._gathering))

    def eof_received(self) -> None:
        """The connection closes next, and a client that has only ended its sending still wants its answer."""
        self._gathering.flush()
        super().eof_received()

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        while data:
            data = self._feed(data)

    def on_body(self, body: bytes) -> None:
        """Most bodies come in one piece with their head, and need not be waited for."""
        super().on_body(body)
        cast("Event", self.scope).setdefault(FIRST_PIECE, body)

    def _feed(self, data: bytes) -> bytes:
        """Gives what is left to parse."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserError:
            self.send_400_response("Invalid HTTP request received.")
        except httptools.HttpParserUpgrade as stop:
            if super()._should_upgrade():
                self.handle_websocket_upgrade()
            elif self._should_upgrade():
                return self._without_offer() + data[stop.args[0] :]
        return b""

    def _should_upgrade(self) -> bool:
        """uvicorn starts no call for a request of which this is true. CONNECT stops the parser too, with no offer."""
        return self.scope["method"] != "CONNECT"

    def _without_offer(self) -> bytes:
        """The request's head, for a parser that has not seen it."""
        line = b"%b %b HTTP/%b\r\n" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        fields = [b"%b: %b\r\n" % pair for pair in self.headers if pair[0] not in (b"upgrade", b"http2-settings")]
        self.parser = httptools.HttpRequestParser(self)
        return b"".join([line, *fields, b"\r\n"])
