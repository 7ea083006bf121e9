"""The rules that the writes of one type share, and what becomes of arguments that set nothing."""

from __future__ import annotations

import itertools
import re
from collections import Counter, defaultdict
from typing import Any

from soundstage._draft.failures import contained
from soundstage._draft.history.keyless_documents import BESIDE
from soundstage._draft.recording.credentials import is_sign_in
from soundstage._draft.recording.operations import Recording
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.links import is_person
from soundstage._draft.writes.assignments import AssignmentFinder, closeness
from soundstage._draft.writes.defaults import fill_unseen, in_working_order
from soundstage._draft.writes.implicit_changes import is_change_stamp, is_version
from soundstage._draft.writes.programs import Plan
from soundstage._rules.expressions import GENERATORS, parts_of
from soundstage._rules.interpreter import claimed_by
from soundstage._rules.model import Effect, Guard, Link, Model
from soundstage._values import ABSENT, Expr, is_empty, kind_of, text
from soundstage._wire import clocks, conventions
from soundstage._wire.arguments import BODY, unclaimed
from soundstage._wire.words import ID_WORDS, folded, last_part, singular, split, words

_PLAIN_VERBS = {"create", "update", "edit", "patch", "put", "save", "modify", "write", "add", "new", "insert", "upsert"}


def renamed(expr: Any, names: dict[str, str]) -> Any:
    """An expression for other arguments."""
    if isinstance(expr, dict):
        return {key: renamed(each, names) for key, each in expr.items()}
    if not isinstance(expr, list) or expr[:1] == ["const"]:
        return expr
    if expr[:1] in (["arg"], ["sent"], ["blank"], ["misshapen"]) and isinstance(expr[1], str):
        return [expr[0], names.get(expr[1], expr[1]), *expr[2:]]
    if expr[:1] == ["dangling"]:
        return [*expr[:3], names.get(expr[3], expr[3])]
    return [renamed(each, names) for each in expr]


def envelope_of(plan: Plan) -> str:
    """What the names of the arguments that are stored start with, such as `issue.`."""
    main = plan.main
    takes = main.takes.items() if main else ()
    names = [name for name, fields in takes if name[:1] != "{" and not all(f[:8] == f"${BESIDE}." for f in fields)]
    sent = [name for seen in plan.calls[:5] for name, _ in unclaimed(seen.call.body, ())]
    heads = Counter(name[: name.rfind(".") + 1] for name in names or sent)
    return min(heads, key=lambda head: (head.count("."), -heads[head]), default="")


def share_rules(
    model: Model, recording: Recording, facts: Facts, addressed_by: dict[str, list[str]], plans: list[Plan]
) -> None:
    by_type: dict[str, list[Plan]] = defaultdict(list)
    for plan in plans:
        if plan.main and plan.main.kind != "delete" and not plan.main.among:
            by_type[plan.main.type].append(plan)
    style = _link_style(model, plans)
    schemaless = any(_stores_anything(plan) for plan in plans)
    for own in by_type.values():
        shared = [(plan, envelope_of(plan), dict(plan.main.takes)) for plan in own if plan.main]
        for plan in own:
            with contained(plan.op):
                _complete(model, recording, addressed_by, plan, shared, style, schemaless)
    _share_ways_to_name(plans)
    for plan in plans:
        with contained(plan.op):
            _fill_defaults(model, facts, plan, plans)
            _ignore_the_rest(model, plan)
            _keep_formats(facts, plan)
            _withhold_unexplained(plan)


def _withhold_unexplained(plan: Plan) -> None:
    """A write that sends a list of things, and that is seen to do nothing with any argument, did something unseen."""
    operation, sent = plan.op.operation, {name for seen in plan.calls for step in seen.steps for name in step.arguments}
    is_idle = all(
        each.kind == "update" and sent.isdisjoint(each.takes) and all(e[0] == "now" for e in each.sets.values())
        for each in plan.program.effects
    )
    lists = [name for seen in plan.calls for name, value in seen.call.body.items() if isinstance(value, list) and value]
    if is_idle and lists and len(operation.programs) == 1 and not operation.listing:
        operation.withheld = operation.withheld or "no-observation"


