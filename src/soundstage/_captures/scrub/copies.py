"""Scrubbed copies of captures, as HAR files, each with a report of what changed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from soundstage._captures.scrub.loading import Loaded, Source, load
from soundstage._captures.scrub.scrubber import CAVEATS, Scrubber

_UNSEEN = "A secret with no telling name or shape is not found, nor one that was hashed, encrypted or cut in pieces."
_PERSONAL_KEPT = "E-mail addresses and phone numbers are kept. --personal replaces them."

# Places, each with its records. None stands for the document outside its entries.
_Places = dict[str, list[int | None]]


@dataclass(frozen=True, slots=True)
class Copy:
    # A HAR file.
    content: bytes
    # `records`; `replaced`, each a `place` and its `records`; `caveats`, each a `code`, `message`, `places`. No values.
    report: dict[str, Any]


def scrub_captures(sources: Sequence[Source], *, personal: bool = False, values: Iterable[str] = ()) -> list[Copy]:
    """A scrubbed copy of each HAR, mitmproxy or SAZ file, or Evidence. The sources are only read."""
    scrubber = Scrubber(personal=personal, values=values)
    captures = [load(source) for source in sources]
    for capture in captures:
        for ordinal, part in capture.parts():
            scrubber.survey(part, ordinal)
    return [_copy(capture, scrubber, [_UNSEEN, *[_PERSONAL_KEPT] * (not personal)]) for capture in captures]


def _copy(capture: Loaded, scrubber: Scrubber, notes: list[str]) -> Copy:
    replaced: _Places = {}
    doubts: dict[str, _Places] = {code: {} for code in CAVEATS}
    for ordinal, part in capture.parts():
        for field, findings, changed, caveats in scrubber.rewrite(part):
            pointers = sorted({re.sub(r"/\d+(?=/|$)", "/*", each.pointer) for each in findings}) or [""]
            for pointer in pointers if changed else ():
                _note(replaced, f"{field.where} {pointer}".rstrip(), ordinal)
            for code in caveats:
                _note(doubts[code], field.where, ordinal)
    report = {
        "records": len(capture.entries),
        "replaced": _listed(replaced, scrubber),
        "caveats": [
            {"code": code, "message": CAVEATS[code], "places": _listed(places, scrubber)}
            for code, places in doubts.items()
            if places
        ],
        "notes": [*capture.notes, *notes],
    }
    return Copy(_har_bytes(capture.har), report)


def _listed(places: _Places, scrubber: Scrubber) -> list[dict[str, Any]]:
    """A place is made of captured names, and one of those may itself be a secret."""
    return [
        {"place": scrubber.shown(place), "records": [ordinal for ordinal in ordinals if ordinal is not None]}
        for place, ordinals in places.items()
    ]


def _note(places: _Places, place: str, ordinal: int | None) -> None:
    if (ordinals := places.setdefault(place, []))[-1:] != [ordinal]:
        ordinals.append(ordinal)


def _har_bytes(har: dict[str, Any]) -> bytes:
    # A lone surrogate has no UTF-8 form, and this spells it as JSON does.
    return json.dumps(har, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"
