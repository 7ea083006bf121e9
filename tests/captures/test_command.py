"""The `inspect` command, and what every command shares: errors, exit statuses, signals and terminals."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import sys

import pytest
from support.captures import flow, flow_file
from support.cli import command, run_cli
from support.har import call, har, label_calls

import soundstage
from soundstage._cli import inspect as inspect_command
from soundstage._cli import output
from soundstage._evidence.envelope import evidence_bytes

HOSTILE = har([call("GET", "/a\x1b[2J\x9b\u202e\n\ud800", status=0), call("GET", "/" + "検" * 300, "é")])


@pytest.mark.parametrize(
    "words",
    [
        ["inspect", "FILE", "--json"],
        ["inspect", "FILE", "--format", "json", "HAR"],
        ["--json", "inspect-web-network-capture", "FILE", "har"],
    ],
)
def test_json_is_the_evidence_that_python_gets(cli, labels_har, words):
    ran = cli(*(labels_har if word == "FILE" else word for word in words))
    assert (ran.status, ran.stderr) == (0, "")
    assert ran.stdout.encode() == evidence_bytes(soundstage.inspect(labels_har))


def test_records_that_waited_on_disk_come_out_the_same(cli, capture):
    path = capture.write(har(label_calls() * 100))
    assert cli("inspect", path, "--json").stdout.encode() == evidence_bytes(soundstage.inspect(path))


def test_a_summary_is_the_summary_view_of_the_evidence_that_it_saves(cli, capture, tmp_path):
    entries = [call("GET", "/a", b"\xff", headers={"Cookie": "a"}), call("GET", "/a[]"), call("GET", "/b")]
    path, saved = capture.write(har(entries)), tmp_path / "saved.json"
    ran = cli(
        "inspect", path, "--record", 1, "--record", 0, "--detail", "summary", "--evidence_output", saved, "--json"
    )
    evidence = soundstage.inspect(path, records=[1, 0])
    assert saved.read_bytes() == evidence_bytes(evidence)
    assert ran.json == soundstage.view(evidence, "summary")
    assert soundstage.inspect(path, detail="summary") == soundstage.view(path, "summary")


def test_the_capture_is_never_written_over(cli, labels_har):
    before = labels_har.read_bytes()
    assert "over the capture" in cli("inspect", labels_har, "-o", labels_har).stderr
    assert labels_har.read_bytes() == before


def test_people_get_a_table_a_summary_and_notes(cli, capture):
    entries = [call("GET", "/api/labels", [1], headers={"Cookie": "a"}), call("DELETE", "/a[]", status=204)]
    lines = cli("inspect", capture.write(har(entries))).stdout.splitlines()
    assert lines[:3] == [
        "#  METHOD  STATUS  URL                              TYPE              SIZE   TIME",
        "0  GET     200     https://shop.example/api/labels  application/json   3 B  10 ms",
        "1  DELETE  204     https://shop.example/a[]         -                  0 B  10 ms",
    ]
    assert lines[4].startswith("2 records in a HAR file")
    assert lines[5] == "Removed 1 transport credential."
    assert lines[-1] == "  #1: Departs from HAR 1.2: /request/url is not an RFC 3986 URI."


def on_terminal(*words):
    ours, theirs = pty.openpty()
    with subprocess.Popen(command(*words), stdout=theirs, stderr=subprocess.DEVNULL), open(ours, "rb", 0) as screen:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO.
            while chunk := screen.read(4096):
                shown += chunk
    return shown.decode().replace("\r\n", "\n")


def test_control_characters_never_reach_a_terminal(capture):
    path = capture.write(HOSTILE)
    table, document = on_terminal("inspect", path), on_terminal("inspect", path, "--json")
    assert "/a\\x1b[2J\\x9b\\u202e\\n\\ud800" in table
    assert max(map(len, table.splitlines()[:3])) <= 120
    assert not set("\x1b\x9b\u202e") & set(table + document)
    assert json.loads(document) == soundstage.inspect(path)


def test_the_locale_changes_nothing(capture):
    path, ascii_only = capture.write(HOSTILE), {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert run_cli("inspect", path, "--json", env=ascii_only).json == soundstage.inspect(path)
    assert "\\u691c" in run_cli("inspect", path, env=ascii_only).stdout


def test_long_work_shows_progress_on_a_terminal_and_erases_it(cli, labels_har, monkeypatch):
    monkeypatch.setattr(output, "_QUIET_SECONDS", 0)
    assert cli("inspect", labels_har).stderr == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown = cli("inspect", labels_har, "--json").stderr
    assert shown.startswith("\rReading: ")
    assert shown.endswith("\r\x1b[K")


@pytest.mark.parametrize(
    "words", [["inspect"], ["nonsense"], ["inspect", "absent.har"], ["inspect", "a", "pcap"], ["inspect", "a", "--wat"]]
)
def test_any_failure_is_status_1_and_under_json_the_one_document(cli, words):
    ran = cli(*words, "--json")
    assert (ran.status, ran.stderr) == (1, "")
    assert (ran.json["error"], ran.json["category"], ran.json["retryable"]) == (
        "invalid_request",
        "invalid_input",
        False,
    )
    plain = cli(*words)
    assert (plain.status, plain.stdout) == (1, "")
    assert plain.stderr == f"soundstage: {ran.json['message']} {ran.json['remediation']['action']}\n"


def test_help_and_version(cli):
    assert cli("--version").stdout == f"soundstage {soundstage.__version__}\n"
    assert "inspect" in cli().stdout
    assert "--sensitive-value" in cli("inspect", "--help").stdout


def test_help_imports_no_library():
    imported = run_cli("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "soundstage._cli.main" in imported
    assert not any(name in imported for name in ("msgspec", "rich", "uvicorn", "soundstage._captures"))


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_the_command_with_its_status(cli, monkeypatch, stop, status):
    monkeypatch.setattr(inspect_command, "run", lambda _: signal.raise_signal(stop))
    # A shell's background job starts with SIGINT ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        ran = cli("inspect", "a.har", "--json")
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (ran.status, ran.json["code"]) == (status, "cancelled")


@pytest.mark.crashes
def test_a_bug_is_reported_without_a_traceback_or_captured_text(cli, monkeypatch):
    monkeypatch.setattr(inspect_command, "run", lambda _: {}["captured text"])
    ran = cli("inspect", "a.har", "--json")
    assert (ran.status, ran.json["code"]) == (1, "execution_failure")
    assert "captured text" not in ran.stdout + ran.stderr


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_closed_pipe_ends_quietly(capture, form):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        command("inspect", capture.write(har(label_calls())), *form), stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_people_are_told_of_decoded_protobuf(cli, capture):
    state = flow(body=b"\x08\x01\x10\x02", answer_headers=[(b"Content-Type", b"application/x-protobuf")])
    assert "Decoded 2 protobuf fields" in cli("inspect", capture.write(flow_file(state)), "--record", 0).stdout


def test_a_pipe_is_not_called_a_link(cli, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "stdin").symlink_to(tmp_path / "pipe")
    assert "Save the capture to a file" in cli("inspect", tmp_path / "stdin").stderr
