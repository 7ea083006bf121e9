"""How messages lie in a body: bare, or behind gRPC's five-byte prefix, perhaps under base64.

The rules are those of PROTOCOL-HTTP2.md and PROTOCOL-WEB.md in the gRPC repository.
"""

from __future__ import annotations

import binascii
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from soundstage._captures.protobuf.wire import Malformed

FRAMINGS = ("raw", "grpc", "grpc-web", "grpc-web-text")
WITH_TRAILERS = ("grpc-web", "grpc-web-text")

_RAW_TYPES = {
    "application/protobuf",
    "application/proto",
    "application/x-protobuf",
    "application/x-google-protobuf",
    "application/vnd.google.protobuf",
}
_GRPC_TYPE = re.compile(r"application/(grpc(?:-web(?:-text)?)?)(?:\+(.+))?")
_PREFIX_BYTES = 5
_COMPRESSED, _TRAILER = 0x01, 0x80
_BASE64_LETTERS = re.compile(rb"[A-Za-z0-9+/]+")
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_NOT_BASE64 = re.sub(rb"[A-Za-z0-9+/=_-]", b"", bytes(range(256)))
_TRAILER_LINE = re.compile(rb"([!#$%&'*+.^_`|~0-9A-Za-z-]+):([\t\x20-\x7e\x80-\xff]*)(?:\r\n|\Z)")


class Frame(NamedTuple):
    """A frame begins at `offset`; its payload spans `start:end`."""

    offset: int
    start: int
    end: int
    trailer: bool = False
    compressed: bool = False


def declared_transport(content_type: str) -> str | None:
    """The framing that a media type declares, whatever its messages are written in."""
    essence = _essence(content_type)
    if grpc := _GRPC_TYPE.fullmatch(essence):
        return grpc[1]
    return "raw" if essence in _RAW_TYPES or essence.endswith("+protobuf") else None


def declared_framing(content_type: str) -> str | None:
    """The framing that a media type declares, if its messages are protobuf: `application/grpc+json` has none."""
    grpc = _GRPC_TYPE.fullmatch(_essence(content_type))
    return None if grpc and grpc[2] not in (None, "proto") else declared_transport(content_type)


def read_frames(content: bytes, framing: str) -> Iterator[Frame]:
    """Each whole frame in order. Raises `Malformed` where the framing breaks."""
    if framing == "raw":
        yield Frame(0, 0, len(content))
        return
    flags = (0, _COMPRESSED) if framing == "grpc" else (0, _COMPRESSED, _TRAILER, _TRAILER | _COMPRESSED)
    offset = 0
    while offset < len(content):
        flag, start = content[offset], offset + _PREFIX_BYTES
        if flag not in flags:
            raise Malformed(offset, "A frame has a flag that this framing does not allow.")
        if start > len(content):
            raise Malformed(offset, "A frame's prefix is cut short.")
        end = start + int.from_bytes(content[offset + 1 : start], "big")
        if end > len(content):
            raise Malformed(offset, "A frame is longer than the bytes that remain.")
        yield Frame(offset, start, end, bool(flag & _TRAILER), bool(flag & _COMPRESSED))
        if flag & _TRAILER and end < len(content):
            raise Malformed(end, "Bytes follow the trailer frame, which must be last.")
        offset = end


def read_trailers(content: bytes, frame: Frame) -> Iterator[tuple[str, str]]:
    """The names and values in a trailer frame. Raises `Malformed` at the first line that is not a header."""
    offset = frame.start
    while offset < frame.end:
        if frame.end - offset == 2 and content.startswith(b"\r\n", offset):
            return
        line = _TRAILER_LINE.match(content, offset, frame.end)
        if line is None:
            raise Malformed(offset, "A trailer line is not a header field.")
        yield line[1].decode("ascii"), line[2].strip(b" \t").decode("latin-1")
        offset = line.end()


def decode_text(text: bytes, on_chunk: Callable[[], None]) -> tuple[bytes, Malformed | None]:
    """Undo grpc-web-text's base64, in which each chunk has its own padding. A fault cites the decoded offset."""
    decoded = bytearray()
    text = text.translate(None, b"\r\n")
    offset = 0
    while letters := _BASE64_LETTERS.match(text, offset):
        on_chunk()
        spare = len(letters[0]) % 4
        if spare and (spare == 1 or not text.startswith(b"=" * (4 - spare), letters.end())):
            decoded += binascii.a2b_base64(letters[0][:-spare])
            break
        offset = letters.end() + -spare % 4
        decoded += binascii.a2b_base64(text[letters.start() : offset])
    fault = None if offset == len(text) else Malformed(len(decoded), "The body is not padded base64 from here on.")
    return bytes(decoded), fault


def salvage_text(text: bytes, on_chunk: Callable[[], None]) -> bytes:
    """All that a lenient reader could get out of damaged base64. For finding secrets, never for facts."""
    decoded = bytearray()
    for letters in _BASE64_LETTERS.finditer(text.translate(_FROM_URL_SAFE, _NOT_BASE64)):
        on_chunk()
        decoded += binascii.a2b_base64((letters[0][:-1] if len(letters[0]) % 4 == 1 else letters[0]) + b"==")
    return bytes(decoded)


def _essence(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()
