"""Pages and assets over HTTP: what answers, for which episode, and when a page is refused."""

from urllib.parse import urlsplit

import pytest
from support.front_end import CDN, OPENED, PIXEL, SHELL, asset, front_end_calls, page
from support.har import call, label_calls, write_har
from support.here import run_here
from support.served import LABELS, NEW, RECORDED, create, names

import soundstage

BARE = '<!doctype html><div id="app"></div><script src="/app.js"></script>'
BROWSER = {"Sec-Fetch-Site": "same-origin"}
START = "/_soundstage/episodes"


def host_of(http, **asked):
    return {"Host": urlsplit(http.post(START, json=asked).json()["start_url"]).netloc}


def test_the_shell_answers_deep_links_but_no_call_of_the_api(serve, bundle):
    http = serve(bundle)
    create(http)
    assert http.get("/labels/7?tab=2", headers=OPENED).text == http.get("/").text
    assert '<div id="app">' in http.get("/").text
    assert http.get(LABELS, headers=OPENED).json()[0]["name"] == "bug"
    refused = [http.get("/labels/7"), http.get("/api/users", headers=OPENED), http.get("/x.js", headers=OPENED)]
    assert [each.status_code for each in refused] == [501] * 3


def test_links_point_at_the_episode_and_other_origins_come_from_the_bundle(serve, bundle):
    http = serve(bundle)
    host = host_of(http)
    shell, script = (http.get(path, headers=host | OPENED).text for path in ("/", "/static/app.js?v=2"))
    assert "shop.example" not in shell + script and CDN not in shell
    assert f'"http://{host["Host"]}/api/labels"' in script and f'"ws://{host["Host"]}/live"' in script
    assert http.get("/_soundstage/origins/cdn.example/dot.gif").content == PIXEL


def test_an_answers_link_to_a_stored_asset_is_followed_and_saved_back_as_it_was(serve):
    about = {"logo": f"{CDN}/dot.gif", "home": f"{CDN}/about"}
    http = serve([*front_end_calls(), call("GET", "/api/about", about)])
    shown = http.get("/api/about", headers=BROWSER).json()
    assert (http.get(shown["logo"]).content, shown["home"]) == (PIXEL, about["home"])
    http.post(LABELS, json=NEW | {"name": shown["logo"]}, headers=BROWSER)
    assert names(http)[-1] == about["logo"]


def test_assets_have_validators_and_answers_are_never_cached(serve, bundle):
    http = serve(bundle)
    etag = http.get("/static/logo.gif").headers["etag"]
    again = http.get("/static/logo.gif", headers={"If-None-Match": etag})
    assert (again.status_code, again.content) == (304, b"")
    assert {http.get(path, headers=BROWSER).headers["cache-control"] for path in ("/", LABELS)} == {"no-store"}


def test_each_host_name_is_an_episode_of_its_own(serve, bundle):
    http = serve(bundle)
    mine, yours = host_of(http), host_of(http)
    http.post(LABELS, json=NEW, headers=mine)
    assert [len(http.get(LABELS, headers=each).json()) for each in (mine, yours, {})] == [3, 2, 2]
    lost = http.get("/", headers={"Host": f"episode-{'0' * 32}.localhost"})
    assert (lost.status_code, lost.json()["code"]) == (501, "target_unavailable")


def test_a_browser_is_sent_from_the_prefix_to_the_host_name(serve, bundle):
    http = serve(bundle)
    started = http.post(START).json()
    moved = http.get(started["url"] + "/labels/2?a=b", headers=OPENED | {"Upgrade-Insecure-Requests": "1"})
    assert moved.headers["location"] == started["start_url"] + "labels/2?a=b"


