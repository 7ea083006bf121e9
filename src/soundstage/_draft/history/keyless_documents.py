"""Documents with no key, such as settings or a list of words, that a write on the same route changes.

Each member becomes a hidden field of the entity that the route names, or of the application itself.
"""

from __future__ import annotations

from typing import Any

from soundstage._draft.failures import contained
from soundstage._draft.history.relations import APPLICATION
from soundstage._draft.recording.operations import OWN_ADDRESS, EntityId, RecordedCall, RecordedOperation, Recording
from soundstage._draft.recording.routes import route_of
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.findings import Schema
from soundstage._rules.model import EntityType, Locate, Model
from soundstage._values import ABSENT, kind_of
from soundstage._wire import conventions
from soundstage._wire.words import folded, words

BESIDE = "beside"


def find_keyless_documents(model: Model, recording: Recording, schema: Schema, facts: Facts) -> None:
    for op in recording.ops:
        if not op.writes and op.position is None and op.examples and not any(s.op is op for s in schema.positions):
            with contained(op):
                _find_document(model, recording, facts, op)
    for type_name in list(model.types):
        with contained(f"the members beside each {type_name}"):
            _find_beside(model, recording, facts, type_name)


def _find_beside(model: Model, recording: Recording, facts: Facts, type_name: str) -> None:
    """A member of the envelope that writes to the entity change, as in {"data": {…}, "permissions": {…}}."""
    calls = [
        seen
        for op in recording.ops
        if op.position and op.position.type == type_name and len(op.position.path) == 1 and not op.position.in_list
        for seen in op.examples
        if seen.shown and op.operation.style == "rest"
    ]
    sent = (
        {name for seen in recording.writes for name in seen.call.body} if any(not s.op.writes for s in calls) else set()
    )
    for name in dict.fromkeys(
        n for seen in calls for n in seen.body if n in sent and seen.op.position and (n,) != seen.op.position.path
    ):
        field = f"${BESIDE}.{name}"
        for seen in [each for each in calls if name in each.body]:
            facts.note(seen.shown[0], field, seen.at, seen.body[name])
            model.types[type_name].fields[field] = kind_of(seen.body[name])


def _find_document(model: Model, recording: Recording, facts: Facts, read: RecordedOperation) -> None:
    writers = [
        op for op in recording.ops if op.writes and not (op.creates or op.filters_as) and _shares_route(read, op)
    ]
    is_own = bool(read.operation.locate) and model.types[read.operation.locate[-1].type].key == [OWN_ADDRESS]
    if not (writers or is_own) or not all(isinstance(seen.body, dict | list) for seen in read.examples):
        return
    if not read.operation.locate:
        _locate_application(model, facts, [read, *writers])
    owner = read.operation.locate[-1]
    prefix = "$" + ("_".join(words(read.literals[-1])) if read.literals else "document")
    plainest = min(len(seen.tree) for seen in read.examples)
    calls = [seen for seen in read.examples if len(seen.tree) == plainest]
    names = list(dict.fromkeys(name for seen in calls for name in _members(prefix, seen.body)))
    echoes = [s for op in writers for s in op.examples if _is_like(_members(prefix, s.body), names, s, calls[0])]
    shown = [(seen, _members(prefix, seen.body)) for seen in calls + echoes if owner.name in seen.found]
    for name in names:
        own_facts = [(seen.found[owner.name], seen.at, members.get(name, ABSENT)) for seen, members in shown]
        field = _visible_twin(model, facts, owner.type, name, own_facts) or name
        for entity, at, value in own_facts:
            facts.note(entity, field, at, value)
            if value is not None and value is not ABSENT:
                model.types[owner.type].fields[field] = kind_of(value)
        model.types[owner.type].fields.setdefault(field, "null")


def _visible_twin(
    model: Model, facts: Facts, type_name: str, name: str, own_facts: list[tuple[EntityId, int, Any]]
) -> str | None:
    """The entity's own member that a document repeats, as /repos/1/topics does its `topics`."""
    for field in model.types[type_name].fields:
        if field[:1] != "$" and folded(field) == folded(name.rpartition(".")[2]):
            held = [(value, [each for _, each in facts[entity].get(field, ())]) for entity, _, value in own_facts]
            if 2 * sum(value in history for value, history in held) > sum(bool(history) for _, history in held):
                return field
    return None


def _shares_route(read: RecordedOperation, write: RecordedOperation) -> bool:
    if read.operation.variant or (read.verbs & conventions.READ_VERBS and "{" not in read.operation.template):
        located = [[each.type for each in op.operation.locate] for op in (read, write)]
        return bool(read.nouns) and read.nouns[:1] == write.nouns[:1] and located[0] == located[1]
    own, other = route_of(read), route_of(write)
    return other[: len(own)] == own and len(other) <= len(own) + 1 and (own[-1:] != ("{}",) or own == other)


def _members(prefix: str, body: Any, depth: int = 0) -> dict[str, Any]:
    if not isinstance(body, dict) or depth > 1:
        return {prefix: body}
    members: dict[str, Any] = {}
    for name, value in body.items():
        is_envelope = isinstance(value, dict) and (len(body) == 1 or folded(name) in conventions.GENERIC)
        members |= _members(f"{prefix}.{name}", value, depth + 1) if is_envelope else {f"{prefix}.{name}": value}
    return members


def _is_like(members: dict[str, Any], names: list[str], seen: RecordedCall, read: RecordedCall) -> bool:
    return type(seen.body) is type(read.body) and len(members.keys() & set(names)) >= 0.8 * len(names) > 0


def _locate_application(model: Model, facts: Facts, ops: list[RecordedOperation]) -> None:
    model.types.setdefault(APPLICATION, EntityType([OWN_ADDRESS], {OWN_ADDRESS: "string"}))
    facts.note((APPLICATION, "it"), OWN_ADDRESS, 0, "it")
    for op in ops:
        if not any(each.type == APPLICATION for each in op.operation.locate):
            op.operation.locate.insert(0, Locate(APPLICATION, APPLICATION, key="it"))
        for seen in op.calls:
            for step in seen.steps:
                step.found[APPLICATION] = (APPLICATION, "it")
                step.target = step.target or step.found[APPLICATION]
