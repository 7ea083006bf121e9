"""The REST verbs that write."""

from soundstage import Refuse

from .database import change, create, restore, retire
from .main import ADMIN, PROTECTED, SCHEMA, error, etag_of, item_of, type_of, url_of
from .values import convert, members, properties


def matched_item(call, store, cls, sent, missing=404):
    """The item to change, provided that every ETag sent, in If-Match or as `@etag`, is its current one."""
    item = item_of(store, cls, call.path["id"], missing)
    etags = [etag for etag in (call.headers.get("if-match"), sent.get("@etag")) if etag is not None]
    if not etags or any(str(etag).replace('-gzip"', '"') != etag_of(store, item) for etag in etags):
        raise error(412, "If-Match is missing or does not match. Retrieve asset and retry modification if valid.")
    if cls == "user" and item["id"] == ADMIN and (call.method == "DELETE" or "@action_name" in sent):
        raise Refuse("Retiring the account in use is not modelled.")
    return item


def outcome(call, cls, **result):
    id = call.path["id"]
    return {"data": {"id": id, "type": cls, "link": url_of(call, cls, id), **result}}


def post_item(call, store, cls):
    item = create(call, store, cls, properties(store, cls, None, members(call)))
    link = url_of(call, cls, item["id"])
    return 201, {"data": {"id": item["id"], "link": link}}, {"Location": link, "Allow": "OPTIONS, GET, POST"}


def put_item(call, store, cls):
    """A PUT checks its body before the ETag, and calls a missing item a conflict."""
    sent = members(call)
    values = properties(store, cls, call.path["id"], sent)
    item = matched_item(call, store, cls, sent, missing=409)
    return outcome(call, cls, attribute=change(call, store, item, values))


def patched(op, old, new):
    """`add` concatenates, even text and the ids of single links; `remove` with nothing named clears."""
    if op == "replace":
        return new
    if op == "remove":
        return [id for id in old if new and id not in new] if isinstance(old, list) else None
    if op != "add":
        raise error(400, f"PATCH Operation {op} is not allowed")
    if new is None:
        return old
    return new if old is None else old + new


def operation(sent):
    return str(sent.get("@op") or "replace").lower()


def patch_item(call, store, cls):
    sent = members(call)
    item = matched_item(call, store, cls, sent)
    op = operation(sent)
    if op == "action":
        name = sent.get("@action_name")
        if name not in ("retire", "restore"):
            raise error(400, f'action "{name}" is not supported, allowed: retire, restore')
        (retire if name == "retire" else restore)(store, item)
        return outcome(call, cls, result=None)
    values = properties(store, cls, item["id"], sent, skip_protected=False)
    values = {name: patched(op, item[name], value) for name, value in values.items()}
    return outcome(call, cls, attribute=change(call, store, item, values))


def delete_item(call, store, cls):
    retire(store, matched_item(call, store, cls, members(call)))
    return {"data": {"status": "ok"}}


def sent_value(call, store, cls, name, sent):
    if "data" not in sent:
        raise error(400, "'data'")
    return convert(store, cls, call.path["id"], name, sent["data"])


def put_property(call, store, cls, name):
    sent = members(call)
    value = sent_value(call, store, cls, name, sent)
    item = matched_item(call, store, cls, sent, missing=409)
    if type_of(cls, name) is None:
        raise Refuse("Clearing an unknown property is not modelled.")
    return outcome(call, cls, attribute=change(call, store, item, {name: value}, reserved_status=405))


def patch_property(call, store, cls, name):
    sent = members(call)
    item = matched_item(call, store, cls, sent)
    value = sent_value(call, store, cls, name, sent)
    values = {name: patched(operation(sent), item[name], value)}
    return outcome(call, cls, attribute=change(call, store, item, values, reserved_status=405))


def delete_property(call, store, cls, name):
    if type_of(cls, name) is None:
        raise error(400, f"Attribute '{name}' not valid for class {cls}.")
    if name in PROTECTED:
        raise error(405, f"Attribute '{name}' can not be deleted for class {cls}.")
    item = matched_item(call, store, cls, members(call))
    change(call, store, item, {name: [] if isinstance(SCHEMA[cls][name], list) else None})
    return {"data": {"status": "ok"}}
