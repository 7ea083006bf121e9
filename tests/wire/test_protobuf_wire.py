"""Wire facts with no schema, and the framings around them."""

import base64
import gzip
import random

import pytest
from google.protobuf import empty_pb2
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.har import call, write_har
from support.paths import shared
from support.wire import FORMATS, field, frame, result, varint, write_body

from soundstage import SoundstageError

PROTOBUF, GRPC, WEB, TEXT = (
    "application/x-protobuf",
    "application/grpc",
    "application/grpc-web",
    "application/grpc-web-text",
)
MESSAGE = field(1, 150)


@pytest.fixture
def inspected(tmp_path):
    def inspect(body, content_type=PROTOBUF, *, headers=(), format="har", **protobuf):
        path = write_body(tmp_path / "a", body, content_type, headers=headers, format=format)
        return result(path, records=[0], protobuf=protobuf or None)

    return inspect


@pytest.fixture
def decoded(inspected):
    return lambda *arguments, **options: inspected(*arguments, **options)["records"][0]["protobuf"][-1]


def fixed(number, wire_type, payload):
    return varint(number << 3 | wire_type) + payload


def group(number, members):
    return varint(number << 3 | 3) + members + varint(number << 3 | 4)


@pytest.mark.parametrize("format", FORMATS)
def test_each_occurrence_cites_its_bytes(inspected, format):
    found = inspected(MESSAGE + field(2, b"hi") + field(1, 2**64 - 1), format=format)
    (body,) = found["records"][0]["protobuf"]
    assert [(each["field_id"], each["number"], each.get("value", each.get("text"))) for each in body["fields"]] == [
        ("offset:0", 1, "150"),
        ("offset:3", 2, "hi"),
        ("offset:7", 1, "18446744073709551615"),
    ]
    (sidecar,) = [each for each in found["records"][0]["binary_fields"] if each["pointer"] == body["pointer"]]
    assert (body["body_sha256"], body["examined_bytes"]) == (sidecar["sha256"], sidecar["bytes"])
    assert found["protobuf_coverage"] == {"status": "complete", "selected_records": 1, "inspected_records": 1}


def test_only_selected_records_are_decoded(tmp_path):
    found = result(write_body(tmp_path / "a", MESSAGE))
    assert "protobuf" not in found["records"][0]
    assert "protobuf_coverage" not in found


def test_length_delimited_readings_stay_candidates(decoded):
    ambiguous, binary = decoded(field(1, b"\x08\x01\x10\x02") + field(2, b"\xff"))["fields"]
    assert ambiguous["interpretations"] == ["utf8-string", "nested-message", "packed-varint", "packed-fixed32", "bytes"]
    assert (ambiguous["payload_offset"], ambiguous["payload_bytes"]) == (2, 4)
    assert binary["interpretations"] == ["bytes"]


NUMBERS = st.integers(1, 2**29 - 1)
SCALARS = st.one_of(
    st.builds(field, NUMBERS, st.integers(0, 2**64 - 1) | st.binary(max_size=9)),
    st.builds(fixed, NUMBERS, st.just(1), st.binary(min_size=8, max_size=8)),
    st.builds(fixed, NUMBERS, st.just(5), st.binary(min_size=4, max_size=4)),
)
FIELDS = st.recursive(
    SCALARS, lambda inner: st.builds(group, NUMBERS, st.lists(inner, max_size=3).map(b"".join)), max_leaves=6
)
MESSAGES = st.lists(FIELDS, max_size=5).map(b"".join)


def as_the_library_reads(unknown):
    return [
        (each.field_number, as_the_library_reads(each.data) if each.wire_type == 3 else each.data) for each in unknown
    ]


def as_we_read(content, fields, parent=None):
    def value(each):
        if each["wire_type"] == "group":
            return as_we_read(content, fields, each["field_id"])
        return int(each["value"]) if "value" in each else content[each["payload_offset"] :][: each["payload_bytes"]]

    return [(each["number"], value(each)) for each in fields if each["parent_field_id"] == parent]


@settings(max_examples=150, suppress_health_check=list(HealthCheck))
@given(MESSAGES, st.integers(0, 200), st.binary(max_size=2))
def test_the_protobuf_library_agrees_on_whole_and_damaged_messages(decoded, message, at, damage):
    for content in (message, message[:at] + damage + message[at + 1 :]):
        body = decoded(frame(content), GRPC)
        # The library reads some varints that pass 64 bits, and some field numbers that pass 29.
        if any(why in body.get("error", {}).get("reason", "") for why in ("64 bits", "out of range")):
            assert content != message
            continue
        try:
            expected = as_the_library_reads(UnknownFieldSet(empty_pb2.Empty.FromString(content)))
        except DecodeError:
            assert body["status"] == "partial"
        else:
            assert (body["status"], as_we_read(frame(content), body["fields"])) == ("complete", expected)


