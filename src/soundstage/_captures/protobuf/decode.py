"""Protobuf and gRPC facts for an inspection, in two passes.

`screen` sees each record as its producer wrote it, and excludes bodies that hide secrets. `decode` runs once every
record has been screened and cleaned, and reads only what is left: a type or a coding that was excluded is unknown
to it. So a failure in `decode` leaves records that are safe to publish.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from soundstage._captures.problems import OPERATION
from soundstage._captures.protobuf.bodies import opaque_body, read_body
from soundstage._captures.protobuf.budget import Budget
from soundstage._captures.protobuf.carriers import BODY_POINTERS, Carrier, carriers_of, carriers_with_backups
from soundstage._captures.protobuf.choices import checked_choices, invalid_choice
from soundstage._captures.protobuf.fields import Fact
from soundstage._captures.protobuf.framing import WITH_TRAILERS, declared_framing, declared_transport
from soundstage._captures.protobuf.screening import Screen
from soundstage._captures.protobuf.wire import TooDeep
from soundstage._captures.protobuf.withholding import withhold
from soundstage._captures.records import Record
from soundstage._captures.sensitive import Sensitive
from soundstage._limits import NESTING
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._captures.protobuf.schema import MessageType

_DECODER = "soundstage-protobuf-wire-v1"
_CHOOSE_FRAMING = "Select a framing to read it as protobuf."
_SCHEMA_UNUSED = "The schema was not used: no selected body has a protobuf content type or a selected framing."
_CODED = "The body is under an HTTP coding, or its coding is unknown, so it was not read. It is not empty."


class _Declared(NamedTuple):
    """What a record said of a body before anything was excluded from it."""

    content_types: list[str | None]
    coding_headers: list[str | None]
    empty: bool


class _Unread(Exception):
    """A body that is, or may be, protobuf yields no facts. The argument says why."""


class Decoder:
    def __init__(
        self, asked: Mapping[str, Any] | None, sensitive: Sensitive, checkpoint: Callable[[], None], *, selecting: bool
    ) -> None:
        """`asked` is the MCP tool's `protobuf` argument. Only an inspection that is `selecting` records decodes.

        `checkpoint` is called between batches of work, and raises to end it.
        """
        self._choices = checked_choices(asked)
        self._sensitive, self._selecting = sensitive, selecting
        self._screen, self._budget = Screen(sensitive, checkpoint), Budget(checkpoint)
        self._declared: dict[int, dict[str, _Declared]] = {}
        self._schema: MessageType | None = None
        self._schema_identity: Fact | None = None
        self._inspected = 0
        self._whole = True

    def screen(self, format_name: str, record: Record) -> None:
        """Call this on every record that will be kept, before sensitive values are excluded from it."""
        if format_name not in BODY_POINTERS:
            return
        for carrier in carriers_with_backups(format_name, record["reported"]):
            if self._selecting:
                self._declared.setdefault(record["ordinal"], {})[carrier.pointer] = _declared(record, carrier)
            elif "/" in (mime := str(carrier.holder.get("mimeType"))) and "grpc" not in mime.lower():
                continue  # Nearly every HAR body leaves here, without a search of its headers.
            transports = self._transports(carrier)
            if transports and not self._screen.check(record, carrier, transports):
                self._note_unchecked(record, carrier, transports)

    def decode(self, format_name: str, records: Sequence[Record]) -> None:
        """Give each record that has such bodies a `protobuf` list. After a failure, `coverage` says how far it got."""
        self._require_bodies(format_name)
        self._load_schema()
        for record in records:
            if bodies := self._bodies(format_name, record):
                record["protobuf"] = bodies
            self._whole &= all(body["status"] == "complete" for body in bodies)
            self._inspected += 1

    def coverage(self, selected: int) -> Fact:
        """The result's `protobuf_coverage`."""
        status = "complete" if self._whole and self._inspected == selected else "partial"
        return {"status": status, "selected_records": selected, "inspected_records": self._inspected}

    def _transports(self, carrier: Carrier) -> set[str]:
        """The framings to search under. Choosing one never switches off the search under the declared one."""
        chosen = self._choices.framing if self._choices.selects(carrier.pointer) else None
        framings = {chosen, *(declared_transport(each) for each in carrier.content_types() if each)}
        # Native gRPC has no trailers in its body, but a compressed frame may hide a declared value.
        hiding = (*WITH_TRAILERS, "grpc") if self._sensitive else WITH_TRAILERS
        return {framing for framing in hiding if framing in framings}

    def _note_unchecked(self, record: Record, carrier: Carrier, transports: set[str]) -> None:
        if transports.isdisjoint(WITH_TRAILERS):
            return
        codings = carrier.codings()
        if self._selecting and (codings is None or any(map(self._sensitive.in_text, codings))):
            raise SoundstageError(
                f"Record {record['ordinal']} has a gRPC-web body of unknown HTTP coding, which may hide credentials.",
                "Leave that record out, or export the capture with its bodies decoded.",
                "capability_unavailable",
                {"operation": OPERATION, "reason": "http_coding_unavailable"},
            )
        note = f"{carrier.pointer} has an HTTP coding that could not be undone, so its trailers were not checked."
        record["limitations"].append(note)

    def _require_bodies(self, format_name: str) -> None:
        known = BODY_POINTERS[format_name]
        for index, pointer in enumerate(self._choices.body_pointers or ()):
            if pointer not in known:
                message = f"A body pointer names no HTTP body of a {format_name} record."
                raise invalid_choice(["body_pointers", index], message, f"Use one of {', '.join(known)}.")

    def _load_schema(self) -> None:
        if self._choices.descriptor_set_path is None:
            return
        from soundstage._captures.protobuf import schema

        content = schema.read_descriptor_set(self._choices.descriptor_set_path)
        self._schema = schema.find_message_type(content, self._choices.message_type)
        self._schema_identity = {
            "decoder": schema.PARSER,
            "descriptor_set_path": os.path.abspath(self._choices.descriptor_set_path),
            "descriptor_set_sha256": hashlib.sha256(content).hexdigest(),
            "descriptor_set_bytes": len(content),
            "message_type": self._choices.message_type,
        }

    def _bodies(self, format_name: str, record: Record) -> list[Fact]:
        shown = {carrier.pointer: carrier for carrier in carriers_of(format_name, record["reported"])}
        bodies, notes = [], []
        for pointer, declared in self._declared.pop(record["ordinal"], {}).items():
            if pointer not in BODY_POINTERS[format_name] or not self._choices.selects(pointer):
                continue
            try:
                if framing := self._framing(shown.get(pointer), declared):
                    bodies.append(self._body(record, shown[pointer], declared, framing))
            except _Unread as why:
                self._whole = False
                notes.append(f"{pointer} was not read as protobuf: {why}")
        if self._schema and not bodies and not notes:
            notes.append(_SCHEMA_UNUSED)
        record["limitations"] += self._sensitive.allowed(notes)
        return bodies

    def _framing(self, carrier: Carrier | None, declared: _Declared) -> str | None:
        """None for a body that is of no concern here."""
        if carrier is None:
            raise _Unread("it is excluded.")
        types = carrier.content_types()
        framings = {declared_framing(each) for each in types if each}
        named = self._choices.body_pointers is not None
        if self._choices.framing:
            # A bodiless GET is not an empty message, unless the caller or its type says so.
            return self._choices.framing if named or any(framings) or not declared.empty else None
        if types != declared.content_types or None in types or len(framings) > 1:
            if declared.empty:
                return None
            raise _Unread(f"its content type is excluded or in conflict. {_CHOOSE_FRAMING}")
        if named and not any(framings) and not declared.empty:
            raise _Unread(f"its content type is not protobuf's. {_CHOOSE_FRAMING}")
        return next(iter(framings), None)

    def _body(self, record: Record, carrier: Carrier, declared: _Declared, framing: str) -> Fact:
        stored = carrier.stored(record)
        if stored is None:
            raise _Unread("its bytes are excluded, or the capture does not establish them.")
        body = {
            "pointer": carrier.pointer,
            "content_type": next(iter(carrier.content_types()), None),
            "decoder": _DECODER,
            "body_sha256": hashlib.sha256(stored).hexdigest(),
            "framing": framing,
            **self._contents(record, carrier, declared, stored, framing),
        }
        if self._schema_identity:
            body["schema"] = dict(self._schema_identity)
        if self._sensitive:
            withhold(body, self._sensitive)
        return body

    def _contents(self, record: Record, carrier: Carrier, declared: _Declared, stored: bytes, framing: str) -> Fact:
        coding_excluded = carrier.format != "har" and carrier.coding_headers() != declared.coding_headers
        if stored and (coding_excluded or carrier.is_coded(stored)):
            return opaque_body(stored, _CODED)
        try:
            return read_body(stored, framing, self._schema, self._budget)
        except TooDeep:
            raise SoundstageError(
                f"The protobuf at {carrier.pointer} of record {record['ordinal']} nests deeper than {NESTING} levels.",
                "Leave that record or that body out of the selection.",
                "resource_constraint",
                {"operation": OPERATION, "limit": "nesting", "maximum": NESTING},
            ) from None


def _declared(record: Record, carrier: Carrier) -> _Declared:
    stored = carrier.stored(record)
    return _Declared(carrier.content_types(), carrier.coding_headers(), not (stored or carrier.holder[carrier.key]))
