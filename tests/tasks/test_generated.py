"""The tasks of every corpus application, tried from outside: nothing here uses the generator's own proof."""

import json
import re
from collections import Counter

import pytest
from support import corpus
from support.cli import run_cli
from support.har import call, write_har
from support.paths import ROOT

import soundstage

EXAMPLE = ROOT / "src/soundstage/_serve/example/recording.har.gz"
KINDS = {"lookup", "count", "compare", "create", "change", "link", "delete", "chain"}
each_application = pytest.mark.parametrize("name", corpus.EACH)


def played(task, steps=None):
    episode = task.episode()
    for step in task.solution if steps is None else steps:
        episode.call(step.tool, step.arguments)
    return episode


def entities_in(episode):
    return {(entry["type"], entry["key"]) for entries in episode.diff().values() for entry in entries}


@each_application
def test_there_are_fifty_sound_tasks(name):
    """One test for each application, so that only one process has to learn it."""
    stage = corpus.stage(name)
    tasks = stage.tasks(count=50, seed=0)
    solved = {task.id: played(task) for task in tasks}
    writing = [task for task in tasks if entities_in(solved[task.id])]
    assert len({task.prompt for task in tasks}) == len({task.id for task in tasks}) == 50
    assert len(writing) >= 25
    assert len({task.kind for task in tasks}) >= 2
    for task in tasks:
        assert_reads_well(task, stage)
        assert_only_the_solution_scores(task, solved[task.id], writing, solved)
    train, test = ({each for task in tasks if task.split == own for each in task.targets} for own in ("train", "test"))
    assert train and train.isdisjoint(test)


def assert_reads_well(task, stage):
    own_words = re.sub("“[^”]*”|\\S+@\\S+|https?://\\S+", "X", task.prompt)
    assert not re.search(r"[_{}$]|  | [.,?]|\b([a-z]+) \1\b|None", own_words), task.prompt
    assert own_words[0].isupper() and own_words.endswith((".", "?", "X")), task.prompt
    assert task.kind in KINDS and task.difficulty in ("easy", "medium", "hard")
    assert set(task.tools) == {step.tool for step in task.solution} <= {tool.name for tool in stage.tools}


def assert_only_the_solution_scores(task, episode, writing, solved):
    score = task.score(episode, answer=task.answer)
    assert (score.reward, score.refusals) == (1.0, 0), task.prompt
    assert all(check.passed for check in score.checks)
    assert task.score(task.episode()).reward == 0
    assert task.score(task.episode(), answer=task.prompt).reward == 0
    others = [each for each in writing if entities_in(solved[each.id]).isdisjoint(entities_in(episode))]
    for other in others[:2]:
        assert task.score(solved[other.id], answer=task.answer).reward == 0
        both = played(task, [*task.solution, *other.solution])
        if entities_in(both) != entities_in(episode):
            failed = [check.id for check in task.score(both, answer=task.answer).checks if not check.passed]
            assert "nothing-else" in failed, (task.prompt, other.prompt)
    if task.answer is not None:
        assert task.score(episode, answer=f"Let me see.\n\nAnswer: {task.answer}").reward == 1
        everything = [episode.call(step.tool, step.arguments).body for step in task.solution]
        assert task.score(episode, answer=json.dumps(everything * 9)).reward == 0


@pytest.fixture(scope="module")
def example():

    return soundstage.load(EXAMPLE)


def test_every_kind_occurs_and_can_be_chosen(example):
    assert set(Counter(task.kind for task in example.tasks(count=30))) == KINDS
    chosen = example.tasks(count=4, kinds=["count", "delete"], split="train")
    assert {(task.kind, task.split) for task in chosen} == {("count", "train"), ("delete", "train")}


@pytest.mark.slow
def test_a_seed_gives_the_same_tasks_in_any_process_and_more_only_add(example):
    printed = run_cli("tasks", EXAMPLE, "-n", 12, "--seed", 3, "--json", env={"PYTHONHASHSEED": "7"}).json
    assert printed["tasks"] == [task.to_json() for task in example.tasks(count=20, seed=3)[:12]]
    assert {task.prompt for task in example.tasks(count=12, seed=4)} != {each["prompt"] for each in printed["tasks"]}


def test_a_target_keeps_its_split_under_other_seeds(example):
    splits = {}
    for task in (task for seed in range(3) for task in example.tasks(count=20, seed=seed)):
        assert all(splits.setdefault(target, task.split) == task.split for target in task.targets)
    assert set(splits.values()) == {"train", "test"}


