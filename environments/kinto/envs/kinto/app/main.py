"""Kinto, on PostgreSQL: the tables and their starting state.

A row holds its parents' ids, its `id` and `last_modified`, the client's own `data`, and its `permissions`.
"""

from soundstage import UNKNOWN, App

app = App(unordered=["principals", "read", "write"])
app.table("bucket", key="id", label="id")
app.table("collection", key=("bucket", "id"), label="id")
app.table("group", key=("bucket", "id"), label="id")
app.table("record", key=("bucket", "collection", "id"), label="id")
app.table("tombstone", key=("list", "id"), hidden=True)  # What `_since` shows of the deleted.
app.table("clock", key="list", hidden=True)  # Each list's newest timestamp: its ETag.
app.table("account", key="id", hidden=True)  # Only the caller's own can be seen.
app.table("fixed", key="path", hidden=True)  # Answers that no write changes.

BUCKETS = "/v1/buckets"
BUCKET = BUCKETS + "/{bucket_id}"
COLLECTIONS = BUCKET + "/collections"
COLLECTION = COLLECTIONS + "/{collection_id}"
GROUPS = BUCKET + "/groups"
GROUP = GROUPS + "/{group_id}"
RECORDS = COLLECTION + "/records"
RECORD = RECORDS + "/{record_id}"

PARENTS = {"bucket": (), "collection": ("bucket",), "group": ("bucket",), "record": ("bucket", "collection")}
TEMPLATES = {
    "bucket": (BUCKETS, BUCKET),
    "collection": (COLLECTIONS, COLLECTION),
    "group": (GROUPS, GROUP),
    "record": (RECORDS, RECORD),
}
FIXED = ("/v1/", "/v1/__api__", "/v1/__heartbeat__", "/v1/__lbheartbeat__", "/v1/contribute.json")
ACCOUNT = "/v1/accounts/{id}"


def scope_of(kind, path):
    """The ids of an object's parents, from a route's placeholders."""
    return {parent: path[f"{parent}_id"] for parent in PARENTS[kind]}


def list_path(kind, scope):
    return TEMPLATES[kind][0].format(**{f"{parent}_id": value for parent, value in scope.items()})


def row_of(scope, shown, permissions):
    data = {name: value for name, value in shown.items() if name not in ("id", "last_modified")}
    return scope | {
        "id": shown["id"],
        "last_modified": shown["last_modified"],
        "data": data,
        "permissions": permissions,
    }


def load_kind(recorded, store, kind):
    plural, single = TEMPLATES[kind]
    for call in recorded.reads(plural):
        if call.method != "GET" or "_fields" in call.query:
            continue
        scope = scope_of(kind, call.path)
        store.fill("clock", {"list": list_path(kind, scope), "at": int(call.headers["etag"].strip('"'))})
        for shown in call.json["data"]:
            store.fill(kind, row_of(scope, shown, UNKNOWN))
    for call in recorded.reads(single):
        if call.status == 200 and call.method == "GET" and "_fields" not in call.query:
            permissions = {name: sorted(who) for name, who in call.json["permissions"].items()}
            store.put(kind, row_of(scope_of(kind, call.path), call.json["data"], permissions))


@app.start
def start(recorded, store):
    for kind in TEMPLATES:
        load_kind(recorded, store, kind)
    for call in recorded.calls(ACCOUNT, method="GET"):
        if call.status == 200 and "permissions" in (call.json or {}):
            store.fill("account", row_of({}, call.json["data"], call.json["permissions"]))
    for path in FIXED:
        for call in recorded.calls(path, method="GET"):
            if call.status == 200:
                store.fill("fixed", {"path": path, "body": call.json})
