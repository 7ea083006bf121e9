"""A recorded call aimed at other things, with other values."""

from __future__ import annotations

import random
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from soundstage._judge.drawing.operations import Operation
from soundstage._judge.drawing.pool import Column, Pool, Shown
from soundstage._judge.drawing.sources import Source, Sources, key_of, prefix_of
from soundstage._judge.guess import ID_NAME
from soundstage._judge.inventing import is_naming, is_paging, new_text
from soundstage._judge.moments import seconds_of
from soundstage._judge.probe import ProbeCall
from soundstage._judge.slots import Slot, slots_of, with_value
from soundstage._runtime.messages import Request
from soundstage._values import text
from soundstage._wire import conventions
from soundstage._wire.words import folded

# Values that a task has just made or touched, by kind. Its later calls are about them.
Focus = Collection[tuple[str, str]]
_TERM = re.compile(r"""(?<=")[^"]+(?=")|(?<=')[^']+(?=')|[^\W\d][\w-]*""")
_TURNED = {"asc": "desc", "desc": "asc", "ASC": "DESC", "DESC": "ASC"}
_KEPT = re.compile(r"(?i)password|secret|token|csrf|url|uri")


class NothingToAimAtError(Exception):
    """No real answer has shown a thing that the call could name."""


@dataclass(slots=True)
class Aim:
    """One attempt at one request."""

    operation: Operation
    example: ProbeCall
    focus: Focus
    # A call that names fields fits only things like the recorded one, which are most likely under the same parent.
    keeps_parents: bool
    # A value that the request holds twice changes in both places.
    chosen: dict[tuple[str, str], Any] = field(default_factory=dict)
    hits_focus: bool = False


