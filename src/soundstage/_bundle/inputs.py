"""What an environment is learned from: recordings, and the manifest that fixes the rules and origins."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from soundstage._bundle import names
from soundstage._captures.collector import collector_paused
from soundstage._captures.exchange import Exchange
from soundstage._captures.jsonfiles import read_json_file
from soundstage._captures.records import member
from soundstage._captures.sources import open_evidence
from soundstage._evidence.envelope import Evidence, authenticate, evidence_bytes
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
    evidence: Evidence
    # The file that the user named, or "" for Evidence in memory.
    path: str
    # The text of its records, when they were written out a moment ago for their id.
    _hashed: Sequence[bytes] = ()

    @classmethod
    def open(cls, source: Source, *, to_save: bool = False) -> Recording:
        hashed: list[bytes] = []
        evidence = open_evidence(source, hashed=hashed.append if to_save else None)
        parents.require_http(evidence)
        return cls(evidence, "" if isinstance(source, Mapping) else os.path.abspath(source), hashed)

    def to_bytes(self) -> bytes:
        return evidence_bytes(self.evidence, self._hashed or None)

    @property
    def capture_path(self) -> str:
        """The capture's own path comes first, so that its Evidence gives the same name, whatever that is called."""
        path = member(self.evidence["parameters"], "capture_path")
        return path if path and isinstance(path, str) else self.path

    @functools.cached_property
    def read(self) -> parents.Recording:
        return parents.recording_of(self.evidence)

    @property
    def exchanges(self) -> list[Exchange]:
        return self.read.exchanges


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
    def of_manifest(cls, manifest: Source, evidence: Source, also: Sequence[Source] = ()) -> Inputs:
        where = "The manifest" if isinstance(manifest, Mapping) else os.fspath(manifest)
        checked = authenticate(manifest if isinstance(manifest, Mapping) else read_json_file(manifest), where)
        result = checked["normalized_result"]
        if member(result, "kind") != _MANIFEST or any(type(member(result, key)) is not kind for key, kind in _NEEDED):
            remedy = f"Give the output of `soundstage view CAPTURE {_MANIFEST} --json`."
            raise SoundstageError(f"{where} is not an environment manifest.", remedy)
        recordings = [Recording.open(source) for source in (evidence, *also)]
        if member(result, "parent_evidence_id") != recordings[0].evidence["evidence_id"]:
            raise SoundstageError(
                f"{where} was made from other Evidence than that given.",
                "Give --evidence the Evidence that it was made from, or make the manifest again.",
                "evidence_integrity_mismatch",
            )
        view = checked_view(member(result, "view"))
        return cls(recordings, checked, view.get("template_rules", ()), view.get("origins", ()))

    @property
    def surface(self) -> dict[str, Any]:
        result: dict[str, Any] = self.manifest["normalized_result"]
        return result

    def learn(self, name: str) -> Model:
        from soundstage._draft.pipeline import learn

        exchanges = [recording.exchanges for recording in self.recordings]
        return learn(exchanges, name=name, rules=self.rules, origins=self.origins)


@collector_paused()
def learn_from(sources: Sequence[Source], origins: Sequence[str]) -> tuple[Model, list[list[Exchange]]]:
    """The model that a build would hold, without the manifest, which only a bundle needs."""
    recordings = [Recording.open(source) for source in sources]
    exchanges = [recording.exchanges for recording in recordings]
    from soundstage._draft.pipeline import learn

    model = learn(exchanges, name="", rules=DEFAULT_BUILD_RULES, origins=origins)
    model.name = names.from_manifest(environment_name(model.origin))
    if names.is_local(model.origin) and recordings[0].capture_path:
        with contextlib.suppress(SoundstageError):  # Only a bundle needs a name that is portable.
            model.name = names.from_file(recordings[0].capture_path)
    return model, exchanges


def _in_first(recordings: Sequence[Recording], origins: Sequence[str]) -> list[str]:
    """The `origins` that the first recording has, since one may appear only in a later recording."""
    if len(recordings) == 1 or not origins:
        return list(origins)
    chosen = api_calls([exchange for recording in recordings for exchange in recording.exchanges], origins).origins
    recorded = {exchange.origin for exchange in recordings[0].exchanges}
    return [origin for origin in chosen if origin in recorded]
