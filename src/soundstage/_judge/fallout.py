"""Which misses follow from a write that the stand-in refused.

The real application went on with the write done, and the stand-in without. A caller who was told so would not have
gone on, so such misses count as refusals. Given the probe's tasks, that covers the rest of the task. Without them, it
covers the next few calls, and of those only the ones that concern what was written.
"""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from soundstage._judge.blame import arguments_of, nouns_of, telling
from soundstage._judge.outcomes import Outcome
from soundstage._judge.probe import ProbeCall, called_name, decoded
from soundstage._judge.values import nouns_in, scalars
from soundstage.errors import SoundstageError

# In the corpus, nine writes in ten are this close to the end of their task.
_REACH = 7
# A refused POST whose name so much as holds one of these excuses nothing.
_MAY_READ = re.compile("all_docs|count|filter|find|get|list|paginate|query|search")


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


def excused(outcomes: Sequence[Outcome], spans: Sequence[Span] = ()) -> Iterator[Outcome]:
    """The outcomes of one run, with each wrong answer that a refused write accounts for counted as refused."""
    fallout = _Fallout([outcome.call for outcome in outcomes], spans)
    for index, outcome in enumerate(outcomes):
        if outcome.verdict == "refused":
            fallout.note_refusal(index)
        cause = fallout.cause_of(index) if outcome.verdict == "wrong" else None
        yield replace(outcome, verdict="refused", after_refused_write=cause.ordinal) if cause else outcome


class _Fallout:
    def __init__(self, calls: Sequence[ProbeCall], spans: Sequence[Span]) -> None:
        self._calls = calls
        self._spans = spans
        self._refused: list[int] = []

    @functools.cached_property
    def _common_nouns(self) -> frozenset[str]:
        """Words that nearly every call has, such as those of the base path."""
        counts = Counter(noun for call in self._calls for noun in nouns_of(call))
        return frozenset(noun for noun, count in counts.items() if count > 0.9 * len(self._calls))

    def note_refusal(self, index: int) -> None:
        call = self._calls[index]
        name = called_name(call.request.path, decoded(call.request.body)) if call.request.method == "POST" else ""
        if call.writes and call.answer.status < 400 and not _MAY_READ.search(name):
            self._refused.append(index)

    def cause_of(self, index: int) -> ProbeCall | None:
        """The refused write that accounts for a miss of this call."""
        recent = self._refused[-1:] if self._spans else self._refused[-_REACH:]
        return next((self._calls[write] for write in reversed(recent) if self._reaches(write, index)), None)

    def _reaches(self, write_index: int, index: int) -> bool:
        write, call = self._calls[write_index], self._calls[index]
        if self._spans:
            return any(write.ordinal in span and call.ordinal in span for span in self._spans)
        return index - write_index <= _REACH and self._concerns(call, write)

    def _concerns(self, call: ProbeCall, write: ProbeCall) -> bool:
        shown = [*arguments_of(call), *scalars(call.answer.body)]
        nouns = nouns_of(call).union(*map(nouns_in, {name for name, _ in shown}))
        if nouns & (nouns_of(write) - self._common_nouns or nouns_of(write)):
            return True
        return not telling(arguments_of(write)).isdisjoint(telling(shown))
