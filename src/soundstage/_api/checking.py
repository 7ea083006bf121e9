"""What an edit did: the recording is replayed through the model as it was learned, and through the model as it stands.

A replay of the learned model is not perfect either, since some writes are withheld. So the two are compared, and only
a record that the edit moved is reported.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from soundstage._api.stage import Stage
from soundstage._bundle import reading
from soundstage._captures.exchange import Exchange
from soundstage._draft.secrets import without_credentials
from soundstage._judge.comparison import Probe, comparison
from soundstage._judge.measure import VERDICTS
from soundstage._rules.model import Model
from soundstage.errors import SoundstageError

_Miss = dict[str, Any]
_Place = tuple[int, int]


def check(bundle: str | os.PathLike[str], overrides: Mapping[str, Callable[..., Any]] | None = None) -> dict[str, Any]:
    if not reading.is_bundle(bundle):
        remedy = "Name a folder that `soundstage build` wrote. For a capture, see `soundstage compare`."
        raise SoundstageError(f"{os.fspath(bundle)!r} is not a bundle.", remedy)
    edited, learned = Stage(reading.read_model(bundle), overrides=overrides), Stage(reading.read_learned_model(bundle))
    recordings = _api_calls(reading.read_recordings(bundle), learned._model)
    is_edited = edited.model_id != learned.model_id
    calls, before = _misses(learned, learned._model, recordings)
    after = _misses(edited, learned._model, recordings)[1] if is_edited or overrides else before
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


def _api_calls(recordings: list[list[Exchange]], model: Model) -> dict[int, list[Exchange]]:
    """By the recording's number, with the made-up credentials that the model holds."""
    swapped = iter(without_credentials([each for recording in recordings for each in recording]))
    origins = (model.origin, *model.other_origins)
    own = ([each for _ in recording if (each := next(swapped)).origin in origins] for recording in recordings)
    return {number: exchanges for number, exchanges in enumerate(own, 1) if any(each.status for each in exchanges)}


def _misses(
    stage: Stage, learned: Model, recordings: Mapping[int, Sequence[Exchange]]
) -> tuple[int, dict[_Place, _Miss]]:
    # The measure takes every value in this model for a fixed one, and a replayed answer may hold generated ones.
    operations = [msgspec.structs.replace(each, recordings=[], parameters={}) for each in learned.operations]
    known, episode = msgspec.structs.replace(learned, operations=operations), stage.episode()
    results = {number: comparison(known, episode, Probe(exchanges)) for number, exchanges in recordings.items()}
    misses = {(number, miss["ordinal"]): miss for number, result in results.items() for miss in result["misses"]}
    return sum(result["calls"] for result in results.values()), misses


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
