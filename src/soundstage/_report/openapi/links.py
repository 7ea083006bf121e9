"""Links between operations: where an answer shows an entity, the calls whose path it can fill.

A *stem* is a path up to one of its parameters. The calls that end at a stem show which field of which table that
parameter is, and every longer path under the stem takes the same.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from soundstage._captures.pointers import child
from soundstage._report.entities import Shown
from soundstage._report.openapi.routes import METHODS, PLACEHOLDER, Route
from soundstage._report.subject import Subject
from soundstage._values import Row, is_scalar, text


class Links:
    def __init__(self, subject: Subject, routes: list[Route]) -> None:
        self._targets = [(each, _stems(each)) for each in routes if each.only and each.names and each.method in METHODS]
        votes: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        for route, stems in self._targets:
            if "/" not in route.path.rstrip("/").rpartition("}")[2]:
                votes[stems[-1]].update(_named_fields(route))
        self._fields = {stem: _likeliest(subject, own) for stem, own in votes.items() if own}

    def of(self, source: Route) -> dict[str, dict[str, Any]]:
        """By status. A create or a read leads to every call on its entity, and a list to the reads."""
        links: dict[str, dict[str, Any]] = {}
        for record, shown in source.only.shown if source.only else ():
            is_made = any(each.kind == "create" and each.table == shown.table for each in record.changes)
            if record in source.calls and (is_made or not record.writes):
                links.setdefault(str(record.exchange.status), dict(self._from(source, shown)))
        return {status: own for status, own in links.items() if own}

    def _from(self, source: Route, shown: Shown) -> Iterator[tuple[str, dict[str, Any]]]:
        sent = {stem: f"$request.path.{name}" for stem, name in zip(_stems(source), source.names, strict=True)}
        for target, stems in self._targets:
            table, field = self._fields.get(stems[-1], ("", ""))
            if target is source or table != shown.table or (shown.is_listed and target.operations[0].endpoint.writes):
                continue
            values = [*map(sent.get, stems[:-1]), f"$response.body#{child(shown.pointer, field)}"]
            if field in shown.entity and all(values):
                yield target.id, {"operationId": target.id, "parameters": dict(zip(target.names, values, strict=True))}


def _stems(route: Route) -> list[str]:
    return [PLACEHOLDER.sub("{}", route.path[: each.end()]) for each in PLACEHOLDER.finditer(route.path)]


def _named_fields(route: Route) -> Iterator[tuple[str, str]]:
    """For each call, the fields that hold its last path value, in what it showed or changed."""
    shown = dict(route.operations[0].shown)
    for record, values in route.calls.items():
        rows: list[tuple[str, Row]] = [(each.table, each.row) for each in record.changes if each.kind == "delete"]
        rows = [(shown[record].table, shown[record].entity)] if record in shown else rows[:1]
        for table, row in rows:
            yield from ((table, name) for name, each in row.items() if is_scalar(each) and text(each) == values[-1])


def _likeliest(subject: Subject, votes: Counter[tuple[str, str]]) -> tuple[str, str]:
    return max(votes, key=lambda each: (votes[each], each[1] in subject.tables[each[0]].key))
