"""Running a training framework, from its own virtual environment, so that it reports nothing to anyone."""

import functools
import os
import subprocess
from pathlib import Path

from uv import find_uv_bin

from support.paths import ROOT

EXAMPLES = ROOT / "examples"
# Scripts that run inside a framework's environment, and assert there.
INSIDE = ROOT / "tests" / "adapters" / "inside"
LOOPBACK_ONLY = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]

QUIET = {
    "GRADIO_ANALYTICS_ENABLED": "False",
    "HARBOR_TELEMETRY": "0",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "PRIME_RUNS_MODE": "disabled",
    # These packages take many seconds to compile, and each test starts them more than once.
    "PYTHONDONTWRITEBYTECODE": "",
    # verifiers installs its harness with uv, and would download uv if it found none.
    "PATH": f"{Path(find_uv_bin()).parent}{os.pathsep}{os.environ['PATH']}",
}


def run(*words, env=None, status=0, **options):
    """Run a command to its end, and give what it printed."""
    settings = os.environ | QUIET | (env or {})
    done = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, env=settings, timeout=900, **options
    )
    assert done.returncode == status, f"{done.stdout[-4000:]}\n{done.stderr[-6000:]}"
    return done.stdout


@functools.cache
def loopback_only():
    """The words that put a command in a network namespace with only loopback. None if this machine cannot."""
    try:
        return LOOPBACK_ONLY if subprocess.run([*LOOPBACK_ONLY, "true"], capture_output=True).returncode == 0 else None
    except OSError:
        return None
