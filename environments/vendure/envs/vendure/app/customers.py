"""Customers, their addresses and their groups."""

from . import views
from .history import record
from .lists import LIST, in_heap_order, paged
from .main import (
    DELETED,
    DELETION,
    RESULT,
    api,
    bad_input,
    decode_id,
    error_result,
    existing_ids,
    insert,
    live,
    lookup,
    need,
    not_null,
    pick,
    save,
)

NOTES = 'history(options: {filter: {type: {eq: "%s_NOTE"}}}) { items { id createdAt isPublic data } }'
ADDRESS = (
    "{ id fullName company streetLine1 streetLine2 city postalCode country { code name } defaultShippingAddress "
    "defaultBillingAddress }"
)
CONTACT = "id firstName lastName emailAddress phoneNumber"
CUSTOMER = f"{CONTACT} groups {{ id name }} addresses {ADDRESS}"
CUSTOMER_RESULT = f"{{ __typename ... on Customer {{ {CUSTOMER} }} {RESULT} }}"
DETAILS = ("title", "firstName", "lastName", "phoneNumber", "emailAddress")
ADDRESS_TEXT = ("fullName", "company", "streetLine1", "streetLine2", "city", "province", "postalCode", "phoneNumber")
DEFAULT_FLAGS = ("defaultShippingAddress", "defaultBillingAddress")
CONFLICT = error_result("EmailAddressConflictError", "The email address is not available.")


@api.query("customers", parameters=LIST, selection=f"{{ totalItems items {{ {CONTACT} }} }}")
def list_customers(call, store):
    """List customers. Filter by id, firstName, lastName, emailAddress, phoneNumber or postalCode."""
    return views.customer_list(call, store, live(store, "customer"), call.arguments.get("options"))


@api.query(
    "customer",
    selection=f"{{ {CUSTOMER} orders {{ totalItems items {{ id code state totalWithTax }} }} {NOTES % 'CUSTOMER'} }}",
)
def get_customer(call, store):
    """Read a customer, with groups, addresses, orders (but not drafts) and notes."""
    return views.maybe(call, store, views.customer, lookup(store, "customer", call.arguments["id"]))


def details_of(call, given):
    fields = pick(given, *DETAILS)
    not_null(call, "customer", fields, "firstName", "lastName", "emailAddress")
    email = fields.get("emailAddress", "").strip()
    if email:  # Only what looks like an address is lower-cased.
        fields["emailAddress"] = email.lower() if "." in email.partition("@")[2] else email
    return fields


def holder_of(store, email):
    return next((row for row in live(store, "customer") if row["emailAddress"] == email), None)


def add_customer(call, store, fields, user):
    return insert(call, store, "customer", dict.fromkeys(DETAILS) | fields | {"groupIds": [], "userId": user})


@api.mutation("createCustomer", selection=CUSTOMER_RESULT)
def create_customer(call, store):
    """Create a customer. `input`: firstName, lastName, emailAddress, and optionally title and phoneNumber."""
    fields = details_of(call, call.arguments["input"])
    if holder_of(store, fields["emailAddress"]):
        return CONFLICT
    row = add_customer(call, store, fields, str(store.next("user_id")))
    record(call, store, row, "CUSTOMER_REGISTERED", {"strategy": "native"})
    return views.customer(call, store, row)


@api.mutation("updateCustomer", selection=CUSTOMER_RESULT)
def update_customer(call, store):
    """Change a customer. `input`: id, and any of title, firstName, lastName, emailAddress and phoneNumber."""
    given = call.arguments["input"]
    row = need(call, store, "customer", given["id"])
    fields = details_of(call, given)
    holder = holder_of(store, fields.get("emailAddress"))
    if holder and holder["id"] != row["id"]:
        return CONFLICT
    row = save(call, store, row, fields)
    record(call, store, row, "CUSTOMER_DETAIL_UPDATED", {"input": {"id": int(row["id"])} | fields})
    return views.customer(call, store, row)


@api.mutation("deleteCustomer", selection=DELETION)
def delete_customer(call, store):
    """Delete a customer. They leave their groups; their orders stay."""
    row = need(call, store, "customer", call.arguments["id"])
    for group in store.follow(row, "groupIds"):
        record(call, store, row, "CUSTOMER_REMOVED_FROM_GROUP", {"groupName": group["name"]})
    save(call, store, row, {"deleted": True, "groupIds": []})
    return DELETED


@api.mutation("addNoteToCustomer", selection="{ id }")
def add_note_to_customer(call, store):
    """Add a note to a customer. `input`: id (the customer's), note, isPublic."""
    given = call.arguments["input"]
    row = need(call, store, "customer", given["id"])
    record(call, store, row, "CUSTOMER_NOTE", {"note": given["note"]}, given["isPublic"])
    return views.customer(call, store, row)


def country_of(call, store, code):
    return store.get("country", code) or bad_input(call, f'The countryCode "{code}" was not recognized')


def address_fields(call, store, given):
    fields = pick(given, *ADDRESS_TEXT, *DEFAULT_FLAGS)
    if given.get("countryCode"):
        fields["countryCode"] = country_of(call, store, given["countryCode"])["code"]
    not_null(call, "address", fields, *fields)
    return fields


def address_line(store, row):
    parts = (row["streetLine1"], row["postalCode"], store.get("country", row["countryCode"])["name"])
    return ", ".join(part for part in parts if part)


