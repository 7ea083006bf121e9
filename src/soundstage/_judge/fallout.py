"""Which misses follow from a write that the stand-in refused.

The real application went on with the write done, and the stand-in without. A caller who was told so would not have
gone on, so such misses count as refusals. Given the probe's tasks, that covers the rest of the task. Without them, it
covers the next few calls, and of those only the ones that concern what was written.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote

from soundstage._judge.probe import Call, decoded
from soundstage._judge.requests import operation_named_in
from soundstage._judge.values import is_clock, nouns_in, scalars
from soundstage.errors import SoundstageError

# In the corpus, nine writes in ten are this close to the end of their task.
_REACH = 7
_TELLING_LENGTH = 4  # Shorter values recur by chance.


@dataclass(frozen=True, slots=True)
class Span:
    """One task of a probe: its first and last records."""

    first: int
    last: int

    def __contains__(self, ordinal: int) -> bool:
        return self.first <= ordinal <= self.last


def spans_of(document: Any, where: str) -> list[Span]:
    tasks = document.get("tasks") if isinstance(document, dict) else document
    remedy = 'Give a list such as [{"first": 0, "last": 11}, {"first": 12, "last": 20}], counting records from 0.'
    if not isinstance(tasks, list | tuple) or not tasks:
        raise SoundstageError(f"{where} holds no list of tasks.", remedy)
    spans: list[Span] = []
    for number, task in enumerate(tasks):
        match task:
            case {"first": int(first), "last": int(last)} if (spans[-1].last if spans else -1) < first <= last:
                spans.append(Span(first, last))
            case _:
                raise SoundstageError(f"Task {number} of {where} is not a range after the task before it.", remedy)
    return spans


class Fallout:
    def __init__(self, calls: Sequence[Call], spans: Sequence[Span]) -> None:
        self._calls = calls
        self._spans = spans
        self._refused: list[int] = []
        self._common_nouns = _in_most([_nouns(call) for call in calls])

    def note_refusal(self, index: int) -> None:
        call = self._calls[index]
        if call.writes and call.answer.status < 400:
            self._refused.append(index)

    def cause_of(self, index: int) -> Call | None:
        """The refused write that accounts for a miss of this call."""
        return next((self._calls[write] for write in reversed(self._refused) if self._reaches(write, index)), None)

    def _reaches(self, write_index: int, index: int) -> bool:
        write, call = self._calls[write_index], self._calls[index]
        if self._spans:
            return any(write.ordinal in span and call.ordinal in span for span in self._spans)
        return index - write_index <= _REACH and self._concerns(call, write)

    def _concerns(self, call: Call, write: Call) -> bool:
        shown = [*_arguments(call), *scalars(call.answer.body)]
        nouns = _nouns(call).union(*map(nouns_in, {name for name, _ in shown}))
        if nouns & (_nouns(write) - self._common_nouns or _nouns(write)):
            return True
        return not _telling(_arguments(write)).isdisjoint(_telling(shown))


def _nouns(call: Call) -> frozenset[str]:
    return nouns_in(f"{call.request.path} {operation_named_in(decoded(call.request.body))}")


def _in_most(nouns: Sequence[frozenset[str]]) -> frozenset[str]:
    """Words that nearly every call has, such as those of the base path."""
    return frozenset(word for word in frozenset().union(*nouns) if sum(word in of for of in nouns) > 0.9 * len(nouns))


def _arguments(call: Call) -> list[tuple[str, Any]]:
    body = decoded(call.request.body)
    sent = parse_qsl(body) if isinstance(body, str) else scalars(body)
    last_segment = unquote(call.request.path.rstrip("/").rpartition("/")[2])
    return [("", last_segment), *parse_qsl(call.request.query), *sent]


def _telling(values: Sequence[tuple[str, Any]]) -> set[str]:
    texts = {str(value) for _, value in values if isinstance(value, str) or type(value) is int}
    return {text for text in texts if len(text) >= _TELLING_LENGTH and not is_clock(text)}
