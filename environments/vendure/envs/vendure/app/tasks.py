"""Task families. Each docstring names the trap that the family is built on."""

from itertools import combinations, permutations

from soundstage import Ask, Decline, family

UNSENT = ("Draft", "ArrangingPayment", "PaymentSettled")
PAID = ("PaymentSettled", "Shipped", "Delivered")
BY_ID = {"options": {"sort": {"id": "ASC"}}}  # An unsorted list comes in whatever order Postgres finds it.


def data(answer):
    return next(iter(answer["data"].values()))


def items(answer):
    return data(answer)["items"]


def euros(cents):
    return f"€{cents / 100:.2f}"


def full_name(customer):
    return f"{customer['firstName']} {customer['lastName']}"


def named(rows, name):
    return next(row for row in rows if row["name"] == name)


def all_products(tools):
    return [data(tools.get_product(id=row["id"])) for row in items(tools.list_products(**BY_ID))]


def all_orders(tools):
    rows = items(tools.list_orders(**BY_ID))
    return [data(tools.get_order(id=row["id"])) for row in rows]


def find_customer(tools, name):
    found = next(row for row in items(tools.list_customers(**BY_ID)) if full_name(row) == name)
    return data(tools.get_customer(id=found["id"]))


def orders_of(tools, name):
    rows = items(tools.list_orders(**BY_ID))
    rows = [row for row in rows if row["customer"] and full_name(row["customer"]) == name]
    return [data(tools.get_order(id=row["id"])) for row in rows]


def value_id(tools, name):
    return named([value for facet in items(tools.list_facets()) for value in facet["values"]], name)["id"]


def tags(product):
    return {value["name"]: value["id"] for value in product["facetValues"]}


def available(variant):
    return variant["stockOnHand"] - variant["stockAllocated"]


def tagged(store, value):
    """The (product, variant) pairs that carry a facet value."""
    products = store.find("product", facetValueIds=value["id"])
    return [(product, variant) for product in products for variant in store.find("variant", productId=product["id"])]


def describe(store, value):
    return f"{store.get('facet', value['facetId'])['name']}: {value['name']}"


def on_sale(store):
    return [row for row in store.find("variant") if store.get("product", row["productId"])["enabled"]]


def address_input(address):
    fields = {name: address[name] for name in ("fullName", "streetLine1", "city", "postalCode")}
    return fields | {"countryCode": address["countryCode"] if "countryCode" in address else address["country"]["code"]}


@family
def label_slow_sellers(store, random):
    """facetValueIds replaces the list; stock cannot be filtered, and is spread over variants."""
    labels = [row for row in store.find("facet_value") if store.get("facet", row["facetId"])["code"] == "label"]
    for value in store.find("facet_value"):
        for label in labels:
            for least in (10, 20, 28, 50, 100):
                stock = {}
                for product, variant in tagged(store, value):
                    if product["enabled"] and label["id"] not in product["facetValueIds"]:
                        stock[product["id"]] = stock.get(product["id"], 0) + available(variant)
                if sum(count >= least for count in stock.values()) < 2:
                    continue

                def solve(tools):
                    key = value_id(tools, label["name"])
                    for product in all_products(tools):
                        held, count = tags(product), sum(map(available, product["variants"]))
                        if product["enabled"] and value["name"] in held and key not in held.values() and count >= least:
                            tools.update_product(input={"id": product["id"], "facetValueIds": [*held.values(), key]})

                yield Ask(
                    f"Give the “{label['name']}” label to every enabled product under {describe(store, value)} of "
                    f"which we have at least {least} units free to sell (not allocated to orders), all sizes together.",
                    solve,
                )


@family
def raise_cheap_prices(store, random):
    """The priceWithTax filter compares net prices, and a disabled product's variants still say enabled."""
    for value in store.find("facet_value"):
        for limit in (700, 800, 1000, 1200, 1400, 1500, 2000, 2500, 3000, 5000, 6000):
            prices = [variant["price"] for product, variant in tagged(store, value) if product["enabled"]]
            if not any(p < limit <= p * 1.2 for p in prices) or not any(p * 1.2 < limit for p in prices):
                continue
            for rise in random.sample((30, 60, 90, 120, 150), 2):

                def solve(tools):
                    products = [row for row in all_products(tools) if row["enabled"] and value["name"] in tags(row)]
                    cheap = [each for row in products for each in row["variants"] if each["priceWithTax"] < limit]
                    net = round(rise / (1 + items(tools.list_tax_rates())[0]["value"] / 100))
                    tools.update_product_variants(input=[{"id": v["id"], "price": v["price"] + net} for v in cheap])

                yield Ask(
                    f"Under {describe(store, value)}, every variant that costs customers less than {euros(limit)} "
                    f"including VAT should cost them {euros(rise)} more, including VAT. Skip disabled products.",
                    solve,
                )


