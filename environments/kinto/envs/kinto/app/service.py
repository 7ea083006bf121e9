"""The server's own routes: its description, batches, and answers for unknown paths."""

import json
from urllib.parse import urlsplit

from .errors import denied, error, invalid, invalid_all, problem
from .inputs import json_body, not_mapping, not_string
from .main import ACCOUNT, BUCKET, BUCKETS, COLLECTION, COLLECTIONS, GROUP, GROUPS, RECORD, RECORDS, app
from .resources import NO_CACHE, user_of
from .storage import show, stamp_headers

METHODS = ("GET", "HEAD", "DELETE", "TRACE", "POST", "PUT", "PATCH")
PASSED_ON = ("Last-Modified", "ETag", "Cache-Control", "Next-Page", "Total-Objects", "Total-Records", "Allow")
SECURITY = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; base-uri 'none'; ",
}
EXPOSED_BY_WRITES = "Backoff, Retry-After, Content-Type, Alert, Content-Length"
EXPOSED_BY_READS = (
    "ETag, {}Expires, Pragma, Backoff, Retry-After, Content-Type, Alert, Cache-Control, Content-Length, Last-Modified"
)
EXPOSED_BY_NO_ROUTE = "Backoff,Retry-After,Alert,Content-Length,Content-Type"


def fixed(store, path):
    return store.get("fixed", path)["body"]


@app.get("/v1/", ignore=["*"])
def get_server_info(call, store):
    """Describe the server: its settings and capabilities, and the signed-in user's id and principals (groups)."""
    info = {name: value for name, value in fixed(store, "/v1/").items() if name != "user"}
    if call.caller is None:
        return info
    user = user_of(call)
    groups = [
        f"/buckets/{group['bucket']}/groups/{group['id']}"
        for group in store.find("group")
        if {user, "system.Authenticated"} & set(group["data"].get("members", []))
    ]
    return info | {"user": {"id": user, "principals": [user, *groups, "system.Authenticated", "system.Everyone"]}}


@app.get("/v1/__api__", tool=False)
@app.get("/v1/__heartbeat__", tool=False)
@app.get("/v1/__lbheartbeat__", tool=False)
@app.get("/v1/contribute.json", tool=False)
def get_fixed(call, store):
    call.ignore("*")
    return fixed(store, urlsplit(call.url).path)


def own_account(call, store):
    if call.caller is None or call.path.get("id", call.caller) != call.caller:
        raise denied(call)
    account = store.get("account", call.caller)
    return account, stamp_headers(account["last_modified"]) | NO_CACHE


@app.get("/v1/accounts", tool=False)
def list_accounts(call, store):
    account, headers = own_account(call, store)
    if call.method == "HEAD":
        headers |= {"Total-Objects": "1", "Total-Records": "1"}
    return 200, {"data": [show(account)]}, headers


@app.get(ACCOUNT, tool=False)
def get_account(call, store):
    account, headers = own_account(call, store)
    return 200, {"permissions": account["permissions"], "data": show(account)}, headers


def request_problems(name, request):
    if not isinstance(request, dict):
        return [not_mapping(name, request)]
    if extra := {key: value for key, value in request.items() if key not in ("method", "path", "headers", "body")}:
        return [problem("body", name, f'Unrecognized keys in mapping: "{extra}"')]
    problems, method, path = [], request.get("method") or "GET", request.get("path")
    if not isinstance(method, str):
        problems.append(not_string("body", f"{name}.method", method, "method"))
    elif method not in METHODS:
        problems.append(problem("body", f"{name}.method", f'"{method}" is not one of {", ".join(METHODS)}'))
    if not path:
        problems.append(problem("body", f"{name}.path", "Required"))
    elif not isinstance(path, str):
        problems.append(not_string("body", f"{name}.path", path, "path"))
    elif not path.startswith("/"):
        problems.append(problem("body", f"{name}.path", "String does not match expected pattern"))
    for member in ("headers", "body"):
        if not isinstance(request.get(member, {}), dict):
            problems.append(not_mapping(f"{name}.{member}", request[member]))
    return problems


def filled(request, defaults):
    if isinstance(request, dict) and isinstance(defaults, dict):
        return defaults | {name: filled(value, defaults.get(name)) for name, value in request.items()}
    return request


