"""What the recording does not support is refused, and its near neighbour that it does support is served."""

import json
import typing

import pytest
from support.answers import answer, is_refused, table
from support.har import call, write_har

import soundstage
from soundstage._draft.tools import parameters
from soundstage._draft.verification import replay
from soundstage._draft.writes import programs
from soundstage._rules.reasons import Reason, hint

TITLES = ["Amber", "Birch", "Cedar", "Dune", "Elm", "Fjord", "Grove", "Heath"]
MISSING = {"error": "not found"}


def book(key):
    return {
        "id": key,
        "title": TITLES[key - 1],
        "pages": 90 + 37 * key,
        "status": ["draft", "live"][key % 2],
        "binding": ["cloth", "paper"][key % 3 == 0],
        "color": f"#{key * 0x1B3D5F:06x}",
        "shelf": f"{'ABC'[key % 3]}-{key * 7}",
    }


def members(entity):
    return {name: value for name, value in entity.items() if name != "id"}


BOOKS = [book(key) for key in range(1, 7)]
READS = [
    call("GET", "/api/books", BOOKS),
    call("GET", "/api/books/1", BOOKS[0]),
    call("GET", "/api/books/2", BOOKS[1]),
    call("GET", "/api/books/99", MISSING, status=404),
]
CREATES = [call("POST", "/api/books", book(key), sent=members(book(key)), status=201) for key in (7, 8)]
NEW = members(book(7)) | {"title": "Ivy"}


@pytest.fixture(scope="module")
def books(learn):
    changed = [BOOKS[0] | {"pages": 5}, BOOKS[1] | {"title": "Juniper", "pages": 9}]
    puts = [call("PUT", f"/api/books/{each['id']}", each, sent=members(each)) for each in changed]
    return learn([*READS, *CREATES, *puts, call("DELETE", "/api/books/8", status=204)])


@pytest.mark.parametrize(
    "odd",
    [
        {"status": "banana"},
        {"binding": "leather"},
        {"color": "blue"},
        {"shelf": "by the door"},
        {"pages": -5},
        {"pages": 2.5},
        {"pages": "many"},
        {"pages": None},
        {"title": ""},
        {"title": ["Ivy"]},
    ],
    ids=str,
)
def test_a_value_unlike_any_recorded_one_is_refused(books, odd):
    assert is_refused(books.episode(), "POST", "/api/books", NEW | odd)


@pytest.mark.parametrize(
    "large", [{"pages": 10**9}, {"pages": 0}, {"title": "A long one, " * 500}, {"shelf": "ZZ-12345"}]
)
def test_size_alone_refuses_nothing(books, large):
    assert answer(books.episode(), "POST", "/api/books", NEW | large) == (201, {"id": 7, **NEW, **large})


def test_a_put_sends_every_member_and_changes_only_those_that_were_seen_to_change(books):
    episode, whole = books.episode(), members(BOOKS[2])
    assert is_refused(episode, "PUT", "/api/books/3", {"pages": 1})
    assert is_refused(episode, "PUT", "/api/books/3", whole | {"shelf": "B-1"})
    assert answer(episode, "PUT", "/api/books/3", whole | {"pages": 1}) == (200, BOOKS[2] | {"pages": 1})


def test_a_404_is_for_the_same_url_and_an_id_of_the_usual_form(books):
    episode = books.episode()
    assert answer(episode, "GET", "/api/books/50") == answer(episode, "DELETE", "/api/books/50") == (404, MISSING)
    assert is_refused(episode, "GET", "/api/books/export")
    assert is_refused(episode, "PUT", "/api/books/50", NEW)


def test_an_error_or_a_filter_of_one_route_is_not_anothers(learn):
    blank = call("POST", "/api/books", {"title": ["May not be blank."]}, sent=NEW | {"title": ""}, status=400)
    desks = table("id title status", (1, "Oak", "live"), (2, "Ash", "draft"), (3, "Yew", "live"))
    made = {"title": "Fir", "status": "live"}
    episode = learn(
        [
            *READS,
            call("GET", "/api/books?status=live", BOOKS[::2]),
            call("GET", "/api/desks", desks),
            call("GET", "/api/desks/1", desks[0]),
            blank,
            *CREATES,
            call("POST", "/api/desks", {"id": 4, **made}, sent=made, status=201),
        ]
    ).episode()
    assert answer(episode, "GET", "/api/books?status=draft") == (200, BOOKS[1::2])
    assert answer(episode, "POST", "/api/books", NEW | {"title": ""})[0] == 400
    assert is_refused(episode, "POST", "/api/desks", made | {"title": ""})
    for target in ("/api/desks?status=live", "/api/books?pages=127", "/api/desks/99"):
        assert is_refused(episode, "GET", target)


def test_a_write_that_the_recording_contradicts_once_is_not_served(learn):
    def patch(key, sent, kept):
        return call("PATCH", f"/api/books/{key}", BOOKS[key - 1] | {"pages": kept}, sent={"pages": sent})

    stage = learn([*READS, patch(1, 11, 11), patch(2, 22, 22), patch(3, 33, 33), patch(4, 5000, 999)])
    assert is_refused(stage.episode(), "PATCH", "/api/books/5", {"pages": 7000})


@pytest.mark.parametrize(("count", "is_whole"), [(20, False), (19, True)])
def test_a_bare_list_of_a_usual_page_size_may_be_a_first_page(learn, count, is_whole):
    notes = [{"id": key, "text": f"Note {key}"} for key in range(1, count + 1)]
    reads = [call("GET", f"/api/notes/{each['id']}", each) for each in notes[:2]]
    episode = learn(
        [call("GET", "/api/notes", notes), *reads, call("GET", "/api/notes/999", MISSING, status=404)]
    ).episode()
    assert episode.request("GET", "/api/notes/21").status == (404 if is_whole else 501)
    assert episode.request("GET", "/api/notes").body == notes


