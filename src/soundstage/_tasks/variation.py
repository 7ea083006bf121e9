"""An app's varied starting state for a seed, made by calling its own tools.

It follows from the seed and from what the environment's id covers, so a task or a snapshot need store only the seed.
That is why a `@variation` stands among the app's modules and not among its tasks, and why no recording is read here.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from functools import partial
from random import Random
from typing import Any

import msgspec

from soundstage._app.program import TASKS_MODULE
from soundstage._app.world import AppWorld
from soundstage._rules.rows import Rows, Settled
from soundstage._runtime.endpoints import Endpoint
from soundstage._runtime.episode import Episode
from soundstage._runtime.messages import Reply
from soundstage._store.tables import Table
from soundstage._tasks.authoring import Tools, Variation, look_alike, store_of
from soundstage._tasks.families import guarded
from soundstage._tasks.solutions import Played, answered
from soundstage._tasks.task import Step
from soundstage._values import Row, is_scalar
from soundstage._wire.routes import parameter_names

_SECONDS, _MOST_ADDED = 120, 40


def varied_start(world: AppWorld, seed: int) -> Rows:
    # Not the episode's own seed, whose first generated ids would be these again.
    episode = Episode(world, int.from_bytes(hashlib.sha256(b"variation %d" % seed).digest()[:8]))
    random, tools = Random(f"variation {seed}"), Tools(world, partial(_take, episode))
    functions = [each.function for each in _variations(world)]
    for function in functions:
        guarded("The variation", function, partial(function, tools, store_of(episode), random), _SECONDS)
    for table in () if functions else world.tables.values():
        _add_look_alikes(episode, table, random)
    return _settled(world, episode)


def _variations(world: AppWorld) -> list[Variation]:
    modules = world.package.modules if world.package else {}
    own = [modules[name] for name in sorted(modules) if name.split(".")[1:2] != [TASKS_MODULE]]
    return list(dict.fromkeys(each for module in own for each in vars(module).values() if isinstance(each, Variation)))


def _take(episode: Episode, step: Step) -> Reply:
    episode._store.counters["clock"] = -1  # Every write happens just before an episode's clock starts.
    return Played(episode).take(step)


def _add_look_alikes(episode: Episode, table: Table, random: Random) -> None:
    """With no variation of the app's own: copies of rows under like names, through a tool that takes their fields."""
    rows = [row for _, row in episode._start.items(table.name) if isinstance(row.get(table.label or ""), str)]
    posts = [each for each in episode._world.endpoints.values() if each.is_tool and each.writes and each.body_type]
    for row in random.choices(rows, k=min(len(rows), _MOST_ADDED)) if rows and table.label else ():
        name = look_alike(row[table.label or ""], random)
        if episode._store.having(table.name, table.label or "", name):
            continue
        for endpoint, step in ((each, step) for each in posts for step in _copies(each, table, row, name)):
            trial = episode.fork()
            trial._store.counters["clock"] = -1
            if answered(trial, step) and _only_adds(episode, trial, table, name):
                episode._store, posts = trial._store, [endpoint]
                break


def _copies(endpoint: Endpoint, table: Table, row: Row, name: str) -> Iterator[Step]:
    fields = {field: value for field, value in row.items() if type(field) is str and is_scalar(value)}
    path = {
        each: fields.get(each, table.name) for each in (own.strip("{}") for own in parameter_names(endpoint.template))
    }
    label = {table.label or "": name}
    links = {field: value for field, value in fields.items() if field in table.links}
    for body in (links | label, label, {f: v for f, v in fields.items() if f not in table.key} | label):
        yield from (Step(endpoint.name, path | each) for each in (body, {"data": body}, {table.name: body}))


def _only_adds(before: Episode, after: Episode, table: Table, name: str) -> bool:
    made = after._store.having(table.name, table.label or "", name)
    kept = all(row is not None for rows in after._store.changed.values() for row in rows.values())
    is_known = not any(map(after._store.is_tainted, after._world.tables))
    return kept and is_known and len(made) == 1 and before._store.row(table.name, made[0]) is None


def _settled(world: AppWorld, episode: Episode) -> Rows:
    store = episode._store
    tables: dict[str, Any] = {**world.start.tables, **{name: dict(store.items(name)) for name in store.changed}}
    counters = {name: value for name, value in store.counters.items() if name not in ("clock", "tokens", "random")}
    model = world.start.model
    serials = {name: value for name, value in counters.items() if name in model.sequences}
    model = msgspec.structs.replace(model, sequences=model.sequences | serials)
    rows = Settled(model, tables, world.start.counters | counters)
    # A recorded answer about one of these types would show the values from before.
    rows.memo["varied"] = set(store.changed)
    return rows
