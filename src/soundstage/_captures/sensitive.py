"""Excluding the literal values that a caller declares sensitive.

A field that holds one is dropped whole, since a marker put in its place could spell the value again. Coordinates
count too: a pointer that holds one is cut back to a real ancestor, and is never made up.
"""

from __future__ import annotations

import binascii
import contextlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Final

from soundstage._captures.codings import dechunk, decompress, salvage
from soundstage._captures.pointers import ancestors, child, unescaped
from soundstage._captures.problems import PARTIAL_EVIDENCE
from soundstage._captures.records import Record, redact_binary_field, redaction
from soundstage._evidence.canonical import canonical_bytes
from soundstage.errors import SoundstageError

_REASON: Final = "explicit-sensitive-value"
_CHARSETS = ("utf-8", "utf-16-le", "utf-16-be", "latin-1")
_MOST_LAYERS = 3
# JSON inside a query string, or inside another JSON string, is escaped twice.
_MOST_ESCAPINGS = 2
_PERCENT_ESCAPES = re.compile(rb"%[0-9A-Fa-f]{2}(?:%[0-9A-Fa-f]{2})*+")
_JSON_ESCAPES = re.compile(rb'\\(?:u[0-9A-Fa-f]{4}|["\\/bfnrt])(?:\\u[0-9A-Fa-f]{4}|\\["\\/bfnrt])*+')
# The members of an error's details that hold words of the contract, which a declaration does not rename.
_CONTRACT_MEMBERS = ("operation", "reason", "limit", "system_code")


class Sensitive:
    def __init__(self, values: Sequence[str] = ()) -> None:
        self.values = tuple(values)
        self._texts = {spelling for value in values for spelling in _spellings(value)}
        self._search = re.compile("|".join(map(re.escape, self._texts))).search
        self._bytes = {encoded for text in self._texts for encoded in _encodings(text)}

    def __bool__(self) -> bool:
        return bool(self.values)

    def in_text(self, text: str) -> bool:
        if not self._texts:
            return False
        if self._search(text):
            return True
        return ("%" in text or "\\" in text) and self._under_escapes(text.encode(errors="surrogatepass"))

    def in_bytes(self, content: bytes) -> bool:
        """Also looks under HTTP's codings, which any reader of the Evidence can undo."""
        layers = _layers(content, _MOST_LAYERS)
        return bool(self) and any(self._among(layer) or self._under_escapes(layer) for layer in layers)

    def _among(self, content: bytes) -> bool:
        return any(each in content for each in self._bytes)

    def _under_escapes(self, content: bytes) -> bool:
        """Writers differ in which characters they escape, so the escapes are undone and not predicted."""
        return any(map(self._among, _unescapings(content, _MOST_ESCAPINGS)))

    def allowed(self, texts: Sequence[str]) -> list[str]:
        return [text for text in texts if not self.in_text(text)]

    def ancestor(self, pointer: str) -> str:
        """The nearest pointer at or above this one that is safe to show."""
        while self.in_text(pointer) or self.in_text(unescaped(pointer)):
            pointer = pointer.rpartition("/")[0]
        return pointer

    def exclude(self, record: Record, encoded: Iterable[tuple[str, bytes]] = ()) -> None:
        """Clean a record or a container, in place. `encoded` gives the bytes behind fields that have no sidecar."""
        sidecars = [*record.get("binary_fields", ()), *record["numeric_literals"]]
        condemned = {each["pointer"] for each in sidecars if self._in_sidecar(each)}
        walk = _Walk(self, condemned | {pointer for pointer, content in encoded if self.in_bytes(content)})
        record["reported"] = walk.clean(record["reported"], "")
        record["numeric_literals"] = [
            each
            for each in record["numeric_literals"]
            if walk.shows(each["pointer"]) and each["pointer"] not in walk.nulled
        ]
        record["redactions"] = self._redactions([*filter(walk.shows_redaction, record["redactions"]), *walk.found])
        if "ordinal" not in record:
            if record["records_pointer"] and not walk.shows(record["records_pointer"]):
                record["records_pointer"] = None
            return
        record["binary_fields"] = [each for each in record["binary_fields"] if walk.shows(each["pointer"])]
        for sidecar in record["binary_fields"]:
            if sidecar["pointer"] in walk.nulled:
                redact_binary_field(sidecar)
        record["limitations"] = self.allowed(record["limitations"])
        if any(self.in_text(str(value)) for value in _coordinates(record["location"])):
            record["location"] = {"kind": "unknown", "reason": _REASON}

    @contextlib.contextmanager
    def errors_cleaned(self) -> Iterator[None]:
        try:
            yield
        except SoundstageError as error:
            if not self:
                raise
            raise self.clean_error(error) from None

    def clean_error(self, error: SoundstageError) -> SoundstageError:
        """The same kind of error, without the parts that would show a declared value."""
        details = None if error.details is None else self.clean_details(error.details)
        message = self._first_allowed(error.message, "The reason is withheld: it holds a declared sensitive value.")
        remedy = self._first_allowed(error.remedy, "Run it again in private, without the declaration.")
        return SoundstageError(message, remedy, error.code, details)

    def _first_allowed(self, *texts: str) -> str:
        return next(iter(self.allowed(texts)), "")

    def clean_details(self, value: Any, name: str = "") -> Any:
        if name == PARTIAL_EVIDENCE:
            return value  # Clean already, and its id is its content.
        if isinstance(value, dict):
            return {key: self.clean_details(item, key) for key, item in value.items()}
        if isinstance(value, list) and name == "path":
            hidden = (index for index, step in enumerate(value) if self.in_text(str(step)))
            return value[: next(hidden, len(value))]
        if isinstance(value, list):
            return [self.clean_details(item, name) for item in value]
        if name == "pointer" and isinstance(value, str):
            return self.ancestor(value)
        return None if name not in _CONTRACT_MEMBERS and value is not None and self.in_text(str(value)) else value

    def _in_sidecar(self, sidecar: dict[str, Any]) -> bool:
        if "literal" in sidecar:
            return self.in_text(sidecar["literal"])
        if (encoded := sidecar["content_base64"]) is None:
            return False
        return self.in_text(encoded) or self.in_text(sidecar["sha256"]) or self.in_bytes(binascii.a2b_base64(encoded))

    def _redactions(self, found: list[dict[str, str]]) -> list[dict[str, str]]:
        moved = (each | {"pointer": self.ancestor(each["pointer"])} for each in found)
        return list({tuple(each.items()): each for each in moved}.values())


