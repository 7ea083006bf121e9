"""The survey reads everything, whether or not the learner understood the API."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from support import ticket_app
from support.har import call, write_har
from support.here import run_here
from support.live_app import live_app

from soundstage._bundle.reading import read_runs
from soundstage._live.survey import survey

TICKETS = {"web": [1, 2, 3, 4, 5], "app": [6, 7], "ops": [8]}
EVERY_TICKET = {f"/api/projects/{name}/tickets/{key}" for name, keys in TICKETS.items() for key in keys}
MISSING = 404, {"message": "not found"}


def surveyed(desk, opened):
    with opened as live:
        return survey(live, desk.model, read_runs(desk.bundle))


def answered(desk):
    return {each.path for run in desk.runs for each in run.exchanges if each.status == 200}


def test_every_page_and_item_is_read_under_its_own_parent(desk):
    result = surveyed(desk, desk.writing())
    assert answered(desk) >= EVERY_TICKET | {f"/api/users/{key}" for key in (1, 2, 3)}
    (run,) = desk.runs
    # Ticket 9 was made by the recording, and a ticket under another project is missing.
    assert {each.status for each in run.exchanges} == {200}
    assert (run.kind, run.follows, result.starts_as_recorded, result.warnings()) == ("survey", None, True, [])
    assert {target for _, target in desk.writes} == {"/api/tickets/search"}


def test_a_reset_that_gives_another_state_is_reported(desk):
    desk.app.users[2] = "robert"
    result = surveyed(desk, desk.reading("--reset", "true"))
    assert result.starts_as_recorded is False
    assert "The reset does not give" in result.warnings()[0] and "GET /api/users/2 (username)" in result.warnings()[0]


def test_words_in_another_order_are_the_same_start(make_desk, monkeypatch):
    scopes = ["read", "write"]
    monkeypatch.setattr(ticket_app, "SESSION", [("GET", "/api/scopes"), *ticket_app.SESSION])
    desk = make_desk(extra=lambda *_: (200, {"scopes": scopes}))
    scopes.reverse()
    assert surveyed(desk, desk.reading()).starts_as_recorded


def test_a_survey_that_the_budget_cut_short_goes_on(desk):
    assert not surveyed(desk, desk.writing("--budget", 14)).is_complete
    assert surveyed(desk, desk.open("--budget", 100)).is_complete
    asked = [(each.path, each.query, each.request.body) for run in desk.runs for each in run.exchanges]
    assert answered(desk) >= EVERY_TICKET and len(asked) == len(set(asked))


def test_hidden_items_cut_off_lists_and_links_to_unrecorded_routes(make_desk):
    def extra(method, target, sent):
        url = urlsplit(target)
        query = {name: each[0] for name, each in parse_qs(url.query).items()}
        match url.path.split("/")[2:]:
            case ["parts"]:
                return 200, [{"id": key} for key in range(100, 125)][int(query.get("skip", 0)) :][:10]
            case ["tools"]:
                return 200, [{"id": 1}, {"id": 2}][int(query.get("skip", 0)) :]
            case ["parts", key] if 100 <= int(key) < 125:
                return 200, {"id": int(key), "self": f"/api/parts/{key}", "maker": {"href": f"/api/makers/m{key[-1]}"}}
            case ["makers", key]:
                return 200, {"id": key}
            case ["projects-of", name, "jobs"]:
                return 200, [{"code": f"{name}-{query.get('phase', 'new')}"}]
            case ["jobs", code]:
                return 200, {"code": code, "text": "x"}
        return MISSING

    more = ["parts", "parts/100", "tools?skip=1", "projects-of/web/jobs", "projects-of/app/jobs", "jobs/web-new"]
    desk = make_desk(
        "basic", *[("GET", f"/api/{each}") for each in [*more, "projects-of/web/jobs?phase=old"]], extra=extra
    )
    surveyed(desk, desk.reading())
    assert answered(desk) >= {"/api/parts/124", "/api/makers/m7", "/api/jobs/ops-old", "/api/jobs/app-new"}


def test_graphql_lists_lead_to_their_items(make_desk):
    def extra(method, target, sent):
        given = sent["variables"]
        if "books(" in sent["query"]:
            items = [{"id": str(key)} for key in range(1, 8)][given.get("skip", 0) :][:3]
            return 200, {"data": {"books": {"totalItems": 7, "items": items}}}
        return 200, {"data": {"book": {"id": given["id"], "title": f"Book {given['id']}"}}}

    books = "query($skip: Int) { books(skip: $skip) { totalItems items { id } } }"
    book = "query($id: ID!) { book(id: $id) { id title } }"
    sent = [(books, {}), (books, {"skip": 3}), (book, {"id": "2"})]
    calls = [("POST", "/api/graphql", {"query": query, "variables": variables}) for query, variables in sent]
    desk = make_desk("basic", *calls, extra=extra)
    surveyed(desk, desk.reading())
    asked = [json.loads(each.request.body)["variables"] for each in desk.runs[0].exchanges if "graphql" in each.path]
    assert {each["id"] for each in asked if "id" in each} == set("1234567")


@pytest.mark.parametrize("answer", [{"id": 2, "username": "bob", "poked": True}, {"ok": True}])
def test_a_get_that_may_act_is_left_alone_and_named(make_desk, answer):
    desk = make_desk("basic", ("GET", "/api/users/2/poke"), extra=lambda *_: (200, answer))
    result = surveyed(desk, desk.writing())
    assert not any("poke" in target for _, target, *_ in desk.app.seen)
    assert result.left_alone == ["GET /api/users/{1}/poke"]


def test_an_event_stream_is_not_surveyed_and_not_waited_for(tmp_path):
    with live_app() as app:
        calls = [
            call("GET", f"{app.url}/status/200", {"status": "200"}),
            call("GET", f"{app.url}/events", "data: earlier\n\n", answer_type="text/event-stream"),
        ]
        run_here("build", write_har(tmp_path / "app.har", calls), tmp_path / "app")
        assert "begins as the recording did" in run_here("refine", tmp_path / "app", "--live", app.url, "--rate", 5000)
        assert "real 200" in run_here("send", "GET /events", "--show", "--disposable", "--bundle", tmp_path / "app")
