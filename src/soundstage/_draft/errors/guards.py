"""Each recorded error's cause, and its words with this call's values in them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec

from soundstage._draft.errors import causes
from soundstage._draft.failures import contained
from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.history.timeline import Timeline
from soundstage._draft.recording.operations import RecordedCall, RecordedOperation, Recording
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.links import ValueIndex
from soundstage._draft.synthesis.candidates import Column, argument_columns, found_columns
from soundstage._draft.synthesis.search import Explainer, constant, gives
from soundstage._rules import locating
from soundstage._rules.criteria import criteria_of
from soundstage._rules.expressions import evaluate, parts_of
from soundstage._rules.interpreter import claimed_by
from soundstage._rules.listing import matches
from soundstage._rules.model import Answer, Guard, Locate, Model
from soundstage._rules.paging import page_of
from soundstage._rules.scope import Scope
from soundstage._runtime.refusals import RefusalError
from soundstage._values import ABSENT, UNKNOWN, Expr, leaves, text
from soundstage._wire.words import last_part, words

# These say something about the caller or the server, and nothing about the call.
_NOT_THE_CALLS = (401, 407, 408, 429, 502, 503, 504)
_SAYINGS = {
    "required": "required missing blank empty provide must specify supply mandatory null",
    "blank": "required blank empty missing",
    "duplicate": "already exist taken duplicate unique conflict use used 409",
    "reference": "found exist unknown invalid relation foreign 404",
    "stale": "conflict collision precondition modified stale version 409 412",
    "form": "invalid valid format type must expected parse cast",
    "choice": "invalid choice one allowed enum valid included unknown unsupported",
    "range": "range greater less least most maximum minimum between positive exceed",
    "length": "long short length character",
    "page": "page",
    "referenced": "referenced use used constraint foreign depend still contain empty ha 409",
    "unlinked": "found no 404",
    "field": "field property column attribute element unknown invalid found",
    "hidden": "found no 404 410",
    "state": "already state cannot only 404 410",
}
_TAKEN = re.compile(r"already (exists|taken|been taken|in use)|duplicate|unique constraint", re.I)
_OF_ANY_ERROR = {"type", "title", "name", "status", "code", "message", "description", "detail", "data", "id"}
Failure = tuple[RecordedCall, Scope]


def find_guards(
    model: Model, recording: Recording, facts: Facts, lifetimes: Lifetimes, timeline: Timeline, values: ValueIndex
) -> None:
    for op in recording.ops:
        failed = [seen for seen in op.calls if not seen.ok and seen.status not in _NOT_THE_CALLS]
        if failed:
            with contained(op):
                _find_for(
                    causes.OperationContext(model, facts, lifetimes, len(recording.calls), values, op),
                    timeline,
                    failed[:60],
                )


def _find_for(context: causes.OperationContext, timeline: Timeline, failed: list[RecordedCall]) -> None:
    op = context.op
    missing: dict[str, list[Failure]] = defaultdict(list)
    explained: dict[str, tuple[Guard, list[Failure]]] = {}
    passed = [_located(op, timeline, seen)[0] for seen in op.examples[:80]]
    unexplained: dict[str, Guard] = {}
    for seen in failed:
        scope, lost = _located(op, timeline, seen)
        if lost is not None and locating.named_by(scope, lost):
            # To be told that it exists is no way of being told that it does not.
            missing[lost.name] += [] if _says_taken(seen) else [(seen, scope)]
        elif guard := _cause(context, seen, scope, passed):
            explained.setdefault(text(guard.when), (guard, []))[1].append((seen, scope))
        elif op.writes and (guard := causes.repetition(seen, scope)):
            unexplained.setdefault(text(guard.when), guard)
    for locate in op.operation.locate:
        if own := missing.get(locate.name):
            # The commonest wording wins: an id that is malformed is often rejected in other words.
            usual = max({seen.status for seen, _ in own}, key=lambda status: (status == 404, status))
            locate.missing = answer_of([each for each in own if each[0].status == usual])
    for guard, own in explained.values():
        if guard.kind == "stale" and guard.subject not in claimed_by(op.operation):
            op.operation.ignores[guard.subject] = None
        is_hiding = guard.kind == "state" and own[0][0].status in (404, 410)
        op.operation.guards.append(
            Guard("hidden" if is_hiding else guard.kind, guard.subject, guard.when, answer_of(own, guard))
        )
    op.operation.guards += unexplained.values()


def drop_contradicted(recording: Recording, timeline: Timeline) -> None:
    """A guard that was only feared goes if it would have stopped a call that succeeded."""
    for op in recording.ops:
        with contained(f"the guards of {op.operation.name}"):
            # A success with another status, as when a create finds its entity there already, is not the program's.
            statuses = {program.answer.status for program in op.operation.programs}
            usual = [seen for seen in op.examples if seen.status in statuses] if op.operation.guards else []
            passed = [_located(op, timeline, seen)[0] for seen in usual[:40]]
            op.operation.guards = [g for g in op.operation.guards if not any(holds(scope, g) for scope in passed)]


def _located(op: RecordedOperation, timeline: Timeline, seen: RecordedCall) -> tuple[Scope, Locate | None]:
    """The call as it stood before it ran, and the first entity that it names in vain."""
    scope = Scope(timeline.before(seen), seen.steps[0].arguments, path=seen.path, query=seen.query, now=seen.now)
    for locate in op.operation.locate:
        if found := locating.find(scope, locate):
            scope.found[locate.name] = found[0]
        elif not locate.optional and not locate.every:
            return scope, locate
    if (listing := op.operation.listing) and not op.writes:
        try:
            lenient = msgspec.structs.replace(scope, fill_gaps=True)
            criteria = criteria_of(lenient, listing)
            scope.page = page_of(listing, criteria.paging, matches(lenient, listing, criteria))
        except RefusalError:  # The paging that failed may be just what is not understood.
            scope.page = None
    return scope, None


def holds(scope: Scope, guard: Guard, *, perhaps: bool = False) -> bool:
    try:
        return evaluate(scope, guard.when) in ((True, UNKNOWN) if perhaps else (True,))
    except RefusalError:
        return False


def _cause(context: causes.OperationContext, seen: RecordedCall, scope: Scope, passed: list[Scope]) -> Guard | None:
    spelled = " ".join(f"{' '.join(map(str, path))} {text(value)}" for path, value in leaves(seen.body))[:3000]
    said = {*words(spelled), str(seen.status)}
    says_taken = _says_taken(seen)
    best: tuple[float, Guard] | None = None
    for place, guard in enumerate(causes.candidates(context, seen, scope)):
        subject = set(words(last_part(guard.subject))) - {"id"}
        value = text(scope.arguments.get(guard.subject, UNKNOWN))
        # The entity that has the value may be one that no answer showed.
        is_told = guard.kind == "duplicate" and says_taken and len(value) > 2 and value in spelled
        is_met = is_told or holds(scope, guard, perhaps=guard.kind == "reference")
        if not is_met or any(holds(each, guard) for each in passed):
            continue
        if guard.kind == "required" and not subject & said and (says_taken or _blames_what_was_sent(scope, spelled)):
            continue
        score = 2 * (len(subject & said) / len(subject) if subject else 0) + 2 * (len(value) > 2 and value in spelled)
        sayings = set(words(_SAYINGS[guard.kind]))
        score += 1.5 * bool(said & sayings) - place / 1000
        score += {
            "field": 1,
            "blank": 1.5,
            "reference": 1.2,
            "stale": 1.2,
            "duplicate": 0.8,
            "required": 0.3,
            "state": -0.5,
            "choice": -0.3,
            "length": -1,
        }.get(guard.kind, 0)
        if (guard.kind in ("choice", "length", "form") and score < 1.1) or (
            guard.kind == "choice" and not _is_enumerated(context, guard)
        ):
            continue
        if guard.kind in ("range", "length") and says_taken:
            continue
        if guard.kind == "state" and seen.status < 400 and not (subject | sayings) & set(words(spelled)):
            continue
        if guard.kind == "choice" and not context.op.writes and not subject & said and value not in spelled:
            continue
        score += 5 * (guard.subject[:1] == "@" and seen.status in (412, 428))
        score += 2 * (guard.kind == "state" and guard.subject.split()[-1].lower() in said)
        if score > -0.1 and (best is None or score > best[0]):
            best = score, guard
    if best and best[1].kind == "duplicate":
        holds(scope, best[1])  # Finds the other entity again, for the answer to name.
    return best[1] if best else None


def _blames_what_was_sent(scope: Scope, spelled: str) -> bool:
    quoted = set(re.findall(r"[\w.@-]+", spelled))
    names = (last_part(name) for name in scope.arguments if name[:1] != "{" and last_part(name) not in _OF_ANY_ERROR)
    values = (value for value in scope.arguments.values() if type(value) is str and len(value) > 5)
    return not quoted.isdisjoint([*names, *values])


def _says_taken(seen: RecordedCall) -> bool:
    return _TAKEN.search(text(seen.body)[:1000]) is not None


def _is_enumerated(context: causes.OperationContext, guard: Guard) -> bool:
    for name, effect, field, _ in context.stored():
        if name == guard.subject:
            return 2 * len(set(map(text, context.held(effect.type, field)))) <= len(context.facts.entities(effect.type))
    return not context.op.writes


def answer_of(failures: Sequence[Failure], guard: Guard | None = None) -> Answer:
    subjects = {guard.subject, f"{guard.subject}.0"} if guard and guard.kind != "field" else set()
    calls, scopes = [seen for seen, _ in failures], [scope for _, scope in failures]
    locating_names = {n for each in calls[0].op.operation.locate for by in each.by for n in by.values()}
    names = [name for name in scopes[0].arguments if name in subjects or name in locating_names]
    columns = argument_columns(scopes, names) + [each for each in found_columns(scopes) if _is_nameable(each)]
    columns += argument_columns(
        scopes, [n for n, v in scopes[0].arguments.items() if n not in names and len(text(v)) > 5], 1.2
    )
    for name in [n for n, v in scopes[0].arguments.items() if isinstance(v, dict) and calls[0].call.style == "graphql"]:
        quoted: Expr = ["apply", "inspect", ["arg", name]]
        columns.append(Column(quoted, name, [evaluate(scope, quoted) for scope in scopes]))
    columns.append(Column(["path"], "path", [scope.path for scope in scopes], 0.5))
    for stray in [part for part in parts_of(guard.when) if part[0] == "stray"] if guard else ():
        columns = [
            Column(stray, "", [evaluate(scope, stray) for scope in scopes]),
            *(each for each in columns if each.expr != ["arg", stray[1]]),
        ]
    bodies = [seen.body for seen in calls]
    body = _worded(Explainer(scopes, columns, 0.7), "", bodies, _quoted_keys(scopes[0], bodies[0]))
    headers = {"content-type": constant(calls[0].headers["content-type"])} if "content-type" in calls[0].headers else {}
    return Answer(calls[0].status, body, headers)


def _is_nameable(column: Column) -> bool:
    return bool({"id", "name", "title", "key", "slug", "updated", "rev", "version"} & set(words(column.name)))


def _quoted_keys(scope: Scope, body: Any) -> dict[int, Expr]:
    """The numbers that an error gives as ids, and that are keys of the call's entities. One example shows that."""
    ids = {value for path, value in leaves(body) if path and words(str(path[-1]))[-1:] == ("id",)}
    keys = {evaluate(scope, ["of", name]): name for name in scope.found}
    return {key: ["of", name] for key, name in keys.items() if type(key) is int and key in ids}


