"""Prefect: the tables, the starting state, and what the interface reads when it opens."""

from soundstage import App, Fail

app = App()
app.table("flow", label="name")
app.table("deployment", label="name", links={"flow_id": "flow"}, on_delete={"flow_id": "cascade"})
app.table("flow_run", label="name", links={"flow_id": "flow"}, on_delete={"flow_id": "cascade"})
app.table("work_pool", label="name")
app.table("work_queue", label="name", links={"work_pool_id": "work_pool"})
app.table("variable", label="name")
app.table("concurrency_limit", label="name")
app.table("graph", hidden=True)
app.table("document", key="path", hidden=True)

LISTS = {
    "flow": "/api/flows/filter",
    "deployment": "/api/deployments/filter",
    "flow_run": "/api/flow_runs/filter",
    "work_pool": "/api/work_pools/filter",
    "work_queue": "/api/work_pools/{pool}/queues/filter",
    "variable": "/api/variables/filter",
    "concurrency_limit": "/api/v2/concurrency_limits/filter",
}
DOCUMENTS = ("/ui-settings", "/api/health", "/api/admin/settings")
MISSING = {
    "flow": "Flow not found",
    "deployment": "Deployment not found",
    "flow_run": "Flow run not found",
    "variable": "Variable not found.",
    "concurrency_limit": "Concurrency Limit not found",
}


@app.start
def start(recorded, store):
    for table, path in LISTS.items():
        rows = {row["id"]: row for call in recorded.reads(path) for row in call.json}
        for row in sorted(rows.values(), key=lambda each: each["created"]):
            store.put(table, row)
    for call in recorded.reads("/api/flow_runs/{id}/graph-v2"):
        store.put("graph", {"id": call.path["id"], "body": call.json})
    for path in DOCUMENTS:
        store.put("document", {"path": path, "body": recorded.reads(path)[0].json})


def found(call, store, table):
    """A concurrency limit goes by its name too."""
    key = call.path["id"]
    if table == "concurrency_limit":
        row = store.get(table, key) or store.find(table, name=key).first()
    elif len(key) != 36:
        call.refuse("The error for an id that is no UUID is not written.")
    else:
        row = store.get(table, key)
    if row is None:
        raise Fail(404, {"detail": MISSING[table]})
    return row


def pool_of(call, store):
    pool = store.find("work_pool", name=call.path["pool"]).first()
    if pool is None:
        raise Fail(404, {"detail": f'Work pool "{call.path["pool"]}" not found.'})
    return pool


def stamp(moment):
    return moment.isoformat().replace("+00:00", "Z")


def _serve_document(path):
    @app.get(path, name=f"read{path.replace('/', '_').replace('-', '_')}", tool=False)
    def read(call, store):
        return store.get("document", path)["body"]


for each in DOCUMENTS:
    _serve_document(each)
