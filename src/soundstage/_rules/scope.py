"""What an expression can see while one call runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import Struct

from soundstage._rules.model import Listing
from soundstage._rules.rows import Rows
from soundstage._runtime.refusals import RefusalError
from soundstage._values import Row
from soundstage._wire.selections import Selection


class Entity(NamedTuple):
    type: str
    key: str
    row: Row


@dataclass(slots=True)
class Page:
    """The part of a list that a call asked for."""

    listing: Listing
    matches: list[Entity]
    items: list[Entity]
    total: int
    offset: int
    limit: int | None

    @property
    def end(self) -> int:
        return self.offset + len(self.items)

    @property
    def more(self) -> bool:
        return self.end < self.total

    @property
    def pages(self) -> int:
        return -(-self.total // (self.limit or self.total or 1))

    @property
    def number(self) -> int:
        return self.offset // (self.limit or 1) + self.listing.first_page


class Scope(Struct):
    rows: Rows
    arguments: dict[str, Any] = {}
    # Located and created entities, by the names that the program gives them.
    found: dict[str, Entity] = {}
    # The entity whose field is being computed, and its row before this call.
    entity: Entity | None = None
    old: Row | None = None
    # The element that "each" is at.
    element: Any = None
    page: Page | None = None
    path: str = ""
    query: str = ""
    now: float = 0.0
    seed: int = 0
    switches: frozenset[str] = frozenset()
    # The members wanted of each entity that the answer is about.
    selection: Selection | None = None
    omitted: Sequence[str] = ()
    # What a bulk call made or changed.
    results: list[Entity] | None = None
    fill_gaps: bool = False
    estimated: bool = False
    # In a replay of the recording: the value that the application generated for a type, key and field.
    oracle: Callable[[str, str, str], Any] | None = None

    def gap(self, refusal: RefusalError) -> None:
        """Refuse, unless the caller prefers a plausible answer."""
        if not self.fill_gaps:
            raise refusal
        self.estimated = True
