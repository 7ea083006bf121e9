"""Quick ways to what `locating.find` would give. Each does nothing where it cannot be sure."""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter
from typing import Any

from msgspec import Struct

from soundstage._rules import locating
from soundstage._rules.budget import Budget
from soundstage._rules.model import Locate, Model, Operation
from soundstage._rules.rows import Store, WatchedStore
from soundstage._rules.scope import Entity, Scope

_MOST_KEPT, _LONGEST_KEPT, _ANY_STEPS = 4096, 200, 10**18


class _Found(Struct):
    entities: dict[str, Entity]
    types_read: set[str]
    steps: int


class Parents(Struct):
    """What a route names before its end, such as an owner and a project. Calls name the same few again and again."""

    locates: list[Locate]
    types: set[str]
    names: list[str]
    values_in: Callable[[dict[str, Any]], Any]
    # As they are in the starting state.
    kept: dict[Any, _Found] = {}

    @staticmethod
    def of(operation: Operation) -> Parents | None:
        before_end = operation.template.rstrip("/").rpartition("/")[0]
        locates, names = [], list[str]()
        for locate in operation.locate:
            own = [name for each in locate.by for name in each.values()]
            if locate.every or locate.wildcard or not own or not all(n[:1] == "{" and n in before_end for n in own):
                break
            locates.append(locate)
            names += own
        return Parents(locates, {each.type for each in locates}, names, itemgetter(*names)) if locates else None

    def find(self, scope: Scope, store: Store) -> bool:
        """Whether they are now in `scope.found`, at the cost in steps that a search has."""
        try:
            found = self.kept.get(self.values_in(scope.arguments)) or self._search(scope.arguments, store)
        except (KeyError, TypeError):  # A body may hold anything under the name of a path argument.
            return False
        if found is None or not store.is_as_at_start(found.types_read):
            return False
        if store.budget:
            store.budget.spend(found.steps)
        scope.found |= found.entities
        return True

    def _search(self, arguments: dict[str, Any], store: Store) -> _Found | None:
        if not self.types.isdisjoint(store.changed) or len("".join(arguments[n] for n in self.names)) > _LONGEST_KEPT:
            return None
        watched = WatchedStore(store.start)
        watched.types_read |= self.types
        watched.budget = budget = Budget(_ANY_STEPS)
        scope = Scope(watched, arguments)
        for locate in self.locates:
            if len(entities := locating.find(scope, locate)) != 1:
                return None
            scope.found[locate.name] = entities[0]
        if len(self.kept) >= _MOST_KEPT:
            self.kept.clear()
        found = self.kept[self.values_in(arguments)] = _Found(scope.found, watched.types_read, _ANY_STEPS - budget.left)
        return found


class Keyed(Struct):
    """A locator whose one argument is the entity's key, and whose parent, if any, is held by its key."""

    type: str
    field: str
    argument: str
    within: tuple[str, str] | None

    @staticmethod
    def of(model: Model, locate: Locate) -> Keyed | None:
        if locate.every or locate.wildcard or locate.key is not None or not locate.by:
            return None
        entity_type = model.types[locate.type]
        if len(entity_type.key) != 1 or list(locate.by[0]) != entity_type.key:
            return None
        if locate.within and ((link := entity_type.links.get(locate.within[0])) is None or link.by is not None):
            return None
        return Keyed(locate.type, entity_type.key[0], locate.by[0][entity_type.key[0]], locate.within)

    def find(self, scope: Scope) -> Entity | None:
        key = scope.arguments.get(self.argument)
        if type(key) is not str or not (row := scope.rows.row(self.type, key)):
            return None
        if (str(own) if type(own := row.get(self.field)) is int else own) != key:
            return None
        if (within := self.within) and (parent := scope.found.get(within[1])):
            held = row.get(within[0])
            if (str(held) if type(held) is int else held) != parent.key:
                return None
        return tuple.__new__(Entity, (self.type, key, row))  # Twice as quick as the class's own.
