"""Which positions hold the same type. One error here sinks every operation above it, so the strongest evidence
goes first, and each merge must contradict nothing that is already in either group.
"""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from soundstage._draft.failures import contained
from soundstage._draft.recording.operations import (
    ELEMENT,
    SCOPE,
    SHELLS,
    Position,
    RecordedCall,
    RecordedOperation,
    Recording,
)
from soundstage._draft.schema.findings import Schema
from soundstage._draft.schema.missing_keys import KIN, find_missing_keys
from soundstage._rules.model import EntityType, Model
from soundstage._values import is_scalar, text
from soundstage._wire import clocks, conventions, tokens
from soundstage._wire.words import ID_WORDS, affinity, folded, stem, words

KIND_MEMBERS = ("type", "object", "kind", "__typename", "@type", "resourceType", "className", "object_type", "_type")
_PEOPLE = {"author", "owner", "creator", "assignee", "created_by", "updated_by", "reporter", "member", "watcher"}


@dataclass(eq=False)
class _Group:
    positions: list[Position]
    # For each key, the texts that each member was seen to have.
    instances: dict[str, dict[str, set[str]]] = field(default_factory=dict)
    members: set[str] = field(default_factory=set)
    nouns: Counter[str] = field(default_factory=Counter)

    @property
    def on_top(self) -> bool:
        return any(position.holder is None for position in self.positions)

    @property
    def is_read(self) -> bool:
        return any(position.holder is None and not position.op.writes for position in self.positions)

    def constant(self, name: str) -> str | None:
        values = {value for members in itertools.islice(self.instances.values(), 30) for value in members.get(name, ())}
        return values.pop() if len(values) == 1 else None


def find_types(
    model: Model, recording: Recording, roots: dict[RecordedOperation, Position], keyed: list[Position]
) -> Schema:
    schema = Schema(keyed)
    groups = _grouped(schema)
    sent = {spelled for seen in recording.calls for spelled in seen.spellings}
    for group in sorted(
        dict.fromkeys(groups.values()), key=lambda each: (not each.is_read, not each.on_top, -len(each.positions))
    ):
        if _is_worth_a_type(group, sent) and not _is_digest(group, groups):
            _declare(model, schema, group)
    for position in schema.positions:
        while position.holder is not None and position.holder.type is None:
            # Inside a plain value nothing is normalised; but an envelope that had a name hides nothing.
            position.type = position.type if position.holder.holder is None and not position.holder.in_list else None
            position.holder = position.holder.holder
    schema.positions = [position for position in schema.positions if position.type and not _is_buried(position)]
    _open_shells(schema.positions)
    for op in recording.ops:
        op.position = max(
            (s for s in schema.positions if s.op is op and s.holder is None), key=_prominence, default=None
        )
    with contained("the entities that are shown without a key"):
        find_missing_keys(recording, schema, roots)
    for position in list(schema.positions):
        if position.stub:
            position.stub.key, position.stub.type, position.stub.holder = position.key, position.type, position.holder
            schema.positions.append(position.stub)
    return schema


def _grouped(schema: Schema) -> dict[Position, _Group]:
    groups = {position: _group_of(position) for position in schema.positions}
    groups = {
        position: group
        for position, group in groups.items()
        if not (
            position.op.writes
            and position.holder is None
            and {"ok", "success"} & group.members
            and len(group.members) < 5
        )
    }
    for position in [each for each in groups if each.holder in groups and _is_its_holder(each)]:
        _join(groups, groups[position.holder or position], groups[position])
    for _ in range(3):
        before = len(set(groups.values()))
        for evidence in (_shared_instances, _same_place, _same_shape):
            _merge_by(groups, evidence)
        if len(set(groups.values())) == before:
            break
    _merge_by(groups, lambda a, b: _named_stub(a, b, groups) or _named_stub(b, a, groups))
    return groups


