"""The stand-in's own value for each one that the real application generated."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from soundstage._judge.probe import Answer, ProbeCall
from soundstage._judge.values import is_token, masked, nouns_in, pieces_swapped, side_by_side, words_in

_ID_NAME = re.compile(r"id|ID|iid|number|\w+_id")
_NUMBERED_WITHIN_PARENT = {"number", "iid"}
_CURSOR_NAME = re.compile("after|bookmark|cursor|marker|token", re.IGNORECASE)
_DIGITS = re.compile(r"(\d+)")


@dataclass(frozen=True, slots=True)
class _Renumbering:
    """Both real runs gave a new thing one serial number, and the stand-in gave it another.

    Small numbers recur everywhere, so this holds only where a name says that the number is of this kind of thing.
    """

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
        self._renumberings: dict[str, list[_Renumbering]] = {}  # By the real number.
        # By the value's spelling in the first run, for calls that were recorded once.
        self.single: dict[str, str] = {}
        # The dummy that the stand-in shows for each secret.
        self.dummies: dict[str, str] = {}
        # A word of every value that has a counterpart. A request with none of them needs no change.
        self._words: set[str] = set()

    def copy(self) -> Counterparts:
        other = Counterparts()
        vars(other).update({name: held.copy() for name, held in vars(self).items()})
        return other

    def note(self, first: ProbeCall, second: ProbeCall, ours: Answer) -> None:
        """Learn from one call's three answers."""
        if ours.status == first.answer.status:
            self.note_headers(first.answer, second.answer, ours)
            self._note_bodies(first, second.answer, ours)

    def note_headers(self, one: Answer, other: Answer, ours: Answer) -> None:
        for name in ours.headers.keys() & one.headers.keys() & other.headers.keys():
            if name != "content-type" and not one.headers[name] == other.headers[name] == ours.headers[name]:
                self._note_value(name, one.headers[name], other.headers[name], ours.headers[name])
        if "etag" in one.headers and "etag" in other.headers and "etag" in ours.headers:
            self._bind(one.headers["etag"], other.headers["etag"], ours.headers["etag"])

    def _note_bodies(self, first: ProbeCall, other: Answer, ours: Answer) -> None:
        one = first.answer
        if one.content == other.content == ours.content:
            return
        for trail, *values in side_by_side(one.body, other.body, ours.body, only_unlike=True):
            self._note_value(trail[-1] if trail else "", *values)
            # A run that was recorded once may follow this one, and name what this one made.
            if values[0] != values[1] and is_token(values[0]) and _is_new(values[0], first, other):
                self.single.setdefault(values[0], str(values[2]))
        if first.request.method == "POST" and one.status < 300 and isinstance(one.body, dict) and first.writes:
            self._note_serial_numbers(first.request.path.rstrip("/"), one.body, other.body, ours.body)

    def of(self, first: Any, second: Any, default: Any = None) -> Any:
        return self._known.get((str(first), str(second)), default)

    def bind_single(self, real: str, ours: str) -> None:
        self.single[real] = ours
        self._words.add(max(words_in(real), key=len, default=""))

    def swapped(self, text: str) -> str:
        """Our spelling of a text of the first run."""
        return pieces_swapped(text, self.single) if self.single else text

    def may_concern(self, text: str) -> bool:
        return bool(self._words) and not self._words.isdisjoint(words_in(text))

    def of_text(self, first: str, second: str) -> str | None:
        """Our spelling of a text whose two real spellings differ only in generated tokens; None for any other."""
        levelled = ours = first
        for one, other in self._tokens if first != second else ():
            if one != levelled and one in levelled and other in second:
                levelled = levelled.replace(one, other)
                ours = ours.replace(one, str(self._known[one, other]))
        return ours if levelled == second else None

    def of_serial(self, real: Any, name: str, place: str) -> Any:
        """Our number for an argument called `name`, sent to `place`."""
        for renumbering in self._renumberings.get(str(real), ()):
            if renumbering.holds_for(name, place):
                return type(real)(renumbering.ours)
        return real

    def only_renumbered(self, real: Any, ours: Any, name: str) -> bool:
        """Whether an id or a link differs from the real one by nothing but our own serial numbers."""
        if not self._renumberings or type(real) is not type(ours):
            return False
        real_parts, our_parts = _DIGITS.split(str(real)), _DIGITS.split(str(ours))
        of_any_kind = _ID_NAME.fullmatch(name) or name.endswith("Id") or "/" in str(real)
        return len(real_parts) == len(our_parts) and all(
            one == own or self.is_renumbered(one, own, None if of_any_kind else name)
            for one, own in zip(real_parts, our_parts, strict=True)
        )

    def is_renumbered(self, real: str, ours: str, name: str | None = None) -> bool:
        found = self._renumberings.get(real, ())
        return any(each.ours == ours and (name is None or each.nouns & nouns_in(name)) for each in found)

    def only_disguised(self, real: Any, ours: Any, name: str) -> bool:
        """Whether ours has a dummy where the real one has a secret."""
        if not isinstance(real, str):
            return False
        disguised = (real.replace(secret, dummy) for secret, dummy in self.dummies.items())
        return bool(masked(name, real) == masked(name, ours)) or ours in disguised

    def _bind(self, first: Any, second: Any, ours: Any) -> None:
        key = str(first), str(second)
        self._known[key] = ours
        self._words.add(max(words_in(key[0]), key=len, default=""))
        if is_token(key[0]) and first != second:
            self._tokens[key] = None

    def _note_value(self, name: str, first: Any, second: Any, ours: Any) -> None:
        if first == second != ours and isinstance(first, str) and masked(name, first) == masked(name, ours):
            self._bind(first, second, ours)
            self.dummies[first] = ours
        # A token keeps its first counterpart. Short values and clocks recur by chance, so the latest holds.
        if first != second and not (is_token(first) and (first, str(second)) in self._known):
            self._bind(first, second, ours)
        if isinstance(first, str) and "://" in first:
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
                self._renumberings[real] = [*self._renumberings.get(real, ()), _Renumbering(own, nouns, within)]
                self._words.add(real)


def _is_new(token: str, first: ProbeCall, other: Answer) -> bool:
    return first.request.method != "GET" and token.encode() not in other.content and first.writes


def _cursors(link: str) -> dict[str, str]:
    query = link.partition("?")[2] if "://" in link else ""
    return {name: text for name, text in parse_qsl(query) if _CURSOR_NAME.search(name)}
