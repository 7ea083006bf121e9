"""The `environment-state` view: the starting data that was learned, and how each tool reads or writes it.

types      name, key, id_field, id_basis, collection_template, fields, links, complete, entity_count
entities   type, id, fields, unknown_fields, and the record_ordinals of the reads that show it at their top level
documents  the tool, path and value of each read that needs no argument and shows no collection
views      shape, and for "recorded" a reason; else type, pointer, fields, required_fields and envelope_ordinal,
           and for a list membership, counters and query
writes     effect, type, insert and served; or reason, hint and contradicted_by
Views and writes also list their checked_record_ordinals.
"""

from __future__ import annotations

import contextlib
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from soundstage._captures.exchange import Exchange
from soundstage._evidence.envelope import Evidence
from soundstage._inspector.parents import recording_of
from soundstage._inspector.plans import read_plan, write_plan
from soundstage._rules.expressions import value_of
from soundstage._rules.model import Model
from soundstage._rules.rows import Rows
from soundstage._rules.world import DraftWorld
from soundstage._runtime.episode import Episode
from soundstage._values import ABSENT, UNKNOWN, leaves, text
from soundstage._wire.bodies import answer_body
from soundstage._wire.routes import is_placeholder
from soundstage._wire.templates.naming import environment_name

_UNKNOWNS = {
    "authorization-model": "The state does not establish who may make which call.",
    "response-semantics": "How the application computes an answer is inferred from the recorded answers alone.",
    "state-transition": "A write has only the effects that its recorded calls were seen to have.",
}
_INFERRED = "Types, keys and plans are inferred from the recorded calls; the application's own may differ."


def view(evidence: Evidence, request: dict[str, Any]) -> dict[str, Any]:
    model, exchanges, shared = learned(evidence, request)
    rows = DraftWorld(model).start
    reads = [read_plan(model, each) for each in model.operations if not each.writes]
    cited = _citations(model, reads, exchanges)
    entities = [
        _entity(rows, name, key) | {"record_ordinals": sorted(cited[name, key])}
        for name, table in model.entities.items()
        for key in table
    ]
    members = {
        "timeline": "start-time" if all(each.started is not None for each in exchanges) else "record-order",
        "types": [_type(model, name) for name in model.types],
        "entities": entities,
        "documents": _documents(model, reads),
        "views": reads,
        "writes": [write_plan(model, each) for each in model.operations if each.writes],
        "write_clock": _clock(model),
    }
    return members | shared


def learned(evidence: Evidence, request: dict[str, Any]) -> tuple[Model, list[Exchange], dict[str, Any]]:
    """The model, its exchanges, and the members that every view of a model has."""
    from soundstage._draft.pipeline import learn

    recording = recording_of(evidence)
    model = learn([recording.exchanges], name="", rules=request["template_rules"], origins=request.get("origins", ()))
    shared = {
        "origin": model.origin,
        "name": environment_name(model.origin),
        "limitations": [_INFERRED, *recording.limitations],
        "unknowns": [{"kind": kind, "statement": statement} for kind, statement in _UNKNOWNS.items()],
    }
    return model, recording.exchanges, shared


def state_summary(model: Model) -> dict[str, Any]:
    counts = {name: len(model.entities.get(name, ())) for name in model.types}
    plans = (read_plan(model, each) for each in model.operations if not each.writes)
    return {
        "status": "available",
        "types": len(counts),
        "entities": sum(counts.values()),
        "documents": sum(plan["shape"] == "document" for plan in plans),
        "entities_by_type": counts,
    }


def _type(model: Model, name: str) -> dict[str, Any]:
    entity_type = model.types[name]
    lists = (each.template for each in model.operations if each.listing and each.listing.type == name)
    ways = (way for each in model.operations for locate in each.locate if locate.type == name for way in locate.by)
    in_path = any(is_placeholder(way.get(entity_type.key[-1], "")) for way in ways)
    return {
        "name": name,
        "id_field": entity_type.key[-1],
        "id_basis": "path-parameter" if in_path else "field-name",
        "key": entity_type.key,
        "collection_template": min(lists, key=len, default=None),
        "fields": {field: kind for field, kind in entity_type.fields.items() if field[:1] != "$"},
        "links": {field: link.type for field, link in entity_type.links.items()},
        "complete": [] in entity_type.complete,
        "entity_count": len(model.entities.get(name, ())),
    }


def _entity(rows: Rows, type_name: str, key: str) -> dict[str, Any]:
    row, entity_type = rows.row(type_name, key) or {}, rows.model.types[type_name]
    values = {field: value_of(rows, type_name, row, field) for field in entity_type.fields if field[:1] != "$"}
    return {
        "type": type_name,
        "id": row.get(entity_type.key[-1], key),
        "fields": {field: value for field, value in values.items() if value is not UNKNOWN and value is not ABSENT},
        "unknown_fields": [field for field, value in values.items() if value is UNKNOWN],
    }


def _documents(model: Model, reads: list[dict[str, Any]]) -> list[dict[str, Any]]:
    tools = {plan["tool"] for plan in reads if plan["shape"] == "document"}
    episode, documents = Episode(DraftWorld(model)), []
    for operation in model.operations:
        if operation.name in tools and not any(each.required for each in operation.parameters.values()):
            reply = episode.call(operation.name)
            if reply.status < 300 and not isinstance(reply.body, bytes):
                cited = {"record_ordinals": operation.confirmed_by}
                documents.append({"tool": operation.name, "path": operation.template, "value": reply.body} | cited)
    return documents


def _citations(model: Model, reads: list[dict[str, Any]], exchanges: list[Exchange]) -> dict[Any, set[int]]:
    """For each type and key, the recorded reads of that type whose answers hold the key, at their outermost level."""
    answers = {each.ordinal: each.response for each in exchanges if each.status and each.status < 300}
    records = {each.name: each.records for each in model.operations}
    keys: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, table in model.entities.items():
        for key, row in table.items():
            keys[name, text(row.get(model.types[name].key[-1]))].append(key)
    cited: dict[Any, set[int]] = defaultdict(set)
    for plan in (each for each in reads if "type" in each):
        member = model.types[plan["type"]].key[-1].rpartition(".")[2]
        for ordinal in (each for each in records[plan["tool"]] if each in answers):
            held = [
                (len(path), value) for path, value in leaves(answer_body(answers[ordinal])) if path[-1:] == (member,)
            ]
            outermost = min((depth for depth, _ in held), default=0)
            for key in (key for depth, value in held if depth == outermost for key in keys[plan["type"], text(value)]):
                cited[plan["type"], key].add(ordinal)
    return cited


def _clock(model: Model) -> str | None:
    with contextlib.suppress(OverflowError, OSError, ValueError):
        return datetime.fromtimestamp(model.clock, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
    return None
