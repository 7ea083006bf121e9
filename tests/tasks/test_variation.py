"""The starting state that a seed varies."""

import json
import subprocess
import sys

import pytest
from support import corpus
from support.har import call, label_calls, write_har
from support.paths import ROOT

import soundstage

EXAMPLE = ROOT / "src/soundstage/_serve/example/recording.har.gz"


@pytest.fixture(scope="module")
def example():
    return soundstage.load(EXAMPLE)


def test_it_is_off_by_default_and_each_seed_has_its_own_state(example):
    assert example.episode(1).state() == example.episode(2).state()
    states = [json.dumps(example.episode(seed, vary=True).state()) for seed in (1, 2)]
    assert len({*states, json.dumps(example.episode().state())}) == 3
    assert not any(example.episode(1, vary=True).diff().values())
    script = (
        f"import json, soundstage; print(json.dumps(soundstage.load({str(EXAMPLE)!r}).episode(1, vary=True).state()))"
    )
    elsewhere = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert elsewhere.stdout.strip() == states[0]


@pytest.mark.parametrize("name", ["gitea", "json-server", "vendure"])
def test_keys_links_and_answers_survive(name):
    stage = corpus.stage(name)
    plain, varied = stage.episode().state()["entities"], stage.episode(5, vary=True).state()["entities"]
    assert all(plain[each].keys() <= varied[each].keys() for each in plain)
    assert sum(map(len, varied.values())) > sum(map(len, plain.values()))
    assert sum(varied[each][key] != row for each in plain for key, row in plain[each].items()) > 20
    for type_name, entity_type in stage._model.types.items():
        for field, link in entity_type.links.items():
            assert link.by or dangling(varied, type_name, field, link) <= dangling(plain, type_name, field, link)
    for tool in stage.tools:
        if (
            tool.read_only
            and not tool.input_schema.get("required")
            and stage.episode().call(tool.name).source == "state"
        ):
            assert stage.episode(5, vary=True).call(tool.name).source == "state", tool.name


def dangling(state, type_name, field, link):
    values = (row.get(field) for row in state[type_name].values())
    keys = {str(each) for value in values for each in (value if isinstance(value, list) else [value]) if each}
    return keys - state[link.type].keys()


def test_what_an_episode_creates_gets_a_key_of_its_own(stage):
    episode = stage.episode(3, vary=True)
    before = episode.request("GET", "/api/labels").body
    made = episode.request("POST", "/api/labels", json={"name": "ui", "color": "ff0000"}).body
    assert len(before) > 2 and made["id"] not in [label["id"] for label in before]
    assert episode.request("GET", "/api/labels").body == [*before, made]


def test_a_recorded_answer_about_varied_entities_is_not_replayed(tmp_path):
    summary = call("GET", "/api/summary", {"most_used": "bug", "least_used": "docs"})
    stage = soundstage.load(write_har(tmp_path / "labels.har", [summary, *label_calls()]))
    assert stage.episode().request("GET", "/api/summary").source == "recording"
    assert stage.episode(3, vary=True).request("GET", "/api/summary").source == "refused"


def test_tasks_can_start_from_it(example, tmp_path):
    tasks = example.tasks(count=10, seed=7, vary=True)
    (tmp_path / "tasks.jsonl").write_text("\n".join(json.dumps(task.to_json()) for task in tasks))
    for task in example.load_tasks(tmp_path / "tasks.jsonl"):
        episode = task.episode()
        assert episode.state() == example.episode(7, vary=True).state()
        for step in task.solution:
            episode.call(step.tool, step.arguments)
        assert task.score(episode, answer=task.answer).reward == 1
