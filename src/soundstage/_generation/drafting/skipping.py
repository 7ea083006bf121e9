"""A model can be odd in ways that no draft foresees, above all after an edit. That costs one draft, and not the run."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from soundstage._runtime.refusals import RefusalError

_FAILURES = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


@contextlib.contextmanager
def skipping_failures() -> Iterator[None]:
    try:
        yield
    except RefusalError:
        pass
    except _FAILURES:
        if os.environ.get("SOUNDSTAGE_DEBUG"):
            raise
