"""The author's desk, with a real server for the live instance."""

import json
import shlex
import sys

import httpx
import pytest
from support.cli import serving
from support.here import run_here
from support.ticket_app import PASSWORDS, ticket_app

TICKETS = "/api/projects/{project}/tickets"
APP = f'''
from soundstage import App, Fail

app = App()
app.table("ticket")
app.table("page", key="target", hidden=True)

@app.start
def start(recorded, store):
    for call in recorded.reads("{TICKETS}/{{id}}"):
        store.put("ticket", {{"id": call.json["id"], "project": call.path["project"], "shown": call.json}})

@app.post("{TICKETS}")
def create_ticket(call, store):
    made = store.create("ticket", project=call.path["project"])
    shown = {{"id": made["id"], **call.json}}
    store.update(made, shown=shown | {{"text": "In full"}})
    return 201, shown

@app.get("{TICKETS}/{{id}}")
def read_ticket(call, store):
    ticket = store.get("ticket", call.path["id"])
    if ticket is None or ticket["project"] != call.path["project"]:
        raise Fail(404, {{"message": "not found"}})
    return ticket["shown"]
'''


@pytest.fixture
def live(tmp_path, monkeypatch):
    """In a bundle whose `refine` has named the instance."""
    with ticket_app(tmp_path) as app:
        capture = app.record(tmp_path / "app.har")
        run_here("build", capture, tmp_path / "app", "--name", "app")
        monkeypatch.chdir(tmp_path / "app")
        app.said = run_here("refine", ".", "--live", app.url, "--credentials", capture, "--reset", app.reset_command)
        app.tickets_path = TICKETS.format(project=next(iter(app.projects)))
        (tmp_path / "app/envs/app/app/main.py").write_text(APP)
        yield app


def test_refine_surveys_once_and_keeps_credentials_out_of_the_bundle(live, tmp_path):
    assert "It begins as the recording did." in live.said
    live.seen.clear()
    assert "Surveying" not in run_here("refine", ".") and len(live.seen) == 1
    assert "--budget N" in run_here("refine", ".", "--budget", "1", "--agent", "no-such-agent", status=1)
    assert "and reset" in (tmp_path / "app/AGENTS.md").read_text()
    assert f"ticket: {len(live.tickets)} rows" in run_here("digest")
    files = [path.read_bytes() for path in (tmp_path / "app").rglob("*") if path.is_file()]
    assert not any(PASSWORDS["ann"].encode() in content for content in files)


def test_send_shows_only_differences_and_check_replays_its_calls(live):
    path = live.tickets_path
    said = run_here("send", f'POST {path} {{"title": "New"}}', f"GET {path}/{{{{1.id}}}}", "GET /api/me --as nobody")
    assert said.splitlines()[:2] == ["3. GET /api/me", '  real 401 {"message":"sign in"}']
    assert "2 of 3 calls agree" in said
    assert "1 of 1 call agree" in run_here("send", f"GET {path}/{max(live.tickets)}")
    assert "GET /api/me" in run_here("check", "--only", "experiment")


def test_refine_can_forget_the_instance(live, tmp_path):
    live.seen.clear()
    run_here("refine", tmp_path / "app", "--no-live")
    assert not live.seen
    assert "none is known" in run_here("verify", tmp_path / "app", status=1)


def test_a_slip_in_a_script_sends_nothing(live):
    live.seen.clear()
    assert "is not a call" in run_here("send", "GET /api/me", "please", status=1)
    for late in ('POST /api/me {"a": 1} --as nobody', "POST /api/me a=1 -H 'If-Match: 1'"):
        assert "option after its body" in run_here("send", late, status=1)
    assert "not a call of this application" in run_here("send", "DELETE https://other.example/api/users/2", status=1)
    assert "%20" in run_here("send", "GET /api/me?q=two words", status=1)
    assert live.seen == []


def test_a_tool_offers_no_argument_that_an_author_made_up(live):
    run_here("send", f'POST {live.tickets_path} {{"title": "New", "text": "Known", "bogus": 1}}')
    offered = run_here("digest", "--tools", "create_ticket")
    assert "text?" in offered and "bogus" not in offered


