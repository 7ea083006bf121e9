"""A capture file to Evidence.

A reader hands over records one by one, already rid of transport credentials. Every record is decoded, selected or
not, so that a selection cannot hide damage. Nothing is returned until the file is known to have stayed unchanged.
"""

from __future__ import annotations

import dataclasses
import hashlib
import os
import time
from collections.abc import Callable, Iterator
from typing import IO, Any

from soundstage._captures.collector import collector_paused
from soundstage._captures.detect import EVIDENCE, Content, detect
from soundstage._captures.har.redaction import loose_base64
from soundstage._captures.jsonstream import Read
from soundstage._captures.options import Options
from soundstage._captures.problems import OPERATION, PARTIAL_EVIDENCE, invalid_input, malformed
from soundstage._captures.protobuf.decode import Decoder
from soundstage._captures.records import Decoded, Emit, Record
from soundstage._captures.sensitive import Sensitive
from soundstage._captures.stable import require_path, stable_file
from soundstage._evidence.canonical import canonical_bytes
from soundstage._evidence.envelope import PROVIDER, Evidence, evidence_id, seal, unsealed
from soundstage._limits import exceeded, limit
from soundstage.errors import SoundstageError

# Takes each selected record, with the name of its format.
Sink = Callable[[str, Record], None]

_BASE_TIMEOUT_MS = 30_000
_RECORDS_PER_CHECK, _LARGE_RECORD = 32, 65_536
_BYTES_PER_MS = 500
# What a record costs in memory, measured on HAR: a few times its text, and something even when it is empty.
_COST_PER_BYTE, _COST_PER_RECORD, _COST_PER_SIDECAR = 4, 1000, 500
_HISTORICAL = "A capture shows what its producer recorded. It does not prove what ran, or who sent it."
_CREDENTIALS = (
    "Authorization and cookie values and URL userinfo are removed. Tokens in bodies, queries and other headers remain."
)


def inspect_capture(path: str | os.PathLike[str], options: Options) -> Evidence:
    evidence = read_capture(path, options)

    def pieces() -> Iterator[bytes]:
        for index, record in enumerate(evidence["normalized_result"]["records"]):
            piece = b"," * bool(index) + record_bytes(record, options)
            if options.hashed:
                options.hashed(piece)
            yield piece

    evidence["evidence_id"] = evidence_id(evidence, pieces())
    return evidence


def record_bytes(record: Record, options: Options) -> bytes:
    """The canonical JSON of a record that was just read with these options."""
    # Exclusion can take a sidecar from its number, and a selection adds the numbers in protobuf bodies.
    as_read = not options.sensitive_values and options.records is None
    return canonical_bytes(record, plain_floats=as_read and not record["numeric_literals"])


def read_capture(path: str | os.PathLike[str], options: Options, sink: Sink | None = None) -> Evidence:
    """Evidence with no id yet. With a `sink`, the records go there, in order, and the result lists none."""
    sensitive = Sensitive(options.sensitive_values)
    with sensitive.errors_cleaned(), collector_paused():
        require_path(os.fspath(path))
        return _Inspection(os.path.abspath(path), options, sensitive, sink).run()


