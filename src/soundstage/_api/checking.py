"""What an edit did: the recording is replayed through the model as it was learned, and through the model as it stands.

A replay of the learned model is not perfect either, since some writes are withheld. So the two are compared, and only
a record that the edit moved is reported.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from soundstage._api.stage import Stage
from soundstage._bundle import reading
from soundstage._captures.runs import Run, replayable
from soundstage._captures.scrub.scan import find_secrets
from soundstage._judge.outcomes import VERDICTS
from soundstage._judge.replay import replay
from soundstage._judge.summary import Hider, miss_of

_Miss = dict[str, Any]
_Place = tuple[int, int]


def check(bundle: str | os.PathLike[str], overrides: Mapping[str, Callable[..., Any]] | None = None) -> dict[str, Any]:
    edited, learned = Stage(reading.read_model(bundle), overrides=overrides), Stage(reading.read_learned_model(bundle))
    runs = replayable(reading.read_runs(bundle))
    is_edited = edited.model_id != learned.model_id
    calls, before = _misses(learned, runs)
    after = _misses(edited, runs)[1] if is_edited or overrides else before
    touched = {each.name for each in edited._model.operations if each != learned._world.operations.get(each.name)}
    touched |= set(overrides or ())
    found: dict[str, list[dict[str, Any]]] = {"broken": [], "mended": [], "remaining": []}
    for place in sorted(before.keys() | after.keys()):
        if group := _group(before.get(place), after.get(place), touched):
            found[group].append(_change(place, before.get(place), after.get(place)))
    return {
        "status": "broken" if found["broken"] else "sound",
        "name": edited.name,
        "edited": is_edited,
        "calls": calls,
        "reproduced": {"learned": calls - len(before), "now": calls - len(after)},
        **found,
    }


def _misses(stage: Stage, runs: Sequence[Run]) -> tuple[int, dict[_Place, _Miss]]:
    outcomes, numbers = replay(stage._world, runs), {run.name: number for number, run in enumerate(runs, 1)}
    missed = [outcome for outcome in outcomes if outcome.verdict != "agree"]
    recorded = (exchange for run in runs if missed and run.kind == "recording" for exchange in run.exchanges)
    hide = Hider(secret.value for secret in find_secrets(recorded))
    return len(outcomes), {(numbers[each.run], each.ordinal): miss_of(each, hide) for each in missed}


def _group(before: _Miss | None, after: _Miss | None, touched: set[str]) -> str | None:
    if before is None or after is None:
        return "mended" if after is None else "broken"
    was, now = ((VERDICTS.index(miss["verdict"]), miss["difference_count"]) for miss in (before, after))
    # A miss that followed from a refused write says nothing of how this call was answered before.
    if now > was and before["after_refused_write"] is None and after["after_refused_write"] is None:
        return "broken"
    return "remaining" if after["operation"] in touched else None


def _change(place: _Place, before: _Miss | None, after: _Miss | None) -> dict[str, Any]:
    call = after or before or {}
    return {
        "recording": place[0],
        **{name: call[name] for name in ("ordinal", "operation", "method", "target")},
        "was": before["verdict"] if before else "agree",
        "now": after["verdict"] if after else "agree",
        "reason": after["reason"] if after else None,
        "differences": after["differences"] if after else [],
    }
