"""Which values the application generated, guessed from one real run.

The question comes up only where the two answers differ. A real value is owed exactly when the starting state holds it,
or when a request sent it first. Otherwise it is generated if it reads as the time of the run, or if it looks random. A
text is cut into pieces, so that the same holds inside a link, a message, an ETag or a cursor.
"""

from __future__ import annotations

import base64
import binascii
import copy
import re
from collections.abc import Callable, Container
from typing import Any

from soundstage._judge.counterparts import Counterparts
from soundstage._judge.moments import is_date, layout_of, seconds_of
from soundstage._judge.values import CUTS, SALTED_HASH, UUID, form_of
from soundstage._values import is_number
from soundstage._wire.tokens import looks_random

ID_NAME = re.compile(r"(?:^|[_@$.-]|(?<=[a-z])(?=[A-Z]))(?i:u?u?ids?|key|token|etag|rev|hash|code|nonce|secret)$")
# "3 minutes" under such a name changes by itself, though nothing in it looks generated.
_TIMING_NAME = re.compile(r"(?:^|_|(?<=[a-z])(?=[A-Z]))(?:(?i:ago|elapsed|latency|took|uptime)(?![a-z])|TimeMs$)")
# Only a fraction there is a timing. A whole number is more often data.
_DURATION_NAME = re.compile(r"(?i)duration|time(?:_delta)?$")
_AGE = re.compile(r"(?:just )?now|(?:\w+ ){1,4}(?:second|minute|moment)s? ago")
_RANDOM_WORD = re.compile(
    r"\d[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z]|^(?=.*\d)(?=.*[a-f])[0-9a-f]+$|[a-z][A-Z][a-z]?[A-Z]|(?i:[b-df-hj-np-tv-xz]{6})"
)
_OPAQUE = re.compile(r"[\w.$:~+-]{5,}={0,2}|(?=.*[A-Z])[A-Za-z0-9+][A-Za-z0-9+/]{19,}={0,2}", re.ASCII)
_RANDOM_NUMBER_DIGITS, _RANDOM_ID_DIGITS = 15, 7
_SHORTEST_RANDOM_WORD = 8
# Time zones differ by whole quarters of an hour, and so do most expiry times. The furthest zone is 14 hours off.
_QUARTER_HOUR, _FURTHEST_ZONE, _DAY = 900, 14 * 3600, 86400
_CLOCK_SKEW = 60


