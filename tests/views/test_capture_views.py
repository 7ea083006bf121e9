import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.har import ORIGIN, call, write_har

import soundstage
from soundstage._evidence.envelope import seal

CALLS = [
    call("GET", "/a", {"text": "hidden"}, headers={"x-a": "hidden", "Authorization": "Bearer x"}),
    call("POST", "/b?q=1", b"hidden", sent={"text": "hidden"}, answer_type="image/png", status=201),
    call("GET", "/c", status=0),
]


@pytest.fixture
def capture(tmp_path):
    return write_har(tmp_path / "c.har", CALLS)


def test_a_summary_has_identity_and_counts_alone(capture):
    parent = soundstage.inspect(capture, records=[1, 0])
    summary = soundstage.view(parent)["normalized_result"]
    assert summary["parent_evidence_id"] == parent["evidence_id"]
    counts = [summary[name] for name in ("total_records", "retained_records", "binary_fields", "redactions")]
    assert counts == [3, 2, 1, 1]
    assert ORIGIN not in json.dumps(summary)


def test_a_preview_has_headlines_locations_and_byte_descriptors_and_no_content(capture):
    records = soundstage.view(capture, "capture")["normalized_result"]["records"]
    line = {"method": "POST", "url": f"{ORIGIN}/b?q=1", "status": 201, "media_type": "image/png"}
    assert records[1]["http"] == line | {"size": 6, "milliseconds": 10}
    assert records[1]["location"] == {"kind": "json-pointer", "pointer": "/log/entries/1"}
    assert [(each["pointer"], each["bytes"]) for each in records[1]["binary_fields"]] == [("/response/content/text", 6)]
    assert records[2]["http"]["status"] is None
    assert not any(text in json.dumps(records) for text in ("hidden", "aGlkZGVu", "x-a"))


def test_complete_pages_are_the_parents_records_in_its_order_after_the_file_is_gone(capture):
    parent = soundstage.inspect(capture, records=[2, 0, 1])
    capture.unlink()
    page = soundstage.view(parent, "capture", detail="complete", offset=1, limit=5)["normalized_result"]
    assert page["records"] == parent["normalized_result"]["records"][1:]
    assert [record["ordinal"] for record in page["records"]] == [0, 1]
    assert (page["coverage"]["total"], page["coverage"]["exhausted"]) == (3, True)


def test_qlog_events_keep_their_names_and_times(saved):
    events = [{"name": "transport:packet_sent", "time": 1.5, "data": {"x": "hidden"}}]
    qlog = saved({"qlog_format": "JSON", "qlog_version": "0.3", "traces": [{"events": events}]})
    [row] = soundstage.view(qlog, "capture")["normalized_result"]["records"]
    assert (row["event"]["name"], row["event"]["time"]) == ("transport:packet_sent", 1.5)
    summary = soundstage.view(qlog)["normalized_result"]["qlog"]
    assert (summary["trace_count"], summary["stream_count"]) == (1, 0)
    assert summary["scope"] == "all-recorded-events-before-selection"


@pytest.mark.parametrize("secret", ["hidden", "shop.example", "c.har", "capture shows"])
def test_pages_of_a_sensitive_parent_do_not_bring_its_values_back(capture, secret):
    parent = soundstage.inspect(capture, sensitive_values=[secret])
    for request in ({"kind": "summary"}, {"kind": "capture"}, {"kind": "capture", "detail": "complete"}):
        assert secret not in json.dumps(soundstage.view(parent, request))


@pytest.mark.parametrize(
    ("request_", "path", "reason"),
    [
        ({}, ["kind"], "invalid_value"),
        ({"kind": "Capture"}, ["kind"], "invalid_value"),
        ({"kind": ["capture"]}, ["kind"], "invalid_value"),
        ({"kind": "capture", "limt": 1}, ["limt"], "invalid_value"),
        ({"kind": "capture", "limit": 0}, ["limit"], "out_of_range"),
        ({"kind": "capture", "offset": 2**70}, ["offset"], "out_of_range"),
        ({"kind": "capture", "limit": True}, ["limit"], "invalid_value"),
        ({"kind": "capture", "limit": "5"}, ["limit"], "invalid_value"),
        ({"kind": "capture", "detail": None}, ["detail"], "invalid_value"),
        ({"kind": "capture", "detail": object()}, [], "invalid_format"),
        ({"kind": "summary", "offset": 0}, ["offset"], "invalid_value"),
        ({"kind": "qlog"}, ["facet"], "invalid_value"),
        ({"kind": "qlog", "facet": "ranges", "stream_id": "01"}, ["stream_id"], "invalid_format"),
        ({"kind": "environment-manifest", "origins": [""]}, ["origins", 0], "invalid_value"),
    ],
)
def test_a_bad_request_is_refused_before_its_source_is_opened(request_, path, reason):
    with pytest.raises(soundstage.SoundstageError) as refusal:
        soundstage.view("no-such-file.har", request_)
    assert refusal.value.details["operation"] == "inspect_analysis_view"
    assert [(each["path"], each["reason"]) for each in refusal.value.details["issues"]] == [(["view", *path], reason)]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("a\ud800", max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("a\ud800", max_size=1), inner, max_size=2),
    max_leaves=4,
)
KINDS = ["summary", "capture", "api-surface", "environment-manifest", "qlog", "protobuf"]
MEMBERS = ["limit", "offset", "detail", "origins", "template_rules", "facet", "collection", "fields", "kind"]


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    return soundstage.inspect(write_har(tmp_path_factory.mktemp("views") / "c.har", CALLS), records=[0, 1, 2])


def result_or_refusal(source, request):
    try:
        return soundstage.view(source, request)["normalized_result"]["kind"]
    except soundstage.SoundstageError as error:
        return error.code


@settings(max_examples=150)
@given(st.sampled_from(KINDS), st.dictionaries(st.sampled_from(MEMBERS), JSON, max_size=2))
def test_any_request_gives_a_view_or_one_of_our_errors(parent, kind, members):
    assert result_or_refusal(parent, {"kind": kind, **members}) in (kind, "invalid_request")


@settings(max_examples=200)
@given(st.data(), st.sampled_from(KINDS[:4]), JSON)
def test_well_sealed_but_malformed_evidence_gives_a_view_or_one_of_our_errors(parent, data, kind, value):
    damaged = json.loads(json.dumps(parent))
    holder, name = damaged, "normalized_result"
    while isinstance(holder[name], dict | list) and holder[name] and data.draw(st.integers(0, 5)):
        holder = holder[name]
        names = range(len(holder)) if isinstance(holder, list) else [*holder, *["records"] * 8 * ("records" in holder)]
        name = data.draw(st.sampled_from(names))
    holder[name] = value
    assert result_or_refusal(seal(damaged), {"kind": kind}) in (kind, "invalid_request", "unsupported_target")
