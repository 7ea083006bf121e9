"""The `summary` and `capture` views: a capture's counts, and its records a page at a time.

They add no free text of their own, since the parent may have sensitive values that it did not keep.
"""

from __future__ import annotations

from typing import Any

from soundstage._captures.exchanges import capture_records, headline_of
from soundstage._captures.records import Record, member, objects
from soundstage._evidence.envelope import Evidence
from soundstage._views.paging import page, unpaged
from soundstage._views.parents import limitations_of

_BYTE_DESCRIPTOR = ("pointer", "representation", "state", "bytes", "sha256")


def view(evidence: Evidence, request: dict[str, Any]) -> dict[str, Any]:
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
    return summary | {"qlog": _counted(parent["qlog"])} if isinstance(parent.get("qlog"), dict) else summary


def _counted(facts: dict[str, Any]) -> dict[str, Any]:
    """`facts` with each list replaced by its length, and with the totals of the lists in its items."""
    counted = {name: len(value) if isinstance(value, list) else value for name, value in facts.items()}
    for item in (item for value in facts.values() for item in objects(value)):
        for name, value in item.items():
            if isinstance(value, list) and name not in facts:
                counted[name] = counted.get(name, 0) + len(value)
    return counted


def _preview(format_name: str, record: Record) -> dict[str, Any]:
    preview = {"ordinal": record["ordinal"], "location": record.get("location")}
    if format_name == "qlog":
        preview["event"] = _event(record)
    else:
        line = headline_of(format_name, record)
        preview["http"] = line._asdict() if line.method or line.url or line.status else None
    sidecars = objects(record["binary_fields"])
    preview["binary_fields"] = [{name: sidecar.get(name) for name in _BYTE_DESCRIPTOR} for sidecar in sidecars]
    if isinstance(facts := record.get("protobuf"), dict):
        preview["protobuf"] = {name: len(rows) for name, rows in facts.items() if isinstance(rows, list)}
    return preview | {"redactions": len(objects(record.get("redactions"))), "limitations": limitations_of([record])}


def _event(record: Record) -> dict[str, Any]:
    name, time = (member(record["reported"], each) for each in ("name", "time"))
    spellings = (each.get("literal") for each in objects(record["numeric_literals"]) if each.get("pointer") == "/time")
    return {"name": name, "time": time, "time_literal": next(spellings, None)}
