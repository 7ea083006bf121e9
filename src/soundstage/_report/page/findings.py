"""The shorter sections: what to record next, a probe's misses, sample tasks, and where credentials are."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from soundstage._captures.scrub.scan import SCAN_BYTES, find_secrets, unscanned_bodies
from soundstage._inspector.coverage import coverage_of
from soundstage._report.page.markup import Element, h
from soundstage._report.page.parts import anchor, call_of, method, record_links, route, section
from soundstage._report.subject import Record, Subject
from soundstage._wording import counted

_TASKS_SHOWN, _PLACES_SHOWN = 6, 40
_LONGEST_TARGET = 300

Places = dict[str, list[Record]]


def record_next(subject: Subject) -> Element:
    suggestions = coverage_of(subject.model)["record_next"]
    if not suggestions:
        return section("next", "Record next", "No call was found that would make the stand-in refuse less.")
    operations = {operation.name: operation for operation in subject.model.operations}
    heaviest = max(each["weight"] for each in suggestions) or 1
    rows = []
    for each in suggestions:
        operation = operations[each["tool"]]
        concrete = [method(each["method"]), route(subject.hide.url(each["target"])[:_LONGEST_TARGET])]
        call = h(
            "a", call_of(subject, operation) if operation.variant else concrete, href=f"#{anchor(subject, operation)}"
        )
        why = h("p", each["why"], each["others_like_it"] and h("span.quiet", " There are more calls like it."))
        gain = h("span.gain", h("i", style=f"width:{max(100 * each['weight'] / heaviest, 4):.0f}%"), aria_hidden="true")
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


def tasks(subject: Subject, generated: Sequence[Any]) -> Element:
    by_kind = defaultdict(list)
    for task in generated:
        if subject.hide.is_safe([task.prompt, task.answer, *(step.arguments for step in task.solution)]):
            by_kind[task.kind].append(task)
    # One of each kind before a second of any.
    ranked = sorted(((at, task) for own in by_kind.values() for at, task in enumerate(own)), key=lambda each: each[0])
    cards = [_task(subject, task) for _, task in ranked[:_TASKS_SHOWN]]
    if not cards:
        return section(
            "tasks", "Sample tasks", "No task could be proved against this model. Record more reads and writes."
        )
    lead = ["Each was proved against this model. ", h("code", "soundstage tasks"), " writes more, with their checks."]
    return section("tasks", "Sample tasks", lead, h("div.tasks", cards))


def credential_places(subject: Subject) -> Places:
    places: Places = defaultdict(list)
    records = {id(record.exchange): record for record in subject.records}
    for recording in subject.recordings:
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
        "Hidden here, but the recording and its bundle hold them. Unless they are stand-ins already, run ",
        *(
            h("code", "soundstage scrub"),
            " or build with ",
            h("code", "--scrub"),
            ".",
        ),
    ]
    rows = [
        h("li", h("code", where), h("p.records", record_links(records, 8)))
        for where, records in list(places.items())[:_PLACES_SHOWN]
    ]
    more = len(places) > _PLACES_SHOWN and h("li.quiet", f"and {counted(len(places) - _PLACES_SHOWN, 'more place')}")
    return section("credentials", "Credentials", [advice, caveat or None], h("ul.card.list.places", rows, more))


def _task(subject: Subject, task: Any) -> Element:
    operations = {operation.name: operation for operation in subject.model.operations}
    steps = [
        h(
            "li",
            h(
                "a",
                h("code", subject.name_of(operations[step.tool])),
                href=f"#{anchor(subject, operations[step.tool])}",
            ),
            h("code.example", " ", json.dumps(step.arguments, ensure_ascii=False)) if step.arguments else None,
        )
        for step in task.solution
    ]
    answer = task.answer is not None and h("p", "Answer: ", h("code", json.dumps(task.answer, ensure_ascii=False)))
    solution = h("details", h("summary", f"Solution in {counted(len(steps), 'call')}"), h("ol", steps), answer)
    return h(
        "article.card",
        h("p.tags", h("span.pill", task.kind), h("span.quiet", task.difficulty)),
        h("p", task.prompt),
        solution,
    )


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
