"""Occurrences become facts about fields. A field whose value depends on the representation is split in two."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from soundstage._draft.failures import contained
from soundstage._draft.recording.operations import EntityId, RecordedCall, Recording
from soundstage._draft.schema.entity_types import KIND_MEMBERS
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.member_options import is_narrowed, is_untouched, switches_of
from soundstage._draft.schema.occurrences import PRESENT, Shape, Slot
from soundstage._rules.model import Link, Model
from soundstage._rules.rendering import CURSOR, SCHEMAS
from soundstage._values import ABSENT, is_empty, kind_of, listed, same, text
from soundstage._wire import clocks, conventions
from soundstage._wire.selections import words_in
from soundstage._wire.words import folded, last_part

_WHOLE = "@whole"


def find_facts(model: Model, recording: Recording, shapes: list[Shape]) -> Facts:
    facts = Facts()
    epochs = list(itertools.accumulate(int(seen.ok and seen.op.writes) for seen in recording.calls))
    by_type: dict[str, list[Shape]] = defaultdict(list)
    for shape in shapes:
        _set_addresses_apart(shape)
        _add_absences(shape)
        _set_blanks_apart(shape, epochs)
        by_type[shape.position.type or ""].append(shape)
    _share_blanks(shapes)
    for type_name, own in by_type.items():
        own.sort(
            key=lambda shape: (shape.position.holder is not None, shape.position.op.writes, -len(shape.occurrences))
        )
        with contained(f"the fields of {type_name}"):
            _split_fields(model, recording, facts, type_name, own, epochs)
    ordered = sorted(((s, shape) for shape in shapes for s in shape.occurrences), key=lambda pair: pair[0].seen.at)
    for occurrence, shape in ordered:
        own_facts, at, stored_as = facts.setdefault(occurrence.entity, {}), occurrence.seen.at, shape.stored_as
        epoch = epochs[at]
        for name, value in occurrence.values.items():
            history = own_facts.get(stored := stored_as.get(name, name))
            if history is None:
                own_facts[stored] = [(at, value)]
            # Of a run of equal values between two writes, the first and the last say all.
            elif len(history) > 1 and epochs[history[-2][0]] == epoch and history[-1][1] == value == history[-2][1]:
                history[-1] = (at, value)
            elif history[-1][0] != at:
                history.append((at, value))
    describe_fields(model, facts, shapes)
    return facts


def note_borrowed_absences(recording: Recording, facts: Facts, shapes: list[Shape]) -> None:
    """A member that a position was given from another, and never showed, was absent each time."""
    for shape in shapes:
        before = [len(each.values) for each in shape.occurrences]
        _add_absences(shape)
        for occurrence, known in zip(shape.occurrences, before, strict=True):
            for name in itertools.islice(occurrence.values, known, None):
                stored = shape.stored_as.get(name, name)
                held = (at for at, value in facts[occurrence.entity].get(stored, ()) if value is not ABSENT)
                if not any(is_untouched(recording.writes, occurrence.entity[1], at, occurrence.seen.at) for at in held):
                    facts.note(occurrence.entity, stored, occurrence.seen.at, ABSENT)


def _add_absences(shape: Shape) -> None:
    switches: dict[int, set[str]] = {}
    for occurrence in shape.occurrences:
        values, seen = occurrence.values, occurrence.seen
        if len(values) >= len(shape.slots) + 2 or values.keys() >= shape.slots.keys() or is_narrowed(seen):
            continue
        on = switches.get(seen.at) or switches.setdefault(seen.at, switches_of(seen))
        for name in shape.slots:
            parent = name.rpartition(".")[0]
            if (
                name in values
                or name in shape.blanks
                or name == CURSOR
                or name + _WHOLE in values
                or (parent in shape.slots and values.get(parent) is not PRESENT)
            ):
                continue
            if name not in shape.gates or not on.isdisjoint(shape.gates[name]):
                values[name] = ABSENT


def _set_addresses_apart(shape: Shape) -> None:
    """A link that is an address until a switch embeds the entity is two fields, since only the second holds a key."""
    for name, gate in list(shape.expansions.items()):
        plain = [v for each in shape.occurrences if name not in each.embeds for v in listed(each.values.get(name))]
        keys = [v for each in shape.occurrences if name in each.embeds for v in listed(each.values[name])]
        if plain and all("/" in text(each) for each in plain) and not any("/" in text(each) for each in keys):
            shape.slots[name + _WHOLE], shape.gates[name + _WHOLE] = shape.slots[name], shape.expansions.pop(name)
            shape.slots[name] = Slot(shape.slots[name].path)
            for each in [each for each in shape.occurrences if not switches_of(each.seen).isdisjoint(gate)]:
                if name in each.values:
                    each.values[name + _WHOLE] = each.values.pop(name)


def _set_blanks_apart(shape: Shape, epochs: list[int]) -> None:
    """A member that stays empty until a switch asks for it. Its empty form is a field of its own."""
    if shape.position.holder is not None or not shape.position.op.operation.switches:
        return
    on = {each.seen.at: {s for s in switches_of(each.seen) if not s.endswith("=")} for each in shape.occurrences}
    plain = [each for each in shape.occurrences if not on[each.seen.at]]
    moments = {(each.entity, epochs[each.seen.at]) for each in plain}
    entities = {entity for entity, _ in moments}
    switched = [
        each for each in shape.occurrences if on[each.seen.at] and (each.entity, epochs[each.seen.at]) in moments
    ]
    switched = switched or [each for each in shape.occurrences if on[each.seen.at] and len(entities) > 2]
    for name in shape.slots:
        filled = [
            on[each.seen.at]
            for each in switched
            if not is_empty(each.values.get(name)) or each.values.get(name) is PRESENT
        ]
        is_blank = all(
            each.values.get(name, ABSENT) is not ABSENT
            and is_empty(each.values[name])
            and each.values[name] is not PRESENT
            for each in plain
        )
        is_blank = (
            is_blank
            and bool(plain)
            and (len(filled) > 1 or any((each.entity, epochs[each.seen.at]) in moments for each in switched))
        )
        if filled and is_blank and name not in shape.gates and (gate := set.intersection(*filled)):
            shape.blanks[name] = sorted(gate)
            for each in [
                each for each in shape.occurrences if gate.isdisjoint(on[each.seen.at]) and name in each.values
            ]:
                each.values[f"{name}@0"] = each.values.pop(name)


def _share_blanks(shapes: list[Shape]) -> None:
    """Where `relationships.author.data` is empty without `include=author`, so is that of every other link."""
    gates = {(name, *each.split("=", 1)) for shape in shapes for name, gate in shape.blanks.items() for each in gate}
    patterns = {(*name.split(f".{word}.", 1), argument) for name, argument, word in gates if f".{word}." in name}
    for shape, (before, after, argument) in itertools.product(shapes, sorted(patterns)):
        for name in [each for each in shape.slots if each.startswith(f"{before}.") and each.endswith(f".{after}")]:
            word = name[len(before) + 1 : -len(after) - 1]
            plain = [each for each in shape.occurrences if word not in text(each.seen.arguments.get(argument))]
            if name not in shape.blanks and all(is_empty(each.values.get(name)) for each in plain):
                shape.blanks[name] = [f"{argument}={word}" if _is_main(shape) else f"{argument}={word}.{word}"]
                for each in shape.occurrences:
                    if name in each.values and is_empty(each.values[name]) and (each in plain or not _is_main(shape)):
                        each.values[f"{name}@0"] = each.values.pop(name)


def _is_main(shape: Shape) -> bool:
    return shape.position is shape.position.op.position


def _split_fields(
    model: Model, recording: Recording, facts: Facts, type_name: str, shapes: list[Shape], epochs: list[int]
) -> None:
    moments = _rows_by_moment(shapes, epochs)
    clashes: dict[str, Counter[tuple[Shape, Shape]]] = defaultdict(Counter)
    for own in moments.values():
        for (a, left), (b, right) in itertools.combinations(own, 2):
            for name in [name for name, value in left.items() if name in right and value != right[name]]:
                if a is b or _are_moments(left[name], right[name]):
                    facts.volatile.add((type_name, name))
                else:
                    clashes[name].update([(a, b), (b, a)])
    for a, b, name in _lasting_clashes(recording, shapes):
        clashes[name].update([(a, b), (b, a)])
    for name, pairs in clashes.items():
        # Of a field with two forms, a position that says null does not show the one whose empty value is a list.
        held = {
            shape: [each.values[name] for each in shape.occurrences[:200] if name in each.values] for shape in shapes
        }
        nulls = [shape for shape, own in held.items() if None in own and not any(type(each) is list for each in own)]
        lists = [shape for shape, own in held.items() if [] in own and None not in own]
        pairs.update(pair for a in nulls for b in lists for pair in ((a, b), (b, a)))
        if name not in model.types[type_name].key and (type_name, name) not in facts.volatile:
            _split(name, [shape for shape in shapes if name in shape.slots], pairs, moments)


def _rows_by_moment(
    shapes: list[Shape], epochs: list[int]
) -> dict[tuple[EntityId, int, int], list[tuple[Shape, dict[str, Any]]]]:
    """What each shape showed of an entity between two writes."""
    moments: dict[tuple[EntityId, int, int], list[tuple[Shape, dict[str, Any]]]] = defaultdict(list)
    for shape in shapes:
        for occurrence in shape.occurrences:
            own = moments[occurrence.entity, occurrence.seen.session, epochs[occurrence.seen.at]]
            if is_narrowed(occurrence.seen) and _picks_inside(occurrence.seen):
                occurrence.values = {
                    n: v
                    for n, v in occurrence.values.items()
                    if not isinstance(v, dict | list) or n in occurrence.embeds or v is PRESENT
                }
            if is_narrowed(occurrence.seen) and occurrence.seen.call.style == "rest":
                occurrence.values.pop(SCHEMAS, None)
            if len(own) < 40 and not any(other is shape and values == occurrence.values for other, values in own):
                own.append((shape, occurrence.values))
    return moments


def _picks_inside(seen: RecordedCall) -> bool:
    """Whether the call chose members within a value, which it then showed only a part of."""
    return any("." in word for name in seen.op.operation.selects for word in words_in(seen.arguments.get(name)))


def _lasting_clashes(recording: Recording, shapes: list[Shape]) -> Iterator[tuple[Shape, Shape, str]]:
    """Texts that two positions each kept to, though writes came between: no write was about the entity."""
    touched = {spelled for seen in recording.writes for spelled in (*seen.spellings, *(key for _, key in seen.shown))}
    texts: dict[tuple[EntityId, str], dict[Shape, set[str]]] = defaultdict(lambda: defaultdict(set))
    for shape in shapes:
        for occurrence in shape.occurrences[:100]:
            for name, value in occurrence.values.items():
                if type(value) is str and value not in touched and not clocks.read(value):
                    texts[occurrence.entity, name][shape].add(value)
    yield from _hollow_members(shapes)
    yield from _parting_words(shapes)
    yield from _respelled_moments(shapes)
    for (entity, name), own in texts.items():
        for (a, left), (b, right) in itertools.combinations(own.items(), 2):
            respelled = {each.lower() for each in left} == {each.lower() for each in right}
            if len(left) == len(right) == 1 and left != right and (respelled or entity[1] not in touched):
                yield a, b, name


def _respelled_moments(shapes: list[Shape]) -> Iterator[tuple[Shape, Shape, str]]:
    """A moment that a write's answer spells one way, and a read another."""
    spellings: dict[tuple[EntityId, str, float], dict[Shape, str]] = defaultdict(dict)
    written = {
        occurrence.entity for shape in shapes if shape.position.op.writes for occurrence in shape.occurrences[:20]
    }
    for shape in shapes:
        for occurrence in [each for each in shape.occurrences if each.entity in written][:40]:
            for name, value in occurrence.values.items():
                if type(value) is str and (moment := clocks.read(value)):
                    spellings[occurrence.entity, name, moment[0]][shape] = value
    for (_, name, _), own in spellings.items():
        yield from ((a, b, name) for (a, one), (b, other) in itertools.combinations(own.items(), 2) if one != other)


