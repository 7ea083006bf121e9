"""The first pass: every secret in the entries of a capture, with the place where it stands."""

from __future__ import annotations

import itertools
from operator import itemgetter
from typing import Any, NamedTuple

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
        # Names and values that hold no secret, or a transport credential that has been given once.
        self._settled: dict[Kind, set[tuple[str, str | None]]] = {"header": set(), "cookie": set(), "query": set()}

    def of_entry(self, entry: Any) -> list[tuple[Field, Searched]]:
        """The fields that hold a secret or hide text. For reading only; a transport credential comes once."""
        try:
            fields = self._suspects(entry)
        except (TypeError, KeyError, AttributeError):  # Not the usual shape.
            fields = list(fields_of(entry))
        return [(field, searched) for field in fields if (searched := self.of_field(field)) is not _NOTHING]

    def of_field(self, field: Field) -> Searched:
        if (searched := self._searched.get(field.identity)) is not None:
            return searched
        if not (field.encoded or field.kind == "cookie" or field.purpose or self._may_hold(field)):
            return _NOTHING
        findings = list(dict.fromkeys(findings_in(field, field.text)))
        hidden = (*[field.text] * field.encoded, *(() if field.binary else base64_texts(field.text)))
        searched = self._searched[field.identity] = Searched(findings, hidden) if findings or hidden else _NOTHING
        return searched

    def _may_hold(self, field: Field) -> bool:
        return (field.kind == "url" and "@" in field.text) or self._sieve.may_hold_secret(f"{field.name} {field.text}")

    def _suspects(self, entry: dict[str, Any]) -> list[Field]:
        """What `fields_of` gives, less the fields that are known to be plain, and many times faster."""
        request, response = entry["request"], entry["response"]
        fields = [
            *self._pairs("request", "header", request["headers"]),
            *self._pairs("request", "cookie", request["cookies"]),
            *self._pairs("request", "query", request["queryString"]),
            *self._pairs("response", "header", response["headers"]),
            *self._pairs("response", "cookie", response["cookies"]),
        ]
        if not self._is_plain(request, response):
            fields += fields_of({"request": _unlisted(request), "response": _unlisted(response)})
        if not entry.keys() <= _ENTRY or entry.get("cache"):
            fields += fields_of({name: each for name, each in entry.items() if name == "cache" or name not in _ENTRY})
        return fields

    def _is_plain(self, request: dict[str, Any], response: dict[str, Any]) -> bool:
        sent, answer = request.get("postData") or {}, response["content"]
        if not (request.keys() <= _REQUEST and response.keys() <= _RESPONSE and {*sent, *answer} <= _PLAIN_BODY):
            return False
        url, text = request["url"], sent.get("text", "")
        texts = url, text, answer.get("text", ""), response.get("redirectURL", ""), response.get("statusText", "")
        return not (
            "@" in url or purpose_of(url.partition("?")[0], text) or self._sieve.may_hold_secret(" ".join(texts))
        )

    def _pairs(self, side: str, kind: Kind, listed: list[dict[str, Any]]) -> list[Field]:
        if type(listed) is not list:
            raise TypeError(kind)
        settled = self._settled[kind]
        if not (new := [*itertools.filterfalse(settled.__contains__, map(_PAIR, listed))]):
            return []
        if kind != "cookie" and not self._sieve.may_hold_secret(" ".join([f"{name} {value}" for name, value in new])):
            settled.update(new)
            return []
        return [field for name, value in new for field in self._pair(side, kind, name, value)]

    def _pair(self, side: str, kind: Kind, name: str, value: str | None) -> list[Field]:
        if type(name) is not str or not (value is None or type(value) is str):
            raise TypeError(kind)
        fields = loose_field(side, "other", f"{kind} name", name), loose_field(side, kind, name, value or "")
        found = [field for field in fields if field.text and self.of_field(field) is not _NOTHING]
        if all(field.is_transport for field in found):
            self._settled[kind].add((name, value))
        return found


def _unlisted(message: dict[str, Any]) -> dict[str, Any]:
    """A body still needs the headers that say how it is encoded."""
    coding = [each for each in message["headers"] if each["name"].lower() in ("content-type", "content-encoding")]
    return message | {"headers": coding, "cookies": [], "queryString": []}
