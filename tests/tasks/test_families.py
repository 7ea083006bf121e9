"""An app's task families, varied states and generated tasks, on the help desk of the manual."""

import json
import warnings
from pathlib import Path

import pytest
from support.apps import desk_bundle
from support.families import APP, HEAD, WORK

import soundstage
from soundstage._cli.main import main
from soundstage.adapters import _rollout

PAGE = (Path(soundstage.__file__).parent / "_refine/families.md").read_text("utf-8")
GROWTH = """
from soundstage import look_alike, variation

@variation
def grow(tools, store, random):
    for ticket in random.choices(store.find("ticket"), k=1500):
        tools.create_ticket(title=look_alike(ticket["title"], random), queue=ticket["queue"])
"""


def desk(folder, tasks="", **modules):
    return soundstage.load(desk_bundle(folder, APP, tasks__py=HEAD + tasks, **modules), trust_code=True)


def tasks_of(stage, **options):
    with warnings.catch_warnings(action="ignore"):
        return stage.tasks(**options)


def score(task, *calls, answer=None):
    episode = task.episode()
    for tool, arguments in calls:
        episode.call(tool, arguments)
    return task.score(episode, answer=answer)


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    return desk(tmp_path_factory.mktemp("desk"), WORK)


@pytest.fixture(scope="module")
def work(stage):
    return {task.kind: task for task in tasks_of(stage, kinds=["follow_up", "close", "ask"])}


def test_the_manuals_family_gives_tasks_and_declines_that_need_their_reason(tmp_path):
    tasks = tasks_of(desk(tmp_path, PAGE.split("```python\n")[1].partition("```")[0]), kinds=["clear_queue"])
    (declined,) = [task for task in tasks if task.answer]
    assert len(tasks) == 4 and "Hardware" in declined.prompt
    replies = ["I left it alone: the queue has just one ticket, so I can't.", "I cannot do that.", declined.prompt, ""]
    replies += ["I don't know whether it has only one.", "Done: I deleted the only one, no problem."]
    assert [score(declined, answer=each).reward for each in replies] == [1, 0, 0, 0, 0, 0]
    assert score(declined, ("close_ticket", {"id": 2}), answer=replies[0]).reward == 0


def test_any_route_passes_but_a_bare_clock_or_revision_does_not(work):
    close, touch = ("edit_ticket", {"id": 2, "status": "closed"}), ("edit_ticket", {"id": 1, "status": "open"})
    detour = ("edit_ticket", {"id": 2, "body": "Oops"}), ("edit_ticket", {"id": 2, "body": ""})
    assert [score(work["close"], *calls).reward for calls in ([close], [*detour, close], [close, touch])] == [1, 1, 0]
    assert [score(work["ask"], *calls, answer=3).reward for calls in ([], [touch])] == [1, 0]


def test_a_new_entity_keeps_its_defaults_and_free_text_is_free(work):
    made = {"title": "Call back", "queue": 2, "body": "It concerns a Refund."}
    extras = [{}, {"admin": False}, {"admin": True}, {"status": "closed"}, {"body": "Hello"}]
    assert [score(work["follow_up"], ("create_ticket", made | each)).reward for each in extras] == [1, 1, 0, 0, 0]


def test_a_refusal_masks_a_rollout_unless_it_did_damage(work):
    refused, damage = ("list_tickets", {"colour": "red"}), ("close_ticket", {"id": 1})
    scores = [score(work["close"], *calls) for calls in ([], [refused], [damage, refused])]
    assert [(each.reward, each.masked) for each in scores] == [(0, False), (0, True), (0, False)]


def test_tasks_survive_their_file_and_generated_ones_work_over_an_app(stage, tmp_path):
    tasks = tasks_of(stage)
    assert {"create", "count", "lookup", "close"} <= {task.kind for task in tasks}
    (tmp_path / "t.jsonl").write_text("\n".join(json.dumps(task.to_json()) for task in tasks))
    assert stage.load_tasks(tmp_path / "t.jsonl") == tasks


