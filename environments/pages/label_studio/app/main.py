"""Label Studio: the tables, the starting state, signing in, and what every screen reads."""

from soundstage import App, Fail

# The interface adds these to calls that have no use for them.
app = App(ignore=["project", "tabID", "taskID", "interaction"])
app.table("project", label="title")
app.table("task", links={"project": "project"}, on_delete={"project": "cascade"})
app.table("annotation", links={"task": "task"}, on_delete={"task": "cascade"})
# How the editor got there is no part of the work: its timings, the ids of its regions, its drafts and its tabs.
app.table("annotation_detail", hidden=True)
app.table("draft", links={"task": "task"}, on_delete={"task": "cascade"}, hidden=True)
app.table("view", links={"project": "project"}, on_delete={"project": "cascade"}, hidden=True)
app.table("document", key="name", hidden=True)

DOCUMENTS = {"version": "/api/version", "user": "/api/current-user/whoami", "actions": "/api/dm/actions"}
DOCUMENTS |= {"users": "/api/users", "columns": "/api/dm/columns"}
COUNTERS = ("num_tasks_with_annotations", "task_number", "useful_annotation_number", "ground_truth_number")
COUNTERS += ("skipped_annotations_number", "total_annotations_number", "total_predictions_number")
COUNTERS += ("finished_task_number",)
TASK_FIELDS = ("id", "inner_id", "project", "data", "meta", "created_at", "updated_at", "updated_by")
DETAILS = ("id", "result", "lead_time", "draft_created_at")


@app.start
def start(recorded, store):
    for name, path in DOCUMENTS.items():
        store.put("document", {"name": name, "body": recorded.calls(path, method="GET")[0].json})
    made = recorded.calls("/api/projects", method="POST")[0].json
    store.put("document", {"name": "new project", "body": _own(made)})
    whole = next(call for call in recorded.reads("/api/projects") if "include" not in call.query)
    for project in reversed(whole.json["results"]):
        store.put("project", _own(project))
    for task in {call.json["id"]: call.json for call in recorded.reads("/api/tasks/{id}")}.values():
        store.put("task", {name: task[name] for name in TASK_FIELDS})
        for each in task["annotations"]:
            own = {name: each[name] for name in ("id", "task", "was_cancelled", "created_at", "updated_at")}
            store.put("annotation", own | {"values": values_of(each["result"])})
            store.put("annotation_detail", {name: each[name] for name in DETAILS})


def _own(project):
    return {name: value for name, value in project.items() if name not in (*COUNTERS, "queue_total", "queue_done")}


def values_of(result):
    return [{"from_name": region["from_name"], **region["value"]} for region in result]


def document(store, name):
    return store.get("document", name)["body"]


def failure(store, status, detail, **more):
    body = {"id": store.uuid(), "status_code": status, "version": document(store, "version")["release"]}
    return Fail(status, body | {"detail": detail, "exc_info": None} | more)


def found(store, table, key):
    if row := store.get(table, key):
        return row
    raise failure(store, 404, f"No {table.title()} matches the given query.")


def page_of(call, store, rows, usual_size):
    page, size = call.query.get("page", "1"), call.query.get("page_size", str(usual_size))
    if not (page.isdecimal() and size.isdecimal() and int(size)):
        call.refuse("Pages that are not counted in whole numbers are not written.")
    page, size = int(page), int(size)
    if page != 1 and not 0 < (page - 1) * size < len(rows):
        raise failure(store, 404, "Invalid page.")
    return page, size, rows[(page - 1) * size : page * size]


def stamp(call):
    return call.now.isoformat(timespec="microseconds").replace("+00:00", "Z")


@app.post("/user/login/", tool=False, ignore=["*"])
def sign_in(call, store):
    if call.form.get("email") != document(store, "user")["email"]:
        call.refuse("The page for a failed sign-in was not recorded.")
    return 302, "", {"Location": call.query.get("next", "/"), "Content-Type": "text/html; charset=utf-8"}


@app.get("/api/version", tool=False)
def read_version(call, store):
    return document(store, "version")


@app.get("/api/current-user/whoami")
def read_own_account(call, store):
    """Read the account that is signed in."""
    return document(store, "user")


@app.get("/api/users")
def list_users(call, store):
    """List the organisation's members."""
    return document(store, "users")


@app.get("/heidi-tips", tool=False)
def tips(call, store):
    """The application fetches these from its makers, and it was offline."""
    return 404, {}


@app.get("/api/ml", tool=False)
def list_models(call, store):
    return []


@app.get("/api/label_links", tool=False, ignore=["expand"])
def list_label_links(call, store):
    return {"count": 0, "next": None, "previous": None, "results": []}
