"""An episode's store as JSON: whole (a state), as changes that can be restored (a snapshot), and as a diff."""

from __future__ import annotations

import contextlib
import dataclasses
import json
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from soundstage._captures.pointers import child
from soundstage._json import copied, decimal_of, strict_json
from soundstage._limits import exceeded, limit
from soundstage._store.rows import Rows, Store
from soundstage._store.tables import ABSENT_FIELDS, UNKNOWN_FIELDS, Table, written_key
from soundstage._values import ABSENT, PARTIAL, UNKNOWN, Row, listed, same
from soundstage.errors import SoundstageError

STATE_VERSION = SNAPSHOT_VERSION = 1


class Owner(Protocol):
    """The environment that a store belongs to."""

    @property
    def tables(self) -> Mapping[str, Table]: ...

    @property
    def start(self) -> Rows: ...

    @property
    def model_id(self) -> str: ...

    def varied(self, seed: int) -> Rows: ...


def state_of(store: Store, owner: Owner) -> dict[str, Any]:
    entities = {
        name: {key: table.to_file(row) for key, row in store.items(name)} for name, table in owner.tables.items()
    }
    head = {"format": "soundstage-state", "version": STATE_VERSION, "model": owner.model_id}
    return _copied({**head, "counters": store.counters, "entities": entities})


def snapshot_of(store: Store, owner: Owner, own: dict[str, Any]) -> dict[str, Any]:
    changes = {
        table.name: {key: row and table.to_file(row) for key, row in rows.items()}
        for table, rows in _changed(store, owner.tables)
    }
    head = {"format": "soundstage-snapshot", "version": SNAPSHOT_VERSION, "model": owner.model_id}
    return _copied({**head, **own, "counters": store.counters, "changes": changes})


def diff_of(store: Store, tables: Mapping[str, Table]) -> dict[str, list[dict[str, Any]]]:
    diff: dict[str, list[dict[str, Any]]] = {"created": [], "changed": [], "deleted": []}
    for table, rows in _changed(store, tables):
        for key, row in () if table.is_hidden else rows.items():
            old, head = store.start.row(table.name, key), {"type": table.name, "key": key}
            if old is None and row is not None:
                diff["created"].append({**head, "fields": _known(row)})
            elif old is not None and row is None:
                diff["deleted"].append({**head, "fields": _known(old)})
            elif old is not None and row is not None and (fields := _differences(table, old, row)):
                diff["changed"].append({**head, "fields": fields})
    return _copied(diff)


class _UnfitError(Exception):
    """Its arguments are a JSON pointer, and what is wrong there."""


@contextlib.contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        yield
    except _UnfitError as error:
        pointer, fault = error.args
        raise SoundstageError(
            f"The {kind} does not fit the model: {pointer or 'it'} {fault}.",
            f"Start from a {kind} that an episode gave out, and change only values.",
            details={"pointer": pointer},
        ) from None


@_reading("state")
def store_from_state(start: Rows, state: Mapping[str, Any], owner: Owner) -> Store:
    state = _opened(state, "state", STATE_VERSION, owner.model_id)
    tables = _tables(owner.tables, start, state, "entities", may_delete=False)
    store = start.overlay()
    for type_name in owner.tables:
        rows, old = tables.get(type_name, {}), dict(start.items(type_name))
        changes: dict[str, Any] = {key: row for key, row in rows.items() if row != old.get(key)}
        changes |= dict.fromkeys(key for key in old if key not in rows)
        if changes:
            store.changed[type_name] = changes
    store.counters = _counters(state)
    _pass_used_keys(store, owner.tables)
    return store


@_reading("snapshot")
def store_from_snapshot(owner: Owner, snapshot: Mapping[str, Any]) -> tuple[Store, dict[str, Any]]:
    snapshot = _opened(snapshot, "snapshot", SNAPSHOT_VERSION, owner.model_id)
    for name in ("seed", "refusals"):
        if type(snapshot.get(name)) is not int:
            raise _UnfitError(f"/{name}", "must be a whole number")
    start = owner.varied(snapshot["seed"]) if snapshot.get("varied") is True else owner.start
    changes, store = _tables(owner.tables, start, snapshot, "changes", may_delete=True), start.overlay()
    store.changed, store.counters = changes, _counters(snapshot)
    return store, snapshot


def _changed(store: Store, tables: Mapping[str, Table]) -> list[tuple[Table, dict[str, Row | None]]]:
    """In the environment's order, since a call that was rolled back leaves an empty table in the store's."""
    return [(table, store.changed[name]) for name, table in tables.items() if store.changed.get(name)]


