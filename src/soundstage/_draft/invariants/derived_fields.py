"""Fields that follow from others, in every entity and at every moment: copies, addresses and flags."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from soundstage._draft.failures import contained
from soundstage._draft.history.keyless_documents import BESIDE
from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.history.timeline import START, Timeline
from soundstage._draft.recording.operations import OWN_ADDRESS, SCOPE, EntityId, Recording
from soundstage._draft.schema.entity_types import KIND_MEMBERS
from soundstage._draft.schema.facts import Facts, changes_in
from soundstage._draft.schema.occurrences import ETAG
from soundstage._draft.synthesis.candidates import Column, entity_columns
from soundstage._draft.synthesis.search import Explainer, constant, constant_of, gives, known, telling
from soundstage._rules.expressions import parts_of
from soundstage._rules.model import EntityType, Model
from soundstage._rules.scope import Scope
from soundstage._values import ABSENT, UNKNOWN, Expr, is_empty, is_scalar, text
from soundstage._wire import clocks
from soundstage._wire.words import affinity, last_part, stem, words

_MOST_EXAMPLES = 60


def find_derived(model: Model, recording: Recording, facts: Facts, lifetimes: Lifetimes, timeline: Timeline) -> None:
    for type_name in model.types:
        with contained(f"the computed fields of {type_name}"):
            _RuleFinder(model, recording, facts, lifetimes, timeline, type_name).run()


def versions(facts: Facts, timeline: Timeline, type_name: str) -> Iterator[tuple[EntityId, int, dict[str, Any]]]:
    """Each different thing that an answer showed of an entity: only fields that are known to hold together."""
    for entity in facts.entities(type_name):
        shown: dict[int, dict[str, Any]] = defaultdict(dict)
        for name, history in facts[entity].items():
            for at, value in history:
                shown[at][name] = value
        earlier: list[dict[str, Any]] = []
        for at, fields in shown.items():
            if earlier and fields == earlier[-1]:
                continue
            if not any(fields.items() <= each.items() for each in earlier[-4:]) and timeline.entity(entity, at):
                earlier.append(fields)
                yield entity, at, fields


class _RuleFinder:
    def __init__(
        self, model: Model, recording: Recording, facts: Facts, lifetimes: Lifetimes, timeline: Timeline, type_name: str
    ) -> None:
        self._model, self._recording, self._facts = model, recording, facts
        self._name, self._type = type_name, model.types[type_name]
        found = list(versions(facts, timeline, type_name))
        last = recording.writes[-1].at + _MOST_EXAMPLES // 2 if recording.writes else 0
        # Entities that were made or changed tell most, and so do full representations.
        found.sort(
            key=lambda each: (
                each[0] not in lifetimes and not _first_write(recording) <= each[1] <= last,
                -len(each[2]),
            )
        )
        found = found[: _MOST_EXAMPLES // 2] + found[_MOST_EXAMPLES // 2 :][:: 1 + 2 * len(found) // _MOST_EXAMPLES]
        self._examples = found
        self._scopes = [Scope(timeline.at(at), entity=timeline.entity(entity, at)) for entity, at, _ in found]
        self._sent = _sent_fields(model, recording, facts, type_name)

    def run(self) -> None:
        entities = [scope.entity for scope in self._scopes]
        columns = entity_columns(self._scopes, entities, ["field"], hops=2)
        columns = [each for each in columns if each.distance < 1 or _may_name(each)]
        explainer = Explainer(self._scopes, columns, 2.5)
        # The longer is made of the shorter, and what was sent is no one's copy.
        for name in sorted(self._type.fields, key=self._dependence, reverse=True):
            wanted = [fields.get(name, UNKNOWN) for _, _, fields in self._examples]
            is_key = name in self._type.key or name in (OWN_ADDRESS, SCOPE)
            if is_key or name in self._sent or name in self._type.tallies or not known(wanted):
                continue
            rule = self._rule(explainer, name, wanted)
            if rule and not is_circular(self._model, self._name, name, rule):
                self._type.derived[name] = rule
                explainer = explainer.without(name)

    def _dependence(self, name: str) -> tuple[bool, bool, int, int]:
        values = [text(fields[name]) for _, _, fields in self._examples if name in fields]
        link = self._type.links.get(name)
        return (
            name[:1] == "$" or "@" in name[1:],
            link is None or not link.many,
            -len(values) if link else 0,
            max(map(len, values), default=0),
        )

    def _rule(self, explainer: Explainer, name: str, wanted: list[Any]) -> Expr | None:
        values = known(wanted)
        if {} in values and not all(each == {} for each in values) and all(map(is_empty, values)):
            return self._presence_rule(name, wanted, values)
        fixed = constant_of(values) if _is_hypermedia(name) and name not in self._type.links else None
        if (
            fixed
            and len(self._holders(name)) > 1
            and not self._moved(name)
            and not re.search(r"[/=]\d+\b(?![.:])", text(values[0]))
        ):
            return fixed
        if (
            all(map(is_empty, values))
            or name.startswith("$in ")
            or (name[:1] == "$" and name in self._type.links)
            or (self._name, name) in self._facts.volatile
        ):
            return None
        if name in self._type.links and self._type.links[name].by is None:
            return self._link_rule(explainer, name, wanted) or (
                self._by_cases(explainer, name, wanted) if "@" in name else None
            )
        if (words(name)[-1:] == ("version",) and type(values[0]) is int) or words(name)[-1:] == ("ago",):
            return None
        if any(map(clocks.read, values)) and not self._has_twin(name):
            return None
        return self._computed_rule(explainer, name, wanted, values)

    def _computed_rule(self, explainer: Explainer, name: str, wanted: list[Any], values: list[Any]) -> Expr | None:
        rule = explainer.computed(name, wanted, skip=name) or self._partly(explainer, name, wanted)
        rule = rule or (
            explainer.without(name).structured(name, wanted) if isinstance(values[0], dict | list) else None
        )
        if rule and rule[0] == "field" and len(set(map(text, values))) == 1 and "@" not in name and len(values) > 1:
            return None
        if rule is None or rule[0] == "const":
            return self._by_cases(explainer, name, wanted)
        is_slug = any(
            part[:2] in (["apply", "slug"], ["apply", "snake"], ["apply", "lower"]) for part in parts_of(rule)
        )
        # A slug, or a copy of a name, is usually made once. It follows only if it was seen to.
        is_copy = rule[0] == "field" and len(rule) == 2 and affinity(name.partition("@")[0], rule[1]) < 0.4
        return (
            rule
            if not ((rule[0] == "apply" and is_slug) or (is_copy and name == self._type.label)) or self._moved(name)
            else None
        )

    def _presence_rule(self, name: str, wanted: list[Any], values: list[Any]) -> Expr | None:
        """An object that is there just when a link is set."""
        spare = constant(next(each for each in values if each != {}))
        links = [each for each in self._type.links if each not in self._type.derived and not each.startswith(name)]
        rules: list[Expr] = [["unless-empty", ["field", each], ["const", {}], spare] for each in links]
        # An object that holds a member for each link that is set is there when any is.
        inside = [each for each in links if f"{name}.{each}" in self._type.fields]
        if len(inside) > 1:
            rules.append(["unless-empty", _any_of(inside), ["const", {}], spare])
        named = [r for r in rules if _is_hypermedia(name) and (r[1][0] == "or" or r[1][1:] == [last_part(name)])]
        return next((each for each in named + rules if gives(each, self._scopes, wanted)), named[0] if named else None)

    def _holders(self, name: str) -> list[EntityId]:
        return [entity for entity in self._facts.entities(self._name) if name in self._facts[entity]]

    def _has_twin(self, name: str) -> bool:
        """Such as `date_gmt` beside `date`."""
        own = set(words(name))
        return any(set(words(other)) < own for other in self._type.fields if other != name) or "@" in name

    def _moved(self, name: str) -> bool:
        histories = (self._facts[entity].get(name, ()) for entity in self._facts.entities(self._name))
        return any(len({text(value) for _, value in history}) > 1 for history in histories)

    def _partly(self, explainer: Explainer, name: str, wanted: list[Any]) -> Expr | None:
        """A rule for the entities that have a value, where the others are empty or follow another rule."""
        filled = [UNKNOWN if is_empty(each) else each for each in wanted]
        empties = [each for each in known(wanted) if is_empty(each)]
        rule = explainer.computed(name, filled, skip=name) if empties and telling(known(filled)) >= 2 else None
        if rule is None and empties and _is_hypermedia(name) and telling(known(filled)) >= 2:
            rule = explainer.without(name).structured(name, filled)
        if rule and gives(
            whole := ["unless-empty", _first_field(rule), rule, constant(empties[0])], self._scopes, wanted
        ):
            return whole
        for column in (
            self._selectors(explainer, name) if type(known(wanted)[0]) is str and telling(known(filled)) > 4 else ()
        ):
            cases = {}
            for case in dict.fromkeys(text(v) for v, w in zip(column.values, wanted, strict=True) if w is not UNKNOWN):
                own = [w if text(v) == case else UNKNOWN for v, w in zip(column.values, wanted, strict=True)]
                flat = len(set(map(text, known(own)))) == 1 and len(known(own)) > 1
                cases[case] = constant(known(own)[0]) if flat else explainer.computed(name, own, skip=name)
                if cases[case] is None:
                    break
            else:
                return ["cases", column.expr, cases, ["unknown"]] if UNKNOWN not in column.values else None
        return None

    def _selectors(self, explainer: Explainer, name: str) -> list[Column]:
        own = [each for each in explainer.columns if len(each.expr) == 2 and each.expr[1] != name]
        stateful = [each for each in own if set(words(each.name)) & {"status", "state", "type", "kind", "visibility"}]
        return [each for each in stateful if 1 < len(set(map(text, known(each.values)))) <= 6][:3]

    def _link_rule(self, explainer: Explainer, name: str, wanted: list[Any]) -> Expr | None:
        link = self._type.links[name]
        itself: Expr = ["list", ["field", self._type.key[0]]] if link.many else ["field", self._type.key[0]]
        if link.type == self._name and gives(itself, self._scopes, wanted):
            return itself
        for other, own in self._type.links.items():
            named = affinity(last_part(name.partition("@")[0].removesuffix(".data")), last_part(other)) >= 0.4
            named = named or bool(stem(other) and stem(name).endswith(stem(other)))
            if other == name or own.type != link.type or not named:
                continue
            if own.by:
                key = ["field", other, self._model.types[link.type].key[0]]
                if "@" in name and gives(key, self._scopes, wanted):
                    return key
                continue
            values = known(wanted)
            spare = constant(next((each for each in values if is_empty(each)), ABSENT if name.count(".") else None))
            options: list[Expr] = [["field", other]] if own.many == link.many else []
            options += [
                ["apply", how, ["field", other]] for how in ("text", "number") if not own.many and not link.many
            ]
            options += [["apply", "sorted", ["field", other]]] if own.many and link.many else []
            options += [["or", ["field", other], spare]] if own.many == link.many else []
            options += [["unless-empty", ["field", other], ["apply", "first", ["field", other]], spare]] * own.many
            # Of two representations of one field, the one that a write did not show is out of date.
            early = [
                w if at < _first_write(self._recording) else UNKNOWN
                for (_, at, _), w in zip(self._examples, wanted, strict=True)
            ]
            for own_wanted in (wanted, early)[: 1 + (name.partition("@")[0] == other and len(known(early)) > 1)]:
                if rule := next((each for each in options if gives(each, self._scopes, own_wanted)), None):
                    return rule
        return None

    def _by_cases(self, explainer: Explainer, name: str, wanted: list[Any]) -> Expr | None:
        """A flag or a word that another field's word decides, as `is_closed` follows `state`."""
        if not 1 < len(set(map(text, known(wanted)))) <= 6 or not all(
            is_scalar(e) or type(e) is bool or (e is None and "@" in name) for e in known(wanted)
        ):
            return None
        for column in explainer.columns:
            pairs = [(text(v), w) for v, w in zip(column.values, wanted, strict=True) if UNKNOWN not in (v, w)]
            cases = dict(pairs)
            is_named = affinity(name, column.name) >= 0.4 or any(affinity(name, each[:20]) >= 0.7 for each in cases)
            if (
                len(column.expr) == 2
                and column.expr[1] != name
                and is_named
                and 1 < len(cases) <= len(pairs) / (2 if name.partition("@")[0] == column.name else 3)
            ) and all(text(cases[case]) == text(value) for case, value in pairs):
                return ["cases", column.expr, {case: constant(v) for case, v in cases.items()}, ["unknown"]]
        return None


