"""What stands at one place of a JSON document. Every value that a shape has been shown fits its schema."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from datetime import date
from typing import Any

from soundstage._captures.scrub.hiding import Hider
from soundstage._values import kind_of
from soundstage._wire.tokens import UUID, looks_random

# Stricter than their RFCs, so that a validator which asserts formats agrees.
_DATE = r"[12]\d{3}-\d\d-\d\d"
_FORMATS = {
    "date-time": re.compile(rf"{_DATE}T([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-][01]\d:[0-5]\d)", re.A),
    "date": re.compile(_DATE, re.A),
    "uuid": UUID,
    "email": re.compile(r"[\w+-]+(\.[\w+-]+)*@([a-z0-9]+(-[a-z0-9]+)*\.)+[a-z]{2,}", re.A),
    "uri": re.compile(r"https?://[a-z0-9.-]+(:\d+)?([/?]([\w./?=&:@,+~-]|%[0-9A-Fa-f]{2})*)?", re.A),
}
_ORDER = ("object", "array", "string", "integer", "number", "boolean", "null")
_LONGEST_EXAMPLE = 80
# An object with more names than this is taken for a map from data to values.
_MOST_MEMBERS = 400
# Objects that share this much of their members have one schema.
ALIKE = 0.7

# Gives the named shape of an object, if it has one. It is also told the named shape that the object stands in.
Recognise = Callable[[dict[str, Any], "Shape | None"], "Shape | None"]


class Shape:
    def __init__(self, *, is_named: bool = False) -> None:
        self.kinds: set[str] = set()
        self.members: dict[str, Shape] = {}
        # The members of a map, whose names are data.
        self.rest: Shape | None = None
        self.items: Shape | None = None
        # Objects here are one of these named shapes.
        self.named: list[Shape] = []
        self.is_named, self.name = is_named, ""
        self.description = ""
        self._objects = 0
        self._present: Counter[str] = Counter()
        self._formats = list(_FORMATS)
        self._example: Any = None

    def member(self, name: str) -> Shape:
        self.kinds.add("object")
        if name not in self.members:
            self.members[name] = Shape()
        return self.members[name]

    def element(self) -> Shape:
        self.kinds.add("array")
        self.items = self.items or Shape()
        return self.items

    def mapped(self) -> Shape:
        self.kinds.add("object")
        self.rest = self.rest or Shape()
        return self.rest

    def add(self, value: Any, recognise: Recognise | None = None, holder: Shape | None = None) -> None:
        kind = kind_of(value)
        if kind == "object":
            self._shape_for(value, recognise, holder)._add_members(value, recognise, holder)
            return
        self.kinds.add(kind)
        if kind == "array":
            for each in value:
                self.element().add(each, recognise, holder)
        elif kind == "string" and self._formats:
            self._formats = [name for name in self._formats if _has_format(value, name)]
        if (
            self._example is None
            and kind in ("string", "integer", "number")
            and 0 < len(str(value)) <= _LONGEST_EXAMPLE
        ):
            self._example = value

    def schema(self, hide: Hider, name: str = "", *, partial: bool = False) -> dict[str, Any]:
        """`name` is the member that holds it, by which an example may be a credential."""
        own = self._own_schema(hide, name, partial)
        choices = [reference(each.name) for each in self.named] + ([own] if own else [])
        schema: dict[str, Any] = choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {}
        return {**schema, "description": self.description} if self.description else schema

    def _shape_for(self, value: dict[str, Any], recognise: Recognise | None, holder: Shape | None) -> Shape:
        known = recognise(value, holder) if recognise else None
        if known and known not in self.named:
            self.named.append(known)
        return known or next((each for each in self.named if likeness(each, value) >= ALIKE), self)

    def _add_members(self, value: dict[str, Any], recognise: Recognise | None, holder: Shape | None) -> None:
        holder = self if self.is_named else holder
        self.kinds.add("object")
        self._objects += 1
        for name, each in value.items():
            if name in self.members or not (self.rest or _is_data(name) or len(self.members) >= _MOST_MEMBERS):
                self._present[name] += 1
                self.member(name).add(each, recognise, holder)
            else:
                self.mapped().add(each, recognise, holder)

    def _own_schema(self, hide: Hider, name: str, partial: bool) -> dict[str, Any]:
        kinds = [kind for kind in _ORDER if kind in self.kinds and not (kind == "integer" and "number" in self.kinds)]
        # What was only ever null may be anything.
        if not kinds or (kinds == ["null"] and not self.named):
            return {}
        schema: dict[str, Any] = {"type": kinds[0] if len(kinds) == 1 else kinds}
        if isinstance(self._example, str) and self._formats:
            schema["format"] = self._formats[0]
        members = {key: each for key, each in self.members.items() if hide.plain(key) == key}
        if members:
            schema["properties"] = {
                key: each.schema(hide, _telling(name, key), partial=partial) for key, each in members.items()
            }
        always = [key for key in members if self._present[key] == self._objects > 0]
        if always and not partial:
            schema["required"] = always
        if self.rest and len(members) == len(self.members):
            schema["additionalProperties"] = self.rest.schema(hide, name, partial=partial)
        if self.items:
            schema["items"] = self.items.schema(hide, name, partial=partial)
        if self._example is not None and hide.is_safe(self._example, name):
            schema["examples"] = [self._example]
        return schema


def as_markdown(text: str) -> str:
    """Text that stays text, with no tag, image or link in it."""
    return re.sub(r"[\\<\[]", r"\\\g<0>", text)


def reference(name: str) -> dict[str, Any]:
    return {"$ref": f"#/components/schemas/{name}"}


def likeness(shape: Shape, value: dict[str, Any]) -> float:
    return len(value.keys() & shape.members.keys()) / max(len(value.keys() | shape.members.keys()), 1)


def _has_format(text: str, name: str) -> bool:
    try:
        return bool(_FORMATS[name].fullmatch(text) and (not name.startswith("date") or date.fromisoformat(text[:10])))
    except ValueError:
        return False


def _telling(holder: str, member: str) -> str:
    """In {"token": {"value": …}} it is the holder that says what the value is."""
    return holder if member in ("value", "key") else member


def _is_data(name: str) -> bool:
    return name.isdigit() or (len(name) > 11 and looks_random(name) and not name.isalpha())
