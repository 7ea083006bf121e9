"""`soundstage check` on an app: the replay, and the audit of its code and its starting state."""

import json

import httpx
import pytest
from support.apps import HEAD, desk_bundle, manual_examples
from support.cli import serving
from support.har import call, write_har
from support.here import run_here

import soundstage

REST = """
@app.get("/api/queues")
def list_queues(call, store):
    return {"count": len(store.find("queue")), "results": store.find("queue")}

@app.get("/api/tickets/{id}")
def read_ticket(call, store):
    return ticket_of(call, store)
"""
WHOLE = manual_examples() + REST


def checked(bundle, status=0):
    return json.loads(run_here("check", bundle, "--trust-code", "--json", status=status))


def test_a_true_app_reproduces_every_call_and_its_start_is_stored(tmp_path):
    bundle = desk_bundle(tmp_path, WHOLE)
    before = soundstage.load(bundle, trust_code=True).model_id
    result = checked(bundle)
    assert (result["calls"], result["counts"]["agree"], result["findings"]) == (8, 8, [])
    stored = json.loads((bundle / "envs/desk/start.json").read_text())["start"]["entities"]
    assert stored["ticket"]["3"]["$unknown"] == ["body"]
    assert soundstage.load(bundle, trust_code=True).model_id == before


def test_a_stored_start_is_not_served_after_an_edit(tmp_path):
    bundle = desk_bundle(tmp_path, WHOLE)
    checked(bundle)
    main = bundle / "envs/desk/app/main.py"
    main.write_text(main.read_text().replace('store.put("queue", queue)', "pass"))
    assert soundstage.load(bundle, trust_code=True).episode().call("list_queues").body["count"] == 0


def test_failures_are_grouped_by_cause_and_one_can_be_shown_whole(tmp_path):
    bundle = desk_bundle(
        tmp_path, WHOLE.replace("return ticket_of(call, store)", "return ticket_of(call, store) | {'x': 1}")
    )
    said = run_here("check", bundle, "--trust-code", status=1)
    assert "read_ticket: 3 calls wrong" in said and "/body/x: not expected, got 1" in said
    assert "before: #5 POST /api/tickets" in run_here(
        "check", bundle, "--trust-code", "--show", "recording-1#6", status=1
    )


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("from datetime import datetime as moment\ndef now(): return moment.now()", "clock"),
        ("import time\nBORN = time.time()", "clock"),
        ("from uuid import uuid4\ndef new(): return uuid4()", "randomness"),
        ("import random\ndef pick(): return random.choice('ab')", "randomness"),
        ("SEEN = []\napp.before(lambda call, store: SEEN.append(1))", "module-state"),
        (
            "import itertools\nIDS = itertools.count()\napp.before(lambda call, store: next(IDS) and None)",
            "module-state",
        ),
        ("def once(call, store, seen=[]): seen.append(1)\napp.before(lambda c, s: once(c, s))", "module-state"),
        ("import time\ndef today(): return time.strftime('%F')", "clock"),
        ("from random import *\ndef roll(): return randint(1, 6)", "randomness"),
        ("LAST = {}\ndef never_recorded(call, store): LAST['path'] = call.path", "module-state"),
        ("import random\nDICE = random.Random(1)\ndef roll(call, store): return DICE.random()", "module-state"),
        ("def make(seen): app.before(lambda c, s: seen.append(1))\nmake([])", "module-state"),
        ("def count():\n    global N\n    N = 1", "module-state"),
    ],
)
def test_what_would_break_isolation_or_repeatability_fails_the_check(tmp_path, code, kind):
    assert {each["kind"] for each in checked(desk_bundle(tmp_path, WHOLE + code), status=1)["findings"]} == {kind}


def test_invented_values_and_recorded_ids_are_listed(tmp_path):
    more = """
@app.start
def invent(recorded, store):
    store.put("queue", {"id": 1, "name": "Billing", "owner": "Nobody at all"})

def favourite(store):
    return store.get("ticket", 2)
"""
    findings = checked(desk_bundle(tmp_path, WHOLE + more), status=1)["findings"]
    assert [each["kind"] for each in findings] == ["recorded-id", "unrecorded-value"]
    assert findings[1]["place"] == "queue.owner"
    assert findings[1]["message"].startswith("No recording holds 'Nobody at all'.")


