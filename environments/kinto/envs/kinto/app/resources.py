"""What buckets, collections, groups and records all do alike."""

import string

import re2

from soundstage import Fail

from . import errors, inputs, queries
from .jsonb import stored
from .main import scope_of
from .patches import json_patch, merge_patch
from .schemas import validate_object
from .storage import Shelf, show, stamp_headers

NAME_ALPHABET = string.ascii_letters + string.digits
NO_CACHE = {"Cache-Control": "no-cache, no-store"}


def user_of(call):
    return f"account:{call.caller}"


def lineage(call, store):
    """The rows that the path names, outermost first; None where one does not exist."""
    names = [name for name in ("bucket", "collection", "group", "record") if f"{name}_id" in call.path]
    keys = [call.path[f"{name}_id"] for name in names]
    return [store.get(name, *keys[: index + 1]) for index, name in enumerate(names)]


def public_rights(rows):
    return {name for row in rows if row for name, who in row["permissions"].items() if "system.Everyone" in who}


def authorize(call, store, kind):
    """The signed-in user owns every bucket. One that does not exist is forbidden, rather than not found."""
    rows = lineage(call, store)
    if call.caller is None:
        granted = public_rights(rows)
        if call.method in ("GET", "HEAD") and "read" in granted and "write" not in granted:
            return
        if granted - {"read"}:
            call.refuse("Anonymous writers are not modelled.")
        raise errors.denied(call)
    if rows and rows[0] is None and not (kind == "bucket" and call.method == "PUT"):
        raise errors.denied(call)


def open_shelf(call, store, kind):
    scope = scope_of(kind, call.path)
    if kind == "record" and store.get("collection", *scope.values()) is None:
        raise errors.missing("collection", scope["collection"], errno=111)
    return Shelf(call, store, kind, scope)


def checked_id(key):
    if not isinstance(key, str) or not re2.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9_-]*", key):
        raise errors.invalid("path", None, "Invalid object id")
    return key


def existing_row(call, shelf):
    key = checked_id(call.path[f"{shelf.kind}_id"])
    row = shelf.get(key)
    if row is None:
        raise errors.missing(shelf.kind, key)
    return row


def check_conditions(call, shelf, row=None, whole_list=False):
    """Answer 304 or 412 as If-None-Match and If-Match ask."""
    if_match, if_none_match = inputs.read_conditions(call)
    if if_match is None and if_none_match is None:
        return
    at = row["last_modified"] if row else shelf.timestamp()
    exists = row is not None or whole_list
    if call.method in ("GET", "HEAD") and if_none_match == at:
        raise Fail(304, None, stamp_headers(at))
    if if_none_match == "*":
        failed = row is not None or (whole_list and call.method != "POST")
    else:
        failed = if_match is not None and not (exists and if_match in ("*", at))
    if failed:
        raise errors.modified_meanwhile(stamp_headers(at), row and show(row))


def apply_schemas(shelf, data):
    """Validate by the collection's and the bucket's schemas. A record notes the version of its collection's."""
    if shelf.kind == "bucket":
        return data
    schemas = []
    if shelf.kind == "record":
        collection = shelf.store.get("collection", *shelf.scope.values())
        if "schema" in collection["data"]:
            schemas.append(collection["data"]["schema"])
    bucket = shelf.store.get("bucket", shelf.scope["bucket"])["data"]
    if f"{shelf.kind}:schema" in bucket:
        schemas.append(bucket[f"{shelf.kind}:schema"])
    for schema in schemas:
        validate_object(data, stored(schema))
    return data | {"schema": collection["last_modified"]} if schemas and shelf.kind == "record" else data


def forced_timestamp(data, row):
    """A client may set `last_modified`, but not turn an existing object's back."""
    at = data.get("last_modified")
    return at if isinstance(at, int) and (row is None or at > row["last_modified"]) else None


def write(call, shelf, row, data, permissions):
    """Save an object, and give the answer. Whoever writes keeps the right to write."""
    data = apply_schemas(shelf, data)
    permissions = permissions | {"write": [*(permissions.get("write") or []), user_of(call)]}
    # Kinto's order is that of a Python set. The caller first, then by name, is what was seen most.
    permissions = {
        name: sorted(set(who), key=lambda each: (each != user_of(call), each))
        for name, who in permissions.items()
        if who
    }
    shown = shelf.save(data, permissions, forced_timestamp(data, row))
    return 200 if row else 201, {"permissions": permissions, "data": shown}, stamp_headers(shown["last_modified"])


def check_same_id(data, key):
    if data.get("id", key) != key:
        raise errors.invalid("body", "id", "Object id does not match existing object")


def cache_headers(shelf):
    collection = shelf.store.get("collection", *shelf.scope.values()) if shelf.kind == "record" else None
    seconds = collection["data"].get("cache_expires") if collection and shelf.call.caller is None else None
    return {"Cache-Control": f"max-age={seconds}"} if seconds else NO_CACHE


def begin(call, store, kind):
    if call.method == "POST" or (call.method not in ("GET", "HEAD") and "record_id" in call.path):
        open_shelf(call, store, kind)  # These look for the collection even before they ask who calls.
    authorize(call, store, kind)
    inputs.read_conditions(call)


def public_children(store, kind, path):
    return {row["id"] for row in store.find(kind, scope_of(kind, path)) if public_rights([row]) & {"read", "write"}}


def visible(call, shelf, deleted=False):
    """An anonymous reader of a private list sees just its public members."""
    if call.caller or public_rights(lineage(call, shelf.store)) & {"read", "write"}:
        return shelf.objects(deleted)
    public = public_children(shelf.store, shelf.kind, call.path)
    return [each for each in shelf.objects() if each["id"] in public]


