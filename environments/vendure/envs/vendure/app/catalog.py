"""Products, variants and facets."""

import unicodedata

import re2

from . import views
from .lists import LIST, in_heap_order, paged
from .main import (
    DELETED,
    DELETION,
    api,
    bad_input,
    decode_id,
    english,
    existing_ids,
    insert,
    live,
    lookup,
    need,
    not_null,
    pick,
    plural,
    save,
)

VARIANT = "{ id sku name enabled price priceWithTax stockOnHand stockAllocated productId }"
PRODUCT = f"{{ id name slug description enabled facetValues {{ id name }} variants {VARIANT} }}"
FACET = "{ id code name isPrivate values { id code name } }"
VARIANT_DEFAULTS = {
    "enabled": True,
    "price": 0,
    "stockOnHand": 0,
    "trackInventory": "INHERIT",
    "outOfStockThreshold": 0,
    "useGlobalOutOfStockThreshold": True,
}


@api.query("products", parameters=LIST, selection="{ totalItems items { id name slug enabled } }")
def list_products(call, store):
    """List products. Filter by id, name, slug, description, enabled, facetValueId or a variant's sku."""
    columns = {
        "facetValueId": lambda row: row["facetValueIds"],
        "optionGroupId": lambda row: row["optionGroupIds"],
        "languageCode": lambda row: "en",
        "sku": lambda row: [variant["sku"] for variant in live(store, "variant", productId=row["id"])],
    }
    options = call.arguments.get("options")
    return paged(call, live(store, "product"), options, lambda row: views.product(call, store, row), columns)


@api.query("product", selection=PRODUCT)
def get_product(call, store):
    """Read a product, with its facet values and variants, by `id` or by `slug`. Prices are in cents."""
    key, slug = call.arguments.get("id"), call.arguments.get("slug")
    if key not in (None, ""):
        row = lookup(store, "product", key)
        if row and slug and row["slug"] != slug:
            bad_input(call, "The provided id and slug refer to different Products", nullable=True)
    elif slug:
        row = next(iter(live(store, "product", slug=slug)), None)
    else:
        bad_input(call, "Either the Product id or slug must be provided", nullable=True)
    return views.maybe(call, store, views.product, row)


def unique(wanted, taken):
    """Number a slug or code that is in use: tea, tea-2, tea-3."""
    found, suffix = wanted, 1
    while found in taken:
        suffix += 1
        found = re2.sub(r"-\d+$", "", found) + f"-{suffix}"
    return found


def slugify(text):
    text = unicodedata.normalize("NFD", text.replace("ß", "ss")).lower()
    text = re2.sub("[\u0300-\u036f" + r"""!"£$%^&*()+\[\]{};:@#~?\\/,|><`¬'=‘’©®™]""", "", text)
    return re2.sub(r"\s+", "-", text)


def product_fields(call, store, given, key=None):
    fields = english(call, given, "name", "slug", "description") | pick(given, "enabled")
    if fields.get("slug"):
        taken = {row["slug"] for row in live(store, "product") if row["id"] != key}
        fields["slug"] = unique(slugify(fields["slug"]), taken)
    if given.get("facetValueIds") is not None:
        fields["facetValueIds"] = existing_ids(store, "facet_value", given["facetValueIds"])
    return fields


def check_product(call, fields):
    not_null(call, "product_translation", fields, "name", "slug", "description")
    not_null(call, "product", fields, "enabled")


@api.mutation("createProduct", selection=PRODUCT)
def create_product(call, store):
    """Create a product. `input`: translations [{languageCode: "en", name, slug, description}], enabled,
    facetValueIds. It has no variants until you create them."""
    given = call.arguments["input"]
    if not given["translations"]:
        call.refuse("A product without a translation is saved, but cannot be read back.")
    blank = dict.fromkeys(("name", "slug", "description"))
    fields = blank | {"enabled": True, "facetValueIds": [], "optionGroupIds": []} | product_fields(call, store, given)
    check_product(call, fields)
    return views.product(call, store, insert(call, store, "product", fields))


