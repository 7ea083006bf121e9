"""The fields that each argument of a write sets."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from soundstage._draft.recording.operations import RecordedOperation, Recording
from soundstage._draft.schema.findings import Schema
from soundstage._draft.schema.links import ValueIndex, noun_affinity
from soundstage._draft.synthesis.candidates import argument_columns
from soundstage._draft.synthesis.search import Explainer, constant, constant_of, gives, known, telling
from soundstage._draft.writes.transitions import Transition, scopes_of, wanted_of
from soundstage._rules.expressions import RELINKS, evaluate, named_in, parts_of
from soundstage._rules.model import Link, Model
from soundstage._rules.scope import Scope
from soundstage._runtime.refusals import RefusalError
from soundstage._values import ABSENT, UNKNOWN, Expr, is_empty, is_scalar, listed, same, text
from soundstage._wire.words import affinity, last_part, split, words

Assignments = dict[str, dict[str, Expr]]
# Gives the fields of entities that a write makes because an argument names them.
Maker = Callable[[str, str, Sequence[Transition]], dict[str, Expr] | None]
_ADDING = {"add", "attach", "assign", "append", "link", "push"}


def closeness(argument: str, field: str) -> float:
    """How well an argument's name fits a field's."""
    parts = [part for part in argument.split(".") if not part.isdigit()]
    parts = parts or [argument]
    own = field.partition("@")[0].lstrip("$")
    spellings = (parts[-1], ".".join(parts[-2:]))
    direct = max(affinity(each, own) for each in spellings)
    return max(direct, 0.9 * max(affinity(each, part) for each in spellings for part in own.split(".")))


class AssignmentFinder:
    def __init__(
        self,
        model: Model,
        recording: Recording,
        schema: Schema,
        values: ValueIndex,
        op: RecordedOperation,
        transitions: Sequence[Transition],
        maker: Maker,
    ) -> None:
        self._model, self._recording, self._schema = model, recording, schema
        self._values, self._op, self._transitions, self._maker = values, op, transitions, maker
        self._type = model.types[transitions[0].entity[0]]

    def find(self, skipped: set[str], *, is_main: bool) -> Assignments:
        takes: Assignments = {}
        names = dict.fromkeys(
            name for transition in self._transitions for name in transition.scope.arguments if name not in skipped
        )
        for name in sorted(names, key=lambda each: each.count(".")):
            above = [other for other in takes if name.startswith(other + ".")]
            if name[:1] == "@" or any(
                self._is_several(other) or takes[other].keys() & self._type.links.keys() for other in above
            ):
                continue
            own = [transition for transition in self._transitions if name in transition.scope.arguments]
            explainer = Explainer(scopes_of(own), argument_columns(scopes_of(own), [name]), 0)
            fields = [f for f in self._fields() if not any(f in takes[other] for other in above)]
            found = {f: expr for f in fields if (expr := self._assignment(explainer, name, f, own, is_main))}
            best = max((closeness(name, f) for f in found), default=0)
            found = {
                f: e for f, e in found.items() if closeness(name, f) >= min(best, 0.7) or self._is_sure(name, f, own)
            }
            if found and (best >= 0.4 or len(found) == 1 or telling([t.scope.arguments[name] for t in own]) >= 1):
                takes[name] = found
        return _without_rivals(takes)

    def _fields(self) -> list[str]:
        rules = self._type.derived
        return [
            f
            for f in self._type.fields
            if f not in rules or (rules[f][0] in ("children", "or") and f in self._type.inverses)
        ]

    def _is_several(self, name: str) -> bool:
        values = [transition.scope.arguments.get(name) for transition in self._transitions]
        is_link = any(type(each) is dict and each.keys() <= RELINKS.keys() for each in values) or any(
            is_scalar(each) for value in values if isinstance(value, list) for each in value
        )
        return is_link or any(isinstance(each, list) and len(each) > 1 for each in values)

    def _is_sure(self, name: str, field: str, transitions: Sequence[Transition]) -> bool:
        """For a second field that one argument sets: the values must leave no doubt."""
        return telling(known(wanted_of(transitions, field))) >= 1 and type(transitions[0].scope.arguments[name]) is str

    def _assignment(
        self, explainer: Explainer, name: str, field: str, transitions: Sequence[Transition], is_main: bool
    ) -> Expr | None:
        wanted, named = wanted_of(transitions, field), closeness(name, field)
        is_new = transitions[0].before is None
        changed = any(t.has_changed(field) and not (is_new and is_empty(t.after[field])) for t in transitions)
        if (
            not is_new
            and {"version", "rev", "etag", "revision"} & set(words(field))
            and changed
            and not all(same(t.scope.arguments[name], w) for t, w in zip(transitions, wanted, strict=True))
        ):
            return None  # The version that a client sends is the one that it has, and not the next.
        if not known(wanted) or not (changed or (named >= 0.7 and is_main)):
            return None
        link = self._type.links.get(field)
        if (
            link
            and not is_new
            and all(text(t.scope.arguments[name]) == t.entity[1] for t in transitions)
            and named < 0.7
        ):
            return None  # Its own key, sent again.
        is_object = any(isinstance(each, dict) for t in transitions for each in listed(t.scope.arguments[name]))
        if link and is_object and _has_member_for(field, transitions[0].scope.arguments[name]):
            return None
        expr = (
            self._link_assignment(name, field, link, transitions) if link and (named >= 0.4 or not is_object) else None
        )
        expr = expr or self._plain_assignment(explainer, name, field, transitions, named)
        if expr is None or named >= 0.7:
            return expr
        return self._unless_by_chance(name, field, transitions, wanted, named, expr)

    def _unless_by_chance(
        self, name: str, field: str, transitions: Sequence[Transition], wanted: list[Any], named: float, expr: Expr
    ) -> Expr | None:
        is_new, link = transitions[0].before is None, self._type.links.get(field)
        others = [t for t in self._transitions if name not in t.scope.arguments and field in t.after]
        if is_new and any(same(t.after[field], each) for t in others for each in wanted):
            return None
        evidence = telling([t.scope.arguments[name] for t in transitions if field in t.after]) + named
        return (
            expr
            if evidence + 0.6 * (not is_new or bool(others)) >= (0.7 if link else 0.8)
            and field not in self._type.key[is_new:]
            else None
        )

    def _plain_assignment(
        self, explainer: Explainer, name: str, field: str, transitions: Sequence[Transition], named: float
    ) -> Expr | None:
        wanted, argument, old = wanted_of(transitions, field), ["arg", name], ["old", field]
        scopes, sent = explainer.scopes, [transition.scope.arguments[name] for transition in transitions]
        if gives(argument, scopes, wanted) and not self._adds(name):
            return argument
        if rule := _from_old_value(field, transitions, named, wanted, argument, old, scopes, sent):
            return rule
        expr = explainer.computed(field, wanted) or _extended(name, field, transitions)
        expr = expr or (explainer.structured(field, wanted, True) if isinstance(sent[0], list) else None)
        expr = expr or (explainer.unless_empty(field, wanted) if any(map(is_empty, sent)) else None)
        if expr and _holds_other_argument(expr, name, transitions):
            return None
        if expr and any(part[0] == "arg" for part in parts_of(expr)):
            is_faint = expr[:2] in (["apply", "filled"], ["apply", "length"], ["apply", "bytes"], ["apply", "not"])
            return None if is_faint and named < 0.4 and telling(known(wanted)) < 1.5 else expr
        return self._by_name_alone(field, transitions, named, wanted, argument, sent)

    def _by_name_alone(
        self,
        field: str,
        transitions: Sequence[Transition],
        named: float,
        wanted: list[Any],
        argument: Expr,
        sent: list[Any],
    ) -> Expr | None:
        """For an argument that is named as the field is, though no rule gives every example."""
        matched = [same(a, w) for a, w in zip(sent, wanted, strict=True) if w is not UNKNOWN]
        if named >= 0.9 and 2 * sum(matched) > len(matched):
            return argument
        if named >= 0.9 and set(text(known(wanted)[0])) == {"*"} and constant_of(wanted):
            return ["unless-empty", argument, constant(known(wanted)[0]), argument]
        cases = {text(a): w for a, w in zip(sent, wanted, strict=True) if w is not UNKNOWN}
        is_table = all(same(cases[text(a)], w) for a, w in zip(sent, wanted, strict=True) if w is not UNKNOWN)
        is_word = all(len(case) < 16 and " " not in case for case in cases) and all(
            len(text(w)) < 20 for w in cases.values()
        )
        is_moved = any(t.has_changed(field) for t in transitions) and field not in self._type.key
        if (
            named >= 0.9
            and is_moved
            and is_table
            and is_word
            and not any(isinstance(each, dict | list) for each in sent)
        ):
            return ["cases", argument, {case: constant(value) for case, value in cases.items()}, ["unknown"]]
        return None

    def _adds(self, name: str) -> bool:
        is_said = bool(_ADDING & {*split(name), *self._op.verbs}) and not self._op.creates
        return is_said or "+" in (last_part(name)[:1], last_part(name)[-1:])

    def _link_assignment(self, name: str, field: str, link: Link, transitions: Sequence[Transition]) -> Expr | None:
        wanted = wanted_of(transitions, field)
        for found in self._finders(name, field, link, transitions):
            if not link.many:
                options = [found, ["apply", "first", found]]
            else:
                whole = (
                    found
                    if self._recording.relinks or isinstance(transitions[0].scope.arguments[name], list)
                    else ["apply", "as-list", found]
                )
                adding, removing = ["with", ["old", field], found], ["without", ["old", field], found]
                is_sub = self._op.operation.method == "POST" and any(
                    affinity(n, field) >= 0.7 for n in self._op.nouns[:1]
                )
                adds = self._adds(name) or (is_sub and not self._op.creates)
                options = [adding, whole, removing] if adds else [whole, adding, removing]
                options = [whole] if transitions[0].before is None else options
                if (
                    adds
                    and all(field not in (t.before or {field: 1}) for t in transitions)
                    and _is_within(found, transitions, wanted)
                ):
                    return adding
            for slack in (0, 4):
                if expr := next((each for each in options if _gives_set(each, transitions, wanted, slack)), None):
                    return expr
        return None

    def _finders(self, name: str, field: str, link: Link, transitions: Sequence[Transition]) -> Iterator[Expr]:
        holders, sent = (
            self._values.holders[link.type],
            [transition.scope.arguments[name] for transition in transitions],
        )
        elements = [each for value in sent for each in named_in(value)]
        by, left = list[str](), elements
        for naming in self._values.naming[link.type]:
            rest = [e for e in left if text(e.get(naming) if isinstance(e, dict) else e) not in holders[naming]]
            by, left = [*by, naming] if len(rest) < len(left) else by, rest
        # An element may hold the key under another name, as {"value": "…"}.
        keys = holders[self._model.types[link.type].key[0]]
        member = next((n for e in left[:1] if isinstance(e, dict) for n, v in e.items() if text(v) in keys), None)
        if member is not None:
            by = [*by, self._model.types[link.type].key[0]]
        if (
            by
            and closeness(name, field) < 0.4
            and by[0] not in self._model.types[link.type].key
            and noun_affinity(self._schema, last_part(name), link.type) < 0.4
        ):
            return
        if by or (closeness(name, field) >= 0.4 and all(each in (0, "0", "") for each in elements)):
            empties = [
                t.after[field]
                for t, v in zip(transitions, sent, strict=True)
                if field in t.after and not listed(v or None)
            ]
            key = self._model.types[link.type].key[:1]
            by = list(dict.fromkeys([*by, *key])) if len(key) == len(self._model.types[link.type].key) else by or key
            how = self.lookup(link, by, constant(empties[0]) if empties else None)
            how |= {"member": member} if member is not None else {}
            how |= {"field": field, "many": link.many} if self._recording.relinks else {}
            if (made := self._maker(link.type, name, transitions)) is not None:
                how["create"] = made
            yield ["find", link.type, how, ["arg", name]]

    @staticmethod
    def lookup(link: Link, by: list[str], none: Expr | None = None) -> dict[str, Any]:
        empty = none or (["const", []] if link.many else link.cleared or ["const", None])
        return {"by": by, "none": empty} | ({"holds": link.by} if link.by else {})


def _gives_set(expr: Expr, transitions: Sequence[Transition], wanted: Sequence[Any], slack: int = 0) -> bool:
    """As `gives`, with lists in any order or spelling. One transition in `slack` may fail."""
    results = []
    for transition, value in zip(transitions, wanted, strict=True):
        try:
            got = UNKNOWN if value is UNKNOWN else evaluate(transition.scope, expr)
        except RefusalError:
            results.append(False)
            continue
        if got is not UNKNOWN:
            as_sets = isinstance(got, list) and (isinstance(value, list) or value in (None, ABSENT))
            results.append(sorted(map(text, got)) == sorted(map(text, listed(value))) if as_sets else same(got, value))
    return bool(results) and results.count(False) <= (len(results) // slack if slack else 0)


def _is_within(expr: Expr, transitions: Sequence[Transition], wanted: Sequence[Any]) -> bool:
    try:
        pairs = [
            (listed(evaluate(t.scope, expr)), w) for t, w in zip(transitions, wanted, strict=True) if w is not UNKNOWN
        ]
    except RefusalError:
        return False
    return all(each in listed(whole) for part, whole in pairs for each in part)


def _without_rivals(takes: Assignments) -> Assignments:
    """A field goes to the argument that is named for it, and the later of two sets it last."""
    named = {field for name, fields in takes.items() for field in fields if closeness(name, field) >= 0.85}
    kept = {
        name: {
            f: e
            for f, e in fields.items()
            if f not in named or closeness(name, f) >= 0.7 or (e[0] not in ("arg", "join") and len(fields) > 1)
        }
        for name, fields in takes.items()
    }
    order = sorted(kept, key=lambda name: sum(closeness(name, f) for f in kept[name]) / max(len(kept[name]), 1))
    return {name: kept[name] for name in order if kept[name]}


def _extended(name: str, field: str, transitions: Sequence[Transition]) -> Expr | None:
    """The list that was sent, and more that the application adds."""
    pairs = [(t.scope.arguments[name], t.after.get(field, UNKNOWN)) for t in transitions]
    if not all(
        type(a) is list and (b is UNKNOWN or (type(b) is list and all(each in b for each in a))) for a, b in pairs
    ):
        return None
    extras = [b if b is UNKNOWN else [each for each in b if each not in a] for a, b in pairs]
    scopes = scopes_of(transitions)
    extra = (
        Explainer(scopes, argument_columns(scopes), 0.7).explain(field, extras)
        if transitions[0].before is None
        else None
    )
    return ["with", ["arg", name], extra] if extra else None


def _has_member_for(field: str, sent: Any) -> bool:
    """Whether an object holds the link among other things, and is not itself the link."""
    if not isinstance(sent, dict) or len(sent) < 2:
        return False
    return (field in sent and len(words(field)) > 1) or not {"attributes", "relationships"}.isdisjoint(sent)


def _holds_other_argument(expr: Expr, name: str, transitions: Sequence[Transition]) -> bool:
    """Whether a template's fixed text is only what something else happened to be."""
    fixed = [each for part in parts_of(expr) if part[0] == "join" for each in part[1:] if isinstance(each, str)]
    others = {v for n, v in transitions[0].scope.arguments.items() if n != name and type(v) is str and len(v) > 2}
    return any(other in words_of for other in others for words_of in map(str.split, fixed))


