"""The `environment-coverage` view: what a model serves, what it withholds and why, and what to record next."""

from __future__ import annotations

from collections import Counter
from typing import Any

from soundstage._evidence.envelope import Evidence
from soundstage._generation.gaps import Gap, gaps_of, grouped
from soundstage._inspector.plans import read_plan, write_plan
from soundstage._inspector.state import learned
from soundstage._rules.model import Model
from soundstage._rules.world import DraftWorld

# Enough to rank operations; a build should not spend its time on trying every entity.
_TRIED_EACH = 12
_MOST_SUGGESTED = 10
_SERVED, _WITHHELD = ("tool", "effect"), ("tool", "effect", "reason", "hint", "exemplar_ordinal", "contradicted_by")


def view(evidence: Evidence, request: dict[str, Any]) -> dict[str, Any]:
    model, _, shared = learned(evidence, request)
    shared["limitations"].append("The checks that a server makes of its tools and its state were not applied.")
    return coverage_of(model) | shared


def coverage_of(model: Model) -> dict[str, Any]:
    reads = [read_plan(model, each) for each in model.operations if not each.writes]
    writes = [write_plan(model, each) for each in model.operations if each.writes]
    reasons = Counter(plan["reason"] for plan in reads if plan["shape"] == "recorded")
    gaps = grouped(gaps_of(DraftWorld(model), most_each=_TRIED_EACH))
    return {
        "reads": {
            "state": len(reads) - reasons.total(),
            "recorded": reasons.total(),
            "recorded_reasons": dict(sorted(reasons.items())),
        },
        "writes": {
            "served": [{name: plan[name] for name in _SERVED} for plan in writes if plan["served"]],
            "withheld": [{name: plan[name] for name in _WITHHELD} for plan in writes if not plan["served"]],
        },
        "record_next": [_suggestion(gap, count) for gap, count in gaps[:_MOST_SUGGESTED]],
    }


def _suggestion(gap: Gap, count: int) -> dict[str, Any]:
    return {
        "tool": gap.tool,
        "method": gap.method,
        "target": gap.target,
        "body": gap.request.body.decode() if gap.request and gap.request.body else None,
        "kind": gap.kind,
        "why": gap.why,
        "weight": round(gap.weight, 2),
        "is_read": gap.is_read,
        "others_like_it": count > 1,
    }
