import sys

import pytest
from serve.soak import BUCKETS, CLIENTS, KINTO, LABELS, soak
from support.cli import serving


@pytest.mark.skipif(sys.platform != "linux", reason="reads the server's memory from /proc")
@pytest.mark.slow
@pytest.mark.parametrize("work", [pytest.param(LABELS, id="draft"), pytest.param(BUCKETS, id="app")])
def test_200_clients_see_only_their_own_episodes_and_memory_stays_flat(labels_har, work):
    with serving(labels_har if work is LABELS else KINTO, "--trust-code", "--no-tasks") as server:
        calls, memory = soak(server, work, rounds=8)
        assert "Traceback" not in server.output()
    assert calls == 8 * CLIENTS * 12
    assert memory[-1] - memory[2] < 3000, memory
