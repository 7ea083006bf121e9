"""Which questions to ask next: chiefly those that the model refuses, and also those that it was never checked on."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from soundstage._captures.exchange import Exchange
from soundstage._live.explore import safety
from soundstage._live.explore.doubts import argument_questions
from soundstage._live.explore.forms import Form
from soundstage._live.explore.pages import unread_pages
from soundstage._live.explore.questions import Questions, Subject, data_questions
from soundstage._live.explore.reads import Answers, Key, Read
from soundstage._live.explore.slots import Population
from soundstage._rules.world import DraftWorld
from soundstage._runtime.episode import Episode

# An operation, a purpose and its subject: the same from one round's model to the next.
Kind = tuple[str, str, str]
# Beyond the reads that the budget allows, this many of a kind are tried on the model.
_LOOK_AHEAD = 2000


@dataclass(frozen=True)
class Planned:
    read: Read
    # The same, unless `read` is a later page of it.
    first: Read
    questions: Questions
    refused: bool

    @property
    def kind(self) -> Kind:
        return kind_of(self.questions)


def kind_of(questions: Questions) -> Kind:
    return questions.form.operation.name, questions.purpose.name, questions.subject


def is_safe(world: DraftWorld, read: Read) -> bool:
    """Whether the request still is a call of the operation that it was made from, and may be sent."""
    operation, request = read.form.operation, read.request
    matched = world.router.match(request.method, request.path)
    reached = matched[0].operations.get(operation.variant) if matched else None
    is_same = reached is not None and reached[0].name == operation.name
    is_read = safety.why_not(operation) is None and safety.only_asks(read.arguments)
    return is_same and is_read and read.form.allows(request.path)


def plan(
    world: DraftWorld,
    forms: Sequence[Form],
    exchanges: Sequence[Exchange],
    *,
    round: int,
    answers: Answers,
    made: Counter[Kind],
    budget: int,
) -> list[Planned]:
    """In order of need. Kinds take turns, so that a budget that runs out leaves none of them untried."""
    population, episode = Population(world, exchanges), Episode(world)
    ranked: dict[Key, tuple[tuple[bool, int], Planned]] = {}
    for form in forms:
        subject = Subject(form, population)
        for questions in itertools.chain(data_questions(subject), argument_questions(subject)):
            if questions.purpose.round > round:
                continue
            done = made[kind_of(questions)]
            fresh = itertools.islice(_unanswered(world, questions, answers, forms), budget + _LOOK_AHEAD)
            wanted = sorted(_wanted(episode, questions, fresh, done), key=lambda each: not each.refused)
            for turn, each in enumerate(wanted, done + 1):
                ranked.setdefault(each.read.key, ((questions.purpose.round > 0, turn * _patience(each)), each))
    return [each for _, each in sorted(ranked.values(), key=lambda pair: pair[0])]


def _patience(planned: Planned) -> int:
    """A read that fills in the state helps every call that needs it. One that is only replayed helps itself."""
    if planned.read.form.operation.withheld:
        return 4
    return 1 if planned.refused else 3


def _unanswered(
    world: DraftWorld, questions: Questions, answers: Answers, forms: Sequence[Form]
) -> Iterator[tuple[Read, Read]]:
    """Each read that lacks an answer, with the first of its pages that does."""
    for read in questions.reads:
        pages = unread_pages(read, answers, forms) if questions.is_paged else [read] * (read.key not in answers)
        yield from ((read, page) for page in itertools.islice(pages, 1) if is_safe(world, page))


def _wanted(episode: Episode, questions: Questions, fresh: Iterable[tuple[Read, Read]], made: int) -> Iterator[Planned]:
    for first, read in fresh:
        if questions.most is not None and made >= questions.most:
            return
        refused = episode.send(read.request).source == "refused"
        if refused or questions.to_confirm is None or made < questions.to_confirm:
            made += 1
            yield Planned(read, first, questions, refused)
