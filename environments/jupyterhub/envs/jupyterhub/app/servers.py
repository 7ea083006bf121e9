"""Users' servers, all stopped. Starting one is not modelled.

Once a server has been written to, the hub answers reads from an in-memory copy of it (a spawner). That copy shows
`state` as {}, and keeps the `user_options` that it was loaded with, whatever a later PATCH stores.
"""

from urllib.parse import quote

import re2

from .common import body_of, crash, error, named, tagged, user_of
from .main import app

SERVER = "/hub/api/users/{user_name}/servers/{server_name}"
DEFAULT_SERVER = "/hub/api/users/{user_name}/server"


def load_spawner(store, server):
    if store.get("spawner", server["id"]) is None:
        store.put("spawner", {"server": server["id"], "user_options": server["user_options"] or {}})


def load_default_spawner(store, user):
    """Showing a user who has any spawner loads the default server's too."""
    if any(store.get("spawner", server["id"]) for server in store.find("server", user=user["id"])):
        load_spawner(store, named(store, "server", "", user=user["id"]) or add_server(store, user))


def stored_view(user, server):
    if user["name"] is None:  # See new_name in users.py.
        raise crash()
    owner, name = quote(user["name"], safe="@~"), server["name"]
    home = f"/user/{quote(user['url_name'], safe='@~')}/"  # It keeps the old name when the user is renamed.
    return {
        "name": name,
        "display_name": server["display_name"],
        "full_name": f"{user['name']}/{name}",
        "last_activity": server["last_activity"],
        "started": None,
        "pending": None,
        "ready": False,
        "stopped": True,
        "url": f"{home}{name}/" if name else home,
        "user_options": server["user_options"],
        "progress_url": f"/hub/api/users/{owner}/{'servers/' + name if name else 'server'}/progress",
        "full_url": None,
        "full_progress_url": None,
        "state": None,
    }


def server_view(store, user, server):
    spawner = store.get("spawner", server["id"])
    return stored_view(user, server) | ({"user_options": spawner["user_options"], "state": {}} if spawner else {})


def add_server(store, user, name="", display_name="", options=None):
    return store.create(
        "server", user=user, name=name, display_name=display_name, user_options=options, last_activity=None
    )


def find_server(call, store):
    """The user, the server's name, and the server or None."""
    user, name = user_of(call, store), call.path.get("server_name", "")
    return user, name, named(store, "server", name, user=user["id"])


def check_name(name):
    if not isinstance(name, str):
        raise crash()
    if len(name) > 30 or not re2.fullmatch(r"[a-z](-?[a-z0-9])*", name):
        raise error(400, f"Invalid server_name: {name!r}")


def check_display_name(name):
    if not isinstance(name, str):
        raise error(400, "display_name must be a string")
    if name != " ".join(name.split()) or len(name) > 255 or not name.isprintable():
        raise error(400, f"Invalid display_name: {name!r}")


def rename(store, user, server, name):
    if named(store, "server", name, user=user["id"]):
        raise error(409, f"User {user['name']} already has server {name!r}")
    if spawner := store.get("spawner", server["id"]):
        store.delete(spawner)
    return store.update(server, name=name)


def fields_of(call):
    body = body_of(call) or {}
    if not isinstance(body, dict):
        raise crash()
    return body


@app.get(SERVER, ignore=["*"])
@tagged
def get_server(call, store):
    """Read one of a user's named servers."""
    user, _, server = find_server(call, store)
    if server is None:
        raise error(404)
    return server_view(store, user, server)


@app.put(SERVER, ignore=["*"], parameters={"foo": None})
def create_server(call, store):
    """Create a named server without starting it. `server_name` is up to 30 lower-case letters, digits and hyphens,
    and begins with a letter. `display_name` defaults to it; `user_options` is an object, like {"profile": "small"}."""
    user, name, server = find_server(call, store)
    if server is not None:
        raise error(409, f"User {user['name']} already has " + (f"server {name}" if name else "a default server"))
    body = fields_of(call)
    check_name(name)
    display_name = body.get("display_name") or name
    check_display_name(display_name)
    # In the older form of the call, the body itself is the options.
    options = body.get("user_options", {key: body[key] for key in body if key != "display_name"})
    if options is not None and not isinstance(options, dict):
        raise error(400, "user_options must be an object or null")
    server = add_server(store, user, name, display_name, options or None)
    load_spawner(store, server)
    return 201, server_view(store, user, server)


@app.patch(SERVER, ignore=["*"])
def update_server(call, store):
    """Change a stopped server's `name` or `display_name`, or replace its `user_options`. The answer shows what was
    stored; later reads go on showing the former `user_options`."""
    user, name, server = find_server(call, store)
    body = fields_of(call)
    if not body:
        raise error(400, "Must specify at least one field to modify.")
    if set(body) - {"name", "display_name", "user_options"}:
        raise crash()
    if body.get("name"):
        check_name(body["name"])
    if server is None:
        raise error(404, f"User {user['name']} has no such server {name!r}")
    if not isinstance(body.get("user_options", {}), dict):
        raise error(400, "user_options must be a dict")
    if not isinstance(body.get("display_name") or "", str):
        raise error(400, "display_name must be a string")
    if body.get("name") is not None:
        server = rename(store, user, server, body["name"])
    else:
        load_spawner(store, server)
    if body.get("display_name"):  # Not validated, unlike on creation.
        server = store.update(server, display_name=body["display_name"])
    if "user_options" in body:
        server = store.update(server, user_options=body["user_options"])
    return stored_view(user, server)


@app.delete(SERVER, ignore=["*"])
def delete_server(call, store):
    """Stop a named server. With `remove` true, also delete it; without, it stays as a stopped server."""
    user, name, server = find_server(call, store)
    remove = fields_of(call).get("remove")
    if server is None:
        raise error(404, f"{user['name']} has no server named '{name}'")
    if remove and not name:
        raise error(400, "Cannot delete the default server")
    if remove:
        store.delete(server)
    else:
        load_spawner(store, server)


@app.route(["GET", "PUT", "PATCH", "DELETE"], DEFAULT_SERVER, tool=False, ignore=["*"])
def default_server(call, store):
    handlers = {"PUT": create_server, "PATCH": update_server, "DELETE": delete_server}
    return handlers.get(call.method, get_server)(call, store)


@app.route(["GET", "PUT", "PATCH", "DELETE"], "/hub/api/users/{user_name}/servers", tool=False, ignore=["*"])
def unnamed_server(call, store):
    if not call.url.partition("?")[0].endswith("/"):  # With the slash, the name is the default server's empty one.
        raise error(404)
    return default_server(call, store)