class _Inspection:
    def __init__(self, path: str, options: Options, sensitive: Sensitive, sink: Sink | None) -> None:
        self._path, self._options, self._sensitive, self._sink = path, options, sensitive, sink
        self._wanted = None if options.records is None else set(options.records)
        self._protobuf = Decoder(options.protobuf, sensitive, self._check_clock, selecting=self._wanted is not None)
        self._kept: dict[int, Record] = {}
        self._room = limit("retained_bytes")
        self._format = ""
        self._started = time.monotonic()
        self._total = self._decoded_bytes = self._file_bytes = 0
        self._position: Callable[[], int] = int

    def run(self) -> Evidence:
        with stable_file(self._path) as file:
            digest = self._hash(file)
            where = "The capture" if self._sensitive.in_text(self._path) else self._path
            content = detect(file, where, self._options.format)
            self._format = content.format
            decoded = _decode(self._watched(content), self._take, self._options, self._sensitive)
        self._position = lambda: self._file_bytes
        records = self._selection()
        if self._wanted is not None and (failure := self._decode_protobuf(records, decoded)):
            partial = seal(self._envelope(digest, decoded, records))
            details = {**(failure.details or {}), PARTIAL_EVIDENCE: partial}
            raise SoundstageError(failure.message, failure.remedy, failure.code, details)
        if self._sink:
            for record in records:
                self._sink(self._format, record)
        return self._envelope(digest, decoded, [] if self._sink else records)

    def _decode_protobuf(self, records: list[Record], decoded: Decoded) -> SoundstageError | None:
        """A failure here spoils nothing that was read before it, so it is given back to go out with the Evidence."""
        if self._format == "qlog":
            if self._options.protobuf is None:
                return None
            raise invalid_input(
                ["protobuf"], "invalid_value", "qlog holds no bodies.", "Leave out the protobuf options."
            )
        try:
            self._protobuf.decode(self._format, records)
        except SoundstageError as failure:
            return failure
        finally:
            decoded.facets["protobuf_coverage"] = self._protobuf.coverage(len(records))
        return None

    def _hash(self, file: IO[bytes]) -> str:
        digest = hashlib.sha256()
        self._file_bytes = os.fstat(file.fileno()).st_size
        while file.tell() < self._file_bytes and (block := file.read(1 << 20)):
            digest.update(block)
            self._check_clock()
        self._position = file.tell
        return digest.hexdigest()

    def _watched(self, content: Content) -> Content:
        """The clock must also run while a reader passes over bytes that hold no record."""

        def start() -> Read:
            read = content.open()

            def read_in_time(size: int) -> bytes:
                self._check_clock()
                return read(size)

            return read_in_time

        return dataclasses.replace(content, open=start)

    def _take(self, record: Record, size: int) -> None:
        self._total += 1
        self._decoded_bytes += size
        if self._total % _RECORDS_PER_CHECK == 1 or size > _LARGE_RECORD:
            self._check_clock()
        # Even a record that is not kept is counted, so that millions of empty ones cannot run on for hours.
        self._charge(_COST_PER_RECORD)
        if self._wanted is not None and record["ordinal"] not in self._wanted:
            return
        self._protobuf.screen(self._format, record)
        if self._sensitive.values:
            self._sensitive.exclude(record, loose_base64(record) if self._format == "har" else ())
        if self._sink and self._wanted is None:
            self._sink(self._format, record)
            return
        self._kept[record["ordinal"]] = record
        self._charge(size * _COST_PER_BYTE + len(record["binary_fields"]) * _COST_PER_SIDECAR)

    def _charge(self, cost: int) -> None:
        self._room -= cost
        if self._room < 0:
            raise exceeded("retained_bytes", "The memory needed to hold this capture")

    def _check_clock(self) -> None:
        options = self._options
        if options.cancelled and options.cancelled():
            raise SoundstageError("The inspection was cancelled.", "Run it again.", "cancelled")
        size = max(self._file_bytes, self._decoded_bytes)
        allowed = options.timeout_ms or _BASE_TIMEOUT_MS + size // _BYTES_PER_MS
        if (time.monotonic() - self._started) * 1000 > allowed:
            raise SoundstageError(
                f"Reading the capture took longer than {allowed:,} ms.",
                "Raise --capture-timeout-ms, or use a smaller capture.",
                "provider_timeout",
                {"operation": OPERATION, "capture_timeout_ms": allowed},
            )
        if options.progress:
            options.progress(self._position(), self._file_bytes)

    def _selection(self) -> list[Record]:
        if self._options.records is None:
            return list(self._kept.values())
        for index, ordinal in enumerate(self._options.records):
            if ordinal >= self._total:
                raise invalid_input(
                    ["record_ordinals", index],
                    "out_of_range",
                    f"There is no record {ordinal}: the capture has {self._total}.",
                    "Select records by ordinal, counting from 0.",
                    minimum=0,
                    maximum=self._total - 1,
                )
        return [self._kept[ordinal] for ordinal in self._options.records]

    def _envelope(self, digest: str, decoded: Decoded, records: list[Record]) -> Evidence:
        hidden = self._sensitive.in_text
        path, sha256 = "" if hidden(self._path) else self._path, None if hidden(digest) else digest
        notes = [_HISTORICAL, _CREDENTIALS, *decoded.limitations]
        if self._sensitive:
            self._sensitive.exclude(decoded.container)
            notes.append("Each field that holds a declared value is excluded whole.")
        if sha256 is None:
            notes.append("The file's digest and the subject are excluded: the digest holds a declared value.")
        notes = self._sensitive.allowed(notes)
        result = {
            "artifact": {"path": path, "sha256": sha256, "bytes": self._file_bytes},
            "format": self._format,
            "decoder": PROVIDER | {"id": f"soundstage-{self._format}"},
            "container": decoded.container,
            "total_records": self._total,
            "records": records,
            "runtime_attribution": "unknown",
            "limitations": notes,
            **decoded.facets,
        }
        subject = {"name": os.path.basename(path), "digest": {"sha256": sha256}, "local_path": path}
        return unsealed(
            {
                "subject": sha256 and subject | {"format": "file", "architecture": None},
                "analysis_profile": decoded.analysis_profile,
                "operation": OPERATION,
                "parameters": self._parameters(path),
                "normalized_result": result,
                "limitations": list(notes),
                "locations": [{"kind": "artifact-path", "path": path}] if path else [],
            }
        )

    def _parameters(self, path: str) -> dict[str, Any]:
        options = self._options
        supplied = {
            "strict": options.strict or None,
            "capture_timeout_ms": options.timeout_ms,
            "protobuf": options.protobuf and self._sensitive.clean_details(dict(options.protobuf)),
        }
        return {
            "capture_path": path,
            "format": self._format,
            "record_ordinals": list(range(self._total) if options.records is None else options.records),
            "sensitive_value_count": len(options.sensitive_values),
            **{name: value for name, value in supplied.items() if value is not None},
        }


def _decode(content: Content, emit: Emit, options: Options, sensitive: Sensitive) -> Decoded:
    """Each reader is imported only for a file of its format."""
    if content.format == EVIDENCE:
        raise malformed(f"{content.where} is Evidence already, not a capture.", "Open it with `soundstage view`.")
    if content.format == "har":
        from soundstage._captures.har.reader import read_har

        return read_har(content, emit, strict=options.strict, unredacted=options.unredacted)
    if content.format == "mitmproxy":
        from soundstage._captures.mitm.reader import read_flows

        return read_flows(content, emit)
    if content.format == "qlog":
        from soundstage._captures.qlog.reader import read_qlog

        return read_qlog(content, emit, sensitive)
    from soundstage._captures.saz.reader import read_saz

    return read_saz(content, emit)
