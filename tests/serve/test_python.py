"""`Stage` and `Episode`, in process."""

import pickle

import pytest
from support.har import call, label_calls, write_har
from support.library import library
from support.served import LABELS, NEW

import soundstage
from soundstage._generation.gaps import gaps_of

BOOK = {"title": "Sanditon", "author": 1}


def test_the_main_job(labels_har):
    stage = soundstage.load(labels_har)
    episode = stage.episode(seed=0)
    created = episode.request("POST", LABELS, json=NEW)
    assert (created.status, created.source, stage.name) == (201, "state", "shop-example")
    assert created.body in episode.call("get_labels").body
    episode.reset()
    assert created.body not in episode.call("get_labels").body


def test_a_capture_and_its_bundle_are_one_model(labels_har, tmp_path):
    soundstage.build(labels_har, tmp_path / "out", name="other")
    assert soundstage.load(tmp_path / "out").model_id == soundstage.load(labels_har).model_id
    with pytest.raises(soundstage.SoundstageError, match="already been learned"):
        soundstage.load(tmp_path / "out", also=[labels_har])


def test_a_caller_holds_no_part_of_the_stage():
    stage = library()
    stage.episode().call("get_books").body[0]["author"]["name"] = "changed"
    stage.episode().state()["entities"]["author"]["1"]["name"] = "changed"
    assert stage.episode().call("get_books").body[0]["author"] == {"name": "Austen"}


def test_an_episode_can_be_sent_to_another_process():
    episode = library().episode()
    episode.call("add_book", BOOK)
    assert pickle.loads(pickle.dumps(episode)).call("add_book", BOOK).body == episode.call("add_book", BOOK).body


def test_only_the_recorded_origin_is_relinked():
    others = "https://library.example.org/a https://library.example:8443/b https://library.example-2/c"
    episode = library().episode(base_url="http://localhost:1/x/")
    made = episode.call("add_book", {"title": f"{others} https://library.example.", "author": 1}).body
    assert (made["title"], made["url"]) == (f"{others} http://localhost:1/x.", "http://localhost:1/x/books/3")


@pytest.mark.parametrize(("limit", "most"), [("EPISODE_ENTITIES", "3"), ("STATE_BYTES", "80")])
def test_an_episode_that_is_full_refuses_the_write_whole(monkeypatch, limit, most):
    monkeypatch.setenv(f"SOUNDSTAGE_MAX_{limit}", most)
    episode = library().episode()
    assert [episode.call("add_book", BOOK).status for _ in range(2)] == [201, 201]
    before = episode.state()
    with pytest.raises(soundstage.SoundstageError, match=f"SOUNDSTAGE_MAX_{limit}"):
        episode.call("add_book", BOOK)
    assert episode.state() == before
    episode.reset()
    assert episode.call("add_book", BOOK).status == 201


@pytest.mark.parametrize(("read", "load"), [("snapshot", "restore"), ("state", "load_state")])
def test_writes_that_were_undone_do_not_fill_an_episode(monkeypatch, read, load):
    monkeypatch.setenv("SOUNDSTAGE_MAX_STATE_BYTES", "2000")
    episode = library().episode()
    start = getattr(episode, read)()
    for _ in range(100):
        assert episode.call("add_book", BOOK).status == 201
        getattr(episode, load)(start)


def test_a_trajectory_is_bounded(monkeypatch):
    monkeypatch.setenv("SOUNDSTAGE_MAX_TRAJECTORY_STEPS", "3")
    episode = library().episode()
    for number in range(10):
        episode.request("POST", f"/nowhere/{number}", data=b"x" * 10_000 * number)
    assert [(step["target"], step["truncated"]) for step in episode.trajectory()] == [
        (f"/nowhere/{number}", True) for number in (7, 8, 9)
    ]
    assert episode.refusals == 10


def test_a_state_or_a_snapshot_of_another_model_changes_nothing(labels_har):
    episode, other = library().episode(), soundstage.load(labels_har).episode()
    episode.call("add_book", BOOK)
    for load, document in ((episode.load_state, other.state()), (episode.restore, other.snapshot())):
        with pytest.raises(soundstage.SoundstageError, match="another model"):
            load(document)
    assert len(episode.call("get_books").body) == 3


@pytest.mark.parametrize(("kind", "load"), [("state", "load_state"), ("snapshot", "restore")])
def test_a_state_or_a_snapshot_that_does_not_fit_is_called_what_it_is(kind, load):
    episode = library().episode()
    for document in ({}, getattr(episode, kind)() | {"counters": []}):
        with pytest.raises(soundstage.SoundstageError, match=f"The {kind} does not fit .* Start from a {kind} "):
            getattr(episode, load)(document)


def test_a_varied_start_survives_reset_fork_and_restore(labels_har):
    stage = soundstage.load(labels_har)
    episode = stage.episode(5, vary=True)
    start = episode.state()
    assert start == soundstage.load(labels_har).episode(5, vary=True).state() != stage.episode(5).state()
    episode.request("POST", LABELS, json=NEW)
    elsewhere = soundstage.load(labels_har).episode()
    elsewhere.restore(episode.snapshot())
    assert elsewhere.request("GET", LABELS).body == episode.request("GET", LABELS).body
    for each in (episode.fork(), elsewhere, episode):
        each.reset()
        assert each.state() == start


def test_replay_gives_the_very_call_first_and_marks_any_other(tmp_path):
    signed_in = call("POST", "/api/login", {"token": "tok_9f8e7d6c5b4a3210"}, sent={"password": "hunter2hunter2"})
    paged = call("GET", f"{LABELS}?limit=1&page=2", [{"id": 2, "name": "docs", "color": "0052cc"}])
    capture = write_har(tmp_path / "a.har", [signed_in, paged, *label_calls()])
    soundstage.build(capture, tmp_path / "bundle")
    episode = soundstage.load(tmp_path / "bundle", replay_only=True).episode()
    exact, other = episode.request("GET", f"{LABELS}?page=2&limit=1"), episode.request("GET", f"{LABELS}/77")
    assert (exact.body[0]["name"], exact.exact, "x-soundstage-exact" in exact.headers) == ("docs", True, False)
    assert (other.status, other.exact, other.headers["x-soundstage-exact"]) == (200, False, "false")
    assert episode.request("GET", "/api/never").source == "refused"
    assert episode.request("POST", "/api/login", json={}).body["token"] != "tok_9f8e7d6c5b4a3210"


def test_what_to_record_next_is_concrete_and_ranked():
    gaps = gaps_of(library()._world)
    assert [(gap.method, gap.target, gap.kind, gap.is_read) for gap in gaps] == [
        ("GET", "/authors", "list", True),
        ("POST", "/books/1/lend", "write", False),
        ("GET", "/authors/2", "fields", True),
        ("GET", "/authors/9000001", "error", True),
        ("POST", "/books", "error", False),
    ]


def test_a_repeated_read_follows_every_change_of_state():
    def titles(episode):
        first, again = (episode.request("GET", "/books").body for _ in range(2))
        assert first == again
        return [book["title"] for book in first]

    episode = library().episode()
    start, state = titles(episode), episode.state()
    episode.call("add_book", {"title": "One", "author": 1})
    one, snapshot, branch = titles(episode), episode.snapshot(), episode.fork()
    branch.call("add_book", {"title": "Two", "author": 1})
    assert (one, titles(branch), titles(episode)) == ([*start, "One"], [*one, "Two"], one)
    branch.restore(snapshot)
    episode.load_state(state)
    assert (titles(branch), titles(episode)) == (one, start)
    branch.reset()
    assert titles(branch) == start
