"""The result of a comparison, as JSON: shares of each verdict, and every miss with its reason."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from urllib.parse import quote, quote_plus

from soundstage._captures.scrub.scan import is_secret_name
from soundstage._judge.differences import Difference
from soundstage._judge.fallout import Span
from soundstage._judge.outcomes import VERDICTS, Outcome
from soundstage._judge.probe import Answer, ProbeCall, decoded

_DIFFERENCES_LISTED = 20
_QUOTED_CHARACTERS = 70
_HIDDEN = "[redacted]"
_UNMISTAKABLE_LENGTH = 8  # A shorter credential is hidden only where it is the whole value.


def summary(outcomes: Sequence[Outcome], spans: Sequence[Span], secrets: Iterable[str]) -> dict[str, Any]:
    """`secrets` are the probe's credentials, which the result must not repeat."""
    hide = Hider(secrets)
    operations = [
        {"operation": hide(name), **shares_of(group)}
        for name, group in _grouped(outcomes, lambda o: o.operation).items()
    ]
    operations.sort(key=lambda row: (-row["counts"]["wrong"], -row["counts"]["refused"], -row["calls"]))
    kinds = _grouped(outcomes, lambda outcome: _kind(outcome.call))
    failed = [outcome.call.ordinal for outcome in outcomes if outcome.verdict in {"refused", "wrong"}]
    return {
        **shares_of(outcomes),
        "after_refused_write": sum(outcome.after_refused_write is not None for outcome in outcomes),
        "tasks": len(spans) or None,
        "tasks_clean": sum(not any(ordinal in span for ordinal in failed) for span in spans) if spans else None,
        "kinds": {kind: shares_of(kinds[kind]) for kind in ("reads", "writes", "errors") if kind in kinds},
        "operations": operations,
        "misses": [miss_of(outcome, hide) for outcome in outcomes if outcome.verdict != "agree"],
    }


def _kind(call: ProbeCall) -> str:
    if call.answer.failed:
        return "errors"
    return "writes" if call.writes else "reads"


def _grouped(outcomes: Sequence[Outcome], key: Callable[[Outcome], str]) -> dict[str, list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[key(outcome)].append(outcome)
    return groups


def shares_of(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    counts = Counter(outcome.verdict for outcome in outcomes)
    percent: dict[str, float] = {
        verdict: round(100 * counts[verdict] / (len(outcomes) or 1), 1) for verdict in VERDICTS
    }
    return {"calls": len(outcomes), **percent, "counts": {verdict: counts[verdict] for verdict in VERDICTS}}


def miss_of(outcome: Outcome, hide: Hider) -> dict[str, Any]:
    call = outcome.call
    differences = [difference_of(each, hide) for each in outcome.differences[:_DIFFERENCES_LISTED]]
    return {
        "ordinal": call.ordinal,
        "operation": hide(outcome.operation),
        "method": call.request.method,
        "target": hide(call.target),
        "sent": hide(decoded(call.request.body)) if call.request.body else None,
        "verdict": outcome.verdict,
        "reason": hide(_reason(outcome, differences)),
        "after_refused_write": outcome.after_refused_write,
        "difference_count": len(outcome.differences),
        "differences": differences,
        "real": _answer(call.answer, hide),
        "ours": {**_answer(outcome.ours, hide), "source": outcome.source},
    }


def _answer(answer: Answer, hide: Hider) -> dict[str, Any]:
    return {"status": answer.status, **hide(answer.owed)}


def difference_of(difference: Difference, hide: Hider) -> dict[str, Any]:
    name = str(difference.steps[-1])
    real, ours = hide(difference.real, name), hide(difference.ours, name)
    # Long texts that differ only near their end would look the same.
    skip = _shared_length(real, ours) - 20 if type(real) is type(ours) is str else 0
    shown = [f"...{each[skip:]}" for each in (real, ours)] if skip > 20 else [real, ours]
    words = {
        "length": f"expected {real} {'item' if real == 1 else 'items'}, got {ours}",
        "missing": f"missing, expected {quoted(real)}",
        "extra": f"not expected, got {quoted(ours)}",
    }.get(difference.kind, f"expected {quoted(shown[0])}, got {quoted(shown[1])}")
    pointer = hide(difference.pointer)
    return {"kind": difference.kind, "pointer": pointer, "real": real, "ours": ours, "text": f"{pointer}: {words}"}


def _reason(outcome: Outcome, differences: Sequence[dict[str, Any]]) -> str:
    if outcome.after_refused_write is not None:
        return f"follows from the refused write at record {outcome.after_refused_write}"
    if not differences:
        return outcome.words
    more = len(outcome.differences) - 1
    return str(differences[0]["text"]) + (f" (and {more} more)" if more else "")


def _shared_length(one: str, other: str) -> int:
    return next(
        (at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), min(len(one), len(other))
    )


def quoted(value: Any, most: int = _QUOTED_CHARACTERS) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= most else text[: most - 3] + "..."


class Hider:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._whole = set(secrets) - {""}
        spellings = {
            spelling
            for secret in self._whole
            if len(secret) >= _UNMISTAKABLE_LENGTH
            for spelling in (secret, quote(secret, safe="", errors="replace"), quote_plus(secret, errors="replace"))
        }
        self._within = re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)")

    def __call__(self, value: Any, name: str = "") -> Any:
        match value:
            case dict():
                return {self(key): self(member, key) for key, member in value.items()}
            case list():
                return [self(item, name) for item in value]
            case str() if value in self._whole or (value and is_secret_name(name)):
                return _HIDDEN
            case str():
                return re.sub(r"(?<![^?&])([^?&=\s]+)=[^&\s]+", _hidden_parameter, self._within.sub(_HIDDEN, value))
        return value


def _hidden_parameter(found: re.Match[str]) -> str:
    return f"{found[1]}={_HIDDEN}" if is_secret_name(found[1]) else found[0]
