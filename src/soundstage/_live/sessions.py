"""Signing live calls, and signing in again when the recorded credential no longer works."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable
from urllib.parse import parse_qsl, urlencode

from soundstage._captures.callers import cookies_in
from soundstage._captures.exchange import Message
from soundstage._captures.live_calls import LiveCall, Pairs, header, media_type
from soundstage._captures.scrub.replacing import Replacer, Swap
from soundstage._live.connection import Connection
from soundstage._live.credentials import Credential, Step, cookies_set
from soundstage._live.settings import Session
from soundstage._runtime.messages import Request
from soundstage._wire.bodies import answer_body

_SIGN_IN_PAGE = re.compile(r"(?i)log.?in|sign.?in|auth|session")
# GraphQL and JSON-RPC turn a caller away with status 200.
_DENIAL = re.compile(rb"(?i)unauth|forbidden|not\W{1,3}(\w+ )?(auth|logged|signed)|denied|expired|invalid.(\w+.)?token")
_STALE_CSRF = re.compile(rb"(?i)[cx]srf|authenticity.?token")
_LONGEST_DENIAL = 4096


class Sessions:
    def __init__(
        self,
        connection: Connection,
        credentials: dict[int, Credential],
        given: Pairs,
        note: Callable[[LiveCall], object],
    ) -> None:
        """`given` headers replace the first caller's. `note` is shown each sign-in, for the secrets that it holds."""
        self._connection, self.credentials, self._note = connection, credentials, note
        self._given = dict(given)
        if given:
            credentials.setdefault(1, Credential())
        self.names = {"authorization", "cookie", *(name for each in credentials.values() for name in each.latest)}

    def can_renew(self, caller: int) -> bool:
        credential = self.credentials.get(caller)
        return bool(credential and credential.steps and (caller != 1 or credential.first.keys() - self._given.keys()))

    def has_session(self, caller: int) -> bool:
        return caller in self._connection.progress.sessions

    def headers(self, caller: int) -> dict[str, str]:
        credential, session = self.credentials.get(caller, Credential()), self._session(caller)
        headers = _renewed(credential.first if session.tokens else credential.latest, session)
        return headers | (self._given if caller == 1 else {})

    def send(self, request: Request, caller: int) -> LiveCall:
        """Caller 0 has no credential but those that the request holds."""
        secrets = self.credentials.get(caller, Credential()).query
        sent = dict(parse_qsl(request.query, keep_blank_values=True))
        added = urlencode({name: value for name, value in secrets.items() if name not in sent})
        signed = dataclasses.replace(request, query="&".join(filter(None, [request.query, added])))
        call = self._connection.send(signed, list({**request.headers, **self.headers(caller)}.items()))
        if caller and not is_turned_away(call) and "cookie" in self.headers(caller):
            # Some applications renew a session's cookie with every answer.
            session = self._connection.progress.sessions.setdefault(caller, Session())
            session.cookies |= {name: value for name, value in cookies_set(call.response_headers).items() if value}
        return call

    def sign_in(self, caller: int) -> bool:
        """Repeat the recorded calls that issued the caller's tokens. False if there are none, or one fails."""
        session = Session()
        if not (self.can_renew(caller) and all(self._take(step, session) for step in self.credentials[caller].steps)):
            return False
        self._connection.progress.sessions[caller] = session
        return True

    def _take(self, step: Step, session: Session) -> bool:
        recorded, replacer = step.exchange, _replacer(session)
        body = replacer.replace_bytes(recorded.request.body or b"")
        request = Request(recorded.method, recorded.path, replacer.replace(recorded.query), body=body)
        call = self._connection.send(request, list(_renewed(dict(step.headers), session).items()))
        self._note(call)
        if call.status is None or call.status >= 400:
            return False
        session.cookies |= cookies_set(call.response_headers)
        answer = answer_body(Message((), media_type(call.response_headers), call.response_body))
        tokens = {each.value: each.found_in(call.response_headers, answer) for each in step.issues}
        session.tokens |= {old: new for old, new in tokens.items() if new}
        return all(tokens.values())

    def _session(self, caller: int) -> Session:
        return self._connection.progress.sessions.get(caller) or Session()


def is_turned_away(call: LiveCall) -> bool:
    """Whether an expired credential could explain the answer."""
    status, body = call.status or 0, call.response_body or b""
    if 300 <= status < 400:
        return _SIGN_IN_PAGE.search(header(call.response_headers, "location")) is not None
    is_error = status == 200 and len(body) < _LONGEST_DENIAL and re.search(rb'"errors?"\s*:\s*[\[{"]', body)
    return status in (401, 403, 419, 440) or has_stale_csrf(call) or bool(is_error and _DENIAL.search(body))


def has_stale_csrf(call: LiveCall) -> bool:
    return call.status in (400, 403, 419, 422) and _STALE_CSRF.search(call.response_body or b"") is not None


def _renewed(headers: dict[str, str], session: Session) -> dict[str, str]:
    replacer = _replacer(session)
    renewed = {name: replacer.replace_plain(value) for name, value in headers.items()}
    if "cookie" in renewed:
        cookies = cookies_in(renewed["cookie"]) | session.cookies
        renewed["cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items() if value)
    return renewed


def _replacer(session: Session) -> Replacer:
    return Replacer(Swap(old, new) for old, new in session.tokens.items())
