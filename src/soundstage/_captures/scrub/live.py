"""Scrubbing the calls of a live application as they are made, with the dummies that a bundle holds."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from soundstage._captures.callers import Caller, credentials_in, signs
from soundstage._captures.exchange import Exchange
from soundstage._captures.har import exchange as har
from soundstage._captures.har.reader import record_of
from soundstage._captures.live_calls import LiveCall, har_entry, media_type
from soundstage._captures.records import Record
from soundstage._captures.scrub.fields import loose_field
from soundstage._captures.scrub.loading import Source
from soundstage._captures.scrub.reading import read_records
from soundstage._captures.scrub.replacing import Replacer, Swap
from soundstage._captures.scrub.scrubber import Scrubber
from soundstage._captures.scrub.sessions import Pairs, Party, Sessions, caller_of, signing_headers
from soundstage.errors import SoundstageError

# A shorter dummy could be any word or number of a request.
_SHORTEST_REVEALED = 4


class LiveScrubber:
    """Knows the real credentials, in memory only, and stands between a live application and all that is saved.

        scrubber = LiveScrubber(["app.har"], {"Authorization": "token ..."}, callers=model.callers)
        call = Call("GET", url, [*model.callers[0].headers.items()])   # in dummies, as the bundle speaks
        real = scrubber.reveal(call)       # send this one, and fill in its answer
        exchange = scrubber.scrub(real)    # in dummies again, and safe to save

    `captures` are the user's originals. Those that the bundle was built from, in the same order, give the bundle's own
    dummies, because a dummy comes from the time and place where its secret first appears. Another recording's secrets
    get other dummies, so pass the bundle's `callers`: each is paired with the recording's caller of the same name, or
    else of the same number, and their credentials then share a dummy. `headers` are real values, such as those of
    `--header`, and sign the first caller's calls.
    """

    def __init__(
        self,
        captures: Sequence[Source] = (),
        headers: Mapping[str, str] | Iterable[tuple[str, str]] = (),
        *,
        callers: Sequence[Caller] = (),
    ) -> None:
        self._scrubber, self._sessions = Scrubber(), Sessions()
        for capture in captures:
            read_records(capture, _Recorded(self._scrubber, self._sessions), lambda _: None)
        self._count = 0
        self._aliases: dict[str, str] = {}
        self._revealers: dict[tuple[object, int], Replacer] = {}
        parties = self._sessions.parties()
        found = [caller_of(party, number, self._scrubber) for number, party in enumerate(parties, 1)]
        # Numbered as `Exchange.caller` is. One that first signs a live call is added.
        self.callers = list(callers or found)
        self._numbers = _paired(parties, found, self.callers)
        self._real = {number: dict(party.headers) for party, number in self._numbers.items()}
        self._add_headers({name.lower(): value for name, value in dict(headers).items()})
        for number, caller in enumerate(self.callers, 1):
            self._share_dummies(self.real_headers(number), caller.headers)

    def real_headers(self, caller: int = 1) -> dict[str, str]:
        """The real headers that sign this caller's calls. Empty for 0, and where no capture or header gave any."""
        return dict(self._real.get(caller, {}))

    def scrub(self, call: LiveCall) -> Exchange:
        """One call, request and answer, without its secrets. New ones are learned, and get unused dummies."""
        ordinal, entry = self._count, har_entry(call)
        self._count += 1
        self._scrubber.survey(entry, ordinal)
        party = self._sessions.note(_exchange(har_entry(call), ordinal), *signing_headers(entry))
        self._scrubber.rewrite(entry)
        return _exchange(entry, ordinal).scrubbed_as(self._number(party.final) if party else 0)

    def reveal(self, call: LiveCall) -> LiveCall:
        """A copy of an outgoing request, with the real value for each dummy in its URL, headers and body."""
        kind = media_type(call.request_headers)
        spell = _percent if kind.endswith("urlencoded") else _in_json if "json" in kind else str
        headers = [(name, self._revealer(str).replace(value)) for name, value in call.request_headers]
        body = call.request_body and self._revealer(spell).replace_bytes(call.request_body)
        return replace(call, url=self._revealer(_percent).replace(call.url), request_headers=headers, request_body=body)

    def hide(self, text: str) -> str:
        """Any other text, such as an error message, with a dummy for each known secret."""
        return self._scrubber.shown(text)

    def _add_headers(self, headers: dict[str, str]) -> None:
        """Whatever is given this way is taken for a secret, if it is long enough to be one."""
        if not headers:
            return
        self._scrubber.survey({"request": {"headers": headers}}, None)
        for name, value in headers.items():
            if len(value) >= 16 and " " not in value and "/" not in value and not signs(name):
                self._scrubber.survey({"request": {"headers": {"x-secret": value}}}, None)
        self._real[1] = self._real.get(1, {}) | headers
        party = Party(headers=tuple(self._real[1].items()))
        self.callers = self.callers or [caller_of(party, 1, self._scrubber)]
        self._sessions.assign(credentials_in(party.headers), party)
        self._numbers[party] = 1

    def _share_dummies(self, real: Mapping[str, str], dummies: Mapping[str, str]) -> None:
        for name in real.keys() & dummies.keys():
            found = (
                self._scrubber.findings(loose_field("request", "header", name, each[name])) for each in (real, dummies)
            )
            secrets, theirs = ({(each.kind, each.context): each.value for each in findings} for findings in found)
            for key in secrets.keys() & theirs.keys():
                self._aliases[theirs[key]] = secrets[key]
                self._scrubber.adopt(secrets[key], theirs[key])

    def _number(self, party: Party) -> int:
        if party not in self._numbers:
            names = [caller.name for caller in self.callers]
            if party.name not in names:
                self.callers.append(caller_of(party, len(names) + 1, self._scrubber))
            self._numbers[party] = names.index(party.name) + 1 if party.name in names else len(self.callers)
            self._real.setdefault(self._numbers[party], dict(party.headers))
        return self._numbers[party]

    def _revealer(self, spell: Callable[[str], str]) -> Replacer:
        given = self._scrubber.dummies.given
        if (spell, len(given)) not in self._revealers:
            real = {dummy: secret for secret, dummy in given.items()} | self._aliases
            swaps = (
                _reveal(dummy, secret, spell) for dummy, secret in real.items() if len(dummy) >= _SHORTEST_REVEALED
            )
            self._revealers = {key: each for key, each in self._revealers.items() if key[1] == len(given)}
            self._revealers[spell, len(given)] = Replacer(swaps)
        return self._revealers[spell, len(given)]


