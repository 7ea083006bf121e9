"""Objects and connections, as GraphQL shows them."""

from soundstage import Refuse

from .filters import matching
from .main import POINTERS, ParseError
from .ordering import scan_order, top_rows
from .values import cursor, cursor_offset, global_id

MAX_LIMIT = 25  # The server's maxLimit: larger pages are silently cut.


def view(store, table, row):
    if row is None:
        return None
    shown = dict(row) | {"__typename": table.title(), "id": global_id(table, row["objectId"])}
    shown["ACL"] = {"users": None, "roles": None, "public": {"read": True, "write": True}}
    for name in POINTERS.keys() & shown.keys():
        shown[name] = pointer_view(store, POINTERS[name], row[name])
    if table == "user":
        own = {"userId": shown["id"], "read": True, "write": True}
        shown |= {"ACL": {"users": [own], "roles": None, "public": None}, "authData": None, "authDataResponse": None}
    if table == "ticket":
        shown["labels"] = lambda arguments: labels_view(store, row, arguments)
    return shown


def labels_view(store, ticket, arguments):
    try:
        return connection(store, "label", arguments, among=ticket["labels"])
    except ParseError as error:
        raise Refuse(f"An error inside a ticket's labels is not modelled: {error.message}") from None


def pointer_view(store, table, key):
    return lambda arguments: view(store, table, store.get(table, key)) if key else None


def size_argument(arguments, name):
    size = arguments.get(name)
    if size is not None and size < 0:
        raise ParseError(102, f"{name.title()} should be a positive number")
    return size


def cursor_argument(arguments, name):
    if not arguments.get(name):
        return None
    offset = cursor_offset(arguments[name])
    if offset is None:
        raise ParseError(102, f"{name.title()} is not a valid cursor")
    return offset


def window(arguments, count):
    """The offset and size of the page asked for."""
    skip = size_argument(arguments, "skip") or 0
    if (after := cursor_argument(arguments, "after")) is not None:
        skip += after + 1
    limit = size_argument(arguments, "first")
    if (before := cursor_argument(arguments, "before")) is not None:
        room = max(before - skip, 0)
        limit = room if limit is None else min(limit, room)
    if (last := size_argument(arguments, "last")) is not None:
        last = min(last, MAX_LIMIT)
        if limit is None:
            skip, limit = max(skip, count - last) if last else skip, last
        elif last < limit:
            skip, limit = skip + limit - last, last
    return skip, MAX_LIMIT if limit is None else min(limit, MAX_LIMIT)


def connection(store, table, arguments, among=None):
    where, order = arguments.get("where"), arguments.get("order")
    rows = scan_order(table, matching(store, table, where), where)
    if among is not None:
        rows = sorted((row for row in rows if row["objectId"] in among), key=lambda row: row["objectId"])
    count = len(rows)
    skip, limit = window(arguments, count)
    if order and limit:
        rows = top_rows(rows, order, skip + limit)
    page = rows[skip : skip + limit]
    return {
        "count": count,
        "edges": [{"cursor": cursor(skip + at), "node": view(store, table, row)} for at, row in enumerate(page)],
        "pageInfo": {
            "hasNextPage": count > skip + len(page),
            "hasPreviousPage": count > 0 and skip > 0,
            "startCursor": cursor(skip),  # Even an empty page has cursors.
            "endCursor": cursor(skip + max(len(page), 1) - 1),
        },
    }
