"""The order that recorded lists stand in."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

from soundstage._draft.schema.facts import Facts
from soundstage._rules.model import Model, SortKey
from soundstage._rules.ordering import rank_of
from soundstage._rules.paths import values_at
from soundstage._rules.scope import Entity, Scope
from soundstage._values import UNKNOWN, text
from soundstage._wire import clocks
from soundstage._wire.tokens import global_number, looks_random
from soundstage._wire.words import last_part, words

Run = tuple[Scope, list[Entity]]
Pair = tuple[Scope, Entity, Entity]
_MOST_PAIRS = 400


def pairs_of(runs: Sequence[Run]) -> list[Pair]:
    pairs = {(id(a.row), id(b.row)): (scope, a, b) for scope, run in runs for a, b in itertools.pairwise(run)}
    found = list(pairs.values())
    return found[: _MOST_PAIRS // 2] + found[_MOST_PAIRS // 2 :][-_MOST_PAIRS // 2 :]


def ties_under(pairs: Sequence[Pair], key: SortKey) -> list[Pair] | None:
    """The pairs that a key does not decide. None when one of them contradicts it."""
    ties = []
    for pair in pairs:
        scope, a, b = pair
        if key.path[0] != "$arrival" and (
            UNKNOWN in values_at(scope.rows, a, key.path) or UNKNOWN in values_at(scope.rows, b, key.path)
        ):
            ties.append(pair)
            continue
        first, second = rank_of(scope, a, key), rank_of(scope, b, key)
        if first == second:
            ties.append(pair)
        elif (first > second) != key.descending:
            return None
    return ties


def order_of(model: Model, facts: Facts, type_name: str, runs: Sequence[Run], *, whole: bool = False) -> list[SortKey]:
    """With `whole`, only an order that leaves no tie."""
    keys, left = keys_for(model, facts, type_name, pairs_of(runs))
    return [] if whole and left else keys


def keys_for(
    model: Model, facts: Facts, type_name: str, pairs: list[Pair], depth: int = 3
) -> tuple[list[SortKey], int]:
    """The keys, and how many pairs they leave undecided."""
    if not pairs or not depth:
        return [], len(pairs)
    options = []
    for path, prior in _sortable(model, facts, type_name):
        if 2 * sum(UNKNOWN in values_at(scope.rows, a, path) for scope, a, _ in pairs[:40]) > len(pairs[:40]):
            continue  # Sorting by it would be refused more often than not.
        for key in (SortKey(path), SortKey(path, descending=True)):
            ties = ties_under(pairs, key)
            decided = 0 if ties is None else len(pairs) - len(ties)
            if ties is not None and decided >= (1 if prior >= 2 else 2 if prior >= 1 else 5):
                options.append((prior, key, ties))
    options.sort(key=lambda option: (bool(option[2]), -option[0], len(option[2])))
    best: tuple[list[SortKey], int] = ([], len(pairs))
    for _, key, ties in options[:4]:
        rest, left = keys_for(model, facts, type_name, ties, depth - 1)
        if left < best[1]:
            best = [key, *rest], left
        if not left:
            break
    return best


def _sortable(model: Model, facts: Facts, type_name: str) -> list[tuple[list[str], float]]:
    entity_type, found = model.types[type_name], []
    for name, kind in entity_type.fields.items():
        own = set(words(last_part(name)))
        if kind in ("array", "object", "null") or "@" in name or (name[:1] == "$" and name not in entity_type.key):
            continue
        is_serial = name in entity_type.key and name != entity_type.label
        is_place = bool(own & {"position", "order", "rank", "sort", "weight", "index", "sequence", "priority", "pin"})
        is_made = any(word.startswith(("creat", "insert", "add", "start", "regist")) for word in own) or own == {"date"}
        is_dated = bool(
            own & {"date", "at", "on", "time", "updated", "modified", "status", "state", "featured", "sticky"}
        )
        is_name = name == entity_type.label or bool(own & {"name", "login", "slug", "username", "key", "email"})
        prior = (
            4
            if is_serial
            else 3
            if is_made
            else 2.5
            if is_place
            else 2 + (name == entity_type.label) / 4
            if is_name
            else is_dated
        )
        is_random = is_serial and any(
            looks_random(key) and not global_number(key) for _, key in facts.entities(type_name)[:3]
        )
        found.append(([name], 0.5 if is_random else float(prior)))
    return found


def choose_collation(model: Model, runs: Sequence[Run]) -> None:
    votes: Counter[Any] = Counter()
    distinct = {tuple(each.key for each in run[:41]): (scope, run) for scope, run in runs[:300]}
    for scope, run in list(distinct.values())[:80]:
        fields = model.types[run[0].type].fields if len(run) > 3 else {}
        for name in [name for name, kind in fields.items() if kind == "string" and type(run[0].row.get(name)) is str]:
            if clocks.read(run[0].row[name]) or len({text(each.row.get(name)) for each in run[:41]}) == 1:
                continue
            pairs = [(scope, a, b) for a, b in itertools.pairwise(run[:41])]
            for model.collation in ("caseless", "binary", "natural"):
                ties = [ties_under(pairs, SortKey([name], down)) for down in (False, True)]
                votes[model.collation] += max((len(pairs) - len(each)) ** 2 if each is not None else 0 for each in ties)
    model.collation = max(("caseless", "binary", "natural"), key=lambda each: votes[each])