def _from_old_value(
    field: str,
    transitions: Sequence[Transition],
    named: float,
    wanted: list[Any],
    argument: Expr,
    old: Expr,
    scopes: Sequence[Scope],
    sent: list[Any],
) -> Expr | None:
    """The argument is added to what the field held, taken from it, or merged into it."""
    options: list[Expr] = []
    if transitions[0].before is not None:
        if any(t.has_changed(field) for t in transitions) and any(
            isinstance(each, list) for each in (*wanted, *(t.scope.old.get(field) for t in transitions if t.scope.old))
        ):
            members = [
                m for each in known(wanted) + sent for e in listed(each)[:1] if isinstance(e, dict) for m in list(e)[:1]
            ]
            options += [
                [how, old, argument, *by]
                for by in (members[:1] * (members[:1] in (["key"], ["name"], ["id"])), [], members[:1])
                for how in ("with", "without")
            ]
        options += [[how, old, argument] for how in ("merge", "patch") if isinstance(sent[0], dict)]
        options += [[how, old, argument] for how in ("add", "subtract") if type(sent[0]) in (int, float) and named]
    for option in options:
        if _gives_set(option, transitions, wanted):
            return (
                ["apply", "sorted", option]
                if not gives(option, scopes, wanted) and gives(["apply", "sorted", option], scopes, wanted)
                else option
            )
    return None
