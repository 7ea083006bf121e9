"""The routes of buckets, collections, groups and records. `resources` has their behaviour."""

from . import resources
from .main import BUCKET, BUCKETS, COLLECTION, COLLECTIONS, GROUP, GROUPS, RECORD, RECORDS, app

FILTERS = (
    "Filter with FIELD=value, where a dot reaches into objects (soil.type=clay), or with a prefix on the field: "
    "min_ and max_ (inclusive), gt_, lt_, not_, in_ and exclude_ (comma-separated), like_ (substring, or * as a "
    "wildcard), has_ (true or false), contains_ and contains_any_ (a value, or a JSON array of them)."
)
PAGES = (
    "`_sort=a,-b` sorts (default: newest first) and `_fields=a,b` picks fields. A page holds at most 25 (`_limit`); "
    "pass the `_token` of the Next-Page header, with the same filters and sort, for the next. `_since` and `_before` "
    "take a last_modified timestamp, and also show what was deleted."
)
IF_MATCH = "If-Match takes the quoted last_modified, and gives 412 if it has changed."


def body(permissions):
    return {
        "data": {"type": "object", "description": "The object's own fields: any JSON."},
        "permissions": {
            "type": "object",
            "description": f"Lists of principals under {permissions}. A principal is account:NAME, "
            "/buckets/B/groups/G, system.Authenticated or system.Everyone. The caller always keeps write.",
        },
    }


PAGING = {
    "_sort": "Fields to sort by, with - for descending.",
    "_fields": "Fields to show.",
    "_limit": "Page size, at most 25.",
    "_token": "From the Next-Page header.",
    "_since": "Only what changed after this timestamp.",
    "_before": "Only what last changed before this timestamp.",
}
BUCKET_BODY = body("read, write, collection:create or group:create")
COLLECTION_BODY = body("read, write or record:create")
GROUP_BODY = RECORD_BODY = body("read or write")


@app.get(BUCKETS, parameters=PAGING, summary=f"List the buckets that you can see. {FILTERS} {PAGES}")
def list_buckets(call, store):
    return resources.list_objects(call, store, "bucket")


@app.post(BUCKETS, ignore=["*"], parameters=BUCKET_BODY)
def create_bucket(call, store):
    """Create a bucket, with a generated id unless `data.id` gives one. If that id exists, nothing changes and the
    existing bucket is returned."""
    return resources.create_object(call, store, "bucket")


@app.delete(BUCKETS, summary=f"Delete the matching buckets (any, with no filter), at most 25 in a call. {FILTERS}")
def delete_buckets(call, store):
    return resources.delete_objects(call, store, "bucket")


@app.get(BUCKET, ignore=["*"])
def get_bucket(call, store):
    """Read a bucket with its permissions. `_fields=a,b` picks fields."""
    return resources.get_object(call, store, "bucket")


@app.put(
    BUCKET,
    ignore=["*"],
    parameters=BUCKET_BODY,
    summary="Create a bucket with this id, or replace its whole `data` or `permissions`. `If-None-Match: *` "
    f"only creates. {IF_MATCH}",
)
def put_bucket(call, store):
    return resources.put_object(call, store, "bucket")


@app.patch(
    BUCKET,
    ignore=["*"],
    parameters=BUCKET_BODY,
    summary="Change a bucket. Each field sent in `data` and each list sent in `permissions` replaces the old"
    f" one whole; the others stay. {IF_MATCH}",
)
def update_bucket(call, store):
    return resources.patch_object(call, store, "bucket")


@app.delete(BUCKET, summary=f"Delete a bucket and all that it holds. {IF_MATCH}")
def delete_bucket(call, store):
    return resources.delete_object(call, store, "bucket")


@app.get(COLLECTIONS, parameters=PAGING, summary=f"List a bucket's collections. {FILTERS} {PAGES}")
def list_collections(call, store):
    return resources.list_objects(call, store, "collection")


@app.post(COLLECTIONS, ignore=["*"], parameters=COLLECTION_BODY)
def create_collection(call, store):
    """Create a collection, with a generated id unless `data.id` gives one. If that id exists, nothing changes and the
    existing collection is returned. `data.schema` is an optional JSON Schema for its records."""
    return resources.create_object(call, store, "collection")


@app.delete(
    COLLECTIONS,
    summary=f"Delete the matching collections (any, with no filter), at most 25 in a call. {FILTERS}",
)
def delete_collections(call, store):
    return resources.delete_objects(call, store, "collection")


@app.get(COLLECTION, ignore=["*"])
def get_collection(call, store):
    """Read a collection with its permissions. `_fields=a,b` picks fields."""
    return resources.get_object(call, store, "collection")


