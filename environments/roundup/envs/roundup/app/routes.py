"""The routes. Roundup treats every class alike; the everyday ones get tools of their own."""

from . import reads, writes
from .main import DATA, KEYS, ROOT, SCHEMA, app, class_of, error, url_of

NOUNS = {
    "issue": ("issue", "issues"),
    "msg": ("message", "messages"),
    "user": ("user", "users"),
    "keyword": ("keyword", "keywords"),
    "status": ("status", "statuses"),
    "priority": ("priority", "priorities"),
}
ABOUT = {
    "issue": 'status, priority and assignedto take an id or a name (a username for users), and "-1" clears them. '
    "keyword, nosy (followers), messages and superseder (issues that replace this one) take lists of "
    "strings. The assignee joins nosy. A new issue is unread, and its messages' authors join nosy. Changing "
    "the messages of an unread, done-cbb or resolved issue makes it chatting, unless a status is sent too.",
    "msg": "author is a user's id or username; date is like 2025-04-02.14:05:00; summary defaults to the start of "
    "content. A message is on no issue until its id is added to that issue's messages, which needs an author.",
    "user": 'username and address (e-mail) are unique; roles is like "User"; timezone is an hour offset, like "1".',
    "keyword": "name is unique.",
}
ETAG = "If-Match must be the item's current `@etag`, quotes included, from a read of it."
VIEW = {
    "@fields": "Properties to show, separated by commas. `status.name` follows a link.",
    "@verbose": "0: links are bare ids. 1 (default): id and URL. 2: also names and titles. 3: also message content.",
}
PAGING = {
    "@sort": "Properties separated by commas; `-` in front for descending, as in `priority,-id`.",
    "@page_size": "Rows on a page. Without it, all rows.",
    "@page_index": "The page, from 1.",
}
PATCHING = {
    "@op": "replace (default), add, remove or action.",
    "@action_name": "With @op=action: retire or restore.",
}
METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]


def body_parameters(cls):
    def describe(kind):
        if isinstance(kind, list):
            return f"A list of {kind[0]} ids{' or names' if kind[0] in KEYS else ''}, as strings."
        return f"A {kind}'s id or name." if kind in SCHEMA else "A date." if kind == "date" else "Text."

    return {name: describe(kind) for name, kind in SCHEMA[cls].items()}


def filter_parameters(cls):
    def describe(kind):
        if kind == "date":
            return "A day, or a range `from;to` with either end optional."
        if kind in ("text", "number"):
            return "Contains this text, in any case." if kind == "text" else "Equals this number."
        return "Ids or names separated by commas, any of which matches; -1 for none."

    return {name: describe(kind) for name, kind in SCHEMA[cls].items() if name not in ("content", "password")}


def add_tool(method, cls, suffix, handler, name, summary, parameters=None, *extra):
    def handle(call, store):
        return handler(call, store, cls, *extra)

    app.route([method], f"{DATA}/{cls}{suffix}", name=name, summary=summary, parameters=parameters or {})(handle)


def add_read_tools(cls, one, many):
    add_tool(
        "GET",
        cls,
        "",
        reads.list_items,
        f"list_{many}",
        f"List unretired {many}. Rows hold only ids unless `@fields` or `@verbose=2` asks for more. "
        "All filters must match. `@total_size` counts the matches.",
        VIEW | PAGING | filter_parameters(cls),
    )
    add_tool(
        "GET",
        cls,
        "/{id}",
        reads.get_item,
        f"get_{one}",
        f"Read one {one}, retired or not, with the `@etag` that a change to it needs.",
        VIEW | {"@protected": "true adds creator, creation, actor and activity."},
    )


def add_write_tools(cls, one):
    body = body_parameters(cls)
    add_tool("POST", cls, "", writes.post_item, f"create_{one}", f"Create a new {one}. {ABOUT[cls]}", body)
    add_tool(
        "PUT",
        cls,
        "/{id}",
        writes.put_item,
        f"update_{one}",
        f"Set the given properties of one {one}; the others stay. {ABOUT[cls]} {ETAG}",
        body,
    )
    add_tool(
        "PATCH",
        cls,
        "/{id}",
        writes.patch_item,
        f"patch_{one}",
        f"Change, retire or restore one {one}. `@op` add and remove edit the given lists; on a single value, "
        f"add appends text and remove clears it. {ETAG}",
        body | PATCHING,
    )
    add_tool(
        "DELETE",
        cls,
        "/{id}",
        writes.delete_item,
        f"retire_{one}",
        f"Retire one {one}: it leaves lists, but links to it stay and it can be restored. {ETAG}",
    )


