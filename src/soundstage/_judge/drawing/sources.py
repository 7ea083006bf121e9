"""Where each recorded argument got its value: which answers produce what a call consumes."""

from __future__ import annotations

import functools
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from soundstage._judge.drawing.operations import Operation, Recorded, noun_of
from soundstage._judge.drawing.pool import Column, Pool
from soundstage._judge.guess import ID_NAME
from soundstage._judge.inventing import is_naming
from soundstage._judge.probe import ProbeCall
from soundstage._judge.slots import Slot
from soundstage._values import text
from soundstage._wire.words import affinity, words

# A number recurs by chance, so it is a reference only where names say so this clearly.
_CLEARLY_ALIKE = 0.7


@dataclass(frozen=True, slots=True)
class Source:
    # Those that held the value, the likeliest first.
    columns: tuple[Column, ...]
    # The call made the value up: a new name.
    is_new: bool
    # It was shown under the path that precedes it, as a child is under its parent.
    is_scoped: bool


class Sources:
    def __init__(self, recorded: Recorded) -> None:
        self.pool = Pool()
        for operation, call in recorded.calls:
            if not operation.deletes:
                self.pool.note(operation, call)
        self._holders: dict[str, list[Column]] = defaultdict(list)
        for column, held in self.pool.columns.items():
            for spelled in held:
                self._holders[spelled].append(column)
        self._found: dict[object, Source] = {}
        self.values_of = functools.cache(self._values_of)

    def of(self, operation: Operation, call: ProbeCall, slot: Slot, value: Any = None) -> Source:
        """`value` is one part of the slot's own."""
        key = operation, call.ordinal, key_of(slot), text(slot.value if value is None else value)
        if key not in self._found:
            self._found[key] = self._source(operation, call, slot, key[-1])
        return self._found[key]

    def _source(self, operation: Operation, call: ProbeCall, slot: Slot, spelled: str) -> Source:
        holders = self._holders.get(spelled, [])
        shown = [self.pool.columns[column][spelled] for column in holders]
        others = {text(each) for each in self.values_of(operation).get(key_of(slot), ())}
        is_word = not spelled.lstrip("-").isdecimal() and spelled not in {"true", "false"}
        # A number's column need not have shown this very number.
        alike = {column: _likeness(operation, slot, column) for column in (holders if is_word else self.pool.columns)}
        ranked = sorted(
            (column for column, score in alike.items() if is_word or score >= _CLEARLY_ALIKE),
            key=lambda column: -alike[column] - len(others & self.pool.columns[column].keys()) / (len(others) or 1),
        )
        prefix = prefix_of(call.request.path, slot)
        is_scoped = "{" in prefix_of(operation.template, slot) and any(each.is_under(prefix) for each in shown)
        is_new = operation.writes and is_word and all(each.first >= call.ordinal for each in shown)
        return Source(tuple(ranked[:3]), is_new, is_scoped)

    def fields_of(self, kind: str) -> list[str]:
        """Those that tell its things apart, which an envelope's members and links do not."""
        own = [(name, held) for (of, name), held in self.pool.columns.items() if of == kind and len(held) > 1]
        return [
            name for name, held in own if name[:1].isalpha() and name != "location" and "://" not in next(iter(held))
        ]

    def _values_of(self, operation: Operation) -> dict[object, list[Any]]:
        """What each argument was sent as."""
        values = defaultdict(list)
        for slot in (slot for call in operation.examples[:100] for slot in operation.arguments(call)):
            values[key_of(slot)].append(slot.value)
        return dict(values)


def key_of(slot: Slot) -> object:
    """The same for one argument in every call of an operation."""
    return slot.steps if slot.place == "path" else slot.names


def prefix_of(path: str, slot: Slot) -> str:
    return "/".join(path.split("/")[: slot.steps[0]]) if slot.place == "path" else ""


def _likeness(operation: Operation, slot: Slot, column: Column) -> float:
    kind, name = column
    about = next(filter(None, (noun_of(each) for each in reversed(slot.names))), "")
    about = operation.subject if about in {"", "input", "param", "data", "where", "filter"} else about
    is_key = name.strip("_").lower() in {"id", "uuid", "pk", "key", "number", "objectid", "location"}
    names_a_thing = (
        slot.place == "path" or ID_NAME.search(slot.name) or noun_of(slot.name) == kind or slot.name.isdecimal()
    )
    if kind == about and names_a_thing and (is_key or (ID_NAME.search(name) and noun_of(name) == kind)):
        return 1.2
    if slot.place == "path" or words(slot.name) in {("id",), ()}:
        return 0.6 * (kind == about) * (1 if is_naming(name) else 0.5)
    # A filter such as min_days names its field with an operator beside it.
    is_named = bool(words(name)) and set(words(name)) <= set(words(slot.name)) and not is_key
    return max(affinity(slot.name, name), 0.7 * is_named, 0.5 * (kind == about)) + 0.1 * (kind == operation.subject)
