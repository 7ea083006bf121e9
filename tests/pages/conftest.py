import contextlib
import itertools

import pytest
from support.front_end import front_end_calls
from support.har import write_har
from support.served import client, running

import soundstage
from soundstage._serve.sources import pages_of


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("front-end")
    report = soundstage.build(write_har(folder / "shop.har", front_end_calls()), folder / "shop", tasks=6)
    assert not report["warnings"]
    return folder / "shop"


@pytest.fixture
def serve(tmp_path):
    """Serves a bundle, or a list of calls, and gives a client."""
    numbers = itertools.count()

    def start(source, **options):
        path = write_har(tmp_path / f"{next(numbers)}.har", source) if isinstance(source, list) else source
        stage = soundstage.load(path, **options)
        settings = {"pages": pages_of(stage, [str(path)]), "read_tasks": lambda: stage.tasks(count=6)}
        return stack.enter_context(client(stack.enter_context(running(stage, **settings))))

    with contextlib.ExitStack() as stack:
        yield start
