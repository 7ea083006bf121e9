"""JupyterHub's permission scopes. A token stores what was asked for, and shows what its owner still holds of that."""

SUBSCOPES = {
    "admin:users": ["admin:auth_state", "users", "read:roles:users", "delete:users"],
    "users": ["read:users", "list:users", "users:activity"],
    "list:users": ["read:users:name"],
    "read:users": ["read:users:name", "read:users:groups", "read:users:activity"],
    "users:activity": ["read:users:activity"],
    "read:roles": ["read:roles:users", "read:roles:services", "read:roles:groups"],
    "admin:servers": ["admin:server_state", "servers"],
    "servers": ["read:servers", "start:servers", "delete:servers"],
    "read:servers": ["read:users:name"],
    "tokens": ["read:tokens"],
    "admin:groups": ["groups", "read:roles:groups", "delete:groups"],
    "groups": ["read:groups", "list:groups"],
    "list:groups": ["read:groups:name"],
    "read:groups": ["read:groups:name"],
    "admin:services": ["list:services", "read:services", "read:roles:services"],
    "list:services": ["read:services:name"],
    "read:services": ["read:services:name"],
    "shares": ["access:servers", "read:shares", "users:shares", "groups:shares"],
    "users:shares": ["read:users:shares"],
    "groups:shares": ["read:groups:shares"],
}
STANDALONE = {"admin-ui", "read:hub", "access:services", "proxy", "shutdown", "read:metrics"}
EVERY = STANDALONE | set(SUBSCOPES) | {scope for scopes in SUBSCOPES.values() for scope in scopes}
SELF = ["read:users", "users:activity", "servers", "tokens", "access:servers", "users:shares", "read:shares"]
IDENTITY = ["read:users:name!user", "read:users:groups!user"]
ROLES = {
    "user": ["self"],
    "admin": sorted(EVERY),
    "server": ["users:activity!user", "access:servers!server"],
    "token": ["inherit"],
}


def family_of(base):
    return {base}.union(*(family_of(each) for each in SUBSCOPES.get(base, [])))


def reduce(scopes):
    """Drop each filtered scope that is also there without a filter."""
    return {scope for scope in scopes if "!" not in scope or scope.partition("!")[0] not in scopes}


def expand_one(scope, user):
    if scope == "self":
        return expand([f"{base}!user" for base in SELF], user)
    if scope == "inherit":
        return held_by(user)
    base, _, only = scope.partition("!")
    if only in ("server", "service") or base not in EVERY:  # A bare !server means nothing for an API token.
        return set()
    if only == "user":
        only = f"user={user['name']}"
    bases = family_of(base)
    if only.startswith("server="):
        bases = {each for each in bases if not each.startswith("read:user")}
    return {f"{each}!{only}" if only else each for each in bases}


def expand(scopes, user):
    return reduce(set().union(*(expand_one(scope, user) for scope in scopes)))


def held_by(user):
    return set(EVERY) if user["admin"] else expand(["self"], user)


def is_held(scope, held):
    base, _, only = scope.partition("!")
    owner = only.removeprefix("server=").partition("/")[0] if only.startswith("server=") else None
    return scope in held or base in held or (owner is not None and f"{base}!user={owner}" in held)


def effective(requested, user, groups):
    """What a token may do now: its scopes, narrowed to its owner's, who is a member of these groups."""
    held = held_by(user)
    result = expand(IDENTITY, user)
    for scope in expand(requested, user):
        base, _, only = scope.partition("!")
        own = f"{base}!user={user['name']}"
        if is_held(scope, held):
            result.add(scope)
        elif own in held and (not only or only in [f"group={name}" for name in groups]):
            result.add(own)
    return sorted(reduce(result))


def infer_requested(shown, user):
    """What a token of the starting state was made with, going by the scopes that it shows."""
    if set(shown) == held_by(user):
        return ["inherit"]
    relative = {scope.replace(f"!user={user['name']}", "!user") for scope in shown}
    return sorted(relative - set(IDENTITY))