def _opened(document: Any, kind: str, version: int, model_id: str) -> dict[str, Any]:
    if not isinstance(document, Mapping) or document.get("format") != f"soundstage-{kind}":
        raise _UnfitError("/format", f'must be "soundstage-{kind}"')
    if type(document.get("version")) is not int:
        raise _UnfitError("/version", "must be a whole number")
    if document["version"] > version:
        message = f"The {kind} has format {document['version']}, and this Soundstage reads up to {version}."
        raise SoundstageError(message, "Upgrade Soundstage.", "unsupported_target", {"pointer": "/version"})
    if document.get("model") != model_id:
        message = f"The {kind} belongs to another model, and not to {model_id}."
        raise SoundstageError(message, "Load it into the environment that it came from.", details={"pointer": "/model"})
    try:
        spelled = strict_json(dict(document))
    except (TypeError, ValueError, RecursionError) as error:
        raise _UnfitError("", f"is not JSON ({error})") from error
    if len(spelled) > limit("state_bytes"):
        raise exceeded("state_bytes", f"The {kind}")
    return dict(json.loads(spelled, parse_float=decimal_of))


def _tables(
    known: Mapping[str, Table], start: Rows, document: dict[str, Any], member: str, *, may_delete: bool
) -> dict[str, dict[str, Any]]:
    tables: dict[str, dict[str, Any]] = {}
    for type_name, rows in _object(document.get(member), f"/{member}").items():
        at = child(f"/{member}", type_name)
        if type_name not in known:
            raise _UnfitError(at, f"is not one of the model's types ({', '.join(list(known)[:20])})")
        table = _with_start_fields(known[type_name], start)
        tables[type_name] = {
            key: None
            if row is None and may_delete
            else _row(table, key, row, start.row(type_name, key), child(at, key))
            for key, row in _object(rows, at).items()
        }
    return tables


def _with_start_fields(table: Table, start: Rows) -> Table:
    """A model may hold fields that it does not declare."""
    if table.fields is None:
        return table
    held = {field for _, row in start.items(table.name) for field in row}
    return dataclasses.replace(table, fields={*table.fields, *table.key, *held})


def _row(table: Table, key: str, stored: Any, first: Row | None, at: str) -> Row:
    """`first` is the row as it starts. Whatever is odd about that is no fault of the document."""
    marks = UNKNOWN_FIELDS if table.is_written else ABSENT_FIELDS
    marked = _object(stored, at).get(marks, [])
    if not isinstance(marked, list) or not all(isinstance(each, str) for each in marked):
        raise _UnfitError(f"{at}/{marks}", "must be a list of field names")
    row = table.from_file(stored)
    is_old, first = first is not None, first or {}
    for field, value in () if table.is_written else row.items():
        if field in first and value == first[field]:
            continue
        if field == "$rest":
            _object(value, f"{at}/$rest")
        elif table.fields is not None and field not in table.fields:
            raise _UnfitError(child(at, field), "is not a field of its type")
        elif field in table.links and any(isinstance(each, list) for each in listed(value)):
            raise _UnfitError(child(at, field), f"must hold the key of a {table.links[field]}")
    for field in table.key:
        # Of any type, since an application that lets clients choose keys may have let a call store it.
        if field not in row and (table.is_written or not is_old or field in first):
            raise _UnfitError(child(at, field), "is the key, and is missing")
    if table.is_written and (own := written_key([row[field] for field in table.key])) != key:
        raise _UnfitError(at, f"has the key {own[:80]!r} in its fields, and must be listed under that")
    return row


def _counters(document: dict[str, Any]) -> dict[str, int]:
    counters = _object(document.get("counters", {}), "/counters")
    for name, value in counters.items():
        if type(value) is not int or not 0 <= value < (10**9 if name == "clock" else 10**30):
            raise _UnfitError(child("/counters", name), "must be a whole number, and not a huge one")
    return counters


def _pass_used_keys(store: Store, tables: Mapping[str, Table]) -> None:
    """Someone who adds entities to a state by hand should not have to move the serial numbers too."""
    for name, rows in store.changed.items():
        numbers = [int(key) for key, row in rows.items() if row and key.isdecimal() and len(key) < 30]
        if numbers and (serial := tables[name].serial) and max(numbers) >= (store.counter(serial[0]) or serial[1]):
            store.counters[serial[0]] = max(numbers) + 1


def _differences(table: Table, old: Row, new: Row) -> dict[str, Any]:
    """A side is left out where the field is absent, and "unknown" names the side on which it is not known."""
    fields = {}
    for name in (name for name in {**old, **new} if name is not PARTIAL):
        sides = {"before": old.get(name, table.missing(old)), "after": new.get(name, table.missing(new))}
        if not same(*sides.values()):
            unknown = [side for side, value in sides.items() if value is UNKNOWN]
            fields[name] = _known(sides) | ({"unknown": unknown[0]} if unknown else {})
    return fields


def _known(row: Row) -> Row:
    return {
        name: value
        for name, value in row.items()
        if value is not ABSENT and value is not UNKNOWN and name is not PARTIAL
    }


def _copied(value: dict[str, Any]) -> dict[str, Any]:
    return dict(copied(value))


def _object(value: Any, pointer: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _UnfitError(pointer, "must be an object")
    return value
