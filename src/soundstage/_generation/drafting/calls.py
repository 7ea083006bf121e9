"""Spelling a call: which arguments name an entity, and how dotted arguments nest into what a tool takes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from soundstage._rules.expressions import linked, value_of
from soundstage._rules.model import Locate, Operation
from soundstage._rules.rows import Rows
from soundstage._rules.scope import Entity
from soundstage._runtime.tools import property_names
from soundstage._values import UNKNOWN, is_empty, is_scalar, listed, text

Schema = Mapping[str, Any]


class Draft(NamedTuple):
    operation: Operation
    # By the model's dotted names.
    arguments: dict[str, Any]

    def adding(self, more: Mapping[str, Any]) -> Draft:
        return Draft(self.operation, {**self.arguments, **{k: v for k, v in more.items() if k not in self.arguments}})

    def for_tool(self) -> dict[str, Any]:
        tree: dict[str, Any] = {}
        for name, value in self.arguments.items():
            *above, last = _steps(self.operation, name)
            node = tree
            for step in above:
                if not isinstance(node.get(step), dict):
                    node[step] = {}
                node = node[step]
            node[last] = _typed(value, schema_at(self.operation, name))
        names = property_names(self.operation)
        return {names.get(name, name): _with_lists(value) for name, value in tree.items()}


def entity_at(rows: Rows, type_name: str, key: str) -> Entity | None:
    row = rows.row(type_name, key)
    return None if row is None else Entity(type_name, key, row)


def entities(rows: Rows, type_name: str) -> list[Entity]:
    return [Entity(type_name, key, row) for key, row in rows.items(type_name)]


def held(rows: Rows, entity: Entity, field: str) -> Any:
    return value_of(rows, entity.type, entity.row, field)


def ends_of(rows: Rows, entity: Entity, field: str) -> list[Entity]:
    """The known entities that a link field leads to."""
    link = rows.model.types[entity.type].links[field]
    return [end for each in listed(held(rows, entity, field)) if is_scalar(each) and (end := linked(rows, link, each))]


def named_locates(operation: Operation) -> list[Locate]:
    """Those that a caller must name."""
    return [locate for locate in operation.locate if locate.key is None and not locate.optional]


def locating(rows: Rows, operation: Operation, chosen: Mapping[str, Entity]) -> Draft | None:
    """The call about the chosen entities, by their names in the operation. Their parents are filled in."""
    bound, arguments = dict(chosen), dict[str, Any]()
    for locate in reversed(operation.locate):
        entity = bound.get(locate.name)
        if entity is None and locate.key is None and not locate.optional:
            entity = owner_among(rows, locate.type, list(bound.values()))
            if entity is None:
                return None
        if entity is None:
            continue
        if locate.key is not None:
            if entity.key != locate.key:
                return None
            continue
        own = _naming(rows, locate, entity)
        if own is None:
            return None
        arguments = own | arguments
        if locate.within and len(parents := ends_of(rows, entity, locate.within[0])) == 1:
            bound.setdefault(locate.within[1], parents[0])
    return Draft(operation, arguments)


def schema_at(operation: Operation, name: str) -> Schema:
    """Empty where the tool does not tell of the argument."""
    top, *below = _steps(operation, name)
    schema: Schema = operation.parameters[top].schema if top in operation.parameters else {}
    for step in below:
        inner = schema.get("items") if step == "0" else schema.get("properties", {}).get(step)
        schema = inner if isinstance(inner, dict) else {}
    return schema


def types_in(schema: Schema) -> list[str]:
    return listed(schema.get("type"))


def suggested(schema: Schema) -> list[Any]:
    """The values that a tool's schema offers."""
    single = [schema[name] for name in ("const", "default") if name in schema]
    return [*single, *schema.get("enum", ()), *schema.get("examples", ())]


def lacking(draft: Draft) -> list[str]:
    """The arguments that the tool or the application insists on, and that the draft does not send."""
    operation = draft.operation
    names = [guard.subject for guard in operation.guards if guard.kind == "required"]
    names = [name for name in names if _steps(operation, name)[0] in operation.parameters]
    for name, parameter in operation.parameters.items():
        if parameter.required or _is_entered(draft, name):
            names += _required_below(draft, name, parameter.schema)
    return [name for name in dict.fromkeys(names) if not _is_covered(draft, name) and not _is_entered(draft, name)]


def _required_below(draft: Draft, name: str, schema: Schema) -> Iterator[str]:
    items, members = schema.get("items"), schema.get("properties")
    if isinstance(items, dict) and items.get("properties") and _is_entered(draft, f"{name}.0"):
        yield from _required_below(draft, f"{name}.0", items)
    elif not members:
        yield name
    else:
        for member, inner in members.items():
            if member in schema.get("required", ()) or _is_entered(draft, f"{name}.{member}"):
                yield from _required_below(draft, f"{name}.{member}", inner)


def _is_entered(draft: Draft, name: str) -> bool:
    return any(sent.startswith(f"{name}.") for sent in draft.arguments)


def _is_covered(draft: Draft, name: str) -> bool:
    return any(name == sent or name.startswith(f"{sent}.") for sent in draft.arguments)


def _naming(rows: Rows, locate: Locate, entity: Entity) -> dict[str, Any] | None:
    for alternative in locate.by:
        own = {argument: held(rows, entity, field) for field, argument in alternative.items()}
        if not any(value is UNKNOWN or is_empty(value) for value in own.values()):
            return own
    return None


def owner_among(rows: Rows, type_name: str, known: list[Entity], depth: int = 2) -> Entity | None:
    above = [
        end
        for entity in known
        for field, link in rows.model.types[entity.type].links.items()
        if not link.many
        for end in ends_of(rows, entity, field)
    ]
    found = next((each for each in above if each.type == type_name), None)
    return found or (owner_among(rows, type_name, above, depth - 1) if depth > 1 else None)


def _steps(operation: Operation, name: str) -> list[str]:
    """A top-level argument may have dots of its own."""
    top = max((each for each in operation.parameters if f"{name}.".startswith(f"{each}.")), key=len, default=None)
    return name.split(".") if top is None else [top, *name[len(top) :].split(".")[1:]]


def _typed(value: Any, schema: Schema) -> Any:
    wanted = types_in(schema)
    if type(value) is list:
        return [_typed(each, schema.get("items") or {}) for each in value]
    if wanted == ["array"] and is_scalar(value):
        return [_typed(value, schema.get("items") or {})]
    if type(value) is int and wanted == ["string"]:
        return text(value)
    is_numeral = type(value) is str and value.isascii() and value.isdigit() and value == str(int(value[:18]))
    return int(value) if is_numeral and "string" not in wanted and {"integer", "number"} & set(wanted) else value


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    members = {name: _with_lists(value) for name, value in node.items()}
    return [members["0"]] if list(members) == ["0"] else members
