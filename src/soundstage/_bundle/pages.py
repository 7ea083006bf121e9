"""A bundle's pages and assets. Each asset is stored once, so its body leaves the scrubbed Evidence."""

from __future__ import annotations

import hashlib
import json
from dataclasses import replace
from typing import Any, NamedTuple

from soundstage._bundle.inputs import Inputs, Recording
from soundstage._bundle.warnings import Notice
from soundstage._captures.records import Record
from soundstage._evidence.canonical import canonical_bytes
from soundstage._evidence.envelope import Evidence, seal
from soundstage._inspector.kinds import checked_view
from soundstage._inspector.registry import project
from soundstage._pages import archive, gaps
from soundstage._pages.collecting import collect, is_stored_asset
from soundstage._runtime.world import World

_NOTE = f"The bodies of assets are left out: the bundle holds them in {archive.FILE_NAME}."


class Packed(NamedTuple):
    # What the bundle is to hold of them.
    inputs: Inputs
    archive: bytes | None
    notices: list[Notice]


def pack(inputs: Inputs, world: World) -> Packed:
    exchanges = [exchange for recording in inputs.recordings for exchange in recording.exchanges]
    site = collect(exchanges, world)
    if site is None:
        return Packed(inputs, None, [])
    recordings = [_without_assets(recording, world) for recording in inputs.recordings]
    manifest, first = inputs.manifest, recordings[0]
    if first is not inputs.recordings[0]:  # A manifest names its Evidence by id.
        manifest = project(first.evidence, checked_view(inputs.surface["view"]), recording=first.read)
    stored = replace(inputs, recordings=recordings, manifest=manifest)
    return Packed(stored, archive.archive_bytes(site), list(gaps.notices(site, exchanges)))


def _without_assets(recording: Recording, world: World) -> Recording:
    """Evidence that was not scrubbed stays the very Evidence that `inspect` gives."""
    assets = {each.ordinal for each in recording.exchanges if each.response.body and is_stored_asset(each, world)}
    if not (recording.scrubbed and assets):
        return recording
    evidence = json.loads(recording.to_bytes())
    for record in evidence["normalized_result"]["records"]:
        if record["ordinal"] in assets:
            _drop_body(record)
    return Recording(_resealed(evidence), recording.path)


def _drop_body(record: Record) -> None:
    """With a size and no text, it reads as a body that was not kept."""
    content: dict[str, Any] = record["reported"]["response"]["content"]
    for name in ("text", "encoding", "_encoding", "_file"):
        content.pop(name, None)
    record["binary_fields"] = [each for each in record["binary_fields"] if "/response/content/" not in each["pointer"]]


def _resealed(evidence: Evidence) -> Evidence:
    """The digest and size of scrubbed Evidence are those of its records."""
    result = evidence["normalized_result"]
    text = b",".join(map(canonical_bytes, result["records"]))
    evidence["subject"]["digest"]["sha256"] = result["artifact"]["sha256"] = hashlib.sha256(text).hexdigest()
    result["artifact"]["bytes"] = len(text)
    return seal(evidence, limitations=[*evidence["limitations"], _NOTE])
