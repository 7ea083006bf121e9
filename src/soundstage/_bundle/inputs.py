"""What an environment is learned from: recordings, and the manifest that fixes the rules and origins."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from soundstage._bundle import names
from soundstage._captures.callers import Caller
from soundstage._captures.collector import collector_paused
from soundstage._captures.exchange import Exchange
from soundstage._captures.jsonfiles import read_json_file
from soundstage._captures.records import member
from soundstage._captures.scrub.recordings import Scrubbed, scrub_recordings
from soundstage._captures.sources import open_evidence
from soundstage._captures.spool import Spool
from soundstage._evidence.envelope import Evidence, authenticate, evidence_pieces
from soundstage._inspector import parents
from soundstage._inspector.kinds import checked_view
from soundstage._inspector.registry import project
from soundstage._rules.model import Model
from soundstage._wire.templates.naming import environment_name
from soundstage._wire.templates.rules import DEFAULT_BUILD_RULES
from soundstage._wire.templates.scope import api_calls
from soundstage.errors import SoundstageError

Source = str | os.PathLike[str] | Mapping[str, Any]

_MANIFEST = "environment-manifest"
_NEEDED = (("name", str), ("origin", str), ("tools", list), ("excluded", list))


@dataclass(frozen=True)
class Recording:
    # Once it is scrubbed, this lists no records: they are in `exchanges`, and in `content`.
    evidence: Evidence
    # The file that the user named, or "" for Evidence in memory.
    path: str
    scrubbed: Scrubbed | None = None
    # The text of its records, when they were written out a moment ago for their id.
    _hashed: Sequence[bytes] = ()

    @classmethod
    def open(cls, source: Source, *, to_save: bool = False) -> Recording:
        """As it is, secrets and all."""
        hashed: list[bytes] = []
        evidence = open_evidence(source, hashed=hashed.append if to_save else None)
        parents.require_http(evidence)
        return cls(evidence, _path_of(source), None, hashed)

    def to_bytes(self) -> bytes:
        return b"".join(self.content())

    def content(self) -> Spool:
        """Its Evidence file."""
        if self.scrubbed:
            return self.scrubbed.content
        return Spool(itertools.chain(evidence_pieces(self.evidence, self._hashed or None), [b"\n"]))

    @property
    def capture_path(self) -> str:
        """The capture's own path comes first, so that its Evidence gives the same name, whatever that is called."""
        path = member(self.evidence["parameters"], "capture_path")
        return path if path and isinstance(path, str) else self.path

    @functools.cached_property
    def read(self) -> parents.Recording:
        if self.scrubbed:
            return parents.recording_from(self.evidence, self.scrubbed.read, self.scrubbed.limitations)
        return parents.recording_of(self.evidence)

    @property
    def exchanges(self) -> list[Exchange]:
        return self.read.exchanges


def open_recordings(sources: Sequence[Source], *, scrub: bool = True, to_save: bool = False) -> list[Recording]:
    """Scrubbed together, they share their dummies and their callers."""
    if not scrub:
        return [Recording.open(source, to_save=to_save) for source in sources]
    scrubbed = scrub_recordings(sources, to_save=to_save, check=parents.require_http)
    return [Recording(each.head, _path_of(source), each) for source, each in zip(sources, scrubbed, strict=True)]


@dataclass(frozen=True, slots=True)
class Inputs:
    # The manifest describes the first.
    recordings: Sequence[Recording]
    manifest: Evidence
    rules: Sequence[str]
    origins: Sequence[str]

    @classmethod
    def of_recordings(cls, recordings: Sequence[Recording], rules: Sequence[str], origins: Sequence[str]) -> Inputs:
        request = {"kind": _MANIFEST, "template_rules": list(rules), "origins": _in_first(recordings, origins)}
        return cls(recordings, project(recordings[0].evidence, request, recording=recordings[0].read), rules, origins)

    @classmethod
    def of_manifest(cls, manifest: Source, evidence: Source, also: Sequence[Source] = (), scrub: bool = True) -> Inputs:
        where = "The manifest" if isinstance(manifest, Mapping) else os.fspath(manifest)
        checked = authenticate(manifest if isinstance(manifest, Mapping) else read_json_file(manifest), where)
        result = checked["normalized_result"]
        if member(result, "kind") != _MANIFEST or any(type(member(result, key)) is not kind for key, kind in _NEEDED):
            remedy = f"Give the output of `soundstage view CAPTURE {_MANIFEST} --json`."
            raise SoundstageError(f"{where} is not an environment manifest.", remedy)
        first = Recording.open(evidence)
        if member(result, "parent_evidence_id") != first.evidence["evidence_id"]:
            raise SoundstageError(
                f"{where} was made from other Evidence than that given.",
                "Give --evidence the Evidence that it was made from, or make the manifest again.",
                "evidence_integrity_mismatch",
            )
        view = checked_view(member(result, "view"))
        if scrub:
            # The manifest holds recorded paths, and names its parent, so it is made again.
            recordings = open_recordings([evidence, *also], to_save=True)
            checked = project(recordings[0].evidence, view, recording=recordings[0].read)
        else:
            recordings = [first, *open_recordings(also, scrub=False)]
        return cls(recordings, checked, view.get("template_rules", ()), view.get("origins", ()))

    @property
    def surface(self) -> dict[str, Any]:
        result: dict[str, Any] = self.manifest["normalized_result"]
        return result

    def learn(self, name: str) -> Model:
        from soundstage._draft.pipeline import learn

        exchanges = [recording.exchanges for recording in self.recordings]
        model = learn(exchanges, name=name, rules=self.rules, origins=self.origins)
        model.callers = _callers(self.recordings)
        return model


@collector_paused()
def learn_from(
    sources: Sequence[Source], origins: Sequence[str], scrub: bool = True
) -> tuple[Model, list[list[Exchange]]]:
    """The model that a build would hold, without the manifest, which only a bundle needs."""
    recordings = open_recordings(sources, scrub=scrub)
    exchanges = [recording.exchanges for recording in recordings]
    from soundstage._draft.pipeline import learn

    model = learn(exchanges, name="", rules=DEFAULT_BUILD_RULES, origins=origins)
    model.callers = _callers(recordings)
    model.name = names.from_manifest(environment_name(model.origin))
    if names.is_local(model.origin) and recordings[0].capture_path:
        with contextlib.suppress(SoundstageError):  # Only a bundle needs a name that is portable.
            model.name = names.from_file(recordings[0].capture_path)
    return model, exchanges


def _callers(recordings: Sequence[Recording]) -> list[Caller]:
    """Without scrubbing there are no dummies to tell callers by."""
    return recordings[0].scrubbed.callers if recordings[0].scrubbed else []


def _path_of(source: Source) -> str:
    return "" if isinstance(source, Mapping) else os.path.abspath(source)


def _in_first(recordings: Sequence[Recording], origins: Sequence[str]) -> list[str]:
    """The `origins` that the first recording has, since one may appear only in a later recording."""
    if len(recordings) == 1 or not origins:
        return list(origins)
    chosen = api_calls([exchange for recording in recordings for exchange in recording.exchanges], origins).origins
    recorded = {exchange.origin for exchange in recordings[0].exchanges}
    return [origin for origin in chosen if origin in recorded]
