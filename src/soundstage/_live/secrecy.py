"""Real values on the way out, and dummies on the way back."""

from __future__ import annotations

import dataclasses

from soundstage._captures.exchange import Exchange
from soundstage._captures.live_calls import Call
from soundstage._live.explore.capture import exchange_of
from soundstage._runtime.messages import Request


class Secrecy:
    def __init__(self, origin: str) -> None:
        self._origin = origin

    def hidden(self, call: Call, caller: int = 0) -> Exchange:
        return dataclasses.replace(exchange_of(call, self._origin, 0, caller))

    def hidden_text(self, text: str) -> str:
        return text

    def revealed(self, request: Request) -> Request:
        return request