def _keep_formats(facts: Facts, plan: Plan) -> None:
    """A field whose every value has one format gives it to what is sent, though the examples all had it already."""
    for effect in plan.program.effects:
        for name, fields in effect.takes.items():
            for field in [each for each, expr in fields.items() if expr == ["arg", name]]:
                histories = (facts[each].get(field, ()) for each in facts.entities(effect.type)[:100])
                held = {value for history in histories for _, value in history if type(value) is str and value}
                moments = [clocks.read(each) for each in held]
                layouts = {moment[1] if moment else None for moment in moments}
                if len(held) < 4 or effect.stores_rest is not None:
                    continue
                if all(re.fullmatch(r"-?\d+\.\d\d", each) for each in held):
                    fields[field] = [
                        "unless-empty",
                        ["arg", name],
                        ["apply", "two-decimals", ["arg", name]],
                        ["arg", name],
                    ]
                elif len(layouts) == 1 and None not in layouts and not min(held).isdecimal():
                    fields[field] = ["clock", layouts.pop(), ["arg", name]]


def _share_ways_to_name(plans: list[Plan]) -> None:
    """An entity that one argument names by its id and another by its name may be named either way by both."""
    takes = (effect.takes for plan in plans for effect in plan.program.effects)
    finders = [part for each in takes for part in parts_of(each) if part[0] == "find"]
    for finder in finders:
        ways = (way for other in finders if other[1] == finder[1] for way in other[2]["by"])
        finder[2]["by"] = list(dict.fromkeys([*finder[2]["by"], *ways]))
    # A field that makes what it names on one write does so on the others.
    by_field: dict[tuple[str, str], list[Expr]] = defaultdict(list)
    for effect in (effect for plan in plans for effect in plan.program.effects):
        for field, expr in (item for fields in effect.takes.values() for item in fields.items()):
            by_field[effect.type, field] += [part for part in parts_of(expr) if part[0] == "find"][:1]
    for own in by_field.values():
        for finder, other in itertools.permutations(own[:8], 2):
            finder[2].update({"create": other[2]["create"]} if "create" in other[2].keys() - finder[2].keys() else {})


def _complete(
    model: Model,
    recording: Recording,
    addressed_by: dict[str, list[str]],
    plan: Plan,
    shared: list[tuple[Plan, str, Any]],
    style: tuple[str, str],
    schemaless: bool,
) -> None:
    effect, envelope = plan.main, envelope_of(plan)
    if effect is None:
        return
    entity_type = model.types[effect.type]
    sent = {name for seen in plan.calls for step in seen.steps for name in step.arguments}
    tried = {
        name
        for transition in plan.transitions
        for name in transition.scope.arguments
        if any(closeness(name, f) >= 0.9 for f in transition.after)
    }
    is_general = _is_general(plan)
    _share_assignments(model, plan, shared, effect, envelope, sent, tried, is_general)
    _assign_by_name(model, recording, addressed_by, shared, style, effect, envelope, sent, tried)
    _share_change_marks(plan, shared, effect)
    if effect.kind == "update" and recording.has_list_signs:
        _add_list_signs(effect, entity_type.fields)
    if schemaless and is_general:
        effect.stores_rest = envelope
    if effect.kind == "update" and plan.op.operation.method == "PUT" and is_general:
        _extend_replacing(plan, effect, shared)


def _share_change_marks(plan: Plan, shared: list[tuple[Plan, str, Any]], effect: Effect) -> None:
    """A version or a clock that one update moves, the others move too."""
    for other, _, _ in shared if effect.kind == "update" else ():
        for field, expr in other.main.sets.items() if other.main and other.main.kind == "update" else ():
            is_mark = (is_version(field) and expr[0] != "const") or (is_change_stamp(field) and expr[0] == "now")
            if (
                is_mark
                and expr != ["unknown"]
                and not any(
                    field in transition.after and field in (transition.before or ()) for transition in plan.transitions
                )
            ):
                effect.sets[field] = expr


