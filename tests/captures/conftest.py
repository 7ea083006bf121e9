import pytest
from support.captures import Capture
from support.cli import Ran

from soundstage._cli.main import main


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return Capture(tmp_path_factory.mktemp("capture") / "capture")


@pytest.fixture
def cli(capsys):
    """The command, in this process."""

    def run(*words):
        status = main([str(word) for word in words])
        return Ran(status, *capsys.readouterr())

    return run
