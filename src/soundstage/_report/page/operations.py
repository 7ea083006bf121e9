"""Each type with its fields and its operations: whether each is served, by what rule, and from which records."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from typing import Any

from soundstage._report.page.diagram import type_anchor
from soundstage._report.page.markup import Element, h, prose
from soundstage._report.page.overview import STANDINGS
from soundstage._report.page.parts import anchor, call_of, record_links, section
from soundstage._report.subject import Subject, subject_type
from soundstage._report.words.expressions import argument, field_name
from soundstage._report.words.operations import Rule, standing
from soundstage._report.words.phrases import noun, series
from soundstage._report.words.types import field_rule
from soundstage._rules.model import Operation
from soundstage._values import Row, is_empty
from soundstage._wording import counted

_METHOD_ORDER = {"GET": 0, "POST": 1, "PUT": 2, "PATCH": 3, "DELETE": 4}
_LONGEST_EXAMPLE, _ROWS_SAMPLED = 48, 20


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
        h(f"label.{value or 'all'}", h("input", type="radio", name=name, value=value, checked=not value), text)
        for value, text in choices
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
    fields = [field for field in model.types[name].fields if field_name(field) == field]
    facts = f"{len(model.entities.get(name, ())):,} at the start · {counted(len(fields), 'field')}"
    summary = h("summary.heading", h("h3", noun(name).capitalize()), h("span.quiet", facts))
    about = h("details", summary, h("div.inside", _fields(subject, name, fields)), id=type_anchor(model, name))
    return h("div.card.list.group", about, rows)


def _fields(subject: Subject, name: str, fields: list[str]) -> Element:
    model, entity_type = subject.model, subject.model.types[name]
    rows = [_without_named_value(subject, row) for row in list(model.entities.get(name, {}).values())[:_ROWS_SAMPLED]]
    lines = []
    for field in fields:
        example = next((row[field] for row in rows if not is_empty(row.get(field))), None)
        cells = [
            h("td", h("code", field)),
            h("td.quiet", "reference" if field in entity_type.links else entity_type.fields[field]),
            h("td", prose(field_rule(model, name, field, subject.hide))),
            h("td", example is not None and _example(subject, example, field)),
        ]
        lines.append(h("tr", cells))
    heads = (h("th", each, scope="col") for each in ("Field", "Type", "Rule", "Example"))
    return h("div.scrolls", h("table.fields", h("tr", heads), lines))


def _without_named_value(subject: Subject, row: Row) -> Row:
    """In {"name": "api_key", "value": …} one field says that another is a credential."""
    return (
        row if subject.hide.is_safe({key: row.get(key) for key in ("name", "key", "value")}) else row | {"value": None}
    )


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
    if errors := [(status, cause) for status, cause in rule.errors() if status]:
        lines = (h("tr", h("td", h("span.status.failed", status)), h("td", prose(cause))) for status, cause in errors)
        parts.append(("Fails when", h("table", lines)))
    if unseen := [cause for status, cause in rule.errors() if not status]:
        parts.append(("Refused when", h("p", prose(" ".join(unseen)))))
    in_timeline = h("a", "All in the timeline", href="#" + anchor(subject, operation).replace("operation", "calls"))
    parts.append(("Records", h("div", h("p.records", record_links(records), in_timeline), _proof(operation))))
    parts.append(("Tool", h("p", h("code", subject.name_of(operation)))))
    body = h("dl.inside", ((h("dt", title), h("dd", content)) for title, content in parts))
    return h("details.operation", summary, body, id=anchor(subject, operation), data_standing=own)


def _proof(operation: Operation) -> Element | None:
    facts = [f"replay confirmed {counted(len(operation.confirmed_by), 'call')}"] if operation.confirmed_by else []
    facts += [] if operation.contradicted_by is None else [f"record {operation.contradicted_by} contradicted the rule"]
    return h("p.quiet", f"{series(facts).capitalize()}.") if facts else None
