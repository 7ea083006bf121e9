"""One episode that follows the real application call by call, and is judged on each."""

from __future__ import annotations

import copy
import functools
import json
import re
from datetime import UTC, date, datetime
from typing import Any
from urllib.parse import unquote_plus

from soundstage._judge.alignment import in_order_of
from soundstage._judge.blame import Blame
from soundstage._judge.counterparts import Counterparts
from soundstage._judge.differences import Calendar, Comparer
from soundstage._judge.guess import Guess, pieces_of
from soundstage._judge.outcomes import Outcome
from soundstage._judge.probe import Answer, Calls, ProbeCall, decoded, outline
from soundstage._judge.requests import respelled
from soundstage._judge.values import scalars
from soundstage._judge.varying import Varying
from soundstage._judge.verdicts import header_differences, judged
from soundstage._runtime.episode import Episode
from soundstage._runtime.messages import Request
from soundstage._runtime.refusals import RefusalError
from soundstage._runtime.world import World
from soundstage.errors import SoundstageError

_ID_SEGMENT = re.compile(r"(?<=/)(?:\d+(?!\.\d)|(?=[\w-]*\d)[\w-]{8,})(?=[/.]|$)")
_CRASHED = Answer(500, {}, b"")


class Session:
    def __init__(self, world: World, episode: Episode | None = None, varying: Varying | None = None) -> None:
        self.world, self.episode = world, episode or Episode(world)
        self.varying = varying
        self._counterparts = Counterparts()
        self._guess = Guess(self._counterparts, functools.partial(_starting_pieces, world), world.clock)
        self._blame = Blame()
        self._written = _Written()

    def fork(self) -> Session:
        other = copy.copy(self)
        other.episode, other._counterparts, other._blame = (
            self.episode.fork(),
            self._counterparts.copy(),
            self._blame.copy(),
        )
        other._guess, other._written = self._guess.copy(other._counterparts), self._written.copy()
        return other

    def run(self, name: str, first: Calls, second: Calls | None = None) -> list[Outcome]:
        """`second` serves as the second run for as long as it makes the same calls."""
        self.episode.base_url = None if first.origin in self.world.origins else first.origin
        others = iter(second.calls if second else ())
        outcomes = []
        for call in first.calls:
            again = next(others, None)
            if again and outline(again) != outline(call):
                again, others = None, iter(())
            outcomes.append(self.step(name, call, again))
        return outcomes

    def step(self, run: str, call: ProbeCall, again: ProbeCall | None = None, *, any_order: bool = False) -> Outcome:
        request = call.request
        self._guess.note(_sent_text(request), call.started, call.ended)
        self._written.note(request.body)
        outcome = self._sent(run, call, respelled(call, again or call, self._counterparts))
        if any_order and isinstance(outcome.ours.body, dict | list):
            ordered = json.dumps(in_order_of(call.answer.body, outcome.ours.body)).encode()
            outcome.ours = Answer(outcome.ours.status, outcome.ours.headers, ordered)
        if not outcome.words:
            self._judge(outcome, again)
        if outcome.verdict != "agree":
            self._blame.note(outcome)
        return outcome

    def would_refuse(self, request: Request) -> bool:
        """Whether the stand-in would refuse a call of the real application's, or crash on it. Nothing changes."""
        call, trial = ProbeCall(0, request, _CRASHED), copy.copy(self)
        trial.episode = self.episode.fork()
        return bool(trial._sent("", call, respelled(call, call, self._counterparts)).words)

    def _sent(self, run: str, call: ProbeCall, request: Request) -> Outcome:
        try:
            reply = self.episode._send(request)  # Its body is still encoded, which is all that most verdicts need.
        except SoundstageError as error:
            return Outcome(run, call, request, self._endpoint(request), _CRASHED, "crashed", "wrong", words=str(error))
        ours = Answer.of(reply)
        ours = Answer(ours.status, ours.headers, b"") if request.method == "HEAD" else ours
        operation = self.episode._steps[-1][0] or route_of(request)
        if reply.source == "refused":
            words = _refusal_words(decoded(reply.content))
            return Outcome(run, call, request, operation, ours, "refused", "refused", words=words)
        return Outcome(run, call, request, operation, ours, reply.source, "agree")

    def _judge(self, outcome: Outcome, again: ProbeCall | None) -> None:
        call, ours = outcome.call, outcome.ours
        second = again or call
        # With one run, the guess finds the counterparts. Only a create or a miss needs a walk of its own.
        is_plain = again is None and call.request.method != "POST"
        if not is_plain:
            self._counterparts.note(call, second, ours)
        calendar = _calendar(int(call.started // 60), self.world.clock) if call.started else None
        comparer = Comparer(self._counterparts, calendar, None if again else self._guess, self.varying)
        outcome.verdict, outcome.differences = judged(comparer, call.answer, second.answer, ours, self._written)
        if is_plain and outcome.differences:
            self._counterparts.note(call, second, ours)
            outcome.verdict, outcome.differences = judged(comparer, call.answer, call.answer, ours, self._written)
        if ours.status == call.answer.status:
            self._counterparts.note_headers(call.answer, second.answer, ours)
            outcome.header_differences = list(header_differences(comparer, call.answer, second.answer, ours))

    def _endpoint(self, request: Request) -> str:
        try:
            return self.world.route(request)[0][0][0].name
        except (RefusalError, SoundstageError):  # The outcome already tells of the failure.
            return route_of(request)


class _Written:
    """The members that requests have sent. Bodies are read only once a verdict depends on them."""

    def __init__(self) -> None:
        self._members: set[tuple[str, str]] = set()
        self._unread: list[bytes] = []

    def copy(self) -> _Written:
        other = _Written()
        other._members, other._unread = set(self._members), list(self._unread)
        return other

    def note(self, body: bytes) -> None:
        if body:
            self._unread.append(body)

    def __contains__(self, member: object) -> bool:
        while self._unread:
            self._members.update((name, str(value)) for name, value in scalars(decoded(self._unread.pop())) if name)
        return member in self._members


def route_of(request: Request) -> str:
    """A name for a call that reached no operation, the same for every id."""
    return f"{request.method} {_ID_SEGMENT.sub('{id}', request.path)}"


def _sent_text(request: Request) -> str:
    text = f"{request.path} {request.query} {request.body.decode('utf-8', 'replace')}"
    return unquote_plus(text.replace("=", " ")) if "%" in text else text


def _starting_pieces(world: World) -> frozenset[str]:
    memo = world.start.memo
    if _starting_pieces not in memo:
        rows = (row for table in world.tables for _, row in world.start.items(table))
        values = {str(value) for row in rows for _, value in scalars(dict(row))}
        memo[_starting_pieces] = frozenset(pieces_of("\n".join(values)))
    pieces: frozenset[str] = memo[_starting_pieces]
    return pieces


@functools.lru_cache(maxsize=64)
def _calendar(minute: int, clock: int) -> Calendar | None:
    try:
        return Calendar(_day(60 * minute), _day(clock))
    except (OverflowError, OSError, ValueError):  # No calendar has such a day.
        return None


def _day(seconds: float) -> date:
    return datetime.fromtimestamp(seconds, UTC).date()


def _refusal_words(body: Any) -> str:
    if isinstance(body, dict) and isinstance(body.get("error"), dict):
        body = body["error"]
    members = body if isinstance(body, dict) else {}
    return next(
        (words for name in ("unknown", "message") if isinstance(words := members.get(name), str) and words), "refused"
    )
