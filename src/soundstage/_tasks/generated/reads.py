"""How an agent finds an entity: the recorded reads without filters, aimed at other entities and paged to their end."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from soundstage._tasks.arguments import argument_fault, fitted, schema_of
from soundstage._tasks.generated.examples import name_at, place_of, with_values
from soundstage._tasks.generated.sightings import Node, Sightings
from soundstage._tasks.generated.state import Item, Route, State
from soundstage._tasks.solutions import Path, answered, typed_as
from soundstage._tasks.task import Step
from soundstage._values import is_scalar, leaves, text
from soundstage._wire import conventions as names
from soundstage._wire.words import folded

_SORTS = names.SORT | names.DIRECTION
_NO_FILTER = _SORTS | names.LIMIT | names.OFFSET | names.PAGE | names.SELECT | names.SWITCH
_MOST_PAGES, _MOST_PARENTS, _MOST_FORMS, _DEEPEST = 30, 30, 6, 3


@dataclass(frozen=True, slots=True, eq=False)
class Read:
    """A recorded read of one entity, or of what belongs to one, with the arguments that name that entity."""

    step: Step
    type: str
    routes: dict[Path, Route]

    def about(self, state: State, item: Item) -> Step | None:
        old = dict(leaves(self.step.arguments))
        values = {path: typed_as(old[path], state.at(item, route)) for path, route in self.routes.items()}
        step = Step(self.step.tool, with_values(self.step.arguments, values))
        return fitted(state.episode._world, step) if all(map(is_scalar, values.values())) else None


@dataclass(slots=True, eq=False)
class Listing:
    parent: Item | None
    # Those that find the parent, and then the pages.
    steps: list[Step]
    # Each with how many of the steps it takes.
    shown: dict[Item, tuple[int, Node]] = field(default_factory=dict)


class Reads:
    def __init__(self, state: State, steps: Sequence[Step]) -> None:
        self.state, self.sightings, self._world = state, Sightings(state), state.episode._world
        self.listings: list[Listing] = []
        self.single: dict[str, list[Read]] = defaultdict(list)
        self.nested: list[Read] = []
        self._where: dict[Item, list[Listing]] = defaultdict(list)
        self._by_key: dict[str, list[Item]] = defaultdict(list)
        for item in (each for items in self.sightings.named.values() for each in items):
            for value in dict.fromkeys(text(item.fields.get(each)) for each in self._names_of(item)):
                self._by_key[value].append(item)
        forms: dict[Any, int] = defaultdict(int)
        steps = [self._unsorted(each) for each in {repr(each): each for each in steps}.values()]
        for step in sorted({repr(each): each for each in steps}.values(), key=lambda each: len(each.arguments)):
            self._learn(step, forms)
        self._descend()

    def found(self, table: str) -> list[Item]:
        return [each for each in self.state.all(table) if each in self._where]

    def finding(self, item: Item, field: str | None = None) -> list[Step] | None:
        """The reads that show the entity, and that field of it."""
        places = sorted(self._where.get(item, ()), key=lambda each: each.shown[item][0])
        for listing in places:
            count, node = listing.shown[item]
            if field is None or self.sightings.shows(item, node, field):
                return listing.steps[:count]
        own = self.reading(item, field) if places else None
        return [*places[0].steps[: places[0].shown[item][0]], own] if own else None

    def reading(self, item: Item, field: str | None = None) -> Step | None:
        for step in filter(None, (read.about(self.state, item) for read in self.single[item.type])):
            node = self._shown(step).get(item)
            if node is not None and (field is None or self.sightings.shows(item, node, field)):
                return step
        return None

    def _names_of(self, item: Item) -> list[str]:
        table = self.state.tables[item.type]
        others = [name for name in item.fields if folded(name) in (*names.NATURAL_KEYS, "number", "iid")]
        return [*table.key[-1:], table.label or "", *others]

    def _unsorted(self, step: Step) -> Step:
        """A sort that suited one list may leave ties in another, which the application orders as it likes."""
        bare = Step(step.tool, {name: each for name, each in step.arguments.items() if folded(name) not in _SORTS})
        return bare if bare != step and not argument_fault(self._world, bare) and self._shown(bare) else step

    def _shown(self, step: Step) -> dict[Item, Node]:
        reply = answered(self.state.episode.fork(), step)
        return self.sightings.of(reply.body) if reply else {}

    def _learn(self, step: Step, forms: dict[Any, int]) -> None:
        sent = [(path, value) for path, value in leaves(step.arguments) if not _is_plain(path, value)]
        is_address = all(place_of(self._world, step.tool, path) == "path" for path, _ in sent)
        candidates = [item for _, value in sent[::-1] for item in self._by_key.get(text(value), ())]
        shown, is_general = self._shown(step), False
        for item in candidates[:40] if shown else ():
            routes = {path: self.state.route_to(item, name_at(path), value, is_address=True) for path, value in sent}
            if any(not route and place_of(self._world, step.tool, path) != "path" for path, route in routes.items()):
                continue
            read = Read(step, item.type, {path: route for path, route in routes.items() if route})
            is_parent = any(self.belongs(each, item) for each in shown)
            is_general |= item in shown or is_parent
            forms[form := repr((step.tool, item.type, with_values(step.arguments, dict(read.routes))))] += 1
            if forms[form] == 1 and item in shown and len(self.single[item.type]) < _MOST_FORMS:
                self.single[item.type].append(read)
            if (
                forms[form] == 1
                and is_parent
                and sum(each.step.tool == step.tool for each in self.nested) < _MOST_FORMS
            ):
                self.nested.append(read)
        if shown and is_address and not is_general:
            self._list(None, step)

    def belongs(self, item: Item, parent: Item) -> bool:
        table = self.state.tables[item.type]
        is_linked = any(parent in self.state.linked(item, link) for link in table.links)
        return is_linked or (item.type != parent.type and item.key.startswith(f"{parent.key}/"))

    def _descend(self) -> None:
        done = set()
        for read in self.nested * _DEEPEST:
            for parent in self.found(read.type)[:_MOST_PARENTS]:
                if (read, parent) not in done and (step := read.about(self.state, parent)):
                    done.add((read, parent))
                    self._list(parent, step)

    def _list(self, parent: Item | None, step: Step) -> None:
        paging = next((each for each in self._paths(step) if folded(name_at(each)) in names.PAGE | names.OFFSET), None)
        if paging and len(paging) == 1:
            step = Step(step.tool, {name: value for name, value in step.arguments.items() if name != paging[0]})
        if any(each.parent is parent and step in each.steps for each in self.listings):
            return
        listing = Listing(parent, list(self.finding(parent) or ()) if parent else [])
        for page, shown in self._pages(step, paging):
            listing.steps.append(page)
            listing.shown = {item: (len(listing.steps), node) for item, node in shown.items()} | listing.shown
        self.listings.append(listing)
        for item in listing.shown:
            self._where[item].append(listing)

    def _paths(self, step: Step) -> list[Path]:
        offered = [(name,) for name in schema_of(self._world, step.tool)["properties"]]
        paths = [*(path for path, _ in leaves(step.arguments)), *offered]
        return [path for path in paths if place_of(self._world, step.tool, path) != "path"]

    def _pages(self, step: Step, paging: Path | None) -> Iterator[tuple[Step, dict[Item, Node]]]:
        reply = answered(self.state.episode.fork(), step)
        seen = self.sightings.of(reply.body) if reply else {}
        yield step, dict(seen)
        size = _longest_list(reply.body) if reply else 0
        for number in range(1, _MOST_PAGES) if paging and size else ():
            assert paging
            value = number if folded(name_at(paging)) in names.PAGE else number * size
            arguments = with_values({paging[0]: None} | step.arguments, {paging: value})
            shown = self._shown(page := fitted(self._world, Step(step.tool, arguments)))
            if shown.keys() - seen.keys():
                seen |= shown
                yield page, shown
            elif number > 1 or value != number:  # Pages may count from 1.
                return


def _is_plain(path: Path, value: Any) -> bool:
    """Whether the argument leaves out no entity."""
    is_known = any(isinstance(each, str) and folded(each) in _NO_FILTER for each in path)
    return (is_known and folded(name_at(path)) != "number") or value in ("all", "*", None, "")


def _longest_list(value: Any) -> int:
    if isinstance(value, dict):
        return max(map(_longest_list, value.values()), default=0)
    return len(value) if isinstance(value, list) else 0
