"""A compiled FileDescriptorSet as plain data. The only module that touches the protobuf library."""

from __future__ import annotations

import difflib
import graphlib
from dataclasses import dataclass, field
from typing import Any

import google.protobuf
from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.message import DecodeError

from soundstage._captures.protobuf.choices import invalid_choice
from soundstage._captures.stable import require_path, stable_file
from soundstage._limits import exceeded, limit
from soundstage.errors import SoundstageError

PARSER = f"protobuf-python-{google.protobuf.__version__}"
_COMPILE = "Compile it with `protoc --include_imports --descriptor_set_out=api.pb api.proto`."
_KINDS = {
    number: name.removeprefix("TYPE_").lower() for name, number in descriptor_pb2.FieldDescriptorProto.Type.items()
}


@dataclass(frozen=True)
class Declared:
    """One field of a message type. `kind` is a scalar's name, or string, bytes, enum, message or group."""

    name: str
    kind: str
    type_name: str
    repeated: bool
    message: MessageType | None = None
    enum_names: dict[str, list[str]] = field(default_factory=dict)


@dataclass(eq=False)
class MessageType:
    """Fields are looked up on first use, since types may refer to each other in cycles."""

    _descriptor: Any
    _declared: dict[int, Declared | None] = field(default_factory=dict)

    @property
    def is_map_entry(self) -> bool:
        return bool(self._descriptor.GetOptions().map_entry)

    def declared(self, number: int) -> Declared | None:
        if number not in self._declared:
            found = self._descriptor.fields_by_number.get(number)
            self._declared[number] = None if found is None else _declared(found)
        return self._declared[number]

    def is_extension(self, number: int) -> bool:
        return any(start <= number < end for start, end in self._descriptor.extension_ranges)


def read_descriptor_set(path: str) -> bytes:
    try:
        require_path(path)
        with stable_file(path) as file:
            content = file.read(limit("record_bytes") + 1)
    except SoundstageError as error:
        # The file reader blames the capture's path, and speaks of captures.
        if error.code == "invalid_request":
            raise _invalid(error.message, f"Give the path of a descriptor set. {_COMPILE}") from error
        raise
    if len(content) > limit("record_bytes"):
        raise exceeded("record_bytes", "The descriptor set")
    return content


def find_message_type(descriptor_set: bytes, name: str) -> MessageType:
    files = _in_import_order(_parse(descriptor_set))
    pool = descriptor_pool.DescriptorPool()
    try:
        for file in files:
            pool.Add(file)
    except (TypeError, ValueError, KeyError, DecodeError) as error:
        raise _invalid("The descriptor set's definitions contradict each other or are incomplete.") from error
    try:
        return MessageType(pool.FindMessageTypeByName(name.removeprefix(".")))
    except (KeyError, TypeError, UnicodeError):
        raise _unknown_type(name, files) from None


def _declared(descriptor: Any) -> Declared:
    kind = _KINDS[descriptor.type]
    # `is_repeated` replaced `label` in protobuf 6.
    repeated = descriptor.is_repeated if hasattr(descriptor, "is_repeated") else descriptor.label == 3
    if (message := descriptor.message_type) is not None:
        return Declared(descriptor.name, kind, message.full_name, repeated, MessageType(message))
    if (enum := descriptor.enum_type) is None:
        return Declared(descriptor.name, kind, kind, repeated)
    names: dict[str, list[str]] = {}
    for value in enum.values:
        names.setdefault(str(value.number), []).append(value.name)
    return Declared(descriptor.name, kind, enum.full_name, repeated, enum_names=names)


def _parse(descriptor_set: bytes) -> dict[str, descriptor_pb2.FileDescriptorProto]:
    try:
        listed = descriptor_pb2.FileDescriptorSet.FromString(descriptor_set).file
    except DecodeError as error:
        raise _invalid("The schema is not a compiled FileDescriptorSet.") from error
    if not listed:
        raise _invalid("The schema is not a compiled FileDescriptorSet, or lists no files.")
    files: dict[str, descriptor_pb2.FileDescriptorProto] = {}
    for file in listed:
        # Descriptor sets are often concatenated, which repeats their common imports.
        if files.setdefault(file.name, file) != file:
            raise _invalid(f"The descriptor set holds two different files named {file.name!r}.")
    return files


def _in_import_order(files: dict[str, descriptor_pb2.FileDescriptorProto]) -> list[descriptor_pb2.FileDescriptorProto]:
    for file in files.values():
        for imported in file.dependency:
            if imported not in files:
                raise _invalid(f"The descriptor set lacks {imported!r}, which {file.name!r} imports.")
    try:
        order = graphlib.TopologicalSorter({name: list(file.dependency) for name, file in files.items()})
        return [files[name] for name in order.static_order()]
    except graphlib.CycleError as error:
        raise _invalid("The descriptor set's files import each other in a cycle.") from error


def _unknown_type(name: str, files: list[descriptor_pb2.FileDescriptorProto]) -> SoundstageError:
    known = [f"{file.package}.{message.name}".removeprefix(".") for file in files for message in file.message_type]
    near = [full for full in known if full.endswith(f".{name}")] or difflib.get_close_matches(name, known)
    remedy = f"Did you mean {' or '.join(near[:3])}?" if near else "Give the type's full name, with its package."
    return _invalid(f"The descriptor set has no message type {name!r}.", remedy, "message_type")


def _invalid(message: str, remedy: str = _COMPILE, option: str = "descriptor_set_path") -> SoundstageError:
    return invalid_choice(["schema", option], message, remedy)
