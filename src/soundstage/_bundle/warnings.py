"""What a person should know before they share or trust a bundle. A warning names places, never values."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from soundstage._bundle.inputs import Recording
from soundstage._captures import scenario
from soundstage._captures.exchange import Exchange, Message
from soundstage._captures.har import exchange as har
from soundstage._captures.records import Record, member, objects
from soundstage._captures.scrub.named import named_places
from soundstage._captures.scrub.scan import SCAN_BYTES, find_secrets, unscanned_bodies
from soundstage._captures.scrub.scrubber import CAVEATS
from soundstage._rules.model import Model

Notice = dict[str, Any]

_PLACES_LISTED = 20


def name_from_file(origin: str, name: str) -> Notice:
    message = f"The origin {origin} gives no name, so the bundle is called {name}, after the file. --name chooses one."
    return {"code": "name-from-file", "message": message, "pointers": []}


def unused(recordings: Sequence[Recording], origins: Sequence[str]) -> Iterator[Notice]:
    for recording in recordings:
        if not any(exchange.origin in origins for exchange in recording.exchanges):
            message = (
                f"{recording.path} has no call to {', '.join(origins)}, so it adds nothing. --origin joins origins."
            )
            yield {"code": "recording-unused", "message": message, "pointers": []}


def learner_failures(model: Model) -> Iterator[Notice]:
    if failed := [each.name for each in model.operations if each.withheld == "learner-failed"]:
        advice = "They answer only as recorded, or not at all. This is a bug in Soundstage: please report it."
        yield at_places("learner-failed", "Operations on which the learner failed", failed, advice)


def credentials(recordings: Sequence[Recording]) -> Iterator[Notice]:
    """Where secrets remain, or where scrubbing cannot vouch that none does."""
    if recordings[0].scrubbed:
        yield from _caveats(recordings)
        return
    found: list[str] = []
    skipped: list[str] = []
    for index, recording in enumerate(recordings):
        unit, exchanges = _scanned_parts(recording)
        unit = f"{os.path.basename(recording.path)} {unit}" if index else unit
        found += [f"{unit} {place}" for place in _places(exchanges)]
        skipped += [f"{unit} {ordinal} {side}" for ordinal, side in unscanned_bodies(exchanges)]
    if found:
        advice = "The bundle holds them, so only you can read it. Build without --no-scrub to share it."
        yield at_places("credential-named-members", "Values that look like credentials", found, advice)
    if skipped:
        what = f"Text bodies over {SCAN_BYTES >> 20} MiB, which were not scanned for credentials"
        yield at_places("credential-scan-incomplete", what, skipped, "Check them before you share the bundle.")


def _places(exchanges: Sequence[Exchange]) -> Iterator[str]:
    secrets: dict[int, Counter[str]] = defaultdict(Counter)
    for secret in find_secrets(exchanges):
        secrets[secret.ordinal][secret.where] += 1
    for exchange in exchanges:
        places = secrets.pop(exchange.ordinal, Counter()) | Counter(named_places(exchange, SCAN_BYTES))
        yield from (f"{exchange.ordinal} {place}" for place in places.elements())


def _caveats(recordings: Sequence[Recording]) -> Iterator[Notice]:
    for code, advice in CAVEATS.items():
        places = [
            f"{recording.capture_path} {place}" if index else place
            for index, recording in enumerate(recordings)
            for place in (recording.scrubbed.caveats.get(code, ()) if recording.scrubbed else ())
        ]
        if places:
            yield at_places(f"scrub-{code}", "Places that scrubbing cannot vouch for", places, advice)


def _scanned_parts(recording: Recording) -> tuple[str, list[Exchange]]:
    if recording.evidence["operation"] != scenario.OPERATION:
        return "record", list(_with_posted_fields(recording))
    # A scenario also keeps events that belong to no whole call, so each event is scanned as an exchange of its own.
    blank = Exchange(0, "", "", "", "", Message(), None, Message())
    events = [
        replace(blank, ordinal=index, request=message)
        if phase == "request"
        else replace(blank, ordinal=index, response=message)
        for index, phase, message in scenario.content_messages(recording.evidence)
    ]
    for index, url in scenario.request_urls(recording.evidence):
        path, _, query = url.partition("#")[0].partition("?")
        events.append(replace(blank, ordinal=index, path=path, query=query))
    return "event", sorted(events, key=lambda event: event.ordinal)


def _with_posted_fields(recording: Recording) -> Iterator[Exchange]:
    """A HAR may list a form's fields and hold no text. The exchange then has no body, but the bundle has them."""
    records = {record["ordinal"]: record for record in recording.evidence["normalized_result"]["records"]}
    unusable = [_without_url(records[each.ordinal]) for each in recording.read.skipped]
    for exchange in sorted([*recording.exchanges, *filter(None, unusable)], key=lambda each: each.ordinal):
        fields = objects(member(records[exchange.ordinal], "reported", "request", "postData", "params"))
        if exchange.request.body or not fields:
            yield exchange
        else:
            pairs = [(str(field.get("name")), str(field.get("value") or "")) for field in fields]
            form = urlencode(pairs, errors="replace").encode()
            yield replace(
                exchange, request=Message(exchange.request.headers, "application/x-www-form-urlencoded", form)
            )


def _without_url(record: Record) -> Exchange | None:
    """A record whose URL is unusable is no call, but its headers and bodies are in the bundle all the same."""
    if not isinstance(request := member(record["reported"], "request"), dict):
        return None
    line = {"method": "GET", "url": f"http://unusable/?{str(request.get('url')).partition('?')[2]}"}
    exchange = har.exchange(record | {"reported": record["reported"] | {"request": request | line}})
    return exchange if isinstance(exchange, Exchange) else None


def at_places(code: str, what: str, places: list[str], advice: str) -> Notice:
    listed = places[:_PLACES_LISTED]
    more = ", ..." if len(places) > len(listed) else ""
    message = f"{what}: {len(places):,} ({', '.join(listed)}{more}). {advice}"
    return {"code": code, "message": message, "count": len(places), "pointers": listed}