def test_a_thin_recording_gives_what_it_can_and_says_what_to_record(stage):
    with pytest.warns(UserWarning, match=r"gives \d+ of the 100,000 tasks.* record more labels"):
        tasks = stage.tasks(count=100_000)
    assert 4 < len(tasks) == len({task.prompt for task in tasks})
    assert all(task.score(played(task), answer=task.answer).reward == 1 for task in tasks)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        pytest.param("kallithea", "lookup", id="a null error beside each result"),
        pytest.param("eve", "change", id="writes that need the ETag"),
        pytest.param("kinto", "delete", id="writes that can do without it"),
        pytest.param("request-tracker", "lookup", id="lists of bare ids"),
    ],
)
@pytest.mark.slow
def test_habits_of_an_api_do_not_cost_it_a_kind_of_task(name, kind):
    tasks = corpus.stage(name).tasks(count=5, kinds=[kind])
    assert [task.score(played(task), answer=task.answer).reward for task in tasks] == [1] * 5


def test_prompts_suit_the_fields(tmp_path):
    rows = [
        {"id": at, "name": name, "born_in": 1950 + 7 * at, "seats": 40 - at * at, "schedule": f"0 {at} * * 1"}
        for at, name in enumerate(["Ada Holt", "Ben Okafor", "Cora Lind", "Dev Rao", "Eli Sato"], 1)
    ]
    calls = [call("GET", "/api/speakers", rows), *(call("GET", f"/api/speakers/{row['id']}", row) for row in rows)]
    for row, schedule in zip(rows, ["5 9 * * 2", "7 8 * * 3"], strict=False):
        target, sent = f"/api/speakers/{row['id']}", {"schedule": schedule, "born_in": row["born_in"] + 2}
        calls += [call("PATCH", target, row | sent, sent=sent), call("GET", target, row | sent)]
    prompts = "\n".join(task.prompt for task in soundstage.load(write_har(tmp_path / "a.har", calls)).tasks(count=40))
    assert "number of seats" in prompts and "year of birth of" in prompts and "birth in" not in prompts
    assert set(re.findall(r"schedule of .* to “([^”]*)”", prompts)) == {"5 9 * * 2", "7 8 * * 3"}


def test_flags_and_dates_are_not_spoken_of_as_values_and_names(tmp_path):
    rows = [{"id": at, "title": f"2025-05-0{at}", "verified": at > 2, "vip": at % 2 == 0} for at in range(1, 6)]
    calls = [call("GET", "/api/stays", rows), *(call("GET", f"/api/stays/{row['id']}", row) for row in rows)]
    for row, sent in zip(rows, [{"verified": True}, {"vip": False}], strict=False):
        target = f"/api/stays/{row['id']}"
        calls += [call("PATCH", target, row | sent, sent=sent), call("GET", target, row | sent)]
    stage = soundstage.load(write_har(tmp_path / "a.har", calls))
    prompts = "\n".join(task.prompt for task in stage.tasks(count=15, kinds=["change", "lookup", "count"]))
    assert not re.search("true|false|the stay “", prompts)
    for words in ("Mark the stay whose title is “", "” as verified.", "Turn off the “vip” flag of", "stays that are "):
        assert words in prompts


def test_no_solution_drops_what_its_prompt_does_not_mention(tmp_path):
    rows = [{"id": 1, "name": "Alpha", "limits": {"cpu": 1}}, {"id": 2, "name": "Beta", "limits": {"cpu": 2}}]
    rows.append({"id": 3, "name": "Gamma", "limits": {"cpu": 3, "disk": "large"}})
    calls = [call("GET", "/api/teams", rows), call("PUT", "/api/teams/1/limits", {"cpu": 8}, sent={"cpu": 8})]
    soundstage.build(write_har(tmp_path / "a.har", calls), tmp_path / "a", name="a")
    (tmp_path / "a/envs/a/app").mkdir()
    (tmp_path / "a/envs/a/app/main.py").write_text(REPLACING)
    with pytest.warns(UserWarning, match="gives"):
        tasks = soundstage.load(tmp_path / "a", trust_code=True).tasks(count=30, kinds=["change"])
    assert tasks and not any("Gamma" in task.prompt for task in tasks)


REPLACING = """
from soundstage import App

app = App()
app.table("team", label="name")
app.start(lambda recorded, store: [store.put("team", each) for each in recorded.reads("/api/teams")[0].json])
app.get("/api/teams", name="list_teams")(lambda call, store: store.find("team"))

@app.put("/api/teams/{id}/limits")
def set_limits(call, store):
    return store.update(store.get("team", call.path["id"]), limits=call.json)["limits"]
"""
