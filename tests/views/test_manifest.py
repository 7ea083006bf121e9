import json

import pytest
from support.har import ORIGIN, call, write_har

import soundstage

BUILD_RULES = ["after-uid-literal", "opaque-token", "sibling-variance", "prefix-variance"]
OUR_RULES = [*BUILD_RULES, "recurring-value", "named-operation"]


@pytest.fixture
def manifest(tmp_path):
    def project(calls, records=None, **members):
        parent = soundstage.inspect(write_har(tmp_path / "m.har", calls), records=records)
        return soundstage.view(parent, "environment-manifest", **members)["normalized_result"]

    return project


def kept(result):
    return [f"{tool['method']} {tool['path_template']}" for tool in result["tools"]]


def left_out(result):
    return {each["path_template"]: each["reason"] for each in result["excluded"]}


def test_only_the_primary_origins_api_is_kept(manifest):
    result = manifest(
        [
            *(call("GET", f"https://cdn.example/{n}", "x", answer_type="image/png") for n in range(9)),
            call("GET", "https://stats.example/api/hit", {}),
            call("GET", "/api/export", "a,b", answer_type="text/csv"),
            call("GET", "/apis/x", "<p>", answer_type="text/html"),
            call("GET", "/things", {}, answer_type="application/vnd.api+json"),
            call("GET", "/readme", "# hi", answer_type="text/markdown"),
            call("DELETE", "/things/1", status=204),
            call("GET", "/ping", status=204),
            call("POST", "/login", "<p>", answer_type="text/html"),
            call("GET", "/app.js", "x", answer_type="application/octet-stream"),
            call("GET", "/feed", "<a/>", answer_type="application/xml"),
        ]
    )
    assert (result["origin"], result["name"]) == (ORIGIN, "shop-example")
    assert kept(result) == ["GET /api/export", "GET /apis/x", "GET /readme", "GET /things", "DELETE /things/{numeric}"]
    assert left_out(result) == {
        **dict.fromkeys(["/{numeric}", "/api/hit"], "other-origin"),
        **dict.fromkeys(["/login", "/app.js"], "ui-page-or-asset"),
        **dict.fromkeys(["/feed", "/ping"], "non-json"),
    }
    assert result["templated_groups"] == 2
    assert [each["ordinal"] for each in result["records"]] == [10, 11, 12, 13, 14]


def test_a_tool_has_names_and_types_and_never_a_value(manifest):
    sent = {"s": "hidden", "n": 1.5, "i": 10**30, "b": True, "z": None, "a": ["hidden"], "o": {"hidden": 1}}
    result = manifest(
        [
            call("POST", "/api/x?b=hidden&a=1", {"r": "hidden"}, sent=sent, status=201, headers={"x-k": "hidden"}),
            call("POST", "/api/x?c", {}, sent={"later": 1}, status=422),
        ]
    )
    types = {"s": "string", "n": "number", "i": "number", "b": "boolean", "z": "null", "a": "array", "o": "object"}
    assert result["tools"] == [
        {
            "name": "post_x",
            "method": "POST",
            "path_template": "/api/x",
            "api_surface_template": "/api/x",
            "params": [],
            "query_parameter_names": ["a", "b", "c"],
            "body_shape": {"type": "object", "properties": types},
            "statuses": [201, 422],
            "content_types": ["application/json"],
            "record_ordinals": [0, 1],
        }
    ]
    pointer = {"ordinal": 0, "method": "POST", "path": "/api/x", "status": 201, "content_type": "application/json"}
    assert result["records"][0] == pointer
    assert "hidden" not in json.dumps(result)
    assert len(result["unknowns"]) == 3


