"""One bundle of the shipped example, and the tasks that the examples generate from it."""

import pytest
from support.paths import ROOT
from support.scripted import scripted_model

import soundstage

TASKS = 8  # As in examples/.


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapters") / "bundle"
    soundstage.build(ROOT / "src/soundstage/_serve/example/recording.har.gz", folder, tasks=TASKS)
    return folder


@pytest.fixture(scope="session")
def stage(source):
    return soundstage.load(source)


@pytest.fixture(scope="session")
def tasks(stage):
    tasks = stage.tasks(count=TASKS)
    assert len(tasks) == TASKS
    return tasks


@pytest.fixture(scope="session")
def question(tasks):
    return next(task for task in tasks if task.answer is not None)


@pytest.fixture(scope="session")
def change(tasks):
    return next(task for task in tasks if task.answer is None)


@pytest.fixture
def model(tasks):
    with scripted_model(tasks) as server:
        yield server
