"""List options: filtering, sorting and paging, as Vendure does them on Postgres."""

import itertools
import operator

import re2

from .main import bad_input, date_of, decode_id

OPTIONS = (
    "{skip, take (at most 1000), sort: {FIELD: ASC|DESC}, filter: {FIELD: {OPERATOR: value}}, filterOperator: AND|OR}. "
    "Text: eq, notEq, contains, notContains, in, notIn, regex, isNull. Ids: eq, notEq, in, notIn. Numbers: eq, lt, "
    "lte, gt, gte, between {start, end}. Dates: eq, before, after, between. Booleans: eq."
)
LIST = {"options": OPTIONS}
MOST = 1000
# Sort keys rank in the order that the schema declares them, whatever order the caller wrote them in.
SORT_ORDER = [
    "customerLastName",
    "transactionId",
    "aggregateOrderId",
    "outOfStockThreshold",
    "id",
    "productId",
    "createdAt",
    "updatedAt",
    "orderPlacedAt",
    "startsAt",
    "endsAt",
    "couponCode",
    "perCustomerUsageLimit",
    "usageLimit",
    "sku",
    "name",
    "slug",
    "code",
    "description",
    "state",
    "price",
    "priceWithTax",
    "title",
    "firstName",
    "lastName",
    "phoneNumber",
    "emailAddress",
    "totalQuantity",
    "subTotal",
    "subTotalWithTax",
    "shipping",
    "shippingWithTax",
    "total",
    "totalWithTax",
]
TESTS = {
    "eq": operator.eq,
    "notEq": operator.ne,
    "lt": operator.lt,
    "lte": operator.le,
    "gt": operator.gt,
    "gte": operator.ge,
    "before": operator.lt,
    "after": operator.gt,
    "in": lambda value, operand: value in operand,
    "notIn": lambda value, operand: value not in operand,
    "between": lambda value, operand: operand["start"] <= value <= operand["end"],
    "contains": lambda value, operand: like(value, operand),
    "notContains": lambda value, operand: not like(value, operand),
    "regex": lambda value, operand: bool(re2.search("(?i)" + operand, value)),
}


def like(value, text):
    """ILIKE '%text%', in which % and _ stay wildcards."""
    pattern = "".join({"%": ".*", "_": "."}.get(letter) or re2.escape(letter) for letter in text)
    return bool(re2.search("(?is)" + pattern, value))


def is_id(field):
    return field == "id" or (field.endswith("Id") and field != "transactionId")


def read_operand(call, field, operand):
    if isinstance(operand, list):
        return [read_operand(call, field, each) for each in operand]
    if isinstance(operand, dict):
        return {name: read_operand(call, field, each) for name, each in operand.items()}
    if operand is None:
        return None
    if is_id(field):
        return decode_id(operand)
    if isinstance(operand, float) and not operand.is_integer():
        call.error(f'invalid input syntax for type integer: "{operand}"')
    return date_of(call, operand) if field.endswith("At") else operand


def condition(call, field, name, operand, column):
    """One operator's test of a row. A column that is a list is a join: any of its values may match."""
    if name != "isNull":
        operand = read_operand(call, field, operand)

    def holds(value):
        if name == "isNull":
            return (value is None) == bool(operand)
        if name == "notIn" and operand == []:
            return True
        return value is not None and operand is not None and TESTS[name](value, operand)

    def test(row):
        value = column(row, field)
        return any(map(holds, value or [None])) if isinstance(value, list) else holds(value)

    return test


def group(tests, combine):
    return lambda row: not tests or combine(test(row) for test in tests)


def conditions(call, filters, column, invalid):
    tests = []
    for field, operators in (filters or {}).items():
        if field in ("_and", "_or"):
            inner = [test for each in operators or [] for test in conditions(call, each, column, invalid)]
            tests += [group(inner, all if field == "_and" else any)] if inner else []
        elif operators and field in invalid:
            bad_input(call, "error.invalid-filter-field")
        else:
            tests += [condition(call, field, name, operand, column) for name, operand in (operators or {}).items()]
    return tests


