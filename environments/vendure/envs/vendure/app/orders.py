"""Reading orders, and taking them through payment, fulfillment and cancellation."""

from . import views
from .customers import NOTES
from .history import record
from .lists import LIST
from .main import RESULT, api, decode_id, error_result, insert, lookup, need, not_null, save
from .pricing import lines_of
from .states import FULFILLMENT_STATES, ORDER_STATES, amount_due, progress, transition, unfulfilled
from .stock import is_tracked, move

SUMMARY = "id code state orderPlacedAt totalQuantity totalWithTax currencyCode customer { id firstName lastName }"
FULFILLMENT = "id state method trackingCode lines { orderLineId quantity }"
ORDER = (
    f"{SUMMARY} nextStates subTotalWithTax shippingWithTax couponCodes discounts {{ description amountWithTax }} "
    "lines { id quantity unitPriceWithTax linePriceWithTax productVariant { id sku name } } "
    "shippingAddress { fullName streetLine1 city postalCode countryCode } shippingLines { shippingMethod { id name } } "
    f"payments {{ id state method amount transactionId }} fulfillments {{ {FULFILLMENT} }}"
)
ORDER_RESULT = f"{{ __typename ... on Order {{ {ORDER} }} {RESULT} }}"
FULFILLMENT_RESULT = f"{{ __typename ... on Fulfillment {{ {FULFILLMENT} nextStates }} {RESULT} }}"
NO_LINES = error_result("EmptyOrderLineSelectionError", "At least one OrderLine must be specified")


def shown(call, store, order):
    return views.order(call, store, store.get("order", order["id"]))


@api.query("orders", parameters=LIST, selection=f"{{ totalItems items {{ {SUMMARY} }} }}")
def list_orders(call, store):
    """List orders, drafts too. Filter and sort by id, code, state, orderPlacedAt, customerLastName, transactionId,
    totalQuantity or totalWithTax (cents)."""
    return views.order_list(call, store, store.find("order"), call.arguments.get("options"))


@api.query("order", selection=f"{{ {ORDER} {NOTES % 'ORDER'} }}")
def get_order(call, store):
    """Read an order, with lines, shipping, payments, fulfillments and notes. Amounts are in cents."""
    return views.maybe(call, store, views.order, lookup(store, "order", call.arguments["id"]))


@api.mutation("addNoteToOrder", selection="{ id }")
def add_note_to_order(call, store):
    """Add a note to an order. `input`: id (the order's), note, isPublic."""
    given = call.arguments["input"]
    order = need(call, store, "order", given["id"])
    record(call, store, order, "ORDER_NOTE", {"note": given["note"]}, given["isPublic"])
    return shown(call, store, order)


@api.mutation("transitionOrderToState", selection=ORDER_RESULT)
def transition_order_to_state(call, store):
    """Move an order to one of its nextStates, such as a finished draft to ArrangingPayment."""
    order = need(call, store, "order", call.arguments["id"], nullable=True)
    return transition(call, store, order, call.arguments["state"]) or shown(call, store, order)


@api.mutation("addManualPaymentToOrder", selection=ORDER_RESULT)
def add_manual_payment_to_order(call, store):
    """Record payment of all that is due on an order in ArrangingPayment. `input`: orderId, method (a payment
    method's code), transactionId, metadata (required; may be {})."""
    given = dict(call.arguments["input"].items())
    order = need(call, store, "order", given["orderId"])
    if order["state"] not in ("ArrangingPayment", "ArrangingAdditionalPayment"):
        states = '"ArrangingPayment" or "ArrangingAdditionalPayment"'
        message = f"A manual payment may only be added when in the {states} states"
        return error_result("ManualPaymentStateError", message)
    fields = {name: given.get(name) for name in ("method", "transactionId", "metadata")}
    not_null(call, "payment", fields, "metadata")
    fields |= {"orderId": order["id"], "amount": amount_due(store, order), "state": "Settled", "errorMessage": None}
    step = {"paymentId": int(insert(call, store, "payment", fields)["id"]), "from": "Created", "to": "Settled"}
    record(call, store, order, "ORDER_PAYMENT_TRANSITION", step)
    if order["state"] == "ArrangingPayment":
        transition(call, store, order, "PaymentSettled")
    return shown(call, store, order)


def chosen_lines(call, store, given):
    return [(need(call, store, "order_line", each["orderLineId"]), each["quantity"]) for each in given]


def shortage(store, line, quantity):
    variant = store.get("variant", line["variantId"])
    if not is_tracked(store, variant) or quantity <= variant["stockOnHand"]:
        return None
    name, stock = variant["name"], variant["stockOnHand"]
    message = f'Cannot create a Fulfillment as "{name}" has insufficient stockOnHand ({stock})'
    return error_result(
        "InsufficientStockOnHandError",
        message,
        productVariantId=variant["id"],
        productVariantName=name,
        stockOnHand=stock,
    )


def record_step(call, store, fulfillment, before):
    step = {"fulfillmentId": int(fulfillment["id"]), "from": before, "to": fulfillment["state"]}
    record(call, store, store.get("order", fulfillment["orderId"]), "ORDER_FULFILLMENT_TRANSITION", step)


