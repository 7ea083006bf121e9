"""How a capture's callers were signed in: the headers that they sent, and the recorded calls that issued those."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qsl, unquote

from soundstage._captures.callers import cookies_in
from soundstage._captures.exchange import Exchange
from soundstage._captures.live_calls import Pairs
from soundstage._captures.scrub.scan import find_secrets
from soundstage._captures.scrub.sessions import Sessions, signing_headers
from soundstage._live.explore.capture import Capture
from soundstage._live.explore.signing import credentials_among, sendable
from soundstage._live.guards.names import is_sign_in
from soundstage._values import leaves
from soundstage._wire.bodies import answer_body

# Shorter values are found in answers by chance.
_SHORTEST_ISSUED = 8
_CONTEXT_CHARACTERS = 32


@dataclass(frozen=True, slots=True)
class Issued:
    """Where an answer held a token: in a header, a cookie, a JSON member, or after some text."""

    value: str = field(repr=False)
    part: str
    place: Any

    def found_in(self, headers: Pairs, body: Any) -> str | None:
        if self.part == "text":
            found = re.search(re.escape(self.place) + r"([^\s\"'<>&;]+)", body) if isinstance(body, str) else None
            return found[1] if found else None
        held = {(part, place): value for part, place, value in _values_in(headers, body)}
        return held.get((self.part, self.place))


@dataclass(slots=True)
class Step:
    exchange: Exchange
    headers: Pairs = field(repr=False)
    issues: list[Issued] = field(default_factory=list)


@dataclass(slots=True)
class Credential:
    """One caller's. Without steps it cannot be renewed."""

    # As the steps issued them, and as the capture's last call sent them.
    first: dict[str, str] = field(repr=False, default_factory=dict)
    latest: dict[str, str] = field(repr=False, default_factory=dict)
    # Secrets that every call sent in its query.
    query: dict[str, str] = field(repr=False, default_factory=dict)
    steps: list[Step] = field(default_factory=list)


def recorded_credentials(capture: Capture, origin: str, signing: Sequence[dict[str, str]]) -> dict[int, Credential]:
    """By the caller's number. `signing` has the real headers by which the bundle's callers are known, in order."""
    exchanges = [each for each in _numbered(capture, signing) if each.origin == origin]
    worked = [each for each in exchanges if each.caller and (each.status or 500) < 400]
    signed = [each for each in worked if not is_sign_in(each.method, each.path, each.request.body)]
    callers = dict.fromkeys(each.caller for each in signed)
    tracer = _Tracer(capture, exchanges)
    return {number: tracer.credential([each for each in signed if each.caller == number]) for number in callers}


def _numbered(capture: Capture, signing: Sequence[dict[str, str]]) -> list[Exchange]:
    sessions = Sessions()
    parties = [
        sessions.note(each, *signing_headers(capture.log["entries"][each.ordinal])) for each in capture.exchanges
    ]
    numbers = {
        party: signing.index(dict(party.headers)) + 1 for party in sessions.parties() if dict(party.headers) in signing
    }
    if 1 not in numbers.values():  # A --header has replaced some of the first caller's.
        numbers |= dict.fromkeys(sessions.parties()[:1], 1)
    pairs = zip(capture.exchanges, parties, strict=True)
    return [replace(each, caller=numbers.get(party.final, 0) if party else 0) for each, party in pairs]


def cookies_set(headers: Pairs) -> dict[str, str]:
    """An empty value removes the cookie."""
    lines = (line for name, value in headers if name == "set-cookie" for line in value.split("\n"))
    return {name: value for line in lines for name, value in cookies_in(line.partition(";")[0]).items()}


def tokens_in(headers: dict[str, str]) -> Iterator[str]:
    for name, value in headers.items():
        yield from cookies_in(value).values() if name == "cookie" else value.split()[-1:]


