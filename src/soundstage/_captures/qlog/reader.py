"""Reading a qlog file an event at a time. Every event is checked and counted in the facet, selected or not."""

from __future__ import annotations

import hashlib
from typing import Any

from soundstage._captures.detect import Content
from soundstage._captures.jsonstream import JsonStream
from soundstage._captures.pointers import child
from soundstage._captures.problems import malformed
from soundstage._captures.qlog import profiles
from soundstage._captures.qlog.events import BadEvent, Reading, read_event, require_shape
from soundstage._captures.qlog.facts import Fact, TraceFacts
from soundstage._captures.qlog.redaction import redact_event
from soundstage._captures.records import Decoded, Emit, Record, member, new_container, new_record
from soundstage._captures.sensitive import Sensitive
from soundstage._evidence.canonical import canonical_bytes
from soundstage._evidence.envelope import PROVIDER
from soundstage._limits import exceeded, limit
from soundstage.errors import SoundstageError

_RECORD_SEPARATOR = "\x1e"
_FACT_BYTES = 1024  # A frame, with its contribution and its range, in CPython.
_SCOPE = "all-recorded-events-before-selection"
_CLOCK = {
    "unit": "milliseconds",
    "domain": "unix-epoch",
    "basis": "selected-aioquic-profile-not-producer-authentication",
}
_LIMITATIONS = [
    "Times are taken as aioquic's, Unix-epoch milliseconds. Their digits show neither precision nor order.",
    "Stream totals come from logged offsets and lengths. Overlap does not prove retransmission or equal contents.",
    "A loss declaration is what one endpoint concluded, and does not prove that the network lost the packet.",
    "qlog holds no HTTP bodies, and nothing here shows that the log is complete.",
]
_OTHER_CLOCK = "A trace declares a time format other than aioquic's, so its times may not count from the Unix epoch."


def read_qlog(content: Content, emit: Emit, sensitive: Sensitive | None = None) -> Decoded:
    """Emit each event as a record; the result carries the `qlog` facet and the analysis profile.

    The facet is drawn from what is left after `sensitive` is excluded, so that is needed here and not only later.
    """
    return _Reader(content, emit, sensitive or Sensitive()).read()


