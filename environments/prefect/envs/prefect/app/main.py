"""Prefect's REST API: the tables, the starting state and the helpers that every area shares."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import re2

from soundstage import App, Fail

app = App(unordered=["tags"])  # A run's tags pass through a Python set.
app.table("flow", label="name")
app.table("work_pool", label="name")
app.table("work_queue", label="name", links={"work_pool_id": "work_pool"})
app.table("deployment", label="name", links={"flow_id": "flow", "work_queue_id": "work_queue"})
app.table("schedule", links={"deployment_id": "deployment"})
app.table(
    "flow_run", label="name", links={"flow_id": "flow", "deployment_id": "deployment", "work_queue_id": "work_queue"}
)
app.table("variable", label="name")
app.table("concurrency_limit", label="name")
app.table("run_state", hidden=True)  # The bookkeeping of a run's current state, by the run's id.
app.table("asked_queue", hidden=True)  # The queue name that a deployment or run was last given in so many words.
app.table("schema", key="name", hidden=True)  # The application's own request schemas.

# Where each table is listed, and the members that are derived rather than stored.
SOURCES = {
    "flow": ("/api/flows/filter", ()),
    "work_pool": ("/api/work_pools/filter", ("active_slots",)),
    "work_queue": ("/api/work_pools/{name}/queues/filter", ("active_slots", "work_pool_name")),
    "deployment": ("/api/deployments/paginate", ("work_pool_name", "work_queue_name")),
    "flow_run": (
        "/api/flow_runs/filter",
        ("work_pool_id", "work_pool_name", "work_queue_name", "estimated_run_time", "estimated_start_time_delta"),
    ),
    "variable": ("/api/variables/filter", ()),
    "concurrency_limit": ("/api/v2/concurrency_limits/filter", ()),
}
RUN_BOOKKEEPING = (
    "state", "state_id", "expected_start_time", "next_scheduled_start_time", "start_time", "end_time", "total_run_time"
)  # fmt: skip


def listed(recorded, template):
    """Every row that a list showed at the start, oldest first, which is the database's own order."""
    rows = {}
    for call in recorded.reads(template):
        for row in call.json["results"] if isinstance(call.json, dict) else call.json:
            rows.setdefault(row["id"], dict(row))
    return sorted(rows.values(), key=lambda row: row["created"])


def put_run(store, run):
    """Store a flow run: what people decide in `flow_run`, and clocks and state ids in `run_state`."""
    store.put("run_state", {name: run[name] for name in ("id", *RUN_BOOKKEEPING)})
    store.put("flow_run", without(run, *RUN_BOOKKEEPING) | {"state_message": run["state"]["message"]})


def asked_queue(store, row):
    """The `work_queue_name` column. Naming only a pool leaves it alone, so it starts out null."""
    asked = store.get("asked_queue", row["id"])
    return asked and asked["name"]


def shown_queue(store, row):
    """Answers show the queue's present name, and fall back on the column."""
    return store.get("work_queue", row["work_queue_id"])["name"] if row["work_queue_id"] else asked_queue(store, row)


def whole_run(store, run):
    return without(run, "state_message") | dict(store.get("run_state", run["id"]))


@app.start
def start(recorded, store):
    for table, (template, derived) in SOURCES.items():
        for row in listed(recorded, template):
            row = without(row, *derived)
            if table == "flow_run":
                put_run(store, row)
                continue
            if table == "deployment":
                for schedule in row.pop("schedules"):
                    store.put("schedule", schedule)
                row["concurrency_limit_id"] = (row.pop("global_concurrency_limit") or {}).get("id")
            store.put(table, row)
    # The request schemas of reference/described.json, with properties as `fields`, in the order of validation.
    for name, schema in json.loads(Path(__file__).with_name("schemas.json").read_text()).items():
        store.put("schema", {"name": name, "schema": schema})


@app.before
def ignore_query(call, store):
    """No route here takes a query, and FastAPI takes no notice of one."""
    call.query.pairs()


def without(row, *names):
    return {name: value for name, value in dict(row).items() if name not in names}


def only(row, *names):
    return {name: row[name] for name in names if name in row}


def parse_time(text):
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def time_text(moment):
    return moment.isoformat().replace("+00:00", "Z")


def in_utc(text):
    return text and time_text(parse_time(text).astimezone(UTC))


def now(call, store):
    """A clock that also advances within one write, so that sorting by time has no ties."""
    moment = call.now + timedelta(microseconds=1 + store.next("tick") % 900_000)
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def insert(call, store, table, fields):
    moment = now(call, store)
    return store.create(table, {"id": store.uuid(), "created": moment, "updated": moment} | fields)


def change(call, store, entity, fields, required=()):
    """Update a row. `required` names its NOT NULL columns."""
    if any(name in fields and fields[name] is None for name in required):
        raise conflict()
    return store.update(entity, fields | {"updated": now(call, store)})


def conflict():
    return Fail(409, {"detail": (
        "Data integrity conflict. This usually means a unique or foreign key constraint was violated. "
        "See server logs for details."
    )})  # fmt: skip


def found(entity, detail):
    if entity is None:
        raise Fail(404, {"detail": detail})
    return entity


def named(store, table, name, **scope):
    return None if name is None else store.find(table, name=name, **scope).first()


def check_rename(store, table, entity, fields, **scope):
    other = named(store, table, fields.get("name"), **scope)
    if other is not None and other["id"] != entity["id"]:
        raise conflict()


def as_uuid(text):
    """The canonical form of a UUID, or None."""
    digits = text.lower().replace("-", "")
    if not re2.fullmatch("[0-9a-f]{32}", digits):
        return None
    return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


def path_id(call, name="id"):
    """An id in the path. What is no UUID matches no route."""
    return found(as_uuid(call.path[name]), "Not Found")
