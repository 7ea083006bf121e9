"""Groups, their members and their properties."""

from .common import PAGE_PARAMETERS, body_of, check_model, crash, error, join, named, paginate, reload_groups, tagged
from .main import app

GROUP = "/hub/api/groups/{group_name}"
GROUP_TYPES = {"name": str, "users": list, "roles": list}


def group_view(store, group):
    members = store.find("membership", group=group["id"]).sort_by("position")
    users = [store.follow(each, "user")["name"] for each in members]
    return {"kind": "group", "name": group["name"], "users": users, "properties": group["properties"], "roles": []}


def group_of(call, store):
    group = named(store, "group", call.path["group_name"])
    if group is None:
        raise error(404, f"No such group: {call.path['group_name']}")
    return group


def users_named(store, names):
    users = []
    for name in names:
        if not isinstance(name, str):
            raise crash()
        user = named(store, "user", name.lower())
        if user is None:
            raise error(400, f"No such user: {name.lower()}")
        users.append(user)
    return users


def add_members(store, group, users):
    for user in users:
        if store.get("membership", group["id"], user["id"]) is None:
            join(store, group, user)


def add_group(store, name, usernames):
    if named(store, "group", name):
        raise error(409, f"Group {name} already exists")
    users = users_named(store, usernames)
    if len({user["id"] for user in users}) < len(users):
        for user in store.find("user"):  # The database rolls back, and all is loaded anew.
            reload_groups(store, user["id"])
        store.keep()
        raise crash()
    group = store.create("group", name=name, properties={})
    add_members(store, group, users)
    return group_view(store, group)


def members_sent(call, store, verb):
    body = body_of(call)
    check_model(body, GROUP_TYPES, "group")
    if "users" not in body:
        raise error(400, f"Must specify users to {verb}")
    return users_named(store, body["users"])


@app.get("/hub/api/groups", parameters=PAGE_PARAMETERS)
@tagged
def list_groups(call, store):
    """List groups with their members and properties, oldest first; page with `offset` and `limit`."""
    return paginate(call, store.find("group"), lambda group: group_view(store, group))


@app.post("/hub/api/groups", ignore=["*"])
def create_groups(call, store):
    """Create each group named in the list `groups`; each gets the user names in `users` as members."""
    body = body_of(call)
    if not isinstance(body, dict) or not body.get("groups"):
        raise error(400, "Must specify at least one group to create")
    names = body.pop("groups")
    check_model(body, GROUP_TYPES, "group")
    if isinstance(names, (int, float)):
        raise crash()
    created = []
    for name in names:
        if isinstance(name, (list, dict)):
            raise crash()
        if not isinstance(name, str):
            users_named(store, body.get("users", []))
            call.refuse("Group names that are not text are not modelled.")
        created.append(add_group(store, name, body.get("users", [])))
        store.keep()  # Each is committed, even if a later one fails.
    return 201, created


@app.get(GROUP, ignore=["*"])
@tagged
def get_group(call, store):
    """Read a group, with its members and properties."""
    return group_view(store, group_of(call, store))


@app.post(GROUP, ignore=["*"], parameters={"name": None, "roles": None})
def create_group(call, store):
    """Create one group. `users` lists the names of its first members."""
    body = body_of(call)
    body = {} if body is None else body
    check_model(body, GROUP_TYPES, "group")
    return 201, add_group(store, call.path["group_name"], body.get("users", []))


@app.delete(GROUP, ignore=["*"])
def delete_group(call, store):
    """Delete a group. Its members keep their accounts."""
    group = group_of(call, store)
    members = [each["user"] for each in store.find("membership", group=group["id"])]
    store.delete(group)
    for member in members:
        reload_groups(store, member)


@app.post(GROUP + "/users", ignore=["*"])
def add_group_members(call, store):
    """Add the users named in the list `users` to a group."""
    group = group_of(call, store)
    add_members(store, group, members_sent(call, store, "add"))
    return group_view(store, group)


@app.delete(GROUP + "/users", ignore=["*"])
def remove_group_members(call, store):
    """Remove the users named in the list `users` from a group."""
    group = group_of(call, store)
    for user in members_sent(call, store, "delete"):
        if membership := store.get("membership", group["id"], user["id"]):
            store.delete(membership)
        if order := store.get("group_order", user["id"]):
            store.update(order, ids=[each for each in order["ids"] if each != group["id"]])
    return group_view(store, group)


@app.put(GROUP + "/properties", ignore=["*"], parameters={"*": "A property to store, with any JSON value."})
def set_group_properties(call, store):
    """Replace all of a group's properties with the fields sent. A property that is left out is removed."""
    group, body = group_of(call, store), body_of(call)
    if not isinstance(body, dict):
        raise error(400, "Must specify properties")
    return group_view(store, store.update(group, properties=body))