for _cls, (_one, _many) in NOUNS.items():
    add_read_tools(_cls, _one, _many)
    if _cls in ABOUT:
        add_write_tools(_cls, _one)
for _name in ("title", "status", "keyword", "nosy", "messages"):
    add_tool(
        "GET",
        "issue",
        "/{id}/" + _name,
        reads.get_property,
        f"get_issue_{_name}",
        f"Read just an issue's `{_name}`, with links as ids, and the issue's `@etag`.",
        None,
        _name,
    )
for _name in ("title", "status"):
    add_tool(
        "PUT",
        "issue",
        "/{id}/" + _name,
        writes.put_property,
        f"set_issue_{_name}",
        f"Set an issue's {_name} to `data`. {ETAG}",
        None,
        _name,
    )


@app.before
def require_sign_in(call, store):
    if call.caller is None and call.url.partition(ROOT)[2].startswith("/data"):
        raise error(403, "Forbidden.")


@app.get(ROOT, tool=False, ignore="*")
def describe_api(call, store):
    pages = {"self": "", "data": "/data", "summary": "/summary"}
    links = [{"uri": call.origin + ROOT + path, "rel": rel} for rel, path in pages.items()]
    return {"data": {"default_version": 1, "supported_versions": [1], "links": links}}


@app.get(DATA, ignore="*")
def list_classes(call, store):
    """List the kinds of item that the tracker holds."""
    return {"data": {cls: {"link": url_of(call, cls)} for cls in SCHEMA}}


@app.get(ROOT + "/summary", ignore="*")
def summarise_week(call, store):
    """The last week's issues: those created, and those active by status. `most_discussed` is just the first ten."""
    return reads.weekly_summary(call, store)


@app.get(DATA + "/user/roles")
def list_roles(call, store):
    """List the roles that a user can have."""
    return 200, {"data": {"collection": list(store.find("role"))}}, {"Allow": "GET"}


def refuse_class_deletion(call, store, cls):
    raise error(403, "Deletion of a whole class disabled")


def dispatch(call, store, handlers, *extra):
    if call.method == "OPTIONS":
        class_of(call.path["cls"])
        allowed = "OPTIONS, GET, POST" if "POST" in handlers else "OPTIONS, GET, PUT, DELETE, PATCH"
        return 204, None, {"Allow": allowed}
    handler = handlers.get("GET" if call.method == "HEAD" else call.method)
    if handler is None:
        allowed = ", ".join(sorted([*handlers, "OPTIONS"]))
        raise error(405, f"Method {call.method} not allowed. Allowed: {allowed}", {"Allow": allowed})
    return handler(call, store, class_of(call.path["cls"]), *extra)


@app.route([*METHODS, "OPTIONS"], DATA + "/{cls}", tool=False)
def any_collection(call, store):
    return dispatch(call, store, {"GET": reads.list_items, "POST": writes.post_item, "DELETE": refuse_class_deletion})


@app.route([*METHODS, "OPTIONS"], DATA + "/{cls}/{id}", tool=False)
def any_item(call, store):
    handlers = {"GET": reads.get_item, "PUT": writes.put_item, "PATCH": writes.patch_item, "DELETE": writes.delete_item}
    return dispatch(call, store, handlers)


@app.route([*METHODS, "OPTIONS"], DATA + "/{cls}/{id}/{name}", tool=False)
def any_property(call, store):
    handlers = {
        "GET": reads.get_property,
        "PUT": writes.put_property,
        "PATCH": writes.patch_property,
        "DELETE": writes.delete_property,
    }
    return dispatch(call, store, handlers, call.path["name"])


@app.get(ROOT + "/{rest:path}", tool=False, ignore="*")
def unknown_path(call, store):
    path = call.path["rest"]
    if path.endswith(".yaml"):
        raise error(406, "Content type 'yaml' requested in URL is not available.\nAcceptable types: json\n")
    raise error(404, "Nothing matches the given URI")
