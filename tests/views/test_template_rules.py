"""Each template rule, seen through the manifest."""

import pytest
from support.har import call, write_har

import soundstage

UID, TOKEN, PAIR = "after-uid-literal", "opaque-token", "sibling-pair-variance"
SIBLING, PREFIX = "sibling-variance", "prefix-variance"
UUID = "0B9E4D1C-7a53-0f6e-1c2d-3e4f5a6b7c8d"


@pytest.fixture
def tools(tmp_path):
    """The manifest's tools, by "METHOD template", for request lines such as "/a/b" or "DELETE /a/b"."""

    def project(lines, *rules):
        calls = [call(*(line.split() if " " in line else ("GET", line)), {}) for line in lines]
        manifest = soundstage.view(write_har(tmp_path / "t.har", calls), "environment-manifest", template_rules=rules)
        return {f"{each['method']} {each['path_template']}": each for each in manifest["normalized_result"]["tools"]}

    return project


def parameters(tool):
    return [(each["index"], each["name"], each["rule"], each["observed_values"]) for each in tool["params"]]


@pytest.mark.parametrize(
    ("segment", "template"),
    [
        ("007", "{numeric}"),
        ("1" * 40, "{numeric}"),
        (UUID, "{uuid}"),
        ("aB" * 16, "{hex}"),
        ("2024-02-29", "{iso-date}"),
        *((literal, literal) for literal in ["a" * 31, "2023-02-29", "2024-13-01", "2024-01-00", "v2", "-1", "1.5"]),
        *((literal, literal) for literal in ["%31", "s3", UUID[:-1], "%D9%A1", "١٢"]),
    ],
)
def test_only_exact_formats_are_templated(tools, segment, template):
    assert list(tools([f"/api/things/{segment}"])) == [f"GET /api/things/{template}"]


def test_format_parameters_have_fixed_names_and_repeats_are_numbered(tools):
    [tool] = tools([f"/api/a/1/b/2/{UUID}/{'f' * 32}/2024-01-31"]).values()
    assert [each["name"] for each in tool["params"]] == ["id", "id_2", "uuid", "hash", "date"]
    assert tool["name"] == "get_a_b_by_id_id_2_uuid_hash_date"
    assert tool["path_template"] == tool["api_surface_template"]


def test_the_segment_after_uid_is_a_parameter_unless_it_is_a_stop_word(tools):
    found = tools(["/api/dashboards/uid/zz", "/api/dashboards/uid/abc", "/api/dashboards/uid/search"], UID)
    assert list(found) == ["GET /api/dashboards/uid/search", "GET /api/dashboards/uid/{uid}"]
    tool = found["GET /api/dashboards/uid/{uid}"]
    assert (tool["name"], tool["api_surface_template"]) == ("get_dashboards_by_uid", "/api/dashboards/uid/zz")
    assert parameters(tool) == [(3, "uid", UID, ["abc", "zz"])]
    assert found["GET /api/dashboards/uid/search"]["name"] == "get_dashboards_uid_search"


@pytest.mark.parametrize(
    ("segment", "is_token"),
    [
        ("abcdefghijk1", True),
        ("abcdefghij1", False),
        ("abcdefghijkl", False),
        ("Abcdefghijk1", False),
        ("v1alpha1beta22", False),
        ("v3k9x0a1b2c3d4", True),
        ("v30581726354a", True),
        ("v3kxqzt12abw7", True),
        ("abcdef-ghijk1", False),
    ],
)
def test_opaque_tokens(tools, segment, is_token):
    assert list(tools([f"/api/x/{segment}"], TOKEN)) == [f"GET /api/x/{'{uid}' if is_token else segment}"]


def test_pairs_need_three_with_both_halves_varying_under_a_plural_and_before_a_literal(tools):
    def merges(pairs, before="/api/repos", after="/issues"):
        return len(tools([f"{before}/{pair}{after}" for pair in pairs], PAIR)) < len(pairs)

    pairs = ["ann/map", "ann/kit", "bo/map"]
    assert merges(pairs)
    assert not merges(["ann/map", "bo/kit"])
    assert not merges(["ann/map", "ann/kit", "ann/doc"])
    assert not merges(["ann/map", "ann/kit", "bo/search"])
    assert not merges(["ann/map", "ann/kit", "v2/map"])
    assert not merges(pairs, before="/api/repo")
    assert not merges(pairs, before="/repos")
    assert not merges(pairs, after="")
    assert not merges(pairs, after="/1")
    [tool] = tools([f"/api/repos/{pair}/issues" for pair in pairs], PAIR).values()
    assert tool["path_template"] == "/api/repos/{repo_namespace}/{repo_name}/issues"
    assert parameters(tool) == [(2, "repo_namespace", PAIR, ["ann", "bo"]), (3, "repo_name", PAIR, ["kit", "map"])]


def test_only_siblings_that_look_like_identifiers_merge(tools):
    found = tools(["/api/roles/a1", "/api/roles/x:y", "/api/roles/mine", "DELETE /api/roles/b2"], SIBLING)
    assert list(found) == ["DELETE /api/roles/b2", "GET /api/roles/mine", "GET /api/roles/{role_id}"]
    assert parameters(found["GET /api/roles/{role_id}"]) == [(2, "role_id", SIBLING, ["a1", "x:y"])]
    assert len(tools(["/roles/a1", "/roles/b2"], SIBLING)) == 2
    assert list(tools(["/api/7/a1", "/api/7/b2"], SIBLING)) == ["GET /api/{numeric}/{id_2}"]
    assert list(tools(["/api/2024-01-01/a1", "/api/2024-01-01/b2"], SIBLING)) == ["GET /api/{iso-date}/{id}"]


