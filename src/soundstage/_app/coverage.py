"""Which rows of a written table may exist although the store does not hold them.

A table is whole unless an author has said otherwise. A *part* of one is the rows that have given values in given
fields; no fields make the whole table. The parts are kept in a hidden table, so they fork and roll back with the rest.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from soundstage._store.rows import Store
from soundstage._store.tables import Table
from soundstage._values import text

COVERAGE = Table("$coverage", ("table",), is_written=True, is_hidden=True)

_Part = dict[str, str]


def is_whole(rows: Store, table: str, equal: Mapping[str, Any]) -> bool:
    """Whether every row with these values is held. The latest word on a part counts."""
    if (said := rows.row(COVERAGE.name, table)) is None:
        return True
    asked = _part(equal)
    for whole, part in reversed(said["parts"]):
        if whole and part.items() <= asked.items():
            return True
        if not whole and all(asked.get(field, value) == value for field, value in part.items()):
            return False
    return True


def declare(rows: Store, table: str, equal: Mapping[str, Any], *, whole: bool) -> None:
    part, said = _part(equal), rows.row(COVERAGE.name, table) or {"parts": []}
    standing = [each for each in said["parts"] if not part.items() <= each[1].items()]
    rows.put(COVERAGE.name, table, {"table": table, "parts": [*standing, [whole, part]]})


def _part(equal: Mapping[str, Any]) -> _Part:
    return {field: text(value) for field, value in equal.items()}
