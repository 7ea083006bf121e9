"""Recorded reads as patterns: the same request for other keys."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import msgspec

from soundstage._captures.scrub.scan import is_secret_name
from soundstage._live.explore.forms import STYLES, Arguments, Example, Form, Place, placed_arguments
from soundstage._live.explore.nodes import is_key_name
from soundstage._live.explore.questions import Subject, includes, widened
from soundstage._live.explore.reads import Read
from soundstage._live.explore.slots import Slot
from soundstage._live.explore.sources import Keys, Route, Shown, noun_of
from soundstage._live.explore.templates import Observed
from soundstage._values import is_scalar, listed, text
from soundstage._wire import conventions
from soundstage._wire.routes import parameter_names
from soundstage._wire.words import ID_WORDS, folded, last_part, stem

_PAGING = conventions.LIMIT | conventions.OFFSET | conventions.PAGE | conventions.CURSOR
_MOST_VARIANTS = 40


class Pattern(Subject):
    """One route, and the arguments that name the thing which it is about."""

    def __init__(self, form: Form, holes: Sequence[str]) -> None:
        self.form, self.holes = form, list(holes)
        self.needed, self.optional = [Slot("", ((name, ""),)) for name in holes], []
        self.route: Route = form.operation.template, form.operation.variant
        # Arguments that were seen to show what the plain list hides.
        self.revealing: list[Arguments] = []

    @cached_property
    def subject(self) -> str:
        """The same for all routes below one thing, as for /tickets/{1} and /tickets/{1}/notes."""
        template = self.route[0]
        is_by_path = all(name[0] == "{" for name in self.holes)
        return template[: template.rfind("}") + 1] if is_by_path else f"{self.route} {self.holes}"

    @cached_property
    def noun(self) -> str:
        if self.holes[-1][0] == "{":
            return noun_of((self.subject, None))
        named = stem(last_part(self.holes[-1]))
        return noun_of(self.route) if named in ID_WORDS or named in conventions.NATURAL_KEYS else named

    def keys_of(self, arguments: Arguments) -> Keys:
        return tuple(text(listed(arguments[name])[0]) for name in self.holes)

    def plain(self, keys: Keys) -> Iterator[Read]:
        named = {
            name: self.form.spelled(name, self._typed(name, key)) for name, key in zip(self.holes, keys, strict=True)
        }
        for setting, like in itertools.product(self.settings, self.selections):
            yield Read(self.form, setting | named, like)

    @cached_property
    def enrichments(self) -> list[Arguments]:
        return list(includes(self.form))

    def variants(self, keys: Keys, plain: Read) -> list[Arguments]:
        """Arguments that may show more than the plain list: lifts of a default, and those sent for these keys."""
        fixed = {*self.holes, *self.form.paging.values()}
        sent = [each.arguments for each in self.form.examples if self.keys_of(each.arguments) == keys]
        alone = [{name: value} for each in sent for name, value in each.items() if _may_reveal(name)]
        guessed = [read.arguments for read in widened(self, plain)]
        tried = (*self.lifts, *guessed, *alone, *sent) if sent else ()
        changes = [{name: value for name, value in each.items() if name not in fixed} for each in tried]
        return list({text(each): each for each in changes if each}.values())[:_MOST_VARIANTS]

    def _typed(self, name: str, key: str) -> Any:
        return (
            int(key) if key.isascii() and key.isdecimal() and type(listed(self.form.values(name)[0])[0]) is int else key
        )


def patterns_of(reads: Sequence[Observed], held: set[str]) -> list[Pattern]:
    """`held` are the values that name something in an answer."""
    routes: dict[tuple[object, ...], list[Observed]] = defaultdict(list)
    for each in reads:
        if each.call.style in STYLES and isinstance(each.answer, dict | list):
            routes[each.exchange.method, each.template, each.call.variant].append(each)
    return [pattern for calls in routes.values() for pattern in _patterns(calls, held)]


def shown_in(call: Observed) -> Shown:
    return Shown((call.template, call.call.variant), scalars_of(_example(call)[0].arguments), call.nodes)


def scalars_of(arguments: Arguments) -> dict[str, str]:
    return {name: text(listed(value)[0]) for name, value in arguments.items() if _is_one(value)}


def _patterns(calls: list[Observed], held: set[str]) -> Iterator[Pattern]:
    """One for each least set of keys that the route was sent. Any further key only filters."""
    operation = msgspec.structs.replace(calls[0].operation, template=calls[0].template or "/")
    examples = [_example(each) for each in calls]
    keyed = [
        frozenset(name for name, value in each.arguments.items() if _is_key(name, value, held)) for each, _ in examples
    ]
    for names in dict.fromkeys(each for each in keyed if not any(other < each for other in keyed)):
        own = [pair for pair, sent in zip(examples, keyed, strict=True) if names <= sent]
        places = {name: place for _, each in own for name, place in each.items()}
        form = Form(operation, [example for example, _ in own], places)
        yield Pattern(form, [*parameter_names(operation.template), *sorted(names)])


def _example(call: Observed) -> tuple[Example, dict[str, Place]]:
    path = dict(zip(parameter_names(call.template), call.keys, strict=True))
    placed = dict(map(_opened, placed_arguments(call.operation, path, call.call).items()))
    arguments = {".".join(place[1:]): value for place, value in placed.items()}
    return Example(call.exchange, call.call, arguments, call.answer), {".".join(place[1:]): place for place in placed}


def _opened(argument: tuple[Place, Any]) -> tuple[Place, Any]:
    """`input: {id: 7}` is the argument `input.id`."""
    place, value = argument
    if isinstance(value, dict) and len(value) == 1 and is_key_name(name := next(iter(value))) and _is_one(value[name]):
        return (*place, name), value[name]
    return argument


def _is_one(value: Any) -> bool:
    return len(listed(value)) == 1 and is_scalar(listed(value)[0])


def _is_key(name: str, value: Any, held: set[str]) -> bool:
    own = last_part(name)
    if name[0] == "{" or not _is_one(value) or is_secret_name(own) or folded(own) in _PAGING | conventions.SEARCH:
        return False
    return text(listed(value)[0]) in held


def _may_reveal(name: str) -> bool:
    own = folded(last_part(name))
    is_shaping = own in conventions.SORT | conventions.DIRECTION | conventions.SELECT | conventions.SEARCH | _PAGING
    return not is_shaping and not is_secret_name(last_part(name))
