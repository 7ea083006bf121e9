"""Where the stand-in's answer departs from what two real runs have in common."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from soundstage._captures.pointers import child
from soundstage._judge.alignment import aligned
from soundstage._judge.counterparts import Counterparts
from soundstage._judge.guess import Guess
from soundstage._judge.values import form_of, identical, is_clock, is_container, is_token
from soundstage._judge.varying import Varying, have_same_items

Kind = Literal["status", "length", "shape", "missing", "extra", "value"]


@dataclass(frozen=True, slots=True)
class Difference:
    """`real` and `ours` are counts for `length`. `missing` has no `ours`, and `extra` no `real`."""

    kind: Kind
    steps: tuple[str | int, ...]
    real: Any = None
    ours: Any = None

    @property
    def pointer(self) -> str:
        return "".join(child("", step) for step in self.steps)

    @property
    def name(self) -> str:
        """That of the nearest member."""
        return next((step for step in reversed(self.steps) if isinstance(step, str)), "")

    @property
    def loses_items(self) -> bool:
        """Whether a list has the wrong length, or a whole object or list is lost."""
        return self.kind == "length" or (is_container(self.real) and bool(self.real))


@dataclass(frozen=True, slots=True)
class Calendar:
    """The day on which the probe ran, and the day that it is in an episode, which starts when the recording did."""

    probe: date
    episode: date


@dataclass(frozen=True, slots=True)
class Comparer:
    counterparts: Counterparts
    calendar: Calendar | None
    # Only for a call that was recorded once. Its second answer is then its first.
    guess: Guess | None = None
    varying: Varying | None = None

    def differences(
        self, first: Any, second: Any, ours: Any, steps: tuple[str | int, ...] = ()
    ) -> Iterator[Difference]:
        if self.guess:
            first = second = aligned(first, ours, self.counterparts, self.guess)
        match first, second, ours:
            case dict(), dict(), dict():
                yield from self._in_objects(first, second, ours, steps)
            case list(), list(), list():
                yield from self._in_lists(first, second, ours, steps)
            case _ if is_container(first) or is_container(second) or is_container(ours):
                if type(ours) not in {type(first), type(second)}:
                    yield Difference("shape", steps, first, ours)
            case _:
                if not self._accepts(first, second, ours, steps):
                    yield Difference("value", steps, first, ours)

    def _in_objects(
        self, first: dict[str, Any], second: dict[str, Any], ours: dict[str, Any], steps: tuple[str | int, ...]
    ) -> Iterator[Difference]:
        for name, real in first.items():
            if name in second and name in ours:
                if not self._is_settled(real, second[name], ours[name]):
                    yield from self.differences(real, second[name], ours[name], (*steps, name))
            elif name in second:
                yield Difference("missing", (*steps, name), real)
        # Where the real runs disagree on member names, those are generated too.
        if first.keys() == second.keys():
            for name in (name for name in ours if name not in first):
                yield Difference("extra", (*steps, name), ours=ours[name])

    def _in_lists(
        self, first: list[Any], second: list[Any], ours: list[Any], steps: tuple[str | int, ...]
    ) -> Iterator[Difference]:
        if len(first) != len(second) or self._is_any_order(first, second, ours, steps):
            return
        if len(ours) != len(first):
            yield Difference("length", steps, len(first), len(ours))
            return
        for index, (one, other, own) in enumerate(zip(first, second, ours, strict=True)):
            if not self._is_settled(one, other, own):
                yield from self.differences(one, other, own, (*steps, index))

    def _is_any_order(self, first: list[Any], second: list[Any], ours: list[Any], steps: tuple[str | int, ...]) -> bool:
        if self.varying is None:
            return False
        is_set = bool(steps) and steps[-1] in self.varying.sets
        return (is_set or (first != second and have_same_items(first, second))) and have_same_items(first, ours)

    def _is_settled(self, first: Any, second: Any, ours: Any) -> bool:
        """Most of an answer is the same on all sides."""
        if type(first) is str:
            if first == ours:
                return bool(first == second) and first not in self.counterparts.single
            return self.guess is not None and type(ours) is str and self.guess.explained.get(first) == ours
        return identical(first, ours) and (first is second or first == second)

    def _accepts(self, first: Any, second: Any, ours: Any, steps: tuple[str | int, ...]) -> bool:
        if first != second:
            return form_of(ours) in {form_of(first), form_of(second)} and self._accepts_generated(first, second, ours)
        if first == ours:
            is_stale = self.guess is not None and is_token(first) and self.guess.is_bound_elsewhere(first)
            return isinstance(first, bool) == isinstance(ours, bool) and not is_stale  # To Python, True is 1.
        name = next((step for step in reversed(steps) if isinstance(step, str)), "")
        return (
            (self.guess is not None and self.guess.explains(first, ours, name))
            or self.counterparts.only_renumbered(first, ours, name)
            or self.counterparts.only_disguised(first, ours, name)
            or (self.varying is not None and name in self.varying.timings and form_of(first) == form_of(ours))
            or self._both_say_today(first, ours)
        )

    def _accepts_generated(self, first: Any, second: Any, ours: Any) -> bool:
        if not (isinstance(first, str) and isinstance(second, str) and isinstance(ours, str)):
            return True
        if is_clock(first) and is_clock(second):
            return self._within_a_day(first, ours) or self._within_a_day(second, ours)
        if is_token(first):
            return bool(self.counterparts.of(first, second, ours) == ours)
        return self.counterparts.of_text(first, second) in {None, ours}

    def _within_a_day(self, real: str, ours: str) -> bool:
        real_day, our_day = _day(real), _day(ours)
        if real_day is None or our_day is None:
            return real[:10] == ours[:10]
        late = (real_day - our_day).days
        expected = (self.calendar.probe - self.calendar.episode).days if self.calendar else 0
        return abs(late) <= 1 or (abs(expected) > 1 and abs(late - expected) <= 1)

    def _both_say_today(self, real: Any, ours: Any) -> bool:
        """A bare date is the same in two runs of one day, though it is a clock."""
        today = self.calendar
        return today is not None and (real, ours) == (today.probe.isoformat(), today.episode.isoformat())


def _day(clock: str) -> date | None:
    try:
        return date.fromisoformat(clock[:10])
    except ValueError:
        return None
