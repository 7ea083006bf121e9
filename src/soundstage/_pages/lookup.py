"""Which stored page or asset answers a request, and whether it is still true of an episode."""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from itertools import takewhile
from typing import NamedTuple

from soundstage._pages.documents import read_document, telling_strings
from soundstage._pages.site import API_PATHS, ASSET_PATH, Entry, Site
from soundstage._runtime.episode import Episode
from soundstage._runtime.world import World
from soundstage._store.rows import Store


class _Source(NamedTuple):
    table: str
    # A field in which several rows hold a copy of one entity, such as their author. It tells nothing of those rows.
    field: str | None


class Assets:
    def __init__(self, site: Site) -> None:
        self._by_url = {url: entry for url, entry in site.entries.items() if entry.kind == "asset"}
        # A file's query only defeats caches. Any other path's query may choose the content.
        files = [each for each in self._by_url.values() if each.status == 200 and ASSET_PATH.search(each.path)]
        self._files = {each.origin + each.path: each for each in reversed(files)}

    def at(self, url: str) -> Entry | None:
        return self._by_url.get(url) or self._files.get(url.partition("?")[0])


class Documents:
    def __init__(self, site: Site, world: World) -> None:
        self._site, self._world = site, world
        self._by_target = {page.target: page for page in site.pages}
        self._by_path = {page.path: page for page in reversed(site.pages) if page.kind != "rendered" and page.digest}
        self._shells = [page for page in site.pages if page.kind == "shell"]
        # Paths beside which the server renders pages: no script draws those.
        self._rendered = {_shape(page.path) for page in site.pages if page.kind == "rendered" and page.status == 200}
        self._sources: dict[str, list[_Source]] = {}

    def recorded(self, path: str, query: str) -> Entry | None:
        return self._by_target.get(f"{path}?{query}" if query else path) or self._by_path.get(path)

    def shell_for(self, path: str) -> Entry | None:
        """The shell that was recorded nearest to a path which nobody opened."""
        if ASSET_PATH.search(path) or path.startswith(API_PATHS) or _shape(path) in self._rendered:
            return None
        shells = [page for page in self._shells if not self._is_late(page)]
        return max(shells, key=lambda page: _shared_segments(page.path, path), default=None)

    def is_true(self, page: Entry, episode: Episode) -> bool:
        """Whether nothing that the page may show differs, in this episode, from when it was recorded."""
        if page.kind == "rendered":
            return not page.after_write and episode._version is self._world.start
        sources, store = self._sources_of(page), episode._store
        if sources and (page.after_write or store.start is not self._world.start):
            return False
        return not any(_has_changed(store, each) for each in sources)

    def _is_late(self, page: Entry) -> bool:
        return page.after_write and bool(self._sources_of(page))

    def _sources_of(self, page: Entry) -> list[_Source]:
        """Those whose values the page embeds, as a shell does with its signed-in user."""
        if page.digest not in self._sources:
            embedded = read_document(self._site.body(page)).embedded
            self._sources[page.digest] = [source for source, values in self._values.items() if values & embedded]
        return self._sources[page.digest]

    @functools.cached_property
    def _values(self) -> dict[_Source, set[str]]:
        found: dict[_Source, set[str]] = defaultdict(set)
        for table in self._world.tables:
            members = [member for _, row in self._world.start.items(table) for member in row.items()]
            copies = Counter((name, str(each["id"])) for name, each in members if _is_entity(each))
            for name, value in members:
                is_copy = _is_entity(value) and copies[name, str(value["id"])] > 1
                found[_Source(table, name if is_copy else None)].update(telling_strings(value))
        return found


def _is_entity(value: object) -> bool:
    return isinstance(value, dict) and "id" in value


def _has_changed(store: Store, source: _Source) -> bool:
    table, field = source
    changed = store.changed.get(table, {})
    if field is None or store.is_tainted(table):
        return bool(changed) or store.is_tainted(table)
    pairs = ((store.start.row(table, key), row) for key, row in changed.items())
    return any(old and new and old.get(field) != new.get(field) for old, new in pairs)


def _shared_segments(one: str, other: str) -> int:
    return len(list(takewhile(bool, map(str.__eq__, one.split("/"), other.split("/")))))


def _shape(path: str) -> tuple[str, int]:
    segments = path.strip("/").split("/")
    return segments[0], len(segments)
