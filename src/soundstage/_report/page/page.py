"""The whole page. Its policy allows its own script alone, and no request of any kind."""

from __future__ import annotations

import base64
import hashlib
import html
import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

from soundstage._report.page import findings
from soundstage._report.page.data import data_of
from soundstage._report.page.diagram import diagram
from soundstage._report.page.fidelity import fidelity, mismatches
from soundstage._report.page.markup import Element, h, rendered
from soundstage._report.page.operations import operations, radios
from soundstage._report.page.overview import overview
from soundstage._report.page.tasks import Tasks, tasks
from soundstage._report.subject import Subject
from soundstage._report.verification import Verification
from soundstage._version import __version__

_TEMPLATE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · Soundstage report</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
{body}
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
</html>
"""
_POLICY = "default-src 'none'; script-src 'sha256-{}'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"
_LINKS = {
    "mismatches": "Mismatches",
    "types": "Types",
    "operations": "Operations",
    "misses": "Misses",
    "next": "Record next",
    "tasks": "Tasks",
    "credentials": "Credentials",
    "timeline": "Timeline",
}
_KINDS = [("", "All"), ("read", "Reads"), ("write", "Writes"), ("error", "Errors")]


@dataclass(frozen=True, slots=True)
class Extras:
    tasks: Tasks
    comparison: Mapping[str, Any] | None
    verification: Verification | None


def page_of(subject: Subject, extras: Extras) -> bytes:
    script = _asset("report.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # With no "<" in it, nothing in the data can end its element.
    data = json.dumps(data_of(subject, extras.comparison), ensure_ascii=False, separators=(",", ":")).replace(
        "<", "\\u003c"
    )
    page = _TEMPLATE.format(
        policy=_POLICY.format(digest),
        title=html.escape(subject.hide.plain(subject.world.name)),
        style=_asset("report.css"),
        body=rendered(_body(subject, extras), subject.hide.plain),
        data=data,
        script=script,
    )
    return page.encode(errors="backslashreplace")


def _body(subject: Subject, extras: Extras) -> Element:
    places = findings.credential_places(subject)
    search = h(
        "input", type="search", id="call-search", placeholder="Search paths and bodies", aria_label="Search the calls"
    )
    verified = extras.verification
    # The details of a stale result are those of other code.
    current = verified if verified and verified.environment == subject.world.model_id else None
    possible = [
        overview(subject, fidelity(current, verified, extras.comparison), len(places)),
        mismatches(subject, current) if current and current.mismatches else None,
        findings.misses(extras.comparison) if extras.comparison else None,
        diagram(subject),
        operations(subject, current),
        tasks(subject, extras.tasks),
        findings.record_next(subject),
        findings.credentials(subject, places),
        findings.timeline(subject, h("div.controls.scripted", search, radios("kind", "Show", _KINDS))),
    ]
    sections = [each for each in possible if each]
    links = [h("a", _LINKS[each.attributes["id"]], href=f"#{each.attributes['id']}") for each in sections[1:]]
    theme = h(
        "button.scripted",
        "◐",
        type="button",
        id="theme",
        aria_label="Switch between light and dark",
        title="Light or dark",
    )
    bar = h(
        "nav",
        h("div", h("a.brand", "Soundstage", href="#overview"), h("div.links", links), theme),
        aria_label="Sections",
    )
    made = f"Made by Soundstage {__version__} from {subject.world.model_id[:18]}."
    return h("body", bar, h("main", sections), h("footer", made))


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")
