"""Replaying runs, sending a script to both sides, and what an author is told."""

import json

import pytest
from support.har import ORIGIN, call, write_har
from support.standins import exchanges

import soundstage
from soundstage._captures.runs import Run
from soundstage._judge.causes import cause_lines, causes_of, got_worse, grades
from soundstage._judge.probe import api_calls
from soundstage._judge.replay import replay
from soundstage._judge.sweeps import sweep

NEW = {"id": 3, "name": "a11y", "color": "336699"}
CREATE = call("POST", "/api/labels", NEW, sent={"name": "a11y", "color": "336699"}, status=201)
READ = call("GET", "/api/labels/3", NEW)


@pytest.fixture
def run(tmp_path):
    def run(name, *calls, **links):
        return Run(name, "experiment", exchanges(write_har(tmp_path / f"{name}.har", list(calls))), **links)

    return run


@pytest.fixture
def world(labels_har):
    return lambda **overrides: soundstage.load(labels_har, overrides=overrides or None)._world


def test_a_run_begins_at_the_start_or_where_the_one_it_follows_ended(world, run):
    runs = [run("a", CREATE), run("b", READ, follows="a"), run("c", READ), run("d", CREATE, repeats="a")]
    outcomes = replay(world(), runs)
    assert [(each.run, each.verdict == "agree") for each in outcomes] == [("a", True), ("b", True), ("c", False)]
    assert outcomes[1].operation == "get_labels_by_id"


@pytest.mark.parametrize("follows", ["gone", "a"])
def test_a_run_with_no_known_start_is_refused(world, run, follows):
    with pytest.raises(soundstage.SoundstageError, match="no known start"):
        replay(world(), [run("a", CREATE, follows=follows)])


def test_a_repeat_shows_what_the_application_varies(world, run):
    first, second = (call("GET", "/api/labels/1", {"id": 1, "name": name, "color": "ee0701"}) for name in "xy")
    assert replay(world(), [run("a", first)])[0].verdict == "wrong"
    assert replay(world(), [run("a", first), run("b", second, repeats="a")])[0].verdict == "agree"


def test_a_crash_is_an_outcome_and_its_echoes_are_not_faults(world, run):
    runs = [run("a", CREATE, READ, call("GET", "/api/invoices/7", {})), run("b", READ, follows="a")]
    outcomes = replay(world(post_labels=lambda call, store: 1 / 0), runs)
    crashed, read, unknown, later = outcomes
    assert (crashed.source, crashed.operation) == ("crashed", "post_labels")
    assert (read.follows, unknown.follows, later.follows) == (crashed, None, crashed)
    lines = cause_lines(causes_of(outcomes))
    assert lines[0] == "post_labels: 1 call crashed, and 2 later that only follow from it"
    assert "ZeroDivisionError" in lines[3]
    assert got_worse(grades(replay(world(), runs)), outcomes) == [crashed, read, later]
    assert got_worse(grades(outcomes), replay(world(), runs)) == []


def test_a_telling_header_is_reported_without_moving_the_figure(world, run):
    headers = {"Location": f"{ORIGIN}/api/labels/3", "Server": "real"}
    created = call(
        "POST", "/api/labels", NEW, sent={"name": "a11y", "color": "336699"}, status=201, answer_headers=headers
    )
    (outcome,) = replay(world(), [run("a", created)])
    assert (outcome.verdict, [each.pointer for each in outcome.header_differences]) == ("agree", ["/headers/location"])
    assert "with a wrong header" in cause_lines(causes_of([outcome]))[0]


def test_replay_and_compare_give_one_figure(world, run, labels_har, tmp_path):
    recorded = run("a", call("PUT", "/api/labels/3", NEW, sent=NEW), READ, CREATE, call("GET", "/api/labels/1", NEW))
    counts = soundstage.compare(labels_har, tmp_path / "a.har")["counts"]
    verdicts = [each.verdict for each in replay(world(), [recorded])]
    assert counts == {verdict: verdicts.count(verdict) for verdict in counts}


def swept(run, recorded, template=None):
    trials = sweep(api_calls(run("a", recorded).exchanges, [], []).calls, template)
    return {trial.label: trial.request for trial in trials}


def test_a_sweep_changes_one_thing_at_a_time(run):
    trials = swept(run, CREATE)
    assert json.loads(trials["name null"].body) == {"name": None, "color": "336699"}
    assert list(json.loads(trials["color left out"].body)) == ["name"]
    assert trials["as recorded"] == trials["the same again"]
    assert len({json.loads(trials[f"color {label}"].body)["name"] for label in ("null", "empty", "a number")}) == 3


def test_a_sweep_tries_ids_and_paging(run):
    trials = swept(run, call("GET", "/api/teams/red/labels?limit=5", []), "/api/teams/{team}/labels")
    assert trials["limit negative"].query == "limit=-1"
    assert {each.path.split("/")[3] != "red" for label, each in trials.items() if "segment" in label} == {True}


def test_a_sweep_keeps_the_frame_of_graphql_and_rpc(run):
    document = {"query": "query Q($n: Int) { books(first: $n, genre: SF) { id } }", "variables": {"n": 2}}
    trials = swept(run, call("POST", "/graphql", {"data": {}}, sent=document))
    assert "books(first: $n ) { id }" in json.loads(trials["genre left out"].body)["query"]
    assert json.loads(trials["n null"].body) == document | {"variables": {"n": None}}
    trials = swept(run, call("POST", "/rpc", {}, sent={"jsonrpc": "2.0", "id": 1, "method": "getTask", "params": [7]}))
    assert json.loads(trials["params.0 zero"].body) == {"jsonrpc": "2.0", "id": 1, "method": "getTask", "params": [0]}
    assert not [label for label in trials if label.startswith(("method", "id"))]
