"""Bounds the memory and time that decoding takes: two bytes of body can become a fact of a kilobyte."""

from __future__ import annotations

from collections.abc import Callable

from soundstage._limits import exceeded, limit

_FACT_BYTES = 1024  # A field's dict, integers and strings measure about 740 bytes in CPython.
# What is passed over or unpacked, and becomes no fact, takes about this many times less work than a fact does.
_STEPS_PER_FACT = 4
_BATCH = 4096


class Budget:
    """`checkpoint` runs between batches of work, and raises to cancel it."""

    def __init__(self, checkpoint: Callable[[], None]) -> None:
        self._bytes_left = limit("retained_bytes")
        self._steps_left = limit("protobuf_fields") * _STEPS_PER_FACT
        self._checkpoint = checkpoint
        self._calls = 0

    def step(self, steps: int = 1) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise exceeded("protobuf_fields", "The number of protobuf frames and fields")
        self._calls += 1
        if self._calls % _BATCH == 0:
            self._checkpoint()

    def fact(self) -> None:
        self.hold(_FACT_BYTES)
        self.step(_STEPS_PER_FACT)

    def hold(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise exceeded("retained_bytes", "The decoded protobuf")
