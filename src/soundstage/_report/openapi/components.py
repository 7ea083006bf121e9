"""Named schemas: one for each way in which answers show a table's entities, and one for each status of error."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

from soundstage._report.openapi.shapes import ALIKE, Shape, likeness
from soundstage._report.subject import Subject
from soundstage._wire.words import split

REFUSAL = "SoundstageRefusal"
_REFERENCE_MEMBERS = 3


class Components:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._views: dict[str, list[Shape]] = defaultdict(list)
        # The table inside whose entity a view was first met.
        self._holders: dict[Shape, Shape | None] = {}
        self._errors: dict[str, Shape] = defaultdict(lambda: Shape(is_named=True))

    def error(self, phrase: str) -> Shape:
        """An API words all its errors of one status alike."""
        return self._errors[f"{phrase.removesuffix(' Error')} error"]

    def view_of(self, value: dict[str, Any], holder: Shape | None) -> Shape | None:
        if (table := self._subject.entities.table_of(value)) is None:
            return None
        closest = max(self._views[table], key=lambda each: likeness(each, value), default=None)
        if closest is None or likeness(closest, value) < ALIKE:
            self._views[table].append(closest := Shape(is_named=True))
            self._holders[closest] = holder
        return closest

    def named(self) -> dict[str, Shape]:
        """Call it once every answer has been seen: the widest view of a table gets the table's name."""
        tables = {view: table for table, views in self._views.items() for view in views}
        wanted = list(self._errors.items())
        for table, views in self._views.items():
            widest, *others = sorted(views, key=lambda each: -len(each.members))
            wanted += [(table, widest), *((self._lesser_name(each, tables), each) for each in others)]
        named: dict[str, Shape] = {}
        for words, shape in wanted:
            stem = _identifier(self._subject.hide.plain(words))
            choices = (stem, *(f"{stem}{number}" for number in range(2, len(named) + 4)))
            shape.name = next(each for each in choices if each not in named and each != REFUSAL)
            named[shape.name] = shape
        return named

    def _lesser_name(self, view: Shape, tables: dict[Shape, str]) -> str:
        if len(view.members) <= _REFERENCE_MEMBERS:
            return f"{tables[view]} reference"
        holder = self._holders[view]
        return f"{tables[view]} in {tables[holder]}" if holder else f"{tables[view]} summary"


def _identifier(words: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", "".join(word.capitalize() for word in split(words))) or "Entity"
