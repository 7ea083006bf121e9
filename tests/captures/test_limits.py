import errno
import gzip
import json
import os
import resource
import sys

import pytest
from support.captures import flow, flow_file, session, zipped
from support.cli import run_cli
from support.har import call, har, label_calls

import soundstage
from soundstage._captures.sources import open_evidence

BIG = "a" * 600_000
BIG_HAR = json.dumps(har([call("GET", "/a", BIG)])).encode()
BIG_FLOW = flow_file(flow(body=BIG.encode()))
BIG_SAZ = zipped(session(body=BIG.encode()))


def refusal(path, **options):
    with pytest.raises(soundstage.SoundstageError) as refused:
        open_evidence(path, records=[0], **options)
    return refused.value


@pytest.mark.parametrize("content", [BIG_HAR, gzip.compress(BIG_HAR), BIG_SAZ], ids=["plain", "gzip", "zip"])
def test_a_file_past_its_limit_is_an_input_error_even_when_it_is_packed(capture, monkeypatch, content):
    monkeypatch.setenv("SOUNDSTAGE_MAX_FILE_BYTES", "500000")
    (issue,) = capture.refusal(content).details["issues"]
    assert (issue["path"], issue["reason"], issue["maximum"]) == (["capture_path"], "out_of_range", 500_000)


def test_a_body_file_counts_each_time_that_it_is_named(capture, monkeypatch):
    monkeypatch.setenv("SOUNDSTAGE_MAX_FILE_BYTES", "1000000")
    entries = [{"response": {"content": {"_file": "a"}}}] * 2
    assert "once unzipped" in capture.refusal(zipped({"har.har": json.dumps(har(entries)), "a": BIG})).message


@pytest.mark.parametrize("content", [BIG_HAR, BIG_FLOW, BIG_SAZ], ids=["har", "mitmproxy", "saz"])
@pytest.mark.parametrize("name", ["record_bytes", "retained_bytes"])
def test_a_limit_is_named_with_the_way_to_raise_it(capture, monkeypatch, content, name):
    setting = f"SOUNDSTAGE_MAX_{name.upper()}"
    monkeypatch.setenv(setting, "300000")
    error = capture.refusal(content)
    assert (error.code, error.details["limit"]) == ("resource_constraint", name)
    assert setting in error.remedy


def test_commas_in_text_are_not_counted_as_values(capture, monkeypatch):
    monkeypatch.setenv("SOUNDSTAGE_MAX_RECORD_BYTES", "4000000")
    assert capture.records(har([call("GET", "/a", '["\\",' * 200_000)]))
    assert capture.refusal(har([{"a": [0] * 400_000}])).code == "resource_constraint"


def test_a_summary_retains_no_records(capture, monkeypatch):
    monkeypatch.setenv("SOUNDSTAGE_MAX_RETAINED_BYTES", "300000")
    assert capture.inspect(BIG_FLOW, detail="summary")["normalized_result"]["total_records"] == 1


def test_a_bad_setting_is_named_and_not_ignored(capture, monkeypatch):
    monkeypatch.setenv("SOUNDSTAGE_MAX_RECORD_BYTES", "lots")
    assert capture.refusal(BIG_HAR).code == "configuration_invalid"


def packed(start, block, times):
    """A gzip stream may have many members, so a large one is quick to make."""
    return gzip.compress(start) + gzip.compress(block * (2**20 // len(block))) * times


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_AS")
@pytest.mark.parametrize(
    "make",
    [
        lambda: packed(b'{"log":{"entries":[{"a":"', b"a", 900),
        lambda: packed(b'{"log":{"entries":[{"a":[', b"[],", 900),
        lambda: packed(b'{"log":{"entries":[', b"{},", 900),
        lambda: b'{"log":{"entries":[{"%b":[%b1]}]}}' % (b"k" * 10**6, b"1.0," * 10**5),
        lambda: flow_file({"k" * 10**6: [b""] * 10**4}),
    ],
    ids=["long-string", "many-values", "many-records", "long-pointers", "long-flow-pointers"],
)
def test_what_expands_without_end_is_refused_within_bounded_memory_and_time(capture, make):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    limits = {"SOUNDSTAGE_MAX_RECORD_BYTES": str(2**25), "SOUNDSTAGE_MAX_RETAINED_BYTES": str(2**24)}
    error = run_cli("inspect", capture.write(make()), "--json", status=1, env=limits, preexec_fn=cap).json
    assert (error["code"], "limit" in error["details"]) == ("resource_constraint", True)


def test_the_timeout_and_cancellation_stop_a_reading(capture):
    path = capture.write(har(label_calls() * 200))
    late, cancelled = refusal(path, timeout_ms=1), refusal(path, cancelled=lambda: True)
    assert [(error.code, error.retryable) for error in (late, cancelled)] == [
        ("provider_timeout", True),
        ("cancelled", True),
    ]


class TestStableReads:
    def test_only_a_regular_file_will_do(self, labels_har, tmp_path):
        (tmp_path / "link").symlink_to(labels_har)
        os.mkfifo(tmp_path / "pipe")
        causes = {
            "link": "symbolic link",
            "pipe": "not a regular file",
            ".": "a folder",
            "absent": "no file",
            "a\0": "character",
        }
        for name, cause in causes.items():
            error = refusal(tmp_path / name)
            assert (error.code, cause in error.message) == ("invalid_request", True)

    @pytest.mark.parametrize("change", ["append", "truncate", "replace", "remove"])
    def test_a_file_that_changes_is_refused_as_such(self, labels_har, change):
        content = labels_har.read_bytes()

        def meddle(*_):
            if change in ("replace", "remove"):
                labels_har.unlink(missing_ok=True)
            if change != "remove":
                labels_har.write_bytes({"append": content + b" ", "truncate": content[:99], "replace": content}[change])

        error = refusal(labels_har, progress=meddle)
        assert (error.code, error.category, error.retryable) == ("artifact_changed", "integrity_mismatch", True)
        assert error.details["path"] == str(labels_har)

    def test_a_denied_read_gives_the_systems_code(self, labels_har, monkeypatch):
        # File modes do not bind root, and containers run tests as root.
        def deny(*_):
            raise PermissionError(errno.EACCES, "Permission denied")

        monkeypatch.setattr(os, "open", deny)
        error = refusal(labels_har)
        assert (error.code, error.category, error.details["system_code"]) == ("access_denied", "unavailable", "EACCES")
