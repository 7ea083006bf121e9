"""Which entities a call's arguments name, whether they stand in its path, its query or its body."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

from soundstage._draft.failures import contained
from soundstage._draft.history.bulk import filtering_list, find_bulk, steps_of, widen_to_several
from soundstage._draft.recording.operations import (
    OWN_ADDRESS,
    SCOPE,
    EntityId,
    RecordedCall,
    RecordedOperation,
    Recording,
    Step,
)
from soundstage._draft.recording.routes import Prefix, prefixes_of, route_of
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.findings import Schema
from soundstage._draft.schema.links import ValueIndex, noun_affinity
from soundstage._rules.model import EntityType, Locate, Model
from soundstage._values import is_scalar, text
from soundstage._wire import conventions, tokens
from soundstage._wire.arguments import BODY
from soundstage._wire.routes import parameter_names
from soundstage._wire.words import ID_WORDS, affinity, folded, last_part, stem, words

_WILDCARDS = ("~", "-", "*", "_all")


def ends_with_subject(op: RecordedOperation) -> bool:
    """Whether the last thing in its path names the last entity that it locates."""
    names, locates = parameter_names(op.operation.template), op.operation.locate
    return route_of(op)[-1:] == ("{}",) and bool(locates) and any(names[-1] in by.values() for by in locates[-1].by)


def find_locators(
    model: Model, recording: Recording, schema: Schema, facts: Facts, values: ValueIndex
) -> dict[str, list[str]]:
    addressed_by: dict[str, list[str]] = defaultdict(list)
    uses: dict[Prefix, list[tuple[RecordedOperation, str]]] = defaultdict(list)
    for op in recording.ops:
        for prefix, name in zip(prefixes_of(op), parameter_names(op.operation.template), strict=True):
            uses[prefix].append((op, name))
    listed_at = {
        route_of(op) for op in recording.ops if op.position and op.position.in_list and op.operation.method == "GET"
    }
    for op in recording.ops:
        op.is_on_list = route_of(op) in listed_at
    for prefix in sorted(uses, key=len):
        with contained("the route /" + "/".join(prefix)):
            _locate_prefix(model, recording, schema, addressed_by, values, prefix, uses[prefix])
    for op in recording.ops:
        with contained(op):
            _locate_calls(model, recording, schema, facts, values, op)
    return addressed_by


def _locate_calls(
    model: Model, recording: Recording, schema: Schema, facts: Facts, values: ValueIndex, op: RecordedOperation
) -> None:
    op.filters_as = filtering_list(model, recording, op)
    if op.filters_as is None:
        find_bulk(op)
    for seen in op.calls:
        seen.steps = steps_of(seen)
    if op.filters_as is None:
        _locate_by_arguments(model, recording, schema, facts, values, op)
        _locate_constant(op)
        widen_to_several(op)
    for seen in op.calls:
        for step in seen.steps:
            _resolve(model, recording, facts, values, step)
        seen.found = seen.steps[0].found if seen.steps else {}


def _locate_prefix(
    model: Model,
    recording: Recording,
    schema: Schema,
    addressed_by: dict[str, list[str]],
    values: ValueIndex,
    prefix: Prefix,
    uses: list[tuple[RecordedOperation, str]],
) -> None:
    sent = {text(seen.tree[name]) for op, name in uses for seen in op.examples}
    echoes = _echoes_of(values, prefix, uses)
    listed_here = _types_listed_at(recording, prefix)
    literal = next((word for word in reversed(prefix) if word not in ("{}", "rel", "links", "relationships")), "")
    scores = _prefix_scores(model, schema, values, prefix, uses, sent, echoes, listed_here, literal)
    best = max(scores, key=lambda each: scores[each], default=None)
    if best is None or scores[best] < 1.5:
        owners = {op.operation.locate[-1].type for op, _ in uses if op.operation.locate}
        arrays = [name for each in owners for name, kind in model.types[each].fields.items() if kind == "array"]
        if any(folded(name) == folded(literal) for name in arrays) and all(route_of(op) == prefix for op, _ in uses):
            return  # One of the words in a list, and no entity.
        best = _stub_type(model, schema, values, literal, bool(sent)), OWN_ADDRESS
    type_name, fields = best[0], [best[1]]
    for other in values.naming[type_name]:
        covered = {each for field in fields for each in values.holders[type_name][field]}
        if (sent - covered) & values.holders[type_name][other].keys():
            fields.append(other)
    addressed_by[type_name] += [each for each in fields if each not in model.types[type_name].key]
    unexplained = sent - {each for field in fields for each in values.holders[type_name][field]} - set(_WILDCARDS)
    shown = {seen.tree[name] for op, name in uses for seen in op.examples if seen.shown and route_of(op) == prefix}
    for op, name in uses:
        _add_locate(op, type_name, [{field: name} for field in fields])
        op.operation.locate[-1].has_other_names = len(unexplained & shown) > 1
        op.operation.locate[-1].wildcard = next((each for each in _WILDCARDS if each in sent and not op.writes), None)


def _prefix_scores(
    model: Model,
    schema: Schema,
    values: ValueIndex,
    prefix: Prefix,
    uses: list[tuple[RecordedOperation, str]],
    sent: set[str],
    echoes: Counter[tuple[str, str]],
    listed_here: set[str | None],
    literal: str,
) -> dict[tuple[str, str], float]:
    is_second_name = prefix[-2:] == ("{}", "{}") or any(route_of(op)[len(prefix) :][:1] == ("{}",) for op, _ in uses)
    scores = {}
    for type_name, fields in values.naming.items():
        named = 0 if is_second_name else noun_affinity(schema, literal, type_name)
        for field in fields:
            share = len(sent & values.holders[type_name][field].keys()) / max(len(sent), 1)
            support = (
                3 * bool(echoes[type_name, field] and prefix[-2:-1] != ("rel",))
                + 2 * (type_name in listed_here)
                + 2 * named
            )
            is_key = field == model.types[type_name].key[-1]
            if (share or (is_key and support >= 2)) and (support > 1 or not all(map(str.isdigit, sent))):
                scores[type_name, field] = support + 3 * share + echoes[type_name, field] / 50 + is_key / 100
    return scores


def _types_listed_at(recording: Recording, prefix: Prefix) -> set[str | None]:
    listed_here = {op.position.type for op in recording.ops if op.position and route_of(op) == prefix[:-1]}
    # Below a table that is known by an opaque id, a key is one of that table's.
    table = next((prefix[: at + 1] for at, word in enumerate(prefix) if tokens.looks_random(word)), None)
    homes = [op for op in recording.ops if op.position and op.position.in_list and table and route_of(op)[:-1] == table]
    listed_here |= {op.position.type for op in homes if op.position}
    return listed_here


def _echoes_of(
    values: ValueIndex, prefix: Prefix, uses: list[tuple[RecordedOperation, str]]
) -> Counter[tuple[str, str]]:
    """How often an answer shows the path's value, for each type and field."""
    echoes: Counter[tuple[str, str]] = Counter()
    for op, name in uses:
        for seen in op.examples if route_of(op) == prefix else ():
            for entity in seen.shown if len(seen.shown) == 1 else ():
                own = values.holders[entity[0]]
                fields = values.naming[entity[0]]
                echoes.update((entity[0], f) for f in fields if entity[1] in own[f].get(text(seen.tree[name]), ()))
    return echoes


