"""The query names that are credentials or cache busters. A name proposes, and the recording decides."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from soundstage._captures.exchange import Exchange
from soundstage._captures.scrub.text import in_form
from soundstage._wire import conventions, tokens
from soundstage._wire.calls import query_pairs
from soundstage._wire.dialect import BARE_NUMBER, query_name
from soundstage._wire.words import ID_WORDS, folded, split

# Lower case, with no separators. These mean nothing else, wherever they are sent.
_CREDENTIAL = re.compile(
    r"(x|hapi|user|app|subscription|developer|consumer)?(api|access|auth|private|bearer|ws|[cx]srf|plex)(key|token|secret)"
    r"|(client|app|consumer)secret|(subscription|consumer|hapi)key|oauth(token|nonce|timestamp|version|consumerkey)"
    r"|oauthsignature(method)?|xamz(algorithm|credential|date|expires|signature|signedheaders|securitytoken)"
    r"|awsaccesskeyid|wpnonce|tokenauth|sesskey|jwt|phpsessid|jsessionid"
)
# These may also name a thing or choose among things, so they count only when nearly every call sends them.
_MAYBE_CREDENTIAL = re.compile(
    r"key|token|auth|secret|sig|sign|signature|password|pass|sid|session(id)?|(app|client)id"
)
_LAST_WORDS = {"key", "token", "secret", "auth", "signature", "sig", "hash", "code", "license", "k", "ak", "tk"}
# Beside a credential, these say whose it is.
_ACCOUNT = re.compile(r"(api|auth)?(user(name|id)?|login|email)|u")
# jQuery's, Ext's, Dojo's, and the usual hand-made ones.
_BUSTER = re.compile(r"_+|_dc|(dojo\.)?preventCache|_*(no[-_]?cache|cache[-_]?bust(er)?)", re.I)
_CLOCK_OR_FRACTION = re.compile(r"\d{6,}(\.\d+)?|0?\.\d{4,}")
# A client that polls sends a new time as one of these on each call, and often gets the same empty answer.
_BOUNDS = {"since", "from", "after", "before", "until", "to", "start", "end", "date", "at", "last", "min", "max", "gt"}
_MEANINGFUL = conventions.SEARCH | conventions.CURSOR | conventions.OFFSET | conventions.PAGE | conventions.EXPRESSION
_NAMING = {*ID_WORDS, *conventions.NATURAL_KEYS}
_NEARLY_ALL = 0.8


class _Use(NamedTuple):
    value: str
    route: str
    exchange: Exchange


def ignored_query(routes: Mapping[tuple[str, str], Sequence[Exchange]]) -> list[str]:
    uses: dict[str, list[_Use]] = defaultdict(list)
    for (_, template), exchanges in routes.items():
        for exchange in exchanges:
            for name, value in dict(query_pairs(exchange.query)).items() if exchange.query else ():
                uses[query_name(name)].append(_Use(value or name, template, exchange))
    everything = [each for exchanges in routes.values() for each in exchanges]
    credentials = {name for name, own in uses.items() if _is_credential(name, own, everything)}
    accounts = {name for name, own in uses.items() if credentials and _is_account(name, own, everything)}
    return sorted(credentials | accounts | {name for name, own in uses.items() if _is_buster(name, own, everything)})


def _is_credential(name: str, uses: list[_Use], everything: list[Exchange]) -> bool:
    plain, values = _plain(name), {each.value for each in uses}
    if _CREDENTIAL.fullmatch(plain):
        return True
    # Scrubbing replaces such a value, so no client can send the recorded one.
    is_secret = all(any(in_form(urlencode({name: each}, errors="replace"), url=True)) for each in values)
    if len(uses) < _NEARLY_ALL * len(everything):
        return is_secret and len(values) == 1 and (_is_widespread(uses) or not _is_issued(uses[0].value, everything))
    is_random = all(len(each) >= 16 or tokens.looks_random(each) for each in values)
    is_named = _MAYBE_CREDENTIAL.fullmatch(plain) or (is_random and _LAST_WORDS.intersection(split(name)[-1:]))
    if not (is_named or is_secret) or _is_shown(uses[0].value, uses[0].exchange):
        return False
    is_renewed = _is_widespread(uses) and (len(values) <= 3 or (is_secret and _is_new_each_time(uses)))
    return len(values) == 1 or (is_random and (is_renewed or plain.startswith("sig")))


def _is_account(name: str, uses: list[_Use], everything: list[Exchange]) -> bool:
    is_constant = len(uses) >= _NEARLY_ALL * len(everything) and len({each.value for each in uses}) == 1
    return is_constant and _is_widespread(uses) and _ACCOUNT.fullmatch(_plain(name)) is not None


def _is_buster(name: str, uses: list[_Use], everything: list[Exchange]) -> bool:
    if name == BARE_NUMBER or _BUSTER.fullmatch(name):
        return True
    if folded(name) in _MEANINGFUL or not _BOUNDS.isdisjoint(split(name)) or not _is_new_each_time(uses):
        return False
    verdicts = _answered_alike(name, uses, everything)
    if not all(verdicts) or any(_is_shown(each.value, each.exchange) for each in uses[:20] if len(each.value) > 3):
        return False
    is_named = folded(name) in conventions.NOISE
    may_name = not is_named and not _NAMING.isdisjoint(split(name))
    # Even a plain counter is one, if nearly every read of several routes has a value of its own.
    reads = sum(each.method == "GET" for each in everything)
    if len({each.value for each in uses}) >= max(_NEARLY_ALL * reads, 5) and _is_widespread(uses):
        return bool(verdicts) or not may_name
    is_opaque = all(_CLOCK_OR_FRACTION.fullmatch(each.value) or tokens.looks_random(each.value) for each in uses)
    return is_opaque and not may_name and (is_named or (_is_widespread(uses) and len(uses) > 2) or len(verdicts) > 1)


def _is_widespread(uses: list[_Use]) -> bool:
    return len({each.route for each in uses}) > 1


def _is_new_each_time(uses: list[_Use]) -> bool:
    """Two calls in one tick of a clock share a value."""
    return len(uses) > 1 and 2 * len({each.value for each in uses}) > len(uses)


def _answered_alike(name: str, uses: list[_Use], everything: list[Exchange]) -> list[bool]:
    """For each read that repeats another but for this argument, with no write between: was the answer the same?"""
    writes = [each.started or 0 for each in everything if each.method not in ("GET", "HEAD")]
    last: dict[str, Exchange] = {}
    verdicts = []
    for exchange in [each.exchange for each in uses[:200] if each.exchange.method == "GET"]:
        asked = repr((exchange.path, [pair for pair in query_pairs(exchange.query) if pair[0] != name]))
        before, last[asked] = last.get(asked), exchange
        if before and not any((before.started or 0) <= at <= (exchange.started or 0) for at in writes):
            verdicts.append(before.response.body == exchange.response.body)
    return verdicts


def _is_shown(value: str, exchange: Exchange) -> bool:
    """An answer holds the value as a member's own, so it names something. A page link only repeats the query."""
    return f'"{value}"'.encode("utf-8", "replace") in (exchange.response.body or b"")


def _is_issued(value: str, everything: list[Exchange]) -> bool:
    """As a cursor or an invitation is."""
    spelled = value.encode("utf-8", "replace")
    return any(spelled in (each.response.body or b"") or value in str(each.response.headers) for each in everything)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())
