"""The operations of a recorded API. The manifest's tools and the model's operations both come from here."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from soundstage._captures.exchange import Exchange
from soundstage._wire.dialect import Dialect
from soundstage._wire.templates import naming
from soundstage._wire.templates.routes import Route, segments_of, spell, surface_routes
from soundstage._wire.templates.rules import BODY_RULES, DEFAULT_BUILD_RULES, ordered_rules
from soundstage._wire.templates.scope import Excluded, api_calls
from soundstage._wire.templates.spelling import apply_spelling_rules

__all__ = ["DEFAULT_BUILD_RULES", "Grouping", "Operation", "Parameter", "group_routes", "operations_by_spelling"]

_PLACEHOLDER = re.compile(r"\{([^{}/]+)\}")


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


@dataclass(frozen=True, slots=True)
class Grouping:
    # The primary origin comes first. Empty only when there was no exchange at all.
    origins: tuple[str, ...]
    # Sorted by template, then method.
    operations: list[Operation]
    excluded: list[Excluded]
    # None when the application's calls are spelled plainly.
    dialect: Dialect | None = None


def group_routes(exchanges: Sequence[Exchange], rules: Iterable[str], origins: Sequence[str] = ()) -> Grouping:
    """Split `exchanges` into operations and exclusions. Joined `origins` share one port, so they share operations."""
    chosen = ordered_rules(rules)
    reads_bodies = any(rule in BODY_RULES for rule in chosen)
    scope = api_calls(exchanges, origins, drop_noise=reads_bodies)
    if not reads_bodies:
        return Grouping(scope.origins, operations_by_spelling(scope.exchanges, chosen), scope.excluded)
    operations, dialect = _operations_by_body(scope.exchanges, chosen)
    return Grouping(scope.origins, operations, scope.excluded, None if dialect == Dialect() else dialect)


def operations_by_spelling(calls: Sequence[Exchange], rules: Sequence[str]) -> list[Operation]:
    """The operations that the format rules, and the spelling rules among `rules`, find. Nothing is filtered out."""
    routes = apply_spelling_rules(surface_routes(calls), rules)
    return _in_order(_operation(route, calls) for route in routes)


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


def _operations_by_body(calls: Sequence[Exchange], rules: Sequence[str]) -> tuple[list[Operation], Dialect]:
    # Imported here because it builds on this module.
    from soundstage._wire.recurrence import regroup

    groups, dialect = regroup(list(calls), rules)
    operations = _in_order(
        Operation(
            group.name,
            group.method,
            group.template,
            _parameters_of(group.template, group.exchanges),
            list(group.exchanges),
            group.variant,
        )
        for group in groups
    )
    return operations, dialect


def _parameters_of(template: str, members: Sequence[Exchange]) -> tuple[Parameter, ...]:
    """Read the parameters back from a template. A placeholder may be part of a segment, as in {id}.json."""
    paths = [segments_of(path) for path in {exchange.path for exchange in members}]
    parameters = []
    for index, segment in enumerate(segments_of(template)):
        pieces = _PLACEHOLDER.split(segment)
        if len(pieces) == 1:
            continue
        pattern = re.compile("(.*)".join(map(re.escape, pieces[::2])), re.DOTALL)
        matches = [match for path in paths if index < len(path) and (match := pattern.fullmatch(path[index]))]
        for group, name in enumerate(pieces[1::2], 1):
            observed = tuple(sorted({match[group] for match in matches}))
            parameters.append(Parameter(index, name, "recurring-value", observed))
    return tuple(parameters)


def _in_order(operations: Iterable[Operation]) -> list[Operation]:
    ordered = sorted(operations, key=lambda each: (each.template, each.method, each.variant or ""))
    names = naming.distinct(operation.name for operation in ordered)
    return [replace(operation, name=name) for operation, name in zip(ordered, names, strict=True)]
