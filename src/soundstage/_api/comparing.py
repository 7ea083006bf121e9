"""`soundstage.compare`: how far a stand-in agrees with what the real application answered."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from soundstage._api.stage import Stage, load
from soundstage._captures.exchange import Exchange
from soundstage._captures.exchanges import exchanges_of
from soundstage._captures.jsonfiles import read_json_file
from soundstage._captures.sources import open_evidence
from soundstage._judge.comparison import Probe, comparison
from soundstage._judge.fallout import Span, spans_of
from soundstage.errors import SoundstageError

_Path = str | os.PathLike[str]
_Recording = _Path | Mapping[str, Any]


def compare(
    source: Stage | _Path,
    probe: _Recording,
    *,
    again: _Recording | None = None,
    tasks: _Path | Sequence[Mapping[str, Any]] | None = None,
    seed: int = 0,
    **load_options: Any,
) -> dict[str, Any]:
    """Send the calls of `probe` to a fresh episode of `source`, and judge each answer against the recorded one.

    `source` is a Stage, or a capture or bundle for `load`, which takes the other options. `probe` is a capture or
    Evidence that starts from the same data as the recording. `again` is a second run of it, which shows what the
    application generates; without one that is guessed. `tasks` are the probe's independent parts, each with its
    `first` and `last` record.
    """
    if isinstance(source, Stage) and load_options:
        raise SoundstageError(
            f"A Stage is already loaded, so {', '.join(load_options)} cannot apply to it.",
            "Give that to soundstage.load, or compare the capture or bundle itself.",
        )
    # The probe is read first: a mistyped name should not wait for learning.
    first, second, spans = _exchanges(probe), None if again is None else _exchanges(again), _spans(tasks)
    stage = source if isinstance(source, Stage) else load(source, **load_options)
    return comparison(stage._world, stage.episode(seed), Probe(first, second, spans))


def _exchanges(recording: _Recording) -> list[Exchange]:
    return exchanges_of(open_evidence(recording))


def _spans(tasks: _Path | Sequence[Mapping[str, Any]] | None) -> list[Span]:
    if isinstance(tasks, str | os.PathLike):
        return spans_of(read_json_file(tasks), os.fspath(tasks))
    return [] if tasks is None else spans_of(tasks, "`tasks`")
