"""A list of objects of one kind under one parent, with its clock and tombstones."""

from email.utils import formatdate

from .jsonb import stored
from .main import list_path, row_of

CHILDREN = {"bucket": ("record", "collection", "group"), "collection": ("record",)}


def show(row):
    return stored(row["data"]) | {"id": row["id"], "last_modified": row["last_modified"]}


def stamp_headers(timestamp):
    return {"Last-Modified": formatdate(timestamp // 1000, usegmt=True), "ETag": f'"{timestamp}"'}


class Shelf:
    def __init__(self, call, store, kind, scope):
        self.call, self.store, self.kind, self.scope = call, store, kind, scope
        self.path = list_path(kind, scope)

    def get(self, key):
        return self.store.get(self.kind, *self.scope.values(), key)

    def objects(self, deleted=False):
        found = [show(row) for row in self.store.find(self.kind, self.scope)]
        for row in self.store.find("tombstone", list=self.path) if deleted else ():
            found.append({"deleted": True, "id": row["id"], "last_modified": row["last_modified"]})
        return found

    def now(self):
        return int(self.call.now.timestamp() * 1000)

    def timestamp(self):
        """The list's ETag. A list that never held anything takes the time at which it is first asked."""
        clock = self.store.get("clock", self.path) or self.store.put("clock", {"list": self.path, "at": self.now()})
        return clock["at"]

    def tick(self, forced=None):
        """A timestamp for a write: the client's own, or one that is newer than any before."""
        clock = self.store.get("clock", self.path)
        newest = clock["at"] if clock else 0
        last = self.store.get("clock", "*")
        at = forced
        if forced is None or forced == newest:
            at = max(self.now(), newest + 1, last["at"] + 1 if last else 0)
            self.store.put("clock", {"list": "*", "at": at})
        self.store.put("clock", {"list": self.path, "at": max(at, newest)})
        return at

    def save(self, data, permissions, forced=None):
        shown = data | {"last_modified": self.tick(forced)}
        if tombstone := self.store.get("tombstone", self.path, data["id"]):
            self.store.delete(tombstone)
        self.store.put(self.kind, row_of(self.scope, shown, permissions))
        return shown

    def delete(self, key, forced=None):
        """Leave a tombstone. What the object held goes without any."""
        self.store.delete(self.get(key))
        for child in CHILDREN.get(self.kind, ()):
            for row in self.store.find(child, self.scope | {self.kind: key}):
                self.store.delete(row)
        for table in ("tombstone", "clock") if self.kind in CHILDREN else ():
            for row in self.store.find(table):
                if row["list"].startswith(f"{self.path}/{key}/"):
                    self.store.delete(row)
        at = self.tick(forced)
        self.store.put("tombstone", {"list": self.path, "id": key, "last_modified": at})
        return {"id": key, "last_modified": at, "deleted": True}
