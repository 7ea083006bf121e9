"""The parts of a record in Evidence: what the producer reported, and the sidecars that say what JSON cannot."""

from __future__ import annotations

import base64
import binascii
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from soundstage._limits import Name, limit

Record = dict[str, Any]
# A reader hands over each record as soon as it is whole, with the number of bytes that it took in the file.
Emit = Callable[[Record, int], None]
Reason = Literal["transport-credential", "explicit-sensitive-value"]


@dataclass(slots=True)
class Decoded:
    """What a reader knows once its last record is out."""

    container: Record
    limitations: list[str]
    # Further members of the result, and of the envelope.
    facets: dict[str, Any] = field(default_factory=dict)
    analysis_profile: dict[str, Any] | None = None


def most_values(bound: Name = "record_bytes") -> int:
    """How many values one record may have. A value takes three bytes in a file and a hundred or more in memory."""
    return max(limit(bound) // 64, 100_000)


def new_record(ordinal: int, location: dict[str, Any], reported: Any) -> Record:
    return {
        "ordinal": ordinal,
        "location": location,
        "reported": reported,
        "binary_fields": [],
        "numeric_literals": [],
        "redactions": [],
        "limitations": [],
    }


def new_container(reported: Any = None, records_pointer: str | None = None) -> Record:
    return {"reported": reported, "numeric_literals": [], "redactions": [], "records_pointer": records_pointer}


def binary_field(pointer: str, content: bytes, representation: str = "producer-bytes") -> dict[str, Any]:
    return {
        "pointer": pointer,
        "representation": representation,
        "state": "retained",
        "content_base64": base64.b64encode(content).decode(),
        "bytes": len(content),
        "sha256": hashlib.sha256(content).hexdigest(),
    }


def redact_binary_field(sidecar: dict[str, Any]) -> None:
    """A digest would confirm a guess at the secret, so it goes with the bytes."""
    sidecar.update(state="redacted", content_base64=None, bytes=None, sha256=None)


def retained_bytes(record: Record, pointer: str) -> bytes | None:
    """The bytes of the sidecar at `pointer`, if the record keeps them."""
    for sidecar in objects(record.get("binary_fields")):
        if sidecar.get("pointer") == pointer and isinstance(content := sidecar.get("content_base64"), str):
            try:
                return binascii.a2b_base64(content)
            except ValueError:
                return None
    return None


def retained_size(record: Record, pointer: str) -> int | None:
    sizes = (sidecar.get("bytes") for sidecar in objects(record["binary_fields"]) if sidecar.get("pointer") == pointer)
    return next((size for size in sizes if isinstance(size, int)), None)


def redaction(pointer: str, reason: Reason = "transport-credential") -> dict[str, str]:
    return {"pointer": pointer, "reason": reason}


def member(value: object, *names: str) -> Any:
    """`value[a][b]...`, or None where a producer wrote something else on the way."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def objects(value: object) -> list[dict[str, Any]]:
    """The objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
