"""The taskset under `vf-eval` and `vf-validate`, and the plain agent loops, whose clients verifiers installs."""

import dataclasses
import json
import subprocess
import tomllib

import pytest
from support.envs import environment
from support.frameworks import EXAMPLES, run
from support.scripted import scripted_model
from uv import find_uv_bin

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def python():
    return environment("verifiers", project=True)


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    uv_cache = subprocess.run([find_uv_bin(), "cache", "dir"], capture_output=True, text=True, check=True).stdout
    return {"HOME": str(tmp_path_factory.mktemp("home")), "UV_CACHE_DIR": uv_cache.strip(), "OPENAI_API_KEY": "none"}


def test_vf_eval_rewards_the_solution_alone(python, settings, source, stage, question, change, tmp_path):
    # Each rollout starts a process, so one run takes both policies: to the model, the third task has no steps.
    idle = {"prompt": "Do as the last task said.", "solution": change.to_json()["solution"], "id": "idle"}
    path = tmp_path / "tasks.jsonl"
    path.write_text("".join(f"{json.dumps(each)}\n" for each in (question.to_json(), change.to_json(), idle)))
    lazy = dataclasses.replace(change, prompt=idle["prompt"], solution=[])
    with scripted_model([question, change, lazy]) as model:
        run(
            *(python.parent / "vf-eval", "@", EXAMPLES / "verifiers_eval.toml", "--env.taskset.source", source),
            *("--env.taskset.tasks", path, "--env.taskset.max-tools", 12),
            *("--model", "solution", "--client.base-url", f"{model.url}/v1", "--no-push", "--no-rich"),
            env=settings,
            cwd=tmp_path,
        )
    (saved,) = tmp_path.glob("outputs/*/traces.jsonl")
    traces = [trace for line in saved.read_text().splitlines() for trace in json.loads(line)["traces"]]
    assert [trace.get("errors") or [] for trace in traces] == [[]] * 3
    rewards = {trace["task"]["data"]["id"]: trace["rewards"]["solved"]["score"] for trace in traces}
    assert rewards == {question.id: 1.0, change.id: 1.0, "idle": 0.0}
    assert {len(asked["tools"]) for asked in model.seen} == {12}  # And so no shell.


def test_vf_validate_accepts_a_bundles_tasks(python, settings, source, tasks, tmp_path):
    words = ["soundstage-taskset", "--taskset.source", source, "--runtime.type", "subprocess", "--no-rich"]
    run(python.parent / "vf-validate", *words, env=settings, cwd=tmp_path)
    (saved,) = tmp_path.rglob("results.jsonl")
    assert [json.loads(line)["valid"] for line in saved.read_text().splitlines()] == [True] * len(tasks)


def test_the_example_does_not_upload():
    assert tomllib.loads((EXAMPLES / "verifiers_eval.toml").read_text())["push"] is False


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize(("policy", "reward"), [("solution", 1.0), ("nothing", 0.0)])
def test_the_agent_loops(python, source, tasks, model, provider, policy, reward):
    env = {f"{provider.upper()}_BASE_URL": model.url, f"{provider.upper()}_API_KEY": "none"}
    printed = run(python, EXAMPLES / f"{provider}_agent.py", source, policy, env=env)
    assert printed.splitlines() == [f"{task.id} {reward}" for task in tasks]
