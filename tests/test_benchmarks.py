"""The benchmarks still run. Their figures are not judged here."""

import json
import os
import subprocess
import sys

import pytest
from support.cli import PATIENCE_SECONDS
from support.paths import ROOT

import soundstage

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read /proc")


def run(*words):
    settings = os.environ | {"PYTHONPATH": str(ROOT / "tests"), "PYTHONUTF8": "1"}
    options = {"cwd": ROOT, "env": settings, "capture_output": True, "encoding": "utf-8", "timeout": PATIENCE_SECONDS}
    done = subprocess.run([sys.executable, *map(str, words)], **options)
    assert done.stderr == ""
    return done.stdout


def test_the_capture_is_strict_har_of_about_3_kb_an_entry(tmp_path):
    path = tmp_path / "tracker.har"
    run("-c", "import sys, benchmarks.tracker as t; t.write_capture(sys.argv[1], 500)", path)
    assert soundstage.inspect(path, strict=True)["normalized_result"]["total_records"] == 500
    assert 2500 < path.stat().st_size / 500 < 3500
    statuses = {entry["response"]["status"] for entry in json.loads(path.read_bytes())["log"]["entries"]}
    assert statuses == {200, 201, 204, 404}


@pytest.mark.slow
def test_a_small_run_gives_a_verdict_for_each_row():
    table = run("-m", "benchmarks", "check", "calls", "episodes", "memory", "tasks", "--scale=0.02", "--rounds=1")
    assert sum("| yes |" in line or "| **no** |" in line for line in table.splitlines()) == 12