def test_an_answer_with_no_body_agrees(live):
    assert "1 of 1 call agree" in run_here("send", f"HEAD {live.tickets_path}/1")


def test_a_run_is_shown_as_its_caller_sent_it_and_without_repeats(live):
    run = json.loads(run_here("send", *[f"GET {live.tickets_path}"] * 2, "GET /api/me --as nobody", "--json"))
    lines = run_here("digest", "--run", json.loads(run_here("digest", "--json"))["calls"][-1]["run"]).splitlines()
    assert len(run["steps"]) == 3
    assert [each.endswith("--as nobody") for each in lines[1::2]] == [False, False, True]
    assert '"=#0' in lines[4]


def test_a_sweep_tells_what_bad_input_does(live):
    steps = json.loads(run_here("sweep", "create_ticket", "--json"))["steps"]
    assert len(steps) > 5 and any('"title": null' in step["sent"] or '"title":null' in step["sent"] for step in steps)


def test_logged_refusals_go_to_the_author_first(live, tmp_path):
    with serving(".", "--log-refusals", tmp_path / "refusals.jsonl") as server:
        assert httpx.get(f"{server.url}/api/users/2", auth=("ann", "any")).status_code == 501
    assert "Ran 1 of 1 logged rollout" in run_here("refine", ".", "--rollouts", tmp_path / "refusals.jsonl")
    assert json.loads(run_here("check", "--json"))["causes"][0]["first"]["target"] == "/api/users/2"


def test_operations_that_nobody_recorded_are_listed(live, tmp_path):
    paths = {"/api/me": {"get": {}}, "/api/badges": {"post": {"summary": "Award one", "example": "FAKE-in-the-file"}}}
    (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.1.0", "paths": paths}))
    run_here("refine", ".", "--describe", tmp_path / "api.json")
    assert "POST /api/badges  Award one" in run_here("digest")
    assert "FAKE" not in (tmp_path / "app/reference/described.json").read_text()


def test_an_author_in_a_round_cannot_lift_the_limits(live, monkeypatch):
    monkeypatch.setenv("SOUNDSTAGE_IN_ROUND", "1")
    said = run_here("send", "DELETE /api/users/1", "--allow-account-changes")
    assert "the user's to set" in said and "was not sent" in said


def test_a_recording_that_has_moved_is_named_and_not_needed_offline(live, tmp_path):
    (tmp_path / "app.har").unlink()
    assert "--credentials" in run_here("send", "GET /api/me", status=1)
    assert "Ticket 1" in run_here("send", f"GET {live.tickets_path}/1", "--offline")


def test_each_round_ends_with_verify_and_its_output_is_scrubbed(live, tmp_path):
    script = f"import os; print({PASSWORDS['ann']!r}, 'in round', os.environ['SOUNDSTAGE_IN_ROUND'])"
    agent = shlex.join([sys.executable, "-c", script])
    said = run_here("refine", ".", "--agent", agent, "--rounds", "1", "--rate", "5000", status=1)
    assert "short of the target" in said
    for shown in (said, (tmp_path / "app/versions/agent.log").read_text()):
        assert "in round 1" in shown and PASSWORDS["ann"] not in shown
    assert json.loads((tmp_path / "app/envs/app/verified.json").read_text())["agree"] < 98


def test_without_a_reset_the_state_that_the_survey_finds_is_the_start(tmp_path):
    with ticket_app(tmp_path) as app:
        capture, bundle = app.record(tmp_path / "app.har"), tmp_path / "app"
        run_here("build", capture, bundle, "--name", "app")
        app.tickets[1]["title"] = "Changed since"
        said = run_here("refine", bundle, "--live", app.url, "--credentials", capture, "--disposable")
    assert "is not in the state that the recording began in" in said
    (bundle / "envs/app/app/main.py").write_text(APP)
    assert json.loads(run_here("check", bundle, "--json"))["counts"]["wrong"] == 0
    assert "Changed since" in run_here("send", "GET /api/projects/web/tickets/1", "--offline", "--bundle", bundle)
