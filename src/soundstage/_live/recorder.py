"""Where a source puts its calls."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from soundstage._captures.live_calls import LiveCall, har_entry
from soundstage._live.journal import Journal
from soundstage._live.tally import Tally
from soundstage.errors import SoundstageError


class Recorder:
    """`say` shows the user a line. A source runs until `stopping` is set."""

    def __init__(self, journal: Journal, say: Callable[[str], None]) -> None:
        self.say = say
        self.tally = Tally()
        self.stopping = asyncio.Event()
        self.warnings: list[str] = []
        self.failure: SoundstageError | None = None
        self._journal = journal

    def add(self, call: LiveCall) -> None:
        if self.failure:
            return
        try:
            self._journal.append(har_entry(call))
        except SoundstageError as error:
            # Going on would let the user work without being recorded.
            self.failure = error
            self.stopping.set()
        else:
            if warning := self.tally.add(call):
                self.warn(warning)

    def warn(self, message: str) -> None:
        if message not in self.warnings[-1:]:
            self.say(f"Warning: {message}")
            self.warnings.append(message)
