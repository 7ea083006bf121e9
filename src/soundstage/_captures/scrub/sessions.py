"""Telling callers apart: which credentials belong to one person.

Two credentials are one caller's if they name the same user, or if the application gave out the second in answer to
that user's sign-in, or to a call that renewed the first.
"""

from __future__ import annotations

import base64
import functools
import itertools
import json
import re
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any
from urllib.parse import unquote, unquote_plus

from soundstage._captures.callers import Caller, basic_pair, credentials_in, signs
from soundstage._captures.exchange import Exchange
from soundstage._captures.records import member, objects
from soundstage._captures.scrub.calls import HEAD, purpose_of
from soundstage._captures.scrub.fields import fields_of
from soundstage._captures.scrub.scrubber import Scrubber

Pairs = tuple[tuple[str, str], ...]

_NAME = itemgetter("name")
_USER = re.compile(
    r"(?i)(?<![a-z])(?:user(?:_?name)?|login|e?mail|identi(?:ty|fier)|name)(?:%5D|\])?\\?\"?\s*[:=]\s*\\?\"?([^\"&\\\s{]+)"
)
_PASSWORD = re.compile(r"(?i)(?:pass(?:word|wd)?|pwd)(?:%5D|\])?\\?\"?\s*[:=]")
_RENEWAL = re.compile(r"(?i)refresh|renew")
_OPENS_SESSION = re.compile(r"(?i)(?:sessions?|tokens?|password|auth/\w+)/?$")
_SUBJECT_CLAIMS = ("sub", "user_id", "userId", "uid", "id", "username", "email")
# A token is looked for in this many of the latest answers that gave some out.
_RECENT_GRANTS = 64


@dataclass(eq=False)
class Party:
    name: str = ""
    # The real headers of their first accepted call, or else of their first.
    headers: Pairs = ()
    credentials: dict[str, None] = field(default_factory=dict)
    accepted: bool = False
    merged_into: Party | None = None

    @property
    def final(self) -> Party:
        party = self
        while party.merged_into:
            party = party.merged_into
        return party


class Sessions:
    def __init__(self) -> None:
        self._appeared: dict[Party, None] = {}
        self._by_credential: dict[str, Party] = {}
        self._by_user: dict[str, Party] = {}
        self._grants: deque[tuple[str, Party]] = deque(maxlen=_RECENT_GRANTS)

    def note(self, exchange: Exchange, sent: Pairs, cookies_set: Iterable[str] = (), name: str = "") -> Party | None:
        """Who made this call. `sent` are its real signing headers, and `name` is the user's if that is known."""
        accepted = exchange.status != 401
        party = self._party(credentials, accepted) if (credentials := credentials_in(sent)) else None
        if party:
            self._appeared[party] = None
            party.name = party.name or name
            if not party.headers or (accepted and not party.accepted):
                party.headers, party.accepted = sent, accepted or party.accepted
        granted = self._grantee(exchange, party, sent) if (exchange.status or 400) < 400 else None
        if granted:
            self._grants.append((_answer_text(exchange), granted))
        if cookies_set and (owner := granted or party):
            self.assign(credentials_in([("cookie", ";".join(cookies_set))]), owner)
        return party

    def assign(self, credentials: Iterable[str], party: Party) -> None:
        self._by_credential |= dict.fromkeys(credentials, party)

    def parties(self) -> list[Party]:
        """In the order of their numbers."""
        return sorted(dict.fromkeys(party.final for party in self._appeared), key=lambda party: not party.accepted)

    def _party(self, credentials: tuple[str, ...], accepted: bool) -> Party:
        known = next(filter(None, map(self._by_credential.get, credentials)), None)
        party = (known or self._owner(credentials[0], accepted)).final
        for each in credentials:
            self._by_credential.setdefault(each, party)
            party.credentials[each] = None
        return party

    def _owner(self, credential: str, accepted: bool) -> Party:
        """A wrong password or a forged token is not the user whom it names."""
        if accepted and (pair := basic_pair(credential)) and pair[1]:
            return self._by_user.setdefault(pair[0], Party(pair[0]))
        plain = unquote(credential)
        given = next((party for text, party in reversed(self._grants) if len(plain) >= 8 and plain in text), None)
        if accepted and (subject := _subject_of(credential)):
            return given or self._by_user.setdefault(subject, Party())
        return given or Party()

    def _grantee(self, exchange: Exchange, party: Party | None, sent: Pairs) -> Party | None:
        """Whose the tokens in this answer are, if it is one that gives tokens out."""
        if exchange.method == "GET" and not _may_grant(exchange.path):
            return None
        body = (exchange.request.body or b"")[: 2 * HEAD].decode(errors="replace")
        purpose = purpose_of(exchange.path, body)
        signs_in = purpose or _OPENS_SESSION.search(exchange.path)
        if signs_in and _PASSWORD.search(body) and (user := _USER.search(body)):
            return self._signed_in(user[1] if body.lstrip()[:1] == "{" else unquote_plus(user[1]), party)
        if _RENEWAL.search(exchange.path) or (signs_in and _RENEWAL.search(body)):
            tokens = re.findall(r"[\w.~+/-]{16,}", unquote(body))
            return party or next(
                (each for text, each in reversed(self._grants) if any(t in text for t in tokens)), None
            )
        is_basic = any(value.lower().startswith("basic ") for _, value in sent)
        return party if purpose == "sign-in" or (purpose and is_basic) else None

    def _signed_in(self, user: str, before: Party | None) -> Party:
        party = self._by_user.setdefault(user, Party(user))
        # The session that showed the sign-in page is theirs too.
        if before and not before.name and all(name == "cookie" for name, _ in before.headers):
            before.merged_into = party
            party.credentials |= before.credentials
            party.accepted = True
        return party


