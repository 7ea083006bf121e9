"""The fidelity to expect: learn again with some calls left out, and predict those."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

from soundstage._draft.replay import Verdict
from soundstage._draft.study import Seen

# Each fold leaves out every sixth call.
_STRIDE, _FOLDS = 6, (1, 4)
_METHOD = "A third of the calls were left out, a sixth at a time, and predicted by what the others teach."


def estimate_of(verdicts_without: Callable[[Callable[[Seen], bool]], dict[Seen, Verdict]]) -> dict[str, Any]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for fold in _FOLDS:
        for seen, verdict in verdicts_without(lambda seen, fold=fold: seen.at % _STRIDE == fold).items():  # type: ignore[misc]
            for kind in ("all", "errors" if not seen.ok else "writes" if seen.op.writes else "reads"):
                counts[kind][verdict] += seen.held_out
    return {"method": _METHOD} | {kind: _shares(counts[kind]) for kind in ("reads", "writes", "errors", "all")}


def _shares(counts: Counter[str]) -> dict[str, Any]:
    calls = counts.total()
    return {"calls": calls} | {
        name: round(100 * counts[name] / max(calls, 1), 1) for name in ("agree", "refused", "wrong")
    }
