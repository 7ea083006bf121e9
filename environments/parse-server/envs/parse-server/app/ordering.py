"""The order of rows, ties included, as MongoDB gives it."""

from functools import cmp_to_key

INDEXED = {"in", "matchesRegex", "lessThan", "lessThanOrEqualTo", "greaterThan", "greaterThanOrEqualTo"}


def scan_order(table, rows, where):
    """Rows come in the order of the index that serves the filter, or else oldest first."""
    field = index_used(table, where or {})
    return sorted(rows, key=lambda row: row[field] or "") if field else rows


def index_used(table, where):
    if {"id", "objectId", "labels"} & where.keys():
        return "objectId"
    if table == "user":
        for field in ("username", "email"):
            constraints = where.get(field) or {}
            if INDEXED & constraints.keys() or constraints.get("exists"):
                return field
    for part in where.get("AND") or []:
        if field := index_used(table, part):
            return field
    alternatives = {index_used(table, part) for part in where.get("OR") or []}
    return alternatives.pop() if len(alternatives) == 1 else None


def comparator(order):
    directions = {}
    for each in order:
        field, direction = each.rsplit("_", 1)
        directions["objectId" if field == "id" else field] = 1 if direction == "ASC" else -1
    directions.pop("labels", None)  # A relation is not in the document, so all rows tie.

    def compare(one, other):
        for field, sign in directions.items():
            left, right = ((row.get(field) is not None, row.get(field)) for row in (one, other))
            if left != right:
                return sign if left > right else -sign
        return 0

    return compare


def top_rows(rows, order, limit):
    """MongoDB's top-k sort: libstdc++'s std::sort for fewer than `limit` rows, else its heap. Both shuffle ties."""
    compare = comparator(order)
    rows = [dict(row) for row in rows]

    def less(one, other):
        return compare(one, other) < 0

    if len(rows) < limit:
        partition_runs(rows, 0, len(rows), less)
        return sorted(rows, key=cmp_to_key(compare))
    heap = rows[:limit]
    for parent in range(limit // 2 - 1, -1, -1):
        adjust_heap(heap, parent, limit, heap[parent], less)
    for row in rows[limit:]:
        if less(row, heap[0]):
            pop_heap(heap, limit, less)
            push_heap(heap, limit - 1, 0, row, less)
    for size in range(limit, 1, -1):
        pop_heap(heap, size, less)
    return heap


def partition_runs(rows, first, last, less):
    """The quicksort stage of std::sort, which leaves runs of up to 16 to a stable insertion sort."""
    while last - first > 16:
        pivot = median_of_three(rows, first + 1, (first + last) // 2, last - 1, less)
        rows[first], rows[pivot] = rows[pivot], rows[first]
        low, high = first + 1, last - 1
        while True:
            while less(rows[low], rows[first]):
                low += 1
            while less(rows[first], rows[high]):
                high -= 1
            if low >= high:
                break
            rows[low], rows[high] = rows[high], rows[low]
            low, high = low + 1, high - 1
        partition_runs(rows, low, last, less)
        last = low


def median_of_three(rows, a, b, c, less):
    if less(rows[a], rows[b]):
        return b if less(rows[b], rows[c]) else c if less(rows[a], rows[c]) else a
    return a if less(rows[a], rows[c]) else c if less(rows[b], rows[c]) else b


def push_heap(heap, hole, top, value, less):
    while hole > top and less(heap[(hole - 1) // 2], value):
        heap[hole] = heap[(hole - 1) // 2]
        hole = (hole - 1) // 2
    heap[hole] = value


def adjust_heap(heap, hole, size, value, less):
    top = hole
    while (child := 2 * hole + 1) < size:
        if child + 1 < size and not less(heap[child + 1], heap[child]):
            child += 1
        heap[hole] = heap[child]
        hole = child
    push_heap(heap, hole, top, value, less)


def pop_heap(heap, size, less):
    if size > 1:
        value, heap[size - 1] = heap[size - 1], heap[0]
        adjust_heap(heap, 0, size - 1, value, less)
