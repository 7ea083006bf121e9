"""Fields that hold another entity's key, name or address."""

from __future__ import annotations

from collections import defaultdict

from soundstage._draft.recording.operations import SCOPE
from soundstage._draft.schema.facts import Facts, changes_in
from soundstage._draft.schema.findings import Schema
from soundstage._rules.model import Link, Model
from soundstage._values import UNKNOWN, is_scalar, listed, text
from soundstage._wire import clocks, conventions, tokens
from soundstage._wire.words import ID_WORDS, affinity, folded, last_part, split, stem, words

_PEOPLE = {"author", "owner", "creator", "assignee", "createdby", "updatedby", "reporter", "completedby", "assignedto"}
_PEOPLE |= {"editor", "reviewer", "approver", "manager", "requester", "sender", "recipient", "modifiedby", "closedby"}
_PERSON_TYPES = {"user", "account", "person", "member"}
_KIN = {"parent", "child", "ancestor", "replyto", "inreplyto", "manager"}


class ValueIndex:
    """For each type and field, which entities ever had each value."""

    def __init__(self, model: Model, facts: Facts) -> None:
        self.holders: dict[str, dict[str, dict[str, list[str]]]] = defaultdict(lambda: defaultdict(dict))
        self.counts: dict[tuple[str, str], int] = defaultdict(int)
        for (type_name, key), own_facts in facts.items():
            for name, history in own_facts.items():
                held = (each for _, value in changes_in(history) for each in listed(value))
                spelled = {text(each): None for each in held if is_scalar(each)}
                self.counts[type_name, name] += bool(spelled)
                for each in spelled:
                    self.holders[type_name][name].setdefault(each, []).append(key)
        self.naming = {name: self._naming_fields(model, name) for name in model.types}

    def _naming_fields(self, model: Model, type_name: str) -> list[str]:
        """The fields that could name an entity, at least within its parent."""
        entity_type, found = model.types[type_name], []
        for name, holders in self.holders[type_name].items():
            if name in entity_type.key or name in entity_type.links or "@" in name or not holders:
                continue
            first = next(iter(holders))
            conventional = set(words(last_part(name))[-1:]) & {*conventions.LABELS, "number", "iid", "uid", "uuid"}
            distinct = len(holders) >= (0.3 if conventional else 0.9) * self.counts[type_name, name]
            if distinct and entity_type.fields[name] in ("string", "integer") and not clocks.read(first):
                found.append(name)
        return [*entity_type.key, *sorted(found, key=lambda name: name != entity_type.label)]


def find_links(model: Model, schema: Schema, facts: Facts, values: ValueIndex) -> None:
    for type_name, entity_type in model.types.items():
        for name, holders in values.holders[type_name].items():
            held = set(holders) - {"0"}
            if name in entity_type.links or [name] == entity_type.key or not held or name == SCOPE:
                continue
            if any("," in each and each.replace(",", "").isdecimal() for each in held):
                continue  # Keys joined into one text, such as "11,12".
            options = [
                (score, other, by)
                for other in model.types
                for by in values.naming[other]
                if (score := _score(model, schema, facts, values, (type_name, name), held, (other, by)))
            ]
            if options:
                _, other, by = max(options, key=lambda option: option[0])
                is_key = [by] == model.types[other].key and not is_natural_key(by)
                entity_type.links[name] = Link(other, None if is_key else by, entity_type.fields[name] == "array")
    _find_mirrored_lists(model, facts, values)
    for type_name, entity_type in model.types.items():
        values.naming[type_name] = [
            f for f in values.naming[type_name] if f in entity_type.key or f not in entity_type.links
        ]


def _find_mirrored_lists(model: Model, facts: Facts, values: ValueIndex) -> None:
    for type_name, entity_type in model.types.items():
        for name in [each for each, kind in entity_type.fields.items() if kind == "array"]:
            is_open = (
                name not in entity_type.links
                or _mirrors(model, facts, type_name, name, entity_type.links[name].type) < 0
            )
            for other in model.types if is_open and values.holders[type_name][name] else ():
                if _mirrors(model, facts, type_name, name, other) > 2:
                    entity_type.links[name] = Link(other, many=True)


def _mirrors(model: Model, facts: Facts, holder: str, name: str, child: str) -> int:
    """How many of a list's values are keys of entities that link back to its holder. Each that is not counts -4."""
    scores = []
    for via, link in model.types[child].links.items():
        if link.type == holder and not link.many and link.by is None and child != holder:
            firsts = [(entity, facts[entity].get(name, ())[:1]) for entity in facts.entities(holder)[:40]]
            backs = [
                (entity[1], facts.latest((child, text(each)), via, at))
                for entity, own_facts in firsts
                for at, value in own_facts
                for each in listed(value)
            ]
            scores.append(sum(1 if key == text(back) else -4 for key, back in backs if back is not UNKNOWN))
    return max(scores, default=0)


def is_natural_key(field: str) -> bool:
    """A key that can be renamed."""
    return folded(last_part(field)).endswith(conventions.NATURAL_KEYS) and not field.startswith("$")


