"""One small application's session, to be spelled in each client's own way."""

from typing import Any, NamedTuple

from support.har import call

BOOKS = [
    {"id": 1, "title": "Emma", "copies": 4},
    {"id": 2, "title": "Ulysses", "copies": 11},
    {"id": 3, "title": "Beloved", "copies": 7},
    {"id": 4, "title": "Dracula", "copies": 2},
]
NEW = {"title": "Middlemarch", "copies": 5}


class Step(NamedTuple):
    # list, get, create, update or delete.
    verb: str
    arguments: dict
    # None for a book that does not exist.
    answer: Any


def steps(extra=lambda book: {}):
    """Browse, then create, change and delete twice, reading each back. `extra` gives a book more fields."""
    books = {each["id"]: each | extra(each) for each in BOOKS}

    def reads(key):
        return [Step("get", {"id": key}, books.get(key)), Step("list", {}, list(books.values()))]

    done = [step for key in (*books, 99) for step in reads(key)]
    for key, sent in ((5, {"title": "Walden", "copies": 3}), (6, {"title": "Ivanhoe", "copies": 6})):
        books[key] = {"id": key, **sent, **extra({"id": key})}
        done += [Step("create", sent, books[key]), *reads(key)]
    for key, sent in ((1, {"copies": 12}), (2, {"title": "Dubliners"})):
        books[key] = books[key] | sent
        done += [Step("update", {"id": key, **sent}, books[key]), *reads(key)]
    for key in (6, 5):
        done += [Step("delete", {"id": key}, books.pop(key)), *reads(key)]
    return done


def rest(query=lambda index: "", base="/api/books", spell=lambda body: body, session=None, **options):
    """The session as REST. `query` gives each call's query, and `spell` each answer's text."""
    calls = []
    for index, (verb, arguments, answer) in enumerate(session or steps()):
        method = {"create": "POST", "update": "PATCH", "delete": "DELETE"}.get(verb, "GET")
        target = base + (f"/{arguments['id']}" if "id" in arguments else "") + query(index)
        sent = {name: value for name, value in arguments.items() if name != "id"} or None
        status = 404 if answer is None else 201 if verb == "create" else 200
        calls.append(
            call(method, target, spell(answer or {"error": "no such book"}), sent=sent, status=status, **options)
        )
    return calls


def names(stage):
    return sorted(tool.name for tool in stage.tools)


def properties(stage, name):
    return next(tool for tool in stage.tools if tool.name == name).input_schema["properties"]
