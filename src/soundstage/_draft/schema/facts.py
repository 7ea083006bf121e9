"""What answers showed of each entity's fields, and when."""

from __future__ import annotations

import bisect
import itertools
from operator import itemgetter
from typing import Any

from soundstage._draft.recording.operations import EntityId
from soundstage._values import UNKNOWN

# Of a fact.
PLACE = itemgetter(0)


class Facts(dict[EntityId, dict[str, list[tuple[int, Any]]]]):
    """For each entity, each field's values in time order, with the place of the call that showed each."""

    def __init__(self) -> None:
        super().__init__()
        # Types and fields that change with no write, such as a last-seen time.
        self.volatile: set[tuple[str, str]] = set()
        # Entities that a call named, and that no answer showed.
        self.unshown: set[EntityId] = set()

    def note(self, entity: EntityId, name: str, at: int, value: Any) -> None:
        history = self.setdefault(entity, {}).setdefault(name, [])
        history.append((at, value))
        if len(history) > 1 and history[-2][0] > at:
            history.sort(key=PLACE)

    def latest(self, entity: EntityId, name: str, at: int) -> Any:
        """The last value that was shown up to this call, or else the first after it."""
        history = self.get(entity, {}).get(name)
        if not history:
            return UNKNOWN
        return history[max(bisect.bisect_right(history, at, key=PLACE) - 1, 0)][1]

    def shown_at(self, entity: EntityId) -> list[int]:
        return sorted(set(map(PLACE, itertools.chain.from_iterable(self.get(entity, {}).values()))))

    def first_shown(self, entity: EntityId) -> int:
        return min(history[0][0] for history in self[entity].values() if history)

    def last_shown(self, entity: EntityId) -> int:
        return max(history[-1][0] for history in self[entity].values() if history)

    def entities(self, type_name: str) -> list[EntityId]:
        return [entity for entity in self if entity[0] == type_name]


def changes_in(history: list[tuple[int, Any]], since: int = -1) -> list[tuple[int, Any]]:
    """The facts from a place on, without those that plainly repeat the one before. Most do."""
    found, last = [], UNKNOWN
    for fact in history[bisect.bisect_left(history, since, key=PLACE) :]:
        value = fact[1]
        if value is not last and (type(value) is not str or value != last):
            found.append(fact)
        last = value
    return found
