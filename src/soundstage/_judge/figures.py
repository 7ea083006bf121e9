"""From the two real runs of a drawn sequence to the verified figures.

A sequence is far longer than any task, so one bad write must not spoil all that follows. Nor may the cure flatter:

- Tasks whose write the stand-in refuses are sent last. All their calls count.
- A write that only the stand-in carried out counts as wrong, and so do its read-backs. Then it is undone.
- A miss that follows from another task's write is left out only if its operation had always agreed until that write.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from soundstage._judge.drawing.tasks import Kind
from soundstage._judge.outcomes import Outcome
from soundstage._judge.probe import ProbeCall
from soundstage._judge.session import Session
from soundstage._judge.summary import shares_of
from soundstage._judge.varying import Varying

_Z = 1.96  # For 95%.
_CALLS_TO_CLEAR = 3


@dataclass(slots=True)
class Sent:
    call: ProbeCall
    kind: Kind
    task: int
    # The operation as the recordings show it, whatever the stand-in calls it.
    operation: str
    again: ProbeCall | None = None


@dataclass(slots=True)
class Judged:
    sent: Sent
    outcome: Outcome
    is_left_out: bool = False


@dataclass(slots=True)
class Drawn:
    """One run's calls. `follows` is the run at whose end it began."""

    run: str
    follows: str | None
    calls: list[Sent] = field(default_factory=list)


def judged_calls(session: Session, drawn: Drawn) -> list[Judged]:
    session.varying = Varying((each.call.answer, each.again.answer) for each in drawn.calls if each.again)
    judged = list(_outcomes(session, drawn))
    by_operation: dict[str, list[Outcome]] = defaultdict(list)
    tasks = {id(each.outcome): each.sent.task for each in judged}
    for each in judged:
        write = each.outcome.follows
        if write and tasks.get(id(write)) != each.sent.task:
            before = [other for other in by_operation[each.sent.operation] if other.ordinal < write.ordinal]
            each.is_left_out = len(before) >= _CALLS_TO_CLEAR and all(other.verdict == "agree" for other in before)
        elif write and write.verdict == "refused" and each.outcome.verdict == "wrong":
            each.outcome = replace(each.outcome, verdict="refused", after_refused_write=write.ordinal)
        if each.sent.kind == "ordinary":
            by_operation[each.sent.operation].append(each.outcome)
    return judged


def _outcomes(session: Session, drawn: Drawn) -> Iterator[Judged]:
    undone: Session | None = None
    task = None
    for sent in drawn.calls:
        if undone and (sent.task != task or sent.call.writes):
            session, undone = undone, None
        before = session.fork() if sent.call.writes and sent.call.answer.failed else None
        outcome = session.step(drawn.run, sent.call, sent.again)
        if before and not outcome.ours.failed:
            undone, task = before, sent.task
        yield Judged(sent, outcome)


def figures(judged: Sequence[Judged], kind: Kind) -> dict[str, Any]:
    own = [each for each in judged if each.sent.kind == kind]
    counted = [each for each in own if not each.is_left_out]
    groups = defaultdict(list)
    for each in counted:
        groups[each.outcome.operation if each.outcome.is_routed else each.sent.operation].append(each)
    operations = [{"operation": name, **_shares(group)} for name, group in sorted(groups.items())]
    operations.sort(key=lambda row: (-row["counts"]["wrong"], row["counts"]["agree"] - row["calls"]))
    return {**_shares(counted), "left_out": len(own) - len(counted), "operations": operations}


def _shares(judged: Sequence[Judged]) -> dict[str, Any]:
    return {**shares_of([each.outcome for each in judged]), "interval": _interval(judged)}


def _interval(judged: Sequence[Judged]) -> list[float]:
    """Wilson's, for the share that agrees. The calls of a task stand or fall together, so they count as fewer."""
    if not judged:
        return [0.0, 100.0]
    share = sum(each.outcome.verdict == "agree" for each in judged) / len(judged)
    residuals: dict[tuple[str, int], float] = defaultdict(float)
    for each in judged:
        residuals[each.outcome.run, each.sent.task] += (each.outcome.verdict == "agree") - share
    spread = sum(each * each for each in residuals.values())
    size = min(len(judged), share * (1 - share) * len(judged) ** 2 / spread) if spread else len(residuals)
    centre = share + _Z**2 / (2 * size)
    margin = _Z * math.sqrt(share * (1 - share) / size + _Z**2 / (4 * size**2))
    return [abs(round(100 * (centre + side * margin) / (1 + _Z**2 / size), 1)) for side in (-1, 1)]
