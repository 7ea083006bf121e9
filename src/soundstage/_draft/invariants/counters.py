"""Counters and sums. Children are only partly known, so changes across writes count as well as totals."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from soundstage._draft.failures import contained
from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.history.relations import link_paths
from soundstage._draft.history.timeline import START, Timeline
from soundstage._draft.recording.operations import EntityId, Recording
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.findings import Schema
from soundstage._rules.integrity import amount_of, parents_of
from soundstage._rules.model import Model, Tally
from soundstage._rules.rows import Rows
from soundstage._rules.scope import Entity
from soundstage._values import UNKNOWN, Predicate, is_empty, is_number, text
from soundstage._wire import clocks, conventions
from soundstage._wire.words import affinity, last_part, words

_COUNTING = conventions.TOTAL_WORDS | {"number", "sum", "nb", "n", "quantity"}
_MOST_MOMENTS = 60


def find_counters(
    model: Model, recording: Recording, schema: Schema, facts: Facts, lifetimes: Lifetimes, timeline: Timeline
) -> None:
    counter = _Counter(timeline)
    for type_name, entity_type in model.types.items():
        numbers = [name for name, kind in entity_type.fields.items() if kind in ("integer", "number")]
        for wholes in (True, False):
            for name in numbers:
                if (
                    name not in (*entity_type.key, *entity_type.links, *entity_type.tallies)
                    and "version" not in words(name)[-1:]
                    and not _is_sent(recording, type_name, name)
                ):
                    with contained(f"the counter {name} of {type_name}"):
                        candidates = (
                            _candidates(model, schema, facts, type_name, name)
                            if wholes
                            else _parts_of_counters(model, type_name, name)
                        )
                        _find_counter(model, facts, lifetimes, counter, type_name, name, candidates)


def _is_sent(recording: Recording, type_name: str, name: str) -> bool:
    """Whether a client gives the number when it makes the entity."""
    steps = (step for op in recording.ops if op.creates == type_name for step in op.steps[:20])
    return any(last_part(each) == last_part(name) and value for step in steps for each, value in step.arguments.items())


class _Counter:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self._sums: dict[tuple[str, int], dict[str, Any]] = {}
        self._families: dict[tuple[Rows, str, str], list[tuple[Entity, list[str]]]] = {}

    def sums(self, tally: Tally, at: int) -> dict[str, Any]:
        rows = self.timeline.at(at)
        key = (repr(tally), id(rows.tables[tally.child]) if len(tally.via) == 1 else id(rows))
        if key not in self._sums:
            sums = self._sums[key] = defaultdict(int)
            for child, parents in self._children(rows, tally):
                amount = amount_of(rows, tally, child)
                for parent in parents:
                    sums[parent] = UNKNOWN if UNKNOWN in (amount, sums[parent]) else round(sums[parent] + amount, 9)
        return self._sums[key]

    def _children(self, rows: Rows, tally: Tally) -> list[tuple[Entity, list[str]]]:
        """Each with its parents. Many candidates differ only in what they count along one path."""
        key = (rows, tally.child, repr(tally.via))
        if key not in self._families:
            children = (Entity(tally.child, *each) for each in rows.items(tally.child))
            self._families[key] = [(each, parents) for each in children if (parents := parents_of(rows, tally, each))]
        return self._families[key]


def _find_counter(
    model: Model,
    facts: Facts,
    lifetimes: Lifetimes,
    counter: _Counter,
    type_name: str,
    name: str,
    candidates: Iterator[tuple[Tally, float]],
) -> None:
    shown: dict[EntityId, list[tuple[int, Any]]] = {}
    for entity in facts.entities(type_name):
        own_facts = [(at, value or 0) for at, value in facts[entity].get(name, ()) if is_number(value) or value is None]
        # A count that stays as it is while a child is added tells as much as one that moves.
        shown[entity] = (
            own_facts[:20]
            if entity in lifetimes
            else [
                fact
                for at, fact in enumerate(own_facts)
                if not at or fact[1] != own_facts[at - 1][1] or at == len(own_facts) - 1
            ]
        )
    values = [value for own_facts in shown.values() for _, value in own_facts]
    if not any(values) or any(map(clocks.read, values)):
        return
    places = sorted({at for own_facts in shown.values() for at, _ in own_facts})
    kept = set(places if len(places) < _MOST_MOMENTS else places[:: len(places) // _MOST_MOMENTS + 1])
    # Many later reads of untouched entities must not crowd out the few that writes made or moved.
    moved = [
        own_facts
        for entity, own_facts in shown.items()
        if entity in lifetimes or len({value for _, value in own_facts}) > 1
    ]
    kept |= set(sorted({at for own_facts in moved for at, _ in own_facts})[:_MOST_MOMENTS])
    shown = {entity: [fact for fact in own_facts if fact[0] in kept] for entity, own_facts in shown.items()}
    best, best_score = None, 0.0
    for tally, named in candidates:
        if tally.sum and not _has_several(counter, tally):
            continue
        if (score := _score(counter, tally, shown, named)) > best_score:
            best, best_score = tally, score
    if best is not None:
        model.types[type_name].tallies[name] = best
        model.types[type_name].derived[name] = ["tally", name]


def _has_several(counter: _Counter, tally: Tally) -> bool:
    """A sum over one child each is a copy, which may as well run the other way."""
    counts = counter.sums(Tally(tally.child, tally.via), START)
    return any(count is not UNKNOWN and count > 1 for count in counts.values())


def _candidates(model: Model, schema: Schema, facts: Facts, parent: str, name: str) -> Iterator[tuple[Tally, float]]:
    own = set(words(name.partition("@")[0]))
    says_count = bool(own & _COUNTING)
    for child, child_type in model.types.items():
        nouns = {word for noun in (child, *schema.nouns[child][:3]) for word in words(noun)}
        about = (
            1.0
            if any(affinity(a, b) >= 0.7 for a in own for b in nouns)
            else 0.5
            if own <= _COUNTING
            else 0.2 * says_count
        )
        paths = [path for path in link_paths(model, child, parent) if path[0] not in child_type.derived]
        for path in paths if about else ():
            yield Tally(child, list(path)), about - len(path) / 20
            for test, said in _conditions(model, facts, child, own) if about >= 0.5 else ():
                yield Tally(child, list(path), test), about - len(path) / 20 + (0.3 if said else -0.4)
        for field, kind in child_type.fields.items() if paths else ():
            is_amount = kind in ("integer", "number") and field not in child_type.key and field not in child_type.links
            if is_amount and own & set(words(field)) - {"id"} and (child, field) != (parent, name):
                yield from ((Tally(child, list(path), sum=field), 0.8 - len(path) / 20) for path in paths)


def _parts_of_counters(model: Model, parent: str, name: str) -> Iterator[tuple[Tally, float]]:
    """`queue_done` beside `queue_total` counts some of the same children."""
    for other, whole in list(model.types[parent].tallies.items()):
        if not whole.where and not whole.sum and words(other)[0] == words(name)[0]:
            for field, kind in model.types[whole.child].fields.items():
                if kind in ("array", "boolean") and "@" not in field:
                    yield (
                        Tally(
                            whole.child, whole.via, ["test", [field], "eq" if kind == "boolean" else "present", True]
                        ),
                        0.2,
                    )


def _conditions(model: Model, facts: Facts, child: str, said: set[str]) -> Iterator[tuple[Predicate, bool]]:
    entities = facts.entities(child)
    for field, kind in model.types[child].fields.items():
        is_said = any(affinity(a, b) >= 0.7 for a in said for b in words(field) if b not in words(child))
        is_state = bool(set(words(field)) & {"status", "state", "type", "kind"})
        if "@" in field or not (is_said or is_state or kind == "boolean"):
            continue
        held = [value for each in entities[:300] for _, value in facts[each].get(field, ())]
        counts = Counter(text(value) for value in held if not isinstance(value, dict | list))
        if 1 < len(counts) <= 6 and kind in ("string", "boolean"):
            for value in {text(each): each for each in held}.values():
                yield ["test", [field], "eq", value], is_said or any(affinity(a, text(value)) >= 0.7 for a in said)
        elif is_said and any(map(is_empty, held)):
            yield ["test", [field], "present", True], True


def _score(counter: _Counter, tally: Tally, shown: dict[EntityId, list[tuple[int, Any]]], named: float) -> float:
    right = wrong = moves = 0
    exact: set[Any] = set()
    totals = 0
    for entity, facts in shown.items():
        gaps = []
        for at, value in facts:
            counted = counter.sums(tally, at).get(entity[1], 0)
            if counted is not UNKNOWN and counter.timeline.entity(entity, at):
                gaps.append((round(value - counted, 6), value))
        for (gap, value), (next_gap, next_value) in itertools.pairwise(gaps):
            wrong += gap != next_gap
            moves += gap == next_gap and value != next_value
        wrong += any(gap < 0 for gap, _ in gaps)
        totals += any(value for _, value in gaps)
        right += any(gap == 0 and value for gap, value in gaps)
        exact |= {value for gap, value in gaps if gap == 0 and value}
        if wrong > 3 + moves:
            return 0
    evidence = moves + min(len(exact), 3) * right / max(totals, 1)
    if 3 * wrong > evidence or evidence < (0.5 if named >= 0.9 else 1.5 if named >= 0.4 else 3.5):
        return 0
    return evidence - 2 * wrong + 2 * named
