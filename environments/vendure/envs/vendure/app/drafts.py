"""Building draft orders."""

from .customers import ADDRESS_TEXT, DEFAULT_FLAGS, country_of
from .history import record
from .main import (
    DELETED,
    DELETION,
    api,
    bad_input,
    decode_id,
    error_result,
    insert,
    iso,
    live,
    lookup,
    need,
    not_found,
    pick,
    save,
)
from .orders import ORDER, ORDER_RESULT, shown
from .pricing import lines_of, quote, reprice, tax_rate, totals
from .states import update_quietly
from .stock import saleable

MOST_ITEMS = 999
CODE_LETTERS = "123456789ABCDEFGHJKLMNPQRSTUVWXYZ"
NO_ADDRESS = dict.fromkeys((*ADDRESS_TEXT, "country", "countryCode"))
LOCKED = error_result("OrderModificationError", 'Order contents may only be modified when in the "AddingItems" state')


def order_of(call, store):
    return need(call, store, "order", call.arguments["orderId"])


def reprice_quietly(call, store, order, changes=None):
    """Change and recalculate an order, but leave its updatedAt."""
    return store.update(reprice(call, store, save(call, store, order, changes)), updatedAt=order["updatedAt"])


def is_locked(order):
    return order["state"] not in ("Draft", "AddingItems")


@api.mutation("createDraftOrder", selection=f"{{ {ORDER} }}")
def create_draft_order(call, store):
    """Start an empty draft order. It needs items, a customer and a shipping method before it can be paid."""
    fields = {"code": store.token(16, CODE_LETTERS), "type": "Regular", "state": "Draft", "active": False}
    fields |= dict.fromkeys(("orderPlacedAt", "customerId", "shippingMethodId"))
    fields |= {"shippingAddress": NO_ADDRESS, "billingAddress": NO_ADDRESS, "shippingCancelled": False}
    fields |= {"couponCodes": [], "currencyCode": store.get("settings", "channel")["currencyCode"]}
    order = insert(call, store, "order", fields)
    calculated = {"promotionIds": [], "shares": {}, "shippingLineId": None, "shippedLineIds": []}
    store.put("pricing", {"id": order["id"]} | calculated)
    record(call, store, order, "ORDER_STATE_TRANSITION", {"from": "Created", "to": "Draft"})
    return shown(call, store, order)


@api.mutation("deleteDraftOrder", selection=DELETION)
def delete_draft_order(call, store):
    """Delete an order that is still a Draft."""
    key = decode_id(call.arguments["orderId"])
    order = store.get("order", key)
    if order is None or order["state"] != "Draft":
        return {"result": "NOT_DELETED", "message": f"No draft Order with the ID {key} was found"}
    if store.find("fulfillment", orderId=key):
        call.refuse("Deleting a draft that has fulfillments is not modelled.")
    store.delete(order)
    return DELETED


def quantity_error(store, order, quantity, replaced=0):
    if is_locked(order):
        return LOCKED
    if quantity < 0:
        return error_result("NegativeQuantityError", "The quantity for an OrderItem cannot be negative")
    if totals(store, order)["totalQuantity"] + quantity - replaced > MOST_ITEMS:
        message = f"Cannot add items. An order may consist of a maximum of {MOST_ITEMS} items"
        return error_result("OrderLimitError", message, maxItems=MOST_ITEMS)
    return None


def too_little_stock(call, store, order, count):
    added = {0: "No items were", 1: "Only 1 item was"}.get(count, f"Only {count} items were")
    message = f"{added} added to the order due to insufficient stock"
    return error_result("InsufficientStockError", message, quantityAvailable=count, order=shown(call, store, order))


