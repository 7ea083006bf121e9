"""Users and their activity."""

from datetime import UTC, datetime, timedelta

import re2

from .common import (
    PAGE_PARAMETERS,
    argument,
    body_of,
    check_model,
    crash,
    error,
    group_names,
    moment_of,
    named,
    page_bounds,
    paginate,
    setting,
    tagged,
    timestamp,
    user_of,
)
from .main import app
from .scopes import held_by
from .servers import add_server, load_default_spawner, server_view

USER = "/hub/api/users/{user_name}"
USER_TYPES = {"name": str, "admin": bool, "groups": list, "roles": list, "auth_state": dict}
STOPPED = {"include_stopped_servers": "Send 1 to have `servers` show stopped servers too."}
SORTS = {
    "id": lambda user: user["id"],
    "name": lambda user: user["name"] or "",
    "last_activity": lambda user: moment_of(user["last_activity"] or "0001-01-01T00:00:00Z"),
}


def user_view(store, user, stopped=False):
    load_default_spawner(store, user)
    servers = store.find("server", user=user["id"]) if stopped else []
    return {
        "kind": "user",
        "name": user["name"],
        "admin": user["admin"],
        "roles": ["user", "admin"] if user["admin"] else ["user"],
        "groups": group_names(store, user),
        "created": user["created"],
        "last_activity": user["last_activity"],
        "server": None,
        "pending": None,
        "servers": {server["name"]: server_view(store, user, server) for server in servers},
        "auth_state": None,
        "user_info": None,
    }


def wants_stopped(call):
    return argument(call, "include_stopped_servers", "false").lower() not in ("0", "false")


def is_valid_name(name):
    return bool(name) and "/" not in name and name == name.strip()


def add_user(call, store, name, admin):
    user = store.create("user", name=name, url_name=name, admin=admin, created=timestamp(call.now), last_activity=None)
    add_server(store, user)
    return user


def like(text):
    """SQLite's LIKE '%text%': % and _ are wildcards, and only ASCII letters match in either case."""
    wild = {"%": ".*", "_": "."}
    pattern = re2.compile("".join(wild.get(letter) or re2.escape(letter) for letter in ascii_lower(text)))
    return lambda name: name is not None and pattern.search(ascii_lower(name))


def ascii_lower(text):
    return text.encode().lower().decode()


def is_caller(store, user):
    return user["id"] == setting(store, "caller")["user"]


@app.get("/hub/api/user", ignore=["*"])
@tagged
def get_current_user(call, store):
    """Read the signed-in user, with their scopes."""
    caller = setting(store, "caller")
    user = store.get("user", caller["user"])
    extra = {"token_id": caller["token"], "session_id": None, "scopes": sorted(held_by(user))}
    return user_view(store, user) | extra


@app.get("/hub/api/users", parameters=PAGE_PARAMETERS | STOPPED)
@tagged
def list_users(call, store):
    """List users, oldest first; page with `offset` and `limit`. `name_filter` matches part of the name. `sort` is id,
    name or last_activity, with a leading - to reverse. `state` is active, ready or inactive, by running servers."""
    page_bounds(call)
    sort = argument(call, "sort", "id")
    field = sort.removeprefix("-")
    if field not in SORTS:
        raise error(400, f"sort must be 'id', 'name', or 'last_activity', not '{sort}'")
    state = argument(call, "state")
    if state and state not in ("active", "ready", "inactive"):
        raise error(400, f"Unrecognized state filter: {state!r}")
    users = [] if state in ("active", "ready") else store.find("user")
    if text := argument(call, "name_filter"):
        matches = like(text)
        users = [user for user in users if matches(user["name"])]
    users = sorted(users, key=SORTS[field], reverse=sort.startswith("-"))  # Ties stay oldest first.
    stopped = wants_stopped(call)
    return paginate(call, users, lambda user: user_view(store, user, stopped))


@app.post("/hub/api/users", ignore=["*"])
def create_users(call, store):
    """Create the users in the list `usernames`, lower-cased, skipping those who exist. `admin` applies to all."""
    body = body_of(call)
    if not isinstance(body, dict) or not body.get("usernames"):
        raise error(400, "Must specify at least one user to create")
    usernames = body.pop("usernames")
    check_model(body, USER_TYPES, "user")
    # Whatever can be iterated over will do: a string makes a user of each letter.
    if isinstance(usernames, (int, float)) or not all(isinstance(name, str) for name in usernames):
        raise crash()
    names = [name.lower() for name in usernames]
    if invalid := [name for name in names if not is_valid_name(name)]:
        raise error(400, f"Invalid username{'s' if len(invalid) > 1 else ''}: {', '.join(invalid)}")
    new = [name for name in names if named(store, "user", name) is None]
    if not new:
        raise error(409, f"All {len(names)} users already exist")
    users = [named(store, "user", name) or add_user(call, store, name, body.get("admin", False)) for name in new]
    return 201, [user_view(store, user) for user in users]