def _any_of(fields: list[str]) -> Expr:
    return ["or", ["field", fields[0]], _any_of(fields[1:])] if len(fields) > 1 else ["field", fields[0]]


def _is_hypermedia(name: str) -> bool:
    """Such members are worked out for each answer, and never stored."""
    return "." in name and name.partition(".")[0] in ("_links", "links")


def _first_field(rule: Expr) -> Expr:
    fields = [part[:2] for part in parts_of(rule) if part[0] == "field"]
    return fields[-1] if fields else rule


def _first_write(recording: Recording) -> int:
    return recording.writes[0].at if recording.writes else len(recording.calls)


def _may_name(column: Column) -> bool:
    """Only what names a linked entity is likely to be copied from it."""
    return any(is_scalar(value) and not clocks.read(value) for value in column.values[:8])


def _sent_fields(model: Model, recording: Recording, facts: Facts, type_name: str) -> set[str]:
    """For each argument that a write stores as it is, the field whose name is closest."""
    fields, found = model.types[type_name].fields, set()
    for seen in recording.writes[:400]:
        for step in seen.steps:
            own_facts = facts.get(step.target, {}) if step.target and step.target[0] == type_name else {}
            later = {
                f: {text(v) for at, v in changes_in(own_facts[f], since=seen.at)} for f in fields if f in own_facts
            }
            for name, value in step.arguments.items() if own_facts else ():
                holders = [f for f, shown in later.items() if text(value) in shown]
                scores = {f: max(affinity(last_part(name), part) for part in (f, *f.split("."))) for f in holders}
                if step.kind != "create":
                    # A client that sends back the whole entity proves nothing by what it leaves as it was.
                    scores = {
                        f: s
                        for f, s in scores.items()
                        if text(facts.latest(step.target or ("", ""), f, seen.at - 1)) != text(value)
                        or len(step.arguments) < 12
                    }
                best = max(scores, key=lambda f: (scores[f], "@" not in f, "raw" in f), default=None)
                if (
                    best
                    and name[:1] != "{"
                    and (best not in ("key", "value") or scores[best] >= 0.7)
                    and (scores[best] >= 0.7 or telling([value]) >= 1)
                ):
                    found.add(best)
    return found


