"""Variables and concurrency limits, pausing work pools, and deleting."""

from soundstage import Fail

from .main import app, found, pool_of, stamp

VARIABLE = {"name": str, "value": object, "tags": list}
LIMIT = {"name": str, "limit": int, "active": bool, "active_slots": int, "slot_decay_per_second": int | float}
POOL = {"is_paused": bool, "description": str, "concurrency_limit": int | None}
ANY_VALUE = {"value": {"type": ["string", "number", "boolean", "array", "object", "null"]}}
CONFLICT = (
    "Data integrity conflict. This usually means a unique or foreign key constraint was violated. "
    "See server logs for details."
)


def sent(call, kinds, required=()):
    """The errors of validation are pydantic's, and are refused."""
    body = call.json or {}
    values = {name: body[name] for name in kinds if name in body}
    is_typed = all(isinstance(value, kinds[name]) for name, value in values.items())
    if not (is_typed and all(name in values for name in required)) or values.get("name") == "":
        call.refuse("The error for this body is not written.")
    return values | {"updated": stamp(call.now)}


def require_free_name(store, table, values, own=None, detail=CONFLICT):
    if "name" in values and any(each["id"] != own for each in store.find(table, name=values["name"])):
        raise Fail(409, {"detail": detail})


@app.post("/api/variables/", parameters=ANY_VALUE)
def create_variable(call, store):
    """Create a variable. Its `value` is any JSON."""
    values = {"tags": []} | sent(call, VARIABLE, required=("name", "value"))
    require_free_name(store, "variable", values, detail=f"A variable with the name '{values['name']}' already exists.")
    return 201, store.create("variable", values, id=store.uuid(), created=values["updated"])


@app.patch("/api/variables/{id}", parameters=ANY_VALUE)
def update_variable(call, store):
    """Change a variable's name, value or tags."""
    variable, values = found(call, store, "variable"), sent(call, VARIABLE)
    require_free_name(store, "variable", values, variable["id"])
    store.update(variable, values)


def limit_values(call, required=()):
    values = sent(call, LIMIT, required)
    if call.json.get("denied_slots") or any(isinstance(each, int | float) and each < 0 for each in values.values()):
        call.refuse("Denied slots and negative numbers are not written.")
    return values


@app.post("/api/v2/concurrency_limits/")
def create_concurrency_limit(call, store):
    """Create a global concurrency limit."""
    values = {"active": True, "active_slots": 0, "slot_decay_per_second": 0.0} | limit_values(call, ("name", "limit"))
    require_free_name(store, "concurrency_limit", values)
    limit = store.create("concurrency_limit", values, id=store.uuid(), created=values["updated"])
    return 201, limit | {"denied_slots": 0, "avg_slot_occupancy_seconds": 2.0}


@app.patch("/api/v2/concurrency_limits/{id}", parameters={"limit": {"type": "integer"}, "active": {"type": "boolean"}})
def update_concurrency_limit(call, store):
    """Change a global concurrency limit, named by its id or its name."""
    limit, values = found(call, store, "concurrency_limit"), limit_values(call)
    require_free_name(store, "concurrency_limit", values, limit["id"])
    store.update(limit, values)


@app.patch("/api/work_pools/{pool}", parameters={"is_paused": {"type": "boolean"}, "description": "Any text."})
def update_work_pool(call, store):
    """Pause or resume a work pool, or change its description."""
    pool, values = pool_of(call, store), sent(call, POOL)
    if "is_paused" in values:
        values["status"] = "PAUSED" if values["is_paused"] else "NOT_READY"
    store.update(pool, values)


def _serve_delete(table, root, note=""):
    @app.delete(root + "/{id}", name=f"delete_{table}", summary=f"Delete a {table.replace('_', ' ')}{note}.")
    def delete_row(call, store):
        store.delete(found(call, store, table))


_serve_delete("variable", "/api/variables")
_serve_delete("concurrency_limit", "/api/v2/concurrency_limits")
_serve_delete("flow_run", "/api/flow_runs")
_serve_delete("deployment", "/api/deployments", ". Its runs stay")
_serve_delete("flow", "/api/flows", ", with its deployments and runs")
