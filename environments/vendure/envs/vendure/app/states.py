"""The order and fulfillment state machines."""

from .history import record
from .main import error_result, iso, save
from .pricing import lines_of, totals
from .stock import move, saleable

PAID = ["PaymentAuthorized", "PaymentSettled"]
RESUMED = [*PAID, "PartiallyShipped", "Shipped", "PartiallyDelivered"]
ORDER_STATES = {
    "Draft": ["Cancelled", "ArrangingPayment"],
    "AddingItems": ["ArrangingPayment", "Cancelled"],
    "ArrangingPayment": [*PAID, "AddingItems", "Cancelled"],
    "PaymentAuthorized": ["PaymentSettled", "Cancelled", "Modifying", "ArrangingAdditionalPayment"],
    "PaymentSettled": [
        *("PartiallyDelivered", "Delivered", "PartiallyShipped", "Shipped"),
        *("Cancelled", "Modifying", "ArrangingAdditionalPayment"),
    ],
    "PartiallyShipped": ["Shipped", "PartiallyDelivered", "Cancelled", "Modifying"],
    "Shipped": ["PartiallyDelivered", "Delivered", "Cancelled", "Modifying"],
    "PartiallyDelivered": ["Delivered", "Cancelled", "Modifying"],
    "Delivered": ["Cancelled"],
    "Modifying": [*RESUMED, "ArrangingAdditionalPayment"],
    "ArrangingAdditionalPayment": [*RESUMED, "Cancelled"],
    "Cancelled": [],
}
FULFILLMENT_STATES = {
    "Pending": ["Shipped", "Delivered", "Cancelled"],
    "Shipped": ["Delivered", "Cancelled"],
    "Delivered": ["Cancelled"],
    "Cancelled": [],
}


def amount_due(store, order):
    paid = sum(payment["amount"] for payment in store.find("payment", orderId=order["id"]))
    return totals(store, order)["totalWithTax"] - paid


def fulfilled_parts(store, line):
    """The (state, quantity) of each fulfillment of a line that was not cancelled."""
    return [
        (each["state"], part["quantity"])
        for each in store.find("fulfillment", orderId=line["orderId"])
        for part in each["lines"]
        if part["orderLineId"] == line["id"] and each["state"] != "Cancelled"
    ]


def unfulfilled(store, line):
    return line["quantity"] - sum(quantity for _, quantity in fulfilled_parts(store, line))


def progress(store, order, state):
    """Whether "all", "some" or "none" of an order's items are in exactly this fulfillment state."""
    lines = [line for line in lines_of(store, order) if line["quantity"]]
    states = {found for line in lines for found, _ in fulfilled_parts(store, line)}
    if states <= {state} and all(unfulfilled(store, line) <= 0 for line in lines):
        return "all"
    return "some" if state in states else "none"


def checkout_obstacle(store, order):
    variants = [(line, store.get("variant", line["variantId"])) for line in lines_of(store, order)]
    prefix = 'Cannot transition Order to the "ArrangingPayment" state'
    if order["state"] == "AddingItems" and any(variant.get("deleted") for _, variant in variants):
        return (
            'Cannot transition to "ArrangingPayment" because the Order contains ProductVariants which are no '
            "longer available"
        )
    if not variants:
        return "message.cannot-transition-to-payment-when-order-is-empty"
    if order["customerId"] is None:
        return f"{prefix} without Customer details"
    if order["shippingMethodId"] is None:
        return f"{prefix} without a ShippingMethod"
    short = [variant["name"] for line, variant in variants if line["quantity"] > saleable(store, variant)]
    return f"{prefix} due to insufficient stock of {', '.join(short)}" if short else None


def obstacle(store, order, state):
    """Why an order may not enter a state, or None."""
    prefix = f'Cannot transition Order to the "{state}" state'
    if state not in ORDER_STATES[order["state"]]:
        return f'Cannot transition Order from "{order["state"]}" to "{state}"'
    if order["state"] == "ArrangingAdditionalPayment":
        if state == "Cancelled":
            return None
        if amount_due(store, order) > 0:
            return 'Cannot transition away from "ArrangingAdditionalPayment" unless Order total is covered by Payments'
    if state == "ArrangingPayment":
        return checkout_obstacle(store, order)
    if state == "PaymentAuthorized":  # Manual payments are settled at once, so none is ever authorized.
        return f"{prefix} when the total is not covered by authorized Payments"
    if state == "PaymentSettled" and amount_due(store, order) > 0:
        return f"{prefix} when the total is not covered by settled Payments"
    is_placed = order["state"] not in ("AddingItems", "ArrangingPayment")
    if state == "Cancelled" and is_placed and any(line["quantity"] for line in lines_of(store, order)):
        return f"{prefix} unless all OrderItems are cancelled"
    stage, extent = state.removeprefix("Partially"), "some" if state.startswith("Partially") else "all"
    if stage in ("Shipped", "Delivered") and progress(store, order, stage) != extent:
        return f"{prefix} unless {extent} OrderItems are {stage.lower()}"
    return None


def transition(call, store, order, state):
    """Move an order to a state. Gives an error result if it cannot, and otherwise None."""
    order = store.get("order", order["id"])
    before, changes = order["state"], {"state": state}
    if why := obstacle(store, order, state):
        message = f'Cannot transition Order from "{before}" to "{state}"'
        return error_result("OrderStateTransitionError", message, transitionError=why, fromState=before, toState=state)
    if before == "ArrangingPayment" and state in PAID:
        changes |= {"active": False, "orderPlacedAt": iso(call.now)}
        for line in lines_of(store, order):
            move(store, store.update(line, orderPlacedQuantity=line["quantity"]), allocated=line["quantity"])
    if state in ("Cancelled", "ArrangingPayment"):
        changes["active"] = state == "ArrangingPayment"
    update_quietly(call, store, order, changes)
    record(call, store, order, "ORDER_STATE_TRANSITION", {"from": before, "to": state})
    return None


def update_quietly(call, store, order, changes):
    """Some saves write the order's old updatedAt back."""
    return store.update(save(call, store, order, changes), updatedAt=order["updatedAt"])
