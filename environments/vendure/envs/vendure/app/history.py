"""History entries and notes, of customers and of orders."""

from .lists import paged
from .main import by_id, iso, plain


def record(call, store, owner, kind, data, public=None):
    """Add an entry. By default an order's are public, and a customer's are not."""
    now = iso(call.now)
    entry = {"id": str(store.next("history_id")), "createdAt": now, "updatedAt": now, "type": kind, "data": data}
    entry |= {"isPublic": owner.type == "order" if public is None else public, f"{owner.type}Id": owner["id"]}
    store.create("note" if kind.endswith("_NOTE") else "history", entry)


def history_of(call, store, owner, arguments):
    link = {f"{owner.type}Id": owner["id"]}
    entries = by_id([*store.find("history", link), *store.find("note", link)])
    return paged(call, entries, arguments.get("options"), lambda entry: plain(entry, "HistoryEntry"))