def _parting_words(shapes: list[Shape]) -> Iterator[tuple[Shape, Shape, str]]:
    """A word that every entity has, and that only a deletion's answer spells otherwise."""
    parting = [shape for shape in shapes if shape.position.op.operation.method == "DELETE" and shape.position.path]
    for shape, other in itertools.product(parting, [each for each in shapes if each not in parting]):
        for name in sorted(shape.slots.keys() & other.slots.keys() & set(KIND_MEMBERS)):
            own, theirs = ({text(s.values[name]) for s in e.occurrences if name in s.values} for e in (shape, other))
            if len(own) == len(theirs) == 1 and own != theirs:
                yield shape, other, name


def _hollow_members(shapes: list[Shape]) -> Iterator[tuple[Shape, Shape, str]]:
    """A member that one position always leaves empty and another always fills, for the same entities."""
    hollow: dict[str, dict[Shape, set[EntityId]]] = defaultdict(dict)
    filled: dict[str, dict[Shape, set[EntityId]]] = defaultdict(dict)
    for shape in shapes:
        for name in shape.slots:
            own = [(each.entity, each.values[name]) for each in shape.occurrences[:200] if name in each.values]
            states = {value is None or value == [] for _, value in own}
            if len(states) == 1 and all(value is not ABSENT for _, value in own):
                (hollow if True in states else filled)[name][shape] = {entity for entity, _ in own}
    for name, own_shapes in hollow.items():
        pairs = [(a, b) for a in own_shapes for b in filled[name] if own_shapes[a] & filled[name][b]]
        if len({entity for a, b in pairs for entity in own_shapes[a] & filled[name][b]}) > 1 and any(
            len(own_shapes[a]) > 2 for a, _ in pairs
        ):
            is_whole = all(
                each.values.get(name) in (None, PRESENT) for shape in filled[name] for each in shape.occurrences[:20]
            )
            yield from ((a, b, name) for a, b in (itertools.product(own_shapes, filled[name]) if is_whole else pairs))


