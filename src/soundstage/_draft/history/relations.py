"""How the entities under a route belong to the entity above them, also where no field says so."""

from __future__ import annotations

from collections import defaultdict

from soundstage._draft.failures import contained
from soundstage._draft.history.locators import is_about_one
from soundstage._draft.recording.operations import EntityId, RecordedCall, RecordedOperation, Recording, Relation
from soundstage._draft.recording.routes import Prefix, prefixes_of, route_of
from soundstage._draft.recording.totals import may_be_first_page, stated_total, tells_of_more
from soundstage._draft.schema.facts import Facts
from soundstage._rules.model import Inverse, Link, Model
from soundstage._values import ABSENT, UNKNOWN, is_empty, listed, text
from soundstage._wire.words import affinity, words

APPLICATION = "application"
# A child, its parent, and the call that showed them together.
Pair = tuple[EntityId, EntityId, RecordedCall]


def find_relations(model: Model, recording: Recording, facts: Facts) -> None:
    pairs: dict[tuple[Prefix, str, str], list[Pair]] = defaultdict(list)
    users: dict[tuple[Prefix, str, str], list[tuple[RecordedOperation, int]]] = defaultdict(list)
    for op in recording.ops:
        locates, prefixes = op.operation.locate, prefixes_of(op)
        for at, parent in enumerate(locates[: len(prefixes)]):
            child = locates[at + 1] if at + 1 < len(locates) else None
            child_type = child.type if child else op.creates or (op.position.type if op.position else None)
            below = route_of(op)[: len(prefixes[at]) + 1]
            if child_type is None or (child is None and _shows_itself(op, parent.name)):
                continue
            users[below, parent.type, child_type].append((op, at))
            for seen in op.examples:
                made = [step.target for step in seen.steps if step.kind == "create" and step.target]
                children = [seen.found.get(child.name)] if child else made or seen.shown
                if parent.name in seen.found:
                    pairs[below, parent.type, child_type] += [
                        (c, seen.found[parent.name], seen) for c in children if c and c[0] == child_type
                    ]
    for place, own in sorted(users.items(), key=lambda each: len(each[0][0])):
        with contained(f"how a {place[2]} belongs to a {place[1]}"):
            _relate(model, recording, facts, place, pairs[place], own)
    _pair_hidden_lists(model)
    for holder in list(model.types):
        with contained(f"the children of {holder}"):
            _add_back_links(model, recording, facts, holder)


def _pair_hidden_lists(model: Model) -> None:
    """/groups/1/users and /users/2/groups are one relation, seen from its two ends."""
    types = model.types
    hidden = [
        (t, name, link)
        for t, each in types.items()
        for name, link in each.links.items()
        if name[:1] == "$" and link.many
    ]
    for owner, name, link in hidden:
        for other, back, end in hidden:
            if (
                (other, end.type) == (link.type, owner)
                and owner != other
                and name == f"${other}"
                and back == f"${owner}"
            ):
                types[owner].inverses[name] = Inverse(other, back)


def _shows_itself(op: RecordedOperation, name: str) -> bool:
    own = [seen.shown == [seen.found.get(name)] for seen in op.examples if seen.shown]
    if op.operation.locate[-1].optional and op.operation.locate[-1].name == name:
        return True
    return not op.creates and bool(own) and 2 * sum(own) >= len(own) and (is_about_one(op) or all(own))


def _relate(
    model: Model,
    recording: Recording,
    facts: Facts,
    place: tuple[Prefix, str, str],
    pairs: list[Pair],
    users: list[tuple[RecordedOperation, int]],
) -> None:
    _, _, child_type = place
    path, listed_in = _visible(model, facts, place, pairs)
    if not path and not listed_in:
        path, listed_in = _hidden(model, recording, facts, place, pairs, users)
    link = model.types[child_type].links[path[0]] if len(path) == 1 else None
    for child, parent, seen in pairs if link and not link.many else ():
        if link and path[0] not in facts[child]:
            facts.note(
                child,
                path[0],
                seen.at,
                facts.latest(parent, link.by, seen.at) if link.by else _held(model, facts, parent),
            )
    if listed_in:
        _note_members(
            model,
            recording,
            facts,
            listed_in,
            [
                op
                for op, at in users
                if at == len(op.operation.locate) - 1 and op.position and op.position.in_list and not is_about_one(op)
            ],
        )
    for op, at in users if path or listed_in else ():
        locates = op.operation.locate
        relation = Relation(locates[at].name, child_type, path, listed_in)
        if at + 1 < len(locates) and len(path) == 1 and _always_holds(model, facts, pairs, path, op):
            locates[at + 1].within = (path[0], locates[at].name)
        if at >= len(locates) - 2:
            op.relation = relation if at == len(locates) - 1 or op.relation is None else op.relation


