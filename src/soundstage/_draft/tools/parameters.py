"""Each operation as a tool: its parameters, their schemas, and a sentence on what it does."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from soundstage._draft.failures import contained
from soundstage._draft.recording.operations import RecordedCall, RecordedOperation, Recording
from soundstage._draft.schema.facts import Facts
from soundstage._draft.tools.descriptions import description_of, spoken
from soundstage._draft.tools.encoding import add_spelling, drop_refused
from soundstage._rules.expressions import parts_of
from soundstage._rules.model import Effect, Model, Operation, Role
from soundstage._runtime.endpoints import Parameter
from soundstage._values import is_empty, kind_of, text
from soundstage._wire.arguments import BODY
from soundstage._wire.calls import POSITIONAL
from soundstage._wire.routes import parameter_names
from soundstage._wire.selections import Pick, Selection

JsonSchema = dict[str, Any]
_PAGING = {
    "limit": "The most items to return.",
    "offset": "How many items to skip.",
    "end": "The place after the last item to return.",
    "page": "The number of the page.",
    "cursor": "The cursor that the page before gave.",
    "direction": "The direction of the sort.",
    "sort": "What to sort by.",
    "expression": "A filter expression.",
}
_COMPARISONS = {
    "gte": "is at least",
    "gt": "is above",
    "lte": "is at most",
    "lt": "is below",
    "ne": "is not",
    "in": "is one of",
    "contains": "contains",
}


def describe_operations(model: Model, recording: Recording, facts: Facts) -> None:
    for op in recording.ops:
        with contained(f"the parameters of {op.operation.name}"):
            _add_parameters(model, facts, op)
            add_spelling(op)
            drop_refused(op)
            op.operation.description = description_of(op)
            if op.operation.style == "graphql":
                op.operation.selection = _printed(_merged([seen.call.selection for seen in op.examples or op.calls]))


def _add_parameters(model: Model, facts: Facts, op: RecordedOperation) -> None:
    operation, calls = op.operation, (op.examples or op.calls)[:200]
    for name in parameter_names(operation.template):
        operation.parameters[name] = Parameter("path", {"type": ["string", "integer"]}, required=True)
    if op.writes:
        operation.sent = {
            name: all(name in each.arguments for each in calls) for seen in calls for name in seen.arguments
        }
    sent: dict[str, list[Any]] = defaultdict(list)
    for seen in calls:
        for name, value in _as_sent(seen).items():
            sent[name].append(value)
    needed = {guard.subject.partition(".")[0] for guard in operation.guards if guard.kind == "required"}
    needed |= {name.partition(".")[0] for each in operation.locate if len(each.by) == 1 for name in each.by[0].values()}
    for name, values in sent.items():
        seen = next(each for each in calls if name in _as_sent(each))
        place = "header" if name[:1] == "@" else "body" if name in seen.call.body else "query"
        schema = _schema(values, spelled=place == "query")
        if (
            place == "query"
            and isinstance(values[0], dict | list)
            and any(f"{name}={each}" in seen.query for each in ("%7B", "%5B", "{", "["))
        ):
            schema["x-sent-as"] = "json"
        if name == POSITIONAL and operation.style == "jsonrpc" and seen.call.is_positional:
            schema["x-whole-body"] = True
        if (
            name == BODY
            and list(seen.call.body) == [BODY]
            and not isinstance(values[0], dict)
            and _is_bare(op, values[0])
        ):
            schema["x-whole-body"] = True
        operation.parameters.setdefault(name, Parameter(place, schema, name in needed and len(values) == len(calls)))  # type: ignore[arg-type]
    _add_learned(model, facts, op, operation, calls)


def _add_learned(
    model: Model, facts: Facts, op: RecordedOperation, operation: Operation, calls: list[RecordedCall]
) -> None:
    is_patch = any(not seen.call.body.keys() <= seen.tree.keys() for seen in calls)
    for name, schema in _learned_arguments(model, facts, op):
        if (
            operation.each == BODY
            and all(BODY in seen.call.body for seen in calls)
            and name not in operation.parameters
        ):
            _place(op, f"{BODY}.0.{name}", schema)
        elif not is_patch or name in operation.parameters:
            _place(op, name.removesuffix(".eq"), schema)


def _as_sent(seen: RecordedCall) -> dict[str, Any]:
    return (
        {name: value for name, value in seen.tree.items() if name[:1] in ("{", "@")} | seen.call.query | seen.call.body
    )


def _is_bare(op: RecordedOperation, value: Any) -> bool:
    """Whether `body` is the request's whole content, and not a member that happens to have that name."""
    return op.operation.style == "rest" and (
        isinstance(value, list) or not any(k in (op.operation.body_type or "") for k in ("json", "form"))
    )


