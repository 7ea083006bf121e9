"""What recipes work with, and what they hand back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, TypeVar

from soundstage._runtime.drafting.drafter import Drafter
from soundstage._runtime.drafting.traits import Trait
from soundstage._runtime.episode import Episode
from soundstage._runtime.scope import Entity
from soundstage._runtime.world import World
from soundstage._tasks import wording
from soundstage._tasks.running import Ident, ident
from soundstage._tasks.survey import Survey
from soundstage._tasks.task import Step

_T = TypeVar("_T")


class UnfitError(Exception):
    """This draw cannot be made into a sound task. Another may."""


def need(value: _T | None) -> _T:
    if not value:
        raise UnfitError
    return value


@dataclass(slots=True, kw_only=True)
class Proposal:
    """A task that is not yet proved."""

    kind: str
    prompt: str
    # The same for two proposals that ask one thing in different words.
    gist: str
    targets: list[str]
    reads: list[Step]
    writes: list[Step] = field(default_factory=list)
    # Other writes with the same result.
    routes: list[list[Step]] = field(default_factory=list)
    # The fields that the prompt asks for, of each entity to create, change or delete. None: all that the writes send.
    asked: dict[Ident, list[str]] | None = None
    # The members of an "answer" check.
    question: dict[str, Any] | None = None
    # Values of arguments that the prompt does not spell out, and that its reader can work out.
    implied: list[Any] = field(default_factory=list)


# It draws one proposal, or raises UnfitError.
Recipe = Callable[[], Proposal]


class Workshop:
    def __init__(self, world: World, seed: int, vary: bool) -> None:
        self.world, self.model, self.seed, self.vary = world, world.model, seed, vary
        self.rows = world.varied(seed) if vary else world.start
        self.random = Random(f"tasks {seed}")
        self.drafter = Drafter(self.rows)
        self.survey = Survey(self.rows, self.episode)
        self.uses: Counter[str] = Counter()

    def episode(self) -> Episode:
        return Episode(self.world, self.seed, None, self.rows)

    def pick(self, choices: Sequence[_T]) -> _T:
        return self.random.choice(need(choices))

    def some(self, type_name: str) -> Entity:
        """One that an agent can find, and seldom one that earlier tasks are about."""
        found = list(self.survey.found[type_name].values())
        return min((self.pick(found) for _ in range(2)), key=lambda entity: self.uses[target_of(entity)])

    def trait(self, type_name: str, name: str) -> Trait:
        return self.drafter.traits[type_name][name]

    def plain_traits(self, type_name: str) -> list[Trait]:
        """The fields that a prompt can name with no doubt about which is meant."""
        named: dict[str, list[Trait]] = {}
        for trait in self.drafter.traits[type_name].values():
            if trait.kind != "opaque" and trait.field[0] not in "$_" and "@" not in trait.field:
                named.setdefault(wording.field_name(trait), []).append(trait)
        return [own[0] for name, own in named.items() if name and all(_agree(own[0], each) for each in own)]


def target_of(entity: Entity) -> str:
    return "/".join(ident(entity))


def _agree(a: Trait, b: Trait) -> bool:
    return a.values == b.values or a.field.partition(".")[0] == b.field.partition(".")[0]