def _stub_type(model: Model, schema: Schema, values: ValueIndex, literal: str, is_used: bool) -> str:
    """Something that is addressed, and never shown with its key."""
    name = "_".join(words(literal)) or "item"
    while name in model.types:
        name += "_key"
    model.types[name] = EntityType([OWN_ADDRESS], {OWN_ADDRESS: "string"})
    schema.nouns[name], values.naming[name] = [name], [OWN_ADDRESS]
    return name


def _add_locate(op: RecordedOperation, type_name: str, by: list[dict[str, str]], key: str | None = None) -> None:
    name = type_name
    while any(each.name == name for each in op.operation.locate):
        name = f"other {name}"
    op.operation.locate.append(Locate(name, type_name, by, key))


def shown_by(step: Step) -> EntityId | None:
    """The one entity that the answer gives for this step."""
    seen = step.seen
    if len(seen.shown) != len(seen.steps):
        return None
    # An answer about several may stand in another order than the call named them.
    own = [each.arguments.get(f"{seen.op.operation.each}.0") for each in seen.steps] if len(seen.steps) > 1 else []
    by_key = {key: (type_name, key) for type_name, key in seen.shown}
    if own and set(map(text, own)) == by_key.keys():
        return by_key[text(own[seen.steps.index(step)])]
    return seen.shown[seen.steps.index(step)]


