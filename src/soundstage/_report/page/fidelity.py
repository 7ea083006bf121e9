"""How well the stand-in agrees with the application: in all, by operation, and each mismatch that `verify` shrank."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import msgspec

from soundstage._report.page.markup import Element, h
from soundstage._report.page.parts import (
    VERDICTS,
    call_of,
    folded,
    method,
    percent,
    record_links,
    route,
    section,
    shares_bar,
    tool_link,
)
from soundstage._report.subject import Subject
from soundstage._report.verification import Figure, Mismatch, Step, Verification
from soundstage._wording import counted

_MISMATCHES_SHOWN, _LONGEST_SENT = 6, 2000
_CONFIRMED = {True: " These calls missed again on the application.", False: " These calls alone did not miss again."}


def fidelity(current: Verification | None, stored: Verification | None, probe: Mapping[str, Any] | None) -> Element:
    """`stored` is stale unless it is `current` too."""
    if current:
        return h("div.card", h("h2", "Fidelity, verified"), _verified(current), probe and _probe_in_brief(probe))
    if stored:
        state, note = (
            "Stale",
            f"An earlier version agreed on {percent(stored.agree)} of {counted(stored.calls, 'fresh call')}. ",
        )
    else:
        state, note = "Never measured", ""
    advice = h("p.note", note, h("code", "soundstage verify"), " compares this one with the live application.")
    if probe:
        return h("div.card", h("h2", "Fidelity, on the probe"), _probe(probe), stored and advice)
    other = h("p.note", "With no live one, record other calls and give them as ", h("code", "--probe"), ".")
    return h("div.card", h("h2", "Fidelity"), h("p.figure.absent", h("b", state)), advice, other)


def measured(verified: Verification, operation: str) -> list[Element]:
    bars = _bars(verified.of(operation), verified.edge.of(operation))
    own = [(at, each) for at, each in enumerate(verified.mismatches) if each.operation == operation]
    links = [h("a.record", f"Mismatch {at + 1}", href=f"#mismatch-{at}") for at, _ in own]
    return [
        bars if bars.children else h("p.quiet", "No call of it was drawn."),
        *([h("p.records", links)] * bool(links)),
    ]


def measured_in_brief(figure: Figure | None) -> Element:
    if not figure:
        return h("span.measured.quiet", h("span.bar"), "–", title="Not measured")
    return h("span.measured", shares_bar(_shares(figure)), percent(figure.agree), title=_spread(figure))


def unserved(subject: Subject, verified: Verification) -> Element | None:
    """The routes that `verify` called, and that reach no operation."""
    rows = [
        h(
            "div.row",
            route(subject.hide.url(each.operation)),
            measured_in_brief(each),
            h("span.pill.refused", "missing"),
        )
        for each in verified.operations
        if each.operation not in subject.operations
    ]
    return h("div.card.list.group", h("div.heading", h("h3", "Not served")), rows) if rows else None


def mismatches(subject: Subject, verified: Verification) -> Element:
    rows = [_mismatch(subject, at, each) for at, each in enumerate(verified.mismatches)]
    lead = "The main causes of disagreement, each shrunk to the fewest calls that show it."
    return section("mismatches", "Mismatches", lead, h("div.card.list", folded(rows, _MISMATCHES_SHOWN)))


def _verified(verified: Verification) -> list[Any]:
    calls = counted(verified.calls, "fresh call" if verified.writes else "fresh read")
    return [
        h("p.figure", h("b", percent(verified.agree)), h("span", f"of {calls} agreed with the live application")),
        _bars(verified, verified.edge),
        h("p.note", "Ranges are 95% intervals.", not verified.writes and " Writes were not measured."),
        _legend(_shares(verified)),
    ]


def _probe(probe: Mapping[str, Any]) -> list[Element]:
    claim = f"of {counted(probe['calls'], 'new call')} got the real answer"
    rows = (_bar(kind.capitalize(), each, counted(each["calls"], "call")) for kind, each in probe["kinds"].items())
    return [h("p.figure", h("b", percent(probe["agree"])), h("span", claim)), h("div.bars", rows), _legend(probe)]


def _probe_in_brief(probe: Mapping[str, Any]) -> Element:
    return h("p.note", f"On the probe, {percent(probe['agree'])} of {counted(probe['calls'], 'call')} agreed.")


def _bars(ordinary: Figure | None, edge: Figure | None) -> Element:
    figures = {"Ordinary": ordinary, "Edge": edge}.items()
    return h("div.bars", (_bar(name, _shares(each), _spread(each)) for name, each in figures if each and each.calls))


def _bar(name: str, shares: Mapping[str, Any], note: str) -> list[Element]:
    return [h("span", name), shares_bar(shares), h("span.number", percent(shares["agree"])), h("span.quiet", note)]


def _spread(figure: Figure) -> str:
    low, high = figure.interval
    return f"{low:g}–{high:g}%, {counted(figure.calls, 'call')}"


def _shares(figure: Figure) -> dict[str, Any]:
    return msgspec.structs.asdict(figure)


def _legend(shares: Mapping[str, Any]) -> Element:
    shown = (each for each in VERDICTS if each != "near" or shares[each])
    return h("ul.legend", (h(f"li.{each}", h("b", percent(shares[each])), f" {VERDICTS[each]}") for each in shown))


def _mismatch(subject: Subject, at: int, miss: Mismatch) -> Element:
    operation, hide = subject.operations.get(miss.operation), subject.hide
    lines = [hide.plain(each) for each in miss.lines]
    verdict = miss.verdict if miss.verdict in VERDICTS else "wrong"
    summary = h(
        "summary",
        call_of(subject, operation) if operation else route(hide.url(miss.operation)),
        h("span.gist", _gist(lines)),
        h("span.quiet.number", "edge" if miss.kind == "edge" else counted(miss.count, "call")),
        # One whose headers alone differ agrees.
        h("span.pill.near", "headers") if verdict == "agree" else h(f"span.pill.{verdict}", verdict),
    )
    first = [each for each in subject.records if each.run.name == miss.run and each.exchange.ordinal == miss.ordinal]
    told = (
        f" missed {counted(miss.count, 'time')} in this way.",
        miss.confirmed is not None and _CONFIRMED[miss.confirmed],
    )
    inside = [
        h("p.quiet", tool_link(subject, miss.operation), told),
        h("ol.script", (_step(subject, each) for each in miss.script)),
        h("pre.told", "\n".join(lines)),
        h("p.records", h("span.quiet", "First in record"), record_links(first)) if first else None,
    ]
    return h("details", summary, h("div.inside", inside), id=f"mismatch-{at}")


def _gist(lines: list[str]) -> str:
    """The lines are both answers, each after its status, or else the differences."""
    match [line.split(" ", 2) for line in lines]:
        case [["real", *_], ["ours", "refused:" | "crashed:", why]]:
            return why
        case [["real", real, *_], ["ours", ours, *_]]:
            return f"Status {ours}, not {real}"
    return "".join(lines[:1])


def _step(subject: Subject, step: Step) -> Element:
    sent = subject.hide.body("request", step.body, step.headers.get("content-type"), _LONGEST_SENT)
    target = subject.hide.url(step.target)[:_LONGEST_SENT]
    conditions = (f"{name}: {value}" for name, value in step.headers.items() if name.startswith("if-"))
    return h(
        "li", method(step.method), route(target), (h("code.example", each) for each in (*conditions, sent) if each)
    )
