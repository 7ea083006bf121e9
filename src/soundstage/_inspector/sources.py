"""A whole view request, {"source", "view"}, and the Evidence that its source names."""

from __future__ import annotations

from typing import Any

from soundstage._captures.sources import open_evidence
from soundstage._evidence.envelope import Evidence, authenticate
from soundstage._inspector.kinds import OPERATION, checked_view
from soundstage._inspector.validation import checked, checked_variant, closed, issue, refusal, text
from soundstage.errors import SoundstageError

_ID = "^ev_[0-9a-f]{64}$"
SOURCES = {
    "retained-evidence": closed(
        {
            "kind": text("Evidence that this server holds.", enum=["retained-evidence"]),
            "evidence_id": text("The parent_evidence_id of a summary.", pattern=_ID),
        },
        "kind",
        "evidence_id",
    ),
    "evidence-file": closed(
        {
            "kind": text("Evidence saved in a file.", enum=["evidence-file"]),
            "path": text("The file's absolute path.", minLength=1),
            "evidence_id": text("The id that the file must have.", pattern=_ID),
        },
        "kind",
        "path",
    ),
    "inline": closed(
        {
            "kind": text("Evidence in the request itself.", enum=["inline"]),
            "evidence": {"type": "object", "description": "The whole Evidence, unedited."},
        },
        "kind",
        "evidence",
    ),
}
_REQUEST = closed({"source": {}, "view": {}}, "source", "view")


def checked_request(request: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The source and the view. Both are checked before any file is opened."""
    checked(_REQUEST, dict.fromkeys(request) if isinstance(request, dict) else request, OPERATION)
    return checked_source(request["source"], OPERATION), checked_view(request["view"])


def checked_source(source: object, operation: str) -> dict[str, Any]:
    if isinstance(source, dict) and isinstance(evidence := source.get("evidence"), dict):
        # Evidence is large, may hold lone surrogates, and has a check of its own.
        return checked_variant(SOURCES, source | {"evidence": {}}, operation, ["source"]) | {"evidence": evidence}
    return checked_variant(SOURCES, source, operation, ["source"])


def evidence_of(source: dict[str, Any]) -> Evidence:
    """The authenticated Evidence of a checked inline or file source."""
    if source["kind"] == "inline":
        return authenticate(source["evidence"], "The inline Evidence")
    if source["kind"] == "retained-evidence":
        complaint = issue(["source", "kind"], "invalid_value", "names retained Evidence, which only a server holds")
        raise refusal(OPERATION, [complaint], 'Use {"kind": "evidence-file", "path": ...}.')
    try:
        evidence = open_evidence(source["path"])
    except SoundstageError as error:
        raise _about_the_file(error, source["path"]) from None
    if source.get("evidence_id", evidence["evidence_id"]) != evidence["evidence_id"]:
        complaint = issue(["source", "evidence_id"], "invalid_value", "is not the id of the Evidence in that file")
        raise refusal(OPERATION, [complaint], "Name the right file, or leave the id out.")
    return evidence


def _about_the_file(error: SoundstageError, path: str) -> SoundstageError:
    """The readers blame an input named capture_path. Here a fault is in the file, counted from its own root."""
    details = dict(error.details or {})
    if "issues" in details:
        details["content_issues"] = [each | {"path": []} for each in details.pop("issues")]
    return SoundstageError(error.message, error.remedy, error.code, details | {"operation": OPERATION, "path": path})
