"""When entities were created and deleted."""

from __future__ import annotations

from collections import defaultdict

from soundstage._draft.recording.operations import EntityId

# For each entity, the places of the calls that created it (True) or deleted it (False).
Lifetimes = defaultdict[EntityId, list[tuple[int, bool]]]
