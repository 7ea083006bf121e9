"""The values that real answers have shown, by the kind of thing and the field that held them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from soundstage._judge.drawing.operations import Operation, noun_of
from soundstage._judge.probe import ProbeCall
from soundstage._values import text

# A kind of thing, and a field of it.
Column = tuple[str, str]
# Members that wrap things, and do not say what they are.
_ENVELOPES = {
    "",
    "data",
    "item",
    "result",
    "node",
    "edge",
    "collection",
    "entry",
    "attribute",
    "record",
    "row",
    "value",
}
_LONGEST_VALUE = 200


@dataclass(slots=True)
class Shown:
    value: Any
    # The ordinal of the first call that showed it.
    first: int
    # A create showed it before any read did.
    is_made: bool = False
    # The paths that it was shown under. A child's id is good only under its parent's.
    paths: set[str] = field(default_factory=set)

    def is_under(self, prefix: str) -> bool:
        return any(f"{path}/".startswith(f"{prefix}/") for path in self.paths)


class Pool:
    def __init__(self) -> None:
        # By each value's spelling.
        self.columns: dict[Column, dict[str, Shown]] = defaultdict(dict)

    def note(self, operation: Operation, call: ProbeCall) -> None:
        if call.answer.status in {404, 410} or (operation.deletes and not call.answer.failed):
            self._forget(operation, call)
        elif not call.answer.failed:
            for column, value in shown_by(operation, call):
                shown = self.columns[column].setdefault(text(value), Shown(value, call.ordinal, operation.creates))
                shown.paths.add(call.request.path)

    def fields_under(self, kind: str, prefix: str) -> set[str]:
        own = ((name, held) for (of, name), held in self.columns.items() if of == kind)
        return {name for name, held in own if any(each.is_under(prefix) for each in held.values())}

    def count_below(self, path: str) -> int:
        """How many values were shown of what belongs to the thing at `path`."""
        shown = (each for held in self.columns.values() for each in held.values())
        return sum(any(own.startswith(f"{path}/") for own in each.paths) for each in shown)

    def _forget(self, operation: Operation, call: ProbeCall) -> None:
        for held in self.columns.values() if operation.method == "DELETE" else ():
            for spelled, shown in list(held.items()):
                shown.paths = {path for path in shown.paths if not path.startswith(f"{call.request.path}/")}
                if not shown.paths:
                    del held[spelled]
        places = {"path"} if operation.variant is None else {"json", "inline"}
        named = [slot for slot in operation.arguments(call) if slot.place in places]
        is_last = operation.variant or operation.template.rstrip("/").rpartition("/")[2].startswith("{")
        for column in [each for each in self.columns if named and is_last and each[0] == operation.subject]:
            self.columns[column].pop(text(named[-1].value), None)


def shown_by(operation: Operation, call: ProbeCall) -> Iterator[tuple[Column, Any]]:
    """What a successful write sent exists too, though its answer may not show it."""
    yield from _within(call.answer.body, operation.subject, "")
    if location := call.answer.headers.get("location"):
        yield (operation.subject, "location"), unquote(urlsplit(location).path.rstrip("/").rpartition("/")[2])
    if operation.writes and not operation.deletes:
        sent = [slot for slot in operation.arguments(call) if slot.place != "path"]
        yield from (((operation.subject, slot.name), slot.value) for slot in sent if isinstance(slot.value, str))


def _within(value: Any, kind: str, name: str) -> Iterator[tuple[Column, Any]]:
    if isinstance(value, dict):
        kind = kind if noun_of(name) in _ENVELOPES else noun_of(name)
        for inner, member in value.items():
            yield from _within(member, kind, inner)
    elif isinstance(value, list):
        for item in value:
            yield from _within(item, kind, name)
    elif value is not None and 0 < len(text(value)) <= _LONGEST_VALUE:
        yield (kind, name), value
