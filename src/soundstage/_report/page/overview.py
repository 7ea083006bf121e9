"""The first screen: how far to trust the stand-in, how much it serves, and whether the recording is safe to share."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

from soundstage._report.page.markup import Element, h
from soundstage._report.page.parts import VERDICTS, anchor, percent, shares_bar
from soundstage._report.subject import Subject
from soundstage._report.words.operations import standing
from soundstage._wording import counted

STANDINGS = {"state": "computed", "replayed": "replayed", "refused": "refused"}
_KINDS = ("reads", "writes", "errors")
_MOST_SQUARES, _SQUARES_AREA = 240, 26_000
_LAST_YEAR_9999 = 253_402_300_799


def overview(subject: Subject, comparison: Mapping[str, Any] | None, credentials: int) -> Element:
    model = subject.model
    calls = sum(bool(record.calls) for record in subject.records)
    day = time.strftime(" on %Y-%m-%d", time.gmtime(model.clock)) if 0 < model.clock < _LAST_YEAR_9999 else ""
    lead = [
        "A stateful stand-in for ",
        h("code", model.origin),
        f", learned from {counted(calls, 'call')} recorded{day}.",
    ]
    cards = [_fidelity(comparison), _operations(subject), _holdings(subject, credentials)]
    return h("section", h("header", h("h1", model.name), h("p.lead", lead)), h("div.cards", cards), id="overview")


def _fidelity(comparison: Mapping[str, Any] | None) -> Element:
    if not comparison:
        advice = "To measure it, record other calls and give them as --probe."
        return h("div.card", h("h2", "Fidelity"), h("p.figure", h("b", "Not known")), h("p.note", advice))
    kinds, claim = comparison["kinds"], f"of {counted(comparison['calls'], 'new call')} got the real answer"
    rows = [
        (h("span", kind.capitalize()), shares_bar(kinds[kind]), h("span.number", percent(kinds[kind]["agree"])))
        for kind in _KINDS
        if kinds.get(kind, {}).get("calls")
    ]
    shown = {each: percent(comparison.get(each, 0)) for each in VERDICTS if each != "near" or comparison.get(each)}
    legend = (h(f"li.{verdict}", h("b", share), f" {VERDICTS[verdict]}") for verdict, share in shown.items())
    figure = h("p.figure", h("b", percent(comparison["agree"])), h("span", claim))
    return h("div.card", h("h2", "Fidelity, measured"), figure, h("div.bars", rows), h("ul.legend", legend))


def _operations(subject: Subject) -> Element:
    operations = sorted(subject.model.operations, key=lambda each: list(STANDINGS).index(standing(each)))
    counts = Counter(map(standing, operations))
    side = min(max(int(math.sqrt(_SQUARES_AREA / max(len(operations), 1))) - 4, 8), 28)
    # The list below has the same links, in an order that suits a keyboard.
    squares = [
        h(f"a.{standing(each)}", href=f"#{anchor(subject, each)}", title=subject.name_of(each), tabindex="-1")
        for each in (operations if len(operations) <= _MOST_SQUARES else ())
    ]
    figure = h(
        "p.figure", h("b", f"{counts['state']:,}"), h("span", f"of {len(operations):,} are computed from the state")
    )
    legend = (h(f"li.{name}", h("b", f"{counts[name]:,}"), f" {word}") for name, word in STANDINGS.items())  # type: ignore[index]
    return h(
        "div.card",
        h("h2", "Operations"),
        figure,
        h("div.squares", squares, aria_hidden="true", style=f"--side:{side}px"),
        h("ul.legend", legend),
    )


def _holdings(subject: Subject, credentials: int) -> Element:
    model = subject.model
    entities = sum(map(len, model.entities.values()))
    number, things = counted(entities, "entity", "entities").split()
    state = h("p.figure", h("b", number), h("span", f"{things} of {counted(len(model.types), 'type')}"))
    signed_in = any(record.exchange.caller for record in subject.records)
    none = "Only in sign-in headers, which no bundle keeps" if signed_in else "None found in the recording"
    verdict = f"In {counted(credentials, 'place')} in the recording; hidden here" if credentials else none
    note = h(
        f"a.verdict.{'warning' if credentials else 'notice' if signed_in else 'clear'}", verdict, href="#credentials"
    )
    return h("div.stack", h("div.card", h("h2", "Starting state"), state), h("div.card", h("h2", "Credentials"), note))
