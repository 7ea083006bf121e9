"""Following keys, links and pages until nothing new shows."""

from __future__ import annotations

import heapq
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from soundstage._captures.exchange import Exchange
from soundstage._live.crawl import links
from soundstage._live.crawl.asking import Asker
from soundstage._live.crawl.patterns import Pattern, patterns_of, scalars_of, shown_in
from soundstage._live.explore.answers import answer_of, items_in, succeeded
from soundstage._live.explore.forms import Arguments
from soundstage._live.explore.nodes import Node, is_key_name, nodes_in
from soundstage._live.explore.pages import next_page
from soundstage._live.explore.reads import Read
from soundstage._live.explore.sources import Index, Keys, Route, Shown, Source
from soundstage._live.explore.templates import Observed
from soundstage._runtime.messages import Request
from soundstage._values import text
from soundstage._wire.bodies import answer_body
from soundstage._wire.routes import Router

# A source of keys, or a kind of link, is given up when this many of its reads have failed and none has worked.
_MOST_FAILURES = 6
# What is read first, so that a budget that runs out has still shown what exists.
_LIST, _HIDDEN, _CHILDREN, _ITEM, _LINK = range(5)


class Crawler:
    def __init__(self, asker: Asker, calls: Sequence[Observed], reads: Sequence[Observed]) -> None:
        """`calls` are all the recorded successes, and `reads` those of them that may be repeated."""
        self._asker, self._calls = asker, calls
        held = {value for each in calls for node in each.nodes for value in node.keys().values()}
        self.patterns = patterns_of(reads, held)
        self._subjects: dict[str, list[Pattern]] = defaultdict(list)
        self._router: Router[Pattern] = Router()
        for pattern in self.patterns:
            self._subjects[pattern.subject].append(pattern)
            if pattern.form.operation.method == "GET" and all(name[0] == "{" for name in pattern.holes):
                self._router.add("GET", pattern.route[0], pattern)
        self._root = links.root_of([each.exchange.path for each in reads])
        self._recorded, self._shown = [shown_in(each) for each in reads], list[Shown]()
        self.sources: dict[str, list[Source]] = defaultdict(list)
        # For each subject: the keys that were tried, and whether each named something.
        self.found: dict[str, dict[Keys, bool]] = defaultdict(dict)
        self._listed: dict[tuple[Pattern, Keys], set[str]] = defaultdict(set)
        self._linked: set[str] = set()
        self._failures: Counter[object] = Counter()
        self._proven: set[object] = set()
        self._queue: list[tuple[int, int, Callable[[], object]]] = []
        self._order = itertools.count()

    def crawl(self, early: Sequence[Observed]) -> None:
        """`early` are the recorded reads from before any write: all that they name is in the starting state."""
        self._offer("", (), None)
        for call in early:
            for pattern in (each for each in self.patterns if each.route == (call.template, call.call.variant)):
                if set(pattern.holes) <= (arguments := shown_in(call).arguments).keys():
                    self._offer(pattern.subject, pattern.keys_of(arguments), None)
        # The live answers may hold recorded keys that no recorded list did, and so show further sources.
        for _ in range(2):
            self._find_sources()
            while self._queue:
                heapq.heappop(self._queue)[2]()

    def unlisted(self) -> list[str]:
        unsourced = (each for each in self.patterns if each.holes and not self._is_listed(each))
        return list(dict.fromkeys(each.route[1] or each.route[0] for each in unsourced))

    def _is_listed(self, pattern: Pattern) -> bool:
        """An item's own answer holds its key too, and leads to no other."""
        own = {each.route for each in self._subjects[pattern.subject]}
        return any(each.route not in own for each in self.sources[pattern.subject])

    def _find_sources(self) -> None:
        index = Index([*self._recorded, *self._shown])
        for subject, patterns in self._subjects.items():
            if (pattern := patterns[0]).holes and not self._is_listed(pattern):
                self.sources[subject] = index.sources(self._examples(subject), pattern.noun)
                self.sources[subject] += [] if self._is_listed(pattern) else self._parents(subject)
                for shown in self._shown:
                    self._follow(subject, shown)

    def _examples(self, subject: str) -> list[Keys]:
        pattern = self._subjects[subject][0]
        own = [pattern.keys_of(each.arguments) for each in pattern.form.examples]
        below = [each.keys[: len(pattern.holes)] for each in self._calls if each.template.startswith(subject)]
        return list(dict.fromkeys([*own, *below]))

    def _parents(self, subject: str) -> list[Source]:
        """For things that the recording read only after making them: the list above, by the member that named them."""
        pattern, above = self._subjects[subject][0], (subject.rpartition("/")[0], None)
        examples = (each for each in self._calls if each.template == subject)
        names = {
            name for each in examples for n in each.nodes[:2] for name, v in n.scalars.items() if v == each.keys[-1]
        }
        items = (node for shown in self._shown if shown.route == above for node in shown.nodes if "*" in node.place)
        item = next(items, None)
        member = item and next(
            (name for name in item.scalars if name in names or (not names and is_key_name(name))), None
        )
        parents = tuple(("argument", name) for name in pattern.holes[:-1])
        return [Source(above, item.place, (*parents, (0, member)))] if item and member else []

    def _follow(self, subject: str, shown: Shown) -> None:
        for source in self.sources.get(subject, ()):
            for keys in source.keys_in(shown):
                self._offer(subject, keys, (subject, source))

    def _offer(self, subject: str, keys: Keys, origin: object) -> None:
        for pattern in self._subjects.get(subject, ()):
            if keys not in self.found[subject]:
                rank = _ITEM if not pattern.form.is_list else _CHILDREN if keys else _LIST
                self._later(rank, partial(self._visit, pattern, keys, origin))

    def _later(self, rank: int, job: Callable[[], object]) -> None:
        heapq.heappush(self._queue, (rank, next(self._order), job))

    def _visit(self, pattern: Pattern, keys: Keys, origin: object) -> None:
        if (pattern, keys) in self._listed or self._is_given_up(origin):
            return
        self._listed[pattern, keys] = set()
        worked = [read for read in pattern.plain(keys) if self._read(pattern, keys, read) is not None]
        self._count(origin, bool(worked))
        found = self.found[pattern.subject]
        found[keys] = found.get(keys, False) or bool(worked)
        for read in worked[:1]:
            for changes in (*pattern.enrichments, *pattern.revealing):
                self._read(pattern, keys, read.changed(changes))
            if pattern.form.is_list:
                self._later(_HIDDEN, partial(self._try_variants, pattern, keys, read))

    def _try_variants(self, pattern: Pattern, keys: Keys, plain: Read) -> None:
        """An argument that shows hidden items for one parent is sent for every parent."""
        for changes in pattern.variants(keys, plain):
            # A mere filter is read no further than a first page that shows nothing new.
            read, is_filter = plain.changed(changes), changes not in pattern.lifts
            if changes not in pattern.revealing and self._read(pattern, keys, read, if_new=is_filter):
                pattern.revealing.append(changes)
                others = [other for each, other in self._listed if each is pattern and other != keys]
                for other in others:
                    self._later(_CHILDREN, partial(self._read_with, pattern, other, changes))

    def _read_with(self, pattern: Pattern, keys: Keys, changes: Arguments) -> None:
        self._read(pattern, keys, next(pattern.plain(keys)).changed(changes))

    def _read(self, pattern: Pattern, keys: Keys, first: Read, *, if_new: bool = False) -> bool | None:
        """Whether it listed an item that was not listed before. None if it failed."""
        listed, is_new = self._listed[pattern, keys], None
        for exchange, answer in self._pages(pattern, first):
            self._note(pattern.route, scalars_of(first.arguments), exchange, answer)
            items = set(map(_identity, items_in(answer) or ()))
            is_new = bool(is_new or items - listed)
            listed |= items
            if if_new and not is_new:
                break
        return is_new

    def _pages(self, pattern: Pattern, first: Read) -> Iterator[tuple[Exchange, Any]]:
        read, request, seen, earlier = first, first.request, 0, set()
        forms = [each.form for each in self.patterns]
        while exchange := self._asker.ask(request, first.example.exchange):
            answer = answer_of(pattern.form.operation, exchange)
            # An application that does not know a paging argument gives the same page again.
            if not succeeded(exchange.status, answer) or (items := text(items_in(answer))) in earlier:
                return
            yield exchange, answer
            earlier.add(items)
            seen += len(items_in(answer) or ())
            if request.method == "GET" and (link := links.next_link(exchange, answer)):
                request = Request("GET", request.path, link[1])
            elif request is read.request and (following := next_page(read, exchange.response, answer, seen, forms)):
                read, request = following, following.request
            else:
                return

    def _note(self, route: Route, arguments: dict[str, str], exchange: Exchange, answer: Any) -> None:
        self._shown.append(shown := Shown(route, arguments, list(nodes_in(answer))))
        for subject in self._subjects:
            self._follow(subject, shown)
        for path, is_own in links.links_in(exchange, answer):
            if path not in self._linked and path.startswith(f"{self._root}/"):
                self._linked.add(path)
                if matched := self._router.match("GET", path):
                    self._offer(matched[0].subject, tuple(matched[1]), (route, matched[0].subject))
                elif is_own:
                    self._later(_LINK, partial(self._open, path, exchange))

    def _open(self, path: str, like: Exchange) -> None:
        """A link to a route that nobody recorded."""
        kind, query, asked = path.rpartition("/")[0] if re.search(r"\d", path) else path, "", set()
        while query not in asked and not self._is_given_up(kind):
            asked.add(query)
            if (exchange := self._asker.ask(Request("GET", path, query), like)) is None:
                return
            answer = answer_body(exchange.response)
            worked = isinstance(answer, dict | list) and succeeded(exchange.status, answer)
            self._count(kind, worked)
            if worked:
                self._note((path, None), {}, exchange, answer)
            if worked and items_in(answer) and (link := links.next_link(exchange, answer)):
                query = link[1]

    def _count(self, origin: object, worked: bool) -> None:
        self._failures[origin] += not worked
        if worked:
            self._proven.add(origin)

    def _is_given_up(self, origin: object) -> bool:
        return origin is not None and origin not in self._proven and self._failures[origin] >= _MOST_FAILURES


def _identity(item: dict[str, Any]) -> str:
    """The same however much of the item is shown."""
    scalars = Node((), item["node"] if isinstance(item.get("node"), dict) else item, None, frozenset()).keys()
    return text(scalars.get("id") or next(iter(scalars.values()), item))