def caller_of(party: Party, number: int, scrubber: Scrubber) -> Caller:
    """What may be said of them in a bundle."""
    headers = {name: scrubber.header(name, value) for name, value in party.headers}
    shown = credentials_in(headers.items())
    dummies = (scrubber.replacer.replace_plain(each) for each in party.credentials)
    tokens = [each for each in dummies if each not in shown and each not in party.credentials]
    is_public = party.name and scrubber.shown(party.name) == party.name
    return Caller(party.name if is_public else f"caller-{number}", headers, tokens)


def signing_headers(entry: Any) -> tuple[Pairs, list[str]]:
    """From an unredacted HAR entry: the request's signing headers, and each `name=value` that the answer set."""
    sent: dict[str, str] = {}
    request, response = member(entry, "request"), member(entry, "response")
    for name, value in _headers(request, _signs):
        sent[name] = f"{sent[name]}; {value}" if name == "cookie" and name in sent else value
    if "cookie" not in sent and (cookies := _cookies(request)):
        sent["cookie"] = "; ".join(cookies)
    cookies_set = [
        line.partition(";")[0] for _, value in _headers(response, _sets_cookie) for line in value.splitlines()
    ]
    return tuple(sent.items()), cookies_set or _cookies(response)


def _headers(message: Any, wanted: Callable[[str], bool]) -> list[tuple[str, str]]:
    listed = member(message, "headers")
    try:
        chosen = itertools.compress(listed, map(wanted, map(_NAME, listed)))
        return [(each["name"].lower(), each["value"].strip()) for each in chosen]
    except (TypeError, KeyError, AttributeError):  # Not the usual shape.
        fields = fields_of({"headers": listed})
        return [(each.name.lower(), each.text) for each in fields if each.kind == "header" and wanted(each.name)]


@functools.lru_cache(maxsize=1024)
def _signs(name: str) -> bool:
    return signs(name.lower())


@functools.lru_cache(maxsize=1024)
def _sets_cookie(name: str) -> bool:
    return name.lower() == "set-cookie"


def _cookies(message: Any) -> list[str]:
    cookies = objects(member(message, "cookies"))
    return [f"{each.get('name')}={each['value']}" for each in cookies if isinstance(each.get("value"), str)]


@functools.lru_cache(maxsize=4096)
def _may_grant(path: str) -> bool:
    return bool(_RENEWAL.search(path) or purpose_of(path, ""))


def _answer_text(exchange: Exchange) -> str:
    values = [value or "" for _, value in exchange.response.headers]
    return " ".join([(exchange.response.body or b"").decode(errors="replace").replace("\\/", "/"), *values])


def _subject_of(token: str) -> str | None:
    """Whom a JSON Web Token is about."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    except (IndexError, ValueError, RecursionError):
        return None
    subject = next(filter(None, (member(claims, name) for name in _SUBJECT_CLAIMS)), None)
    return subject and json.dumps([member(claims, "iss"), subject])
