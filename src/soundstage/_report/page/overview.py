"""The first screen: how far to trust the stand-in, how much it serves, and whether the recording is safe to share."""

from __future__ import annotations

import math
import time
from collections import Counter

from soundstage._report.page.markup import Element, h
from soundstage._report.page.parts import anchor
from soundstage._report.subject import STANDINGS, Subject
from soundstage._wording import counted

_MOST_SQUARES, _SQUARES_AREA = 240, 26_000
_LAST_YEAR_9999 = 253_402_300_799


def overview(subject: Subject, fidelity: Element, credentials: int) -> Element:
    world = subject.world
    kinds = Counter(record.run.kind == "recording" for record in subject.records if record.endpoints)
    day = time.strftime(" on %Y-%m-%d", time.gmtime(world.clock)) if 0 < world.clock < _LAST_YEAR_9999 else ""
    live = f" and {counted(kinds[False], 'live call')}" if kinds[False] else ""
    lead = [
        "A stateful stand-in for ",
        h("code", world.origins[0]),
        f", from {counted(kinds[True], 'call')} recorded{day}{live}.",
    ]
    cards = [fidelity, _operations(subject), _holdings(subject, credentials)]
    return h("section", h("header", h("h1", world.name), h("p.lead", lead)), h("div.cards", cards), id="overview")


def _operations(subject: Subject) -> Element:
    operations = sorted(subject.operations.values(), key=lambda each: STANDINGS.index(each.standing))
    counts = Counter(each.standing for each in operations)
    side = min(max(int(math.sqrt(_SQUARES_AREA / max(len(operations), 1))) - 4, 8), 28)
    # The list below has the same links, in an order that suits a keyboard.
    squares = [
        h(f"a.{each.standing}", href=f"#{anchor(each)}", title=each.name, tabindex="-1")
        for each in (operations if len(operations) <= _MOST_SQUARES else ())
    ]
    computed = counts["written"] + counts["learned"]
    figure = h("p.figure", h("b", f"{computed:,}"), h("span", f"of {len(operations):,} are computed from the state"))
    legend = (h(f"li.{name}", h("b", f"{count:,}"), f" {name}") for name, count in counts.items())
    return h(
        "div.card",
        h("h2", "Operations"),
        figure,
        h("div.squares", squares, aria_hidden="true", style=f"--side:{side}px"),
        h("ul.legend", legend),
    )


def _holdings(subject: Subject, credentials: int) -> Element:
    entities = sum(map(subject.count, subject.tables))
    number, things = counted(entities, "entity", "entities").split()
    state = h("p.figure", h("b", number), h("span", f"{things} of {counted(len(subject.tables), 'type')}"))
    signed_in = any(record.exchange.caller for record in subject.records)
    none = "Only in sign-in headers, which no bundle keeps" if signed_in else "None found in the recording"
    verdict = f"In {counted(credentials, 'place')} in the recording; hidden here" if credentials else none
    note = h(f"a.verdict.{'notice' if credentials or signed_in else 'clear'}", verdict, href="#credentials")
    return h("div.stack", h("div.card", h("h2", "Starting state"), state), h("div.card", h("h2", "Credentials"), note))
