"""Settings and fixtures for every test. Plain helpers are in `support`."""

import os
import signal

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")

from support.cli import assert_no_crash  # noqa: E402  (must follow the line above, to be rewritten)
from support.har import label_calls, write_har  # noqa: E402

from soundstage._cli import main as cli_main  # noqa: E402

# Property tests draw the same examples on every run, and a busy machine cannot fail them.
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")

# A shell ignores Ctrl-C for its background jobs, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Nothing that a test starts reports home.
os.environ.update(DO_NOT_TRACK="1", HF_HUB_DISABLE_TELEMETRY="1", RAY_USAGE_STATS_ENABLED="0")


@pytest.fixture(autouse=True)
def no_crash_passes_for_an_error(request, monkeypatch):
    """For commands that run in this process, as `run_cli` sees to for the others."""
    if request.node.get_closest_marker("crashes"):
        return
    worded = cli_main._unexpected

    def checked(error):
        assert_no_crash(worded(error).message)
        return worded(error)

    monkeypatch.setattr(cli_main, "_unexpected", checked)


@pytest.fixture(autouse=True, scope="session")
def own_state_folder(tmp_path_factory):
    """Trust and live settings never reach the developer's own."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture
def labels_har(tmp_path):
    """A HAR file of `support.har.label_calls`, recorded from https://shop.example."""
    return write_har(tmp_path / "labels.har", label_calls())
