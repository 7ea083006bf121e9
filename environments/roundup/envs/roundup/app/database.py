"""Creating, changing and retiring items, and the mail that a new message causes."""

from soundstage import Refuse

from .detectors import audit
from .main import ADMIN, KEYS, PROTECTED, SCHEMA, error, find_item, item_of, linked_class, lookup
from .values import stamp

RESERVED = repr('"creator", "actor", "creation" and "activity" are reserved')
BASE32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"


def check_value(store, cls, name, value):
    if name == KEYS.get(cls) and value is not None and lookup(store, cls, value):
        raise error(409, f'node with key "{value}" exists')
    target = linked_class(SCHEMA[cls][name])
    if target and value is not None:
        for id in value if isinstance(value, list) else [value]:
            if id is None:
                raise error(409, f'"{name}" multilink value ({value!r}) must contain Strings')
            if find_item(store, target, id) is None:  # Retired items may be linked.
                raise error(409, f"{target} has no node {id}")


def renew_etag(store, item):
    store.put("etag", {"cls": item.type, "id": item["id"], "value": store.token(32)})


def password_hash(store):
    """The answer to a change of password shows its salted hash. This one has only the form."""
    return f"{{PBKDF2S5}}250000${store.token(27, BASE32)}${store.token(86, BASE32)}"


def create(call, store, cls, values):
    if cls in ("file", "query"):
        raise Refuse("Files and saved queries were never seen.")
    audit(store, cls, None, values)
    if cls == "msg" and "content" not in values:
        raise error(400, "Must provide the 'content' property.")
    id = str(store.next(cls))
    store.keep()  # A create that fails from here on has used up its id.
    row = {name: [] if isinstance(kind, list) else None for name, kind in SCHEMA[cls].items()}
    for name, value in values.items():
        if value is None and SCHEMA[cls][name] == "text":
            raise error(409, f'new property "{name}" not a string')
        check_value(store, cls, name, value)
        if value is not None:
            row[name] = value
    if cls in KEYS and KEYS[cls] not in values:
        raise error(400, f"Must provide the '{KEYS[cls]}' property.")
    now = stamp(call.now)
    item = store.put(
        cls,
        row
        | {
            "id": id,
            "retired": False,
            "creation": now,
            "activity": now,
            "creator": ADMIN,
            "actor": ADMIN,
        },
    )
    renew_etag(store, item)
    if cls == "issue":
        notify(call, store, item, item["messages"])
    return item


def change(call, store, item, values, reserved_status=400):
    """Set properties, and return those that changed, as they were given."""
    if not values:
        return {}
    values = dict(values)
    audit(store, item.type, item, values)
    if any(name in PROTECTED for name in values):
        raise error(reserved_status, repr('"id" is reserved') if list(values) == ["id"] else RESERVED)
    if item["retired"]:
        raise error(409, "Requested item is retired")
    changed, stored = {}, {}
    for name, value in values.items():
        many = isinstance(SCHEMA[item.type][name], list)
        if many:
            value = value or []
        if (sorted(value) == sorted(item[name])) if many else (value == item[name] and name != "password"):
            continue
        check_value(store, item.type, name, value)
        changed[name] = password_hash(store) if name == "password" and value else value
        stored[name] = sorted(set(value), key=int) if many else value
    if stored:
        updated = store.update(item, stored | {"activity": stamp(call.now), "actor": ADMIN})
        renew_etag(store, updated)
        if "messages" in stored:
            store.create("discussion", issue=item["id"])
            notify(call, store, updated, [id for id in updated["messages"] if id not in item["messages"]])
    return changed


def gets_mail(user):
    roles = {role.strip() for role in (user["roles"] or "").lower().split(",")}
    return bool(user["address"] and user["username"] != "anonymous" and roles & {"user", "admin", "anonymous"})


def notify(call, store, issue, message_ids):
    """Mail new messages to the nosy list, which gives each its recipients and a message id."""
    for id in message_ids:
        message = item_of(store, "msg", id)
        seen = [message["author"], *message["recipients"]]
        readers = [user for user in issue["nosy"] if user not in seen and gets_mail(store.get("user", user))]
        if not readers:
            continue
        values = {"recipients": message["recipients"] + readers}
        if not message["messageid"]:
            domain = store.get("user", ADMIN)["address"].partition("@")[2]
            unique = f"{int(call.now.timestamp())}.{store.token(7, '123456789')}.{store.token(16, BASE32)}"
            values["messageid"] = f"<{unique}.issue{issue['id']}@{domain}>"
        change(call, store, message, values)
        if message["author"] is None:
            raise error(409, "no such user None")


def retire(store, item):
    """Retiring hides an item from lists and lookups. Its ETag, and the links to it, stay."""
    store.update(item, retired=True)


def restore(store, item):
    key = KEYS.get(item.type)
    # The clash is found even when the item is not retired, and so clashes with itself.
    if key and lookup(store, item.type, item[key]):
        raise error(400, repr(f"Key property ({key}) of retired node clashes with existing one ({item[key]})"))
    store.update(item, retired=False)
