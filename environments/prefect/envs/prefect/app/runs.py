"""Flow runs, and the orchestration of their states."""

from soundstage import Fail

from .deployments import deployment_of, own_limit
from .filters import described, linked, list_request, paginate, search, select
from .main import (
    app,
    asked_queue,
    change,
    conflict,
    found,
    in_utc,
    now,
    parse_time,
    path_id,
    put_run,
    shown_queue,
    whole_run,
    without,
)  # fmt: skip
from .pools import ensure_queue
from .validation import body

RELATED = ("flow_runs", "flows", "deployments", "work_pools")
TERMINAL = ("COMPLETED", "FAILED", "CANCELLED", "CRASHED")
POLICY = dict.fromkeys(("retries", "retry_delay", "retry_type")) | {
    "max_retries": 0, "retry_delay_seconds": 0.0, "pause_keys": [], "resuming": False
}  # fmt: skip
DETAILS = dict.fromkeys(
    [
        "task_run_id",
        "child_flow_run_id",
        "scheduled_time",
        "cache_key",
        "cache_expiration",
        "pause_timeout",
        "pause_key",
        "run_input_keyset",
        "refresh_cache",
        "retriable",
        "transition_id",
        "task_parameters_id",
        "traceparent",
        "deployment_concurrency_lease_id",
    ]
) | dict.fromkeys(("deferred", "untrackable_result", "pause_reschedule"), False)
RUN = dict.fromkeys(
    [
        "deployment_id",
        "deployment_version",
        "work_queue_id",
        "flow_version",
        "idempotency_key",
        "parent_task_run_id",
        "expected_start_time",
        "next_scheduled_start_time",
        "start_time",
        "end_time",
        "infrastructure_document_id",
        "infrastructure_pid",
        "created_by",
        "state",
        "state_type",
    ]
) | {"parameters": {}, "context": {}, "tags": [], "job_variables": {}}
RUN |= {"run_count": 0, "total_run_time": 0.0, "auto_scheduled": False}
ADJECTIVES = [
    "amber",
    "brave",
    "calm",
    "daring",
    "eager",
    "fancy",
    "gentle",
    "hasty",
    "ivory",
    "jolly",
    "keen",
    "lucky",
    "mellow",
    "noble",
    "olive",
    "proud",
]
ANIMALS = [
    "ant",
    "bat",
    "crab",
    "dove",
    "eel",
    "fox",
    "gecko",
    "hare",
    "ibis",
    "jay",
    "koala",
    "lynx",
    "mole",
    "newt",
    "owl",
    "puma",
]


def run_of(call, store):
    return found(store.get("flow_run", path_id(call)), "Flow run not found")


def seconds(start, end):
    return max(0.0, (end - parse_time(start)).total_seconds())


def run_view(call, store, entity):
    run, pool = whole_run(store, entity), linked(store, entity, "work_pool")
    running = max(0.01, seconds(run["state"]["timestamp"], call.now)) if run["state_type"] == "RUNNING" else 0.0
    started = parse_time(run["start_time"]) if run["start_time"] else call.now
    return run | {
        "work_pool_id": pool and pool["id"],
        "work_pool_name": pool and pool["name"],
        "work_queue_name": shown_queue(store, entity),
        "estimated_run_time": run["total_run_time"] + running,
        "estimated_start_time_delta": seconds(run["expected_start_time"], started),
    }


def new_state(call, store, run, sent):
    moment = now(call, store)
    details = DETAILS | sent.get("state_details", {}) | {"flow_run_id": run["id"]}
    if sent["type"] == "SCHEDULED" and not details["scheduled_time"]:
        details["scheduled_time"] = moment
    return {
        "id": store.uuid(),
        "type": sent["type"],
        "name": sent.get("name") or sent["type"].title(),
        "timestamp": moment,
        "message": sent.get("message"),
        "data": sent.get("data"),
        "state_details": details,
    }


def enter(store, run, state):
    """Put a run in a state, with the bookkeeping that even a forced transition gets."""
    kind, moment = state["type"], state["timestamp"]
    scheduled = in_utc(state["state_details"]["scheduled_time"]) if kind == "SCHEDULED" else None
    run = dict(run)
    if run["state_type"] == "RUNNING":
        run["total_run_time"] += seconds(run["state"]["timestamp"], parse_time(moment))
    if kind == "RUNNING":
        run["run_count"] += 1
    if kind == "RUNNING" or kind in TERMINAL:
        run["start_time"] = run["start_time"] or moment
    run["end_time"] = (run["end_time"] or moment) if kind in TERMINAL else None
    run["expected_start_time"] = run["expected_start_time"] or scheduled or moment
    run |= {"state": state, "state_id": state["id"], "state_type": kind, "state_name": state["name"]}
    put_run(store, run | {"next_scheduled_start_time": scheduled, "updated": moment})


