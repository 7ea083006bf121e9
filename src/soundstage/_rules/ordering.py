"""Sorting entities as the application does."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from soundstage._rules.budget import size_of
from soundstage._rules.model import Model, SortKey
from soundstage._rules.paths import values_at
from soundstage._rules.scope import Entity, Scope
from soundstage._rules.transforms import unaccented
from soundstage._runtime.refusals import unknown_field
from soundstage._values import UNKNOWN, text, unwrapped
from soundstage._wire import clocks, tokens

# The order in which entities came to be, whatever their fields say.
ARRIVAL = "$arrival"


def sorted_by(scope: Scope, entities: list[Entity], keys: Sequence[SortKey]) -> list[Entity]:
    """Stable, so that entities that tie stay as they were given."""
    for key in reversed(keys) if len(entities) > 1 else ():
        if scope.rows.budget:
            scope.rows.budget.spend(len(entities))
        ranks = _ranks(scope, entities, key)
        entities = [entities[at] for at in sorted(range(len(ranks)), key=ranks.__getitem__, reverse=key.descending)]
    return entities


def _ranks(scope: Scope, entities: list[Entity], key: SortKey) -> list[tuple[int, Any]]:
    if key.path != [ARRIVAL]:
        return [rank_of(scope, entity, key) for entity in entities]
    places = {own: at for at, (own, _) in enumerate(scope.rows.items(entities[0].type))}
    return [(1, places[entity.key]) for entity in entities]


def rank_of(scope: Scope, entity: Entity, key: SortKey) -> tuple[int, Any]:
    if key.path == [ARRIVAL]:
        return 1, list(dict(scope.rows.items(entity.type))).index(entity.key)
    values = values_at(scope.rows, entity, key.path)
    value = values[0] if values else None
    if value is UNKNOWN:
        scope.gap(unknown_field(entity.type, entity.key, ".".join(key.path)))
    if scope.rows.budget and type(value) in (str, list, dict):
        scope.rows.budget.spend(size_of(value) // 4)
    model = scope.rows.model
    if value is None or value is UNKNOWN:
        # A member of a free-form value comes last whichever way the sort runs, as after an outer join.
        inner = len(key.path) > 1 and key.path[0] not in model.types[entity.type].links
        return (0, 0) if (key.descending if inner else model.nulls_first) else (3, 0)
    return _rank(model, value)


def _rank(model: Model, value: Any) -> tuple[int, Any]:
    if type(value) in (int, float, bool):
        return 1, value
    spelled = text(unwrapped(value))
    return (_short_text_rank if len(spelled) < 256 else _text_rank)(spelled, model.collation)


def _text_rank(spelled: str, collation: str) -> tuple[int, Any]:
    if spelled.isdecimal() and len(spelled) < 20:
        return 1, int(spelled)
    if spelled.replace(".", "", 1).removeprefix("-").isdecimal() and len(spelled) < 20:
        return 1, float(spelled)
    if (number := tokens.global_number(spelled)) is not None:
        return 1, number
    if moment := clocks.read(spelled):
        return 1, moment[0]
    if collation == "binary":
        return 2, spelled
    return 2, spelled.lower() if collation == "caseless" else unaccented(spelled.lower())


_short_text_rank = functools.lru_cache(maxsize=1 << 14)(_text_rank)
