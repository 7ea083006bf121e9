"""A draft's tools say what they do, and offer only what works."""

from support.har import call
from support.shelf import BOOKS, names, properties, rest


def described(stage):
    return {tool.name: tool.description for tool in stage.tools}


def test_an_api_about_one_thing_keeps_that_thing_in_its_names(draft):
    assert names(draft(rest())) == [
        "delete_books_by_id",
        "get_books",
        "get_books_by_id",
        "patch_books_by_id",
        "post_books",
    ]


def test_routes_with_the_same_words_are_told_apart_by_a_parameter(draft):
    notes = [
        call("GET", "/api/books/notes", {"open": 3}),
        *(call("GET", f"/api/books/{at}/notes", []) for at in (1, 2)),
    ]
    assert {"get_books_notes", "get_books_notes_of_book_id"} <= set(names(draft([*notes, *rest()])))


def test_an_operation_with_no_program_is_described_by_its_route(draft):
    others = [
        call("GET", "/api/opening_hours", {"from": 9}),
        call("POST", "/api/login", {"ok": True}, sent={"user": "a"}),
    ]
    descriptions = described(draft([*others, *rest()]))
    assert descriptions["get_opening_hours"] == "Get the opening hours (GET /api/opening_hours)."
    assert descriptions["post_login"].startswith("Sign in")


def test_a_tool_that_never_succeeds_says_so_and_offers_no_argument(draft):
    lost = call("GET", "/api/report?year=2025", {"a": 1})
    del lost["response"]["content"]["text"]
    stage = draft([lost, *rest()])
    assert stage.episode().call("get_report", {"year": 2025}).source == "refused"
    assert "Not available" in described(stage)["get_report"]
    assert properties(stage, "get_report") == {}


def test_an_argument_that_is_always_refused_is_not_offered(draft):
    """The one call that sends it comes after a write, so not even its recording can be replayed."""
    stage = draft([*rest(), call("GET", "/api/books/1?as=card", {"card": BOOKS[0]["title"]})])
    assert stage.episode().request("GET", "/api/books/1?as=card").source == "refused"
    assert list(properties(stage, "get_books_by_id")) == ["book_id"]