@api.mutation("addItemToDraftOrder", selection=ORDER_RESULT)
def add_item_to_draft_order(call, store):
    """Add to a draft's quantity of a variant. `input`: productVariantId, quantity. When stock is short, what there
    is of it is added, and the answer is an error."""
    key, quantity = call.arguments["input"]["productVariantId"], call.arguments["input"]["quantity"]
    order = order_of(call, store)
    if error := quantity_error(store, order, quantity):
        reprice_quietly(call, store, order)  # Even a refused item recalculates the order.
        return error
    variant = need(call, store, "variant", key)
    if not variant["enabled"] or not store.get("product", variant["productId"])["enabled"]:
        not_found(call, "variant", key)
    line = store.find("order_line", orderId=order["id"], variantId=variant["id"]).first()
    held = line["quantity"] if line else 0
    count = max(min(quantity, saleable(store, variant) - held), 0)
    if count and line:
        save(call, store, line, {"quantity": held + count, "unitPrice": variant["price"]})
    elif count:
        fields = {"orderId": order["id"], "variantId": variant["id"], "quantity": count, "orderPlacedQuantity": 0}
        fields |= {"unitPrice": variant["price"], "taxRate": tax_rate(store)["value"]}
        store.put("line_stock", {"id": insert(call, store, "order_line", fields)["id"], "allocated": 0, "sold": 0})
    reprice(call, store, order)
    return shown(call, store, order) if 0 < count == quantity else too_little_stock(call, store, order, count)


def line_of(call, store, order, key):
    line = lookup(store, "order_line", key)
    if line is None or line["orderId"] != order["id"]:
        bad_input(call, f"This order does not contain an OrderLine with the id {decode_id(key)}")
    return line


def remove_line(call, store, order, line):
    """The shipping method goes with the last of the lines that the order had when it was chosen."""
    store.delete(line)
    if not any(store.get("order_line", key) for key in store.get("pricing", order["id"])["shippedLineIds"]):
        save(call, store, order, {"shippingMethodId": None})


@api.mutation("adjustDraftOrderLine", selection=ORDER_RESULT)
def adjust_draft_order_line(call, store):
    """Set a draft line's quantity, at the current price; 0 removes it. `input`: orderLineId, quantity. When stock is
    short, the line gets what there is, and the answer is an error."""
    key, quantity = call.arguments["input"]["orderLineId"], call.arguments["input"]["quantity"]
    order = order_of(call, store)
    if quantity == 0 and is_locked(order):  # Only a removal checks the state before the line.
        return LOCKED
    line = line_of(call, store, order, key)
    if error := quantity_error(store, order, quantity, line["quantity"]):
        reprice_quietly(call, store, order)
        return error
    variant = store.get("variant", line["variantId"])
    count = max(min(quantity, saleable(store, variant)), 0)
    if count:
        save(call, store, line, {"quantity": count, "unitPrice": variant["price"]})
    else:
        remove_line(call, store, order, line)
    reprice(call, store, order)
    return shown(call, store, order) if count == quantity else too_little_stock(call, store, order, count)


@api.mutation("removeDraftOrderLine", selection=ORDER_RESULT)
def remove_draft_order_line(call, store):
    """Remove a line from a draft."""
    order, key = order_of(call, store), call.arguments["orderLineId"]
    if is_locked(order):
        return LOCKED
    remove_line(call, store, order, line_of(call, store, order, key))
    return shown(call, store, reprice(call, store, order))


@api.mutation("setCustomerForDraftOrder", selection=ORDER_RESULT)
def set_customer_for_draft_order(call, store):
    """Give an order to the customer with `customerId`. Their address is not copied to it."""
    key = call.arguments.get("customerId")
    if call.arguments.get("input") and not key:
        call.refuse("Creating a guest customer for a draft is not modelled.")
    if not key:
        bad_input(call, 'Either "customerId" or "input" must be supplied to setCustomerForDraftOrder')
    customer = lookup(store, "customer", key)
    if customer is None:
        bad_input(call, f'No customer with the id "{decode_id(key)}" was found in this Channel')
    order = update_quietly(call, store, order_of(call, store), {"customerId": customer["id"]})
    answer = shown(call, store, order)
    save(call, store, order, touch=True)  # The answer still shows the old updatedAt.
    return answer


@api.mutation("setDraftOrderShippingAddress", selection=f"{{ {ORDER} }}")
def set_draft_order_shipping_address(call, store):
    """Replace an order's whole shipping address. `input`: streetLine1, countryCode (as in SE), and optionally
    fullName, company, streetLine2, city, province, postalCode and phoneNumber."""
    order, given = order_of(call, store), call.arguments["input"]
    country = country_of(call, store, given["countryCode"])
    pick(given, *DEFAULT_FLAGS)  # Accepted, but they mean nothing on an order.
    address = NO_ADDRESS | pick(given, *ADDRESS_TEXT) | {"countryCode": country["code"], "country": country["name"]}
    return shown(call, store, reprice_quietly(call, store, order, {"shippingAddress": address}))