def is_about_one(op: RecordedOperation) -> bool:
    """Whether its answers hold one entity, perhaps wrapped in a list."""
    if op.position is None or not op.position.in_list or op.operation.each:
        return op.position is not None
    counts = [len(seen.shown) for seen in op.examples]
    single = all(each == 1 for each in counts) or (op.operation.method == "PATCH" and 2 * counts.count(1) > len(counts))
    located = op.operation.locate[-1].type if op.operation.locate else None
    is_own = located == op.position.type and route_of(op)[-1] == "{}"
    makes = op.writes and not any(seen.call.query.keys() & {"limit", "page"} for seen in op.examples)
    return single and (is_own or makes)


def says_create(op: RecordedOperation) -> bool:
    if op.verbs & conventions.CREATE_VERBS or any(seen.status == 201 for seen in op.examples):
        return True
    is_plain_post = op.operation.method == "POST" and not op.operation.variant and route_of(op)[-1:] != ("{}",)
    return (
        is_plain_post
        and not op.verbs & conventions.WRITE_VERBS
        and op.literals[-1:] != []
        and (_is_plural(op) or op.is_on_list)
    )


def _is_plural(op: RecordedOperation) -> bool:
    last = op.literals[-1]
    return len(words(last)) > 0 and not last.lower().endswith(words(last)[-1])


def _locate_by_arguments(
    model: Model, recording: Recording, schema: Schema, facts: Facts, values: ValueIndex, op: RecordedOperation
) -> None:
    """One more entity, named in the query or the body."""
    steps = [step for seen in op.examples or op.calls for step in seen.steps]
    is_list = op.position is not None and not is_about_one(op)
    is_list = is_list and not (
        op.writes and all(len(seen.shown) <= 1 for seen in op.examples) and op.operation.method != "POST"
    )
    if not steps or (is_list and not op.writes) or (op.operation.locate and route_of(op)[-1] == "{}"):
        return
    if op.operation.locate and (op.writes or not op.position):
        return
    if op.position and op.writes and not is_list and _shows_new(facts, op, steps):
        return
    scores = _argument_scores(model, recording, schema, facts, values, op, steps, is_list)
    if not scores:
        return
    _add_best_locate(model, recording, values, op, steps, scores)


def _argument_scores(
    model: Model,
    recording: Recording,
    schema: Schema,
    facts: Facts,
    values: ValueIndex,
    op: RecordedOperation,
    steps: list[Step],
    is_list: bool,
) -> dict[tuple[str, str, str], float]:
    """For each type, field and argument."""
    scores: dict[tuple[str, str, str], float] = {}
    for name in dict.fromkeys(name for step in steps for name, value in step.arguments.items() if is_scalar(value)):
        own = [step for step in steps if is_scalar(step.arguments.get(name))]
        for type_name in [op.position.type or ""] if op.position and not is_list else model.types:
            for field in values.naming[type_name] if name[:1] not in ("{", "@") else ():
                if score := _argument_score(model, recording, schema, facts, values, op, own, name, (type_name, field)):
                    scores[type_name, field, name] = score + len(own) / len(steps) - name.count(".") / 20
    return scores


def _add_best_locate(
    model: Model,
    recording: Recording,
    values: ValueIndex,
    op: RecordedOperation,
    steps: list[Step],
    scores: dict[tuple[str, str, str], float],
) -> None:
    """By the best argument, and by the others that name the same type."""
    type_name, field, name = max(scores, key=lambda each: scores[each])
    others = sorted((each for each in scores if each[0] == type_name), key=lambda each: -scores[each])
    by, key = [{field: name}], model.types[type_name].key
    if field in key and len(key) > 1:
        by[0] |= {f: other for _, f, other in reversed(others) if f in key and f != field and other != name}
    by += [{each: name} for each in _other_names(model, recording, values, type_name, name) if [field] == key]
    for _, other_field, other in others:
        used = {argument for each in by for argument in each.values()}
        if any(other in step.arguments and used.isdisjoint(step.arguments) for step in steps):
            by.append({other_field: other})
    # Where a filter finds the one, as `where.email` does, so does a filter on any other name.
    head = name.removesuffix(field) if not op.writes and name.endswith(f".{field}") else ""
    if conventions.EXPRESSION & {folded(part) for part in head.split(".")}:
        by += [{other: head + other} for other in values.naming[type_name] if not any(other in each for each in by)]
    if len(key) == 1 or SCOPE in key or by[0].keys() == set(key) or field not in key:
        _add_locate(op, type_name, by)


