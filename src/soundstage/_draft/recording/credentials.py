"""Which calls sign in, and so give out credentials that the learner must not keep."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

from soundstage._captures.exchange import Exchange
from soundstage._captures.scrub.unscrubbed import with_made_up_credentials
from soundstage._wire import conventions
from soundstage._wire.words import words


def without_credentials(exchanges: Sequence[Exchange]) -> list[Exchange]:
    """Scrubbed exchanges come back as they are."""
    return with_made_up_credentials(exchanges, is_sign_in)


def is_sign_in(name: str, body: bytes = b"") -> bool:
    named = re.match(rb'.{0,200}?(?:mutation[^{]*\{\s*|"method"\s*:\s*")([\w.]+)', body, re.S)
    spelled = words(f"{name} {named[1].decode() if named else ''}")
    pairs = {a + b for a, b in itertools.pairwise(spelled)}
    return not conventions.SIGN_IN.isdisjoint([*spelled, *pairs])
