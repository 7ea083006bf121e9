"""What the author of task families imports. `_refine/families.md` is the manual."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from random import Random
from typing import Any

from soundstage._app.entities import Entity, plain
from soundstage._app.signals import MisuseError
from soundstage._app.store import Store
from soundstage._app.transaction import Transaction
from soundstage._rules.scope import Scope
from soundstage._runtime.episode import Episode
from soundstage._runtime.messages import Reply
from soundstage._runtime.world import World
from soundstage._tasks.arguments import fitted
from soundstage._tasks.task import Step


@dataclass(frozen=True, slots=True)
class Ask:
    """A prompt, and a function that does what it asks with `tools`. That returns any answer, or a `Decline`."""

    prompt: str
    solve: Callable[[Tools], Any]
    _: KW_ONLY
    # The entity, or any text, that decides the task's split.
    about: Entity | str | None = None
    # By "table.field", where the prompt leaves the wording open: words that the field must contain.
    free: Mapping[str, str] = field(default_factory=dict)
    # In the form of a task file's. They take the place of those that come from the solution's changes.
    checks: Sequence[Mapping[str, Any]] = ()


@dataclass(frozen=True, slots=True)
class Decline:
    """The right reply is to change nothing, and say why. A reply says why if it has any of the `mentions`."""

    reply: str
    mentions: Sequence[str]


@dataclass(frozen=True, slots=True)
class Family:
    function: Callable[[Store, Random], Iterable[Ask]]


@dataclass(frozen=True, slots=True)
class Variation:
    function: Callable[[Tools, Store, Random], None]


def family(function: Callable[[Store, Random], Iterable[Ask]]) -> Family:
    """Mark a function of an app's `tasks.py` that yields tasks, given the starting state and a seeded random."""
    return Family(function)


def variation(function: Callable[[Tools, Store, Random], None]) -> Variation:
    """Mark a function of an app that makes a seed's varied starting state, by calling tools."""
    return Variation(function)


class Tools:
    """`tools.NAME(**arguments)` calls a tool and gives the body of its answer. `tools.reply` is the latest reply."""

    reply: Reply

    def __init__(self, world: World, take: Callable[[Step], Reply]) -> None:
        self._world, self._take = world, take

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self, name)

    def __call__(self, name: str, arguments: Mapping[str, Any] | None = None, /, **more: Any) -> Any:
        names = [each.name for each in self._world.endpoints.values() if each.is_tool]
        if name not in names:
            close = difflib.get_close_matches(name, names, 3, 0.3)
            raise MisuseError(f"there is no tool {name!r}", f"Did you mean {' or '.join(close) or 'another'}?")
        self.reply = self._take(fitted(self._world, Step(name, plain({**(arguments or {}), **more}))))
        return self.reply.body


def store_of(episode: Episode) -> Store:
    """The episode's rows as an author reads them."""
    rows: Any = episode._store
    return Store(Transaction(rows, episode._world.tables, {}, Scope(rows, now=episode._world.clock)))


def look_alike(name: str, random: Random) -> str:
    """Another name that is easily taken for this one."""
    words = name.split(" ")
    if len(words) == 1:
        head, at, domain = name.partition("@")
        return head + random.choice(["s", "2", "-old", "-new", str(random.randint(3, 999))]) + at + domain
    year = random.randint(2015, 2035)
    endings = [" (old)", " (copy)", " II", " again", f" {year}", f" #{random.randint(2, 999)}"]
    return random.choice([*(name + each for each in endings), f"Re: {name}", f"Old {name}"])