def objection(old, new):
    """The status and reason with which orchestration turns a transition down, if it does."""
    if old == "CANCELLING" and new != "CANCELLED":
        return "REJECT", "Cannot transition flows that are cancelling to a state other than Cancelled."
    if old in TERMINAL and new in ("CRASHED", "PAUSED", "CANCELLING"):
        return "ABORT", f"Run is already in terminal state {old}."
    if new == "PENDING" and old in ("PENDING", "RUNNING", "COMPLETED", "CANCELLED"):
        return "ABORT", f"This run is in a {old} state and cannot transition to a PENDING state."
    if new == "PAUSED" and old != "RUNNING":
        return "REJECT", "Cannot pause flows that are not currently running."
    if old == "PAUSED" and new == "PENDING":
        return "REJECT", "This run cannot transition to the StateType.PENDING state from the StateType.PAUSED state."
    return None


def verdict(state, status="ACCEPT", reason=None):
    details = {"type": f"{status.lower()}_details"} | ({"reason": reason} if reason else {})
    return {"state": state, "status": status, "details": details}


def orchestrate(call, store, run, state):
    """Apply the side effects of an unforced transition to `run` and `state`."""
    old, new, policy = run["state_type"], state["type"], run["empirical_policy"]
    deployment = run["deployment_id"] and store.get("deployment", run["deployment_id"])
    if new == "PENDING" and deployment and own_limit(store, deployment):
        call.refuse("Leases on a deployment's concurrency limit are not implemented.")
    if (old, new) == ("RUNNING", "FAILED") and (policy["retries"] or 0) >= run["run_count"]:
        call.refuse("Automatic retries are not implemented.")
    if (old, new) == ("SCHEDULED", "PENDING"):
        state["state_details"]["scheduled_time"] = run["state"]["state_details"]["scheduled_time"]
    if new == "PAUSED":
        policy["pause_keys"] = [*policy["pause_keys"], state["state_details"]["pause_key"] or store.uuid()]
    if new == "SCHEDULED" and old in (*TERMINAL, "PAUSED") and deployment:
        policy["retry_type"] = "reschedule"
    elif old in TERMINAL and new not in TERMINAL:
        policy["retry_type"] = None
    if old in TERMINAL and new not in TERMINAL:
        policy |= {"pause_keys": [], "resuming": False}


@app.post("/api/flow_runs/{id}/set_state", parameters={"force": {"type": "boolean", "description": "Skip the rules."}})
def set_flow_run_state(call, store):
    """Propose a `state` for a run: {"type": "CANCELLED", "message": "..."}. The answer's `status` is the verdict.

    Types: SCHEDULED, PENDING, RUNNING, COMPLETED, FAILED, CANCELLED, CRASHED, PAUSED, CANCELLING.
    """
    key = path_id(call)
    request = body(call, store, "Body_set_flow_run_state")
    if store.get("flow_run", key) is None:
        raise Fail(404, {"exception_message": f"Flow run with id {key} not found"})
    run = whole_run(store, store.get("flow_run", key))
    state, outcome = new_state(call, store, run, request["state"]), ()
    if not request.get("force"):
        if refusal := objection(run["state_type"], state["type"]):
            return verdict(run["state"], *refusal)
        if (run["state_type"], state["type"]) == ("SCHEDULED", "CANCELLING"):
            state = new_state(call, store, run, {"type": "CANCELLED"})
            outcome = "REJECT", "Scheduled flow run has no infrastructure to terminate."
        orchestrate(call, store, run, state)
    enter(store, run, state)
    return 201, verdict(state, *outcome)


def random_name(store):
    first, second = store.token(2)
    return f"{ADJECTIVES[int(first, 16)]}-{ANIMALS[int(second, 16)]}"