@pytest.mark.parametrize("sign", [BROWSER, {"Origin": "http://localhost"}, {"User-Agent": "AppleWebKit/537"}, None])
def test_a_page_cannot_use_the_control_routes(serve, bundle, sign):
    http = serve(bundle)
    create(http)
    headers = sign or host_of(http)
    for path in ("/_soundstage/reset", "/agentenv", START):
        assert http.post(path, headers=headers).status_code == 403
    assert names(http) == [*RECORDED, "a11y"]


@pytest.mark.parametrize(
    "body",
    [
        "<h1>Labels</h1><p>Nothing is overdue.</p>",
        "<p>2 labels</p><script>fetch('/api/labels')</script>",
        "<h1>Editing Needs review.</h1><script>fetch('/api/labels')</script>",
        '<div></div><script>window.data = {"labels": [{"name": "Needs review"}]}</script>',
        '<div></div><script>data = JSON.parse("[{\\"name\\": \\"Needs review\\"}]")</script>',
        '<div data-page="{&quot;name&quot;: &quot;Needs review&quot;}"></div><script></script>',
    ],
)
def test_a_page_with_data_in_it_is_refused_after_a_write(serve, body):
    calls = label_calls()
    for content in (each["response"]["content"] for each in calls):
        content.update(text=content["text"].replace("docs", "Needs review"), size=0 if not content["text"] else -1)
    http = serve([page("/report", body), *calls])
    assert http.get("/report", headers=OPENED).text == body
    create(http)
    assert "may have changed" in http.get("/report", headers=OPENED).json()["unknown"]
    assert http.get("/_soundstage/trajectory").json()[-1]["source"] == "refused"
    http.post("/_soundstage/reset")
    assert http.get("/report", headers=OPENED).status_code == 200


def test_a_rendered_page_is_served_only_as_it_was_before_any_write(serve):
    first, later = (f"<p>{word}</p><script>fetch('/api/labels')</script>" for word in ("Quiet", "Busy"))
    calls = [page("/", BARE), page("/orders/1", first), *label_calls(), page("/orders/1", later)]
    http = serve([*calls, page("/late", "<p>Done</p>")])
    assert http.get("/orders/1", headers=OPENED).text == first
    assert [http.get(path, headers=OPENED).status_code for path in ("/late", "/orders/2")] == [501, 501]
    create(http)
    assert [http.get(path, headers=OPENED).status_code for path in ("/orders/1", "/")] == [501, 200]


def test_a_handler_answers_for_a_rendered_page(serve, tmp_path):
    soundstage.build(write_har(tmp_path / "a.har", [page("/count", "<p>2</p>"), *label_calls()]), tmp_path / "shop")
    (home,) = tmp_path.glob("shop/envs/*")
    (home / "app").mkdir()
    (home / "app/__init__.py").write_text(
        "from soundstage import App\n"
        "app = App(draft=True)\n"
        "@app.get('/count', tool=False)\n"
        "def count(call, store):\n"
        "    return 200, f'<p>{len(store.find(\"label\"))}</p>', {'content-type': 'text/html'}\n"
    )
    http = serve(tmp_path / "shop", trust_code=True)
    create(http)
    answer = http.get("/count", headers=OPENED)
    assert answer.text == "<p>3</p>" and "'self'" in answer.headers["content-security-policy"]


def test_redirects_stay_in_the_episode(serve):
    def moved(path, to):
        return page(path, None, status=302, answer_headers={"Location": to})

    calls = [moved("/", "https://shop.example/ui/"), moved("/out", "https://sso.example/in"), page("/ui/", BARE)]
    http = serve([*calls, *label_calls()])
    assert http.get("/", headers=OPENED).headers["location"] == str(http.base_url.join("/ui/"))
    assert "another host" in http.get("/out", headers=OPENED).json()["unknown"]


def test_pages_may_have_another_origin_than_the_api(serve):
    calls = label_calls("https://api.shop.example")
    for each in calls:
        each["request"]["headers"].append({"name": "Origin", "value": "https://shop.example"})
    others = [page(f"https://news.example/{name}", "<p>Other tab</p>") for name in "ab"]
    http = serve([*others, page("/", BARE), asset("/app.js", 'fetch("https://api.shop.example/api/labels")'), *calls])
    assert http.get("/a", headers=OPENED).text == BARE
    assert http.get("/app.js").text == f'fetch("{http.base_url.join(LABELS)}")'


