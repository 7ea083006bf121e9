"""Which misses only follow from an earlier write that the stand-in refused or got wrong.

After such a write the two states differ. A later miss is put down to it when it concerns what was written. Blame always
goes to the first write of a chain, so that an author is shown one fault and not its echoes.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import Any
from urllib.parse import parse_qsl, unquote

from soundstage._judge.guess import ID_NAME
from soundstage._judge.outcomes import Outcome
from soundstage._judge.probe import ProbeCall, decoded
from soundstage._judge.requests import operation_named_in
from soundstage._judge.values import is_clock, nouns_in, scalars

_TELLING_LENGTH = 4  # Shorter values recur by chance.
_ROUTE_WORD = re.compile(r"[A-Za-z_.-]{3,}")
# Refusals that no state could have avoided.
_OWN_REFUSALS = {"route", "operation", "argument", "malformed", "error"}


class Blame:
    def __init__(self) -> None:
        # The write to blame, by each trace that it would leave in a later miss.
        self._by_trace: dict[Hashable, Outcome] = {}

    def copy(self) -> Blame:
        other = Blame()
        other._by_trace = dict(self._by_trace)
        return other

    def note(self, outcome: Outcome) -> None:
        """Set what a miss follows from, and remember it if it is a write."""
        if self._by_trace and not _is_own(outcome):
            outcome.follows = next(filter(None, map(self._by_trace.get, _traces_in(outcome))), None)
        if outcome.call.writes:
            self._by_trace |= dict.fromkeys(_traces_left(outcome), outcome.follows or outcome)


def is_lost(outcome: Outcome) -> bool:
    """Whether one side did the write and the other did not."""
    return outcome.real.failed != outcome.ours.failed


def _is_own(outcome: Outcome) -> bool:
    if outcome.source == "refused":
        return isinstance(outcome.ours.body, dict) and outcome.ours.body.get("kind") in _OWN_REFUSALS
    return outcome.source == "crashed"


def _traces_left(write: Outcome) -> Iterator[Hashable]:
    if not is_lost(write):
        yield from () if write.real.failed else (("value", each.name, str(each.real)) for each in write.differences)
        return
    call = write.call
    made = [(name, value) for name, value in scalars(call.answer.body) if ID_NAME.search(name)][-1:]
    yield from (("text", text) for text in telling([*arguments_of(call)[1:], *made]))
    yield from (("value", name, str(value)) for name, value in arguments_of(call))
    yield from (("kind", noun) for noun in _subject(call))
    if call.request.method != "POST" or not made:
        yield "path", call.request.path.rstrip("/")


def _traces_in(miss: Outcome) -> Iterator[Hashable]:
    call, differences = miss.call, miss.differences
    yield from (("value", each.name, str(each.real)) for each in differences if each.kind != "status")
    if differences and all(each.kind in {"missing", "extra"} for each in differences):
        return
    yield "path", call.request.path.rstrip("/")
    shown = [(each.name, value) for each in differences for _, value in scalars(each.real)]
    yield from (("text", text) for text in sorted(telling([*arguments_of(call), *shown])))
    yield from (("kind", noun) for noun in _subject(call))


def _subject(call: ProbeCall) -> list[str]:
    """The kinds of thing that a call is about: the nouns of what it names, or else of its path's last word."""
    named = nouns_in(operation_named_in(decoded(call.request.body))) - {"quer", "mutation", "input"}
    words = [segment for segment in call.request.path.split("/") if _ROUTE_WORD.fullmatch(segment)]
    return sorted(named or nouns_in(words[-1] if words else ""))


def nouns_of(call: ProbeCall) -> frozenset[str]:
    return nouns_in(f"{call.request.path} {operation_named_in(decoded(call.request.body))}")


def arguments_of(call: ProbeCall) -> list[tuple[str, Any]]:
    body = decoded(call.request.body)
    sent = parse_qsl(body) if isinstance(body, str) else scalars(body)
    last_segment = unquote(call.request.path.rstrip("/").rpartition("/")[2])
    return [("", last_segment), *parse_qsl(call.request.query), *sent]


def telling(values: Iterable[tuple[str, Any]]) -> set[str]:
    texts = {str(value) for _, value in values if isinstance(value, str) or type(value) is int}
    return {text for text in texts if len(text) >= _TELLING_LENGTH and not is_clock(text)}
