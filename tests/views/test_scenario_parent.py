"""The views of a browser scenario's Evidence, which names no file and has events in place of records."""

import base64
import json

import pytest

import soundstage
from soundstage._evidence.envelope import seal


def transaction(key, path, answer):
    body = {"state": "captured", "encoding": "base64", "media_type": "application/json"}
    body["content"] = base64.b64encode(json.dumps(answer).encode()).decode()
    events = [
        {"kind": "request", "method": "GET", "url": {"url": f"https://shop.example{path}"}},
        {"kind": "response", "status": 200},
        {"kind": "network-content", "phase": "response", "body": body},
    ]
    return [event | {"transaction_id": key} for event in events]


def scenario(events, response_body=True):
    return seal(
        operation="capture_browser_scenario",
        parameters={"secret_ids": ["password"], "capture": {"network": {"response_body": response_body}}},
        normalized_result={"steps": [], "events": {"items": events}},
    )


EVENTS = [
    *transaction("t9", "/api/me", {"token": "[REDACTED:password]"}),
    *transaction("t2", "/api/reset/[REDACTED:password]", {}),
    *transaction("t1", "/api/notes", []),
]


def test_each_transaction_is_a_record_and_redactions_are_counted():
    manifest = soundstage.view(scenario(EVENTS), "environment-manifest")["normalized_result"]
    assert (manifest["parent_operation"], manifest["artifact"]["path"]) == ("capture_browser_scenario", "")
    assert [(each["ordinal"], each["path"]) for each in manifest["records"]] == [(0, "/api/me"), (2, "/api/notes")]
    counted = [line for line in manifest["limitations"] if line.endswith(": 1.")]
    assert ["no usable request line" in counted[0], "redaction markers" in counted[1]] == [True, True]


def test_a_scenario_that_kept_too_little_is_refused():
    bare = [event for event in EVENTS if event["kind"] != "network-content"]
    for parent, kind in [(scenario(bare), "environment-manifest"), (scenario(EVENTS, False), "environment-state")]:
        with pytest.raises(soundstage.SoundstageError, match="response_body") as refusal:
            soundstage.view(parent, kind)
        assert refusal.value.code == "unsupported_target"
