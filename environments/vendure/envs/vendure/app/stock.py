"""Stock levels, and the movements that orders cause."""

import math


def is_tracked(store, variant):
    if variant["trackInventory"] == "INHERIT":
        return store.get("settings", "global")["trackInventory"]
    return variant["trackInventory"] == "TRUE"


def threshold(store, variant):
    source = store.get("settings", "global") if variant["useGlobalOutOfStockThreshold"] else variant
    return source["outOfStockThreshold"]


def saleable(store, variant):
    if not is_tracked(store, variant):
        return math.inf
    return variant["stockOnHand"] - variant["stockAllocated"] - threshold(store, variant)


def move(store, line, allocated=0, sold=0):
    """Change how much of a line is allocated, and how much has left the shelf."""
    tally = store.get("line_stock", line["id"])
    store.update(tally, allocated=tally["allocated"] + allocated, sold=tally["sold"] + sold)
    variant = store.get("variant", line["variantId"])
    if is_tracked(store, variant):
        held = max(variant["stockAllocated"] + allocated, 0)
        store.update(variant, stockAllocated=held, stockOnHand=variant["stockOnHand"] - sold)
