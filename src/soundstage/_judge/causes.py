"""Failures grouped by cause, in a few lines that an author can act on; and what an edit made worse."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from soundstage._judge.outcomes import VERDICTS, Outcome
from soundstage._judge.probe import Answer
from soundstage._judge.summary import Hider, difference_of, quoted
from soundstage._judge.varying import have_same_items
from soundstage._wording import counted

_DIFFERENCES_SHOWN, _BODY_SHOWN = 4, 300
_PARTICULARS = re.compile(r"""'[^']*'|"[^"]*"|[\w-]*\d[\w-]*""")


@dataclass(slots=True)
class Cause:
    operation: str
    # The first difference or the refusal, without the values that change from call to call.
    shape: str
    outcomes: list[Outcome] = field(default_factory=list)
    # How many later misses only follow from these.
    followers: int = 0


def causes_of(outcomes: Iterable[Outcome]) -> list[Cause]:
    """What costs most calls comes first, and what is only a header comes last."""
    causes: dict[tuple[str, str], Cause] = {}
    for outcome in (each for each in outcomes if not each.is_clean):
        root = outcome.follows or outcome
        key = root.operation, shape_of(root)
        cause = causes.setdefault(key, Cause(*key))
        if outcome.follows:
            cause.followers += 1
        if root is outcome or not cause.outcomes:
            cause.outcomes.append(root)
    return sorted(
        causes.values(), key=lambda each: (each.outcomes[0].verdict == "agree", -len(each.outcomes) - each.followers)
    )


def shape_of(outcome: Outcome) -> str:
    if outcome.words:
        return f"{outcome.source}: {_PARTICULARS.sub('*', outcome.words)}"
    first = (outcome.differences or outcome.header_differences)[0]
    if first.kind == "status":
        return f"status {first.real}, not {first.ours}"
    steps = ("*" if isinstance(step, int) else _PARTICULARS.sub("*", step) for step in first.steps)
    return f"{first.kind} at /{'/'.join(steps)}"


def cause_lines(causes: Sequence[Cause], most: int = 20) -> list[str]:
    """Each cause with its first call. The lines hold recorded text, so print them as such."""
    lines = []
    for cause in causes[:most]:
        first = cause.outcomes[0]
        later = f", and {cause.followers} later that only follow from it" if cause.followers else ""
        lines.append(f"{cause.operation}: {counted(len(cause.outcomes), 'call')} {_word(first)}{later}")
        lines += [f"  {line}" for line in outcome_lines(first, f"{first.run}#{first.ordinal}")]
    if rest := causes[most:]:
        calls = sum(len(each.outcomes) for each in rest)
        lines.append(f"... and {counted(len(rest), 'more cause')}, with {counted(calls, 'call')}.")
    return lines


def outcome_lines(outcome: Outcome, label: str = "", most: int = _DIFFERENCES_SHOWN) -> list[str]:
    """The request as it was recorded, then only what differs. In a difference, what is expected is the real value."""
    hide, request = Hider(), outcome.call.request
    sent = _short(Answer(0, {}, request.body), hide) if request.body else ""
    lines = [" ".join(filter(None, [label, request.method, hide(request.target), sent]))]
    differences = [*outcome.differences, *outcome.header_differences]
    if outcome.words or (differences and differences[0].kind == "status"):
        ours = (
            f"{outcome.source}: {outcome.words}"
            if outcome.words
            else f"{outcome.ours.status} {_short(outcome.ours, hide)}"
        )
        return [*lines, f"  real {outcome.real.status} {_short(outcome.real, hide)}", f"  ours {ours}"]
    if outcome.differences and (name := _reordered(outcome)) is not None:
        lines.append(f"  {hide(name) or 'The answer'} has the same items, in another order:")
    lines += [f"  {difference_of(each, hide)['text']}" for each in differences[:most]]
    return lines + ([f"  and {len(differences) - most} more"] if differences[most:] else [])


def _reordered(outcome: Outcome) -> str | None:
    """The name of a list on the way to the first difference, if only its order differs."""
    real, ours, name = outcome.real.owed, outcome.ours.owed, ""
    with contextlib.suppress(LookupError, TypeError):
        for step in outcome.differences[0].steps:
            if isinstance(real, list) and isinstance(ours, list) and have_same_items(real, ours):
                return "" if real is outcome.real.body else name
            real, ours, name = real[step], ours[step], str(step)  # type: ignore[index]
    return None


def grades(outcomes: Iterable[Outcome]) -> dict[str, int]:
    """How badly each call went, from 0 for agreement, as JSON that can be kept for `got_worse`.

    A miss that only follows from another says nothing of how its own call is answered, so it has the worst grade.
    """
    return {_place(each): len(VERDICTS) if each.follows else VERDICTS.index(each.verdict) for each in outcomes}


def got_worse(before: Mapping[str, int], after: Iterable[Outcome]) -> list[Outcome]:
    """The calls that have a worse verdict than in `before`, which is `grades` of an earlier replay."""
    return [each for each in after if _is_worse(before.get(_place(each)), each)]


def _is_worse(before: int | None, now: Outcome) -> bool:
    if before is None:
        return False
    return before < VERDICTS.index("refused" if now.follows else now.verdict)


def _place(outcome: Outcome) -> str:
    return f"{outcome.run}#{outcome.ordinal}"


def _word(outcome: Outcome) -> str:
    if outcome.source == "crashed":
        return "crashed"
    return (
        "with a wrong header"
        if outcome.verdict == "agree"
        else "wrong"
        if outcome.after_refused_write
        else outcome.verdict
    )


def _short(answer: Answer, hide: Hider) -> str:
    return quoted(hide(answer.body), _BODY_SHOWN) if answer.content else "(no body)"
