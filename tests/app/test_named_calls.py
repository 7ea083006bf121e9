"""GraphQL and JSON-RPC, parsed and projected for an app's handlers."""

import pytest
from support.apps import desk_stage

from soundstage import SoundstageError

SCHEMA = """
interface Node { id: ID! }
type Ticket implements Node { id: ID!, title: String, next(by: Int): Ticket, notes: [String] }
type Taken { reason: String }
union Made = Ticket | Taken
enum Mood { CALM, URGENT }
type Query { ticket(id: ID!): Ticket, other: Int }
type Mutation { open(title: String!, mood: Mood!): Made! }
"""
SOURCE = """
app = App()
app.table("ticket")
api, rpc = app.graphql("/graphql", schema="schema.graphql"), app.rpc("/rpc")

@app.start
def start(recorded, store):
    store.create("ticket", title="First")

def shown(ticket):
    return ticket | {"next": lambda arguments: shown({"id": ticket["id"] + arguments.get("by", 1)})}

@api.query("ticket")
def ticket(call, store):
    return shown(store.get("ticket", call.arguments["id"]) or call.error("Gone", nullable=True))

@api.mutation("open", selection="{ ... on Ticket { id } }", ignore="mood")
def open_ticket(call, store):
    made = store.create("ticket", title=call.arguments["title"])
    if not made["title"]:
        call.error("Blank", extensions={"code": "BAD"})
    return made | {"__typename": "Ticket"}

@api.invalid
def invalid(call, errors):
    return 400, {"errors": [each["stage"] for each in errors]}

@rpc.method("title", read_only=True)
def title(call, store):
    return (store.get("ticket", call.arguments["param1"]) or call.error("No", code=-1))["title"]
"""


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    return desk_stage(tmp_path_factory.mktemp("named"), SOURCE, schema__graphql=SCHEMA)


def ask(episode, query, **variables):
    return episode.request("POST", "/graphql", json={"query": query, "variables": variables})


def test_aliases_fragments_and_lazy_fields(stage):
    query = "query($n: Int) { a: ticket(id: 1) { __typename t: title next(by: $n) { ... on Node { id } } } }"
    assert ask(stage.episode(), query, n=4).body == {
        "data": {"a": {"__typename": "Ticket", "t": "First", "next": {"id": 5}}}
    }


def test_a_failed_field_changes_nothing_and_says_where_it_is(stage):
    episode = stage.episode()
    failed = ask(episode, 'mutation { x: open(title: "", mood: CALM) { __typename } }').body
    error = {"message": "Blank", "locations": [{"line": 1, "column": 12}], "path": ["x"], "extensions": {"code": "BAD"}}
    assert (failed, episode.diff()["created"]) == ({"errors": [error], "data": None}, [])
    both = ask(episode, "{ a: ticket(id: 9) { id } b: ticket(id: 1) { id } }").body
    assert both["data"] == {"a": None, "b": {"id": 1}}


@pytest.mark.parametrize("query", ["{ ticket(id: 1) { notes } }", "{ other }"])
def test_what_no_handler_gives_is_refused(stage, query):
    assert ask(stage.episode(), query).status == 501


@pytest.mark.parametrize(
    ("query", "stages"),
    [
        ("{ ticket(", ["syntax"]),
        ("{ ticket(id: 1) { colour } }", ["validation"]),
        ("query($id: ID!) { ticket(id: $id) { id } }", ["variables"]),
    ],
)
def test_the_schema_turns_down_invalid_requests(stage, query, stages):
    assert ask(stage.episode(), query).body == {"errors": stages}


def test_a_request_with_no_document_is_invalid(stage):
    assert stage.episode().request("POST", "/graphql", json={}).body == {"errors": ["syntax"]}


def test_introspection_and_tools_use_the_schema(stage):
    episode = stage.episode()
    assert ask(episode, '{ __type(name: "Mood") { kind } }').body == {"data": {"__type": {"kind": "ENUM"}}}
    assert episode.call("open_ticket", {"title": "Two", "mood": "CALM"}).body == {"data": {"open": {"id": 2}}}


def test_a_json_rpc_batch(stage):
    sent = [{"jsonrpc": "2.0", "id": key, "method": "title", "params": [key]} for key in (1, 2)]
    assert stage.episode().request("POST", "/rpc", json=sent).body == [
        {"jsonrpc": "2.0", "id": 1, "result": "First"},
        {"jsonrpc": "2.0", "id": 2, "error": {"message": "No", "code": -1}},
    ]


def test_a_route_may_not_hide_a_service(tmp_path):
    source = SOURCE + '@app.post("/graphql")\ndef anything(call, store): return {}'
    with pytest.raises(SoundstageError, match="would take every call"):
        desk_stage(tmp_path, source, schema__graphql=SCHEMA)


def test_a_query_and_a_mutation_may_share_a_name_and_no_query_writes(tmp_path):
    source = """
    app = App()
    api = app.graphql("/graphql")
    api.query("user")(lambda call, store: "read")
    api.mutation("user")(lambda call, store: "written")
    api.mutation("wipe")(lambda call, store: "wiped")
    """
    episode = desk_stage(tmp_path, source).episode()
    assert [ask(episode, f"{kind} {{ user }}").body["data"]["user"] for kind in ("query", "mutation")] == [
        "read",
        "written",
    ]
    assert ask(episode, "{ wipe }").source == "refused"
