"""Published SDKs against their applications' stand-ins, in an environment of their own."""

import subprocess
from pathlib import Path

import pytest
from support.envs import environment


@pytest.mark.slow
def test_two_sdks_run_unchanged():
    suite = Path(__file__).with_name("sdk_suite.py")
    words = [environment("sdks", project=True), "-m", "pytest", "--noconftest", "-p", "no:cacheprovider", suite]
    done = subprocess.run(words, capture_output=True, text=True, timeout=900)
    assert "2 passed" in done.stdout, done.stdout + done.stderr
