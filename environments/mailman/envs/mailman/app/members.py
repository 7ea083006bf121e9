"""Rosters, and reading, changing and ending memberships."""

from .lists import LIST_ID, list_of, list_view
from .main import app
from .people import address_of
from .rest import (
    ACTION,
    DELIVERY_MODE,
    DELIVERY_STATUS,
    PAGING,
    ROLE,
    arguments,
    choice,
    collection,
    email_or_user_id,
    error,
    found,
    like,
    link,
    no_route,
    one_of,
    setting,
    strings,
    tagged,
    validate,
)

ROLES = ROLE[2].split()
FIELDS = [
    "address",
    "bounce_score",
    "last_bounce_received",
    "last_warning_sent",
    "total_warnings_sent",
    "delivery_mode",
    "email",
    "list_id",
    "subscription_mode",
    "role",
    "user",
    "moderation_action",
    "display_name",
    "self_link",
    "member_id",
]
PAGE_ARGUMENTS = {"count": int, "page": int, "fields": strings}
FILTERS = {
    "list_id": str,
    "subscriber": str,
    "role": choice(ROLE),
    "delivery_mode": choice(DELIVERY_MODE),
    "delivery_status": choice(DELIVERY_STATUS),
    "moderation_action": choice(ACTION, True),
}


def effective_preferences(store, member):
    """The membership's own preferences win over the address's, the user's and the system's."""
    address = store.follow(member, "email")
    user = store.follow(address, "user")
    inherited = setting(store, "system/preferences") | (user["preferences"] if user else {})
    return inherited | address["preferences"] | member["preferences"]


def member_view(call, store, member):
    address = store.follow(member, "email")
    user = store.follow(address, "user")
    names = [
        "bounce_score",
        "last_warning_sent",
        "total_warnings_sent",
        "email",
        "list_id",
        "subscription_mode",
        "role",
        "member_id",
    ]
    own_name = address["display_name"] if member["subscription_mode"] == "as_address" else ""
    view = {name: member[name] for name in names} | {
        "address": link(call, f"addresses/{member['email']}"),
        "delivery_mode": effective_preferences(store, member)["delivery_mode"],
        "display_name": own_name or (user["display_name"] if user else ""),
        "self_link": link(call, f"members/{member['member_id']}"),
    }
    if user:
        view["user"] = link(call, f"users/{user['user_id']}")
    if member["moderation_action"]:
        view["moderation_action"] = member["moderation_action"]
    return view


def member_page(call, store, members, filters=None):
    validate(arguments(call), PAGE_ARGUMENTS | (filters or {}))
    fields = call.query.getlist("fields")

    def view(member):
        for name in fields:
            if name and name not in FIELDS:
                raise error(400, f'Unknown field "{name}" for Member resource. Allowed fields are: {", ".join(FIELDS)}')
        return {name: value for name, value in member_view(call, store, member).items() if not fields or name in fields}

    return collection(call, members, view)


def in_order(members):
    return sorted(members, key=lambda row: (row["list_id"], row["email"], ROLES.index(row["role"])))


def search(store, filters):
    """Without a filter nothing is found. Delivery filters see only the membership's own preferences."""

    def matches(member, name, value):
        if name == "subscriber":
            return like(value.replace("*", "%"), member["email"]) if "*" in value else member["email"] == value.lower()
        return (member["preferences"] if name.startswith("delivery_") else member).get(name) == value

    filters = {name: value for name, value in filters.items() if name in FILTERS}
    members = store.find("member") if filters else []
    return in_order(row for row in members if all(matches(row, *each) for each in filters.items()))


@app.get("/3.1/members", parameters=PAGING)
def list_memberships(call, store):
    """List all memberships, by list: its owners, then moderators, then members."""
    order = ["owner", "moderator", "member"]
    members = store.find("member").where(lambda row: row["role"] in order)
    members = sorted(members, key=lambda row: (row["list_id"], order.index(row["role"]), row["email"]))
    return member_page(call, store, members)


@app.post("/3.1/members/find", read_only=True, tool=False)
@app.get("/3.1/members/find", parameters=PAGING | {"role": one_of(ROLE), "delivery_mode": one_of(DELIVERY_MODE)})
def find_memberships(call, store):
    """Find memberships by at least one of `list_id` (team.example.org), `subscriber` (an email, `*` is a wildcard),
    `role`, `delivery_mode` and `moderation_action`."""
    filters = validate(arguments(call), FILTERS | PAGE_ARGUMENTS)
    return member_page(call, store, search(store, filters), FILTERS)


