"""Promotions, and the shop's read-only settings."""

from . import views
from .lists import LIST, in_heap_order, paged
from .main import (
    DELETED,
    DELETION,
    RESULT,
    api,
    bad_input,
    date_of,
    english,
    error_result,
    insert,
    live,
    lookup,
    need,
    not_null,
    pick,
    save,
)

PROMOTION = (
    "id name enabled couponCode startsAt endsAt perCustomerUsageLimit usageLimit "
    "conditions { code args { name value } } actions { code args { name value } }"
)
PROMOTION_RESULT = f"{{ __typename ... on Promotion {{ {PROMOTION} }} {RESULT} }}"
OPTIONAL = ("startsAt", "endsAt", "couponCode", "perCustomerUsageLimit", "usageLimit")
MISSING = error_result(
    "MissingConditionsError", "A Promotion must have either at least one condition or a coupon code set"
)
# Vendure's built-in operations, with their arguments.
OPERATIONS = {
    "PromotionAction": {
        "order_fixed_discount": ["discount"],
        "order_line_fixed_discount": ["discount"],
        "order_percentage_discount": ["discount"],
        "facet_based_discount": ["discount", "facets"],
        "products_percentage_discount": ["discount", "productVariantIds"],
        "free_shipping": [],
        "buy_x_get_y_free": [],
    },
    "PromotionCondition": {
        "minimum_order_amount": ["amount", "taxInclusive"],
        "at_least_n_with_facets": ["minimum", "facets"],
        "contains_products": ["minimum", "productVariantIds"],
        "customer_group": ["customerGroupId"],
        "buy_x_get_y_free": ["amountX", "variantIdsX", "amountY", "variantIdsY"],
    },
}


@api.query("promotions", parameters=LIST, selection=f"{{ totalItems items {{ {PROMOTION} }} }}")
def list_promotions(call, store):
    """List promotions. Filter by id, name, enabled, couponCode, startsAt, endsAt or the usage limits."""
    rows = in_heap_order(store, live(store, "promotion"))
    return paged(call, rows, call.arguments.get("options"), lambda row: views.promotion(call, store, row))


@api.query("promotion", selection=f"{{ {PROMOTION} }}")
def get_promotion(call, store):
    """Read a promotion."""
    return views.maybe(call, store, views.promotion, lookup(store, "promotion", call.arguments["id"]))


def operation(call, kind, given):
    code, values = given["code"], {each["name"]: each["value"] for each in given["arguments"]}
    if code not in OPERATIONS[kind]:
        bad_input(call, f'No {kind} with the code "{code}" could be found')
    names = [name for name in OPERATIONS[kind][code] if name in values]
    return {"code": code, "args": [{"name": name, "value": values[name]} for name in names]}


def promotion_fields(call, given):
    fields = pick(given, "enabled", *OPTIONAL) | english(call, given, "name", "description")
    for name in ("startsAt", "endsAt"):
        if fields.get(name) is not None:
            fields[name] = date_of(call, fields[name])
    for name, kind in (("conditions", "PromotionCondition"), ("actions", "PromotionAction")):
        if given.get(name) is not None:
            fields[name] = [operation(call, kind, each) for each in given[name]]
    not_null(call, "promotion", fields, "enabled")
    return fields


@api.mutation("createPromotion", selection=PROMOTION_RESULT)
def create_promotion(call, store):
    """Create a promotion. `input`: translations [{languageCode: "en", name}], enabled, couponCode, conditions (may
    be []), actions [{code: "order_percentage_discount", arguments: [{name: "discount", value: "10"}]}], and
    optionally startsAt, endsAt, usageLimit and perCustomerUsageLimit."""
    fields = dict.fromkeys(OPTIONAL) | {"description": ""} | promotion_fields(call, call.arguments["input"])
    if not fields["conditions"] and not fields["couponCode"]:
        return MISSING
    if fields.get("name") is None:
        call.refuse("A promotion without a name is not modelled.")
    return views.promotion(call, store, insert(call, store, "promotion", fields))


@api.mutation("updatePromotion", selection=PROMOTION_RESULT)
def update_promotion(call, store):
    """Change a promotion. `input`: id, and any field of create_promotion. Orders are not recalculated."""
    given = call.arguments["input"]
    row = need(call, store, "promotion", given["id"])
    fields = promotion_fields(call, given)
    changed = row | fields
    if not changed["conditions"] and not changed["couponCode"]:
        return MISSING
    return views.promotion(call, store, save(call, store, row, fields, touch=True))


@api.mutation("deletePromotion", selection=DELETION)
def delete_promotion(call, store):
    """Delete a promotion."""
    save(call, store, need(call, store, "promotion", call.arguments["id"]), {"deleted": True})
    return DELETED


def settings_list(call, store, table):
    return paged(call, store.find(table), call.arguments.get("options"), dict)


@api.query("countries", parameters=LIST, selection="{ items { code name enabled } }")
def list_countries(call, store):
    """List the countries that addresses may be in."""
    return settings_list(call, store, "country")


@api.query("shippingMethods", parameters=LIST, selection="{ items { id name calculator { args { name value } } } }")
def list_shipping_methods(call, store):
    """List shipping methods, with their rates in net cents."""
    return settings_list(call, store, "shipping_method")


@api.query("paymentMethods", parameters=LIST, selection="{ items { id code name enabled } }")
def list_payment_methods(call, store):
    """List payment methods."""
    return settings_list(call, store, "payment_method")


@api.query("taxRates", parameters=LIST, selection="{ items { id name value } }")
def list_tax_rates(call, store):
    """List tax rates, in percent."""
    return settings_list(call, store, "tax_rate")


@api.query("globalSettings", selection="{ trackInventory outOfStockThreshold }")
def get_global_settings(call, store):
    """Read the shop's stock settings."""
    return pick(store.get("settings", "global"), "trackInventory", "outOfStockThreshold")
