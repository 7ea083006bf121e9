"""What is known of the entity types, beyond what the model keeps."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from soundstage._draft.recording.operations import Position


@dataclass(eq=False)
class Schema:
    # Those that hold entities.
    positions: list[Position]
    # What each type is called, in routes and as a member.
    nouns: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
