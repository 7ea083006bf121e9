"""Where the keys of a read come from: the places in other answers that held the recorded ones.

A source gives all of a read's keys at once, from one object, what surrounds it, and the call that showed it. So a child
goes with its own parent, whether or not any field links the two.
"""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from soundstage._live.explore.nodes import ELEMENT, Node, is_key_name
from soundstage._values import is_scalar, text
from soundstage._wire import conventions
from soundstage._wire.routes import is_placeholder, pieces_of
from soundstage._wire.words import affinity, folded, stem

# A template, and a GraphQL field or RPC method.
Route = tuple[str, str | None]
Keys = tuple[str, ...]
# ("argument", name), or how many objects to go up, then the members to go down.
Spot = tuple[str | int, ...]

_ALIKE = 0.7
_MOST_EXAMPLES, _MOST_SPOTS, _MOST_GUESSES = 30, 3, 2


@dataclass(frozen=True, eq=False)
class Shown:
    """One answer, with the keys that its call was sent."""

    route: Route
    arguments: dict[str, str]
    nodes: Sequence[Node]


@dataclass(frozen=True)
class Source:
    route: Route
    place: tuple[str, ...]
    spots: tuple[Spot, ...]

    def keys_in(self, shown: Shown) -> Iterator[Keys]:
        for node in shown.nodes if shown.route == self.route else ():
            if node.place == self.place:
                around = _around(shown, node)
                if all(spot in around for spot in self.spots):
                    yield tuple(around[spot] for spot in self.spots)


class Index:
    def __init__(self, answers: Iterable[Shown]) -> None:
        self._holders: dict[str, list[tuple[Shown, Node, str]]] = defaultdict(list)
        for shown in answers:
            for node in shown.nodes:
                for member, value in node.scalars.items():
                    self._holders[value].append((shown, node, member))

    def sources(self, examples: Sequence[Keys], noun: str) -> list[Source]:
        """`noun` is what the read calls the thing that the last key names."""
        explained: Counter[Source] = Counter()
        telling: set[Source] = set()
        for keys in examples[:_MOST_EXAMPLES]:
            found = dict(self._candidates(keys, noun))
            explained.update(found.keys())
            telling.update(source for source, is_telling in found.items() if is_telling)
        best: dict[tuple[object, ...], Source] = {}
        for source in sorted(explained, key=lambda each: (-explained[each], not is_key_name(str(each.spots[-1][-1])))):
            best.setdefault((source.route, source.place, source in telling), source)
        # Serial numbers of different things overlap, so without a name to go by only the best fits are tried.
        return [each for each in best.values() if each in telling] or list(best.values())[:_MOST_GUESSES]

    def _candidates(self, keys: Keys, noun: str) -> Iterator[tuple[Source, bool]]:
        for shown, node, member in self._holders.get(keys[-1], ()):
            is_key = member in node.distinct or is_key_name(member)
            is_named = _is_named(noun, shown, node, member, is_key=is_key)
            if is_key or is_named:
                around = _around(shown, node) if keys[1:] else {}
                options = [[spot for spot, value in around.items() if value == key][:_MOST_SPOTS] for key in keys[:-1]]
                for spots in itertools.product(*options):
                    source = Source(shown.route, node.place, (*spots, (0, member)))
                    if (0, member) not in spots:
                        yield source, is_named or not keys[-1].isdecimal()


def noun_of(route: Route) -> str:
    literals = [
        word for delimiter, word in pieces_of(route[0]) if word and delimiter != "." and not is_placeholder(word)
    ]
    return route[1] or _last_noun(literals)


def _last_noun(names: Sequence[str]) -> str:
    vague = conventions.GENERIC | conventions.READ_VERBS | {"", "name", "id", "paginate"}
    return next((each for each in reversed(names) if folded(each) not in vague), "")


def _is_named(noun: str, shown: Shown, node: Node, member: str, *, is_key: bool) -> bool:
    nouns = [stem(member)] if member != ELEMENT else [_last_noun(node.place)]
    if is_key and (stem(member) == folded(member) or not is_key_name(member)):
        nouns.append(_last_noun(node.place))
        if not any(each.keys() for each in _above(node)):
            nouns.append(noun_of(shown.route))
    return any(affinity(noun, each) >= _ALIKE for each in nouns if each)


def _around(shown: Shown, node: Node) -> dict[Spot, str]:
    """The likeliest holders of a parent's key come first."""
    found: dict[Spot, str] = {("argument", name): value for name, value in shown.arguments.items()}
    for steps, each in enumerate([node, *_above(node)]):
        found |= {(steps, name): value for name, value in each.scalars.items()}
        inner = ((name, value) for name, value in each.members.items() if isinstance(value, dict))
        found |= {(steps, name, own): text(v) for name, value in inner for own, v in value.items() if is_scalar(v)}
    return found


def _above(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)
