"""When entities were created and deleted."""

from __future__ import annotations

from collections import defaultdict

from soundstage._draft.study import Id

# For each entity, the places of the calls that created it (True) or deleted it (False).
Lifetimes = defaultdict[Id, list[tuple[int, bool]]]