@api.mutation("addFulfillmentToOrder", selection=FULFILLMENT_RESULT)
def add_fulfillment_to_order(call, store):
    """Create a Pending fulfillment, which takes the items out of stock. `input`: lines [{orderLineId, quantity}],
    handler {code: "manual-fulfillment", arguments: [{name: "method", value}, {name: "trackingCode", value}]}."""
    given = call.arguments["input"]
    handler, values = given["handler"]["code"], {each["name"]: each["value"] for each in given["handler"]["arguments"]}
    if not sum(each["quantity"] for each in map(dict, given["lines"])):
        return NO_LINES
    chosen = chosen_lines(call, store, given["lines"])
    if any(quantity > unfulfilled(store, line) for line, quantity in chosen):
        return error_result("ItemsAlreadyFulfilledError", "One or more OrderItems are already part of a Fulfillment")
    for line, quantity in chosen:
        if error := shortage(store, line, quantity):
            return error
    if handler != "manual-fulfillment":
        return error_result("InvalidFulfillmentHandlerError")
    if len({line["orderId"] for line, _ in chosen}) > 1:
        call.refuse("A fulfillment of several orders is not modelled.")
    order = store.get("order", chosen[0][0]["orderId"])  # Its state is not checked: even a draft can be fulfilled.
    parts = [{"orderLineId": line["id"], "quantity": quantity} for line, quantity in chosen]
    fields = {"orderId": order["id"], "state": "Pending", "lines": sorted(parts, key=lambda p: int(p["orderLineId"]))}
    fields |= {name: values.get(name, "") for name in ("method", "trackingCode")}
    row = insert(call, store, "fulfillment", fields)
    for line, quantity in chosen:
        move(store, line, allocated=-quantity, sold=quantity)
    record(call, store, order, "ORDER_FULFILLMENT", {"fulfillmentId": int(row["id"])})
    record_step(call, store, row, "Created")
    return views.fulfillment(call, store, row)


@api.mutation("transitionFulfillmentToState", selection=FULFILLMENT_RESULT)
def transition_fulfillment_to_state(call, store):
    """Move a fulfillment (by its own id) to Shipped, Delivered or Cancelled. The order's state follows."""
    row, state = need(call, store, "fulfillment", call.arguments["id"]), call.arguments["state"]
    before, order = row["state"], store.get("order", row["orderId"])
    if state not in FULFILLMENT_STATES[before]:
        why = f'Cannot transition Fulfillment from "{before}" to "{state}"'
        return error_result("FulfillmentStateTransitionError", transitionError=why, fromState=before, toState=state)
    row = save(call, store, row, {"state": state})
    record_step(call, store, row, before)
    if state == "Cancelled":  # The items return to stock, allocated; the order's state stays.
        for line, quantity in chosen_lines(call, store, row["lines"]):
            move(store, line, allocated=quantity)
            restock(store, line, quantity)
    else:
        target = state if progress(store, order, state) == "all" else f"Partially{state}"
        if target in ORDER_STATES[order["state"]]:
            transition(call, store, order, target)
    return views.fulfillment(call, store, row)


def restock(store, line, quantity):
    move(store, line, sold=-quantity)


def cancel_line(call, store, line, quantity):
    """Both what was allocated and what was sent out go back into stock."""
    tally = store.get("line_stock", line["id"])
    move(store, line, allocated=-min(max(tally["allocated"], 0), quantity))
    restock(store, line, min(max(tally["sold"], 0), quantity))
    save(call, store, line, {"quantity": line["quantity"] - quantity})


def cancel_lines(call, store, order, wanted, given):
    if not sum(each["quantity"] for each in wanted):
        return NO_LINES
    chosen = chosen_lines(call, store, wanted)
    if any(line["orderId"] != order["id"] for line, _ in chosen):
        return error_result("MultipleOrderError")
    if order["active"]:
        message = f'Cannot cancel OrderLines from an Order in the "{order["state"]}" state'
        return error_result("CancelActiveOrderError", message, orderState=order["state"])
    if any(quantity > line["quantity"] for line, quantity in chosen):
        return error_result("QuantityTooGreatError", "The specified quantity is greater than the available OrderItems")
    for line, quantity in chosen:
        cancel_line(call, store, line, quantity)
    shipping = bool(given.get("cancelShipping"))
    save(call, store, order, {"shippingCancelled": order["shippingCancelled"] or shipping}, touch=True)
    data = {"lines": [{"orderLineId": int(line["id"]), "quantity": quantity} for line, quantity in chosen]}
    data |= {"reason": given["reason"]} if given.get("reason") else {}
    record(call, store, order, "ORDER_CANCELLATION", data | {"shippingCancelled": shipping})
    return None


@api.mutation("cancelOrder", selection=ORDER_RESULT)
def cancel_order(call, store):
    """Cancel an order, or only some `lines` [{orderLineId, quantity}] of it. `input`: orderId, and optionally lines,
    reason and cancelShipping (true to drop the shipping charge too). Nothing is refunded."""
    given = dict(call.arguments["input"].items())
    wanted = given.get("lines") and [dict(each.items()) for each in given["lines"]]
    order = need(call, store, "order", decode_id(given["orderId"]))
    if wanted is None and order["active"]:  # An unpaid order only changes state: its lines and totals stay.
        return transition(call, store, order, "Cancelled") or shown(call, store, order)
    if wanted is None:
        wanted = [{"orderLineId": line["id"], "quantity": line["quantity"]} for line in lines_of(store, order)]
    error = cancel_lines(call, store, order, wanted, given)
    if not error and not any(line["quantity"] for line in lines_of(store, order)):
        error = transition(call, store, order, "Cancelled")
    return error or shown(call, store, order)
