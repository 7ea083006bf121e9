"""Recorded writes as patterns: which entity each was about, and where each of its arguments came from.

A pattern keeps the form of its call. It is used only where it changes no more than that call was seen to change.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from soundstage._runtime.episode import Episode
from soundstage._runtime.messages import Reply
from soundstage._tasks.bookkeeping import is_bookkeeping, is_history
from soundstage._tasks.generated.examples import Example, name_at, place_of
from soundstage._tasks.generated.reads import Read, Reads
from soundstage._tasks.generated.state import Item, Route, State
from soundstage._tasks.solutions import Path, answered
from soundstage._tasks.task import Step
from soundstage._values import is_empty, leaves, listed, text
from soundstage._wire import clocks

_LONGEST_CONSTANT = 24


class Change(NamedTuple):
    old: Item | None
    new: Item | None

    @property
    def item(self) -> Item:
        item = self.old or self.new
        assert item
        return item

    @property
    def kind(self) -> str:
        return "create" if self.old is None else "delete" if self.new is None else "change"

    @property
    def fields(self) -> list[str]:
        """Those that changed, but for clocks and revisions."""
        old, new = (self.old.fields, self.new.fields) if self.old and self.new else ({}, {})
        moved = (name for name in new if new[name] != old.get(name) and not (is_empty(new[name]) and name not in old))
        return [name for name in moved if not is_bookkeeping(name, new[name])]


@dataclass(slots=True, eq=False)
class Write:
    step: Step
    change: Change
    # Each kind of change that it made, with its table.
    shape: set[tuple[str, str]]
    # Arguments that name the entity or repeat its values, and those that it gave new values to.
    kept: dict[Path, Route] = field(default_factory=dict)
    given: dict[Path, Route] = field(default_factory=dict)
    # Arguments copied from a read of the entity, such as its ETag: that read, and the place in its reply.
    copied: dict[Path, tuple[Read, Path]] = field(default_factory=dict)
    # The tables whose rows linked to the entity.
    referrers: set[str] = field(default_factory=set)
    # The recorded calls of the same form, itself included.
    alike: list[Write] = field(default_factory=list)

    @property
    def type(self) -> str:
        return self.change.item.type


def writes_of(reads: Reads, examples: Sequence[Example]) -> list[Write]:
    forms: dict[str, Write] = {}
    for example in examples:
        others = [each.step for each in examples if each.step.tool == example.step.tool]
        if example.before and (write := _write(reads, example.step, example.before, others)):
            slots = (*write.kept, *write.given, *write.copied)
            constants = [leaf for leaf in leaves(write.step.arguments) if leaf[0] not in slots]
            form = repr((write.step.tool, write.type, write.change.kind, write.given, list(write.kept), constants))
            forms.setdefault(form, write).alike.append(write)
    return list(forms.values())


def changes_between(before: State, after: State) -> list[Change]:
    old, new = before.episode._store, after.episode._store
    tables = [name for name in new.changed if not before.tables[name].is_hidden]
    keys = [(name, key) for name in tables for key, row in new.changed[name].items() if row is not old.row(name, key)]
    changes = (Change(before.item(*each), after.item(*each)) for each in keys)
    return [each for each in changes if any(each) and (each.kind != "change" or each.fields)]


def shape_of(changes: Sequence[Change]) -> set[tuple[str, str]]:
    return {(each.kind, each.item.type) for each in changes}


def referrers_of(state: State, item: Item) -> set[str]:
    links = [
        (name, link) for name, each in state.tables.items() for link, end in each.links.items() if end == item.type
    ]
    having = state.episode._store.having
    return {name for name, link in links if having(name, link, item.key) or having(name, link, item.label or item.key)}


def told(reply: Reply) -> dict[Path, Any]:
    return dict(leaves([reply.headers, reply.body]))


def _write(reads: Reads, step: Step, episode: Episode, others: list[Step]) -> Write | None:
    before, after = State(episode), State(episode.fork())
    changes = changes_between(before, after) if answered(after.episode, step) else []
    own = [each for each in changes if not is_history(each.item.type)]
    writes = [_explained(Write(step, each, shape_of(changes)), before, after) for each in own[:8]]
    write = max(writes, key=_likelihood, default=None)
    if (
        write is None
        or not (write.kept or write.given)
        or {("create", write.type), ("delete", write.type)} <= write.shape
    ):
        return None
    write.referrers = referrers_of(before, write.change.item)
    for path, value in leaves(step.arguments):
        if path in write.kept or path in write.given or is_empty(value):
            continue
        is_constant = len(text(value)) <= _LONGEST_CONSTANT and all(
            (path, value) in leaves(o.arguments) for o in others
        )
        if source := _copied(reads, before, write.change.old, value):
            write.copied[path] = source
        elif not is_constant and place_of(episode._world, step.tool, path) != "path":
            return None
    return write


def _likelihood(write: Write) -> float:
    """That the call was about this entity, and did not only change it on the side."""
    if write.change.kind == "change":
        return len(write.kept) + 1.5 * len(write.given)
    return 2 * (len(write.kept) + len(write.given))


def _explained(write: Write, before: State, after: State) -> Write:
    old, new = write.change
    for path, value in leaves(write.step.arguments):
        place, name = place_of(before.episode._world, write.step.tool, path), name_at(path)
        if is_empty(value):
            continue
        route = new and after.route_to(new, name, value, is_address=place == "path" and not old)
        if old and not (route and route[0] in write.change.fields):
            route = new and _moved_link(write.change, before, after, name, value)
        if route and place != "header":
            write.given[path] = route
        elif old and (route := before.route_to(old, name, value, is_address=place == "path")):
            write.kept[path] = route
    return write


def _moved_link(change: Change, before: State, after: State, name: str, value: Any) -> Route | None:
    """The argument names the one entity that a list of links gained or lost."""
    assert change.old and change.new
    for link in change.fields:
        ends = {each.key: each for each in (*before.linked(change.old, link), *after.linked(change.new, link))}
        old, new = ({text(each) for each in listed(item.fields.get(link))} for item in (change.old, change.new))
        moved = [each for each in ends.values() if not (old ^ new).isdisjoint((each.key, each.label))]
        route = before.route_to(moved[0], name, value, is_address=True) if len(moved) == 1 else None
        if route and len(route) == 1 and text(value) != change.old.key:
            return link, route[0]
    return None


def _copied(reads: Reads, before: State, item: Item | None, value: Any) -> tuple[Read, Path] | None:
    is_generated = len(text(value)) > 8 or clocks.read(value) or text(value)[:1] == '"'
    return next(_places(reads, before, item, value), None) if item and is_generated else None


def _places(reads: Reads, before: State, item: Item, value: Any) -> Iterator[tuple[Read, Path]]:
    for read in reads.single[item.type]:
        if (step := read.about(before, item)) and (reply := answered(before.episode.fork(), step)):
            yield from ((read, path) for path, each in told(reply).items() if each == value)