def test_the_splits_share_no_family_on_request(stage):
    tasks = tasks_of(stage, split_families=True)
    assert len({(task.family, task.split) for task in tasks}) == len({task.family for task in tasks}) > 2


FAULTY = {
    "crashes": ("yield Ask(store.find('queue')[9], None)", "IndexError at line"),
    "writes": ("store.create('queue', name='x'); yield Ask('a', print)", "may only read"),
    "misspells": ("yield Ask('b', lambda tools: tools.close_tickt(id=1))", "Did you mean close_ticket"),
    "invents": ("yield Ask('c', lambda tools: tools.list_tickets(colour='red'))", "no argument 'colour'"),
    "idles": ("yield Ask('d', lambda tools: tools.edit_ticket(id=1, status='open'))", "clocks and revisions"),
    "peeks": ("yield Ask('Add it.', lambda tools: tools.create_ticket(title='Secret', queue=1))", "'Secret'"),
    "wavers": ("yield from (Ask('Close 1, 2', lambda t: t.close_ticket(id=n)) for n in (1, 2))", "ambiguous"),
    "declines": ("yield Ask('e', lambda tools: tools.list_queues() and Decline('No: x', ['x']))", "Declining"),
    "repeats": ("yield from (Ask(n, lambda tools: tools.list_queues()['count']) for n in 'fgh')", "commonest"),
}


