"""Real values on the way out, and dummies on the way back, the same in one command as in the next."""

from __future__ import annotations

from soundstage._captures.live_calls import LiveCall
from soundstage._captures.scrub.live import LiveScrubber
from soundstage._runtime.messages import Request

_MOST_REMEMBERED = 500


class Secrecy(LiveScrubber):
    def revealed(self, request: Request) -> Request:
        call = LiveCall(request.method, f"{request.path}?{request.query}", list(request.headers.items()), request.body)
        real = self.reveal(call)
        path, _, query = real.url.partition("?")
        return Request(request.method, path, query, dict(real.request_headers), real.request_body or b"")

    def recall(self, dummies: dict[str, str]) -> None:
        """A dummy comes from where its secret first appears, which an earlier command saw and this one does not."""
        known = self._scrubber.dummies.given
        for secret, dummy in dummies.items():
            if secret not in known:
                self._scrubber.adopt(secret, dummy)
                self._scrubber.survey({"request": {"headers": {"x-secret": secret}}}, None)

    def dummies(self) -> dict[str, str]:
        """By secret: the earliest, which are those of the starting state, and the latest."""
        given = [pair for pair in self._scrubber.dummies.given.items() if pair[0] in self._scrubber.swaps]
        return dict(given[:_MOST_REMEMBERED] + given[-_MOST_REMEMBERED:])
