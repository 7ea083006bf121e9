"""A bundle's prompted tasks under a real `agent-env run`, with a scripted agent in place of the stock one."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support.bundles import follow_dockerfile
from support.envs import environment
from support.frameworks import INSIDE, loopback_only
from support.paths import ROOT

from soundstage._tasks.answers import spoken

pytestmark = pytest.mark.slow


def test_agent_env_rewards_the_solution_alone(source, tasks, question, change, model, tmp_path):
    python = environment("agentenv", editable=[ROOT / "tests/bundle/sandbox_plugin"])
    idle = next(task for task in tasks if task not in (question, change))
    script = {
        task.prompt: {
            "calls": [{"name": step.tool, "arguments": step.arguments} for step in task.solution],
            "reply": spoken(task.answer) or "Done.",
        }
        for task in (question, change)
    }
    (tmp_path / "script.json").write_text(json.dumps(script))
    serve, settings = follow_dockerfile(next(source.glob("envs/*")), tmp_path / "image", {}, run=False)
    settings["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # The sandbox has one image for both, and AgentEnv gives only an agent this variable.
    agent = shlex.join([sys.executable, str(INSIDE / "scripted_agent.py")])
    either = ["sh", "-c", f'if [ -n "$A2A_PORT" ]; then exec {agent}; else exec {shlex.join(serve)}; fi']
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "DO_NOT_TRACK": "1",
        # AgentEnv wants a model for its stock agent. Ours never calls it.
        "LITELLM_BASE_URL": model.url,
        "LITELLM_API_KEY": "none",
        "PROCESS_SANDBOX": json.dumps({"command": either, "env": settings, "workdir": str(tmp_path / "image")}),
        "SCRIPT": str(tmp_path / "script.json"),
    }
    chosen = [word for task in (question, change, idle) for word in ("--task", task.id)]
    words = [*(loopback_only() or ()), python.parent / "agent-env", "run", source, *chosen, "--sandbox", "process"]
    done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=900)
    # A score of 0 exits with 0 too.
    scores = dict(re.findall(r"([\w-]+)\.json v1: [\w ]+ \(verify: (\d)\)", done.stdout))
    assert scores == {question.id: "1", change.id: "1", idle.id: "0"}, done.stdout + done.stderr
