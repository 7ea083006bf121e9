"""Vendure's Admin API: the app, its tables, and the helpers that every area shares."""

import math
from datetime import UTC, datetime

from soundstage import App, Fail

app = App()
api = app.graphql("/admin-api", schema="schema.graphql")

app.table("product", label="name", links={"facetValueIds": "facet_value"})
app.table("variant", label="sku", links={"productId": "product", "facetValueIds": "facet_value"})
app.table("option_group", label="code")
app.table("facet", label="name")
app.table("facet_value", label="name", links={"facetId": "facet"})
app.table("customer", label="emailAddress", links={"groupIds": "customer_group"})
app.table("address", label="streetLine1", links={"customerId": "customer"})
app.table("customer_group", label="name")
app.table("promotion", label="name")
app.table("order", label="code", links={"customerId": "customer", "shippingMethodId": "shipping_method"})
app.table("order_line", links={"orderId": "order", "variantId": "variant"}, on_delete={"orderId": "cascade"})
app.table("payment", label="transactionId", links={"orderId": "order"})
app.table("fulfillment", label="trackingCode", links={"orderId": "order"})
# Notes are history entries too, but are kept apart because tasks are judged on them.
app.table("note", links={"orderId": "order", "customerId": "customer"}, on_delete={"orderId": "cascade"})
app.table("history", hidden=True)
app.table("shipping_method", label="name")
app.table("payment_method", label="name")
app.table("country", key="code", label="name")
app.table("tax_rate", label="name")
app.table("settings", hidden=True)
app.table("line_stock", hidden=True)  # Each order line's net stock movements.
app.table("pricing", hidden=True)  # What was last calculated for an order: its promotions and their shares.
app.table("heap", key=("table", "id"), hidden=True)  # Where Postgres keeps each row; this orders unsorted lists.

INVALID_CODES = {"syntax": "GRAPHQL_PARSE_FAILED", "validation": "GRAPHQL_VALIDATION_FAILED"}
RESULT = "... on ErrorResult { errorCode message }"
DELETION = "{ result message }"
DELETED = {"result": "DELETED", "message": None}
ENTITY_NAMES = {"variant": "ProductVariant"}


@api.invalid
def invalid(call, errors):
    if "locations" not in errors[0]:
        call.refuse("How a malformed request is answered is not known.")
    stage = errors[0]["stage"]
    extensions = {"code": "BAD_USER_INPUT"}
    if stage in INVALID_CODES:
        extensions = {"http": {"status": 400, "headers": {}}, "code": INVALID_CODES[stage]}
    found = [pick(error, "message", "locations") | {"extensions": extensions} for error in errors]
    for error in found:  # Vendure's graphql-js has the older wording.
        error["message"] = error["message"].replace(" to be an object, found: ", ", found ")
    raise Fail(200 if stage == "variables" else 400, {"errors": found})


def iso(moment):
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment)
    if moment.tzinfo:
        moment = moment.astimezone(UTC)
    return moment.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"


def date_of(call, text):
    try:
        return iso(text)
    except (ValueError, AttributeError):
        call.refuse("How this date is read is not known.")


def money(amount):
    """JavaScript's Math.round, whose halves go up."""
    return math.floor(amount + 0.5)


def with_tax(amount, rate):
    return amount + amount * (rate / 100)


def decode_id(value):
    """An id that is no number is read as -1."""
    text = str(value).strip()
    return str(int(text or 0)) if not text or text.removeprefix("-").isdecimal() else "-1"


def by_id(rows):
    return sorted(rows, key=lambda row: int(row["id"]))


def live(store, table, **equal):
    return by_id(row for row in store.find(table, **equal) if not row.get("deleted"))


def lookup(store, table, key):
    row = store.get(table, decode_id(key))
    return None if row is None or row.get("deleted") else row


def not_found(call, table, key, nullable=False):
    name = ENTITY_NAMES.get(table) or table.title().replace("_", "")
    message = f'No {name} with the id "{decode_id(key)}" could be found'
    call.error(message, nullable=nullable, extensions={"code": "ENTITY_NOT_FOUND"})


def need(call, store, table, key, deleted_too=False, nullable=False):
    row = store.get(table, decode_id(key)) if deleted_too else lookup(store, table, key)
    return not_found(call, table, key, nullable) if row is None else row


def existing_ids(store, table, keys):
    """Unknown ids in a list of links are dropped silently."""
    return sorted({decode_id(key) for key in keys or [] if lookup(store, table, key)}, key=int)


def bad_input(call, message, nullable=False):
    call.error(message, nullable=nullable, extensions={"code": "USER_INPUT_ERROR"})


def not_null(call, table, fields, *names):
    for name in names:
        if name in fields and fields[name] is None:
            call.error(f'null value in column "{name}" of relation "{table}" violates not-null constraint')


def error_result(typename, message=None, **fields):
    """A union's error member. One without a translation shows its message key."""
    code = "".join("_" + letter if letter.isupper() else letter for letter in typename).upper()[1:]
    return {"__typename": typename, "errorCode": code, "message": message or f"errorResult.{code}"} | fields


def pick(source, *names):
    return {name: source[name] for name in names if name in source}


def english(call, fields, *names):
    """The members of an input's English translation."""
    found = {}
    for translation in fields.get("translations") or []:
        if translation["languageCode"] != "en":
            call.refuse("Only English translations are modelled.")
        found = pick(translation, *names)
    return found


def translated(row, *names):
    return {"languageCode": "en", "translations": [{"languageCode": "en"} | pick(row, *names)]}


def plain(row, typename):
    return dict(row) | {"__typename": typename, "customFields": None}


def to_heap_end(store, table, key):
    store.put("heap", {"table": table, "id": key, "position": store.next("heap_position")})


def insert(call, store, table, fields):
    now = iso(call.now)
    row = store.create(table, {"id": str(store.next(f"{table}_id")), "createdAt": now, "updatedAt": now} | fields)
    to_heap_end(store, table, row["id"])
    return row


def save(call, store, row, fields=None, touch=False):
    """Update a row. Like TypeORM, write nothing when nothing differs."""
    row = store.get(row.type, row["id"])
    fields = fields or {}
    if not touch and all(row.get(name) == value for name, value in fields.items()):
        return row
    to_heap_end(store, row.type, row["id"])
    return store.update(row, fields | {"updatedAt": iso(call.now)})


def plural(count, noun):
    return f"{count} {noun}{'' if count == 1 else 's'}"