def test_what_a_browser_asks_for_unbidden_is_not_held_against_the_rollout(serve, bundle):
    http = serve(bundle)
    for path in ("/favicon.ico", "/_soundstage/origins/cdn.example/beacon", "/static/lazy.js"):
        assert http.get(path).status_code == 501
    assert http.get("/static/app.js", headers={"Service-Worker": "script"}).status_code == 501
    assert [step["target"] for step in http.get("/_soundstage/trajectory").json()] == ["/static/lazy.js"]


def test_the_recorded_sign_in_takes_any_password(serve):
    sent, given = {"email": "ann@shop.example", "password": "correct-horse-9"}, {"token": "k3J9x0Qm7ZpL2vB8nW4cR6tY"}
    http = serve([page("/", SHELL), call("POST", "/api/login", given, sent=sent), *label_calls()])
    answer = http.post("/api/login", json=sent | {"password": "anything"})
    assert (answer.status_code, list(answer.json())) == (200, ["token"])


def test_an_image_with_a_blank_address_is_not_held_against_the_rollout(serve, bundle):
    http = serve(bundle)
    for path in ("/", "/labels/7?tab=2", "/avatars/7"):
        http.get(path, headers={"Sec-Fetch-Dest": "image", "Referer": "http://localhost/labels/7?tab=2"})
    assert [step["target"] for step in http.get("/_soundstage/trajectory").json()] == ["/avatars/7"]


OWNED = """
from soundstage import App

app = App()
app.table("note")

@app.start
def start(recorded, store):
    for title in ("First", "Second"):
        store.create("note", title=title, author={"id": 1, "email": "ann@shop.example"})

@app.post("/api/notes")
def create_note(call, store):
    return store.create("note", call.json)

@app.patch("/api/notes/{id}")
def update_note(call, store):
    return store.update(store.get("note", call.path["id"]), call.json)
"""


def test_a_shell_that_embeds_its_user_outlasts_writes_to_rows_that_hold_a_copy_of_them(serve, tmp_path):
    shell = BARE + '<script>const user = "ann@shop.example"</script>'
    calls = [page("/", shell), asset("/app.js", "1"), *label_calls()]
    soundstage.build(write_har(tmp_path / "notes.har", calls), tmp_path / "notes", name="notes")
    run_here("refine", tmp_path / "notes")
    (tmp_path / "notes/envs/notes/app/main.py").write_text(OWNED)
    http = serve(tmp_path / "notes")
    http.post("/api/notes", json={"title": "Third"}).raise_for_status()
    http.patch("/api/notes/1", json={"title": "Renamed"}).raise_for_status()
    assert http.get("/", headers=OPENED).status_code == 200
    http.patch("/api/notes/1", json={"author": {"id": 1, "email": "anne@shop.example"}}).raise_for_status()
    assert http.get("/", headers=OPENED).status_code == 501


def test_a_page_gets_its_callers_cookies_and_may_fetch_another_page(serve):
    calls = label_calls()
    for each in calls:
        each["request"]["headers"] = [{"name": "Cookie", "value": "sid=k3J9x0Qm7ZpL2vB8nW4cR6tY; signed_in=yes"}]
    http, browser = serve([page("/", BARE), *calls]), {"Sec-Fetch-Site": "same-origin"}
    given = http.get("/", headers=OPENED | browser).cookies
    assert given["signed_in"] and given["sid"] != "k3J9x0Qm7ZpL2vB8nW4cR6tY"
    assert not http.get("/", headers=OPENED | browser).cookies
    assert http.get("/", headers=OPENED | browser | {"Sec-Fetch-Dest": "empty"}).text == BARE
