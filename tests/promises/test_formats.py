"""Files that a released Soundstage wrote still open whole, and a newer one says to upgrade.

Never write format-1/ again: give a new format a folder of its own. Its bundle was built from `label_calls` with
`--tasks 4`, and keeps only what `load` reads: the package, and its entry in the index, were taken out. The state and
the snapshot are of an episode that created the label a11y and deleted bug. tests/evidence has Evidence's example.
"""

import json
import shutil
from pathlib import Path

import pytest
from support.cli import run_cli
from support.served import LABELS, NEW, RECORDED

import soundstage
from soundstage._rules.files import dump_model

STORED = Path(__file__).with_name("format-1")
HOME = "envs/shop-example"


@pytest.fixture(scope="module")
def stage():
    return soundstage.load(STORED)


def names(episode):
    return [label["name"] for label in episode.request("GET", LABELS).body]


def stored(name):
    return json.loads((STORED / name).read_bytes())


def test_the_bundle_and_its_model(stage):
    assert json.loads(dump_model(stage._model)) == stored(f"{HOME}/model.json")
    episode = stage.episode()
    assert episode.request("POST", LABELS, json=NEW).body == {"id": 3, **NEW}
    assert names(episode) == [*RECORDED, "a11y"]
    assert run_cli("check", STORED, "--json").json["reproduced"]["now"] == 12


@pytest.mark.parametrize(("kind", "load"), [("state", "load_state"), ("snapshot", "restore")])
def test_a_state_and_a_snapshot(stage, kind, load):
    episode, document = stage.episode(), stored(f"{kind}.json")
    getattr(episode, load)(document)
    assert getattr(episode, kind)() == document
    assert names(episode) == ["docs", "a11y"]
    assert episode.request("POST", LABELS, json=NEW | {"name": "next"}).body["id"] == 4
    with pytest.raises(soundstage.SoundstageError, match="Upgrade Soundstage"):
        getattr(episode, load)(document | {"version": 99})


def test_the_tasks(stage):
    path = STORED / HOME / "tasks.jsonl"
    tasks = stage.load_tasks(path)
    added = {"version": 2, "family": "", "verified": False}
    lines = path.read_text("utf-8").splitlines()
    assert [task.to_json() for task in tasks] == [json.loads(line) | added for line in lines]
    assert len(tasks) == 4
    for task in tasks:
        episode = task.episode()
        assert task.score(episode).reward == 0
        for step in task.solution:
            episode.call(step.tool, step.arguments)
        assert task.score(episode, answer=task.answer).reward == 1


@pytest.mark.parametrize("file", ["soundstage.json", "model.json", "tasks.jsonl"])
def test_a_newer_file_says_to_upgrade(tmp_path, file):
    home = shutil.copytree(STORED, tmp_path / "copy") / HOME
    spelled = (home / file).read_text("utf-8")
    (home / file).write_text(spelled.replace('"version": 1', '"version": 99').replace('"version":1', '"version":99'))
    with pytest.raises(soundstage.SoundstageError, match="Upgrade Soundstage"):
        soundstage.load(home).load_tasks(home / "tasks.jsonl")