class _Walk:
    """One pass over what a producer reported. It remembers what it took, so that the sidecars can follow."""

    def __init__(self, sensitive: Sensitive, condemned: set[str]) -> None:
        self._holds, self._condemned = sensitive.in_text, condemned
        self._dropped: set[str] = set()
        self.nulled: set[str] = set()
        self.found: list[dict[str, str]] = []

    def clean(self, value: Any, pointer: str) -> Any:
        if isinstance(value, dict):
            for name in [name for name in value if self._holds(name)]:
                del value[name]
                self._dropped.add(child(pointer, name))
                self.found.append(redaction(pointer, _REASON) | {"scope": "property-name"})
            return {name: self.clean(item, child(pointer, name)) for name, item in value.items()}
        if isinstance(value, list):
            return [self.clean(item, child(pointer, index)) for index, item in enumerate(value)]
        text = canonical_bytes(value).decode() if type(value) in (int, float) else value
        if pointer in self._condemned or (isinstance(text, str) and self._holds(text)):
            self.nulled.add(pointer)
            self.found.append(redaction(pointer, _REASON))
            return None
        return value

    def shows(self, pointer: str) -> bool:
        return not self._holds(pointer) and not self._was_dropped(pointer)

    def shows_redaction(self, found: dict[str, str]) -> bool:
        return not self._was_dropped(found["pointer"])

    def _was_dropped(self, pointer: str) -> bool:
        return bool(self._dropped) and not self._dropped.isdisjoint(ancestors(pointer))


def _spellings(value: str) -> set[str]:
    """The value as it is, as JSON most often escapes it, and as a form sends its spaces."""
    spellings = {value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]}
    return spellings | {each.replace("/", "\\/") for each in spellings} | {value.replace(" ", "+")}


def _unescapings(content: bytes, depth: int) -> Iterator[bytes]:
    for escapes, undo in ((_PERCENT_ESCAPES, _from_percent), (_JSON_ESCAPES, _from_json)):
        inner, count = escapes.subn(undo, content)
        if count:
            yield inner
            if depth > 1:
                yield from _unescapings(inner, depth - 1)


def _from_percent(run: re.Match[bytes]) -> bytes:
    return binascii.a2b_hex(run[0].replace(b"%", b""))


def _from_json(run: re.Match[bytes]) -> bytes:
    text: str = json.loads(f'"{run[0].decode()}"')
    return text.encode(errors="surrogatepass")


def _encodings(text: str) -> Iterator[bytes]:
    for charset in _CHARSETS:
        with contextlib.suppress(UnicodeEncodeError):
            # An argument that is not UTF-8 reaches Python as escaped surrogates.
            yield text.encode(charset, "surrogateescape")


def _layers(content: bytes, depth: int) -> Iterator[bytes]:
    yield content
    if not depth:
        return
    chunks = dechunk(content)
    for inner in (
        [chunks.body] if chunks else [salvage(content), *(decompress(content, [name]) for name in ("deflate", "br"))]
    ):
        if inner:
            yield from _layers(inner, depth - 1)


def _coordinates(location: dict[str, Any]) -> list[Any]:
    members = location.get("members")
    named = members.values() if isinstance(members, dict) else members or ()
    return [*named, *(location[name] for name in ("pointer", "offset", "bytes") if name in location)]
