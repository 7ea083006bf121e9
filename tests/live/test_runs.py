"""Runs: what state each begins in, and that every call is kept."""

import dataclasses
import shutil

import pytest
from support.ticket_app import request

from soundstage import SoundstageError
from soundstage._live.instance import BudgetSpentError, CrashError, ForbiddenCallError

READ = request("GET", "/api/projects/web/tickets/1")
WRITE = request("PATCH", "/api/projects/web/tickets/1", {"title": "Changed"})
BOMB = request("POST", "/api/projects/web/tickets", {"title": "explode"})


def test_a_reset_waits_for_a_fresh_run_after_a_write_in_any_command(desk):
    with desk.writing() as live:
        live.begin("survey", fresh=True)
        live.send(READ)
        first = live.begin("experiment", fresh=True)
        live.send(WRITE)
        assert live.resets == 1
    with desk.open() as live:
        live.begin("experiment", fresh=False)
        assert live.send(READ).body["title"] == "Changed"
    with desk.open() as live:
        live.begin("verify", fresh=True, repeats=first)
        assert live.send(READ).body["title"] == "Ticket 1"
        assert (live.resets, live.calls) == (desk.app.resets, len(desk.app.seen)) and live.resets == 2
    assert [(run.kind, run.follows, run.repeats, len(run.exchanges)) for run in desk.runs] == [
        ("survey", None, None, 1),
        ("experiment", None, None, 1),
        ("experiment", first, None, 1),
        ("verify", None, first, 1),
    ]


def test_a_disposable_instance_is_one_long_recording(desk):
    with desk.reading("--disposable") as live:
        live.begin("survey", fresh=True)
        live.send(READ)
        first = live.begin("experiment", fresh=True)
        live.send(WRITE)
        live.begin("experiment", fresh=True)  # It has no call, so nothing can follow it.
    with desk.open() as live:
        live.begin("verify", fresh=True)
        live.send(READ)
        with pytest.raises(SoundstageError, match="--reset"):
            live.reset()
    assert [run.follows for run in desk.runs] == [None, None, first]


def test_calls_are_kept_on_ctrl_c(desk):
    with pytest.raises(KeyboardInterrupt), desk.writing() as live:
        live.send(WRITE)
        raise KeyboardInterrupt
    assert [each.method for each in desk.runs[0].exchanges] == ["PATCH"]


def test_no_run_builds_on_a_write_whose_recording_is_lost(desk):
    with desk.writing() as live:
        live.send(WRITE)
    next(desk.bundle.rglob("*.zst")).unlink()
    with desk.open() as live:
        assert live.send(READ).body["title"] == "Ticket 1"
        assert live.run.follows is None


def test_the_budget_lasts_over_commands_and_can_be_raised(desk):
    with desk.reading("--budget", 4) as live:
        live.send(READ)
    with desk.open() as live, pytest.raises(BudgetSpentError, match="--budget"):
        for _ in range(4):
            live.send(READ)
    assert len(desk.app.seen) == 4
    with desk.open("--budget", 2) as live:
        assert live.send(READ).status == 200


def test_a_call_that_crashes_the_instance_is_named_and_never_sent_again(desk):
    with desk.writing() as live:
        live.send(WRITE)
        with pytest.raises(CrashError, match="POST /api/projects/web/tickets crashed"):
            live.send(BOMB)
        assert live.send(READ).body["title"] == "Ticket 1"
    with desk.open() as live, pytest.raises(ForbiddenCallError, match="crashed the instance before"):
        live.send(BOMB)
    assert sum(b"explode" in body for *_, body in desk.app.seen) == 1
    assert [(run.follows, len(run.exchanges)) for run in desk.runs] == [(None, 1), (None, 1)]


def test_a_write_after_which_every_call_fails_is_a_crash_too(desk):
    wedge = dataclasses.replace(WRITE, body=b'{"title": "wedge"}')
    with desk.writing() as live:
        assert live.send(wedge).status == 200
        with pytest.raises(CrashError, match="PATCH /api/projects/web/tickets/1 crashed"):
            live.send(READ)
        assert live.send(READ).status == 200


def test_a_crash_with_no_reset_names_the_call_and_the_remedy(desk):
    with desk.reading("--disposable", "--reset-timeout", 0.01) as live, pytest.raises(SoundstageError) as caught:
        live.send(BOMB)
    assert "crashed the instance" in caught.value.message
    assert "running" in caught.value.remedy


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--reset", "echo no such database >&2; exit 3"], "status 3: no such database"),
        (["--reset", "sleep 600", "--reset-timeout", 0.05], "did not end"),
    ],
)
def test_a_reset_that_fails_sends_nothing_and_is_tried_again(desk, words, said):
    with desk.reading(*words) as live, pytest.raises(SoundstageError, match=said):
        live.send(WRITE)
    with desk.open() as live, pytest.raises(SoundstageError, match=said):
        live.send(WRITE)
    assert desk.app.seen == []


def test_an_instance_that_is_not_running(desk):
    desk.app.shutdown()
    desk.app.server_close()
    with desk.reading() as live, pytest.raises(SoundstageError, match=r"Cannot reach.*is running"):
        live.send(READ)


def test_an_instance_that_went_down_between_commands_is_reset_by_the_next(desk):
    with desk.writing() as live:
        live.send(READ)
    desk.app.is_down = True
    with desk.open() as live, pytest.raises(SoundstageError, match="Cannot reach"):
        live.send(READ)
    with desk.open() as live:
        assert live.send(READ).status == 200


def test_another_bundles_calls_are_undone_before_this_one_goes_on(desk, tmp_path):
    other = dataclasses.replace(desk, bundle=shutil.copytree(desk.bundle, tmp_path / "copy"))
    with desk.writing() as live:
        live.send(request("GET", "/api/me"))
    with other.writing() as live:
        live.send(request("PATCH", "/api/projects/web/tickets/1", {"title": "Theirs"}))
    with desk.open() as live:
        assert live.send(request("GET", "/api/projects/web/tickets/1")).body["title"] == "Ticket 1"
