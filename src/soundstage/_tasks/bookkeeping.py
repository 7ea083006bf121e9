"""Clocks, revisions and histories: what any write may move, told by their names."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from soundstage._runtime.episode import Episode
from soundstage._runtime.messages import Request
from soundstage._values import Row, text
from soundstage._wire import clocks
from soundstage._wire.tokens import looks_random
from soundstage._wire.words import split, words
from soundstage.errors import SoundstageError

_REVISIONS = frozenset({"rev", "revision", "etag", "generation", "seq"})
_HISTORIES = frozenset({"history", "journal", "audit", "log", "changelog", "activity", "timeline", "notification"})
_CLOCKS = frozenset({"updated", "modified", "changed", "edited", "activity"})

_Ident = tuple[str, str]


def is_bookkeeping(name: str, value: Any) -> bool:
    """Whether a field looks like a clock or a revision, which any write may move."""
    own = set(split(name))
    is_counter = "version" in own and (text(value).isdecimal() or looks_random(text(value)))  # People set "1.2.0".
    return bool(is_counter or own & _REVISIONS or (own & _CLOCKS and clocks.read(value)))


def is_history(name: str) -> bool:
    return not _HISTORIES.isdisjoint(words(name))


def bystanders(episode: Episode, diff: Mapping[str, Any]) -> set[_Ident]:
    """The entities whose clock or revision moved only as a side effect of calls that really changed another.

    Setting a parent's whole list of children does that to those that it already had. The calls are played again to see.
    """
    idle = {
        (entry["type"], entry["key"])
        for entry in diff["changed"]
        if all(is_bookkeeping(name, change.get("after")) for name, change in entry["fields"].items())
    }
    excused, blamed = set[_Ident](), set[_Ident]()
    for touched, changed in _writes(episode) if idle else ():
        excused |= touched - changed if changed else set()
        blamed |= changed or touched
    return idle & excused - blamed


def _writes(episode: Episode) -> Iterator[tuple[set[_Ident], set[_Ident]]]:
    """For each call that succeeded, the rows that it touched, and those that it changed in more than bookkeeping."""
    world = episode._world
    again = Episode(world, episode._seed, episode.base_url, episode._start)
    again.caller = episode.caller or (world.callers[0].name if world.callers else None)
    for _, method, path, query, body, status, _ in episode._steps:
        if method not in ("GET", "HEAD") and status < 400:
            before = again._store.fork()
            kind = "application/json" if body[:1] in b"{[" else "application/x-www-form-urlencoded"
            with contextlib.suppress(SoundstageError):  # Then it excuses nothing.
                again._send(Request(method, path, query, {"content-type": kind} if body else {}, body))
            tables = [name for name in again._store.changed if not (world.tables[name].is_hidden or is_history(name))]
            rows = [(name, key, row) for name in tables for key, row in again._store.changed[name].items()]
            pairs = {(name, key): (before.row(name, key), row) for name, key, row in rows}
            touched = {ident for ident, (old, new) in pairs.items() if old != new}
            yield touched, {ident for ident in touched if _really_differs(*pairs[ident])}


def _really_differs(old: Row | None, new: Row | None) -> bool:
    if old is None or new is None:
        return True
    moved = (name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
    return not all(isinstance(name, str) and is_bookkeeping(name, new.get(name)) for name in moved)
