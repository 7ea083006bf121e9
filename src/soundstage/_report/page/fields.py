"""A type's heading, which opens on its fields."""

from __future__ import annotations

import json
from itertools import islice
from typing import Any

from soundstage._report.page.markup import Element, h
from soundstage._report.page.parts import noun, type_anchor
from soundstage._report.records import is_field
from soundstage._report.subject import Subject
from soundstage._store.tables import Table
from soundstage._values import ABSENT, UNKNOWN, Row, is_empty, kind_of, leaves
from soundstage._wording import counted

_LONGEST_EXAMPLE, _ROWS_SAMPLED = 48, 20


def type_heading(subject: Subject, name: str | None) -> Element:
    if name is None:
        return h("div.heading", h("h3", "Other operations"))
    table, rows = subject.tables[name], _sample(subject, name)
    known = [*table.key, *(table.fields or ()), *(field for row in rows for field in row), *table.links]
    lines = [_field(subject, table, field, rows) for field in dict.fromkeys(filter(is_field, known))]
    facts = f"{subject.count(name):,} at the start · {counted(len(lines), 'field')}"
    summary = h("summary.heading", h("h3", noun(name).capitalize()), h("span.quiet", facts))
    heads = h("tr", (h("th", each, scope="col") for each in ("Field", "Type", "Role", "Example")))
    fields = h("div.inside", h("div.scrolls", h("table.fields", heads, lines)))
    return h("details", summary, fields, id=type_anchor(subject, name))


def _sample(subject: Subject, name: str) -> list[Row]:
    """Rows of the starting state, or else those that calls made."""
    made = (change.row for record in subject.records for change in record.changes if change.table == name)
    rows = [row for _, row in islice(subject.world.start.items(name), _ROWS_SAMPLED)] or islice(made, _ROWS_SAMPLED)
    return [
        _without_named_value(subject, {field: each for field, each in row.items() if _is_json(each)}) for row in rows
    ]


def _is_json(value: Any) -> bool:
    return not any(each is UNKNOWN or each is ABSENT for _, each in leaves(value))


def _without_named_value(subject: Subject, row: Row) -> Row:
    """In {"name": "api_key", "value": …} one field says that another is a credential."""
    is_safe = "value" not in row or subject.hide.is_safe({key: row.get(key) for key in ("name", "key", "value")})
    return row if is_safe else row | {"value": None}


def _field(subject: Subject, table: Table, field: str, rows: list[Row]) -> Element:
    values = [row[field] for row in rows if field in row]
    example = next((each for each in values if not is_empty(each)), None)
    return h(
        "tr",
        h("td", h("code", field)),
        h("td.quiet", " or ".join(dict.fromkeys(map(kind_of, values)))),
        h("td", _role(subject, table, field)),
        h("td", example is not None and _example(subject, example, field)),
    )


def _role(subject: Subject, table: Table, field: str) -> Any:
    if (target := table.links.get(field, "")) in subject.tables:
        return h("a", f"→ {noun(target)}", href=f"#{type_anchor(subject, target)}")
    return "key" if field in table.key else "label" if field == table.label else ""


def _example(subject: Subject, value: Any, field: str) -> Element:
    if not subject.hide.is_safe(value, field.removesuffix(".value")):
        return h("span.quiet", "hidden")
    spelled = json.dumps(value, ensure_ascii=False)
    return h("code.example", spelled if len(spelled) <= _LONGEST_EXAMPLE else f"{spelled[:_LONGEST_EXAMPLE]}…")
