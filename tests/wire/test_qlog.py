"""qlog files, through `soundstage.inspect`."""

import json
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.cli import run_cli
from support.paths import shared
from support.wire import RECORDINGS, event, packet, qlog, result, stream, write_json

import soundstage
from soundstage import SoundstageError

EXPECTED = json.loads((RECORDINGS / "qlog/expected.json").read_text())
LOSS = RECORDINGS / "qlog/aioquic-1.5.0-loss-server.qlog"
MAX = 2**62 - 1
reusing_the_file = settings(max_examples=60, suppress_health_check=list(HealthCheck))


@pytest.fixture
def read(tmp_path):
    return lambda document, **options: result(write_json(tmp_path / "a.qlog", document), **options)


@pytest.fixture
def trace(read):
    return lambda *events, **options: read(qlog(list(events)), **options)["qlog"]["traces"][0]


def totals(found):
    return [int(found[name]) for name in ("unique_bytes", "frame_length_sum", "repeated_bytes")]


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.endswith(".qlog")])
def test_real_logs_give_the_bytes_that_the_application_counted(name):
    expected, found = EXPECTED[name], result(RECORDINGS / "qlog" / name)
    (facts,) = found["qlog"]["traces"]
    assert found["total_records"] == facts["event_count"] == expected["events"]
    assert [loss["record_ordinal"] for loss in facts["loss_declarations"]] == expected["packet_lost_ordinals"]
    assert all(loss["packet_number"]["state"] == "reported" for loss in facts["loss_declarations"])
    assert (facts["vantage_point"], len(facts["odcid"])) == (name.split("-")[-1].removesuffix(".qlog"), 16)
    assert facts["incomplete_fact_records"] == []
    assert {
        (int(each["stream_id"]), each["direction"]): (
            len(each["contributions"]),
            totals(each),
            each["reported_final_sizes"],
        )
        for each in facts["streams"]
    } == {
        (each["stream_id"], each["direction"]): (each["frames"], totals(each), list(map(str, each["fin_final_sizes"])))
        for each in expected["streams"]
    }


@pytest.mark.parametrize("path", sorted((RECORDINGS / "qlog").glob("*.qlog")), ids=lambda path: path.stem)
def test_real_logs_lose_their_credentials_and_reset_tokens(path):
    written, shown = path.read_text(), json.dumps(soundstage.inspect(path))
    tokens = [piece.split('"')[1] for piece in written.split('reset_token":')[1:]]
    assert tokens
    assert "FAKE-qlog" in written
    assert not [secret for secret in ["FAKE-qlog", *tokens] if secret in shown]
    assert "/blob?n=32768" in shown


def test_the_public_aioquic_log_opens():
    assert result(shared("captures/public/qlog/aioquic-0.9.21-server.qlog"))["total_records"] == 99


@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("picoquic-draft-00.qlog", "draft-00"),
        ("dotnet-contained.qlog", "quic-12"),
        ("dotnet-json-seq.sqlog", "JSON-SEQ"),
    ],
)
def test_other_public_logs_are_refused_by_name(name, named):
    with pytest.raises(SoundstageError, match=named):
        soundstage.inspect(shared(f"captures/public/qlog/{name}"))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('{"qlog_version": "0.4", "traces": []}', '"0.4"'),
        ('{"traces": [{"events": [[0]]}], "qlog_version": "draft-01"}', "draft-01"),
        ('{"qlog_version": "0.3", "traces": [], "qlog_format": "NDJSON"}', "NDJSON"),
        ('{"qlog_version": "0.3", "traces": [{"events": [[0, "transport"]]}]}', "columnar"),
        ('{"qlog_version": "0.3", "trace": {}}\n{"time": 0}', "JSONL"),
        ('\x1e{"qlog_version": "0.3"}\n', "JSON-SEQ"),
        ('{"file_schema": "urn:ietf:params:qlog:file:sequential"}', "sequential"),
    ],
)
def test_other_layouts_are_refused_by_name(tmp_path, text, named):
    (tmp_path / "a").write_text(text)
    with pytest.raises(SoundstageError, match=named) as caught:
        soundstage.inspect(tmp_path / "a")
    assert caught.value.code == "unsupported_target"


def test_member_order_and_text_encoding_do_not_matter(tmp_path):
    document = json.loads(LOSS.read_text())
    text = json.dumps(dict(reversed(document.items())), indent=1).replace("\n", "\r\n")
    (tmp_path / "LOG.TXT").write_bytes(text.encode("utf-16"))
    assert result(tmp_path / "LOG.TXT")["qlog"] == result(LOSS)["qlog"]