def _are_moments(a: Any, b: Any) -> bool:
    first, second = clocks.read(a), clocks.read(b)
    return bool(first and second and first[1] == second[1] and 0.001 < abs(first[0] - second[0]) < 3600)


def _split(name: str, shapes: list[Shape], clashes: Counter[tuple[Shape, Shape]], moments: dict[Any, Any]) -> None:
    """Positions that never clash share a field. One that could join either joins those whose values it repeats."""
    values: dict[Shape, dict[EntityId, Any]] = defaultdict(dict)
    for (entity, _, _), own in moments.items():
        for shape, row in own:
            values[shape][entity] = row.get(name)
    classes: list[list[Shape]] = []
    for shape in sorted(shapes, key=lambda each: not any(each is a for a, _ in clashes)):
        fitting = [own for own in classes if not any(clashes[shape, other] for other in own)]
        if not fitting:
            classes.append([shape])
            continue
        max(fitting, key=lambda own: max(_likeness(shape, other, values) for other in own)).append(shape)
    classes.sort(key=lambda own: min(map(shapes.index, own)))
    for number, own in enumerate(classes[1:], 2):
        for shape in own:
            shape.stored_as[name] = f"{name}@{number}"


def _likeness(a: Shape, b: Shape, values: dict[Shape, dict[EntityId, Any]]) -> tuple[float, bool, bool, float]:
    shared = [same(value, values[b][entity]) for entity, value in values[a].items() if entity in values[b]]
    kinds = [{type(each) for each in values[shape].values()} for shape in (a, b)]
    members = len(a.slots.keys() & b.slots.keys()) / len(a.slots.keys() | b.slots.keys())
    holders = [shape.position.holder.type if shape.position.holder else None for shape in (a, b)]
    return sum(shared) / len(shared) if shared else 0.5, bool(kinds[0] & kinds[1]), holders[0] == holders[1], members


