"""Removing credentials from an event: HTTP's, and QUIC's own tokens and keys.

Events are known by the part of their name after the colon, which the drafts have kept while renaming the rest.
"""

from __future__ import annotations

from typing import Any

from soundstage._captures.credentials import clean_header
from soundstage._captures.pointers import child
from soundstage._captures.records import Reason, Record, member, redaction
from soundstage._captures.sensitive import Sensitive

_RESET_TOKENS = ("stateless_reset_token", "reset_token")
_FRAME_SECRETS = {"new_connection_id": _RESET_TOKENS, "new_token": ("token",)}
# aioquic logs no key material, but the schema has room for it and other writers use that.
_EVENT_SECRETS = {
    "parameters_set": _RESET_TOKENS,
    "parameters_restored": _RESET_TOKENS,
    "packet_sent": _RESET_TOKENS,
    "packet_received": _RESET_TOKENS,
    "key_updated": ("old", "new"),
    "key_retired": ("key",),
    "key_discarded": ("key",),
}
_CATEGORIES = ("transport", "quic", "security", "recovery", "http", "http3", "h3")


def redact_event(record: Record, sensitive: Sensitive) -> None:
    category, _, name = record["reported"]["name"].partition(":")
    if category not in _CATEGORIES:
        return
    data = record["reported"]["data"]
    _remove(record, data, "/data", _EVENT_SECRETS.get(name, ()))
    _remove(record, data.get("preferred_address"), "/data/preferred_address", _RESET_TOKENS)
    # An Initial packet's header repeats the token that a NEW_TOKEN frame gave.
    _remove(record, data.get("header"), "/data/header", ("token",))
    for pointer, frame in _objects(data.get("frames"), "/data/frames"):
        if isinstance(frame_type := frame.get("frame_type"), str):
            _remove(record, frame, pointer, _FRAME_SECRETS.get(frame_type, ()))
    for pointer, header in _objects(member(data, "frame", "headers"), "/data/frame/headers"):
        _redact_header(record, header, pointer, sensitive)
    if record["redactions"]:
        _drop_redacted_literals(record)


def _redact_header(record: Record, header: dict[str, Any], pointer: str, sensitive: Sensitive) -> None:
    """From 1.8 on, aioquic logs a name or a value that is not UTF-8 as hex, in `name_bytes` or `value_bytes`."""
    name = (
        header["name"] if isinstance(header.get("name"), str) else _from_hex(header.get("name_bytes")).decode("latin-1")
    )
    if "value" in header:
        kept = clean_header(name, header["value"])
        if kept != header["value"] or (kept is None and clean_header(name, "") is None):
            _replace(record, header, pointer, "value", kept)
    value = _from_hex(header.get("value_bytes")).decode("latin-1")
    if "value_bytes" in header and clean_header(name, value) != value:
        _replace(record, header, pointer, "value_bytes", None)
    for key in ("name_bytes", "value_bytes"):
        if sensitive.in_bytes(_from_hex(header.get(key))):
            _replace(record, header, pointer, key, None, "explicit-sensitive-value")


def _remove(record: Record, parent: object, pointer: str, names: tuple[str, ...]) -> None:
    for name in names:
        if isinstance(parent, dict) and name in parent:
            _replace(record, parent, pointer, name, None)


def _replace(
    record: Record, parent: dict[str, Any], at: str, name: str, kept: object, reason: Reason = "transport-credential"
) -> None:
    parent[name] = kept
    record["redactions"].append(redaction(child(at, name), reason))


def _drop_redacted_literals(record: Record) -> None:
    """A token written as a long number would live on in its sidecar."""
    redacted = {each["pointer"] for each in record["redactions"]}

    def survives(pointer: str) -> bool:
        return not pointer or (pointer not in redacted and survives(pointer.rpartition("/")[0]))

    record["numeric_literals"] = [each for each in record["numeric_literals"] if survives(each["pointer"])]


def _objects(value: object, pointer: str) -> list[tuple[str, dict[str, Any]]]:
    items = enumerate(value) if isinstance(value, list) else ()
    return [(child(pointer, index), item) for index, item in items if isinstance(item, dict)]


def _from_hex(text: object) -> bytes:
    try:
        return bytes.fromhex(text) if isinstance(text, str) else b""
    except ValueError:
        return b""
