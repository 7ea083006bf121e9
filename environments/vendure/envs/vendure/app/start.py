"""The starting state, from the fullest recorded read of each list."""

from .main import app, by_id, pick, to_heap_end

STAMP = ("id", "createdAt", "updatedAt")
NUMBERED = (
    "product variant facet facet_value customer address customer_group promotion order order_line payment fulfillment"
)


def fullest(recorded, name):
    pages = [call.json["items"] for call in recorded.reads("/admin-api", name) if (call.json or {}).get("items")]
    return max(pages, key=lambda items: (len(items[0]), len(items)))


def without(row, *names):
    return {name: value for name, value in row.items() if name not in names}


def ids(rows):
    return [row["id"] for row in by_id(rows)]


def keep(store, table, row):
    store.put(table, row)
    to_heap_end(store, table, row["id"])


def keep_history(store, owner, row):
    for entry in row["history"]["items"]:
        store.put("note" if entry["type"].endswith("_NOTE") else "history", entry | {owner: row["id"]})


def load_settings(recorded, store):
    store.put("settings", {"id": "global"} | recorded.reads("/admin-api", "globalSettings")[0].json)
    lists = {
        "country": "countries",
        "tax_rate": "taxRates",
        "shipping_method": "shippingMethods",
        "payment_method": "paymentMethods",
        "customer_group": "customerGroups",
        "promotion": "promotions",
    }
    for table, name in lists.items():
        for row in fullest(recorded, name):
            keep(store, table, row)


def load_catalog(recorded, store):
    for facet in fullest(recorded, "facets"):
        keep(store, "facet", without(facet, "values"))
        for value in facet["values"]:
            keep(store, "facet_value", value)
    for product in fullest(recorded, "products"):
        for group in product["optionGroups"]:
            store.put("option_group", group)
        links = {"facetValueIds": ids(product["facetValues"]), "optionGroupIds": ids(product["optionGroups"])}
        keep(store, "product", pick(product, *STAMP, "name", "slug", "description", "enabled") | links)
    derived = ("priceWithTax", "currencyCode", "stockLevel", "stockLevels", "taxCategory", "taxRateApplied")
    for variant in fullest(recorded, "productVariants"):
        links = {"facetValueIds": ids(variant["facetValues"]), "optionIds": ids(variant["options"])}
        keep(store, "variant", without(variant, "facetValues", "options", *derived) | links)
        store.put("settings", {"id": "channel", "currencyCode": variant["currencyCode"]} | variant["stockLevels"][0])


def load_customers(recorded, store):
    for customer in fullest(recorded, "customers"):
        row = without(customer, "groups", "addresses", "history", "user")
        keep(store, "customer", row | {"groupIds": ids(customer["groups"]), "userId": customer["user"]["id"]})
        keep_history(store, "customerId", customer)
        for address in customer["addresses"]:
            links = {"customerId": customer["id"], "countryCode": address["country"]["code"]}
            keep(store, "address", without(address, "country") | links)


def load_line(store, order, line):
    row = pick(line, *STAMP, "quantity", "orderPlacedQuantity", "unitPrice", "taxRate")
    store.put("order_line", row | {"orderId": order["id"], "variantId": line["productVariant"]["id"]})
    parts = [part for each in order["fulfillments"] for part in each["lines"] if part["orderLineId"] == line["id"]]
    sold = sum(part["quantity"] for part in parts)
    allocated = line["quantity"] - sold if order["orderPlacedAt"] else 0
    store.put("line_stock", {"id": line["id"], "allocated": allocated, "sold": sold})


def load_order(store, order):
    shipping = order["shippingLines"][0]
    row = pick(order, *STAMP, "code", "type", "state", "active", "orderPlacedAt", "currencyCode", "couponCodes")
    row |= pick(order, "shippingAddress", "billingAddress")
    row |= {"customerId": order["customer"]["id"], "shippingMethodId": shipping["shippingMethod"]["id"]}
    keep(store, "order", row | {"shippingCancelled": bool(shipping["discounts"])})
    shares = {line["id"]: [without(each, "amountWithTax") for each in line["discounts"]] for line in order["lines"]}
    pricing = {"promotionIds": ids(order["promotions"]), "shares": shares, "shippingLineId": shipping["id"]}
    store.put("pricing", {"id": order["id"], "shippedLineIds": ids(order["lines"])} | pricing)
    keep_history(store, "orderId", order)
    for line in order["lines"]:
        load_line(store, order, line)
    for payment in order["payments"]:
        store.put("payment", without(payment, "nextStates", "refunds") | {"orderId": order["id"]})
    for fulfillment in order["fulfillments"]:
        keep(store, "fulfillment", fulfillment | {"orderId": order["id"]})


def count_on(store, counter, rows, field="id"):
    store.set_next(counter, max(int(row[field]) for row in rows) + 1)


@app.start
def start(recorded, store):
    load_settings(recorded, store)
    load_catalog(recorded, store)
    load_customers(recorded, store)
    for order in fullest(recorded, "orders"):
        load_order(store, order)
    for table in NUMBERED.split():
        count_on(store, f"{table}_id", store.find(table))
    count_on(store, "history_id", [*store.find("history"), *store.find("note")])
    count_on(store, "user_id", store.find("customer"), "userId")
    count_on(store, "shipping_line_id", store.find("pricing"), "shippingLineId")