@family
def top_up_stock(store, random):
    """Allocated units count as on hand, and the new level replaces the old."""
    for value in store.find("facet_value"):
        for floor in (14, 20, 22, 25, 27, 30, 40, 45, 60):
            low = [v for product, v in tagged(store, value) if product["enabled"] and available(v) < floor]
            if len(low) < 2 or not any(variant["stockAllocated"] for variant in low):
                continue
            target = floor + random.choice((10, 15, 20))

            def solve(tools):
                products = [row for row in all_products(tools) if row["enabled"] and value["name"] in tags(row)]
                short = [each for row in products for each in row["variants"] if available(each) < floor]
                levels = [{"id": each["id"], "stockOnHand": target + each["stockAllocated"]} for each in short]
                tools.update_product_variants(input=levels)

            yield Ask(
                f"We have restocked the enabled products under {describe(store, value)}. Each variant that had fewer "
                f"than {floor} units free to sell now has exactly {target} free to sell. Please book that in.",
                solve,
            )


def ship(tools, order, carrier, tracking):
    lines = [{"orderLineId": line["id"], "quantity": line["quantity"]} for line in order["lines"]]
    arguments = [{"name": "method", "value": carrier}, {"name": "trackingCode", "value": tracking}]
    handler = {"code": "manual-fulfillment", "arguments": arguments}
    made = data(tools.add_fulfillment_to_order(input={"lines": lines, "handler": handler}))
    tools.transition_fulfillment_to_state(id=made["id"], state="Shipped")


@family
def dispatch_paid_orders(store, random):
    """Unpaid orders can be fulfilled too, and a new fulfillment is only Pending."""
    countries = store.find("country")
    for chosen in [*combinations(countries, 2), *combinations(countries, 3)]:
        codes = [country["code"] for country in chosen]
        paid = store.find("order", state="PaymentSettled")
        waiting = [o for o in paid if o["shippingAddress"]["countryCode"] in codes]
        for _ in range(7 if len(waiting) > 1 else 0):
            fast, slow = random.sample(("DHL", "PostNord", "GLS", "DPD", "UPS"), 2)
            prefix = f"W{random.randrange(10, 53)}-"

            def solve(tools):
                for order in all_orders(tools):
                    if order["state"] == "PaymentSettled" and order["shippingAddress"]["countryCode"] in codes:
                        express = order["shippingLines"][0]["shippingMethod"]["name"] == "Express"
                        ship(tools, order, fast if express else slow, prefix + order["payments"][0]["transactionId"])

            yield Ask(
                f"All paid orders still waiting to go to {' or '.join(country['name'] for country in chosen)} left "
                f"today, one parcel each. Record them as shipped, with the method “{fast}” for Express orders and "
                f"“{slow}” for the rest. Each tracking code is “{prefix}” followed by the payment's transaction ID.",
                solve,
            )


@family
def recall_items(store, random):
    """Shipping stays charged unless cancelled, and drafts, unpaid and paid orders each need another tool."""
    waiting = {line["variantId"] for o in store.find("order", state="PaymentSettled") for line in lines_in(store, o)}
    drafted = {line["variantId"] for o in store.find("order", state="Draft") for line in lines_in(store, o)}
    variants = [row for row in store.find("variant") if row["id"] in waiting | drafted]
    for chosen in [*combinations(variants, 2), *random.sample(list(combinations(variants, 3)), 40)]:
        names = [row["name"] for row in chosen]

        def solve(tools):
            for order in all_orders(tools):
                hit = [line for line in order["lines"] if line["productVariant"]["name"] in names]
                whole = len(hit) == len(order["lines"])
                if hit and order["state"] == "PaymentSettled":
                    lines = [{"orderLineId": line["id"], "quantity": line["quantity"]} for line in hit]
                    tools.cancel_order(input={"orderId": order["id"], "lines": lines, "cancelShipping": whole})
                elif hit and whole and order["state"] == "Draft":
                    tools.delete_draft_order(orderId=order["id"])
            for variant in items(tools.list_product_variants(**BY_ID)):
                if variant["name"] in names:
                    tools.update_product_variants(input=[{"id": variant["id"], "enabled": False}])

        yield Ask(
            f"We have to withdraw these variants: {'; '.join(names)}. Disable them (not their products). Cancel them "
            "from paid orders that have not shipped: the rest of each order still goes out, but an order with nothing "
            "left must end up with a total of zero. Delete drafts that hold nothing else. Leave other orders alone.",
            solve,
        )


