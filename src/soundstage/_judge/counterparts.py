"""The stand-in's own value for each one that the real application generated."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from soundstage._judge.probe import Answer, Call
from soundstage._judge.values import is_token, nouns_in, side_by_side

_ID_NAME = re.compile(r"id|ID|iid|number|\w+_id")
_NUMBERED_WITHIN_PARENT = {"number", "iid"}
_CURSOR_NAME = re.compile("after|bookmark|cursor|marker|token", re.IGNORECASE)
_DIGITS = re.compile(r"(\d+)")


@dataclass(frozen=True, slots=True)
class _Renumbering:
    """Both real runs gave a new thing one serial number, and the stand-in gave it another.

    Small numbers recur everywhere, so this holds only where a name says that the number is of this kind of thing.
    """

    real: str
    ours: str
    nouns: frozenset[str]
    within: str | None  # The collection's path, when each parent numbers its own.

    def holds_for(self, name: str, place: str) -> bool:
        if self.within:
            return place.startswith(self.within) and not self.nouns.isdisjoint(nouns_in(name))
        return not self.nouns.isdisjoint(nouns_in(place if name.lower() in {"id", "ids"} else name))


class Counterparts:
    def __init__(self) -> None:
        # Keyed by the value's spelling in each of the two real runs.
        self._known: dict[tuple[str, str], Any] = {}
        self._tokens: dict[tuple[str, str], None] = {}
        self._renumberings: list[_Renumbering] = []

    def note(self, first: Call, second: Call, ours: Answer) -> None:
        """Learn from one call's three answers."""
        one, other = first.answer, second.answer
        if ours.status != one.status:
            return
        whole = [[answer.body, answer.headers] for answer in (one, other, ours)]
        for _, *values in side_by_side(whole[0], whole[1], whole[2]):
            self._note_value(*values)
        if "etag" in one.headers and "etag" in other.headers and "etag" in ours.headers:
            self._bind(one.headers["etag"], other.headers["etag"], ours.headers["etag"])
        if first.request.method == "POST" and one.status < 300 and isinstance(one.body, dict):
            self._note_serial_numbers(first.request.path.rstrip("/"), one.body, other.body, ours.body)

    def of(self, first: Any, second: Any, default: Any = None) -> Any:
        return self._known.get((str(first), str(second)), default)

    def of_text(self, first: str, second: str) -> str | None:
        """Our spelling of a text whose two real spellings differ only in generated tokens; None for any other."""
        levelled = ours = first
        for one, other in self._tokens:
            if one != levelled and one in levelled and other in second:
                levelled = levelled.replace(one, other)
                ours = ours.replace(one, str(self._known[one, other]))
        return ours if levelled == second else None

    def of_serial(self, real: Any, name: str, place: str) -> Any:
        """Our number for an argument called `name`, sent to `place`."""
        for renumbering in self._renumberings:
            if renumbering.real == str(real) and renumbering.holds_for(name, place):
                return type(real)(renumbering.ours)
        return real

    def only_renumbered(self, real: Any, ours: Any, name: str) -> bool:
        """Whether an id or a link differs from the real one by nothing but our own serial numbers."""
        if type(real) is not type(ours):
            return False
        of_any_kind = _ID_NAME.fullmatch(name) or name.endswith("Id") or "/" in str(real)
        nouns = nouns_in(name)
        allowed = {(each.real, each.ours) for each in self._renumberings if of_any_kind or each.nouns & nouns}
        real_parts, our_parts = _DIGITS.split(str(real)), _DIGITS.split(str(ours))
        return len(real_parts) == len(our_parts) and all(
            pair[0] == pair[1] or pair in allowed for pair in zip(real_parts, our_parts, strict=True)
        )

    def _bind(self, first: Any, second: Any, ours: Any) -> None:
        key = str(first), str(second)
        self._known[key] = ours
        if is_token(key[0]):
            self._tokens[key] = None

    def _note_value(self, first: Any, second: Any, ours: Any) -> None:
        # A token keeps its first counterpart. Short values and clocks recur by chance, so the latest holds.
        if first != second and not (is_token(first) and (first, str(second)) in self._known):
            self._bind(first, second, ours)
        if "://" in str(first):
            self._note_link(str(first), str(second), str(ours))

    def _note_link(self, first: str, second: str, ours: str) -> None:
        for one, other, own in zip(first.split("/"), second.split("/"), ours.split("/"), strict=False):
            if one != other and is_token(one) and (one, other) not in self._known:
                self._bind(one, other, own)
        # A cursor is opaque even when both runs spell it alike.
        for _, one, other, own in side_by_side(_cursors(first), _cursors(second), _cursors(ours)):
            self._bind(one, other, own)

    def _note_serial_numbers(self, path: str, first: Any, second: Any, ours: Any) -> None:
        ids = [
            (trail, str(one), str(own))
            for trail, one, other, own in side_by_side(first, second, ours)
            if one == other and _ID_NAME.fullmatch(trail[-1])
        ]
        depth = min((len(trail) for trail, _, _ in ids), default=0)
        outermost = [found for found in ids if len(found[0]) == depth]
        several_names = len({trail[-1] for trail, _, _ in outermost}) > 1
        for trail, real, own in outermost:
            is_reference = several_names and trail[-1].endswith("_id")
            if real != own and real.isdecimal() and own.isdecimal() and not is_reference:
                nouns = nouns_in(" ".join([path.rpartition("/")[2], *trail]))
                within = path if trail[-1] in _NUMBERED_WITHIN_PARENT else None
                self._renumberings.append(_Renumbering(real, own, nouns, within))


def _cursors(link: str) -> dict[str, str]:
    query = link.partition("?")[2] if "://" in link else ""
    return {name: text for name, text in parse_qsl(query) if _CURSOR_NAME.search(name)}
