"""Finding secrets that gRPC's own layers hide from the rest of the redaction.

gRPC-web carries its trailers, cookies included, inside the body; grpc-web-text puts that under base64; and any
frame may be compressed. A body that hides a secret is excluded whole. Damage never ends the search, since the
bytes after it are published too.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from soundstage._captures.codings import dechunk, decompress
from soundstage._captures.credentials import clean_header
from soundstage._captures.protobuf.budget import Budget
from soundstage._captures.protobuf.carriers import Carrier
from soundstage._captures.protobuf.framing import WITH_TRAILERS, Frame, read_frames, read_trailers, salvage_text
from soundstage._captures.protobuf.wire import Malformed
from soundstage._captures.records import Reason, Record, redact_binary_field, redaction
from soundstage._captures.sensitive import Sensitive

# No word boundary: the byte before a first trailer's name is part of a length, and may be a letter.
_CREDENTIAL_LINE = re.compile(rb"(?:authorization|cookie2?)[ \t]*:|//[^/\s@]{1,512}@", re.IGNORECASE)
_TRAILER_PREFIX = re.compile(rb"[\x80\x81]\x00")
_FRAME_CODINGS = ("gzip", "deflate", "zstd")


class Screen:
    def __init__(self, sensitive: Sensitive, checkpoint: Callable[[], None]) -> None:
        self._sensitive, self._checkpoint = sensitive, checkpoint
        self._step: Callable[[], None] = checkpoint

    def check(self, record: Record, carrier: Carrier, transports: set[str]) -> bool:
        """Exclude the body if it hides a secret under any of `transports`. False if its coding could not be undone."""
        # Each body has a budget of its own: nothing is kept, and a long capture may have any number of them.
        self._step = Budget(self._checkpoint).step
        stored = carrier.stored(record)
        framed = stored is not None
        content = _har_text(carrier) if stored is None else _without_codings(carrier, stored)
        for transport in sorted(transports):
            if reason := self._secret_in((stored or b"") if content is None else content, transport, framed):
                _exclude(record, carrier, reason)
                return True
        return content is not None

    def _secret_in(self, content: bytes, transport: str, framed: bool) -> Reason | None:
        if transport == "grpc-web-text":
            content, framed = salvage_text(content, self._step), True
            if self._sensitive.in_bytes(content):
                return "explicit-sensitive-value"
        if not framed:
            return "transport-credential" if transport in WITH_TRAILERS and _CREDENTIAL_LINE.search(content) else None
        try:
            for frame in read_frames(content, transport):
                self._step()
                if reason := self._secret_in_frame(content, frame):
                    return reason
        except Malformed as fault:
            if transport in WITH_TRAILERS and _may_hold_credential(content, fault.offset):
                return "transport-credential"
        return None

    def _secret_in_frame(self, content: bytes, frame: Frame) -> Reason | None:
        if frame.compressed and (frame.trailer or self._sensitive):
            self._checkpoint()
            content = _inflated(content[frame.start : frame.end])
            frame = frame._replace(start=0, end=len(content))
            if self._sensitive.in_bytes(content):
                return "explicit-sensitive-value"
        return "transport-credential" if frame.trailer and self._trailers_hold_credential(content, frame) else None

    def _trailers_hold_credential(self, content: bytes, frame: Frame) -> bool:
        try:
            for name, value in read_trailers(content, frame):
                self._step()
                if clean_header(name, value) != value:
                    return True
        except Malformed as fault:
            return bool(_CREDENTIAL_LINE.search(content, fault.offset, frame.end))
        return False


def _may_hold_credential(content: bytes, broken_at: int) -> bool:
    """Past a break, a credential counts if anything before it looks like the start of a trailer frame."""
    trailer = _TRAILER_PREFIX.search(content)
    return bool(trailer and _CREDENTIAL_LINE.search(content, max(trailer.start(), broken_at)))


def _har_text(carrier: Carrier) -> bytes:
    """A producer that forces a binary body into text mangles its frame prefixes, but not its trailers."""
    text = carrier.holder[carrier.key]
    return text.encode(errors="replace") if isinstance(text, str) and carrier.key == "text" else b""


def _without_codings(carrier: Carrier, stored: bytes) -> bytes | None:
    if not stored or not carrier.is_coded(stored):
        return stored
    if (codings := carrier.codings()) is None:
        return None
    if "chunked" in codings and (chunks := dechunk(stored)):
        stored = chunks.body
    return decompress(stored, [name for name in codings if name != "chunked"])


def _inflated(payload: bytes) -> bytes:
    return next(filter(None, (decompress(payload, [coding]) for coding in _FRAME_CODINGS)), payload)


def _exclude(record: Record, carrier: Carrier, reason: Reason) -> None:
    carrier.holder[carrier.key] = None
    for sidecar in record["binary_fields"]:
        if sidecar["pointer"] == carrier.pointer:
            redact_binary_field(sidecar)
    record["redactions"].append(redaction(carrier.pointer, reason))
    if reason == "transport-credential":
        record["limitations"].append(f"{carrier.pointer} is excluded: its gRPC-web trailers hold a credential.")