def _open_shells(positions: list[Position]) -> None:
    """`attributes.title` in one answer and `title` in another are one field."""
    places: dict[tuple[str | None, str], dict[str, list[Position]]] = defaultdict(lambda: defaultdict(list))
    for position in [each for each in positions if not each.core]:
        members = dict.fromkeys(name for _, sample in position.samples[:60] for name in sample)
        for name in members:
            places[position.type, name][""].append(position)
            child = position.children.get(name)
            if child and child.type is None and folded(name) in SHELLS:
                for inner in sorted({each for _, sample in child.samples[:60] for each in sample} - members.keys()):
                    places[position.type, inner][name].append(position)
    for by_shell in [each for each in places.values() if len(each) > 1]:
        for shell, own in by_shell.items():
            for position in own if shell else ():
                position.shell = shell


def _is_buried(position: Position) -> bool:
    """Entities inside a list of other things have no one field to be the value of."""
    own = position.path[len(position.holder.path) :] if position.holder else position.path
    if ELEMENT in own[:-1] or (position.holder is not None and _is_buried(position.holder)):
        position.type = None
    return position.type is None


def _prominence(position: Position) -> tuple[bool, bool, bool, int, int]:
    names = [folded(step) for step in position.path]
    about = any(affinity(noun, position.type or "") > 0.8 for noun in position.op.nouns[:1])
    aside = any(name in ("included", "meta", "linked", "include", "related") for name in names)
    return not aside, about, position.in_list, len({seen for seen, _ in position.samples}), -len(position.path)


def _group_of(position: Position) -> _Group:
    group = _Group([position])
    group.nouns.update(
        {noun: (3 if position.holder is None else 1) / rank for rank, noun in enumerate(position.nouns, 1)}
    )
    for seen, sample in position.samples:
        if (key := position.key_of(seen, sample)) is None:
            continue
        members = group.instances.setdefault(key, {})
        for name, value in _flat(position.inner(sample)):
            if name not in position.key:
                group.members.add(name)
                if is_scalar(value):
                    members.setdefault(name, set()).add(text(value))
    return group


def _flat(sample: dict[str, Any]) -> list[tuple[str, Any]]:
    inner = [
        (key if folded(name) in SHELLS and key not in sample else f"{name}.{key}", each)
        for name, value in sample.items()
        if type(value) is dict and "id" not in value and len(value) < 40 and name[:1] != "_"
        for key, each in value.items()
    ]
    return [*sample.items(), *inner]


def _merge_by(groups: dict[Position, _Group], evidence: Any) -> None:
    distinct = list(dict.fromkeys(groups.values()))
    pairs = [
        (score, a, b) for a, b in itertools.combinations(distinct, 2) if _same_key(a, b) and (score := evidence(a, b))
    ]
    for _, first, second in sorted(pairs, key=lambda pair: -pair[0]):
        a, b = groups[first.positions[0]], groups[second.positions[0]]
        if a is b or _contradict(a, b):
            continue
        _join(groups, a, b)


def _join(groups: dict[Position, _Group], a: _Group, b: _Group) -> None:
    if a is b:
        return
    a.positions += b.positions
    a.members |= b.members
    a.nouns += b.nouns
    for key, members in b.instances.items():
        own = a.instances.setdefault(key, {})
        for name, values in members.items():
            own.setdefault(name, set()).update(values)
    groups.update(dict.fromkeys(b.positions, a))


def _is_its_holder(position: Position) -> bool:
    """As a row of an index holds, under `doc`, the very document that it stands for."""
    holder = position.holder
    if holder is None or position.path[:-1] != holder.path or folded(position.path[-1]) not in conventions.GENERIC:
        return False
    pairs = [
        (holder.key_of(seen, each), position.key_of(seen, each[position.path[-1]]))
        for seen, each in holder.samples
        if isinstance(each.get(position.path[-1]), dict)
    ]
    return len(pairs) > 2 and all(a == b for a, b in pairs)


def _same_key(a: _Group, b: _Group) -> bool:
    left, right = a.positions[0].key, b.positions[0].key
    if (
        left[-1] == right[-1]
        or any(position.key == right for position in a.positions)
        or any(position.key == left for position in b.positions)
    ):
        return len(left) == len(right) or SCOPE in (left[0], right[0])
    if len(left) == len(right) == 1 and any(
        tokens.looks_random(key) and key in b.instances for key in list(a.instances)[:20]
    ):
        return not (a.on_top and b.on_top) and right[0] not in a.members and left[0] not in b.members
    ids = all(set(words(key[-1])[-1:]) & ID_WORDS and len(key) == 1 for key in (left, right))
    return ids and right[0] not in a.members and left[0] not in b.members


