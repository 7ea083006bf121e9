"""The example evaluation, run by `inspect eval` against the scripted model."""

import json

import pytest
from support.envs import environment
from support.frameworks import EXAMPLES, INSIDE, run

pytestmark = pytest.mark.slow


def test_parallel_samples_are_scored_apart(source, question, change, model, tmp_path):
    python = environment("inspect-ai", project=True)
    env = {"SCRIPTED_BASE_URL": f"{model.url}/v1", "SCRIPTED_API_KEY": "none", "XDG_DATA_HOME": str(tmp_path)}
    run(
        *(python.parent / "inspect", "eval", "inspect_eval.py", "-T", f"source={source}"),
        *("--model", "openai-api/scripted/solution,openai-api/scripted/nothing", "--epochs", 3, "--max-samples", 6),
        *("--sample-id", f"{question.id},{change.id}"),
        *("--log-dir", tmp_path / "logs", "--log-format", "json", "--display", "none", "--max-retries", 0),
        env=env,
        cwd=EXAMPLES,
    )
    rewards = {}
    for path in (tmp_path / "logs").glob("*.json"):
        log = json.loads(path.read_text())
        assert log["status"] == "success", log.get("error")
        rewards[log["eval"]["model"]] = [each["scores"]["soundstage_reward"]["value"] for each in log["samples"]]
    assert rewards == {"openai-api/scripted/solution": [1.0] * 6, "openai-api/scripted/nothing": [0.0] * 6}
    assert run(python, INSIDE / "inspect_agent.py", source, env=env, cwd=tmp_path) == "checked\n"
