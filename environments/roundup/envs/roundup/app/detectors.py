"""The classic template's auditors, which run before a change and may amend it."""

import re2

from .main import error, find_item, item_of, live_items, lookup

NOT_ITERABLE = "'NoneType' object is not iterable"


def audit(store, cls, item, values):
    """Check and amend `values` in place. `item` is None for a new one."""
    if cls == "issue":
        update_nosy(store, item, values)
        update_status(store, item, values)
    elif cls == "user":
        audit_user(store, item, values)
    elif cls == "msg" and item is None:
        summarise(values)


def update_nosy(store, issue, values):
    """The assignee joins the nosy list; on a new issue, so do its messages' authors and recipients."""
    if values.get("nosy", []) is None or values.get("messages", []) is None:
        raise error(409, NOT_ITERABLE)
    current = {id for id in values.get("nosy", issue["nosy"] if issue else []) if find_item(store, "user", id)}
    wanted = current | ({values["assignedto"]} if values.get("assignedto") else set())
    for id in [] if issue else values.get("messages", []):
        message = item_of(store, "msg", id, 409)
        wanted |= {message["author"], *message["recipients"]}
    if wanted != current:
        # The real order is that of a Python set, which cannot be known.
        values["nosy"] = sorted(wanted, key=lambda id: int(id or 0))


def update_status(store, issue, values):
    """New issues are unread. Any change of messages wakes a quiet issue, unless a status is sent too."""
    if issue is None:
        values["status"] = values.get("status") or lookup(store, "status", "unread")
    elif "status" not in values and values.get("messages", issue["messages"]) != issue["messages"]:
        quiet = [lookup(store, "status", name) for name in ("unread", "resolved", "done-cbb")]
        chatting = lookup(store, "status", "chatting")
        if chatting and issue["status"] in [*quiet, None]:
            values["status"] = chatting


def audit_user(store, user, values):
    if "username" in values:
        if values["username"] is None:
            raise error(409, "expected string or bytes-like object, got 'NoneType'")
        if not re2.fullmatch(r"(?i)[a-z0-9_@!%.+-]+", values["username"]):
            raise error(
                409,
                "Username/Login Name must consist only of the letters a-z (any case), digits 0-9 "
                "and the symbols: @._-!+%",
            )
    for address in [values.get("address"), *(values.get("alternate_addresses") or "").split("\n")]:
        if address:
            audit_address(store, user, address)
    for role in values["roles"].lower().split(",") if values.get("roles") else []:
        if role.strip() and store.get("role", role.strip()) is None:
            raise error(409, f'Role "{role.strip()}" does not exist')
    if values.get("timezone"):
        audit_timezone(user, values["timezone"])


def audit_address(store, user, address):
    """An address must be unique, but need not look like one."""
    for other in live_items(store, "user"):
        taken = [other["address"] or "", *(other["alternate_addresses"] or "").split("\n")]
        if address.lower() in map(str.lower, taken) and (user is None or other["id"] != user["id"]):
            raise error(409, f"Email address {address} already in use")


def audit_timezone(user, zone):
    """Only hour offsets and UTC work. A named zone is a KeyError, which a create takes for a missing property."""
    if re2.fullmatch(r"[+-]?\d+(\.\d*)?", zone):
        if abs(float(zone)) >= 24:
            raise error(409, f'Timezone "{zone}" exceeds valid range [-23...23]')
    elif zone != "UTC":
        raise error(400, repr(zone) if user else f"Must provide the {zone!r} property.")


def summarise(values):
    """The summary is the first unquoted paragraph's first line or first sentence, whichever is longer."""
    if "summary" in values or "content" not in values:
        return
    if values["content"] is None:
        raise error(409, "object of type 'NoneType' has no len()")
    paragraphs = map(unquoted, re2.split(r"[\r\n]+\s*[\r\n]+", values["content"]))
    first = next(filter(None, paragraphs), "")
    sentence = re2.match(r"[^!?.]+[!?.]", first)
    values["summary"] = max(sentence.group(0) if sentence else "", first.split("\n")[0])


def unquoted(paragraph):
    lines = paragraph.split("\n")
    if not any(line.startswith((">", "|")) for line in lines[:2]):
        return paragraph
    replies = [index for index, line in enumerate(lines) if index and not line.startswith((">", "|"))]
    return "\n".join(lines[replies[0] :]) if replies else ""
