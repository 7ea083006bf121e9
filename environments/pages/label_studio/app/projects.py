"""Projects, with their counters, and the data manager's tabs and columns."""

from urllib.parse import urlencode

import re2

from .main import COUNTERS, app, document, failure, found, page_of, stamp

TEXTS = ("title", "description", "color", "sampling", "expert_instruction", "model_version")
SWITCHES = ("is_draft", "show_instruction", "show_collab_predictions", "reveal_preannotations_interactively")


def annotations_in(store, project):
    tasks = store.find("task", project=project["id"])
    return [each for task in tasks for each in store.find("annotation", task=task["id"])]


def shown(store, project, *, counted=True):
    """Only reads of /api/projects fill in the counters."""
    tasks, annotations = len(store.find("task", project=project["id"])), annotations_in(store, project)
    kept = [each for each in annotations if not each["was_cancelled"]]
    done = len({each["task"] for each in kept})
    counts = dict.fromkeys(COUNTERS, 0) | {"num_tasks_with_annotations": done, "finished_task_number": done}
    counts |= {"useful_annotation_number": len(kept), "total_annotations_number": len(kept)}
    counts |= {"task_number": tasks, "skipped_annotations_number": len(annotations) - len(kept)}
    queue = {"queue_total": tasks, "queue_done": len({each["task"] for each in annotations})}
    return project | (counts if counted else dict.fromkeys(COUNTERS)) | queue


def settings(call, store):
    values = {name: call.json[name] for name in (*TEXTS, *SWITCHES) if name in call.json}
    if not all(isinstance(value, str if name in TEXTS else bool) for name, value in values.items()):
        call.refuse("Settings of another type are not written.")
    if 0 < len(values.get("title", "").strip()) < 3:
        errors = {"title": ["Ensure this field has at least 3 characters."]}
        raise failure(store, 400, "Validation error", validation_errors=errors)
    return values


@app.get("/api/projects")
def list_projects(call, store):
    """List projects, newest first. `ids` and `include` are lists of ids and of fields, joined by commas."""
    ids, fields = (call.query[name].split(",") if call.query.get(name) else None for name in ("ids", "include"))
    projects = [each for each in store.find("project").sort_by("-id") if not ids or str(each["id"]) in ids]
    page, size, rows = page_of(call, store, projects, 30)

    def link(number):
        query = {name: value for name, value in call.query.items() if name != "page"}
        query |= {"page": number} if number > 1 else {}
        return f"{call.origin}/api/projects/?{urlencode(sorted(query.items()))}".rstrip("?")

    whole = [shown(store, each) for each in rows]
    return {
        "count": len(projects),
        "next": link(page + 1) if page * size < len(projects) else None,
        "previous": link(page - 1) if page > 1 else None,
        "results": [{name: each[name] for name in each if not fields or name in fields} for each in whole],
    }


@app.get("/api/projects/{id}")
def read_project(call, store):
    """Read a project, with its labelling configuration and its counts."""
    return shown(store, found(store, "project", call.path["id"]))


@app.post("/api/projects", parameters={"description": "Any text."})
def create_project(call, store):
    """Create an empty project."""
    own = {"id": store.next("project"), "title": "", "is_draft": False, "created_at": stamp(call)}
    project = store.create("project", document(store, "new project") | own | settings(call, store))
    return 201, shown(store, project, counted=False)


@app.patch("/api/projects/{id}")
def update_project(call, store):
    """Change a project's title, description, colour or sampling."""
    project = found(store, "project", call.path["id"])
    if call.json.get("label_config", project["label_config"]) != project["label_config"]:
        call.refuse("A new labelling configuration is not parsed.")
    return shown(store, store.update(project, settings(call, store)))


@app.delete("/api/projects/{id}")
def delete_project(call, store):
    """Delete a project, with its tasks and their annotations."""
    store.delete(found(store, "project", call.path["id"]))


@app.get("/api/projects/{id}/file-uploads", tool=False)
def list_uploads(call, store):
    found(store, "project", call.path["id"])
    return []


@app.get("/api/projects/{id}/label-stream-history", tool=False)
def list_stream_history(call, store):
    return list_uploads(call, store)


@app.post("/api/projects/{id}/reimport", tool=False, ignore=["files_as_tasks_list"])
def import_uploads(call, store):
    found(store, "project", call.path["id"])
    if call.json.get("file_upload_ids"):
        call.refuse("Uploads are not written.")
    counts = dict.fromkeys(("task_count", "annotation_count", "prediction_count", "duration"), 0)
    return counts | {"file_upload_ids": [], "found_formats": {}, "data_columns": []}


def project_of(call, store):
    if "project" not in call.query:
        call.refuse("The answer with no project is not written.")
    return found(store, "project", call.query["project"])


@app.get("/api/dm/project", tool=False, ignore=["include"])
def manage_project(call, store):
    project = shown(store, project_of(call, store), counted=False)
    project |= dict.fromkeys(("can_delete_tasks", "can_manage_annotations", "can_manage_tasks"), True)
    counts = {"task_count": project["queue_total"], "annotation_count": len(annotations_in(store, project))}
    return project | counts | {"source_syncing": False, "target_syncing": False}


@app.get("/api/dm/columns", tool=False)
def list_columns(call, store):
    """The columns of the data are the variables that the configuration names."""
    names = re2.findall(r'value="\$(\w+)"', project_of(call, store)["label_config"])
    own, *common, group = document(store, "columns")["columns"]
    return {"columns": [*(own | {"id": each, "title": each} for each in names), *common, group | {"children": names}]}


@app.get("/api/dm/actions", tool=False)
def list_actions(call, store):
    project_of(call, store)
    return document(store, "actions")


@app.get("/api/dm/actions/delete_tasks/form", tool=False)
def read_deletion_form(call, store):
    project_of(call, store)
    return []


@app.get("/api/dm/views", tool=False)
def list_views(call, store):
    if call.query.get("project") and not store.get("project", call.query["project"]):
        errors = {"project": ["Select a valid choice. That choice is not one of the available choices."]}
        raise failure(store, 400, "Validation error", validation_errors=errors)
    return store.find("view", project=project_of(call, store)["id"])


def view_data(call):
    return {name: value for name, value in call.json["data"].items() if name != "ordering" or value}


@app.post("/api/dm/views", tool=False)
def create_view(call, store):
    project = found(store, "project", call.json["project"])["id"]
    order = len(store.find("view", project=project))
    return 201, store.create("view", data=view_data(call), order=order, user=1, project=project)


@app.patch("/api/dm/views/{id}", tool=False, ignore=["id"])
def update_view(call, store):
    return store.update(found(store, "view", call.path["id"]), data=view_data(call))
