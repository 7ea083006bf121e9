"""Send a probe's calls to an episode, and give each a verdict."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

from soundstage._judge.counterparts import Counterparts
from soundstage._judge.differences import Calendar, Comparer, Difference
from soundstage._judge.fallout import Fallout, Span
from soundstage._judge.probe import Answer, Call, Run, decoded
from soundstage._judge.requests import respelled
from soundstage._judge.values import scalars
from soundstage._runtime.messages import Reply, Request

Verdict = Literal["agree", "near", "refused", "wrong"]
VERDICTS: tuple[Verdict, ...] = ("agree", "near", "refused", "wrong")
_VALUES_PER_SLIP = 20  # A near answer has at most 5% of its values off.


class StandIn(Protocol):
    """What the measure needs of an episode."""

    base_url: Any

    def send(self, request: Request, /) -> Reply: ...

    def trajectory(self) -> Sequence[Mapping[str, Any]]: ...


@dataclass(frozen=True, slots=True)
class Outcome:
    call: Call
    operation: str
    ours: Answer
    source: str
    verdict: Verdict
    differences: Sequence[Difference] = ()
    # The refused write that this miss follows from.
    cause: Call | None = None


def measure(
    episode: StandIn, first: Run, second: Run, spans: Sequence[Span] = (), calendar: Calendar | None = None
) -> Iterator[Outcome]:
    counterparts = Counterparts()
    judge = _Judge(Comparer(counterparts, calendar))
    fallout = Fallout(first.calls, spans)
    for index, (call, again) in enumerate(zip(first.calls, second.calls, strict=True)):
        reply = episode.send(respelled(call.request, again.request, counterparts))
        ours = Answer.of(reply) if call.request.method != "HEAD" else replace(Answer.of(reply), body="")
        counterparts.note(call, again, ours)
        verdict, differences = judge.verdict(call, again, ours, refused=reply.source == "refused")
        if verdict == "refused":
            fallout.note_refusal(index)
        cause = fallout.cause_of(index) if verdict == "wrong" else None
        operation = episode.trajectory()[-1]["tool"] or _route(call.request)
        yield Outcome(call, operation, ours, reply.source, "refused" if cause else verdict, differences, cause)


class _Judge:
    def __init__(self, comparer: Comparer) -> None:
        self._comparer = comparer
        self._written: set[tuple[str | int, str]] = set()

    def verdict(self, call: Call, again: Call, ours: Answer, *, refused: bool) -> tuple[Verdict, list[Difference]]:
        self._written.update((name, str(value)) for name, value in scalars(decoded(call.request.body)) if name)
        if refused:
            return "refused", []
        real = call.answer
        if ours.status not in {real.status, again.answer.status}:
            return "wrong", [Difference("status", ("status",), real.status, ours.status)]
        differences = list(self._comparer.differences(real.owed, again.answer.owed, ours.owed))
        if not differences:
            return "agree", []
        few = len(differences) * _VALUES_PER_SLIP <= sum(1 for _ in scalars(real.owed))
        return "near" if few and not any(map(self._is_grave, differences)) else "wrong", differences

    def _is_grave(self, difference: Difference) -> bool:
        loses_a_write = difference.kind != "extra" and (difference.steps[-1], str(difference.real)) in self._written
        return loses_a_write or difference.loses_items


def _route(request: Request) -> str:
    """A name for a call that reached no operation, the same for every id."""
    return f"{request.method} " + re.sub(r"(?<=/)(?:\d+|(?=[\w-]*\d)[\w-]{8,})(?=[/.]|$)", "{id}", request.path)