@pytest.mark.parametrize(
    ("tail", "offset"),
    [
        (b"\x00", 3),
        (b"\x0e", 3),
        (b"\x08\x80", 4),
        (b"\x08" + b"\xff" * 9 + b"\x02", 4),
        (b"\x0a\x05ab", 4),
        (b"\x0d\x00", 4),
        (b"\x0c", 3),
        (b"\x0b\x08\x01", 3),
        (b"\x0b\x14", 4),
        (varint(2**29 << 3) + b"\x00", 3),
    ],
)
def test_a_malformed_message_keeps_its_prefix_and_says_where_it_broke(inspected, tail, offset):
    found = inspected(MESSAGE + tail)
    (body,) = found["records"][0]["protobuf"]
    assert ([each["value"] for each in body["fields"]], body["error"]["offset"]) == (["150"], offset)
    assert body["status"] == found["protobuf_coverage"]["status"] == "partial"


def test_a_broken_frame_does_not_hide_the_next(decoded):
    body = decoded(frame(b"\x00") + frame(gzip.compress(MESSAGE), 1) + frame(b"") + frame(MESSAGE), GRPC)
    assert [each["status"] for each in body["frames"]] == ["partial", "unknown", "complete", "complete"]
    assert [(each["frame_index"], each["value"]) for each in body["fields"]] == [(3, "150")]


@pytest.mark.parametrize(
    ("content_type", "tail", "frames", "offset"),
    [
        (GRPC, frame(b"", 0x80), 1, 8),
        (WEB, frame(b"", 2), 1, 8),
        (WEB, frame(b"", 0x80) + frame(MESSAGE), 2, 13),
        (WEB, frame(b"grpc-status: 0\0\r\n", 0x80), 2, 13),
        (GRPC, b"\x00\x00", 1, 8),
        (GRPC, b"\x00\xff\xff\xff\xff", 1, 8),
    ],
)
def test_framing_faults(decoded, content_type, tail, frames, offset):
    body = decoded(frame(MESSAGE) + tail, content_type)
    assert (body["status"], len(body["frames"]), body["error"]["offset"]) == ("partial", frames, offset)


def test_text_chunks_may_be_cut_anywhere(decoded):
    content = frame(MESSAGE) + frame(b"Grpc-Status: 0\r\n", 0x80)
    binary = decoded(content, WEB)
    assert binary["frames"][1]["trailers"] == [{"name": "Grpc-Status", "value": "0"}]
    for cut in range(len(content)):
        body = decoded(base64.b64encode(content[:cut]) + base64.b64encode(content[cut:]), f"{TEXT}+proto")
        assert (body["frames"], body["fields"]) == (binary["frames"], binary["fields"])
    assert (body["offset_basis"], body["decoded_bytes"]) == ("base64-decoded-body", len(content))


@pytest.mark.parametrize("tail", [b"!", b"A", b"A==", b"="])
def test_bad_base64_keeps_the_frames_before_it(decoded, tail):
    body = decoded(base64.b64encode(frame(MESSAGE)) + tail, TEXT)
    assert (body["status"], len(body["fields"]), body["error"]["offset"]) == ("partial", 1, 8)


@pytest.mark.parametrize(
    ("format", "header", "status"),
    [
        ("mitmproxy", ("Content-Encoding", "gzip"), "unknown"),
        ("saz", ("Content-Encoding", "mystery"), "unknown"),
        ("saz", ("Transfer-Encoding", "chunked"), "unknown"),
        ("saz", ("Content-Encoding", "identity"), "complete"),
        ("mitmproxy", ("Transfer-Encoding", "chunked"), "complete"),
        ("har", ("Content-Encoding", "gzip"), "complete"),
    ],
)
def test_a_body_that_is_still_coded_is_unknown(decoded, format, header, status):
    body = decoded(MESSAGE, headers=[header], format=format)
    assert (body["status"], len(body["fields"])) == (status, status == "complete")


@pytest.mark.parametrize("format", FORMATS)
def test_framing_can_be_chosen(inspected, format):
    for content_type in (None, "application/octet-stream", "application/grpc+json"):
        assert "protobuf" not in inspected(frame(MESSAGE), content_type, format=format)["records"][0]
        (body,) = inspected(frame(MESSAGE), content_type, format=format, framing="grpc")["records"][0]["protobuf"]
        assert body["fields"][0]["value"] == "150"


def test_conflicting_types_need_a_chosen_framing(inspected, decoded):
    conflict = {"headers": [("content-type", "text/html")]}
    found = inspected(MESSAGE, **conflict)
    assert found["protobuf_coverage"]["status"] == "partial"
    assert "conflict" in found["records"][0]["limitations"][0]
    assert decoded(MESSAGE, **conflict, framing="raw")["status"] == "complete"


