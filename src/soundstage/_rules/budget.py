"""The work that one request may cause. It is counted, never timed, so the same one is always refused or never.

A step is about one test of one entity.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from soundstage._limits import limit, setting
from soundstage._runtime.refusals import RefusalError
from soundstage._values import Row, leaves, text

# Steps for running an operation once, for writing a row, and for showing a row again.
RUN, _WRITE, _REPEAT = 10, 5, 4
_BYTES_A_STEP = 128
# Some readers of filters, sorts and field lists take time by the square of the length.
_SQUARED_A_STEP = 20_000


class Budget(Struct):
    left: int
    # Each value that was shown, by its identity. It is held, so that no other takes that identity.
    _shown: dict[int, Any] = {}
    _sizes: dict[int, int] = {}

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise RefusalError(
                "argument",
                f"This request takes more than {limit('call_work'):,} steps of work ({setting('call_work')}).",
                "Ask for fewer levels, fields or entities, or send fewer values at once.",
            )

    def show(self, value: Any, times: int = 1) -> None:
        """The first showing costs a step, as the state already holds the value. Copies cost by their size."""
        place = id(value)
        if times == 1 and self.left > 0 and place not in self._shown:
            self._shown[place] = value
            self.left -= 1
            return
        copies = times - (place not in self._shown)
        self._shown[place] = value
        if copies and place not in self._sizes:
            self._sizes[place] = _REPEAT + size_of(value)
        self.spend(1 + (copies and copies * self._sizes[place]))

    def write(self, changes: Row) -> None:
        """A write by filter stores one value in many rows, and each list that is written is gone through."""
        self.spend(_WRITE)
        for value in changes.values():
            if (kind := type(value)) is str:
                if len(value) > _BYTES_A_STEP:
                    self.show(value)
            elif kind is list:
                self.spend(len(value) // 4)
            elif kind is dict:
                self.show(value)

    def read(self, values: Iterable[Any]) -> None:
        """Text that is about to be parsed."""
        lengths = (len(each) for value in values for _, each in leaves(value) if type(each) is str)
        self.spend(sum(1 + length * length // _SQUARED_A_STEP for length in lengths))


def size_of(value: Any) -> int:
    return len(text(value)) // _BYTES_A_STEP
