"""The `protobuf` view: the bodies, frames and fields that an inspection decoded, filtered and paged.

Only the rows of the page are built. It adds no free text, as the parent may have sensitive values.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from soundstage._captures.exchanges import capture_records
from soundstage._captures.records import Record, objects
from soundstage._evidence.envelope import Evidence
from soundstage._inspector.kinds import OPERATION
from soundstage._inspector.paging import page
from soundstage._inspector.parents import limitations_of
from soundstage._inspector.validation import issue, refusal

Fact = dict[str, Any]

_FIELD_FILTERS = {
    "field_numbers": "number",
    "field_ids": "field_id",
    "frame_indices": "frame_index",
    "schema_names": "schema_name",
}
_IDENTITY = ("index", "frame_index", "field_id", "parent_field_id")
_DEFAULT_COLUMNS = (
    *("parent_index", "number", "wire_type", "offset", "bytes", "payload_offset", "payload_bytes", "value"),
    *("interpretations", "schema_name", "schema_type", "schema_status", "schema_error"),
)
# These may be as large as the body, so they are given only on request.
COLUMNS = (*_IDENTITY, *_DEFAULT_COLUMNS, "text", "schema_value", "schema_enum_values")


def view(evidence: Evidence, request: dict[str, Any]) -> dict[str, Any]:
    format_name, records = capture_records(evidence)
    parent = evidence["normalized_result"]
    _require_fit(parent, request)
    if "record_ordinals" in request:
        wanted = set(request["record_ordinals"])
        records = [record for record in records if record["ordinal"] in wanted]
    shown, coverage = page(list(_matches(records, request)), request)
    return {
        "format": format_name,
        "total_records": parent["total_records"],
        "retained_records": len(parent["records"]),
        "protobuf_coverage": parent["protobuf_coverage"],
        "items": [_item(request, *match) for match in shown],
        "coverage": coverage,
        "limitations": limitations_of([*records, *(body for record in records for body in _bodies(record))]),
    }


def counts(records: list[Record]) -> dict[str, int]:
    """What a preview or a summary says of the records' protobuf."""
    bodies = [body for record in records for body in _bodies(record)]
    return {"bodies": len(bodies)} | {
        name: sum(_length(body, name) for body in bodies) for name in ("frames", "fields")
    }


def _require_fit(parent: Fact, request: dict[str, Any]) -> None:
    if "protobuf_coverage" not in parent:
        problem = issue(["view", "kind"], "invalid_value", "is protobuf, and the source has no decoded bodies")
        raise refusal(OPERATION, [problem], "Inspect a HAR, mitmproxy or SAZ capture with --record for each record.")
    given = [name for name in (*_FIELD_FILTERS, "fields") if name in request and request["collection"] != "fields"]
    issues = [issue(["view", name], "invalid_value", "applies only to the fields collection") for name in given]
    issues += [
        issue(["view", "fields", index], "invalid_value", f"must be one of {', '.join(COLUMNS)}", expected=[*COLUMNS])
        for index, name in enumerate(request.get("fields", ()))
        if name not in COLUMNS
    ]
    if issues:
        raise refusal(OPERATION, issues)


def _matches(records: list[Record], request: dict[str, Any]) -> Iterator[tuple[int, Fact, Fact]]:
    """Each row that passes the filters, after its record's ordinal and its body."""
    collection = request["collection"]
    filters = [(column, set(request[name])) for name, column in _FIELD_FILTERS.items() if name in request]
    for record in records:
        for body in _bodies(record):
            rows = [body] if collection == "bodies" else objects(body.get(collection))
            for column, allowed in filters:
                rows = [row for row in rows if isinstance(row.get(column), int | str) and row[column] in allowed]
            yield from ((record["ordinal"], body, row) for row in rows)


def _item(request: dict[str, Any], ordinal: int, body: Fact, row: Fact) -> Fact:
    if request["collection"] == "bodies":
        described = {name: value for name, value in body.items() if name not in ("frames", "fields")}
        sizes = {"frame_count": _length(body, "frames"), "field_count": _length(body, "fields")}
        return {"record_ordinal": ordinal, **described, **sizes}
    if request["collection"] == "fields":
        row = {name: row[name] for name in (*_IDENTITY, *request.get("fields", _DEFAULT_COLUMNS)) if name in row}
    source = {name: body.get(name) for name in ("pointer", "body_sha256", "offset_basis")}
    return {"record_ordinal": ordinal, **source, "body_status": body.get("status"), **row}


def _bodies(record: Record) -> list[Fact]:
    return objects(record.get("protobuf"))


def _length(body: Fact, name: str) -> int:
    return len(rows) if isinstance(rows := body.get(name), list) else 0
