"""A user's function answers for an operation."""

import pytest
from support.cli import serving
from support.library import library
from support.served import LABELS, RECORDED, call_tool, client, names

import soundstage

UNCHANGED = {"created": [], "changed": [], "deleted": []}


def lend_book(call, store):
    book = store.get("book", call.arguments["id"])
    if book is None:
        return 404, {"message": "no such book"}
    if book["lent"]:
        call.refuse("What lending a lent book does was never seen.")
    return store.update(book, lent=True)


def lending(function, **modes):
    """The episode, after one call that `function` answers, and that call's reply."""
    episode = library(overrides={"lend_book": function}, **modes).episode()
    return episode, episode.call("lend_book", {"id": 1})


def test_a_function_serves_a_withheld_write():
    assert library().episode().call("lend_book", {"id": 1}).status == 501
    episode, reply = lending(lend_book)
    assert (reply.status, reply.source, reply.body["author"]) == (200, "state", {"name": "Austen"})
    assert [book["lent"] for book in episode.call("get_books").body] == [True, True]
    assert episode.request("POST", "/books/9/lend").body == {"message": "no such book"}
    assert episode.request("POST", "/books/1/lend").source == "refused"
    episode.reset()
    assert episode.call("get_books").body[0]["lent"] is False


def test_changes_keep_ids_clocks_counters_and_links_true():
    def swap(call, store):
        (emma,) = store.find("book", title="Emma")
        store.delete(emma)
        made = store.create("book", title="Ficciones", author=store.get("author", 2), lent=False)
        return 201, {"made": made, "counts": [store.get("author", key)["books"] for key in (1, 2)]}, {"X-A": 1}

    episode, reply = lending(swap)
    assert (reply.status, reply.headers["x-a"], reply.body["counts"]) == (201, "1", [1, 1])
    assert (reply.body["made"]["url"], reply.body["made"]["added"]) == ("https://library.example/books/3", "2026-01-05")
    assert episode.call("add_book", {"title": "Next", "author": 1}).body["id"] == 4


@pytest.mark.parametrize("read", [lambda store: store.get("author", 2).get("born"), lambda store: store.find("author")])
def test_reading_what_is_unknown_refuses_the_call(read):
    def function(call, store):
        store.delete(store.get("book", 1))
        read(store)

    episode, reply = lending(function)
    assert (reply.status, episode.diff()) == (501, UNCHANGED)
    assert lending(function, fill_gaps=True)[1].source == "estimated"


def test_an_error_answer_changes_nothing():
    episode, reply = lending(lambda call, store: (409, store.delete(store.get("book", 1))))
    assert (reply.status, reply.content, episode.diff()) == (409, b"", UNCHANGED)


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        (lambda store: 1 / 0, "ZeroDivisionError at line"),
        (lambda store: store.get("novel", 1), "it has author, book"),
        (lambda store: {"when": object()}, "not JSON"),
        (lambda store: ("ok", 200), "must return"),
    ],
)
def test_a_fault_in_the_function_is_named_and_changes_nothing(slip, said):
    def function(call, store):
        store.delete(store.get("book", 1))
        return slip(store)

    episode = library(overrides={"lend_book": function}).episode()
    with pytest.raises(soundstage.SoundstageError, match=said):
        episode.call("lend_book", {"id": 1})
    assert episode.diff() == UNCHANGED


def test_a_read_may_not_write():
    episode = library(overrides={"get_books": lambda call, store: store.delete(store.get("book", 1))}).episode()
    with pytest.raises(soundstage.SoundstageError, match="changed the store"):
        episode.call("get_books")


def test_the_function_holds_no_part_of_the_store():
    kept = ["a"]
    episode, _ = lending(lambda call, store: store.update(store.get("book", 1), title=kept)["title"].append("b"))
    kept.append("c")
    assert episode.call("get_books").body[0]["title"] == ["a"]


def test_a_function_can_build_on_the_learned_program():
    def add_book(call, store):
        if store.find("book", title=call.arguments["title"]):
            return 409, {"message": "taken"}
        return call.learned()

    episode = library(overrides={"add_book": add_book}).episode()
    assert [episode.call("add_book", {"title": "Sanditon", "author": 1}).status for _ in range(2)] == [201, 409]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("def lend_books(call, store): ...", "Did you mean lend_book?"),
        ("def lend_book(call): ...", "two arguments"),
        ("async def lend_book(call, store): ...", "two arguments"),
        ("from os.path import join\ndef _helper(): ...", "defines no override"),
        ("def lend_book(", "SyntaxError"),
        ("raise SystemExit(0)", "line 1"),
    ],
)
def test_a_faulty_file_is_refused_when_it_is_loaded(tmp_path, source, said):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(soundstage.SoundstageError) as refusal:
        library(overrides=tmp_path / "mine.py")
    assert said in str(refusal.value)


FILE = """
GREETING = "hello"
def _shouted(text):
    return text.upper()
def get_labels_by_id(call, store):
    return {"said": _shouted(GREETING), "share": 1 / int(call.arguments["label_id"])}
"""


def test_code_runs_only_by_flag(labels_har, tmp_path):
    soundstage.build(labels_har, tmp_path / "shop")
    for folder in (tmp_path / "shop", tmp_path / "shop/envs/shop-example"):
        (folder / "overrides.py").write_text(FILE)
    assert soundstage.load(tmp_path / "shop").episode().request("GET", f"{LABELS}/1").body["name"] == "bug"
    with serving("shop", "--overrides", "shop/overrides.py", cwd=tmp_path) as server, client(server.url) as http:
        assert call_tool(http, "get_labels_by_id", label_id=1)["body"] == {"said": "HELLO", "share": 1}
        failed = http.get(f"{LABELS}/0")
        assert (failed.status_code, "line 6" in failed.json()["message"]) == (500, True)
        assert names(http) == RECORDED
