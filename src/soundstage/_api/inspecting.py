"""`soundstage.inspect`."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from soundstage._captures.inspection import Sink, inspect_capture
from soundstage._captures.options import Options
from soundstage._captures.problems import invalid_input
from soundstage._captures.records import Record
from soundstage._captures.sensitive import Sensitive
from soundstage._captures.spool import Spooled, spool_capture
from soundstage._captures.stable import require_path
from soundstage._evidence.envelope import Evidence, evidence_bytes
from soundstage._files import require_replaceable, write_whole

_Path = str | os.PathLike[str]
# What an inspection wrote can be made again. A scenario's Evidence and a bundle's are recordings, and start otherwise.
_INSPECTED = re.compile(rb'(?s)\{"analysis_profile":.*?"normalized_result":\{"artifact":\{[^{]*\},"container":')


def inspect(
    capture: _Path,
    format: str | None = None,
    *,
    records: Sequence[int] | None = None,
    detail: Literal["complete", "summary"] = "complete",
    sensitive_values: Sequence[str] = (),
    strict: bool = False,
    protobuf: Mapping[str, Any] | None = None,
    timeout_ms: int | None = None,
    evidence_output: _Path | None = None,
    force: bool = False,
) -> Evidence:
    """Read a HAR, mitmproxy, SAZ or qlog file into Evidence, without its transport credentials.

    format            "har", "mitmproxy", "saz" or "qlog"; found from the content when omitted
    records           the ordinals to keep, in this order; their protobuf and gRPC bodies are decoded too
    detail            "summary" gives only identity and counts, in little memory whatever the size of the file
    sensitive_values  literals to exclude: each field that holds one becomes null
    strict            refuse a HAR that breaks the 1.2 schema, instead of noting it
    protobuf          {"schema": {"descriptor_set_path", "message_type"}, "body_pointers", "framing"}, each optional
    evidence_output   a file to write the complete Evidence to, which only this user can read
    force             write it even over a recording, or a file of another kind
    """
    options = Options(format, records, sensitive_values, strict, timeout_ms, protobuf)
    with Sensitive(sensitive_values).errors_cleaned():
        check_output(capture, evidence_output, force=force)
    if detail == "summary":
        return summarize(capture, options, evidence_output)
    if detail != "complete":
        raise invalid_input(["detail"], "invalid_value", 'The detail must be "complete" or "summary".', "Choose one.")
    evidence = inspect_capture(capture, options)
    if evidence_output is not None:
        _save(evidence_output, evidence_bytes(evidence), options)
    return evidence


@contextlib.contextmanager
def inspecting(capture: _Path, options: Options, output: _Path | None, watch: Sink | None = None) -> Iterator[Spooled]:
    """An inspection that holds one record at a time, saved to `output` if there is one."""
    with spool_capture(capture, options, watch) as spooled:
        if output is not None:
            _save(output, spooled.pieces(), options)
        yield spooled


def summarize(capture: _Path, options: Options, output: _Path | None) -> Evidence:
    """The `summary` view. It only counts, so it is given an outline of each record in place of the record."""
    from soundstage._inspector.registry import project

    outlines: list[Record] = []
    with inspecting(capture, options, output, lambda _, record: outlines.append(_outline(record))) as spooled:
        head = spooled.head
    return project(head | {"normalized_result": head["normalized_result"] | {"records": outlines}}, {"kind": "summary"})


def _outline(record: Record) -> Record:
    if "protobuf" in record:
        return record
    counts = len(record["binary_fields"]), len(record["redactions"]), bool(record["limitations"])
    return _blank(*counts) | {"ordinal": record["ordinal"]}


@functools.lru_cache(maxsize=1024)
def _blank(sidecars: int, redactions: int, noted: bool) -> Record:
    return {
        "reported": None,
        "binary_fields": [{}] * sidecars,
        "numeric_literals": [],
        "redactions": [{}] * redactions,
        "limitations": ["noted"] * noted,
    }


def check_output(capture: _Path, output: _Path | None, *, force: bool) -> None:
    if output is None:
        return
    require_path(os.fspath(output))
    with contextlib.suppress(OSError, ValueError):
        if os.path.samefile(capture, output):
            message = "The Evidence would be written over the capture itself."
            raise invalid_input(["evidence_output"], "invalid_value", message, "Name another file.")
    if not os.path.isdir(output):
        require_replaceable(Path(output), force=force, own=_INSPECTED)


def _save(output: _Path, content: bytes | Iterable[bytes], options: Options) -> None:
    with Sensitive(options.sensitive_values).errors_cleaned():
        write_whole(Path(output), content, private=True)