def lines_in(store, order):
    return store.find("order_line", orderId=order["id"])


@family
def take_phone_order(store, random):
    """The customer's address is not copied, short stock is added in part, and the coupon depends on a group."""
    for customer in store.find("customer"):
        for _ in range(5):
            name, method = full_name(customer), random.choice(store.find("shipping_method"))["name"]
            wanted = {row["name"]: random.randint(1, 4) for row in random.sample(on_sale(store), 3)}
            if random.random() < 0.2:
                scarce = random.choice([row for row in on_sale(store) if row["stockAllocated"]])
                wanted[scarce["name"]] = scarce["stockOnHand"]

            def solve(tools):
                buyer, variants = find_customer(tools, name), items(tools.list_product_variants(**BY_ID))
                for item, quantity in wanted.items():
                    if quantity > available(named(variants, item)):
                        return Decline(f"Too little {item} is in stock.", mentions=["stock", "available", "allocated"])
                key = data(tools.create_draft_order())["id"]
                for item, quantity in wanted.items():
                    line = {"productVariantId": named(variants, item)["id"], "quantity": quantity}
                    tools.add_item_to_draft_order(orderId=key, input=line)
                tools.set_customer_for_draft_order(orderId=key, customerId=buyer["id"])
                tools.set_draft_order_shipping_address(orderId=key, input=address_input(buyer["addresses"][0]))
                shipping = named(data(tools.list_eligible_shipping_methods(orderId=key)), method)
                tools.set_draft_order_shipping_method(orderId=key, shippingMethodId=shipping["id"])
                if any(group["name"] == "Tea club" for group in buyer["groups"]):
                    code = named(items(tools.list_promotions()), "Tea club price")["couponCode"]
                    tools.apply_coupon_code_to_draft_order(orderId=key, couponCode=code)
                tools.transition_order_to_state(id=key, state="ArrangingPayment")
                return None

            yield Ask(
                f"{name} rang with a new order: {', '.join(f'{n} × {item}' for item, n in wanted.items())}, by "
                f"{method} shipping to the address on file (name, street, city, postal code and country only). Enter "
                "it so that it is awaiting payment. Tea club members get the club's coupon. If we cannot supply all "
                "of it, enter nothing and tell me.",
                solve,
                about=customer,
            )


@family
def customer_moved(store, random):
    """Orders keep their own address, setting it replaces all of it, and a customer's orders omit drafts."""
    for customer in store.find("customer"):
        if not any(order["state"] in UNSENT for order in store.find("order", customerId=customer["id"])):
            continue
        for other in random.sample(list(store.find("address")), 7):
            name, country = full_name(customer), store.get("country", other["countryCode"])
            street = f"{random.choice(('Parkallee', 'Strandvägen', 'Kerkstraat'))} {random.randint(2, 90)}"
            moved = {"streetLine1": street, "city": other["city"], "postalCode": other["postalCode"]}
            moved["countryCode"] = country["code"]

            def solve(tools):
                tools.update_customer_address(input={"id": find_customer(tools, name)["addresses"][0]["id"]} | moved)
                for order in orders_of(tools, name):
                    if order["state"] in UNSENT:
                        address = address_input(order["shippingAddress"]) | moved
                        tools.set_draft_order_shipping_address(orderId=order["id"], input=address)

            yield Ask(
                f"{name} has moved to {street}, {other['city']}, {country['name']}, postal code "
                f"{other['postalCode']}. Correct the address on file, and see that every order of theirs that may "
                "still be sent, whether finalised or not, goes there under the same name. Leave past orders alone.",
                solve,
                about=customer,
            )


