"""Work pools and their queues."""

from itertools import count

from .filters import PAGING, described, list_request, search, select
from .main import app, change, check_rename, found, insert, named
from .validation import body

AGENT = "prefect-agent"
STORAGE = dict.fromkeys(("bundle_upload_step", "bundle_execution_step", "default_result_storage_block_id"))
POOL = {"description": None, "type": AGENT, "base_job_template": {}, "is_paused": False, "concurrency_limit": None}
QUEUE = {
    "description": "",
    "is_paused": False,
    "concurrency_limit": None,
    "filter": None,
    "last_polled": None,
    "status": "NOT_READY",  # Even if it is created paused.
}
QUEUES = "/api/work_pools/{work_pool_name}/queues"


def pool_named(store, name):
    return found(named(store, "work_pool", name), f'Work pool "{name}" not found.')


def queue_of(call, store):
    pool_name, name = call.path["work_pool_name"], call.path["queue_name"]
    pool = named(store, "work_pool", pool_name) if call.method == "GET" else pool_named(store, pool_name)
    queue = pool and named(store, "work_queue", name, work_pool_id=pool["id"])
    return found(queue, f"Work pool queue '{pool_name}/{name}' not found.")


def queues_in(store, pool):
    return store.find("work_queue", work_pool_id=pool["id"])


def active_slots(store, owner, queues):
    """Pending and running runs, counted only where there is a limit."""
    if owner["concurrency_limit"] is None:
        return None
    runs = [run for queue in queues for run in store.find("flow_run", work_queue_id=queue["id"])]
    return sum(run["state_type"] in ("PENDING", "RUNNING") for run in runs)


def pool_view(store, pool):
    return pool | {"active_slots": active_slots(store, pool, queues_in(store, pool))}


def queue_view(store, queue):
    pool = store.get("work_pool", queue["work_pool_id"])
    return queue | {"work_pool_name": pool["name"], "active_slots": active_slots(store, queue, [queue])}


def make_room(call, store, moved):
    """Push down the queues whose priority collides with that of the moved one, as far as the next gap."""
    last = moved["priority"]
    for queue in store.find("work_queue", work_pool_id=moved["work_pool_id"]).sort_by("priority"):
        if queue["id"] != moved["id"] and queue["priority"] == last:
            last += 1
            change(call, store, queue, {"priority": last})


def add_queue(call, store, pool, fields):
    taken = {queue["priority"] for queue in queues_in(store, pool)}
    priority = fields.get("priority") or next(each for each in count(1) if each not in taken)
    fields = {name: value for name, value in fields.items() if value is not None}
    queue = insert(call, store, "work_queue", QUEUE | fields | {"priority": priority, "work_pool_id": pool["id"]})
    make_room(call, store, queue)
    return queue


def ensure_queue(call, store, pool, name):
    """Naming a queue that does not exist creates it."""
    return named(store, "work_queue", name, work_pool_id=pool["id"]) or add_queue(call, store, pool, {"name": name})


def pool_status(pool):
    return None if pool["type"] == AGENT else "PAUSED" if pool["is_paused"] else "NOT_READY"


def add_pool(call, store, fields):
    fields = POOL | fields | {"storage_configuration": STORAGE | fields.get("storage_configuration", {})}
    pool = insert(call, store, "work_pool", fields | {"status": pool_status(fields)})
    queue = add_queue(call, store, pool, {"name": "default", "description": "The work pool's default queue."})
    return change(call, store, pool, {"default_queue_id": queue["id"]})


def remove_queue(store, queue):
    for table in ("deployment", "flow_run"):
        for row in store.find(table, work_queue_id=queue["id"]):
            store.update(row, work_queue_id=None)
    store.delete(queue)


@app.post("/api/work_pools/")
def create_work_pool(call, store):
    """Create a work pool of a `type` such as process, docker or kubernetes. It gets a queue named default."""
    fields = body(call, store, "WorkPoolCreate")
    if fields["name"].lower().startswith("prefect"):
        return 403, {"detail": "Work pools starting with 'Prefect' are reserved for internal use."}
    if named(store, "work_pool", fields["name"]):
        return 409, {"detail": "A work pool with this name already exists."}
    return 201, pool_view(store, add_pool(call, store, fields))


