"""Scrubbing captures together, so that a secret has the same stand-in in all of them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from soundstage._captures.scrub.fields import Field, fields_of
from soundstage._captures.scrub.findings import Finding, findings_in
from soundstage._captures.scrub.loading import Loaded, Source, load
from soundstage._captures.scrub.personal import named_phones, other_number, replace_personal
from soundstage._captures.scrub.replacing import WORD_END, WORD_START, Replacer, Swap, any_spelling, through_base64
from soundstage._captures.scrub.stand_ins import StandIns
from soundstage.errors import SoundstageError

_LONG = 16
_SHORTEST_LISTED = 3
_UNSEEN = "A secret with no telling name or shape is not found, nor one that was hashed, encrypted or cut in pieces."
_PERSONAL_KEPT = "E-mail addresses and phone numbers are kept. --personal replaces them."
_CAVEATS = {
    "binary-body": "Binary data was searched for known values only. Look at it, or remove it.",
    "ordinary-value": "A credential too short or too common to be told from other text was replaced only where it "
    "was named. List it with --value to replace it everywhere.",
    "emptied": "A secret could not be replaced where it stood, so its whole field was emptied.",
}

# Places, each with its records. None stands for the document outside its entries.
_Places = dict[str, list[int | None]]


@dataclass(frozen=True, slots=True)
class Scrubbed:
    # A HAR file.
    content: bytes
    # `records`; `replaced`, each a `place` and its `records`; `caveats`, each a `code`, `message`, `places`. No values.
    report: dict[str, Any]


def scrub_captures(sources: Sequence[Source], *, personal: bool = False, values: Iterable[str] = ()) -> list[Scrubbed]:
    """A scrubbed copy of each HAR, mitmproxy or SAZ file, or Evidence. The sources are only read."""
    scrubber = _Scrubber(personal, values)
    captures = [load(source) for source in sources]
    surveyed = [[(at, field, scrubber.survey(field)) for at, field in _fields(each)] for each in captures]
    replacer = Replacer(scrubber.swaps.values())
    return [scrubber.scrub(each, fields, replacer) for each, fields in zip(captures, surveyed, strict=True)]


class _Scrubber:
    def __init__(self, personal: bool, values: Iterable[str]) -> None:
        # The values to replace wherever they appear.
        self.swaps: dict[str, Swap] = {}
        self._personal = personal
        self._stand_ins = StandIns()
        self._surveyed: dict[tuple[object, ...], list[Finding]] = {}
        self._rewritten: dict[tuple[object, ...], str] = {}
        for value in values:
            self._list(value)

    def survey(self, field: Field) -> list[Finding]:
        if (key := field.identity) not in self._surveyed:
            self._surveyed[key] = findings_in(field, field.text)
            for finding in self._surveyed[key]:
                if finding.is_distinctive:
                    self._spread(finding.value, self._stand_ins.of(finding.value, finding.kind))
            for number in named_phones(field.text) if self._personal else ():
                self._spread(number, other_number(number, self._stand_ins))
        return self._surveyed[key]

    def scrub(
        self, capture: Loaded, fields: list[tuple[int | None, Field, list[Finding]]], replacer: Replacer
    ) -> Scrubbed:
        replaced: _Places = {}
        doubts: dict[str, _Places] = {code: {} for code in _CAVEATS}
        for ordinal, field, findings in fields:
            if (key := field.identity) not in self._rewritten:
                self._rewritten[key] = self._rewrite(field, findings, replacer)
            text = self._rewritten[key]
            if text != field.text:
                field.write(text)
                for pointer in sorted({re.sub(r"/\d+(?=/|$)", "/*", each.pointer) for each in findings}) or [""]:
                    _note(replaced, f"{field.where} {pointer}".rstrip(), ordinal)
            for code in self._doubts(field, findings, text):
                _note(doubts[code], field.where, ordinal)
        report = {
            "records": len(capture.entries),
            # A place is made of captured names, and one of those may itself be a secret.
            "replaced": self._listed(replaced, replacer),
            "caveats": [
                {"code": code, "message": _CAVEATS[code], "places": self._listed(places, replacer)}
                for code, places in doubts.items()
                if places
            ],
            "notes": [*capture.notes, _UNSEEN, *([] if self._personal else [_PERSONAL_KEPT])],
        }
        return Scrubbed(_har_bytes(capture.har), report)

    def _list(self, value: str) -> None:
        if len(value.strip()) < _SHORTEST_LISTED:
            raise SoundstageError(
                f"A listed value has fewer than {_SHORTEST_LISTED} characters, and would match all over the capture.",
                "List a longer piece of text that holds it.",
            )
        new = self._stand_ins.of(value)
        self._spread(value, new)
        # Applications make slugs and codes of names.
        for recase in (str.lower, str.upper, str.title):
            self._spread(recase(value), recase(new))

    def _spread(self, old: str, new: str) -> None:
        is_random = len(old) >= 10 and not old.isdigit() and any(map(str.isdigit, old))
        self.swaps.setdefault(old, Swap(old, new, inside_words=len(old) >= _LONG or is_random))

    def _rewrite(self, field: Field, findings: list[Finding], replacer: Replacer) -> str:
        ordinary = [finding for finding in dict.fromkeys(findings) if finding.value not in self.swaps]

        def rewrite(text: str) -> str:
            text = replacer.replace_plain(text)
            for finding in ordinary:
                text = self._replace_in_context(text, finding)
            # A stand-in address has another length, which would break a binary format.
            return replace_personal(text, self._stand_ins) if self._personal and not field.binary else text

        text = through_base64(field.text, rewrite)
        if left := self._still_there(field, findings, text):
            swaps = [Swap(each.value, self._stand_ins.of(each.value, each.kind), inside_words=False) for each in left]
            text = Replacer(swaps).replace(text)
        # What cannot be replaced is removed: a lost body costs less than a leak.
        return "" if left and self._still_there(field, left, text) else text

    def _replace_in_context(self, text: str, finding: Finding) -> str:
        if not finding.context:
            return text
        swap = Swap(finding.value, self._stand_ins.of(finding.value, finding.kind))
        pattern = f"({finding.context}){WORD_START}({any_spelling(finding.value)}){WORD_END}"
        return re.sub(pattern, lambda match: match[1] + swap.pattern.sub(swap.spelled_like, match[2]), text)

    def _still_there(self, field: Field, findings: list[Finding], text: str) -> list[Finding]:
        originals = {finding.value for finding in findings}
        return [finding for finding in findings_in(field, text) if finding.value in originals] if findings else []

    def _doubts(self, field: Field, findings: list[Finding], text: str) -> Iterator[str]:
        if field.binary or "grpc-web-text" in (field.media_type or ""):
            yield "binary-body"
        if any(finding.telling and finding.value not in self.swaps for finding in findings):
            yield "ordinary-value"
        if field.text and not text:
            yield "emptied"

    def _listed(self, places: _Places, replacer: Replacer) -> list[dict[str, Any]]:
        def shown(place: str) -> str:
            place = replacer.replace(place)
            return replace_personal(place, self._stand_ins) if self._personal else place

        return [
            {"place": shown(place), "records": [ordinal for ordinal in ordinals if ordinal is not None]}
            for place, ordinals in places.items()
        ]


def _fields(capture: Loaded) -> Iterator[tuple[int | None, Field]]:
    log = capture.har["log"]
    for ordinal, entry in enumerate(capture.entries):
        for field in fields_of(entry):
            yield ordinal, field
    entries, log["entries"] = log["entries"], []
    outside = list(fields_of(capture.har))
    log["entries"] = entries
    for field in outside:
        yield None, field


def _note(places: _Places, place: str, ordinal: int | None) -> None:
    if (ordinals := places.setdefault(place, []))[-1:] != [ordinal]:
        ordinals.append(ordinal)


def _har_bytes(har: dict[str, Any]) -> bytes:
    # A lone surrogate has no UTF-8 form, and this spells it as JSON does.
    return json.dumps(har, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"
