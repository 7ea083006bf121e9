"""Telling a page that scripts draw from one that the server rendered with data in it.

A page counts as rendered unless the recording shows otherwise, since a rendered one is never served after a write.
"""

from __future__ import annotations

import contextlib
import functools
import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from soundstage._captures.exchange import Exchange
from soundstage._pages.documents import Document, read_document, telling_strings
from soundstage._pages.site import Kind

_COUNT = re.compile(r"(?<![\w.])\d{1,3}(?!\w|\.\d)")  # Neither a year nor a version.
_ROUTING = re.compile(rb"pushState|location\.pathname")
# What a server makes anew for each answer: nonces, form tokens and times.
_TOKEN = re.compile(rb"[\w+/=-]{16,}|\d{9,}|\d\d:\d\d:\d\d[.\d]*")
_MOST_WORDS = 8  # Of a value that is looked for inside a longer text.


@dataclass(frozen=True, slots=True)
class Visit:
    exchange: Exchange
    after_write: bool
    # The API was called before the next page was opened.
    calls_api: bool


class Classifier:
    def __init__(self, visits: Sequence[Visit], calls: Sequence[Exchange], scripts: Sequence[bytes]) -> None:
        self._calls, self._scripts = calls, scripts
        self._paths: dict[bytes, set[str]] = defaultdict(set)
        for visit in visits:
            self._paths[_stable(visit)].add(visit.exchange.path.rstrip("/"))

    def kind_of(self, visits: Sequence[Visit]) -> Kind:
        """`visits` are one caller's to one URL, and the first is the one to serve."""
        first = visits[0].exchange
        if 300 <= (first.status or 0) < 400:
            leads_to_data = re.search(
                r"/[^/?]*\d", re.sub(r"^\w+://[^/]*", "", first.response.header("location") or "")
            )
            return "rendered" if leads_to_data else "static"
        document = read_document(first.response.body or b"")
        if first.status != 200 or self._shows_data(document) or _changes_with_writes(visits):
            return "rendered"
        if document.asks_password and document.shown:
            return "static"
        is_shared = len(self._paths[_stable(visits[0])]) > 1
        is_drawn = is_shared or not document.shown or any(visit.calls_api for visit in visits)
        if not (document.has_script and is_drawn):
            return "rendered"
        return "shell" if is_shared or self._draws_any_path(first, document) else "static"

    def _draws_any_path(self, page: Exchange, document: Document) -> bool:
        if re.search(r"\d", page.path) and not self._values.isdisjoint(document.embedded):
            return False
        return not document.shown or any(map(_ROUTING.search, [page.response.body or b"", *self._scripts]))

    def _shows_data(self, document: Document) -> bool:
        return any(_COUNT.search(text) or self._holds_value(text) for text in document.shown)

    def _holds_value(self, text: str) -> bool:
        words = text.split()
        phrases = (" ".join(words[at : at + size]) for size in range(1, _MOST_WORDS) for at in range(len(words)))
        return text in self._values or any(phrase.strip(".,:;!?()\"'") in self._values for phrase in phrases)

    @functools.cached_property
    def _values(self) -> set[str]:
        """What the API showed inside anything with an id. Its other answers hold settings and translations."""
        found: set[str] = set()

        def note(members: dict[str, object]) -> None:
            if any(name.lower().strip("_") in ("id", "uid", "uuid", "pk", "key", "slug") for name in members):
                found.update(telling_strings(members))

        for body in {call.response.body for call in self._calls}:
            _each_object(body or b"", note)
        return found


def _each_object(body: bytes, note: Callable[[dict[str, object]], None]) -> None:
    def hook(members: dict[str, object]) -> dict[str, object]:
        note(members)
        return members

    with contextlib.suppress(ValueError, RecursionError):  # An answer that is not JSON shows no entity.
        json.loads(body, object_hook=hook)


def _changes_with_writes(visits: Sequence[Visit]) -> bool:
    return visits[-1].after_write and len(set(map(_stable, visits))) > 1


def _stable(visit: Visit) -> bytes:
    return _TOKEN.sub(b"", visit.exchange.response.body or b"")
