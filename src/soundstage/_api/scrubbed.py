"""Recordings for `build --scrub`: the Evidence of a scrubbed copy of each capture."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from soundstage._bundle.inputs import Recording, Source
from soundstage._bundle.warnings import Notice, at_places
from soundstage._captures.records import member
from soundstage._captures.scrub.scrubbing import scrub_captures
from soundstage._captures.sources import open_evidence
from soundstage._evidence.envelope import Evidence, seal

_NOTE = "This is the Evidence of a scrubbed copy: credentials in it are stand-ins, and its digest is the copy's."


def open_scrubbed(sources: Sequence[Source]) -> tuple[list[Recording], list[Notice]]:
    """The recordings, and a warning for each thing that the scrubber cannot vouch for."""
    recordings, notices = [], []
    for source, copy in zip(sources, scrub_captures(sources), strict=True):
        path = "" if isinstance(source, Mapping) else os.path.abspath(source)
        file_name = os.path.basename(path or member(source, "parameters", "capture_path") or "scrubbed.har")
        recordings.append(Recording(_evidence_of(copy.content, file_name), path))
        for caveat in copy.report["caveats"]:
            places = [f"record {ordinal} {each['place']}" for each in caveat["places"] for ordinal in each["records"]]
            what = f"Places in {file_name} that scrubbing cannot vouch for"
            notices.append(at_places(f"scrub-{caveat['code']}", what, places, caveat["message"]))
    return recordings, notices


def _evidence_of(content: bytes, file_name: str) -> Evidence:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "scrubbed.har")
        copy.write_bytes(content)
        evidence: dict[str, Any] = open_evidence(copy)
    # The temporary path means nothing, and the original's would tell whose machine it was.
    evidence["subject"] |= {"name": file_name, "local_path": file_name}
    evidence["parameters"]["capture_path"] = evidence["normalized_result"]["artifact"]["path"] = file_name
    return seal(evidence, locations=[], limitations=[*evidence["limitations"], _NOTE])
