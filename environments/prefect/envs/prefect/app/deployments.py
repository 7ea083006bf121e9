"""Deployments and their schedules."""

from .filters import described, linked, list_request, paginate, search, select
from .limits import add_limit
from .main import app, change, conflict, found, insert, named, now, path_id, shown_queue, without
from .pools import add_pool, ensure_queue, pool_named
from .validation import body

RELATED = ("deployments", "flows", "flow_runs", "work_pools")
DEFAULTS = dict.fromkeys(
    [
        "version",
        "description",
        "concurrency_limit",
        "concurrency_limit_id",
        "concurrency_options",
        "work_queue_id",
        "last_polled",
        "path",
        "entrypoint",
        "storage_document_id",
        "infrastructure_document_id",
        "created_by",
        "updated_by",
    ]
) | {
    "paused": False,
    "job_variables": {},
    "parameters": {},
    "tags": [],
    "parameter_openapi_schema": {},
    "pull_steps": [],
    "status": "NOT_READY",
    "enforce_parameter_schema": True,
}
NOT_COLUMNS = [
    "schedules",
    "work_pool_name",
    "work_queue_name",
    "concurrency_limit",
    "global_concurrency_limit_id",
    "version_info",
]
SCHEDULE = {"active": True, "max_scheduled_runs": None, "parameters": {}, "slug": None}
SCHEDULES = "/api/deployments/{id}/schedules"
WITH_STOP = "Deployment not found."  # Some routes end the message with a full stop.


def deployment_of(call, store, detail="Deployment not found"):
    return found(store.get("deployment", path_id(call)), detail)


def schedules_of(store, deployment):
    return list(store.find("schedule", deployment_id=deployment["id"]).sort_by("-updated"))


def own_limit(store, deployment):
    return deployment["concurrency_limit_id"] and store.get("concurrency_limit", deployment["concurrency_limit_id"])


def deployment_view(store, deployment):
    pool = linked(store, deployment, "work_pool")
    return without(deployment, "concurrency_limit_id") | {
        "schedules": schedules_of(store, deployment),
        "global_concurrency_limit": own_limit(store, deployment),
        "work_pool_name": pool and pool["name"],
        "work_queue_name": shown_queue(store, deployment),
    }


def full_timing(call, store, timing):
    """A cron, interval or rrule schedule with its defaults."""
    if "cron" in timing:
        return {"timezone": None, "day_or": True} | timing
    if "interval" in timing:
        return {"anchor_date": now(call, store)} | timing | {"timezone": timing.get("timezone") or "UTC"}
    rule = timing["rrule"]
    if "DTSTART" not in rule:
        rule = f"DTSTART:20200101T000000\n{rule}"
    return {"timezone": "UTC"} | timing | {"rrule": rule}


def check_slug(store, deployment, slug, own_id=None):
    if slug is not None and any(s["slug"] == slug and s["id"] != own_id for s in schedules_of(store, deployment)):
        raise conflict()


def add_schedule(call, store, deployment, fields):
    if not fields.get("schedule"):
        call.refuse("What a new schedule with no timing does is not known.")
    check_slug(store, deployment, fields.get("slug"))
    fields = {name: value for name, value in fields.items() if value is not None and name != "replaces"}
    timing = full_timing(call, store, fields["schedule"])
    return insert(call, store, "schedule", SCHEDULE | fields | {"schedule": timing, "deployment_id": deployment["id"]})


def change_schedule(call, store, deployment, schedule, fields):
    check_slug(store, deployment, fields.get("slug"), schedule["id"])
    if fields.get("schedule"):
        fields = fields | {"schedule": full_timing(call, store, fields["schedule"])}
    change(call, store, schedule, without(fields, "replaces"), required=("active", "schedule"))


def replace_schedules(call, store, deployment, schedules):
    for schedule in schedules_of(store, deployment):
        store.delete(schedule)
    for fields in schedules:
        add_schedule(call, store, deployment, fields)


def queue_anywhere(call, store, name):
    """With no pool named, the oldest queue of that name in any pool; failing that, a new one for legacy agents."""
    if queue := named(store, "work_queue", name):
        return queue
    legacy = "default-agent-pool"
    pool = named(store, "work_pool", legacy) or add_pool(call, store, {"name": legacy})
    return ensure_queue(call, store, pool, name)