def _hidden(
    model: Model,
    recording: Recording,
    facts: Facts,
    place: tuple[Prefix, str, str],
    pairs: list[Pair],
    users: list[tuple[RecordedOperation, int]],
) -> tuple[tuple[str, ...], str | None]:
    """As `_visible`, with a hidden field where the recording shows none."""
    below, parent_type, child_type = place
    path: tuple[str, ...] = ()
    listed_in = None
    parents: dict[EntityId, set[EntityId]] = defaultdict(set)
    for child, parent, _ in pairs:
        parents[child].add(parent)
    is_free = any(
        op.creates == child_type and all(each.type != parent_type for each in op.operation.locate)
        for op in recording.ops
    )
    lists = [op for op, at in users if not op.writes and at == len(op.operation.locate) - 1]
    is_shared = is_free or any(len(each) > 1 for each in parents.values())
    if is_shared and any(
        at and not op.operation.locate[at].within and route_of(op)[len(below) - 3] != "{}" for op, at in users
    ):
        # It holds between three things, as a role does of a user in a project. No field of one can say that.
        for op, _ in users:
            op.operation.withheld = "no-identity"
    elif lists and is_shared:
        listed_in = _hidden_list(model, below[-1], place)
    elif not is_shared or (all(len(each) == 1 for each in parents.values()) and not any(op.writes for op, _ in users)):
        path = (_hidden_link(model, facts, child_type, parent_type, pairs),)
    return path, listed_in


def _visible(
    model: Model, facts: Facts, place: tuple[Prefix, str, str], pairs: list[Pair]
) -> tuple[tuple[str, ...], str | None]:
    below, parent_type, child_type = place
    types, sample = model.types, pairs[:150]
    scores: dict[tuple[tuple[str, ...], str | None], float] = {}
    for path in link_paths(model, child_type, parent_type):
        # A write may be what makes or breaks the link, and it may be read back only later.
        verdicts = [_leads_to(model, facts, child, path, parent, seen.at) for child, parent, seen in sample]
        for row, (child, parent, seen) in enumerate(sample):
            moments = (
                [at for at, _ in facts[child].get(path[0], ())] if seen.op.writes and verdicts[row] is False else []
            )
            verdicts[row] = (
                verdicts[row]
                or any(_leads_to(model, facts, child, path, parent, at) for at in moments[:12])
                or (None if moments else verdicts[row])
            )
        known = [each for each in verdicts if each is not None]
        share = sum(known) / len(known) if known else 0.65 if not pairs and len(path) == 1 else 0
        if share > 0.6 and not any(step.startswith("$") for step in path):
            scores[path, None] = share + len(known) / (len(verdicts) + 1) / 2 - len(path) / 4 - ("@" in path[0]) / 10
    for name, link in types[parent_type].links.items():
        if link.type == child_type and not name.startswith("$"):
            own = [(c, p, s) for c, p, s in sample if s.op.operation.method != "DELETE"]
            held = [any(c[1] in map(text, listed(v)) for _, v in facts[p].get(name, ())) for c, p, _ in own]
            share, named = sum(held) / max(len(held), 1), affinity(name, below[-1])
            if named >= 0.7 or share > 0.8:
                scores[(), name] = share + named - 0.9
    return max(scores, key=lambda each: scores[each], default=((), None))


def link_paths(model: Model, child: str, parent: str) -> list[tuple[str, ...]]:
    types, paths = model.types, list[tuple[str, ...]]()
    for name, link in types[child].links.items():
        paths += [(name,)] if link.type == parent else []
        further = types[link.type].links.items() if link.type not in (child, parent) and not link.many else ()
        paths += [(name, second) for second, end in further if end.type == parent and not end.many]
    return paths


def ends_of(model: Model, facts: Facts, entity: EntityId, name: str, at: int) -> list[EntityId] | None:
    """The entities that a link held around that call. None when it was never shown."""
    link, value = model.types[entity[0]].links[name], facts.latest(entity, name, at)
    if value is UNKNOWN:
        return None
    held = {text(each) for each in listed(value) if not is_empty(each)}
    if link.by is None:
        return [(link.type, key) for key in sorted(held)]
    return [each for each in facts.entities(link.type) if text(facts.latest(each, link.by, at)) in held]