@api.query("eligibleShippingMethodsForDraftOrder", selection="{ id name price priceWithTax }")
def list_eligible_shipping_methods(call, store):
    """List the shipping methods that an order may use, with prices in cents."""
    order_of(call, store)
    quotes = [pick(row, "id", "code", "name", "description") | quote(row) for row in store.find("shipping_method")]
    return sorted(quotes, key=lambda each: each["price"])


@api.mutation("setDraftOrderShippingMethod", selection=ORDER_RESULT)
def set_draft_order_shipping_method(call, store):
    """Choose a draft's shipping method."""
    order, method = order_of(call, store), lookup(store, "shipping_method", call.arguments["shippingMethodId"])
    if is_locked(order):
        return LOCKED
    if method is None:
        message = "This Order is not eligible for the selected ShippingMethod"
        return error_result("IneligibleShippingMethodError", message)
    if order["shippingMethodId"] is None:
        store.update(store.get("pricing", order["id"]), shippingLineId=str(store.next("shipping_line_id")))
    store.update(store.get("pricing", order["id"]), shippedLineIds=[line["id"] for line in lines_of(store, order)])
    return shown(call, store, reprice_quietly(call, store, order, {"shippingMethodId": method["id"]}))


def promotion_for(store, code):
    rows = [row for row in live(store, "promotion") if row["enabled"] and row["couponCode"]]
    return next((row for row in rows if row["couponCode"].lower() == code.lower()), None)


def uses_of(store, promotion):
    orders = [store.get("order", row["id"]) for row in store.find("pricing", promotionIds=promotion["id"])]
    return [each for each in orders if each and not each["active"] and each["state"] not in ("Draft", "Cancelled")]


def coupon_error(call, store, order, code):
    promotion = promotion_for(store, code)
    if promotion is None:
        return error_result("CouponCodeInvalidError", f'Coupon code "{code}" is not valid', couponCode=code)
    if promotion["endsAt"] and promotion["endsAt"] < iso(call.now):
        return error_result("CouponCodeExpiredError", f'Coupon code "{code}" has expired', couponCode=code)
    uses = uses_of(store, promotion)
    own = [each for each in uses if each["customerId"] == order["customerId"]]
    own_limit = order["customerId"] and promotion["perCustomerUsageLimit"]
    for limit, used in ((own_limit, own), (promotion["usageLimit"], uses)):
        if limit is not None and len(used) >= limit:
            message = f"Coupon code cannot be used more than {'once' if limit == 1 else f'{limit} times'} per customer"
            return error_result("CouponCodeLimitError", message, couponCode=code, limit=limit)
    return None


def held_code(order, code):
    return next((each for each in order["couponCodes"] if each.lower() == code.lower()), None)


def drop_coupon(call, store, order, code):
    record(call, store, order, "ORDER_COUPON_REMOVED", {"couponCode": code})
    kept = [each for each in order["couponCodes"] if each != code]
    return reprice(call, store, save(call, store, order, {"couponCodes": kept}))


@api.mutation("applyCouponCodeToDraftOrder", selection=ORDER_RESULT)
def apply_coupon_code_to_draft_order(call, store):
    """Add a coupon code to an order. Several codes stack."""
    order, code = order_of(call, store), call.arguments["couponCode"]
    if held_code(order, code):
        return shown(call, store, order)
    if error := coupon_error(call, store, order, code):  # The order's state is not checked.
        return error
    promotion = promotion_for(store, code)
    code = promotion["couponCode"]
    record(call, store, order, "ORDER_COUPON_APPLIED", {"couponCode": code, "promotionId": int(promotion["id"])})
    order = save(call, store, order, {"couponCodes": [*order["couponCodes"], code]})
    return shown(call, store, reprice(call, store, order))


@api.mutation("removeCouponCodeFromDraftOrder", selection=f"{{ {ORDER} }}")
def remove_coupon_code_from_draft_order(call, store):
    """Take a coupon code off an order."""
    order = need(call, store, "order", call.arguments["orderId"], nullable=True)
    code = held_code(order, call.arguments["couponCode"])
    return shown(call, store, drop_coupon(call, store, order, code) if code else order)
