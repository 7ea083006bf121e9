import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.captures import session, zipped
from support.har import ORIGIN, call, write_har
from support.paths import shared

import soundstage
from soundstage._evidence.envelope import authenticate, seal


@pytest.fixture
def surface(tmp_path):
    def project(calls, records=None, **members):
        parent = soundstage.inspect(write_har(tmp_path / "s.har", calls), records=records)
        return soundstage.view(parent, "api-surface", **members)["normalized_result"]

    return project


def lines(result):
    return [(group["origin"], group["path_template"], group["method"]) for group in result["groups"]]


def test_groups_cite_their_records_and_hold_no_query_header_or_body(surface):
    result = surface(
        [
            call("GET", "/users/9031?token=hidden#hidden", {"a": "hidden"}, headers={"x-a": "hidden"}),
            call("GET", "/users/8812", "hidden", status=404, answer_type="Text/Plain; charset=utf-8"),
            call("POST", "https://ann:hidden@SHOP.example:443/users", {}, sent={"b": "hidden"}),
        ]
    )
    created, read = result["groups"]
    assert (created["origin"], created["path_template"], created["flags"]) == (ORIGIN, "/users", ["single-sample"])
    assert read == {
        "method": "GET",
        "origin": ORIGIN,
        "path_template": "/users/{numeric}",
        "templated_segments": [
            {"segment_index": 1, "rule": "numeric", "basis": "inferred", "observed_values": ["8812", "9031"]}
        ],
        "record_ordinals": [0, 1],
        "statuses": [200, 404],
        "content_types": ["application/json", "text/plain"],
        "flags": ["mixed-statuses", "mixed-content-types"],
    }
    assert "hidden" not in json.dumps(result)
    assert result["view"] == {"kind": "api-surface", "offset": 0, "limit": 50}


def test_groups_sort_by_origin_template_and_method_and_paths_stay_as_recorded(surface):
    targets = ["/admin", "/a/%2e%2e/admin", "/a/../admin", "/admin/", "/x/1", "/x/{numeric}", "http://a.example"]
    result = surface([call("PUT", "/admin"), *(call("GET", target) for target in targets)])
    assert lines(result) == [
        ("http://a.example", "/", "GET"),
        *((ORIGIN, path, "GET") for path in ("/a/%2e%2e/admin", "/a/../admin", "/admin")),
        (ORIGIN, "/admin", "PUT"),
        *((ORIGIN, path, "GET") for path in ("/admin/", "/x/{numeric}", "/x/{numeric}")),
    ]
    assert result["templated_groups"] == 1


def test_every_page_is_inferred_once_any_group_is_templated(tmp_path):
    capture = write_har(tmp_path / "s.har", [call("GET", target) for target in ("/a", "/b", "/c/1")])
    first, last, past = (soundstage.view(capture, "api-surface", offset=at, limit=2) for at in (0, 2, 9))
    assert [page["confidence"] for page in (first, last, past)] == ["inferred"] * 3
    assert [page["normalized_result"]["coverage"] for page in (first, last, past)] == [
        {"status": "page", "examined": 2, "total": 3, "next_offset": 2, "exhausted": False},
        {"status": "page", "examined": 1, "total": 3, "next_offset": None, "exhausted": True},
        {"status": "page", "examined": 0, "total": 3, "next_offset": None, "exhausted": True},
    ]
    assert soundstage.view(soundstage.inspect(capture, records=[0, 1]), "api-surface")["confidence"] == "derived"


def test_a_view_is_evidence_linked_to_its_parent(labels_har):
    parent = soundstage.inspect(labels_har)
    view = authenticate(soundstage.view(parent, "api-surface"))
    assert view["evidence_links"] == [view["normalized_result"]["parent_evidence_id"]] == [parent["evidence_id"]]
    assert view["normalized_result"]["artifact"]["sha256"] == parent["subject"]["digest"]["sha256"]
    assert set(parent["limitations"]) < set(view["limitations"])
    assert view == soundstage.view(labels_har, {"kind": "api-surface", "limit": 50.0})


def test_query_names_are_opt_in_and_decoded_as_a_form(surface):
    calls = [call("GET", "/p?b=1&a+b=2&b=3&&%2B&=x&%C3%A9=&%ff"), call("GET", "/p?b=4&%F0%9F%98%80&%EF%BD%A1#z=1")]
    for members in ({}, {"include_query_parameter_names": False}):
        assert "query_parameter_names" not in surface(calls, **members)["groups"][0]
    [group] = surface(calls, records=[1, 0], include_query_parameter_names=True)["groups"]
    assert [(each["name"], each["record_ordinals"]) for each in group["query_parameter_names"]] == [
        *[("", [0]), ("+", [0]), ("a b", [0]), ("b", [1, 0]), ("é", [0])],
        *[("\uff61", [1]), ("\ufffd", [0]), ("😀", [1])],
    ]


