"""Pieces that several sections share."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from soundstage._report.page.markup import Element, h
from soundstage._report.subject import Record, Subject
from soundstage._rules.model import Operation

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
    if operation.variant is None:
        return [method(operation.method), route(subject.hide.url(operation.template), dimmed)]
    labels = ("MUTATE", "QUERY") if operation.style == "graphql" else ("RPC", "RPC")
    return [method("POST" if operation.writes else "GET", labels[not operation.writes]), route(operation.variant)]


def anchor(subject: Subject, operation: Operation) -> str:
    return f"operation-{next(at for at, each in enumerate(subject.model.operations) if each is operation)}"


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