def placement(call, store, fields):
    """The queue that `work_pool_name` and `work_queue_name` select, as fields to store."""
    pool_name, name = fields.get("work_pool_name"), fields.get("work_queue_name")
    if pool_name:
        pool = pool_named(store, pool_name)
        return {"work_queue_id": ensure_queue(call, store, pool, name)["id"] if name else pool["default_queue_id"]}
    return {"work_queue_id": queue_anywhere(call, store, name)["id"]} if name else {}


def note_queue_name(store, deployment, fields):
    if "work_queue_name" in fields:
        store.put("asked_queue", {"id": deployment["id"], "name": fields["work_queue_name"]})


def set_limit(call, store, deployment, fields):
    """A deployment's `concurrency_limit` is kept as a global limit that is named after it."""
    limit = own_limit(store, deployment)
    if shared := fields.get("global_concurrency_limit_id"):
        if store.get("concurrency_limit", shared) is None:
            raise conflict()
        return store.update(deployment, concurrency_limit_id=shared)
    if "concurrency_limit" not in fields:
        return deployment
    size = fields["concurrency_limit"]
    if size is None:
        if limit:
            store.delete(limit)
        return store.update(deployment, concurrency_limit_id=None)
    if limit:
        change(call, store, limit, {"limit": size})
        return deployment
    limit = add_limit(call, store, {"name": f"deployment:{deployment['id']}", "limit": size})
    return store.update(deployment, concurrency_limit_id=limit["id"])


def columns(call, fields):
    if (fields.get("parameter_openapi_schema") or {}).get("properties"):
        call.refuse("Checking parameters against a schema is not implemented.")
    if fields.get("storage_document_id") or fields.get("infrastructure_document_id"):
        raise conflict()  # There are no blocks.
    if fields.get("concurrency_options"):
        fields = fields | {"concurrency_options": {"grace_period_seconds": None} | fields["concurrency_options"]}
    return without(fields, *NOT_COLUMNS)


def remove_deployment(store, deployment):
    """Runs that are still waiting go with it. The others keep its id."""
    for run in store.find("flow_run", deployment_id=deployment["id"], state_type="SCHEDULED"):
        if not run["run_count"]:
            store.delete(run)
    for schedule in schedules_of(store, deployment):
        store.delete(schedule)
    limit = own_limit(store, deployment)
    if limit and limit["name"] == f"deployment:{deployment['id']}":
        store.delete(limit)
    store.delete(deployment)


@app.post("/api/deployments/")
def create_deployment(call, store):
    """Create a deployment of the flow `flow_id`, or overwrite the flow's deployment of that name.

    `schedules` is like [{"schedule": {"cron": "0 6 * * *", "timezone": "UTC"}, "active": true}].
    `work_queue_name` is a queue of `work_pool_name`, which is created if need be; by default, the default queue.
    """
    fields = body(call, store, "DeploymentCreate")
    row = columns(call, fields) | placement(call, store, fields)
    flow = store.get("flow", fields["flow_id"])
    if flow is None:
        raise conflict()
    row["labels"] = {"prefect.flow.id": flow["id"]} | (flow["labels"] or {}) | (fields.get("labels") or {})
    existing = named(store, "deployment", fields["name"], flow_id=flow["id"])
    if existing:  # What was not sent stays, but for parameters, labels and schedules.
        deployment = change(call, store, existing, {"parameters": {}} | row)
    else:
        deployment = insert(call, store, "deployment", DEFAULTS | row)
    note_queue_name(store, deployment, fields)
    replace_schedules(call, store, deployment, fields.get("schedules", []))
    return 200 if existing else 201, deployment_view(store, set_limit(call, store, deployment, fields))


@app.post("/api/deployments/filter", read_only=True, parameters=described(*RELATED, paged=True))
def list_deployments(call, store):
    """List deployments that match all filters. `sort`: NAME_ASC (default), NAME_DESC, CREATED_DESC, UPDATED_DESC."""
    request = list_request(call, store, "Body_read_deployments")
    return [deployment_view(store, each) for each in search(store, "deployments", request)]


@app.post("/api/deployments/paginate", read_only=True, parameters=described(*RELATED))
def paginate_deployments(call, store):
    """One `page` (from 1) of `limit` deployments, with totals. Filters and `sort` are as in list_deployments."""
    request = list_request(call, store, "Body_paginate_deployments")
    return paginate(store, "deployments", request, lambda each: deployment_view(store, each))