def _schema(values: Sequence[Any], *, spelled: bool = False, depth: int = 0) -> JsonSchema:
    kinds = {kind_of(each) for each in values}
    if spelled and kinds == {"string"}:
        kinds |= (
            {"integer"}
            if any(each.isdecimal() for each in values)
            else {"boolean"}
            if values[0] in ("true", "false")
            else set()
        )
    kinds = kinds - {"integer"} if "number" in kinds else kinds
    schema: JsonSchema = {} if kinds == {"null"} else {"type": kinds.pop() if len(kinds) == 1 else sorted(kinds)}
    if (
        len(values) > 1
        and type(values[0]) is str
        and len(values[0]) < 12
        and depth
        and all(v == values[0] for v in values)
    ):
        schema["examples"] = values[:1]
    objects, lists = ([each for each in values if isinstance(each, kind)] for kind in (dict, list))
    names = dict.fromkeys(name for each in objects for name in each)
    if names and depth < 5 and len(names) < 80:
        members = {name: [each[name] for each in objects if name in each] for name in names}
        schema["properties"] = {name: _schema(own, spelled=spelled, depth=depth + 1) for name, own in members.items()}
    if lists:
        elements = [each for own in lists for each in own[:20]]
        schema["items"] = _schema(elements, spelled=spelled, depth=depth + 1) if elements and depth < 5 else {}
    return schema


def _learned_arguments(model: Model, facts: Facts, op: RecordedOperation) -> list[tuple[str, JsonSchema]]:
    operation, found = op.operation, []
    for locate in operation.locate:
        for by in locate.by[::-1]:
            fields = " or ".join(
                dict.fromkeys(
                    f.replace("$key", "key") for each in locate.by for f, n in each.items() if n in by.values()
                )
            )
            found += [(name, {"description": f"The {spoken(locate.type)}'s {fields}."}) for name in by.values()]
    for name, role in operation.listing.roles.items() if operation.listing else ():
        is_number = role.kind in ("limit", "offset", "end", "page") and not role.cases
        examples = _examples(op, name) if role.kind in ("sort", "direction", "expression", "table") else []
        examples = list(
            dict.fromkeys([*examples, *(case for case, meaning in role.cases.items() if meaning is not None)])
        )
        said = f" Such as: {', '.join(examples[:6])}." if examples else ""
        found.append(
            (name, {"description": _role_description(role) + said, "type": "integer" if is_number else "string"})
        )
    for name, known in operation.switches.items():
        found.append((name, {"description": f"Adds members to the answer: {', '.join(known)}.", "type": "string"}))
    for effect in [each for program in operation.programs for each in program.effects[:1]]:
        found += [
            (name, _stored_schema(model, facts, effect, fields)) for name, fields in effect.takes.items() if fields
        ]
    return found


def _examples(op: RecordedOperation, name: str) -> list[str]:
    values = (text(seen.arguments[name]) for seen in op.examples if not is_empty(seen.arguments.get(name)))
    return [each for each in dict.fromkeys(values) if len(each) < 120][:4]


def _role_description(role: Role) -> str:
    fields = " or ".join(" ".join(spoken(step) for step in path) for path in role.paths)
    if role.kind == "filter":
        return f"Only those whose {fields} {_COMPARISONS.get(role.operator, 'matches')} this."
    return f"Text to look for in {fields}." if role.kind == "search" else _PAGING.get(role.kind, "A filter.")


def _stored_schema(model: Model, facts: Facts, effect: Effect, fields: dict[str, Any]) -> JsonSchema:
    field, expr = next(iter(fields.items()))
    entity_type = model.types[effect.type]
    kind = entity_type.fields.get(field, "null")
    finder = next((part for part in parts_of(expr) if part[0] == "find"), None)
    if finder:
        ways = " or ".join(finder[2]["by"])
        return {"description": f"Names {'each' if kind == 'array' else 'a'} {spoken(finder[1])} by its {ways}."}
    held = [
        value
        for each in facts.entities(effect.type)
        for _, value in facts[each].get(field, ())[:1]
        if type(value) is str
    ]
    choices = sorted(set(held) - {""})
    is_choice = 1 < len(choices) <= min(6, len(held) / 3) and all(len(each) < 20 for each in choices)
    schema: JsonSchema = {} if kind == "null" else {"type": kind, **({"items": {}} if kind == "array" else {})}
    return schema | ({"description": f"Such as: {', '.join(choices)}."} if is_choice else {})


def _place(op: RecordedOperation, name: str, schema: JsonSchema) -> None:
    """Add what is known of an argument, however deep it lies, without overruling what was recorded."""
    parameters = op.operation.parameters
    head, *steps = [name] if name in parameters else name.split(".")
    has_body = op.operation.body_type or op.operation.style != "rest"
    place = "body" if has_body and not any(head in seen.call.query for seen in op.calls) else "query"
    node = parameters.setdefault(head, Parameter(place, {})).schema  # type: ignore[arg-type]
    for step in steps:
        node.setdefault("type", "array" if step == "0" else "object")
        node = node.setdefault("items", {}) if step == "0" else node.setdefault("properties", {}).setdefault(step, {})
    for key, value in schema.items():
        node.setdefault(key, value)


def _merged(selections: Sequence[Selection | None]) -> Selection | None:
    picks: dict[str, list[Pick]] = defaultdict(list)
    for selection in selections:
        for pick in selection.picks.values() if selection else ():
            picks[pick.name].append(pick)
    shared = {name: own for name, own in picks.items() if len(own) == len(selections)} or picks
    return (
        Selection({name: Pick(name, _merged([each.below for each in own]), own[0].on) for name, own in shared.items()})
        if picks
        else None
    )


def _printed(selection: Selection | None) -> str:
    if selection is None:
        return ""
    fields = [(pick, f"{pick.name} {_printed(pick.below)}".strip()) for pick in selection.picks.values()]
    return "{ " + " ".join(f"... on {pick.on[0]} {{ {own} }}" if pick.on else own for pick, own in fields) + " }"