def describe_fields(model: Model, facts: Facts, shapes: list[Shape]) -> None:
    types = model.types
    kinds: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for (type_name, _), own_facts in facts.items():
        for name, history in own_facts.items():
            value = history[-1][1]
            kinds[type_name, name][kind_of(value)] += 0 if value is None or value is ABSENT else 2 - is_empty(value)
    for (type_name, name), counts in kinds.items():
        kind = counts.most_common(1)[0][0]
        types[type_name].fields[name] = "number" if kind == "integer" and counts["number"] else kind
    for shape in shapes:
        entity_type = types[shape.position.type or ""]
        for name, slot in shape.slots.items():
            stored = shape.stored_as.get(name, name)
            if slot.embedded and slot.embedded.type and stored in entity_type.fields:
                entity_type.links.setdefault(
                    stored, Link(slot.embedded.type, many=entity_type.fields[stored] == "array")
                )
    for type_name, entity_type in types.items():
        entity_type.label = _label(type_name, entity_type.fields)


def _label(type_name: str, fields: dict[str, str]) -> str | None:
    texts = sorted((name for name, kind in fields.items() if kind == "string" and "@" not in name), key=len)
    for label in conventions.LABELS:
        for name in texts:
            spellings = (folded(last_part(name)), folded(name.partition(".")[0]))
            is_own = "." not in name or folded(name.partition(".")[0]) in (
                *conventions.GENERIC,
                "field",
                "property",
                "info",
                label,
            )
            if (
                name.count(".") < 2
                and is_own
                and not (label == "title" and "lastname" in map(folded, fields))
                and (label in spellings or folded(name) == folded(type_name) + label)
            ):
                return name
    return None
