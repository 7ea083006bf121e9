"""The example server, against OpenEnv's own clients."""

import pytest
from support.cli import free_port, listening
from support.envs import environment
from support.frameworks import EXAMPLES, INSIDE, QUIET, run

pytestmark = pytest.mark.slow


def test_concurrent_sessions_are_scored_apart(source, tasks):
    python, port = environment("openenv", project=True), free_port()
    with listening([python, EXAMPLES / "openenv_server.py", source, str(port)], port, env=QUIET) as server:
        printed = run(python, EXAMPLES / "openenv_client.py", source, server.url)
        assert printed.splitlines() == [f"solution {[1.0] * len(tasks)}", f"nothing {[0.0] * len(tasks)}"]
        assert run(python, INSIDE / "openenv_sessions.py", source, server.url) == "checked\n"
        assert "Traceback" not in server.output()