def take_defaults(call, store, row, fields):
    """A customer has at most one default address of each kind."""
    for other in live(store, "address", customerId=row["customerId"]):
        if other["id"] != row["id"]:
            save(call, store, other, {flag: False for flag in DEFAULT_FLAGS if fields.get(flag)})


@api.mutation("createCustomerAddress", selection=ADDRESS)
def create_customer_address(call, store):
    """Add an address to a customer. `input`: streetLine1, countryCode (as in SE), and optionally fullName, company,
    streetLine2, city, province, postalCode, phoneNumber, defaultShippingAddress and defaultBillingAddress."""
    customer, given = need(call, store, "customer", call.arguments["customerId"]), call.arguments["input"]
    country_of(call, store, given["countryCode"])
    fields = dict.fromkeys(ADDRESS_TEXT, "") | dict.fromkeys(DEFAULT_FLAGS, False) | address_fields(call, store, given)
    row = insert(call, store, "address", fields | {"customerId": customer["id"]})
    take_defaults(call, store, row, fields)
    record(call, store, customer, "CUSTOMER_ADDRESS_CREATED", {"address": address_line(store, row)})
    return views.address(call, store, row)


@api.mutation("updateCustomerAddress", selection=ADDRESS)
def update_customer_address(call, store):
    """Change an address. `input`: id (the address's), and any field of create_customer_address. Orders keep their
    own copies."""
    given = call.arguments["input"]
    row = need(call, store, "address", given["id"])
    fields = address_fields(call, store, given)
    row = save(call, store, row, fields)
    take_defaults(call, store, row, fields)
    data = {"address": address_line(store, row), "input": {"id": int(row["id"])} | fields}
    record(call, store, store.get("customer", row["customerId"]), "CUSTOMER_ADDRESS_UPDATED", data)
    return views.address(call, store, row)


@api.mutation("deleteCustomerAddress", selection="{ success }")
def delete_customer_address(call, store):
    """Delete an address. If it was a default, the customer's oldest other address becomes that."""
    row = need(call, store, "address", call.arguments["id"])
    owner = store.get("customer", row["customerId"])
    record(call, store, owner, "CUSTOMER_ADDRESS_DELETED", {"address": address_line(store, row)})
    store.delete(row)
    for heir in live(store, "address", customerId=owner["id"])[:1]:
        save(call, store, heir, {flag: True for flag in DEFAULT_FLAGS if row[flag]})
    return {"success": True}


@api.query("customerGroups", parameters=LIST, selection="{ totalItems items { id name } }")
def list_customer_groups(call, store):
    """List customer groups. Filter by id or name."""
    rows = in_heap_order(store, store.find("customer_group"))
    return paged(call, rows, call.arguments.get("options"), lambda row: views.customer_group(call, store, row))


@api.query("customerGroup", selection=f"{{ id name customers {{ totalItems items {{ {CONTACT} }} }} }}")
def get_customer_group(call, store):
    """Read a customer group with its members."""
    return views.maybe(call, store, views.customer_group, lookup(store, "customer_group", call.arguments["id"]))


def customers_with(store, keys):
    return [store.get("customer", key) for key in existing_ids(store, "customer", keys)]


def enrol(call, store, group, keys):
    for row in customers_with(store, keys):
        if group["id"] not in row["groupIds"]:
            store.update(row, groupIds=sorted([*row["groupIds"], group["id"]], key=int))
            record(call, store, row, "CUSTOMER_ADDED_TO_GROUP", {"groupName": group["name"]})
    return views.customer_group(call, store, group)


def leave(store, row, group):
    store.update(row, groupIds=[key for key in row["groupIds"] if key != group["id"]])


@api.mutation("createCustomerGroup", selection="{ id name }")
def create_customer_group(call, store):
    """Create a customer group. `input`: name, and optionally customerIds."""
    given = call.arguments["input"]
    return enrol(call, store, insert(call, store, "customer_group", {"name": given["name"]}), given.get("customerIds"))


@api.mutation("updateCustomerGroup", selection="{ id name }")
def update_customer_group(call, store):
    """Rename a customer group. `input`: id, name."""
    given = call.arguments["input"]
    row = need(call, store, "customer_group", given["id"])
    not_null(call, "customer_group", given, "name")
    return views.customer_group(call, store, save(call, store, row, pick(given, "name")))


@api.mutation("deleteCustomerGroup", selection=DELETION)
def delete_customer_group(call, store):
    """Delete a customer group. Its members stay customers."""
    group = need(call, store, "customer_group", call.arguments["id"])
    for row in store.find("customer", groupIds=group["id"]):
        leave(store, row, group)
    store.delete(group)
    return DELETED


@api.mutation("addCustomersToGroup", selection="{ id name }")
def add_customers_to_group(call, store):
    """Add the customers with `customerIds` to a group."""
    keys = call.arguments["customerIds"]
    return enrol(call, store, need(call, store, "customer_group", call.arguments["customerGroupId"]), keys)


@api.mutation("removeCustomersFromGroup", selection="{ id name }")
def remove_customers_from_group(call, store):
    """Remove the customers with `customerIds` from a group. All must be members."""
    rows = customers_with(store, call.arguments["customerIds"])
    group = need(call, store, "customer_group", decode_id(call.arguments["customerGroupId"]))
    for row in rows:
        if group["id"] not in row["groupIds"]:
            bad_input(call, "Customer does not belong to this CustomerGroup")
        leave(store, row, group)
        record(call, store, row, "CUSTOMER_REMOVED_FROM_GROUP", {"groupName": group["name"]})
    return views.customer_group(call, store, group)