@pytest.mark.parametrize(
    "first",
    [
        call("POST", "/api/x", {}),
        call("POST", "/api/x", {}, sent='{"a": 1}', sent_type="text/plain"),
        call("POST", "/api/x", {}, sent='{"a": '),
        call("POST", "/api/x", {}, sent='{"a": NaN}'),
        call("POST", "/api/x", {}, sent="[" * 100_000),
    ],
)
def test_a_body_shape_comes_only_from_the_earliest_records_json(manifest, first):
    calls = [first, call("POST", "/api/x", {}, sent={"a": 1}), call("DELETE", "/api/y", {}, sent={"a": 1})]
    assert [tool["body_shape"] for tool in manifest(calls)["tools"]] == [None, None]
    assert manifest(calls, records=[1, 0])["tools"][0]["body_shape"]["properties"] == {"a": "number"}


def test_it_is_derived_until_something_is_templated(tmp_path):
    calls = [call("GET", "/api/x", {}), call("GET", "https://cdn.example/1", "", answer_type="image/png")]
    assert soundstage.view(write_har(tmp_path / "a.har", calls[:1]), "environment-manifest")["confidence"] == "derived"
    assert soundstage.view(write_har(tmp_path / "b.har", calls), "environment-manifest")["confidence"] == "inferred"


def test_unusable_records_are_counted_and_a_capture_of_nothing_else_is_refused(manifest):
    result = manifest([call("GET", "http://127.0.0.1:3105/api/x", {}), call("GET", "about:blank")])
    assert result["name"] == "127-0-0-1-3105"
    assert any(line.endswith("no tool represents: 1.") for line in result["limitations"])
    with pytest.raises(soundstage.SoundstageError, match="no HTTP request"):
        manifest([call("GET", "about:blank")])


def test_origins_can_be_chosen_and_joined(manifest):
    other = "https://auth.example"
    calls = [call("GET", "/api/a", {}), call("GET", "/api/me", {}), call("GET", f"{other}/api/me", {})]
    for spelling in (other, "auth.example", "HTTPS://Auth.example:443/some/page"):
        assert manifest(calls, origins=[spelling])["origin"] == other
    joined = manifest(calls, origins=[other, ORIGIN])
    assert (joined["origins"], joined["excluded"]) == ([other, ORIGIN], [])
    assert [tool["record_ordinals"] for tool in joined["tools"]] == [[0], [1, 2]]
    with pytest.raises(soundstage.SoundstageError, match=f"Name one of its origins: {ORIGIN}, {other}"):
        manifest(calls, origins=["https://typo.example"])


def test_our_rules_also_leave_out_preflights_and_static_text(manifest):
    calls = [
        call("OPTIONS", "/api/x", status=204, headers={"Access-Control-Request-Method": "POST"}),
        call("OPTIONS", "/api/y", {"actions": {}}),
        call("GET", "/static/app.js.map", {"version": 3}),
    ]
    assert len(manifest(calls, template_rules=BUILD_RULES)["tools"]) == 3
    ours = manifest(calls, template_rules=OUR_RULES)
    assert kept(ours) == ["OPTIONS /api/y"]
    assert left_out(ours) == {"/api/x": "preflight", "/static/app.js.map": "ui-page-or-asset"}


def test_recurring_values_become_parameters(manifest):
    teams = [{"id": number, "slug": slug} for number, slug in enumerate(["red", "blue", "green"], 1)]
    calls = [call("GET", "/teams.json", teams), *(call("GET", f"/teams/{team['slug']}.json", team) for team in teams)]
    assert len(manifest(calls, template_rules=BUILD_RULES)["tools"]) == 4
    _, item = manifest(calls, template_rules=OUR_RULES)["tools"]
    [parameter] = item["params"]
    assert item["path_template"] == f"/teams/{{{parameter['name']}}}.json"
    assert (parameter["index"], parameter["observed_values"]) == (1, ["blue", "green", "red"])


def test_named_operations_split_one_path(manifest):
    queries = ["{ books { id } }", "mutation { addBook { id } }", "query Again { books { title } }"]
    calls = [call("POST", "/graphql", {"data": {}}, sent={"query": query}) for query in queries]
    tools = manifest(calls, template_rules=["named-operation"])["tools"]
    assert [(tool["variant"], tool["record_ordinals"]) for tool in tools] == [("addBook", [1]), ("books", [0, 2])]
