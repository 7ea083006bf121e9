"""Reading a HAR an entry at a time. An entry that breaks the 1.2 schema gets a note; under `strict`, a refusal."""

from __future__ import annotations

import base64
import binascii
from collections import deque
from collections.abc import Callable, Collection, Iterator
from typing import Any

from soundstage._captures.detect import Content
from soundstage._captures.har import schema
from soundstage._captures.har.exchange import accounts_for, declared_size
from soundstage._captures.har.redaction import redact_entry, redact_pages
from soundstage._captures.har.schema import Fault
from soundstage._captures.jsonstream import JsonStream
from soundstage._captures.pointers import child
from soundstage._captures.problems import malformed
from soundstage._captures.records import (
    Decoded,
    Emit,
    Record,
    binary_field,
    member,
    new_container,
    new_record,
    retained_bytes,
)
from soundstage._limits import exceeded, limit
from soundstage.errors import SoundstageError

_ENTRIES = "/log/entries"
_BATCH_CHARACTERS = 96 * 1024
_BODIES = (("request", "postData"), ("response", "content"))
_PRODUCERS = (None, schema.MITMPROXY, schema.PLAYWRIGHT)
_URL_SAFE = str.maketrans("-_", "+/")
# What "[]," costs once it is parsed.
_WORST_BYTES_PER_CHARACTER = 24
_LIMITATIONS = [
    "HAR text is what the producer decoded. Only base64 content and attached files establish a body's bytes.",
    "Sizes and timings are as the producer declared them.",
]


def read_har(
    content: Content, emit: Emit, *, strict: bool = False, unredacted: Callable[[Record], None] | None = None
) -> Decoded:
    return _Reader(content, emit, strict, unredacted).read()


def record_of(entry: dict[str, Any], ordinal: int) -> Record:
    """The record of an entry that Soundstage made itself. The entry loses its transport credentials."""
    record = new_record(ordinal, {"kind": "json-pointer", "pointer": f"{_ENTRIES}/{ordinal}"}, entry)
    redact_entry(record)
    add_sidecars(record)
    return record


def add_sidecars(record: Record) -> None:
    """Make the sidecars of its base64 bodies anew, from their text."""
    record["binary_fields"] = []
    for side, name in _BODIES:
        body = member(record["reported"], side, name)
        is_base64 = str(member(body, "encoding") or member(body, "_encoding")).lower() == "base64"
        if is_base64 and isinstance(text := body.get("text"), str) and (content := _from_base64(text)) is not None:
            record["binary_fields"].append(binary_field(f"/{side}/{name}/text", content, "har-base64-content"))


def inline_attachments(record: Record) -> None:
    """Move each body that came in a file of its own into the entry. The file's name, a digest of it, goes."""
    for side, name in _BODIES if record["binary_fields"] else ():
        if (content := retained_bytes(record, f"/{side}/{name}/_file")) is not None:
            body = member(record["reported"], side, name)
            if isinstance(body, dict) and body.pop("_file", None) and not body.get("text"):
                body.update(text=base64.b64encode(content).decode(), encoding="base64")
    if any(str(member(sidecar, "pointer")).endswith("/_file") for sidecar in record["binary_fields"]):
        add_sidecars(record)


