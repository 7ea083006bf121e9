"""What the store knows of a table, and a row's form in files.

A draft's row lacks the fields that are unknown, and marks those that the application leaves out as ABSENT. A written
table's row is any JSON object, so it lacks what is left out, and marks what is unknown: one field as UNKNOWN, or every
field that it lacks with PARTIAL.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from soundstage._values import ABSENT, PARTIAL, UNKNOWN, Row, text

ABSENT_FIELDS, UNKNOWN_FIELDS, IS_PARTIAL = "$absent", "$unknown", "$partial"


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    key: tuple[str, ...]
    # The field that people call an entity by.
    label: str | None = None
    # Fields that hold the key of another table's row, or a list of such keys.
    links: Mapping[str, str] = field(default_factory=dict)
    # The only fields that a row may have. None allows any.
    fields: Collection[str] | None = None
    # An author declared it. Otherwise it is a draft's.
    is_written: bool = False
    # Bookkeeping, such as sessions, that is no part of a diff.
    is_hidden: bool = False
    # The counter that holds the next serial number, and its value before it has moved.
    serial: tuple[str, int] | None = None

    def to_file(self, row: Row) -> dict[str, Any]:
        return _written_for_file(row) if self.is_written else row_for_file(row)

    def from_file(self, stored: Mapping[str, Any]) -> Row:
        return _written_from_file(stored) if self.is_written else row_from_file(stored)

    def missing(self, row: Row) -> Any:
        """What a field is that the row lacks."""
        return ABSENT if self.is_written and PARTIAL not in row else UNKNOWN


def written_key(values: Collection[Any]) -> str:
    """The key of a written table's row. The parts of a composite one are joined by slashes."""
    if len(values) == 1:
        return text(*values)
    try:
        joined = "/".join(values)  # A path's parts are text already.
    except TypeError:
        joined = "/".join(map(text, values))
    if "%" not in joined and joined.count("/") < len(values):
        return joined
    return "/".join(text(each).replace("%", "%25").replace("/", "%2F") for each in values)


def row_from_file(stored: Mapping[str, Any]) -> Row:
    row = dict(stored)
    return row | dict.fromkeys(row.pop(ABSENT_FIELDS, ()), ABSENT)


def row_for_file(row: Row) -> dict[str, Any]:
    stored = {name: value for name, value in row.items() if value is not ABSENT}
    if len(stored) < len(row):
        stored[ABSENT_FIELDS] = [name for name in row if name not in stored]
    return stored


def _written_for_file(row: Row) -> dict[str, Any]:
    """An unknown field keeps its place, as null. A name that starts with $ gets another, to stay clear of ours."""
    fields = {f"${name}" if name[:1] == "$" else name: value for name, value in row.items() if name is not PARTIAL}
    if unknown := [name for name, value in fields.items() if value is UNKNOWN]:
        fields |= dict.fromkeys(unknown) | {UNKNOWN_FIELDS: unknown}
    return fields | {IS_PARTIAL: True} if PARTIAL in row else fields


def _written_from_file(stored: Mapping[str, Any]) -> Row:
    fields = dict(stored)
    is_partial = fields.pop(IS_PARTIAL, False)
    fields |= dict.fromkeys(fields.pop(UNKNOWN_FIELDS, ()), UNKNOWN)
    row = {name[1:] if name[:2] == "$$" else name: value for name, value in fields.items()}
    return row | {PARTIAL: True} if is_partial else row
