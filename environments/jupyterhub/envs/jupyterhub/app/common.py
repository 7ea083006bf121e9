"""Errors, request bodies, look-ups and pages."""

import functools
import hashlib
import json
from datetime import datetime
from urllib.parse import parse_qs, urlencode, urlsplit

from soundstage import Fail

DEFAULT_LIMIT = 20
MAX_LIMIT = 200
PAGE_PARAMETERS = {
    "offset": "Rows to skip.",
    "limit": "Rows per page: 200 at most, which is also the default.",
}


def error(status, message=None):
    return Fail(status, {"status": status, "message": message})


def crash():
    """The hub's answer where its handler raises an exception."""
    return error(500, "Internal Server Error")


def tagged(handler):
    """Give a read Tornado's ETag, the SHA-1 of its body. The hub's key order, and so its tags, vary."""

    @functools.wraps(handler)
    def answer(call, store):
        body = handler(call, store)
        return 200, body, {"ETag": f'"{hashlib.sha1(json.dumps(body).encode()).hexdigest()}"'}

    return answer


def json_body(call):
    if not call.body:
        return None
    try:
        return call.json
    except ValueError:
        raise error(400, "Invalid JSON in body of request") from None


def plain(value):
    """A body's value as built-in types, whose names and reprs the hub's messages quote."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, list) else value


def body_of(call):
    return plain(json_body(call))


def check_model(model, types, kind):
    if not isinstance(model, dict):
        raise error(400, f"Invalid JSON data: {model!r}")
    if not set(model) <= set(types):
        raise error(400, f"Invalid JSON keys: {model!r}")
    for key, value in model.items():
        if not isinstance(value, types[key]):
            raise error(400, f"{kind}.{key} must be {types[key]}, not: {type(value)!r}")


def timestamp(moment):
    return moment.replace(tzinfo=None).isoformat() + "Z"


def moment_of(text):
    return datetime.fromisoformat(text)


def named(store, table, name, **equal):
    return store.find(table, name=name, **equal).where(lambda row: row["name"] == name).first()


def user_of(call, store, message=None, status=404):
    """The user in the path. Unlike names in bodies, it is not lower-cased."""
    name = call.path["user_name"]
    user = named(store, "user", name)
    if user is None:
        raise error(status, message and message.format(name))
    return user


def setting(store, name):
    return store.get("setting", name)["value"]


def join(store, group, user):
    store.put("membership", {"group": group["id"], "user": user["id"], "position": store.next("joined")})


def group_names(store, user):
    """A user's groups: by id as of when the hub last loaded them, and then in the order of joining."""
    ids = [each["group"] for each in store.find("membership", user=user["id"]).sort_by("position")]
    if order := store.get("group_order", user["id"]):
        ids = order["ids"] + [each for each in ids if each not in order["ids"]]
    return [store.get("group", each)["name"] for each in ids]


def reload_groups(store, user_id):
    ids = sorted(each["group"] for each in store.find("membership", user=user_id))
    store.put("group_order", {"user": user_id, "ids": ids})


def argument(call, name, default=None):
    """A query argument; Tornado strips them."""
    return call.query[name].strip() if name in call.query else default


def wants_pages(call):
    return "application/jupyterhub-pagination+json" in call.headers.get("accept", "")


def page_bounds(call):
    try:
        offset = abs(int(argument(call, "offset", 0)))
        limit = abs(int(argument(call, "limit", DEFAULT_LIMIT if wants_pages(call) else MAX_LIMIT)))
    except ValueError:
        raise error(400, "Invalid argument type, offset and limit must be integers") from None
    return offset, min(max(limit, 1), MAX_LIMIT)


def next_page(call, offset, limit):
    query = parse_qs(call.query_string, keep_blank_values=True) | {"offset": [offset], "limit": [limit]}
    url = f"{call.origin}{urlsplit(call.url).path}?{urlencode(query, doseq=True)}"
    return {"offset": offset, "limit": limit, "url": url}


def paginate(call, rows, view):
    """One page: a bare list, unless the Accept header asks for the envelope."""
    call.ignore("*")
    offset, limit = page_bounds(call)
    if offset >= 2**63:
        raise crash()
    items = [view(row) for row in rows[offset : offset + limit]]
    if not wants_pages(call):
        return items
    following = next_page(call, offset + limit, limit) if offset + limit < len(rows) else None
    return {"items": items, "_pagination": {"offset": offset, "limit": limit, "total": len(rows), "next": following}}
