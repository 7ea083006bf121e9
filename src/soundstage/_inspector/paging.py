"""How much of a collection a view has shown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

_Row = TypeVar("_Row")


def page(rows: Sequence[_Row], request: Mapping[str, Any]) -> tuple[Sequence[_Row], dict[str, Any]]:
    """The rows that the request's `offset` and `limit` select, and the result's `coverage`."""
    end = request["offset"] + request["limit"]
    shown = rows[request["offset"] : end]
    return shown, _coverage("page", len(shown), len(rows), end if end < len(rows) else None)


def unpaged(total: int) -> dict[str, Any]:
    return _coverage("complete-within-view", total, total, None)


def _coverage(status: str, examined: int, total: int, next_offset: int | None) -> dict[str, Any]:
    exhausted = next_offset is None
    return {"status": status, "examined": examined, "total": total, "next_offset": next_offset, "exhausted": exhausted}
