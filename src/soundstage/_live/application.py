"""The application behind a live instance: whether it is up, who a call is signed as, and what comes back scrubbed."""

from __future__ import annotations

import dataclasses
import os
import time
from collections.abc import Callable, Sequence

from soundstage._captures.callers import credentials_in
from soundstage._captures.exchange import Exchange
from soundstage._captures.live_calls import LiveCall
from soundstage._live.connection import Connection
from soundstage._live.credentials import Credential, recorded_credentials
from soundstage._live.errors import ForbiddenCallError
from soundstage._live.explore.capture import Capture
from soundstage._live.explore.signing import is_transport
from soundstage._live.guards.guard import named
from soundstage._live.guards.reads import Reads
from soundstage._live.habits import Habits, request_of
from soundstage._live.resetting import run_reset
from soundstage._live.secrecy import Secrecy
from soundstage._live.sessions import Sessions, has_stale_csrf, is_turned_away
from soundstage._live.settings import Progress, Settings
from soundstage._rules.model import Model
from soundstage._runtime.messages import Request
from soundstage.errors import SoundstageError

# As a request's caller: send it with no credential.
NOBODY = ""
_START_SECONDS, _POLL_SECONDS = 60, 0.1


class Application:
    def __init__(
        self, settings: Settings, model: Model, recorded: Sequence[Exchange], reads: Reads, say: Callable[[str], None]
    ) -> None:
        self._settings, self._callers, self._reads = settings, model.callers, reads
        self._habits = Habits(recorded, reads)
        self._connection = Connection(settings, model.origin, say)
        captures = [settings.credentials] if settings.credentials else []
        if not all(map(os.path.exists, captures)):
            remedy = "Give --credentials with the path that it has now."
            raise SoundstageError(f"The recording to sign in from, {settings.credentials}, is not there.", remedy)
        self._secrecy = Secrecy(captures, settings.headers, callers=model.callers)
        self.hide = self._secrecy.hide
        signing = [self._secrecy.real_headers(number) for number in range(1, len(self._secrecy.callers) + 1)]
        credentials = _credentials(settings, model.origin, signing)
        self._sessions = Sessions(self._connection, credentials, settings.headers, self._secrecy.scrub)
        # The callers whose credentials were seen to work.
        self._admitted: set[int] = set()
        self._telling: dict[int, bool] = {}

    def resume(self, progress: Progress) -> None:
        self._connection.progress = progress
        self._secrecy.recall(progress.dummies)
        self._admitted.clear()

    def close(self) -> None:
        self._connection.close()

    def reset(self) -> None:
        self._connection.close()
        self._connection.progress.sessions.clear()
        self._admitted.clear()
        run_reset(self._settings, self._secrecy.hide)
        self.wait_until_up()

    def is_up(self) -> bool:
        return not _is_down(self._health_check(1))

    def wait_until_up(self) -> None:
        """A reset may return before the server that it started listens."""
        deadline, pause = time.monotonic() + min(_START_SECONDS, self._settings.reset_seconds), _POLL_SECONDS
        while _is_down(call := self._health_check(1)):
            if time.monotonic() > deadline or "CERT" in (call.failure or ""):
                raise self.unreachable(call)
            time.sleep(pause)
            pause = min(pause * 1.5, 2)

    def fails_alike(self, call: LiveCall) -> bool:
        """Whether a read that always works now gets the same error. A missing thing or a lost session is no crash."""
        if not 400 <= (call.status or 0) < 500 or call.status in (401, 403, 404, 410, 429):
            return False
        return self._habits.witness(1) is not None and self._health_check(1).status == call.status

    def unreachable(self, call: LiveCall) -> SoundstageError:
        return self._connection.target.unreachable(call.failure or f"it fails with status {call.status}")

    def prepare(self, request: Request) -> None:
        """Make sure that the request's caller is signed in, so that no run records a rejected credential."""
        if (caller := self._caller_of(request)) and caller not in self._admitted:
            if not self._sessions.has_session(caller):
                self._sessions.sign_in(caller)
            self._renew_if_expired(caller)
            self._admitted.add(caller)

    def send(self, request: Request) -> tuple[LiveCall, Exchange]:
        caller = self._caller_of(request)
        signing = self._sessions.names if caller else ()
        own = [
            (name, each.strip())
            for name, each in request.headers.items()
            if not (name in signing or is_transport(name))
        ]
        request = dataclasses.replace(request, headers=dict(own))
        call = self._send(request, caller)
        if call.status is None and call.connected and self._reads.why_not(request) is None and self.is_up():
            call = self._send(request, caller)  # A connection may drop by chance.
        if caller and is_turned_away(call) and self._has_renewed(caller, call):
            call = self._send(request, caller)
        exchange = self._secrecy.scrub(call)
        self._connection.progress.dummies = self._secrecy.dummies()
        return call, self._as_asked(exchange, request, caller)

    def _as_asked(self, exchange: Exchange, request: Request, caller: int) -> Exchange:
        """Without what signing added, so that a replay sends the stand-in what the instance was asked."""
        headers = tuple((name, self._secrecy.hide(value)) for name, value in request.headers.items())
        asked = {part.partition("=")[0] for part in request.query.split("&")}
        query = "&".join(part for part in exchange.query.split("&") if part.partition("=")[0] in asked)
        sent = dataclasses.replace(exchange.request, headers=headers)
        number = caller if caller in self._sessions.credentials else 0
        return dataclasses.replace(exchange, query=query, request=sent, caller=number)

    def _send(self, request: Request, caller: int) -> LiveCall:
        headers = {**self._habits.headers(request.method), **request.headers}
        real = self._secrecy.revealed(dataclasses.replace(request, headers=headers))
        return self._sessions.send(real, caller)

    def _has_renewed(self, caller: int, call: LiveCall) -> bool:
        is_telling = call.status == 401 or has_stale_csrf(call) or not self._can_tell(caller)
        return (is_telling and self._sessions.sign_in(caller)) or self._renew_if_expired(caller)

    def _can_tell(self, caller: int) -> bool:
        """Whether the health check would show an expiry. It does not if anybody may read what it asks for."""
        if caller not in self._telling:
            witness = self._habits.witness(caller)
            self._telling[caller] = witness is not None and is_turned_away(self._send(request_of(witness), 0))
        return self._telling[caller]

    def _renew_if_expired(self, caller: int) -> bool:
        call = self._health_check(caller)
        if _is_down(call):
            raise self.unreachable(call)
        is_failing = is_turned_away(call) or (call.status or 0) in (400, 422)
        if self._habits.witness(caller) is None or not is_failing:
            return False
        if self._sessions.sign_in(caller) and not is_turned_away(call := self._health_check(caller)):
            return True
        how = "rejects the sign-in" if self._sessions.credentials else "needs a sign-in"
        remedy = "Give --credentials with a recent recording, or --header 'Authorization: Bearer TOKEN'."
        raise SoundstageError(f"{self._settings.origin} {how} (status {call.status}).", remedy, "access_denied")

    def _health_check(self, caller: int) -> LiveCall:
        witness = self._habits.witness(caller)
        return self._send(request_of(witness) if witness else Request("OPTIONS", "/"), caller)

    def _caller_of(self, request: Request) -> int:
        """The caller's number, or 0 for a request that goes as it is."""
        if request.caller == NOBODY:
            return 0
        if sent := set(credentials_in(request.headers.items())):
            own = ({*credentials_in(each.headers.items()), *each.tokens} for each in self._callers)
            return next((number for number, each in enumerate(own, 1) if sent <= each), 0)
        numbers = {f"caller-{at}": at for at in (1, *self._sessions.credentials)}
        numbers |= {each.name: at for at, each in enumerate(self._callers, 1)}
        number = numbers.get(request.caller or "caller-1")
        if number is None or (number > 1 and number not in self._sessions.credentials):
            remedy = "Give --credentials with a recording in which that caller signs in."
            raise ForbiddenCallError(named(request), f"no credential of {request.caller} is known", remedy)
        return number


def _is_down(call: LiveCall) -> bool:
    return call.status is None or (call.status >= 500 and call.status != 501)


def _credentials(settings: Settings, recorded_origin: str, signing: list[dict[str, str]]) -> dict[int, Credential]:
    if settings.credentials is None:
        return {}
    capture = Capture.open(settings.credentials)
    origins = {each.origin for each in capture.exchanges}
    # Another site's credentials in the same capture must not be sent here.
    origin = next((each for each in (settings.origin, recorded_origin) if each in origins), None)
    if origin is None:
        message = f"{settings.credentials} holds no call of {' or '.join({settings.origin: 0, recorded_origin: 0})}."
        raise SoundstageError(message, "Give --credentials a recording of this application, or use --header.")
    return recorded_credentials(capture, origin, signing)
