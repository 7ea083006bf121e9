"""The state around every call. Each change of a field is put down to the write that most likely made it."""

from __future__ import annotations

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from soundstage._draft.history.attribution import Attribution, Fact, Turn
from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.recording.operations import EntityId, RecordedCall, Recording, Step
from soundstage._draft.schema.facts import PLACE, Facts
from soundstage._rules.expressions import value_of
from soundstage._rules.model import Model
from soundstage._rules.rows import Rows
from soundstage._rules.scope import Entity, Scope
from soundstage._values import UNKNOWN, Row, same
from soundstage._wire import tokens

START = -1


class Timeline:
    def __init__(self, model: Model, recording: Recording, facts: Facts, lifetimes: Lifetimes) -> None:
        self._model, self._recording, self._facts, self._lifetimes = model, recording, facts, lifetimes
        self._attribution = Attribution(model, recording, facts, lifetimes)
        self._write_places = [seen.at for seen in recording.writes]
        self._writes_of: dict[EntityId | None, list[RecordedCall]] = defaultdict(list)
        for seen in recording.writes:
            for target in {step.target for step in seen.steps}:
                self._writes_of[target].append(seen)
        # For the place of each call, the fields that have another value from then on.
        self.changes: dict[int, dict[EntityId, Row]] = defaultdict(lambda: defaultdict(dict))
        # Starting values that were first shown after some write, and when.
        self.backdated: dict[tuple[EntityId, str], int] = {}
        self.unshown = {each for each in facts.unshown if not any(born for _, born in lifetimes.get(each, ()))}
        self.memo: dict[Any, Any] = {}
        runs = [(*run, _turns(run[-1])) for run in self._runs()]
        for entity, name, _, _, turns in runs:
            self._attribution.learn(entity, name, turns, self._writes_between)
        for run in runs:
            self._attribute(*run)
        self._places, self._moments = self._build()

    def before(self, seen: RecordedCall) -> Rows:
        return self.at(seen.at - 1 if seen.op.writes else seen.at)

    def at(self, place: int) -> Rows:
        return self._moments[bisect.bisect_right(self._places, place) - 1]

    @property
    def moments(self) -> list[Rows]:
        return self._moments

    def entity(self, entity: EntityId | None, place: int) -> Entity | None:
        row = self.at(place).row(*entity) if entity else None
        return None if row is None or entity is None else Entity(*entity, row)

    def is_born(self, entity: EntityId, place: int) -> bool:
        return (place, True) in self._lifetimes.get(entity, ())

    def fields_of(self, entity: EntityId) -> list[str]:
        return list(self._facts.get(entity, ()))

    def observed(self, seen: RecordedCall, entity: EntityId, name: str) -> Any:
        """A field's value right after a write, where a later answer shows it and nothing else came between."""
        history = self._facts.get(entity, {}).get(name, ())
        if (first := bisect.bisect_left(history, seen.at, key=PLACE)) == len(history):
            return UNKNOWN
        shown, value = history[first]
        if any(seen.at < at <= shown for at, _ in self._lifetimes.get(entity, ())):
            return UNKNOWN
        is_changed = name in self.changes.get(seen.at, {}).get(entity, ())
        if is_changed and isinstance(value, list):
            return self.changes[seen.at][entity][name]
        for later in self._writes_between(seen.at, shown):
            if name in self.changes.get(later.at, {}).get(entity, ()):
                return UNKNOWN
            if not is_changed and self._attribution.may_undo(later, entity, name):
                return UNKNOWN
        return value

    def scope(self, seen: RecordedCall, step: Step | None = None, *, after: bool = False) -> Scope:
        """What an expression sees in this call. A deleted entity is still as it was."""
        place = seen.at if after or not seen.op.writes else seen.at - 1
        found = {}
        for name, each in (step or seen).found.items():
            if entity := self.entity(each, place) or (self.entity(each, seen.at - 1) if after else None):
                found[name] = entity
        arguments = (step or seen).arguments
        return Scope(self.at(place), arguments, found, path=seen.path, query=seen.query, now=seen.now)

    def teach(self, entity: EntityId, name: str, place: int, value: Any) -> None:
        """A value that a call implied, which holds back to the entity's last write and on to its next."""
        writes = [seen.at for seen in self._writes_of.get(entity, ())]
        first, last = (
            max((at for at in writes if at <= place), default=START),
            min((at for at in writes if at > place), default=math.inf),
        )
        self._facts.note(entity, name, place, value)
        for at, rows in zip(self._places, self._moments, strict=True):
            if first <= at < last and (row := rows.row(*entity)) is not None:
                row.setdefault(name, value)

    def value(self, entity: EntityId, name: str, place: int) -> Any:
        row = self.at(place).row(*entity)
        return UNKNOWN if row is None else value_of(self.at(place), entity[0], row, name)

    def _writes_between(self, after: int, until: int) -> list[RecordedCall]:
        places = self._write_places
        return self._recording.writes[bisect.bisect_right(places, after) : bisect.bisect_right(places, until)]

    def _runs(self) -> Iterator[tuple[EntityId, str, int, list[Fact]]]:
        """Each field's facts within one life of an entity, with the place where that life began."""
        for entity, fields in self._facts.items():
            events = self._lifetimes.get(entity, [])
            starts = [at for at, born in events if born]
            starts = starts if events and events[0][1] else [START, *starts]
            for born, end in zip(starts, [*starts[1:], len(self._recording.calls)], strict=True):
                died = next((at for at, is_creation in events if not is_creation and born < at < end), end)
                for name, history in fields.items():
                    first, last = (bisect.bisect_left(history, at, key=PLACE) for at in (born, died))
                    facts = history[first:last]
                    if facts := facts or [(max(at - 1, born), value) for at, value in history if at == died < end]:
                        yield entity, name, born, facts

    def _attribute(self, entity: EntityId, name: str, born: int, facts: list[Fact], turns: list[Turn]) -> None:
        first, value = facts[0]
        writes = self._writes_between(born, first)
        changes, earliest = self._attribution.split(entity, name, UNKNOWN, value, writes) if writes else ([], value)
        if earliest is not UNKNOWN:
            self.changes[born][entity][name] = earliest
            if writes and born == START:
                self.backdated[entity, name] = first
        for (was_at, was), (at, now) in turns:
            calls = self._recording.calls
            writes = [seen for seen in self._writes_between(was_at, at) if seen.session == calls[at].session]
            if (
                writes
                and ((entity[0], name) not in self._facts.volatile or entity in writes[-1].targets)
                and calls[was_at].session == calls[at].session
            ):
                changes += self._attribution.split(entity, name, was, now, writes)[0]
            else:
                changes.append((at, now))
                if calls[was_at].session == calls[at].session:
                    self._facts.volatile.add((entity[0], name))
        # A write that sends the field, and is never read back, leaves it unknown and not as it was.
        last = [seen for seen in self._writes_of.get(entity, ()) if seen.at > facts[-1][0]]
        changes += [
            (seen.at, UNKNOWN) for seen in last if self._attribution.sends_other(seen, entity, name, facts[-1][1])
        ][:1]
        for at, now in changes:
            self.changes[at][entity][name] = now

    def _build(self) -> tuple[list[int], list[Rows]]:
        events: dict[int, dict[EntityId, bool]] = defaultdict(dict)
        for entity in sorted(self._facts, key=_natural_order):
            own = self._lifetimes.get(entity, [])
            for at, born in own if own and own[0][1] else [(START, True), *own]:
                events[at][entity] = born
        tables: dict[str, dict[str, Row]] = {name: {} for name in self._model.types}
        places, moments = sorted({START, *events, *self.changes}), []
        for at in places:
            changed = self.changes.get(at, {})
            tables = tables | {name: dict(tables[name]) for name in {each[0] for each in (*events[at], *changed)}}
            for (type_name, key), born in events[at].items():
                tables[type_name].pop(key, None)
                if born:
                    tables[type_name][key] = {}
            for (type_name, key), fields in changed.items():
                if key in tables[type_name]:
                    tables[type_name][key] = tables[type_name][key] | fields
            moments.append(Rows(self._model, tables))
            moments[-1].memo = self.memo
        return places, moments


def _turns(facts: list[Fact]) -> list[Turn]:
    return [(a, b) for a, b in itertools.pairwise(facts) if a[1] is not b[1] and not same(a[1], b[1])]


def _natural_order(entity: EntityId) -> int:
    """Serial numbers say in which order entities came to be. Others stay as they were first seen."""
    if entity[1].isdecimal():
        return int(entity[1]) if len(entity[1]) < 19 else 0
    return tokens.global_number(entity[1]) or 0
