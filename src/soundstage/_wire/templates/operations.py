"""Operations as the spelling of paths alone gives them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from soundstage._captures.exchange import Exchange
from soundstage._wire.templates import naming
from soundstage._wire.templates.routes import Route, spell, surface_routes
from soundstage._wire.templates.spelling import apply_spelling_rules


@dataclass(frozen=True, slots=True)
class Parameter:
    # Of its segment, from zero after the leading slash.
    index: int
    name: str
    rule: str
    # As recorded, still percent-encoded; sorted.
    observed: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Operation:
    name: str
    method: str
    # The four format rules keep their own spelling here: /labels/{numeric} has a parameter named "id".
    template: str
    parameters: tuple[Parameter, ...]
    # In the order given.
    exchanges: list[Exchange]
    # The GraphQL root field or JSON-RPC method, where one path carries many operations.
    variant: str | None = None


def operations_by_spelling(calls: Sequence[Exchange], rules: Sequence[str]) -> list[Operation]:
    """The operations that the format rules, and the spelling rules among `rules`, find. Nothing is filtered out."""
    routes = apply_spelling_rules(surface_routes(calls), rules)
    return in_order(_operation(route, calls) for route in routes)


def _operation(route: Route, calls: Sequence[Exchange]) -> Operation:
    names = naming.parameter_names(route.shape)
    spelled = list(route.shape)
    parameters = []
    for (index, slot), name in zip(route.slots(), names, strict=True):
        rule = "prefix-variance" if slot.borrowed else slot.rule
        parameters.append(Parameter(index, name, rule, tuple(sorted(route.observed(index)))))
        if not slot.is_format:
            spelled[index] = f"{{{name}}}"
    name = naming.tool_name(route.method, route.shape, names)
    members = [calls[place] for place in route.members]
    return Operation(name, route.method, spell(tuple(spelled)), tuple(parameters), members)


def in_order(operations: Iterable[Operation]) -> list[Operation]:
    ordered = sorted(operations, key=lambda each: (each.template, each.method, each.variant or ""))
    names = naming.distinct(operation.name for operation in ordered)
    return [replace(operation, name=name) for operation, name in zip(ordered, names, strict=True)]
