"""Objects that show an entity without its key: the one that the path names, or one that a name gives away."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from soundstage._draft.recording.operations import (
    ELEMENT,
    ENTRY,
    FROM_PATH,
    Position,
    RecordedOperation,
    Recording,
    all_below,
    path_values,
)
from soundstage._draft.recording.routes import route_of
from soundstage._draft.schema.findings import Schema
from soundstage._values import text
from soundstage._wire import conventions
from soundstage._wire.words import folded

# Members that hold another entity of their holder's own type.
KIN = {"parent", "child", "subtask", "ancestor", "reply", "previous", "next"}
# For each member of a type, the keys of the entities that had each text.
_Index = dict[str, dict[str, set[Any]]]


def find_missing_keys(recording: Recording, schema: Schema, roots: dict[RecordedOperation, Position]) -> None:
    indexes = _indexes(schema)
    for op, root in roots.items():
        if op.position is None and route_of(op)[-1:] == ("{}",):
            _find_named_by_path(recording, schema, root, indexes)
    for root in roots.values():
        for position in all_below(root):
            if position.type is None and position.samples and _is_a_member(position):
                _find_named_by_member(schema, position, indexes)


def _indexes(schema: Schema) -> dict[str, _Index]:
    indexes: dict[str, _Index] = defaultdict(lambda: defaultdict(lambda: defaultdict(set)))
    for position in [each for each in schema.positions if len(each.key) == 1 and each.type]:
        for seen, sample in position.samples:
            key = position.key_values(seen, sample)
            for name, value in position.flat(sample).items() if key else ():
                holders = indexes[position.type or ""][name]
                if key and type(value) is str:
                    holders[value].add(key[0])
    return indexes


def _find_named_by_path(recording: Recording, schema: Schema, root: Position, indexes: dict[str, _Index]) -> None:
    op = root.op
    beside = (each.position for each in recording.ops if each.position and route_of(each) == route_of(op))
    other = next((each for each in beside if not each.in_list and _is_addressed_by_key(each)), None)
    nodes = [root, *(child for name, child in root.children.items() if folded(name) in conventions.GENERIC)]
    for node in nodes if other else ():
        members = {name for _, sample in node.samples for name in sample}
        is_steady = all(2 * len(sample) > len(members) for _, sample in node.samples)
        known = indexes[other.type or ""].keys() if other else set()
        if other and is_steady and len(members & known) >= max(0.8 * len(members), 0.3 * len(known), 1):
            node.key, node.type, node.core, node.holder, op.position = (FROM_PATH,), other.type, None, None, node
            for child in node.children.values():
                for each in all_below(child):
                    each.holder = each.holder or node
            schema.positions.append(node)
            return


def _is_addressed_by_key(position: Position) -> bool:
    keys = [(position.key_of(seen, sample), path_values(seen)[-1]) for seen, sample in position.samples]
    return all(key in (None, sent) for key, sent in keys)


def _is_a_member(position: Position) -> bool:
    holder = position.holder
    if holder is None or holder.type is None or not position.name or position.path[-1] == ENTRY:
        return False
    steps = position.path[len(holder.path) : -1]
    return ELEMENT not in steps and ENTRY not in steps and not position.children


def _find_named_by_member(schema: Schema, position: Position, indexes: dict[str, _Index]) -> None:
    members = {name for _, sample in position.samples for name in sample}
    options = []
    for type_name, index in indexes.items():
        for name in sorted(members) if members <= index.keys() else ():
            named = {
                text(sample.get(name)): index[name].get(sample[name], ())
                for _, sample in position.samples
                if type(sample.get(name)) is str
            }
            is_whole = len(named) > 1 and all(type(sample.get(name)) is str for _, sample in position.samples)
            if is_whole and all(len(keys) == 1 for keys in named.values()):
                options.append((type_name, name, {value: next(iter(keys)) for value, keys in named.items()}))
                break
    is_own = (
        len(options) == 1
        and position.holder
        and options[0][0] == position.holder.type
        and folded(position.name) not in KIN
    )
    if len(options) == 1 and not is_own:
        position.type, name, position.aliases = options[0]
        position.key, position.core = (name,), None
        schema.positions.append(position)
