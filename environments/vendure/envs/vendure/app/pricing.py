"""Order totals, shipping prices and promotions."""

import math

from .main import by_id, iso, live, money, save, with_tax

CANCELLATION = {"adjustmentSource": "CANCEL_ORDER", "type": "OTHER", "description": "shipping cancellation"}


def tax_rate(store):
    return store.find("tax_rate").first()


def lines_of(store, order):
    return by_id(store.find("order_line", orderId=order["id"]))


def arguments_of(operation):
    return {each["name"]: each["value"] for each in operation["args"]}


def line_prices(line, shares):
    price, quantity, rate = line["unitPrice"], line["quantity"], line["taxRate"]
    units = max(line["orderPlacedQuantity"], quantity, 1)
    prorated = price + (sum(share["amount"] / units for share in shares) if quantity else 0)
    prices = {"discounts": [], "lineTax": money(with_tax(price, rate) * quantity) - price * quantity}
    for share in shares:
        amount = share["amount"] / units * quantity
        prices["discounts"].append(share | {"amount": money(amount), "amountWithTax": money(with_tax(amount, rate))})
    for unit, whole, net in (
        ("unitPrice", "linePrice", price),
        ("discountedUnitPrice", "discountedLinePrice", price),
        ("proratedUnitPrice", "proratedLinePrice", prorated),
    ):
        gross = with_tax(net, rate)
        prices |= {unit: money(net), f"{unit}WithTax": money(gross)}
        prices |= {whole: money(net * quantity), f"{whole}WithTax": money(gross * quantity)}
    return prices


def quote(method):
    given = arguments_of(method["calculator"])
    price = int(given["rate"])
    return {"price": price, "priceWithTax": money(with_tax(price, float(given["taxRate"])))}


def shipping_lines(store, order, line_id):
    if order["shippingMethodId"] is None:
        return []
    method = store.get("shipping_method", order["shippingMethodId"])
    line = quote(method) | {"id": line_id, "shippingMethod": dict(method), "discounts": []}
    net, gross = line["price"], line["priceWithTax"]
    if order["shippingCancelled"]:
        line["discounts"] = [CANCELLATION | {"amount": -net, "amountWithTax": -gross}]
        net = gross = 0
    return [line | {"discountedPrice": net, "discountedPriceWithTax": gross}]


def merged_discounts(lines):
    merged = {}
    for line in lines:
        for discount in line["discounts"]:
            total = merged.setdefault(discount["adjustmentSource"], discount | {"amount": 0, "amountWithTax": 0})
            total["amount"] += discount["amount"]
            total["amountWithTax"] += discount["amountWithTax"]
    return list(merged.values())


def totals(store, order):
    calculated, lines = store.get("pricing", order["id"]), lines_of(store, order)
    shares = calculated["shares"]
    prices = [line_prices(line, shares.get(line["id"], [])) for line in lines]
    shipping = shipping_lines(store, order, calculated["shippingLineId"])
    found = {"totalQuantity": sum(line["quantity"] for line in lines), "shippingLines": shipping}
    for tax in ("", "WithTax"):
        found[f"subTotal{tax}"] = sum(each[f"proratedLinePrice{tax}"] for each in prices)
        found[f"shipping{tax}"] = sum(each[f"discountedPrice{tax}"] for each in shipping)
        found[f"total{tax}"] = found[f"subTotal{tax}"] + found[f"shipping{tax}"]
    return found | {"discounts": merged_discounts(prices + shipping)}


def prorate(weights, amount):
    """Split an amount by weight, giving what is left over to the largest remainders."""
    total = sum(weights)
    exact = [amount * (weight / total) if total else amount / len(weights) for weight in weights]
    parts = [math.floor(each) for each in exact]
    for index in sorted(range(len(parts)), key=lambda at: parts[at] - exact[at])[: amount - sum(parts)]:
        parts[index] += 1
    return parts


def number(call, operation, name):
    try:
        return float(arguments_of(operation)[name])
    except (KeyError, ValueError):
        call.refuse(f"What {operation['code']} does without a numeric {name} is not known.")


def meets(call, store, order, condition):
    if condition["code"] != "minimum_order_amount":
        call.refuse(f"The promotion condition {condition['code']} is not modelled.")
    field = "subTotalWithTax" if arguments_of(condition).get("taxInclusive") == "true" else "subTotal"
    return totals(store, order)[field] >= number(call, condition, "amount")


def applies(call, store, order, promotion):
    now, code = iso(call.now), promotion["couponCode"]
    if not promotion["enabled"] or not (promotion["startsAt"] or now) <= now <= (promotion["endsAt"] or now):
        return False
    if code and code.lower() not in [each.lower() for each in order["couponCodes"]]:
        return False
    return all(meets(call, store, order, condition) for condition in promotion["conditions"])


def reduction(call, action, subtotal):
    if action["code"] == "order_percentage_discount":
        return money(-subtotal * (number(call, action, "discount") / 100))
    if action["code"] == "order_fixed_discount":
        return money(-min(number(call, action, "discount"), subtotal))
    call.refuse(f"The promotion action {action['code']} is not modelled.")
    return None


def apply_promotion(call, store, order, promotion):
    calculated, lines = store.get("pricing", order["id"]), lines_of(store, order)
    shares, subtotal = calculated["shares"], totals(store, order)["subTotal"]
    if amount := sum(reduction(call, action, subtotal) for action in promotion["actions"]):
        weights = [line_prices(line, shares.get(line["id"], []))["proratedLinePriceWithTax"] for line in lines]
        source = {"adjustmentSource": f"PROMOTION:{promotion['id']}", "type": "DISTRIBUTED_ORDER_PROMOTION"}
        for line, part in zip(lines, prorate(weights, amount), strict=False):
            shares.setdefault(line["id"], []).append(source | {"description": promotion["name"], "amount": part})
    store.update(calculated, shares=shares, promotionIds=[*calculated["promotionIds"], promotion["id"]])


def reprice(call, store, order):
    """Apply the promotions afresh, each to what the ones before it left. This undoes a shipping cancellation."""
    order = save(call, store, order, {"shippingCancelled": False}, touch=True)
    store.update(store.get("pricing", order["id"]), shares={}, promotionIds=[])
    for promotion in live(store, "promotion") if lines_of(store, order) else []:
        if applies(call, store, order, promotion):
            apply_promotion(call, store, order, promotion)
    return order
