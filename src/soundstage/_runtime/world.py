"""What all the episodes of one environment share. Nothing here changes once it is made, but for caches."""

from __future__ import annotations

import abc
import functools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from soundstage._captures.callers import Caller
from soundstage._runtime.endpoints import Endpoint, Outcome
from soundstage._runtime.messages import Reply, Request
from soundstage._runtime.tools import ToolRequests
from soundstage._store.rows import Rows
from soundstage._store.tables import Table
from soundstage._wire.calls import Call
from soundstage._wire.dialect import Dialect
from soundstage.errors import SoundstageError

# Each call of a request, with its endpoint and path arguments; and whether they came as a batch.
Routed = tuple[list[tuple[Endpoint, dict[str, str], Call]], bool]

_VARIED_KEPT = 64


class World(abc.ABC):
    """All that anything above the seam may know of an environment."""

    name: str
    # The application's own comes first.
    origins: Sequence[str]
    # When episodes start, in seconds since the Unix epoch.
    clock: int
    callers: Sequence[Caller]
    tables: Mapping[str, Table]
    endpoints: Mapping[str, Endpoint]
    start: Rows
    dialect = Dialect()
    fill_gaps = False
    # Whether an author's Python answers any call. It may read any header, so its answers are never cached.
    has_code = False
    # Whether it was learned without scrubbing. Files that are made from it are then their owner's alone.
    holds_secrets = False
    # The tools that functions from outside the bundle answer for. The environment's id does not cover those.
    overridden: frozenset[str] = frozenset()
    # Members whose lists the author says have no order. Replays go by this, but no measure does.
    unordered: frozenset[str] = frozenset()
    # When set, it answers every call, given the operation's name, and the handlers none.
    replay: Callable[[str, Request], Reply | None] | None = None
    # Makes the starting state of a seed. That takes generated calls, so whoever opens the environment supplies it.
    vary: Callable[[Any, int], Rows] | None = None

    def __init__(self) -> None:
        # Answers to recent reads, each under the version of the state that it read.
        self.answers: dict[Any, Any] = {}
        # The hashes of recent calls' paths.
        self.asked: set[int] = set()
        self._varied: dict[int, Rows] = {}
        self._tool_requests: dict[str, ToolRequests] = {}

    @property
    @abc.abstractmethod
    def model_id(self) -> str:
        """Names the handlers and the starting state. States, snapshots and tasks are bound to it."""

    @abc.abstractmethod
    def route(self, request: Request) -> Routed:
        """Refuses a request that is malformed, or that holds a call with no endpoint."""

    @abc.abstractmethod
    def has_route(self, method: str, path: str) -> bool: ...

    @abc.abstractmethod
    def bounded(self, store: Any, work: Callable[[], Outcome]) -> Outcome:
        """Run the calls of one request within the bounds of a single call, so that a batch cannot multiply them."""

    def varied(self, seed: int) -> Rows:
        """The rollouts of one group share a seed, and so one varied starting state."""
        rows = self._varied.get(seed)
        if rows is None:
            if len(self._varied) >= _VARIED_KEPT:
                self._varied.clear()
            rows = self._varied[seed] = self.vary(self, seed) if self.vary else self.start
        return rows

    def request_for(self, tool: str, arguments: Mapping[str, Any]) -> Request:
        if (requests := self._tool_requests.get(tool)) is None:
            if tool not in self.endpoints or not self.endpoints[tool].is_tool:
                raise SoundstageError(f"There is no tool {tool[:100]!r}.", "Choose one of the environment's tools.")
            endpoint = self.endpoints[tool]
            headers = {"@accept": endpoint.accept} if endpoint.accept else {}
            fixed = {**endpoint.fixed, "header": {**headers, **endpoint.fixed.get("header", {})}}
            requests = self._tool_requests[tool] = ToolRequests(endpoint, fixed)
        request = requests.request(arguments)
        request.caller = self.callers[0].name if self.callers else "caller-1"
        return request

    def relinked(self, content: bytes, base: bytes) -> bytes:
        """The text with `base` for each recorded origin."""
        return base.join(self._origins.split(content))

    @functools.cached_property
    def _origins(self) -> re.Pattern[bytes]:
        """A recorded origin in text, but not as the start of another host's name or port."""
        names = sorted(self.origins, key=len, reverse=True)
        spelled = b"|".join(re.escape(name.encode("utf-8", "replace")) for name in names)
        return re.compile(rb"(?:%b)(?![\w-]|\.\w|:\d)" % spelled)
