"""How rows appear in GraphQL. Relations are functions, so that they are followed only when selected."""

from . import pricing
from .history import history_of
from .lists import in_heap_order, paged
from .main import by_id, live, money, pick, plain, translated, with_tax
from .states import FULFILLMENT_STATES, ORDER_STATES
from .stock import saleable

NO_ASSETS = {"featuredAsset": None, "assets": []}
TOTALS = ("totalQuantity", "subTotal", "subTotalWithTax", "shipping", "shippingWithTax", "total", "totalWithTax")


def each(call, store, view, rows):
    return [view(call, store, row) for row in rows]


def linked(call, store, view, table, keys):
    return lambda _: each(call, store, view, [store.get(table, key) for key in keys])


def one(call, store, view, table, key):
    return lambda _: maybe(call, store, view, key and store.get(table, key))


def maybe(call, store, view, row):
    return None if row is None else view(call, store, row)


def facet_value(call, store, row):
    parent = one(call, store, facet, "facet", row["facetId"])
    return plain(row, "FacetValue") | translated(row, "name") | {"facet": parent}


def facet(call, store, row):
    values = live(store, "facet_value", facetId=row["id"])
    return (
        plain(row, "Facet")
        | translated(row, "name")
        | {
            "values": lambda _: each(call, store, facet_value, values),
            "valueList": lambda given: paged(call, values, given.get("options"), lambda r: facet_value(call, store, r)),
        }
    )


def product(call, store, row):
    def variants():
        return live(store, "variant", productId=row["id"])

    return (
        plain(row, "Product")
        | NO_ASSETS
        | translated(row, "name", "slug", "description")
        | {
            "collections": [],
            "facetValues": linked(call, store, facet_value, "facet_value", row["facetValueIds"]),
            "optionGroups": lambda _: [dict(store.get("option_group", key)) for key in row["optionGroupIds"]],
            "variants": lambda _: each(call, store, variant, variants()),
            "variantList": lambda given: variant_list(call, store, variants(), given.get("options")),
        }
    )


def stock_level(store, row):
    available = saleable(store, row)
    return "OUT_OF_STOCK" if available < 1 else "LOW_STOCK" if available <= 2 else "IN_STOCK"


def options_of(store, row):
    options = [option for group in store.find("option_group") for option in group["options"]]
    return [option for option in options if option["id"] in row["optionIds"]]


def variant(call, store, row):
    rate, channel = pricing.tax_rate(store), store.get("settings", "channel")
    return (
        plain(row, "ProductVariant")
        | NO_ASSETS
        | translated(row, "name")
        | {
            "priceWithTax": money(with_tax(row["price"], rate["value"])),
            "currencyCode": channel["currencyCode"],
            "prices": [{"currencyCode": channel["currencyCode"], "price": row["price"]}],
            "taxRateApplied": dict(rate),
            "taxCategory": rate["category"],
            "stockLevel": lambda _: stock_level(store, row),
            "stockLevels": [pick(row, "stockOnHand", "stockAllocated") | pick(channel, "stockLocationId")],
            "options": lambda _: options_of(store, row),
            "facetValues": linked(call, store, facet_value, "facet_value", row["facetValueIds"]),
            "product": one(call, store, product, "product", row["productId"]),
        }
    )


def variant_list(call, store, rows, options):
    computed = ("stockOnHand", "stockAllocated", "stockLevel", "currencyCode")
    for field in (options or {}).get("sort") or {}:
        if field in computed:
            valid = (
                "createdAt, updatedAt, deletedAt, enabled, sku, outOfStockThreshold, useGlobalOutOfStockThreshold, "
                "trackInventory, id, featuredAssetId, taxCategoryId, productId, name, price, priceWithTax"
            )
            message = f'The sort field "{field}" is invalid. Valid fields are: {valid}'
            call.error(message, extensions={"code": "USER_INPUT_ERROR"})
    # The priceWithTax column is really the net price.
    columns = {"priceWithTax": lambda row: row["price"], "facetValueId": lambda row: row["facetValueIds"]}
    return paged(call, rows, options, lambda row: variant(call, store, row), columns, computed)


