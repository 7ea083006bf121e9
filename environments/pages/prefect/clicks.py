"""The five tasks, in the interface. Each has the name of its family in app/tasks.py."""

from .moves import go, menu, type_in, type_json


def begin(user):
    user.settle()


def add_variable(user):
    go(user, "Variables")
    user.press("Add variable")
    type_in(user, "Name", "deck_capacity")
    type_json(user, "36")
    user.fill("[role=dialog] [placeholder='Enter tags']", "sailing")
    user.key("Enter")
    user.press("Create")
    user.fill("[placeholder='Search variables']", "capa")


def raise_limit(user):
    go(user, "Concurrency")
    menu(user, "weather-service", "Edit")
    type_in(user, "Concurrency Limit", "6")
    user.press("Update")


def delete_failed_runs(user):
    go(user, "Runs")
    user.press("State types")
    user.click(user.page.get_by_role("menuitem", name="Failed"))
    user.key("Escape")
    user.press("Toggle all", role="checkbox")
    user.click(user.page.get_by_role("button", name="Delete"))
    user.press("Delete")


def pause_pool(user):
    go(user, "Runs")
    user.fill("[aria-label='Search by flow run name']", "dusky")
    go(user, "dusky-tern")
    user.page.reload()
    user.page.locator("canvas").wait_for()  # Leaving while the graph is still being set up makes it throw.
    user.settle()
    user.click(user.page.get_by_role("main").get_by_role("link", name="Work Pool").first)
    user.press("Pause work pool", role="switch")


def retire_deployment(user):
    go(user, "Deployments")
    go(user, "backfill")
    user.press("Open menu")
    user.press("Delete", role="menuitem")
    user.press("Delete")


TASKS = [add_variable, raise_limit, delete_failed_runs, pause_pool, retire_deployment]