def test_selection_changes_the_records_and_not_the_facts():
    whole, selected = soundstage.inspect(LOSS), result(LOSS, records=[95, 0])
    assert [record["location"]["pointer"] for record in selected["records"]] == [
        "/traces/0/events/95",
        "/traces/0/events/0",
    ]
    assert selected["qlog"] == whole["normalized_result"]["qlog"]
    assert selected["qlog"]["scope"] == "all-recorded-events-before-selection"
    assert whole["analysis_profile"]["parameters"]["clock"] == selected["qlog"]["clock"]
    assert selected["container"]["reported"]["traces"][0]["events"] is None
    assert selected["container"]["records_pointer"] is None


def test_streams_are_scoped_by_trace_and_direction(read):
    received = packet(stream(0, 4), name="transport:packet_received")
    found = read(qlog([packet(stream(0, 9)), received], [packet(stream(0, 3))]))
    first, second = found["qlog"]["traces"]
    assert [(each["direction"], each["unique_bytes"]) for each in first["streams"]] == [
        ("sent", "9"),
        ("received", "4"),
    ]
    assert second["streams"][0]["contributions"][0]["record_ordinal"] == 2
    assert found["records"][2]["location"]["pointer"] == "/traces/1/events/0"


@reusing_the_file
@given(
    st.lists(st.tuples(st.integers(0, 60), st.integers(0, 20), st.booleans()), min_size=1),
    st.sampled_from([0, MAX - 80]),
)
def test_ranges_agree_with_a_set_of_offsets(trace, frames, base):
    (found,) = trace(*(packet(stream(base + offset, length, fin=fin)) for offset, length, fin in frames))["streams"]
    sent = [base + byte for offset, length, _ in frames for byte in range(offset, offset + length)]
    ranges = [range(int(span["start"]), int(span["end"])) for span in found["covered_ranges"]]
    assert [byte for span in ranges for byte in span] == sorted(set(sent))
    assert all(span and span.stop not in sent for span in ranges)
    assert totals(found) == [len(set(sent)), len(sent), len(sent) - len(set(sent))]
    assert list(map(int, found["reported_final_sizes"])) == sorted({base + o + n for o, n, fin in frames if fin})


def test_sums_may_pass_64_bits(trace):
    assert totals(trace(packet(*[stream(0, MAX)] * 5))["streams"][0]) == [MAX, 5 * MAX, 4 * MAX]


@pytest.mark.parametrize(
    ("literal", "value"), [("1e3", 1000), ("12.0", 12), ("-0", 0), ("4.611686018427387902e18", MAX - 1), ("50E-1", 5)]
)
def test_any_spelling_of_an_integer_is_exact(read, literal, value):
    found = read(qlog([packet(stream(f"<{literal}>", 1))]))
    assert found["qlog"]["traces"][0]["streams"][0]["contributions"][0]["offset"] == str(value)
    assert [each["literal"] for each in found["records"][0]["numeric_literals"]] == [literal]


@pytest.mark.parametrize(
    "bad",
    [
        *(
            packet(stream(offset))
            for offset in (-1, 0.5, "7", True, [], MAX + 1, MAX, "<1e999999999>", "<1e-999999999>")
        ),
        packet(stream("<1.00000000000000000000000000000001>")),
        packet(stream(None, -1)),
        event("recovery:packet_lost", packet_number=-1),
        *(event("x") | {"time": time} for time in (None, "1", True, "<1e999>")),
        {"time": 1, "data": {}},
        {"time": 1, "name": "x", "data": []},
        7,
    ],
)
def test_a_bad_event_is_refused_even_when_not_selected(read, bad):
    with pytest.raises(SoundstageError, match="/traces/0/events/1") as caught:
        read(qlog([packet(), bad]), records=[0])
    assert caught.value.code == "invalid_request"


def test_missing_metadata_is_unknown_and_never_zero(trace):
    facts = trace(
        packet(stream(None, 5), stream(10, 5)),
        event("transport:packet_sent"),
        packet({}),
        packet(stream(20, 5, fin=None)),
        event("recovery:packet_lost"),
        packet({"frame_type": "ping"}),
    )
    assert facts["incomplete_fact_records"] == [0, 1, 2, 3, 4]
    assert facts["streams"][0]["covered_ranges"] == [{"start": "10", "end": "15"}, {"start": "20", "end": "25"}]
    (loss,) = facts["loss_declarations"]
    assert (loss["packet_number"]["state"], loss["packet_type"]) == ("unknown", None)