@app.get(USER, ignore=["*"], parameters=STOPPED)
@tagged
def get_user(call, store):
    """Read a user. `servers` shows only running servers, unless `include_stopped_servers` is 1."""
    return user_view(store, user_of(call, store), wants_stopped(call))


@app.post(USER, ignore=["*"])
def create_user(call, store):
    """Create one user, with the name exactly as given. `admin` true makes an administrator."""
    name, body = call.path["user_name"], body_of(call) or {}
    if named(store, "user", name):
        raise error(409, f"User {name} already exists")
    check_model(body, USER_TYPES, "user")
    if not is_valid_name(name):
        raise error(400, f"Failed to create user: {name}")
    return 201, user_view(store, add_user(call, store, name, body.get("admin", False)))


def new_name(store, user, name):
    if name == user["name"]:  # A bug of the hub's: renaming to the very same name blanks it.
        return None
    name = name.lower()
    if not is_valid_name(name):
        raise error(400, f"Invalid username: {name!r}")
    if named(store, "user", name):
        raise error(400, f"User {name} already exists, username must be unique")
    return name


@app.patch(USER, ignore=["*"])
def update_user(call, store):
    """Rename a user (`name`, lower-cased; leave it out unless it changes), or grant or revoke `admin`."""
    user, body = user_of(call, store), body_of(call)
    check_model(body, USER_TYPES, "user")
    changes = {"admin": body["admin"]} if "admin" in body else {}
    if "name" in body:
        changes["name"] = new_name(store, user, body["name"])
    if body.get("groups") or body.get("roles") or body.get("auth_state"):
        raise crash()
    if set(body) - {"name", "admin"}:
        call.refuse("Emptying a user's groups, roles or auth_state is not modelled.")
    if is_caller(store, user) and changes.get("admin") is False:
        call.refuse("Demoting the account in use is not modelled.")
    return user_view(store, store.update(user, changes))


@app.delete(USER, ignore=["*"])
def delete_user(call, store):
    """Delete a user, with their tokens, servers and group memberships."""
    user = user_of(call, store)
    if is_caller(store, user):
        raise error(400, "Cannot delete yourself!")
    store.delete(user)


def parse_activity(call, text):
    try:
        moment = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        if isinstance(text, str) and re2.search(r"(?i)^[\d\s/.-]+$|\b(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct)", text):
            call.refuse("The hub's lenient date parser is not modelled: send ISO 8601.")
        raise error(400, f"Not a valid timestamp: {text!r}") from None
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    if moment - call.now > timedelta(minutes=59):
        raise error(400, f"Rejecting activity from more than an hour in the future: {timestamp(moment)}")
    return moment


def advance(store, row, moment):
    if row["last_activity"] is None or moment > moment_of(row["last_activity"]):
        store.update(row, last_activity=timestamp(moment))


def server_activity(call, store, user, servers):
    usage = "servers must be a dict of the form {server_name: {last_activity: timestamp}}"
    if not isinstance(servers, dict):
        raise error(400, usage)
    for name, report in servers.items():
        server = named(store, "server", name, user=user["id"])
        if server is None:
            raise error(400, f"No such server '{name}' for user {user['name']}")
        if not isinstance(report, dict) or "last_activity" not in report:
            raise error(400, usage)
        advance(store, server, parse_activity(call, report["last_activity"]))


@app.post(USER + "/activity", ignore=["*"])
def record_activity(call, store):
    """Record when a user was last active (`last_activity`, ISO 8601). A time before the stored one is ignored."""
    user, body = user_of(call, store, "No such user: {!r}"), body_of(call)
    if not isinstance(body, dict):
        raise error(400, "body must be a json dict")
    if not body.get("last_activity") and not body.get("servers"):
        raise error(400, "body must contain at least one of `last_activity` or `servers`")
    if body.get("servers"):
        server_activity(call, store, user, body["servers"])
    if body.get("last_activity"):
        advance(store, user, parse_activity(call, body["last_activity"]))
    return 200, b""