@app.post("/api/work_pools/filter", read_only=True, parameters=described("work_pools", paged=True))
def list_work_pools(call, store):
    """List work pools, by name."""
    request = list_request(call, store, "Body_read_work_pools")
    return [pool_view(store, pool) for pool in search(store, "work_pools", request)]


@app.post("/api/work_pools/count", read_only=True, parameters=described("work_pools"))
def count_work_pools(call, store):
    """Count the work pools that match a filter."""
    return len(select(store, "work_pools", body(call, store, "Body_count_work_pools")))


@app.get("/api/work_pools/{name}")
def get_work_pool(call, store):
    """Read a work pool by its name."""
    return pool_view(store, pool_named(store, call.path["name"]))


@app.patch("/api/work_pools/{name}")
def update_work_pool(call, store):
    """Set a pool's `description`, `is_paused` or `concurrency_limit` (null for none)."""
    fields = body(call, store, "WorkPoolUpdate")
    pool = pool_named(store, call.path["name"])
    if fields.get("storage_configuration") is not None:
        fields["storage_configuration"] = STORAGE | fields["storage_configuration"]
    fields["status"] = pool_status(pool | fields)
    change(call, store, pool, fields, required=("is_paused", "base_job_template", "storage_configuration"))


@app.delete("/api/work_pools/{name}")
def delete_work_pool(call, store):
    """Delete a work pool and its queues. Its deployments and runs stay, with no pool."""
    pool = pool_named(store, call.path["name"])
    for queue in queues_in(store, pool):
        remove_queue(store, queue)
    store.delete(pool)


@app.post(QUEUES)
def create_work_queue(call, store):
    """Add a queue to a pool. `priority` 1 is served first; no two queues of a pool share a priority."""
    fields = body(call, store, "WorkQueueCreate")
    pool = pool_named(store, call.path["work_pool_name"])
    if named(store, "work_queue", fields["name"], work_pool_id=pool["id"]):
        # The placeholder is the application's own slip.
        return 409, {"detail": "A work queue with this name already exists in work pool {work_pool_name!r}."}
    return 201, queue_view(store, add_queue(call, store, pool, fields))


@app.post(QUEUES + "/filter", read_only=True, parameters=PAGING)
def list_work_queues(call, store):
    """List a pool's queues, by priority."""
    request = list_request(call, store, "Body_read_work_pool_queues")
    pool = pool_named(store, call.path["work_pool_name"])
    queues = search(store, "work_queues", request, "PRIORITY_ASC", work_pool_id=pool["id"])
    return [queue_view(store, queue) for queue in queues]


@app.get(QUEUES + "/{queue_name}")
def get_work_queue(call, store):
    """Read one queue of a pool."""
    return queue_view(store, queue_of(call, store))


@app.patch(QUEUES + "/{queue_name}", parameters={"description": {"type": "string"}})
def update_work_queue(call, store):
    """Set a queue's `name`, `description`, `is_paused`, `concurrency_limit` or `priority` (unique in its pool)."""
    fields = body(call, store, "WorkQueueUpdate")
    queue = queue_of(call, store)
    check_rename(store, "work_queue", queue, fields, work_pool_id=queue["work_pool_id"])
    if "is_paused" in fields and fields["is_paused"] != queue["is_paused"]:
        fields["status"] = "PAUSED" if fields["is_paused"] else "NOT_READY"
    make_room(call, store, change(call, store, queue, fields, required=("name", "priority", "description")))


@app.delete(QUEUES + "/{queue_name}")
def delete_work_queue(call, store):
    """Delete a queue other than the pool's default. Its deployments and runs are left with no pool."""
    queue = queue_of(call, store)
    if store.get("work_pool", queue["work_pool_id"])["default_queue_id"] == queue["id"]:
        call.refuse("Deleting a pool's default queue made the real application fail.")
    remove_queue(store, queue)
