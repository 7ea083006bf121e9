"""The query names that are credentials or cache busters. A name proposes, and the recording decides."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from soundstage._captures.exchange import Exchange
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
_LAST_WORDS = {"key", "token", "secret", "auth", "signature", "sig", "hash", "code"}
# jQuery's, Ext's, Dojo's, and the usual hand-made ones.
_BUSTER = re.compile(r"_+|_dc|(dojo\.)?preventCache|_*(no[-_]?cache|cache[-_]?bust(er)?)", re.I)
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
    return sorted(
        name for name, own in uses.items() if _is_credential(name, own, everything) or _is_buster(name, own, everything)
    )


def _is_credential(name: str, uses: list[_Use], everything: list[Exchange]) -> bool:
    plain, values = _plain(name), {each.value for each in uses}
    if _CREDENTIAL.fullmatch(plain):
        return True
    if len(uses) < _NEARLY_ALL * len(everything):
        return False
    is_random = all(len(each) >= 16 or tokens.looks_random(each) for each in values)
    is_named = _MAYBE_CREDENTIAL.fullmatch(plain) or (is_random and _LAST_WORDS.intersection(split(name)[-1:]))
    is_constant = len(values) == 1 or (is_random and len(values) <= 3 and len({each.route for each in uses}) > 1)
    return bool(is_named) and (is_constant or (plain.startswith("sig") and is_random)) and not _is_shown(uses[0])


def _is_buster(name: str, uses: list[_Use], everything: list[Exchange]) -> bool:
    if name == BARE_NUMBER or _BUSTER.fullmatch(name):
        return True
    if folded(name) in _MEANINGFUL or not _BOUNDS.isdisjoint(split(name)) or not _is_fresh_each_time(uses):
        return False
    is_named = folded(name) in conventions.NOISE
    if (not is_named and _NAMING.intersection(split(name))) or any(_is_shown(each) for each in uses[:20]):
        return False
    verdicts = _answered_alike(name, uses, everything)
    is_widespread = len({each.route for each in uses}) > 1
    return all(verdicts) and (is_named or (is_widespread and len(uses) > 2) or len(verdicts) > 1)


def _is_fresh_each_time(uses: list[_Use]) -> bool:
    """Two calls in one tick of a clock share a value."""
    values = [each.value for each in uses]
    is_opaque = all(re.fullmatch(r"\d{6,}(\.\d+)?|0?\.\d{4,}", each) or tokens.looks_random(each) for each in values)
    return is_opaque and len(values) > 1 and 2 * len(set(values)) > len(values)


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


def _is_shown(use: _Use) -> bool:
    """An answer holds the value as a member's own, so it names something. A page link only repeats the query."""
    return f'"{use.value}"'.encode("utf-8", "replace") in (use.exchange.response.body or b"")


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())
