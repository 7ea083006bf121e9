"""Each view as tables for people. `--json` has what these leave out."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from soundstage._captures.exchanges import headline_of
from soundstage._captures.records import member
from soundstage._cli import output

Result = dict[str, Any]

_LONGEST_CELL = 2000  # A data: URL or a text field can run to megabytes.
_RIGHT = ("#", "CALLS", "SIZE", "TIME", "ENTITIES")
_ENVELOPE = (
    *("kind", "view", "coverage", "limitations", "unknowns", "artifact"),
    *("parent_operation", "parent_digest", "view_digest"),
)
_PROTOBUF_COLUMNS = {
    "bodies": ("record_ordinal", "pointer", "framing", "status", "decoded_bytes", "frame_count", "field_count"),
    "frames": ("record_ordinal", "pointer", "index", "kind", "offset", "bytes", "compressed", "status"),
    "fields": ("record_ordinal", "pointer", "frame_index", "field_id", "parent_field_id"),
}
_FIELD_COLUMNS = ("number", "wire_type", "payload_bytes", "value", "schema_name")


def print_view(result: Result) -> None:
    _PRINTERS[result["kind"]](result)
    if result["view"].get("template_rules") == []:
        output.print_line("No template rules were applied; --build-rules applies those of `build`.")
    coverage = result["coverage"]
    if coverage.get("status") == "page":
        first, more = result["view"]["offset"], coverage["next_offset"]
        shown = f"Rows {first + 1:,} to {first + coverage['examined']:,}" if coverage["examined"] else "No rows"
        output.print_line(f"{shown} of {coverage['total']:,}." + (f" Next: --offset {more}" if more else ""))


def _summary(result: Result) -> None:
    facts = {name: value for name, value in result.items() if name not in (*_ENVELOPE, "steps", "decoder")}
    if "steps" in result:
        _table_of(result["steps"])
    _table(("FACT", "VALUE"), _flattened(facts))


def _capture(result: Result) -> None:
    if result["view"]["detail"] == "complete":
        rows = [(record["ordinal"], *_headline(result["format"], record)) for record in result["records"]]
    else:
        rows = [(row["ordinal"], *(row.get("event") or row["http"] or {}).values()) for row in result["records"]]
    if result["format"] == "qlog":
        _table(("#", "EVENT", "TIME"), [row[:3] for row in rows])
    else:
        _table(("#", "METHOD", "STATUS", "URL", "TYPE", "SIZE", "TIME"), [_http_row(*row) for row in rows])
    if result["view"]["detail"] == "complete":
        output.print_line("--json prints these records whole.")


def _headline(format_name: str, record: Result) -> Sequence[object]:
    if format_name == "qlog":
        return [member(record["reported"], name) for name in ("name", "time")]
    return headline_of(format_name, record)


def _http_row(ordinal: object, *line: Any) -> Sequence[object]:
    method, url, status, media_type, size, milliseconds = line or (None,) * 6
    time = None if milliseconds is None else f"{milliseconds:,.0f} ms"
    return ordinal, method, status, url, media_type, output.human_size(size), time


def _surface(result: Result) -> None:
    with_queries = result["view"].get("include_query_parameter_names", False)
    columns = ("METHOD", "PATH", "CALLS", "STATUS", "TYPE", *["QUERY"] * with_queries)
    for origin in dict.fromkeys(group["origin"] for group in result["groups"]):
        output.print_line(origin)
        _table(columns, [_group_row(group)[: len(columns)] for group in result["groups"] if group["origin"] == origin])
    _count_reasons("Records left out", result["excluded_records"])


def _group_row(group: Result) -> Sequence[object]:
    names = [each["name"] for each in group.get("query_parameter_names", ())]
    calls = len(group["record_ordinals"])
    return group["method"], group["path_template"], calls, group["statuses"], group["content_types"], names


def _manifest(result: Result) -> None:
    rows = [
        (tool["name"], tool["method"], tool["path_template"], len(tool["record_ordinals"]), tool["statuses"])
        for tool in result["tools"]
    ]
    _table(("TOOL", "METHOD", "PATH", "CALLS", "STATUS"), rows)
    origins = ", ".join(result.get("origins", [result["origin"]]))
    output.print_line(f"{result['name']} at {origins}. Tools: {len(rows):,}. Records: {len(result['records']):,}.")
    _count_reasons("Routes left out", result["excluded"])


def _state(result: Result) -> None:
    entities = Counter(entity["type"] for entity in result["entities"])
    types = [(each["name"], each["collection_template"], each["id_field"]) for each in result["types"]]
    _table(("TYPE", "COLLECTION", "ID", "ENTITIES"), [(*row, entities[row[0]]) for row in types])
    _table(("READ", "SHAPE", "REASON"), [(each["tool"], each["shape"], each.get("reason")) for each in result["views"]])
    writes = [(each["tool"], each["effect"], each["served"], each.get("reason")) for each in result["writes"]]
    _table(("WRITE", "EFFECT", "SERVED", "REASON"), writes)


def _coverage(result: Result) -> None:
    reads, writes = result["reads"], result["writes"]
    _table(("SERVED WRITE", "EFFECT"), [(each["tool"], each["effect"]) for each in writes["served"]])
    _table(("WITHHELD WRITE", "REASON"), [(each["tool"], each["reason"]) for each in writes["withheld"]])
    for reason, hint in dict.fromkeys((each["reason"], each["hint"]) for each in writes["withheld"]):
        output.print_line(f"{reason}: {hint}")
    output.print_line(f"Reads: {reads['state']} answered from the state, {reads['recorded']} replayed.")
    output.print_line(f"Writes: {len(writes['served'])} served, {len(writes['withheld'])} withheld.")


def _qlog(result: Result) -> None:
    columns = [name for name in _names_in(result["items"]) if name not in ("confidence", "scope")]
    _table_of(result["items"], columns)


def _protobuf(result: Result) -> None:
    request = result["view"]
    chosen = request.get("fields", _FIELD_COLUMNS) if request["collection"] == "fields" else ()
    _table_of(result["items"], list(dict.fromkeys([*_PROTOBUF_COLUMNS[request["collection"]], *chosen])))


def _count_reasons(label: str, rows: Sequence[Result]) -> None:
    if reasons := Counter(row["reason"] for row in rows):
        output.print_line(f"{label}: {', '.join(f'{count:,} {reason}' for reason, count in reasons.most_common())}.")


def _table_of(items: Sequence[Result], names: Sequence[str] = ()) -> None:
    names = names or _names_in(items)
    columns = [name.replace("record_ordinal", "#").replace("_", " ").upper() for name in names]
    _table(columns, [[member(item, name) for name in names] for item in items])


def _names_in(items: Sequence[Result]) -> list[str]:
    return list(dict.fromkeys(name for item in items if isinstance(item, dict) for name in item))


def _flattened(facts: Result, prefix: str = "") -> Iterable[Sequence[object]]:
    for name, value in facts.items():
        label = prefix + name.replace("_", " ")
        yield from _flattened(value, f"{label} ") if isinstance(value, dict) else [(label, value)]


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    if cells := [[_cell(value) for value in row] for row in rows]:
        output.print_table(columns, cells, right=_RIGHT)
        output.print_line()


def _cell(value: object) -> str | None:
    if value is None or value == []:
        return None
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else str(value)
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}..."


_PRINTERS: dict[str, Callable[[Result], None]] = {
    "summary": _summary,
    "capture": _capture,
    "api-surface": _surface,
    "environment-manifest": _manifest,
    "environment-state": _state,
    "environment-coverage": _coverage,
    "qlog": _qlog,
    "protobuf": _protobuf,
}
