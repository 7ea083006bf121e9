"""Tasks on a "real" application, which is the help desk with other ids and some rules that its stand-in lacks."""

import json

from support.apps import desk_bundle
from support.families import APP, HEAD, WORK

import soundstage
from soundstage._api.verifying_tasks import summary_lines, verify_tasks

EACH = """
@family
def close_each(store, random):
    for ticket in store.find("ticket"):
        yield Ask(f"Close ticket {ticket['id']}.", lambda tools: tools.close_ticket(id=ticket["id"]))

@family
def name(store, random):
    yield Ask("What is queue 2 called?", lambda tools: tools.list_queues()["results"][1]["name"])
"""
REAL = APP.replace(
    '    return changed(call, store, status="closed")',
    """    if call.path["id"] == "1":
        return 409, {"detail": "It has open children."}
    return changed(call, store, status="pending" if call.path["id"] == "3" else "closed")""",
).replace("    for ticket in recorded", '    store.set_next("ticket", 70)\n    for ticket in recorded')


class Instance:
    can_reset = can_write = True

    def __init__(self, stage):
        self.episode, self.runs = stage.episode(), 0
        self.send = self.episode.send

    def begin(self, kind, *, fresh):
        self.episode.reset()
        self.runs += 1


def test_true_tasks_are_marked_and_the_others_set_aside_with_their_reason(tmp_path):
    bundle = desk_bundle(tmp_path / "ours", APP, tasks__py=HEAD + WORK + EACH)
    stage = soundstage.load(bundle, trust_code=True)
    live = Instance(soundstage.load(desk_bundle(tmp_path / "real", REAL), trust_code=True))
    tasks = stage.tasks(count=7, kinds=["follow_up", "close", "ask", "close_each", "name"])
    file = bundle / "envs/desk/tasks.jsonl"
    file.write_text("\n".join(json.dumps(task.to_json()) for task in tasks))
    report = verify_tasks(stage, bundle, live)
    reasons = {each["prompt"]: each["reason"] for each in report["set_aside"]}
    assert sorted(reasons) == ["Close ticket 1.", "Close ticket 3."]
    assert "open children" in reasons["Close ticket 1."] and "real pending, ours closed" in reasons["Close ticket 3."]
    assert [task.verified for task in stage.load_tasks(file)] == [True] * 5
    assert (bundle / "envs/desk/tasks-set-aside.jsonl").read_text().count("\n") == 2
    assert summary_lines(report)[0] == "Verified 5 of 7 tasks. In this run: 5 held, 2 set aside, 0 not tried."
    assert live.runs <= 4
