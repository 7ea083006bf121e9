"""Each flow of a file as a record, with its state exactly as mitmproxy saved it, less transport credentials."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from soundstage._captures.credentials import GUARDED_HEADERS, clean_authority, clean_header, clean_url, plain_name
from soundstage._captures.detect import Content
from soundstage._captures.mitm.tnetstring import read_values
from soundstage._captures.native import report, withhold
from soundstage._captures.problems import malformed
from soundstage._captures.records import Decoded, Emit, new_container, new_record

_LIMITATIONS = [
    "Flows are as mitmproxy saved them, with no migration. Messages are as it assembled them, not wire fragments.",
    "Of two equal dictionary keys the last is kept, and the spelling of a float in the file is not.",
]
_REQUEST_CLEANERS = {"path": clean_url, "url": clean_url, "authority": clean_authority, "host": clean_authority}


def read_flows(content: Content, emit: Emit) -> Decoded:
    for ordinal, (flow, offset, size) in enumerate(read_values(content.open(), content.where)):
        if not isinstance(flow, dict):
            raise malformed(f"{content.where} is not a valid flow file: byte {offset} starts no flow.", offset=offset)
        _redact(flow)
        record = new_record(ordinal, {"kind": "byte-range", "offset": offset, "bytes": size}, None)
        report(record, flow)
        emit(record, size)
    return Decoded(new_container(), list(_LIMITATIONS))


def _redact(flow: dict[str, Any]) -> None:
    for side in ("request", "response"):
        if isinstance(message := flow.get(side), dict):
            _redact_headers(message.get("headers"))
            _redact_headers(message.get("trailers"))
    if isinstance(request := flow.get("request"), dict):
        for name in request.keys() & _REQUEST_CLEANERS.keys():
            request[name] = _cleaned(request[name], _REQUEST_CLEANERS[name])
    # The proxyauth addon keeps the user and password that it took from Proxy-Authorization.
    if isinstance(metadata := flow.get("metadata"), dict) and "proxyauth" in metadata:
        metadata["proxyauth"] = withhold(metadata["proxyauth"])
    if isinstance(backup := flow.get("backup"), dict):
        _redact(backup)


def _redact_headers(headers: object) -> None:
    if isinstance(headers, dict):
        for name, value in headers.items():
            headers[name] = _cleaned(value, partial(clean_header, name))
    for header in headers if isinstance(headers, list) else ():
        if isinstance(header, list) and header and plain_name(name := str(_text(header[0]))) in GUARDED_HEADERS:
            header[1:] = [_cleaned(value, partial(clean_header, name)) for value in header[1:]]


def _cleaned(value: Any, clean: Callable[[Any], Any]) -> Any:
    text = _text(value)
    kept = clean(text)
    return value if kept is text or kept == text else withhold(value, kept)


def _text(value: Any) -> Any:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