def address(call, store, row):
    return plain(row, "Address") | {"country": dict(store.get("country", row["countryCode"]))}


def customer(call, store, row):
    def orders(given):
        # A customer's drafts are not among their orders.
        rows = [found for found in store.find("order", customerId=row["id"]) if found["state"] != "Draft"]
        return order_list(call, store, rows, given.get("options"))

    return plain(row, "Customer") | {
        "user": row["userId"] and {"id": row["userId"], "identifier": row["emailAddress"]},
        "groups": lambda _: each(call, store, customer_group, in_heap_order(store, store.follow(row, "groupIds"))),
        "addresses": lambda _: each(call, store, address, live(store, "address", customerId=row["id"])),
        "orders": orders,
        "history": lambda given: history_of(call, store, row, given),
    }


def customer_list(call, store, rows, options):
    def postal_codes(row):
        return [found["postalCode"] for found in store.find("address", customerId=row["id"])]

    columns = {"postalCode": postal_codes}
    return paged(call, in_heap_order(store, rows), options, lambda row: customer(call, store, row), columns)


def customer_group(call, store, row):
    def members(given):
        return customer_list(call, store, live(store, "customer", groupIds=row["id"]), given.get("options"))

    return plain(row, "CustomerGroup") | {"customers": members}


def promotion(call, store, row):
    return plain(row, "Promotion") | translated(row, "name", "description")


def fulfillment(call, store, row):
    lines = [
        part | {"fulfillmentId": row["id"], "orderLine": one(call, store, line, "order_line", part["orderLineId"])}
        for part in row["lines"]
    ]
    states = FULFILLMENT_STATES[row["state"]]
    return plain(row, "Fulfillment") | {"nextStates": states, "lines": lines, "summary": lines}


def payment(call, store, row):
    return plain(row, "Payment") | {"nextStates": ["Cancelled"], "refunds": []}


def line(call, store, row):
    shares = store.get("pricing", row["orderId"])["shares"].get(row["id"], [])
    return (
        plain(row, "OrderLine")
        | pricing.line_prices(row, shares)
        | {
            "featuredAsset": None,
            "productVariant": one(call, store, variant, "variant", row["variantId"]),
            "order": one(call, store, order, "order", row["orderId"]),
        }
    )


def order(call, store, row):
    promotions = store.get("pricing", row["id"])["promotionIds"]
    return (
        plain(row, "Order")
        | pricing.totals(store, row)
        | {
            "nextStates": ORDER_STATES[row["state"]],
            "surcharges": [],
            "modifications": [],
            "customer": one(call, store, customer, "customer", row["customerId"]),
            "promotions": linked(call, store, promotion, "promotion", promotions),
            "lines": lambda _: each(call, store, line, pricing.lines_of(store, row)),
            "payments": lambda _: each(call, store, payment, by_id(store.find("payment", orderId=row["id"]))),
            "fulfillments": lambda _: each(
                call, store, fulfillment, in_heap_order(store, store.find("fulfillment", orderId=row["id"]))
            ),
            "history": lambda given: history_of(call, store, row, given),
        }
    )


def order_list(call, store, rows, options):
    columns = {name: lambda row, name=name: pricing.totals(store, row)[name] for name in TOTALS} | {
        "customerLastName": lambda row: row["customerId"] and store.get("customer", row["customerId"])["lastName"],
        "transactionId": lambda row: [found["transactionId"] for found in store.find("payment", orderId=row["id"])],
        "aggregateOrderId": lambda row: None,
        # In SQL this is a sum over lines, which is null when there are none.
        "totalQuantity": lambda row: (
            pricing.totals(store, row)["totalQuantity"] if pricing.lines_of(store, row) else None
        ),
    }
    return paged(call, in_heap_order(store, rows), options, lambda row: order(call, store, row), columns)
