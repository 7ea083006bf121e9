"""One whole comparison, from a probe's exchanges to the result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from soundstage._captures.exchange import Exchange
from soundstage._captures.secrets import find_secrets
from soundstage._judge.differences import Calendar
from soundstage._judge.fallout import Span
from soundstage._judge.measure import StandIn, measure
from soundstage._judge.probe import Run, check_same_calls, run_of
from soundstage._judge.second_run import imagined_after
from soundstage._judge.summary import summary
from soundstage._rules.files import dump_model
from soundstage._rules.model import Model
from soundstage.errors import SoundstageError

FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class Probe:
    first: Sequence[Exchange]
    second: Sequence[Exchange] | None = None
    spans: Sequence[Span] = ()


def comparison(model: Model, episode: StandIn, probe: Probe) -> dict[str, Any]:
    origins = [model.origin, *model.other_origins]
    first = run_of(probe.first, origins, "The probe")
    _check_spans(probe)
    if probe.second is None:
        second = imagined_after(first, dump_model(model).decode())
    else:
        second = run_of(probe.second, origins, "The probe's second run")
        check_same_calls(first, second)
    episode.base_url = first.origin
    outcomes = list(measure(episode, first, second, probe.spans, _calendar(first, model)))
    return {
        "format": "soundstage-comparison",
        "version": FORMAT_VERSION,
        "name": model.name,
        "origin": first.origin,
        "runs": 1 if probe.second is None else 2,
        "skipped": first.skipped,
        **summary(outcomes, probe.spans, (secret.value for secret in find_secrets(probe.first))),
    }


def _check_spans(probe: Probe) -> None:
    last = probe.first[-1].ordinal
    if probe.spans and probe.spans[-1].first > last:
        raise SoundstageError(
            f"A task starts at record {probe.spans[-1].first}, but the probe ends at record {last}.",
            "Give the tasks of this probe, counting its records from 0.",
        )


def _calendar(run: Run, model: Model) -> Calendar | None:
    if run.started is None:
        return None
    try:
        return Calendar(*(datetime.fromtimestamp(seconds, UTC).date() for seconds in (run.started, model.clock)))
    except (OverflowError, OSError, ValueError):
        return None