def _shows_new(facts: Facts, op: RecordedOperation, steps: list[Step]) -> bool:
    shown = [(step, entity) for step in steps if (entity := shown_by(step))]
    new = [(step, entity) for step, entity in shown if facts.first_shown(entity) == step.seen.at]
    unnamed = [step for step, entity in new if not set(entity[1].split("/")) <= step.seen.spellings]
    return 2 * len(unnamed) > len(shown) or (says_create(op) and 2 * len(new) >= len(shown))


def _argument_score(
    model: Model,
    recording: Recording,
    schema: Schema,
    facts: Facts,
    values: ValueIndex,
    op: RecordedOperation,
    steps: list[Step],
    name: str,
    target: tuple[str, str],
) -> float:
    type_name, field = target
    holders, spelled = values.holders[type_name][field], last_part(name)
    found = [holders.get(text(step.arguments[name]), []) for step in steps]
    is_key = field in model.types[type_name].key
    if is_key and stem(spelled) == folded(type_name):
        # It may take a name as well as a key.
        others = _other_names(model, recording, values, type_name, name)
        found = [
            keys or next((own for each in others if (own := values.holders[type_name][each].get(sent))), [])
            for keys, sent in zip(found, (text(step.arguments[name]) for step in steps), strict=True)
        ]
    about = max((noun_affinity(schema, noun, type_name) / rank for rank, noun in enumerate(op.nouns[:2], 1)), default=0)
    about = max(about, 0.8 if any(set(words(type_name)) <= set(words(each)) for each in op.literals[-1:]) else 0)
    known_before = sum(
        any(facts.first_shown((type_name, key)) < step.seen.at for key in keys[:3])
        for step, keys in zip(steps, found, strict=True)
    )
    if op.position and is_about_one(op):
        echoed = [(entity := shown_by(step)) and entity[1] in keys for step, keys in zip(steps, found, strict=True)]
        if all(echoed) and (is_key or not op.writes):
            return 3 + is_key + affinity(spelled, field)
        return 4.5 if is_key and known_before == len(steps) and affinity(spelled, field) == 1 else 0
    return _score_by_name(recording, schema, op, steps, name, type_name, field, found, is_key, about, known_before)


def _score_by_name(
    recording: Recording,
    schema: Schema,
    op: RecordedOperation,
    steps: list[Step],
    name: str,
    type_name: str,
    field: str,
    found: list[list[str]],
    is_key: bool,
    about: float,
    known_before: int,
) -> float:
    spelled = last_part(name)
    says_id = (
        bool(set(words(spelled)[-1:]) & ID_WORDS) or spelled.startswith(("param", BODY)) or stem(spelled) == type_name
    )
    own_name = affinity(spelled, last_part(field)) >= 0.9 or (is_key and says_id)
    is_bare = (
        folded(spelled) in ID_WORDS or stem(spelled) == folded(last_part(field)) or spelled.startswith(("param", BODY))
    )
    about += _is_at_home(recording, op, type_name)
    named = about if is_bare and stem(spelled) != folded(type_name) else noun_affinity(schema, spelled, type_name)
    random = all(tokens.looks_random(text(step.arguments[name])) for step in steps)
    if says_create(op) and 2 * known_before <= len(steps):
        return 0
    if (own_name and named >= 0.5 and (any(found) or (is_key and named > 0.8 and not spelled.startswith("param")))) or (
        random and all(found)
    ):
        return named + about + is_key + sum(map(bool, found)) / len(found)
    return 0


