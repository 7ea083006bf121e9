"""`soundstage report` and `soundstage openapi`: a capture or a bundle, described."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from soundstage._api.comparing import compare
from soundstage._api.stage import Stage, load
from soundstage._bundle import names, reading
from soundstage._bundle.inputs import Inputs, open_recordings
from soundstage._bundle.verified import read_verified
from soundstage._captures.runs import Run
from soundstage._captures.scrub.hiding import Hider
from soundstage._captures.sources import open_evidence
from soundstage._report.openapi.document import document_of
from soundstage._report.page.page import Extras, page_of
from soundstage._report.page.tasks import Tasks
from soundstage._report.subject import Subject
from soundstage._report.verification import verification_of
from soundstage._wire.templates.rules import DEFAULT_BUILD_RULES
from soundstage.errors import SoundstageError

_Told = Callable[[str], object]
_SAMPLE_TASKS = 6


@dataclass(frozen=True, slots=True)
class Source:
    """A bundle, or a capture to learn from."""

    path: str
    also: Sequence[str] = ()
    origins: Sequence[str] = ()
    trust_code: bool = False


def openapi(source: Source, *, on_stage: _Told) -> dict[str, Any]:
    _, subject = _opened(source, [], on_stage)
    on_stage("describing")
    return document_of(subject)


def report(source: Source, *, probe: str | None, again: str | None, on_stage: _Told) -> bytes:
    if again is not None and probe is None:
        raise SoundstageError("--again names a second run, but there is no first.", "Give that with --probe.")
    probes = [each for each in (probe, again) if each is not None]
    # The probe is read first: a mistyped name should not wait for learning.
    runs = [open_evidence(each) for each in probes]
    verified = read_verified(source.path) if reading.is_bundle(source.path) else None
    stage, subject = _opened(source, probes, on_stage)
    comparison = None
    if runs:
        on_stage("comparing")
        comparison = compare(stage, runs[0], again=runs[1] if again is not None else None)
    on_stage("proving tasks")
    tasks = _tasks(stage, source.path)
    on_stage("writing")
    return page_of(subject, Extras(tasks, comparison, verification_of(verified) if verified else None))


def _opened(source: Source, probes: Sequence[str], on_stage: _Told) -> tuple[Stage, Subject]:
    on_stage("reading")
    originals: Sequence[Any]
    if reading.is_bundle(source.path):
        stage = load(source.path, also=source.also, origins=source.origins, trust_code=source.trust_code)
        runs, originals = reading.read_runs(source.path), reading.read_evidence(source.path)
    else:
        originals = [source.path, *source.also]
        stage, runs = _learned(originals, source.origins, on_stage)
    on_stage("looking for credentials")
    # From the files, not their Evidence: only they hold the cookies and tokens that an answer may echo.
    hide = Hider([*originals, *probes])
    on_stage("replaying")
    return stage, Subject(stage._world, runs, hide)


def _learned(captures: Sequence[str], origins: Sequence[str], on_stage: _Told) -> tuple[Stage, list[Run]]:
    recordings, runs = open_recordings(captures), list[Run]()
    for number, each in enumerate(recordings, 1):
        runs.append(Run(f"recording-{number}", "recording", each.exchanges, runs[-1].name if runs else None))
    on_stage("learning")
    inputs = Inputs.of_recordings(recordings, DEFAULT_BUILD_RULES, origins)
    return Stage(inputs.learn(_name(inputs)), _read_runs=lambda: runs), runs


def _name(inputs: Inputs) -> str:
    """A loopback address says nothing, so then it is the file's name, which here need not be a portable one."""
    file_name = os.path.basename(inputs.recordings[0].capture_path).partition(".")[0]
    return file_name if file_name and names.is_local(inputs.surface["origin"]) else str(inputs.surface["name"])


def _tasks(stage: Stage, source: str) -> Tasks:
    """A bundle's own, unless an edit has outdated them. A recording may also be too thin for any."""
    notes = []
    if reading.is_bundle(source) and (path := reading.tasks_path(source)):
        try:
            return Tasks(stage.load_tasks(path), are_stored=True)
        except SoundstageError:  # Its message names a path of this machine.
            notes.append("The bundle’s own tasks do not load: `soundstage check` says why.")
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return Tasks(stage.tasks(count=_SAMPLE_TASKS), notes=notes)
    except SoundstageError:
        return Tasks([], notes=[*notes, "`soundstage tasks` says why none can be made."])
