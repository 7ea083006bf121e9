"""Why an operation is not computed from the state, and what would change that."""

from __future__ import annotations

from typing import Literal

Reason = Literal[
    "no-call",
    "body-unusable",
    "no-state-target",
    "no-observation",
    "unexplained-change",
    "contradicted",
    "side-effect",
    "unconfirmed",
    "incomplete-entities",
    "no-identity",
    "no-init-recording",
    "envelope-varies",
    "fields-differ",
    "list-differs",
    "learner-failed",
]


_HINTS: dict[Reason, str] = {
    "no-call": "Record a call of it that succeeds.",
    "body-unusable": "Record it with whole JSON or form bodies; other bodies cannot be learned from.",
    "no-state-target": "Record a read of what it changes, before the call and after it.",
    "no-observation": "Read the changed entity right after the call.",
    "unexplained-change": "Record it two or three times with different values, reading the entity back each time.",
    "contradicted": "Record more calls of it, one change at a time, or mend its program in the model file.",
    "side-effect": "Record it alone, with a read of everything that it touches before and after.",
    "unconfirmed": "Read the entity, or its list, after the call.",
    "incomplete-entities": "Open the existing entities one by one, so that every field of its answer is known.",
    "no-identity": "Record it before the first write, or for two or more entities whose answers carry their ids.",
    "no-init-recording": "Record this read before the first write.",
    "envelope-varies": "Record it more often, changing one argument at a time.",
    "fields-differ": "Record it while nothing else changes the application.",
    "list-differs": "Record the list without filters and through its last page, then with one filter at a time.",
    "learner-failed": "This is a fault in Soundstage. Please report it with a scrubbed capture.",
}


def hint(reason: Reason) -> str:
    return _HINTS[reason]