def _comparison(a: _Group, b: _Group) -> tuple[int, int, int]:
    """Of the keys in both groups: how many agree and how many clash, and the most members that one agrees on."""
    agreeing = clashing = most = 0
    smaller, larger = sorted((a.instances, b.instances), key=len)
    for key in itertools.islice((key for key in smaller if key in larger), 12):
        left, right = smaller[key], larger[key]
        telling = [name for name in left if name in right and _is_telling(name, left[name])]
        telling = [name for name in telling if not left[name] & right[name] or not _is_usual(name, left[name], larger)]
        same = [name for name in telling if left[name] & right[name]]
        named = [name for name in telling if folded(name.rpartition(".")[2]) in conventions.LABELS]
        renamed = len(same) >= 2 * (len(telling) - len(same))
        if (named and not set(named) & set(same) and not renamed) or 2 * len(same) < len(telling):
            clashing += 1
        elif same:
            agreeing, most = agreeing + 1, max(most, len(same))
    return agreeing, clashing, most


def _is_telling(name: str, values: set[str]) -> bool:
    value = min(values)
    return len(value) > 1 and not value.isdigit() and name not in KIND_MEMBERS and not clocks.read(value)


def _is_usual(name: str, values: set[str], instances: dict[str, dict[str, set[str]]]) -> bool:
    """What most entities have, such as their author, does not tell that two are the same one."""
    others = [members[name] for members in itertools.islice(instances.values(), 12) if name in members]
    return len(others) > 2 and 2 * sum(not values.isdisjoint(each) for each in others) > len(others)


def _shared_instances(a: _Group, b: _Group) -> float:
    shared = next((key for key in a.instances if key in b.instances), None)
    if shared is None:
        return 0
    if tokens.looks_random(shared) and (
        (a.positions[0].sure and b.positions[0].sure) or min(len(a.members), len(b.members)) <= 3
    ):
        return 100
    agreeing, clashing, most = _comparison(a, b)
    if not shared.isdigit() and not clashing and _containment(a, b) >= 0.7:
        agreeing += 1
    return most + 3 * _noun_affinity(a, b) + _containment(a, b) if agreeing > clashing else 0


def _same_place(a: _Group, b: _Group) -> float:
    """The same member of the same kind of holder."""
    if a.on_top and b.on_top:
        return 0
    places = [{(s.name, _kind_of(s.holder)) for s in each.positions if s.holder and s.name} for each in (a, b)]
    return 1 if places[0] & places[1] and (_containment(a, b) >= 0.5 or not a.members or not b.members) else 0


def _kind_of(position: Position) -> str:
    return position.nouns[0] if position.nouns else ""


def _same_shape(a: _Group, b: _Group) -> float:
    shared, named = len(a.members & b.members), _noun_affinity(a, b)
    if named >= 0.9 and shared and _containment(a, b) >= 0.6:
        return 2 + _containment(a, b) + shared / len(a.members | b.members)
    if (a.is_read and b.is_read and not named) or shared < 3 or shared < 0.7 * len(a.members | b.members):
        return 0
    return named + shared / len(a.members | b.members)


def _named_stub(stub: _Group, whole: _Group, groups: dict[Position, _Group]) -> float:
    """A reference that holds little but an id, such as {"id": 7}, goes by its name."""
    if stub.on_top or len(stub.members - set(KIND_MEMBERS)) > 2 or len(whole.members) <= len(stub.members):
        return 0
    known = sum(key in whole.instances for key in stub.instances) / max(len(stub.instances), 1)
    kinds = [kind for name in KIND_MEMBERS if (kind := stub.constant(name))]
    if any(affinity(kind, noun) >= 0.9 for kind in kinds for noun in whole.nouns):
        return 3
    if any(folded(s.name) in KIN and s.holder and groups.get(s.holder) is whole for s in stub.positions):
        return 2
    person = bool(_PEOPLE & stub.nouns.keys()) and "user" in whole.nouns
    return (1 if person else _noun_affinity(stub, whole)) * known if known > 0.5 else 0


