"""What a schema makes of arguments and variables. The messages are those that graphql-js 16 gives."""

import pytest
from support.apps import desk_stage

SCHEMA = """
enum Mood { CALM, URGENT }
input Where { mood: Mood, ids: [ID!], size: Int, name: String!, not: Where }
type Query { echo(where: [Where], order: [Mood!]): String }
"""
SOURCE = """
import json

app = App()
api = app.graphql("/graphql", schema="schema.graphql")

@api.query("echo")
def echo(call, store):
    return json.dumps(dict(call.arguments.items()))

@api.invalid
def invalid(call, errors):
    return 400, {"messages": [each["message"] for each in errors]}
"""
QUERY = "query($w: Where!) { echo(where: [$w]) }"
BAD = 'Variable "$w" got invalid value '
CASES = [
    ({}, ['Variable "$w" of required type "Where!" was not provided.']),
    ({"w": None}, ['Variable "$w" of non-null type "Where!" must not be null.']),
    ({"w": True}, [BAD + 'true; Expected type "Where" to be an object.']),
    (
        {"w": {"nam": "it's", "not": {"name": "x", "ids": [1]}}},
        [
            BAD + """{ nam: "it's", not: { name: "x", ids: [Array] } }; """ + rest
            for rest in (
                'Field "name" of required type "String!" was not provided.',
                'Field "nam" is not defined by type "Where". Did you mean "name" or "not"?',
            )
        ],
    ),
    (
        {"w": {"name": "a", "size": "9'"}},
        [BAD + '"9\'" at "w.size"; Int cannot represent non-integer value: "9\'"'],
    ),
    (
        {"w": {"name": "a", "ids": [1, None]}},
        [BAD + 'null at "w.ids[1]"; Expected non-nullable type "ID!" not to be null.'],
    ),
    (
        {"w": {"name": "a", "mood": "calm"}},
        [BAD + '"calm" at "w.mood"; Value "calm" does not exist in "Mood" enum. Did you mean the enum value "CALM"?'],
    ),
]


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    episode = desk_stage(tmp_path_factory.mktemp("inputs"), SOURCE, schema__graphql=SCHEMA).episode()
    return lambda query, **variables: episode.request("POST", "/graphql", json={"query": query, "variables": variables})


def test_one_value_is_a_list_of_one_and_an_id_is_text(ask):
    echoed = ask('{ echo(order: CALM, where: {name: "a", not: {name: "b", ids: 7}}) }').body["data"]["echo"]
    assert echoed == '{"order": ["CALM"], "where": [{"name": "a", "not": {"name": "b", "ids": ["7"]}}]}'


@pytest.mark.parametrize(("variables", "messages"), CASES)
def test_a_bad_variable(ask, variables, messages):
    assert ask(QUERY, **variables).body["messages"] == messages


def test_a_bad_document(ask):
    assert ask("{ colour }").body["messages"] == ['Cannot query field "colour" on type "Query".']