def _assign_by_name(
    model: Model,
    recording: Recording,
    addressed_by: dict[str, list[str]],
    shared: list[tuple[Plan, str, Any]],
    style: tuple[str, str],
    effect: Effect,
    envelope: str,
    sent: set[str],
    tried: set[str],
) -> None:
    entity_type = model.types[effect.type]
    taken = {field for fields in effect.takes.values() for field in fields} | {
        f for f in entity_type.fields if is_version(f)
    }
    keys = [
        each
        for each in entity_type.key
        if effect.kind == "create" and each not in effect.sets and envelope + each in sent
    ]
    for field in keys + _writable(model, effect, shared):
        link = entity_type.links.get(field)
        name = envelope + (_link_argument(field, link, style) if link else field)
        if field not in taken and name not in effect.takes and (name not in tried or field in keys) and name in sent:
            effect.takes[name] = {field: _plain_assignment(model, recording, addressed_by, name, field, link)}


def _share_assignments(
    model: Model,
    plan: Plan,
    shared: list[tuple[Plan, str, Any]],
    effect: Effect,
    envelope: str,
    sent: set[str],
    tried: set[str],
    is_general: bool,
) -> None:
    for other, head, takes in sorted(shared, key=lambda each: each[0].main is None or each[0].main.kind != effect.kind):
        for name, fields in takes.items() if other is not plan and _is_general(other) else ():
            own = envelope + name.removeprefix(head)
            usable = {
                f: renamed(e, {name: own}) for f, e in fields.items() if _may_share(model, effect, name, f, e, other)
            }
            if (
                name.startswith(head)
                and usable
                and own not in effect.takes
                and own not in tried
                and (is_general or own in sent)
            ):
                effect.takes[own] = usable


def _add_list_signs(effect: Effect, kinds: dict[str, str]) -> None:
    """Where `tags+` adds to one list and `tags-` removes from it, they do so for every list."""
    for name, fields in list(effect.takes.items()):
        for field in [
            each for each, expr in fields.items() if kinds[each] in ("integer", "number") and expr == ["arg", name]
        ]:
            for sign, how in (("+", "add"), ("-", "subtract")):
                effect.takes[name + sign] = {field: [how, ["old", field], ["arg", name + sign]]}
        for field, expr in [
            each for each in fields.items() if kinds[each[0]] == "array" and each[1][0] in ("arg", "find")
        ]:
            for sign, how in (("+", "with"), ("-", "without")):
                effect.takes[name + sign] = {field: [how, ["old", field], renamed(expr, {name: name + sign})]}
            if effect.sets.get(field) == ["unknown"]:
                del effect.sets[field]


def _is_general(plan: Plan) -> bool:
    """A create or an update that takes any of the fields, unlike an action that takes one."""
    op, main = plan.op, plan.main
    if main is None or (main.kind == "update" and not plan.calls[0].call.body and not plan.calls[0].call.query):
        return False
    if main.among or list(plan.calls[0].call.body) == [BODY] != [op.operation.each]:
        return False
    nouns = {word for noun in (main.type, *op.nouns[:1]) for word in words(noun)}
    says_how = bool(op.verbs & _PLAIN_VERBS) or (op.operation.method == "PATCH" and op.is_on_list)
    is_plain = not op.verbs or (says_how and op.verbs <= _PLAIN_VERBS | nouns | {"record", "item", "document", "row"})
    is_about = not op.operation.variant or set(words(main.type)) >= op.verbs - _PLAIN_VERBS
    return (is_plain and is_about) or (main.kind == "create" and bool(main.takes))


def _may_share(model: Model, effect: Effect, name: str, field: str, expr: Expr, source: Plan) -> bool:
    entity_type = model.types[effect.type]
    if any(part[0] in ("of", "unknown") or (part[0] == "arg" and part[1] != name) for part in parts_of(expr)):
        return False
    is_alike = source.main is not None and source.main.kind == effect.kind
    return is_alike or (closeness(name, field) >= 0.7 and field not in entity_type.key and field[:1] != "$")


