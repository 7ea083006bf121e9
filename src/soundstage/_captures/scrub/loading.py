"""Any capture as a HAR document that still has its credentials: their values must be known to be found elsewhere."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from soundstage._captures.credentials import CREDENTIAL_HEADERS
from soundstage._captures.detect import Content, detect
from soundstage._captures.exchange import Exchange, Message
from soundstage._captures.exchanges import read_exchanges
from soundstage._captures.jsonfiles import capped
from soundstage._captures.jsonstream import JsonStream
from soundstage._captures.live_calls import LiveCall, Pairs, har_creator, har_entry
from soundstage._captures.mitm.tnetstring import read_values
from soundstage._captures.problems import malformed
from soundstage._captures.records import member, objects
from soundstage._captures.sources import open_evidence
from soundstage._captures.stable import require_path, stable_file
from soundstage._evidence.envelope import Evidence

Source = str | os.PathLike[str] | Mapping[str, Any]
# For a record and a side: the headers whose values Evidence withholds.
_Withheld = dict[tuple[int, str], Pairs]
_SAZ_SIDES = {"_c.txt": "request", "_s.txt": "response"}


@dataclass(slots=True)
class Loaded:
    har: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    # The headers of records that the document leaves out. An answer that it keeps may echo their secrets.
    left_out: list[Any] = field(default_factory=list)

    @property
    def entries(self) -> list[Any]:
        entries: list[Any] = self.har["log"]["entries"]
        return entries

    def parts(self) -> Iterator[tuple[int | None, Any]]:
        """Each entry with its ordinal, and then all the rest."""
        yield from enumerate(entries := self.entries)
        log = self.har["log"]
        log["entries"] = []
        yield None, [self.har, self.left_out]
        log["entries"] = entries


def load(source: Source) -> Loaded:
    if not isinstance(source, Mapping):
        require_path(path := os.fspath(source))
        with stable_file(path) as file:
            if (content := detect(file, path)).format == "har":
                return Loaded(_har(content))
    return converted(source, open_evidence(source))


def converted(source: Source, evidence: Evidence) -> Loaded:
    """A source that is no HAR file, from its Evidence and from what that withholds."""
    if isinstance(source, Mapping):
        return _converted(evidence, {})
    with stable_file(path := os.fspath(source)) as file:
        content = detect(file, path)
        withheld = dict(_from_flows(content) if content.format == "mitmproxy" else _from_sessions(content, evidence))
    return _converted(evidence, withheld)


def _har(content: Content) -> dict[str, Any]:
    stream = JsonStream(capped(content.open(), content.where), content.where, spellings=False)
    document: dict[str, Any] = _by_entry(stream, ("log", "entries"))
    stream.finish()
    entries = member(document, "log", "entries")
    if not isinstance(entries, list):
        raise malformed(f"{content.where} is not a HAR file: /log/entries is missing.", pointer="/log/entries")
    for entry in entries if content.archive else ():
        for body in objects([member(entry, "request", "postData"), member(entry, "response", "content")]):
            if (
                content.archive
                and isinstance(name := body.get("_file"), str)
                and content.folder + name in content.archive
            ):
                del body["_file"]
                attached = content.archive.read(content.folder + name)
                body.update(text=base64.b64encode(attached).decode(), encoding="base64")
    return document


def _by_entry(stream: JsonStream, way: tuple[str, ...]) -> Any:
    """Taken one at a time, each entry has the size limit to itself."""
    if way and stream.peek() == "{":
        return {name: _by_entry(stream, way[1:]) if name == way[0] else stream.value() for name in stream.members()}
    return [stream.value() for _ in stream.items()] if not way and stream.peek() == "[" else stream.value()


def _from_flows(content: Content) -> Iterator[tuple[tuple[int, str], Pairs]]:
    for ordinal, (flow, _, _) in enumerate(read_values(content.open(), content.where)):
        for side in ("request", "response"):
            listed = member(flow, side, "headers")
            pairs = [pair for pair in listed if isinstance(pair, list)] if isinstance(listed, list) else []
            yield (ordinal, side), [(_text(pair[0]), _text(pair[1])) for pair in pairs if len(pair) == 2]


def _from_sessions(content: Content, evidence: Evidence) -> Iterator[tuple[tuple[int, str], Pairs]]:
    if content.format != "saz" or content.archive is None:
        return
    for record in evidence["normalized_result"]["records"]:
        for name in record["location"]["members"]:
            if side := _SAZ_SIDES.get(name[-6:].lower()):
                head = re.split(rb"\r?\n\r?\n", content.archive.read(name), maxsplit=1)[0]
                lines = (line.partition(b":") for line in head.splitlines()[1:])
                yield (record["ordinal"], side), [(_text(key), _text(value.strip())) for key, _, value in lines]


def _converted(evidence: Evidence, withheld: _Withheld) -> Loaded:
    records = list(read_exchanges(evidence))
    entries = [har_entry(_call(each, withheld)) for each in records if isinstance(each, Exchange)]
    notes = [
        "The copy is a HAR file of the HTTP calls. Connection details, trailers and WebSocket messages are left out."
    ]
    skipped = {each.ordinal for each in records if not isinstance(each, Exchange)}
    left_out = [{side: {"headers": [*map(list, pairs)]}} for (at, side), pairs in withheld.items() if at in skipped]
    if skipped:
        notes.append(f"Records that hold no HTTP call are left out: {len(skipped):,}.")
    return Loaded({"log": {"version": "1.2", "creator": har_creator(), "entries": entries}}, notes, left_out)


def _call(exchange: Exchange, withheld: _Withheld) -> LiveCall:
    return LiveCall(
        exchange.method,
        exchange.origin + exchange.path + (f"?{exchange.query}" if exchange.query else ""),
        _headers(exchange.request, withheld.get((exchange.ordinal, "request"), [])),
        exchange.request.body,
        exchange.status,
        _headers(exchange.response, withheld.get((exchange.ordinal, "response"), [])),
        exchange.response.body,
        # With no recorded times, a second apart keeps the order.
        started=exchange.ordinal if exchange.started is None else exchange.started,
        ended=exchange.ended,
    )


def _headers(message: Message, raw: Pairs) -> Pairs:
    credentials = [(name.lower(), value) for name, value in raw if name.lower() in CREDENTIAL_HEADERS]
    # An exchange's body is already decoded.
    dropped = {"content-encoding", "transfer-encoding", *(name for name, _ in credentials)}
    headers = [
        (name, "redacted" if value is None else value)
        for name, value in message.headers
        if name not in dropped and (value is not None or name in CREDENTIAL_HEADERS)
    ]
    if message.media_type and not message.header("content-type"):
        headers.append(("content-type", message.media_type))
    if message.body:
        headers = [(name, str(len(message.body)) if name == "content-length" else value) for name, value in headers]
    return headers + credentials


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
