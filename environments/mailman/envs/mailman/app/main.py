"""GNU Mailman 3's REST API: the tables, and the starting state."""

from collections import Counter

from soundstage import App

app = App()
app.table("domain", key="mail_host", label="mail_host", links={"owners": "user"}, on_delete={"owners": "clear"})
app.table(
    "list", key="list_id", label="fqdn_listname", links={"mail_host": "domain"}, on_delete={"mail_host": "cascade"}
)
app.table("user", key="user_id", label="display_name")
app.table("address", key="email", label="email", links={"user": "user"}, on_delete={"user": "cascade"})
app.table(
    "member",
    key="member_id",
    label="email",
    links={"list_id": "list", "email": "address"},
    on_delete={"list_id": "cascade", "email": "cascade"},
)
app.table("ban", key=("list_id", "email"), label="email", links={"list_id": "list"}, on_delete={"list_id": "cascade"})
app.table("global_ban", key="email", label="email")
app.table("request", key="token", label="email", links={"list_id": "list"}, on_delete={"list_id": "cascade"})
app.table("etag", key="computed", hidden=True)
app.table("setting", key="name", hidden=True)


def without(body, *names):
    return {name: value for name, value in body.items() if name not in ("http_etag", "self_link", *names)}


def entries(recorded, template):
    return [each for call in recorded.reads(template) for each in call.json.get("entries", [])]


def last_segment(link):
    return link.rsplit("/", 1)[1] if link else None


def recorded_preferences(recorded, kind):
    return {call.path["id"]: without(call.json) for call in recorded.reads(f"/3.1/{kind}/{{id}}/preferences")}


def load_people(recorded, store):
    preferences = recorded_preferences(recorded, "users")
    for user in entries(recorded, "/3.1/users"):
        blank = {"display_name": "", "password": None, "preferred_address": None}
        store.fill("user", blank | without(user) | {"preferences": preferences[user["user_id"]]})
    preferences = recorded_preferences(recorded, "addresses")
    for address in entries(recorded, "/3.1/addresses"):
        links = {"user": last_segment(address.get("user")), "preferences": preferences[address["email"]]}
        store.fill("address", {"display_name": "", "verified_on": None} | without(address) | links)


def load_lists(recorded, store):
    for domain in entries(recorded, "/3.1/domains"):
        store.fill("domain", without(domain) | {"owners": []})
    configs = {call.json["fqdn_listname"]: without(call.json) for call in recorded.reads("/3.1/lists/{id}/config")}
    for name, config in configs.items():
        store.put("list", config | {"list_id": name.replace("@", ".")})
    # A setting's default is taken to be the value that most lists have.
    defaults = {}
    for name in next(iter(configs.values())):
        values = [config[name] for config in configs.values()]
        counts = Counter(map(repr, values))
        defaults[name] = max(values, key=lambda value: counts[repr(value)])
    store.put("setting", {"name": "list_defaults", "value": defaults})
    for ban in entries(recorded, "/3.1/lists/{id}/bans"):
        store.fill("ban", without(ban))


def load_members(recorded, store):
    preferences = recorded_preferences(recorded, "members")
    for member in entries(recorded, "/3.1/members"):
        row = without(member, "address", "user", "display_name", "delivery_mode")
        store.fill("member", {"moderation_action": None} | row | {"preferences": preferences[member["member_id"]]})


@app.start
def start(recorded, store):
    load_people(recorded, store)
    load_lists(recorded, store)
    load_members(recorded, store)
    for path in ("system/versions", "system/preferences", "lists/styles"):
        store.put("setting", {"name": path, "value": without(recorded.reads(f"/3.1/{path}")[0].json)})