def _containment(a: _Group, b: _Group) -> float:
    return len(a.members & b.members) / max(min(len(a.members), len(b.members)), 1)


def _noun_affinity(a: _Group, b: _Group) -> float:
    left, right = ([noun for noun, _ in each.nouns.most_common(2)] for each in (a, b))
    ranked = (
        affinity(one, other) * (0.5 if far + off else 1)
        for far, one in enumerate(left)
        for off, other in enumerate(right)
    )
    return max(ranked, default=0)


def _contradict(a: _Group, b: _Group) -> bool:
    agreeing, clashing, most = _comparison(a, b)
    # What a write answered may all have been changed before anything read it.
    is_outdated = not (a.is_read and b.is_read) and _noun_affinity(a, b) >= 0.9 and _containment(a, b) >= 0.7
    if (
        clashing > agreeing
        and not is_outdated
        and (clashing > 1 or _noun_affinity(a, b) < 0.9 or _containment(a, b) < 0.9)
    ):
        return True
    for name in KIND_MEMBERS:
        kinds = a.constant(name), b.constant(name)
        is_apart = name == "__typename" or _are_read_apart(a, b) or (not agreeing and _noun_affinity(a, b) < 0.9)
        if all(kinds) and kinds[0] != kinds[1] and is_apart:
            return True
    if _are_read_apart(a, b) and _are_seen_to_differ(a, b):
        return True
    if (
        _are_read_apart(a, b)
        and (a.members != b.members or clashing)
        and (not agreeing or (most < 2 and _containment(a, b) < 0.9))
    ):
        return not any(key in b.instances and tokens.looks_random(key) for key in a.instances)
    return _belongs_to(a, b) or _belongs_to(b, a)


def _are_read_apart(a: _Group, b: _Group) -> bool:
    """Whether each has routes of its own, under another noun."""
    left, right = (
        {s.nouns[0] for s in each.positions if s.holder is None and s.nouns and not s.op.writes} for each in (a, b)
    )
    return bool(left and right) and not left & right and _noun_affinity(a, b) < 0.7


def _are_seen_to_differ(a: _Group, b: _Group) -> bool:
    """Whether each made an entity under one key, or they showed one key with two names, or listed other keys."""
    tops = [[position for position in each.positions if position.holder is None] for each in (a, b)]
    left, right = ({key for position in own for key in _keys_made(position)} for own in tops)
    return bool(left & right) or _show_other_labels(tops) or _list_other_keys(tops)


def _keys_made(position: Position) -> list[str | None]:
    return [position.key_of(seen, each) for seen, each in position.samples if seen.status == 201]


def _show_other_labels(tops: list[list[Position]]) -> bool:
    """A label that goes back and forth between the two was not simply renamed."""
    shown: dict[tuple[str | None, str], list[tuple[int, int, str]]] = defaultdict(list)
    for side, own in enumerate(tops):
        for position in own:
            for seen, sample in position.samples[:2000]:
                for name, value in position.inner(sample).items():
                    if type(value) is str and folded(name) in conventions.LABELS:
                        shown[position.key_of(seen, sample), name].append((seen.at, side, value))
    return any(_was_not_renamed(sorted(each)) for each in shown.values())


def _was_not_renamed(shown: list[tuple[int, int, str]]) -> bool:
    """Whether one side went on showing a label after the other had shown its own, and never showed that."""
    labels = [{label for _, side, label in shown if side == own} for own in (0, 1)]
    turns = [next(run) for _, run in itertools.groupby(shown, key=lambda each: each[2])]
    return any(
        first[2] == third[2] and second[2] not in labels[third[1]]
        for first, second, third in zip(turns, turns[1:], turns[2:], strict=False)
    )


def _list_other_keys(tops: list[list[Position]]) -> bool:
    """Each has a route for its items, and one lists keys that the other does not, then or later."""
    if not all(
        any(not position.in_list and position.op.operation.template.rstrip("/")[-1:] == "}" for position in own)
        for own in tops
    ):
        return False
    lists = [
        [(seen.at, keys) for position in own if position.in_list for seen, keys in _bare_lists(position).items()]
        for own in tops
    ]
    return any(
        any(when > at for when, _ in lists[side]) and not any(keys <= other for _, other in lists[side])
        for side in (0, 1)
        for at, keys in lists[1 - side]
    )


