"""Which questions to ask next: those that the model refuses, then those that it was never checked on."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from soundstage._captures.exchange import Exchange
from soundstage._record.explore import safety
from soundstage._record.explore.doubts import argument_questions
from soundstage._record.explore.forms import Form
from soundstage._record.explore.questions import Questions, Subject, data_questions
from soundstage._record.explore.reads import Key, Read, key_of
from soundstage._record.explore.slots import Population
from soundstage._runtime.episode import Episode
from soundstage._runtime.world import World

# An operation, a purpose and its subject: the same from one round's model to the next.
Kind = tuple[str, str, str]
# Beyond the reads that the budget allows, this many of a kind are tried on the model.
_LOOK_AHEAD = 2000


@dataclass(frozen=True)
class Planned:
    read: Read
    questions: Questions
    refused: bool

    @property
    def kind(self) -> Kind:
        return kind_of(self.questions)


def kind_of(questions: Questions) -> Kind:
    return questions.form.operation.name, questions.purpose.name, questions.subject


def key(read: Read) -> Key:
    request = read.request
    return key_of(request.method, request.path, request.query, request.body)


def is_safe(world: World, read: Read) -> bool:
    """Whether the request still is a call of the operation that it was made from, and may be sent."""
    operation, request = read.form.operation, read.request
    matched = world.router.match(request.method, request.path)
    reached = matched[0].operations.get(operation.variant) if matched else None
    is_same = reached is not None and reached[0].name == operation.name
    is_read = safety.why_not(operation) is None and safety.only_asks(read.arguments)
    return is_same and is_read and read.form.allows(request.path)


def plan(
    world: World,
    forms: Sequence[Form],
    exchanges: Sequence[Exchange],
    *,
    round: int,
    asked: Container[Key],
    made: Counter[Kind],
    budget: int,
) -> list[Planned]:
    """In order of need. Kinds take turns, so that a budget that runs out leaves none of them untried."""
    population, episode = Population(world, exchanges), Episode(world)
    ranked: dict[Key, tuple[tuple[bool, int, int], Planned]] = {}
    for form in forms:
        subject = Subject(form, population)
        for questions in itertools.chain(data_questions(subject), argument_questions(subject)):
            if questions.purpose.round > round:
                continue
            turns: Counter[bool] = Counter()
            for each in _wanted(world, episode, questions, asked, made[kind_of(questions)], budget):
                is_urgent = each.refused or questions.purpose.round == 0
                turns[is_urgent] += 1
                rank = not is_urgent, min(questions.purpose.round, 1), turns[is_urgent]
                ranked.setdefault(key(each.read), (rank, each))
    return [each for _, each in sorted(ranked.values(), key=lambda pair: pair[0])]


def _wanted(
    world: World, episode: Episode, questions: Questions, asked: Container[Key], made: int, budget: int
) -> Iterator[Planned]:
    fresh = (read for read in questions.reads if key(read) not in asked and is_safe(world, read))
    for read in itertools.islice(fresh, budget + _LOOK_AHEAD):
        if questions.most is not None and made >= questions.most:
            return
        refused = episode.send(read.request).source == "refused"
        if refused or questions.to_confirm is None or made < questions.to_confirm:
            made += 1
            yield Planned(read, questions, refused)
