import hashlib
import json
from pathlib import Path

import pytest
import rfc8785

import soundstage
from soundstage._captures.exchanges import exchanges_of
from soundstage._captures.sources import open_evidence
from soundstage._evidence.envelope import authenticate, evidence_bytes, seal


@pytest.fixture
def evidence(labels_har):
    return soundstage.inspect(labels_har)


def refusal(evidence):
    with pytest.raises(soundstage.SoundstageError) as refused:
        exchanges_of(open_evidence(evidence))
    return refused.value


def test_the_id_is_the_digest_of_the_content_less_local_names(evidence):
    content = json.loads(evidence_bytes(evidence))
    del content["evidence_id"], content["subject"]["name"], content["subject"]["local_path"]
    assert evidence["evidence_id"] == "ev_" + hashlib.sha256(rfc8785.dumps(content)).hexdigest()
    assert evidence_bytes(evidence) == rfc8785.dumps(evidence) + b"\n"
    assert authenticate(evidence | {"caller_input_path": "elsewhere"})


def test_the_envelope_says_what_was_read_and_how(evidence, labels_har):
    digest, path = hashlib.sha256(labels_har.read_bytes()).hexdigest(), str(labels_har)
    assert evidence["subject"] == {
        "name": "labels.har",
        "digest": {"sha256": digest},
        "local_path": path,
        "format": "file",
        "architecture": None,
    }
    assert evidence["parameters"] == {
        "capture_path": path,
        "format": "har",
        "record_ordinals": list(range(12)),
        "sensitive_value_count": 0,
    }
    assert (evidence["confidence"], evidence["authority"]) == ("observed", "historical-reference")
    assert evidence["locations"] == [{"kind": "artifact-path", "path": path}]
    assert evidence["normalized_result"]["artifact"] == {
        "path": path,
        "sha256": digest,
        "bytes": labels_har.stat().st_size,
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_saved_evidence_opens_however_a_shell_redirected_it(evidence, tmp_path, encoding):
    saved = tmp_path / "saved"
    saved.write_text(json.dumps(evidence, indent=2), encoding=encoding, newline="\r\n")
    assert open_evidence(saved) == evidence


def test_edited_evidence_is_refused(evidence):
    evidence["normalized_result"]["records"][0]["reported"]["response"]["status"] = 500
    assert refusal(evidence).code == "evidence_integrity_mismatch"


@pytest.mark.parametrize("change", [{"extra": 1}, {"confidence": "sure"}, {"limitations": [1]}, {"parameters": None}])
def test_a_wrong_envelope_is_refused_though_its_id_fits(evidence, change):
    error = refusal(seal(evidence | change))
    assert error.code == "invalid_request"
    assert error.details["content_issues"]


@pytest.mark.parametrize("change", [{"ordinal": 1}, {"ordinal": 12}, {"binary_fields": None}])
def test_records_need_their_members_and_unique_ordinals_within_the_total(evidence, change):
    evidence["normalized_result"]["records"][0] |= change
    assert "not that of a whole capture" in refusal(seal(evidence)).message


def test_a_newer_format_says_to_upgrade(evidence):
    newer = evidence | {"provider": evidence["provider"] | {"version": "2"}, "member_of_the_future": 1}
    assert "Upgrade" in refusal(newer).remedy


def test_stored_evidence_of_format_1_opens_whole():
    (exchange,) = exchanges_of(open_evidence(Path(__file__).with_name("format-1.json")))
    assert (exchange.method, exchange.path, exchange.status) == ("GET", "/api/labels", 200)
    assert (exchange.response.body, exchange.caller) == (b'[{"id": 1}]', 1)