class _Reader:
    def __init__(self, content: Content, emit: Emit, strict: bool, unredacted: Callable[[Record], None] | None) -> None:
        self._where, self._archive, self._emit, self._strict = content.where, content.archive, emit, strict
        self._folder, self._unredacted = content.folder, unredacted
        self._stream = JsonStream(content.open(), content.where)
        self._container = new_container({}, _ENTRIES)
        self._faulty = 0
        self._room = limit("retained_bytes")
        # The creator may follow the entries, so the first fault is kept for each producer that it might name.
        self._first_faults: dict[tuple[str, str] | None, Fault] = {}

    def read(self) -> Decoded:
        root = self._container["reported"]
        for name in self._stream.members():
            root[name] = self._log() if name == "log" else self._metadata(child("", name))
        self._stream.finish()
        limitations = [*_LIMITATIONS, *self._judge(root["log"])]
        redact_pages(self._container)
        return Decoded(self._container, limitations)

    def _metadata(self, pointer: str) -> Any:
        value = self._stream.value(self._container["numeric_literals"], pointer)
        self._room -= self._stream.length * _WORST_BYTES_PER_CHARACTER
        if self._room < 0:
            raise exceeded("retained_bytes", f"The memory needed for the pages and metadata of {self._where}")
        return value

    def _log(self) -> dict[str, Any]:
        self._require("{", "/log", "an object")
        log: dict[str, Any] = {}
        for name in self._stream.members():
            if name == "entries":
                self._require("[", _ENTRIES, "an array")
                self._entries()
            log[name] = None if name == "entries" else self._metadata(child("/log", name))
        if "entries" not in log:
            raise malformed(f"{self._where} is not a HAR file: {_ENTRIES} is missing.", pointer=_ENTRIES)
        return log

    def _require(self, opening: str, pointer: str, kind: str) -> None:
        if self._stream.peek() != opening:
            # Text that is cut short or is not JSON should say so first.
            self._stream.value()
            raise malformed(f"{self._where} is not a HAR file: {pointer} is not {kind}.", pointer=pointer)

    def _entries(self) -> None:
        """Each step takes a few dozen entries in a row, which keeps its code in the processor's cache."""
        for batch in self._batches():
            for record, _ in batch:
                if fault := schema.entry_fault(record["reported"]):
                    self._note_fault(record, fault)
            if self._archive is None:
                self._prepare(batch)
            while batch:
                # An attached file may be of any size, so only one entry's are held at a time.
                record, size = batch.popleft()
                self._emit(record, size if self._archive is None else size + self._prepare([(record, size)]))

    def _prepare(self, batch: Collection[tuple[Record, int]]) -> int:
        """Gives the size of the body files that it attached."""
        records = [record for record, _ in batch]
        for record in () if self._unredacted else records:
            redact_entry(record)
        attached = sum(map(self._add_bodies, records))
        if self._unredacted:
            for step in (self._unredacted, redact_entry):
                for record in records:
                    step(record)
        return attached

    def _batches(self) -> Iterator[deque[tuple[Record, int]]]:
        batch: deque[tuple[Record, int]] = deque()
        held = 0
        for ordinal in self._stream.items():
            pointer = f"{_ENTRIES}/{ordinal}"
            self._require("{", pointer, "an object")
            record = new_record(ordinal, {"kind": "json-pointer", "pointer": pointer}, None)
            record["reported"] = self._stream.value(record["numeric_literals"])
            batch.append((record, self._stream.length))
            held += self._stream.length
            if held > _BATCH_CHARACTERS:
                yield batch
                batch, held = deque(), 0
        yield batch

    def _add_bodies(self, record: Record) -> int:
        """Gives the size of the body files that it attached."""
        entry, size = record["reported"], 0
        for side, name in _BODIES:
            if type(message := entry.get(side)) is dict and type(body := message.get(name)) is dict:
                if "encoding" in body or "_encoding" in body:
                    self._decode_text(record, body, f"/{side}/{name}/text")
                if "_file" in body:
                    size += self._attach(record, body["_file"], f"/{side}/{name}/_file")
        _note_short_body(record)
        return size

    def _note_fault(self, record: Record, fault: Fault) -> None:
        self._faulty += 1
        record["limitations"].append(f"Departs from HAR 1.2: {fault.pointer} {fault.why}.")
        if not self._strict:
            return
        for producer in _PRODUCERS:
            if producer not in self._first_faults and (left := schema.entry_fault(record["reported"], producer)):
                self._first_faults[producer] = Fault(record["location"]["pointer"] + left.pointer, left.why)

    def _decode_text(self, record: Record, body: dict[str, Any], at: str) -> None:
        text, encoding = body.get("text"), body.get("encoding") or body.get("_encoding")
        if not isinstance(text, str) or not encoding:
            return
        if str(encoding).lower() != "base64":
            record["limitations"].append(f"{at} has an encoding other than base64, so its bytes are unknown.")
            return
        content = _from_base64(text)
        sidecar = None if content is None else binary_field(at, content, "har-base64-content")
        if sidecar is None or sidecar["content_base64"] != text:
            why = "is not canonical base64" if sidecar else "is not base64, so its bytes are unknown"
            if self._strict and at.startswith("/response"):
                raise self._refusal(Fault(record["location"]["pointer"] + at, "is not canonical base64"))
            record["limitations"].append(f"Departs from HAR 1.2: {at} {why}.")
        if sidecar:
            record["binary_fields"].append(sidecar)

    def _attach(self, record: Record, name: object, at: str) -> int:
        """Only the archive is searched: a capture must not be able to name other files on this machine."""
        if not (self._archive and isinstance(name, str) and self._folder + name in self._archive):
            record["limitations"].append(f"{at} names a body file that is not in this capture, so the body is unknown.")
            return 0
        content = self._archive.read(self._folder + name)
        record["binary_fields"].append(binary_field(at, content))
        return len(content)

    def _judge(self, log: dict[str, Any]) -> list[str]:
        fault = schema.log_fault(log)
        if self._strict:
            if fault:
                raise self._refusal(Fault("/log" + fault.pointer, fault.why))
            producer = (log["creator"]["name"], log["creator"]["version"])
            if first := self._first_faults.get(producer if producer in _PRODUCERS else None):
                raise self._refusal(first)
        notes = [f"Departs from HAR 1.2: /log{fault.pointer} {fault.why}."] if fault else []
        if self._faulty:
            notes.append(f"Records that depart from the HAR 1.2 schema, each with a note: {self._faulty}.")
        return notes

    def _refusal(self, fault: Fault) -> SoundstageError:
        message = f"{self._where} is not strict HAR 1.2: {fault.pointer} {fault.why}."
        return malformed(message, "Leave out --strict to read it as it is, with notes.", pointer=fault.pointer)


def _from_base64(text: str) -> bytes | None:
    """Line wrapping, the URL-safe alphabet and missing padding leave no doubt about the bytes."""
    try:
        return binascii.a2b_base64(text, strict_mode=True)
    except ValueError:
        bare = "".join(text.split()).translate(_URL_SAFE).rstrip("=")
    try:
        return base64.b64decode(bare + "=" * (-len(bare) % 4), validate=True)
    except ValueError:
        return None


def _note_short_body(record: Record) -> None:
    response = record["reported"].get("response")
    content = response.get("content") if type(response) is dict else None
    if type(content) is not dict or (size := declared_size(content.get("size"))) is None or "_file" in content:
        return
    if type(text := content.get("text")) is not str:
        if size and content:
            record["limitations"].append("The response body was not recorded: it is unknown, not empty.")
        return
    if not record["binary_fields"] and (size <= len(text) or size == len(text.encode(errors="replace"))):
        return
    sidecars = (each["bytes"] for each in record["binary_fields"] if each["pointer"] == "/response/content/text")
    held = next(sidecars, None)
    if not accounts_for(content, len(text.encode(errors="replace")) if held is None else held):
        kept = f"{len(text)} characters" if held is None else f"{held} bytes"
        record["limitations"].append(f"The response declares {size} bytes and retains {kept}: it may be cut short.")
