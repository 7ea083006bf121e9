"""The hub itself, and calls that reach no other route."""

import re2

from .common import error, paginate, setting, tagged, user_of
from .groups import group_of
from .main import app

METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
UNMODELLED = re2.compile(
    r"(proxy|shutdown|authorizations|oauth2|shares|share-codes|services|token)(/.*)?"
    r"|(users|groups)/[^/]+/(shared|server|servers|admin-access)(/.*)?"
)
MODELLED = re2.compile(
    r"|info|user|users|groups|users/[^/]+(/activity|/tokens(/[^/]+)?)?|groups/[^/]+(/users|/properties)?"
)


@app.before
def require_credentials(call, store):
    if call.caller is None and call.url.partition("?")[0].rstrip("/").rpartition("/hub/")[2] != "api":
        raise error(403, "Missing or invalid credentials.")


@app.get("/hub/api", ignore=["*"])
@tagged
def get_version(call, store):
    """Read the hub's version."""
    return setting(store, "root")


@app.get("/hub/api/info", ignore=["*"])
@tagged
def get_hub_info(call, store):
    """Read the hub's Python, authenticator and spawner."""
    return setting(store, "info")


@app.get("/hub/api/services", tool=False, ignore=["*"])
@tagged
def list_services(call, store):
    return setting(store, "services")


@app.get("/hub/api/proxy", tool=False)
@tagged
def list_proxy_routes(call, store):
    """Only the hub's own route, as no server runs."""
    page = paginate(call, list(setting(store, "routes").items()), tuple)
    return page | {"items": dict(page["items"])} if isinstance(page, dict) else dict(page)


@app.get("/hub/api/users/{user_name}/shared", tool=False)
@tagged
def list_shared_with_user(call, store):
    user_of(call, store, "No such user: {}")
    return paginate(call, [], dict)


@app.get("/hub/api/groups/{group_name}/shared", tool=False)
@tagged
def list_shared_with_group(call, store):
    group_of(call, store)
    return paginate(call, [], dict)


@app.route(METHODS, "/hub/api/{rest:path}", tool=False, ignore=["*"])
def no_route(call, store):
    rest = call.path["rest"]
    if UNMODELLED.fullmatch(rest):
        call.refuse("Running servers, shares, services and the proxy are not modelled.")
    raise error(405 if MODELLED.fullmatch(rest) else 404)
