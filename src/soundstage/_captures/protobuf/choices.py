"""What a caller may ask of protobuf decoding, checked before any file is touched."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from soundstage._captures.problems import invalid_input
from soundstage._captures.protobuf.framing import FRAMINGS
from soundstage.errors import SoundstageError


class Choices(NamedTuple):
    # None leaves it to each body's content type.
    framing: str | None = None
    # None selects every body.
    body_pointers: tuple[str, ...] | None = None
    descriptor_set_path: str | None = None
    message_type: str = ""

    def selects(self, pointer: str) -> bool:
        return self.body_pointers is None or pointer in self.body_pointers


def checked_choices(asked: object) -> Choices:
    """`asked` is the MCP tool's `protobuf` argument, or None."""
    members = _object({} if asked is None else asked, [], ("schema", "body_pointers", "framing"))
    framing, pointers = members.get("framing", "auto"), members.get("body_pointers")
    if framing not in ("auto", *FRAMINGS):
        raise invalid_choice(["framing"], f"The framing must be one of auto, {', '.join(FRAMINGS)}.", "Correct it.")
    if pointers is not None and not (isinstance(pointers, list | tuple) and all(type(p) is str for p in pointers)):
        message = "Body pointers must be a list of strings."
        raise invalid_choice(["body_pointers"], message, "Copy them from a record's binary_fields.")
    choices = Choices(None if framing == "auto" else framing, None if pointers is None else tuple(pointers))
    if members.get("schema") is None:
        return choices
    schema = _object(members["schema"], ["schema"], ("descriptor_set_path", "message_type"))
    for name in ("descriptor_set_path", "message_type"):
        if not (isinstance(schema.get(name), str) and schema[name]):
            remedy = "Give --protobuf-schema and --protobuf-message together."
            raise invalid_choice(["schema", name], f"A protobuf schema needs its {name}, as text.", remedy)
    return choices._replace(**schema)


def invalid_choice(path: list[str | int], message: str, remedy: str) -> SoundstageError:
    return invalid_input(["protobuf", *path], "invalid_value", message, remedy)


def _object(value: object, path: list[str | int], known: tuple[str, ...]) -> Mapping[str, Any]:
    if not isinstance(value, Mapping) or not value.keys() <= set(known):
        name = ".".join(map(str, ["protobuf", *path]))
        raise invalid_choice(path, f"{name} must be an object with no members but {', '.join(known)}.", "Correct it.")
    return value
