"""Making planned reads, and telling an answer worth keeping from a failing application or an expired sign-in."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from soundstage._captures.exchange import Exchange
from soundstage._captures.live_calls import LiveCall, har_entry
from soundstage._live.client import Client
from soundstage._live.explore.answers import answer_of, items_in, succeeded
from soundstage._live.explore.capture import EXPLORED, Capture, exchange_of
from soundstage._live.explore.forms import Form
from soundstage._live.explore.pages import unread_pages
from soundstage._live.explore.plan import Kind, Planned, is_safe
from soundstage._live.explore.reads import Answers, Read
from soundstage._live.explore.signing import Signer
from soundstage._live.target import Target
from soundstage._rules.world import DraftWorld
from soundstage._runtime.messages import Request
from soundstage._wire.bodies import answer_body
from soundstage.errors import SoundstageError

# A kind of read is given up after this many answers in a row that are errors, or this many that cannot be kept.
_MOST_ERRORS, _MOST_TROUBLES = 12, 3
# One long list must not use the whole budget in one round.
_SHARE_FOR_ONE_LIST = 4


class Fetcher:
    def __init__(
        self, target: Target, client: Client, signer: Signer, capture: Capture, keep: Callable[[dict[str, Any]], None]
    ) -> None:
        self._target, self._client, self._signer, self._capture, self._keep = target, client, signer, capture, keep
        self.answers: Answers = {}
        self.made: Counter[Kind] = Counter()
        self.kept: Counter[str] = Counter()
        self.given_up: dict[Kind, str] = {}
        self._errors: Counter[Kind] = Counter()
        self._troubles: Counter[Kind] = Counter()
        self._witness: Exchange | None = None
        # A capture from a machine whose clock is ahead must still come first.
        self._not_before = capture.ended

    def begin(self, witness: Exchange) -> Any:
        """Repeat a recorded read, which is asked again whenever an answer is suspect. Gives its answer."""
        self._witness = witness
        return self._check()

    def fetch(self, world: DraftWorld, forms: Sequence[Form], planned: Planned) -> None:
        """Make the read, and go on through its pages."""
        if planned.kind in self.given_up:
            return
        self.made[planned.kind] += 1
        most = max(self._client.budget // _SHARE_FOR_ONE_LIST, 2) if planned.questions.is_paged else 1
        for read in itertools.islice(unread_pages(planned.first, self.answers, forms), most):
            if is_safe(world, read):
                self.answers[read.key] = self._ask(planned, read, is_later_page=read is not planned.first)

    def _ask(self, planned: Planned, read: Read, *, is_later_page: bool) -> Exchange | None:
        example = read.example.exchange
        call = self._send(read.request, example)
        call.started = self._not_before = max(call.started, self._not_before + 0.001)
        call.ended = max(call.ended or 0, call.started)
        exchange = exchange_of(call, self._target.origin, len(self._capture.log["entries"]), example.caller)
        answer = answer_of(read.form.operation, exchange)
        worked = succeeded(call.status, answer) and isinstance(answer, dict | list)
        trouble = None if worked else _trouble(call)
        plain = None if is_later_page else planned.questions.widens
        if plain and not (worked and _shows_more(answer, answer_of(read.form.operation, self.answers.get(plain.key)))):
            return None
        self._count(planned.kind, worked, trouble)
        if trouble or call.status == 403 or self._errors[planned.kind] == _MOST_ERRORS:
            self._check()
        if trouble:
            return None
        entry = har_entry(call) | {"comment": EXPLORED}
        self._keep(entry)
        self._capture.add(entry, exchange)
        self.kept["later page" if is_later_page else planned.questions.purpose.label] += 1
        return exchange

    def _count(self, kind: Kind, worked: bool, trouble: str | None) -> None:
        self._errors[kind] = 0 if worked else self._errors[kind] + 1
        self._troubles[kind] = self._troubles[kind] + 1 if trouble else 0
        if self._troubles[kind] >= _MOST_TROUBLES or self._errors[kind] >= _MOST_ERRORS:
            self.given_up[kind] = trouble or "errors"

    def _send(self, request: Request, example: Exchange) -> LiveCall:
        own, latest = self._signer.headers(example), self._signer.headers(example, latest=True)
        call = self._client.send(request, own)
        if _is_turned_away(call) and sorted(own) != sorted(latest):
            again = self._client.send(request, latest)
            if 200 <= (again.status or 0) < 300:
                self._signer.outdate(example)
                call = again
        if not _is_turned_away(call):
            self._signer.note(call.response_headers)
        return call

    def _check(self) -> Any:
        assert self._witness
        witness, origin = self._witness, self._target.origin
        call = self._send(
            Request(witness.method, witness.path, witness.query, {}, witness.request.body or b""), witness
        )
        if call.status is None:
            raise self._target.unreachable(call.failure or "no answer")
        if call.status >= 500:
            remedy = "Check its log, then explore again."
            raise SoundstageError(f"{origin} is failing (status {call.status}).", remedy, "target_unavailable")
        answer = answer_body(exchange_of(call, origin, 0, 0).response)
        if not (succeeded(call.status, answer) and isinstance(answer, dict | list)):
            raise SoundstageError(
                f"A recorded read no longer works (status {call.status}): the sign-in is missing or has expired, "
                "or this is not the application that was recorded.",
                "Give a current credential, such as --header 'Authorization: Bearer TOKEN', or record again.",
                "access_denied",
            )
        return answer


def _is_turned_away(call: LiveCall) -> bool:
    return call.status in (401, 403) or 300 <= (call.status or 0) < 400


def _trouble(call: LiveCall) -> str | None:
    """What is wrong with an answer that says nothing of the application's data or rules."""
    if call.status is None or call.response_body is None:
        return "no whole answer"
    if 300 <= call.status < 400:
        return "redirects, which are not followed"
    if call.status == 401 or call.status >= 500:
        return f"status {call.status}"
    is_page = call.status < 300 and call.response_body.lstrip()[:1] == b"<"
    return "web pages in place of data" if is_page else None


def _shows_more(answer: Any, plain: Any) -> bool:
    """Whether a guessed argument was understood. One that was not gives the plain list, or a shorter one."""
    own, plain = items_in(answer) or [], items_in(plain)
    return plain is not None and len(own) >= len(plain) and own != plain
