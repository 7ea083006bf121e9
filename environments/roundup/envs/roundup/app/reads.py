"""Reading collections, items and single properties."""

from datetime import timedelta

from soundstage import Refuse

from .main import (
    KEYS,
    LABELS,
    PROTECTED,
    SCHEMA,
    error,
    etag_of,
    id_by_key,
    is_id,
    item_of,
    linked_class,
    live_items,
    type_of,
    url_of,
)
from .search import filtered, ordered_from, path_type, path_value, sort_terms
from .values import stamp


def query_pairs(call):
    """The query's arguments. Blank ones count as not sent."""
    return [(name, value) for name, value in call.query.pairs() if value]


def number(query, name, default, named=True):
    try:
        return int(query.get(name, default))
    except ValueError as problem:
        raise error(400, f"When using {name}: {problem}" if named else str(problem)) from None


def chosen_fields(cls, pairs):
    fields = []
    for name, text in pairs:
        if name in ("@fields", "@attrs"):
            fields += text.split("," if "," in text else ":")
    for path in fields:
        if path_type(cls, path) is None:
            raise error(400, repr(f"Unknown property: {path}"))
    return fields


def show_link(call, store, cls, id, verbose):
    link = {"id": id, "link": url_of(call, cls, id)}
    if verbose > 1:
        link[LABELS[cls]] = store.get(cls, id)[LABELS[cls]]
    return link


def show(call, store, item, fields, verbose):
    shown = {}
    for path in sorted(set(fields)):
        value, target = path_value(store, item, path), linked_class(path_type(item.type, path))
        if target and verbose and isinstance(value, list):
            value = [show_link(call, store, target, id, verbose) for id in value]
        elif target and verbose and value:
            value = show_link(call, store, target, value, verbose)
        elif path == "content" and verbose < 3:
            value = {"link": f"{call.origin}/tracker/{item.type}{item['id']}/"}
        shown[path] = value
    return shown


def page_links(call, cls, pairs, index, more):
    """The links repeat the query without escaping it."""
    rest = "&".join(f"{name}={value}" for name, value in pairs if name != "@page_index")
    pages = ({"next": index + 1} if more else {}) | ({"prev": index - 1} if index > 1 else {}) | {"self": index}
    return {rel: [{"rel": rel, "uri": f"{url_of(call, cls)}?@page_index={n}&{rest}"}] for rel, n in pages.items()}


def list_items(call, store, cls):
    pairs = query_pairs(call)
    query = dict(pairs)
    size, index = number(query, "@page_size", 0), number(query, "@page_index", 1)
    verbose = number(query, "@verbose", 1)
    fields = chosen_fields(cls, pairs) + ([LABELS[cls]] if verbose > 1 else [])
    terms = [
        term for key in ("@group", "@sort") for name, text in pairs if name == key for term in sort_terms(cls, text)
    ]
    filters = {}
    for name, text in pairs:
        if not name.startswith("@"):
            filters.setdefault(name, []).append(text)
    items = filtered(store, cls, live_items(store, cls), filters)
    total, links, offset = len(items), {}, max(index - 1, 0) * max(size, 0)
    items = ordered_from(store, cls, items, terms, offset)
    if size > 0:
        links = {"@links": page_links(call, cls, pairs, index, offset + size < total)}
        items, total = items[:size], max(total, offset)  # Past the end, the total is the offset.
    rows = [
        {"id": item["id"], "link": url_of(call, cls, item["id"])} | show(call, store, item, fields, verbose)
        for item in items
    ]
    body = {"data": {"collection": rows, **links, "@total_size": total}}
    return 200, body, {"Allow": "OPTIONS, GET, POST", "X-Count-Total": str(total)}


def tagged(store, item, data):
    etag = etag_of(store, item)
    return 200, {"data": data | {"@etag": etag}}, {"ETag": etag[:-1] + '-gzip"'}


def get_item(call, store, cls):
    """Only this read takes a key, as `kiosk` or `name=kiosk`, in place of an id."""
    asked = id = call.path["id"]
    if not is_id(asked):
        if cls not in KEYS:
            raise error(404, f"Item '{asked}' not found")
        id = id_by_key(store, cls, asked.removeprefix(KEYS[cls] + "="))
    item = item_of(store, cls, id)
    pairs = query_pairs(call)
    query = dict(pairs)
    verbose = number(query, "@verbose", 1, named=False)
    protected = query.get("@protected", "").lower() == "true"
    fields = chosen_fields(cls, pairs)
    if fields and verbose > 1:
        fields.append(LABELS[cls])
    attributes = show(call, store, item, fields or [*SCHEMA[cls], *(PROTECTED if protected else [])], verbose)
    return tagged(store, item, {"id": id, "type": cls, "link": url_of(call, cls, asked), "attributes": attributes})


def get_property(call, store, cls, name):
    query_pairs(call)  # The query has no effect here.
    id = call.path["id"]
    item = item_of(store, cls, id)
    kind = type_of(cls, name)
    if kind is None:
        raise error(400, f"Invalid attribute {name}")
    value = item[name]
    if kind == "password" and value:
        raise Refuse("Password hashes are not kept.")
    python_type = "roundup.date.Date" if kind == "date" and value else type(value).__name__
    link = url_of(call, cls, id, name)
    return tagged(store, item, {"id": id, "type": f"<class '{python_type}'>", "link": link, "data": value})


def weekly_summary(call, store):
    since = stamp(call.now - timedelta(weeks=1))
    created, by_status, discussed = [], {}, []
    for issue in live_items(store, "issue"):
        if issue["activity"] < since:
            continue
        row = {"id": issue["id"], "link": url_of(call, "issue", issue["id"]), "title": issue["title"]}
        if issue["creation"] >= since:
            created.append(row)
        if issue["status"] is None:
            raise Refuse("The summary of an issue without a status was never seen.")
        by_status.setdefault(store.follow(issue, "status")["name"], []).append(row)
        discussed.append([len(store.find("discussion", issue=issue["id"])), row])
    return {"data": {"created": created, "summary": by_status, "most_discussed": discussed[:10]}}