def _enough(entity_type: EntityType, name: str, value: Any) -> float:
    """How many entities must show a value before the others are taken to have it."""
    if clocks.read(value):
        return math.inf
    return (
        6
        if not is_empty(value) and (name in entity_type.links or (type(value) is int and value > 1))
        else 2
        if is_empty(value)
        else 3
    )


def find_constants(model: Model, facts: Facts, lifetimes: Lifetimes, timeline: Timeline) -> dict[tuple[str, str], Any]:
    """A field that every entity shows alike is taken to be so in those that do not show it."""
    assumed: dict[tuple[str, str], Any] = {}
    for type_name, entity_type in model.types.items():
        entities = facts.entities(type_name)
        if (
            ETAG in entity_type.fields
            and ETAG not in entity_type.derived
            and not any(f'"{ETAG}"' in text(rule) for rule in entity_type.derived.values())
        ):
            # A version tag means nothing but itself, so any will do until the first write.
            entity_type.derived[ETAG] = [
                "join",
                '"',
                ["apply", "md5", ["apply", "text", ["field", entity_type.key[-1]]]],
                '"',
            ]
        for name in entity_type.fields:
            if name in (*entity_type.derived, *entity_type.key) or name in entity_type.tallies:
                continue
            if name[:1] == "$" and not name.startswith(f"${BESIDE}."):
                continue
            histories = [facts[each][name] for each in entities if name in facts[each]]
            shown = [each for each in entities if name in facts[each]]
            old = shown if any(not lifetimes.get(each, [(0, False)])[0][1] for each in shown) else []
            first = histories[0][0][1] if histories else UNKNOWN
            alike = all(text(value) == text(first) for history in histories for _, value in history)
            if name.endswith("@0") and histories:
                entity_type.derived[name] = constant(first)
            rare = sum(history[-1][1] is not ABSENT for history in histories)
            if len(histories) >= 10 and 12 * rare <= len(histories) < len(entities):
                entity_type.derived[name] = ["absent"]
            is_parting = bool(histories) and all(
                (at, False) in lifetimes.get(each, ()) for each in entities for at, _ in facts[each].get(name, ())
            )
            if (
                alike
                and len(histories) < len(entities)
                and (
                    is_parting
                    or name in KIND_MEMBERS[1:]
                    or (len(old) >= _enough(entity_type, name, first) or (histories and first == {}))
                )
            ):
                entity_type.derived[name] = constant(first)
            elif name not in entity_type.derived:
                _fill_start(model, assumed, timeline, type_name, name)
    return assumed


