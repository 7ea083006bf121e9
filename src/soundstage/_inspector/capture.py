"""The `summary` and `capture` views: a capture's counts, and its records a page at a time.

They add no free text of their own, since the parent may have sensitive values that it did not keep.
"""

from __future__ import annotations

from typing import Any

from soundstage._captures.exchanges import capture_records, headline_of
from soundstage._captures.records import Record, member, objects
from soundstage._evidence.envelope import Evidence
from soundstage._inspector import protobuf
from soundstage._inspector.paging import page, unpaged
from soundstage._inspector.parents import SCENARIO, limitations_of

_BYTE_DESCRIPTOR = ("pointer", "representation", "state", "bytes", "sha256")
_TRACE_COUNTS = {
    "streams": "stream_count",
    "loss_declarations": "loss_declaration_count",
    "incomplete_fact_records": "incomplete_record_count",
}


def view(evidence: Evidence, request: dict[str, Any]) -> dict[str, Any]:
    if request["kind"] == "summary" and evidence["operation"] == SCENARIO:
        return _scenario_summary(evidence["normalized_result"])
    format_name, records = capture_records(evidence)
    parent = evidence["normalized_result"]
    result = {"format": format_name, "total_records": parent["total_records"], "retained_records": len(records)}
    if "protobuf_coverage" in parent:
        result["protobuf_coverage"] = parent["protobuf_coverage"]
    if request["kind"] == "summary":
        return result | _summary(parent, records)
    shown, coverage = page(records, request)
    rows = list(shown) if request["detail"] == "complete" else [_preview(format_name, record) for record in shown]
    return result | {"records": rows, "coverage": coverage}


def _summary(parent: dict[str, Any], records: list[Record]) -> dict[str, Any]:
    summary = {
        "decoder": parent.get("decoder"),
        "binary_fields": sum(len(record["binary_fields"]) for record in records),
        "redactions": sum(len(objects(record.get("redactions"))) for record in records),
        "records_with_limitations": sum(bool(limitations_of([record])) for record in records),
        "coverage": unpaged(len(records)),
    }
    if "protobuf_coverage" in parent:
        summary["protobuf"] = protobuf.counts(records)
    if isinstance(parent.get("qlog"), dict):
        summary["qlog"] = _qlog_summary(parent["qlog"])
    return summary


def _qlog_summary(facts: dict[str, Any]) -> dict[str, Any]:
    traces = objects(facts.get("traces"))
    counts = {
        count: sum(len(rows) for trace in traces if isinstance(rows := trace.get(name), list))
        for name, count in _TRACE_COUNTS.items()
    }
    return {name: value for name, value in facts.items() if name != "traces"} | {"trace_count": len(traces), **counts}


def _scenario_summary(parent: Any) -> dict[str, Any]:
    events = objects(member(parent, "events", "items"))
    steps = objects(member(parent, "steps"))
    return {
        "steps": [{name: step.get(name) for name in ("step_id", "action", "status", "error")} for step in steps],
        "events": len(events),
        "requests": sum(event.get("kind") == "request" for event in events),
        "coverage": unpaged(len(steps)),
    }


def _preview(format_name: str, record: Record) -> dict[str, Any]:
    preview = {"ordinal": record["ordinal"], "location": record.get("location")}
    if format_name == "qlog":
        preview["event"] = _event(record)
    else:
        line = headline_of(format_name, record)
        preview["http"] = line._asdict() if line.method or line.url or line.status else None
    sidecars = objects(record["binary_fields"])
    preview["binary_fields"] = [{name: sidecar.get(name) for name in _BYTE_DESCRIPTOR} for sidecar in sidecars]
    if "protobuf" in record:
        preview["protobuf"] = protobuf.counts([record])
    return preview | {"redactions": len(objects(record.get("redactions"))), "limitations": limitations_of([record])}


def _event(record: Record) -> dict[str, Any]:
    name, time = (member(record["reported"], each) for each in ("name", "time"))
    spellings = (each.get("literal") for each in objects(record["numeric_literals"]) if each.get("pointer") == "/time")
    return {"name": name, "time": time, "time_literal": next(spellings, None)}