@app.put(
    COLLECTION,
    ignore=["*"],
    parameters=COLLECTION_BODY,
    summary="Create a collection with this id, or replace its whole `data` or `permissions`. `data.schema` "
    f"is an optional JSON Schema for its records. `If-None-Match: *` only creates. {IF_MATCH}",
)
def put_collection(call, store):
    return resources.put_object(call, store, "collection")


@app.patch(
    COLLECTION,
    ignore=["*"],
    parameters=COLLECTION_BODY,
    summary="Change a collection. Each field sent in `data` and each list sent in `permissions` replaces the"
    f" old one whole; the others stay. {IF_MATCH}",
)
def update_collection(call, store):
    return resources.patch_object(call, store, "collection")


@app.delete(COLLECTION, summary=f"Delete a collection and its records. {IF_MATCH}")
def delete_collection(call, store):
    return resources.delete_object(call, store, "collection")


@app.get(GROUPS, parameters=PAGING, summary=f"List a bucket's groups. {FILTERS} {PAGES}")
def list_groups(call, store):
    return resources.list_objects(call, store, "group")


@app.post(GROUPS, ignore=["*"], parameters=GROUP_BODY)
def create_group(call, store):
    """Create a group, with a generated id unless `data.id` gives one. If that id exists, nothing changes and the
    existing group is returned. `data.members` lists principals such as account:ines."""
    return resources.create_object(call, store, "group")


@app.delete(GROUPS, summary=f"Delete the matching groups (any, with no filter), at most 25 in a call. {FILTERS}")
def delete_groups(call, store):
    return resources.delete_objects(call, store, "group")


@app.get(GROUP, ignore=["*"])
def get_group(call, store):
    """Read a group with its permissions. `_fields=a,b` picks fields."""
    return resources.get_object(call, store, "group")


@app.put(
    GROUP,
    ignore=["*"],
    parameters=GROUP_BODY,
    summary="Create a group with this id, or replace its whole `data` or `permissions`. `data.members` lists"
    f" principals such as account:ines. `If-None-Match: *` only creates. {IF_MATCH}",
)
def put_group(call, store):
    return resources.put_object(call, store, "group")


@app.patch(
    GROUP,
    ignore=["*"],
    parameters=GROUP_BODY,
    summary="Change a group. Each field sent in `data` and each list sent in `permissions` replaces the old "
    f"one whole; the others stay. {IF_MATCH}",
)
def update_group(call, store):
    return resources.patch_object(call, store, "group")


@app.delete(GROUP, summary=f"Delete a group. {IF_MATCH}")
def delete_group(call, store):
    return resources.delete_object(call, store, "group")


@app.get(RECORDS, parameters=PAGING, summary=f"List a collection's records. {FILTERS} {PAGES}")
def list_records(call, store):
    return resources.list_objects(call, store, "record")


@app.route(["HEAD"], RECORDS, summary=f"Count the matching records, in the Total-Objects header. {FILTERS}")
def count_records(call, store):
    return resources.list_objects(call, store, "record")


@app.post(RECORDS, ignore=["*"], parameters=RECORD_BODY)
def create_record(call, store):
    """Create a record, with a generated id unless `data.id` gives one. If that id exists, nothing changes and the
    existing record is returned. `data` must fit the collection's schema, if it has one."""
    return resources.create_object(call, store, "record")


@app.delete(RECORDS, summary=f"Delete the matching records (any, with no filter), at most 25 in a call. {FILTERS}")
def delete_records(call, store):
    return resources.delete_objects(call, store, "record")


@app.get(RECORD, ignore=["*"])
def get_record(call, store):
    """Read a record with its permissions. `_fields=a,b` picks fields."""
    return resources.get_object(call, store, "record")


@app.put(
    RECORD,
    ignore=["*"],
    parameters=RECORD_BODY,
    summary="Create a record with this id, or replace its whole `data` or `permissions`. `data` must fit the"
    f" collection's schema, if it has one. `If-None-Match: *` only creates. {IF_MATCH}",
)
def put_record(call, store):
    return resources.put_object(call, store, "record")


@app.patch(
    RECORD,
    ignore=["*"],
    parameters=RECORD_BODY,
    summary="Change a record. Each field sent in `data` and each list sent in `permissions` replaces the old"
    f" one whole; the others stay. {IF_MATCH}",
)
def update_record(call, store):
    return resources.patch_object(call, store, "record")


@app.delete(RECORD, summary=f"Delete a record. {IF_MATCH}")
def delete_record(call, store):
    return resources.delete_object(call, store, "record")


@app.route(["HEAD"], BUCKETS, tool=False)
def count_buckets(call, store):
    return resources.list_objects(call, store, "bucket")


@app.route(["HEAD"], COLLECTIONS, tool=False)
def count_collections(call, store):
    return resources.list_objects(call, store, "collection")


@app.route(["HEAD"], GROUPS, tool=False)
def count_groups(call, store):
    return resources.list_objects(call, store, "group")
