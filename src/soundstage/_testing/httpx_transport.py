"""An episode as a transport of httpx, synchronous or not."""

from __future__ import annotations

import httpx

from soundstage._testing.messages import Answer, exchange


class Transport(httpx.BaseTransport, httpx.AsyncBaseTransport):
    def __init__(self, answer: Answer) -> None:
        self._answer = answer

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        return self._respond(request, request.read())

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        return self._respond(request, await request.aread())

    def _respond(self, request: httpx.Request, sent: bytes) -> httpx.Response:
        status, headers, body = exchange(self._answer, request.method, str(request.url), request.headers.raw, sent)
        return httpx.Response(status, headers=headers, stream=httpx.ByteStream(body))
