"""The verdict on one answer."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Container, Iterator

from soundstage._judge.counterparts import Counterparts
from soundstage._judge.differences import Comparer, Difference
from soundstage._judge.guess import Guess
from soundstage._judge.outcomes import Verdict
from soundstage._judge.probe import Answer
from soundstage._judge.values import identical, scalars
from soundstage._judge.varying import Varying

_VALUES_PER_SLIP = 20  # A near answer has at most 5% of its values off.
_TELLING_HEADER = re.compile(r"(?:content-)?location|link|content-range|(?:x-)?(?:next|prev|pag|per-page|has-?more).*")

# Each member that requests have sent, as its name and its value's spelling.
Written = Container[tuple[str, str]]


def verdict_of(
    real: Answer, ours: Answer, given: Callable[[], Container[str]], now: float, varying: Varying
) -> tuple[Verdict, list[Difference]]:
    """Judge two answers alone, with no calls before them.

    `given` gives `guess.pieces_of` the values that are owed exactly. `now` is when the call was made, or 0.
    """
    counterparts = Counterparts()
    guess = Guess(counterparts, given, now)
    guess.note("", now or None, now or None)
    return judged(Comparer(counterparts, None, guess, varying), real, real, ours, ())


def judged(
    comparer: Comparer, real: Answer, again: Answer, ours: Answer, written: Written
) -> tuple[Verdict, list[Difference]]:
    if ours.status not in {real.status, again.status}:
        return "wrong", [Difference("status", ("status",), real.status, ours.status)]
    is_same = again.content == real.content and (real.content == ours.content or identical(real.body, ours.body))
    differences = [] if is_same else list(comparer.differences(real.body, again.body, ours.body, ("body",)))
    if real.totals != ours.totals:
        differences += comparer.differences(real.totals, again.totals, ours.totals, ("headers",))
    if not differences:
        return "agree", []
    few = len(differences) * _VALUES_PER_SLIP <= sum(1 for _ in scalars(real.owed))
    return "near" if few and not any(_is_grave(each, written) for each in differences) else "wrong", differences


def header_differences(comparer: Comparer, real: Answer, again: Answer, ours: Answer) -> Iterator[Difference]:
    """Those in headers that a client acts on. Totals are part of the verdict."""
    if real.content and _media_type(real) != _media_type(ours):
        yield Difference("value", ("headers", "content-type"), _media_type(real), _media_type(ours))
    for name, text in real.headers.items():
        if not _tells(name, text) or name not in again.headers:
            continue
        if name not in ours.headers:
            yield Difference("missing", ("headers", name), text)
        elif name != "etag":  # It is opaque, so any will do.
            yield from comparer.differences(text, again.headers[name], ours.headers[name], ("headers", name))
    for name in ours.headers.keys() - real.headers.keys():
        if name != "etag" and _tells(name, ""):
            yield Difference("extra", ("headers", name), ours=ours.headers[name])


@functools.lru_cache(maxsize=512)
def _is_telling(name: str) -> bool:
    return bool(_TELLING_HEADER.fullmatch(name)) and "total" not in name


def _tells(name: str, text: str) -> bool:
    # Many frameworks put a weak ETag on everything, which no write can be made to depend on.
    return not text.startswith("W/") if name == "etag" else _is_telling(name)


def _media_type(answer: Answer) -> str:
    return answer.headers.get("content-type", "").partition(";")[0].strip().lower()


def _is_grave(difference: Difference, written: Written) -> bool:
    loses_a_write = difference.kind != "extra" and (difference.steps[-1], str(difference.real)) in written
    return loses_a_write or difference.loses_items
