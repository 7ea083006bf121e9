"""`soundstage inspect`: a capture as Evidence, or as a table of its records."""

from __future__ import annotations

import argparse
import contextlib
import os
from collections import Counter
from collections.abc import Callable
from typing import Any

from soundstage._api.inspecting import check_output, inspecting, summarize
from soundstage._captures.detect import FORMATS
from soundstage._captures.exchanges import headline_of
from soundstage._captures.options import Options
from soundstage._captures.records import Record, member
from soundstage._captures.sensitive import Sensitive
from soundstage._cli import output
from soundstage._cli.destination import add_force
from soundstage._evidence.envelope import Evidence, evidence_bytes
from soundstage._wording import counted
from soundstage.errors import SoundstageError

_HTTP_COLUMNS = ("#", "METHOD", "STATUS", "URL", "TYPE", "SIZE", "TIME")
_EVENT_COLUMNS = ("#", "TIME", "EVENT")
_MOST_NOTES = 20
_MOST_ORDINALS = 5
# A data: URL can run to megabytes.
_LONGEST_URL = 2000


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("capture", metavar="CAPTURE", help="a HAR, mitmproxy, SAZ or qlog file")
    add("capture_format", nargs="?", metavar="FORMAT", type=str.lower, help=f"{', '.join(FORMATS)} (default: detect)")
    add("--record", action="append", type=int, metavar="N", help="keep only this record, counting from 0; repeatable")
    add("--detail", choices=("complete", "summary"), default="complete", help="summary gives only identity and counts")
    add("--sensitive-value", action="append", metavar="TEXT", help="exclude every field that holds TEXT; repeatable")
    add("--strict", action="store_true", help="refuse a HAR that breaks the 1.2 schema")
    add("-o", "--evidence-output", "--evidence_output", metavar="FILE", help="also write the complete Evidence here")
    add_force(parser)
    add("--capture-timeout-ms", "--capture_timeout_ms", type=int, metavar="MS", help="default: 30 s, and 2 s per MB")
    add = parser.add_argument_group("protobuf and gRPC bodies of the records selected with --record").add_argument
    add("--protobuf-schema", metavar="FILE", help="a compiled FileDescriptorSet, with its imports")
    add("--protobuf-message", metavar="NAME", help="the full name of the message type in that schema")
    add("--protobuf-body-pointer", action="append", metavar="POINTER", help="decode only this body; repeatable")
    add("--protobuf-framing", choices=("raw", "grpc", "grpc-web", "grpc-web-text"), help="default: by content type")


def run(arguments: argparse.Namespace) -> int:
    with Sensitive(_options(arguments).sensitive_values).errors_cleaned():
        check_output(arguments.capture, arguments.evidence_output, force=arguments.force)
    if arguments.json and arguments.detail == "summary":
        with output.progress("Reading") as advance:
            summary = summarize(arguments.capture, _options(arguments, advance), arguments.evidence_output)
        output.print_bytes(evidence_bytes(summary))
        return 0
    listing = _Listing(with_rows=arguments.detail == "complete")
    watch = None if arguments.json else listing.add
    with contextlib.ExitStack() as kept:
        with output.progress("Reading") as advance:
            options = _options(arguments, advance)
            spooled = kept.enter_context(inspecting(arguments.capture, options, arguments.evidence_output, watch))
        if arguments.json:
            output.print_bytes(spooled.pieces())
        else:
            listing.show(spooled.head)
    return 0


def _options(arguments: argparse.Namespace, advance: Callable[[int, int], None] | None = None) -> Options:
    return Options(
        format=arguments.capture_format,
        records=arguments.record,
        sensitive_values=arguments.sensitive_value or (),
        strict=arguments.strict,
        timeout_ms=arguments.capture_timeout_ms,
        protobuf=_protobuf(arguments) or None,
        progress=advance,
    )


