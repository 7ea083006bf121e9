"""Scrubbing HAR entries together, so that a secret has the same dummy in all of them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from soundstage._captures.records import member
from soundstage._captures.scrub.dummies import Dummies
from soundstage._captures.scrub.fields import Field, fields_of, loose_field
from soundstage._captures.scrub.findings import Finding, findings_in, may_hold_text
from soundstage._captures.scrub.personal import named_phones, other_number, replace_personal
from soundstage._captures.scrub.replacing import WORD_END, WORD_START, Replacer, Swap, any_spelling, through_base64
from soundstage._captures.scrub.survey import Survey
from soundstage.errors import SoundstageError

_SHORTEST_LISTED = 3
CAVEATS = {
    "binary-body": "Binary data was searched for known values only. Look at it, or remove it.",
    "ordinary-value": "A credential too short or too common to be told from other text was replaced only where it "
    "was named. `soundstage scrub --value` replaces it everywhere.",
    "emptied": "A secret could not be replaced where it stood, so its whole field was emptied.",
}


class Surveyed(NamedTuple):
    # Whether a secret stands outside the headers and cookies that Evidence withholds.
    shows_secret: bool
    # Text that the entry holds in base64 or compressed.
    hidden: tuple[str, ...]
    # Where it has binary bodies, other than pictures and the like. They cannot be vouched for.
    binary: tuple[str, ...]


class Rewritten(NamedTuple):
    field: Field
    findings: list[Finding]
    changed: bool
    # Keys of CAVEATS.
    caveats: list[str]


_CLEAN = Surveyed(False, (), ())


class Scrubber:
    """Survey every entry first: a value may stand as plain data before anything shows that it is a secret."""

    def __init__(self, *, personal: bool = False, values: Iterable[str] = ()) -> None:
        self.dummies = Dummies()
        # The values to replace wherever they appear.
        self.swaps: dict[str, Swap] = {}
        self._personal = personal
        self._survey = Survey()
        self._replacer: Replacer | None = None
        self._known: set[Finding] = set()
        self._kept: set[str] = set()
        self._rewritten: dict[tuple[object, ...], str] = {}
        for value in values:
            self._list(value)

    @property
    def replacer(self) -> Replacer:
        if self._replacer is None:
            self._replacer, self._rewritten = Replacer(self.swaps.values()), {}
        return self._replacer

    def survey(self, entry: Any, ordinal: int | None, *, scrubbed: bool = False) -> Surveyed:
        """`scrubbed` says that what looks like a secret here is a dummy already."""
        shown, binary = False, []
        hidden: list[str] = []
        for field, searched in self._survey.of_entry(entry):
            for finding in searched.findings:
                if finding not in self._known:
                    self._learn(finding, f"{member(entry, 'startedDateTime')} {ordinal} {field.side}", scrubbed)
            if not field.is_transport:
                shown = shown or bool(searched.findings)
                hidden += searched.hidden
                binary += [field.where] * (field.binary and may_hold_text(field))
        for field in fields_of(entry) if self._personal else ():
            for number in named_phones(field.text):
                self._spread(number, other_number(number, self.dummies))
        return Surveyed(shown, tuple(hidden), tuple(binary)) if shown or hidden or binary else _CLEAN

    def rewrite(self, entry: Any) -> list[Rewritten]:
        """Put the dummies in, in place. Gives the fields that changed, or that cannot be vouched for."""
        results = []
        for field in fields_of(entry):
            findings = self.findings(field)
            if (text := self._text(field, findings)) != field.text:
                field.write(text)
            if (caveats := list(self._caveats(field, findings, text))) or text != field.text:
                results.append(Rewritten(field, findings, text != field.text, caveats))
        self._rename(entry)
        return results

    def findings(self, field: Field) -> list[Finding]:
        return [each for each in self._survey.of_field(field).findings if each.value not in self._kept]

    def header(self, name: str, value: str) -> str:
        """A header that signs a call. Its name alone makes its value a secret."""
        field = loose_field("request", "header", name, value)
        return self._text(field, self.findings(field))

    def shown(self, text: str) -> str:
        """Text that has no place of its own, such as a file's name or a pointer."""
        text = self.replacer.replace(text)
        return replace_personal(text, self.dummies) if self._personal else text

    def adopt(self, secret: str, dummy: str) -> None:
        """Let a secret have the dummy that another recording gave to the same credential."""
        self.dummies.reserve(dummy)
        self.dummies.given[secret] = dummy
        if self.swaps.pop(secret, None):
            self._spread(secret, dummy)

    def _learn(self, finding: Finding, place: str, scrubbed: bool) -> None:
        self._known.add(finding)
        if scrubbed and finding.value not in self.dummies.given:
            self._kept.add(finding.value)
            self.dummies.reserve(finding.value)
        elif finding.value not in self._kept:
            dummy = self.dummies.of(finding.value, finding.kind, f"{place} {finding.pointer}")
            if finding.is_distinctive:
                self._spread(finding.value, dummy)

    def _list(self, value: str) -> None:
        if len(value.strip()) < _SHORTEST_LISTED:
            raise SoundstageError(
                f"A listed value has fewer than {_SHORTEST_LISTED} characters, and would match all over the capture.",
                "List a longer piece of text that holds it.",
            )
        new = self.dummies.of(value)
        self._spread(value, new)
        # Applications make slugs and codes of names.
        for recase in (str.lower, str.upper, str.title):
            self._spread(recase(value), recase(new))

    def _spread(self, old: str, new: str) -> None:
        if old not in self.swaps:
            self.swaps[old], self._replacer = Swap.everywhere(old, new), None

    def _text(self, field: Field, findings: list[Finding]) -> str:
        replacer = self.replacer
        if not (findings or self._personal or self._survey.of_field(field).hidden):
            return replacer.replace_plain(field.text)
        if (key := field.identity) not in self._rewritten:
            self._rewritten[key] = self._replaced(field, findings, replacer)
        return self._rewritten[key]

    def _replaced(self, field: Field, findings: list[Finding], replacer: Replacer) -> str:
        ordinary = [finding for finding in findings if finding.value not in self.swaps]

        def rewrite(text: str) -> str:
            text = replacer.replace_plain(text)
            for finding in ordinary:
                text = self._replace_in_context(text, finding)
            # A dummy address has another length, which would break a binary format.
            return replace_personal(text, self.dummies) if self._personal and not field.binary else text

        text = through_base64(field.text, rewrite)
        if left := _still_there(field, findings, text):
            swaps = [Swap(each.value, self.dummies.of(each.value, each.kind), inside_words=False) for each in left]
            text = Replacer(swaps).replace(text)
        # What cannot be replaced is removed: a lost body costs less than a leak.
        return "" if left and _still_there(field, left, text) else text

    def _replace_in_context(self, text: str, finding: Finding) -> str:
        if not finding.context:
            return text
        swap = Swap(finding.value, self.dummies.of(finding.value, finding.kind))
        pattern = f"({finding.context}){WORD_START}({any_spelling(finding.value)}){WORD_END}"
        return re.sub(pattern, lambda match: match[1] + swap.pattern.sub(swap.spelled_like, match[2]), text)

    def _rename(self, part: Any) -> None:
        """Producers also make members of header names, cookie names and URLs."""
        if isinstance(part, dict) and self.replacer.may_match(" ".join(part)):
            members = [(self.replacer.replace_plain(name), each) for name, each in part.items()]
            part.clear()
            part.update(members)
        for each in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
            if isinstance(each, dict | list):
                self._rename(each)

    def _caveats(self, field: Field, findings: list[Finding], text: str) -> Iterator[str]:
        if field.binary or "grpc-web-text" in (field.media_type or ""):
            yield "binary-body"
        if any(finding.telling and finding.value not in self.swaps for finding in findings):
            yield "ordinary-value"
        if field.text and not text:
            yield "emptied"


def _still_there(field: Field, findings: list[Finding], text: str) -> list[Finding]:
    originals = {finding.value for finding in findings}
    return [finding for finding in findings_in(field, text) if finding.value in originals] if findings else []
