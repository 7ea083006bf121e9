"""Running a solution, and running it again at another time and with other ids, which shows what is generated."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from soundstage._runtime.episode import Episode
from soundstage._runtime.messages import Reply
from soundstage._runtime.world import World
from soundstage._tasks.arguments import argument_fault
from soundstage._tasks.task import Step
from soundstage._values import is_scalar, leaves, text
from soundstage._wire.words import ID_WORDS, words
from soundstage.errors import SoundstageError

Path = tuple[Any, ...]
Diff = dict[str, list[dict[str, Any]]]
# A type and a key.
Ident = tuple[str, str]
# A day, an hour, a minute and a second, so that a clock differs however coarsely it is spelled.
_LATER_SECONDS, _LATER_SERIALS, _MOST_READINGS = 90_061, 1000, 16


class SolutionError(Exception):
    """Its argument says which step failed, and how."""


@dataclass(slots=True)
class Played:
    """An episode, with the steps that it has taken and their replies."""

    episode: Episode
    steps: list[Step] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)
    # Of a second run: for each step, the arguments that hold a value which an earlier step generated.
    references: list[Sequence[Path]] = field(default_factory=list)

    def take(self, step: Step) -> Reply:
        where = f"Step {len(self.steps) + 1} of its solution"
        try:
            reply = self.episode.call(step.tool, step.arguments)
        except SoundstageError as error:
            cause = step.tool in self.episode._world.endpoints and argument_fault(self.episode._world, step)
            raise SolutionError(f"{where} ({step.tool}) cannot be sent: {cause or error.message}") from error
        if not is_success(reply):
            how = "is refused" if reply.source == "refused" else f"fails, with status {reply.status}"
            cause = argument_fault(self.episode._world, step) or text(reply.body)[:200]
            raise SolutionError(f"{where} ({step.tool}) {how}: {cause}")
        self.steps.append(step)
        self.replies.append(reply)
        return reply


def play(episode: Episode, steps: Sequence[Step]) -> Played:
    played = Played(episode)
    for step in steps:
        played.take(step)
    return played


def is_success(reply: Reply) -> bool:
    # GraphQL and JSON-RPC report a failure under status 200.
    failed = isinstance(reply.body, dict) and (
        reply.body.get("errors") or ("jsonrpc" in reply.body and reply.body.get("error") is not None)
    )
    return reply.status < 400 and reply.source in ("state", "recording") and not failed


def answered(episode: Episode, step: Step) -> Reply | None:
    """The reply, if the call succeeded and nothing in it is a guess."""
    try:
        return Played(episode).take(step)
    except SolutionError:
        return None


def touched(diff: Diff) -> set[Ident]:
    return {(entry["type"], entry["key"]) for entries in diff.values() for entry in entries}


def play_later(first: Played) -> Played | None:
    """None if the steps work only at the start. Ids stay if the steps hold one in a form that no reply showed."""
    if not any(first.episode._store.changed.values()):
        return Played(first.episode, first.steps, first.replies, [()] * len(first.steps))
    return _play_later(first, _LATER_SERIALS) or _play_later(first, 0)


def _play_later(first: Played, serials: int) -> Played | None:
    own = first.episode
    later, moved = Played(Episode(own._world, own._seed + 1, None, own._start)), dict[str, Any]()
    counters = [(name, value) for name, value in own._store.counters.items() if not name.startswith("tainted")]
    # Each by another amount, so that a new id tells which table it is of.
    later.episode._store.counters = {name: n + serials * at for at, (name, n) in enumerate(counters, 1) if serials}
    later.episode._store.counters["clock"], later.episode._version = _LATER_SECONDS, object()
    for step, reply in zip(first.steps, first.replies, strict=True):
        for paths in itertools.islice(_readings(own._world, step, moved), _MOST_READINGS):
            if again := answered(later.episode, sent := Step(step.tool, swapped(step.arguments, moved, paths))):
                break
        else:
            return None
        later.steps.append(sent)
        later.references.append(paths)
        moved |= moved_values(reply, again)
    return later


def moved_values(first: Reply, second: Reply) -> dict[str, Any]:
    """Where two replies differ: each value of the first, spelled out, and what stands for it in the second."""
    if first.body == second.body and first.headers == second.headers:
        return {}
    others = dict(leaves(_told(second)))
    pairs = ((value, others.get(path)) for path, value in leaves(_told(first)))
    return {text(a): b for a, b in pairs if is_scalar(a) and is_scalar(b) and a != b}


def _told(reply: Reply) -> list[Any]:
    headers = {name: reply.headers.get(name, "") for name in ("etag", "location", "last-modified")}
    return [headers, headers["location"].rstrip("/").rpartition("/")[2], reply.body]


def _readings(world: World, step: Step, moved: Mapping[str, Any]) -> Iterator[Sequence[Path]]:
    """A small number may be a new id or may just look like one. The likeliest reading comes first."""
    held = [(path, text(value)) for path, value in leaves(step.arguments) if is_scalar(value) and text(value) in moved]
    yield [path for path, value in held if not value.isdecimal() or len(value) > 6 or _names_new(world, path, value)]
    for count in range(len(held), -1, -1) if held else ():
        yield from itertools.combinations([path for path, _ in held], count)


def _names_new(world: World, path: Path, value: str) -> bool:
    name = next(each for each in reversed(path) if isinstance(each, str))
    ends = {table.links[name] for table in world.tables.values() if name in table.links}
    ends |= set(words(name)) & world.tables.keys()
    return all(world.start.row(end, value) is None for end in ends) if ends else not ID_WORDS.isdisjoint(words(name))


def swapped(value: Any, swaps: Mapping[str, Any], paths: Sequence[Path], path: Path = ()) -> Any:
    if isinstance(value, dict):
        return {name: swapped(each, swaps, paths, (*path, name)) for name, each in value.items()}
    if isinstance(value, list):
        return [swapped(each, swaps, paths, (*path, at)) for at, each in enumerate(value)]
    return typed_as(value, swaps[text(value)]) if path in paths and text(value) in swaps else value


def typed_as(model: Any, value: Any) -> Any:
    """7 or "7", as `model` is."""
    if type(model) is str and type(value) is int:
        return text(value)
    return int(value) if type(model) is int and type(value) is str and value.isdecimal() else value
