"""Values that JSON lacks (bytes, huge integers, infinities) as JSON with sidecars, for the formats that have them."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

from soundstage._captures.numbers import SAFE_INTEGER, plain
from soundstage._captures.pointers import child
from soundstage._captures.records import Record, binary_field, redact_binary_field, redaction
from soundstage._limits import exceeded, limit

_AS_IT_IS = frozenset({str, bool, type(None)})


class Withheld(NamedTuple):
    """Stands where a transport credential was. `kept` is what may still be shown, such as a URL less its userinfo."""

    kept: str | None
    was_bytes: bool


def withhold(original: Any, kept: str | None = None) -> Withheld | None:
    return None if original is None else Withheld(kept, isinstance(original, bytes))


def report(record: Record, native: Any) -> None:
    """Fill in what `record` reports. Bytes show as text where they are UTF-8, and as null elsewhere."""
    record["reported"] = _Projection(record).project(native, "")


def _described(content: bytes) -> tuple[dict[str, Any], str | None]:
    try:
        text = content.decode()
    except UnicodeDecodeError:
        text = None
    return binary_field("", content), text


# Most byte strings in a flow are the names and values of headers, and recur in every other.
_described_again = functools.lru_cache(maxsize=1024)(_described)
_SHORT = 256


class _Projection:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._room = limit("record_bytes")

    def project(self, value: Any, pointer: str) -> Any:
        # One long name above many values would be copied into the pointer of each.
        self._room -= len(pointer)
        if self._room < 0:
            raise exceeded("record_bytes", "The length of one record's pointers")
        kind = type(value)
        if kind is bytes:
            return self._bytes(value, pointer)
        if kind is list:
            return [self.project(item, f"{pointer}/{index}") for index, item in enumerate(value)]
        if kind is dict:
            return {
                name: item if type(item) in _AS_IT_IS else self.project(item, child(pointer, name))
                for name, item in value.items()
            }
        if kind is float:
            return self._float(value, pointer)
        if kind is int and abs(value) > SAFE_INTEGER:
            self._literal(pointer, "integer", str(value))
            return None
        return self._withheld(value, pointer) if kind is Withheld else value

    def _bytes(self, content: bytes, pointer: str) -> str | None:
        sidecar, text = (_described_again if len(content) <= _SHORT else _described)(content)
        self._record["binary_fields"].append(sidecar | {"pointer": pointer})
        return text

    def _float(self, number: float, pointer: str) -> float | None:
        if not math.isfinite(number) or number.is_integer() or "e" in repr(number):
            self._literal(pointer, "float", repr(number))
        return plain(number) if math.isfinite(number) else None

    def _literal(self, pointer: str, kind: str, literal: str) -> None:
        self._record["numeric_literals"].append({"pointer": pointer, "producer_type": kind, "literal": literal})

    def _withheld(self, withheld: Withheld, pointer: str) -> str | None:
        self._record["redactions"].append(redaction(pointer))
        if withheld.was_bytes:
            self._bytes(b"", pointer)
            redact_binary_field(self._record["binary_fields"][-1])
        return withheld.kept
