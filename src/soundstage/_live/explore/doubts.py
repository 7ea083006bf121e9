"""The reads that show what a list's arguments do: one argument at a time, with values that tell meanings apart."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from soundstage._live.explore.answers import items_in
from soundstage._live.explore.forms import Arguments
from soundstage._live.explore.questions import Purpose, Questions, Subject
from soundstage._live.explore.reads import Read
from soundstage._rules.model import Role
from soundstage._values import text
from soundstage._wire.sorting import direction_of

_WORD = re.compile(r"[^\W\d_]{4,}")
_PURPOSES = {"search": Purpose.SEARCH, "sort": Purpose.SORT, "direction": Purpose.SORT}
_OPPOSITES = {"asc": "desc", "desc": "asc", "ASC": "DESC", "DESC": "ASC"}
_MOST_EACH = 8


def argument_questions(subject: Subject) -> Iterator[Questions]:
    form, operation = subject.form, subject.form.operation
    if not form.is_list or (base := _fullest(subject)) is None:
        return
    roles = operation.listing.roles if operation.listing else {}
    for slot in subject.optional:
        yield Questions(Purpose.CHILDREN, form, text(slot.names), subject.reads([slot]), to_confirm=3)
    settled = {*form.paging.values(), *operation.switches, *operation.selects, *operation.ignores}
    settled |= {name for slot in (*subject.needed, *subject.optional) for name in slot.names}
    for name in form.places:
        if name in settled or name[0] == "{":
            continue
        role = roles.get(name)
        purpose = _PURPOSES.get(role.kind if role else "", Purpose.FILTER)
        yield Questions(purpose, form, name, _with_each(base, name, form.values(name)), to_confirm=2, most=_MOST_EACH)
        if role and operation.listing:
            others = _with_each(base, name, _other_values(subject, operation.listing.type, role, form.values(name)))
            yield Questions(purpose, form, f"{name} anew", others, to_confirm=4, most=_MOST_EACH)


def _fullest(subject: Subject) -> Read | None:
    """The plainest call for the parent whose list was seen to be longest."""
    form = subject.form
    example = max(form.examples, key=lambda each: len(items_in(each.answer) or ()))
    parents = [slot for slot in subject.optional if 2 * _times_sent(subject, slot.names[0]) > len(form.examples)]
    names = [name for slot in (*subject.needed, *parents) for name in slot.names if name in example.arguments]
    named: Arguments = {name: example.arguments[name] for name in names}
    return Read(form, subject.settings[0] | named) if subject.settings else None


def _times_sent(subject: Subject, name: str) -> int:
    return sum(name in each.arguments for each in subject.form.examples)


def _with_each(base: Read, name: str, values: Iterable[Any]) -> Iterator[Read]:
    return (base.changed({name: value}) for value in values)


def _other_values(subject: Subject, type_name: str, role: Role, sent: list[Any]) -> Iterator[Any]:
    if role.kind in ("sort", "direction"):
        yield from _reversed_sorts(sent)
    elif role.kind == "search" or (role.kind == "filter" and role.operator in ("contains", "starts", "ends")):
        yield from _telling_words(subject, type_name, [*role.doubtful, *role.paths])
    elif role.kind == "filter" and role.operator != "spelled" and not any(isinstance(v, dict | list) for v in sent):
        fields = [path[0] for path in role.paths if len(path) == 1]
        held = [value for field in fields for value in subject.population.values(type_name, field)]
        recorded = set(map(text, sent))
        # A date is no value for an argument that took none of the field's own.
        if recorded & set(map(text, held)):
            yield from (value for value in held if text(value) not in recorded and len(text(value)) <= 100)


def _reversed_sorts(sent: list[Any]) -> Iterator[str]:
    """Each recorded sort the other way round, in a spelling that was recorded. That shows how ties are ordered."""
    spelled = [value for value in sent if isinstance(value, str) and value and "," not in value]
    suffix = next((match[0] for value in spelled if (match := re.search(r"[\s:._|-]desc$", value, re.I))), None)
    for value in spelled:
        if direction_of(value) is not None:
            yield _OPPOSITES.get(value, value)
        elif value[0] == "-":
            yield value[1:]
        elif suffix:
            yield value.removesuffix(suffix) if value.endswith(suffix) else re.sub(r"(?i).asc$", "", value) + suffix
        elif any(each[0] == "-" for each in spelled):
            yield f"-{value}"


def _telling_words(subject: Subject, type_name: str, paths: list[list[str]]) -> Iterator[str]:
    """For each field, a word that an entity holds there alone. Then one in other case, and a part of one."""
    fields = [path[0] for path in paths if len(path) == 1]
    found: list[str] = []
    for field in fields:
        alone: Counter[str] = Counter()
        for row in itertools.islice(subject.population.rows(type_name), 200):
            elsewhere = " ".join(text(value) for name, value in row.items() if name != field).lower()
            own = row.get(field)
            alone.update(
                word for word in _WORD.findall(own if isinstance(own, str) else "") if word.lower() not in elsewhere
            )
        found += sorted(alone, key=lambda word: (not word.isascii(), alone[word]))[:1]
    yield from found
    for word in found[-1:]:
        yield from (word.swapcase(), word[1:])
