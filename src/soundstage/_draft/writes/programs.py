"""Each write's program: what it makes, changes and deletes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from soundstage._draft.failures import contained
from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.history.timeline import Timeline
from soundstage._draft.recording.credentials import is_sign_in
from soundstage._draft.recording.operations import EntityId, RecordedCall, RecordedOperation, Recording, Step
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.findings import Schema
from soundstage._draft.schema.links import ValueIndex, noun_affinity
from soundstage._draft.writes.assignments import AssignmentFinder
from soundstage._draft.writes.defaults import find_defaults, spread
from soundstage._draft.writes.implicit_changes import find_changes
from soundstage._draft.writes.transitions import Transition, transition_of
from soundstage._rules.expressions import linked, parts_of
from soundstage._rules.model import Answer, Effect, Link, Model, Program
from soundstage._rules.scope import Entity
from soundstage._values import UNKNOWN, Expr, is_empty, is_scalar, leaves, listed, text

NEW = "new"


@dataclass(eq=False)
class Plan:
    """A program, with the calls and the transitions that it was learned from."""

    op: RecordedOperation
    program: Program
    calls: list[RecordedCall]
    transitions: list[Transition] = field(default_factory=list)

    @property
    def main(self) -> Effect | None:
        return self.program.effects[0] if self.program.effects else None


def find_writes(
    model: Model,
    recording: Recording,
    schema: Schema,
    facts: Facts,
    lifetimes: Lifetimes,
    timeline: Timeline,
    values: ValueIndex,
) -> list[Plan]:
    plans = []
    for op in recording.ops:
        if op.writes and op.examples:
            with contained(op):
                own = _ProgramFinder(model, recording, schema, facts, lifetimes, timeline, values, op).plans()
                op.operation.programs = [plan.program for plan in own]
                plans += own
    return plans


class _ProgramFinder:
    def __init__(
        self,
        model: Model,
        recording: Recording,
        schema: Schema,
        facts: Facts,
        lifetimes: Lifetimes,
        timeline: Timeline,
        values: ValueIndex,
        op: RecordedOperation,
    ) -> None:
        self._model, self._recording, self._schema, self._facts, self._lifetimes = (
            model,
            recording,
            schema,
            facts,
            lifetimes,
        )
        self._timeline, self._values, self._op = timeline, values, op
        self._locating = {name for locate in op.operation.locate for each in locate.by for name in each.values()}

    def plans(self) -> list[Plan]:
        by_kind: dict[str, list[Step]] = defaultdict(list)
        for step in self._op.steps[:40] + self._op.steps[40:][-20:]:
            by_kind[step.kind].append(step)
        locates = self._op.operation.locate
        is_upsert = bool(locates) and locates[-1].optional
        if "create" in by_kind and not is_upsert:
            by_kind = {"create": by_kind["create"]}
        plans = [
            self._plan(kind, steps) for kind, steps in sorted(by_kind.items(), key=lambda each: each[0] != "delete")
        ]
        if is_upsert:
            for plan in plans:
                found: Expr = ["found", locates[-1].name]
                plan.program.when = ["not", found] if plan.main and plan.main.kind == "create" else found
        elif len(plans) > 1:
            plans[0].program.when = self._divider(by_kind["delete"], by_kind["update"])
        is_idle = not any(plan.program.effects for plan in plans)
        if (
            is_idle
            and not is_sign_in(" ".join(self._op.literals))
            and "logout" not in "".join(self._op.literals).lower()
        ):
            self._op.operation.withheld = "no-observation" if locates else "no-state-target"
        return plans

    def _divider(self, these: list[Step], others: list[Step]) -> Expr:
        for name, value in these[0].arguments.items():
            own = {text(step.arguments.get(name)) for step in these}
            is_option = name not in self._locating and text(value) and all(name in s.arguments for s in these)
            if is_option and all(text(step.arguments.get(name)) not in own for step in others):
                return ["among", ["arg", name], sorted(own)]
        target = self._op.operation.locate[-1]
        for name in self._model.types[target.type].fields:
            own, rest = (
                {text(self._timeline.value(s.target, name, s.seen.at - 1)) for s in each if s.target}
                for each in (these, others)
            )
            if len(own) == 1 and not own & rest and text(UNKNOWN) not in own and name in ("status", "state", "deleted"):
                return ["among", ["of", target.name, name], sorted(own)]
        return ["const", len(these) >= len(others)]

    def _plan(self, kind: str, steps: list[Step]) -> Plan:
        plan = Plan(self._op, Program(Answer(0, ["absent"])), list(dict.fromkeys(step.seen for step in steps)))
        effects, locates = plan.program.effects, self._op.operation.locate
        if kind == "create":
            plan.transitions = self._transitions((step, step.target) for step in steps)
            effects += [self._create(plan.transitions, NEW)] if plan.transitions else []
        handled = {transition.entity for transition in plan.transitions}
        for locate in reversed(locates):
            is_main = locate is locates[-1] and kind == "update"
            transitions = self._transitions((step, step.found.get(locate.name)) for step in steps)
            transitions = [transition for transition in transitions if transition.before is not None]
            if transitions and (
                effect := self._update(transitions, Effect("update", locate.type, locate.name), is_main)
            ):
                effects.append(effect)
                plan.transitions = plan.transitions or transitions
            handled |= {transition.entity for transition in transitions}
        effects += self._beyond(steps, handled)
        if kind == "delete":
            # Last, while its links can still be followed; but first among the effects, as what the call is about.
            effects.insert(0, Effect("update", locates[-1].type, locates[-1].name))
            effects.append(Effect("delete", locates[-1].type, locates[-1].name))
            effects[:] = effects[1:] if len(effects) == 2 else effects
        effects += self._spawns(steps, effects)
        for main, child in [(effects[0], each) for each in effects[1:] if each.each and effects[0].kind == "create"]:
            # The list fills itself, as each child links back.
            for name in [n for n, rule in self._model.types[main.type].inverses.items() if rule.child == child.type]:
                main.sets[name] = ["const", []]
                main.takes = {a: {f: e for f, e in fields.items() if f != name} for a, fields in main.takes.items()}
        return plan

    def _transitions(self, subjects: Iterator[tuple[Step, EntityId | None]]) -> list[Transition]:
        return [transition for step, entity in subjects if (transition := transition_of(self._timeline, step, entity))]

    def _create(self, transitions: list[Transition], name: str) -> Effect:
        effect = Effect("create", transitions[0].entity[0], name)
        finder = AssignmentFinder(
            self._model, self._recording, self._schema, self._values, self._op, transitions, self._made_on_mention
        )
        effect.takes = finder.find(self._locating, is_main=name == NEW)
        effect.sets = find_defaults(
            self._model, self._recording, self._facts, self._lifetimes, transitions, effect.takes
        )
        for locate in [
            each for each in self._op.operation.locate if each.optional and each.type == effect.type and name == NEW
        ]:
            is_number = self._model.types[effect.type].fields.get
            effect.sets = {
                f: ["apply", "number", ["arg", a]] if is_number(f) == "integer" else ["arg", a]
                for f, a in locate.by[0].items()
            } | {f: e for f, e in effect.sets.items() if f not in locate.by[0]}
        self._add_parts(effect, transitions)
        return effect

    def _update(self, transitions: list[Transition], effect: Effect, is_main: bool) -> Effect | None:
        finder = AssignmentFinder(
            self._model, self._recording, self._schema, self._values, self._op, transitions, self._made_on_mention
        )
        effect.takes = finder.find(self._locating, is_main=is_main) if is_main or not self._op.creates else {}
        find_changes(
            self._model,
            self._recording,
            self._facts,
            self._lifetimes,
            transitions,
            effect,
            is_main=is_main and bool(effect.takes),
        )
        self._add_parts(effect, transitions)
        is_seen = any(len(transition.after) > 1 for transition in transitions) or bool(
            transitions[0].step.seen.call.body
        )
        return effect if effect.takes or effect.sets or (is_main and is_seen) else None

    def _beyond(self, steps: list[Step], handled: set[EntityId]) -> list[Effect]:
        """Changes to entities that the call's own entity links to, or that an argument names."""
        subjects: dict[str, list[tuple[Step, EntityId]]] = defaultdict(list)
        effects: dict[str, Effect] = {}
        moved = {entity for step in steps for entity in self._timeline.changes.get(step.seen.at, ())} - handled
        for step in steps if moved else ():
            for effect, entity in self._reachable(step):
                if entity not in (step.target, *step.found.values()):
                    effects[repr(effect)] = effect
                    subjects[repr(effect)].append((step, entity))
        found = []
        for name, own in sorted(subjects.items(), key=lambda each: -len(moved & {entity for _, entity in each[1]})):
            if moved & {entity for _, entity in own}:
                transitions = [
                    transition for transition in self._transitions(iter(own)) if transition.before is not None
                ]
                if transitions and (change := self._update(transitions, effects[name], is_main=False)):
                    found.append(change)
                    moved -= {entity for _, entity in own}
        return found

    def _reachable(self, step: Step) -> Iterator[tuple[Effect, EntityId]]:
        types, at = self._model.types, step.seen.at
        name = NEW if step.kind == "create" else next(reversed(step.found), "")
        start = self._timeline.entity(step.target, at) or self._timeline.entity(step.target, at - 1)
        frontier: list[tuple[list[str], Entity]] = [([], start)] if start else []
        for depth in range(2):
            ends = []
            for path, entity in frontier:
                for field_name, link in types[entity.type].links.items():
                    is_copy = field_name in types[entity.type].derived or (depth and link.many)
                    for each in () if is_copy else listed(entity.row.get(field_name))[:20]:
                        if end := linked(self._timeline.at(at), link, each):
                            ends.append(([*path, field_name], end))
                            yield Effect("update", end.type, name, path=[*path, field_name]), (end.type, end.key)
            frontier = ends
        for locate in (each for op in self._recording.ops for each in op.operation.locate if each.key):
            yield Effect("update", locate.type, among=["const", [locate.key]]), (locate.type, locate.key or "")
        for argument, value in step.arguments.items():
            ids = [each for each in listed(value) if is_scalar(each)] if not argument.endswith(".0") else []
            for type_name in types if ids and argument not in self._locating else ():
                is_named = noun_affinity(self._schema, argument.rpartition(".")[2], type_name) >= 0.7
                is_named = is_named or (argument.lower().endswith("ids") and not self._op.operation.locate)
                how = AssignmentFinder.lookup(Link(type_name, many=True), types[type_name].key[:1])
                for each in ids if is_named else ():
                    yield (
                        Effect("update", type_name, among=["find", type_name, how, ["arg", argument]]),
                        (type_name, text(each)),
                    )

    def _made_on_mention(
        self, type_name: str, argument: str, transitions: Sequence[Transition]
    ) -> dict[str, Expr] | None:
        made = []
        for transition in transitions:
            for entity in [each for each in transition.step.seen.spawned if each[0] == type_name]:
                own = transition_of(self._timeline, transition.step, entity)
                held = {text(value) for value in own.after.values() if type(value) is str} if own else set()
                elements = listed(transition.scope.arguments[argument])
                naming = [each for each in elements if any(text(value) in held for _, value in leaves(each))]
                made += [spread(own, naming[0])] if own and naming else []
        if not made:
            return None
        for transition in made:
            transition.scope.arguments, transition.scope.found = {}, {}
        return find_defaults(self._model, self._recording, self._facts, self._lifetimes, made, {}, by_element=True)

    def _add_parts(self, effect: Effect, transitions: list[Transition]) -> None:
        """Entities that are made with their holder, one for each element of an argument, as an order's lines are."""
        for name, link in self._model.types[effect.type].links.items():
            is_set = effect.sets.get(name, ["unknown"]) != ["unknown"] or any(
                fs.get(name, ["unknown"]) != ["unknown"] for fs in effect.takes.values()
            )
            parts = [(t, [(link.type, text(e)) for e in listed(t.after.get(name))]) for t in transitions if not is_set]
            parts = [(t, [each for each in own if each in t.step.seen.spawned]) for t, own in parts]
            parts = [(transition, own) for transition, own in parts if own]
            links_back = any(
                each.type == effect.type and not each.many for each in self._model.types[link.type].links.values()
            )
            if not parts or (links_back and link.many):
                continue
            self._make_parts(effect, name, link, parts)

    def _make_parts(
        self, effect: Effect, name: str, link: Link, parts: list[tuple[Transition, list[EntityId]]]
    ) -> None:
        lists = [
            a
            for a in parts[0][0].scope.arguments
            if all(_counts(t.scope.arguments.get(a)) == len(own) for t, own in parts)
        ]
        made = [
            spread(part, listed(transition.scope.arguments[lists[0]])[at] if lists else None)
            for transition, own in parts
            for at, each in enumerate(own)
            if (part := transition_of(self._timeline, transition.step, each))
        ]
        for part in made:
            part.scope.found.pop(NEW, None)
            part.scope.arguments = {
                n: v for n, v in part.scope.arguments.items() if not lists or not n.startswith(lists[0])
            }
        if made and (lists or all(len(own) == 1 for _, own in parts)):
            expr: Expr = [
                "make",
                link.type,
                find_defaults(
                    self._model, self._recording, self._facts, self._lifetimes, made, {}, by_element=bool(lists)
                ),
            ]
            expr = ["each", ["arg", lists[0]], expr] if lists else ["list", expr] if link.many else expr
            expr = ["apply", "first", expr] if lists and not link.many else expr
            is_added = link.many and any(len(listed(t.after[name])) > len(own) for t, own in parts)
            expr = ["with", ["old", name], expr] if is_added else expr
            for fields in effect.takes.values():
                fields.pop(name, None)
            effect.sets.pop(name, None)
            (effect.takes.setdefault(lists[0], {}) if lists else effect.sets)[name] = expr

    def _one_for_each(self, type_name: str, counts: Counter[Step], transitions: list[Transition]) -> Effect | None:
        """Children that a call lists, and that link back to what it makes."""
        first = next(iter(counts))
        name = next(
            (a for a in first.arguments if all(_counts(s.arguments.get(a)) == n for s, n in counts.items())), None
        )
        if name is None or len(transitions) < counts.total():
            return None
        made = []
        for step in counts:
            own = [transition for transition in transitions if transition.step is step]
            for element in step.arguments[name]:
                sent = {text(value) for _, value in leaves(element)}
                transition = max(own, key=lambda each: len(sent & set(map(text, each.after.values()))))
                own.remove(transition)
                made.append(spread(transition, element))
                made[-1].scope.arguments = {n: v for n, v in step.arguments.items() if not n.startswith(name)}
        return Effect(
            "create",
            type_name,
            f"new {type_name}",
            each=name,
            sets=find_defaults(self._model, self._recording, self._facts, self._lifetimes, made, {}, by_element=True),
        )

    def _spawns(self, steps: list[Step], effects: list[Effect]) -> list[Effect]:
        exprs = [part for effect in effects for part in parts_of({"takes": effect.takes, "sets": effect.sets})]
        explained = {part[1] for part in exprs if part[0] == "make" or (part[0] == "find" and "create" in part[2])}
        found = []
        for type_name in dict.fromkeys(
            each[0] for step in steps for each in step.seen.spawned if each[0] not in explained
        ):
            counts = Counter(step for step in steps for each in step.seen.spawned if each[0] == type_name)
            transitions = self._transitions(
                (step, each) for step in counts for each in step.seen.spawned if each[0] == type_name
            )
            is_regular = set(counts.values()) == {1} and len(steps[0].seen.steps) == 1 and 2 * len(counts) >= len(steps)
            effect = self._create(transitions, f"new {type_name}") if transitions and is_regular else None
            effect = self._one_for_each(type_name, counts, transitions) or effect
            keyed = effect and all(each in effect.sets for each in self._model.types[type_name].key)
            found.append(effect if effect and keyed else Effect("forget", type_name))
        return found


def _counts(value: object) -> int:
    return len(value) if isinstance(value, list) and not is_empty(value) and isinstance(value[0], dict) else -1