def test_a_tool_can_take_a_condition_that_nobody_recorded(tmp_path):
    source = (
        WHOLE
        + """
@app.put("/api/echo", parameters={"If-Match": "The ETag that was read."})
def echo(call, store):
    return {"seen": call.headers["if-match"]}
"""
    )
    episode = soundstage.load(desk_bundle(tmp_path, source), trust_code=True).episode()
    assert episode.call("echo", {"if-match": '"7"'}).body == {"seen": '"7"'}


def test_a_given_schema_must_fit_the_recorded_calls(tmp_path):
    route = '@app.post("/api/tickets"'
    source = WHOLE.replace(route + ")", route + ', parameters={"queue": {"type": "string"}, "title": "Short."})')
    (finding,) = checked(desk_bundle(tmp_path, source), status=1)["findings"]
    assert finding["message"] == "call 5 of recording-1 succeeded, and does not fit the schema of queue."


def test_the_id_covers_handlers_but_not_tasks(tmp_path):
    ids = []
    for name, source, tasks in (("a", WHOLE, ""), ("b", WHOLE, "x = 1"), ("c", WHOLE.replace("201", "200"), "")):
        ids.append(soundstage.load(desk_bundle(tmp_path / name, source, tasks__py=tasks), trust_code=True).model_id)
    assert ids[0] == ids[1] != ids[2]


def test_a_tool_may_hide_an_argument_and_take_any_other(tmp_path):
    source = WHOLE.replace('ignore=["format"]', 'parameters={"limit": None, "*": "Any field is a filter."}')
    stage = soundstage.load(desk_bundle(tmp_path, source), trust_code=True)
    (schema,) = [each.input_schema for each in stage.tools if each.name == "list_tickets"]
    assert list(schema["properties"]) == ["queue"]
    assert schema["additionalProperties"] == {"description": "Any field is a filter."}


def test_another_order_is_named_and_may_be_declared_arbitrary(tmp_path):
    source = WHOLE.replace('sort_by("-id")', 'sort_by("id")')
    said = run_here("check", desk_bundle(tmp_path / "a", source), "--trust-code", status=1)
    assert "results has the same items, in another order" in said
    declared = source.replace("app = App()", 'app = App(unordered=["results"])')
    assert checked(desk_bundle(tmp_path / "b", declared))["status"] == "sound"


def test_a_tool_asks_for_the_media_type_that_was_recorded(tmp_path):
    own = "application/vnd.desk.paged+json"
    capture = write_har(tmp_path / "a.har", [call("GET", "/api/queues", [], headers={"Accept": own})])
    soundstage.build(capture, tmp_path / "a", name="a")
    (tmp_path / "a/envs/a/app").mkdir()
    source = HEAD + 'app = App()\n@app.get("/api/queues")\ndef queues(call, store): return [call.headers["accept"]]'
    (tmp_path / "a/envs/a/app/main.py").write_text(source)
    assert soundstage.load(tmp_path / "a", trust_code=True).episode().call("queues").body == [own]


def test_the_smoke_task_follows_the_app_and_serve_tells_of_outdated_tasks(tmp_path):
    bundle = desk_bundle(tmp_path, WHOLE)
    checked(bundle)
    assert '"tool": "list_tickets"' in (bundle / "artifacts/check_desk/verify.py").read_text()
    run_here("tasks", bundle, "--trust-code", "-n", 1, "-o", bundle / "envs/desk/tasks.jsonl")
    (bundle / "envs/desk/app/more.py").write_text("MORE = 1")
    with serving(bundle, "--trust-code") as server:
        httpx.get(f"{server.url}/api/queues", trust_env=False)
        assert "tasks are for an earlier version" in server.output()


def test_a_handler_over_a_draft_invents_no_missing_row(tmp_path):
    capture = write_har(tmp_path / "a.har", [call("GET", f"/api/notes/{n}", {"id": n, "text": "x"}) for n in (1, 2)])
    soundstage.build(capture, tmp_path / "a", name="a")
    (tmp_path / "a/envs/a/app").mkdir()
    source = (
        'app = App(draft=True)\napp.get("/has/{id}")(lambda call, store: [bool(store.get("note", call.path["id"]))])'
    )
    (tmp_path / "a/envs/a/app/main.py").write_text(HEAD + source)
    episode = soundstage.load(tmp_path / "a", trust_code=True).episode()
    assert [episode.request("GET", f"/has/{key}").status for key in (1, 7)] == [200, 501]
