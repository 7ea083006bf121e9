"""The `qlog` view: the typed facet a page at a time. It adds no free text, as the parent may have sensitive values."""

from __future__ import annotations

from typing import Any

from soundstage._captures.exchanges import capture_records
from soundstage._captures.records import member, objects
from soundstage._evidence.envelope import Evidence
from soundstage._inspector.kinds import OPERATION
from soundstage._inspector.paging import page
from soundstage._inspector.validation import issue, refusal
from soundstage.errors import SoundstageError

Fact = dict[str, Any]

# Each facet, by the member that holds its rows.
_OF_A_TRACE = {
    "streams": "streams",
    "loss-declarations": "loss_declarations",
    "incomplete-records": "incomplete_fact_records",
}
_OF_A_STREAM = {"contributions": "contributions", "ranges": "covered_ranges", "final-sizes": "reported_final_sizes"}
_SELECTORS = ("trace_index", "stream_id", "direction")
_COUNTS = {
    "streams": "stream_count",
    "loss_declarations": "loss_declaration_count",
    "incomplete_fact_records": "incomplete_record_count",
    "contributions": "contribution_count",
    "covered_ranges": "range_count",
    "reported_final_sizes": "final_size_count",
}


def view(evidence: Evidence, request: dict[str, Any]) -> dict[str, Any]:
    format_name, records = capture_records(evidence)
    parent = evidence["normalized_result"]
    if format_name != "qlog" or not isinstance(facts := parent.get("qlog"), dict):
        raise _refusal("kind", "is qlog, and the source is not a qlog capture", "Use the capture view.")
    _require_selectors(request)
    shown, coverage = page(_rows(facts, request), request)
    return {
        "format": format_name,
        "total_records": parent["total_records"],
        "retained_records": len(records),
        **{name: facts.get(name) for name in ("profile", "scope", "body_bytes", "clock")},
        "items": [_item(request["facet"], row) for row in shown],
        "coverage": coverage,
    }


def _require_selectors(request: dict[str, Any]) -> None:
    """Even a file with one trace must have it named: a request should not change meaning with its source."""
    facet = request["facet"]
    needed = _SELECTORS if facet in _OF_A_STREAM else _SELECTORS[:1] if facet in _OF_A_TRACE else ()
    issues = [
        issue(
            ["view", name], "invalid_value", f"{'is required for' if name in needed else 'does not apply to'} {facet}"
        )
        for name in _SELECTORS
        if (name in needed) != (name in request)
    ]
    if issues:
        raise refusal(OPERATION, issues, "The traces and streams facets list what there is to select.")


def _rows(facts: Fact, request: dict[str, Any]) -> list[Any]:
    facet, traces = request["facet"], objects(facts.get("traces"))
    if facet == "traces":
        return traces
    trace = _only(traces, request, ("trace_index",), "trace")
    if facet in _OF_A_TRACE:
        return _listed(trace, _OF_A_TRACE[facet])
    stream = _only(objects(trace.get("streams")), request, ("stream_id", "direction"), "stream")
    return _listed(stream, _OF_A_STREAM[facet])


def _only(rows: list[Fact], request: dict[str, Any], names: tuple[str, ...], what: str) -> Fact:
    found = [row for row in rows if all(row.get(name) == request[name] for name in names)]
    if len(found) != 1:
        complaint = f"selects {'more than one' if found else 'no'} {what}"
        raise _refusal(names[0], complaint, f"The {what}s facet lists what there is to select.")
    return found[0]


def _listed(fact: Fact, name: str) -> list[Any]:
    if not isinstance(rows := member(fact, name), list):
        raise SoundstageError(
            f"This Evidence has a malformed qlog facet: {name} is no list.", "Inspect the file again."
        )
    return rows


def _item(facet: str, row: Any) -> Any:
    """Traces and streams give the lengths of their lists, which have facets of their own."""
    if facet == "incomplete-records":
        return {"record_ordinal": row}
    if facet == "final-sizes":
        return {"final_size": row}
    if not isinstance(row, dict):
        return row
    counts = {count: len(_listed(row, name)) for name, count in _COUNTS.items() if name in row}
    return {name: value for name, value in row.items() if name not in _COUNTS} | counts


def _refusal(name: str, complaint: str, remedy: str) -> SoundstageError:
    return refusal(OPERATION, [issue(["view", name], "invalid_value", complaint)], remedy)
