"""Users' API tokens."""

from datetime import timedelta

from . import scopes
from .common import body_of, crash, error, group_names, moment_of, setting, tagged, timestamp, user_of
from .main import app

TOKENS = "/hub/api/users/{user_name}/tokens"
NO_USER = "No such user: {}"
FILTERS = ("user=", "server=", "group=", "service=")


def token_view(store, user, token):
    return {
        "kind": "api_token",
        "id": f"a{token['id']}",
        "user": user["name"],
        "roles": [],
        "scopes": scopes.effective(token["scopes"], user, group_names(store, user)),
        "session_id": None,
        "oauth_client": "JupyterHub",
    } | {key: token[key] for key in ("note", "created", "last_activity", "expires_at")}


def token_of(call, store):
    user, name = user_of(call, store, NO_USER), call.path["token_id"]
    token = store.get("token", int(name[1:])) if name.startswith("a") and name[1:].isdecimal() else None
    if token is None or token["user"] != user["id"]:
        raise error(404, f"No such token {name} for user {user['name']}")
    return user, token


def check_exists(scope):
    """The double quotes in these messages are from the repr of a KeyError."""
    base, _, only = scope.partition("!")
    if base == "all":
        raise error(400, repr("Draft scope 'all' is now called 'inherit'"))
    if base not in scopes.EVERY | {"self", "inherit", "(no_scope)"}:
        raise error(400, repr(f"Scope '{scope}' for token does not exist"))
    if only and only not in ("user", "server", "service") and not only.startswith(FILTERS):
        raise error(400, repr(f"Scope filter {only} '!{only}' in scope '{scope}' for token does not exist"))


def role_scopes(roles):
    for role in roles:
        if not isinstance(role, str) or role not in scopes.ROLES:
            raise error(400, f"No such role: {role}")
    return [scope for role in roles for scope in scopes.ROLES[role]]


def requested_scopes(body, user):
    requested, roles = body.get("scopes"), body.get("roles")
    if requested is not None and roles is not None:
        raise error(400, "Can only assign one of scopes or roles when creating tokens.")
    if requested is None:
        requested = ["inherit"] if roles is None else role_scopes(roles)
    for scope in requested:
        check_exists(scope)
    held = scopes.held_by(user)
    if excess := sorted(scope for scope in scopes.expand(requested, user) if not scopes.is_held(scope, held)):
        # The hub lists them in an arbitrary order.
        raise error(400, f"Not assigning requested scopes {','.join(excess)} not held by User {user['name']}")
    return sorted(set(requested))


def check_lists(body):
    for key in ("roles", "scopes"):
        value = body.get(key)
        if value is not None and not (isinstance(value, list) and all(isinstance(each, str) for each in value)):
            raise error(400, f"token {key} must be null or a list of strings, not {value!r}")


def expiry(call, seconds):
    if seconds is None:
        return None
    if not isinstance(seconds, int):
        raise error(400, f"token expires_in must be null or integer, not {seconds!r}")
    if seconds <= 0:
        raise error(400, f"expires_in must be a positive integer or null, not {seconds!r}")
    try:
        return timestamp(call.now + timedelta(seconds=seconds))
    except OverflowError:
        raise crash() from None


@app.get(TOKENS, ignore=["*"])
@tagged
def list_tokens(call, store):
    """List all of a user's unexpired API tokens, oldest first."""
    user = user_of(call, store, NO_USER)
    tokens = store.find("token", user=user["id"])
    live = [each for each in tokens if not each["expires_at"] or moment_of(each["expires_at"]) >= call.now]
    return {"api_tokens": [token_view(store, user, token) for token in live]}


@app.post(TOKENS, ignore=["*"])
def create_token(call, store):
    """Issue an API token for a user. `note` labels it; `expires_in` is in seconds (default: never). `scopes` is a list
    like ["read:users!user", "access:servers!user"], where !user narrows a scope to the owner; only administrators hold
    unfiltered scopes. Without `scopes`, the token has all of its owner's permissions."""
    body = body_of(call) or {}
    if not isinstance(body, dict):
        raise error(400, "Body must be a JSON dict or empty")
    user = user_of(call, store, "User {} not found or no permissions to generate tokens", 403)
    caller = store.get("user", setting(store, "caller")["user"])
    default_note = "Requested via api" + ("" if caller["id"] == user["id"] else f" by user {caller['name']}")
    check_lists(body)
    expires_at = expiry(call, body.get("expires_in"))
    requested = requested_scopes(body, user)
    if isinstance(body.get("note") or "", (list, dict)):
        raise crash()
    token = store.create(
        "token",
        id=max((each["id"] for each in store.find("token")), default=0) + 1,  # SQLite reuses the highest id.
        user=user,
        note=body.get("note") or default_note,
        scopes=requested,
        created=timestamp(call.now),
        last_activity=None,
        expires_at=expires_at,
        expires_in=body.get("expires_in"),  # Never shown: it lets a task check the lifetime, whatever the clock.
    )
    return 201, token_view(store, user, token) | {"token": store.token()}


@app.get(TOKENS + "/{token_id}", ignore=["*"])
@tagged
def get_token(call, store):
    """Read one of a user's tokens, by an id such as a12."""
    return token_view(store, *token_of(call, store))


@app.delete(TOKENS + "/{token_id}", ignore=["*"])
def revoke_token(call, store):
    """Revoke one of a user's tokens, by an id such as a12."""
    _, token = token_of(call, store)
    if f"a{token['id']}" == setting(store, "caller")["token"]:
        call.refuse("Revoking the token in use is not modelled.")
    store.delete(token)