class _Recorded:
    """Learns a capture's secrets and callers just as a build does, and keeps nothing else."""

    def __init__(self, scrubber: Scrubber, sessions: Sessions) -> None:
        self._scrubber, self._sessions = scrubber, sessions
        self._signed: dict[int | None, tuple[Pairs, list[str]]] = {}

    def survey(self, entry: Any, ordinal: int | None, *, scrubbed: bool = False) -> None:
        self._scrubber.survey(entry, ordinal, scrubbed=scrubbed)
        self._signed[ordinal] = signing_headers(entry)

    def keep(self, record: Record, caller: Caller | None = None) -> None:
        signed = self._signed.pop(record["ordinal"])
        if isinstance(exchange := har.exchange(record), Exchange):
            self._sessions.note(exchange, *signed)


def _paired(parties: list[Party], found: list[Caller], callers: list[Caller]) -> dict[Party, int]:
    """By name, and else by number. Past the first caller, two different user names are two people."""
    by_name = {caller.name: number for number, caller in enumerate(callers, 1)}
    numbers = {party: by_name[each.name] for party, each in zip(parties, found, strict=True) if each.name in by_name}
    for number, (party, caller) in enumerate(zip(parties, callers, strict=False), 1):
        is_free = party not in numbers and number not in numbers.values()
        if is_free and (number == 1 or not party.name or caller.name == f"caller-{number}"):
            numbers[party] = number
    return numbers


def _exchange(entry: dict[str, Any], ordinal: int) -> Exchange:
    if not isinstance(exchange := har.exchange(record_of(entry, ordinal)), Exchange):
        raise SoundstageError("A live call has no method or no whole URL.", "Give its scheme and host too.")
    return exchange


def _reveal(dummy: str, secret: str, spell: Callable[[str], str]) -> Swap:
    """Where the two share their punctuation, the request itself shows how to spell it."""
    swap = Swap.everywhere(dummy, secret)
    return swap if swap.keeps_punctuation else replace(swap, new=spell(secret))


def _percent(value: str) -> str:
    return quote(value, safe="", errors="replace")


def _in_json(value: str) -> str:
    return json.dumps(value)[1:-1]
