"""A running application as a target: guarded, signed in, scrubbed and recorded.

Invariants: every call passes the guard, counts against the budget and, unless it fetches a file, belongs to one run. A
run's `follows` names the state that it really began in, whichever command made the run before.
"""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from soundstage._captures.exchange import Exchange
from soundstage._captures.live_calls import LiveCall
from soundstage._captures.runs import Run
from soundstage._live.application import NOBODY, Application
from soundstage._live.errors import BudgetSpentError, CrashError, ForbiddenCallError
from soundstage._live.guards.guard import Guard, named
from soundstage._live.run_files import RunFile, is_stored
from soundstage._live.settings import Memory, Progress, Remembered, Settings, turn_at
from soundstage._rules.model import Model
from soundstage._runtime.messages import Reply, Request
from soundstage._values import ABSENT, UNKNOWN
from soundstage._wire.bodies import answer_body, answer_prefix
from soundstage.errors import SoundstageError

__all__ = ["NOBODY", "BudgetSpentError", "CrashError", "ForbiddenCallError", "LiveInstance"]

_TRANSPORT = ("content-length", "content-encoding", "transfer-encoding", "connection", "keep-alive", "set-cookie")


class LiveInstance:
    """From `begin` until `end` it has the instance to itself, and other commands wait."""

    def __init__(
        self,
        settings: Settings,
        memory: Memory,
        model: Model,
        recordings: Sequence[Sequence[Exchange]],
        folder: Path,
        *,
        say: Callable[[str], None],
    ) -> None:
        self.origin = settings.origin
        self.can_reset = settings.reset is not None
        self.can_write = self.can_reset or settings.disposable
        self._memory, self._folder, self._say = memory, folder, say
        recorded = [each for recording in recordings for each in recording if each.origin == model.origin]
        self._guard = Guard(settings, model, recorded, folder)
        self._application = Application(settings, model, recorded, self._guard.reads, say)
        self._turn = contextlib.ExitStack()
        self._held: Remembered | None = None
        self._file: RunFile | None = None
        self._kind, self._number = "experiment", 0
        self._has_unsaved_write = False
        # The latest call, if it is of a kind that can bring an application down after it has answered.
        self._suspect: Request | None = None
        # The latest call, if it was a write that succeeded. It may have removed what every call needs.
        self._change: Request | None = None

    @property
    def calls(self) -> int:
        """Of all commands so far, sign-ins and health checks included."""
        return self._progress.calls

    @property
    def calls_left(self) -> int:
        return max(self._progress.budget - self._progress.calls, 0)

    @property
    def resets(self) -> int:
        return self._progress.resets

    @property
    def unfinished_survey(self) -> list[str]:
        """The names of its runs. Changes to the list are remembered."""
        return self._take_turn().unfinished_survey

    @property
    def run(self) -> Run:
        """The current run, whose exchanges grow with each call."""
        return (self._file or self._begin(self._kind, fresh=False)).run

    def begin(self, kind: str, *, fresh: bool, repeats: str | None = None) -> str:
        """Start a run, and give its name. Without a reset, a fresh run too follows any run that wrote."""
        return self._begin(kind, fresh=fresh, repeats=repeats).run.name

    def require_usable(self) -> None:
        """Raise unless a call could be sent now: within the budget, to an instance that is up, and signed in."""
        self._begin(self._kind, fresh=False)
        self._prepare(Request("GET", "/"))

    def forget_state(self) -> None:
        """Take it that someone else may have used the instance, so that the next run begins with a reset."""
        self._take_turn().is_known = False

    def reset(self) -> None:
        if not self.can_reset and self._progress.is_written:
            raise SoundstageError("The instance cannot be put back in its starting state.", "Give --reset COMMAND.")
        self.begin(self._kind, fresh=True)

    def hide(self, text: str) -> str:
        """With a dummy for each known secret."""
        return self._application.hide(text)

    def is_read(self, request: Request) -> bool:
        return self._guard.reads.why_not(request) is None

    def check(self, request: Request) -> None:
        """Raise `ForbiddenCallError` for a call that `send` would not send."""
        self._guard.check(request)
        if _fingerprint(request) in self._progress.crashes:
            raise ForbiddenCallError(named(request), "it crashed the instance before", "Go on without it.")

    def send(self, request: Request, /) -> Reply:
        """The call is signed as `request.caller`: by default the first recorded caller, and for NOBODY not at all."""
        request = dataclasses.replace(request, headers={name.lower(): each for name, each in request.headers.items()})
        self.check(request)
        file = self._file or self._begin(self._kind, fresh=False)
        try:
            exchange = self._exchange(request)
            file.add(exchange)
            self._guard.history.add(exchange)
            self._progress.last_run = file.run.name
        finally:
            self._remember()
        return reply_of(exchange)

    def fetch(self, request: Request) -> Exchange | None:
        """A file, which no run keeps. None if asking for it may act, and no reset could undo that."""
        progress, is_read = self._take_turn(), self.is_read(request)
        if not (is_read or self.can_reset):
            return None
        self.check(request)
        self._finish_run()
        try:
            self._prepare(request)
            progress.is_known &= is_read
            self._remember()
            call, exchange = self._application.send(request)
        finally:
            self._remember()
        if call.status is None and not self._application.is_up():
            raise self._application.unreachable(call)
        return exchange

    def end(self) -> None:
        """Save the run, and let other commands use the instance. Call it before waiting for one of them."""
        with self._turn:
            try:
                self._finish_run()
                self._remember()
            finally:
                self._held = None

    def close(self) -> None:
        with contextlib.closing(self._application):
            self.end()

    @property
    def _progress(self) -> Progress:
        return (self._held or self._recalled()).progress

    def _recalled(self) -> Remembered:
        remembered = self._memory.read()
        if remembered is None or remembered.settings.origin != self.origin:
            raise SoundstageError("Another command has changed this bundle's live instance.", "Run this one again.")
        return remembered

    def _remember(self) -> None:
        """If this command is killed, the next must not build on a write that no saved run holds."""
        if held := self._held:
            progress = replace(held.progress, is_known=held.progress.is_known and not self._has_unsaved_write)
            self._memory.write(replace(held, progress=progress))

    def _begin(self, kind: str, *, fresh: bool, repeats: str | None = None) -> RunFile:
        self._finish_run()
        self._kind, progress = kind, self._take_turn()
        if not self.calls_left:
            raise BudgetSpentError(progress.calls)
        if self.can_reset and (not progress.is_known or (fresh and progress.is_written)):
            self._restore(progress)
        if fresh and not progress.is_written:
            progress.last_run = None
        self._file = RunFile(self._folder, kind, progress.last_run, repeats, self._number)
        self._number = self._file.number
        return self._file

    def _take_turn(self) -> Progress:
        if self._held is None:
            self._turn.enter_context(turn_at(self.origin, self._say))
            self._held = self._recalled()
            progress = self._held.progress
            progress.is_known &= self._memory.claim(self.origin)
            self._application.resume(progress)
            if progress.last_run and not is_stored(self._folder, progress.last_run):
                progress.is_known, progress.last_run = progress.is_known and not progress.is_written, None
        return self._held.progress

    def _finish_run(self) -> None:
        file, self._file = self._file, None
        if file:
            file.save()
        self._has_unsaved_write = False

    def _restore(self, progress: Progress) -> None:
        progress.is_known, progress.resets, self._suspect = False, progress.resets + 1, None
        self._remember()
        self._application.reset()
        progress.is_known, progress.is_written, progress.last_run = True, False, None
        self._remember()

    def _exchange(self, request: Request) -> Exchange:
        progress, writes = self._progress, not self.is_read(request)
        self._prepare(request)
        was_known, was_written = progress.is_known, progress.is_written
        if writes:  # The state is unknown until it has been answered.
            progress.is_written, progress.is_known, self._has_unsaved_write = True, False, True
            self._remember()
        call, exchange = self._application.send(request)
        if call.status is None or (call.status >= 500 and not self._application.is_up()):
            raise self._failure(request if call.connected else self._suspect, call)
        change, self._change = self._change, request if writes and call.status < 400 else None
        if change and self._application.fails_alike(call):
            raise self._failure(change, call)
        progress.is_known = was_known
        if request.method == "GET" and 400 <= call.status < 500:
            progress.is_written = was_written  # It was only doubted, and it did nothing.
        self._suspect = request if writes or call.status >= 500 else None
        return exchange

    def _prepare(self, request: Request) -> None:
        try:
            self._application.prepare(request)
        except SoundstageError as error:
            if error.code == "target_unavailable":  # A reset may bring it back.
                self._progress.is_known = False
                self._finish_run()
            raise
        if not self.calls_left:
            raise BudgetSpentError(self.calls)

    def _failure(self, culprit: Request | None, call: LiveCall) -> SoundstageError:
        progress = self._progress
        progress.is_known = False
        self._finish_run()
        if culprit is None:
            return self._application.unreachable(call)
        progress.crashes.append(_fingerprint(culprit))
        why = (call.failure or f"status {call.status}, and no read has worked since").rstrip(".")
        crash = CrashError(named(culprit), why)
        try:
            self._restore(progress) if self.can_reset else self._application.wait_until_up()
        except SoundstageError as error:
            return SoundstageError(f"{crash.message} {error.message}", error.remedy, error.code)
        return crash


def reply_of(exchange: Exchange) -> Reply:
    message, body = exchange.response, answer_body(exchange.response)
    headers: dict[str, str] = {}
    for name, value in message.headers:
        if value is not None and name not in _TRANSPORT:
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
    cookies = tuple(value for name, value in message.headers if name == "set-cookie" and value)
    content = (message.body or b"") if body is ABSENT or body is UNKNOWN else body
    return Reply(exchange.status or 0, headers, content, "state", cookies=cookies, prefix=answer_prefix(message) or "")


def _fingerprint(request: Request) -> str:
    head = f"{request.method} {request.path}?{request.query}\n".encode(errors="replace")
    return hashlib.sha256(head + request.body).hexdigest()[:32]
