"""Field facts: what the wire says of each occurrence and, beside it, what a schema makes of that."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from soundstage._captures.protobuf import wire
from soundstage._captures.protobuf.budget import Budget
from soundstage._captures.protobuf.scalars import SCALARS, Scalar
from soundstage._limits import NESTING

if TYPE_CHECKING:
    from soundstage._captures.protobuf.schema import Declared, MessageType

Fact = dict[str, Any]
_PACKED_VALUE_BYTES = 64  # One short string, while the list is built.


class FieldReader:
    """Collects one body's fields in `facts`: flat, in byte order, each parent before its children."""

    def __init__(self, content: bytes, budget: Budget) -> None:
        self.facts: list[Fact] = []
        self._content = content
        self._budget = budget
        self._frame_index = 0

    def read_frame(self, index: int, start: int, end: int, schema: MessageType | None) -> wire.Malformed | None:
        self._frame_index = index
        return self._read_message(start, end, schema, None, 0)

    def _read_message(
        self, start: int, end: int, schema: MessageType | None, parent: Fact | None, depth: int
    ) -> wire.Malformed | None:
        if depth > NESTING:
            raise wire.TooDeep
        fields, fault = wire.read_message(self._content, start, end, depth, self._budget.fact)
        self._add(fields, schema, parent, depth)
        return fault

    def _add(self, fields: Iterable[wire.Field], schema: MessageType | None, parent: Fact | None, depth: int) -> None:
        for field in fields:
            self._budget.step(0)  # Counted as it was read; this lets the clock run.
            fact = self._wire_fact(field, parent)
            self.facts.append(fact)
            inner = None if schema is None else self._interpret(field, fact, schema)
            if field.wire_type == wire.GROUP:
                self._add(field.members, inner, fact, depth + 1)
            elif inner is not None and (fault := self._read_message(field.start, field.stop, inner, fact, depth + 1)):
                fact.update(schema_status="invalid-message", schema_error=fault.to_json())

    def _wire_fact(self, field: wire.Field, parent: Fact | None) -> Fact:
        fact: Fact = {
            "index": len(self.facts),
            "frame_index": self._frame_index,
            "field_id": f"offset:{field.offset}",
            "parent_field_id": parent and parent["field_id"],
            "parent_index": parent and parent["index"],
            "number": field.number,
            "wire_type": wire.WIRE_TYPE_NAMES[field.wire_type],
            "offset": field.offset,
            "bytes": field.end - field.offset,
            "payload_offset": field.start,
            "payload_bytes": field.stop - field.start,
        }
        if field.value is not None:
            fact["value"] = str(field.value)
        elif field.wire_type == wire.LEN:
            fact.update(self._candidates(field.start, field.stop))
        return fact

    def _candidates(self, start: int, stop: int) -> Fact:
        """Every reading that the bytes allow. The wire does not say which one the sender meant."""
        size = stop - start
        try:
            text = self._content[start:stop].decode()
        except UnicodeDecodeError:
            text = None
        readings = {
            "utf8-string": text is not None,
            "nested-message": wire.is_message(self._content, start, stop, self._budget.step),
            "packed-varint": wire.is_packed_varints(self._content, start, stop),
            "packed-fixed32": size > 0 and size % 4 == 0,
            "packed-fixed64": size > 0 and size % 8 == 0,
            "bytes": True,
        }
        fact: Fact = {"interpretations": [name for name, possible in readings.items() if possible]}
        if text is not None:
            self._budget.hold(size)
            fact["text"] = text
        return fact

    def _interpret(self, field: wire.Field, fact: Fact, schema: MessageType) -> MessageType | None:
        """Add the schema's reading to `fact`. Returns the type of the message inside, if there is one."""
        declared = schema.declared(field.number)
        if declared is None:
            fact["schema_status"] = "unsupported" if schema.is_extension(field.number) else "unknown-field"
            return None
        fact.update(schema_name=declared.name, schema_type=declared.type_name, schema_status="decoded")
        if field.wire_type not in _wire_types(declared):
            fact["schema_status"] = "wire-type-mismatch"
            return None
        if declared.message is not None:
            # A map's entries are listed as they were sent; which of two equal keys wins is not decided here.
            if declared.message.is_map_entry:
                fact["schema_status"] = "unsupported"
            return declared.message
        try:
            fact.update(self._value(field, declared, fact.get("text")))
        except wire.Malformed as fault:
            fact.update(schema_status="invalid-message", schema_error=fault.to_json())
        return None

    def _value(self, field: wire.Field, declared: Declared, text: str | None) -> Fact:
        if declared.kind == "string":
            if text is None:
                raise wire.Malformed(field.start, "A string is not UTF-8.")
            return {"schema_value": text}
        if declared.kind == "bytes":
            self._budget.hold(2 * (field.stop - field.start))
            return {"schema_value": base64.b64encode(self._content[field.start : field.stop]).decode()}
        scalar = SCALARS[declared.kind]
        values = self._unpack(field, scalar) if field.value is None else [scalar.spell(field.value)]
        fact: Fact = {"schema_value": json.dumps(values, separators=(",", ":")) if field.value is None else values[0]}
        if declared.kind == "enum":
            fact["schema_enum_values"] = [self._enum_value(number, declared) for number in dict.fromkeys(values)]
        return fact

    def _unpack(self, field: wire.Field, scalar: Scalar) -> list[str]:
        values = []
        for value in wire.read_packed(self._content, field.start, field.stop, scalar.wire_type):
            self._budget.step()
            self._budget.hold(_PACKED_VALUE_BYTES)
            values.append(scalar.spell(value))
        return values

    def _enum_value(self, number: str, declared: Declared) -> Fact:
        names = declared.enum_names.get(number, [])
        self._budget.hold(256 + sum(map(len, names)))
        return {"number": number, "names": list(names)}


def _wire_types(declared: Declared) -> tuple[int, ...]:
    """How a field may be sent. A repeated number may be packed or not, whichever its schema prefers."""
    if scalar := SCALARS.get(declared.kind):
        return (scalar.wire_type, wire.LEN) if declared.repeated else (scalar.wire_type,)
    return (wire.GROUP,) if declared.kind == "group" else (wire.LEN,)
