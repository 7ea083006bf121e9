"""Task files, and the command that writes, lists and checks them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.cli import run_cli
from support.har import call, write_har

import soundstage
from soundstage._cli.main import main

LABELS = "/api/labels"


@pytest.fixture(scope="module")
def documents(stage):
    return [task.to_json() for task in stage.tasks(count=5)]


def test_generate_list_and_check(labels, stage, tmp_path):
    file = tmp_path / "made.jsonl"
    assert "Wrote 5 tasks" in run_cli("tasks", "generate", labels, "-n", 5, "-o", file).stdout
    tasks = stage.load_tasks(file)
    assert tasks == stage.tasks(count=5)
    listed = run_cli("tasks", "list", labels, file, "--kind", tasks[0].kind).stdout
    assert [task.prompt in listed for task in tasks] == [task.kind == tasks[0].kind for task in tasks]
    assert "Proved 5 of 5" in run_cli("tasks", "check", labels, file).stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("layout", ["lines", "list"])
def test_files_open_as_editors_save_them(stage, documents, tmp_path, encoding, layout):
    lines = "\n\n".join(json.dumps(each, ensure_ascii=False) for each in documents)
    content = lines if layout == "lines" else json.dumps(documents, indent=2)
    (tmp_path / "saved").write_text(content, encoding, newline="\r\n")
    assert [task.to_json() for task in stage.load_tasks(tmp_path / "saved")] == documents


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"version": 3}, "Upgrade"),
        ({"model": "model_0"}, "another model"),
        ({"format": "soundstage-state"}, "format"),
        ({"prompt": " "}, "prompt"),
        ({"promt": "Do it."}, "promt"),
        ({"id": "../up"}, r"\$\.id"),
        ({"solution": [{"tool": "launch"}]}, "no tool 'launch'"),
        ({"checks": []}, "checks"),
        ({"checks": [{"kind": "vibes"}]}, "vibes"),
        ({"checks": [{"kind": "deleted", "type": "tag", "key": 1}]}, "no type 'tag'"),
        ({"checks": [{"kind": "created", "type": "label", "fields": {"nam": "x"}}]}, "no field 'nam'"),
        ({"checks": None, "solution": [], "answer": None}, "changes nothing"),
    ],
)
def test_a_faulty_task_is_named_by_its_line(stage, documents, task_file, edit, cause):
    with pytest.raises(soundstage.SoundstageError, match=f"line 2 .*{cause}"):
        stage.load_tasks(task_file(documents[0], documents[1] | edit))


def test_a_faulty_file(stage, documents, task_file, tmp_path):
    line = json.dumps(documents[0]).encode()
    contents = {
        "no task": b"\n",
        "line 2": line + b"\n" + line[:40],
        "UTF-8": b"{\xff}",
        "earlier task": line + b"\n" + line,
    }
    for cause, content in contents.items():
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(soundstage.SoundstageError, match=cause):
            stage.load_tasks(tmp_path / "bad")
    for path in (tmp_path / "absent", tmp_path, None, "a\0b"):
        with pytest.raises(soundstage.SoundstageError, match="task file"):
            stage.load_tasks(path)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["$new", "$any", "by", "name"]), inner),
    max_leaves=4,
)


@settings(max_examples=80)
@given(data=st.data(), value=JSON)
def test_any_edit_gives_a_task_that_scores_or_a_clear_error(stage, documents, tmp_path_factory, data, value):
    node = document = json.loads(json.dumps(data.draw(st.sampled_from(documents))))
    while True:
        at = data.draw(st.sampled_from(sorted(node) if isinstance(node, dict) else range(len(node))))
        if not (node[at] and isinstance(node[at], dict | list) and data.draw(st.integers(0, 4))):
            break
        node = node[at]
    node[at] = value
    file = tmp_path_factory.getbasetemp() / "edited.jsonl"
    file.write_text(json.dumps(document))
    try:
        (task,) = stage.load_tasks(file)
        episode = task.episode()
        for step in task.solution:
            episode.call(step.tool, step.arguments)
    except soundstage.SoundstageError:
        return
    assert task.score(episode, answer=value).reward in (0, 1)


def test_check_finds_each_kind_of_unsound_task(labels, stage, step, task_file, tmp_path):
    rename = {"prompt": "Rename bug to defect.", "solution": [step("PATCH", f"{LABELS}/1", name="defect")]}
    renamed = {"kind": "changed", "type": "label", "key": 1, "fields": {"name": "defect"}}
    create = {"prompt": "Add ui.", "solution": [step("POST", LABELS, name="ui", color="ff0000")]}
    new_id = stage.episode().request("POST", LABELS, json={"name": "ui", "color": "ff0000"}).body["id"]
    rest = {"kind": "nothing-else"}
    unsound = {
        "is refused": rename | {"solution": [step("PATCH", f"{LABELS}/1", shape="round")], "checks": [renamed, rest]},
        "does not score 1": rename | {"checks": [renamed | {"fields": {"name": "fault"}}, rest]},
        "Doing nothing": {"prompt": "Relax.", "solution": [], "checks": [rest]},
        "unrelated change": rename | {"checks": [renamed]},
        "the prompt itself": {"prompt": "Say docs.", "solution": [], "answer": "docs"},
        "generated id": create | {"checks": [{"kind": "created", "type": "label", "fields": {"id": new_id}}, rest]},
        "other split": rename | {"split": "test"},
    }
    tasks = [
        rename | {"id": "mine", "split": "train"},
        *(each | {"id": f"t{at}"} for at, each in enumerate(unsound.values())),
    ]
    kept = tmp_path / "kept.jsonl"
    report = run_cli("tasks", "check", labels, task_file(*tasks), "-o", kept, "--json", status=1).json
    for (fault, _), failure in zip(unsound.items(), report["failed"], strict=True):
        assert fault in " ".join(failure["faults"])
    (proved,) = map(json.loads, kept.read_text().splitlines())
    assert (proved["id"], proved["model"], len(proved["checks"])) == ("mine", stage.model_id, 2)


def test_tasks_of_an_earlier_model_can_be_adopted(labels, stage, documents, task_file, tmp_path, capsys):
    words = ["tasks", "check", str(labels), str(task_file(*(each | {"model": "model_0"} for each in documents)))]
    assert main(words) == 1
    assert "another model" in capsys.readouterr().out
    assert main([*words, "--adopt", "-o", str(tmp_path / "new.jsonl")]) == 0
    assert [task.to_json() for task in stage.load_tasks(tmp_path / "new.jsonl")] == documents


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["{}", "-n", "0"], "from 1"),
        (["{}", "--kind", "poem"], "Choose from"),
        (["{}", "-o", "{}"], "would be lost"),
        (["{}", "tasks.jsonl"], "-o for the file"),
        (["list", "{}"], "no tasks of its own"),
        (["list", "tasks.jsonl"], "tasks alone"),
        (["check", "{}", "--seed", "0"], "no meaning"),
    ],
)
def test_a_slip_in_the_command(labels, words, cause, capsys):
    assert main(["tasks", *(word.format(labels) for word in words)]) == 1
    assert cause in capsys.readouterr().err


def test_a_recording_with_nothing_to_ask_about(tmp_path, capsys):
    capture = write_har(tmp_path / "ping.har", [call("GET", "/api/ping", {"ok": True})])
    assert main(["tasks", str(capture), "-o", str(tmp_path / "none.jsonl")]) == 1
    assert "record a list" in capsys.readouterr().err
    assert not (tmp_path / "none.jsonl").exists()


@pytest.mark.parametrize("kind", ["lookup", "create"])
def test_a_task_does_not_load_once_its_tools_lie(labels, stage, task_file, kind):
    (task,) = stage.tasks(count=1, kinds=[kind])
    path = task_file(task.to_json() | {"verified": True})
    honest = soundstage.load(labels, overrides={name: lambda call, store: call.learned() for name in task.tools})
    assert [each.verified for each in honest.load_tasks(path)] == [False]
    lying = soundstage.load(labels, overrides={name: lambda call, store: {"ok": True} for name in task.tools})
    with pytest.raises(soundstage.SoundstageError, match="does not hold under these overrides"):
        lying.load_tasks(path)


def test_an_unknown_argument_is_named_though_a_needed_one_is_missing(own_task, step):
    misnamed = step("PATCH", f"{LABELS}/1") | {"arguments": {"label": 1, "name": "defect"}}
    with pytest.raises(soundstage.SoundstageError, match="no argument 'label'"):
        own_task(prompt="Rename it.", solution=[misnamed])
