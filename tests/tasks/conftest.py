import json

import pytest
from support.har import label_calls, write_har

import soundstage


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    """The capture of a small application with two labels: bug (1) and docs (2)."""
    return write_har(tmp_path_factory.mktemp("tasks") / "labels.har", label_calls())


@pytest.fixture(scope="module")
def stage(labels):
    return soundstage.load(labels)


@pytest.fixture(scope="module")
def tool(stage):
    """The name of the tool for a method and a path."""
    return lambda method, path: next(
        each for each in stage.tools if each.method == method and each.path_template.count("/") == path.count("/")
    )


@pytest.fixture(scope="module")
def step(tool):
    """A solution's step, from a call of the labels application."""

    def step(method, path, **body):
        chosen = tool(method, path)
        own = chosen.path_template.rpartition("/")[2].strip("{}")
        key = {own: int(path.rpartition("/")[2])} if "{" in chosen.path_template else {}
        return {"tool": chosen.name, "arguments": key | body}

    return step


@pytest.fixture
def task_file(tmp_path):
    def write(*documents):
        path = tmp_path / "tasks.jsonl"
        path.write_text("".join(json.dumps(each) + "\n" for each in documents))
        return path

    return write


@pytest.fixture
def own_task(stage, task_file):
    return lambda **document: stage.load_tasks(task_file(document))[0]