def test_records_without_a_request_line_are_excluded_with_a_reason(surface):
    urls = ["not a url", "data:text/plain,x", "https:host/path", "https://a\tb/", "https:ann:pw@host/"]
    calls = [call("GET", "/ok") for _ in range(len(urls) + 3)]
    for entry, url in zip(calls, urls, strict=False):
        entry["request"]["url"] = url
    calls[5]["request"] = None
    calls[6]["request"]["method"] = ""
    result = surface(calls)
    assert [each["reason"] for each in result["excluded_records"]] == [
        *["url-unparseable"] * 4,
        *["url-redacted", "request-unavailable", "method-unavailable"],
    ]
    assert result["records"] == {"examined": 8, "total": 8, "excluded": 7}


def test_missing_answers_stay_unknown(surface):
    result = surface([call("GET", "/a", status=0), call("GET", "/a", "x", status=0, answer_type="x-unknown")])
    assert (result["groups"][0]["statuses"], result["groups"][0]["content_types"]) == ([], [])
    assert [each["kind"] for each in result["unknowns"]] == ["response-status", "response-content-type"]


def test_a_subset_says_so(surface):
    result = surface([call("GET", "/a"), call("GET", "/b")], records=[1])
    assert result["records"] == {"examined": 1, "total": 2, "excluded": 0}
    assert any("1 of the capture's 2" in line for line in result["limitations"])


@pytest.mark.parametrize("kind", ["api-surface", "environment-manifest", "environment-state", "environment-coverage"])
def test_sensitive_and_qlog_parents_are_refused(labels_har, saved, kind):
    plain = soundstage.inspect(labels_har)
    uncounted = seal(plain | {"parameters": {"format": "har"}})
    qlog = saved({"qlog_format": "JSON", "qlog_version": "0.3", "traces": [{"events": []}]})
    for parent, reason in [
        (soundstage.inspect(labels_har, sensitive_values=["ee0701"]), "sensitive_values_unretained"),
        (uncounted, "sensitive_values_unretained"),
        (qlog, "format_unsupported"),
    ]:
        with pytest.raises(soundstage.SoundstageError) as refusal:
            soundstage.view(parent, kind)
        assert (refusal.value.code, refusal.value.details["reason"]) == ("unsupported_target", reason)


def test_a_flow_file_gives_the_surface_and_tools_of_its_har():
    har, flows = shared("apps/gitea/train.har"), shared("apps/gitea/train.mitm")
    for kind, rows in [("api-surface", "groups"), ("environment-manifest", "tools")]:
        expected = soundstage.view(har, kind)["normalized_result"][rows]
        assert soundstage.view(flows, kind)["normalized_result"][rows] == expected


def test_a_fiddler_archive_has_a_surface_and_tools(tmp_path):
    archive = tmp_path / "shop.saz"
    archive.write_bytes(zipped(session(url=b"https://shop.example/api/items/7")))
    assert lines(soundstage.view(archive, "api-surface")["normalized_result"])[0][:2] == (
        ORIGIN,
        "/api/items/{numeric}",
    )
    assert len(soundstage.view(archive, "environment-manifest")["normalized_result"]["tools"]) == 1


SEGMENTS = st.sampled_from(["api", "repos", "uid", "a1", "b2", "a-b", "7", "", "v1", "search", "abcdefghijk1", "{x}"])
LINES = st.tuples(st.sampled_from(["GET", "PUT"]), st.lists(SEGMENTS | st.text("aé%.\ud800", max_size=3), max_size=6))
RULES = ["after-uid-literal", "opaque-token", "sibling-pair-variance", "sibling-variance", "prefix-variance"]


@settings(max_examples=60)
@given(st.lists(LINES, min_size=1, max_size=25), st.sets(st.sampled_from(RULES)))
def test_each_record_is_in_exactly_one_tool_whose_template_fits_it(tmp_path_factory, recorded, rules):
    calls = [call(method, "/api/" + "/".join(segments), {}) for method, segments in recorded]
    capture = write_har(tmp_path_factory.getbasetemp() / "any.har", calls)
    tools = soundstage.view(capture, "environment-manifest", template_rules=sorted(rules))["normalized_result"]["tools"]
    assert sorted(ordinal for tool in tools for ordinal in tool["record_ordinals"]) == list(range(len(calls)))
    assert len({tool["name"] for tool in tools}) == len(tools)
    for tool in tools:
        observed = {each["index"]: each["observed_values"] for each in tool["params"]}
        for ordinal in tool["record_ordinals"]:
            pairs = zip(["api", *(recorded[ordinal][1] or [""])], tool["path_template"][1:].split("/"), strict=True)
            assert all(real in observed.get(index, [part]) for index, (real, part) in enumerate(pairs))
