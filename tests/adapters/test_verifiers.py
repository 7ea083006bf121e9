"""The taskset under `vf-eval` and `vf-validate`, and the plain agent loops, whose clients verifiers installs."""

import dataclasses
import json
import subprocess
import tomllib

import pytest
from support.envs import environment
from support.frameworks import EXAMPLES, INSIDE, run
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


def evaluate(python, settings, source, documents, model, folder, *options):
    """Each rollout's task and reward."""
    (folder / "tasks.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in documents))
    run(
        *(python.parent / "vf-eval", "@", EXAMPLES / "verifiers_eval.toml", "--no-push", "--no-rich"),
        *("--env.taskset.source", source, "--env.taskset.tasks", "tasks.jsonl"),
        *("--model", "solution", "--client.base-url", f"{model.url}/v1", *options),
        env=settings | {"PYTHONPATH": str(INSIDE)},
        cwd=folder,
    )
    (saved,) = folder.glob("outputs/*/traces.jsonl")
    traces = [trace for line in saved.read_text().splitlines() for trace in json.loads(line)["traces"]]
    assert not [error for trace in traces for error in trace.get("errors") or ()]
    return sorted((trace["task"]["data"]["id"], trace["rewards"]["solved"]["score"]) for trace in traces)


def test_vf_eval_rewards_the_solution_alone(python, settings, source, question, change, tmp_path):
    # Starting takes long, so one run has both policies: the model knows no steps for the third task.
    idle = dataclasses.replace(change, id="idle", prompt="Do as the last task said.")
    documents = [task.to_json() for task in (question, change, idle)]
    with scripted_model([question, change, dataclasses.replace(idle, solution=[])]) as model:
        rewards = evaluate(python, settings, source, documents, model, tmp_path, "--env.taskset.max-tools", 12)
    assert dict(rewards) == {question.id: 1.0, change.id: 1.0, "idle": 0.0}
    assert {len(asked["tools"]) for asked in model.seen} == {12}  # And so no shell.


def all_succeed(stage, steps):
    episode = stage.episode()
    return all(episode.call(step.tool, step.arguments).status < 400 for step in steps)


def test_no_write_is_lost_among_parallel_calls(python, settings, source, stage, model, tmp_path):
    steps = []
    for task in {task.targets[0]: task for task in stage.tasks(count=6, kinds=["change"])}.values():
        more = [*steps, task.solution[-1]]
        if all_succeed(stage, more) and all_succeed(stage, more[::-1]):  # One may rename what another names.
            steps = more
    assert len(steps) > 1
    solution = [dataclasses.asdict(step) for step in steps]
    document = {"id": "all", "prompt": "Make every change.", "solution": solution}
    options = ["--env.agent.harness.id", "hasty-harness", "--num-rollouts", 4]
    assert evaluate(python, settings, source, [document], model, tmp_path, *options) == [("all", 1.0)] * 4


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