def noun_affinity(schema: Schema, name: str, type_name: str) -> float:
    """How well a field's or argument's name says that it is about this type."""
    best = 0.0
    for rank, noun in enumerate([type_name, *schema.nouns[type_name][:8]]):
        score = (
            1.0 if stem(name) == folded(noun) else 0.8 if stem(name).endswith(folded(noun)) else affinity(name, noun)
        )
        best = max(best, score * (1 if rank == 0 else 0.9))
    return max(best, 0.7) if stem(name) in _PEOPLE and type_name in _PERSON_TYPES else best


def _score(
    model: Model,
    schema: Schema,
    facts: Facts,
    values: ValueIndex,
    own: tuple[str, str],
    held: set[str],
    target: tuple[str, str],
) -> float:
    other, by = target
    entity_type, first = model.types[other], min(held)
    known = values.holders[other][by]
    share = sum(each in known for each in held) / len(held)
    is_key = [by] == entity_type.key
    if own == target or not share or any(len(keys) > 1 for keys in known.values()):
        return 0
    if own[0] == other and all(
        known.get(each) == values.holders[other][own[1]][each] for each in held if each in known
    ):
        return 0  # A second spelling of its own key.
    steps = [step for step in own[1].partition("@")[0].split(".") if folded(step) not in conventions.GENERIC]
    name = "_".join(steps[-2:] if folded(steps[-1] if steps else "") in (*ID_WORDS, "href") else steps[-1:])
    named = noun_affinity(schema, name.removesuffix(by) or name, other)
    named = max(named, 0.8 if own[0] == other and (stem(name) in _KIN or "parent" in words(name)) else 0)
    if "://" in first or (first.count("/") and by == "name"):
        return share * (2 + named - len(by) / 100) if share > 0.5 and own[1] != by else 0
    if tokens.looks_random(first):
        return share * (2 + named + is_key) if share > 0.3 or named > 0.5 else 0
    if not is_key:
        return share * named * 0.9 if share > 0.7 and named > 0.7 and not first.isdigit() else 0
    if own[0] != other and _companions(model, facts, own, other) + named > 1:
        return 3 + share + named
    if own[1] == by and by in model.types[own[0]].key and share > 0.6:
        return share
    return _score_by_name(model, schema, own, held, other, first, share, name, named)


def _score_by_name(
    model: Model,
    schema: Schema,
    own: tuple[str, str],
    held: set[str],
    other: str,
    first: str,
    share: float,
    name: str,
    named: float,
) -> float:
    """For keys that are short, which the values alone may match by chance."""
    says_id = bool(set(words(name)[-1:]) & ID_WORDS)
    is_count = conventions.TOTAL_WORDS & set(words(name)) or "number" in words(name)
    is_single = model.types[own[0]].fields[own[1]] != "array"
    is_count = is_count or (is_single and not says_id and split(name)[-1:] != words(name)[-1:])
    # Where another type embeds the target under this very name, a bare number is a code of its own.
    if not says_id and first.isdigit() and is_single and _is_embedded_as(schema, name, other, own[0]):
        return 0
    is_exact = (
        any(stem(name).endswith(folded(noun)) for noun in (other, *schema.nouns[other][:8]))
        or stem(name) in _PEOPLE | _KIN
    )
    named = named if says_id or is_exact or "parent" in words(name) or not first.isdigit() else 0
    enough = named >= (0.35 if says_id else 0.7) and share > (0.2 if says_id and named > 0.7 else 0.7)
    if not first.isdigit() and len(held) > 2 and share > 0.9:
        return 0.5 + named
    return share + 2 * named if enough and not is_count else 0


def _companions(model: Model, facts: Facts, own: tuple[str, str], target: str) -> int:
    """How many texts of the target a field beside it repeats, as `author_name` does beside `author`."""
    head, fields = stem(own[1]), model.types[target].fields
    for companion, kind in model.types[own[0]].fields.items():
        rest = folded(companion).removeprefix(head) if kind == "string" and folded(companion).startswith(head) else ""
        theirs = next((each for each in fields if rest and folded(each) == rest and rest not in ID_WORDS), None)
        pairs = {
            (text(value), text(facts.latest((target, text(facts.latest(entity, own[1], at))), theirs, at)))
            for entity in (facts.entities(own[0])[:40] if theirs else ())
            for at, value in facts[entity].get(companion, ())[:1]
            if value and theirs and (target, text(facts.latest(entity, own[1], at))) in facts
        }
        if 4 * (count := sum(a == b for a, b in pairs)) >= 3 * len(pairs) > 0:
            return count
    return 0


def _is_embedded_as(schema: Schema, name: str, target: str, asker: str) -> bool:
    embedded = [
        position
        for position in schema.positions
        if position.holder and position.type == target and position.name == name
    ]
    holders = {position.holder.type for position in embedded if position.holder}
    return bool(holders) and asker not in holders and name in ("status", "state", "type", "role", "level", "kind")


def is_person(type_name: str) -> bool:
    return stem(type_name) in _PERSON_TYPES | _PEOPLE
