"""No command loses a file, and a file that may hold a secret is its owner's alone."""

import json
import os
import sys

import pytest
from support.har import call, label_calls, write_har

import soundstage
from soundstage._cli.main import main
from soundstage._evidence.envelope import evidence_bytes, seal
from soundstage._wording import command_line
from soundstage.adapters import harbor

WRITERS = {
    "inspect": ["inspect", "a.har"],
    "openapi": ["openapi", "a.har"],
    "report": ["report", "a.har"],
    "tasks": ["tasks", "a.har", "-n", "1"],
    "scrub": ["scrub", "a.har"],
}


@pytest.fixture(autouse=True)
def capture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_har(tmp_path / "a.har", label_calls())


@pytest.mark.parametrize("command", [*WRITERS, "record"])
def test_a_recording_or_a_file_of_another_kind_is_kept(tmp_path, capture, capsys, command):
    scenario = evidence_bytes(seal(operation="capture_browser_scenario", normalized_result={"events": {}}))
    for content in (capture.read_bytes(), scenario, b"<!doctype html>My notes on Soundstage", b"openapi: 3.1.0"):
        (tmp_path / "old").write_bytes(content)
        assert main([*WRITERS.get(command, ["record", "http://127.0.0.1:9", "--proxy"]), "-o", "old"]) == 1
        assert "--force" in capsys.readouterr().err
        assert (tmp_path / "old").read_bytes() == content


@pytest.mark.parametrize("command", WRITERS)
def test_force_replaces_it_and_a_command_may_replace_its_own_kind(tmp_path, command):
    (tmp_path / "old").write_text("My notes")
    assert main([*WRITERS[command], "-o", "old", "--force"]) == 0
    assert (tmp_path / "old").read_text("utf-8") != "My notes"
    # A scrubbed copy is a recording too.
    assert main([*WRITERS[command], "-o", "old"]) == (command == "scrub")


def test_a_bundles_evidence_is_a_recording(tmp_path):
    soundstage.build("a.har", "out")
    with pytest.raises(soundstage.SoundstageError, match="would be lost"):
        soundstage.inspect("a.har", evidence_output=next(tmp_path.glob("out/envs/*/evidence.json")))


def test_recovering_keeps_a_recording_that_was_made_since(tmp_path, capture):
    entry = {"startedDateTime": "2026-01-01T00:00:00Z", **call("GET", "/x", {})}
    (tmp_path / "a.har.journal").write_text(json.dumps(entry) + "\n")
    before = capture.read_bytes()
    assert (main(["record", "--recover", "-o", "a.har"]), capture.read_bytes()) == (1, before)
    assert main(["record", "--recover", "-o", "a.har", "--force"]) == 0
    assert json.loads(capture.read_text())["log"]["entries"] == [entry]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes.")
def test_only_what_is_scrubbed_is_readable_by_others(tmp_path):
    before = os.umask(0o022)
    try:
        soundstage.build("a.har", "safe")
        soundstage.build("a.har", "raw/bundle", scrub=False)
        soundstage.inspect("a.har", evidence_output="raw/evidence.json")
        assert main(["tasks", "raw/bundle", "-n", "1", "-o", "raw/tasks.jsonl"]) == 0
        harbor.export(soundstage.load("a.har", scrub=False).tasks(1), "raw/harbor")
    finally:
        os.umask(before)
    for folder, mode in (("safe", 0o644), ("raw", 0o600)):
        assert {each.stat().st_mode & 0o777 for each in (tmp_path / folder).rglob("*") if each.is_file()} == {mode}
    assert (tmp_path / "raw/bundle/envs").stat().st_mode & 0o777 == 0o700


def test_dummies_stay_when_a_recording_is_added_or_the_capture_is_moved(tmp_path):
    calls = [call("GET", "/api/me", {"token": "FAKE0q7Zr2Lm9Xv4Tq8Kd5w"}), *label_calls()]
    (tmp_path / "elsewhere").mkdir()
    later = write_har(tmp_path / "later.har", [call("GET", "/api/me", {"token": "FAKE1q7Zr2Lm9Xv4Tq8Kd5w"})])
    soundstage.build(write_har(tmp_path / "b.har", calls), "one")
    soundstage.build(write_har(tmp_path / "elsewhere/b.har", calls), "two", also=[later])
    one, two, added = (
        path.read_text() for path in sorted(tmp_path.glob("*/envs/*/evidence*.json"), key=lambda p: (len(p.name), p))
    )
    assert one == two and "FAKE" not in one + added


def test_the_next_command_is_quoted_for_the_systems_shell(monkeypatch):
    words = ["soundstage", "serve", r"C:\Users\ada\shop", r"C:\My Apps\R&D"]
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_line(words) == r'soundstage serve C:\Users\ada\shop "C:\My Apps\R&D"'