@pytest.mark.parametrize("difference", ["type", "rows"])
def test_collections_that_start_alike_stay_apart(learn, difference):
    def reads(noun, names):
        kind = {"type": noun} if difference == "type" else {}
        rows = [{"id": key, "name": name, **kind} for key, name in enumerate(names, 1)]
        return [call("GET", f"/api/{noun}s", rows), *(call("GET", f"/api/{noun}s/{e['id']}", e) for e in rows)]

    names = ["Low", "Medium", "High"]
    urgencies = reads("urgency_level", [*names, "Fatal"] if difference == "rows" else names)
    episode = learn([*urgencies, *reads("impact", names), call("DELETE", "/api/impacts/3", status=204)]).episode()
    answer(episode, "DELETE", "/api/impacts/1")
    assert answer(episode, "GET", "/api/urgency_levels/1")[1]["name"] == "Low"


def test_one_key_under_two_parents_may_be_two_things(learn):
    shelves = table("id name", (1, "Herbs"), (2, "Prices"))
    herbs = table("id sun days", ("dill", "full", 42), ("kale", "shade", 60), ("mint", "shade", 40))
    prices = table("id per cost", ("kale", "bunch", 2), ("leek", "kg", 3))
    items = [call("GET", "/api/shelves/1/items/dill", herbs[0]), call("GET", "/api/shelves/2/items/leek", prices[1])]
    lists = [call("GET", "/api/shelves/1/items", herbs), call("GET", "/api/shelves/2/items", prices)]
    episode = learn([call("GET", "/api/shelves", shelves), *lists, *items]).episode()
    assert answer(episode, "GET", "/api/shelves/1/items/kale") == (200, herbs[1])
    assert answer(episode, "GET", "/api/shelves/2/items/kale") == (200, prices[0])


@pytest.mark.parametrize(("field", "before", "after"), [("status", "in progress", "done"), ("ready", False, True)])
def test_a_job_that_was_seen_to_finish_is_not_pending_for_ever(learn, field, before, after):
    calls = []
    for key, kind in enumerate(["csv", "pdf"], 1):
        job = {"id": key, "format": kind, field: before}
        calls.append(call("POST", "/api/exports", job, sent={"format": kind}, status=202))
        calls += [call("GET", f"/api/exports/{key}", job | {field: each}) for each in (before, after)]
    episode = learn(calls).episode()
    made = answer(episode, "POST", "/api/exports", {"format": "csv"})[1]
    assert made[field] == before
    assert is_refused(episode, "GET", f"/api/exports/{made['id']}")


def test_a_pattern_that_applications_read_differently_is_refused(learn):
    found = [
        call("GET", f"/api/books?title_like={word}", [e for e in BOOKS if word in e["title"].lower()])
        for word in ("ir", "d")
    ]
    episode = learn([*READS, *found]).episode()
    assert answer(episode, "GET", "/api/books?title_like=%25e%25r") == (200, [BOOKS[0], BOOKS[2]])
    assert is_refused(episode, "GET", "/api/books?title_like=%25e_r")


def test_a_failure_of_the_learner_is_told(tmp_path, monkeypatch, caplog):
    monkeypatch.delenv("SOUNDSTAGE_DEBUG", raising=False)
    monkeypatch.setattr(programs, "find_defaults", None)
    stage = soundstage.load(write_har(tmp_path / "a.har", [*READS, *CREATES]))
    assert "The learner failed on the operation post_books" in caplog.text
    assert is_refused(stage.episode(), "POST", "/api/books", NEW)


@pytest.mark.parametrize(
    ("module", "function", "told"),
    [(replay, "run", "such calls of get_books are refused"), (parameters, "add_spelling", "parameters of get_books")],
)
def test_a_failure_that_withholds_nothing_is_told_once(tmp_path, monkeypatch, caplog, module, function, told):
    monkeypatch.delenv("SOUNDSTAGE_DEBUG", raising=False)
    monkeypatch.setattr(module, function, None)
    soundstage.load(write_har(tmp_path / "a.har", [*READS, *READS]))
    assert caplog.text.count(f"{told} (TypeError)") == 1


@pytest.fixture
def edited(tmp_path):
    def load(edit):
        soundstage.build(write_har(tmp_path / "a.har", READS), tmp_path / "bundle")
        path = next(tmp_path.glob("bundle/envs/*/model.json"))
        model = json.loads(path.read_bytes())
        edit(model["entities"]["book"])
        path.write_text(json.dumps(model))
        return soundstage.load(tmp_path / "bundle")

    return load


def test_a_model_whose_key_and_id_disagree_is_refused(edited):
    with pytest.raises(soundstage.SoundstageError, match="listed under '20' has the key '5'"):
        edited(lambda rows: rows.update({"20": rows["5"]}))


@pytest.mark.parametrize(
    "edit",
    [lambda rows: rows["5"].pop("id"), lambda rows: rows["5"].update(id=""), lambda rows: rows["5"].update(extra=1)],
    ids=["no key", "empty key", "undeclared field"],
)
def test_a_state_loads_whatever_the_model_starts_with(edited, edit):
    episode = edited(edit).episode()
    state = episode.state()
    episode.load_state(state)
    assert episode.state() == state


def test_every_reason_to_withhold_has_a_remedy_of_its_own():
    reasons = typing.get_args(Reason)
    assert len({hint(each) for each in reasons}) == len(reasons)