def list_objects(call, store, kind):
    if call.caller or not public_children(store, kind, call.path):
        authorize(call, store, kind)
    inputs.read_conditions(call)
    query = inputs.read_query(call)
    shelf = open_shelf(call, store, kind)
    check_conditions(call, shelf, whole_list=True)
    filters = queries.read_filters(query)
    headers = stamp_headers(shelf.timestamp()) | cache_headers(shelf)
    if call.method == "HEAD":
        total = str(len(queries.select(visible(call, shelf), filters, query | {"_token": None})))
        return 200, {"data": []}, headers | {"Total-Objects": total, "Total-Records": total}
    # A deleted bucket's permissions go with it, so nobody sees its tombstone.
    syncing = kind != "bucket" and any(field == "last_modified" for _, field, _ in filters)
    found, size = queries.select(visible(call, shelf, syncing), filters, query), queries.page_size(query)
    if len(found) > size:
        headers["Next-Page"] = queries.next_page(call, store, shelf.path, query, found[size - 1], size + 1)
    return 200, {"data": [queries.only_fields(each, query.get("_fields")) for each in found[:size]]}, headers


def delete_objects(call, store, kind):
    """Delete one page of what matches. The real order is the query planner's: most often the list's own."""
    begin(call, store, kind)
    query = inputs.read_query(call)
    shelf = open_shelf(call, store, kind)
    check_conditions(call, shelf, whole_list=True)
    found, size = queries.select(shelf.objects(), queries.read_filters(query), query), queries.page_size(query)
    deleted = [shelf.delete(each["id"]) for each in found[:size]]
    headers = stamp_headers(shelf.timestamp())
    if len(found) > size:
        headers["Next-Page"] = queries.next_page(call, store, shelf.path, query, deleted[-1], 0)
    return 200, {"data": deleted}, headers


def create_object(call, store, kind):
    """With the id of an existing object, nothing is written and that object is the answer."""
    begin(call, store, kind)
    body = inputs.read_body(call, kind)
    shelf = open_shelf(call, store, kind)
    data = body.get("data", {})
    row = shelf.get(checked_id(data["id"])) if "id" in data else None
    check_conditions(call, shelf, row, whole_list=True)
    if row:
        return 200, {"permissions": row["permissions"], "data": show(row)}, stamp_headers(row["last_modified"])
    if "id" not in data:
        data = data | {"id": store.uuid() if kind == "record" else store.token(8, NAME_ALPHABET)}
    return write(call, shelf, None, data, body.get("permissions", {}))


def get_object(call, store, kind):
    begin(call, store, kind)
    shelf = open_shelf(call, store, kind)
    row = existing_row(call, shelf)
    check_conditions(call, shelf, row)
    headers = stamp_headers(row["last_modified"]) | cache_headers(shelf)
    if fields := call.query.get("_fields"):
        return 200, {"data": queries.only_fields(show(row), fields.split(","))}, headers
    return 200, {"permissions": row["permissions"] if call.caller else {}, "data": show(row)}, headers


def put_object(call, store, kind):
    """Data or permissions that are left out stay as they were."""
    begin(call, store, kind)
    body = inputs.read_body(call, kind)
    shelf = open_shelf(call, store, kind)
    key = checked_id(call.path[f"{kind}_id"])
    row = shelf.get(key)
    check_conditions(call, shelf, row)
    data = body.get("data", show(row) if row else {})
    check_same_id(data, key)
    return write(call, shelf, row, data | {"id": key}, body.get("permissions") or (row["permissions"] if row else {}))


def patched(call, row, body):
    """The data and permissions after a PATCH in any of its three formats."""
    if inputs.content_type(call) == inputs.JSON_PATCH:
        return json_patch(show(row), dict.fromkeys(inputs.PERMISSIONS[row.type], ()) | row["permissions"], body)
    changes, grants = body.get("data", {}), body.get("permissions", {})
    if inputs.content_type(call) == inputs.MERGE_PATCH:
        return merge_patch(show(row), changes), row["permissions"] | grants
    return show(row) | changes, row["permissions"] | {name: who for name, who in grants.items() if who is not None}


def patch_object(call, store, kind):
    """Even a PATCH that changes nothing gives a new timestamp."""
    begin(call, store, kind)
    is_json_patch = inputs.content_type(call) == inputs.JSON_PATCH
    body = inputs.json_body(call) if is_json_patch else inputs.read_body(call, kind)
    shelf = open_shelf(call, store, kind)
    row = existing_row(call, shelf)
    check_conditions(call, shelf, row)
    if not body and not is_json_patch:
        raise errors.invalid("body", "data", "Provide at least one of data or permissions")
    data, permissions = patched(call, row, body)
    if problems := inputs.data_problems(kind, data, ""):
        raise errors.invalid_all(problems)
    check_same_id(data, row["id"])
    status, answer, headers = write(call, shelf, row, inputs.with_defaults(kind, data) | {"id": row["id"]}, permissions)
    behavior = call.headers.get("Response-Behavior", "full")
    if behavior in ("light", "diff"):  # Only the fields that differ from what was stored, or was sent.
        sent = data if is_json_patch else body.get("data", {})
        before, after = show(row) if behavior == "light" else sent, answer["data"]
        answer = {"data": {name: after.get(name) for name in sent if before.get(name) != after.get(name)}}
    return status, answer, headers


def delete_object(call, store, kind):
    begin(call, store, kind)
    query = inputs.read_query(call)
    shelf = open_shelf(call, store, kind)
    row = existing_row(call, shelf)
    check_conditions(call, shelf, row)
    tombstone = shelf.delete(row["id"], forced_timestamp(query, row))
    return 200, {"data": tombstone}, stamp_headers(tombstone["last_modified"])
