"""The operations of a recorded API. The manifest's tools and the model's operations both come from here."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from soundstage._captures.exchange import Exchange
from soundstage._wire.dialect import Dialect
from soundstage._wire.templates.operations import Operation, Parameter, in_order, operations_by_spelling
from soundstage._wire.templates.recurrence import regroup
from soundstage._wire.templates.routes import segments_of
from soundstage._wire.templates.rules import BODY_RULES, DEFAULT_BUILD_RULES, ordered_rules
from soundstage._wire.templates.scope import Excluded, Scope, api_calls

__all__ = ["DEFAULT_BUILD_RULES", "Grouping", "Operation", "Parameter", "group_routes"]

_PLACEHOLDER = re.compile(r"\{([^{}/]+)\}")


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
    operations, dialect = _operations_by_body(scope, chosen)
    return Grouping(scope.origins, operations, scope.excluded, None if dialect == Dialect() else dialect)


def _operations_by_body(scope: Scope, rules: Sequence[str]) -> tuple[list[Operation], Dialect]:
    pages = {
        (each.method, each.template): each.exchanges
        for each in scope.excluded
        if each.reason == "ui-page-or-asset" and each.exchanges[0].response.media_type == "text/html"
    }
    groups, dialect = regroup(scope.exchanges, rules, pages)
    operations = in_order(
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