class Guess:
    def __init__(self, counterparts: Counterparts, starting: Callable[[], Container[str]], clock: float) -> None:
        """`starting` gives the pieces of the starting state, on first need. `clock` is when an episode starts."""
        self._counterparts, self._starting, self._clock = counterparts, starting, clock
        # Each real text that was explained, with ours. The same pair comes back in answer after answer.
        self.explained: dict[str, str] = {}
        self._sent: set[str] = set()
        self._unread: list[str] = []
        self._began: float | None = None
        self._now = 0.0

    def copy(self, counterparts: Counterparts) -> Guess:
        other = copy.copy(self)
        other._counterparts, other._sent, other._unread = counterparts, set(self._sent), list(self._unread)
        other.explained = dict(self.explained)
        return other

    def note(self, sent: str, started: float | None, ended: float | None) -> None:
        """Hear of a request, as text, and of when it was made."""
        self._unread.append(sent)
        if started is not None:
            self._began = started if self._began is None else min(self._began, started)
            self._now = max(self._now, ended or started)

    def explains(self, real: Any, ours: Any, name: str) -> bool:
        """Whether two scalars differ only in what is generated. If so, they are counterparts from now on."""
        if is_number(real) and is_number(ours):
            is_timing = _TIMING_NAME.search(name) or (real % 1 and _DURATION_NAME.search(name))
            return bool(is_timing) or self._explains_text(str(real), str(ours), name, len(CUTS))
        if not (isinstance(real, str) and isinstance(ours, str)):
            return False
        if _TIMING_NAME.search(name) or (_AGE.fullmatch(real) and _AGE.fullmatch(ours)):
            return True
        if is_explained := self._explains_text(real, ours, name, 0):
            self.explained[real] = ours
        return is_explained

    def is_bound_elsewhere(self, real: str) -> bool:
        return self._counterparts.single.get(real, real) != real and seconds_of(real) is None

    def _explains_text(self, real: str, ours: str, name: str, level: int) -> bool:
        single = self._counterparts.single
        if real == ours or single.get(real) == ours:
            return True
        if (moment := seconds_of(real)) is not None and self._is_clock(real, moment, ours):
            self._counterparts.bind_single(real, ours)
            return True
        if real in single:
            return False
        if not SALTED_HASH.fullmatch(real) and self._explains_pieces(real, ours, name, level):
            return True
        if is_generated := self._is_generated(real, ours, name):
            self._counterparts.bind_single(real, ours)
        return is_generated or (level > 0 and real.isdecimal() and self._counterparts.is_renumbered(real, ours, name))

    def _explains_pieces(self, real: str, ours: str, name: str, level: int) -> bool:
        if level == len(CUTS) or UUID.fullmatch(real):
            return False
        theirs, own = CUTS[level].split(real), CUTS[level].split(ours)
        if theirs[::2] != own[::2]:
            return False
        name = name if len(theirs) == 3 else ""
        pairs = zip(theirs[1::2], own[1::2], strict=True)
        # Every piece is tried, since later requests need the counterparts of those that are generated.
        return not [one for one, other in pairs if not self._explains_text(one, other, name, level + 1)]

    def _is_generated(self, real: str, ours: str, name: str) -> bool:
        if SALTED_HASH.fullmatch(real):
            return len(real) == len(ours) and not self._is_given(real)
        if not (_OPAQUE.fullmatch(real) and _OPAQUE.fullmatch(ours)) or self._is_given(real):
            return False
        if real.isdecimal():
            digits = _RANDOM_ID_DIGITS if ID_NAME.search(name) else _RANDOM_NUMBER_DIGITS
            return len(real) >= digits and ours.isalnum() and seconds_of(real) is None
        if form_of(real) != form_of(ours) or form_of(real) not in {"uuid", "text"}:
            return False
        if inner := _unpacked(real):
            return self._holds_generated(inner) or self._explains_text(inner, _unpacked(ours), "", 0)
        # One of two random values often reads like a word, but seldom both.
        if len(real) == len(ours) and ID_NAME.search(name) and _RANDOM_WORD.search(f"{real} {ours}"):
            return True
        return any(_is_random(word) and not self._is_given(word) for word in CUTS[-1].findall(real))

    def _holds_generated(self, text: str) -> bool:
        """A cursor made of fixed values is fixed too."""
        return any(
            piece in self._counterparts.single
            or (_is_random(piece) and not self._is_given(piece))
            or self._is_now(piece, seconds_of(piece))
            for piece in CUTS[-1].findall(text)
        )

    def _is_clock(self, real: str, moment: float, ours: str) -> bool:
        own = seconds_of(ours)
        if own is None or layout_of(real) != layout_of(ours) or not self._is_now(real, moment):
            return False
        if self._began is None:
            return True
        if is_date(real):
            return self._began // _DAY <= (moment - own) // _DAY + self._clock // _DAY <= self._now // _DAY
        # Within a day of the real one, or as far behind it as the episode's clock is.
        lag = moment - own
        return abs(lag) <= _DAY or self._began - _DAY <= lag + self._clock <= self._now + _DAY

    def _is_now(self, real: str, moment: float | None) -> bool:
        """Whether it is the time of the run, in some zone, or a round time after it."""
        if moment is None or self._was_sent(real):
            return False
        if real in self._starting() or self._began is None:
            return real not in self._starting() or (self._began or _DAY) - 1 <= moment <= self._now
        since = moment - self._began + _CLOCK_SKEW
        if is_date(real):
            return since >= -_DAY
        return since >= -_FURTHEST_ZONE and since % _QUARTER_HOUR <= self._now - self._began + 2 * _CLOCK_SKEW

    def _is_given(self, real: str) -> bool:
        if real in self._starting() or self._was_sent(real):
            return True
        # A token with dots or slashes is held as its pieces.
        pieces = CUTS[0].findall(real)
        return len(pieces) > 1 and all(map(self._is_given, pieces))

    def _was_sent(self, real: str) -> bool:
        if self._unread:
            self._sent |= pieces_of("\n".join(self._unread))
            self._unread.clear()
        return real in self._sent and real not in self._counterparts.single


def pieces_of(text: str) -> set[str]:
    """Every piece of a text that might pass for generated."""
    coarse = set(CUTS[0].findall(re.sub(r"\\[nrt]", " ", text)))
    return coarse.union(CUTS[1].findall(" ".join(piece for piece in coarse if not piece.isalnum())))


def _is_random(word: str) -> bool:
    return len(word) >= _SHORTEST_RANDOM_WORD and bool(_RANDOM_WORD.search(word) or looks_random(word))


def _unpacked(token: str) -> str:
    """The text that a token holds in base64, or "" if it holds none."""
    try:
        inner = base64.urlsafe_b64decode(token + "==") if len(token) >= 12 and "." not in token else b""
    except binascii.Error:
        return ""
    return inner.decode() if inner.isascii() and inner.decode().isprintable() else ""
