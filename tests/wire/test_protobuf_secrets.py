"""Credentials and declared values inside gRPC's own layers."""

import base64
import gzip
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.wire import FORMATS, RECORDINGS, everything_in, field, flow, frame, result, tnetstring, write_body

import soundstage
from soundstage import SoundstageError

WEB, TEXT = "application/grpc-web+proto", "application/grpc-web-text"
DATA = frame(field(1, 150))
TRAILERS = b"grpc-status: 0\r\nSet-Cookie: id=SECRET\r\n"
WITH_COOKIE = DATA + frame(TRAILERS, 0x80)
SHOP = str(RECORDINGS / "grpc/shop.pb")
ITEM = {"schema": {"descriptor_set_path": SHOP, "message_type": "shop.v1.Item"}}


def exclusions(path, **options):
    """The reasons for which the response body is excluded. It must have left neither bytes nor a digest."""
    (record,) = result(path, **{"records": [0]} | options)["records"]
    body = record["binary_fields"] and [each for each in record["binary_fields"] if "header" not in each["pointer"]][-1]
    reasons = [each["reason"] for each in record["redactions"] if each["pointer"] == body["pointer"]]
    assert (body["sha256"] is None) == (body["content_base64"] is None) == bool(reasons)
    return reasons


@pytest.mark.parametrize("name", ["grpc.mitm", "grpc.har", "grpcweb.mitm", "grpcweb.har"])
@pytest.mark.parametrize("records", [None, range(6)])
def test_real_traffic_shows_no_credential(name, records):
    shown = everything_in(soundstage.inspect(RECORDINGS / "grpc" / name, records=records))
    assert b"FAKE-grpc" not in shown
    assert b"TEA-42" in shown


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (WITH_COOKIE, WEB),
        (WITH_COOKIE, "application/grpc-web+json"),
        (WITH_COOKIE[:-3], WEB),
        (b"\x07" + WITH_COOKIE, WEB),
        (frame(b"", 0x80) + WITH_COOKIE, WEB),
        (frame(b"\0bad\r\n" + TRAILERS, 0x80), WEB),
        (frame(gzip.compress(TRAILERS, mtime=0), 0x81), WEB),
        (frame(b"location: https://me:SECRET@a.example/\r\n", 0x80), WEB),
        (base64.b64encode(WITH_COOKIE), TEXT),
        (base64.b64encode(DATA) + b"!" + base64.b64encode(WITH_COOKIE), TEXT),
    ],
)
def test_a_trailer_credential_excludes_the_whole_body(tmp_path, format, body, content_type):
    path = write_body(tmp_path / "a", body, content_type, format=format)
    assert exclusions(path) == exclusions(path, records=None) == ["transport-credential"]
    assert b"SECRET" not in everything_in(soundstage.inspect(path, records=[0]))
    assert result(path, records=[0])["protobuf_coverage"]["status"] == "partial" or "+json" in content_type


def test_talk_of_cookies_is_no_credential(tmp_path):
    body = frame(field(1, b"cookie: oat")) + frame(b"grpc-message: bad cookie: none\r\n", 0x80)
    assert exclusions(write_body(tmp_path / "a", body, WEB)) == []


@pytest.mark.parametrize(
    ("content_type", "options"),
    [
        (WEB, {"protobuf": {"framing": "raw"}}),
        (WEB, {"protobuf": {"body_pointers": []}}),
        (WEB, {"sensitive_values": ["grpc-web+"]}),
        (None, {"protobuf": {"framing": "grpc-web"}}),
    ],
)
def test_no_choice_switches_the_check_off(tmp_path, content_type, options):
    assert exclusions(write_body(tmp_path / "a", WITH_COOKIE, content_type), **options) == ["transport-credential"]


def test_the_check_looks_under_http_codings_and_in_backups(tmp_path):
    coded = gzip.compress(WITH_COOKIE)
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(coded), coded)
    headers = [("Content-Encoding", "gzip"), ("Transfer-Encoding", "chunked")]
    for format, body in (("mitmproxy", coded), ("saz", chunked), ("har", coded)):
        path = write_body(tmp_path / format, body, WEB, headers=headers, format=format)
        assert exclusions(path, sensitive_values=["gzip"]) == ["transport-credential"]
    (tmp_path / "a").write_bytes(tnetstring(flow(DATA, []) | {"backup": flow(WITH_COOKIE, [("content-type", WEB)])}))
    assert b"SECRET" not in everything_in(soundstage.inspect(tmp_path / "a"))


