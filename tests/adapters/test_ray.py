"""The Ray pool on real clusters. Ray looks for outside addresses as it starts, so it gets a network with none."""

import tempfile

import pytest
from support.envs import environment
from support.frameworks import EXAMPLES, INSIDE, loopback_only, run

pytestmark = pytest.mark.slow


def run_offline(*words):
    if not loopback_only():
        pytest.skip("needs `unshare` and `ip`, and leave to make a network namespace")
    # Not tmp_path: Ray puts sockets here, and their paths may have only 107 bytes.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        env = {"RAY_TMPDIR": folder, "HOME": folder, "RAY_USAGE_STATS_ENABLED": "0"}
        return run(*loopback_only(), environment("ray", project=True), *words, env=env).splitlines()


def test_the_example_starts_a_local_cluster(source):
    assert run_offline(EXAMPLES / "ray_pool.py", source)[-2:] == ["solution 1.0", "nothing 0.0"]


def test_two_nodes_agree_with_one_process_through_lost_workers(source):
    assert "checked" in run_offline(INSIDE / "ray_cluster.py", source)
