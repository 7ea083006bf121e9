"""Captures as a bundle holds them: scrubbed Evidence, its exchanges, and who made them.

A capture is read once. Each record is surveyed while it still has its credentials, and is then kept as text alone.
When all secrets are known, only the records whose text may hold one are parsed again, and rewritten.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import msgspec

from soundstage._captures.callers import Caller
from soundstage._captures.collector import collector_paused
from soundstage._captures.exchange import Exchange
from soundstage._captures.har import exchange as har
from soundstage._captures.har.reader import add_sidecars
from soundstage._captures.messages import Skipped
from soundstage._captures.records import Record, member
from soundstage._captures.scrub.cookies import emptied_cookies, put_cookies
from soundstage._captures.scrub.loading import Source
from soundstage._captures.scrub.reading import read_records
from soundstage._captures.scrub.scrubber import Scrubber, Surveyed
from soundstage._captures.scrub.sessions import Pairs, Party, Sessions, caller_of, signing_headers
from soundstage._captures.spool import Spool
from soundstage._evidence.canonical import canonical_bytes
from soundstage._evidence.envelope import Evidence, evidence_id, evidence_pieces
from soundstage._limits import exceeded, limit

_NOTE = "This Evidence is scrubbed: each secret in it is a dummy, and its digest and size are those of its records."


@dataclass(frozen=True, slots=True)
class Scrubbed:
    # The Evidence with its true id, but an empty list of records.
    head: Evidence
    # The whole Evidence as a file holds it, or nothing if that was not asked for.
    content: Spool
    read: list[Exchange | Skipped]
    # What the records note of themselves.
    limitations: list[str]
    # Those of all the captures that were scrubbed together.
    callers: list[Caller]
    # By each key of CAVEATS, the places that it applies to.
    caveats: dict[str, list[str]]


@collector_paused()
def scrub_recordings(
    sources: Sequence[Source], *, to_save: bool = False, check: Callable[[Evidence], None] = lambda _: None
) -> list[Scrubbed]:
    """`check` is shown the Evidence of each source that is no HAR file, and may refuse it."""
    scrubber, sessions = Scrubber(), Sessions()
    captures = [_Capture(source, scrubber, sessions, check) for source in sources]
    numbers = {party: number for number, party in enumerate(sessions.parties(), 1)}
    callers = [caller_of(party, number, scrubber) for party, number in numbers.items()]
    return [capture.scrubbed(numbers, callers, to_save) for capture in captures]


@dataclass(slots=True)
class _Kept:
    # Where its text ends.
    end: int
    read: Exchange | Skipped
    party: Party | None
    surveyed: Surveyed


@dataclass(slots=True)
class _Text:
    """The text between the brackets of `records`."""

    content: bytearray = field(default_factory=bytearray)

    def add(self, record: bytes | bytearray) -> int:
        self.content += b"," if self.content else b""
        self.content += record
        return len(self.content)


class _Capture:
    def __init__(self, source: Source, scrubber: Scrubber, sessions: Sessions, check: Callable[[Evidence], None]):
        self._scrubber, self._sessions = scrubber, sessions
        self._text, self._room = _Text(), limit("retained_bytes")
        self._kept: list[_Kept] = []
        self._limitations: set[str] = set()
        self._caveats: dict[str, list[str]] = defaultdict(list)
        self._headers: dict[Any, Any] = {}
        # By ordinal: what the survey of an entry found, its signing headers and its cookies.
        self._waiting: dict[int | None, tuple[Surveyed, tuple[Pairs, list[str]], Any]] = {}
        self._head = read_records(source, self, check)
        path = "" if isinstance(source, Mapping) else os.fspath(source)
        self._name = str(member(self._head, "parameters", "capture_path") or path).replace("\\", "/").rpartition("/")[2]

    def survey(self, entry: Any, ordinal: int | None, *, scrubbed: bool = False) -> None:
        surveyed, signed = self._scrubber.survey(entry, ordinal, scrubbed=scrubbed), signing_headers(entry)
        self._waiting[ordinal] = surveyed, signed, emptied_cookies(entry) if signed[1] else []

    def keep(self, record: Record, caller: Caller | None = None) -> None:
        """The record of an entry that has been surveyed. `caller` is who an earlier scrubbing said it was."""
        surveyed, own, cookies = self._waiting.pop(record["ordinal"])
        put_cookies(record["reported"], cookies)
        read, party = har.exchange(record, self._headers), None
        text = canonical_bytes(record, plain_floats=not record["numeric_literals"])
        if isinstance(read, Exchange):
            signed = (tuple(caller.headers.items()), []) if caller else own
            party = self._sessions.note(read, *signed, name=caller.name if caller else "")
            self._room -= len(read.request.body or b"") + len(read.response.body or b"")
        self._room -= len(text)
        if self._room < 0:
            raise exceeded("retained_bytes", "The memory needed to hold this capture")
        self._limitations.update(record["limitations"])
        self._kept.append(_Kept(self._text.add(text), read, party, surveyed))

    def scrubbed(self, numbers: dict[Party, int], callers: list[Caller], to_save: bool) -> Scrubbed:
        text = self._rewritten()
        read: list[Exchange | Skipped] = []
        made: dict[int, list[int]] = defaultdict(list)
        for kept in self._kept:
            number = numbers[kept.party.final] if kept.party else 0
            read.append(kept.read.scrubbed_as(number) if isinstance(kept.read, Exchange) else kept.read)
            made[number].append(kept.read.ordinal)
        listed = [
            msgspec.to_builtins(callers[number - 1]) | {"number": number, "records": made[number]}
            for number in sorted(made.keys() - {0})
        ]
        head = self._envelope(text, listed)
        content = Spool([*evidence_pieces(head, [text]), b"\n"] if to_save else ())
        self._kept, self._text = [], _Text()
        limitations = sorted(map(self._scrubber.shown, self._limitations))
        return Scrubbed(head, content, read, limitations, callers, dict(self._caveats))

    def _rewritten(self) -> bytes:
        changes = {index: text for index, record in self._suspects() if (text := self._rewrite(index, record))}
        if not changes:
            return cast("bytes", self._text.content)  # A copy would double the memory.
        new = _Text()
        for index, record in enumerate(self._records()):
            new.add(changes.pop(index, record))
        self._text = new
        return cast("bytes", new.content)

    def _records(self) -> Iterator[bytearray]:
        start = 0
        for kept in self._kept:
            yield self._text.content[start : kept.end]
            start = kept.end + 1

    def _suspects(self) -> Iterator[tuple[int, bytearray]]:
        may_match = self._scrubber.replacer.may_match
        for index, (kept, text) in enumerate(zip(self._kept, self._records(), strict=True)):
            for where in kept.surveyed.binary:
                self._caveats["binary-body"].append(f"record {kept.read.ordinal} {where}")
            # As Latin-1, which is quick: only ASCII is looked for.
            if kept.surveyed.shows_secret or any(map(may_match, (text.decode("latin-1"), *kept.surveyed.hidden))):
                yield index, text

    def _rewrite(self, index: int, text: bytearray) -> bytes | None:
        record = json.loads(text)
        for each in self._scrubber.rewrite(record["reported"]):
            for code in set(each.caveats) - {"binary-body"}:
                self._caveats[code].append(self._scrubber.shown(f"record {record['ordinal']} {each.field.where}"))
        self._scrubber.rewrite([record["limitations"], record["redactions"], record["numeric_literals"]])
        add_sidecars(record)
        if (new := canonical_bytes(record)) == text:
            return None
        self._kept[index].read = har.exchange(record, self._headers)
        return new

    def _envelope(self, text: bytes, callers: list[dict[str, Any]]) -> Evidence:
        """The original's path would tell whose machine it was, and its digest would confirm a guess at a password."""
        head, name = self._head, self._scrubber.shown(self._name) or "scrubbed.har"
        result, digest = head["normalized_result"], hashlib.sha256(text).hexdigest()
        self._scrubber.rewrite(result["container"])
        notes = [*(self._scrubber.shown(note) for note in head["limitations"] if note != _NOTE), _NOTE]
        artifact = {"path": name, "sha256": digest, "bytes": len(text)}
        subject = {"name": name, "local_path": name, "digest": {"sha256": digest}}
        head = {key: value for key, value in head.items() if key != "caller_input_path"} | {
            "subject": subject | {"format": "file", "architecture": None},
            "parameters": head["parameters"] | {"capture_path": name},
            "normalized_result": result | {"artifact": artifact, "limitations": notes, "callers": callers},
            "limitations": list(notes),
            "locations": [],
        }
        return head | {"evidence_id": evidence_id(head, [text])}
