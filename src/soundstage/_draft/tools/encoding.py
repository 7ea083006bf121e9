"""The last word on a tool's parameters: how they are sent, and which of them are worth offering."""

from __future__ import annotations

from soundstage._draft.recording.operations import RecordedCall, RecordedOperation
from soundstage._rules.interpreter import claimed_by
from soundstage._runtime.endpoints import Parameter
from soundstage._values import listed
from soundstage._wire.multipart import MULTIPART, UPLOAD_SCHEMA, is_upload
from soundstage._wire.persisted import QUERY_MEMBERS
from soundstage._wire.trpc import INPUT

_MOST_READ = 200


def add_spelling(op: RecordedOperation) -> None:
    """What a tool call needs so that it is sent as the application's own clients send it."""
    parameters = op.operation.parameters
    for seen in (op.examples or op.calls)[:_MOST_READ]:
        _add_graphql_types(parameters, seen)
        if seen.call.wrapping.get("is_whole") and INPUT in parameters:
            parameters[INPUT].schema["x-whole-body"] = True
        for name, value in seen.call.body.items() if op.operation.body_type == MULTIPART else ():
            if name in parameters and any(map(is_upload, listed(value))):
                _take_files(op, name, many=isinstance(value, list))
    naming = op.calls[0].call.naming if op.calls else {}
    if op.operation.style == "persisted":
        naming = {QUERY_MEMBERS: ("body", {name: value for name, (_, value) in naming.items()})}
    for name, (place, value) in naming.items():
        parameters[name] = Parameter(place, {"x-fixed": value})  # type: ignore[arg-type]


def _add_graphql_types(parameters: dict[str, Parameter], seen: RecordedCall) -> None:
    for name, typing in seen.call.typing().items():
        if name in parameters:
            schema = parameters[name].schema
            enums = sorted({*schema.get("x-graphql-enums", ()), *typing.get("x-graphql-enums", ())})
            schema |= typing | ({"x-graphql-enums": enums} if enums else {})


def _take_files(op: RecordedOperation, name: str, *, many: bool) -> None:
    operation = op.operation
    operation.parameters[name].schema = {"type": "array", "items": UPLOAD_SCHEMA} if many else dict(UPLOAD_SCHEMA)
    claimed = claimed_by(operation)
    # A file that is stored under its name is kept, and not read: what it holds changes no answer of ours.
    if f"{name}.filename" in claimed and operation.ignores.get(f"{name}.filename", []) is not None:
        parts = (f"{name}.{each}" for each in ("content", "base64", "size", "content_type"))
        operation.ignores |= {each: None for each in parts if each not in claimed}


def drop_refused(op: RecordedOperation) -> None:
    """Leave out each argument that a guard refuses outright, or that has no known meaning and was never answered."""
    operation = op.operation
    answered = {*operation.confirmed_by, *(each.ordinal for each in operation.recordings)}
    working = {name for seen in op.calls if seen.ordinal in answered for name in _sent(seen)}
    stores_rest = any(each.stores_rest is not None for own in operation.programs for each in own.effects)
    sent = {name for seen in op.calls for name in _sent(seen)} if answered and not stores_rest else set()
    tests = [test for each in operation.guards if each.kind == "contradicted" for test in each.when[1:]]
    barred = {test[1] for test in tests if test[0] == "sent"}
    for name in (sent - working - _meant(op)) | barred:
        if name in operation.parameters and operation.parameters[name].place != "path":
            del operation.parameters[name]


def _sent(seen: RecordedCall) -> set[str]:
    """A patch document's own members are not the arguments that it stands for, so they are not judged."""
    return {name for name in seen.tree if name[:1] == "@" or name in seen.call.query or name in seen.call.body}


def _meant(op: RecordedOperation) -> set[str]:
    """The top-level arguments that a program reads, and does not only store as unknown."""
    operation = op.operation
    takes = [pair for own in operation.programs for each in own.effects for pair in each.takes.items()]
    known = {name for name, fields in takes if not fields or any(expr != ["unknown"] for expr in fields.values())}
    names = claimed_by(operation) - ({name for name, _ in takes} - known)
    names |= {name for name, values in operation.ignores.items() if values}
    return names | {name.partition(".")[0] for name in names}