def test_three_hyphenated_names_under_a_plural_merge(tools):
    names = ["log-app", "trace-app", "test-data"]
    [tool] = tools([f"/api/plugins/{name}/settings" for name in names], SIBLING).values()
    assert tool["name"] == "get_plugins_settings_by_plugin_id"
    assert len(tools([f"/api/plugins/{name}/settings" for name in names[:2]], SIBLING)) == 2
    assert len(tools([f"/api/plugin/{name}/settings" for name in names], SIBLING)) == 3


def test_literals_fold_into_an_opt_in_parameter_and_never_into_a_format(tools):
    lines = ["/api/folders/fg1jo91e57e2ob", "/api/folders/general", "/api/folders/search", "/api/teams/1"]
    found = tools([*lines, "/api/teams/mine"], TOKEN, SIBLING)
    assert parameters(found["GET /api/folders/{uid}"]) == [(2, "uid", TOKEN, ["fg1jo91e57e2ob", "general"])]
    assert {"GET /api/folders/search", "GET /api/teams/mine", "GET /api/teams/{numeric}"} < set(found)
    assert "GET /api/folders/general" in tools(lines, TOKEN)


@pytest.mark.parametrize(
    ("literal", "shares"),
    [
        ("0RZ576QZQA5KG", True),  # Observed.
        ("9AA000BBCC1DD", True),  # A digit, and the length and classes of one value.
        ("ABCDEFGHJKMNP", True),  # The one length of them all, within their classes.
        ("9AA000BBCC1D", False),
        ("9aa000bbcc1dd", False),
        ("search", False),
    ],
)
def test_prefix_variance_shares_a_parameter_with_other_methods_and_depths(tools, literal, shares):
    reads = ["/api/v1/collections/0RZ576QZQA5KG", "/api/v1/collections/0RZ576R3QA8AB"]
    others = [f"PATCH /api/v1/collections/{literal}", f"/api/v1/collections/{literal}/books"]
    found = tools(reads + others, SIBLING, PREFIX)
    segment = "{collection_id}" if shares else literal
    assert f"GET /api/v1/collections/{segment}/books" in found
    expected = [(3, "collection_id", PREFIX, [literal])] if shares else []
    assert parameters(found[f"PATCH /api/v1/collections/{segment}"]) == expected


def test_a_tool_that_earned_its_parameter_keeps_its_label_when_another_joins_it(tools):
    lines = ["/api/x/short1/uid/a", "/api/x/abcdefghijk1/uid/b", "PUT /api/x/short1", "PUT /api/x/short2"]
    assert parameters(tools(lines, TOKEN, SIBLING, PREFIX)["PUT /api/x/{x_id}"])[0][2] == SIBLING
    lines = ["/api/x/abcdefghijkl", "/api/x/abcdefghijk1"]
    assert parameters(tools(lines, TOKEN, PREFIX)["GET /api/x/{uid}"])[0][2:] == (TOKEN, sorted(p[7:] for p in lines))


def test_a_literal_shares_the_parameter_that_observed_it_before_one_it_resembles(tools):
    lines = ["/api/x/abcdefghijk1", "PUT /api/x/a1", "PUT /api/x/zzzzzzzzzzz:", "PUT /api/x/b2", "DELETE /api/x/a1"]
    found = tools([*lines, "POST /api/x/abcdefghijkl", "PATCH /api/x/c3"], TOKEN, SIBLING, PREFIX)
    assert {"DELETE /api/x/{x_id}", "PATCH /api/x/{x_id}", "POST /api/x/{uid}"} < set(found)


def test_routes_of_more_than_32_segments_are_not_compared(tmp_path):
    def manifest(segments):
        calls = [call("GET", "/api" + "/x" * (segments - 2) + f"/{last}", {}) for last in ("a1", "b2")]
        capture = write_har(tmp_path / "deep.har", calls)
        result = soundstage.view(capture, "environment-manifest", template_rules=[SIBLING])["normalized_result"]
        return len(result["tools"]), any("32 segments" in line for line in result["limitations"])

    assert manifest(32) == (1, False)
    assert manifest(33) == (2, True)


def test_rules_apply_in_their_own_order_and_at_most_once(tools):
    lines = ["/api/folders/fg1jo91e57e2ob", "/api/folders/general", "PUT /api/folders/general"]
    assert tools(lines, PREFIX, SIBLING, TOKEN) == tools(lines, TOKEN, SIBLING, PREFIX)
    for rules in [(TOKEN, TOKEN), ("guess",)]:
        with pytest.raises(soundstage.SoundstageError) as refusal:
            tools(lines, *rules)
        assert refusal.value.code == "invalid_request"
        assert refusal.value.details["issues"][0]["path"][:2] == ["view", "template_rules"]


def test_tool_names_are_short_safe_and_distinct(tools):
    long = "/api/" + "word-" * 20
    lines = ["/apis/dashboard.grafana.app/v1beta1/namespaces/default/Top%20Ten", "/api", "/a.b/c", "/a/c"]
    names = [tool["name"] for tool in tools([*lines, f"{long}/x", f"{long}/y"]).values()]
    stem = ("get_" + "word_" * 20)[:60]
    assert sorted(names) == sorted(
        ["get_dashboard_top_20ten", "get", "get_a_c", "get_a_c_2", stem, stem[:58].rstrip("_") + "_2"]
    )