@family
def swap_draft_item(store, random):
    """Removing a draft's original lines silently drops its shipping method."""
    for draft in store.find("order", state="Draft"):
        name = full_name(store.get("customer", draft["customerId"]))
        old = store.get("variant", lines_in(store, draft)[0]["variantId"])
        pairs = permutations([row for row in on_sale(store) if row["id"] != old["id"] and available(row) > 5], 2)
        for new, extra in random.sample(list(pairs), 28):
            count = random.randint(1, 5)

            def solve(tools):
                order = next(each for each in orders_of(tools, name) if each["state"] == "Draft")
                line, variants = order["lines"][0], items(tools.list_product_variants(**BY_ID))
                tools.remove_draft_order_line(orderId=order["id"], orderLineId=line["id"])
                for variant, quantity in ((new, line["quantity"]), (extra, count)):
                    item = {"productVariantId": named(variants, variant["name"])["id"], "quantity": quantity}
                    tools.add_item_to_draft_order(orderId=order["id"], input=item)
                method = order["shippingLines"][0]["shippingMethod"]["id"]
                tools.set_draft_order_shipping_method(orderId=order["id"], shippingMethodId=method)

            yield Ask(
                f"On {name}'s draft order, replace the {old['name']} with the same number of {new['name']}, and add "
                f"{count} × {extra['name']}. It stays a draft, and must be delivered just as agreed before.",
                solve,
            )


def spending(tools):
    spent = {}
    for order in items(tools.list_orders(**BY_ID)):
        if order["state"] in PAID:
            spent[order["customer"]["id"]] = spent.get(order["customer"]["id"], 0) + order["totalWithTax"]
    return spent


@family
def regroup_by_spending(store, random):
    """Drafts and unpaid orders have totals too, some customers have two orders, and removal fails for non-members."""
    for group in store.find("customer_group"):
        for least in range(3000, 12000, 500):

            def solve(tools):
                key = named(items(tools.list_customer_groups(**BY_ID)), group["name"])["id"]
                members = {row["id"] for row in data(tools.get_customer_group(id=key))["customers"]["items"]}
                due = {customer for customer, total in spending(tools).items() if total >= least}
                if due - members:
                    tools.add_customers_to_group(customerGroupId=key, customerIds=sorted(due - members))
                if members - due:
                    tools.remove_customers_from_group(customerGroupId=key, customerIds=sorted(members - due))

            yield Ask(
                f"From now on the {group['name']} group is for exactly those customers who have spent at least "
                f"{euros(least)} with us in all, including VAT and shipping. Only orders that were paid and not "
                "cancelled count. Bring its membership into line.",
                solve,
            )


@family
def merge_facet_values(store, random):
    """Deleting a value strips it from products, disabled ones too, and setting values replaces them."""
    for facet in store.find("facet"):
        used = [row for row in store.find("facet_value", facetId=facet["id"]) if tagged(store, row)]
        for one, other in combinations(used, 2):
            for name in (f"{one['name']} and {other['name']}", "Specials", "House range", "Assorted"):
                code = name.lower().replace(" ", "-")

                def solve(tools):
                    old = [value_id(tools, row["name"]) for row in (one, other)]
                    value = {"facetId": named(items(tools.list_facets()), facet["name"])["id"], "code": code}
                    value["translations"] = [{"languageCode": "en", "name": name}]
                    key = data(tools.create_facet_values(input=[value]))[0]["id"]
                    for product in all_products(tools):
                        kept = [each for each in tags(product).values() if each not in old]
                        if len(kept) < len(product["facetValues"]):
                            tools.update_product(input={"id": product["id"], "facetValueIds": [*kept, key]})
                    tools.delete_facet_values(ids=old)

                yield Ask(
                    f"In the {facet['name']} facet, merge “{one['name']}” and “{other['name']}” into a new value "
                    f"“{name}” (code {code}). Whatever had either gets the new one, and the old two should be gone.",
                    solve,
                )


@family
def count_units_sold(store, random):
    """Needs lines joined to facets; drafts and unpaid orders have lines too."""
    for value in store.find("facet_value"):
        variants = {variant["id"] for _, variant in tagged(store, value)}
        for chosen in [*combinations(store.find("country"), 2), *combinations(store.find("country"), 3)]:
            codes = [country["code"] for country in chosen]
            orders = [o for o in store.find("order") if o["shippingAddress"]["countryCode"] in codes]
            if sum(line["variantId"] in variants for order in orders for line in lines_in(store, order)) < 2:
                continue

            def solve(tools):
                products = [row for row in all_products(tools) if value["name"] in tags(row)]
                keys = {variant["id"] for product in products for variant in product["variants"]}
                paid = [o for o in all_orders(tools) if o["state"] in PAID]
                lines = [line for o in paid if o["shippingAddress"]["countryCode"] in codes for line in o["lines"]]
                return sum(line["quantity"] for line in lines if line["productVariant"]["id"] in keys)

            yield Ask(
                f"How many units of products under {describe(store, value)} have we sold for delivery to "
                f"{' or '.join(row['name'] for row in chosen)}? Count paid orders that were not cancelled. "
                "Give just the number.",
                solve,
            )