def _leads_to(
    model: Model, facts: Facts, child: EntityId, path: tuple[str, ...], parent: EntityId, at: int
) -> bool | None:
    ends = ends_of(model, facts, child, path[0], at) if path[0] in model.types[child[0]].links else None
    if ends is None:
        return None
    if len(path) == 1:
        return parent in ends
    verdicts = [_leads_to(model, facts, end, path[1:], parent, at) for end in ends]
    return None if None in verdicts else any(verdicts)


def _always_holds(model: Model, facts: Facts, pairs: list[Pair], path: tuple[str, ...], op: RecordedOperation) -> bool:
    """Not so where the call itself makes or breaks the link."""
    own = [(child, parent, seen) for child, parent, seen in pairs if seen.op is op]
    is_many = model.types[own[0][0][0]].links[path[0]].many if own else False
    return not is_many and all(_leads_to(model, facts, c, path, p, s.at - 1) is not False for c, p, s in own[:50])


def _hidden_link(model: Model, facts: Facts, child_type: str, parent_type: str, pairs: list[Pair]) -> str:
    name, entity_type = f"${parent_type}", model.types[child_type]
    entity_type.fields[name], entity_type.links[name] = "string", Link(parent_type, on_delete="cascade")
    for child, parent, seen in pairs:
        if name not in facts.get(child, {}):
            facts.note(child, name, min([seen.at, *facts.shown_at(child)]), _held(model, facts, parent))
    return name


def _hidden_list(model: Model, literal: str, place: tuple[Prefix, str, str]) -> str:
    name, entity_type = "$" + ("_".join(words(literal)) or "item"), model.types[place[1]]
    entity_type.fields[name], entity_type.links[name] = "array", Link(place[2], many=True)
    return name


def _note_members(model: Model, recording: Recording, facts: Facts, name: str, lists: list[RecordedOperation]) -> None:
    """A list under a parent shows the parent's own field."""
    for op in lists:
        plainest = min((len(seen.call.query) for seen in op.examples), default=0)
        for seen in op.examples:
            parent = seen.found.get(op.operation.locate[-1].name)
            if len(seen.call.query) == plainest and parent and (members := _all_members(recording, seen)) is not None:
                link = model.types[parent[0]].links[name]
                held = [
                    facts.latest(each, link.by, seen.at) if link.by else _held(model, facts, each) for each in members
                ]
                before = facts.latest(parent, name, seen.at)
                is_same = before is not UNKNOWN and sorted(map(text, listed(before))) == sorted(map(text, held))
                facts.note(parent, name, seen.at, before if is_same else held)


def _all_members(recording: Recording, first: RecordedCall) -> list[EntityId] | None:
    """Those of a list and of the pages that were read right after it. None if the last was not among them."""
    members = dict.fromkeys(first.shown)
    if not tells_of_more(first):
        return None if may_be_first_page(first) else list(members)
    for seen in recording.calls[first.at + 1 :]:
        if not (
            seen.ok and seen.op is first.op and seen.found == first.found and members.keys().isdisjoint(seen.shown)
        ):
            break
        members |= dict.fromkeys(seen.shown)
        if len(members) == stated_total(first) or not tells_of_more(seen):
            return list(members)
    return None


def _held(model: Model, facts: Facts, entity: EntityId) -> object:
    own = facts.latest(entity, model.types[entity[0]].key[0], 0)
    return own if text(own) == entity[1] else entity[1]


def _add_back_links(model: Model, recording: Recording, facts: Facts, holder: str) -> None:
    """Children that only their parent's list shows, and that are made one by one, get a hidden link to it."""
    for name, link in list(model.types[holder].links.items()):
        child_links = model.types[link.type].links.values()
        if not link.many or link.by or link.type == holder or any(each.type == holder for each in child_links):
            continue
        makers = [op for op in recording.ops if op.creates == link.type]
        pairs = [
            ((link.type, text(each)), parent, recording.calls[at])
            for parent in facts.entities(holder)
            for at, value in facts[parent].get(name, ())
            for each in listed(value)
            if value is not ABSENT and (link.type, text(each)) in facts
        ]
        parents = {(child, parent) for child, parent, _ in pairs}
        made = [(step.target, step) for op in makers for step in op.steps if step.target in dict(parents)]
        named = [dict(parents)[child][1] in step.seen.spellings for child, step in made if child]
        if named and all(named) and len(parents) == len(dict(parents)):
            _hidden_link(model, facts, link.type, holder, pairs)
