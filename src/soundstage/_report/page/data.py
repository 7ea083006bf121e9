"""What the page's script lists: the calls and the misses, with as much of each body as a page can carry."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from soundstage._captures.exchange import Message
from soundstage._captures.messages import body_text
from soundstage._captures.scrub.hiding import Hider
from soundstage._report.records import Record
from soundstage._report.subject import Subject

# In characters. A page should fit in an e-mail, however long the recording.
_ALL_BODIES, _ALL_MISSES, _ONE_BODY, _LONGEST_TARGET = 6_000_000, 3_000_000, 60_000, 1000
_MOST_MISSES = 2000
_WORST_FIRST = ("wrong", "near", "refused")


def data_of(subject: Subject, comparison: Mapping[str, Any] | None) -> dict[str, Any]:
    """A body is a place in `bodies`, each of which is its text and the number of bytes that it had, if it was cut."""
    messages = {each.body for record in subject.records for each in _messages(record) if each.body}
    bodies = _Bodies(subject.hide, _fair_share([len(each) for each in messages], _ALL_BODIES))
    first = min((each.exchange.started for each in subject.records if each.exchange.started), default=0)
    calls = [_call(subject, record, bodies, first) for record in subject.records]
    misses = _misses(comparison["misses"], bodies, subject.hide) if comparison else []
    names = [subject.hide.plain(each.name) for each in subject.operations.values()]
    return {"operations": names, "calls": calls, "misses": misses, "bodies": bodies.listed}


class _Bodies:
    def __init__(self, hide: Hider, longest: int) -> None:
        self.listed: list[tuple[str, int]] = []
        self.longest = longest
        self._hide = hide
        self._places: dict[tuple[str, str | None, bytes], int] = {}

    def place(self, side: str, message: Message) -> int | None:
        if not message.body:
            return None
        if (key := (side, message.media_type, message.body)) not in self._places:
            text, self._places[key] = body_text(message.body), len(self.listed)
            shown = "" if text is None else self._hide.body(side, text, message.media_type, self.longest)
            is_whole = text is not None and (shown == text or max(len(text), len(shown)) < self.longest)
            self.listed.append((shown, 0 if is_whole else len(message.body)))
        return self._places[key]

    def place_value(self, side: str, value: Any) -> int | None:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return self.place(side, Message(body=text.encode(errors="replace")))


def _call(subject: Subject, record: Record, bodies: _Bodies, first: float) -> dict[str, Any]:
    exchange, hide = record.exchange, subject.hide
    origin = "" if exchange.origin == subject.world.origins[0] else exchange.origin
    target = hide.url(origin + exchange.path + (f"?{exchange.query}" if exchange.query else ""))
    variants = " ".join(each.variant for each in record.endpoints if each.variant)
    call = {
        "label": record.label,
        "method": hide.plain(exchange.method)[:12],
        "target": target[:_LONGEST_TARGET],
        "variant": hide.plain(variants) or None,
        "status": exchange.status,
        "kind": _kind(record),
        "seconds": round(exchange.started - first, 1) if exchange.started and record.run.kind == "recording" else None,
        "run": None if record.run.kind == "recording" else hide.plain(record.run.kind)[:12],
        "operations": [each.at for each in subject.operations_of(record)] or None,
        "sent": bodies.place("request", exchange.request),
        "answer": bodies.place("response", exchange.response),
    }
    return {name: value for name, value in call.items() if value is not None}


def _kind(record: Record) -> str:
    if not record.endpoints:
        return "other"
    return "error" if not record.succeeded else "write" if record.writes else "read"


def _misses(misses: list[dict[str, Any]], bodies: _Bodies, hide: Hider) -> list[dict[str, Any]]:
    shown = sorted(misses, key=lambda miss: _WORST_FIRST.index(miss["verdict"]))[:_MOST_MISSES]
    sizes = [len(json.dumps(miss[side]["body"])) for miss in shown for side in ("real", "ours")]
    bodies.longest = _fair_share(sizes, _ALL_MISSES)
    return [
        {
            "label": str(miss["ordinal"]),
            "method": hide.plain(miss["method"])[:12],
            "target": hide.url(miss["target"])[:_LONGEST_TARGET],
            "tool": hide.plain(miss["operation"]),
            "verdict": miss["verdict"],
            "reasons": _reasons(miss, hide),
            "pointers": [hide.plain(each["pointer"]).removeprefix("/body") for each in miss["differences"]],
            "sent": None if miss["sent"] is None else bodies.place_value("request", miss["sent"]),
            "real": [miss["real"]["status"], bodies.place_value("response", miss["real"]["body"])],
            "ours": [miss["ours"]["status"], bodies.place_value("response", miss["ours"]["body"])],
        }
        for miss in shown
    ]


def _reasons(miss: dict[str, Any], hide: Hider) -> list[str]:
    """A difference's own words may cut a credential short, where it could no longer be recognised."""
    if miss["after_refused_write"] is not None or not miss["differences"]:
        body = miss["ours"]["body"]
        unknown = body.get("unknown") if miss["ours"]["source"] == "refused" and isinstance(body, dict) else None
        return [hide.plain(str(unknown or miss["reason"]))]
    return [
        hide.plain(each["text"] if hide.is_safe([each["real"], each["ours"]]) else f"{each['pointer']}: differs")
        for each in miss["differences"]
    ]


def _messages(record: Record) -> tuple[Message, Message]:
    return record.exchange.request, record.exchange.response


def _fair_share(sizes: list[int], room: int) -> int:
    """The length to cut the longest at, so that all fit."""
    for done, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - done)):
            return min(share, _ONE_BODY)
        room -= size
    return _ONE_BODY
