"""A signal stops a build at once while nothing is written. During the write, which is short, it waits."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator
from pathlib import Path


class StoppedAfterWriting(KeyboardInterrupt):
    def __init__(self, directory: Path, number: int) -> None:
        super().__init__(f"Stopped, but only after the whole bundle was written to {directory}.")
        self.directory = directory
        self.number = number


@contextlib.contextmanager
def signals_held(directory: Path) -> Iterator[None]:
    """Hold SIGINT and SIGTERM until the block has written `directory`, then hand them to their usual handlers."""
    if threading.current_thread() is not threading.main_thread():
        yield  # Signals never reach another thread.
        return
    held: list[int] = []
    numbers = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) is not None]
    usual = {number: signal.signal(number, lambda number, _: held.append(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
    if held:
        try:
            signal.raise_signal(held[0])
        except KeyboardInterrupt:
            raise StoppedAfterWriting(directory, held[0]) from None
