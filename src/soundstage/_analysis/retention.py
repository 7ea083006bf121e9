"""The Evidence that the analysis server holds between calls. The least recently used goes first."""

from __future__ import annotations

from collections import OrderedDict

from soundstage._evidence.envelope import Evidence, evidence_pieces
from soundstage._limits import limit

# Parsed JSON takes a few times the room of its text, as measured on HAR.
_MEMORY_PER_BYTE = 4


def size_of(evidence: Evidence) -> int:
    """The length of its JSON."""
    return sum(map(len, evidence_pieces(evidence)))


class Retention:
    def __init__(self) -> None:
        self._room = limit("retained_bytes")
        self._held: OrderedDict[str, tuple[Evidence, int]] = OrderedDict()

    def keep(self, evidence: Evidence) -> bool:
        """False, with nothing dropped, if it alone is too large."""
        if self.get(evidence["evidence_id"]) is not None:
            return True
        cost = size_of(evidence) * _MEMORY_PER_BYTE
        if cost > limit("retained_bytes"):
            return False
        while cost > self._room:
            self._room += self._held.popitem(last=False)[1][1]
        self._room -= cost
        self._held[evidence["evidence_id"]] = evidence, cost
        return True

    def get(self, evidence_id: str) -> Evidence | None:
        if evidence_id not in self._held:
            return None
        self._held.move_to_end(evidence_id)
        return self._held[evidence_id][0]
