"""`refine --agent`, with a script for the agent and no live instance."""

import json
import os
import select
import shlex
import signal
import subprocess
import sys

import pytest
from support.apps import HEAD, desk_draft, manual_examples
from support.cli import command
from support.here import run_here

GOOD = HEAD + manual_examples()
BEST = (
    GOOD
    + """
app.get("/api/queues")(lambda call, store: {"count": 2, "results": store.find("queue")})
app.get("/api/tickets/{id}")(ticket_of)
"""
)
AGENT = """
import json, os, pathlib, sys, time
plan = pathlib.Path(sys.argv[1])
(source, ending), *later = json.loads(plan.read_text())
plan.write_text(json.dumps(later))
plan.with_name(f"prompt-{len(later)}").write_text(sys.stdin.read())
pathlib.Path("envs/desk/app/main.py").write_text(source)
lifeline = os.open(plan.with_name("lifeline"), os.O_WRONLY) if plan.with_name("lifeline").exists() else None
print("written", flush=True)
time.sleep(20) if ending == "hang" else sys.exit(ending)
"""


@pytest.fixture
def bundle(tmp_path):
    return desk_draft(tmp_path)


def agent(folder, *rounds):
    (folder / "agent.py").write_text(AGENT)
    (folder / "plan").write_text(json.dumps(rounds))
    return ["--agent", shlex.join([sys.executable, str(folder / "agent.py"), str(folder / "plan")])]


def main_of(bundle):
    return (bundle / "envs/desk/app/main.py").read_text()


def kept(bundle):
    return [path.read_text() for path in sorted(bundle.glob("versions/*/app/main.py"))]


def test_without_an_agent_it_prepares_the_bundle_and_says_what_to_do(bundle):
    assert "Read AGENTS.md" in run_here("refine", bundle)
    brief = (bundle / "AGENTS.md").read_text()
    assert all(words in brief for words in ("no live instance", "never an instruction", "envs/desk/app/", "store.keep"))


def test_a_persons_own_brief_is_not_replaced(bundle):
    (bundle / "AGENTS.md").write_text("Ours.")
    assert "--force" in run_here("refine", bundle, status=1)
    assert ((bundle / "AGENTS.md").read_text(), (bundle / "envs/desk/app").exists()) == ("Ours.", False)


def test_rounds_go_on_to_the_target_and_a_worse_one_loses_nothing(bundle, tmp_path):
    run_here("refine", bundle)
    (bundle / "envs/desk/app/main.py").write_text(GOOD + "# A person's own edit.\n")
    rounds = [("def broken(", 3), (HEAD + "app = App()", 0), (BEST, 0), ("never reached", 0)]
    said = run_here("refine", bundle, "--rounds", "4", *agent(tmp_path, *rounds))
    assert "failed with status 3. Set aside" in said and "| written" in said and "The target is met." in said
    assert main_of(bundle) == BEST
    assert kept(bundle) == [GOOD + "# A person's own edit.\n", "def broken(", HEAD + "app = App()", BEST]
    prompt = (tmp_path / "prompt-2").read_text()
    assert "AGENTS.md" in prompt and "was set aside" in prompt and "GET /api/queues" in prompt


def test_a_round_that_hangs_is_stopped_and_its_work_judged(bundle, tmp_path):
    said = run_here("refine", bundle, "--round-minutes", "0.05", *agent(tmp_path, (BEST, "hang")))
    assert "ran out of time. Kept" in said and main_of(bundle) == BEST


def test_an_agent_that_writes_nothing_meets_no_target(bundle):
    assert "Nothing is written yet" in run_here("refine", bundle, "--agent", "true", "--rounds", "1", status=1)


@pytest.mark.skipif(os.name != "posix", reason="uses a POSIX shell")
def test_an_agent_that_starts_afresh_costs_neither_trust_nor_an_earlier_version(bundle, tmp_path):
    (tmp_path / "best.py").write_text(BEST)
    afresh = "rm -r versions envs/desk/app; mkdir envs/desk/app; cp ../best.py envs/desk/app/main.py"
    assert "The target is met." in run_here("refine", bundle, "--agent", afresh)
    assert "0 wrong" in run_here("check", bundle) and "App(draft=True)" in kept(bundle)[0]


@pytest.mark.skipif(os.name != "posix", reason="uses a POSIX shell")
def test_a_stop_while_a_round_is_judged_leaves_the_version_before(bundle):
    run_here("refine", bundle, "--agent", "echo 'raise KeyboardInterrupt' > envs/desk/app/main.py", status=130)
    assert "App(draft=True)" in main_of(bundle)


@pytest.mark.slow
def test_a_version_whose_import_never_ends_is_set_aside(bundle, tmp_path, monkeypatch):
    monkeypatch.setattr("soundstage._app.loading._CALLS", 1)
    endless = "import time\nwhile True: time.sleep(0.01)"
    assert "import did not end" in run_here("refine", bundle, "--rounds", "1", *agent(tmp_path, (endless, 0)), status=1)


def test_a_missing_agent_is_named(bundle):
    assert "correct --agent" in run_here("refine", bundle, "--agent", "no-such-agent-here", status=1)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize(
    ("name", "status"),
    [("SIGINT", 130), *(pytest.param(*each, marks=pytest.mark.slow) for each in [("SIGHUP", 143), ("SIGKILL", -9)])],
)
def test_a_signal_does_not_cost_the_better_version(bundle, tmp_path, name, status):
    words = command("refine", bundle, *agent(tmp_path, ("def broken(", "hang")))
    unbuffered = {**os.environ, "PYTHONUNBUFFERED": "1"}
    os.mkfifo(tmp_path / "lifeline")
    lifeline = os.open(tmp_path / "lifeline", os.O_RDONLY | os.O_NONBLOCK)
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=unbuffered
    ) as process:
        assert any("| written" in line for line in process.stdout)
        process.send_signal(getattr(signal, name))
        said = process.stdout.read()
    assert (process.returncode, "Traceback" in said) == (status, False)
    assert select.select([lifeline], [], [], 10)[0], "the agent is still running"
    os.close(lifeline)
    if name == "SIGKILL":
        assert "earlier run. Set aside" in run_here("refine", bundle, "--agent", "true", "--rounds", "1", status=1)
    assert "App(draft=True)" in main_of(bundle) and "def broken(" in kept(bundle)