def _quoted_entity(explainer: Explainer, value: Any) -> Expr | None:
    """The entity itself, as a conflict's answer may show it."""
    scope = explainer.scopes[0]
    for name, entity in scope.found.items() if isinstance(value, dict) and len(value) > 1 else ():
        representations = [
            representation for representation, each in scope.rows.model.views.items() if each.type == entity.type
        ]
        shown: list[Expr] = [["show", name, representation] for representation in representations]
        if expr := next((each for each in shown if gives(each, [scope], [value])), None):
            return expr
    return None


def _worded(explainer: Explainer, name: str, wanted: list[Any], keys: dict[int, Expr]) -> Expr:
    first = wanted[0]
    if entity := _quoted_entity(explainer, first):
        return entity
    alike = [each if type(each) is type(first) else UNKNOWN for each in wanted]
    if isinstance(first, dict | list) and first:
        for expr in (["body"], *(["arg", each] for each in explainer.scopes[0].arguments if each[:1] != "{")):
            if gives(expr, explainer.scopes, alike):
                return expr
    if isinstance(first, dict):
        members = {
            key: _worded(explainer, key, [e if e is UNKNOWN else e.get(key, UNKNOWN) for e in alike], keys)
            for key in first
        }
        return constant(first) if all(each[0] == "const" for each in members.values()) else ["object", members]
    if isinstance(first, list):
        alike = [each if each is not UNKNOWN and len(each) == len(first) else UNKNOWN for each in alike]
        elements = [
            _worded(explainer, name, [e if e is UNKNOWN else e[at] for e in alike], keys) for at in range(len(first))
        ]
        return constant(first) if all(each[0] == "const" for each in elements) else ["list", *elements]
    if isinstance(first, bytes):
        return ["absent"]
    if first is ABSENT or first is None or type(first) is bool or name in ("status", "statusCode", "code"):
        return constant(first)
    if type(first) is int and first in keys and gives(keys[first], explainer.scopes, alike):
        return keys[first]
    alone = [first, *[UNKNOWN] * (len(wanted) - 1)]
    rule = explainer.explain(name, alike, generates=True) or explainer.explain(name, alone)
    return constant(first) if rule is None or rule == ["apply", "last-segment", ["path"]] else rule
