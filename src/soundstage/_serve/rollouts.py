"""Keeping an episode's requests, and logging them once one is refused."""

from __future__ import annotations

import secrets
from dataclasses import replace
from typing import TYPE_CHECKING

from soundstage import _limits
from soundstage._captures.callers import identify, signs
from soundstage._captures.live_calls import LiveCall
from soundstage._captures.scrub.live import LiveScrubber
from soundstage._live.refusal_log import Rollout, Writer
from soundstage._runtime.messages import Reply, Request
from soundstage._serve import jsonrpc

if TYPE_CHECKING:
    from soundstage._runtime.episode import Episode

# These tell of the connection to us. Some hold the episode's id, which is the key to it.
_OURS = frozenset(
    {"host", "origin", "referer", "connection", "content-length", "transfer-encoding", "accept-encoding", "expect"}
    | {"x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "forwarded"}
)


class LoggedRollout:
    """One episode's requests since its last reset. It is a `Watcher`."""

    def __init__(self, writer: Writer, episode: Episode) -> None:
        self._writer, self._episode = writer, episode
        self._most = _limits.limit("trajectory_steps"), _limits.limit("state_bytes")
        self._begin()

    def saw(self, request: Request, reply: Reply) -> None:
        if len(self._rollout.requests) >= self._most[0] or self._bytes > self._most[1]:
            self.end()
            self._begin()
        self._rollout.requests.append(self._as_recorded(request))
        self._bytes += len(request.body)
        if reply.source == "refused":
            self._rollout.refused[len(self._rollout.requests) - 1] = _unknown_in(reply)
            self._write()

    def restarted(self) -> None:
        self.end()
        self._begin()

    def end(self) -> None:
        if 0 < self._written < len(self._rollout.requests):
            self._write()

    def fork(self, episode: Episode) -> LoggedRollout:
        other, own = LoggedRollout(self._writer, episode), self._rollout
        other._rollout, other._bytes = replace(own, requests=[*own.requests], refused={**own.refused}), self._bytes
        return other

    def _begin(self) -> None:
        self._name, self._bytes, self._written = secrets.token_hex(8), 0, 0
        episode = self._episode
        self._rollout = Rollout(from_start=episode._version is episode._world.start, seed=episode._seed)
        self._scrubber: LiveScrubber | None = None

    def _as_recorded(self, request: Request) -> Request:
        episode = self._episode
        signer = identify(request.headers, episode._world.callers)
        return replace(episode._inbound(request), caller=signer.name if signer else episode.caller or request.caller)

    def _write(self) -> None:
        scrubber = self._scrubber = self._scrubber or LiveScrubber()
        rollout, start = self._rollout, self._written
        # Twice, so that a secret is hidden also where it came before the place that shows it for one.
        for _ in range(2):
            requests = [_scrubbed(request, scrubber) for request in rollout.requests[start:]]
        refused = {at - start: scrubber.hide(why) for at, why in rollout.refused.items() if at >= start}
        self._writer.append(self._name, replace(rollout, requests=requests, refused=refused))
        self._written = len(rollout.requests)


def _scrubbed(request: Request, scrubber: LiveScrubber) -> Request:
    url = f"http://localhost/{request.path.removeprefix('/')}?{request.query}"
    sent = [(name, value) for name, value in request.headers.items() if name not in _OURS]
    exchange = scrubber.scrub(LiveCall(request.method, url, sent, request.body))
    headers = {name: value for name, value in exchange.request.headers if value is not None and not signs(name)}
    return Request(request.method, exchange.path, exchange.query, headers, exchange.request.body or b"", request.caller)


def _unknown_in(refusal: Reply) -> str:
    body = jsonrpc.decode(refusal.content)
    return str(body.get("unknown", "")) if isinstance(body, dict) else ""
