import argparse
import contextlib
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.ticket_app import TicketApp, ticket_app

from soundstage._bundle import reading
from soundstage._captures.runs import read_runs
from soundstage._cli.live_options import add_live_options, open_live
from soundstage._cli.main import main


@dataclass
class Desk:
    """A recorded application that still runs, and its bundle."""

    app: TicketApp
    capture: Path
    bundle: Path

    def open(self, *words, required=True):
        """The live instance, as a command with these options gets it."""
        parser = argparse.ArgumentParser()
        add_live_options(parser)
        arguments = parser.parse_args([str(word) for word in words])
        return open_live(arguments, self.bundle, self.model, required=required)

    def reading(self, *words):
        return self.open("--live", self.app.url, "--credentials", self.capture, "--rate", 5000, *words)

    def writing(self, *words):
        return self.reading("--reset", self.app.reset_command, *words)

    @property
    def model(self):
        return reading.read_model(self.bundle)

    @property
    def runs(self):
        return read_runs(reading.environment_folder(self.bundle) / "recordings")

    @property
    def writes(self):
        return [(method, target) for method, target, *_ in self.app.seen if method != "GET"]


@pytest.fixture
def make_desk(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with contextlib.ExitStack() as stack:

        def make(sign_in="basic", *more, name="app", **options):
            app = stack.enter_context(ticket_app(tmp_path, sign_in, **options))
            app.record(capture := tmp_path / f"{name}.har", *more)
            assert main(["build", str(capture), str(tmp_path / name)]) == 0
            return Desk(app, capture, tmp_path / name)

        yield make


@pytest.fixture
def desk(make_desk):
    return make_desk()
