"""A draft's starting state for each seed, so that a policy cannot learn the recording by heart.

The state is varied by the application's own writes, as the model has them, so keys, links, counters and derived fields
stay as consistent as after any other calls. A write that fails, or that loses a value, is undone.
"""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterable
from random import Random

from msgspec.structs import replace

from soundstage._generation.drafting.calls import Draft, entities, entity_at, held
from soundstage._generation.drafting.drafter import Drafter
from soundstage._generation.drafting.inventing import invented
from soundstage._generation.drafting.skipping import skipping_failures
from soundstage._rules.expressions import link_value
from soundstage._rules.model import EntityType, Model
from soundstage._rules.rows import Rows, Settled, Store
from soundstage._rules.scope import Entity
from soundstage._rules.world import DraftWorld
from soundstage._runtime.dispatch import dispatch
from soundstage._runtime.tools import request_for
from soundstage._values import UNKNOWN, Row, is_empty, text
from soundstage.errors import SoundstageError

# For each type. They bound the cost of a seed on a large recording.
_MOST_CHANGED, _MOST_ADDED = 60, 6
_FAILURES_ALLOWED = 3
# How likely a field is to change. States and links mostly stay, since lists and their filters rest on them.
_CHANCES = {"name": 0.7, "email": 0.7, "number": 0.5, "text": 0.3, "colour": 0.5, "moment": 0.3}


def varied_start(world: DraftWorld, seed: int) -> Rows:
    if "drafter" not in world.start.memo:
        world.start.memo["drafter"] = Drafter(world.start)
    variation = _Variation(world, world.start.memo["drafter"], seed)
    for vary, type_name in itertools.product((variation.change, variation.add), world.model.types):
        with skipping_failures():
            vary(type_name)
        variation.store.roll_back()
    return variation.settled()


class _Variation:
    def __init__(self, world: DraftWorld, drafter: Drafter, seed: int) -> None:
        self.world, self.drafter, self.store = world, drafter, Store(world.start)
        self.random = Random(f"variation {seed}")
        # Not the episode's own seed, whose first generated ids would be these again.
        self.seed = int.from_bytes(hashlib.sha256(b"variation %d" % seed).digest()[:8])
        self.used: set[tuple[str, str]] = set()

    def change(self, type_name: str) -> None:
        keys = [key for key, _ in self.world.start.items(type_name)]
        keys = self.random.sample(keys, min(len(keys), _MOST_CHANGED))
        entity_type = self.world.model.types[type_name]
        for trait in sorted(self.drafter.editable(type_name), key=lambda trait: trait.kind != "name"):
            chance, failures = 0 if trait.field in entity_type.key else _CHANCES.get(trait.kind, 0), 0
            for key in keys if chance else ():
                entity = entity_at(self.store, type_name, key)
                if (
                    entity is None
                    or self.random.random() > chance
                    or not (old := held(self.store, entity, trait.field))
                ):
                    continue
                name = (
                    held(self.store, entity, entity_type.label) if trait.kind == "email" and entity_type.label else None
                )
                value = invented(trait, self.random, old, name if isinstance(name, str) else None)
                if value is None or (trait.kind in ("name", "email") and not self._is_fresh(type_name, value)):
                    continue
                ways = self.drafter.setting(self.store, entity, trait.field, value)
                failures = 0 if self._apply(draft for way in ways for draft in way) else failures + 1
                if failures > _FAILURES_ALLOWED:
                    break

    def add(self, type_name: str) -> None:
        writes, known = self.drafter.writes_to(type_name, "create"), entities(self.store, type_name)
        for _ in range(self.random.randint(1, min(len(known) // 4 + 1, _MOST_ADDED))) if writes and known else ():
            write, like = self.random.choice(writes), self.random.choice(known)
            made = self.drafter.creation(self.store, write, like, self.random, {}, extras=4)
            if made and made.values and self._is_fresh(type_name, made.name):
                self._apply([made.draft])

    def settled(self) -> Rows:
        model = self.world.model
        changed = {name: dict(self.store.items(name)) for name, table in self.store.changed.items() if table}
        serials = {name: value for name, value in self.store.counters.items() if name not in ("clock", "tokens")}
        types = {name: self._with_new_parents(each) for name, each in model.types.items()}
        rows = Settled(
            replace(model, types=types, sequences=model.sequences | serials), {**self.world.start.tables, **changed}
        )
        # A recorded answer about one of these types would show the values from before.
        rows.memo["varied"] = set(changed)
        return rows

    def _with_new_parents(self, entity_type: EntityType) -> EntityType:
        """All the children of an added entity are known, since it began with none."""
        clauses = [
            [["test", [name], "eq", link_value(self.store, Entity(link.type, key, row), link.by)]]
            for name, link in entity_type.links.items()
            for key, row in self.store.changed.get(link.type, {}).items()
            if row and self.store.is_new(link.type, key)
        ]
        return replace(entity_type, complete=[*entity_type.complete, *clauses])

    def _is_fresh(self, type_name: str, value: object) -> bool:
        size = len(self.used)
        self.used.add((type_name, text(value).casefold()))
        return len(self.used) > size

    def _apply(self, drafts: Iterable[Draft]) -> bool:
        for draft in drafts:
            before = self.store.fork()
            # Every write happens just before the episode's clock starts.
            self.store.counters["clock"] = -1
            try:
                reply, _ = dispatch(self.world, self.store, request_for(draft.operation, draft.for_tool()), self.seed)
            except SoundstageError:
                continue
            if reply.status < 400 and reply.source == "state" and _is_lossless(self.world.model, before, self.store):
                self.store.commit()
                return True
            self.store.roll_back()
        return False


def _is_lossless(model: Model, before: Store, after: Store) -> bool:
    """Whether all that could be answered before still can be."""
    if any(map(after.is_tainted, model.types)):
        return False
    for type_name, table in after.changed.items():
        earlier = before.changed.get(type_name, {})
        for key, row in table.items():
            if row is not earlier.get(key) and (
                row is None or _has_gaps(after, type_name, row, before.row(type_name, key))
            ):
                return False
    return True


def _has_gaps(store: Store, type_name: str, row: Row, old: Row | None) -> bool:
    """A changed entity must keep all that it had, and a new one have what every recorded one has."""
    if old and any(is_empty(row.get(name, UNKNOWN)) and not is_empty(value) for name, value in old.items()):
        return True
    usual = [old] if old else [each for _, each in store.start.items(type_name)][:50]
    needed = set.intersection(*map(set, usual)) if usual else set()
    entity = Entity(type_name, "", row)
    return any(name[:1] != "$" and held(store, entity, name) is UNKNOWN for name in needed - row.keys())
