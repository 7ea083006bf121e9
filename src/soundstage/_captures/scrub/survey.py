"""The first pass: every secret in the entries of a capture, with the place where it stands."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from operator import itemgetter
from typing import Any, NamedTuple

from soundstage._captures.credentials import CREDENTIAL_HEADERS
from soundstage._captures.scrub.calls import purpose_of
from soundstage._captures.scrub.fields import Field, Kind, fields_of, loose_field
from soundstage._captures.scrub.findings import Finding, findings_in
from soundstage._captures.scrub.replacing import base64_texts
from soundstage._captures.scrub.sieve import Sieve

_PAIR = itemgetter("name", "value")
_MESSAGE = frozenset({"httpVersion", "cookies", "headers", "headersSize", "bodySize"})
# The members of a usual entry. Any other is searched as it comes.
_ENTRY = frozenset({"startedDateTime", "time", "request", "response", "cache", "timings", "serverIPAddress", "pageref"})
_REQUEST = _MESSAGE | {"method", "url", "queryString", "postData"}
_RESPONSE = _MESSAGE | {"status", "statusText", "content", "redirectURL"}
_PLAIN_BODY = frozenset({"mimeType", "text", "size", "compression"})


class Searched(NamedTuple):
    findings: list[Finding]
    # What the field holds in base64 or compressed, where a search of the entry's own text would not see it.
    hidden: tuple[str, ...]


_NOTHING = Searched([], ())


class Survey:
    """Most headers, and many bodies, repeat, so each is searched once."""

    def __init__(self) -> None:
        self._sieve = Sieve()
        self._searched: dict[tuple[object, ...], Searched] = {}
        self._plain: dict[Kind, set[tuple[str, str | None]]] = {"header": set(), "cookie": set(), "query": set()}
        self._listed = functools.cache(loose_field)

    def of_entry(self, entry: Any) -> list[tuple[Field, Searched]]:
        """The fields that hold a secret or hide text. They are for reading only."""
        try:
            fields = list(self._suspects(entry))
        except (TypeError, KeyError, AttributeError):  # Not the usual shape.
            fields = list(fields_of(entry))
        return [(field, searched) for field in fields if (searched := self.of_field(field)) is not _NOTHING]

    def of_field(self, field: Field) -> Searched:
        if (searched := self._searched.get(field.identity)) is not None:
            return searched
        if not (field.encoded or field.kind == "cookie" or field.purpose or self._may_hold(field.name, field.text)):
            return _NOTHING
        findings = list(dict.fromkeys(findings_in(field, field.text)))
        hidden = (*[field.text] * field.encoded, *(() if field.binary else base64_texts(field.text)))
        searched = self._searched[field.identity] = Searched(findings, hidden) if findings or hidden else _NOTHING
        return searched

    def _may_hold(self, name: str, text: str) -> bool:
        return self._sieve.may_hold_secret(f"{name} {text}")

    def _suspects(self, entry: dict[str, Any]) -> Iterator[Field]:
        """What `fields_of` gives, less the fields that are known to be plain, and many times faster."""
        request, response = entry["request"], entry["response"]
        sent, answer = request.get("postData") or {}, response["content"]
        for side, message in (("request", request), ("response", response)):
            yield from self._pairs(side, "header", message["headers"])
            yield from self._pairs(side, "cookie", message.get("cookies", ()))
        yield from self._pairs("request", "query", request.get("queryString", ()))
        url, text = request["url"], sent.get("text", "")
        is_usual = request.keys() <= _REQUEST and response.keys() <= _RESPONSE
        if (
            not (is_usual and sent.keys() <= _PLAIN_BODY and answer.keys() <= _PLAIN_BODY)
            or purpose_of(url.partition("?")[0], text)
            or self._sieve.may_hold_secret(
                " ".join((url, text, answer.get("text", ""), response.get("redirectURL", "")))
            )
        ):
            yield from fields_of({"request": _unlisted(request), "response": _unlisted(response)})
        if not entry.keys() <= _ENTRY or entry.get("cache"):
            yield from fields_of({name: each for name, each in entry.items() if name == "cache" or name not in _ENTRY})

    def _pairs(self, side: str, kind: Kind, listed: list[dict[str, Any]]) -> Iterator[Field]:
        if type(listed) not in (list, tuple):
            raise TypeError(kind)
        plain = self._plain[kind]
        for name, value in [pair for pair in map(_PAIR, listed) if pair not in plain]:
            if type(name) is not str or not (value is None or type(value) is str):
                raise TypeError(kind)
            is_credential = kind == "cookie" or name.lower() in CREDENTIAL_HEADERS
            if not (is_credential or self._may_hold(name, value or "")):
                plain.add((name, value))
                continue
            fields = [self._listed(side, "other", f"{kind} name", name), self._listed(side, kind, name, value or "")]
            fields = [field for field in fields[is_credential:] if field.text and self.of_field(field) is not _NOTHING]
            if not fields:
                plain.add((name, value))
            yield from fields


def _unlisted(message: dict[str, Any]) -> dict[str, Any]:
    """A body still needs the headers that say how it is encoded."""
    coding = [each for each in message["headers"] if each["name"].lower() in ("content-type", "content-encoding")]
    return message | {"headers": coding, "cookies": [], "queryString": []}
