"""The episodes that one server holds: the default one, and those that clients started and may let expire."""

from __future__ import annotations

import secrets
import time
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from soundstage import _limits
from soundstage._serve.web import HttpError
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._runtime.episode import Episode

EPISODES_PATH = "/_soundstage/episodes"
DEFAULT_ID = "default"


@dataclass(slots=True)
class Held:
    id: str
    episode: Episode
    task: Any = None
    last_used: float = 0.0
    # The latest name=value of each cookie that it has set.
    cookies: dict[str, str] = field(default_factory=dict)

    @property
    def prefix(self) -> str:
        return "" if self.id == DEFAULT_ID else f"{EPISODES_PATH}/{self.id}"

    def sign_in(self) -> None:
        """As the first recorded caller, unless it has one."""
        episode = self.episode
        if episode.caller is None and episode._world.callers:
            episode.caller = episode._world.callers[0].name


class Episodes:
    def __init__(self, default: Episode) -> None:
        self.default = Held(DEFAULT_ID, default)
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
        held = Held(secrets.token_hex(16), episode, task, time.monotonic())
        self._held[held.id] = held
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
        del self._held[held.id]

    def _expire(self, now: float) -> None:
        while self._held and now - next(iter(self._held.values())).last_used > self._idle_seconds:
            self._held.popitem(last=False)

    def _unknown(self) -> SoundstageError:
        return SoundstageError(
            f"This episode was ended, sat idle for {self._idle_seconds:,} seconds, or was lost in a restart.",
            f"Start another with POST {EPISODES_PATH}. {_limits.setting('episode_idle_seconds')} sets the time.",
            "target_unavailable",
        )