@api.mutation("updateProduct", selection=PRODUCT)
def update_product(call, store):
    """Change a product. `input`: id, and any of enabled, facetValueIds (the whole list), translations
    [{languageCode: "en", name, slug, description}]."""
    given = call.arguments["input"]
    row = need(call, store, "product", given["id"])
    fields = product_fields(call, store, given, row["id"])
    check_product(call, fields)
    return views.product(call, store, save(call, store, row, fields, touch=True))


@api.mutation("deleteProduct", selection=DELETION)
def delete_product(call, store):
    """Delete a product and its variants. Orders keep their lines."""
    row = need(call, store, "product", call.arguments["id"])
    for each in [row, *live(store, "variant", productId=row["id"])]:
        save(call, store, each, {"deleted": True})
    return DELETED


@api.query("productVariants", parameters=LIST, selection=f"{{ totalItems items {VARIANT} }}")
def list_product_variants(call, store):
    """List variants, or those of `productId`. Filter and sort by id, sku, name, price (net cents), enabled or
    productId; not by stock."""
    key = call.arguments.get("productId")
    rows = live(store, "variant", productId=decode_id(key)) if key else live(store, "variant")
    return views.variant_list(call, store, rows, call.arguments.get("options"))


@api.query("productVariant", selection=VARIANT[:-1] + "product { id name } }")
def get_product_variant(call, store):
    """Read a variant, with its price in cents and its stock."""
    return views.maybe(call, store, views.variant, lookup(store, "variant", call.arguments["id"]))


def variant_fields(call, store, given):
    fields = pick(given, "sku", *VARIANT_DEFAULTS) | english(call, given, "name")
    for name in ("price", "stockOnHand"):
        if fields.get(name) is None:
            fields.pop(name, None)
    for level in given.get("stockLevels") or []:
        if decode_id(level["stockLocationId"]) != store.get("settings", "channel")["stockLocationId"]:
            call.refuse("Only the default stock location is known.")
        fields["stockOnHand"] = level["stockOnHand"]
    if given.get("facetValueIds") is not None:
        fields["facetValueIds"] = existing_ids(store, "facet_value", given["facetValueIds"])
    not_null(call, "product_variant_translation", fields, "name")
    not_null(call, "product_variant", fields, *fields)
    return fields


def check_options(call, store, product, chosen):
    groups = [store.get("option_group", key) for key in product["optionGroupIds"]]
    counts = [sum(option["id"] in chosen for option in group["options"]) for group in groups]
    if len(chosen) != len(groups) or any(count != 1 for count in counts):
        codes = ", ".join(group["code"] for group in groups)
        bad_input(call, f"ProductVariant optionIds must include one optionId from each of the groups: {codes}")
    for other in live(store, "variant", productId=product["id"]):
        if other["optionIds"] == chosen:
            bad_input(call, f"A ProductVariant with the selected options already exists: {other['name']}")


@api.mutation("createProductVariants", selection=VARIANT)
def create_product_variants(call, store):
    """Create variants. `input`: a list of {productId, sku, price (net cents), stockOnHand, optionIds, translations
    [{languageCode: "en", name}]}. A product without option groups can have only one."""
    rows = []
    for given in call.arguments["input"]:
        product = need(call, store, "product", given["productId"])
        options = sorted(map(decode_id, given.get("optionIds") or []), key=int)
        check_options(call, store, product, options)
        fields = {"productId": product["id"], "optionIds": options, "facetValueIds": [], "stockAllocated": 0}
        fields |= VARIANT_DEFAULTS | variant_fields(call, store, given)
        if not given["translations"]:
            call.refuse("A variant without a translation is not modelled.")
        not_null(call, "product_variant_translation", {"name": fields.get("name")}, "name")
        rows.append(insert(call, store, "variant", fields))
    return views.each(call, store, views.variant, rows)


