"""A refined app goes wherever a draft does: Harbor, Ray, its Dockerfile, AgentEnv's routes and MCP."""

import asyncio
import json
import os
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

import httpx
import pytest
from support.bundles import follow_dockerfile
from support.cli import free_port, listening
from support.envs import environment
from support.frameworks import loopback_only, run
from support.here import run_here
from support.paths import ROOT
from support.served import call_tool, client

import soundstage
from soundstage.adapters import harbor

KINTO = ROOT / "environments/kinto"
TASKS = "envs/kinto/tasks.jsonl"
ON_RAY = """
import sys, soundstage
from soundstage.adapters.ray import Pool

stage = soundstage.load(sys.argv[1], trust_code=True)
task = next(each for each in stage.load_tasks(sys.argv[2]) if each.answer is None)
with Pool(stage, workers=1) as pool:
    solved, idle = pool.start([task, task])
    for step in task.solution:
        pool.step([(solved, step.tool, step.arguments)])
    print([score.reward for score in pool.score({solved: None, idle: None})])
"""


@pytest.fixture(scope="module")
def task():
    return next(each for each in soundstage.load(KINTO, trust_code=True).load_tasks(KINTO / TASKS) if not each.answer)


def test_harbors_server_runs_the_app(task, tmp_path):
    (folder,), port = harbor.export([task], tmp_path / "dataset"), free_port()
    words = [sys.executable, "-m", "soundstage.adapters._sidecar"]
    with listening(words, port, env={"MCP_PORT": str(port)}, cwd=folder / "environment/app") as server:
        for each in json.loads((folder / "solution/calls.json").read_text()):
            httpx.post(f"{server.url}/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": each})
        assert httpx.post(f"{server.url}/score").json()["reward"] == 1


def test_its_container_passes_agentenvs_verifiers(task, tmp_path):
    bundle = shutil.copytree(KINTO, tmp_path / "kinto")
    run_here("refine", bundle, "--trust-code")
    shutil.copy(bundle / TASKS, tmp_path / "kept.jsonl")
    run_here("tasks", "list", bundle, tmp_path / "kept.jsonl", "-o", bundle / TASKS)
    start, settings = follow_dockerfile(bundle / "envs/kinto", tmp_path / "image", {}, run=False)
    port = free_port()
    settings |= {"MCP_HOST": "127.0.0.1", "MCP_PORT": str(port), "XDG_STATE_HOME": str(tmp_path / "nobody")}
    settings["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def passes(name):
        checks = asyncio.run(runpy.run_path(bundle / f"artifacts/{name}/verify.py")["verify"](f"{server.url}/mcp"))
        return all(each["result"] for each in checks)

    with listening(start, port, env=settings, cwd=tmp_path / "image") as server, client(server.url) as http:
        assert passes("check_kinto") and not passes(f"verify_{task.id}")
        for step in task.solution:
            call_tool(http, step.tool, **step.arguments)
        assert passes(f"verify_{task.id}")


@pytest.mark.slow
def test_ray_sends_the_app_to_its_workers():
    if not loopback_only():
        pytest.skip("needs `unshare` and `ip`, and leave to make a network namespace")
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        words = [*loopback_only(), environment("ray", project=True), "-c", ON_RAY, KINTO, KINTO / TASKS]
        assert run(*words, env={"RAY_TMPDIR": folder, "HOME": folder}).splitlines()[-1] == "[1.0, 0.0]"
