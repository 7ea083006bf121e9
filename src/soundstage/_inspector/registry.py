"""One view of Evidence, as Evidence of its own that links to its parent. A view opens no file."""

from __future__ import annotations

import hashlib
import importlib
from typing import Any

from soundstage._captures.records import member
from soundstage._evidence.canonical import canonical_bytes
from soundstage._evidence.envelope import Evidence, seal
from soundstage._inspector.kinds import KINDS, OPERATION, checked_view
from soundstage._inspector.paging import unpaged
from soundstage._inspector.parents import limitations_of, require_http, require_response_bodies
from soundstage._limits import exceeded


def project(evidence: Evidence, request: object, **known: Any) -> Evidence:
    """`evidence` is authenticated already. `request` is such as {"kind": "api-surface", "limit": 10}.

    `known` hands the view what the caller has already worked out from `evidence`.
    """
    view = checked_view(request)
    kind = KINDS[view["kind"]]
    if kind.reads_http:
        require_http(evidence)
    if kind.learns:
        require_response_bodies(evidence)
    try:
        members = importlib.import_module(f"soundstage._inspector.{kind.module}").view(evidence, view, **known)
    except MemoryError:
        raise exceeded("retained_bytes", "Memory ran out before this view") from None
    result = _result(evidence, view, members)
    return seal(
        subject=evidence["subject"],
        predicate_type="rea.analysis-view",
        operation=OPERATION,
        parameters={"parent_evidence_id": evidence["evidence_id"], "view": view},
        normalized_result=result,
        confidence="inferred" if kind.learns or result.get("templated_groups") else "derived",
        authority=evidence["authority"],
        limitations=list(result["limitations"]),
        locations=evidence["locations"],
        evidence_links=[evidence["evidence_id"]],
    )


def _result(parent: Evidence, view: dict[str, Any], members: dict[str, Any]) -> dict[str, Any]:
    artifact = member(parent["normalized_result"], "artifact")
    result = {
        "coverage": unpaged(1),
        "unknowns": [],
        **members,
        "kind": view["kind"],
        "view": view,
        "parent_evidence_id": parent["evidence_id"],
        "parent_operation": parent["operation"],
        "parent_digest": parent["evidence_id"].removeprefix("ev_"),
        "artifact": {"path": member(artifact, "path") or "", "sha256": member(artifact, "sha256")},
        "limitations": limitations_of([parent, parent["normalized_result"], members]),
    }
    return result | {"view_digest": hashlib.sha256(canonical_bytes(result)).hexdigest()}
