"""Keeping the run that is being made in the bundle."""

from __future__ import annotations

import dataclasses
import time
from pathlib import Path

from soundstage._captures.exchange import Exchange
from soundstage._captures.runs import SUFFIX, Run, run_bytes
from soundstage._files import write_whole

# A killed command loses at most this many seconds of calls, unless saving would take over a twentieth of the time.
_SAVE_SECONDS, _WORK_PER_SAVE = 2.0, 20


class RunFile:
    """A run with no call leaves no file."""

    def __init__(self, folder: Path, kind: str, follows: str | None, repeats: str | None, after: int) -> None:
        stored = (path.name.partition("-")[0] for path in folder.glob(f"*{SUFFIX}"))
        self.number = max([after, *(int(each) for each in stored if each.isdecimal())]) + 1
        self._exchanges: list[Exchange] = []
        self.run = Run(f"{self.number:06}-{kind}", kind, self._exchanges, follows, repeats)
        self._path = folder / f"{self.run.name}{SUFFIX}"
        self._saved, self._due = 0, time.monotonic() + _SAVE_SECONDS

    def add(self, exchange: Exchange) -> None:
        self._exchanges.append(dataclasses.replace(exchange, ordinal=len(self._exchanges)))
        if time.monotonic() > self._due:
            self.save()

    def save(self) -> None:
        if self._saved < len(self._exchanges):
            started = time.monotonic()
            self._path.parent.mkdir(exist_ok=True)
            write_whole(self._path, run_bytes(self.run))
            self._saved = len(self._exchanges)
            self._due = time.monotonic() + max(_SAVE_SECONDS, _WORK_PER_SAVE * (time.monotonic() - started))


def is_stored(folder: Path, name: str) -> bool:
    return (folder / f"{name}{SUFFIX}").exists()
