"""Replay. A rule that the recording contradicts is not served."""

from __future__ import annotations

import base64
from collections import defaultdict
from typing import Any

from soundstage._draft.failures import contained
from soundstage._draft.history.timeline import Timeline
from soundstage._draft.recording.operations import EntityId, RecordedCall, RecordedOperation, Recording
from soundstage._draft.schema.findings import Schema
from soundstage._draft.schema.links import ValueIndex, noun_affinity
from soundstage._draft.verification.contradictions import refuse_contradicted
from soundstage._draft.verification.replay import Replayer
from soundstage._draft.verification.starting_state import Tables
from soundstage._judge.outcomes import Verdict
from soundstage._rules.expressions import parts_of
from soundstage._rules.handler import signature
from soundstage._rules.model import Model, Recorded
from soundstage._rules.rows import Rows, Store
from soundstage._values import ABSENT, UNKNOWN, is_number, leaves, listed, same, text
from soundstage._wire.words import words

_MOST_VERIFIED, _MOST_RECORDED = 120, 200
_SUMMARIES = {
    "stat",
    "count",
    "search",
    "summary",
    "total",
    "report",
    "activity",
    "feed",
    "history",
    "dashboard",
    "statistic",
}


def verify_each_call(
    model: Model, recording: Recording, schema: Schema, timeline: Timeline, replayer: Replayer, values: ValueIndex
) -> None:
    """Each call runs on the state that it really met, so that one operation's fault is not put down to another."""
    timeline.memo.clear()
    verdicts: dict[RecordedCall, Verdict] = {}
    for op in sorted(recording.ops, key=lambda each: not each.writes):
        with contained(op):
            _withhold_unlearned(op)
            calls = op.calls[: _MOST_VERIFIED // 2] + op.calls[_MOST_VERIFIED // 2 :][-_MOST_VERIFIED // 2 :]
            verdicts |= {seen: replayer.verdict(Store(timeline.before(seen)), seen) for seen in calls}
            refuse_contradicted(recording, op, verdicts)
    for op in recording.ops:
        with contained(f"the recorded answers of {op.operation.name}"):
            _keep_recordings(model, schema, timeline, values, op, replayer)


def keep_only_recordings(model: Model, recording: Recording) -> None:
    """For when a pass that everything rests on has failed. With no write served, reads of the start stay true."""
    first_write = recording.writes[0].at if recording.writes else len(recording.calls)
    model.types, model.views, model.entities = {}, {}, {}
    for op in recording.ops:
        operation = op.operation
        operation.withheld, operation.listing = "learner-failed", None
        operation.locate, operation.guards, operation.programs = [], [], []
        operation.recordings = [_recorded(s, []) for s in op.calls if s.at < first_write and not op.writes][
            :_MOST_RECORDED
        ]


def _withhold_unlearned(op: RecordedOperation) -> None:
    operation = op.operation
    if operation.withheld is not None:
        return
    if not operation.programs:
        operation.withheld = "no-call" if op.calls else "body-unusable"
    elif not op.writes:
        answer = operation.programs[-1].answer
        parts = [
            part[0]
            for part in parts_of({"body": answer.body, "headers": answer.headers if operation.method == "HEAD" else {}})
        ]
        unconditional = [part for part in parts_of(answer.body) if part[0] == "unknown"]
        if len(unconditional) > sum(
            text(part).count('["unknown"]') for part in parts_of(answer.body) if part[0] == "cases"
        ):
            operation.withheld = "envelope-varies" if op.position else "no-identity"
        elif (
            operation.method == "HEAD"
            and operation.locate
            and (len(operation.locate) == 1 or operation.guards or operation.locate[-1].within)
        ):
            return
        elif not {"show", "items", "linked", "of", "page", "page-keys"} & set(parts):
            operation.withheld = "no-identity"
        operation.programs = [] if operation.withheld == "no-identity" else operation.programs


def _keep_recordings(
    model: Model, schema: Schema, timeline: Timeline, values: ValueIndex, op: RecordedOperation, replayer: Replayer
) -> None:
    """Calls that no program answers are replayed, for as long as nothing that they may depend on changes."""
    calls = [s for s in op.calls if (not op.writes or not s.ok) and s.status not in (401, 429) and s.status < 502]
    by_signature: dict[str, list[RecordedCall]] = defaultdict(list)
    for seen in calls:
        by_signature[text(signature(op.operation, seen.tree))].append(seen)
    for own in list(by_signature.values())[:_MOST_RECORDED]:
        seen = own[0]
        if replayer.verdict(Store(timeline.before(seen)), seen) != "refused":
            continue
        types = _depends_on(model, schema, values, own)
        start, then = timeline.moments[0].tables, timeline.before(seen).tables
        if all(start[name] is then[name] for name in types) or (not seen.ok and not seen.found):
            op.operation.recordings.append(_recorded(seen, types if seen.ok or seen.found or op.writes else types[:0]))


def _depends_on(model: Model, schema: Schema, values: ValueIndex, calls: list[RecordedCall]) -> list[str]:
    seen, types = calls[0], model.types
    if any(text(each.body) != text(seen.body) for each in calls) or _SUMMARIES & {
        w for each in seen.op.literals[-1:] for w in words(each)
    }:
        return list(types)
    found = {position.type for position in schema.positions if position.op is seen.op} | {
        entity[0] for entity in seen.found.values()
    }
    found |= {name for name in types for noun in seen.op.nouns[:1] if noun_affinity(schema, noun, name) >= 0.7}
    texts = {value for _, value in leaves(seen.body) if type(value) is str and len(value) > 3}
    found |= {
        name for name, each in types.items() if each.label and not texts.isdisjoint(values.holders[name][each.label])
    }
    if seen.found and seen.op.position is None:
        found |= {name for name, each in types.items() if any(link.type in found for link in each.links.values())}
    return [name for name in types if name in found]


def _recorded(seen: RecordedCall, types: list[str]) -> Recorded:
    body, encoding = seen.body, ""
    if isinstance(body, bytes):
        body, encoding = base64.b64encode(body).decode(), "base64"
    elif body is ABSENT:
        body, encoding = None, "none"
    return Recorded(
        seen.ordinal, signature(seen.op.operation, seen.tree), seen.status, body, seen.headers, types, encoding
    )


def verify_from_start(
    model: Model, recording: Recording, timeline: Timeline, replayer: Replayer, start: Tables
) -> None:
    """Replay the whole recording from the starting state, and correct starting values that were first shown late."""
    store = Store(Rows(model, start))
    late: dict[int, list[tuple[EntityId, str]]] = defaultdict(list)
    for (entity, name), at in timeline.backdated.items():
        late[at].append((entity, name))
    verdicts = {}
    for seen in recording.calls:
        with contained(f"record {seen.ordinal}, a call of {seen.op.operation.name}"):
            if seen.op.writes:
                verdicts[seen] = replayer.verdict(store, seen)
                if seen.ok and verdicts[seen] == "refused":
                    _follow_timeline(timeline, store, seen)
            for entity, name in late[seen.at]:
                _rewind(store, start, entity, name, timeline.value(entity, name, seen.at))
            if not seen.op.writes and len(seen.op.operation.confirmed_by) < _MOST_VERIFIED:
                verdicts[seen] = replayer.verdict(store, seen)
            if verdicts.get(seen) == "agree":
                seen.op.operation.confirmed_by.append(seen.ordinal)
            store.commit()


def _follow_timeline(timeline: Timeline, store: Store, seen: RecordedCall) -> None:
    before, after = timeline.at(seen.at - 1).tables, timeline.at(seen.at).tables
    for type_name, table in after.items():
        for key in {**before[type_name], **table} if table is not before[type_name] else ():
            if table.get(key) is not before[type_name].get(key):
                store.put(type_name, key, table.get(key))


def _rewind(store: Store, start: Tables, entity: EntityId, name: str, shown: Any) -> None:
    row, first = store.row(*entity), start[entity[0]].get(entity[1], {})
    if row is None or name not in first or shown is UNKNOWN or same(got := row.get(name, UNKNOWN), shown):
        return
    if is_number(got) and is_number(shown) and name in store.model.types[entity[0]].tallies:
        first[name] = round(first[name] + shown - got, 9)
    elif isinstance(got, list) and isinstance(shown, list):
        first[name] = [each for each in listed(first[name]) if each in got or each in shown]
    else:
        del first[name]
    store.put(*entity, {**row, name: shown})