def _writable(model: Model, effect: Effect, shared: list[tuple[Plan, str, Any]]) -> list[str]:
    entity_type = model.types[effect.type]
    made = {
        f
        for plan, _, _ in shared
        for e in plan.program.effects[:1]
        for f, x in e.sets.items()
        if any(p[0] in (*GENERATORS, "next", "add") for p in parts_of(x)) or _is_owner(entity_type.links.get(f), x)
    }
    made |= {name for rules in entity_type.reactions.values() for name in rules}
    made |= {name for name in entity_type.fields if {"count", "counter", "total"} & set(words(name)[-1:])}
    nested = {name.rpartition(".")[0] for name in entity_type.fields}
    return [
        name
        for name in entity_type.fields
        if name not in (*entity_type.derived, *entity_type.key, *made, *nested)
        and "@" not in name
        and name[:1] not in ("$", "_", "")
    ]


def _is_owner(link: Link | None, expr: Expr) -> bool:
    """A link that the path, or who is signed in, decides."""
    is_caller = link is not None and is_person(link.type) and expr[0] == "const" and not is_empty(expr[1])
    return is_caller or (link is not None and expr[0] == "of" and len(expr) == 2)


def _link_style(model: Model, plans: list[Plan]) -> tuple[str, str]:
    """What this API adds to a link's name to make its argument's: for one, and for many."""
    found: dict[bool, Counter[str]] = {False: Counter(), True: Counter()}
    for plan in plans:
        links = model.types[plan.main.type].links if plan.main else {}
        for name, fields in plan.main.takes.items() if plan.main else ():
            for field in sorted(fields.keys() & links.keys()):
                stem = singular(field) if links[field].many else field
                if last_part(name).startswith(stem) and not {"id", "ids"} & set(split(field)[-1:]):
                    found[links[field].many][last_part(name)[len(stem) :]] += 1
    one, many = (found[each].most_common(1)[0][0] if found[each] else "" for each in (False, True))
    return one, many or (one + "s")


def _link_argument(field: str, link: Link, style: tuple[str, str]) -> str:
    if words(field)[-1:] and words(field)[-1] in ID_WORDS:
        return field
    return (field if style[1] == "s" else singular(field) + style[1]) if link.many else field + style[0]


def _plain_assignment(
    model: Model, recording: Recording, addressed_by: dict[str, list[str]], name: str, field: str, link: Link | None
) -> Expr:
    if link is None:
        return ["arg", name]
    how = AssignmentFinder.lookup(link, [link.by or model.types[link.type].key[0], *addressed_by[link.type]])
    return ["find", link.type, how | ({"field": field, "many": link.many} if recording.relinks else {}), ["arg", name]]


def _stores_anything(plan: Plan) -> bool:
    """An application with no schema gives a new entity a key and clocks, and hardly anything else that was not sent."""
    main = plan.main
    if main is None or main.kind != "create" or len(main.takes) < 3:
        return False
    given = [e for e in main.sets.values() if e[0] != "of" and not any(p[0] in GENERATORS for p in parts_of(e))]
    absent = given.count(["absent"])
    return absent == len(main.sets) - 1 > 1 or (absent > 5 and absent >= len(given) - 1)


def _extend_replacing(plan: Plan, effect: Effect, shared: list[tuple[Plan, str, Any]]) -> None:
    """A PUT that was seen to clear one field that it was not sent clears them all."""
    taken = {field for fields in effect.takes.values() for field in fields}
    makers = [plan.main for plan, _, _ in shared if plan.main and plan.main.kind == "create"]
    cleared = [expr for field, expr in effect.sets.items() if field in taken and expr[0] in ("const", "absent")]
    for transition in plan.transitions:
        sent = {
            field for name, fields in effect.takes.items() if name in transition.scope.arguments for field in fields
        }
        kept = [
            f
            for f in taken - sent
            if type(transition.after.get(f)) is str
            and transition.after[f]
            and transition.after[f] == (transition.before or {}).get(f)
        ]
        cleared = [] if len(kept) > len(cleared) else cleared
    for field in sorted(taken - effect.sets.keys()) if cleared else ():
        default = next(
            (each.sets[field] for each in makers if each.sets.get(field, ["?"])[0] in ("const", "absent")), None
        )
        effect.sets[field] = default or (["absent"] if ["absent"] in cleared else ["unknown"])
    if cleared and effect.stores_rest is not None:
        effect.sets["$rest"] = ["const", {}]


