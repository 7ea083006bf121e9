"""One entity through one write: what it was before, and what was seen of it afterwards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from soundstage._draft.history.timeline import Timeline
from soundstage._draft.recording.operations import EntityId, Step
from soundstage._rules.expressions import parts_of
from soundstage._rules.scope import Entity, Scope
from soundstage._values import UNKNOWN, Expr, Row, leaves, same, text


@dataclass(eq=False)
class Transition:
    step: Step
    entity: EntityId
    scope: Scope
    # None for a new entity.
    before: Row | None
    after: Row = field(default_factory=dict)
    # The fields whose change was put down to this write.
    moved: set[str] = field(default_factory=set)

    def has_changed(self, name: str) -> bool:
        return name in self.moved and not same((self.before or {}).get(name, UNKNOWN), self.after.get(name, UNKNOWN))


def transition_of(timeline: Timeline, step: Step, entity: EntityId | None) -> Transition | None:
    seen = step.seen
    now = timeline.entity(entity, seen.at)
    if now is None or entity is None:
        return None
    is_new = timeline.is_born(entity, seen.at)
    before = None if is_new else timeline.at(seen.at - 1).row(*entity)
    scope = timeline.scope(seen, step, after=True)
    shown = {name: timeline.observed(seen, entity, name) for name in timeline.fields_of(entity)}
    after = {name: value for name, value in shown.items() if value is not UNKNOWN}
    scope.entity, scope.old = Entity(*entity, now.row | after), before
    if is_new:
        # A create that names its own key does not find it.
        scope.found = {name: each for name, each in scope.found.items() if each[:2] != entity}
    if step.kind == "create" and (made := timeline.entity(step.target, seen.at)) and step.target != entity:
        scope.found["new"] = made
    return Transition(
        step, entity, scope, before, after, set(timeline.changes.get(seen.at, {}).get(entity, ())) & after.keys()
    )


def wanted_of(transitions: Sequence[Transition], name: str) -> list[Any]:
    return [transition.after.get(name, UNKNOWN) for transition in transitions]


def scopes_of(transitions: Sequence[Transition]) -> list[Scope]:
    return [transition.scope for transition in transitions]


def is_memorised(expr: Expr, transitions: Sequence[Transition], name: str) -> bool:
    """Whether a list or an object from one example keeps, as fixed, something that the example sent."""
    shown = [
        transition
        for transition in transitions
        if isinstance(transition.after.get(name), dict | list) and transition.has_changed(name)
    ]
    fixed = {text(value) for part in parts_of(expr) if part[0] == "const" for _, value in leaves(part[1])}
    telling = {each for each in fixed if len(each) > 2 and each not in ("true", "false", "null")}
    return len(shown) == 1 and not telling.isdisjoint(shown[0].step.seen.spellings)
