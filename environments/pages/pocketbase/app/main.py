"""PocketBase: the tables, the starting state, signing in, and what the dashboard reads when it opens."""

from soundstage import App, Fail

app = App()
app.table("collection", key="id", label="name", hidden=True)
app.table("document", key="path", hidden=True)
app.table("growers", label="name")
app.table("plants", label="name", links={"grower": "growers"})
app.table("orders", label="customer", links={"plant": "plants"}, on_delete={"plant": "cascade"})
# The dashboard shows these too. Writes to them are refused.
READ_ONLY = ("users", "_superusers", "_mfas", "_otps", "_externalAuths", "_authOrigins")
for name in READ_ONLY:
    app.table(name, hidden=True)

DOCUMENTS = ("/api/settings", "/api/health", "/api/collections/meta/scaffolds")
PROVIDERS = "/api/collections/meta/oauth2-providers"
SIGN_IN = "/api/collections/_superusers/auth-with-password"


@app.start
def start(recorded, store):
    for collection in recorded.reads("/api/collections")[0].json["items"]:
        store.put("collection", collection)
    records = {}
    for call in recorded.reads("/api/collections/{collection}/records"):
        records |= {each["id"]: each for each in call.json["items"] if "fields" not in call.query}
    for record in sorted(records.values(), key=lambda each: each["created"]):
        store.put(record["collectionName"], {name: value for name, value in record.items() if name != "expand"})
    for path in (*DOCUMENTS, PROVIDERS):
        store.put("document", {"path": path, "body": recorded.reads(path)[0].json})
    session = recorded.calls(SIGN_IN, method="POST")[0].json
    store.put("document", {"path": SIGN_IN, "body": session})
    store.put("_superusers", session["record"])


def failure(status, message="Something went wrong while processing your request.", data=None):
    return Fail(status, {"data": data or {}, "message": message, "status": status})


def require_token(call):
    if call.caller is None:
        raise failure(401, "The request requires valid record authorization token.")


def find_collection(store, name):
    return next((each for each in store.find("collection") if name.lower() in (each["id"], each["name"].lower())), None)


def document(call, store, path):
    require_token(call)
    return store.get("document", path)["body"]


@app.post(SIGN_IN, tool=False)
def sign_in(call, store):
    session = store.get("document", SIGN_IN)["body"]
    blank = {"code": "validation_required", "message": "Cannot be blank."}
    if problems := {name: blank for name in ("identity", "password") if not (call.json or {}).get(name)}:
        raise failure(400, "An error occurred while validating the submitted data.", problems)
    if call.json["identity"] != session["record"]["email"]:
        raise failure(400, "Failed to authenticate.")
    return session


@app.post("/api/collections/_superusers/auth-refresh", tool=False, read_only=True)
def refresh_token(call, store):
    return document(call, store, SIGN_IN)


@app.get("/api/collections/{collection}/auth-methods", tool=False)
def auth_methods(call, store):
    collection = find_collection(store, call.path["collection"])
    if collection is None:
        raise failure(404, "Missing or invalid collection context.")
    if collection["type"] != "auth":
        raise failure(404, "Missing or invalid auth collection context.")
    if any(collection[each]["enabled"] for each in ("oauth2", "mfa", "otp")):
        call.refuse("Only sign-in by password was seen.")
    password, off = collection["passwordAuth"], {"enabled": False, "duration": 0}
    methods = {"password": password, "oauth2": {"providers": [], "enabled": False}, "mfa": off, "otp": off}
    methods |= {"authProviders": [], "usernamePassword": False, "emailPassword": password["enabled"]}
    wanted = call.query.get("fields", "*").split(",")
    return {name: value for name, value in methods.items() if name in wanted or "*" in wanted}


@app.get("/api/health", tool=False)
def health(call, store):
    return store.get("document", "/api/health")["body"] | ({} if call.caller else {"data": {}})


@app.get("/api/settings")
def read_settings(call, store):
    """Read the application's settings."""
    return document(call, store, "/api/settings")


@app.get("/api/collections/meta/scaffolds", tool=False)
def scaffolds(call, store):
    return document(call, store, "/api/collections/meta/scaffolds")


@app.get(PROVIDERS, tool=False)
def oauth2_providers(call, store):
    return document(call, store, PROVIDERS)
