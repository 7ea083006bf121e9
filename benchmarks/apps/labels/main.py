"""Gitea's labels, on the corpus recording. Each call finds a repository, and each answer computes a link."""

import re

from soundstage import App, Fail

app = App()
app.table("repo", key=("owner", "name"), label="name")
app.table("label", label="name", links={"repo": "repo"}, on_delete={"repo": "cascade"})

LABELS = "/api/v1/repos/{owner}/{repo}/labels"
DEFAULTS = {"exclusive": False, "is_archived": False, "description": ""}


@app.start
def start(recorded, store):
    for call in recorded.reads(LABELS):
        repo = store.put("repo", {"owner": call.path["owner"], "name": call.path["repo"]})
        for label in call.json:
            store.put("label", {name: label[name] for name in ("id", "name", "color", *DEFAULTS)} | {"repo": repo})


def not_found(call):
    return Fail(404, {"errors": None, "message": "not found", "url": f"{call.origin}/api/swagger"})


def repo_of(call, store):
    repo = store.get("repo", call.path["owner"], call.path["repo"])
    if repo is None:
        raise not_found(call)
    return repo


def label_of(call, store):
    repo, label = repo_of(call, store), store.get("label", call.path["id"])
    if label is None or label["repo"] != repo.key:
        raise not_found(call)
    return label


def shown(call, label):
    return {
        "id": label["id"],
        "name": label["name"],
        "exclusive": label["exclusive"],
        "is_archived": label["is_archived"],
        "color": label["color"],
        "description": label["description"],
        "url": f"{call.origin}/api/v1/repos/{label['repo']}/labels/{label['id']}",
    }


def sent(call, current):
    fields = {name: call.json.get(name, current.get(name)) for name in ("name", "color", *DEFAULTS)}
    if not (fields["name"] and re.fullmatch("#?[0-9a-fA-F]{6}", str(fields["color"]))):
        message = "[Color]: Required" if fields["name"] else "[Name]: Required"
        raise Fail(422, {"message": message, "url": f"{call.origin}/api/swagger"})
    return fields | {"color": fields["color"].removeprefix("#")}


@app.get(LABELS)
def list_labels(call, store):
    return [shown(call, each) for each in store.find("label", repo=repo_of(call, store)).sort_by("name")]


@app.post(LABELS)
def create_label(call, store):
    return 201, shown(call, store.create("label", sent(call, DEFAULTS), repo=repo_of(call, store)))


@app.get(LABELS + "/{id}")
def get_label(call, store):
    return shown(call, label_of(call, store))


@app.patch(LABELS + "/{id}")
def edit_label(call, store):
    label = label_of(call, store)
    return shown(call, store.update(label, sent(call, label)))


@app.delete(LABELS + "/{id}")
def delete_label(call, store):
    store.delete(label_of(call, store))