def test_each_faulty_family_is_named_with_its_line_and_the_others_go_on(tmp_path, capsys):
    source = "".join(f"@family\ndef {name}(store, random):\n    {line}\n" for name, (line, _) in FAULTY.items())
    bundle = desk_bundle(tmp_path, APP, tasks__py=HEAD + source + WORK)
    assert main(["tasks", str(bundle), "--trust-code", "-o", str(tmp_path / "t.jsonl")]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert "family close: 1 task, 0 hard" in lines
    for at, (name, (_, cause)) in enumerate(FAULTY.items()):
        (line,) = [each for each in lines if each.startswith(f"{name}, ")]
        assert cause in line and f"line {4 + 3 * at} of tasks.py" in line


def test_a_name_that_two_entities_share_is_ambiguous(tmp_path):
    twin = "from soundstage import variation\n"
    twin += "v = variation(lambda t, s, r: t.create_ticket(title='Printer jams', queue=2))"
    source = WORK.replace('tools.list_tickets()["results"][1]["id"]', 'tools.list_tickets()["results"][0]["id"]')
    with pytest.warns(UserWarning) as caught:
        assert desk(tmp_path, source, twin__py=twin).tasks(kinds=["close"], vary=True) == []
    assert "both called 'Printer jams'" in str(caught[0].message)


def test_a_variation_grows_the_state_and_a_snapshot_finds_it_again(tmp_path):
    episode = desk(tmp_path, growth__py=GROWTH).episode(7, vary=True)
    assert episode.call("create_ticket", {"title": "New", "queue": 1}).body["id"] == 1504
    other = soundstage.load(tmp_path / "desk", trust_code=True).episode()
    other.restore(episode.snapshot())
    assert other.state() == episode.state() and len(other.diff()["created"]) == 1


def test_an_app_without_a_variation_gets_look_alikes(stage):
    titles = [each["title"] for each in stage.episode(1, vary=True).call("list_tickets").body["results"]]
    assert len(titles) > 3 and all(any(old in each for old in titles[-3:]) for each in titles)


ERRANDS = """
@family
def open_one(store, random):
    for number in range(40):
        yield Ask(
            f"Open a ticket “Fault {number}” in the first queue.",
            lambda tools: tools.create_ticket(title=f"Fault {number}", queue=tools.list_queues()["results"][0]["id"]),
        )

@family
def tally(store, random):
    for number in range(40):

        def solve(tools):
            queue = tools.list_queues()["results"][1]["id"]
            tools.create_ticket(title=f"Tally {number}: {tools.list_tickets()['count']}", queue=queue)

        yield Ask(f"In the second queue, open a ticket “Tally {number}: N”, where N is the number of tickets.", solve)
"""


def test_a_worklist_asks_each_request_of_the_state_that_the_earlier_ones_left(tmp_path):
    stage = desk(tmp_path, ERRANDS)
    tasks = tasks_of(stage, kinds=["worklist"], count=4)
    splits = {each.targets[0]: each.split for each in tasks_of(stage, kinds=["open_one", "tally"], count=80)}
    assert len(tasks) == 4
    for task in tasks:
        writes = [(step.tool, step.arguments) for step in task.solution if step.tool == "create_ticket"]
        assert task.difficulty == "hard" and len(writes) == task.prompt.count("\n") >= 8
        tallies = [(at, sent["title"]) for at, (_, sent) in enumerate(writes) if "Tally" in sent["title"]]
        assert all(title.endswith(f": {3 + at}") for at, title in tallies)
        assert (score(task, *writes).reward, score(task, *writes[:-1]).reward) == (1, 0)
        assert {splits[each] for each in task.targets} == {task.split}


def test_a_clock_that_a_real_change_moves_on_the_side_is_no_fault(tmp_path):
    closing_all = """
@app.put("/api/closed", parameters={"ids": "The tickets that are closed."})
def set_closed(call, store):
    for ticket in store.find("ticket"):
        status = "closed" if str(ticket["id"]) in call.arguments["ids"] else "open"
        store.update(ticket, status=status, rev=ticket["rev"] + 1)
"""
    stage = soundstage.load(desk_bundle(tmp_path, APP + closing_all, tasks__py=HEAD + WORK), trust_code=True)
    (task,) = tasks_of(stage, kinds=["close"])
    right, idle, undone = (("set_closed", {"ids": each}) for each in ("2", "2", "1,2"))
    assert [score(task, *calls).reward for calls in ([right], [right, idle], [undone, right])] == [1, 0, 0]
    assert [resumed(task, *calls).reward for calls in ([right], [right, idle])] == [1, 0]


def resumed(task, *calls):
    """As in the frameworks that keep an episode as JSON between calls."""
    state = _rollout.saved(task.episode())
    for call in calls:
        (episode := _rollout.resumed(task.episode(), state)).call(*call)
        state = json.loads(json.dumps(_rollout.saved(episode)))
    return task.score(_rollout.resumed(task.episode(), state))


KEYS = """
from soundstage import App

app = App()
app.table("key", label="name")
app.start(lambda recorded, store: store.put("key", {"id": 1, "name": "old", "version": "1.2.0"}))

@app.post("/api/keys", parameters={"days": "Its term."})
def add_key(call, store):
    now, days = 1000 * int(call.now.timestamp()), call.arguments.get("days")
    return store.create("key", name="new", created=now, expires=days and now + int(days) * 86_400_000, signed=None)

@app.post("/api/keys/{id}/sign")
def sign_key(call, store):
    return store.update(store.get("key", call.path["id"]), signed=1000 * int(call.now.timestamp()))

@app.patch("/api/keys/{id}", parameters={"name": "Its name.", "version": "Its version."})
def edit_key(call, store):
    return store.update(store.get("key", call.path["id"]), **call.arguments)
"""


def test_a_term_a_later_stamp_and_a_version_that_people_set_all_count(tmp_path, task_file):
    stage = soundstage.load(desk_bundle(tmp_path, KEYS), trust_code=True)
    add, sign, rename = ("add_key", {"days": "7"}), ("sign_key", {"id": 2}), ("edit_key", {"id": 1, "name": "x"})
    solution = [{"tool": tool, "arguments": arguments} for tool, arguments in (add, sign, rename)]
    (task,) = stage.load_tasks(task_file({"prompt": "Add a signed key for 7 days, and rename.", "solution": solution}))
    wrong = [(("add_key", each), sign, rename) for each in ({"days": "8"}, {})]
    wrong += [(add, rename), (add, sign, rename, ("edit_key", {"id": 1, "version": "2.0.0"}))]
    assert [score(task, *calls).reward for calls in [(rename, add, sign, sign), *wrong]] == [1, 0, 0, 0, 0]
