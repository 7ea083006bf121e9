import hashlib
import json
from urllib.parse import urlencode

import graphql
import pytest
from support.har import call
from support.shelf import BOOKS, NEW, steps

FIELDS = {"list": "books", "get": "book", "create": "createBook", "update": "updateBook", "delete": "deleteBook"}
DOCUMENTS = {
    "list": "query Books { books { id title copies } }",
    "get": "query Book($id: Int!) { book(id: $id) { id title copies } }",
    "create": "mutation AddBook($title: String!, $copies: Int) "
    "{ createBook(title: $title, copies: $copies, cover: {kind: SOFT}) { id title copies } }",
    "update": "mutation EditBook($id: Int!, $title: String, $copies: Int) "
    "{ updateBook(id: $id, title: $title, copies: $copies) { id title copies } }",
    "delete": "mutation PulpBook($id: Int!) { deleteBook(id: $id) { id title copies } }",
}
SCHEMA = """
    type Book { id: Int, title: String, copies: Int }
    enum Kind { SOFT, HARD }
    input Cover { kind: Kind }
    type Query { books: [Book], book(id: Int!): Book }
    type Mutation { createBook(title: String!, copies: Int, cover: Cover): Book }
"""
NOT_FOUND = {"errors": [{"message": "PersistedQueryNotFound", "extensions": {"code": "PERSISTED_QUERY_NOT_FOUND"}}]}


def apollo(document, variables):
    query = {"version": 1, "sha256Hash": hashlib.sha256(document.encode()).hexdigest()}
    name = document.split()[1].partition("(")[0]
    return {"operationName": name, "variables": variables, "extensions": {"persistedQuery": query}}


def relay(document, variables):
    return {"doc_id": str(len(document)), "variables": variables}


def spelled_variables(document, variables):
    return {"hash": str(len(document)), "variables": json.dumps(variables)}


def by_get(sent):
    return "/graphql?" + urlencode({name: v if isinstance(v, str) else json.dumps(v) for name, v in sent.items()})


def recording(spell, *, get, registers):
    calls, known = [], set()
    for step in steps():
        sent, answer = spell(DOCUMENTS[step.verb], step.arguments), {"data": {FIELDS[step.verb]: step.answer}}
        is_new = registers and step.verb not in known
        first = NOT_FOUND if is_new else answer
        is_get = get and step.verb in ("list", "get")
        calls.append(call("GET", by_get(sent), first) if is_get else call("POST", "/graphql", first, sent=sent))
        calls += [call("POST", "/graphql", answer, sent=sent | {"query": DOCUMENTS[step.verb]})] * is_new
        known.add(step.verb)
    return calls


@pytest.mark.parametrize("get", [False, True])
@pytest.mark.parametrize(
    ("spell", "registers"), [(apollo, True), (apollo, False), (relay, False), (spelled_variables, False)]
)
def test_a_hash_stands_for_its_query(draft, spell, registers, get):
    episode = draft(recording(spell, get=get, registers=registers)).episode()

    def ask(verb, **variables):
        sent = spell(DOCUMENTS[verb], variables)
        is_get = get and verb in ("list", "get")
        return (episode.request("GET", by_get(sent)) if is_get else episode.request("POST", "/graphql", json=sent)).body

    made = ask("create", **NEW)["data"]["createBook"]
    ask("delete", id=1)
    assert ask("list") == {"data": {"books": [*BOOKS[1:], made]}}
    assert ask("get", id=made["id"]) == {"data": {"book": made}}


def test_an_unknown_hash_asks_for_the_document_where_clients_register(draft):
    episode = draft(recording(apollo, get=True, registers=True)).episode()
    document = "query Title { book(id: 2) { title } }"
    assert episode.request("GET", by_get(apollo(document, {}))).body == NOT_FOUND
    registered = episode.request("POST", "/graphql", json=apollo(document, {}) | {"query": document})
    assert (registered.body, episode.refusals) == ({"data": {"book": {"title": "Ulysses"}}}, 0)


def test_an_unknown_hash_is_otherwise_refused_and_known_ones_are_tools(draft):
    episode = draft(recording(apollo, get=True, registers=False)).episode()
    assert episode.request("GET", by_get(apollo("query Other { a }", {}))).source == "refused"
    assert episode.call("book", {"id": 2}).body == {"data": {"book": BOOKS[1]}}
    assert episode.call("edit_book", {"id": 2, "copies": 9}).body == {"data": {"updateBook": BOOKS[1] | {"copies": 9}}}


def test_a_real_server_accepts_a_tool_call(draft):
    episode = draft(
        recording(lambda query, variables: {"query": query, "variables": variables}, get=False, registers=False)
    ).episode()
    assert episode.call("create_book", NEW | {"cover": {"kind": "SOFT"}}).source == "state"
    episode.call("book", {"id": 2})
    for step in episode.trajectory():
        document = graphql.parse(json.loads(step["body"])["query"])
        assert graphql.validate(graphql.build_schema(SCHEMA), document) == []