class _Tracer:
    """Follows each token back to the answer that first held it, and that call's own tokens in turn."""

    def __init__(self, capture: Capture, exchanges: Sequence[Exchange]) -> None:
        self._capture, self._exchanges = capture, exchanges
        self._places = {each.ordinal: at for at, each in enumerate(exchanges)}

    def credential(self, calls: Sequence[Exchange]) -> Credential:
        credential = Credential(query=_query_secrets(calls))
        steps: dict[int, Step] = {}
        # A browser has a cookie before it signs in, so the calls after its sign-in tell how it is signed.
        for call in self._after_sign_in(calls):
            own = self._credentials(call)
            new = {name: value for name, value in own.items() if name not in credential.first}
            credential.first |= new
            credential.latest |= own
            self._trace(list(tokens_in(new)), call, steps)
        credential.steps = [steps[at] for at in sorted(steps)]
        return credential

    def _after_sign_in(self, calls: Sequence[Exchange]) -> Sequence[Exchange]:
        first, last = self._places[calls[0].ordinal], self._places[calls[-1].ordinal]
        own = (each for each in self._exchanges[first:last] if each.caller == calls[0].caller)
        sign_in = next((each for each in own if _signed_in(each)), None)
        return [each for each in calls if sign_in is None or self._places[each.ordinal] > self._places[sign_in.ordinal]]

    def _trace(self, tokens: list[str], before: Exchange, steps: dict[int, Step]) -> None:
        end = self._places[before.ordinal]
        for token in (each for each in tokens if len(each) >= _SHORTEST_ISSUED):
            for at, exchange in enumerate(self._exchanges[:end]):
                if issued := self._issued(token, exchange):
                    self._add_step(at, steps).issues.append(issued)
                    if not _signed_in(exchange):
                        self._add_sign_in(token, at, end, steps)
                    break

    def _add_sign_in(self, token: str, start: int, end: int, steps: dict[int, Step]) -> None:
        """A sign-in may give no new token, and only give rights to the session that it was sent in."""
        for at, exchange in enumerate(self._exchanges[start + 1 : end], start + 1):
            if _signed_in(exchange) and token in tokens_in(self._credentials(exchange)):
                self._add_step(at, steps)
                return

    def _add_step(self, at: int, steps: dict[int, Step]) -> Step:
        if at not in steps:
            exchange = self._exchanges[at]
            steps[at] = Step(exchange, sendable(self._capture.sent_headers(exchange)))
            sent = [secret.value for secret in find_secrets([exchange]) if secret.side == "request"]
            self._trace([*tokens_in(self._credentials(exchange)), *sent], exchange, steps)
        return steps[at]

    def _issued(self, token: str, exchange: Exchange) -> Issued | None:
        if exchange.method != "GET" and not _signed_in(exchange):
            return None
        if any(token in value for _, value in self._capture.sent_headers(exchange)):
            return None  # An echo.
        is_in_body = token.encode() in (exchange.response.body or b"")
        body = answer_body(exchange.response) if is_in_body else None
        for part, place, value in _values_in(self._capture.answered_headers(exchange), body):
            if value == token:
                return Issued(token, part, place)
        if isinstance(body, str):
            before = body.partition(token)[0][-_CONTEXT_CHARACTERS:]
            return Issued(token, "text", before)
        return None

    def _credentials(self, exchange: Exchange) -> dict[str, str]:
        pairs = credentials_among(sendable(self._capture.sent_headers(exchange)))
        cookies = "; ".join(value for name, value in pairs if name == "cookie")
        return dict(pairs) | ({"cookie": cookies} if cookies else {})


def _signed_in(exchange: Exchange) -> bool:
    return (exchange.status or 500) < 400 and is_sign_in(exchange.method, exchange.path, exchange.request.body)


def _values_in(headers: Pairs, body: Any) -> Iterator[tuple[str, Any, str]]:
    for name, value in cookies_set(headers).items():
        yield "cookie", name, value
        yield "decoded cookie", name, unquote(value)
    yield from (("header", name, value.split()[-1]) for name, value in headers if value.strip())
    yield from (("json", path, value) for path, value in leaves(body) if isinstance(value, str))


def _query_secrets(calls: Sequence[Exchange]) -> dict[str, str]:
    named = {each.pointer for each in find_secrets(calls[-1:]) if each.side == "request" and each.part == "query"}
    always = {name for name in named if all(name in dict(parse_qsl(each.query)) for each in calls)}
    return {name: value for name, value in parse_qsl(calls[-1].query) if name in always}
