"""Undoing HTTP's transfer and content codings, never to more than the limit on decompressed size."""

from __future__ import annotations

import re
import sys
import zlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from soundstage._limits import exceeded, limit

GZIP_MAGIC = b"\x1f\x8b"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_CHUNK_SIZE = re.compile(rb"([0-9A-Fa-f]{1,16})[ \t]*(?:;[^\r\n]*)?\r?\n")
_LINE_END = re.compile(rb"\r?\n")
# Servers stack two at most. Each layer may cost a whole limit's worth of work.
_MOST_CODINGS = 4
_STEP = 16 * 1024


class Dechunked(NamedTuple):
    body: bytes
    # Where the trailer section starts; None when the last chunk is missing.
    trailers_at: int | None


def dechunk(stored: bytes) -> Dechunked | None:
    """None when `stored` does not start with a chunk."""
    chunks: list[bytes] = []
    at = 0
    while header := _CHUNK_SIZE.match(stored, at):
        size = int(header[1], 16)
        if size == 0:
            return Dechunked(b"".join(chunks), header.end())
        end = min(header.end() + size, len(stored))
        chunks.append(stored[header.end() : end])
        if not (line_end := _LINE_END.match(stored, end)):
            break
        at = line_end.end()
    return Dechunked(b"".join(chunks), None) if chunks else None


def coding_names(values: Iterable[str]) -> list[str]:
    """The codings that Content-Encoding or Transfer-Encoding headers list, in the order they were applied."""
    names = (name.strip().lower() for value in values for name in value.split(","))
    return [name for name in names if name not in ("", "identity", "none", "utf-8")]


def decompress(content: bytes, codings: list[str]) -> bytes | None:
    """None when a coding is unknown, or its data is damaged or cut short."""
    if content and len(codings) > _MOST_CODINGS:
        return None
    for coding in reversed(codings):
        if not content:
            break
        if coding not in _DECODERS or (decoded := _DECODERS[coding](content)) is None:
            return None
        content = decoded
    return content


def salvage(content: bytes) -> bytes | None:
    """As much as can be had from gzip or zstd data, whole or not."""
    if content.startswith(GZIP_MAGIC):
        return _gzip(content, whole=False)
    return _zstd(content, whole=False) if content.startswith(ZSTD_MAGIC) else None


def _gzip(content: bytes, whole: bool = True) -> bytes | None:
    return _frames(content, lambda: zlib.decompressobj(16 + zlib.MAX_WBITS), zlib.error, GZIP_MAGIC, whole)


def _deflate(content: bytes) -> bytes | None:
    # RFC 9110 asks for the zlib wrapper, and some servers leave it off.
    wrapped = _frames(content, zlib.decompressobj, zlib.error)
    return _frames(content, lambda: zlib.decompressobj(-zlib.MAX_WBITS), zlib.error) if wrapped is None else wrapped


def _zstd(content: bytes, whole: bool = True) -> bytes | None:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return _frames(content, zstd.ZstdDecompressor, zstd.ZstdError, ZSTD_MAGIC, whole)


def _frames(
    content: bytes, start: Callable[[], Any], failure: type[Exception], magic: bytes | None = None, whole: bool = True
) -> bytes | None:
    """Every frame in turn. Input goes in by steps, since a decoder copies all that follows the end of its frame."""
    room = limit("decompressed_bytes")
    pieces, at, decoder = [], 0, start()
    while step := content[at : at + _STEP]:
        try:
            pieces.append(decoder.decompress(step, room + 1))
        except failure:
            break
        room -= len(pieces[-1])
        if room < 0:
            raise exceeded("decompressed_bytes", "A decompressed body")
        at += len(step)
        if decoder.eof:
            at -= len(decoder.unused_data)
            if magic is None or not content.startswith(magic, at):
                return b"".join(pieces)
            decoder = start()
    return None if whole else b"".join(pieces)


def _brotli(content: bytes) -> bytes | None:
    import brotli

    room = limit("decompressed_bytes")
    pieces, decoder = [], brotli.Decompressor()
    try:
        # The library's own limit is a soft one, so ask for a little at a time and count.
        while piece := decoder.process(content, output_buffer_limit=1 << 20):
            pieces.append(piece)
            room -= len(piece)
            if room < 0:
                raise exceeded("decompressed_bytes", "A decompressed body")
            if decoder.is_finished():
                break
            content = b""
    except brotli.error:
        return None
    return b"".join(pieces) if decoder.is_finished() else None


_DECODERS: dict[str, Callable[[bytes], bytes | None]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
