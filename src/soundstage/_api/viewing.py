"""`soundstage.view`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from soundstage._captures.detect import EVIDENCE, detect
from soundstage._captures.sources import open_evidence
from soundstage._captures.stable import require_path, stable_file
from soundstage._evidence.envelope import Evidence
from soundstage._inspector.kinds import checked_view
from soundstage._inspector.registry import project
from soundstage._inspector.sources import checked_request, evidence_of

Source = str | os.PathLike[str] | Mapping[str, Any]


def view(source: Source, kind: str | Mapping[str, Any] | None = None, **members: Any) -> Evidence:
    """One view of a capture file, an Evidence file or Evidence. The result is in its `normalized_result`.

        view("shop.har", "api-surface", limit=10)
        view(evidence, {"kind": "capture", "detail": "complete", "offset": 20})
        view({"source": {"kind": "evidence-file", "path": "shop.json"}, "view": {"kind": "summary"}})

    With no `kind`, a capture or Evidence gives its summary.
    """
    if kind is None and isinstance(source, Mapping) and "evidence_id" not in source:
        named, request = checked_request({**source, **members})
        return project(evidence_of(named), request)
    request = checked_view({**(kind if isinstance(kind, Mapping) else {"kind": kind or "summary"}), **members})
    return project(open_parent(source, request), request)


def open_parent(source: Source, request: Mapping[str, Any], **choices: Any) -> Evidence:
    """The Evidence that `request` needs. Protobuf is decoded only in selected records, so that view selects them."""
    if request["kind"] != "protobuf" or isinstance(source, Mapping) or _is_evidence(os.fspath(source)):
        return open_evidence(source, **choices)
    ordinals = request.get("record_ordinals")
    if ordinals is None:
        ordinals = open_evidence(source, **choices)["parameters"]["record_ordinals"]
    return open_evidence(source, records=list(dict.fromkeys(ordinals)), **choices)


def _is_evidence(path: str) -> bool:
    require_path(path)
    with stable_file(path) as file:
        return detect(file, path).format == EVIDENCE
