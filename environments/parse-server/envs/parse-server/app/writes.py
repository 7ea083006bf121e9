"""Creating and changing objects, and the cloud functions."""

import re2

from soundstage import Refuse

from .main import DATES, FIELDS, POINTERS, ParseError, internal_error, not_found
from .values import ID_ALPHABET, object_id, parse_date, timestamp

REQUIRED = {"customer": ("name", "email"), "label": ("name",), "ticket": ("subject",), "comment": ("body",)}
DEFAULTS = {
    "customer": {"plan": "free"},
    "label": {"colour": "#888888"},
    "ticket": {"status": "open", "priority": 3, "reopenCount": 0, "labels": []},
    "comment": {"internal": False},
}


def existing(store, table, given):
    row = store.get(table, object_id(table, given))
    if row is None:
        raise not_found()
    return row


def create(call, store, table, fields):
    values = parse_fields(call, store, fields, labels=[])
    if table == "user":
        check_new_user(values)
        check_user(store, values, own=None)
    check_required(table, values, creating=True)
    values.pop("password", None)
    given = {name: value for name, value in values.items() if value is not None}
    row = dict.fromkeys(FIELDS[table]) | DEFAULTS.get(table, {}) | given
    now = timestamp(call.now)
    return store.create(table, row, objectId=store.token(10, ID_ALPHABET), createdAt=now, updatedAt=now)


def update(call, store, table, given, fields):
    """The fields are checked before the object is looked for."""
    key = object_id(table, given)
    row = store.get(table, key)
    values = parse_fields(call, store, fields, labels=row.get("labels", []) if row else [])
    if table == "user":
        check_user(store, values, own=key)
    check_required(table, values)
    values.pop("password", None)
    return store.update(existing(store, table, given), values, updatedAt=timestamp(call.now))


def parse_fields(call, store, fields, labels):
    values = {}
    for name, value in (fields or {}).items():
        if name in ("ACL", "authData"):
            raise Refuse(f"Setting {name} is not modelled.")
        if name == "labels":
            value = changed_labels(call, store, labels, value)
        elif name in POINTERS and value is not None:
            value = pointer_target(call, store, name, value)
        elif name in DATES and value is not None:
            value = parse_date(value)
        elif isinstance(value, float) and value.is_integer():
            value = int(value)
        values[name] = value
    return values


def pointer_target(call, store, name, pointer):
    """Nothing checks that the target exists."""
    if len(pointer) != 1:
        raise ParseError(106, f"You need to provide link OR createLink on the pointer mutation of field {name}")
    if pointer.get("createAndLink"):
        return create_nested(call, store, POINTERS[name], pointer["createAndLink"])
    if not pointer.get("link"):
        return None
    return object_id(POINTERS[name], pointer["link"])


def create_nested(call, store, table, fields):
    """There is no transaction: the new object stays if the outer write fails."""
    row = create(call, store, table, fields)
    store.keep()
    return row["objectId"]


def changed_labels(call, store, labels, change):
    if change is None:
        raise internal_error()
    if not change:
        raise ParseError(106, "You need to provide at least one operation on the relation mutation of field labels")
    added = {object_id("label", each) for each in change.get("add") or []}
    added |= {create_nested(call, store, "label", each) for each in change.get("createAndAdd") or []}
    removed = {object_id("label", each) for each in change.get("remove") or []}
    if not added and not removed:
        raise internal_error()
    return sorted((set(labels) | added) - removed)


def check_required(table, values, creating=False):
    """Empty fields are reported first, in alphabetical order; then missing ones, in the class's order."""
    required = REQUIRED.get(table, ())
    empty = [name for name in sorted(required) if name in values and not values[name]]
    missing = [name for name in required if creating and name not in values]
    if faulty := empty + missing:
        raise ParseError(142, f"{faulty[0]} is required")


def check_new_user(values):
    if not values.get("username"):
        raise ParseError(200, "bad or missing username")
    if not values.get("password"):
        raise ParseError(201, "password is required")


def check_user(store, values, own):
    def taken(name):
        others = (row for row in store.find("user") if row["objectId"] != own)
        return any((row[name] or "").lower() == values[name].lower() for row in others)

    if "password" in values and values["password"] is None:
        raise internal_error()
    if "username" in values and values["username"] is None:
        raise ParseError(107, "You cannot use [object Object] as a query parameter.")
    if values.get("username") and taken("username"):
        raise ParseError(202, "Account already exists for this username.")
    # Empty text skips the checks, but not the unique indexes.
    for name, code, words in (("username", 202, "username"), ("email", 203, "email address")):
        if values.get(name) == "" and any(row[name] == "" and row["objectId"] != own for row in store.find("user")):
            if own:
                raise ParseError(137, "A duplicate value for a field with unique values was provided")
            raise ParseError(code, f"Account already exists for this {words}.")
    if values.get("email"):
        if not re2.fullmatch(".+@.+", values["email"]):
            raise ParseError(125, "Email address format is invalid.")
        if taken("email"):
            raise ParseError(203, "Account already exists for this email address.")


def close_changes(call, ticket, params):
    if ticket["status"] == "closed":
        raise ParseError(142, "Ticket is already closed.")
    resolution = params.get("resolution", ticket["resolution"])
    if resolution is not None and not isinstance(resolution, str):
        kind = {bool: "Boolean", list: "Array", dict: "Object"}.get(type(resolution), "Number")
        raise ParseError(111, f"schema mismatch for Ticket.resolution; expected String but got {kind}")
    return {"status": "closed", "closedAt": timestamp(call.now), "resolution": resolution}


def reopen_changes(call, ticket, params):
    """Works on a ticket in any status."""
    return {"status": "open", "closedAt": None, "resolution": None, "reopenCount": (ticket["reopenCount"] or 0) + 1}


def run_function(call, store, name, params):
    if not isinstance(params, dict):
        raise Refuse("Parameters that are not an object are not modelled.")
    params = dict(params.items())  # Unknown parameters are ignored.
    key = params.get("ticketId")
    ticket = store.get("ticket", key) if isinstance(key, str) else None  # A global id is not understood here.
    if ticket is None:
        raise not_found()
    changes = {"closeTicket": close_changes, "reopenTicket": reopen_changes}[name](call, ticket, params)
    store.update(ticket, changes, updatedAt=timestamp(call.now))
    return {"ticketId": key, "status": changes["status"]}
