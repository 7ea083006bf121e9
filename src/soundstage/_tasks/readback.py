"""The reads that show what a solution did."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from soundstage._runtime.episode import Episode
from soundstage._tasks.arguments import schema_of
from soundstage._tasks.generated.reads import Reads
from soundstage._tasks.generated.state import State
from soundstage._tasks.solutions import Played, answered
from soundstage._tasks.task import Step

_MOST, _MOST_NEW = 25, 5


def reads_of_old(reads: Reads, solved: Played) -> list[Step]:
    """Reads that can be made before the solution too, and whose answers it changes."""
    start, diff = Episode(solved.episode._world), solved.episode.diff()

    def is_telling(step: Step) -> bool:
        if (before := answered(start.fork(), step)) is None:
            return False
        after = solved.episode.fork().call(step.tool, step.arguments)
        return after.source != "refused" and (after.status, after.body) != (before.status, before.body)

    steps = {repr(each): each for each in _candidates(reads, solved)}.values()
    return list(islice(filter(is_telling, steps), min(len(diff["changed"]) + len(diff["deleted"]) + 3, _MOST)))


def reads_of_new(reads: Reads, solved: Played) -> list[Step]:
    """One read of each entity that it created."""
    state, steps = State(solved.episode), list[Step]()
    for entry in solved.episode.diff()["created"]:
        item = state.item(entry["type"], entry["key"])
        own = (read.about(state, item) for read in reads.single[entry["type"]] if item)
        steps += islice((step for step in own if step and answered(solved.episode.fork(), step)), 1)
    return steps[:_MOST_NEW]


def _candidates(reads: Reads, solved: Played) -> Iterator[Step]:
    world, diff = solved.episode._world, solved.episode.diff()
    items = (reads.state.item(each["type"], each["key"]) for each in (*diff["changed"], *diff["deleted"]))
    yield from filter(None, (reads.reading(item) for item in items if item))
    for step in solved.steps:
        yield from _reads_above(solved, step) if world.endpoints[step.tool].writes else [step]
    types = {each["type"] for entries in diff.values() for each in entries}
    for listing in reads.listings:
        if not listing.shown or any(item.type in types for item in listing.shown):
            yield from listing.steps


def _reads_above(solved: Played, write: Step) -> Iterator[Step]:
    """Of /tickets/3/close, they are /tickets/3 and /tickets."""
    world = solved.episode._world
    for name, endpoint in world.endpoints.items():
        is_above = endpoint.style == "rest" and world.endpoints[write.tool].template.startswith(endpoint.template)
        if endpoint.is_tool and not endpoint.writes and is_above:
            needed = schema_of(world, name).get("required", ())
            yield Step(name, {each: write.arguments[each] for each in needed if each in write.arguments})
