"""Calls to the live origin, spelled as the recorded origin's, and counted against the budget."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable
from urllib.parse import quote

from soundstage._captures.live_calls import LiveCall, Pairs
from soundstage._live.client import Client
from soundstage._live.settings import Progress, Settings
from soundstage._live.target import Target
from soundstage._runtime.messages import Request

_SPELLINGS: tuple[Callable[[str], str], ...] = (str, lambda url: url.replace("/", "\\/"), lambda url: quote(url, ""))


class Connection:
    def __init__(self, settings: Settings, recorded_origin: str, say: Callable[[str], None]) -> None:
        self.target, self.recorded_origin = Target.parse(settings.origin), recorded_origin
        self._client = Client(self.target, budget=0, rate=settings.rate, insecure=settings.insecure, say=say)
        self._outward = _Relinker(recorded_origin, settings.origin)
        self._inward = _Relinker(settings.origin, recorded_origin)
        self.progress = Progress(0)

    def send(self, request: Request, headers: Pairs) -> LiveCall:
        outward, client = self._outward, self._client
        sent = Request(request.method, request.path, outward.text(request.query), body=outward.content(request.body))
        client.made, client.budget = self.progress.calls, self.progress.budget
        try:
            call = client.send(sent, outward.headers(headers))
        finally:
            self.progress.calls = client.made
        return dataclasses.replace(
            call,
            url=self.recorded_origin + request.target,
            request_headers=headers,
            request_body=request.body,
            response_headers=self._inward.headers(call.response_headers),
            response_body=call.response_body and self._inward.content(call.response_body),
        )

    def close(self) -> None:
        self._client.close()


class _Relinker:
    def __init__(self, old: str, new: str) -> None:
        self._swaps = {spell(old): spell(new) for spell in _SPELLINGS} if old != new else {}
        # Another port or a longer host name is another origin.
        self._pattern = re.compile(f"(?:{'|'.join(map(re.escape, self._swaps))})(?![\\w-]|\\.\\w|(?::|%3A)\\d)")

    def text(self, text: str) -> str:
        return self._pattern.sub(lambda match: self._swaps[match[0]], text) if self._swaps else text

    def content(self, content: bytes) -> bytes:
        return self.text(content.decode("latin-1")).encode("latin-1") if self._swaps else content

    def headers(self, headers: Pairs) -> Pairs:
        return [(name, self.text(value)) for name, value in headers]
