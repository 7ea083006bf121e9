"""An operation's path template as words, so that routes can be compared."""

from __future__ import annotations

from soundstage._draft.recording.operations import RecordedOperation
from soundstage._wire.routes import is_placeholder, pieces_of

Prefix = tuple[str, ...]


def prefixes_of(op: RecordedOperation) -> list[Prefix]:
    """The template up to each of its parameters, with their names left out."""
    spelled = route_of(op)
    return [spelled[: at + 1] for at, word in enumerate(spelled) if word == "{}"]


def route_of(op: RecordedOperation) -> Prefix:
    pieces = pieces_of(op.operation.template)
    return tuple("{}" if is_placeholder(word) else word for delimiter, word in pieces if word and delimiter != ".")
