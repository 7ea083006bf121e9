"""Recorded calls that between them use every argument, since chance alone passes over the rare ones."""

from __future__ import annotations

import re
from collections.abc import Iterator

from soundstage._judge.drawing.mixing import is_cursor
from soundstage._judge.drawing.operations import Operation, Recorded
from soundstage._judge.drawing.sources import Sources, key_of
from soundstage._judge.inventing import is_paging
from soundstage._judge.probe import ProbeCall
from soundstage._judge.slots import Slot
from soundstage._values import text

# An argument with no more values than this may be a switch, such as asc or desc.
_FEW_VALUES = 3
_WORDS = re.compile(r"\w[\w ]*")


def arguments_in(operation: Operation, call: ProbeCall) -> set[object]:
    return {(operation, key_of(slot)) for slot in _named(operation, call)}


def reads_of_each_form(recorded: Recorded, sources: Sources) -> Iterator[tuple[Operation, ProbeCall]]:
    """`sort=-age` and `sort=age,name` are two forms of one argument. Whoever recorded them chose values that matter."""
    seen: set[object] = set()
    for operation, call in recorded.calls:
        if operation.recorded and not operation.writes:
            forms = {(operation, key_of(slot), _form(operation, slot, sources)) for slot in _named(operation, call)}
            if not forms <= seen:
                seen |= forms
                yield operation, call


def _named(operation: Operation, call: ProbeCall) -> list[Slot]:
    return [slot for slot in operation.arguments(call) if slot.place != "path" and not is_cursor(slot)]


def _form(operation: Operation, slot: Slot, sources: Sources) -> str:
    if is_paging(slot):
        return ""
    values = set(map(text, sources.values_of(operation).get(key_of(slot), ())))
    return text(slot.value) if len(values) <= _FEW_VALUES else _WORDS.sub("a", text(slot.value))
