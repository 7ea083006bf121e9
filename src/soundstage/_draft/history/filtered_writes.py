"""Writes to every entity that a list's filters choose, such as DELETE /jobs?state=done."""

from __future__ import annotations

import copy
from dataclasses import replace

import msgspec

from soundstage._draft.failures import contained
from soundstage._draft.history.creations import deletes
from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.history.timeline import Timeline
from soundstage._draft.recording.operations import EntityId, RecordedCall, RecordedOperation, Recording, Step
from soundstage._rules.criteria import criteria_of
from soundstage._rules.interpreter import claimed_by, sweep_parts
from soundstage._rules.listing import matches
from soundstage._rules.model import Listing, Locate, Model, Role
from soundstage._rules.paths import readings
from soundstage._wire import conventions
from soundstage._wire.arguments import named_nodes, unclaimed
from soundstage._wire.words import folded


def find_filtered_writes(model: Model, recording: Recording, lifetimes: Lifetimes, timeline: Timeline) -> bool:
    """Give each such call a step for every entity that it chose. True if there is one, which outdates the timeline."""
    ops = [op for op in recording.ops if op.filters_as]
    for op in ops:
        with contained(op):
            _find_steps(model, lifetimes, timeline, op)
    return bool(ops)


def copy_list_filters(model: Model, recording: Recording) -> None:
    """A write by filter chooses as the list beside it does, but in one page."""
    for op in recording.ops:
        if op.filters_as and (other := op.filters_as.operation.listing):
            listing = op.operation.listing = copy.deepcopy(other)
            listing.page_size = listing.paged_size = None
            listing.roles = _roles_by_name(model, op, listing.type) | listing.roles


def _find_steps(model: Model, lifetimes: Lifetimes, timeline: Timeline, op: RecordedOperation) -> None:
    type_name = op.filters_as.position.type if op.filters_as and op.filters_as.position else None
    relation = op.filters_as.relation if op.filters_as else None
    if type_name is None or (relation and relation.listed_in):
        op.filters_as = None  # Emptying a parent's list of links deletes nothing.
        return
    within = (list(relation.path), relation.parent) if relation else None
    listing = Listing(type_name, within=within, roles=_roles_by_name(model, op, type_name))
    locates = op.operation.locate
    name = f"each {type_name}" if any(each.name == type_name for each in locates) else type_name
    key = model.types[type_name].key
    by = [{key[0]: each} for each, role in listing.roles.items() if role.paths == [key] and role.operator == "spelled"]
    locates.append(Locate(name, type_name, by[:1], every=True))
    kind = "delete" if deletes(op) else "update"
    for seen in op.calls:
        tree = sweep_parts(op.operation, seen.tree, seen.query)[1]
        blank = Step(seen, tree, named_nodes(tree), dict(seen.found), None, kind)  # type: ignore[arg-type]
        chosen = (seen.shown or _chosen(lifetimes, timeline, listing, seen)) if seen.ok else []
        seen.steps = [replace(blank, found=blank.found | {name: each}, target=each) for each in chosen] or [blank]
        for entity in chosen if kind == "delete" else ():
            lifetimes[entity] = sorted({*lifetimes[entity], (seen.at, False)})


def _chosen(lifetimes: Lifetimes, timeline: Timeline, listing: Listing, seen: RecordedCall) -> list[EntityId]:
    filters = sweep_parts(seen.op.operation, seen.tree, seen.query)[0]
    scope = msgspec.structs.replace(timeline.scope(seen), arguments=named_nodes(filters), fill_gaps=True)
    found = matches(scope, listing, criteria_of(scope, listing))
    dead = {entity for entity, events in lifetimes.items() if _is_dead(events, seen.at)}
    return [(each.type, each.key) for each in found if (each.type, each.key) not in dead]


def _is_dead(events: list[tuple[int, bool]], at: int) -> bool:
    """The deletions of an earlier write by filter are not in the timeline yet."""
    return [born for when, born in events if when < at][-1:] == [False]


def _roles_by_name(model: Model, op: RecordedOperation, type_name: str) -> dict[str, Role]:
    roles: dict[str, Role] = {}
    for seen in op.examples:
        filters = sweep_parts(op.operation, seen.tree, seen.query)[0]
        whole = {name for name in filters if folded(name) in conventions.EXPRESSION}
        roles |= dict.fromkeys(sorted(whole), Role("expression"))
        for name, _ in unclaimed(filters, whole | claimed_by(op.operation) - roles.keys()):
            for _, path, operator in readings(model, type_name, name):
                roles.setdefault(name, Role("filter", [path], operator="spelled" if operator == "eq" else operator))
    return roles
