"""The credential scan, and scrubbing."""

import base64
import json

from support.bundles import tree
from support.har import call, label_calls, write_har
from support.served import LABELS, NEW

import soundstage
from soundstage._bundle.inputs import Inputs
from soundstage._evidence.envelope import seal

SECRET = "q7Zp2LmX9vKd4RtW8bNs"
FORM = "application/x-www-form-urlencoded"


def warning(capture, code="credential-named-members", **options):
    report = soundstage.build(capture, "out", dry_run=True, scrub=False, **options)
    assert SECRET not in json.dumps(report)
    return next((each for each in report["warnings"] if each["code"] == code), None)


def test_credentials_are_reported_by_place_and_never_stop_a_build(tmp_path):
    structured = call("POST", "/api/d", {}, sent="", sent_type=FORM)
    structured["request"]["postData"] = {"mimeType": FORM, "params": [{"name": "password", "value": SECRET}]}
    calls = [
        call("GET", f"/api/a?access_token={SECRET}&page=2", {"user": {"token": SECRET}}, headers={"X-Api-Key": SECRET}),
        call(
            "POST", "/api/b", {"token": "", "secret": None}, sent=f"password={SECRET}&password={SECRET}", sent_type=FORM
        ),
        call("POST", "/api/c", "plain words", sent={"client_secret": SECRET}, sent_type="", answer_type="text/plain"),
        structured,
    ]
    assert warning(write_har(tmp_path / "a.har", calls))["pointers"] == [
        "record 0 request query access_token",
        "record 0 request header x-api-key",
        "record 0 response /user/token",
        "record 1 request /password",
        "record 1 request /password",
        "record 2 request /client_secret",
        "record 3 request /password",
    ]


def test_the_scan_lists_short_values_objects_and_records_with_no_usable_url(tmp_path):
    unusable = call("GET", "/api/b", {"token": SECRET})
    unusable["request"]["url"] = "not a url?api_key=1"
    calls = [
        call("POST", "/api/a?session=7", {}, sent={"credentials": {"user": "a"}, "otp": 12, "token": "x"}),
        unusable,
    ]
    assert sorted(warning(write_har(tmp_path / "a.har", calls))["pointers"]) == [
        "record 0 request /credentials",
        "record 0 request /otp",
        "record 0 request /token",
        "record 0 request query session",
        "record 1 request query api_key",
        "record 1 response /token",
    ]


def test_all_are_counted_and_twenty_listed_with_the_file_of_a_later_recording(labels_har, tmp_path):
    later = write_har(tmp_path / "later.har", [call("GET", "/api/keys", [{"api_key": SECRET}] * 25)])
    found = warning(labels_har, also=[later])
    assert (found["count"], len(found["pointers"])) == (25, 20)
    assert found["pointers"][0] == "later.har record 0 response /0/api_key"


def test_large_text_is_reported_as_not_scanned_and_deep_or_binary_bodies_do_no_harm(tmp_path):
    calls = [
        *label_calls(),
        call("GET", "/report", "é" * (2 * 1024 * 1024 + 1), answer_type="text/html"),
        call("GET", "/image", b"\0\xff" * (2 * 1024 * 1024 + 1), answer_type="image/png"),
        call("GET", "/api/deep", "[" * 50_000 + "]" * 50_000),
    ]
    found = warning(write_har(tmp_path / "a.har", calls), "credential-scan-incomplete")
    assert (found["count"], found["pointers"]) == (1, ["record 12 response"])


def test_a_scenario_is_scanned_by_event_even_where_no_call_is_whole():
    def content(transaction, body):
        encoded = base64.b64encode(json.dumps(body).encode()).decode()
        captured = {"state": "captured", "encoding": "base64", "content": encoded, "media_type": "application/json"}
        return {"kind": "network-content", "transaction_id": transaction, "phase": "response", "body": captured}

    line = {"transaction_id": "1", "url": {"url": f"https://shop.example/api/me?api_key={SECRET}"}}
    events = [
        content("began before the browser was attached", {"token": SECRET}),
        line | {"kind": "request", "method": "GET"},
        line | {"kind": "response", "status": 200},
        content("1", {"id": 1}),
    ]
    evidence = seal(operation="capture_browser_scenario", normalized_result={"events": {"items": events}})
    assert warning(evidence)["pointers"] == ["event 0 response /token", "event 1 request query api_key"]


def test_transport_credentials_never_reach_a_bundle(tmp_path):
    sent, answered = {"Authorization": f"Bearer {SECRET}", "Cookie": f"s={SECRET}"}, {"Set-Cookie": f"s={SECRET}"}
    calls = [call("GET", "/api/me", {"id": 1}, headers=sent, answer_headers=answered)]
    soundstage.build(write_har(tmp_path / "a.har", calls), tmp_path / "out")
    assert not [path for path, content in tree(tmp_path / "out").items() if SECRET.encode() in content]


def test_scrub_leaves_no_credential_and_the_environment_still_works(cli, tmp_path):
    sign_in = call("POST", "/api/login", {"token": SECRET}, sent={"user": "a", "password": SECRET[::-1]})
    first = write_har(tmp_path / "a.har", [sign_in, *label_calls()])
    later = write_har(tmp_path / "b.har", [call("GET", "/api/me", {"note": f"sent {SECRET} along"})])
    assert cli("build", first, "out", "--also", later, "--json")["warnings"] == []
    files = tree(tmp_path / "out")
    assert not [path for path, content in files.items() for text in (SECRET, SECRET[::-1]) if text.encode() in content]
    assert str(tmp_path).encode() not in files["envs/shop-example/evidence.json"]
    assert soundstage.load("out").episode().request("POST", LABELS, json=NEW).status == 201


def test_an_operation_on_which_the_learner_failed_is_named(labels_har, monkeypatch):
    learn = Inputs.learn

    def failing(inputs, name):
        model = learn(inputs, name)
        model.operations[0].withheld = "learner-failed"
        return model

    monkeypatch.setattr(Inputs, "learn", failing)
    assert warning(labels_har, "learner-failed")["pointers"] == [soundstage.load(labels_har).tools[0].name]


def test_a_later_recording_of_another_origin_is_pointed_out(labels_har, tmp_path):
    later = write_har(tmp_path / "later.har", [call("GET", "https://shop.example:8443/api/colors", ["red"])])
    assert "--origin" in warning(labels_har, "recording-unused", also=[later])["message"]