class Aimer:
    def __init__(self, sources: Sources, pool: Pool, rng: random.Random) -> None:
        self._sources, self._pool, self._rng = sources, pool, rng

    def aimed(self, aim: Aim) -> Request:
        request = aim.example.request
        slots = slots_of(request)
        # Paths go from the left, since a child depends on its parent; the rest from the right, so that no slot moves.
        for slot in [
            *(each for each in slots if each.place == "path"),
            *(e for e in reversed(slots) if e.place != "path"),
        ]:
            holds_json = isinstance(slot.value, str) and slot.value[:1] in ("{", "[") and not slot.is_typed
            if aim.operation.takes(slot) and not holds_json and slot.value is not None:
                value = self._value(aim, slot, request.path)
                request = request if value == slot.value else with_value(request, slot, value)
        return request

    def _value(self, aim: Aim, slot: Slot, path: str) -> Any:
        if is_paging(slot) and not aim.operation.writes:
            return type(slot.value)(self._page_number(slot))
        if slot.place != "path" and _KEPT.search(slot.name) and aim.operation.writes:
            return slot.value
        source = self._sources.of(aim.operation, aim.example, slot)
        if source.is_new and _is_made_up(aim.operation, slot):
            return aim.chosen.setdefault(("", text(slot.value)), new_text(text(slot.value), self._rng))
        if slot.place == "path":
            return self._segment(aim, slot, source, path)
        if (shown := self._pick(aim, slot, source, path)) is not None:
            return _typed_like(slot.value, shown)
        recorded = self._rng.choice(self._sources.values_of(aim.operation).get(key_of(slot)) or [slot.value])
        return (
            self._reworded(aim, slot, recorded) if isinstance(recorded, str) and not aim.operation.writes else recorded
        )

    def _page_number(self, slot: Slot) -> int:
        name = folded(slot.name)
        if name in conventions.OFFSET - conventions.LIMIT:
            return self._rng.randint(0, 10)
        return self._rng.choice([1, 1, 2, 3]) if name in conventions.PAGE else self._rng.choice([*range(2, 13), 20, 50])

    def _segment(self, aim: Aim, slot: Slot, source: Source, path: str) -> Any:
        is_parent = slot.steps[0] < path.rstrip("/").count("/")
        is_there = any(text(slot.value) in self._pool.columns[column] for column in source.columns)
        if not source.columns or (aim.keeps_parents and is_parent and is_there and not self._focused(aim, source)):
            return slot.value
        if (value := self._pick(aim, slot, source, path)) is None:
            raise NothingToAimAtError
        return value

    def _pick(self, aim: Aim, slot: Slot, source: Source, path: str) -> Any:
        for column in source.columns:
            key = column[0], text(slot.value)
            if key in aim.chosen:
                return aim.chosen[key]
            shown = list(self._pool.columns[column].values())
            near = [each for each in shown if each.is_under(prefix_of(path, slot) or path)]
            shown = near if source.is_scoped or (near and slot.place != "path" and self._rng.random() < 0.5) else shown
            if shown:
                return aim.chosen.setdefault(key, self._among(aim, column, shown).value)
        return None

    def _among(self, aim: Aim, column: Column, shown: list[Shown]) -> Shown:
        taken = set(map(text, aim.chosen.values()))
        shown = [each for each in shown if text(each.value) not in taken] or shown
        focused = [each for each in shown if (column[0], text(each.value)) in aim.focus]
        aim.hits_focus |= bool(focused)
        # A stand-in knows all about what it made itself, so most work is on things that were there before.
        older = [each for each in shown if not each.is_made] if self._rng.random() < 0.85 else []
        return self._rng.choice(focused or older or shown)

    def _focused(self, aim: Aim, source: Source) -> bool:
        return any(
            kind == column[0] and value in self._pool.columns[column]
            for column in source.columns
            for kind, value in aim.focus
        )

    def _reworded(self, aim: Aim, slot: Slot, recorded: str) -> str:
        """A search for other text, or a filter, sort or field list with other terms."""
        if (found := self._search_like(aim, recorded)) is not None:
            return found
        reworded = _TERM.sub(lambda term: self._term(aim, slot, term[0]), recorded)
        reworded = ",".join(dict.fromkeys(reworded.split(","))) if re.fullmatch(r"[\w,-]+", reworded) else reworded
        if folded(slot.name) in conventions.SORT and re.fullmatch(r"-?[a-z]\w*", reworded) and self._rng.random() < 0.5:
            sent = self._sources.values_of(aim.operation).get(key_of(slot), ())
            if any(str(each).startswith("-") for each in sent):
                return reworded[1:] if reworded[0] == "-" else f"-{reworded}"
        return reworded

    def _search_like(self, aim: Aim, recorded: str) -> str | None:
        kind, wanted = aim.operation.subject, recorded.lower()
        if not re.fullmatch(r"[\w -]{2,}", wanted) or recorded in self._sources.fields_of(kind) or wanted in _TURNED:
            return None
        for column, held in self._sources.pool.columns.items():
            if column[0] == kind and is_naming(column[1]) and any(wanted in each.lower() for each in held):
                texts = list(self._pool.columns[column])
                texts = [each for each in texts if (kind, each) in aim.focus] or texts
                pieces = re.findall(r"[^\W_]{3,}", self._rng.choice(texts).lower()) if texts else []
                return self._rng.choice(pieces)[: max(len(wanted), 4) + self._rng.randint(0, 3)] if pieces else None
        return None

    def _term(self, aim: Aim, slot: Slot, term: str) -> str:
        if self._rng.random() < 0.4:
            return term
        fields = self._sources.fields_of(aim.operation.subject)
        if term in fields and not re.search(r"[=<>~(]", str(slot.value)):
            sent = self._sources.values_of(aim.operation).get(key_of(slot), ())
            used = [each for value in sent for each in _TERM.findall(str(value)) if each in fields]
            return self._rng.choice(used if used and self._rng.random() < 0.65 else fields)
        source = self._sources.of(aim.operation, aim.example, slot, term)
        held = list(self._pool.columns[source.columns[0]]) if source.columns and term not in fields else []
        held = [each for each in held if not re.search("""["',]""", each) and (" " in each) <= (" " in term)]
        return self._rng.choice(held) if held else _TURNED.get(term, term)


def _is_made_up(operation: Operation, slot: Slot) -> bool:
    """Whether a value that no earlier answer showed is the caller's own, and not one of a closed set."""
    if slot.place == "path":
        return operation.creates and slot.steps[0] == operation.template.rstrip("/").count("/")
    is_own_id = operation.creates and slot.name.strip("_") in {"id", "key", "uuid"}
    is_prose = (
        " " in text(slot.value) and seconds_of(text(slot.value)[:19]) is None and not re.search(r"[*{]", slot.value)
    )
    is_reference = bool(ID_NAME.search(slot.name)) and not is_naming(slot.name)
    return is_own_id or (
        not is_reference and (is_naming(slot.name) or is_prose or slot.name.endswith(operation.subject + "s"))
    )


def _typed_like(recorded: Any, value: Any) -> Any:
    if isinstance(recorded, str):
        return text(value)
    return int(value) if type(recorded) is int and text(value).isdecimal() else value
