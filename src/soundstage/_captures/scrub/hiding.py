"""Keeping credentials out of what is shown. They are found as `scrub` finds them, but blanked, and not imitated."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

from soundstage._captures.scrub.fields import Field, Kind, loose_field
from soundstage._captures.scrub.findings import Finding, findings_in
from soundstage._captures.scrub.loading import Source, load
from soundstage._captures.scrub.replacing import WORD_END, WORD_START, Replacer, Swap, any_spelling, through_base64
from soundstage._captures.scrub.survey import Survey
from soundstage._values import leaves

HIDDEN = "[hidden]"
# An escape of an escape, such as %2525C3, spells one character with this many at most.
_WIDEST_SPELLING = 24
_REST_OF_BASE64 = re.compile(r"[\w+/%=\\-]*")


class Hider:
    """A distinctive credential is hidden wherever it stands. An ordinary one, such as `admin`, where it is named."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self._survey = Survey()
        self._plain: dict[str, str] = {}
        parts = (part for source in sources for _, part in load(source).parts())
        found = {each for part in parts for _, searched in self._survey.of_entry(part) for each in searched.findings}
        everywhere = {each.value for each in found if each.is_distinctive}
        self._values = everywhere | {each.value for each in found if each.telling}
        self._replacer = Replacer(Swap.everywhere(each, HIDDEN) for each in everywhere)
        self._margin = _WIDEST_SPELLING * max(map(len, everywhere), default=0)

    def plain(self, text: str) -> str:
        """Text that has no place of its own: a name, a message, a prompt."""
        if text not in self._plain:
            self._plain[text] = self._hidden(_field("", "other", text))
        return self._plain[text]

    def url(self, target: str) -> str:
        return self._hidden(_field("request", "url", target))

    def body(self, side: str, text: str, media_type: str | None, longest: int | None = None) -> str:
        """Cut to `longest` only once it is hidden, so that no cut leaves half of a credential."""
        return self._hidden(_field(side, "body", text, media_type), longest)

    def is_safe(self, value: Any, name: str = "") -> bool:
        """Whether a JSON value may be quoted as it is, as the member or argument `name`."""
        if any(type(each) in (str, int) and str(each) in self._values for _, each in leaves(value)):
            return False
        text = json.dumps({name: value}, ensure_ascii=False)
        return self._hidden(_field("request", "body", text, "application/json")) == text

    def tree(self, value: Any) -> Any:
        """A last pass over a whole document: every name and string in it."""
        if isinstance(value, dict):
            return {self.plain(name): self.tree(each) for name, each in value.items()}
        if isinstance(value, list):
            return [self.tree(each) for each in value]
        return self.plain(value) if isinstance(value, str) else value

    def _hidden(self, field: Field, longest: int | None = None) -> str:
        findings = self._survey.of_field(field).findings
        text = field.text if longest is None or findings else _beginning(field.text, longest + self._margin)
        text = self._replacer.replace(text)
        if findings:
            text = through_base64(text, lambda layer: _where_named(layer, findings))
            values = {each.value for each in findings}
            if left := [each.value for each in findings_in(field, text) if each.value in values]:
                text = Replacer(Swap(each, HIDDEN) for each in left).replace(text)
            if left and any(each.value in values for each in findings_in(field, text)):
                return HIDDEN
        # Hiding shortens text, which may draw the uncut end of a credential in from the margin.
        return text if longest is None else text[: _shown_length(field.text, text, longest, self._margin, findings)]


def _shown_length(whole: str, hidden: str, longest: int, margin: int, findings: list[Finding]) -> int:
    was_cut = not findings and len(whole) > longest + margin
    return min(longest, max(len(hidden) - margin, 0)) if was_cut else longest


def _where_named(text: str, findings: list[Finding]) -> str:
    for finding in findings:
        # A hidden number is no longer JSON, so a second look could not find one that was missed.
        anywhere = finding.is_distinctive or finding.value.isdigit()
        context = "" if anywhere else finding.context
        text = re.sub(f"({context}){WORD_START}{any_spelling(finding.value)}{WORD_END}", rf"\g<1>{HIDDEN}", text)
    return text


def _beginning(text: str, length: int) -> str:
    """Base64 is left whole, since only then can it be decoded and searched."""
    rest = _REST_OF_BASE64.match(text, min(length, len(text)))
    return text[: rest.end() if rest else length]


def _field(side: str, kind: Kind, text: str, media_type: str | None = None) -> Field:
    return loose_field(side, kind, "", text, media_type)
