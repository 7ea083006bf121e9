"""What `serve` reads besides its model: tasks, pages, overrides, and the recordings themselves when it must."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from soundstage._api.stage import Stage
from soundstage._bundle import reading, verified
from soundstage._captures.exchange import Exchange
from soundstage._pages.archive import read_site
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._pages.site import Site
    from soundstage._serve.pages import Pages


def stage_of_manifest(manifest: str, evidence: str, also: Sequence[str], scrub: bool, **modes: Any) -> Stage:
    from soundstage._bundle.inputs import Inputs

    inputs = Inputs.of_manifest(manifest, evidence, also, scrub)
    recordings = [each.exchanges for each in inputs.recordings]
    return Stage(inputs.learn(inputs.surface["name"]), **modes, _recordings=recordings)


def task_reader(stage: Stage, source: str, named: str | None) -> Callable[[], Sequence[Any]] | None:
    """None when there are no tasks. A named file is read now, so that a fault in it stops the start.

    A bundle's own tasks wait until one is asked for: an edit to the model outdates them, and must not stop it serving.
    """
    if named is not None:
        tasks = stage.load_tasks(named)
        return lambda: tasks
    path = reading.tasks_path(source) if reading.is_bundle(source) else None
    return (lambda: stage.load_tasks(path)) if path else None


def has_outdated_tasks(stage: Stage, source: str) -> bool:
    """By the head of the bundle's task file, which is otherwise read only on first use."""
    if not (path := reading.tasks_path(source) if reading.is_bundle(source) else None):
        return False
    with path.open("rb") as file:
        named = re.search(rb'"model": ?"(\w+)"', file.read(1024))
    return named is not None and named[1].decode() != stage.model_id


def fidelity_of(stage: Stage, source: str) -> str:
    """What `verify` measured is the bundle as it is stored, so another mode makes the figure stale."""
    world = stage._world
    if not reading.is_bundle(source):
        return verified.NEVER
    return verified.sentence_of(source, "" if world.overridden or world.fill_gaps or world.replay else world.model_id)


def pages_of(stage: Stage, sources: Sequence[str], scrub: bool = True) -> Pages | None:
    """Those of a bundle, or of the captures that `stage` was learned from."""
    is_bundle = reading.is_bundle(sources[0])
    site = read_site(reading.environment_folder(sources[0])) if is_bundle else _site_in(sources, stage, scrub)
    if site is None:
        return None
    from soundstage._serve.pages import Pages

    return Pages(site, stage._world)


def _site_in(captures: Sequence[str], stage: Stage, scrub: bool) -> Site | None:
    from soundstage._bundle.inputs import open_recordings
    from soundstage._pages.collecting import collect

    recordings = open_recordings(captures, scrub=scrub)
    return collect([exchange for recording in recordings for exchange in recording.exchanges], stage._world)


def page_origins(sources: Sequence[str], origins: Sequence[str]) -> set[str]:
    """The Origin of each page that called the API while it was recorded. It is often not the API's own."""
    found = set(origins)
    for source in sources:
        with contextlib.suppress(SoundstageError):  # A capture may be gone by now; then its pages are just not known.
            found |= {each.request.header("origin") or "" for each in _exchanges(source) if each.origin in origins}
    return found - {"", "null"}  # Any page can send "null".


def _exchanges(source: str) -> Iterator[Exchange]:
    from soundstage._captures.exchanges import exchanges_of
    from soundstage._captures.sources import open_evidence

    for evidence in reading.read_evidence(source) if reading.is_bundle(source) else [open_evidence(source)]:
        yield from exchanges_of(evidence)


def read_overrides(path: str) -> Mapping[str, Callable[..., Any]]:
    """Before the model is loaded, so that a slip in the file costs no wait."""
    from soundstage._api import overriding

    return overriding.read_overrides(path)