@app.post("/api/deployments/count", read_only=True, parameters=described(*RELATED))
def count_deployments(call, store):
    """Count the deployments that match all filters."""
    return len(select(store, "deployments", body(call, store, "Body_count_deployments")))


@app.get("/api/deployments/name/{flow_name}/{deployment_name}")
def get_deployment_by_name(call, store):
    """Read a deployment by its flow's name and its own."""
    flow = named(store, "flow", call.path["flow_name"])
    deployment = flow and named(store, "deployment", call.path["deployment_name"], flow_id=flow["id"])
    return deployment_view(store, found(deployment, "Deployment not found"))


@app.get("/api/deployments/{id}")
def get_deployment(call, store):
    """Read a deployment by its id, with its schedules."""
    return deployment_view(store, deployment_of(call, store))


def patch_schedules(call, store, deployment, schedules):
    """Schedules are matched by slug if all of them have one; otherwise the list replaces them."""
    existing = {each["slug"]: each for each in schedules_of(store, deployment)}
    if schedules and all(each.get("slug") in existing.keys() - {None} for each in schedules):
        if len(schedules) < len(existing):
            call.refuse("What becomes of the schedules that are left out is not known.")
        for fields in schedules:
            change_schedule(call, store, deployment, existing[fields["slug"]], fields)
    else:
        replace_schedules(call, store, deployment, schedules)


@app.patch("/api/deployments/{id}")
def update_deployment(call, store):
    """Set the fields that are sent, each as a whole. `work_pool_name` and `work_queue_name` move the deployment."""
    path_id(call)
    fields = body(call, store, "DeploymentUpdate")
    deployment = deployment_of(call, store, WITH_STOP)
    row = columns(call, fields) | placement(call, store, fields)
    if "work_pool_name" in fields and fields["work_pool_name"] is None:
        row.setdefault("work_queue_id", None)
    note_queue_name(store, deployment, fields)
    required = ("parameters", "job_variables", "enforce_parameter_schema")
    deployment = set_limit(call, store, change(call, store, deployment, row, required), fields)
    if "schedules" in fields:
        patch_schedules(call, store, deployment, fields["schedules"])


@app.delete("/api/deployments/{id}")
def delete_deployment(call, store):
    """Delete a deployment, with its schedules and the runs that are still scheduled."""
    remove_deployment(store, deployment_of(call, store))


def set_paused(call, store, paused):
    deployment = deployment_of(call, store)
    if deployment["paused"] != paused:
        change(call, store, deployment, {"paused": paused})
    return 200, b"null", {"Content-Type": "application/json"}


@app.post("/api/deployments/{id}/pause_deployment")
def pause_deployment(call, store):
    """Pause a deployment, so that its schedules make no new runs."""
    return set_paused(call, store, True)


@app.post("/api/deployments/{id}/resume_deployment")
def resume_deployment(call, store):
    """Resume a paused deployment."""
    return set_paused(call, store, False)


def schedule_of(call, store):
    schedule_id = path_id(call, "schedule_id")
    deployment = deployment_of(call, store, WITH_STOP)
    schedule = store.find("schedule", id=schedule_id, deployment_id=deployment["id"]).first()
    return deployment, found(schedule, "Schedule not found.")


@app.get(SCHEDULES)
def list_schedules(call, store):
    """List the schedules of the deployment `id`, the last changed first."""
    return schedules_of(store, deployment_of(call, store, WITH_STOP))


@app.post(SCHEDULES)
def add_schedules(call, store):
    """Add a list of schedules to the deployment `id`.

    Each is like {"schedule": {"cron": "0 6 * * *", "timezone": "UTC"}, "active": true}; `interval` (in seconds) or
    `rrule` may stand for `cron`.
    """
    path_id(call)
    schedules = body(call, store, "DeploymentScheduleCreate", many=True)
    deployment = deployment_of(call, store, WITH_STOP)
    return 201, [add_schedule(call, store, deployment, fields) for fields in schedules]


@app.patch(SCHEDULES + "/{schedule_id}")
def update_schedule(call, store):
    """Set `active`, or the whole `schedule` ({"cron": ..., "timezone": ...}), of a schedule of the deployment `id`."""
    fields = body(call, store, "DeploymentScheduleUpdate")
    change_schedule(call, store, *schedule_of(call, store), fields)


@app.delete(SCHEDULES + "/{schedule_id}")
def delete_schedule(call, store):
    """Delete one schedule of the deployment `id`."""
    store.delete(schedule_of(call, store)[1])
