"""A write beside a parent's list that sends keys of the listed type puts those in the list, or takes them out."""

from __future__ import annotations

from soundstage._draft.failures import contained
from soundstage._draft.history.creations import deletes
from soundstage._draft.recording.operations import RecordedOperation, Recording, Relation
from soundstage._draft.recording.routes import route_of
from soundstage._draft.schema.facts import Facts
from soundstage._draft.writes.assignments import AssignmentFinder
from soundstage._draft.writes.programs import Plan
from soundstage._rules.model import Effect, Link, Model
from soundstage._values import Expr, listed, text


def find_membership_writes(model: Model, recording: Recording, facts: Facts, plans: list[Plan]) -> None:
    for plan in [each for each in plans if each.op.operation.locate and not each.op.creates]:
        with contained(plan.op):
            relation = _relation_beside(recording, plan.op)
            name = _naming_argument(model, facts, plan, relation.child_type) if relation else None
            if relation and name and not _is_learned(model, plan, relation, name):
                plan.program.effects[:] = [_effect(model, plan.op, relation, name)]
                plan.op.operation.withheld = None


def _relation_beside(recording: Recording, op: RecordedOperation) -> Relation | None:
    route, parent = route_of(op), op.operation.locate[-1].name
    for other in recording.ops if op.operation.method in ("POST", "DELETE") and not op.operation.variant else ():
        relation = other.relation if other.operation.listing and not other.writes else None
        is_beside = route_of(other) in (route, route[:-1])
        if relation and is_beside and relation.parent == parent and (relation.listed_in or len(relation.path) == 1):
            return relation
    return None


def _naming_argument(model: Model, facts: Facts, plan: Plan, type_name: str) -> str | None:
    key = model.types[type_name].key[0]
    for name in plan.calls[0].call.body:
        lists = [seen.call.body.get(name) for seen in plan.calls]
        keys = [each.get(key) if isinstance(each, dict) else each for own in lists for each in listed(own)]
        if all(isinstance(own, list) for own in lists) and keys and all((type_name, text(k)) in facts for k in keys):
            return name
    return None


def _is_learned(model: Model, plan: Plan, relation: Relation, name: str) -> bool:
    for effect in plan.program.effects:
        inverses = model.types[effect.type].inverses
        taken = [field for own, fields in effect.takes.items() if own.startswith(name) for field in fields]
        uses_it = any(field == relation.listed_in or field in inverses for field in taken)
        if (uses_it and "find" in text(effect.takes)) or (effect.among and name in text(effect.among)):
            return True
    return False


def _effect(model: Model, op: RecordedOperation, relation: Relation, name: str) -> Effect:
    parent, child = op.operation.locate[-1], model.types[relation.child_type]
    how = "without" if deletes(op) else "with"
    link = (
        model.types[parent.type].links[relation.listed_in]
        if relation.listed_in
        else Link(relation.child_type, many=True)
    )
    named: Expr = ["find", relation.child_type, AssignmentFinder.lookup(link, child.key[:1]), ["arg", name]]
    if relation.listed_in:
        field = relation.listed_in
        return Effect("update", parent.type, parent.name, takes={name: {field: [how, ["old", field], named]}})
    rule = child.derived.get(relation.path[0], [])
    field = rule[1] if rule[:1] == ["field"] and len(rule) == 2 else relation.path[0]
    back = child.links[field]
    own: Expr = ["of", parent.name, *([back.by] if back.by else [])]
    value = [how, ["old", field], own] if back.many else (back.cleared or ["const", None]) if deletes(op) else own
    return Effect("update", relation.child_type, among=named, sets={field: value})