def _bare_lists(position: Position) -> dict[RecordedCall, set[str | None]]:
    lists: dict[RecordedCall, set[str | None]] = defaultdict(set)
    for seen, sample in position.samples:
        if not seen.tree and not seen.op.writes:
            lists[seen].add(position.key_of(seen, sample))
    return lists


def _belongs_to(child: _Group, parent: _Group) -> bool:
    """A thing with a `productId` is not itself the product, even when their ids and names happen to match."""
    noun = folded(parent.nouns.most_common(1)[0][0]) if parent.nouns else None
    own = child.members - parent.members
    exclusive = len(own) > 1 and bool(parent.members - child.members)
    return exclusive and any(stem(name) == noun and folded(name) != noun for name in own)


def _is_worth_a_type(group: _Group, sent: set[str]) -> bool:
    tops = [position for position in group.positions if position.holder is None]
    sure = any(position.sure for position in group.positions)
    if tops:
        if not group.is_read and len(group.positions) == len(tops):
            # The answer of a write that no read resembles is a receipt, unless it repeats what was sent.
            return (
                sure
                and "ok" not in group.members
                and any(len(set(map(text, each.values())) & seen.spellings) > 1 for seen, each in tops[0].samples)
            )
        return (
            sure
            or any(position.in_list and position.path.count(ELEMENT) <= 1 for position in tops)
            or _is_addressed(tops)
        )
    holders: dict[str | None, set[str | None]] = defaultdict(set)
    for position in group.positions:
        by_call = (
            {seen: position.holder.key_of(seen, each) for seen, each in position.holder.samples}
            if position.holder
            else {}
        )
        for seen, sample in position.samples:
            holders[position.key_of(seen, sample)].add(
                f"{by_call.get(seen)} {sum(s is seen for s, _ in position.samples[:50])}"
            )
    verbatim = any(
        len(sample) > 1 and sample in _objects_sent(seen.arguments)
        for position in group.positions
        for seen, sample in position.samples[:50]
        if seen.op.writes
    )
    if (
        verbatim
        or not (sure or group.members)
        or not (sure or (any(key in sent for key in group.instances) and "value" not in group.members))
    ):
        return False
    is_graph = group.positions[0].op.operation.style == "graphql"
    is_single = any(position.path[-1] != ELEMENT for position in group.positions)
    named = any(folded(name) in conventions.LABELS for name in group.members) or not sure
    return is_graph or is_single or named or any(not key.isdigit() and key in sent for key in group.instances)


def _is_digest(group: _Group, groups: dict[Position, _Group]) -> bool:
    """A few members of another type's entity, without its id."""
    if group.on_top or any(position.sure or position.path[-1] == ELEMENT for position in group.positions):
        return False
    name = group.positions[0].key[-1]
    others = [other for other in set(groups.values()) if other.on_top and name in other.members]
    return any(
        group.instances.keys() <= {each for own in other.instances.values() for each in own.get(name, ())}
        for other in others
    )


def _objects_sent(arguments: dict[str, Any]) -> list[Any]:
    return [each for value in arguments.values() for each in (value if isinstance(value, list) else [value])]


def _is_addressed(positions: list[Position]) -> bool:
    keyed = ((seen, position.key_values(seen, sample)) for position in positions for seen, sample in position.samples)
    return any(values and text(values[-1]) in seen.spellings for seen, values in keyed)


def _declare(model: Model, schema: Schema, group: _Group) -> None:
    name = first = next((noun for noun, _ in group.nouns.most_common() if noun.isascii()), "item")
    for count in itertools.count(2):
        if name not in model.types:
            break
        name = f"{first}_{count}"
    leader = max(
        group.positions,
        key=lambda position: (
            len(position.key),
            position.holder is None and not position.op.writes,
            len(position.samples),
        ),
    )
    model.types[name] = EntityType(list(leader.key))
    schema.nouns[name] = [noun for noun, _ in group.nouns.most_common()]
    for position in group.positions:
        if len(position.key) < len(leader.key) and position.holder is None and "{" in position.op.operation.template:
            position.key = (SCOPE, *position.key)
        position.type = name if len(position.key) == len(leader.key) else None