def _protobuf(arguments: argparse.Namespace) -> dict[str, Any]:
    schema, message = arguments.protobuf_schema, arguments.protobuf_message
    if (schema is None) != (message is None):
        raise SoundstageError("--protobuf-schema and --protobuf-message go together.", "Give both, or neither.")
    chosen = {
        "schema": None if schema is None else {"descriptor_set_path": os.path.abspath(schema), "message_type": message},
        "body_pointers": arguments.protobuf_body_pointer,
        "framing": arguments.protobuf_framing,
    }
    return {name: value for name, value in chosen.items() if value is not None}


class _Listing:
    """What people see. It keeps a row of each record, and not the record."""

    def __init__(self, with_rows: bool) -> None:
        self._with_rows = with_rows
        self._rows: list[tuple[object, ...]] = []
        self._notes: dict[str, list[int]] = {}
        self._removed: Counter[str] = Counter()
        self._field_counts: list[int] = []
        self._selected = 0

    def add(self, format_name: str, record: Record) -> None:
        self._selected += 1
        self._removed.update(each["reason"] for each in record["redactions"])
        self._field_counts += [len(body["fields"]) for body in record.get("protobuf", ())]
        for note in record["limitations"]:
            self._notes.setdefault(note, []).append(record["ordinal"])
        if self._with_rows:
            self._rows.append(_event_row(record) if format_name == "qlog" else _http_row(format_name, record))

    def show(self, evidence: Evidence) -> None:
        result = evidence["normalized_result"]
        if self._rows:
            columns = _EVENT_COLUMNS if result["format"] == "qlog" else _HTTP_COLUMNS
            output.print_table(columns, self._rows, right=("#", "SIZE", "TIME"))
            output.print_line()
        total, size = result["total_records"], output.human_size(result["artifact"]["bytes"])
        shown = "" if self._selected == total else f"{self._selected:,} of "
        output.print_line(f"{shown}{counted(total, 'record')} in {FORMATS[result['format']]} of {size}.")
        if credentials := self._removed["transport-credential"]:
            output.print_line(f"Removed {counted(credentials, 'transport credential')}.")
        if evidence["parameters"]["sensitive_value_count"]:
            output.print_line(f"Excluded {counted(self._removed['explicit-sensitive-value'], 'field')} as declared.")
        if self._field_counts:
            fields, status = counted(sum(self._field_counts), "protobuf field"), result["protobuf_coverage"]["status"]
            output.print_line(f"Decoded {fields} ({status}); the protobuf view lists them.")
        output.print_line(f"Evidence {evidence['evidence_id']}; --json prints it.")
        self._show_notes()

    def _show_notes(self) -> None:
        if self._notes:
            output.print_line()
            output.print_line("Notes")
        for note, ordinals in list(self._notes.items())[:_MOST_NOTES]:
            more = f" and {len(ordinals) - _MOST_ORDINALS:,} more" if len(ordinals) > _MOST_ORDINALS else ""
            output.print_line(f"  #{', '.join(map(str, ordinals[:_MOST_ORDINALS]))}{more}: {note}")
        if len(self._notes) > _MOST_NOTES:
            output.print_line(f"  {counted(len(self._notes) - _MOST_NOTES, 'other note')}; --json has them all.")


def _http_row(format_name: str, record: Record) -> tuple[object, ...]:
    line = headline_of(format_name, record)
    # A mitmproxy flow that is not HTTP shows its type: TCP, UDP or DNS.
    kind = member(record["reported"], "type") if format_name == "mitmproxy" else None
    method = line.method or (kind.upper() if isinstance(kind, str) else None)
    url = line.url if line.url is None or len(line.url) <= _LONGEST_URL else f"{line.url[:_LONGEST_URL]}..."
    time = None if line.milliseconds is None else f"{line.milliseconds:,.0f} ms"
    return record["ordinal"], method, line.status, url, line.media_type, output.human_size(line.size), time


def _event_row(record: Record) -> tuple[object, ...]:
    time = member(record["reported"], "time")
    return record["ordinal"], None if time is None else f"{time:.3f}", member(record["reported"], "name")
