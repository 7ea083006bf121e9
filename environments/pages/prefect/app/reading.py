"""Lists, counts and single items. Every list is a POST."""

import math
from datetime import timedelta

from soundstage import Fail

from .filters import chosen, moment
from .main import app, found, pool_of, stamp

MOST = 200
DEFAULT_SORTS = {"flow": "NAME_ASC", "deployment": "NAME_ASC", "flow_run": "ID_DESC", "variable": "NAME_ASC"}
DEFAULT_SORTS |= {"work_pool": "NAME_ASC", "concurrency_limit": "NAME_ASC"}
HOW = 'Filters are like `{"flow_runs": {"state": {"type": {"any_": ["FAILED"]}}, "name": {"like_": "gull"}}}`.'


def body_of(call):
    return call.json or {}


def listed(call, store, table):
    field, _, direction = (body_of(call).get("sort") or DEFAULT_SORTS[table]).lower().rpartition("_")
    rows = chosen(call, store, table)
    return sorted(rows, key=lambda row: row[field] or "", reverse=direction == "desc")


def limit_of(call, most=MOST):
    limit = body_of(call).get("limit")
    if type(limit) is int and limit > most == MOST:
        raise Fail(422, {"detail": f"Invalid limit: must be less than or equal to {MOST}."})
    if limit is not None and not (type(limit) is int and 0 <= limit <= most):
        call.refuse("The error for this limit is not written.")
    return most if limit is None else limit


def window(call, rows, most=MOST):
    offset = body_of(call).get("offset", 0)
    return rows[offset : offset + limit_of(call, most)]


def paginated(call, rows):
    page, limit = body_of(call).get("page", 1), limit_of(call)
    if page < 1 or not limit:
        call.refuse("The error for this page is not written.")
    envelope = {"count": len(rows), "limit": limit, "pages": math.ceil(len(rows) / limit), "page": page}
    return envelope | {"results": rows[(page - 1) * limit : page * limit]}


def _serve_lists(table, root):
    words = table.replace("_", " ")

    @app.post(f"{root}/filter", name=f"list_{table}s", summary=f"List {words}s. {HOW}", read_only=True)
    def list_rows(call, store):
        return window(call, listed(call, store, table))

    @app.post(f"{root}/paginate", name=f"page_{table}s", read_only=True, tool=False)
    def page_rows(call, store):
        return paginated(call, listed(call, store, table))

    @app.post(f"{root}/count", name=f"count_{table}s", summary=f"Count {words}s. {HOW}", read_only=True)
    def count_rows(call, store):
        call.ignore("sort", "offset", "limit")
        return len(chosen(call, store, table))

    if table != "work_pool":

        @app.get(root + "/{id}", name=f"read_{table}", summary=f"Read one {words}.")
        def read_row(call, store):
            return found(call, store, table)


for each in DEFAULT_SORTS:
    _serve_lists(each, "/api/v2/concurrency_limits" if each == "concurrency_limit" else f"/api/{each}s")


@app.get("/api/work_pools/{pool}")
def read_work_pool(call, store):
    """Read one work pool, by its name."""
    return pool_of(call, store)


@app.post("/api/work_pools/{pool}/queues/filter", read_only=True)
def list_work_queues(call, store):
    """List a work pool's queues."""
    return window(call, store.find("work_queue", work_pool_id=pool_of(call, store)["id"]))


@app.get("/api/work_pools/{pool}/queues/{name}")
def read_work_queue(call, store):
    """Read one queue of a work pool, by their names."""
    pool, name = call.path["pool"], call.path["name"]
    if queue := store.find("work_queue", work_pool_name=pool, name=name).first():
        return queue
    raise Fail(404, {"detail": f"Work pool queue '{pool}/{name}' not found."})


@app.get("/api/flow_runs/{id}/graph-v2", tool=False)
def read_graph(call, store):
    graph = store.get("graph", found(call, store, "flow_run")["id"])
    return graph["body"] if graph else call.refuse("This run's states were never read.")


@app.post("/api/flow_runs/lateness", read_only=True, tool=False)
def mean_lateness(call, store):
    call.ignore("sort", "offset")
    runs = chosen(call, store, "flow_run")
    if not runs:
        return 200, b"null", {"Content-Type": "application/json"}
    # SQLite subtracts whole seconds.
    spans = [[int(moment(run[name]).timestamp()) for name in ("expected_start_time", "start_time")] for run in runs]
    return sum(began - due for due, began in spans) / len(runs)


@app.post("/api/ui/flow_runs/history", read_only=True, tool=False)
def chart_flow_runs(call, store):
    return [
        {"id": run["id"], "state_type": run["state_type"], "timestamp": run["start_time"]}
        | {"duration": run["estimated_run_time"], "lateness": run["estimated_start_time_delta"]}
        for run in window(call, listed(call, store, "flow_run"), 1000)
    ]


@app.post("/api/ui/flows/count-deployments", read_only=True, tool=False)
def count_deployments_by_flow(call, store):
    return {each: len(store.find("deployment", flow_id=each)) for each in call.json["flow_ids"]}


# Nothing here schedules a run or runs one, so there are no task runs, workers, logs, events and the like.


@app.post("/api/ui/flows/next-runs", read_only=True, tool=False)
def next_runs(call, store):
    return dict.fromkeys(call.json["flow_ids"])


@app.post("/api/ui/flow_runs/count-task-runs", read_only=True, tool=False)
def count_task_runs_by_run(call, store):
    return dict.fromkeys(call.json["flow_run_ids"], 0)


@app.post("/api/task_runs/paginate", read_only=True, tool=False, ignore=["*"])
def page_task_runs(call, store):
    return paginated(call, [])


@app.post("/api/task_runs/history", read_only=True, tool=False, ignore=["*"])
def chart_task_runs(call, store):
    first, last = moment(call.json["history_start"]), moment(call.json["history_end"])
    step = timedelta(seconds=call.json["history_interval_seconds"])
    starts = [first + step * at for at in range(min(math.ceil((last - first) / step), 500))]
    return [{"interval_start": stamp(each), "interval_end": stamp(each + step), "states": []} for each in starts]


def _serve_empty(method, path, answer):
    @app.route([method], path, name="_".join(filter(str.isidentifier, path.split("/"))), read_only=True, tool=False)
    def read_nothing(call, store):
        call.ignore("*")
        return answer


for kind in ("task_runs", "logs", "artifacts", "concurrency_limits", "work_pools/{pool}/workers"):
    _serve_empty("POST", f"/api/{kind}/filter", [])
_serve_empty("POST", "/api/task_runs/count", 0)
_serve_empty("POST", "/api/events/filter", {"events": [], "total": 0, "next_page": None})
_serve_empty("GET", "/api/automations/related-to/{resource}", [])
