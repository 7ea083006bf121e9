"""One call cannot make work out of proportion to its size."""

import pytest
from support.answers import answer, table
from support.har import call

from soundstage import SoundstageError

AUTHORS = table("id name", ("1", "Ann"), ("2", "Bob"), ("3", "Cy"))
BOOKS = [{"id": str(key), "title": f"Book {chr(64 + key)}"} for key in range(1, 19)]
NOTES = table("id text", (1, "milk"), (2, "eggs"), (3, "rice"), (4, "salt"))


def is_too_much(reply):
    return reply.status == 501 and "SOUNDSTAGE_MAX_CALL_WORK" in reply.body["unknown"]


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    monkeypatch.setenv("SOUNDSTAGE_MAX_CALL_WORK", "20000")


@pytest.fixture(scope="module")
def graph(learn):
    def query(text, data):
        return call("POST", "/graphql", {"data": data}, sent={"query": text})

    authors = [each | {"books": BOOKS[at::3]} for at, each in enumerate(AUTHORS)]
    books = [each | {"author": AUTHORS[at % 3]} for at, each in enumerate(BOOKS)]
    return learn(
        [
            query("{ authors { id name books { id title } } }", {"authors": authors}),
            query("{ books { id title author { id name } } }", {"books": books}),
        ]
    )


@pytest.fixture(scope="module")
def notes(learn):
    return learn(
        [
            call("GET", "/notes", NOTES),
            call("GET", "/notes?text_like=i", NOTES[::2]),
            call("GET", "/notes?sort=text", [NOTES[at] for at in (1, 0, 2, 3)]),
            call("PATCH", "/notes/1", {"id": 1, "text": "oats"}, sent={"text": "oats"}),
        ]
    )


def test_graphql_fan_out_is_refused_and_the_next_call_is_served(graph):
    def nested(depth):
        return {"query": "{ authors { " + "books { author { " * depth + "id" + " } }" * depth + " } }"}

    episode = graph.episode()
    assert is_too_much(episode.request("POST", "/graphql", json=nested(12)))
    assert answer(episode, "POST", "/graphql", nested(2))[0] == 200


def test_the_root_fields_of_a_request_share_one_budget(graph):
    def roots(count):
        field = "authors { books { author { books { author { id } } } } }"
        return {"query": "{ " + " ".join(f"a{number}: {field}" for number in range(count)) + " }"}

    assert answer(graph.episode(), "POST", "/graphql", roots(2))[0] == 200
    assert is_too_much(graph.episode().request("POST", "/graphql", json=roots(100)))


def test_aliases_count_as_copies(graph):
    aliases = " ".join(f"a{number}: title" for number in range(2000))
    assert is_too_much(graph.episode().request("POST", "/graphql", json={"query": f"{{ books {{ {aliases} }} }}"}))


def test_a_long_sort_is_refused_before_it_is_read(notes):
    assert is_too_much(notes.episode().request("GET", "/notes?sort=" + "text," * 20_000))


@pytest.mark.parametrize("pattern", ["e.*e.*e.*e.*e.*zz$", "%25e%25e%25e%25e%25e%25zz"])
def test_a_pattern_does_not_backtrack(notes, pattern):
    episode = notes.episode()
    answer(episode, "PATCH", "/notes/2", {"text": "e" * 50_000})
    assert answer(episode, "GET", f"/notes?text_like={pattern}") == (200, [])
    answer(episode, "PATCH", "/notes/2", {"text": "e" * 50_000 + "zz"})
    assert [each["id"] for each in answer(episode, "GET", f"/notes?text_like={pattern}")[1]] == [2]


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("a=1&" * 200_000, "application/x-www-form-urlencoded"),
        ("[" + "1," * 200_000 + "1]", "application/json"),
        ('{"text": 1e400}', "application/json"),
        ("--b\n" * 2000, "multipart/form-data; boundary=b"),
    ],
    ids=["form", "json", "infinity", "upload"],
)
def test_a_body_that_holds_too_much_is_not_read(notes, body, kind):
    reply = notes.episode().request("PATCH", "/notes/1", data=body, headers={"Content-Type": kind})
    assert (reply.status, reply.source) == (400, "refused")


def test_a_tool_cannot_repeat_a_long_name_in_its_query(notes):
    with pytest.raises(SoundstageError, match="names in a query"):
        notes.episode().call("get_notes", {"a" * 100_000: [1] * 100_000})


@pytest.mark.parametrize(
    "sent",
    [
        [{"query": "{ books { id } }"}] * 1001,
        [{"query": "{ books { " + "id " * 50 + "} }"}] * 500,
        {"query": "{ books { id } }" + " " * 500_000},
        {
            "query": "query($v: A) {" + "".join(f" a{n}: b(a: $v)" for n in range(30)) + "}",
            "variables": {"v": "a" * 10**6},
        },
    ],
)
def test_a_graphql_request_is_bounded_as_a_whole(graph, sent):
    reply = graph.episode().request("POST", "/graphql", json=sent)
    assert (reply.status, reply.source) == (400, "refused")
