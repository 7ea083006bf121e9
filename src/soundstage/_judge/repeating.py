"""Send a run's requests to the real application once more, each with the ids that it generated this time."""

from __future__ import annotations

from soundstage._judge.counterparts import Counterparts
from soundstage._judge.differences import Comparer
from soundstage._judge.guess import Guess, pieces_of
from soundstage._judge.probe import Answer, ProbeCall
from soundstage._judge.requests import respelled
from soundstage._runtime.messages import Request


class Repeater:
    def __init__(self, began: float) -> None:
        self._counterparts = Counterparts()
        # What both runs have shown is not generated, though a list may show it in another place.
        self._shared: set[str] = set()
        self._guess = Guess(self._counterparts, lambda: self._shared, began)

    def request(self, first: ProbeCall) -> Request:
        return respelled(first, first, self._counterparts)

    def note(self, first: ProbeCall, again: Answer) -> None:
        self._guess.note("", first.started, first.ended)
        self._shared |= _pieces(first.answer) & _pieces(again)
        self._counterparts.note(first, first, again)
        one, other = (
            [each.body, {name: each.headers.get(name) for name in ("location", "etag")}]
            for each in (first.answer, again)
        )
        # Comparing is what finds the counterparts.
        for _ in Comparer(self._counterparts, None, self._guess).differences(one, one, other):
            pass


def _pieces(answer: Answer) -> set[str]:
    return pieces_of(answer.content.decode("utf-8", "replace"))
