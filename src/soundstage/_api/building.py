"""`soundstage.build`, and its last stage alone. Nothing touches the disk until every file is ready in memory."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from soundstage._api.stage import Stage, runs_of
from soundstage._bundle import names, package, pages, warnings
from soundstage._bundle.agentenv import smoke_read
from soundstage._bundle.contents import Parts, bundle_files
from soundstage._bundle.inputs import Inputs, Source, open_recordings
from soundstage._bundle.stopping import signals_held
from soundstage._bundle.warnings import Notice
from soundstage._bundle.writing import require_vacant, with_recordings, write_bundle
from soundstage._captures.collector import collector_paused
from soundstage._evidence.envelope import evidence_bytes
from soundstage._inspector.coverage import coverage_of
from soundstage._inspector.state import state_summary
from soundstage._rules.files import dump_model
from soundstage._rules.model import Model
from soundstage._wire.templates.rules import DEFAULT_BUILD_RULES, ordered_rules
from soundstage._wording import command_line
from soundstage.errors import SoundstageError

_Path = str | os.PathLike[str]


def build(
    capture: Source,
    directory: _Path | None = None,
    *,
    name: str | None = None,
    also: Sequence[Source] = (),
    origins: Sequence[str] = (),
    template_rules: Sequence[str] | None = None,
    tasks: int | None = None,
    scrub: bool = True,
    package_tarball: _Path | None = None,
    dry_run: bool = False,
    on_stage: Callable[[str], object] = lambda _: None,
) -> dict[str, Any]:
    """Learn from a capture, write the bundle, and give the report that `soundstage build --json` prints.

    Each secret is replaced by a dummy. Without `scrub` they stay, and only this user may read the bundle.
    `directory` must be absent or empty, and is the bundle's name by default. `on_stage` is told as each stage starts.
    """
    sources = [capture, *([also] if isinstance(also, str | os.PathLike) else also)]
    for source in sources:
        _check_path(source, "capture")
    rules = ordered_rules(DEFAULT_BUILD_RULES if template_rules is None else template_rules)
    order = _Order.checked(directory, name, tasks, package_tarball, dry_run)
    # Proving tasks may run for long, and what it leaves behind must be collected.
    with contextlib.nullcontext() if tasks else collector_paused():
        on_stage("reading")
        recordings = open_recordings(sources, scrub=scrub, to_save=True)
        on_stage("finding operations")
        inputs = Inputs.of_recordings(recordings, rules, [origins] if isinstance(origins, str) else origins)
        return _finish(inputs, order, on_stage)


def export(
    manifest: Source,
    evidence: Source,
    directory: _Path,
    *,
    name: str | None = None,
    tasks: int | None = None,
    scrub: bool = True,
    package_tarball: _Path | None = None,
    dry_run: bool = False,
    on_stage: Callable[[str], object] = lambda _: None,
) -> dict[str, Any]:
    """The same, from an environment manifest and the Evidence that it was made from."""
    _check_path(manifest, "manifest")
    _check_path(evidence, "evidence")
    order = _Order.checked(directory, name, tasks, package_tarball, dry_run)
    on_stage("reading")
    inputs = Inputs.of_manifest(manifest, evidence, scrub=scrub)
    return _finish(inputs, order, on_stage)


@dataclass(frozen=True, slots=True)
class _Order:
    """What is asked for, checked before the long work so that a slip costs no wait."""

    directory: Path | None
    name: str | None
    tasks: int | None
    package: package.Package | None
    dry_run: bool

    @classmethod
    def checked(
        cls, directory: _Path | None, name: str | None, tasks: int | None, tarball: _Path | None, dry_run: bool
    ) -> _Order:
        _check_path(directory, "directory")
        _check_path(tarball, "package_tarball")
        if name is not None:
            names.checked(name)
        if tasks is not None and not (type(tasks) is int and tasks > 0):
            raise SoundstageError(f"A bundle cannot hold {tasks!r} tasks.", "Give --tasks a number from 1.")
        place = None if directory is None else _vacant(directory)
        return cls(place, name, tasks, None if tarball is None else package.from_file(os.fspath(tarball)), dry_run)


def _finish(inputs: Inputs, order: _Order, on_stage: Callable[[str], object]) -> dict[str, Any]:
    notices = list(warnings.credentials(inputs.recordings))
    name, about_name = (order.name, []) if order.name else _default_name(inputs)
    directory = order.directory or _vacant(name)
    on_stage("learning")
    model = inputs.learn(name)
    notices += warnings.learner_failures(model)
    stage = Stage(model, _read_runs=lambda: runs_of([each.exchanges for each in inputs.recordings]))
    on_stage("packing")
    carried = order.package or package.installed()
    stored, archive, about_pages = pages.pack(inputs, stage._world)
    recordings, manifest = [b""] * len(stored.recordings), evidence_bytes(stored.manifest)
    files = bundle_files(
        Parts(name, dump_model(model), manifest, recordings, carried, smoke_read(stage._world), archive)
    )
    notices += about_pages
    if order.tasks:
        on_stage("proving tasks")
        from soundstage._tasks import bundling

        own, too_few = bundling.bundled(stage, order.tasks, name)
        files, notices = files | own, [*notices, *too_few]
    whole = with_recordings(files, name, [recording.content() for recording in stored.recordings])
    report = {
        "status": "planned" if order.dry_run else "built",
        "directory": str(directory),
        "name": name,
        **_sources_report(stored),
        **_model_report(model, stage),
        "package_source": carried.to_json(),
        "files": [{"path": path, "bytes": len(whole[path])} for path in sorted(whole)],
        "warnings": [*about_name, *warnings.unused(inputs.recordings, [model.origin, *model.other_origins]), *notices],
        "next": command_line(["soundstage", "serve", str(directory)]),
    }
    if not order.dry_run:
        on_stage("writing")
        with signals_held(directory):
            write_bundle(directory, whole, private=not inputs.recordings[0].scrubbed)
    return report


def _default_name(inputs: Inputs) -> tuple[str, list[Notice]]:
    origin, path = inputs.surface["origin"], inputs.recordings[0].capture_path
    if not (names.is_local(origin) and path):
        return names.from_manifest(inputs.surface["name"]), []
    name = names.from_file(path)
    return name, [warnings.name_from_file(origin, name)]


def _sources_report(inputs: Inputs) -> dict[str, Any]:
    first, *later = (
        {"path": each.path, "records": len(each.exchanges)}
        | {name: each.evidence[name] for name in ("evidence_id", "operation")}
        for each in inputs.recordings
    )
    manifest = {
        "evidence_id": inputs.manifest["evidence_id"],
        "origin": inputs.surface["origin"],
        "tools": len(inputs.surface["tools"]),
        "excluded_groups": len(inputs.surface["excluded"]),
        "template_rules": list(inputs.rules),
    }
    return {"capture": first, "also": later, "manifest": manifest}


def _model_report(model: Model, stage: Stage) -> dict[str, Any]:
    return {"state": state_summary(model), "tool_count": len(stage.tools), "coverage": coverage_of(model)}


def _vacant(directory: _Path) -> Path:
    path = Path(directory).absolute()
    require_vacant(path)
    return path


def _check_path(value: Source | None, argument: str) -> None:
    """An empty path would otherwise mean the working directory."""
    if value is None or isinstance(value, Mapping):
        return
    if not os.fspath(value) or "\0" in os.fspath(value):
        message = f"The {argument.replace('_', ' ')} path is empty, or holds a character that no file name can."
        issue = {"path": [argument], "reason": "invalid_value", "message": message}
        raise SoundstageError(message, "Give its path.", details={"operation": "environment-build", "issues": [issue]})