def read_batch(call, store):
    body = json_body(call)
    if not isinstance(body, dict):
        raise invalid_all([not_mapping("", body)])
    if extra := {name: value for name, value in body.items() if name not in ("requests", "defaults")}:
        raise invalid("body", "", f'Unrecognized keys in mapping: "{extra}"')
    if "requests" not in body:
        raise invalid("body", "requests", "Required")
    if not isinstance(body["requests"], list):
        raise invalid("body", "requests", f'"{body["requests"]}" is not iterable')
    defaults = body.get("defaults", {})
    requests = [filled(request, defaults) for request in body["requests"]]
    problems = request_problems("defaults", filled(defaults, {"path": "/"}))
    for index, request in enumerate(requests):
        problems += request_problems(f"requests.{index}", request)
    if problems:
        raise invalid_all(problems)
    most = fixed(store, "/v1/")["settings"]["batch_max_requests"]
    if len(requests) > most:
        raise invalid("body", "requests", f"Number of requests is limited to {most}")
    if any("/batch" in request["path"] for request in requests):
        raise invalid("body", "requests", "Recursive call on /batch endpoint is forbidden.")
    return requests


def exposed_headers(method, path, reply):
    if reply.status == 404 and "details" not in reply.body:
        return EXPOSED_BY_NO_ROUTE
    if method not in ("GET", "HEAD") or not path.startswith(BUCKETS):
        return EXPOSED_BY_WRITES
    is_list = path.count("/") % 2 == 0
    if is_list and method == "HEAD":
        return EXPOSED_BY_READS.format("Total-Records, Next-Page, ").replace("After, ", "After, Total-Objects, ")
    return EXPOSED_BY_READS.format("Next-Page, " if is_list else "")


def run_request(call, request):
    method, target = request.get("method") or "GET", request["path"]
    target = target if target.startswith("/v1") else "/v1" + target
    path = target.partition("?")[0]
    reply = call.send(method, target, json=request.get("body") or None, headers=request.get("headers", {}))
    own = {name.lower(): value for name, value in reply.headers.items()}
    headers = {name: own[name.lower()] for name in PASSED_ON if name.lower() in own}
    headers["Content-Type"] = "application/json"
    headers["Content-Length"] = str(len(json.dumps(reply.body, separators=(",", ":"))))
    if reply.status != 405:
        headers["Access-Control-Expose-Headers"] = exposed_headers(method, path, reply)
    if reply.status < 300:
        headers |= SECURITY
    return {"path": path, "status": reply.status, "headers": headers, "body": "" if method == "HEAD" else reply.body}


@app.post("/v1/batch")
def batch(call, store):
    """Run up to 25 `requests` in order, each {"method", "path", "body", "headers"} with a path like
    /buckets/B/collections/C/records/R. `defaults` fills in what they leave out. Each gets its own status in
    `responses`; one that fails does not undo the others."""
    return {"responses": [run_request(call, request) for request in read_batch(call, store)]}


def redirect(call, path):
    target = path + (f"?{call.query_string}" if call.query_string else "")
    text = f"307 Temporary Redirect\n\nThe resource has been moved to {target}; you should be redirected automatically."
    return 307, text + "\n\n", {"Location": call.origin + target, "Content-Type": "text/plain; charset=UTF-8"}


@app.before
def drop_trailing_slash(call, store):
    path = urlsplit(call.url).path
    if path.startswith("/v1/") and path.endswith("/") and path != "/v1/":
        return redirect(call, path.rstrip("/"))
    return None


@app.route(["GET", "POST", "PUT", "PATCH", "DELETE"], "/{rest:path}", tool=False, ignore=["*"])
def no_such_route(call, store):
    path = urlsplit(call.url).path
    first = path.split("/")[1]
    if first[:1] == "v" and first[1:].isdigit() and first != "v1":
        raise error(404, 116, "Not Found", message="The requested API version is not available on this server.")
    if first != "v1":
        return redirect(call, "/v1" + path)
    if path.startswith(("/v1/accounts", "/v1/__")) or path in ("/v1/", "/v1/batch"):
        call.refuse("Account changes and the server's maintenance routes are not modelled.")
    raise error(404, 111, "Not Found", message="The resource you are looking for could not be found.")


def forbid(methods, template, allowed):
    @app.route(methods, template, tool=False, name=f"not_allowed {template}")
    def not_allowed(call, store):
        raise error(405, 115, "Method Not Allowed", {"Allow": allowed}, message="Method not allowed on this endpoint.")


for plural in (BUCKETS, COLLECTIONS, GROUPS, RECORDS):
    forbid(["PUT", "PATCH"], plural, "HEAD, GET, POST, DELETE, OPTIONS")
for single in (BUCKET, COLLECTION, GROUP, RECORD):
    forbid(["POST"], single, "GET, HEAD, PUT, PATCH, DELETE, OPTIONS")