class _Reader:
    def __init__(self, content: Content, emit: Emit, sensitive: Sensitive) -> None:
        self._where, self._emit, self._sensitive = content.where, emit, sensitive
        self._profile = _find_profile(JsonStream(content.open(), content.where), content.where)
        self._stream = JsonStream(content.open(), content.where)
        self._container = new_container({})
        self._traces: list[Fact] = []
        self._ordinal = 0
        self._room = limit("retained_bytes")

    def read(self) -> Decoded:
        root = self._container["reported"]
        for name in self._stream.members():
            root[name] = self._read_traces() if name == "traces" else self._metadata(child("", name))
        if self._stream.peek() == "{":
            raise profiles.unsupported(self._where, "is qlog as JSON Lines (JSONL)")
        self._stream.finish()
        self._check_header(root)
        limitations = [*_LIMITATIONS, *([_OTHER_CLOCK] if any(map(_has_other_clock, root["traces"])) else [])]
        if self._sensitive:
            self._sensitive.exclude(self._container)
        return Decoded(self._container, limitations, {"qlog": self._facet()}, self._analysis_profile())

    def _check_header(self, root: dict[str, Any]) -> None:
        # Members that follow the traces were not seen when the profile was chosen.
        if profiles.choose_profile(root, self._where) is not self._profile:
            raise malformed(f"{self._where} names two layouts, by qlog_version and by file_schema.")
        if "traces" not in root and "trace" in root:
            raise profiles.unsupported(self._where, 'has the single "trace" of JSON-SEQ or JSONL qlog')
        if "traces" not in root:
            raise self._invalid("/traces", "is missing")

    def _metadata(self, pointer: str) -> Any:
        value = self._stream.value(self._container["numeric_literals"], pointer)
        self._charge(_FACT_BYTES + self._stream.length)
        return value

    def _read_traces(self) -> list[dict[str, Any]]:
        self._require("[", "/traces", "an array")
        return [self._read_trace(f"/traces/{index}") for index in self._stream.items()]

    def _read_trace(self, pointer: str) -> dict[str, Any]:
        self._require("{", pointer, "an object")
        self._charge(_FACT_BYTES)
        trace: dict[str, Any] = {}
        for name in self._stream.members():
            if name == "events":
                self._read_events(f"{pointer}/events")
            trace[name] = None if name == "events" else self._metadata(child(pointer, name))
        if self._profile is profiles.CONTAINED:
            profiles.require_known_events(trace, self._where)
        if "events" not in trace:
            raise self._invalid(f"{pointer}/events", "is missing")
        return trace

    def _read_events(self, pointer: str) -> None:
        self._require("[", pointer, "an array")
        facts = TraceFacts(self._sensitive)
        for index in self._stream.items():
            self._read_event(f"{pointer}/{index}", facts)
        self._traces.append(facts.finish())

    def _read_event(self, pointer: str, facts: TraceFacts) -> None:
        if self._stream.peek() == "[":
            raise profiles.unsupported(self._where, "has the columnar layout, whose events are arrays")
        self._require("{", pointer, "an object")
        record = new_record(self._ordinal, {"kind": "json-pointer", "pointer": pointer}, None)
        record["reported"] = self._stream.value(record["numeric_literals"])
        try:
            reading = self._interpret(record)
        except BadEvent as fault:
            raise self._invalid(pointer + fault.pointer, fault.why) from None
        self._charge(_FACT_BYTES * (len(reading.frames) + bool(reading.loss)))
        facts.add(self._ordinal, reading)
        self._ordinal += 1
        self._emit(record, self._stream.length)

    def _interpret(self, record: Record) -> Reading:
        """Check the event as it was written, then read what may be shown of it."""
        require_shape(record)
        written = read_event(record, self._profile)
        redact_event(record, self._sensitive)
        if not self._sensitive:
            return written
        self._sensitive.exclude(record)
        shown = read_event(record, self._profile)
        return shown if shown == written else shown._replace(whole=False)

    def _facet(self) -> Fact:
        return {
            "profile": self._profile.name,
            "scope": _SCOPE,
            "body_bytes": "not-reported",
            "clock": dict(_CLOCK),
            "traces": [self._identity(index) | facts for index, facts in enumerate(self._traces)],
        }

    def _identity(self, index: int) -> Fact:
        shown = self._container["reported"].get("traces")
        trace = shown[index] if shown else None
        odcid, side = member(trace, "common_fields", self._profile.odcid), member(trace, "vantage_point", "type")
        location = {"kind": "json-pointer", "pointer": f"/traces/{index}"}
        if self._sensitive.in_text(location["pointer"]):
            location = {"kind": "unknown", "reason": "explicit-sensitive-value"}
        return {
            "trace_index": index,
            "location": location,
            "odcid": odcid if isinstance(odcid, str) else None,
            "vantage_point": side if side in ("client", "server") else None,
        }

    def _analysis_profile(self) -> Fact:
        parameters = {"profile": self._profile.name, "scope": _SCOPE, "clock": dict(_CLOCK)}
        profile = {"provider": dict(PROVIDER), "parameters": parameters}
        return profile | {"digest": hashlib.sha256(canonical_bytes(profile)).hexdigest()}

    def _charge(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise exceeded("retained_bytes", f"The memory needed for the facts of {self._where}")

    def _require(self, opening: str, pointer: str, kind: str) -> None:
        if self._stream.peek() != opening:
            # Text that is cut short or is not JSON should say so first.
            self._stream.value()
            raise self._invalid(pointer, f"is not {kind}")

    def _invalid(self, pointer: str, why: str) -> SoundstageError:
        return malformed(f"{self._where} is not valid qlog: {pointer} {why}.", pointer=pointer)


def _find_profile(stream: JsonStream, where: str) -> profiles.Profile:
    """Writers name the layout before the traces, so this seldom reads far. JSON does not promise it, though."""
    if stream.peek() == _RECORD_SEPARATOR:
        raise profiles.unsupported(where, "is qlog as JSON-SEQ (a JSON text sequence)")
    header: dict[str, Any] = {}
    for name in stream.members():
        if name != "traces":
            header[name] = stream.value()
        elif header.keys() & {"qlog_version", "file_schema"}:
            break
        else:
            _skip(stream, levels=3)
    return profiles.choose_profile(header, where)


def _skip(stream: JsonStream, levels: int) -> None:
    """Pass over a value without holding it whole; below `levels`, its parts are as small as an event."""
    opening = stream.peek()
    if levels and opening in ("{", "["):
        for _ in stream.members() if opening == "{" else stream.items():
            _skip(stream, levels - 1)
    else:
        stream.value()


def _has_other_clock(trace: dict[str, Any]) -> bool:
    return member(trace, "common_fields", "time_format") not in (None, "absolute", "relative_to_epoch")