def _fill_defaults(model: Model, facts: Facts, plan: Plan, plans: list[Plan]) -> None:
    def siblings(type_name: str) -> list[dict[str, Expr]]:
        return [p.main.sets for p in plans if p.main and p.main.kind == "create" and p.main.type == type_name]

    for effect in plan.program.effects:
        if effect.kind == "create":
            transitions = plan.transitions if effect is plan.main else []
            free = {
                f
                for t in transitions
                for f in t.after
                if not any(f in fs and a in t.scope.arguments for a, fs in effect.takes.items())
            }
            fill_unseen(model, facts, effect.type, effect.sets, siblings(effect.type), free)
            reactive = {name for rules in model.types[effect.type].reactions.values() for name in rules}
            effect.sets = in_working_order({name: expr for name, expr in effect.sets.items() if name not in reactive})
            # Where what is not sent is left out, so is a field that every example happened to send.
            omits = effect.stores_rest is not None or list(effect.sets.values()).count(["absent"]) > 2
            always = {
                f
                for name, fs in effect.takes.items()
                for f in fs
                if all(name in t.scope.arguments for t in transitions)
            }
            for field in [
                f for fs in effect.takes.values() for f in fs if f not in (*effect.sets, *reactive) and omits
            ]:
                if effect.stores_rest is not None or field not in always:
                    effect.sets[field] = ["absent"]
        for part in parts_of({"takes": effect.takes, "sets": effect.sets}):
            fields = part[2] if part[0] == "make" else part[2].get("create") if part[0] == "find" else None
            if fields is not None:
                fill_unseen(model, facts, part[1], fields, siblings(part[1]), set())


def _ignore_the_rest(model: Model, plan: Plan) -> None:
    operation, main = plan.op.operation, plan.main
    claimed = claimed_by(operation)
    fields = model.types[main.type].fields if main else {}
    for step in (step for seen in plan.calls for step in seen.steps):
        for name, value in unclaimed(step.tree, claimed):
            field = max(fields, key=lambda each: closeness(name, each), default="")
            is_stamp = clocks.read(value) is not None or any(
                word in ("rev", "version", "id") for word in words(last_part(name))
            )
            if (
                main
                and main.kind != "delete"
                and closeness(name, field or "?") >= 0.9
                and not is_stamp
                and _is_lost(plan, name, field)
            ):
                is_alike = kind_of(value) == fields[field] and field not in model.types[main.type].links
                is_unseen = not any(field in t.after for t in plan.transitions if name in t.scope.arguments)
                main.takes[name] = {field: ["arg", name] if is_alike and is_unseen else ["unknown"]}
            elif folded(last_part(name)) in conventions.MASK:
                operation.ignores[name] = None
                operation.guards.append(Guard("mask", name, ["masks", name, envelope_of(plan)]))
                claimed.add(name)
            elif (
                _is_option(name, value)
                and not is_sign_in(" ".join(plan.op.literals))
                and operation.ignores.get(name, []) is not None
            ):
                values = operation.ignores.setdefault(name, []) or []
                operation.ignores[name] = [*values, text(value)] if text(value) not in values else values
            else:
                operation.ignores[name] = None


def _is_lost(plan: Plan, name: str, field: str) -> bool:
    """Whether the field may have taken the argument's value, in a way that was not worked out."""
    main = plan.main
    is_set = main is not None and (
        (field in main.sets and main.kind == "update") or any(field in each for each in main.takes.values())
    )
    own = [transition for transition in plan.transitions if name in transition.scope.arguments]
    is_kept = bool(own) and all(field in t.after and t.before and not t.has_changed(field) for t in own)
    return not is_set and not is_kept and not any(t.after.get(field) is ABSENT for t in own)


def _is_option(name: str, value: Any) -> bool:
    """A flag or a word, whose other values may well have an effect."""
    is_word = type(value) is bool or (type(value) is str and value.isalpha() and value.islower() and len(value) < 12)
    own = set(words(last_part(name)))
    return (
        is_word
        and folded(last_part(name)) not in conventions.NOISE
        and not own & {"password", "name", "secret", "key", "value", "note"}
    )
