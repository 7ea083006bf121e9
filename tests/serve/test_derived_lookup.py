"""An entity that is named by a derived field is found through an index, which must follow every change."""

import json

from support import library

import soundstage
from soundstage._rules.files import parse_model


def shelved():
    model = json.loads(library.PATH.read_bytes())
    book = model["types"]["book"]
    book["fields"]["shelf"] = "string"
    book["derived"]["shelf"] = ["join", ["field", "author", "name"], "-", ["field", "title"]]
    locate = {"name": "book", "type": "book", "by": [{"shelf": "{shelf}"}]}
    answer = {"status": 200, "body": ["of", "book", "id"], "headers": {"content-type": ["const", "application/json"]}}
    route = {"name": "get_shelf", "method": "GET", "template": "/shelves/{shelf}"}
    model["operations"].append(route | {"locate": [locate], "programs": [{"answer": answer}]})
    return soundstage.Stage(parse_model(json.dumps(model).encode(), "shelved.json")).episode()


def found(episode, author, title):
    reply = episode.request("GET", f"/shelves/{author}-{title}")
    return reply.body if reply.status == 200 else None


def test_a_change_to_the_entity_or_to_what_its_rule_reads_moves_it():
    episode = shelved()
    state = episode.state()
    book = next(iter(state["entities"]["book"].values()))
    author = state["entities"]["author"][str(book["author"])]
    name, title = author["name"], book["title"]
    assert found(episode, name, title) == book["id"]
    book["title"] = "Retitled"
    episode.load_state(state)
    assert (found(episode, name, title), found(episode, name, "Retitled")) == (None, book["id"])
    book["title"], author["name"] = title, "Renamed"
    episode.load_state(state)
    assert (found(episode, name, title), found(episode, "Renamed", title)) == (None, book["id"])
    episode.reset()
    assert found(episode, name, title) == book["id"]
