"""What recipes work with, and what they hand back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, TypeVar

from soundstage._generation.drafting.drafter import Drafter
from soundstage._generation.drafting.traits import Trait, are_forms
from soundstage._rules.scope import Entity
from soundstage._rules.world import DraftWorld
from soundstage._runtime.episode import Episode
from soundstage._tasks import wording
from soundstage._tasks.running import Ident, ident
from soundstage._tasks.survey import Survey
from soundstage._tasks.task import Step

_T = TypeVar("_T")
_FEW, _PLENTY = 6, 20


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
    def __init__(self, world: DraftWorld, seed: int, vary: bool) -> None:
        self.world, self.model, self.seed, self.vary = world, world.model, seed, vary
        self.rows = world.varied(seed) if vary else world.start
        self.random = Random(f"tasks {seed}")
        self.drafter = Drafter(self.rows)
        self.survey = Survey(self.rows, self.episode)
        self.uses: Counter[str] = Counter()
        self._plain: dict[str, list[Trait]] = {}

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
        """The fields that matter to people, and that a prompt can name with no doubt about which is meant."""
        if type_name not in self._plain:
            named: dict[str, list[Trait]] = {}
            for trait in self.drafter.traits[type_name].values():
                if trait.kind != "opaque" and not trait.field.startswith(("$", "_")) and "@" not in trait.field:
                    named.setdefault(wording.field_name(trait), []).append(trait)
            clear = [own for name, own in named.items() if name and all(_agree(own[0], each) for each in own)]
            # Beside an assignee, a field that is only called "user" leaves open which of them is meant.
            if sum(wording.is_person(own[0].end or "") for own in clear) > 1:
                clear = [own for own in clear if wording.field_name(own[0]) != "user"]
            self._plain[type_name] = [first for own in clear if (first := next(filter(self._matters, own), None))]
        return self._plain[type_name]

    def subjects(self) -> list[str]:
        """The types to make tasks about. Of two that go by one word, a prompt can only mean the more prominent."""
        sizes = {name: len(self.survey.found[name]) for name in self.model.types}
        written = [name for name in sizes if self.is_written(name)]
        by_noun: dict[str, str] = {}
        for name in sorted(sizes, key=lambda name: (name not in written, name[-1:].isdigit())):
            by_noun.setdefault(wording.noun(name), name)
        if sum(sizes[name] for name in written) < _PLENTY:
            return list(by_noun.values())
        # What nobody was seen to write is mostly the application's own: its settings, columns and roles.
        pairs = [{name, link.type} for name, each in self.model.types.items() for link in each.links.values()]
        related = {name for pair in pairs if not pair.isdisjoint(written) for name in pair if sizes[name] > _FEW}
        return [name for name in by_noun.values() if name in written or name in related]

    def is_written(self, type_name: str) -> bool:
        return any(write.effect.type == type_name for write in self.drafter.writes)

    def _matters(self, trait: Trait) -> bool:
        """Applications show far more than anyone sets or asks about: flags, counters and addresses of their own."""
        writes = [write for write in self.drafter.writes if write.effect.type == trait.type]
        if any(write.slots_for(trait.field) for write in writes) or trait.field in self.model.types[trait.type].tallies:
            return True
        is_plain = trait.field.count(".") < 2 and len(trait.words) <= 2 and trait.kind != "url"
        return is_plain and (
            not writes or trait.kind in ("link", "links", "name", "email", "pairs") or len(trait.words) == 1
        )


def target_of(entity: Entity) -> str:
    return "/".join(ident(entity))


def _agree(a: Trait, b: Trait) -> bool:
    return a.values == b.values or are_forms(a.field, b.field) or not b.values