@app.route(["GET", "POST"], "/3.1/lists/find", read_only=True, tool=False)
def find_lists(call, store):
    converters = {"subscriber": email_or_user_id, "role": choice(ROLE), "count": int, "page": int}
    members = search(store, validate(arguments(call), converters, ["subscriber"]))
    if not members:
        raise error(404)
    return collection(call, members, lambda row: list_view(call, store, store.follow(row, "list_id")))


@app.get("/3.1/addresses/{email}/memberships", parameters=PAGING, ignore=["*"])
def list_address_memberships(call, store):
    """List an address's memberships, in every role."""
    return member_page(call, store, in_order(store.find("member", email=address_of(call, store, True)["email"])))


def roster(call, store):
    list_id = list_of(call, store)["list_id"]
    if call.path["role"] not in ROLES:
        raise no_route()
    return store.find("member", list_id=list_id, role=call.path["role"])


@app.get("/3.1/lists/{list_id}/roster/{role}", parameters=LIST_ID | PAGING | {"role": one_of(ROLE)}, ignore=["*"])
def list_roster(call, store):
    """List those who have a role on a list, by email."""
    return member_page(call, store, in_order(roster(call, store)))


@app.delete("/3.1/lists/{list_id}/roster/member", tool=False)
def unsubscribe_many(call, store):
    list_id, outcome = list_of(call, store)["list_id"], {}
    for email in validate(arguments(call), {"emails": strings}, ["emails"])["emails"]:
        member = store.find("member", list_id=list_id, role="member", email=email.lower()).first()
        outcome.setdefault(email, member is not None)
        if member:
            store.delete(member)
    return tagged(outcome)


def member_of(call, store, parent=False):
    return found(store.get("member", call.path["member_id"].replace("-", "").lower()), parent)


def add_role_routes(role):
    def member_on_list(call, store):
        wanted = {"list_id": list_of(call, store)["list_id"], "email": call.path["email"].lower(), "role": role}
        return found(store.find("member", wanted).first(), True)

    path = f"/3.1/lists/{{list_id}}/{role}/{{email}}"

    @app.get(path, name=f"get_list_{role}", tool=role == "member", parameters=LIST_ID, ignore=["*"])
    def read(call, store):
        """Read an address's membership of a list: 404 if there is none."""
        return tagged(member_view(call, store, member_on_list(call, store)))

    @app.delete(path, name=f"delete_list_{role}", tool=False)
    def remove(call, store):
        store.delete(member_on_list(call, store))


for each_role in ROLES:
    add_role_routes(each_role)


@app.get("/3.1/members/{member_id}", ignore=["*"])
def get_membership(call, store):
    """Read a membership."""
    return tagged(member_view(call, store, member_of(call, store)))


def checked_address(store, member, email):
    address = store.get("address", email.lower())
    if address is None:
        raise error(400, "Address not registered")
    if not address["verified_on"]:
        raise error(400, "Unverified address")
    if address["user"] != store.follow(member, "email")["user"]:
        raise error(400, "Address is not controlled by user")
    return address


@app.patch("/3.1/members/{member_id}", parameters={"delivery_mode": one_of(DELIVERY_MODE)})
def update_membership(call, store):
    """Change a membership's `delivery_mode`, `moderation_action` (hold, reject, discard, accept, defer, or empty for
    the list's default) or `address` (another verified email of the same user)."""
    member = member_of(call, store)
    converters = {"address": str, "delivery_mode": choice(DELIVERY_MODE), "moderation_action": choice(ACTION, True)}
    values = validate(arguments(call), converters)
    if "address" in values:
        values["email"] = checked_address(store, member, values.pop("address"))
    if "delivery_mode" in values:
        values["preferences"] = member["preferences"] | {"delivery_mode": values.pop("delivery_mode")}
    store.update(member, values)


@app.delete("/3.1/members/{member_id}", ignore=["pre_confirmed", "pre_approved"])
def delete_membership(call, store):
    """End a membership: unsubscribe a member, or remove an owner or moderator."""
    store.delete(member_of(call, store))
