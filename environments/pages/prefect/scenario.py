"""What is recorded: a look at each section, a variable's whole life, and a new concurrency limit."""

from .moves import go, menu, type_in, type_json


def scenario(user):
    user.settle()
    for section, item in [
        ("Runs", "calm-seal"),
        ("Flows", "settle-fares"),
        ("Deployments", "hourly"),
        ("Work Pools", "mainland"),
    ]:
        go(user, section)
        go(user, item)
    go(user, "Concurrency")
    go(user, "Variables")
    user.press("Add variable")
    type_in(user, "Name", "pier")
    type_json(user, '"North"')
    user.press("Create")
    menu(user, "pier", "Edit")
    type_json(user, '"South"')
    user.press("Save")
    menu(user, "pier", "Delete")
    user.press("Delete")
    go(user, "Concurrency")
    user.press("add global concurrency limit")
    type_in(user, "Name", "card-payments")
    type_in(user, "Concurrency Limit", "3")
    user.press("Save")
