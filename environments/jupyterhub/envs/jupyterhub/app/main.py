"""JupyterHub's REST API: the tables and the starting state. The routes are in a module for each area."""

from soundstage import App

from .common import join
from .scopes import infer_requested

# Scopes are Python sets on the server, so their order changes with each restart.
app = App(unordered=["scopes"])
app.table("user", key="id", label="name")
app.table("group", key="id", label="name")
app.table(
    "membership",
    key=("group", "user"),
    links={"group": "group", "user": "user"},
    on_delete={"group": "cascade", "user": "cascade"},
)
app.table("server", key="id", label="name", links={"user": "user"}, on_delete={"user": "cascade"})
app.table("token", key="id", label="note", links={"user": "user"}, on_delete={"user": "cascade"})
# The hub's in-memory copy of a server; see servers.py.
app.table("spawner", key="server", links={"server": "server"}, on_delete={"server": "cascade"}, hidden=True)
# The order in which the hub last loaded a user's groups; see group_names in common.py.
app.table("group_order", key="user", links={"user": "user"}, on_delete={"user": "cascade"}, hidden=True)
app.table("setting", key="name", hidden=True)


def listed(recorded, template):
    """The rows of the starting state's lists that are in creation order, each as (name, row)."""
    for call in recorded.reads(template):
        if not {"sort", "name_filter"} & set(call.query):
            for row in call.json["items"] if isinstance(call.json, dict) else call.json:
                yield row["name"], row


def load_users(recorded, store):
    users, servers = {}, {}
    for name, row in listed(recorded, "/hub/api/users"):
        if name not in users:
            fields = {key: row[key] for key in ("name", "admin", "created", "last_activity")}
            users[name] = store.create("user", fields, url_name=name)
        if row["servers"]:
            servers.setdefault(name, row["servers"])
    for name, user in users.items():
        for row in servers[name].values():
            fields = {key: row[key] for key in ("name", "display_name", "user_options", "last_activity")}
            store.create("server", fields, user=user)
    return users


def load_groups(recorded, store, users):
    for name, row in listed(recorded, "/hub/api/groups"):
        if not store.find("group", name=name):
            group = store.create("group", name=name, properties=row["properties"])
            for member in row["users"]:
                join(store, group, users[member])


def load_tokens(recorded, store, users):
    rows = {}
    for call in recorded.reads("/hub/api/users/{name}/tokens"):
        for row in call.json["api_tokens"]:
            rows.setdefault(int(row["id"][1:]), row)
    for number, row in sorted(rows.items()):
        user = users[row["user"]]
        fields = {key: row[key] for key in ("note", "created", "last_activity", "expires_at")}
        scopes = infer_requested(row["scopes"], user)
        store.put("token", fields | {"id": number, "user": user["id"], "scopes": scopes})


@app.start
def start(recorded, store):
    users = load_users(recorded, store)
    load_groups(recorded, store, users)
    load_tokens(recorded, store, users)
    me = recorded.reads("/hub/api/user")[0].json
    store.put("setting", {"name": "caller", "value": {"user": users[me["name"]]["id"], "token": me["token_id"]}})
    store.put("setting", {"name": "root", "value": recorded.reads("/hub/api")[0].json})
    for name in ("info", "services"):
        store.put("setting", {"name": name, "value": recorded.reads(f"/hub/api/{name}")[0].json})
    store.put("setting", {"name": "routes", "value": recorded.reads("/hub/api/proxy")[0].json["items"]})
