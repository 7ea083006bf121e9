"""A recorded request as its author would have sent it to the stand-in: with the stand-in's own ids and cursors."""

from __future__ import annotations

import json
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

from soundstage._judge.counterparts import Counterparts
from soundstage._judge.probe import ProbeCall, decoded
from soundstage._judge.values import is_container
from soundstage._runtime.messages import Request

_NONE = object()
# Enough of a GraphQL document to hold its operation's name and first field.
_OPERATION_CHARACTERS = 80


def respelled(call: ProbeCall, again: ProbeCall, counterparts: Counterparts) -> Request:
    """Whatever needs no change keeps its recorded bytes. Credentials stay those of the recorded caller."""
    first, second = call.request, again.request
    if again is call and not counterparts.may_concern(text_of(first)):
        return first
    speller = _Speller(counterparts, first.path)
    headers = {
        name: text if name in call.signed else speller.header(text, second.headers.get(name, text))
        for name, text in first.headers.items()
    }
    return Request(
        first.method,
        speller.path(first.path, second.path),
        speller.form(first.query, second.query),
        headers,
        speller.body(first, second),
        first.caller,
    )


def text_of(request: Request) -> str:
    return " ".join([request.path, request.query, *request.headers.values(), request.body.decode("latin-1")])


def operation_named_in(body: Any) -> str:
    """What a GraphQL or JSON-RPC body calls, which its path does not say."""
    named = (body.get("query") or body.get("method")) if isinstance(body, dict) else None
    return str(named or "")[:_OPERATION_CHARACTERS]


class _Speller:
    def __init__(self, counterparts: Counterparts, place: str) -> None:
        self._counterparts = counterparts
        self._place = place

    def path(self, first: str, second: str) -> str:
        segments = [""]
        for one, other in zip(first.split("/")[1:], second.split("/")[1:], strict=True):
            is_whole = unquote(one) in self._counterparts.single
            stem, dot, extension = (one, "", "") if is_whole else one.partition(".")
            real = unquote(stem)
            ours = str(self._value(real, unquote(other if is_whole else other.partition(".")[0]), segments[-1]))
            segments.append(one if ours == real else f"{quote(ours)}{dot}{extension}")
        return "/".join(segments)

    def form(self, first: str, second: str) -> str:
        real, again = (parse_qsl(text, keep_blank_values=True) for text in (first, second))
        again += real[len(again) :]
        ours = [(name, self._value(one, other, name)) for (name, one), (_, other) in zip(real, again, strict=False)]
        return first if ours == real else urlencode(ours)

    def header(self, first: str, second: str) -> str:
        return str(self._value(first, second, ""))

    def body(self, first: Request, second: Request) -> bytes:
        real = decoded(first.body)
        if is_container(real):
            speller = _Speller(self._counterparts, f"{self._place} {operation_named_in(real)}")
            ours = speller._value(real, decoded(second.body), "")
            return first.body if ours == real else json.dumps(ours).encode()
        if "urlencoded" in first.headers.get("content-type", ""):
            return self.form(first.body.decode("latin-1"), second.body.decode("latin-1")).encode("latin-1")
        if first.body != second.body:
            return first.body
        return self._counterparts.swapped(first.body.decode("utf-8", "surrogateescape")).encode(
            "utf-8", "surrogateescape"
        )

    def _value(self, first: Any, second: Any, name: str) -> Any:
        match first, second:
            case dict(), dict():
                swapped = self._counterparts.swapped
                return {swapped(key): self._value(one, second.get(key, one), key) for key, one in first.items()}
            case list(), list():
                padded = second + first[len(second) :]
                return [self._value(one, other, name) for one, other in zip(first, padded, strict=False)]
        ours = self._counterparts.of(first, second, _NONE)
        if ours is not _NONE:
            return str(ours) if isinstance(first, str) else ours
        if first == second:
            return self._counterparts.of_serial(self._swapped(first), name, self._place)
        if isinstance(first, str) and isinstance(second, str):
            return self._counterparts.of_text(first, second) or first
        return first

    def _swapped(self, real: Any) -> Any:
        if isinstance(real, str):
            return self._counterparts.swapped(real)
        ours = self._counterparts.single.get(str(real))
        return real if ours is None else decoded(ours.encode("utf-8", "replace"))
