"""Each type with its fields and its operations: whether each is served, by what rule, and from which records."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from typing import Any

from soundstage._model.model import Operation
from soundstage._report.page.diagram import type_anchor
from soundstage._report.page.markup import Element, h, prose
from soundstage._report.page.overview import STANDINGS
from soundstage._report.page.parts import anchor, call_of, record_links, section
from soundstage._report.subject import Subject, subject_type
from soundstage._report.words.expressions import argument
from soundstage._report.words.operations import Rule, standing
from soundstage._report.words.phrases import counted, noun, series
from soundstage._report.words.types import field_rule

_METHOD_ORDER = {"GET": 0, "POST": 1, "PUT": 2, "PATCH": 3, "DELETE": 4}
_LONGEST_EXAMPLE, _ROWS_SAMPLED = 60, 20


def operations(subject: Subject) -> Element:
    model = subject.model
    groups: dict[str | None, list[Operation]] = defaultdict(list)
    for operation in sorted(
        model.operations, key=lambda each: (each.template, _METHOD_ORDER.get(each.method, 5), each.writes)
    ):
        groups[subject_type(model, operation)].append(operation)
    busiest_first = sorted(model.types, key=lambda name: -len(groups[name]))
    shown = [*(name for name in busiest_first if groups[name]), *([None] if groups[None] else [])]
    shown += [name for name in busiest_first if not groups[name]]
    base = _shared_start([each.template for each in model.operations])
    choices = [("", "All"), *((name, word.capitalize()) for name, word in STANDINGS.items())]
    controls = h(
        "div.controls.scripted",
        h(
            "input",
            type="search",
            id="operation-search",
            placeholder="Filter operations",
            aria_label="Filter operations",
        ),
        radios("standing", "Show", choices),
        h("span.quiet", id="operation-count", role="status"),
    )
    lead = [
        *(h("b", "Computed"), " answers follow a rule, and see every earlier write. "),
        *(h("b", "Replayed"), " ones answer only the calls that were recorded. Open one for its rule."),
    ]
    return section(
        "operations", "Operations", lead, controls, (_group(subject, name, groups[name], base) for name in shown)
    )


def radios(name: str, title: str, choices: list[tuple[str, str]]) -> Element:
    labels = (
        h("label", h("input", type="radio", name=name, value=value, checked=not value), text) for value, text in choices
    )
    return h("div.choices", labels, role="radiogroup", aria_label=title)


def _shared_start(templates: list[str]) -> str:
    """The longest start that nearly all routes have."""
    literal = [each.partition("{")[0] for each in templates]
    starts = Counter(each[:at] for each in literal for at, sign in enumerate(each[:-1]) if sign == "/")
    return max((start for start, count in starts.items() if count >= 0.8 * len(templates)), key=len, default="")


def _group(subject: Subject, name: str | None, own: list[Operation], base: str) -> Element:
    rows = [_operation(subject, each, base) for each in own]
    if name is None:
        return h("div.card.list.group", h("div.heading", h("h3", "Other operations")), rows)
    model = subject.model
    fields = [field for field in model.types[name].fields if not field.startswith("$")]
    facts = f"{len(model.entities.get(name, ())):,} at the start · {counted(len(fields), 'field')}"
    summary = h("summary.heading", h("h3", noun(name).capitalize()), h("span.quiet", facts))
    about = h("details", summary, h("div.inside", _fields(subject, name, fields)), id=type_anchor(model, name))
    return h("div.card.list.group", about, rows)


def _fields(subject: Subject, name: str, fields: list[str]) -> Element:
    model = subject.model
    # A row is judged whole, since one member may say that another is a credential.
    rows = list(model.entities.get(name, {}).values())[:_ROWS_SAMPLED]
    safe = {
        id(row): subject.hide.is_safe({key: row[key] for key in ("name", "key", "value") if key in row}) for row in rows
    }
    lines = []
    for field in fields:
        values = (
            row[field]
            for row in rows
            if row.get(field) not in (None, "", [], {}) and (field != "value" or safe[id(row)])
        )
        example = next(values, None)
        shown = _example(subject, example, field) if example is not None else None
        rule = prose(field_rule(model, name, field, subject.hide))
        lines.append(
            h(
                "tr",
                h("td", h("code", field)),
                h("td.quiet", model.types[name].fields[field]),
                h("td", rule),
                h("td", shown),
            )
        )
    return _table(["Field", "Type", "Rule", "Example"], lines)


def _example(subject: Subject, value: Any, field: str) -> Element:
    if not subject.hide.is_safe(value, field.removesuffix(".value")):
        return h("span.quiet", "hidden")
    spelled = json.dumps(value, ensure_ascii=False)
    return h("code.example", spelled if len(spelled) <= _LONGEST_EXAMPLE else f"{spelled[:_LONGEST_EXAMPLE]}…")


def _operation(subject: Subject, operation: Operation, base: str) -> Element:
    rule, own = Rule(subject.model, operation, subject.hide), standing(operation)
    records = subject.records_of[operation.name]
    summary = h(
        "summary",
        call_of(subject, operation, base),
        h("span.gist", rule.summary()),
        h("span.number.quiet", counted(len(records), "call")),
        h(f"span.pill.{own}", STANDINGS[own]),
    )
    parts = [("Rule", h("ol.steps", (h("li", prose(step)) for step in rule.steps())))]
    if advice := rule.advice():
        parts.append(("To serve it", h("p", advice)))
    if uses := rule.arguments():
        lines = (h("tr", h("td", prose(argument(name))), h("td", prose(use))) for name, use in uses.items())
        parts.append(("Arguments", h("table", lines)))
    if errors := rule.errors():
        lines = (
            h(
                "tr",
                h("td", h("span.status.failed", status) if status else h("span.quiet", "refused")),
                h("td", prose(cause)),
            )
            for status, cause in errors
        )
        parts.append(("Fails when", h("table.errors", lines)))
    parts.append(("Records", h("div", h("p.records", record_links(records)), _proof(operation))))
    parts.append(("Tool", h("p", h("code", subject.name_of(operation)))))
    body = h("dl.inside", ((h("dt", title), h("dd", content)) for title, content in parts))
    return h("details.operation", summary, body, id=anchor(subject, operation), data_standing=own)


def _proof(operation: Operation) -> Element | None:
    facts = [f"replay confirmed {counted(len(operation.confirmed_by), 'call')}"] if operation.confirmed_by else []
    facts += [] if operation.contradicted_by is None else [f"record {operation.contradicted_by} contradicted the rule"]
    return h("p.quiet", f"{series(facts).capitalize()}.") if facts else None


def _table(columns: list[str], lines: list[Element]) -> Element:
    return h("div.scrolls", h("table.fields", h("tr", (h("th", each, scope="col") for each in columns)), lines))
