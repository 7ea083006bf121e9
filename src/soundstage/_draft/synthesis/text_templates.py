"""Text that is put together from other values, such as an address or a message."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from soundstage._draft.synthesis.candidates import Column
from soundstage._rules.transforms import FAILURES, TRANSFORMS
from soundstage._values import UNKNOWN, Expr, text
from soundstage._wire import conventions
from soundstage._wire.words import ID_WORDS, affinity, words

_INSIDE_TEXT = (
    "slug",
    "snake",
    "lower",
    "first-four",
    "percent-encode",
    "escape-html",
    "escape-html-quotes",
    "without-dashes",
    "md5",
    "sha256",
)
_NAMES = {*conventions.NATURAL_KEYS, *ID_WORDS, "url", "href", "link", "title"}
_LONGEST, _MOST_EXAMPLES = 2000, 24
_Slot = tuple[Expr, str, list[str], float]


def template_of(wanted: Sequence[Any], columns: Sequence[Column]) -> Expr | None:
    """A join of fixed text and columns that gives every wanted text. None when it would need no column."""
    places = [at for at, value in enumerate(wanted) if value is not UNKNOWN]
    if not places or not all(type(wanted[at]) is str and 0 < len(wanted[at]) < _LONGEST for at in places):
        return None
    places = list({wanted[at]: at for at in places}.values())[:_MOST_EXAMPLES]
    texts = [wanted[at] for at in places]
    slots = [slot for column in columns if (slot := _slot(column, places, texts))]
    if not slots:
        return None
    slots.sort(key=lambda slot: (-sum(map(len, slot[2])), slot[3]))
    parts = _cut(texts, slots)
    return ["join", *parts] if parts and not all(isinstance(part, str) for part in parts) else None


def _slot(column: Column, places: list[int], texts: list[str]) -> _Slot | None:
    values = [column.values[at] for at in places]
    if not all(type(value) in (str, int, float) and value != "" for value in values):
        return None
    spelled = [text(value) for value in values]
    if all(own in whole for own, whole in zip(spelled, texts, strict=True)):
        return column.expr, f"{column.name}|{column.target}", spelled, column.distance
    for name in _INSIDE_TEXT if type(values[0]) is str and column.distance < 1.5 and len(spelled[0]) < 300 else ():
        try:
            if TRANSFORMS[name](spelled[0]) in texts[0]:
                changed = [TRANSFORMS[name](each) for each in spelled]
                if all(len(own) > 2 and own in whole for own, whole in zip(changed, texts, strict=True)):
                    return ["apply", name, column.expr], column.name, changed, column.distance + 0.5
        except FAILURES:
            continue
    return None


def _cut(texts: list[str], slots: list[_Slot]) -> list[Any] | None:
    """Depth first: at each place a slot if one fits every text, or else a character that they all share."""
    failed: set[tuple[int, ...]] = set()
    stack: list[tuple[tuple[int, ...], tuple[Any, ...]]] = [((0,) * len(texts), ())]
    while stack and len(failed) < 4 * _LONGEST:
        places, parts = stack.pop()
        if all(at == len(each) for at, each in zip(places, texts, strict=True)):
            return list(parts)
        if places in failed:
            continue
        failed.add(places)
        letter = texts[0][places[0] : places[0] + 1]
        literal = parts[-1] if parts and isinstance(parts[-1], str) else ""
        if letter and all(each.startswith(letter, at) for at, each in zip(places, texts, strict=True)):
            stack.append((tuple(at + 1 for at in places), (*(parts[:-1] if literal else parts), literal + letter)))
        fitting = [slot for slot in slots if slot[2][0][:1] == letter and _fits(slot, texts, places, literal)]
        fitting.sort(key=lambda slot: (-sum(map(len, slot[2])), slot[3] - _is_announced(slot, literal)))
        for expr, _, spelled, _ in reversed(fitting[:3]):
            stack.append((tuple(at + len(own) for at, own in zip(places, spelled, strict=True)), (*parts, expr)))
    return None


def _fits(slot: _Slot, texts: list[str], places: tuple[int, ...], literal: str) -> bool:
    spelled = slot[2]
    for own, whole, at in zip(spelled, texts, places, strict=True):
        if not whole.startswith(own, at):
            return False
        before, after = whole[at - 1 : at] if at else "", whole[at + len(own) : at + len(own) + 1]
        if len(set(spelled)) < 3 and (_runs_on(before, own[0]) or _runs_on(own[-1], after)):
            return False
    if len(set(spelled)) > 1:
        return True
    # One value in every example may be there by chance.
    if "://" in literal and "/" not in literal.partition("://")[2]:
        return False
    is_argument = slot[0][0] in ("arg", "stray")
    if is_argument and literal[-1:] in ("'", '"', "`"):
        return True
    if spelled[0].isdigit() and len(spelled[0]) < 3:
        is_id = "id" in words(slot[1]) or "number" in words(slot[1])
        return (
            _is_announced(slot, literal)
            or (is_id and slot[0][0] == "of" and len(texts) == 1)
            or (len(texts) == 1 and is_id and (is_argument or slot[3] < 1))
        )
    is_name = not _NAMES.isdisjoint(words(slot[1])) or slot[3] < 1
    return len(spelled[0]) > 2 and (
        is_argument or (len(texts) == 1 and slot[3] < 1.5) or (literal[-1:] in "/" and is_name) or " " in spelled[0]
    )


def _runs_on(left: str, right: str) -> bool:
    return left.isalnum() and right.isalnum()


def _is_announced(slot: _Slot, literal: str) -> bool:
    """As "/projects/" announces a project's id."""
    before = words(literal[-30:])
    return bool(before) and any(affinity(before[-1], each) >= 0.7 for each in slot[1].split("|") if each)
