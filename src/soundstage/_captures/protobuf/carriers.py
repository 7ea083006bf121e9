"""Where each capture format keeps its HTTP bodies, and what it says of their type and coding."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from soundstage._captures.codings import GZIP_MAGIC, ZSTD_MAGIC, coding_names
from soundstage._captures.messages import media_type
from soundstage._captures.records import Record, member, retained_bytes

BODY_POINTERS = {
    "har": ("/request/postData/text", "/request/postData/_file", "/response/content/text", "/response/content/_file"),
    # Flow files of mitmproxy 0.13 to 0.15 say `body`.
    "mitmproxy": ("/request/content", "/request/body", "/response/content", "/response/body"),
    "saz": ("/request/body", "/response/body"),
}
_PATHS = {name: [(pointer, pointer.split("/")[1:]) for pointer in each] for name, each in BODY_POINTERS.items()}


class Carrier(NamedTuple):
    """One body: `holder[key]` is its reported form, and `pointer` leads both there and to its sidecar."""

    format: str
    pointer: str
    holder: dict[str, Any]
    key: str
    headers: object

    def content_types(self) -> list[str | None]:
        """Every type that is declared for it. None stands for one that is there but cannot be read."""
        declared = self._header_values("content-type")
        if self.format == "har" and media_type(self.holder.get("mimeType")):
            return [self.holder["mimeType"], *declared]
        return declared

    def coding_headers(self) -> list[str | None]:
        return self._header_values("content-encoding") + self._header_values("transfer-encoding")

    def codings(self) -> list[str] | None:
        """The HTTP codings still on its stored bytes, in the order they were applied. None when that is unknown."""
        values = self.coding_headers()
        if None in values:
            return None
        # Of the three producers, only Fiddler leaves chunking in place.
        return [name for name in coding_names(filter(None, values)) if name != "chunked" or self.format == "saz"]

    def is_coded(self, stored: bytes) -> bool:
        """HAR bodies are decoded by their producer, though a few producers store what crossed the wire."""
        return self.codings() != [] and (self.format != "har" or stored.startswith((GZIP_MAGIC, ZSTD_MAGIC)))

    def stored(self, record: Record) -> bytes | None:
        return retained_bytes(record, self.pointer)

    def _header_values(self, wanted: str) -> list[str | None]:
        return [
            value if isinstance(value, str) else None
            for name, value in _pairs(self.headers)
            if isinstance(name, str) and name.strip().lower() == wanted
        ]


def carriers_of(format_name: str, reported: object, at: str = "") -> Iterator[Carrier]:
    for pointer, (side, *way, key) in _PATHS[format_name]:
        holder = member(reported, side, *way)
        if isinstance(holder, dict) and key in holder:
            yield Carrier(format_name, at + pointer, holder, key, member(reported, side, "headers"))


def carriers_with_backups(format_name: str, reported: object) -> Iterator[Carrier]:
    """A flow that was edited in mitmproxy also holds its earlier state, bodies and all."""
    at = ""
    while isinstance(reported, dict):
        yield from carriers_of(format_name, reported, at)
        reported, at = reported.get("backup") if format_name == "mitmproxy" else None, f"{at}/backup"


def _pairs(headers: object) -> Iterator[tuple[object, object]]:
    if isinstance(headers, dict):
        yield from headers.items()
    for header in headers if isinstance(headers, list) else ():
        if isinstance(header, dict):
            yield header.get("name"), header.get("value")
        elif isinstance(header, list) and len(header) == 2:
            yield header[0], header[1]
