import sys

import pytest
from serve.soak import CLIENTS, soak
from support.cli import serving


@pytest.mark.skipif(sys.platform != "linux", reason="reads the server's memory from /proc")
@pytest.mark.slow
def test_200_clients_see_only_their_own_episodes_and_memory_stays_flat(labels_har):
    with serving(labels_har) as server:
        calls, memory = soak(server, rounds=8)
        assert "Traceback" not in server.output()
    assert calls == 8 * CLIENTS * 12
    assert memory[-1] - memory[2] < 3000, memory
