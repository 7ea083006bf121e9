"""The typed facet's traces: byte ranges for each stream and direction, and the losses that an endpoint declared.

Integers leave as decimal strings, since QUIC's run to 62 bits and a JSON reader may keep only 53.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from soundstage._captures.qlog.events import Loss, Reading, StreamFrame
from soundstage._captures.sensitive import Sensitive

Fact = dict[str, Any]
_Cited = list[tuple[int, StreamFrame]]
# RFC 9000, section 12.3.
_NUMBER_SPACES = {"initial": "initial", "handshake": "handshake", "0RTT": "application", "1RTT": "application"}


class TraceFacts:
    """Takes one trace's events in order. A fact that would spell a sensitive value is left out, and says so."""

    def __init__(self, sensitive: Sensitive) -> None:
        self._hides = sensitive.in_text
        self._event_count = 0
        self._streams: dict[tuple[int, str], _Cited] = {}
        self._losses: list[Fact] = []
        self._incomplete: set[int] = set()

    def add(self, ordinal: int, reading: Reading) -> None:
        self._event_count += 1
        if not reading.whole:
            self._incomplete.add(ordinal)
        if reading.loss:
            self._losses.append(self._loss(ordinal, reading.loss))
        for frame in reading.frames:
            if any(self._hides(str(number)) for number in (frame.stream_id, frame.offset, frame.length)):
                self._incomplete.add(ordinal)
            else:
                self._streams.setdefault((frame.stream_id, frame.direction), []).append((ordinal, frame))

    def finish(self) -> Fact:
        streams = []
        for cited in self._streams.values():
            stream = _stream(cited)
            if any(map(self._hides, _derived_numbers(stream))):
                self._incomplete.update(ordinal for ordinal, _ in cited)
            else:
                streams.append(stream)
        return {
            "event_count": self._event_count,
            "incomplete_fact_records": sorted(self._incomplete),
            "loss_declarations": self._losses,
            "streams": streams,
        }

    def _loss(self, ordinal: int, loss: Loss) -> Fact:
        number = {"state": "reported", "value": str(loss.packet_number)}
        if loss.packet_number is None or self._hides(number["value"]):
            number = {"state": "unknown", "reason": "omitted-null-or-redacted"}
        if number["state"] == "unknown" or loss.packet_type is None:
            self._incomplete.add(ordinal)
        return {
            "record_ordinal": ordinal,
            "confidence": "observed",
            "packet_number": number,
            "packet_type": loss.packet_type,
            "packet_number_space": _NUMBER_SPACES.get(loss.packet_type or ""),
        }


def _stream(cited: _Cited) -> Fact:
    frames = [frame for _, frame in cited]
    ranges = _union((frame.offset, frame.offset + frame.length) for frame in frames if frame.length)
    unique, total = sum(end - start for start, end in ranges), sum(frame.length for frame in frames)
    return {
        "stream_id": str(frames[0].stream_id),
        "direction": frames[0].direction,
        "confidence": "derived",
        "scope": "observed-stream-frame-ranges",
        "contributions": [_contribution(ordinal, frame) for ordinal, frame in cited],
        "covered_ranges": [{"start": str(start), "end": str(end)} for start, end in ranges],
        "unique_bytes": str(unique),
        "frame_length_sum": str(total),
        "repeated_bytes": str(total - unique),
        "reported_final_sizes": [str(size) for size in sorted({f.offset + f.length for f in frames if f.fin})],
    }


def _contribution(ordinal: int, frame: StreamFrame) -> Fact:
    return {
        "record_ordinal": ordinal,
        "frame_index": frame.frame_index,
        "offset": str(frame.offset),
        "length": str(frame.length),
        "fin": frame.fin,
    }


def _union(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Half-open spans, merged where they overlap or touch."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _derived_numbers(stream: Fact) -> Iterator[str]:
    yield from (stream[name] for name in ("unique_bytes", "frame_length_sum", "repeated_bytes"))
    yield from (span["end"] for span in stream["covered_ranges"])
    yield from stream["reported_final_sizes"]
