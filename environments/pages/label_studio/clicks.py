"""The five tasks, in the interface. Each has the name of its family in app/tasks.py."""

from .moves import create_project, label, open_project, open_settings, save_settings, sign_in

begin = sign_in


def add_project(user):
    create_project(user, "Dock photos", "Pictures sent in by riders")
    user.visit("/projects/")


def label_review(user):
    open_project(user, "Rider reviews")
    label(user, "Charged twice for one trip", "Negative")
    user.page.reload()
    user.page.get_by_role("button", name="submit").wait_for()
    user.settle()


def correct_label(user):
    open_project(user, "Old survey")
    label(user, "More docks by the park", "Drop", button="submit")


def delete_test_entry(user):
    open_project(user, "Rider reviews")
    user.press("Select Task 6", role="checkbox")
    user.press("Tasks Actions")
    user.choose("Delete Tasks")
    user.press("Delete Tasks")


def rename_project(user):
    open_settings(user, "Repair requests")
    user.fill("input[name=title]", "Workshop queue")
    save_settings(user)
    user.visit("/projects/")


TASKS = [add_project, label_review, correct_label, delete_test_entry, rename_project]
