"""The two qlog layouts that are read, and the refusal of every other by its name."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from soundstage._captures.problems import OPERATION, malformed
from soundstage._captures.records import member
from soundstage.errors import SoundstageError

Path = tuple[str, ...]

_CONTAINED = "urn:ietf:params:qlog:file:contained"
_QUIC_EVENTS = "urn:ietf:params:qlog:events:quic"
_AIOQUIC_EVENTS = f"{_QUIC_EVENTS}-13"


@dataclass(frozen=True)
class Profile:
    """Where one generation of aioquic's logger (aioquic/quic/logger.py) puts what is interpreted."""

    name: str
    directions: dict[str, str]
    packet_lost: str
    stream_length: Path
    lost_number: Path
    lost_type: Path
    odcid: str


JSON_0_3 = Profile(
    name="aioquic-1.5.0-json-0.3",
    directions={"transport:packet_sent": "sent", "transport:packet_received": "received"},
    packet_lost="recovery:packet_lost",
    stream_length=("length",),
    lost_number=("packet_number",),
    lost_type=("type",),
    odcid="ODCID",
)
CONTAINED = Profile(
    name="aioquic-1.8.0-json-contained",
    directions={"quic:packet_sent": "sent", "quic:packet_received": "received"},
    packet_lost="quic:packet_lost",
    stream_length=("raw", "length"),
    lost_number=("header", "packet_number"),
    lost_type=("header", "packet_type"),
    odcid="group_id",
)


def choose_profile(header: dict[str, Any], where: str) -> Profile:
    """`header` holds the file's top-level members, as far as they have been read."""
    expected = {
        "qlog_version": "0.3",
        "qlog_format": "JSON",
        "serialization_format": "application/qlog+json",
        "file_schema": _CONTAINED,
    }
    for name, value in expected.items():
        if header.get(name, value) != value:
            raise unsupported(where, f"has {name} {_quoted(header[name])}")
    if "qlog_version" in header:
        return JSON_0_3
    if "file_schema" in header:
        return CONTAINED
    raise malformed(f"{where} is not a qlog file: it has neither qlog_version nor file_schema.")


def require_known_events(trace: dict[str, Any], where: str) -> None:
    """Drafts disagree on what a frame's `raw.length` counts, so another draft would give wrong byte totals."""
    schemas = trace.get("event_schemas")
    if not isinstance(schemas, list) or member(trace, "vantage_point", "name") == "aioquic":
        return
    for schema in schemas:
        if isinstance(schema, str) and schema.startswith(_QUIC_EVENTS) and schema != _AIOQUIC_EVENTS:
            raise unsupported(where, f"has a file_schema with the event schema {_quoted(schema)}")


def unsupported(where: str, what: str) -> SoundstageError:
    return SoundstageError(
        f"{where} {what}, which is not supported.",
        "Give a qlog file as aioquic writes it: one JSON object, of version 0.3 or with quic-13 events.",
        "unsupported_target",
        {"operation": OPERATION},
    )


def _quoted(value: object) -> str:
    # Quoted whole or not at all, so that a declared sensitive value in it is still recognised.
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else "with an unknown value"
