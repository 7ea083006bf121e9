"""Lists and single records, with filters, sorts, expansion and field lists."""

import math

from soundstage import Refuse

from . import filters
from .main import app, failure, find_collection, require_token

RECORDS = "/api/collections/{collection}/records"


def collection_of(call, store):
    collection = find_collection(store, call.path["collection"])
    if collection is None:
        raise failure(404, "Missing collection context.")
    if call.caller is None and collection["listRule"] is not None:
        call.refuse("Access rules are not written.")
    if call.caller is None:
        raise failure(403, "Only superusers can perform this action.")
    return collection


def record_of(call, store, collection):
    record = store.get(collection["name"], call.path["id"])
    if record is None:
        raise failure(404, "The requested resource wasn't found.")
    return record


def field_of(collection, name):
    return next((each for each in collection["fields"] if each["name"] == name), None)


def getter(store, collection, path):
    """Reads a field, or one of a linked record, such as `grower.country`."""
    name, _, rest = path.partition(".")
    field = field_of(collection, name)
    if field is None or (rest and field["type"] != "relation"):
        raise failure(400)
    if not rest:
        return lambda record: record[name]
    further = getter(store, store.get("collection", field["collectionId"]), rest)
    return lambda record: further(store.follow(record, name))


def expanded(store, record, paths):
    collection, linked = store.get("collection", record["collectionId"]), {}
    for name in dict.fromkeys(path.partition(".")[0] for path in paths):
        if "_via_" in name:
            raise Refuse("Back-relations are not written.")
        if (field_of(collection, name) or {}).get("type") == "relation":
            further = [path.partition(".")[2] for path in paths if path.startswith(f"{name}.")]
            linked[name] = expanded(store, store.follow(record, name), further)
    return record | ({"expand": linked} if linked else {})


def names_in(call, argument):
    return [each.strip() for each in call.query.get(argument, "").split(",") if each.strip()]


def shown(call, store, records):
    paths, fields = names_in(call, "expand"), names_in(call, "fields") or ["*"]
    if any("." in each or ":" in each for each in fields):
        call.refuse("Nested fields and excerpts are not written.")
    whole = [expanded(store, record, paths) for record in records]
    return [{name: value for name, value in each.items() if name in fields or "*" in fields} for each in whole]


def page_of(call, items):
    try:
        page, size = (int(call.query.get(name) or 0) for name in ("page", "perPage"))
    except ValueError:
        raise failure(400) from None
    if call.query.get("skipTotal", "") not in ("", "0", "1", "false", "true"):
        raise failure(400)
    page, size = max(page, 1), min(size, 1000) if size > 0 else 30
    totals = (-1, -1) if call.query.get("skipTotal") in ("1", "true") else (len(items), math.ceil(len(items) / size))
    envelope = {"page": page, "perPage": size, "totalItems": totals[0], "totalPages": totals[1]}
    return envelope | {"items": items[(page - 1) * size : page * size]}


@app.get("/api/collections")
def list_collections(call, store):
    """List the collections, with their fields."""
    require_token(call)
    return page_of(call, store.find("collection"))


@app.get("/api/collections/{collection}")
def read_collection(call, store):
    """Read one collection's definition, by its name or id."""
    require_token(call)
    if collection := find_collection(store, call.path["collection"]):
        return collection
    raise failure(404, "The requested resource wasn't found.")


@app.get(RECORDS)
def list_records(call, store):
    """List a collection's records, 30 a page. `filter` is like `price < 5 && grower.name ~ "farm"`, `sort` like
    `-price,name`, and `expand` names the relations to embed."""
    collection = collection_of(call, store)
    test = filters.parse(call.query.get("filter", ""), lambda path: getter(store, collection, path))
    records = [each for each in store.find(collection["name"]) if test(each)]
    places = {each["id"]: place for place, each in enumerate(records)}
    for term in reversed(names_in(call, "sort")):
        name = term.lstrip("+-")
        if name == "@random":
            call.refuse("A random order cannot be repeated.")
        key = (lambda each: places[each["id"]]) if name == "@rowid" else getter(store, collection, name)
        records.sort(key=key, reverse=term.startswith("-"))
    page = page_of(call, records)
    return page | {"items": shown(call, store, page["items"])}


@app.get(RECORDS + "/{id}")
def read_record(call, store):
    """Read one record. `expand` names the relations to embed."""
    return shown(call, store, [record_of(call, store, collection_of(call, store))])[0]
