"""A fault in the learner costs a part of the model, and the build says so."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

from soundstage._draft.recording.operations import RecordedOperation


def is_debugging() -> bool:
    return bool(os.environ.get("SOUNDSTAGE_DEBUG"))


@contextmanager
def contained(part: RecordedOperation | str) -> Iterator[None]:
    """If the work on a part of the model fails, the build goes on without it. An operation is withheld."""
    try:
        yield
    except Exception as error:
        if isinstance(part, str):
            report_failure(part, error)
        else:
            report_failure(f"the operation {part.operation.name}, which is withheld", error)
            part.operation.withheld = "learner-failed"


def report_failure(what: str, error: Exception) -> None:
    """The error's own words are left out, since they may quote the recording."""
    if is_debugging():
        raise error
    message = "The learner failed on %s (%s). This is a fault in Soundstage; SOUNDSTAGE_DEBUG=1 shows where."
    logging.getLogger("soundstage").warning(message, what, type(error).__name__)
