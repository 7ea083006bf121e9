"""What a caller may ask of an inspection. Checked on construction, before any file is touched."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from soundstage._captures.detect import FORMATS
from soundstage._captures.problems import invalid_input


@dataclass(frozen=True, slots=True)
class Options:
    format: str | None = None
    # Ordinals to keep, in the order wanted. None keeps every record.
    records: Sequence[int] | None = None
    sensitive_values: Sequence[str] = ()
    strict: bool = False
    timeout_ms: int | None = None
    # As the MCP tool spells it: `schema`, `body_pointers`, `framing`.
    protobuf: Mapping[str, Any] | None = None
    # Told the bytes read so far, and the size of the file.
    progress: Callable[[int, int], None] | None = None
    cancelled: Callable[[], bool] | None = None
    # Given the text of the records, piece by piece, as it is hashed: who saves the Evidence need not write it again.
    hashed: Callable[[bytes], None] | None = None
    # Shown each record of a HAR file just before its transport credentials are removed.
    unredacted: Callable[[dict[str, Any]], None] | None = None

    def __post_init__(self) -> None:
        values = self.sensitive_values
        if not isinstance(values, list | tuple) or not all(isinstance(value, str) and value for value in values):
            message = "Sensitive values must be a list of strings, none of them empty."
            raise invalid_input(["sensitive_values"], "invalid_value", message, "Give each value in full.")
        if self.format not in (None, *FORMATS):
            remedy = "Leave the format out, and it is found from the content."
            message = f"The format must be one of {', '.join(FORMATS)}."
            raise invalid_input(["format"], "invalid_value", message, remedy, expected=list(FORMATS))
        if self.timeout_ms is not None and not (type(self.timeout_ms) is int and 0 < self.timeout_ms < 2**53):
            message = "The timeout must be a positive whole number of milliseconds."
            raise invalid_input(["capture_timeout_ms"], "out_of_range", message, "Correct it.", minimum=1)
        if self.records is not None:
            _check_selection(self.records)
        elif self.protobuf is not None:
            message = "Protobuf bodies are decoded only in selected records."
            raise invalid_input(["record_ordinals"], "invalid_value", message, "Select some with --record.")


def _check_selection(ordinals: Sequence[int]) -> None:
    remedy = "Name each record once, counting from 0."
    if not isinstance(ordinals, list | tuple | range):
        raise invalid_input(["record_ordinals"], "invalid_value", "The records must be a list of numbers.", remedy)
    seen = set()
    for index, ordinal in enumerate(ordinals):
        if type(ordinal) is not int or ordinal < 0:
            message = "A record ordinal must be a whole number, 0 or more."
            raise invalid_input(["record_ordinals", index], "out_of_range", message, remedy, minimum=0)
        if ordinal in seen:
            message = f"Record {ordinal} is selected twice."
            raise invalid_input(["record_ordinals", index], "invalid_value", message, remedy)
        seen.add(ordinal)
