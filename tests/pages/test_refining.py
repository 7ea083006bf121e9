"""`refine` on a bundle with pages, beside a real server."""

import contextlib
import json

import httpx
import pytest
from support.cli import serving
from support.front_end import CDN, asset, front_end_calls, page
from support.har import call, write_har
from support.here import run_here
from support.live_app import TOKEN, Handler, live_app

SIGNED = {"Authorization": f"Bearer {TOKEN}"}
FILES = {
    "/js/app.js": 'import("./list.js"); import("./gone.js"); import("./delete.js")',
    "/js/list.js": f'import("./row.js"); import("{CDN}/far.js")',
    "/js/row.js": "export const row = 1",
    "/js/delete.js": "export const ask = 1",
    "/js/computed.js": "export const late = 1",
}
APP = """
from soundstage import App

app = App()
app.table("note")

@app.post("/api/login", ignore=["*"])
def sign_in(call, store):
    return {}

@app.post("/api/notes")
def create_note(call, store):
    return 201, store.create("note", id=store.uuid(), **call.json)
"""


@pytest.fixture
def live(tmp_path, monkeypatch):
    def get(handler):
        if handler.path not in FILES:
            return handler.route()
        handler.server.seen.append(("GET", handler.path, handler.headers, b""))
        return handler.answer(200, FILES[handler.path].encode(), "text/javascript")

    monkeypatch.setattr(Handler, "do_GET", get)
    with live_app() as app:
        made = {"id": 3, "title": "Third"}
        calls = [
            page(f"{app.url}/", '<script type="module" src="/js/app.js"></script>'),
            asset(f"{app.url}/js/app.js", FILES["/js/app.js"]),
            asset(f"{CDN}/theme.js", "1"),
            call("GET", f"{app.url}/api/notes", list(app.notes.values()), headers=SIGNED),
            call("POST", f"{app.url}/api/notes", made, sent={"title": "Third"}, status=201, headers=SIGNED),
        ]
        capture = write_har(tmp_path / "app.har", calls)
        run_here("build", capture, tmp_path / "app", "--name", "app")
        monkeypatch.chdir(tmp_path / "app")
        app.refine = lambda *more: run_here("refine", ".", "--live", app.url, "--credentials", capture, *more)
        yield app


def asked(app):
    return [target for _, target, _, _ in app.seen]


def test_the_survey_fetches_what_scripts_refer_to_once_and_keeps_it_out_of_the_runs(live, tmp_path):
    assert "Fetched 3 files" in live.refine("--reset", "true")
    live.refine("--reset", "true")
    assert sorted(each for each in asked(live) if each.endswith(".js")) == [
        f"/js/{name}.js" for name in ("delete", "gone", "list", "row")
    ]
    assert "/js/" not in run_here("digest", "--json", "GET")
    with serving(".") as server:
        assert httpx.get(f"{server.url}/js/row.js").text == FILES["/js/row.js"]
    assert "# The interface" in (tmp_path / "app/AGENTS.md").read_text()


def test_without_a_reset_a_file_named_like_an_action_is_left_and_named(live):
    assert "1 file could not be fetched, such as /js/delete.js" in live.refine()
    assert "/js/delete.js" not in asked(live)
    assert "Fetched 1 file" in live.refine("--read", "/js/*")


def test_fetching_goes_on_where_the_budget_ended(live):
    live.refine()
    assert "before all files were fetched" in run_here("refine", ".", "--reset", "true", "--budget", "1", status=1)
    assert "Fetched 1 file" in live.refine("--reset", "true", "--budget", "100")


def test_a_browsers_refusals_reach_the_instance_with_its_own_ids(live, tmp_path):
    live.refine("--reset", "true")
    (tmp_path / "app/envs/app/app/main.py").write_text(APP)
    with serving(".", "--log-refusals", tmp_path / "log.jsonl", "--control-token", "t" * 32) as server:
        control = {"Authorization": f"Bearer {'t' * 32}"}
        url = httpx.post(f"{server.url}/_soundstage/episodes", json={"seed": 7}, headers=control).json()["url"]
        for path in ("/js/computed.js", "/_soundstage/origins/cdn.example/other.js"):
            assert httpx.get(url + path, headers={"Sec-Fetch-Dest": "script"}).status_code == 501
        assert httpx.post(f"{url}/api/login", json={"password": "any"}).status_code == 200
        made = httpx.post(f"{url}/api/notes", json={"title": "New"}, headers=SIGNED).json()
        assert httpx.get(f"{url}/api/notes/{made['id']}", headers=SIGNED).status_code == 501
    assert "other.js" in (tmp_path / "log.jsonl").read_text()
    live.seen.clear()
    assert "Fetched 1 file" in run_here("refine", ".", "--rollouts", tmp_path / "log.jsonl")
    assert "/api/notes/3" in asked(live) and asked(live).count("/js/computed.js") == 1
    assert not any("_soundstage" in each or "other.js" in each or "login" in each for each in asked(live))
    causes = json.loads(run_here("check", "--json", status=1))["causes"]
    assert "/api/notes/3" in [each["first"]["target"] for each in causes]


def test_a_script_is_no_call_for_the_app_to_answer_even_if_it_is_empty(tmp_path):
    empty = asset("/extra.js", "", headers={"Referer": "https://shop.example/"}, answer_headers={"Content-Length": "0"})
    run_here("build", write_har(tmp_path / "app.har", [*front_end_calls(), empty]), tmp_path / "app")
    run_here("refine", tmp_path / "app")
    with contextlib.chdir(tmp_path / "app"):
        assert "/api/labels" in run_here("digest") and "extra.js" not in run_here("digest")
