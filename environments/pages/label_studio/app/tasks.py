"""The five tasks that clicks.py does in the interface."""

from soundstage import Ask, family


def project(tools, title):
    return next(each for each in tools.list_projects()["results"] if each["title"] == title)


def task(tools, title, text):
    tasks = tools.list_tasks(project=project(tools, title)["id"])["tasks"]
    return next(each for each in tasks if each["data"]["text"] == text)


def choosing(choice):
    return [{"from_name": "label", "to_name": "text", "type": "choices", "value": {"choices": [choice]}}]


@family
def add_project(store, random):
    def solve(tools):
        tools.create_project(title="Dock photos", description="Pictures sent in by riders")

    yield Ask("Create an empty project “Dock photos”, with the description “Pictures sent in by riders”.", solve)


@family
def label_review(store, random):
    def solve(tools):
        review = task(tools, "Rider reviews", "Charged twice for one trip")
        tools.create_annotation(id=review["id"], result=choosing("Negative"))

    yield Ask("In the project “Rider reviews”, label “Charged twice for one trip” as “Negative”.", solve)


@family
def correct_label(store, random):
    def solve(tools):
        answer = tools.read_task(id=task(tools, "Old survey", "More docks by the park")["id"])
        tools.update_annotation(id=answer["annotations"][0]["id"], result=choosing("Drop"))

    yield Ask("In the project “Old survey”, change the annotation of “More docks by the park” to “Drop”.", solve)


@family
def delete_test_entry(store, random):
    def solve(tools):
        tools.delete_task(id=task(tools, "Rider reviews", "Test entry, please ignore")["id"])

    yield Ask("In the project “Rider reviews”, delete the task “Test entry, please ignore”.", solve)


@family
def rename_project(store, random):
    def solve(tools):
        tools.update_project(id=project(tools, "Repair requests")["id"], title="Workshop queue")

    yield Ask("Rename the project “Repair requests” to “Workshop queue”.", solve)
