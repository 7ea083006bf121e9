"""The operations, by type: who answers each, how well, what it is seen to do, and its records."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

from soundstage._report.page.fidelity import measured, measured_in_brief, unserved
from soundstage._report.page.fields import type_heading
from soundstage._report.page.markup import Element, h
from soundstage._report.page.parts import anchor, call_of, noun, record_links, section, series
from soundstage._report.records import Record
from soundstage._report.subject import STANDINGS, Operation, Subject
from soundstage._report.verification import Verification
from soundstage._runtime.endpoints import Parameter
from soundstage._values import listed
from soundstage._wording import counted

_METHOD_ORDER = {"GET": 0, "POST": 1, "PUT": 2, "PATCH": 3, "DELETE": 4}
_MEANINGS = {
    "written": "by an author, in Python",
    "learned": "from the recording",
    "replayed": "for recorded calls only",
    "refused": "on every call",
}


def operations(subject: Subject, verified: Verification | None) -> Element:
    groups: dict[str | None, list[Operation]] = defaultdict(list)
    for operation in sorted(subject.operations.values(), key=_order):
        groups[operation.table].append(operation)
    busiest_first = sorted(subject.tables, key=lambda name: -len(groups[name]))
    shown = [*(name for name in busiest_first if groups[name]), *([None] if groups[None] else [])]
    shown += [name for name in busiest_first if not groups[name]]
    base = _shared_start([each.endpoint.template for each in subject.operations.values()])
    present = [name for name in STANDINGS if any(each.standing == name for each in subject.operations.values())]
    choices = [("", "All"), *((name, name.capitalize()) for name in present)]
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
    lead = [(h("b", name.capitalize()), f" {_MEANINGS[name]}. ") for name in present]
    figure = verified and "A percentage is of the ordinary calls that agreed with the application."
    cards = (
        h(
            "div.card.list.group",
            type_heading(subject, name),
            (_operation(subject, each, base, verified) for each in groups[name]),
        )
        for name in shown
    )
    return section(
        "operations", "Operations", [lead, figure], controls, cards, verified and unserved(subject, verified)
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


def _order(operation: Operation) -> tuple[str, int, bool]:
    endpoint = operation.endpoint
    return endpoint.template, _METHOD_ORDER.get(endpoint.method, len(_METHOD_ORDER)), endpoint.writes


def _operation(subject: Subject, operation: Operation, base: str, verified: Verification | None) -> Element:
    summary = h(
        "summary",
        call_of(subject, operation, base),
        h("span.gist", operation.summary),
        measured_in_brief(verified.of(operation.endpoint.name))
        if verified
        else h("span.number.quiet", counted(len(operation.records), "call")),
        h(f"span.pill.{operation.standing}", operation.standing),
    )
    parts = {
        "Tool": h("p", h("code", operation.name), " ", operation.description),
        "Withheld": operation.withheld and h("p", h("code", operation.withheld.reason), " ", operation.withheld.advice),
        "Verified": verified and measured(verified, operation.endpoint.name),
        "Effects": _effects(operation),
        "Arguments": _arguments(operation.endpoint.parameters),
        "Errors": _errors(operation.records),
        "Records": _records(operation),
    }
    body = h("dl.inside", ((h("dt", title), h("dd", content)) for title, content in parts.items() if content))
    return h("details.operation", summary, body, id=anchor(operation), data_standing=operation.standing)


def _effects(operation: Operation) -> list[Element]:
    """What its recorded calls did to the stand-in's store."""
    fields: dict[tuple[str, str], list[str]] = defaultdict(list)
    for change in (each for record in operation.own_records for each in record.changes):
        fields[change.kind, change.table] += change.fields
    return [
        h("p", f"{kind.capitalize()}s {noun(table)}", h("span.quiet", f": {series(own)}") if own else None)
        for (kind, table), own in sorted(fields.items(), key=lambda each: each[0][0] == "update")
    ]


def _arguments(parameters: dict[str, Parameter]) -> Element | None:
    rows = [
        h(
            "tr",
            h("td", h("code", name.strip("{@}"))),
            h("td.quiet", " or ".join(map(str, listed(each.schema.get("type")))), ", required" * each.required),
            h("td", str(each.schema.get("description", ""))),
        )
        for name, each in parameters.items()
    ]
    return h("div.scrolls", h("table", rows)) if rows else None


def _errors(records: list[Record]) -> list[Element]:
    by_status = defaultdict(list)
    for record in records:
        if (record.exchange.status or 0) >= 400:
            by_status[record.exchange.status or 0].append(record)
    return [
        h("p.records", h("b.status.failed", status), h("span.quiet", "in"), record_links(own, 6))
        for status, own in sorted(by_status.items())
    ]


def _records(operation: Operation) -> list[Any]:
    if not operation.records:
        return [h("p.quiet", "No recorded call reaches it.")]
    verdicts = Counter(record.verdict for record in operation.records if record.verdict)
    replayed = (
        f"The stand-in gives the recorded answer to {verdicts['agree']:,} of {counted(verdicts.total(), 'call')}."
    )
    in_timeline = h("a", "All in the timeline", href=f"#calls-{operation.at}")
    return [h("p.records", record_links(operation.records), in_timeline), h("p.quiet", replayed) if verdicts else None]
