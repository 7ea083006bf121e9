"""The starting state, the next serial numbers and the clock."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.history.timeline import START, Timeline
from soundstage._draft.recording.operations import Recording
from soundstage._draft.schema.facts import Facts
from soundstage._rules.expressions import evaluate, link_value, linked, parts_of
from soundstage._rules.model import Inverse, Model
from soundstage._rules.rows import Rows
from soundstage._rules.scope import Entity, Scope
from soundstage._values import Row, listed, same, text
from soundstage._wire import clocks

Tables = dict[str, dict[str, Row]]


def starting_rows(
    model: Model, recording: Recording, facts: Facts, assumed: dict[tuple[str, str], Any], timeline: Timeline
) -> Tables:
    """A field that its rule gives is left to the rule, so that it follows later changes."""
    rows = timeline.at(START)
    tables = {
        type_name: {key: _without_derived(rows, Entity(type_name, key, row)) for key, row in rows.items(type_name)}
        for type_name in model.types
    }
    for (type_name, name), value in assumed.items():
        for row in tables[type_name].values():
            row.setdefault(name, value)
    for type_name, key in timeline.unshown:
        # Some applications accept a call about what is not there. A whole list from before shows that it was not.
        listed_first = any(
            op.operation.listing
            and op.operation.listing.type == type_name
            and op.calls[0].at < facts.first_shown((type_name, key))
            for op in recording.ops
        )
        if [] in model.types[type_name].complete and listed_first:
            tables[type_name].pop(key, None)
    for type_name, entity_type in model.types.items():
        for name, inverse in entity_type.inverses.items():
            _fill_from_inverse(rows, tables, type_name, name, inverse)
    return tables


def _fill_from_inverse(rows: Rows, tables: Tables, type_name: str, name: str, inverse: Inverse) -> None:
    """A parent's list says whose its children are. Where all the lists are known, it also says whose they are not."""
    link, child_type = rows.model.types[type_name].links[name], rows.model.types[inverse.child]
    back, parents = child_type.links[inverse.via], defaultdict(list)
    for key, row in rows.items(type_name):
        for child in [end for each in listed(row.get(name)) if (end := linked(rows, link, each))]:
            parents[child.key].append(link_value(rows, Entity(type_name, key, row), back.by))
    is_whole = [] in rows.model.types[type_name].complete and all(name in row for _, row in rows.items(type_name))
    for key, row in tables[inverse.child].items() if inverse.via not in child_type.derived else ():
        if inverse.via not in row and (is_whole if back.many else key in parents):
            row[inverse.via] = parents[key] if back.many else parents[key][0]


def _without_derived(rows: Rows, entity: Entity) -> Row:
    entity_type, row = rows.model.types[entity.type], dict(entity.row)
    for name, rule in entity_type.derived.items():
        if (
            name in row
            and name not in entity_type.tallies
            and name not in entity_type.inverses
            and rule[0] not in ("const", "absent")
        ) and same(evaluate(Scope(rows, entity=entity), rule), row[name]):
            del row[name]
    return row


def find_clock(recording: Recording) -> int:
    """When episodes start: at the first write, or else after the last call."""
    first = recording.writes[0].now if recording.writes else max((seen.now for seen in recording.calls), default=0)
    return int(first) + 1 if first else 1_750_000_000


def set_sequences(model: Model, recording: Recording, facts: Facts, lifetimes: Lifetimes) -> None:
    born: dict[str, list[int]] = defaultdict(list)
    old: dict[str, list[int]] = defaultdict(list)
    for entity, own_facts in facts.items():
        is_born = any(is_creation for _, is_creation in lifetimes.get(entity, ())[:1])
        for name, history in own_facts.items():
            spelled = text(history[0][1])
            if spelled.isdecimal() and len(spelled) < 19 and not clocks.read(spelled):
                (born if is_born else old)[f"{entity[0]}.{name}"].append(int(spelled))
    for name, step in sorted(_sequences(recording).items()):
        # The recording's first new number is where the application stood, unless an older entity is higher still.
        model.sequences.setdefault(name, max(min(born[name], default=1) - step + 1, max(old[name], default=0) + 1))


def _sequences(recording: Recording) -> dict[str, int]:
    effects = [effect for op in recording.ops for program in op.operation.programs for effect in program.effects]
    parts = [
        part for each in effects for part in parts_of({"sets": each.sets, "takes": each.takes}) if part[0] == "serial"
    ]
    return {part[1]: part[2] if part[2:] else 1 for part in sorted(parts, key=len)}
