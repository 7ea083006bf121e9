"""What to record, when a model gives fewer tasks than were asked for."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from soundstage._rules.world import DraftWorld
from soundstage._tasks import wording
from soundstage._tasks.workshop import Workshop
from soundstage._wording import counted

_MOST_HINTS, _FEW = 6, 5
_DOING = {"create": "creating", "update": "changing", "delete": "deleting"}


def shortfall(world: DraftWorld, given: int, count: int) -> str:
    hints = list(islice(_hints(Workshop(world, 0, False)), _MOST_HINTS)) or [
        "more of the application's lists and writes"
    ]
    return (
        f"The recording gives {given} of the {counted(count, 'task')} asked for. For more, record {'; '.join(hints)}."
    )


def _hints(shop: Workshop) -> Iterator[str]:
    types = sorted(shop.model.types, key=lambda name: -len(shop.rows.tables.get(name, ())))
    if not types:
        yield "a list of the application's main things, and then creating, changing and deleting one of them"
    for name in types:
        found, things = len(shop.survey.found[name]), wording.nouns(name)
        if not any(shelf.listing.type == name for shelf in shop.survey.shelves):
            yield f"the list of {things}, to its last page"
        elif found < _FEW:
            yield f"more {things} than the {found} that exist at the start"
        if missing := [doing for kind, doing in _DOING.items() if not shop.drafter.writes_to(name, kind)]:
            yield f"{wording.series(missing)} {wording.with_article(wording.noun(name))}, and reading it afterwards"
