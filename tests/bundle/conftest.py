import json
import shutil

import pytest
from support.har import label_calls, write_har

import soundstage
from soundstage._cli.main import main


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """The command, run in this process and in `tmp_path`. Gives what it printed; under --json, the document."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0, raw=False):
        ended = main([str(word) for word in words])
        said = capfd.readouterr()
        assert ended == status, said
        return json.loads(said.out) if "--json" in words and not raw else said.out + said.err

    return run


@pytest.fixture(scope="session")
def pristine_bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    soundstage.build(write_har(folder / "labels.har", label_calls()), folder / "bundle")
    (folder / "labels.har").unlink()  # A bundle needs nothing outside itself.
    return folder / "bundle"


@pytest.fixture
def bundle(pristine_bundle, tmp_path):
    return shutil.copytree(pristine_bundle, tmp_path / "a copy")
