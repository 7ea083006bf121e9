"""Our own OpenAPI document, against our own server."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support import corpus
from support.cli import PATIENCE_SECONDS, run_cli, serving
from support.envs import environment

# The defaults keep this quick. A longer run names another application, or more calls of each operation and mode.
NAME = os.environ.get("SOUNDSTAGE_FUZZ_APP", "json-server")
EXAMPLES = os.environ.get("SOUNDSTAGE_FUZZ_EXAMPLES", "5")


@pytest.mark.slow
def test_generated_calls_meet_no_server_error_but_a_refusal(tmp_path):
    bundle, document = tmp_path / "bundle", tmp_path / "openapi.json"
    run_cli("build", corpus.path(NAME), bundle)
    run_cli("openapi", bundle, "-o", document)
    with serving(bundle) as server:
        command = [
            environment("schemathesis"),
            Path(__file__).with_name("fuzz.py"),
            document,
            server.url,
            EXAMPLES,
        ]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=2 * PATIENCE_SECONDS)
        assert "Traceback" not in server.output()
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    print(result["sources"])
    assert result["faults"] == []
    assert result["sources"]["state"] > 0 and result["sources"]["refused"] > 0
