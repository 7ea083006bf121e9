"""From Evidence, whatever format it was read from, to `Exchange`s."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from typing import Any, Protocol, cast

import msgspec

from soundstage._captures.exchange import Exchange
from soundstage._captures.messages import Headline, Skipped
from soundstage._captures.problems import OPERATION
from soundstage._captures.records import Record, member, objects
from soundstage._evidence.envelope import Evidence
from soundstage._limits import exceeded, limit
from soundstage.errors import SoundstageError

_PACKAGES = {"har": "har", "mitmproxy": "mitm", "saz": "saz"}
_RECORD_MEMBERS = {"ordinal": int, "reported": object, "binary_fields": list, "numeric_literals": list}


class _StoredCaller(msgspec.Struct):
    number: int
    records: list[int]
    name: str
    headers: dict[str, str] = {}


class _Format(Protocol):
    def headline(self, record: Record) -> Headline: ...
    def exchange(self, record: Record) -> Exchange | Skipped: ...


def exchanges_of(evidence: Evidence) -> list[Exchange]:
    """Every record that holds an HTTP request line, in the order of the Evidence."""
    return [each for each in read_exchanges(evidence) if isinstance(each, Exchange)]


def read_exchanges(evidence: Evidence) -> Iterator[Exchange | Skipped]:
    """The same, with the reason for each record that holds none."""
    if evidence.get("operation") == "capture_browser_scenario":
        from soundstage._captures.scenario import scenario_exchanges

        yield from scenario_exchanges(evidence)
        return
    name, records = capture_records(evidence)
    if name not in _PACKAGES:
        raise SoundstageError(
            "A qlog file records a connection's packets, and no HTTP exchanges.",
            "Use the qlog and capture views, or record the application as HAR.",
            "unsupported_target",
        )
    convert, room = _format(name).exchange, limit("retained_bytes")
    scrubbed = "callers" in evidence["normalized_result"]
    callers = {ordinal: each["number"] for each in stored_callers(evidence) for ordinal in each["records"]}
    for record in records:
        exchange = convert(record)
        if isinstance(exchange, Exchange):
            exchange = exchange.scrubbed_as(callers.get(exchange.ordinal, 0)) if scrubbed else exchange
            room -= len(exchange.request.body or b"") + len(exchange.response.body or b"")
            if room < 0:
                raise exceeded("retained_bytes", "The size of all decoded bodies")
        yield exchange


def stored_callers(evidence: Evidence) -> list[dict[str, Any]]:
    """Scrubbed Evidence lists its callers: the members of a `Caller`, its `number`, and the `records` that it made."""
    listed = objects(member(evidence, "normalized_result", "callers"))
    try:
        msgspec.convert(listed, list[_StoredCaller])
    except msgspec.ValidationError as error:
        raise _not_a_capture("its callers are malformed") from error
    return listed


def headline_of(format_name: str, record: Record) -> Headline:
    """A record's method, URL, status, type, size and time, without decoding its body. Empty for qlog."""
    return _format(format_name).headline(record) if format_name in _PACKAGES else Headline()


def capture_records(evidence: Evidence) -> tuple[str, list[Record]]:
    """The format and the records. An id shows that Evidence is unchanged, not that it was ever well formed."""
    result = evidence.get("normalized_result")
    name, records, total = (member(result, each) for each in ("format", "records", "total_records"))
    if evidence.get("operation") != OPERATION or name not in (*_PACKAGES, "qlog") or not isinstance(records, list):
        raise _not_a_capture("it is a summary, a view or another result, and holds no records")
    if not (isinstance(total, int) and all(_is_record(record, total) for record in records)):
        raise _not_a_capture("one of its records is malformed")
    if len({record["ordinal"] for record in records}) != len(records):
        raise _not_a_capture("two of its records have the same ordinal")
    return name, records


def _is_record(record: Any, total: int) -> bool:
    shaped = isinstance(record, dict) and _RECORD_MEMBERS.keys() <= record.keys()
    return (
        shaped
        and all(isinstance(record[name], kind) for name, kind in _RECORD_MEMBERS.items())
        and 0 <= record["ordinal"] < total
    )


def _format(name: str) -> _Format:
    return cast("_Format", importlib.import_module(f"soundstage._captures.{_PACKAGES[name]}.exchange"))


def _not_a_capture(why: str) -> SoundstageError:
    return SoundstageError(
        f"This Evidence is not that of a whole capture: {why}.",
        "Give the capture itself, or the output of `soundstage inspect CAPTURE --json`.",
    )
