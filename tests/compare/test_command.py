"""`soundstage compare` and `soundstage.compare`, with the real learner."""

import json

import pytest
from support.har import call, write_har

import soundstage
from soundstage._cli.main import main

BUG = {"id": 1, "name": "bug", "color": "ee0701"}
NEW = {"id": 3, "name": "a11y", "color": "336699"}


@pytest.fixture
def probe(tmp_path):
    """Two calls that the recording teaches, one that it does not, and one whose answer has changed."""
    calls = [
        call("POST", "/api/labels", NEW, sent={"name": "a11y", "color": "336699"}, status=201),
        call("GET", "/api/labels/3", NEW),
        call("GET", "/api/invoices/7", {"id": 7}),
        call("GET", "/api/labels/1", BUG | {"name": "\x1b[2Jdefect"}),
    ]
    return write_har(tmp_path / "probe.har", calls)


@pytest.fixture
def run(capsys, labels_har):
    def run(*words, status=0, command="compare"):
        assert main([command, str(labels_har), *map(str, words)]) == status
        return capsys.readouterr()

    return run


def test_the_command_and_the_function_give_one_result(run, labels_har, probe):
    result = json.loads(run("--probe", probe, "--again", probe, "--json", command="environment-compare").out)
    assert result == soundstage.compare(soundstage.load(labels_har), probe, again=probe)
    assert result["counts"] == {"agree": 2, "near": 0, "refused": 1, "wrong": 1}
    refused, wrong = result["misses"]
    assert (refused["operation"], refused["ours"]["source"]) == ("GET /api/invoices/{id}", "refused")
    assert refused["reason"] != "refused"
    assert wrong["operation"] in {tool.name for tool in soundstage.load(labels_har).tools}
    assert wrong["ours"]["body"] == BUG
    assert (result["operations"][0]["operation"], result["operations"][0]["calls"]) == (wrong["operation"], 2)


def test_people_get_tables_and_reasons_with_captured_text_made_safe(run, probe):
    printed = run("--probe", probe, "--explain").out
    assert "wrong    record 3  GET /api/labels/1" in printed
    assert '/body/name: expected "\\u001b[2Jdefect", got "bug"' in printed
    assert "--again" in printed
    assert "\x1b" not in printed


def test_thresholds_set_the_exit_status(run, probe):
    run("--probe", probe, "--min-agree", "50", "--max-wrong", "25")
    assert "under --min-agree 51" in run("--probe", probe, "--min-agree", "51", status=1).err
    assert json.loads(run("--probe", probe, "--max-wrong", "10", "--json", status=1).out)["wrong"] == 25


def test_a_probe_of_another_copy_of_the_application_is_compared(labels_har, tmp_path):
    elsewhere = write_har(tmp_path / "staging.har", [call("GET", "http://localhost:9000/api/labels/1", BUG)])
    result = soundstage.compare(labels_har, elsewhere)
    assert (result["origin"], result["agree"]) == ("http://localhost:9000", 100)


def test_tasks_come_from_a_file_as_windows_saves_it(run, probe, tmp_path):
    tasks = tmp_path / "tasks.json"
    tasks.write_text(json.dumps([{"first": 0, "last": 1}, {"first": 2, "last": 3}]), "utf-16")
    assert "1 of 2 tasks ran" in run("--probe", probe, "--tasks", tasks).out


@pytest.mark.parametrize(
    ("tasks", "words"),
    [
        ([], "no list of tasks"),
        ([{"first": 2, "last": 1}], "Task 0"),
        ([{"first": 0, "last": 2}, {"first": 2, "last": 3}], "Task 1"),
        ([{"first": 40, "last": 41}], "the probe ends at record 3"),
    ],
)
def test_bad_tasks_are_refused(labels_har, probe, tasks, words):
    with pytest.raises(soundstage.SoundstageError, match=words):
        soundstage.compare(labels_har, probe, tasks=tasks)


def test_a_probe_that_is_missing_or_empty_is_refused(run, tmp_path):
    assert "absent.har" in run("--probe", tmp_path / "absent.har", status=1).err
    page = call("GET", "/", "<html>", answer_type="text/html", headers={"Accept": "text/html"})
    assert "no answered API call" in run("--probe", write_har(tmp_path / "page.har", [page]), status=1).err


def test_load_options_cannot_apply_to_a_stage(labels_har, probe):
    with pytest.raises(soundstage.SoundstageError, match="fill_gaps"):
        soundstage.compare(soundstage.load(labels_har), probe, fill_gaps=True)
