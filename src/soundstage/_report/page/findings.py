"""The shorter sections: what to record next, a probe's misses, the timeline, and where credentials are."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from soundstage._captures.scrub.scan import SCAN_BYTES, find_secrets, unscanned_bodies
from soundstage._report.draft import to_record
from soundstage._report.page.markup import Element, h
from soundstage._report.page.parts import anchor, call_of, method, record_links, route, section
from soundstage._report.records import Record
from soundstage._report.subject import Subject
from soundstage._wording import counted

_MOST_SUGGESTED, _PLACES_SHOWN = 10, 40
_LONGEST_TARGET = 300

Places = dict[str, list[Record]]


def record_next(subject: Subject) -> Element | None:
    if not (gaps := to_record(subject.world)[:_MOST_SUGGESTED]):
        return None
    heaviest = max(gap.weight for gap, _ in gaps) or 1
    rows = []
    for gap, count in gaps:
        operation = subject.operations[gap.tool]
        concrete = [method(gap.method), route(subject.hide.url(gap.target)[:_LONGEST_TARGET])]
        call = h(
            "a", call_of(subject, operation) if operation.endpoint.variant else concrete, href=f"#{anchor(operation)}"
        )
        why = h("p", gap.why, count > 1 and " There are more calls like it.")
        gain = h("span.gain", h("i", style=f"width:{max(100 * gap.weight / heaviest, 4):.0f}%"), aria_hidden="true")
        rows.append(h("li", h("div", call, why), gain))
    lead = [
        "The calls that would remove the most refusals. Record them, and add the file with ",
        h("code", "--also"),
        ".",
    ]
    return section("next", "Record next", lead, h("ol.card.list.suggestions", rows))


def misses(comparison: Mapping[str, Any]) -> Element:
    count = len(comparison["misses"])
    if not count:
        return section(
            "misses", "Misses", f"All {counted(comparison['calls'], 'call')} of the probe got the real answer."
        )
    guessed = " With one run of the probe, generated ids and times were guessed." * (comparison["runs"] == 1)
    lead = (
        f"{count:,} of the probe’s {counted(comparison['calls'], 'call')}, the worst first. Open one for both answers."
    )
    return section("misses", "Misses", lead + guessed, _listed_by_script("miss"))


def timeline(subject: Subject, controls: Element) -> Element:
    lead = f"All {counted(len(subject.records), 'record')}, in order. Headers are left out, and long bodies are cut."
    strip = h("div.strip.scripted", id="call-strip", aria_hidden="true")
    return section("timeline", "Timeline", lead, controls, strip, _listed_by_script("call"))


def credential_places(subject: Subject) -> Places:
    places: Places = defaultdict(list)
    records = {id(record.exchange): record for record in subject.records}
    # Live runs are scrubbed as they are made.
    for recording in (run for run in subject.runs if run.kind == "recording"):
        by_ordinal = {exchange.ordinal: records[id(exchange)] for exchange in recording.exchanges}
        for secret in find_secrets(recording.exchanges):
            own = places[re.sub(r"/\d+(?=/|$)", "/*", secret.where)]
            own += [] if own[-1:] == [by_ordinal[secret.ordinal]] else [by_ordinal[secret.ordinal]]
    return places


def credentials(subject: Subject, places: Places) -> Element:
    unscanned = len(unscanned_bodies(record.exchange for record in subject.records))
    caveat = (
        unscanned and f" This list leaves out {counted(unscanned, 'body', 'bodies')} of over {SCAN_BYTES >> 20} MiB."
    )
    transport = " A capture may hold cookies and authorization headers; a bundle never does."
    if not places:
        lead = "No URL, body or custom header holds a value with the name or the shape of a credential."
        return section("credentials", "Credentials", [lead, caveat or None, transport])
    advice = [
        "Hidden here. A capture holds them; a bundle has dummies, unless built with ",
        h("code", "--no-scrub"),
        ".",
    ]
    rows = [
        h("li", h("code", where), h("p.records", record_links(records, 8)))
        for where, records in list(places.items())[:_PLACES_SHOWN]
    ]
    more = len(places) > _PLACES_SHOWN and h("li.quiet", f"and {counted(len(places) - _PLACES_SHOWN, 'more place')}")
    return section("credentials", "Credentials", [advice, caveat or None], h("ul.card.list.places", rows, more))


def _listed_by_script(name: str) -> list[Element]:
    return [
        h("noscript", h("p.card", "This list needs JavaScript.")),
        h("div.card.list.scripted", id=f"{name}-list"),
        h(
            "div.pager.scripted",
            h("button", "Previous", type="button"),
            h("span.quiet", role="status"),
            h("button", "Next", type="button"),
            id=f"{name}-pager",
        ),
    ]
