import json

import pytest
from support.cli import Ran

from soundstage._cli.main import main


@pytest.fixture
def cli(capfd):
    """The command, in this process."""

    def run(*words, status=0):
        code = main([str(word) for word in words])
        ran = Ran(code, *capfd.readouterr())
        assert code == status, ran
        return ran

    return run


@pytest.fixture
def saved(tmp_path):
    """Write a JSON document, and give its path."""

    def save(document, name="saved.json"):
        (tmp_path / name).write_text(json.dumps(document))
        return tmp_path / name

    return save
