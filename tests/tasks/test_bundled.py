"""`build --tasks`: the task file is served, and each verifier works where Soundstage is absent."""

import json
import subprocess
import sys

import httpx
from support.cli import serving
from support.har import call, label_calls, write_har
from support.here import run_here

import soundstage

# -I -S: without site-packages, and so without Soundstage.
VERIFY = """
import asyncio, json, runpy, sys, types
path, url, answer = sys.argv[1:]
run = types.SimpleNamespace(turns=[types.SimpleNamespace(reply=types.SimpleNamespace(text=answer))])
print(json.dumps(asyncio.run(runpy.run_path(path)["verify"](url + "/mcp", run=run))))
"""
AWKWARD = "a'b\"c\\ {x} ''' é"


def verified(bundle, task, url, answer):
    steps = json.loads((bundle / "tasks" / f"{task.id}.json").read_text())
    assert task.prompt in [step.get("prompt") for step in steps]
    path = bundle / "artifacts" / steps[-1]["file_artifact_id"] / "verify.py"
    words = [sys.executable, "-I", "-S", "-c", VERIFY, path, url, answer]
    done = subprocess.run(words, capture_output=True, env={"SOUNDSTAGE_CONTROL_TOKEN": "hush"}, check=True)
    return all(each["result"] is True for each in json.loads(done.stdout))


def test_each_verifier_agrees_with_the_server(tmp_path):
    calls = json.loads(json.dumps(label_calls()).replace("docs", json.dumps(json.dumps(AWKWARD)[1:-1])[1:-1]))
    bundle = tmp_path / "bundle"
    assert not soundstage.build(write_har(tmp_path / "labels.har", calls), bundle, tasks=4)["warnings"]
    tasks = soundstage.load(bundle).tasks(count=4)
    assert any(AWKWARD in task.prompt for task in tasks)
    headers = {"Authorization": "Bearer hush"}
    with serving(bundle, "--control-token", "hush") as server, httpx.Client(headers=headers) as http:
        for task in tasks:
            url = http.post(f"{server.url}/_soundstage/episodes", json={"task": task.id}).json()["url"]
            assert not verified(bundle, task, url, "")
            for step in task.solution:
                params = {"name": step.tool, "arguments": step.arguments}
                http.post(f"{url}/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
            assert verified(bundle, task, url, str(task.answer))
            assert http.post(f"{url}/_soundstage/score", json={"answer": task.answer}).json()["reward"] == 1


def test_a_build_warns_when_it_has_too_few(tmp_path):
    capture = write_har(tmp_path / "ping.har", [call("GET", "/api/ping", {"ok": True})])
    (warning,) = soundstage.build(capture, tmp_path / "bundle", tasks=3)["warnings"]
    assert (warning["code"], "0 of the 3" in warning["message"]) == ("too-few-tasks", True)


def test_a_bundles_tasks_may_be_generated_anew_but_not_filtered_in_place(labels, tmp_path):
    soundstage.build(labels, tmp_path / "shop", name="shop", tasks=2)
    own = tmp_path / "shop/envs/shop/tasks.jsonl"
    own.write_text(own.read_text("utf-8").replace('"verified": false', '"verified": true', 1), "utf-8")
    said = run_here("tasks", tmp_path / "shop", "-n", 3, "-o", own)
    assert "Wrote 3 tasks" in said and "verified: 1" in said
    ids = {json.loads(line)["id"] for line in own.read_text("utf-8").splitlines()}
    assert {path.stem for path in tmp_path.glob("shop/tasks/*")} == {"smoke", *ids}
    run_here("tasks", tmp_path / "shop", "-n", 1, "--kind", "delete", "-o", own)
    assert len(list(tmp_path.glob("shop/tasks/*"))) == len(list(tmp_path.glob("shop/artifacts/*"))) == 2
    assert "would be lost" in run_here("tasks", "list", tmp_path / "shop", "--split", "test", "-o", own, status=1)