def add_run(call, store, flow, fields, state_type):
    key = fields.get("idempotency_key")
    if key is not None and (existing := store.find("flow_run", flow_id=flow["id"], idempotency_key=key).first()):
        return run_view(call, store, existing)
    if fields.get("parent_task_run_id") or fields.get("infrastructure_document_id"):
        call.refuse("There are no task runs or blocks.")
    run = RUN | without(fields, "state", "enforce_parameter_schema", "work_queue_name") | {
        "id": store.uuid(),
        "job_variables": fields.get("job_variables") or {},
        "created": now(call, store),
        "flow_id": flow["id"],
        "name": fields.get("name") or random_name(store),
        "empirical_policy": POLICY | fields.get("empirical_policy", {}),
        "labels": {"prefect.flow.id": flow["id"]} | (flow["labels"] or {}) | (fields.get("labels") or {}),
    }  # fmt: skip
    state = new_state(call, store, run, fields.get("state") or {"type": state_type})
    enter(store, run, state)
    store.put("asked_queue", {"id": run["id"], "name": fields.get("work_queue_name")})
    view = run_view(call, store, store.get("flow_run", run["id"]))
    if state["type"] == "SCHEDULED":  # This answer alone keeps the offset that was sent.
        view |= dict.fromkeys(
            ("expected_start_time", "next_scheduled_start_time"), state["state_details"]["scheduled_time"]
        )
    return 201, view


@app.post("/api/deployments/{id}/create_flow_run")
def run_deployment(call, store):
    """Schedule a run of the deployment `id`. Its `parameters` and `tags` are added to those of the deployment."""
    path_id(call)
    fields = body(call, store, "DeploymentFlowRunCreate")
    deployment = deployment_of(call, store)
    queue = {"work_queue_id": deployment["work_queue_id"], "work_queue_name": asked_queue(store, deployment)}
    if name := fields.get("work_queue_name"):
        pool = linked(store, deployment, "work_pool") or call.refuse("A queue with no pool is not known.")
        queue = {"work_queue_id": ensure_queue(call, store, pool, name)["id"], "work_queue_name": name}
    fields |= queue | {
        "deployment_id": deployment["id"],
        "deployment_version": deployment["version"],
        "parameters": deployment["parameters"] | fields.get("parameters", {}),
        "tags": sorted({*deployment["tags"], *fields.get("tags", [])}),
        "labels": deployment["labels"] | {"prefect.deployment.id": deployment["id"]} | (fields.get("labels") or {}),
    }  # fmt: skip
    return add_run(call, store, store.get("flow", deployment["flow_id"]), fields, "SCHEDULED")


@app.post("/api/flow_runs/")
def create_flow_run(call, store):
    """Record a pending run of the flow `flow_id`, with no deployment."""
    fields = body(call, store, "FlowRunCreate")
    flow = store.get("flow", fields["flow_id"])
    if flow is None:
        raise conflict()
    if any(fields.get(name) for name in ("work_pool_name", "work_queue_name", "deployment_id")):
        call.refuse("Placing a run directly is not known.")
    return add_run(call, store, flow, without(fields, "work_pool_name"), "PENDING")


@app.post("/api/flow_runs/filter", read_only=True, parameters=described(*RELATED, paged=True))
def list_flow_runs(call, store):
    """List the runs that match all filters.

    `sort`: ID_DESC (default), NAME_, START_TIME_ or EXPECTED_START_TIME_ with ASC or DESC, or END_TIME_DESC.
    """
    request = list_request(call, store, "Body_read_flow_runs")
    return [run_view(call, store, run) for run in search(store, "flow_runs", request, "ID_DESC")]


@app.post("/api/flow_runs/paginate", read_only=True, parameters=described(*RELATED))
def paginate_flow_runs(call, store):
    """One `page` (from 1) of `limit` runs, with totals. Filters and `sort` are as in list_flow_runs."""
    request = list_request(call, store, "Body_paginate_flow_runs")
    return paginate(store, "flow_runs", request, lambda run: run_view(call, store, run), "ID_DESC")


@app.post("/api/flow_runs/count", read_only=True, parameters=described(*RELATED))
def count_flow_runs(call, store):
    """Count the runs that match all filters."""
    return len(select(store, "flow_runs", body(call, store, "Body_count_flow_runs")))


@app.get("/api/flow_runs/{id}")
def get_flow_run(call, store):
    """Read a flow run, with its current state."""
    return run_view(call, store, run_of(call, store))


@app.patch("/api/flow_runs/{id}")
def update_flow_run(call, store):
    """Set a run's `name`, `tags` or `parameters`, each as a whole."""
    path_id(call)
    fields = body(call, store, "FlowRunUpdate")
    if "empirical_policy" in fields:
        fields["empirical_policy"] = POLICY | fields["empirical_policy"]
    change(call, store, run_of(call, store), fields, required=("name",))


@app.delete("/api/flow_runs/{id}")
def delete_flow_run(call, store):
    """Delete a flow run."""
    store.delete(run_of(call, store))
