"""Every call known so far, for the guards. Most calls need none of it, so the bundle's runs are read only on demand."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from soundstage._captures.exchange import Exchange
from soundstage._captures.runs import read_runs


class History:
    def __init__(self, recorded: Sequence[Exchange], folder: Path) -> None:
        self._recorded, self._folder = recorded, folder
        self._added: list[Exchange] = []

    def add(self, exchange: Exchange) -> None:
        self._added.append(exchange)

    def reader(self) -> Callable[[], list[Exchange]]:
        """A function that gives the calls which it has not given yet."""
        taken = 0

        def unread() -> list[Exchange]:
            nonlocal taken
            known = self._stored + self._added
            new, taken = known[taken:], len(known)
            return new

        return unread

    @cached_property
    def _stored(self) -> list[Exchange]:
        return [*self._recorded, *(each for run in read_runs(self._folder) for each in run.exchanges)]
