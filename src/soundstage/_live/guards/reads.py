"""What is known to be a read."""

from __future__ import annotations

from collections.abc import Sequence

from soundstage._captures.exchange import Exchange
from soundstage._rules.model import Model
from soundstage._runtime.messages import Request


class Reads:
    def __init__(self, model: Model, recorded: Sequence[Exchange]) -> None:
        self._model = model

    def why_not(self, request: Request) -> str | None:
        return None if request.method in ("GET", "HEAD", "OPTIONS") else "it may write"
