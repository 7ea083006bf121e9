"""A Roundup tracker (classic template) behind its REST API: the schema, the tables and the starting state."""

from soundstage import UNKNOWN, App, Fail

ROOT = "/tracker/rest"
DATA = ROOT + "/data"
ADMIN = "1"

app = App(headers={"Allow": "OPTIONS, GET, POST, PUT, DELETE, PATCH"}, unordered=["nosy"])

# A property's type is a word, the name of the class that it links to, or that name in a list for a multilink.
PROTECTED = {"id": "text", "creation": "date", "activity": "date", "creator": "user", "actor": "user"}
SCHEMA = {
    "file": {"content": "text", "name": "text", "type": "text"},
    "issue": {
        "assignedto": "user",
        "files": ["file"],
        "keyword": ["keyword"],
        "messages": ["msg"],
        "nosy": ["user"],
        "priority": "priority",
        "status": "status",
        "superseder": ["issue"],
        "title": "text",
    },
    "keyword": {"name": "text"},
    "msg": {
        "author": "user",
        "content": "text",
        "date": "date",
        "files": ["file"],
        "inreplyto": "text",
        "messageid": "text",
        "recipients": ["user"],
        "summary": "text",
        "type": "text",
    },
    "priority": {"name": "text", "order": "number"},
    "query": {"klass": "text", "name": "text", "private_for": "user", "url": "text"},
    "status": {"name": "text", "order": "number"},
    "user": {
        "address": "text",
        "alternate_addresses": "text",
        "organisation": "text",
        "password": "password",
        "phone": "text",
        "queries": ["query"],
        "realname": "text",
        "roles": "text",
        "timezone": "text",
        "username": "text",
    },
}
KEYS = {"keyword": "name", "priority": "name", "status": "name", "user": "username"}
LABELS = KEYS | {"issue": "title", "msg": "activity", "file": "name", "query": "name"}


def linked_class(kind):
    """The class that a link or multilink type points to, or None."""
    name = kind[0] if isinstance(kind, list) else kind
    return name if name in SCHEMA else None


def type_of(cls, name):
    return SCHEMA[cls].get(name) or PROTECTED.get(name)


for _cls, _properties in SCHEMA.items():
    app.table(
        _cls,
        label="summary" if _cls == "msg" else LABELS[_cls],
        links={name: linked_class(kind) for name, kind in _properties.items() if linked_class(kind)},
    )
app.table("etag", key=("cls", "id"), hidden=True)
app.table("discussion", links={"issue": "issue"}, hidden=True)  # A row for each change of an issue's messages.
app.table("role", hidden=True)


def error(status, message, headers=None):
    return Fail(status, {"error": {"status": status, "msg": message}}, headers or {})


def class_of(name):
    if name not in SCHEMA:
        raise error(404, f"Class {name} not found")
    return name


def is_id(text):
    return text.isascii() and text.isdigit()


def find_item(store, cls, id):
    """An item by id, retired or not."""
    return store.get(cls, str(int(id))) if id and is_id(id) else None


def item_of(store, cls, id, status=404):
    item = find_item(store, cls, id)
    if item is None:
        raise error(status, f"no such {cls} {id}")
    return item


def live_items(store, cls):
    return sorted((item for item in store.find(cls) if not item["retired"]), key=lambda item: int(item["id"]))


def lookup(store, cls, name):
    """The id of the unretired item with this key, or None."""
    return next((item["id"] for item in live_items(store, cls) if item[KEYS[cls]] == name), None)


def id_by_key(store, cls, name):
    """As `lookup`, with the errors that a filter gives."""
    if cls not in KEYS:
        raise error(400, f"No key property set for class {cls}")
    found = lookup(store, cls, name)
    if found is None:
        raise error(400, repr(f'No key ({KEYS[cls]}) value "{name}" for "{cls}"'))
    return found


def etag_of(store, item):
    return f'"{store.get("etag", item.type, item["id"])["value"]}"'


def url_of(call, *parts):
    return "/".join((call.origin + DATA, *parts))


def plain(value):
    """A recorded value with its links reduced to ids."""
    if isinstance(value, list):
        return [plain(each) for each in value]
    return value["id"] if isinstance(value, dict) else value


def learn(store, cls, id, shown):
    fields = {
        name: plain(value)
        for name, value in shown.items()
        if type_of(cls, name) and not (name == "content" and isinstance(value, dict))
    }
    unseen = dict.fromkeys(SCHEMA[cls] | PROTECTED, UNKNOWN)
    store.fill(cls, unseen | fields | {"id": id, "retired": False})


@app.start
def start(recorded, store):
    for cls in SCHEMA:
        for call in recorded.reads(f"{DATA}/{cls}/{{id}}"):
            data = call.json and call.json["data"]
            if data and "attributes" in data:
                id = str(int(data["id"]))
                learn(store, cls, id, data["attributes"])
                store.fill("etag", {"cls": cls, "id": id, "value": data["@etag"].strip('"')})
        for call in recorded.reads(f"{DATA}/{cls}"):
            for row in call.json["data"]["collection"] if call.json else []:
                learn(store, cls, row["id"], row)
        store.set_next(cls, max((int(item["id"]) for item in store.find(cls)), default=0) + 1)
    for call in recorded.reads(f"{DATA}/user/roles"):
        for role in call.json["data"]["collection"]:
            store.put("role", role)
