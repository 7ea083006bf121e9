"""The Harbor export: its files, its server, and a real `harbor run` with processes in place of containers."""

import dataclasses
import json
import sys
import tomllib

import httpx
import pytest
from support.bundles import tree
from support.cli import free_port, listening
from support.envs import environment
from support.frameworks import EXAMPLES, INSIDE, loopback_only, run

import soundstage
from soundstage import SoundstageError
from soundstage.adapters import harbor


@pytest.mark.slow
def test_harbor_rewards_its_oracle_and_not_an_idle_agent(source, question, change, tmp_path):
    python = environment("harbor", python=(3, 12))
    assert len(run(sys.executable, EXAMPLES / "harbor_export.py", source, tmp_path / "dataset").splitlines()) == 8
    job = {
        "agents": [{"name": "oracle"}, {"name": "nop"}],
        "datasets": [{"path": "dataset", "task_names": [harbor._name(task) for task in (question, change)]}],
        "environment": {"import_path": "process_environment:ProcessEnvironment"},
    }
    (tmp_path / "job.json").write_text(json.dumps(job))
    env = {"HOME": str(tmp_path), "PYTHONPATH": str(INSIDE), "SIDECAR_PYTHON": sys.executable}
    run(
        *loopback_only() or (),
        python.parent / "harbor",
        "run",
        "--config",
        "job.json",
        "--quiet",
        env=env,
        cwd=tmp_path,
    )
    trials = [json.loads(path.read_text()) for path in tmp_path.glob("jobs/*/*/result.json")]
    assert [trial["exception_info"] for trial in trials] == [None] * 4
    rewards = sorted((trial["agent_info"]["name"], trial["verifier_result"]["rewards"]["reward"]) for trial in trials)
    assert rewards == [("nop", 0.0), ("nop", 0.0), ("oracle", 1.0), ("oracle", 1.0)]


def test_an_agent_that_asks_for_its_score_cannot_try_again(question, tmp_path):
    (folder,), port = harbor.export([question], tmp_path / "dataset"), free_port()
    words = [sys.executable, "-m", "soundstage.adapters._sidecar"]
    with listening(words, port, env={"MCP_PORT": str(port)}, cwd=folder / "environment/app") as server:
        assert httpx.post(f"{server.url}/_soundstage/reset").status_code == 404
        assert httpx.post(f"{server.url}/score").json()["reward"] == 0
        submit = json.loads((folder / "solution/calls.json").read_text())[-1]
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": submit}
        assert httpx.post(f"{server.url}/mcp", json=call).json()["result"]["isError"]
        assert httpx.post(f"{server.url}/score").json()["reward"] == 0


def test_any_id_stays_text_and_inside_the_dataset(change, tmp_path):
    ids = ["../../out", 'a"\n[task]\x7f{x}', "A", "a", "日本語🙂"]
    folders = harbor.export([dataclasses.replace(change, id=each) for each in ids], tmp_path / "dataset")
    assert sorted(folders) == sorted((tmp_path / "dataset").iterdir())
    assert [tomllib.loads((each / "task.toml").read_text("utf-8"))["metadata"]["id"] for each in folders] == ids


def test_bad_input_writes_nothing(source, stage, change, tmp_path):
    overridden = soundstage.load(source, overrides={stage.tools[0].name: lambda call, store: {}})
    for tasks, words in (
        ([], "no tasks"),
        ([change, change], "Two tasks"),
        (stage, "list of tasks"),
        ([dataclasses.replace(change, _world=overridden._world)], "overrides"),
    ):
        with pytest.raises(SoundstageError, match=words):
            harbor.export(tasks, tmp_path / "dataset")
    assert not list(tmp_path.iterdir())
    (tmp_path / "mine").write_text("kept")
    with pytest.raises(SoundstageError, match="not empty"):
        harbor.export([change], tmp_path)
    assert tree(tmp_path) == {"mine": b"kept"}
