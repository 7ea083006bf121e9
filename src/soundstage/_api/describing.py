"""`soundstage report` and `soundstage openapi`: a capture or a bundle, described."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from soundstage._api.comparing import compare
from soundstage._api.stage import Stage
from soundstage._bundle import names, reading
from soundstage._bundle.inputs import Inputs, Recording, Source, open_recordings
from soundstage._captures.scrub.hiding import Hider
from soundstage._captures.sources import open_evidence
from soundstage._report.openapi.document import document_of
from soundstage._report.page.page import Extras, page_of
from soundstage._report.subject import Subject
from soundstage._version import __version__
from soundstage._wire.templates.rules import DEFAULT_BUILD_RULES
from soundstage.errors import SoundstageError

_Told = Callable[[str], object]
_SAMPLE_TASKS = 12


def openapi(source: str, *, also: Sequence[str], origins: Sequence[str], on_stage: _Told) -> dict[str, Any]:
    subject = _subject(source, also, origins, [], on_stage)
    on_stage("describing")
    return document_of(subject)


def report(
    source: str, *, also: Sequence[str], origins: Sequence[str], probe: str | None, again: str | None, on_stage: _Told
) -> bytes:
    if again is not None and probe is None:
        raise SoundstageError("--again names a second run, but there is no first.", "Give that with --probe.")
    probes = [each for each in (probe, again) if each is not None]
    # The probe is read first: a mistyped name should not wait for learning.
    runs = [open_evidence(each) for each in probes]
    subject = _subject(source, also, origins, probes, on_stage)
    stage = Stage(subject.model)
    comparison = None
    if runs:
        on_stage("comparing")
        comparison = compare(stage, runs[0], again=runs[1] if again is not None else None)
    on_stage("proving tasks")
    tasks = _tasks(stage, source)
    on_stage("writing")
    return page_of(subject, Extras(tasks, comparison, __version__))


def _subject(
    source: str, also: Sequence[str], origins: Sequence[str], probes: Sequence[str], on_stage: _Told
) -> Subject:
    on_stage("reading")
    originals: Sequence[Source]
    if not reading.is_bundle(source):
        originals = [source, *also]
        recordings = open_recordings(originals)
        on_stage("learning")
        inputs = Inputs.of_recordings(recordings, DEFAULT_BUILD_RULES, origins)
        model = inputs.learn(_name(inputs))
    elif also or origins:
        raise SoundstageError(
            "A bundle has already been learned, so no recording or origin can be added to it.",
            "Give --also and --origin with the capture.",
        )
    else:
        model, originals = reading.read_model(source), reading.read_evidence(source)
        recordings = [Recording(each, f"recording {number}") for number, each in enumerate(originals, 1)]
    on_stage("looking for credentials")
    # From the files, not their Evidence: only they hold the cookies and tokens that an answer may echo.
    return Subject(model, recordings, Hider([*originals, *probes]))


def _name(inputs: Inputs) -> str:
    """A loopback address says nothing, so then it is the file's name, which here need not be a portable one."""
    file_name = os.path.basename(inputs.recordings[0].capture_path).partition(".")[0]
    return file_name if file_name and names.is_local(inputs.surface["origin"]) else str(inputs.surface["name"])


def _tasks(stage: Stage, source: str) -> list[Any]:
    """A bundle's own, unless an edit to its model has outdated them. A recording may also be too thin for any."""
    with contextlib.suppress(SoundstageError):
        if reading.is_bundle(source) and (path := reading.tasks_path(source)):
            return stage.load_tasks(path)
    with contextlib.suppress(SoundstageError), warnings.catch_warnings(action="ignore", category=UserWarning):
        return stage.tasks(count=_SAMPLE_TASKS)
    return []