def test_a_body_that_cannot_be_checked_is_noted_or_withheld(tmp_path):
    path = write_body(tmp_path / "a", b"opaque", WEB, headers=[("Content-Encoding", "snappy")], format="saz")
    assert "not checked" in result(path, records=[0])["records"][0]["limitations"][0]
    with pytest.raises(SoundstageError) as caught:
        result(path, records=[0], sensitive_values=["snappy"])
    assert caught.value.category == "unavailable"
    assert base64.b64encode(b"opaque").decode() not in json.dumps(caught.value.to_json())


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("secret", ["x-protobuf", "Content-Type"])
def test_an_excluded_type_is_not_an_absent_one(tmp_path, format, secret):
    path = write_body(tmp_path / "a", field(1, 150), format=format)
    found = result(path, records=[0], sensitive_values=[secret])
    assert ("protobuf" in found["records"][0], found["protobuf_coverage"]["status"]) == (False, "partial")
    found = result(path, records=[0], sensitive_values=[secret], protobuf={"framing": "raw"})
    assert found["records"][0]["protobuf"][0]["fields"][0]["value"] == "150"
    assert secret not in json.dumps(found["records"])


@pytest.mark.parametrize("format", ["mitmproxy", "saz"])
@pytest.mark.parametrize("secret", ["identity", "Content-Encoding"])
def test_an_excluded_coding_is_not_an_absent_one(tmp_path, format, secret):
    path = write_body(tmp_path / "a", field(1, 150), headers=[("Content-Encoding", "identity")], format=format)
    assert result(path, records=[0], sensitive_values=[secret])["records"][0]["protobuf"][0]["status"] == "unknown"


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(FORMATS), st.binary(max_size=5), st.integers(0, 40), st.booleans(), st.sampled_from([None, [0]]))
def test_a_declared_value_is_found_under_base64_and_compression(tmp_path, format, before, cut, compressed, records):
    message = field(1, before + b"planted-value")
    content = frame(gzip.compress(message), 1) if compressed else frame(message)
    path = write_body(
        tmp_path / "a", base64.b64encode(content[:cut]) + base64.b64encode(content[cut:]), TEXT, format=format
    )
    assert exclusions(path, records=records, sensitive_values=["planted-value"]) == ["explicit-sensitive-value"]


@pytest.mark.parametrize(
    "secret", ["24690135", "-12345068", "balance", "BLUE", "shop.v1", "shop.pb", "cut short", "sender's"]
)
def test_a_declared_value_is_in_no_decoded_fact(tmp_path, secret):
    path = write_body(tmp_path / "a", field(7, 24690135) + field(3, 3) + field(4, b"\x08") + field(14, 1))
    assert secret in json.dumps(soundstage.inspect(path, records=[0], protobuf=ITEM))
    evidence = soundstage.inspect(path, records=[0], protobuf=ITEM, sensitive_values=[secret])
    assert secret not in json.dumps([evidence, soundstage.view(evidence, "protobuf", collection="fields")])
    assert evidence["normalized_result"]["records"][0]["protobuf"][0]["fields"][-1]["schema_value"] == "true"


def test_a_schema_failure_keeps_the_cleaned_source(tmp_path):
    path = write_body(tmp_path / "a", WITH_COOKIE, WEB, format="saz")
    choices = {"schema": {"descriptor_set_path": SHOP, "message_type": "private.Name"}}
    with pytest.raises(SoundstageError) as caught:
        result(path, records=[0], protobuf=choices, sensitive_values=["private"])
    shown = json.dumps(caught.value.to_json())
    assert "private." not in shown
    assert base64.b64encode(WITH_COOKIE).decode() not in shown
    partial = soundstage.view(caught.value.details["partial_evidence"], "summary")["normalized_result"]
    assert partial["protobuf_coverage"] == {"status": "partial", "selected_records": 1, "inspected_records": 0}
