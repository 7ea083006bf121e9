"""Tasks, their annotations, and the drafts that the editor saves on the way."""

from datetime import datetime

from .main import app, document, failure, found, page_of, stamp, values_of
from .projects import project_of

REGIONS = 'Like `[{"from_name": "label", "to_name": "text", "type": "choices", "value": {"choices": ["Keep"]}}]`.'
RESULT = {"result": {"type": "array", "description": REGIONS}}
EDITOR_NOTES = ["parent_prediction", "parent_annotation", "started_at"]


def age(call, row):
    minutes = max(int((call.now - datetime.fromisoformat(row["created_at"])).total_seconds()) // 60, 0)
    return f"{minutes}\N{NO-BREAK SPACE}minute{'s' * (minutes != 1)}"


def shown_annotation(call, store, annotation):
    user = document(store, "user")
    shown = {name: value for name, value in annotation.items() if name != "values"}
    shown |= dict(store.get("annotation_detail", annotation["id"]))
    shown |= dict.fromkeys(("import_id", "last_action", "parent_prediction", "parent_annotation", "last_created_by"))
    shown |= {"created_username": f" {user['email']}, {user['id']}", "created_ago": age(call, annotation)}
    shown |= {"completed_by": user["id"], "updated_by": user["id"], "ground_truth": False, "bulk_created": False}
    return shown | {"project": store.follow(annotation, "task")["project"]}


def shown_draft(call, store, draft):
    user = document(store, "user")
    author = {"user": user["email"], "created_username": f"{user['email']}, {user['id']}"}
    return draft | author | {"created_ago": age(call, draft), "was_postponed": False, "import_id": None}


def listed_task(store, task):
    annotations = store.find("annotation", task=task["id"])
    kept = [each for each in annotations if not each["was_cancelled"]]
    shown = task | dict.fromkeys(("file_upload", "storage_filename", "last_comment_updated_at"))
    shown |= dict.fromkeys(("annotations_results", "predictions_results", "annotations_ids"), "")
    shown |= dict.fromkeys(("total_predictions", "comment_count", "unresolved_comment_count"), 0)
    shown |= {"predictions_model_versions": "", "overlap": 1, "comment_authors": [], "drafts": []}
    shown |= {"total_annotations": len(kept), "cancelled_annotations": len(annotations) - len(kept)}
    shown |= {"is_labeled": bool(kept), "completed_at": kept[-1]["created_at"] if kept else None}
    return shown | {"annotators": [document(store, "user")["id"]] if annotations else []}


def tasks_in(call, store, project, choice):
    """`choice` is a tab's data, or the body of an action."""
    if (choice.get("filters") or {}).get("items") or choice.get("ordering"):
        call.refuse("Filters and sorting of tasks are not written.")
    return store.find("task", project=project["id"]).sort_by("id")


@app.get("/api/tasks", parameters={"project": {"type": "integer", "required": True}})
def list_tasks(call, store):
    """List the tasks of a `project`."""
    view = found(store, "view", call.query["view"])["data"] if "view" in call.query else {}
    tasks = [listed_task(store, each) for each in tasks_in(call, store, project_of(call, store), view)]
    totals = {"total_annotations": sum(each["total_annotations"] for each in tasks), "total_predictions": 0}
    return totals | {"total": len(tasks), "tasks": page_of(call, store, tasks, 100)[2]}


@app.get("/api/tasks/{id}")
def read_task(call, store):
    """Read a task, with its annotations."""
    task, user = found(store, "task", call.path["id"]), document(store, "user")
    if call.query.get("project", "") not in ("", str(task["project"])):
        raise failure(store, 404, "No Task matches the given query.")
    author = {name: user[name] for name in ("id", "first_name", "last_name", "avatar", "email", "initials")}
    annotations = [shown_annotation(call, store, each) for each in store.find("annotation", task=task["id"])]
    drafts = [shown_draft(call, store, each) for each in store.find("draft", task=task["id"])]
    times = [each["lead_time"] for each in annotations if each["lead_time"] is not None]
    return listed_task(store, task) | {
        "annotations": [each | {"completed_by": author} for each in annotations],
        "annotations_ids": ",".join(str(each["id"]) for each in annotations),
        "avg_lead_time": sum(times) / len(times) if times else None,
        "drafts": drafts,
        "draft_exists": bool(drafts),
        "predictions": [],
        "predictions_score": None,
    }


@app.delete("/api/tasks/{id}")
def delete_task(call, store):
    """Delete a task, with its annotations."""
    store.delete(found(store, "task", call.path["id"]))


def touch(call, store, task):
    store.update(task, updated_at=stamp(call), updated_by=[{"user_id": document(store, "user")["id"]}])


def take_draft(call, store):
    """Saving an annotation deletes its draft. Gives the time at which that was made."""
    draft = store.get("draft", call.json.get("draft_id") or 0)
    if draft:
        store.delete(draft)
    return draft and draft["created_at"]


@app.post("/api/tasks/{id}/annotations", parameters=RESULT, ignore=EDITOR_NOTES)
def create_annotation(call, store):
    """Label a task."""
    task, result = found(store, "task", call.path["id"]), call.json.get("result", [])
    own = {"task": task["id"], "was_cancelled": call.json.get("was_cancelled", False), "values": values_of(result)}
    annotation = store.create("annotation", own, created_at=stamp(call), updated_at=stamp(call))
    detail = {"result": result, "lead_time": call.json.get("lead_time"), "draft_created_at": take_draft(call, store)}
    store.put("annotation_detail", detail | {"id": annotation["id"]})
    touch(call, store, task)
    return 201, shown_annotation(call, store, annotation)


@app.get("/api/annotations/{id}")
def read_annotation(call, store):
    """Read one annotation."""
    return shown_annotation(call, store, found(store, "annotation", call.path["id"]))


@app.patch("/api/annotations/{id}", parameters=RESULT, ignore=EDITOR_NOTES)
def update_annotation(call, store):
    """Replace an annotation's `result`."""
    annotation = found(store, "annotation", call.path["id"])
    sent = {name: call.json[name] for name in ("result", "lead_time") if name in call.json}
    detail = store.update(store.get("annotation_detail", annotation["id"]), sent)
    take_draft(call, store)
    touch(call, store, store.follow(annotation, "task"))
    changed = store.update(annotation, values=values_of(detail["result"]), updated_at=stamp(call))
    return shown_annotation(call, store, changed)


@app.delete("/api/annotations/{id}")
def delete_annotation(call, store):
    """Delete an annotation."""
    annotation = found(store, "annotation", call.path["id"])
    touch(call, store, store.follow(annotation, "task"))
    for each in [*store.find("draft", annotation=annotation["id"]), annotation]:
        store.delete(each)


def draft_values(call):
    call.ignore("draft_id", *EDITOR_NOTES)
    return {"result": call.json["result"], "lead_time": call.json.get("lead_time"), "updated_at": stamp(call)}


@app.post("/api/tasks/{id}/drafts", tool=False)
def create_draft(call, store, annotation=None):
    own = {"task": found(store, "task", call.path["id"])["id"], "annotation": annotation, "created_at": stamp(call)}
    return 201, shown_draft(call, store, store.create("draft", own | draft_values(call)))


@app.post("/api/tasks/{id}/annotations/{annotation}/drafts", tool=False)
def create_draft_of_annotation(call, store):
    return create_draft(call, store, found(store, "annotation", call.path["annotation"])["id"])


@app.patch("/api/drafts/{id}", tool=False)
def update_draft(call, store):
    return shown_draft(call, store, store.update(found(store, "draft", call.path["id"]), draft_values(call)))


@app.post("/api/dm/actions", tool=False, when={"id": "delete_tasks"}, ignore=["filters.conjunction"])
def delete_chosen_tasks(call, store):
    chosen, tasks = call.json["selectedItems"], tasks_in(call, store, project_of(call, store), call.json)
    named = chosen.get("excluded" if chosen["all"] else "included", [])
    doomed = [task for task in tasks if (task["id"] in named) != chosen["all"]]
    for task in doomed:
        store.delete(task)
    count = len(doomed)
    return {"processed_items": count, "reload": count == len(tasks), "detail": f"Deleted {count} tasks"}
