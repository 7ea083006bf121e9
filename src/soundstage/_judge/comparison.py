"""One whole comparison, from a probe's exchanges to the result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from soundstage._captures.exchange import Exchange
from soundstage._captures.scrub.scan import find_secrets
from soundstage._judge.fallout import Span, excused
from soundstage._judge.probe import Calls, api_calls, check_same_calls
from soundstage._judge.session import Session
from soundstage._judge.summary import summary
from soundstage._runtime.episode import Episode
from soundstage._runtime.world import World
from soundstage.errors import SoundstageError

FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class Probe:
    first: Sequence[Exchange]
    second: Sequence[Exchange] | None = None
    spans: Sequence[Span] = ()


def comparison(world: World, episode: Episode, probe: Probe) -> dict[str, Any]:
    first = _calls(world, probe.first, "The probe")
    _check_spans(probe)
    second = None if probe.second is None else _calls(world, probe.second, "The probe's second run")
    if second:
        check_same_calls(first, second)
    outcomes = list(excused(Session(world, episode).run("probe", first, second), probe.spans))
    return {
        "format": "soundstage-comparison",
        "version": FORMAT_VERSION,
        "name": world.name,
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


def _calls(world: World, exchanges: Sequence[Exchange], what: str) -> Calls:
    found = api_calls(exchanges, world.origins, world.callers)
    if not found.calls:
        raise SoundstageError(
            f"{what} holds no answered API call.",
            "Record it with request and response bodies, for example with `soundstage record`.",
        )
    return found
