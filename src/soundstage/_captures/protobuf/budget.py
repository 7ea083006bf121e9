"""Bounds the memory and time that decoding takes: two bytes of body can become a fact of a kilobyte."""

from __future__ import annotations

from collections.abc import Callable

from soundstage._limits import exceeded, limit

FACT_BYTES = 1024  # A field's dict, integers and strings measure about 740 bytes in CPython.
_BATCH = 4096


class Budget:
    """`checkpoint` runs between batches of work, and raises to cancel it."""

    def __init__(self, checkpoint: Callable[[], None]) -> None:
        self._remaining = limit("retained_bytes")
        self._checkpoint = checkpoint
        self._steps = 0

    def step(self) -> None:
        self._steps += 1
        if self._steps % _BATCH == 0:
            self._checkpoint()

    def charge(self, size: int = FACT_BYTES) -> None:
        self._remaining -= size
        if self._remaining < 0:
            raise exceeded("retained_bytes", "The decoded protobuf")
        self.step()
