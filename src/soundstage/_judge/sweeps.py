"""The bad and edge requests to try on one operation, made from its recorded successful calls.

Each differs from a recorded call in one thing, so that its answer has one cause.
"""

from __future__ import annotations

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from soundstage._judge.guess import ID_NAME
from soundstage._judge.inventing import freshened, is_paging, missing_id
from soundstage._judge.moments import seconds_of
from soundstage._judge.probe import ProbeCall, decoded, is_graphql
from soundstage._judge.slots import Slot, new_slot, slots_of, with_value
from soundstage._runtime.messages import Request
from soundstage._values import ABSENT, is_number

_Change = tuple[str, Any]
_UNKNOWN_MEMBER = "no_such_member"
_TOO_LONG = 300  # Past the 255 characters of a usual column.
_PAGING_EDGES = (("zero", 0), ("one", 1), ("negative", -1), ("huge", 100_000), ("a word", "abc"), ("left out", ABSENT))
_LOOKS_LIKE_AN_ID = re.compile(r"(?!v\d+$).*\d.*")


@dataclass(frozen=True, slots=True)
class Trial:
    # What is odd about it, such as "title null".
    label: str
    request: Request


def sweep(calls: Sequence[ProbeCall], template: str | None = None, seed: int = 0) -> list[Trial]:
    """`calls` are of one operation. Its `template` tells which path segments are arguments; without one, ids are.

    Each argument is tried once, in the fullest call that has it. Send the trials in order: a duplicate needs that.
    """
    rng = random.Random(seed)
    fullest_first = sorted(
        (call for call in calls if not call.answer.failed),
        key=lambda call: -len(call.request.body) - len(call.request.query),
    )
    trials: list[Trial] = []
    done: set[object] = set()
    for call in fullest_first[:50]:
        for at, slot in enumerate(slots_of(call.request)):
            key = (
                slot.steps if slot.place == "path" else (slot.names, slot.is_typed and isinstance(slot.steps[-1], int))
            )
            if key not in done and (slot.place != "path" or _is_argument(slot, call.request.path, template)):
                done.add(key)
                trials += _of_slot(call, at, rng)
    return trials + (list(_of_whole(fullest_first[0], rng)) if fullest_first else [])


def _is_argument(slot: Slot, path: str, template: str | None) -> bool:
    parts = template.split("/") if template else []
    if len(parts) != path.count("/") + 1:
        return bool(_LOOKS_LIKE_AN_ID.fullmatch(slot.value))
    return "{" in parts[slot.steps[0]]


def _base(call: ProbeCall, rng: random.Random) -> Request:
    return freshened(call.request, rng) if call.request.method == "POST" and call.writes else call.request


def _of_slot(call: ProbeCall, at: int, rng: random.Random) -> Iterator[Trial]:
    recorded = slots_of(call.request)[at]
    name = f"path segment {recorded.steps[0]}" if recorded.place == "path" else ".".join(recorded.names) or "item"
    for label, value in _changes(recorded, rng):
        base = _base(call, rng)
        yield Trial(f"{name} {label}", with_value(base, slots_of(base)[at], value))
    if recorded.place == "query" and len(recorded.steps) == 1:
        yield Trial(f"{name} twice", with_value(call.request, new_slot(call.request, recorded.name), recorded.value))


def _changes(slot: Slot, rng: random.Random) -> Iterator[_Change]:
    value = slot.value
    if slot.place == "path":
        yield "missing", missing_id(value, rng)
        yield from [("zero", 0), ("negative", -1), ("a word", "abc")] if value.isdecimal() else [("a number", 99999)]
        yield from [("in other case", value.swapcase())] if value.swapcase() != value else []
    elif is_paging(slot):
        yield from _PAGING_EDGES
    else:
        yield "left out", ABSENT
        yield from [("null", None)] if slot.is_typed else []
        if type(value) in {int, str} and (ID_NAME.search(slot.name) or str(value).isdecimal()):
            yield "missing or far out", missing_id(value, rng)
        yield from _of_text(value, slot) if isinstance(value, str) else _of_other(value)


def _of_text(value: str, slot: Slot) -> Iterator[_Change]:
    yield "empty", ""
    yield from [("a number", 12345), ("a list", [value])] if slot.is_typed else []
    yield "an unknown word", "no-such-value"
    if seconds_of(value[:19]) is not None or value.isdecimal() or "://" in value:
        return
    yield from [("blank", "  "), ("padded", f" {value} ")] if slot.place != "query" else []
    yield from [("in other case", value.swapcase())] if value.swapcase() != value else []
    yield "too long", "x" * _TOO_LONG + value


def _of_other(value: Any) -> Iterator[_Change]:
    yield "a word", "abc"
    if isinstance(value, bool):
        yield from [("flipped", not value), ("as text", str(value).lower()), ("as a number", int(value))]
    elif is_number(value):
        yield from [("zero", 0), ("negative", -1), ("a fraction", 1.5), ("as text", str(value)), ("huge", 2**40)]
    elif isinstance(value, list):
        yield from [("empty", []), *([("with a duplicate", [*value, value[0]])] if value else [])]
    elif isinstance(value, dict):
        yield "empty", {}


def _of_whole(call: ProbeCall, rng: random.Random) -> Iterator[Trial]:
    base = _base(call, rng)
    yield Trial("an unknown parameter", with_value(base, new_slot(base, _UNKNOWN_MEMBER), "1"))
    members = [slot for slot in slots_of(base) if slot.place in {"json", "form"} and slot.names]
    for slot in {
        slot.steps[:-1]: slot for slot in members if slot.place == "form" or isinstance(slot.steps[-1], str)
    }.values():
        base = _base(call, rng)
        unknown = new_slot(base, _UNKNOWN_MEMBER, slot)
        yield Trial(f"an unknown member {'.'.join(unknown.names)}", with_value(base, unknown, "1"))
    if base.body and "json" in base.headers.get("content-type", ""):
        yield from _of_json(base)
    if call.writes:
        base = _base(call, rng)
        yield from (Trial("as recorded", base), Trial("the same again", base))


def _of_json(request: Request) -> Iterator[Trial]:
    for label, body in (
        ("no body", b""),
        ("an empty object", b"{}"),
        ("an empty list", b"[]"),
        ("broken JSON", b'{"a":'),
    ):
        yield Trial(label, replace(request, body=body))
    if is_graphql(document := decoded(request.body)):
        query = re.sub(r"[\s}]*$", r" noSuchField\g<0>", document["query"], count=1)
        yield Trial("an unknown field", with_value(request, Slot("json", ("query",), (), None), query))