def test_body_pointers_select_bodies(inspected):
    def pointers(*chosen):
        record = inspected(MESSAGE, format="mitmproxy", body_pointers=list(chosen), framing="raw")["records"][0]
        return [body["pointer"] for body in record.get("protobuf", ())]

    assert pointers("/response/content") == ["/response/content"]
    assert pointers() == []
    with pytest.raises(SoundstageError, match="names no HTTP body"):
        pointers("/response/headers/0/1")


def test_har_text_establishes_no_bytes(tmp_path):
    path = write_har(tmp_path / "a", [call("POST", "/rpc", sent="\x08\x01", sent_type=PROTOBUF)])
    found = result(path, records=[0])
    assert "protobuf" not in found["records"][0]
    assert found["protobuf_coverage"]["status"] == "partial"


def test_the_lossy_post_of_a_real_producer_has_no_fields():
    (record,) = result(shared("captures/oddities/lossy-binary-post.har"), records=[0])["records"]
    assert not [body for body in record.get("protobuf", ()) if body["pointer"].startswith("/request")]


@pytest.mark.parametrize(
    "choices",
    [
        {"framing": "json"},
        {"framing": []},
        {"body_pointers": "/a"},
        {"schema": {"message_type": "a"}},
        {"schema": 1},
        {"x": 1},
    ],
)
def test_bad_choices_are_refused_before_the_file_is_read(tmp_path, choices):
    with pytest.raises(SoundstageError) as caught:
        result(tmp_path / "absent", records=[0], protobuf=choices)
    assert caught.value.details["issues"][0]["path"][0] == "protobuf"


def test_depth_and_size_have_limits(decoded, monkeypatch):
    assert len(decoded(b"\x0b" * 64 + b"\x0c" * 64)["fields"]) == 64
    assert "nested-message" not in decoded(field(1, b"\x0b" * 65 + b"\x0c" * 65))["fields"][0]["interpretations"]
    with pytest.raises(SoundstageError, match="deeper than 64"):
        decoded(b"\x0b" * 100_000)
    monkeypatch.setenv("SOUNDSTAGE_MAX_RETAINED_BYTES", "1000000")
    for body, content_type in ((b"\x08\x00" * 5000, PROTOBUF), (frame(b"") * 5000, GRPC)):
        with pytest.raises(SoundstageError, match=r"decoded protobuf.*SOUNDSTAGE_MAX_RETAINED_BYTES"):
            decoded(body, content_type)


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (b"\x08\x00" * 101, PROTOBUF),
        (field(1, b"\x08\x00" * 400), PROTOBUF),
        (frame(b"") * 101, GRPC),
        (frame(b"a:\r\n" * 101, 0x80), WEB),
        (b"AA==" * 401, TEXT),
    ],
    ids=["fields", "candidate", "frames", "trailers", "chunks"],
)
def test_every_kind_of_small_part_counts_against_one_limit(decoded, monkeypatch, body, content_type):
    monkeypatch.setenv("SOUNDSTAGE_MAX_PROTOBUF_FIELDS", "100")
    assert len(decoded(b"\x08\x00" * 99)["fields"]) == 99
    with pytest.raises(SoundstageError, match="SOUNDSTAGE_MAX_PROTOBUF_FIELDS"):
        decoded(body, content_type)


def test_the_timeout_holds_while_fields_are_decoded(tmp_path):
    with pytest.raises(SoundstageError) as caught:
        result(write_body(tmp_path / "a", b"\x08\x00" * 1_000_000, format="saz"), records=[0], timeout_ms=20)
    assert caught.value.code == "provider_timeout"


@pytest.mark.parametrize("content_type", [PROTOBUF, GRPC, WEB, TEXT])
def test_any_bytes_give_facts_that_lie_inside_them(decoded, content_type):
    rng = random.Random(content_type)
    message = MESSAGE + group(3, field(2, b"text")) + fixed(4, 5, b"abcd")
    whole = message if content_type == PROTOBUF else frame(message) * 2 + frame(b"grpc-status: 0\r\n", 0x80)
    for _ in range(100):
        content = bytearray(base64.b64encode(whole) if content_type == TEXT else whole)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content))
            content[at : at + rng.randint(0, 2)] = rng.randbytes(rng.randint(0, 2))
        body = decoded(bytes(content), content_type)
        assert (body["status"] == "complete") <= (body["examined_bytes"] == body["decoded_bytes"])
        for each in body["fields"]:
            around = body["frames"][each["frame_index"]]
            assert 0 <= each["offset"] - around["payload_offset"] <= around["bytes"] - each["bytes"]
