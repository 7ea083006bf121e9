"""Pieces that several sections share."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from soundstage._report.page.markup import Element, h
from soundstage._report.records import Record
from soundstage._report.subject import Operation, Subject
from soundstage._wire.words import split

_RECORDS_LINKED = 16
_COLOURED = frozenset({"GET", "POST", "PUT", "PATCH", "DELETE"})
VERDICTS = {"agree": "agree", "near": "nearly agree", "refused": "refused", "wrong": "wrong"}


def section(name: str, title: str, lead: Any, *children: Any) -> Element:
    head = h("header", h("h2", title, id=f"{name}-title"), h("p.lead", lead))
    return h("section", head, children, id=name, aria_labelledby=f"{name}-title")


def method(name: str, label: str | None = None) -> Element:
    return h(f"span.method.{name.lower() if name in _COLOURED else 'other'}", label or name[:12])


def route(target: str, dimmed: str = "") -> Element:
    """`dimmed` is the start that all routes share."""
    start = dimmed if target.startswith(dimmed) else ""
    parts = enumerate(re.split(r"(\{[^{}/]+\})", target[len(start) :]))
    return h("code.route", start and h("span.base", start), (h("var", each) if at % 2 else each for at, each in parts))


def call_of(subject: Subject, operation: Operation, dimmed: str = "") -> list[Element]:
    endpoint = operation.endpoint
    if endpoint.variant is None:
        return [method(endpoint.method), route(subject.hide.url(endpoint.template) + _conditions(operation), dimmed)]
    labels = ("MUTATE", "QUERY") if endpoint.style == "graphql" else ("RPC", "RPC")
    return [method("POST" if endpoint.writes else "GET", labels[not endpoint.writes]), route(endpoint.variant)]


def _conditions(operation: Operation) -> str:
    """What tells it from others on its route."""
    return "".join(
        f" {name.lstrip('@')}={each}" for own in operation.endpoint.fixed.values() for name, each in own.items()
    )


def anchor(operation: Operation) -> str:
    return f"operation-{operation.at}"


def type_anchor(subject: Subject, table: str) -> str:
    return f"type-{list(subject.tables).index(table)}"


def tool_link(subject: Subject, name: str) -> Element:
    operation = subject.operations.get(name)
    return (
        h("a", h("code", operation.name), href=f"#{anchor(operation)}")
        if operation
        else h("code", subject.hide.url(name))
    )


def noun(table: str) -> str:
    return " ".join(split(table)) or "entity"


def series(parts: Iterable[str], most: int = 12) -> str:
    """`a, b and c`."""
    own = list(dict.fromkeys(parts))
    if len(own) > most + 1:
        own = [*own[:most], f"{len(own) - most} more"]
    return f"{', '.join(own[:-1])} and {own[-1]}" if len(own) > 1 else "".join(own)


def folded(rows: Sequence[Element], most: int) -> list[Element]:
    """A long list shows its start, and the rest on demand."""
    if len(rows) <= most + 1:
        return list(rows)
    return [
        *rows[:most],
        h("details.more", h("summary.quiet", f"{len(rows) - most:,} more"), h("div.list", rows[most:])),
    ]


def record_links(records: Sequence[Record], most: int = _RECORDS_LINKED) -> list[Any]:
    links = [
        h("a.record" + ".failed" * (not each.succeeded), each.label, href=f"#record-{each.at}")
        for each in records[:most]
    ]
    return [*links, len(records) > most and h("span.quiet", f"and {len(records) - most:,} more")]


def shares_bar(shares: Mapping[str, Any]) -> Element:
    present = {verdict: float(shares[verdict]) for verdict in VERDICTS if shares.get(verdict)}
    said = ", ".join(f"{percent(share)} {VERDICTS[verdict]}" for verdict, share in present.items())
    parts = (h(f"i.{verdict}", style=f"flex-grow:{share:g}") for verdict, share in present.items())
    return h("span.bar", parts, role="img", aria_label=said, title=said)


def percent(share: float) -> str:
    """Never rounded to all or to nothing."""
    return f"{share:.1f}%" if 0 < share < 1 or 99 < share < 100 else f"{share:.0f}%"