def comparison(sort, column):
    """Text sorts by code point, and nulls count as largest."""

    def key(row, field):
        value = column(row, field)
        if isinstance(value, list):
            value = min(value, default=None)
        return (1, 0) if value is None else (0, int(value) if is_id(field) else value)

    def compare(left, right):
        for field, direction in sort.items():
            one, other = key(left, field), key(right, field)
            if one != other:
                return -1 if (one < other) == (direction == "ASC") else 1
        return 0

    return compare


def insertion_sort(rows, compare):
    for end in range(1, len(rows)):
        while end and compare(rows[end - 1], rows[end]) > 0:
            rows[end - 1], rows[end] = rows[end], rows[end - 1]
            end -= 1
    return rows


def pivot_of(rows, compare):
    def median(a, b, c):
        if compare(rows[a], rows[b]) < 0:
            return b if compare(rows[b], rows[c]) < 0 else c if compare(rows[a], rows[c]) < 0 else a
        return b if compare(rows[b], rows[c]) > 0 else a if compare(rows[a], rows[c]) < 0 else c

    return len(rows) // 2 if len(rows) == 7 else median(0, len(rows) // 2, len(rows) - 1)


def postgres_sort(rows, compare):
    """Postgres's unstable quicksort, which decides the order of ties."""
    rows, size = list(rows), len(rows)
    if size < 7 or all(compare(one, other) <= 0 for one, other in itertools.pairwise(rows)):
        return insertion_sort(rows, compare)

    def swap(one, other, count=1):
        for step in range(count):
            rows[one + step], rows[other + step] = rows[other + step], rows[one + step]

    swap(0, pivot_of(rows, compare))
    a, b, c, d = 1, 1, size - 1, size - 1
    while True:
        while b <= c and (result := compare(rows[b], rows[0])) <= 0:
            if result == 0:
                swap(a, b)
                a += 1
            b += 1
        while b <= c and (result := compare(rows[c], rows[0])) >= 0:
            if result == 0:
                swap(c, d)
                d -= 1
            c -= 1
        if b > c:
            break
        swap(b, c)
        b, c = b + 1, c - 1
    count = min(a, b - a)
    swap(0, b - count, count)
    count = min(d - c, size - d - 1)
    swap(b, size - count, count)
    low, high = b - a, size - (d - c)
    return postgres_sort(rows[:low], compare) + rows[low:high] + postgres_sort(rows[high:], compare)


def in_heap_order(store, rows):
    return sorted(rows, key=lambda row: store.get("heap", row.type, row["id"])["position"])


def paged(call, rows, options, view, columns=None, invalid=()):
    """A page of `rows`, which come in the order that the database scans them. `columns` computes extra fields."""
    options = options or {}
    take, skip = options.get("take") or 0, max(options.get("skip") or 0, 0)
    if take > MOST:
        bad_input(call, f"Cannot take more than {MOST} results from a list query")
    known = {}

    def column(row, field):
        if (row["id"], field) not in known:
            known[row["id"], field] = columns[field](row) if field in (columns or {}) else row[field]
        return known[row["id"], field]

    combine = any if options.get("filterOperator") == "OR" else all
    rows = list(filter(group(conditions(call, options.get("filter"), column, invalid), combine), rows))
    given = dict((options.get("sort") or {}).items())
    sort = {field: given[field] for field in [*SORT_ORDER, *given] if given.get(field)}
    # One query chooses the page, with ties by id; a second fetches it, without that tie-break.
    ranked = postgres_sort(rows, comparison(sort | {"id": sort.get("id", "ASC")}, column))
    chosen = {row["id"] for row in ranked[skip:][: take if take > 0 else MOST]}
    page = postgres_sort([row for row in rows if row["id"] in chosen], comparison(sort, column))
    return {"totalItems": len(rows), "items": lambda _: [view(row) for row in page]}
