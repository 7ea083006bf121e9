"""What a value could have been made from: each candidate's expression, and its value in every example."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from soundstage._rules.expressions import linked, value_of
from soundstage._rules.scope import Entity, Scope
from soundstage._values import ABSENT, UNKNOWN, Expr, is_empty
from soundstage._wire.words import last_part


@dataclass(slots=True)
class Column:
    expr: Expr
    name: str
    values: list[Any]
    # How many links lie between it and the thing explained. The nearer is preferred.
    distance: float = 0
    # The type that it links to.
    target: str = ""


def argument_columns(scopes: Sequence[Scope], names: Iterable[str] | None = None, distance: float = 0) -> list[Column]:
    chosen = names if names is not None else dict.fromkeys(name for scope in scopes for name in scope.arguments)
    return [
        Column(
            ["arg", name],
            last_part(name).strip("{}@"),
            [scope.arguments.get(name, ABSENT) for scope in scopes],
            distance + name.count(".") / 100,
        )
        for name in chosen
    ]


def entity_columns(
    scopes: Sequence[Scope],
    entities: Sequence[Entity | None],
    head: Expr,
    *,
    hops: int = 0,
    distance: float = 0,
    allowed: Callable[[str], bool] = lambda _: True,
) -> list[Column]:
    """`head` is the start of each expression: ["field"] or ["of", name]."""
    first = next((at for at, each in enumerate(entities) if each is not None), None)
    if first is None or (example := entities[first]) is None:
        return []
    entity_type, columns = scopes[first].rows.model.types[example.type], []
    about = "" if head == ["field"] else f"{head[-1]} "
    for name in filter(allowed, entity_type.fields):
        values = [
            UNKNOWN if each is None else value_of(scope.rows, each.type, each.row, name)
            for scope, each in zip(scopes, entities, strict=True)
        ]
        if all(value is UNKNOWN for value in values):
            continue
        is_far = about and name in entity_type.key
        own = distance + ("@" in name) / 5 + (name in entity_type.derived) / 4
        link = entity_type.links.get(name)
        columns.append(Column([*head, name], about + name if is_far else name, values, own, link.type if link else ""))
        if hops and link and not link.many:
            ends = [
                None if value is UNKNOWN or is_empty(value) else linked(scope.rows, link, value)
                for scope, value in zip(scopes, values, strict=True)
            ]
            columns += entity_columns(scopes, ends, [*head, name], hops=hops - 1, distance=own + 1)
    return columns


def found_columns(scopes: Sequence[Scope], *, hops: int = 0, distance: float = 1) -> list[Column]:
    names = dict.fromkeys(name for scope in scopes for name in scope.found)
    return [
        column
        for place, name in enumerate(reversed(names))
        for column in entity_columns(
            scopes, [scope.found.get(name) for scope in scopes], ["of", name], hops=hops, distance=distance + place / 10
        )
    ]


def element_columns(elements: Sequence[Any], path: tuple[str, ...] = ()) -> list[Column]:
    columns = [Column(["element", *path], path[-1] if path else "", list(elements))]
    for name in dict.fromkeys(name for each in elements if isinstance(each, dict) for name in each):
        inner = [each.get(name, ABSENT) if isinstance(each, dict) else ABSENT for each in elements]
        columns += element_columns(inner, (*path, name)) if len(path) - path.count("0") < 2 else []
    if path and all(isinstance(each, list) and len(each) == 1 and isinstance(each[0], dict) for each in elements):
        columns += element_columns([each[0] for each in elements], (*path, "0"))
    return columns
