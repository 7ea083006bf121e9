"""The ready-made environments: they replay their recordings and meet their probes as environments/scores.json says."""

import json
import shutil

import pytest
from support.here import run_here
from support.paths import ROOT

import soundstage
from soundstage._bundle import verified

FOLDER = ROOT / "environments"
SCORES = json.loads((FOLDER / "scores.json").read_text("utf-8"))
EACH = [pytest.param(name, marks=() if name == "kinto" else pytest.mark.slow) for name in SCORES]


@pytest.fixture(params=EACH)
def bundle(request, tmp_path):
    """A copy, since `check` stores what it computes."""
    return shutil.copytree(FOLDER / request.param, tmp_path / request.param)


def test_every_environment_has_its_scores():
    assert {path.parent.name for path in FOLDER.glob("*/envs")} == set(SCORES)


def test_the_probe_agrees(bundle):
    probe = bundle / "probe"
    runs = {"probe": probe / "probe-a.har.gz", "again": probe / "probe-b.har.gz", "tasks": probe / "about.json"}
    result = soundstage.compare(soundstage.load(bundle, trust_code=True), **runs)
    assert result["agree"] >= SCORES[bundle.name]["probe"]["agree"]
    assert result["wrong"] <= SCORES[bundle.name]["probe"]["wrong"]


def test_the_recordings_replay_and_what_is_stored_is_current(bundle):
    scores, home = SCORES[bundle.name]["recorded"], bundle / "envs" / bundle.name
    result = json.loads(run_here("check", bundle, "--trust-code", "--json", status=int(not scores["sound"])))
    assert result["calls"] == scores["calls"]
    assert result["counts"]["agree"] >= scores["agree"]
    assert {each["kind"] for each in result["findings"]} <= {"unrecorded-value", "recorded-id"}
    assert (home / "start.json").read_bytes() == (FOLDER / home.relative_to(bundle.parent) / "start.json").read_bytes()
    assert "agrees with" in verified.sentence_of(bundle, soundstage.load(bundle, trust_code=True).model_id)


def test_the_tasks_are_verified_and_proved(bundle):
    tasks = soundstage.load(bundle, trust_code=True).load_tasks(bundle / "envs" / bundle.name / "tasks.jsonl")
    assert all(task.verified for task in tasks)
    assert f"Proved {len(tasks)} of {len(tasks)}" in run_here("tasks", "check", bundle, "--trust-code")


def test_refine_gives_an_environment_its_package_back(tmp_path):
    bundle = shutil.copytree(FOLDER / "kinto", tmp_path / "kinto")
    run_here("refine", bundle, "--trust-code")
    (wheel,) = bundle.glob("envs/kinto/package/*.whl")
    assert wheel.name in (bundle / "envs/kinto/Dockerfile").read_text()
