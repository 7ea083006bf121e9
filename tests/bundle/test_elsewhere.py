"""Soundstage and its bundles away from the checkout: installed afresh, by the Dockerfile's steps, and in AgentEnv."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.bundles import follow_dockerfile, tree
from support.cli import free_port, listening, run_cli, serving
from support.envs import environment, new_environment
from support.paths import ROOT
from support.served import RECORDED, client, create, names

import soundstage

pytestmark = pytest.mark.slow
HOME = "envs/shop-example"


def do_the_main_job(url):
    with client(url) as http:
        create(http)
        assert names(http) == [*RECORDED, "a11y"]
        http.post("/_soundstage/reset").raise_for_status()
        assert names(http) == RECORDED


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The project as it is now, committed or not, in a git repository of its own."""
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "environments/kinto", folder / "environments/kinto")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=tests", "-c", "user.email=tests@example.com", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
        subprocess.run([*git, *words], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def dist(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-d", folder], cwd=source, check=True)
    return folder


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_main_job_works_from_an_install(way, source, dist, labels_har, tmp_path):
    python = new_environment(
        tmp_path / "venv", next(dist.glob("*.whl")) if way == "wheel" else f"git+{source.as_uri()}"
    )
    subprocess.run([python.parent / "soundstage", "build", labels_har, "shop"], cwd=tmp_path, check=True)
    with serving("shop", python=python, cwd=tmp_path) as server:
        do_the_main_job(server.url)
    if way == "wheel":
        assert run_cli("demo", "--json", python=python, cwd=tmp_path).json["status"] == "done"


def test_an_sdist_can_be_the_bundles_package(dist, labels_har, tmp_path):
    sdist = next(dist.glob("*.tar.gz"))
    soundstage.build(labels_har, tmp_path / "out", package_tarball=sdist)
    assert tree(tmp_path / "out" / HOME / "package") == {sdist.name: sdist.read_bytes()}
    assert f"package/{sdist.name}" in (tmp_path / "out" / HOME / "Dockerfile").read_text()
    (tmp_path / "cut.tar.gz").write_bytes(sdist.read_bytes()[:-100])
    with pytest.raises(soundstage.SoundstageError, match="not a whole wheel or sdist"):
        soundstage.build(labels_har, tmp_path / "again", package_tarball=tmp_path / "cut.tar.gz")


def test_the_dockerfiles_steps_serve_in_a_clean_environment(bundle, tmp_path):
    python = new_environment(tmp_path / "venv", "pip")
    path = {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    start, settings = follow_dockerfile(bundle / HOME, tmp_path / "image", os.environ | path)
    shutil.rmtree(bundle)
    port = free_port()
    passed = {"MCP_HOST": "127.0.0.1", "MCP_PORT": str(port), "ENVIRONMENT_NAME": "as $deployed"}
    with listening(start, port, env=path | settings | passed, cwd=tmp_path / "image") as server:
        do_the_main_job(server.url)
        assert client(server.url).get("/.well-known/agent-env.json").json()["name"] == "as $deployed"
    assert server.process.returncode == 143  # The server itself got the signal, and not a shell around it.


@pytest.fixture(scope="module")
def agent_env():
    return environment("agentenv", editable=[Path(__file__).with_name("sandbox_plugin")])


def run_smoke_task(agent_env, bundle, home):
    start, settings = follow_dockerfile(bundle / HOME, home / "image", {}, run=False)
    settings["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    image = json.dumps({"command": start, "env": settings, "workdir": str(home / "image")})
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "PROCESS_SANDBOX": image, "DO_NOT_TRACK": "1"}
    words = [agent_env.parent / "agent-env", "run", bundle, "--task", "smoke", "--sandbox", "process"]
    done = subprocess.run(words, cwd=home, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_agent_env_runs_the_unmodified_bundle(agent_env, pristine_bundle, tmp_path):
    assert "smoke.json v1: passed (verify: 1)" in run_smoke_task(agent_env, pristine_bundle, tmp_path)


def test_the_smoke_task_fails_when_the_environment_is_not_as_built(agent_env, bundle, tmp_path):
    model = bundle / HOME / "model.json"
    model.write_text(model.read_text().replace('"get_labels"', '"renamed"'))
    assert "(verify: 0)" in run_smoke_task(agent_env, bundle, tmp_path)


SCHEMA_CHECK = """
import json, sys, types
from agent_env.task_step import VerifyMCPToolSchemaTaskStep as Step
found = Step.validate_tool_descriptions([types.SimpleNamespace(**tool) for tool in json.load(sys.stdin)])
print(json.dumps([found["total_tools"], found["tools_missing_description"], found["parameter_issues"]]))
"""


def test_agent_env_finds_every_tool_typed_and_described(agent_env):
    stage = soundstage.load(ROOT / "src/soundstage/_serve/example/recording.har.gz")
    tools = [
        {"name": each.name, "description": each.description, "inputSchema": each.input_schema} for each in stage.tools
    ]
    done = subprocess.run([agent_env, "-c", SCHEMA_CHECK], input=json.dumps(tools), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [len(tools), [], {}]