def test_credentials_go_and_extensions_stay(read):
    headers = [
        {"name": "Proxy-Authorization", "value": "SECRET"},
        {"name": "cookie", "value_bytes": b"SECRET\xff".hex()},
        {"name": "referer", "value": "https://me:SECRET@a.example/?token=kept"},
    ]
    tokens = [{"frame_type": "new_token", "token": token} for token in ("SECRET", {"raw": {"data": "SECRET"}}, 10**30)]
    events = [
        event("http:frame_parsed", frame={"frame_type": "push_promise", "headers": headers}),
        event("transport:packet_received", frames=tokens, header={"token": "SECRET"}),
        event("transport:parameters_set", preferred_address={"stateless_reset_token": "SECRET"}),
        event("mine:custom", token="an extension"),
    ]
    found = read(qlog(events))
    shown = json.dumps(found)
    assert not [secret for secret in ("SECRET", b"SECRET".hex(), str(10**30)) if secret in shown]
    assert "https://a.example/?token=kept" in shown
    assert "an extension" in shown
    assert [len(record["redactions"]) for record in found["records"]] == [3, 4, 1, 0]


@pytest.mark.parametrize(
    "secret",
    [
        "91234",
        "92468",
        "93702",
        "4.5e4",
        "45000",
        "0dc1d0",
        "/traces/0",
        "777001",
        "packet_sent",
        "ODCID",
        "hidden",
        "QUIC",
    ],
)
def test_a_sensitive_value_is_in_no_fact(tmp_path, secret):
    events = [
        packet(stream(91234, 1234), stream(92468, 1234, fin=True)),
        packet(stream("<4.5e4>", 2, stream_id=4)),
        event("recovery:packet_lost", packet_number=777001, type="QUIC"),
        event("http:frame_parsed", frame={"headers": [{"name": "x", "value_bytes": b"hidden\xff".hex()}]}),
    ]
    shown = json.dumps(soundstage.inspect(write_json(tmp_path / "a", qlog(events)), sensitive_values=[secret]))
    assert secret not in shown
    assert secret.encode().hex() not in shown


def test_a_sensitive_total_withholds_only_its_stream(trace):
    events = packet(stream(0, 40000)), packet(stream(40000, 1234)), packet(stream(0, 5, stream_id=4))
    facts = trace(*events, sensitive_values=["41234"])
    assert [each["stream_id"] for each in facts["streams"]] == ["4"]
    assert facts["incomplete_fact_records"] == [0, 1]


@pytest.mark.parametrize("secret", ["traces", "events", "data", "frames", "offset", "stream"])
def test_a_sensitive_property_name_leaves_a_result(read, secret):
    found = read(qlog([packet(stream())]), sensitive_values=[secret])
    (facts,) = found["qlog"]["traces"]
    assert facts["incomplete_fact_records"] == ([] if secret in ("traces", "events") else [0])
    assert secret not in json.dumps([found["container"]["reported"], found["records"][0]["reported"]])


def test_too_many_facts_and_deep_nesting_are_refused(read, monkeypatch):
    with pytest.raises(SoundstageError, match="deeper than 64"):
        read(qlog([event("x", deep="<" + "[" * 70 + "]" * 70 + ">")]))
    monkeypatch.setenv("SOUNDSTAGE_MAX_RETAINED_BYTES", "100000")
    with pytest.raises(SoundstageError, match="SOUNDSTAGE_MAX_RETAINED_BYTES"):
        read(qlog([packet(), *[packet(stream())] * 500]), records=[0])


@pytest.mark.parametrize("version", ["1.5.0", "1.9.3"])
def test_any_value_in_any_place_gives_a_result_or_a_refusal(tmp_path, version):
    document = json.loads((RECORDINGS / f"qlog/aioquic-{version}-loss-server.qlog").read_text())
    events = document["traces"][0]["events"]
    events[:] = {(each["name"], "stream" in str(each), "token" in str(each)): each for each in events}.values()
    text, rng, outcomes = json.dumps(document), random.Random(version), set()
    for _ in range(250):
        damaged = parent = json.loads(text)
        while isinstance(inner := parent[key := _any_key(rng, parent)], dict | list) and inner and rng.random() < 0.9:
            parent = inner
        parent[key] = rng.choice([None, True, -1, 0.5, 2**70, "", "stream", [], [[]], {}, {"a": {}}, "\ud800"])
        try:
            outcomes.add(
                result(write_json(tmp_path / "a", damaged), sensitive_values=rng.choice([[], ["aio"]]))["format"]
            )
        except SoundstageError as error:
            outcomes.add(error.code)
    assert {"qlog", "invalid_request"} <= outcomes


def _any_key(rng, parent):
    keys = list(parent) if isinstance(parent, dict) else range(len(parent))
    return rng.choice([*keys, *[key for key in keys if key in ("traces", "events", "data", "frames")] * 8])


def test_the_command_gives_what_the_function_gives():
    assert run_cli("inspect-web-network-capture", LOSS, "qlog", "--record", 95, "--json").json == soundstage.inspect(
        LOSS, records=[95]
    )