def _other_names(model: Model, recording: Recording, values: ValueIndex, type_name: str, argument: str) -> list[str]:
    """The fields besides the key that some successful call named an entity by, in an argument that is named for it."""
    holders, key = values.holders[type_name], model.types[type_name].key
    sent = {text(seen.arguments[argument]) for seen in recording.calls if seen.ok and argument in seen.arguments}
    sent -= holders[key[0]].keys()
    is_named = stem(last_part(argument)) == folded(type_name) != folded(last_part(argument)) and len(key) == 1
    return [each for each in values.naming[type_name] if is_named and 2 * len(sent & holders[each].keys()) > len(sent)][
        :1
    ]


def _is_at_home(recording: Recording, op: RecordedOperation, type_name: str) -> bool:
    """Whether the type is listed at this very route."""
    lists = (
        each for each in recording.ops if each.position and each.position.type == type_name and each.position.in_list
    )
    return not op.operation.variant and any(route_of(each) == route_of(op) and not each.writes for each in lists)


def _locate_constant(op: RecordedOperation) -> None:
    """Such as /me: always the same entity, though nothing names it."""
    shown = {entity for seen in op.examples for entity in seen.shown}
    if len(shown) == 1 and op.position and not op.position.in_list and not op.operation.locate and not says_create(op):
        type_name, key = shown.pop()
        _add_locate(op, type_name, [], key)


def _resolve(model: Model, recording: Recording, facts: Facts, values: ValueIndex, step: Step) -> None:
    for locate in step.seen.op.operation.locate:
        if (key := locate.key or _key_named(model, recording, facts, values, step, locate)) is not None:
            step.found[locate.name] = (locate.type, key)


def _key_named(
    model: Model, recording: Recording, facts: Facts, values: ValueIndex, step: Step, locate: Locate
) -> str | None:
    seen, holders = step.seen, values.holders[locate.type]
    sent = [
        {field: step.arguments[name] for field, name in each.items()}
        for each in locate.by
        if all(is_scalar(step.arguments.get(name)) for name in each.values())
    ]
    for wanted in sent:
        keys = set.intersection(*(set(holders[field].get(text(value), ())) for field, value in wanted.items()))
        if len(keys) > 1:
            return max(
                sorted(keys), key=lambda key: _nearness(model, recording, facts, step, (locate.type, key), wanted)
            )
        if keys:
            return keys.pop()
    key_fields = model.types[locate.type].key
    wanted = next((each for each in sent if set(each) == set(key_fields)), {})
    if (
        not wanted
        or not seen.ok
        or locate.wildcard in wanted.values()
        or any(set("(,") & set(text(each)) for each in wanted.values())
    ):
        return None
    # It exists, since the call succeeded, though no answer shows it.
    key = "/".join(text(wanted[field]) for field in key_fields)
    facts.unshown.add((locate.type, key))
    for field, value in wanted.items():
        is_number = model.types[locate.type].fields.get(field) == "integer" and text(value).isdecimal()
        facts.note((locate.type, key), field, seen.at, int(value) if is_number else value)
        holders[field].setdefault(text(value), []).append(key)
    return key


def _nearness(
    model: Model, recording: Recording, facts: Facts, step: Step, entity: EntityId, wanted: dict[str, Any]
) -> tuple[bool, bool, bool, bool, int]:
    """Of entities that share a number or a name, the one that this call is about."""
    at, entity_type = step.seen.at, model.types[entity[0]]
    parents = set(step.found.values())
    held = {(link.type, text(facts.latest(entity, name, at))) for name, link in entity_type.links.items()}
    scope = text(facts.latest(entity, SCOPE, at)).split("/")
    under = any(other.found and set(other.found.values()) >= parents for other in _showing(recording, facts, entity))
    current = all(text(facts.latest(entity, field, at)) == text(value) for field, value in wanted.items())
    is_own = bool(parents & held) or set(scope) <= step.seen.spellings
    earlier = [when for when in facts.shown_at(entity) if when <= at]
    return entity in step.seen.shown, is_own, under, current, max(earlier, default=-1)


def _showing(recording: Recording, facts: Facts, entity: EntityId) -> list[RecordedCall]:
    return [recording.calls[at] for at in facts.shown_at(entity)[:20] if entity in recording.calls[at].shown]