@api.mutation("updateProductVariants", selection=VARIANT)
def update_product_variants(call, store):
    """Change variants. `input`: a list of {id, and any of sku, price (net cents), stockOnHand (the new level),
    enabled, translations [{languageCode: "en", name}]}."""
    keys = []
    for given in call.arguments["input"]:
        row = need(call, store, "variant", given["id"])
        if (given.get("stockOnHand") or 0) < threshold_floor(store, row):
            bad_input(call, "stockOnHand cannot be a negative value")
        keys.append(save(call, store, row, variant_fields(call, store, given), touch=True)["id"])
    return views.each(call, store, views.variant, [store.get("variant", key) for key in sorted(set(keys), key=int)])


@api.mutation("deleteProductVariant", selection=DELETION)
def delete_product_variant(call, store):
    """Delete one variant. Its product stays."""
    save(call, store, need(call, store, "variant", call.arguments["id"], deleted_too=True), {"deleted": True})
    return DELETED


def threshold_floor(store, variant):
    """Stock may be negative only as far as a back-order threshold allows."""
    source = store.get("settings", "global") if variant["useGlobalOutOfStockThreshold"] else variant
    return min(source["outOfStockThreshold"], 0)


@api.query("facets", parameters=LIST, selection=f"{{ totalItems items {FACET} }}")
def list_facets(call, store):
    """List facets (ways to classify products) with their values. Filter by id, code, name or isPrivate."""
    rows = in_heap_order(store, store.find("facet"))
    return paged(call, rows, call.arguments.get("options"), lambda row: views.facet(call, store, row))


@api.query("facet", selection=FACET)
def get_facet(call, store):
    """Read a facet with its values."""
    return views.maybe(call, store, views.facet, lookup(store, "facet", call.arguments["id"]))


def name_of(call, table, given):
    if not given["translations"]:
        call.refuse("A row without a translation is not modelled.")
    fields = {"name": None} | english(call, given, "name")
    not_null(call, f"{table}_translation", fields, "name")
    return fields


def add_facet_value(call, store, facet, given):
    fields = {"facetId": facet["id"], "code": given["code"]} | name_of(call, "facet_value", given)
    return insert(call, store, "facet_value", fields)


@api.mutation("createFacet", selection=FACET)
def create_facet(call, store):
    """Create a facet. `input`: code, isPrivate, translations [{languageCode: "en", name}], and optionally values
    [{code, translations}]."""
    given = call.arguments["input"]
    code = unique(given["code"], {row["code"] for row in store.find("facet")})
    row = insert(call, store, "facet", {"code": code, "isPrivate": given["isPrivate"]} | name_of(call, "facet", given))
    for value in given.get("values") or []:
        add_facet_value(call, store, row, value)
    return views.facet(call, store, row)


@api.mutation("createFacetValues", selection="{ id code name facetId }")
def create_facet_values(call, store):
    """Add values to one facet. `input`: a list of {facetId, code, translations [{languageCode: "en", name}]}."""
    given = call.arguments["input"]
    if not given:
        call.error("Cannot read properties of undefined (reading 'facetId')")
    facet = need(call, store, "facet", next(each["facetId"] for each in given))  # The first one's facet takes them all.
    return [views.facet_value(call, store, add_facet_value(call, store, facet, each)) for each in given]


def delete_facet_value(call, store, key, force):
    value = need(call, store, "facet_value", key)
    users = {"Product": "product", "ProductVariant": "variant"}
    counts = {name: len(live(store, table, facetValueIds=value["id"])) for name, table in users.items()}
    usage = ", ".join(plural(count, name) for name, count in counts.items() if count)
    if usage and not force:
        return {"result": "NOT_DELETED", "message": f'The FacetValue "{value["code"]}" is assigned to {usage}'}
    for table in users.values():
        for row in store.find(table, facetValueIds=value["id"]):
            store.update(row, facetValueIds=[each for each in row["facetValueIds"] if each != value["id"]])
    store.delete(value)
    return {"result": "DELETED", "message": usage and f"The selected FacetValue was removed from {usage} and deleted"}


@api.mutation("deleteFacetValues", selection=DELETION)
def delete_facet_values(call, store):
    """Delete facet values by `ids`. One that is in use is deleted only with `force`."""
    force = call.arguments.get("force")
    return [delete_facet_value(call, store, key, force) for key in call.arguments["ids"]]