def _fill_start(
    model: Model, assumed: dict[tuple[str, str], Any], timeline: Timeline, type_name: str, name: str
) -> None:
    """Where only writes made entities differ, those that no answer showed started as the others did."""
    rows = dict(timeline.at(START).items(type_name))
    held = [row[name] for row in rows.values() if name in row]
    if len(held) == len(rows) or not held or any(text(each) != text(held[0]) for each in held):
        return
    if len(held) >= 2 * _enough(model.types[type_name], name, held[0]):
        assumed[type_name, name] = held[0]


def is_circular(model: Model, type_name: str, name: str, rule: Expr) -> bool:
    """Whether working a rule out could come back to its own field, in this entity or a linked one."""
    waiting, met = [(type_name, rule)], set[tuple[str, str]]()
    while waiting:
        owner, expr = waiting.pop()
        for part in parts_of(expr):
            at, steps = (
                (part[1], part[2:3]) if part[0] == "children" else (owner, part[1:] if part[0] == "field" else [])
            )
            for step in steps:
                if (at, step) == (type_name, name):
                    return True
                if (at, step) not in met and step in model.types[at].derived:
                    met.add((at, step))
                    waiting.append((at, model.types[at].derived[step]))
                if link := model.types[at].links.get(step):
                    at = link.type
                    if link.by and (at, f"by {link.by}") not in met:
                        met.add((at, f"by {link.by}"))
                        waiting.append((at, ["field", link.by]))
    return False
