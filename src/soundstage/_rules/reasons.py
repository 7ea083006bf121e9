"""Why an operation is not computed from the state, and what would change that."""

from __future__ import annotations

from typing import Literal, assert_never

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


def hint(reason: Reason) -> str:
    """The type check fails for a reason that has no hint."""
    match reason:
        case "no-call":
            return "Record a call of it that succeeds."
        case "body-unusable":
            return "Record it with whole JSON or form bodies; other bodies cannot be learned from."
        case "no-state-target":
            return "Record a read of what it changes, before the call and after it."
        case "no-observation":
            return "Read the changed entity right after the call."
        case "unexplained-change":
            return "Record it two or three times with different values, reading the entity back each time."
        case "contradicted":
            return "Record more calls of it, one change at a time, or mend its program in the model file."
        case "side-effect":
            return "Record it alone, with a read of everything that it touches before and after."
        case "unconfirmed":
            return "Read the entity, or its list, after the call."
        case "incomplete-entities":
            return "Open the existing entities one by one, so that every field of its answer is known."
        case "no-identity":
            return "Record it for two or more entities whose answers carry their ids."
        case "no-init-recording":
            return "Record this read before the first write."
        case "envelope-varies":
            return "Record it more often, changing one argument at a time."
        case "fields-differ":
            return "Record it while nothing else changes the application."
        case "list-differs":
            return "Record the list without filters and through its last page, then with one filter at a time."
        case "learner-failed":
            return "This is a fault in Soundstage. Please report it with a scrubbed capture."
        case _:
            assert_never(reason)
