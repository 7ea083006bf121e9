"""States that pass by themselves, as a job's `pending` does. When they pass is not known, so they cannot be read."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.recording.operations import EntityId, Recording
from soundstage._draft.schema.facts import Facts
from soundstage._draft.verification.starting_state import Tables
from soundstage._rules.model import Model
from soundstage._values import text


def find_transient(model: Model, recording: Recording, facts: Facts, lifetimes: Lifetimes) -> None:
    for entity, fields in facts.items():
        entity_type = model.types[entity[0]]
        for name in [each for each in fields if each not in entity_type.links and each[:1] != "$"]:
            if states := {
                *_left_unprompted(model, recording, facts, lifetimes, entity, name),
                *entity_type.transient.get(name, ()),
            }:
                entity_type.transient[name] = sorted(states)


def _left_unprompted(
    model: Model, recording: Recording, facts: Facts, lifetimes: Lifetimes, entity: EntityId, name: str
) -> Iterator[str]:
    for (first, was), (last, now) in itertools.pairwise(facts[entity][name]):
        if (
            was != now
            and _is_state(was)
            and _is_state(now)
            and _is_unprompted(model, recording, facts, lifetimes, entity, first, last)
        ):
            yield text(was)


def _is_state(value: object) -> bool:
    is_word = type(value) is str and 0 < len(value) < 30 and re.fullmatch(r"[A-Za-z_ -]+", value)
    return type(value) is bool or bool(is_word)


def _is_unprompted(
    model: Model, recording: Recording, facts: Facts, lifetimes: Lifetimes, entity: EntityId, first: int, last: int
) -> bool:
    """Whether one operation showed both values, with no write between that could have been about this entity."""
    before, after = recording.calls[first], recording.calls[last]
    between = [seen for seen in recording.calls[first + 1 : last + 1] if seen.op.writes]
    if first == last or before.session != after.session or not (before.op is after.op or before.op.writes):
        return False
    if not between or not _is_as_made(recording, lifetimes, entity, first):
        return not between
    linked = {text(facts.latest(entity, name, first)) for name in model.types[entity[0]].links}
    return not any(entity in seen.targets or seen.spellings & {entity[1], *linked} for seen in between)


def _is_as_made(recording: Recording, lifetimes: Lifetimes, entity: EntityId, at: int) -> bool:
    about = [
        seen for seen in recording.writes if seen.at <= at and (entity in seen.targets or entity[1] in seen.spellings)
    ]
    return bool(about) and (about[-1].at, True) in lifetimes.get(entity, ())


def forget_at_start(model: Model, tables: Tables) -> None:
    for type_name, entity_type in model.types.items():
        for row, (name, states) in itertools.product(tables[type_name].values(), entity_type.transient.items()):
            if text(row.get(name)) in states:
                del row[name]
