"""A model can be odd in ways that no draft foresees, above all after an edit. That costs one draft, and not the run."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from soundstage._runtime.refusals import RefusalError

_MISFITS = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


@contextlib.contextmanager
def passing_over_misfits() -> Iterator[None]:
    try:
        yield
    except RefusalError:
        pass
    except _MISFITS:
        if os.environ.get("SOUNDSTAGE_DEBUG"):
            raise
