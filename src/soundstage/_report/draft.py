"""The two plain facts that only a draft has: which operations it withholds, and what to record next."""

from __future__ import annotations

from dataclasses import dataclass

from soundstage._generation.gaps import Gap, gaps_of, grouped
from soundstage._rules.reasons import hint
from soundstage._rules.world import DraftWorld
from soundstage._runtime.world import World

# Enough to rank operations.
_TRIED_EACH = 12


@dataclass(frozen=True, slots=True)
class Withheld:
    reason: str
    advice: str
    # Its recorded calls are answered, until a write could have changed their answers.
    is_replayed: bool


def withheld_in(world: World) -> dict[str, Withheld]:
    operations = world.model.operations if isinstance(world, DraftWorld) else []
    return {
        each.name: Withheld(each.withheld, hint(each.withheld), bool(each.recordings))
        for each in operations
        if each.withheld and not world.endpoints[each.name].is_written
    }


def to_record(world: World) -> list[tuple[Gap, int]]:
    """For the operations that the draft still answers, each with the number of calls that it stands for."""
    learned = {name for name, each in world.endpoints.items() if each.is_tool and not each.is_written}
    if not (learned and isinstance(world, DraftWorld)):
        return []
    return grouped([gap for gap in gaps_of(world, most_each=_TRIED_EACH) if gap.tool in learned])
