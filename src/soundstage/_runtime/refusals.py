"""Saying that something is not known."""

from __future__ import annotations

import copy

from soundstage._runtime.messages import Reply
from soundstage._wire.persisted import NOT_FOUND

SOURCE_HEADER = "x-soundstage-source"


class RefusalError(Exception):
    """`kind` is route, operation, argument, field, collection, entity, error or malformed."""

    def __init__(self, kind: str, unknown: str, record: str) -> None:
        super().__init__(kind, unknown, record)
        self.kind, self.unknown, self.record = kind, unknown, record

    def reply(self) -> Reply:
        body = {"error": "refused", "kind": self.kind, "unknown": self.unknown, "record": self.record}
        status = 400 if self.kind == "malformed" else 501
        return Reply(status, {"content-type": "application/json", SOURCE_HEADER: "refused"}, body, "refused")


class DocumentWantedError(RefusalError):
    """A hash that is not known, where clients register their queries. The protocol's own answer makes them do so."""

    def reply(self) -> Reply:
        headers = {"content-type": "application/json", SOURCE_HEADER: "state"}
        return Reply(200, headers, copy.deepcopy(NOT_FOUND), "state")


def unknown_route(what: str) -> RefusalError:
    return RefusalError("route", f"The recording has no call of {what}.", "Record one.")


def unknown_argument(name: str) -> RefusalError:
    return RefusalError(
        "argument", f"The recording does not show what {name} does here.", f"Record this call with {name}."
    )


def unknown_value(name: str, value: str) -> RefusalError:
    return RefusalError(
        "argument",
        f"The recording does not show what {value[:80]!r} means as {name}.",
        f"Record this call with that value of {name}.",
    )


def unknown_field(type_name: str, key: str | None, field: str) -> RefusalError:
    subject = f"{type_name} {key}" if key else f"some {type_name}"
    return RefusalError(
        "field",
        f"The field {field} of {subject} is not known.",
        f"Record a read that shows it for {subject}. If a write set it, record that write with other values.",
    )


def partial_collection(type_name: str) -> RefusalError:
    return RefusalError(
        "collection",
        f"The recording may not show every {type_name} that this call concerns.",
        f"Record the list of each {type_name} here without filters, through its last page.",
    )
