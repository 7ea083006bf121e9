"""The episodes that one server holds: the default one, and those that clients started and may let expire."""

from __future__ import annotations

import re
import secrets
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from soundstage import _limits
from soundstage._captures.callers import SOMEBODY
from soundstage._serve.web import HttpError
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._runtime.episode import Episode
    from soundstage._runtime.messages import Reply, Request

EPISODES_PATH = "/_soundstage/episodes"
DEFAULT_ID = "default"
_LABEL = "episode-"
_OWN_HOST = re.compile(rf"{_LABEL}([0-9a-f]{{32}})\.")
_IP_ADDRESS = re.compile(r"^(?:[\d.]+(?=:|$)|\[.*\])")


class Watcher(Protocol):
    """Is told what happens in one episode."""

    def saw(self, request: Request, reply: Reply) -> None: ...

    def restarted(self) -> None:
        """The state was reset or replaced."""

    def end(self) -> None: ...

    def fork(self, episode: Episode) -> Watcher | None: ...


@dataclass(slots=True)
class Held:
    id: str
    episode: Episode
    task: Any = None
    last_used: float = 0.0
    # The latest name=value of each cookie that it has set.
    cookies: dict[str, str] = field(default_factory=dict)
    watcher: Watcher | None = None

    @property
    def prefix(self) -> str:
        return "" if self.id == DEFAULT_ID else f"{EPISODES_PATH}/{self.id}"

    def send(self, request: Request) -> Reply:
        reply = self.episode._send(request)
        if self.watcher:
            self.watcher.saw(request, reply)
        return reply

    def refuse(self, request: Request, reply: Reply) -> None:
        """Count a refusal that the server made for the episode."""
        self.episode.refusals += 1
        self.episode._steps.append((None, request.method, request.path, request.query, b"", reply.status, reply.source))
        if self.watcher:
            self.watcher.saw(request, reply)

    def reset(self) -> None:
        self.episode.reset()
        self._restarted()

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        self.episode.restore(snapshot)
        self._restarted()

    def load_state(self, state: Mapping[str, Any]) -> None:
        self.episode.load_state(state)
        self._restarted()

    def end(self) -> None:
        if self.watcher:
            self.watcher.end()

    def _restarted(self) -> None:
        if self.watcher:
            self.watcher.restarted()

    def sign_in(self) -> None:
        """As the first recorded caller, unless it has one."""
        episode = self.episode
        if episode.caller is None:
            episode.caller = (episode._world.callers or [SOMEBODY])[0].name


class Episodes:
    def __init__(self, default: Episode, watch: Callable[[Episode], Watcher | None] = lambda _: None) -> None:
        self._watch = watch
        self.default = Held(DEFAULT_ID, default, watcher=watch(default))
        self._most = _limits.limit("episodes")
        self._idle_seconds = _limits.limit("episode_idle_seconds")
        # The longest idle comes first, so that expiry never looks at a live episode twice.
        self._held: OrderedDict[str, Held] = OrderedDict()

    def __len__(self) -> int:
        self._expire(time.monotonic())
        return len(self._held)

    def add(self, episode: Episode, task: Any = None) -> Held:
        if len(self) >= self._most:
            error = _limits.exceeded("episodes", "One more episode")
            remedy = f"DELETE the URL of a finished episode, or raise {_limits.setting('episodes')}."
            raise HttpError(429, SoundstageError(error.message, remedy, error.code, error.details))
        # 128 random bits: an episode's URL is the only key to it.
        held = Held(secrets.token_hex(16), episode, task, time.monotonic(), watcher=self._watch(episode))
        self._held[held.id] = held
        return held

    def fork(self, parent: Held) -> Held:
        held = self.add(parent.episode.fork(), parent.task)
        held.cookies, held.watcher = dict(parent.cookies), parent.watcher and parent.watcher.fork(held.episode)
        return held

    def get(self, identifier: str, status: int = 404) -> Held:
        """`status` is that of the error for an unknown one."""
        now = time.monotonic()
        held = self._held.get(identifier)
        if held is None or now - held.last_used > self._idle_seconds:
            self._expire(now)
            raise HttpError(status, self._unknown())
        held.last_used = now
        self._held.move_to_end(identifier)
        return held

    def end(self, held: Held) -> None:
        self._held.pop(held.id).end()

    def end_all(self) -> None:
        for held in (self.default, *self._held.values()):
            held.end()

    def _expire(self, now: float) -> None:
        while self._held and now - next(iter(self._held.values())).last_used > self._idle_seconds:
            self._held.popitem(last=False)[1].end()

    def _unknown(self) -> SoundstageError:
        return SoundstageError(
            f"This episode was ended, sat idle for {self._idle_seconds:,} seconds, or was lost in a restart.",
            f"Start another with POST {EPISODES_PATH}. {_limits.setting('episode_idle_seconds')} sets the time.",
            "target_unavailable",
        )


def own_address(held: Held, server_url: str) -> str:
    """Where the episode is at the root. Browsers send every name under localhost to this machine."""
    scheme, _, authority = server_url.partition("://")
    return f"{scheme}://{_LABEL}{held.id}.{_IP_ADDRESS.sub('localhost', authority)}"


def id_in_host(host: str) -> str | None:
    return match[1] if host.startswith(_LABEL) and (match := _OWN_HOST.match(host)) else None
